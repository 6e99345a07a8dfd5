"""Which samples a loader reads, and when: the order of an epoch, its batches, ranks and resume."""

import copy
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from unidata import randomness
from unidata.aliases import Array, Indices
from unidata.errors import whole_number

CHECKPOINT_VERSION = 1
_BLOCK = 1 << 15  # positions whose items are worked out at a time


@dataclass(frozen=True, eq=False)
class Order:
    """Maps each of an epoch's `length` positions to one of `size` items, as a pure function of the epoch."""

    size: int
    length: int
    seed: int
    shuffle: bool = False
    cumulative_weights: Array | None = None
    indices: Indices | None = None  # what the items stand for; only compared on resume

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        stop = min(stop, self.length)
        key = randomness.derive(self.seed, "order", epoch)
        if (cumulative := self.cumulative_weights) is not None:
            return cumulative.searchsorted(randomness.uniform(key, np.arange(start, stop)), "right")
        if self.shuffle:
            return randomness.permutation(key, self.size, start, stop)
        return np.arange(start, stop)

    def identity(self) -> dict[str, Any]:
        """What a checkpoint and a loader must agree on."""
        arrays = {"weights": self.cumulative_weights, "split": self.indices}
        checksums = {name: None if a is None else zlib.crc32(a.data) for name, a in arrays.items()}
        return {"samples": self.length, "seed": self.seed, "shuffle": self.shuffle, **checksums}


def cumulative_weights(weights: Array) -> Array:
    """Weights as rising bounds that end at exactly 1."""
    if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise ValueError("weights must be finite and not negative, and at least one must be above 0.")
    total = np.cumsum(weights, dtype=np.float64)
    return np.asarray(total / total[-1])


class Step(NamedTuple):
    """One rank's share of one step."""

    items: Any
    positions: Indices
    epoch: int


@dataclass
class Cursor:
    """How many positions of an epoch all ranks together have handed over."""

    epoch: int
    position: int = 0


@dataclass
class EpochCount:
    """The first epoch that a dataset has not yet served for training."""

    next: int = 0


class Schedule:
    """Cuts epochs into steps, and knows where the loader stands.

    Each step takes the next positions of the one global order and deals them to the ranks, so a position
    means the same under any batch size and world size. With 9 samples, 2 ranks and batches of 2:

        step       1        2       3
        rank 0     0 1      4 5     7        the last two steps share what is left,
        rank 1     2 3      6       8        so that no rank runs dry before the others
    """

    def __init__(
        self,
        order: Order,
        batch_size: int,
        drop_last: bool,
        *,
        epoch: int | None = None,
        rank: int = 0,
        world_size: int = 1,
        served: EpochCount | None = None,
    ) -> None:
        """`served` is the dataset's count for a training loader, and None for any other."""
        self.order = order
        self.batch_size = whole_number("batch_size", batch_size)
        self.drop_last = drop_last
        self.world_size = whole_number("world_size", world_size)
        self.rank = whole_number("rank", rank, 0)
        if rank >= world_size:
            raise ValueError(f"rank={rank} needs a world_size above it, not {world_size}. Pass both.")
        self._served = served
        first = served.next if served else 0
        self.cursor = Cursor(first if epoch is None else whole_number("epoch", epoch, 0))
        self._used = False  # whether a pass has begun at the cursor
        self._named = False  # whether `set_epoch` asked for the cursor's epoch

    def sharded(self, rank: int, world_size: int) -> "Schedule":
        """A copy that stands at the same place, for one of several ranks."""
        other = copy.copy(self)
        other.rank, other.world_size, other.cursor = rank, world_size, copy.copy(self.cursor)
        return other

    def __len__(self) -> int:
        return self.extent()[0]

    def extent(self) -> tuple[int, int]:
        """This rank's number of batches and of samples in a whole epoch."""
        full = self.batch_size * self.world_size
        batches = max(self.order.length // full - 1, 0)
        samples, position = batches * self.batch_size, batches * full
        while size := self._step_size(position):
            start, stop = self._share(position, size)
            batches, samples, position = batches + (stop > start), samples + stop - start, position + size
        return batches, samples

    def _step_size(self, position: int) -> int:
        left, ranks = self.order.length - position, self.world_size
        full = self.batch_size * ranks
        if left >= full + ranks or left == full:
            return full
        if self.drop_last:
            return full if left > full else 0
        if left > full:
            return (left + 1) // 2 if left >= 2 * ranks else full
        # A training rank that took an extra step would wait for ever for the others' gradients.
        return 0 if left < ranks and self._served else left

    def _share(self, position: int, size: int) -> tuple[int, int]:
        each, extra = divmod(size, self.world_size)
        start = position + self.rank * each + min(self.rank, extra)
        return start, start + each + (self.rank < extra)

    def begin(self) -> Cursor:
        """Start a pass: where a checkpoint or `set_epoch` said, or else at the next epoch."""
        cursor = self.cursor
        if self._used or (cursor.position and not self._named and self._finished(cursor)):
            cursor = self.cursor = Cursor(cursor.epoch + 1)
        self._used, self._named = True, False
        if self._served:
            self._served.next = max(self._served.next, cursor.epoch + 1)
        return cursor

    def _finished(self, cursor: Cursor) -> bool:
        return not self._step_size(cursor.position)

    def steps(self, cursor: Cursor) -> Iterator[Step]:
        """The rest of the cursor's epoch. This moves nothing: `advance` does, as batches are handed over."""
        epoch, position = cursor.epoch, cursor.position
        first = last = position
        while size := self._step_size(position):
            start, stop = self._share(position, size)
            position += size
            if start == stop:
                continue
            if stop > last:
                first, last = start, max(stop, start + _BLOCK)
                block = self.order.items(epoch, first, last)
            yield Step(block[start - first : stop - first], np.arange(start, stop), epoch)

    def advance(self, cursor: Cursor) -> None:
        cursor.position += self._step_size(cursor.position)

    def set_epoch(self, epoch: int) -> None:
        if self._used or epoch != self.cursor.epoch:
            self.cursor = Cursor(whole_number("epoch", epoch, 0))
        self._used, self._named = False, True

    def state_dict(self) -> dict[str, Any]:
        place = {"epoch": self.cursor.epoch, "position": self.cursor.position}
        return {"version": CHECKPOINT_VERSION, **place, **self.order.identity()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state.get("version") != CHECKPOINT_VERSION:
            raise ValueError(
                f"This is not a loader checkpoint that this unidata reads: its version is "
                f"{state.get('version')!r}, not {CHECKPOINT_VERSION}. Pass what state_dict() returned, "
                "or upgrade unidata."
            )
        changes = [
            f"{name} was {state.get(name)!r} and is {value!r}"
            for name, value in self.order.identity().items()
            if state.get(name) != value
        ]
        if changes:
            raise ValueError(
                f"The checkpoint belongs to another order of samples: {'; '.join(changes)}. Make the loader "
                "as it was made then; batch size, threads and world size are free to change."
            )
        epoch, position = (whole_number(name, state.get(name), 0) for name in ("epoch", "position"))
        self.cursor = Cursor(epoch, min(position, self.order.length))
        self._used = self._named = False


class SamplerSchedule(Schedule):
    """A schedule whose order comes from a user's sampler, which may be endless."""

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool, seed: int) -> None:
        if isinstance(sampler, Iterator):
            raise TypeError("sampler is an iterator, so it would be empty in the second pass. Pass a list.")
        self.sampler = sampler
        length = len(sampler) if isinstance(sampler, Sized) else 1 << 62
        super().__init__(Order(length, length, seed), batch_size, drop_last)

    def __len__(self) -> int:
        if not isinstance(self.sampler, Sized):
            raise TypeError("This loader has no length, because its sampler has no __len__.")
        return super().__len__()

    def _finished(self, cursor: Cursor) -> bool:
        if isinstance(self.sampler, Sized):
            return super()._finished(cursor)
        return next(self.steps(cursor), None) is None

    def steps(self, cursor: Cursor) -> Iterator[Step]:
        position = cursor.position
        keys = islice(self.sampler, position, None)
        while len(items := list(islice(keys, self.batch_size))) >= (self.batch_size if self.drop_last else 1):
            yield Step(items, np.arange(position, position + len(items)), cursor.epoch)
            position += len(items)

    def set_epoch(self, epoch: int) -> None:
        super().set_epoch(epoch)
        if hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(epoch)
