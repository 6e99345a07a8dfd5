"""From predictions to GeoTIFFs and to scores."""

import numpy as np
import pytest
import rasterio
import torch
from sklearn import metrics

from geo_files import UTM, blobs, grid, land, write_pair
from helpers import save
from unidata import ChangeDataset

SIZE = (300, 530)
EMPTY = np.add.outer(np.arange(SIZE[0]), np.arange(SIZE[1])) < 150


def opened(root, classes=2, scenes=2, **options):
    for number, name in enumerate(["oak", "elm"][:scenes]):
        before = land(*SIZE) * ~EMPTY[..., None]
        write_pair(
            root, before, land(*SIZE), blobs(*SIZE, classes, number), name, grid(top=1000 * number), nodata=0
        )
    return ChangeDataset(root, 128, 100, **options)


def tiles_of(data, scenes):
    """What a model would give that predicts these scenes, by name."""
    places = [(data.names[pair], top, left) for pair, top, left, _, _ in data.tiles]
    return np.stack([scenes[name][..., top : top + 128, left : left + 128] for name, top, left in places])


def shuffled(tiles):
    return [(tiles[ids], ids) for ids in np.array_split(np.random.default_rng(0).permutation(len(tiles)), 7)]


@pytest.fixture(params=["in memory", "through files"])
def room(request, monkeypatch):
    if request.param == "through files":
        monkeypatch.setattr("unidata_change.predictions.canvases._MOST_BYTES_IN_MEMORY", 0)
        monkeypatch.setattr("unidata_change.predictions.maps._MOST_UNFLUSHED_BYTES", 0)


@pytest.mark.parametrize("dtype", ["int64", "bool", "float32", "float16"])
def test_a_map_has_its_scenes_grid_and_gaps(tmp_path, room, dtype):
    data = opened(tmp_path / "data")
    is_float = "float" in dtype
    scenes = {
        name: blobs(*SIZE, seed=len(data) + number).astype(dtype) for number, name in enumerate(data.names)
    }
    if is_float:
        scenes = {name: np.stack([scene / 4, 1 - scene]) for name, scene in scenes.items()}
    out = tmp_path / "maps #1?!"
    paths = data.stitch(shuffled(tiles_of(data, scenes)), out=out)
    assert sorted(out.iterdir()) == sorted(paths.values()) == [out / "elm.tif", out / "oak.tif"]
    for name, path in paths.items():
        with rasterio.open(path) as file, rasterio.open(tmp_path / f"data/A/{name}.tif") as source:
            assert (file.crs, file.transform, file.shape) == (UTM, source.transform, source.shape)
            assert (
                file.profile["tiled"]
                and file.compression
                and file.dtypes[0] == ("float32" if is_float else "uint8")
            )
            assert np.array_equal(file.dataset_mask(), source.dataset_mask())
            assert np.array_equal(file.read()[:, ~EMPTY], scenes[name].reshape(-1, *SIZE)[:, ~EMPTY])


def test_blending_agrees_with_a_plain_loop(tmp_path, room):
    data = opened(tmp_path, scenes=1)
    tiles = np.random.default_rng(0).random((len(data), 128, 128), np.float32)
    depth = np.minimum(np.arange(1, 129), np.arange(128, 0, -1))
    sums, weights = np.zeros(SIZE), np.zeros(SIZE)
    for (_, top, left, _, _), tile in zip(data.tiles, tiles, strict=True):
        sums[top : top + 128, left : left + 128] += np.outer(depth, depth) * tile
        weights[top : top + 128, left : left + 128] += np.outer(depth, depth)
    expected = np.where(EMPTY, np.nan, sums / weights)
    assert np.allclose(data.stitch(shuffled(tiles))["oak"], expected, atol=1e-5, equal_nan=True)


def test_what_no_tile_covers_is_nodata(tmp_path):
    data = opened(tmp_path / "data", scenes=1)
    last = len(data) - 1
    paths = data.stitch([(torch.ones(1, 128, 128, dtype=torch.int64), [last])], out=tmp_path / "maps")
    with rasterio.open(paths["oak"]) as file:
        assert (file.read(1) == 1).sum() == (file.dataset_mask() > 0).sum() == 128 * 128


def test_a_failure_leaves_the_earlier_maps(tmp_path):
    data = opened(tmp_path / "data")
    ones = np.ones((len(data), 128, 128), np.int64)
    before = {path: path.read_bytes() for path in data.stitch(ones, out=tmp_path / "maps").values()}
    for bad, message in [(0 * ones[:-1], "predictions for"), (255 * ones, "run from 0 to 254")]:
        with pytest.raises(ValueError, match=message):
            data.stitch(bad, out=tmp_path / "maps")
        assert {path: path.read_bytes() for path in (tmp_path / "maps").iterdir()} == before


def test_no_map_is_written_into_the_dataset(tmp_path):
    data = opened(tmp_path / "data", scenes=1)
    pair = ChangeDataset((tmp_path / "data/A/oak.tif", tmp_path / "data/B/oak.tif"), 128, 100)
    (tmp_path / "link").symlink_to(tmp_path / "data")
    zeros = np.zeros((len(data), 128, 128), bool)
    for one, out in [
        (data, "data/maps"),
        (data, "link"),
        (pair, "data/A"),
        (pair, "data/B"),
        (pair, "map.tif"),
    ]:
        with pytest.raises(ValueError, match="out="):
            one.stitch(zeros, out=tmp_path / out)
    assert not (tmp_path / "data/maps").exists()
    assert pair.stitch(zeros, out=tmp_path / "data/maps")["oak"].exists()


def test_a_pair_without_a_grid_gives_a_plain_tiff(tmp_path):
    for date in "AB":
        save(tmp_path / "data" / date / "a.png", land())
    data = ChangeDataset(tmp_path / "data")
    with rasterio.open(data.stitch(blobs()[None], out=tmp_path / "maps")["a"]) as file:
        assert file.crs is None and np.array_equal(file.read(1), blobs())


@pytest.mark.parametrize("form", ["classes", "scores", "probability"])
@pytest.mark.parametrize("classes", [2, 4])
def test_scores_agree_with_scikit_learn(tmp_path, classes, form):
    data = opened(tmp_path, classes)
    truth = {name: blobs(*SIZE, classes, number) for number, name in enumerate(["oak", "elm"])}
    guesses = {
        name: np.where(blobs(*SIZE, seed=7), mask, blobs(*SIZE, classes, 9)) for name, mask in truth.items()
    }
    tiles = tiles_of(data, guesses)
    given = {
        "classes": tiles,
        "scores": np.moveaxis(np.eye(classes)[tiles] * 9 - 3, 3, 1),
        "probability": 0.2 + 0.5 * tiles,
    }
    if (form, classes) == ("probability", 4):
        with pytest.raises(ValueError, match="1 maps for 4 classes"):
            data.score(given[form])
        return
    scores = data.score(shuffled(given[form]))

    true, found = (np.concatenate([scenes[name][~EMPTY] for name in truth]) for scenes in (truth, guesses))
    measures = {
        "f1": metrics.f1_score,
        "iou": metrics.jaccard_score,
        "precision": metrics.precision_score,
        "recall": metrics.recall_score,
    }
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(true, found))
    for name, measure in measures.items():
        each = measure(true, found, average=None)
        assert [own[name] for own in scores.by_class] == pytest.approx(each)
        assert scores[name] == pytest.approx(each[1:].mean())
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(true, found))
    assert scores.kappa == pytest.approx(metrics.cohen_kappa_score(true, found))

    by_pair = [np.flatnonzero(data.tiles[:, 0] == pair) for pair in range(2)]
    assert sum(data.score(tiles[ids], ids) for ids in by_pair) == scores


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (3.5, "sigmoid"), (255, "from 0 to 1")])
def test_predictions_that_stand_for_no_class(tmp_path, value, message):
    data = opened(tmp_path, scenes=1)
    with pytest.raises(ValueError, match=f"'oak'.*{message}"):
        data.score(np.full((len(data), 128, 128), value))


def test_label_maps_are_scored_by_name_and_unlabelled_pairs_not_at_all(tmp_path):
    for folder, pixels in {
        "im1": land(),
        "im2": land(),
        "label1": blobs(classes=4),
        "label2": blobs(classes=4, seed=1),
    }.items():
        save(tmp_path / folder / "a.png", pixels)
    data = ChangeDataset(tmp_path)
    batch = data.get_batch()
    assert data.score(batch.mask).confusion.shape == (2, 2) and data.score(batch.mask).f1 == 1
    assert (
        data.score(batch.label_after, field="label_after").f1
        == 1
        > data.score(batch.label_after, field="label_before").f1
    )
    with pytest.raises(ValueError, match="no masks"):
        ChangeDataset((tmp_path / "im1/a.png", tmp_path / "im2/a.png")).score(batch.mask)


def test_a_coarser_prediction_is_stretched_and_a_cropped_one_refused(tmp_path):
    data = opened(tmp_path, scenes=1)
    assert data.score(np.ones((len(data), 32, 32), bool)).recall == 1
    with pytest.raises(ValueError, match="120 x 120"):
        data.score(np.ones((len(data), 120, 120), bool))


def test_the_overviews_of_an_earlier_map_go_with_it(tmp_path):
    data = opened(tmp_path / "data", scenes=1)
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps/oak.tif.ovr").write_bytes(b"old")
    paths = data.stitch(np.ones((len(data), 128, 128), bool), out=tmp_path / "maps")
    assert list((tmp_path / "maps").iterdir()) == [paths["oak"]]
