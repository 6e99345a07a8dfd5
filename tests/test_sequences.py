"""Random sequences of calls on every kind, which must keep the promises whatever came before.

It uses documented names alone. UNIDATA_TRIALS raises the number of sequences.
"""

import copy
import json
import os
import tempfile
from dataclasses import replace
from importlib.metadata import entry_points
from itertools import combinations, islice, zip_longest
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import unidata
from unidata.testing.tools import samples_in

SETTINGS = settings(
    max_examples=5 * int(os.environ.get("UNIDATA_TRIALS", 8)),
    stateful_step_count=20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
SEEDS = st.integers(0, 5)
GROUPS = st.none() | st.sampled_from([2, 3])
WORLD_SIZES = st.sampled_from([1, 2])
BATCH_SIZES = st.sampled_from([2, 3, 5])
STEPS = 4  # of a pass that is not run to its end


def samples_of(batches):
    return [sample for batch in batches if batch is not None for sample in samples_in(batch)]


def in_step(loaders):
    """The ranks' batches, step by step."""
    return zip_longest(*loaders)


def snapshot(data):
    return {name: data.indices(name).tolist() for name in data.split_sizes}, data.seed, data.options


class Calls(RuleBasedStateMachine):
    """`data` is the dataset under test. The other attributes say what must be true of it."""

    def __init__(self, pristine):
        super().__init__()
        self.pristine = pristine
        self.folder = tempfile.TemporaryDirectory()
        self.file = Path(self.folder.name, "state.json")
        self.data = copy.copy(pristine)
        self.selections = []
        own_groups = pristine.split_groups()
        self.groups = [] if own_groups is None else [np.asarray(own_groups)]
        self.is_given_test = np.zeros(len(pristine), bool)
        self.is_pooled = False
        self.kept_statistics = None
        self.forget_loaders()

    def teardown(self):
        self.folder.cleanup()

    def forget_loaders(self):
        self.ranks = None
        self.used_epochs = set()
        self.restored = None
        self.has_peeked = False

    def reopened(self):
        """The same data, as another program would open it."""
        data = copy.copy(self.pristine)
        for mask in self.selections:
            data = data.select(mask)
        return data

    def attempt(self, call):
        """The call's result; or None if it was refused, which must have changed nothing."""
        before = snapshot(self.data)
        try:
            result = call()
        except ValueError:
            assert snapshot(self.data) == before
            return None
        self.forget_loaders()
        return result

    def groups_of(self, size):
        return None if size is None else (np.arange(len(self.data)) + 1) // size

    @initialize(comes_with_test=st.booleans())
    def open(self, comes_with_test):
        if comes_with_test:
            split = copy.copy(self.data).shuffle_split(0.8, 0, 0.2)
            self.data.adopt_split({"train": split.train_indices, "test": split.test_indices})
            self.is_given_test[split.test_indices] = True
        else:
            self.data.shuffle_split()

    # Calls that change the state

    @rule(test_share=st.sampled_from([0, 0.2]), seed=SEEDS, group_size=GROUPS, resplit=st.booleans())
    def split(self, test_share, seed, group_size, resplit):
        options = {"seed": seed, "groups": self.groups_of(group_size), "resplit": resplit}
        if self.attempt(lambda: self.data.shuffle_split(0.7 - test_share, 0.3, test_share, **options)):
            self.note_split(options)

    @rule(fold=st.integers(0, 2), seed=SEEDS, group_size=GROUPS)
    def take_a_fold(self, fold, seed, group_size):
        options = {"seed": seed, "groups": self.groups_of(group_size)}
        if folds := self.attempt(lambda: self.data.kfold(3, **options)):
            validated = np.concatenate([one.validation_indices for one in folds])
            assert len(set(validated)) == len(validated)
            self.data = folds[fold]
            self.note_split({**options, "resplit": self.is_pooled})

    def note_split(self, options):
        self.is_pooled = options["resplit"]
        if options["groups"] is not None:
            self.groups.append(options["groups"])

    @rule()
    def set_a_split_without_test(self):
        self.attempt(lambda: self.data.set_split(self.data.train_indices, self.data.validation_indices))

    @precondition(lambda self: hasattr(self.data, "select") and len(self.data) > 20)
    @rule(seed=SEEDS)
    def select(self, seed):
        mask = np.random.default_rng(seed).random(len(self.data)) < 0.8
        mask[self.data.train_indices[0]] = True
        if selected := self.attempt(lambda: self.data.select(mask)):
            for name in self.data.split_sizes:
                expected = np.flatnonzero(np.isin(np.flatnonzero(mask), self.data.indices(name)))
                assert expected.tolist() == snapshot(selected)[0].get(name, [])
            self.data = selected
            self.selections.append(mask)
            self.groups = [groups[mask] for groups in self.groups]
            self.is_given_test = self.is_given_test[mask]

    @rule(batch_size=BATCH_SIZES)
    def preprocess(self, batch_size):
        options = replace(self.data.options, batch_size=batch_size)
        self.data.reset_preprocessing().configure(options)
        self.forget_loaders()

    @rule()
    def save_and_load(self):
        self.data.save_state(self.file)
        loaded = self.reopened().reset_preprocessing().load_state(self.file)
        assert snapshot(loaded) == snapshot(self.data)
        for name in loaded.split_sizes:
            batches = [next(iter(data.loader(name, epoch=0, batch_size=3))) for data in (loaded, self.data)]
            assert samples_in(batches[0]) == samples_in(batches[1])
        self.data = loaded
        self.forget_loaders()

    @rule()
    def load_the_statistics_of_other_data(self):
        other = copy.copy(self.pristine).shuffle_split(0.5, 0.5, seed=9)
        other.save_state(self.file)
        self.data.load_state(self.file, split=False)
        self.kept_statistics = other.fitted
        self.forget_loaders()

    # Calls on loaders

    def new_ranks(self, world_size, batch_size):
        options = {"batch_size": batch_size, "world_size": world_size, "with_ids": True, "threads": 0}
        return [self.data.loader("train", rank=rank, **options) for rank in range(world_size)]

    def epoch(self, number, start, count):
        """The oracle: so many samples of one process that reads a copy from the start of the epoch."""
        loader = copy.copy(self.data).loader("train", epoch=number, batch_size=16, with_ids=True, threads=0)
        return samples_of(islice(loader, (start + count) // 16 + 1))[start : start + count]

    def can_train(self):
        return len(self.data.train_indices) >= 8

    @precondition(lambda self: self.ranks is None and self.can_train())
    @rule(world_size=WORLD_SIZES, batch_size=BATCH_SIZES)
    def make_loaders(self, world_size, batch_size):
        self.ranks = self.new_ranks(world_size, batch_size)
        self.spare_ranks = self.new_ranks(world_size, batch_size)

    @precondition(lambda self: self.ranks and not self.has_peeked)
    @rule()
    def peek_on_one_rank(self):
        next(iter(self.ranks[0]))
        self.has_peeked = True

    @precondition(lambda self: self.ranks)
    @rule(
        peeks_inside=st.booleans(),
        uses_spare=st.booleans(),
        resume=st.none() | st.tuples(WORLD_SIZES, BATCH_SIZES),
    )
    def iterate(self, peeks_inside, uses_spare, resume):
        if uses_spare and self.spare_ranks:
            self.ranks, self.spare_ranks = self.spare_ranks, self.ranks
        seen = []
        for step, batches in enumerate(islice(in_step(self.ranks), STEPS)):
            seen += samples_of(batches)
            if peeks_inside and step == 1:
                next(iter(self.ranks[0]))
            checkpoints = [loader.state_dict() for loader in self.ranks]
        checkpoint = json.loads(json.dumps(checkpoints[0]))
        assert checkpoints == [checkpoint] * len(self.ranks), "the ranks are out of step"

        epoch, start = checkpoint["epoch"], 0
        if self.restored:
            assert epoch == self.restored["epoch"], "the restored place was lost"
            start = self.restored["position"]
        else:
            assert epoch not in self.used_epochs, "an epoch was repeated"
        assert seen == self.epoch(epoch, start, len(seen)), "the checkpoint is not of the running pass"
        left = checkpoint["samples"] - start - len(seen)
        assert checkpoint["position"] == start + len(seen) or left < len(self.ranks)
        self.used_epochs.add(epoch)
        self.restored, self.has_peeked = None, False

        if resume and left >= 20:
            self.ranks, self.spare_ranks = self.new_ranks(*resume), None
            for loader in self.ranks:
                loader.load_state_dict(checkpoint)
            self.restored, self.used_epochs = checkpoint, {epoch}
        elif len(seen) <= self.ranks[0].batch_size * len(self.ranks):  # a pass of one step looks like a peek
            self.forget_loaders()

    # The promises

    @invariant()
    def nothing_leaks(self):
        for one, other in combinations(self.data.split_sizes, 2):
            first, second = self.data.indices(one), self.data.indices(other)
            assert not set(first) & set(second) and not self.data.overlapping(first, second).any()
            for groups in self.groups:
                assert not set(groups[first]) & set(groups[second]), "a group is in two splits"

    @invariant()
    def a_given_test_set_stays_held_out(self):
        for name in {"train", "validation"} & set(self.data.split_sizes):
            assert self.is_pooled or not self.is_given_test[self.data.indices(name)].any(), (
                "the given test is used"
            )

    @rule()
    def statistics_are_those_of_train_unless_they_were_loaded(self):
        expected = self.kept_statistics
        if expected is None:
            expected = self.reopened().set_split(self.data.train_indices).fitted
        assert self.data.fitted == expected, "the statistics are wrong"

    @precondition(lambda self: self.data.validation_indices is not None)
    @rule(world_size=WORLD_SIZES)
    def validation_gives_each_sample_once(self, world_size):
        options = {"world_size": world_size, "batch_size": 16, "with_ids": True}
        ranks = [self.data.loader("validation", rank=rank, **options) for rank in range(world_size)]
        seen = [
            index for step in in_step(ranks) for batch in step if batch is not None for index in batch[-1]
        ]
        assert seen == self.data.validation_indices.tolist()


def opened(kind, folder):
    if kind == "arrays with groups":
        return unidata.ArrayDataset(np.arange(90), groups=np.arange(90) // 6).preprocess()
    (entry,) = entry_points(group="unidata.datasets", name=kind)
    return entry.load().sample(folder)


@pytest.mark.parametrize("kind", [*unidata.kinds(), "arrays with groups"])
def test_any_sequence_of_calls_keeps_the_promises(kind, tmp_path):
    pristine = opened(kind, tmp_path)
    run_state_machine_as_test(lambda: Calls(pristine), settings=SETTINGS)
