import time

import numpy as np
import pytest
import torch

from helpers import noise, save, write_pairs
from unidata import ChangeDataset, vision
from unidata.vision import rasters
from unidata_change import ScaleCrop

GEOMETRIES = [
    "hflip",
    "vflip",
    "rotate",
    "crop",
    "random_resized_crop",
    "rot90",
    "scale_crop",
    "swap",
    ScaleCrop((0.5, 1.5)),
]


def blocks(rng, height, width, side=8):
    return np.kron(rng.random((height // side, width // side)) < 0.5, np.ones((side, side), np.uint8))


@pytest.mark.parametrize("seed", range(len(GEOMETRIES) * 3))
def test_the_mask_stays_aligned_with_both_dates(tmp_path, seed):
    rng = np.random.default_rng(seed)
    mask, (bands, dtype) = blocks(rng, 96, 128), [(3, np.uint8), (6, np.uint16), (1, np.float32)][seed % 3]
    write_pairs(tmp_path, {"a": mask}, ".tif", np.dstack([100 + 100 * mask] * bands).astype(dtype).squeeze())
    steps = [GEOMETRIES[seed // 3], *(GEOMETRIES[i] for i in rng.choice([0, 1, 2, 3, 5, 6], seed % 3))]
    data = ChangeDataset(tmp_path, 48 if seed % 2 else (48, 64)).preprocess(
        [None, 80][seed % 4 == 0], add_aug=steps, normalize=None, random_crop=True
    )
    for before, after, masks in (batch for _ in range(3) for batch in data.loader(training=True)):
        assert np.array_equal(before, after) and set(np.unique(masks)) <= {0, 1, -100}
        seen = np.digitize(before[:, -1] * data.full_scale, [50, 150])
        expected = np.where(masks < 0, 0, masks + 1)
        shifted = [(seen != np.roll(expected, step, axis)).mean() for step in (-1, 1) for axis in (1, 2)]
        assert (seen != expected).mean() < min(0.06, *shifted)  # nearest is up to half a pixel off


@pytest.mark.parametrize("bands", [3, 5])
def test_colour_changes_are_drawn_for_each_date_and_leave_the_mask(tmp_path, bands):
    mask = blocks(np.random.default_rng(0), 32, 32)
    write_pairs(tmp_path, {"a": mask}, ".tif", np.dstack([noise(32, 32)] * 2)[..., :bands])
    for step, alike in (
        ("color_jitter", False),
        (vision.Blur((0.5, 2), 1), False),
        (vision.Blur((0.5, 2), 1, shared=True), True),
    ):
        before, after, masks = next(
            iter(ChangeDataset(tmp_path).preprocess(add_aug=step).loader(training=True))
        )
        assert np.array_equal(before, after) == alike and np.array_equal(masks[0], mask)


@pytest.mark.parametrize(("seed", "framework"), list(enumerate(["torch", "paddle"] * 12)))
def test_tiling_then_stitching_returns_the_scenes(tmp_path, seed, framework):
    rng = np.random.default_rng(seed)
    masks = {name: rng.integers(0, 3, rng.integers(5, 70, 2), np.uint8) for name in "ab"}
    size = rng.integers(4, 30, 2)
    data = ChangeDataset(write_pairs(tmp_path, masks), size.tolist(), rng.integers(2, size + 1).tolist())
    images = data.stitch(data.denormalize(batch.before) for batch in data.loader(framework=framework))
    labels = data.stitch(np.concatenate([batch.mask for batch in data.data_loader]))
    for number, (name, mask) in enumerate(masks.items()):
        assert np.array_equal(labels[name], mask)
        assert np.allclose(images[name].transpose(1, 2, 0) * 255, noise(*mask.shape, number), atol=1e-3)


def test_overlaps_blend_and_counts_must_agree(tmp_path):
    data = ChangeDataset(write_pairs(tmp_path, {"a": np.zeros((4, 6), np.uint8)}), 4, 2)
    predictions = torch.tensor([0.0, 3.0])[:, None, None].expand(2, 4, 4)
    assert data.stitch(predictions)["a"][1].tolist() == pytest.approx([0, 0, 1, 2, 3, 3])
    assert np.isnan(data.stitch(torch.ones([1, 2, 2]), [1])["a"][0]).tolist() == [True] * 2 + [False] * 4
    with pytest.raises(ValueError, match="1 predictions for 2 samples"):
        data.stitch(predictions[:1])


def test_a_tiny_change_in_a_large_pair_survives_and_can_be_favoured(tmp_path):
    mask = np.zeros((1024, 1024), np.uint8)
    mask[700:702, 300:302] = 255
    data = ChangeDataset(write_pairs(tmp_path, {"a": mask}, image=mask), 256).preprocess(favour_change=15)
    assert (
        sum(batch.mask.sum() for batch in data.data_loader) == 4
        and np.count_nonzero(data.changed_shares) == 1
    )
    drawn = [batch.mask.any(axis=(1, 2)) for _ in range(20) for batch in data.loader(training=True)]
    assert np.mean(drawn) == pytest.approx(0.5, abs=0.1)


def test_scenes_stay_together_also_when_they_come_cut(tmp_path):
    names = [
        f"{scene}_{row}_{column}" for scene in ("north_1", "south") for row in (0, 256) for column in (0, 256)
    ]
    write_pairs(tmp_path, dict.fromkeys(names, np.zeros((8, 8), np.uint8)))
    for seed in range(5):
        data = ChangeDataset(tmp_path, 4).shuffle_split(0.5, 0.5, seed=seed)
        assert len({data.names[pair][:5] for pair in data.tiles[data.train_indices, 0]}) == 1
    data = ChangeDataset(tmp_path, groups=lambda name: name.split("_")[-1]).shuffle_split(0.5, 0.5)
    assert len({data.names[pair].split("_")[-1] for pair in data.train_indices}) == 1


@pytest.mark.parametrize("stride", [16, 10])
def test_a_lone_scene_is_split_into_regions_that_share_no_pixel(tmp_path, stride):
    place = np.arange(70 * 150, dtype=np.float32).reshape(70, 150)
    data = ChangeDataset(
        write_pairs(tmp_path, {"a": np.zeros((70, 150), np.uint8)}, ".tif", place), 16, stride
    )
    for one in (
        *data.preprocess(normalize=None, random_crop=True).kfold(3),
        data.shuffle_split(0.6, 0.2, 0.2),
    ):
        seen = [
            {v for _ in range(6) for batch in one.loader(split) for v in batch.before.ravel().tolist()}
            for split in one.split_sizes
        ]
        assert sum(map(len, seen)) == len(set().union(*seen)) > 0.8 * place.size
    corners = {batch.before[0, 0, 0, 0] for _ in range(30) for batch in data.loader("train", batch_size=1)}
    assert len(corners) > 5 * len(data.train_indices)


def test_missing_pixels_stay_out_of_the_statistics(tmp_path):
    image = np.random.default_rng(0).uniform(5000, 5100, (16, 16)).astype(np.float32)
    image[0], image[1] = np.nan, np.finfo(np.float32).min
    before = (
        ChangeDataset(write_pairs(tmp_path, {"a": np.zeros((16, 16), np.uint8)}, ".tif", image))
        .get_batch()
        .before
    )
    assert np.abs(before[0, 0, :2]).max() < 1e-3 and before[0, 0, 2:].std() == pytest.approx(1, abs=1e-3)


def test_deep_bands_keep_their_range_and_are_standardised_by_train(tmp_path):
    rng, images = np.random.default_rng(0), {}
    for name, top in (("a", 4000), ("b", 65535)):
        images[name] = rng.integers(0, top, (16, 16, 4), np.uint16, endpoint=True)
        write_pairs(tmp_path, {name: np.zeros((16, 16), np.uint8)}, ".tif", images[name])
    data = ChangeDataset(tmp_path).set_split([0], [1])
    before = data.get_batch("validation").before
    expected = (images["b"] - images["a"].mean((0, 1))) / images["a"].std((0, 1))
    assert np.allclose(before[0].transpose(1, 2, 0), expected, atol=1e-4)
    assert np.allclose(data.denormalize(before)[0].transpose(1, 2, 0), images["b"], atol=0.05)


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">", "rowsperstrip": 7},
        {"compression": "lzw", "rowsperstrip": 5},
        {"compression": "zlib", "tile": (32, 48)},
        {"planarconfig": "separate"},
        {"planarconfig": "separate", "tile": (16, 16)},
    ],
)
def test_a_large_tiff_is_read_by_window(tmp_path, monkeypatch, layout, cache):
    monkeypatch.setattr(rasters.scenes, "_WHOLE_UP_TO", 0)
    monkeypatch.setattr(rasters.scenes, "_BLOCK_SIDE", 20)
    rng = np.random.default_rng(0)
    image, mask = rng.integers(0, 60_000, (150, 131, 5), np.uint16), rng.random((150, 131)) < 0.5
    for folder in "AB":
        save(
            tmp_path / folder / "a.tif",
            np.moveaxis(image, 2, 0) if "planarconfig" in layout else image,
            **layout,
        )
    save(
        tmp_path / "label/a.tif",
        mask,
        **{key: value for key, value in layout.items() if key != "planarconfig"},
    )
    data, windows = ChangeDataset(tmp_path, 50, 37, cache=cache).preprocess(normalize=None), []
    monkeypatch.setattr(
        rasters, "read", lambda path, window, read=rasters.read: windows.append(window) or read(path, window)
    )
    for _ in range(2):
        assert np.array_equal(
            data.stitch(batch.after for batch in data.data_loader)["a"], np.moveaxis(image, 2, 0)
        )
        assert np.array_equal(data.stitch(batch.mask for batch in data.data_loader)["a"], mask)
    assert windows and max(window.height for window in windows if window) < 75
    assert windows.count(None) <= 1  # a mask of one bit may be a single strip


def test_threads_that_want_one_scene_decode_it_once(tmp_path, monkeypatch):
    for folder in ("A", "B"):
        save(tmp_path / folder / "a.png", noise(128, 128, 0))
    data = ChangeDataset(tmp_path, 16, cache=False).preprocess(normalize=None, batch_size=2)
    decoded = []

    def slow_read(path, window, read=rasters.read):
        decoded.append(path)
        time.sleep(0.1)
        return read(path, window)

    monkeypatch.setattr(rasters, "read", slow_read)
    assert sum(len(batch.before) for batch in data.loader(threads=8)) == 64
    assert len(decoded) == len(set(decoded)) == 2
