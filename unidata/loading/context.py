"""What a dataset is told about the batch that it is reading."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from unidata.loading.buffers import WORTH_RECYCLING, BufferPool
from unidata.loading.unscaled import Uncut
from unidata.sampling import randomness
from unidata.support.types import Array, Indices, Tensor


class Pairs(NamedTuple):
    """The samples of a training batch, each with a partner to be mixed with."""

    indices: Indices
    """The batch's samples, and then the partners that lie outside it."""
    context: "Context"
    """The one in which to read those."""
    partners: Indices
    """For each sample of the batch, its partner's row in `indices`. The last of an odd epoch is its own."""
    shared: "Context"
    """For the batch's samples. Both of a pair get the same random numbers from it."""


class Context:
    """The second argument of `BaseDataset.read`.

    A sample's random numbers depend on the seed, the epoch and its place in the epoch while training,
    and on the seed and its index otherwise. They never depend on the rest of its batch.

    Attributes:
        training: whether to augment.
        unscaled: whether `read` may return `Unscaled` and `Uncut` fields, because the batch is bound for a device.
    """

    __slots__ = ("_buffers", "_counters", "_index_at", "_key", "_numbers", "_parts", "training", "unscaled")

    def __init__(
        self,
        training: bool,
        key: int,
        counters: Array,
        buffers: BufferPool,
        unscaled: bool = False,
        index_at: Callable[[int], int | None] | None = None,
        parts: Indices | None = None,
    ) -> None:
        """`index_at` gives the sample at a position of the training epoch, and None beyond its end."""
        self.training = training
        self.unscaled = unscaled
        self._key = key
        self._counters = counters
        self._buffers = buffers
        self._index_at = index_at
        self._parts = parts
        self._numbers: dict[tuple[str, int], Array] = {}

    @classmethod
    def outside_loader(cls, samples: int = 0) -> "Context":
        """One for reading outside any loader, as `fit` may: not training, and with fixed random numbers."""
        return cls(False, 0, np.arange(samples), BufferPool())

    @property
    def parts(self) -> Indices:
        """For each row, which of its sample's `sample_parts` it is, from 0. All of them get the same random numbers."""
        return np.zeros(len(self._counters), np.int64) if self._parts is None else self._parts

    def inner(self, rows: Indices, slots: Indices | None = None) -> "Context":
        """The context in which to read another dataset, for a kind that is built on it.

        Args:
            rows: for each inner sample, the row of this batch that it belongs to.
            slots: for each inner sample, which of its row's inner samples it is, if a row has several. Each
                slot gets random numbers of its own.
        """
        counters = self._counters[rows]
        if slots is not None:
            counters = randomness.bits(randomness.bits(self._key % 2**64, counters), np.asarray(slots))
        return Context(self.training, self._key, counters, self._buffers)

    def pairs(self, indices: Indices) -> Pairs:
        """Give each sample of this training batch its neighbour in the epoch: 0 goes with 1, and 2 with 3.

        A pair is therefore the same under any batch size and world size.
        """
        if self._index_at is None:
            raise ValueError(
                "Mixing needs the order of a training epoch, which a dataset that is read by another lacks. "
                "Leave mixup and cutmix out of its add_aug."
            )
        positions = self._counters
        partner_positions = positions ^ 1
        partners = np.arange(len(indices))
        firsts = np.flatnonzero((positions[:-1] % 2 == 0) & (positions[1:] == partner_positions[:-1]))
        partners[firsts] = firsts + 1
        partners[firsts + 1] = firsts

        all_indices, all_positions = indices.tolist(), positions.tolist()
        for row in np.flatnonzero(partners == np.arange(len(indices))).tolist():
            position = int(partner_positions[row])
            index = self._index_at(position)
            if index is not None:
                partners[row] = len(all_indices)
                all_indices.append(index)
                all_positions.append(position)
        return Pairs(
            np.array(all_indices),
            Context(True, self._key, np.array(all_positions), self._buffers),
            partners,
            shared=Context(True, self._key, positions // 2, self._buffers),
        )

    def seeds(self, name: str) -> Array:
        """uint64 `[batch]`: a seed for each sample, for `np.random.default_rng` or a kernel of your own."""
        return randomness.bits(randomness.derive_key(self._key, name), self._counters)

    def random(self, name: str, *shape: int) -> Array:
        """float64 `[batch, *shape]` in [0, 1). The same name gives the same numbers; others are unrelated."""
        count = math.prod(shape)
        numbers = self._numbers.get((name, count))
        if numbers is None:
            numbers = randomness.uniform(self.seeds(name)[:, None], np.arange(count))
            self._numbers[name, count] = numbers
        return numbers.reshape(len(self._counters), *shape).copy()

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        """Like `np.empty`, but reuses the memory of batches that the caller has let go."""
        return self._buffers.empty(shape, dtype)

    def take_on_device(self, array: Array, rows: Array) -> Tensor:
        """As `take`, for a field that `read` returns untouched. A device gets `array` once, and cuts it there."""
        return Uncut(array, rows) if self.unscaled else self.take(array, rows)

    def take(self, array: Array, rows: Array) -> Array:
        """`array[rows]` in recycled memory. As there, a negative row counts from the end."""
        if not array.flags.c_contiguous:  # `take` would copy the whole array first
            return array[rows]
        length = len(array)
        if array.nbytes // length * rows.size < WORTH_RECYCLING or array.dtype.hasobject:
            return array.take(rows, 0)
        # In the mode that checks the rows, `take` writes to a temporary and copies that. So check them here.
        if rows.flat[rows.argmin()] < -length or rows.flat[rows.argmax()] >= length:
            raise IndexError(f"Rows from {rows.min()} to {rows.max()} are out of bounds for {length} rows.")
        out = self.empty(rows.shape + array.shape[1:], array.dtype)
        return array.take(rows, 0, out, "wrap")
