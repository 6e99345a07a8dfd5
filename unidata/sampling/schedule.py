"""Cutting an epoch into steps, and each step into the ranks' shares. Nothing here changes as it is used."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unidata.sampling.orders import InOrder, Order, checksum
from unidata.support.arguments import whole_number
from unidata.support.json_values import to_json
from unidata.support.types import Array, Indices, JsonObject

_POSITIONS_AT_A_TIME = 1 << 15


class Place(NamedTuple):
    """An epoch, and how many of its positions all ranks together have handed over."""

    epoch: int
    position: int = 0


class Step(NamedTuple):
    """What one rank reads for one batch."""

    items: Array
    positions: Indices
    epoch: int
    next_position: int = 0
    """Where the epoch goes on once every rank has had this step."""


class Shard(NamedTuple):
    """Which of how many processes a loader serves."""

    rank: int = 0
    world_size: int = 1

    @classmethod
    def checked(cls, rank: object, world_size: object) -> "Shard":
        shard = cls(whole_number("rank", rank, 0), whole_number("world_size", world_size))
        if shard.rank >= shard.world_size:
            raise ValueError(f"rank={rank} needs a world_size above it, not {world_size}. Pass both.")
        return shard


class Schedule(ABC):
    """The steps of a loader's epochs."""

    shard = Shard()

    @property
    def varies_by_epoch(self) -> bool:
        """Whether it matters which epoch a pass takes."""
        return True

    @property
    @abstractmethod
    def end_position(self) -> int:
        """The position at which an epoch ends."""

    @abstractmethod
    def __len__(self) -> int:
        """This rank's number of batches in a whole epoch."""

    @abstractmethod
    def steps(self, start: Place) -> Iterator[Step]:
        """This rank's steps from `start` to the end of that epoch."""

    @abstractmethod
    def is_finished(self, place: Place) -> bool:
        """Whether the epoch has no step left at `place`."""

    @abstractmethod
    def identity(self) -> JsonObject:
        """What a checkpoint must agree with."""

    def announce_epoch(self, epoch: int) -> None:  # noqa: B027
        """Hear of a call to `set_epoch`."""


@dataclass(frozen=True, eq=False)
class OrderSchedule(Schedule):
    """Each step takes the next positions of the one global order, and shares them among the ranks.

    So a position means the same under any batch size and world size. With 9 samples, 2 ranks and batches of 2:

        step       1        2       3
        rank 0     0 1      4 5     7        the last two steps share what is left,
        rank 1     2 3      6       8        so that no rank runs dry before the others
    """

    order: Order
    seed: int
    batch_size: int
    drop_last: bool = False
    shard: Shard = Shard()  # noqa: RUF009
    training: bool = False
    """Training leaves out a last step that not every rank can take, as they would wait for each other."""
    indices: Indices | None = None
    """The samples that the items stand for. A checkpoint must have the same."""

    @property
    def varies_by_epoch(self) -> bool:
        return self.training or not isinstance(self.order, InOrder)

    @property
    def end_position(self) -> int:
        return self.order.length

    def __len__(self) -> int:
        full_steps, last_shares = self._extent()
        return full_steps + len(last_shares)

    def sample_count(self) -> int:
        """This rank's number of samples in a whole epoch."""
        full_steps, last_shares = self._extent()
        return full_steps * self.batch_size + sum(last_shares)

    def steps(self, start: Place) -> Iterator[Step]:
        block_start = block_stop = start.position
        for position, size, next_position in self._spans_from(start.position):
            first, stop = self._own_share(position, size)
            if first == stop:
                continue
            if stop > block_stop:
                block_start = first
                block_stop = min(max(stop, first + _POSITIONS_AT_A_TIME), self.order.length)
                block = self.order.items(start.epoch, block_start, block_stop)
            items = block[first - block_start : stop - block_start]
            yield Step(items, np.arange(first, stop), start.epoch, next_position)

    def is_finished(self, place: Place) -> bool:
        return self._step_size(place.position) == 0

    def identity(self) -> JsonObject:
        of_order = to_json(self.order.identity())
        identity = {
            "samples": self.order.length,
            "seed": self.seed,
            "shuffle": of_order.pop("shuffle", True),
            "weights": of_order.pop("weights", None),
            "split": None if self.indices is None else checksum(self.indices),
        }
        return {**identity, "order": of_order} if of_order else identity

    def _spans_from(self, position: int) -> Iterator[tuple[int, int, int]]:
        """For each step of all ranks together: its first position, its size, and where the epoch goes on."""
        size = self._step_size(position)
        while size:
            next_size = self._step_size(position + size)
            # After the last step the epoch is over, even if a smaller batch size could use what was dropped.
            yield position, size, position + size if next_size else self.order.length
            position += size
            size = next_size

    def _share_size(self, position: int, size: int) -> int:
        start, stop = self._own_share(position, size)
        return stop - start

    def _step_size(self, position: int) -> int:
        """How many positions all ranks together take in the step at `position`; 0 at the epoch's end."""
        left = self.order.length - position
        ranks = self.shard.world_size
        full = self.batch_size * ranks
        if left >= full + ranks or left == full:
            return full
        if left > full:  # a full step now would leave too few for every rank to get one in the next
            can_share = not self.drop_last and left >= 2 * ranks
            return (left + 1) // 2 if can_share else full
        if self.drop_last or (self.training and left < ranks):
            return 0
        return left

    def _own_share(self, position: int, size: int) -> tuple[int, int]:
        """Where this rank's positions start and stop in a step. The first ranks take any odd ones."""
        rank, ranks = self.shard
        each, odd = divmod(size, ranks)
        start = position + rank * each + min(rank, odd)
        return start, start + (each + 1 if rank < odd else each)

    def _extent(self) -> tuple[int, list[int]]:
        """The number of steps that are surely full, and this rank's batch sizes in those after them."""
        full = self.batch_size * self.shard.world_size
        full_steps = max(self.order.length // full - 1, 0)
        shares = (
            self._share_size(position, size) for position, size, _ in self._spans_from(full_steps * full)
        )
        return full_steps, list(filter(None, shares))
