"""Groups, and a test set that came with the data, outlive every call."""

import json

import numpy as np
import pytest

from helpers import Numbers
from unidata import ArrayDataset
from unidata.splits.groups import Grouping, merged_codes

PATIENT = np.arange(120) // 4


def parted(data, groups):
    """The groups that lie in more than one split."""
    sets = [set(np.asarray(groups)[data.indices(name)].tolist()) for name in data.split_sizes]
    return {group for one in sets for other in sets if one is not other for group in one & other}


@pytest.mark.parametrize("seed", range(20))
def test_merged_groups_are_the_connected_components(seed):
    rng = np.random.default_rng(seed)
    layers = [rng.integers(0, rng.integers(30, 200), 60) for _ in range(3)]
    labels = list(range(60))
    for layer in layers:
        for one in range(60):
            for other in range(one):
                if layer[one] == layer[other]:
                    old, new = labels[one], labels[other]
                    labels = [new if label == old else label for label in labels]
    merged = merged_codes([Grouping.of("groups", layer, 60) for layer in layers])
    assert np.array_equal(merged[:, None] == merged, np.equal.outer(labels, labels))


def test_a_long_chain_of_groups_becomes_one():
    order = np.random.default_rng(0).permutation(100_000)
    layers = [Grouping.of("groups", order[(np.arange(100_000) + shift) // 2], 100_000) for shift in (0, 1)]
    assert len(set(merged_codes(layers).tolist())) == 1


def test_given_groups_add_to_the_datas_own_and_to_earlier_ones():
    upload, day = np.arange(120), np.arange(120)
    upload[8], day[100] = 7, 20
    for seed in range(10):
        data = ArrayDataset(np.zeros(120), groups=PATIENT, seed=seed).shuffle_split(groups=upload)
        data.shuffle_split(0.5, 0.3, 0.2, groups=day).shuffle_split(0.4, 0.3, 0.3)
        for one in (data, *data.kfold(3)):
            assert not any(parted(one, groups) for groups in (PATIENT, upload, day))


def test_set_split_refuses_to_part_groups_that_were_given_earlier():
    names = np.char.add("patient ", PATIENT.astype(str))
    data = Numbers(120).shuffle_split(groups=names)
    names[:] = "changed by the caller"
    with pytest.raises(ValueError, match="share the groups 'patient 0'"):
        data.set_split([0], [1])
    assert data.set_split([0], [4]).split_sizes == {"train": 1, "validation": 1}


@pytest.mark.parametrize(
    "groups", [PATIENT, PATIENT * 1000 - 7, PATIENT / 2, np.stack([PATIENT, PATIENT % 2], 1)]
)
def test_groups_survive_saved_state(tmp_path, groups):
    Numbers(120).shuffle_split(0.6, 0.2, 0.2, groups=groups).save_state(tmp_path / "first.json")
    Numbers(120).load_state(tmp_path / "first.json").save_state(tmp_path / "second.json")
    loaded = Numbers(120).load_state(tmp_path / "second.json")
    assert not any(parted(one, PATIENT) for one in (*loaded.kfold(4), loaded.shuffle_split(seed=5)))


def test_a_loaded_split_must_respect_the_groups_that_are_known(tmp_path):
    Numbers(120).shuffle_split().save_state(tmp_path / "s.json")
    with pytest.raises(ValueError, match="share the groups"):
        Numbers(120).shuffle_split(groups=PATIENT).load_state(tmp_path / "s.json")


def test_a_stored_split_that_parts_the_datas_own_groups_opens_with_a_warning(tmp_path):
    path, data = tmp_path / "s.json", ArrayDataset(np.zeros(120), groups=PATIENT)
    data.save_state(path)
    path.write_text(json.dumps({**json.loads(path.read_text()), "split": {"train": [0], "test": [1]}}))
    with pytest.warns(UserWarning, match="leaks"):
        data.load_state(path)
    assert [finding.code for finding in data.check().errors] == ["split overlap"]


@pytest.fixture
def given():
    data = Numbers(20)
    data.adopt_split({"train": range(16), "test": range(16, 20)})
    return data


def test_a_given_test_set_survives_set_split_and_saved_state(given, tmp_path):
    given.set_split(range(8), range(8, 12)).save_state(tmp_path / "s.json")
    for data in (given, Numbers(20).load_state(tmp_path / "s.json")):
        for one in (data, *data.kfold(2), data.shuffle_split()):
            assert one.test_indices.tolist() == [16, 17, 18, 19]
            assert max(*one.train_indices, *one.validation_indices) < 16


def test_another_test_split_does_not_free_the_given_one(given):
    for fold in given.set_split(range(8), test=range(12, 16)).kfold(2):
        assert sorted([*fold.train_indices, *fold.validation_indices]) == list(range(12))


def test_only_resplit_brings_a_given_test_set_into_train(given):
    with pytest.raises(ValueError, match=r"samples 16, 17 of the test split.*resplit=True"):
        given.set_split(range(18))
    assert given.set_split(range(18), resplit=True).split_sizes == {"train": 18}
    assert all(sum(fold.split_sizes.values()) == 20 for fold in given.kfold(2))
    assert given.shuffle_split().test_indices.tolist() == [16, 17, 18, 19]


def test_a_given_test_set_comes_back_when_set_split_leaves_it_alone(given):
    given.shuffle_split(resplit=True).set_split(range(8), range(8, 16))
    assert given.test_indices.tolist() == [16, 17, 18, 19]


def test_groups_that_kfold_was_given_hold_for_a_later_split_of_the_dataset():
    data = Numbers(120)
    loader = data.data_loader
    data.kfold(3, groups=PATIENT)
    assert data.data_loader is loader and not parted(data.shuffle_split(), PATIENT)
