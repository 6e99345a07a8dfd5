"""The local order: exact epochs, lanes that stay with their ranks, and batches that are well mixed."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unidata
from unidata.plugin import Repeated


class Sharded(unidata.BaseDataset):
    def __init__(self, size, shard_size, mixes=False, repeats=1):
        self.size, self.shard_size, self.mixes, self.repeats = size, shard_size, mixes, repeats

    def __len__(self):
        return self.size

    def read(self, indices, context):
        if not self.mixes:
            return indices, indices
        pairs = context.pairs(indices)
        return indices, pairs.indices[pairs.partners]

    def sample_shards(self):
        return np.arange(self.size) // self.shard_size

    @property
    def mixes_pairs(self):
        return self.mixes

    def training_order(self, indices, seed, weights):
        order = super().training_order(indices, seed, weights)
        return order if self.repeats == 1 else Repeated(order, self.repeats)


def loaders(data, ranks, **options):
    options = {"training": True, "order": "local", "threads": 0, "epoch": 0} | options
    return [data.loader(rank=rank, world_size=ranks, **options) for rank in range(ranks)]


def ids(loader):
    return [index for batch in loader for index in batch[0].tolist()]


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.integers(1, 1500), st.integers(1, 90), st.integers(1, 7), st.integers(1, 40), st.booleans())
def test_each_sample_comes_once_and_ranks_keep_in_step(size, shard_size, ranks, batch_size, training):
    each = loaders(Sharded(size, shard_size), ranks, batch_size=batch_size, training=training, shuffle=True)
    batches = [[batch[0].tolist() for batch in loader] for loader in each]
    assert [len(own) for own in batches] == list(map(len, each))
    assert all(0 < len(batch) <= batch_size for own in batches for batch in own)
    seen = [index for own in batches for batch in own for index in batch]
    assert len(set(seen)) == len(seen) > size - (ranks if training else 1)
    assert len(set(map(len, batches))) == 1 or not training


@pytest.mark.parametrize(("ranks", "batch_size"), [(4, 32), (4, 7), (8, 48), (64, 4)])
def test_ranks_keep_their_samples_in_every_epoch(ranks, batch_size):
    for loader in loaders(Sharded(10_007, 40), ranks, batch_size=batch_size):
        first, second = ids(loader), ids(loader)
        assert first != second and set(first) == set(second)
        assert len({index // 40 for index in first}) <= 251 / ranks + 3


@pytest.mark.parametrize(
    ("ranks", "options", "most"),
    [(3, {}, 1.15), (6, {}, 1.3), (4, {"mixes": True}, 1.05), (4, {"repeats": 3}, 1.4)],
)
def test_ranks_stay_near_their_part_where_steps_do_not_divide_evenly(ranks, options, most):
    for loader in loaders(Sharded(25_600, 100, **options), ranks, batch_size=64):
        needed = {index // 100 for _ in range(3) for batch in loader for index in np.ravel(batch).tolist()}
        assert len(needed) <= most * 256 / ranks


def test_the_ranks_of_a_machine_keep_to_its_part_among_512():
    data = Sharded(65_536, 64)
    options = {"training": True, "order": "local", "batch_size": 8, "world_size": 512, "threads": 0}
    machine = [data.loader(rank=rank, **options) for rank in range(24, 32)]
    assert len({index // 64 for loader in machine * 2 for index in ids(loader)}) == 1024 / 64


@pytest.mark.parametrize("mixes", [False, True])
@pytest.mark.parametrize(
    ("classes", "shards"), [(10, 256), (100, 256), (256, 256), (1000, 256), (100, 8), (64, 64)]
)
def test_shards_in_class_order_give_mixed_steps(classes, shards, mixes):
    def classes_in_a_step(order):
        each = loaders(Sharded(25_600, 25_600 // shards, mixes), 4, batch_size=32, order=order)
        steps = (np.concatenate([batch[0] for batch in step]) for step in zip(*each, strict=True))
        return np.mean([len(set(step * classes // 25_600)) for step in steps])

    assert classes_in_a_step("local") >= 0.9 * classes_in_a_step("global")


@pytest.mark.parametrize("options", [{}, {"mixes": True}, {"repeats": 3}])
def test_a_checkpoint_resumes_at_another_world_size(options):
    data = Sharded(3001, 12, **options)

    def pairs(batches):
        return [pair for batch in batches for pair in zip(*map(np.ndarray.tolist, batch), strict=True)]

    seen = []
    for loader in loaders(data, 4, batch_size=16):
        batches = iter(loader)
        seen += pairs(next(batches) for _ in range(9))
        checkpoint = json.loads(json.dumps(loader.state_dict()))
    for loader in loaders(data, 3, batch_size=11):
        loader.load_state_dict(checkpoint)
        seen += pairs(loader)
    assert Counter(seen) == Counter(pairs(loaders(data, 1)[0]))


def test_a_checkpoint_names_its_order():
    data = Sharded(100, 10)
    local, overall = (data.loader(training=True, order=order) for order in ("local", "global"))
    assert "order" not in overall.state_dict()
    with pytest.raises(ValueError, match="order='global'"):
        local.load_state_dict(overall.state_dict())
    with pytest.raises(ValueError, match="order='local'"):
        overall.load_state_dict(local.state_dict())


def test_repeats_share_a_batch():
    for batch in loaders(Sharded(6144, 24, repeats=3), 4, batch_size=48)[1]:
        assert set(Counter(batch[0].tolist()).values()) == {3}


def test_weights_hold_and_stay_local():
    weights = np.where(np.arange(8000) < 800, 9.0, 1.0) * (np.arange(8000) % 10 > 0)
    by_rank = [
        np.array(ids(loader) + ids(loader)) for loader in loaders(Sharded(8000, 20), 4, weights=weights)
    ]
    drawn = np.concatenate(by_rank)
    assert np.mean(drawn < 800) == pytest.approx(0.5, abs=0.015) and (drawn % 10).all()
    assert sum(len(set(own // 20)) for own in by_rank) <= 400 + 3


@pytest.mark.parametrize("sizes", [(9000, 5000), (9000, 100), (3, 40)])
def test_the_shares_of_a_concatenation_hold(sizes):
    parts = [unidata.ArrayDataset(np.arange(size) + 10**6 * number) for number, size in enumerate(sizes)]
    drawn = np.array(ids(loaders(unidata.concat(parts, shares=[1, 3]), 1)[0]))
    assert len(drawn) == sum(sizes) and np.count_nonzero(drawn < 10**6) == round(sum(sizes) / 4)
    counts = np.bincount(drawn[drawn >= 10**6] - 10**6, minlength=sizes[1])
    assert counts.max() - counts.min() <= 1


def test_an_unshuffled_loader_stays_in_order():
    assert ids(Sharded(500, 7).loader(order="local")) == list(range(500))
    with pytest.raises(ValueError, match="order="):
        Sharded(500, 7).loader(order="near")
