"""Promise 4: no leak."""

import copy
from contextlib import suppress

import numpy as np

from unidata.dataset.base import BaseDataset
from unidata.inspection.findings import split_overlaps
from unidata.loading.context import Context
from unidata.support.messages import differences
from unidata.support.types import Indices, JsonObject
from unidata.testing.tools import epoch, prepared, require


def check_splits_are_apart(data: BaseDataset, framework: str) -> None:
    """No sample, group or overlapping neighbour is in two splits, as given or when split again."""
    data = prepared(data, framework)
    for one in (data, copy.copy(data).shuffle_split(0.5, 0.5, seed=1)):
        overlaps = [finding.message for finding in split_overlaps(one._splitter())]
        require(not overlaps, " ".join(overlaps))


def check_statistics_follow_train(data: BaseDataset, framework: str) -> None:
    """Statistics come from train alone, and a new split replaces them."""
    data = prepared(data, framework)
    train = data.required_indices("train")
    fewer = np.delete(train, slice(1, None, 3))
    expected = epoch(_with_only_train(data, fewer))
    used = copy.copy(data)
    epoch(used)
    used.set_split(train=fewer, resplit=True)
    require(epoch(used) == expected, "Something from the earlier split survives a new one. Use `derived`.")

    statistics = _fit_without_held_out_reads(data)
    require(
        not differences(statistics, _fit_without_held_out_reads(_with_only_train(data, train))),
        "fit() changes with the held-out splits. Take statistics from `fit_indices` alone.",
    )
    if _holds_fractions(statistics):  # a vocabulary or a count may well be the same for any samples
        require(
            _changes_with_train(data, statistics, [fewer, train[:1], train[-1:]]),
            "fit() ignores the split. Take statistics from `fit_indices`.",
        )


def _with_only_train(data: BaseDataset, train: Indices) -> BaseDataset:
    return copy.copy(data).set_split(train=train, resplit=True)


def _fit_without_held_out_reads(data: BaseDataset) -> JsonObject:
    """What a new `fit` finds, while `read` refuses the samples outside train."""
    data = copy.copy(data).set_split(
        data.train_indices, data.validation_indices, data.test_indices, resplit=True
    )
    read = data.read

    def read_train_only(indices: Indices, context: Context) -> object:
        require(
            np.isin(indices, data.train_indices).all(), "fit() reads held-out samples. Use `fit_indices`."
        )
        return read(indices, context)

    data.read = read_train_only  # type: ignore[method-assign]
    return data.fitted


def _changes_with_train(data: BaseDataset, statistics: JsonObject, other_trains: list[Indices]) -> bool:
    if data._kept_statistics() is not None or len(data.train_indices) == 1:
        return True
    for train in other_trains:
        with suppress(ValueError):  # too few samples to fit on
            if differences(statistics, _with_only_train(data, train).fitted):
                return True
    return False


def _holds_fractions(value: object) -> bool:
    """Whether there is a float other than 0 and 1, which stand for no scaling."""
    if isinstance(value, dict | list):
        return any(map(_holds_fractions, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and value not in (0, 1)
