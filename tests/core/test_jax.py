"""What is particular to JAX. The shared suite covers the rest."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from unidata.jax import ArrayDataset


def test_64_bit_values_arrive_in_32_bits_unless_a_whole_number_would_change():
    batch = ArrayDataset(np.array([1, -(2**31)]), np.array([0.1, 1e20])).get_batch()
    assert (batch.x.dtype, batch.y.dtype) == (np.int32, np.float32) and batch.x.tolist() == [1, -(2**31)]
    for values in (np.array([2**31]), np.array([2**32], np.uint64), np.array([0.5, 2.0**24 + 1])):
        with pytest.raises(ValueError, match="jax_enable_x64"):
            ArrayDataset(values).get_batch()


def test_with_x64_they_stay_as_they_are_also_on_reading_threads():
    with jax.enable_x64(True):
        (batch,) = ArrayDataset(np.array([2**40]), np.array([0.1])).loader(threads=2)
        assert (batch.x.tolist(), batch.y.tolist()) == ([2**40], [0.1])


def test_jax_arrays_are_a_source_and_a_batch_goes_into_jit():
    data = ArrayDataset(jax.numpy.arange(6.0), jax.numpy.ones(6, jax.numpy.bfloat16))
    assert jax.jit(lambda batch: batch.x @ batch.y)(data.get_batch()) == 15


@pytest.mark.parametrize("device", ["nowhere", "cpu:9", 3])
def test_an_unusable_device_is_named(device):
    with pytest.raises(ValueError, match=f"device={device!r}"):
        ArrayDataset(np.zeros(4)).loader(device=device)


FOUR_DEVICES = """
import pickle, jax, numpy as np, pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from unidata.jax import ArrayDataset

data = ArrayDataset(np.arange(42.0).reshape(21, 2), np.arange(21))
for device in (jax.devices()[2], "cpu:2"):
    assert next(iter(data.loader(device=device))).x.devices() == {jax.devices()[2]}

sharding = NamedSharding(Mesh(np.array(jax.devices()), ["data"]), PartitionSpec("data"))
*full, short = batches = list(data.loader(batch_size=8, device=sharding))
assert np.concatenate([batch.y for batch in batches]).tolist() == list(range(21))
assert [[shard.data.shape for shard in batch.x.addressable_shards] for batch in full] == [[(2, 2)] * 4] * 2
assert short.x.is_fully_replicated and len(short.x.devices()) == 4
for device in (sharding, jax.devices()[1]):
    loader = data.loader(batch_size=8, device=device)
    assert next(iter(pickle.loads(pickle.dumps(loader)))).x.sharding == next(iter(loader)).x.sharding
with pytest.raises(ValueError, match="batch_size=6 does not divide"):
    data.loader(batch_size=6, device=sharding)
"""


def test_batches_arrive_on_a_device_or_a_sharding():
    environment = {
        **os.environ,
        "JAX_PLATFORMS": "cpu",
        "XLA_FLAGS": "--xla_force_host_platform_device_count=4",
    }
    subprocess.run([sys.executable, "-c", FOUR_DEVICES], env=environment, check=True)
