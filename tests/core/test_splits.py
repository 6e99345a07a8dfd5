import pickle

import numpy as np
import pytest

from helpers import Numbers
from unidata.sampling import randomness


def parts(data):
    return [
        indices for name in ("train", "validation", "test") if (indices := data.indices(name)) is not None
    ]


@pytest.mark.parametrize("size", [1, 2, 100, 2**14, 2**14 + 1, 70_001])
def test_a_permutation_holds_each_index_once_and_slices_agree(size):
    whole = randomness.permutation(5, size)
    assert np.array_equal(np.sort(whole), np.arange(size))
    assert np.array_equal(randomness.permutation(5, size, size // 3, size // 2), whole[size // 3 : size // 2])


def test_a_large_permutation_scatters_neighbours_evenly():
    order = randomness.permutation(1, 100_000)
    for table in ((np.arange(100_000), order), (order[:-1], order[1:])):
        counts = np.histogram2d(*table, bins=10)[0]
        assert ((counts - 1000) ** 2 / 1000).sum() < 140  # chi-squared with 81 degrees of freedom


def test_random_numbers_match_the_published_splitmix64_sequence():
    assert randomness.bits(1234567, np.arange(1, 3)).tolist() == [6457827717110365317, 3203168211198807973]


@pytest.mark.parametrize(
    ("size", "shares", "sizes"),
    [
        (10, (0.75, 0.25, 0), [8, 2]),
        (100, (0.55, 0.34, 0.11), [55, 34, 11]),
        (10, (1, 0, 0), [10]),
        (10, (0, 0, 1), [10]),
        (10, (0.5, 0.2, 0), [5, 2]),
        (10, (1 / 3, 1 / 3, 1 / 3), [3, 3, 4]),
    ],
)
def test_sizes(size, shares, sizes):
    assert [len(part) for part in parts(Numbers(size).shuffle_split(*shares))] == sizes


@pytest.mark.parametrize(
    "shares", [(0.8, 0.25), (-0.1, 0.5), (0, 0, 0), (0.99, 0.01), (float("nan"), 0.1), (70, 30)]
)
def test_bad_shares_are_named(shares):
    with pytest.raises(ValueError, match="_pct="):
        Numbers(10).shuffle_split(*shares)


def test_the_seed_decides():
    def train(own, given=None):
        return Numbers(50, seed=own).shuffle_split(seed=given).train_indices.tolist()

    assert train(0) == train(0) == train(3, 0) != train(3)
    assert Numbers(8).shuffle_split(shuffle_files=False).validation_indices.tolist() == [6, 7]


@pytest.mark.parametrize("seed", range(40))
def test_any_split_is_a_partition_that_respects_classes_and_groups(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(60, 400))
    shares = tuple(rng.dirichlet([8, 8, 8]))
    classes = rng.choice(["a", "b", "c", "d"], size, p=[0.6, 0.25, 0.1, 0.05])
    groups = rng.integers(0, size // 3, size) * 1000
    for options in ({}, {"stratify": classes}, {"groups": groups}, {"stratify": classes, "groups": groups}):
        split = parts(Numbers(size, seed=seed).shuffle_split(*shares, **options))
        assert sorted(np.concatenate(split)) == list(range(size))
        slack = np.unique(groups, return_counts=True)[1].max() + 1 if "groups" in options else 1
        assert all(abs(len(part) - share * size) <= slack for part, share in zip(split, shares, strict=True))
        if "groups" in options:
            assert sum(len(set(groups[part])) for part in split) == len(set(groups))
        elif options:
            for part in split:
                assert all(
                    abs((classes[part] == c).sum() - (classes == c).mean() * len(part)) < 1.5 for c in "abcd"
                )


def test_stratified_groups_put_a_rare_class_in_each_split():
    groups = np.arange(200) // 4
    for seed in range(10):
        data = Numbers(200, seed=seed).shuffle_split(0.6, 0.2, 0.2, stratify=groups < 5, groups=groups)
        assert [(groups[part] < 5).sum() for part in parts(data)] == [12, 4, 4]


def test_each_split_gets_a_group_however_uneven_they_are():
    for seed in range(10):
        data = Numbers(100, seed=seed).shuffle_split(0.8, 0.1, 0.1, groups=[0] * 98 + [1, 2])
        assert sorted(map(len, parts(data))) == [1, 1, 98]
    with pytest.raises(ValueError, match="groups"):
        Numbers(10).shuffle_split(groups=["same"] * 10)


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"train": [0, 1], "test": [1]}, "train and test overlap in samples 1"),
        ({"train": [0, 0]}, "repeats"),
        ({"train": [20]}, "from 0 to 19"),
        ({"train": [-1]}, "from 0 to 19"),
        ({"train": [0.5]}, "whole numbers"),
        ({}, "empty"),
    ],
)
def test_bad_explicit_splits(split, message):
    with pytest.raises(ValueError, match=message):
        Numbers().set_split(**split)


@pytest.mark.parametrize("size", [20, 100_000])
def test_a_repeated_index_is_refused_among_few_samples_and_among_many(size):
    assert Numbers(size).set_split([7, 3, 9]).split_sizes == {"train": 3}
    with pytest.raises(ValueError, match="repeats samples 7"):
        Numbers(size).set_split([7, 3, 7])


def test_explicit_indices_are_copied_and_read_only():
    mine = np.array([3, 1], np.int32)
    data = Numbers().set_split(train=mine, test=np.arange(20) > 17)
    mine[0] = 9
    for one in (data, pickle.loads(pickle.dumps(data))):
        assert (one.train_indices.tolist(), one.validation_indices, one.test_indices.tolist()) == (
            [3, 1],
            None,
            [18, 19],
        )
        assert one.train_indices.dtype == np.int64 and not one.train_indices.flags.writeable


def test_a_given_test_split_stays_held_out():
    data = Numbers(20)
    data.adopt_split({"train": range(16), "test": range(16, 20)})
    for one in (data.shuffle_split(), *data.kfold(4)):
        assert one.test_indices.tolist() == [16, 17, 18, 19]
        assert sorted([*one.train_indices, *one.validation_indices]) == list(range(16))
    with pytest.raises(ValueError, match="resplit=True"):
        data.shuffle_split(0.6, 0.2, 0.2)
    with pytest.raises(ValueError, match="share the groups"):
        data.shuffle_split(groups=np.arange(20) // 3)
    assert data.shuffle_split(0.5, 0.25, 0.25, resplit=True).split_sizes == {
        "train": 10,
        "validation": 5,
        "test": 5,
    }


def test_kfold_keeps_the_groups_of_the_present_split():
    groups = np.arange(40) // 4
    for fold in Numbers(40).shuffle_split(0.6, 0.2, 0.2, groups=groups).kfold(3):
        assert sum(len(set(groups[part])) for part in parts(fold)) == 10


def test_kfold_validates_each_sample_once():
    data, classes = Numbers(53), np.arange(53) % 3
    folds = data.kfold(5, stratify=classes)
    assert sorted(np.concatenate([fold.validation_indices for fold in folds])) == list(range(53))
    assert [len(fold.validation_indices) for fold in folds] == [11, 11, 11, 10, 10]
    assert all(set(np.bincount(classes[fold.validation_indices])) <= {3, 4} for fold in folds)
    assert all(sorted(np.concatenate(parts(fold))) == list(range(53)) for fold in folds)
    assert data.train_indices is None
    for fold in data.kfold(4, groups=np.arange(53) // 5):
        assert not set(fold.train_indices // 5) & set(fold.validation_indices // 5)
