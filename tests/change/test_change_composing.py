"""`select` and `concat`. Each pixel of the images has a value of its own, so a batch shows where it came from."""

import numpy as np
import pytest

from helpers import noise, save, write_pairs
from unidata import ChangeDataset, concat, testing
from unidata.vision import rasters

ONES = (np.indices((8, 8))[1] % 2).astype(np.uint8)
STRIPES = (np.indices((8, 8))[1] % 3).astype(np.uint8)


def write_numbered(root, names, first=0, size=(16, 24), changed=255):
    """Writes the pairs, and returns the image and the classes of each by name."""
    scenes = {}
    for number, name in enumerate(names):
        image = first + np.prod(size) * number + np.arange(np.prod(size), dtype=np.float32).reshape(size)
        classes = np.zeros(size, np.uint8)
        classes[: 2 + number, :5] = 1
        write_pairs(root, {name: classes * np.uint8(changed)}, ".tif", image)
        scenes[name] = image, classes
    return scenes


def seen(data, split, epochs=1):
    batches = [batch for _ in range(epochs) for batch in data.loader(split, threads=0)]
    return set(np.concatenate([batch.before.ravel() for batch in batches]).tolist())


def assert_holds(data, scenes):
    """Each sample is the part of its scene that `names` and `tiles` say."""
    samples = [(before, mask) for batch in data.data_loader for before, _, mask in zip(*batch, strict=True)]
    for sample, tile, share in zip(samples, data.tiles, data.changed_shares, strict=True):
        pair, top, left, height, width = tile
        image, classes = (own[top : top + height, left : left + width] for own in scenes[data.names[pair]])
        assert np.allclose(data.denormalize(sample[0])[0], image, atol=0.01)
        assert np.array_equal(sample[1], classes) and share == classes.mean()


@pytest.fixture
def towns(tmp_path):
    """Two folders that share the name "b", one with 0/255 masks and one with 0/1; and their scenes by name."""
    north = write_numbered(tmp_path / "north", "abc")
    south = write_numbered(tmp_path / "south", "bde", first=5000, changed=1)
    scenes = {**north, **south, "north/b": north["b"], "south/b": south["b"]}
    return ChangeDataset(tmp_path / "north", 8), ChangeDataset(tmp_path / "south", 8, 4), scenes


def test_a_selection_holds_its_tiles_and_their_pairs(tmp_path):
    scenes = write_numbered(tmp_path, "abc")
    data = ChangeDataset(tmp_path, 8)
    _ = data.changed_shares
    selected = data.select([17, 0, 12, 3])
    assert selected.names == ["a", "c"] and selected.info["pairs"] == 2
    assert selected.tiles.tolist() == [[1, 8, 16, 8, 8], [0, 0, 0, 8, 8], [1, 0, 0, 8, 8], [0, 8, 0, 8, 8]]
    for one in (selected, selected.select([2, 0]), data):
        assert_holds(one, scenes)


def test_parts_keep_their_encodings_and_get_different_names(towns):
    north, south, scenes = towns
    whole = concat([north, south])
    assert whole.names == ["a", "north/b", "c", "south/b", "d", "e"]
    assert whole.info["mask"]["encoding"] == "0/255 + 0/1" and whole.info["scenes"] == 6
    shuffled = whole.select(np.random.default_rng(0).permutation(len(whole)))
    nested = concat([shuffled.select(range(30)), shuffled.select(range(30, len(whole)))])
    for one in (whole, shuffled, nested):
        assert_holds(one, scenes)
        stitched = one.stitch(batch.mask for batch in one.data_loader)
        assert sorted(stitched) == sorted(whole.names)
        assert all(np.array_equal(mask, scenes[name][1]) for name, mask in stitched.items())


def test_names_differ_also_where_the_folders_have_one_name(tmp_path):
    parts = [ChangeDataset(write_pairs(tmp_path / top / "data", {"a": ONES})) for top in "xyz"]
    assert concat(parts).names == ["data/a", "data/a (2)", "data/a (3)"]


def test_splits_statistics_and_weights_are_those_of_the_whole(towns):
    north, south, scenes = towns
    whole = concat([north, south]).shuffle_split(0.5, 0.5, stratify=True).preprocess(favour_change=9)
    train = whole.tiles[whole.train_indices]
    assert not set(train[:, 0]) & set(whole.tiles[whole.validation_indices, 0])
    pixels = [scenes[whole.names[pair]][0][top : top + 8, left : left + 8] for pair, top, left, _, _ in train]
    assert whole.mean[0] == pytest.approx(np.mean(pixels), rel=1e-5)
    changed = np.mean(whole.changed_shares[whole.train_indices] > 0)
    picked = np.concatenate([batch.mask.any(axis=(1, 2)) for _ in range(15) for batch in whole.train_loader])
    assert picked.mean() == pytest.approx(9 * changed / (9 * changed + 1 - changed), abs=0.08)


def test_a_nested_result_keeps_the_promises_and_its_state(towns, tmp_path):
    def nested(split):
        north, south = ChangeDataset(tmp_path / "north", 8), ChangeDataset(tmp_path / "south", 8, 4)
        parts = [part.shuffle_split(0.67, 0.33) if split else part for part in (north, south)]
        return concat([parts[0].select(range(1, 18)), parts[1]]).select(range(0, 60, 2))

    data = nested(split=True).preprocess(add_aug=["hflip", "swap"], random_crop=True)
    data.save_state(tmp_path / "state.json")
    loaded = nested(split=False).load_state(tmp_path / "state.json")
    assert np.array_equal(loaded.get_batch("train").before, data.get_batch("train").before)
    with pytest.raises(ValueError, match="has changed"):
        nested(split=False).select(range(29, -1, -1)).load_state(tmp_path / "state.json")
    assert towns[1].load_state(tmp_path / "state.json", split=False).info["mask"]["encoding"] == "0/1"
    assert "0/255 + 0/1" in str(data.check())
    assert {axes.get_title() for axes in data.show().axes} - {""} <= set(data.names)
    testing.check_dataset(data, ["numpy"])


def test_nothing_is_decoded_again(towns, tmp_path, monkeypatch):
    for root in ("x", "y"):
        for date in "AB":
            for value, band in enumerate(["B02", "B03"]):
                save(tmp_path / root / date / f"a/{band}.tif", np.full((8, 8), value, np.uint16))
    banded = [ChangeDataset(tmp_path / "x", bands=["B03", "B02"]), ChangeDataset(tmp_path / "y")]
    for parent in (*towns[:2], *banded):
        list(parent.preprocess(normalize=None).data_loader)
    monkeypatch.setattr(rasters, "read", lambda path, window: pytest.fail(f"{path} was decoded"))
    assert_holds(concat([towns[0].select(range(7, 15)), towns[1]]), towns[2])
    assert concat(banded).get_batch().before[:, :, 0, 0].tolist() == [[1, 0], [1, 0]]


@pytest.fixture
def lone(tmp_path):
    write_numbered(tmp_path / "lone", ["wide"], first=100_000, size=(40, 120))
    data = ChangeDataset(tmp_path / "lone", 8, 6).shuffle_split(0.6, 0.2, 0.2)
    return data.preprocess(normalize=None, random_crop=True)


def test_random_crop_avoids_held_out_tiles_that_were_dropped(lone):
    held_out = seen(lone, "validation") | seen(lone, "test")
    rest = np.setdiff1d(range(len(lone)), [*lone.validation_indices, *lone.test_indices])
    train = lone.select(lone.train_indices)
    halves = [train.select(range(start, len(train), 2)) for start in (0, 1)]
    for one in (train, lone.select(rest), concat(halves), concat([*halves, lone.select(lone.test_indices)])):
        assert not seen(one, "train", epochs=8) & held_out
        corners = {
            corner for _ in range(4) for batch in one.train_loader for corner in batch.before[:, 0, 0, 0]
        }
        assert len(corners) > 2 * len(train)


def test_selections_of_one_scene_still_lie_in_it(lone, tmp_path):
    rejoined = concat([lone.select(range(50)), lone.select(range(50, len(lone)))])
    assert rejoined.names == ["wide"]
    assert np.array_equal(rejoined.get_batch("train").before, lone.get_batch("train").before)
    first, second = (ChangeDataset(tmp_path / "lone", 8, stride) for stride in (6, 5))
    with pytest.raises(ValueError, match="share data with a later split"):
        concat([first.select([0]).set_split([0]), second.select([1]).set_split(validation=[0])])
    with pytest.raises(ValueError, match="two of the datasets hold them"):
        concat([first.select([0]).set_split([0]), second.select([0]).set_split(validation=[0])])


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_agrees_with_painted_pixels(tmp_path, seed):
    write_numbered(tmp_path, "ab", size=(21, 30))
    rng = np.random.default_rng(seed)
    whole = concat([ChangeDataset(tmp_path, 6, stride, dataset_name=str(stride)) for stride in (4, 5)])
    windows = [
        np.s_["ab".index(whole.names[pair][-1]), top : top + height, left : left + width]
        for pair, top, left, height, width in whole.tiles
    ]
    held_out = rng.choice(len(whole), 6)
    painted = np.zeros((2, 21, 30), bool)
    for index in held_out:
        painted[windows[index]] = True
    assert whole.overlapping(np.arange(len(whole)), held_out).tolist() == [painted[w].any() for w in windows]


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_scene_stays_in_regions(lone, towns, seed):
    north = towns[0].shuffle_split(0.67, 0.33)
    whole = concat([north, lone])
    assert whole.split_sizes["train"] == north.split_sizes["train"] + lone.split_sizes["train"]
    for one in (whole, lone.select(range(10, 130))):
        for again in (one.shuffle_split(0.6, 0.4, seed=seed), one.kfold(2, seed=seed)[1]):
            assert not seen(again, "train", epochs=3) & seen(again, "validation")
            train, validation = again.tiles[again.train_indices], again.tiles[again.validation_indices]
            wide = again.names.index("wide")
            assert set(train[:, 0]) & set(validation[:, 0]) == {wide}
            assert train[train[:, 0] == wide, 2].max() <= validation[validation[:, 0] == wide, 2].min()


def test_parts_that_differ_are_refused(tmp_path):
    def pairs(name, mask=ONES, image=None, **options):
        suffix = ".png" if image is None else ".tif"
        return ChangeDataset(write_pairs(tmp_path / name, {"a": mask}, suffix, image), **options)

    for date in "12":
        save(tmp_path / f"maps/im{date}/a.png", noise(8, 8))
        save(tmp_path / f"maps/label{date}/a.png", STRIPES)
    five_bands = np.dstack([noise(8, 8, 1), noise(8, 8, 2)])[..., :5]
    for other, message in [
        (pairs("deep", image=noise(8, 8).astype(np.uint16)), "dtype: 'rgb' has uint8, and 'deep' has uint16"),
        (pairs("five", image=five_bands), r"their bands.*\[0, 1, 2, 3, 4\] of 5"),
        (pairs("rgb", bands=[2, 1, 0]), r"their bands.*\[2, 1, 0\] of 3"),
        (pairs("tiled", tile_size=4), r"tile size.*\(4, 4\)"),
        (pairs("bare", folders=("A", "B")), "has masks, and 'bare' has no labels"),
        (ChangeDataset(tmp_path / "maps"), "has masks, and 'maps' has label maps"),
    ]:
        with pytest.raises(ValueError, match=message):
            concat([pairs("rgb"), other])

    parts = [pairs("five", image=five_bands, bands=[4, 0, 1]), pairs("rgb")]
    concat(parts).preprocess(normalize=None).save_state(tmp_path / "state.json")
    before = concat(parts).load_state(tmp_path / "state.json").get_batch().before
    assert np.allclose(
        before.transpose(0, 2, 3, 1) * 255, [five_bands[..., [4, 0, 1]], noise(8, 8)], atol=1e-3
    )


def test_legends_must_match(tmp_path):
    def pairs(name, mask, **options):
        return ChangeDataset(write_pairs(tmp_path / name, {"a": mask}), **options)

    black, red, green, blue = (0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)
    with_green = np.array([black, green, red], np.uint8)[STRIPES]
    with_blue = np.array([black, blue, red], np.uint8)[STRIPES]
    with pytest.raises(ValueError, match=r"class 1 is \(0, 255, 0\) in one and \(0, 0, 255\)"):
        concat([pairs("green", with_green), pairs("blue", with_blue)])
    with pytest.raises(ValueError, match=r"\(255, 0, 0\) is class 2 in one and class 1"):
        concat([pairs("green", with_green), pairs("red", np.array([black, red], np.uint8)[ONES])])
    with pytest.raises(ValueError, match="class 1 is 1 in one and 255"):
        concat([pairs("ids", STRIPES), pairs("white", 255 * ONES)])
    stated = pairs("blue", with_blue, mask_encoding={black: 0, blue: 3, red: 2})
    whole = concat([pairs("green", with_green), stated])
    assert whole.num_classes == 4 and whole.get_batch().mask[:, 0, :3].tolist() == [[0, 1, 2], [0, 3, 2]]
    assert concat([pairs("ones", ONES), pairs("ids", STRIPES)]).num_classes == 3
