"""A series is sent to a device once, and its windows are cut there."""

import gc

import jax
import numpy as np
import pytest

from helpers import mover_to_the_cpu
from unidata import TrafficDataset
from unidata.frameworks import jax as jax_bridge
from unidata.frameworks._bridge import RESIDENTS
from unidata.loading.unscaled import Uncut
from unidata_traffic.reading import batching


def opened(**options):
    values = np.random.default_rng(0).uniform(1, 70, (200, 5, 2)).astype(np.float32)
    data = TrafficDataset(values, 6, 3, history=9, steps_per_day=8).shuffle_split()
    return data.preprocess(16, **options)


def travelling(data):
    """The first batch of train, as it is read for a device."""
    plan = data._planner.plan("train", epoch=0)
    return plan.reader.for_device().read(next(plan.schedule.steps(plan.tracker.next_start())))


def delivered_on_the_cpu(batch, framework):
    if framework == "jax":
        sender = jax_bridge._Sender(jax.devices()[0])
        sender.leaves_the_cpu = True
        return sender.send(batch)
    mover = mover_to_the_cpu(framework)
    return mover.finish(mover.stage(batch))


@pytest.mark.parametrize("framework", ["torch", "paddle", "jax"])
@pytest.mark.parametrize(
    "options", [{}, {"mask": True, "time_features": True, "targets": 1, "scale_targets": True}]
)
def test_windows_that_are_cut_on_a_device_are_the_same(framework, options):
    data = opened(**options)
    batch = travelling(data)
    assert all(isinstance(field, Uncut) for field in batch)
    expected = next(iter(data.loader("train", epoch=0)))
    for field, own in zip(delivered_on_the_cpu(batch, framework), expected, strict=True):
        assert np.array_equal(field, own) and np.asarray(field).dtype == own.dtype


@pytest.mark.parametrize("num_workers", [0, 1])
def test_all_loaders_share_one_copy_while_the_dataset_lives(num_workers):
    gc.collect()
    before = len(RESIDENTS._copies)
    data = opened()
    options = {"framework": "torch", "device": "meta", "num_workers": num_workers}
    batches = [batch for split in ("train", "validation") for batch in data.loader(split, **options)]
    assert {(field.device.type, field.shape[1]) for batch in batches for field in batch} == {
        ("meta", 6),
        ("meta", 3),
        ("meta", 9),
    }
    assert len(RESIDENTS._copies) - before == (0 if num_workers else 2)
    del data
    gc.collect()
    assert len(RESIDENTS._copies) == before


def test_a_large_series_is_cut_on_the_cpu(monkeypatch):
    monkeypatch.setattr(batching, "_MOST_PREPARED_BYTES", 0)
    assert all(isinstance(field, np.ndarray) for field in travelling(opened()))
