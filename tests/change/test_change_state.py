"""New data is read with the saved bands and mask tables, or refused."""

import json

import numpy as np
import pytest

from helpers import noise, save, write_pairs
from unidata import ChangeDataset

STRIPES = (np.indices((8, 8))[1] % 4).astype(np.uint8)
ONES = STRIPES % 2
BLANK = np.zeros((8, 8), np.uint8)
BLACK, RED, GREEN = (0, 0, 0), (255, 0, 0), (0, 255, 0)


def coloured(classes, *colours):
    return np.array(colours, np.uint8)[classes]


def stack(bands, dtype=np.uint16, seed=0):
    return (np.random.default_rng(seed).integers(0, 20, (8, 8, bands)) + 15 * np.arange(bands)).astype(dtype)


def stacked(root, image, **options):
    return ChangeDataset(write_pairs(root, {"a": ONES}, ".tif", image), **options)


def band_files(root, names, **options):
    """Each band holds 100 times its number."""
    for date in "AB":
        for name in names:
            save(root / date / "a" / f"{name}.tif", np.full((8, 8), 100 * int(name[1:]), np.uint16))
    return ChangeDataset(root, **options)


def masked(root, mask, **options):
    return ChangeDataset(write_pairs(root, {"a": mask}), **options)


def label_maps(root, before, after):
    for date, labels in {"1": before, "2": after}.items():
        save(root / f"im{date}/a.png", noise(8, 8))
        save(root / f"label{date}/a.png", labels)
    return ChangeDataset(root)


@pytest.fixture(params=[1, 2], ids=["version 1", "version 2"])
def saved(request, tmp_path):
    """Saves a dataset's state as either version has it."""

    def state_of(data):
        path = tmp_path / "state.json"
        data.save_state(path)
        if request.param == 1:
            state = json.loads(path.read_text())
            kept = {
                key: state[key] for key in ("format", "kind", "identity", "seed", "preprocessing", "split")
            }
            path.write_text(json.dumps({**kept, "version": 1, "extra": {}, "fitted": state["statistics"]}))
        return path

    state_of.version = request.param
    return state_of


def first_pixel(data):
    return data.get_batch().before[0, :, 0, 0].tolist()


def test_named_bands_are_read_in_the_saved_order(tmp_path, saved):
    names = ["B02", "B03", "B04"]
    state = saved(band_files(tmp_path / "old", names, bands=["B04", "B02"]).preprocess(normalize=None))
    for number, options in enumerate([{}, {"bands": ["B02", "B04"]}]):
        new = band_files(tmp_path / str(number), ["B01", *names], **options)
        identity = new.identity()
        assert first_pixel(new.load_state(state, split=False)) == [400, 200]
        assert new.info["bands"] == ["B04", "B02"] and new.identity() == identity
    other_sensor = band_files(tmp_path / "other", ["B1", "B2", "B3"], bands=["B3", "B1"])
    assert first_pixel(other_sensor.load_state(state, split=False)) == [300, 100]
    with pytest.raises(ValueError, match="'B04', which these files lack"):
        band_files(tmp_path / "fewer", names[:2]).load_state(state, split=False)
    with pytest.raises(ValueError, match="'B03' in the place of 'B04'"):
        ChangeDataset(tmp_path / "old", bands=["B03", "B02"]).load_state(state, split=False)


def test_other_bands_or_another_dtype_are_refused_and_alter_nothing(tmp_path, saved):
    state = saved(stacked(tmp_path / "old", stack(5)).preprocess())
    for number, (image, options, message) in enumerate(
        [
            (stack(4), {}, "5 bands, and these files have 4"),
            (stack(13), {}, "5 bands, and these files have 13"),
            (stack(13), {"bands": [0, 1]}, r"5 bands, and bands=\[0, 1\] picks 2"),
            (stack(5, np.uint8), {}, "uint16, and these have uint8"),
        ]
    ):
        new = stacked(tmp_path / str(number), image, **options)
        before = new.get_batch().before
        with pytest.raises(ValueError, match=message):
            new.load_state(state, split=False)
        assert np.array_equal(new.get_batch().before, before)


def test_positions_are_kept_and_stated_ones_pick_from_other_files(tmp_path, saved):
    old = stack(5)
    state = saved(stacked(tmp_path / "old", old, bands=[4, 1]).preprocess())
    mean, std = old[..., [4, 1]].mean((0, 1)), old[..., [4, 1]].std((0, 1))

    def assert_reads(data, pixels):
        before = data.load_state(state, split=False).get_batch().before
        assert np.allclose(before[0].transpose(1, 2, 0), (pixels - mean) / std, atol=1e-4)

    assert_reads(stacked(tmp_path / "other", stack(7), bands=[2, 6]), stack(7)[..., [2, 6]])
    alike = stacked(tmp_path / "alike", stack(5, seed=1))
    if saved.version == 1:
        with pytest.raises(ValueError, match=r"Pass bands=\[4, 1\]"):
            alike.load_state(state, split=False)
    else:
        assert_reads(alike, stack(5, seed=1)[..., [4, 1]])


@pytest.mark.parametrize(
    ("old", "new", "options", "expected", "classes"),
    [
        (STRIPES, BLANK, {}, BLANK, 4),
        (STRIPES, ONES + 1, {}, ONES + 1, 4),
        (STRIPES, ONES + 1, {"ignore_value": 9}, ONES + 1, 4),
        (np.where(STRIPES == 3, 255, STRIPES), 255 * ONES, {}, -100 * ONES.astype(int), 3),
        (coloured(STRIPES % 3, BLACK, GREEN, RED), coloured(ONES, BLACK, RED), {}, 2 * ONES, 3),
        (255 * ONES, ONES, {"mask_encoding": "0/1"}, ONES, 2),
        (ONES, ONES + 1, {"mask_encoding": "1/2"}, ONES, 2),
        (STRIPES, 9 * ONES, {"mask_encoding": {0: 0, 9: 2}}, 2 * ONES, 4),
        (255 * ONES, 128 * ONES, {"ignore_value": 128}, -100 * ONES.astype(int), 2),
    ],
)
def test_new_masks_are_decoded_with_the_saved_table(tmp_path, saved, old, new, options, expected, classes):
    state = saved(masked(tmp_path / "old", old))
    data = masked(tmp_path / "new", new, **options)
    _ = data.changed_shares, data.get_batch()  # neither may outlive the old table
    data.load_state(state, split=False).set_split([0]).save_state(tmp_path / "again.json")
    afresh = ChangeDataset(tmp_path / "new", **options).load_state(tmp_path / "again.json")
    for one in (data, afresh):
        assert np.array_equal(one.get_batch().mask[0], expected) and one.num_classes == classes
        assert one.changed_shares.tolist() == [(expected > 0).mean()]


@pytest.mark.parametrize(
    ("old_options", "new", "options", "message"),
    [
        ({}, 7 * ONES, {}, r"hold 7, which the saved encoding '0/255'.*a\.png"),
        ({}, ONES, {}, "hold 1, which"),
        ({}, STRIPES, {"mask_encoding": "ids"}, "gives 4 classes, and the saved state has 2"),
        ({}, 255 * ONES, {"mask_encoding": {0: 1, 255: 0}}, "reads 0 as class 1"),
        ({}, 255 * ONES, {"ignore_value": 255}, "ignore_value=255 is class 1"),
        ({"mask_encoding": "threshold"}, ONES, {}, "would find no change"),
    ],
)
def test_masks_that_the_saved_table_cannot_read_are_refused(
    tmp_path, saved, old_options, new, options, message
):
    state = saved(masked(tmp_path / "old", 255 * ONES, **old_options))
    with pytest.raises(ValueError, match=message):
        masked(tmp_path / "new", new, **options).load_state(state, split=False)


def test_only_the_selected_masks_need_to_fit(tmp_path, saved):
    state = saved(masked(tmp_path / "old", ONES))
    new = ChangeDataset(write_pairs(tmp_path / "new", {"a": STRIPES, "b": ONES}))
    assert new.select([1]).load_state(state, split=False).num_classes == 2


def test_unlabelled_data_keeps_the_saved_classes(tmp_path, saved):
    state = saved(masked(tmp_path, STRIPES))
    new = ChangeDataset(tmp_path, folders=("A", "B")).load_state(state, split=False)
    assert new.num_classes == 4 and (new.get_batch().mask == -100).all()
    with pytest.raises(ValueError, match="has the labels 'label_before'"):
        label_maps(tmp_path / "maps", STRIPES, STRIPES).load_state(state, split=False)


def test_the_saved_state_says_whether_label_maps_mark_only_change(tmp_path):
    label_maps(tmp_path / "old", STRIPES, ONES).save_state(tmp_path / "state.json")
    new = label_maps(tmp_path / "new", STRIPES, STRIPES)
    assert np.array_equal(new.get_batch().mask[0], STRIPES > 0)
    assert not new.load_state(tmp_path / "state.json", split=False).get_batch().mask.any()


def test_loaded_statistics_survive_other_options(tmp_path, saved):
    state = saved(stacked(tmp_path / "old", stack(2)).preprocess())
    new = stacked(tmp_path / "new", stack(2) + 500).load_state(state, split=False)
    new.reset_preprocessing().preprocess(4, batch_size=3, add_aug="hflip")
    assert np.allclose(new.mean, stack(2).mean((0, 1)))


def test_a_damaged_schema_is_named(tmp_path):
    data = masked(tmp_path, ONES)
    data.save_state(tmp_path / "state.json")
    state = json.loads((tmp_path / "state.json").read_text())
    del state["schema"]["labels"]
    (tmp_path / "state.json").write_text(json.dumps(state))
    with pytest.raises(ValueError, match="schema is damaged"):
        data.load_state(tmp_path / "state.json")
