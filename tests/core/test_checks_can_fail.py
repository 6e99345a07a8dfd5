"""For each check, a deliberately faulty dataset that it catches."""

import importlib
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pytest

import unidata
from helpers import Numbers
from unidata import testing


class Squares(unidata.BaseDataset):
    def __len__(self):
        return 100

    def read(self, indices, context):
        return indices, indices**2


class DependsOnItsBatch(Numbers):
    def read(self, indices, context):
        return (indices - indices.mean(),)


class LossyCache(Numbers):
    def read(self, indices, context):
        return (indices / 3 if self.cache is None else (indices / 3).round(2),)


class GlobalNoise(Numbers):
    def read(self, indices, context):
        return (np.random.rand(len(indices)),)


class PythonNumbers(Numbers):
    def read(self, indices, context):
        return (indices.tolist(),)


class AugmentsEverything(Numbers):
    def loader(self, split="all", **options):
        return super().loader(split, **{"training": True, "shuffle": False, **options})


class IgnoresRank(Numbers):
    def loader(self, split="all", *, rank=0, world_size=1, **options):
        return super().loader(split, **options)


class SplitsGroups(Numbers):
    def split_groups(self):
        return np.arange(self.size) // 5 if self.is_split else None


class FitsOnEverything(Numbers):
    def fit(self):
        return {"mean": np.arange(self.size).mean()}


class FitsOnEverySplit(Numbers):
    def fit(self):
        return {"mean": np.concatenate([self.indices(name) for name in self.split_sizes]).mean()}


class AsksForTrainAndIgnoresIt(Numbers):
    def fit(self):
        return {"count": len(self.fit_indices) * 0, "mean": np.arange(self.size).mean()}


class ReadsHeldOutSamples(Numbers):
    def fit(self):
        everything = self.read(np.arange(self.size), unidata.Context.outside_loader(self.size))[0]
        return {"words": [str(index) for index in everything]}


class AugmentsValidation(Numbers):
    def read(self, indices, context):
        return (indices + context.random("noise"),)


class Sound(Numbers):
    """Its statistics go by `train_indices`, and some are the same for any train."""

    def fit(self):
        return {"mean": self.train_indices.mean(), "words": ["a", "b"], "unit": 1.0}

    def read(self, indices, context):
        return (indices - self.fitted["mean"] + (context.random("noise") if context.training else 0.0),)


class KeepsOldStatistics(Numbers):
    def read(self, indices, context):
        return (indices - self.mean,)

    def fit(self):
        vars(self).setdefault("mean", self.fit_indices.mean())
        return {}


class ForgetsCheckpoints(Numbers):
    def loader(self, split="all", **options):
        loader = super().loader(split, **options)
        loader.load_state_dict = lambda state: loader.set_epoch(state["epoch"])
        return loader


class ReusesItsBuffer(Numbers):
    buffer = np.zeros(32)

    def read(self, indices, context):
        self.buffer[: len(indices)] = indices
        return (self.buffer[: len(indices)],)


class HandsOutItsData(Numbers):
    def __init__(self):
        super().__init__()
        self.values = np.arange(20.0)

    def read(self, indices, context):
        return ([self.values[index : index + 1] for index in indices],)


class SwallowsErrors(Numbers):
    def loader(self, split="all", **options):
        try:
            yield from super().loader(split, **options)
        except Exception:
            return


class LeavesThreads(Numbers):
    def read(self, indices, context):
        threading.Thread(target=time.sleep, args=(0.5,)).start()
        return (indices,)


class HoldsALock(Numbers):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class SelectsHalfway(unidata.BaseDataset):
    x = y = np.arange(40)

    def __len__(self):
        return len(self.x)

    def read(self, indices, context):
        return self.x[indices], self.y[indices]

    def keep_samples(self, indices):
        self.x = self.x[indices]


class AppendsHalfway(SelectsHalfway):
    def keep_samples(self, indices):
        self.x = self.y = self.x[indices]

    def append_samples(self, others):
        self.x = np.concatenate([self.x, *(other.x for other in others)])
        self.y = np.sort(self.x)


@dataclass(frozen=True)
class PowerOptions(unidata.Options):
    power: str = "square"


class NamesAnOptionTwoWays(Numbers):
    def __init__(self):
        super().__init__()
        self.preprocess()

    def preprocess(self, batch_size=32, exponent="square"):
        return self.configure(PowerOptions(batch_size, exponent))


class KeepsWhatOptionsMade(Numbers):
    def preprocess(self, batch_size=32, power: Literal["square", "cube"] = "square"):
        return self.configure(PowerOptions(batch_size, power))

    @cached_property
    def values(self):
        return np.arange(self.size) ** (2 if self.options.power == "square" else 3)

    def fit(self):
        return {"most": self.values[self.fit_indices].max()}

    def read(self, indices, context):
        return (self.values[indices],)


FAULTS = [
    ("check_select_and_concat", SelectsHalfway),
    ("check_select_and_concat", AppendsHalfway),
    ("check_saved_state", NamesAnOptionTwoWays),
    ("check_cache_changes_nothing", KeepsWhatOptionsMade),
    ("check_same_bytes", DependsOnItsBatch),
    ("check_cache_changes_nothing", LossyCache),
    ("check_global_random_state", GlobalNoise),
    ("check_native", PythonNumbers),
    ("check_honest_evaluation", AugmentsEverything),
    ("check_ranks", IgnoresRank),
    ("check_splits_are_apart", SplitsGroups),
    ("check_statistics_follow_train", FitsOnEverything),
    ("check_statistics_follow_train", FitsOnEverySplit),
    ("check_statistics_follow_train", AsksForTrainAndIgnoresIt),
    ("check_statistics_follow_train", ReadsHeldOutSamples),
    ("check_honest_evaluation", AugmentsValidation),
    ("check_statistics_follow_train", KeepsOldStatistics),
    ("check_exact_resume", ForgetsCheckpoints),
    ("check_batch_is_the_callers", ReusesItsBuffer),
    ("check_batch_is_the_callers", HandsOutItsData),
    ("check_errors_arrive", SwallowsErrors),
    ("check_no_thread_is_left", LeavesThreads),
    ("check_pickles", HoldsALock),
]


@pytest.mark.parametrize(("name", "faulty"), FAULTS)
def test_the_check_catches_the_fault(name, faulty):
    with pytest.raises(testing.BrokenPromise):
        getattr(testing, name)(faulty(), "numpy")


def test_a_kind_that_imports_a_framework_is_not_light(tmp_path, monkeypatch):
    source = "import torch, helpers\nclass Heavy(helpers.Numbers):\n    def read(self, i, c): return i\n"
    (tmp_path / "heavy_kind.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(testing.BrokenPromise, match="loads torch"):
        testing.check_light(importlib.import_module("heavy_kind").Heavy(), "numpy")


def test_no_check_is_without_a_fault():
    assert {name for name, _ in FAULTS} | {"check_light"} == {check.__name__ for check in testing.CHECKS}


def test_the_smallest_kind_keeps_every_promise_and_is_left_as_it_was():
    data = Squares()
    testing.check_dataset(data, ["numpy"])
    assert data.train_indices is None


def test_check_dataset_names_each_failure():
    with pytest.raises(
        testing.BrokenPromise, match=r"(?s)check_global_random_state in numpy.*check_same_bytes"
    ):
        testing.check_dataset(GlobalNoise(), "numpy")


@pytest.mark.parametrize("size", range(4, 26))
def test_no_check_accuses_a_sound_kind_of_any_size(size):
    data = Sound(size).preprocess(batch_size=4)
    slow = (testing.check_pickles, testing.check_light, testing.check_same_bytes)
    for check in set(testing.CHECKS) - set(slow):
        check(data, "numpy")
