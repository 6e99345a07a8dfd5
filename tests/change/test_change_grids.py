"""Where files lie on the ground: pairs that differ, aligning them, and scenes that overlap."""

import itertools

import numpy as np
import pytest
import rasterio
from change_trees import refusal
from rasterio.warp import Resampling, calculate_default_transform, reproject

import unidata
from geo_files import NORTH, UTM, WEST, blobs, grid, land, scene_of, write, write_pair
from helpers import save
from unidata import ChangeDataset
from unidata.vision import rasters


@pytest.fixture(params=["whole", "by window"])
def reading(request, monkeypatch):
    if request.param == "by window":
        monkeypatch.setattr(rasters.scenes, "_WHOLE_UP_TO", 0)
        monkeypatch.setattr(rasters.scenes, "_BLOCK_SIDE", 24)
        monkeypatch.setattr("unidata_change.opening.placements._BLOCK_SIDE", 40)


@pytest.mark.parametrize("role", ["B", "label"])
@pytest.mark.parametrize(
    "other", [{"transform": grid(left=10_000)}, {"transform": grid(top=0.5)}, {"crs": "EPSG:32634"}]
)
def test_another_grid_is_an_error_with_both(tmp_path, role, other):
    write_pair(tmp_path, land(), mask=blobs())
    write(tmp_path / role / "a.tif", land() if role == "B" else blobs(), **other)
    for missing in ("raise", "skip"):
        message = str(refusal(tmp_path, missing=missing))
        assert (
            "A/a.tif" in message
            and f"{role}/a.tif" in message
            and message.count("96 x 128 pixels of 10") == 2
        )
        assert f"({WEST}, {NORTH}) in {UTM}" in message
    assert np.array_equal(scene_of(ChangeDataset(tmp_path, align=False), "mask"), blobs())


def test_the_same_grid_in_other_words(tmp_path):
    write_pair(tmp_path, land())
    write(
        tmp_path / "B/a.tif",
        land(),
        grid(left=1e-4),
        crs="+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500000 +ellps=WGS84",
    )
    save(tmp_path / "label/a.png", blobs())
    assert np.array_equal(ChangeDataset(tmp_path).get_batch().mask[0], blobs())


def test_aligning_by_whole_pixels_is_a_crop_of_the_overlap(tmp_path, reading):
    world, mask = land(150, 170), blobs(150, 170)
    write(tmp_path / "before.tif", world[:120, :140])
    write(tmp_path / "after.tif", world[13:, 21:], grid(13, 21))
    write(tmp_path / "mask.tif", mask[5:110], grid(5))
    source = [tmp_path / f"{name}.tif" for name in ("before", "after", "mask")]
    assert refusal(source).choices == [{"align": True}]
    data = ChangeDataset(source, 32, align=True)
    for date in ("before", "after"):
        assert np.allclose(scene_of(data, date), world[13:110, 21:140], atol=1e-3)
    assert np.array_equal(scene_of(data, "mask"), mask[13:110, 21:140])
    (path,) = data.stitch((batch.mask for batch in data.data_loader), out=tmp_path / "maps").values()
    with rasterio.open(path) as file:
        assert file.transform == grid(13, 21) and file.shape == (97, 119)


@pytest.mark.parametrize(
    ("crs", "size"), [(UTM, (70, 95)), ("EPSG:32634", (110, 140)), ("EPSG:4326", (200, 330))]
)
def test_aligning_warps_as_rasterio_does(tmp_path, reading, crs, size):
    bounds = rasterio.transform.array_bounds(96, 128, grid())
    transform, width, height = calculate_default_transform(
        UTM, crs, 128, 96, *bounds, dst_width=size[1], dst_height=size[0]
    )
    rows, columns = np.mgrid[:height, :width]
    after = np.dstack([1000 + 400 * np.sin(rows / 15 + band) * np.cos(columns / 20) for band in range(3)])
    mask = ((rows // 30 + columns // 40) % 2).astype(np.uint8)
    write(tmp_path / "A/a.tif", land(dtype="u2"))
    write(
        tmp_path / "B/a.tif",
        after.astype(np.uint16),
        transform,
        crs,
        tiled=True,
        blockxsize=32,
        blockysize=32,
    )
    write(tmp_path / "label/a.tif", mask, transform, crs)

    def warped(pixels, resampling):
        planes = np.atleast_3d(pixels).transpose(2, 0, 1).astype(np.float32)
        out = np.full((len(planes), 96, 128), np.nan, np.float32)
        where = {"src_transform": transform, "src_crs": crs, "dst_transform": grid(), "dst_crs": UTM}
        return reproject(planes, out, dst_nodata=np.nan, resampling=resampling, **where)[0].transpose(1, 2, 0)

    data = ChangeDataset(tmp_path, 32, align=True)
    assert np.array_equal(scene_of(data, "before"), land())
    assert np.abs(scene_of(data, "after") - warped(after, Resampling.bilinear)).max() < 5
    assert (scene_of(data, "mask") == warped(mask, Resampling.nearest)[..., 0]).mean() > 0.995
    without_cache = ChangeDataset(tmp_path, 48, align=True, cache=False)
    assert np.array_equal(scene_of(without_cache, "after"), scene_of(data, "after"))


def test_the_corners_that_a_turned_date_leaves_are_gaps(tmp_path, reading):
    write_pair(tmp_path, land(128, 128), mask=blobs(128, 128))
    write(tmp_path / "B/a.tif", land(60, 60), grid(20, 64) @ rasterio.Affine.rotation(45))
    mask = scene_of(ChangeDataset(tmp_path, 16, align=True), "mask")
    assert (mask >= 0).sum() == pytest.approx(60 * 60, rel=0.03) and mask[0, 0] == -100


def test_what_cannot_be_aligned(tmp_path):
    write_pair(tmp_path / "far", land())
    write(tmp_path / "far/B/a.tif", land(), grid(left=10_000))
    assert "do not overlap" in str(refusal(tmp_path / "far", align=True))
    for date in "AB":
        save(tmp_path / "plain" / date / "a.png", land())
    with pytest.raises(ValueError, match="align=True does not apply"):
        ChangeDataset(tmp_path / "plain", align=True)


def test_coarser_band_files_of_a_large_scene_are_read_by_window(tmp_path, reading):
    ramp = np.add.outer(np.arange(48), np.arange(64)).astype(np.uint16) * 40
    for date in ("2019", "2021"):
        write(tmp_path / date / "T33_B02_10m.tif", land(dtype="u2", bands=1))
        write(tmp_path / date / "T33_B05_20m.tif", ramp, grid(pixel=20))
    found = scene_of(ChangeDataset((tmp_path / "2019", tmp_path / "2021"), 32), "after")
    expected = np.add.outer(np.arange(96), np.arange(128)) * 20 - 20
    assert np.abs(found[..., 1] - expected)[1:-1, 1:-1].max() <= 1


def test_a_world_file_gives_the_grid(tmp_path):
    for date, left in (("A", 0), ("B", 8)):
        save(tmp_path / "data" / date / "a.png", land()[:, left:])
        (tmp_path / "data" / date / "a.pgw").write_text(
            f"10\n0\n0\n-10\n{WEST + 5 + 10 * left}\n{NORTH - 5}\n"
        )
        (tmp_path / "data" / date / "a.prj").write_text(
            rasterio.CRS.from_string(UTM).to_wkt(version="WKT1_ESRI")
        )
    data = ChangeDataset(tmp_path / "data", 32, align=True)
    assert np.array_equal(scene_of(data, "before"), scene_of(data, "after")) and not data.info["left out"]
    (path,) = data.stitch(np.zeros((len(data), 32, 32), bool), out=tmp_path / "maps").values()
    with rasterio.open(path) as file:
        assert file.transform == grid(left=8) and file.crs.to_epsg() == 32633
    (tmp_path / "data/A/a.pgw").write_text("10")
    assert "a.pgw" in str(refusal(tmp_path / "data"))


@pytest.mark.parametrize(("count", "fields"), [(2, 3), (3, 3), (4, 5), (5, 5)])
def test_one_pair_by_its_files(tmp_path, count, fields):
    contents = [land(), land(seed=1), blobs(), blobs(classes=3), blobs(classes=3, seed=1)]
    paths = [write(tmp_path / f"{number}.tif", pixels) for number, pixels in enumerate(contents[:count])]
    data = ChangeDataset(tuple(paths))
    assert data.names == ["0_1"] and len(data.get_batch()) == fields
    assert np.allclose(scene_of(data, "after"), land(seed=1), atol=1e-3)
    if count in (3, 5):
        assert np.array_equal(data.get_batch().mask[0], blobs())


def test_pairs_by_split_and_wrong_ones(tmp_path):
    train = tuple(write(tmp_path / f"north {date}.tif", land()) for date in "ab")
    test = tuple(write(tmp_path / f"south {date}.tif", land(seed=1), grid(top=96)) for date in "ab")
    assert ChangeDataset({"train": train, "test": test}).split_sizes == {"train": 1, "test": 1}
    for source, options in [(train[:1], {}), (train[0], {}), (train, {"lists": False}), ((*train, None), {})]:
        with pytest.raises(ValueError, match=r"source=|one image|lists="):
            ChangeDataset(source, **options)


# Scenes that overlap

NAMES = ["oak", "elm", "ash", "fir", "yew", "box", "bay", "fig", "gum"]


def write_scenes(root, corners, size=(48, 64)):
    """Each pixel holds its row and its column on the ground."""
    for name, (top, left) in zip(NAMES, corners, strict=False):
        rows, columns = np.mgrid[top : top + size[0], left : left + size[1]]
        pixels = np.dstack([rows, columns]).astype(np.uint16) + 1
        write_pair(root, pixels, mask=blobs(*size), name=name, transform=grid(top, left))
    return root


def ground_in(loader, epochs=1):
    seen = set()
    for batch in itertools.chain.from_iterable([loader] * epochs):
        rows, columns = np.rint(np.moveaxis(batch.before, 1, 0)[:, batch.mask >= 0]).astype(int)
        seen |= set((rows * 10_000 + columns).tolist())
    return seen


@pytest.mark.parametrize("seed", range(5))
def test_scenes_that_overlap_stay_in_one_split(tmp_path, seed):
    chain, neighbours = [(0, 0), (30, 40), (60, 80)], [(500, 0), (500, 64), (500, 127)]
    data = ChangeDataset(write_scenes(tmp_path, [*chain, *neighbours, (900, 0), (900, 0)]), seed=seed)
    assert data.info["scenes"] == 5
    train = {data.names[index] for index in data.shuffle_split(0.5, 0.5).train_indices}
    assert len(train & set(NAMES[:3])) in (0, 3) and len(train & set(NAMES[6:8])) in (0, 2)


def test_scenes_overlap_across_coordinate_systems(tmp_path):
    write_scenes(tmp_path, [(0, 0), (500, 0)])
    (west,), (north,) = rasterio.warp.transform(UTM, "EPSG:32634", [WEST + 300], [NORTH - 200])
    for folder, pixels in {
        "A": land(dtype="u2", bands=2),
        "B": land(dtype="u2", bands=2),
        "label": blobs(),
    }.items():
        write(
            tmp_path / folder / "pine.tif", pixels, rasterio.Affine(10, 0, west, 0, -10, north), "EPSG:32634"
        )
    assert ChangeDataset(tmp_path).info["scenes"] == 2


@pytest.mark.parametrize("random_crop", [False, True, "anywhere"])
@pytest.mark.parametrize("corners", [[(0, 0), (0, 0), (0, 0)], [(0, 0), (9, 41), (3, 90)]])
def test_one_site_is_split_into_regions(tmp_path, corners, random_crop):
    data = ChangeDataset(write_scenes(tmp_path, corners), 16).shuffle_split(0.7, 0.3)
    data.preprocess(normalize=None, random_crop=random_crop)
    assert not ground_in(data.train_loader, epochs=5) & ground_in(data.validation_loader)
    assert len(data.train_indices) >= 0.4 * len(data)


def test_a_concatenation_keeps_overlaps_apart(tmp_path):
    first = ChangeDataset(write_scenes(tmp_path / "first", [(0, 0), (200, 0), (400, 0)]), 16)
    second = ChangeDataset(write_scenes(tmp_path / "second", [(210, 5), (10, 5), (410, 5)]), 16)
    for seed in range(4):
        both = unidata.concat([first, second]).shuffle_split(0.6, 0.4, seed=seed).preprocess(normalize=None)
        assert not ground_in(both.train_loader) & ground_in(both.validation_loader)


def test_given_splits_that_overlap(tmp_path):
    write_scenes(tmp_path / "train", [(0, 0)])
    write_pair(tmp_path / "test", land(48, 64, "u2", 2), mask=blobs(48, 64), transform=grid(20, 20))
    error = refusal(tmp_path)
    assert "overlap on the ground" in str(error) and "oak.tif" in str(error)
    assert ChangeDataset(tmp_path, **error.choices[0]).split_sizes == {"train": 1, "test": 1}


def test_one_grid_copied_to_every_pair(tmp_path):
    write_scenes(tmp_path, [(0, 0)] * 4)
    with pytest.raises(unidata.DataError, match="groups=False"):
        ChangeDataset(tmp_path).shuffle_split()
    assert ChangeDataset(tmp_path, groups=False).shuffle_split().split_sizes == {"train": 3, "validation": 1}


# Registration


def misregistered(data):
    return [item for finding in data.check() if finding.code == "misregistered" for item in finding.items]


def test_check_reports_the_shift_of_a_pair(tmp_path):
    world = land(400, 400)
    afters = {
        "fine": 255 - world[20:320, 20:320],
        "off": world[17:317, 25:325] // 2,
        "other": land(300, 300, seed=5).transpose(1, 0, 2),
    }
    for name, after in afters.items():
        save(tmp_path / f"A/{name}.png", world[20:320, 20:320])
        save(tmp_path / f"B/{name}.png", after)
    assert misregistered(ChangeDataset(tmp_path, 64)) == ["off: after lies +3.0 pixels down and -5.0 right"]


def test_the_edge_of_nodata_does_not_hide_a_shift(tmp_path, real_data):
    path = real_data / "change/landsat/RGB.byte.tif"
    with rasterio.open(path) as file:
        pixels, valid = file.read().transpose(1, 2, 0), file.dataset_mask() > 0
        moved = np.roll(pixels, 2, axis=1) * valid[..., None]
        write(tmp_path / "after.tif", moved, file.transform, file.crs, nodata=0)
    (item,) = misregistered(ChangeDataset((path, tmp_path / "after.tif"), 128))
    assert "+2.0 right" in item and not misregistered(ChangeDataset((path, path), 128))
