"""Pixels that hold no data stay out of the statistics, the images and the loss."""

import numpy as np
import pytest
import rasterio
from change_trees import refusal

import unidata
from geo_files import blobs, land, scene_of, write, write_pair
from helpers import save
from unidata import ChangeDataset, testing

EMPTY = np.zeros((96, 128), bool)
EMPTY[:, :40] = EMPTY[70:, :] = True


def with_gap(pixels, value):
    pixels = pixels.copy()
    pixels[EMPTY] = value
    return pixels


def with_alpha(pixels):
    return np.dstack([pixels, np.where(EMPTY, 0, 255).astype(np.uint8)])


def mask_beside(path):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write(path, land(), valid=~EMPTY)
    assert path.with_suffix(".tif.msk").exists()


def tag_beside(path):
    write(path, with_gap(land(), 7))
    tag = (
        "<PAMDataset><PAMRasterBand band='1'><NoDataValue>7.0E+00</NoDataValue></PAMRasterBand></PAMDataset>"
    )
    path.with_suffix(".tif.aux.xml").write_text(tag)


WAYS = {
    "uint8 tag": (lambda path: write(path, with_gap(land(), 0), nodata=0), np.uint8, {}),
    "uint16 tag": (lambda path: write(path, with_gap(land(dtype="u2"), 65535), nodata=65535), np.uint16, {}),
    "int16 tag": (lambda path: write(path, with_gap(land(dtype="i2"), -9999), nodata=-9999), np.int16, {}),
    "float tag": (lambda path: write(path, with_gap(land(dtype="f4"), -0.1), nodata=-0.1), np.float32, {}),
    "NaN": (lambda path: write(path, with_gap(land(dtype="f8"), np.nan)), np.float64, {}),
    "mask band": (lambda path: write(path, land(), valid=~EMPTY), np.uint8, {}),
    "mask file": (mask_beside, np.uint8, {}),
    "tag file": (tag_beside, np.uint8, {}),
    "alpha": (lambda path: write(path, with_alpha(land()), photometric="RGB", alpha="YES"), np.uint8, {}),
    "stated": (lambda path: write(path, with_gap(land(), 255), nodata=3), np.uint8, {"nodata": 255}),
}


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_mark_a_gap(tmp_path, way, cache):
    write_before, dtype, options = WAYS[way]
    after = land(dtype=dtype, seed=1)
    write_pair(tmp_path, after, mask=blobs())
    write_before(tmp_path / "A/a.tif")
    data = ChangeDataset(tmp_path, 32, cache=cache, **options).preprocess(batch_size=12, normalize="fit")

    valid = np.concatenate([land()[~EMPTY], after.reshape(-1, 3)]) / data.full_scale
    assert np.allclose(data.mean, valid.mean(axis=0), rtol=1e-4)
    assert np.allclose(data.std, valid.std(axis=0), rtol=1e-4)
    assert np.abs(data.get_batch().before[0]).max() < 0.01
    assert np.array_equal(scene_of(data, "mask"), np.where(EMPTY, -100, blobs().astype(int)))
    assert np.allclose(scene_of(data, "before")[~EMPTY], land()[~EMPTY], atol=1e-3)


def test_empty_tiles_are_evaluated_but_not_trained_on(tmp_path):
    data = ChangeDataset(write_pair(tmp_path, with_gap(land(), 0), mask=blobs(), nodata=0), 20)
    has_data = [not EMPTY[top : top + 20, left : left + 20].all() for _, top, left, _, _ in data.tiles]
    for random_crop in (False, True, "anywhere"):
        data.reset_preprocessing().preprocess(batch_size=1, random_crop=random_crop)
        batches = list(data.loader(training=True, with_ids=True))
        assert sorted(int(batch.ids[0]) for batch in batches) == np.flatnonzero(has_data).tolist()
        assert all((batch.mask >= 0).any() for batch in batches)
    assert len(data.data_loader) == len(data) > sum(has_data)
    (note,) = [finding for finding in data.check() if finding.code == "nodata"]
    assert len(note.items) == len(data) - sum(has_data)


def test_a_scene_with_nothing_valid_cannot_be_trained_on(tmp_path):
    data = ChangeDataset(write_pair(tmp_path, 0 * land(), nodata=0), 32)
    with pytest.raises(unidata.DataError, match="No tile to train on"):
        data.loader(training=True)


def test_a_pure_colour_is_no_gap_but_one_empty_band_of_a_sensor_is(tmp_path):
    for dtype, is_ignored in ((np.uint8, False), (np.uint16, True)):
        pixels = land(dtype=dtype)
        pixels[5, 5, 1] = 0
        data = ChangeDataset(write_pair(tmp_path / str(is_ignored), pixels, mask=blobs(), nodata=0))
        assert (data.get_batch().mask == -100).sum() == is_ignored


def test_nodata_false_takes_every_pixel(tmp_path):
    data = ChangeDataset(write_pair(tmp_path, with_gap(land(), 0), mask=blobs(), nodata=0), 32, nodata=False)
    assert np.array_equal(scene_of(data, "mask"), blobs())
    assert len(list(data.loader(training=True, batch_size=1))) == len(data)


def test_near_infrared_that_gdal_calls_alpha_is_a_band(tmp_path):
    pixels = land(bands=4)
    pixels[3, 3, 3] = 0
    write_pair(tmp_path, pixels, mask=blobs())
    write_pair(
        tmp_path, 0 * pixels, mask=blobs(), name="flat", transform=rasterio.Affine(10, 0, 9e5, 0, -10, 4e6)
    )
    with rasterio.open(tmp_path / "A/a.tif") as file:
        assert file.colorinterp[3].name == "alpha"
    batch = ChangeDataset(tmp_path).get_batch()
    assert batch.before.shape[1] == 4 and batch.mask.min() == 0


def test_transparent_pixels_of_a_png_are_gaps(tmp_path):
    for folder, pixels in {"A": with_alpha(land()), "B": land(), "label": blobs()}.items():
        save(tmp_path / folder / "a.png", pixels)
    assert np.array_equal(ChangeDataset(tmp_path).get_batch().mask[0] == -100, EMPTY)


def test_band_files_with_gaps(tmp_path):
    for date in ("2019", "2021"):
        write(tmp_path / date / "B02.tif", with_gap(land(dtype="u2", bands=1), 0), nodata=0)
        coarse = np.where(EMPTY[::2, ::2], 0, 500).astype(np.uint16)
        write(
            tmp_path / date / "B05.tif", coarse, rasterio.Affine(20, 0, 500_000, 0, -20, 4_600_000), nodata=0
        )
    data = ChangeDataset((tmp_path / "2019", tmp_path / "2021")).preprocess()
    assert data.mean[1] == pytest.approx(500)


def test_saved_state_keeps_a_stated_nodata(tmp_path):
    write_pair(tmp_path / "data", with_gap(land(), 0), mask=blobs())
    ChangeDataset(tmp_path / "data", nodata=0).save_state(tmp_path / "state.json")
    new = ChangeDataset(tmp_path / "data")
    assert "nodata=0" in str(new.check())
    new.load_state(tmp_path / "state.json", split=False)
    assert np.array_equal(new.get_batch().mask[0] == -100, EMPTY) and "nodata=0" not in str(new.check())


@pytest.mark.parametrize(
    ("dtype", "value", "options"),
    [
        ("u1", 255, {"nodata": 255}),
        ("u1", 9, {"nodata": 9}),
        ("f4", np.nan, {}),
        ("u1", 77, {"valid": ~EMPTY}),
    ],
)
def test_the_gaps_of_a_mask_are_ignore(tmp_path, dtype, value, options):
    write_pair(tmp_path, land())
    write(tmp_path / "label/a.tif", with_gap(blobs().astype(dtype), value), **options)
    data = ChangeDataset(tmp_path, 32)
    assert np.array_equal(scene_of(data, "mask"), np.where(EMPTY, -100, blobs().astype(int)))
    assert data.num_classes == 2 and len(list(data.loader(training=True, batch_size=1))) == 9


@pytest.mark.parametrize(("changed", "tag"), [(255, 0), (1, 0), (255, 255)])
def test_a_tag_that_would_erase_a_class_is_a_doubt(tmp_path, changed, tag):
    write_pair(tmp_path, land())
    write(tmp_path / "label/a.tif", changed * blobs(), nodata=tag)
    error = refusal(tmp_path)
    assert "label/a.tif" in str(error)
    as_a_class, as_ignore = (ChangeDataset(tmp_path, **choice) for choice in error.choices)
    assert np.array_equal(as_a_class.get_batch().mask[0], blobs())
    assert np.array_equal(as_ignore.get_batch().mask[0] == -100, changed * blobs() == tag)


@pytest.mark.parametrize("options", [{"nodata": "0"}, {"nodata": True}, {"nodata": (0, 0)}, {"align": "yes"}])
def test_an_option_of_the_wrong_type(tmp_path, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        ChangeDataset(write_pair(tmp_path, land()), **options)


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_the_promises_hold_with_gaps_a_warp_and_the_recipe(tmp_path, framework):
    root = write_pair(tmp_path / "data", with_gap(land(), 0), mask=blobs(), nodata=0)
    write(root / "B/a.tif", land(seed=1), rasterio.Affine(11, 0, 499_990, 0, -11, 4_600_013))
    data = ChangeDataset(root, 16, align=True, cache=tmp_path / "cache").preprocess(recipe="open-cd")
    testing.check_dataset(data, [framework])


def test_the_real_landsat_scene(real_data):
    path = real_data / "change/landsat/RGB.byte.tif"
    with rasterio.open(path) as file:
        valid = file.read()[:, file.dataset_mask() > 0] / 255
    data = ChangeDataset((path, path)).preprocess(normalize="fit")
    assert np.allclose(data.mean, valid.mean(axis=1), rtol=1e-4)
    assert np.allclose(data.std, valid.std(axis=1), rtol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "background", "tag"), [("f4", np.nan, None), ("u1", 255, 255), ("i2", -9999, -9999)]
)
def test_polygons_on_nodata_are_a_doubt(tmp_path, dtype, background, tag):
    write_pair(tmp_path / "data", land())
    write(tmp_path / "data/label/a.tif", np.where(blobs(), 1, background).astype(dtype), nodata=tag)
    as_unchanged, as_ignore = (
        ChangeDataset(tmp_path / "data", **one) for one in refusal(tmp_path / "data").choices
    )
    as_unchanged.save_state(tmp_path / "state.json")
    assert np.array_equal(as_unchanged.load_state(tmp_path / "state.json").get_batch().mask[0], blobs())
    assert np.array_equal(as_ignore.get_batch().mask[0], np.where(blobs(), 1, -100))
    assert "100.00% of the samples' labelled pixels changed" in str(as_ignore.check())


@pytest.mark.parametrize(("dtype", "value"), [("u2", 0), ("u2", 65535), ("i2", -32768), ("f4", -9999)])
def test_a_fill_value_without_a_tag_is_asked_about(tmp_path, dtype, value):
    pixels = with_gap(land(dtype=dtype), value)
    write_pair(tmp_path, pixels, pixels, mask=blobs())
    with pytest.raises(unidata.DataError, match=f"nodata={value}") as caught:
        ChangeDataset(tmp_path, 32).get_batch()
    as_empty, as_data = (ChangeDataset(tmp_path, 32, **choice) for choice in caught.value.choices)
    assert as_empty.mean == pytest.approx(pixels[~EMPTY].mean(axis=0, dtype=float), rel=1e-4)
    assert as_data.mean == pytest.approx(pixels.mean(axis=(0, 1), dtype=float), rel=1e-4)


@pytest.mark.parametrize("normalize", [None, ([500] * 3, [100] * 3)])
def test_a_fill_value_is_asked_about_also_if_nothing_is_fitted(tmp_path, normalize):
    pixels = with_gap(land(dtype="i2"), -9999)
    write_pair(tmp_path, pixels, pixels, mask=blobs())
    with pytest.raises(unidata.DataError, match="nodata=-9999"):
        ChangeDataset(tmp_path, 32).preprocess(normalize=normalize).get_batch()


def test_black_in_a_photo_is_data_and_is_reported(tmp_path):
    data = ChangeDataset(write_pair(tmp_path, with_gap(land(), 0), mask=blobs()), 32).preprocess(
        normalize="fit"
    )
    assert np.array_equal(scene_of(data, "mask"), blobs())
    assert "untagged nodata" in [finding.code for finding in data.check()]
