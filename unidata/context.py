"""What a dataset is told about the batch that it is reading."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from unidata import randomness
from unidata.aliases import Array, Indices
from unidata.buffers import WORTH_RECYCLING, BufferPool


class Context:
    """The second argument of `BaseDataset.read`.

    A sample's random numbers depend on the seed, the epoch and its place in the epoch while training,
    and on the seed and its index otherwise. They never depend on the rest of its batch.
    """

    __slots__ = ("_buffers", "_counters", "_drawn", "_key", "training", "unscaled")

    def __init__(self, training: bool, key: int, counters: Indices, buffers: BufferPool) -> None:
        self.training = training
        self.unscaled = False
        """Whether the batch is bound for a device, so that `read` may return `batches.Unscaled` fields."""
        self._key = key
        self._counters = counters
        self._buffers = buffers
        self._drawn: dict[tuple[str, int], Array] = {}

    @classmethod
    def plain(cls, samples: int = 0) -> "Context":
        """One for reading outside any loader: not training, with fixed random numbers."""
        return cls(False, 0, np.arange(samples), BufferPool())

    def seeds(self, name: str) -> Array:
        """uint64 `[batch]`: a seed for each sample, for `np.random.default_rng` or a kernel of your own."""
        return randomness.bits(randomness.derive(self._key, name), self._counters)

    def random(self, name: str, *shape: int) -> Array:
        """float64 `[batch, *shape]` in [0, 1). The same name gives the same numbers; others are unrelated."""
        if (numbers := self._drawn.get(key := (name, math.prod(shape)))) is None:
            numbers = self._drawn[key] = randomness.uniform(self.seeds(name)[:, None], np.arange(key[1]))
        return numbers.reshape(len(self._counters), *shape).copy()

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        """Like `np.empty`, but reuses the memory of batches that the caller has let go."""
        return self._buffers.empty(shape, dtype)

    def take(self, array: Array, rows: Array) -> Array:
        """`array[rows]` in recycled memory. The rows must be in range."""
        if not array.flags.c_contiguous:  # `take` would copy the whole array first
            return array[rows]
        if array.nbytes // len(array) * rows.size < WORTH_RECYCLING or array.dtype.hasobject:
            return array.take(rows, 0)
        # With the default mode, `take` writes to a temporary and copies that.
        return array.take(rows, 0, self.empty(rows.shape + array.shape[1:], array.dtype), "clip")
