"""Promise 4: no leak."""

import copy

from unidata.dataset import BaseDataset
from unidata.findings import split_overlaps
from unidata.testing.tools import epoch, prepared, require


def check_splits_are_apart(data: BaseDataset, framework: str) -> None:
    """No sample, group or overlapping neighbour is in two splits, as given or when split again."""
    data = prepared(data, framework)
    for one in (data, copy.copy(data).shuffle_split(0.5, 0.5, seed=1)):
        overlaps = [finding.message for finding in split_overlaps(one)]
        require(not overlaps, " ".join(overlaps))


def check_statistics_follow_train(data: BaseDataset, framework: str) -> None:
    """Statistics come from train, and a new split replaces them."""
    data = prepared(data, framework)
    train = data.required_indices("train")
    used, fresh = copy.copy(data), copy.copy(data)
    fresh.set_split(train=train[: len(train) // 2 + 1])
    expected = epoch(fresh)
    epoch(used)
    used.set_split(train=fresh.train_indices)
    require(epoch(used) == expected, "Something from the earlier split survives a new one. Use `derived`.")
    if fresh.fitted and fresh.fitted == copy.copy(data).set_split(train=train).fitted:
        # That can be so by chance, as with a small vocabulary, but only if `fit` looked at train.
        probe = copy.copy(fresh)
        probe.fit()
        require("fit_indices" in vars(probe), "fit() ignores the split. Take statistics from `fit_indices`.")
