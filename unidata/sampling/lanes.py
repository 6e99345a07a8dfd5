"""The local order, in which each rank keeps to its own part of the data in every epoch.

The shards are shuffled once, laid end to end, and cut into lanes of equal length. Each lane is shuffled anew in
each epoch. The lanes then take turns, which gives one order that knows nothing of ranks. With 4 lanes:

    position   0 1 2 3   4 5 6 7
    lane       0 2 1 3   0 2 1 3      so any stretch is spread evenly over the line of lanes
    of 2 ranks 0 1 0 1   0 1 0 1      and a step's positions go to the ranks by their lanes

A position means the same at any world size, so a checkpoint does too. Another world size only moves lanes.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from unidata.sampling import randomness
from unidata.sampling.orders import Order, checksum
from unidata.sampling.schedule import OrderSchedule, Place, Step
from unidata.support.types import Indices, JsonObject

_MOST_LANES = 64  # a power of two; beyond so many machines, several share a lane
_FEWEST_RUNS_IN_A_LANE = 8  # a shorter lane would leave its items little choice of position
_PIECES_IN_A_LANE = 4  # larger shards are cut, so that a lane has several classes even if a shard has one
_POSITIONS_AT_A_TIME = 1 << 16


class Local(Order):
    """Draws as `order` does, from lanes.

    Args:
        shards: a number for each item, which is equal for items that are stored together.
        in_pairs: whether the positions 0 and 1, 2 and 3 and so on must share a lane, as they are mixed.
    """

    def __init__(self, order: Order, shards: Indices, seed: int, in_pairs: bool) -> None:
        self.length = order.length
        self.run = max(order.run, 2) if in_pairs else order.run
        fitting = max(self.length // (self.run * _FEWEST_RUNS_IN_A_LANE), 1)
        self.lane_count = min(1 << (fitting.bit_length() - 1), _MOST_LANES)
        self._lane_of_turn = _evenly_spread(self.lane_count)
        self._round_length = self.lane_count * self.run

        whole_rounds, rest = divmod(self.length, self._round_length)
        of_last_round = np.bincount(self.lanes_at(np.arange(rest)), minlength=self.lane_count)
        places = _places_in_line(shards, seed)
        self._lanes = order.divided(places, whole_rounds * self.run + of_last_round)
        self._identity = {**order.identity(), "local": {"run": self.run, "lanes": checksum(places)}}

    def lanes_at(self, positions: Indices) -> Indices:
        """The lane of each position, which is the same in every epoch."""
        return self._lane_of_turn[positions % self._round_length // self.run]

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        return self.items_at(epoch, np.arange(start, stop))

    def items_at(self, epoch: int, positions: Indices) -> Indices:
        """As `items`, for rising positions that need not follow one another."""
        lanes = self.lanes_at(positions)
        in_lane = positions // self._round_length * self.run + positions % self.run
        items = np.empty(len(positions), np.int64)
        for lane in np.unique(lanes).tolist():
            rows = np.flatnonzero(lanes == lane)
            first, last = in_lane[rows[[0, -1]]].tolist()
            items[rows] = self._lanes[lane].items(epoch, first, last + 1)[in_lane[rows] - first]
        return items

    def identity(self) -> JsonObject:
        return self._identity


def _evenly_spread(count: int) -> Indices:
    """The numbers below a power of two, with their bits reversed: 0, 4, 2, 6, 1, 5, 3, 7."""
    numbers = np.zeros(1, np.int64)
    while len(numbers) < count:
        numbers = np.concatenate([2 * numbers, 2 * numbers + 1])
    return numbers


def _places_in_line(shards: Indices, seed: int) -> Indices:
    """Each item's place, once the shards are cut into pieces and those are shuffled."""
    by_shard = np.argsort(shards, kind="stable")
    starts = np.flatnonzero(np.diff(shards[by_shard], prepend=shards[by_shard[0]] - 1))
    sizes = np.diff(starts, append=len(shards))

    piece_counts = (
        np.rint(sizes * _MOST_LANES * _PIECES_IN_A_LANE / len(shards)).astype(np.int64).clip(1, sizes)
    )
    first_pieces = np.cumsum(piece_counts) - piece_counts
    in_shard = np.arange(len(shards)) - starts.repeat(sizes)
    pieces = first_pieces.repeat(sizes) + in_shard * piece_counts.repeat(sizes) // sizes.repeat(sizes)

    turn_of_piece = randomness.permutation(randomness.derive_key(seed, "lanes"), int(piece_counts.sum()))
    places = np.empty(len(shards), np.int64)
    places[by_shard[np.argsort(turn_of_piece[pieces], kind="stable")]] = np.arange(len(shards))
    return places


class LaneSchedule(OrderSchedule):
    """Gives each rank those positions of a step that lie in its own lanes, as far as equal batches allow."""

    order: Local

    def steps(self, start: Place) -> Iterator[Step]:
        if self.shard.world_size == 1:
            yield from super().steps(start)
            return
        shares = self._shares_from(start.position)
        steps_at_a_time = max(_POSITIONS_AT_A_TIME // (self.batch_size * self.shard.world_size), 1)
        while some := list(islice(shares, steps_at_a_time)):
            items = self.order.items_at(start.epoch, np.concatenate([positions for positions, _ in some]))
            for positions, next_position in some:
                own_items, items = np.split(items, [len(positions)])
                yield Step(own_items, positions, start.epoch, next_position)

    def _shares_from(self, position: int) -> Iterator[tuple[Indices, int]]:
        """This rank's positions in each step, and where the epoch goes on after it."""
        for first, size, next_position in self._spans_from(position):
            positions = self._own_positions(first, size)
            if len(positions):
                yield positions, next_position

    def _share_size(self, position: int, size: int) -> int:
        return len(self._own_positions(position, size))

    def _own_positions(self, position: int, size: int) -> Indices:
        rank, ranks = self.shard
        positions = np.arange(position, position + size)
        lanes = self.order.lanes_at(positions)
        owners = lanes * ranks // self.order.lane_count
        counts = np.bincount(owners, minlength=ranks)
        if counts.min() > 0 and counts.max() <= self.batch_size:
            return np.asarray(positions[owners == rank])
        # Some ranks have too many, so the positions at the borders between them go to their neighbours.
        first, stop = self._own_share(0, size)
        return np.sort(positions[np.argsort(lanes.astype(np.uint8), kind="stable")[first:stop]])
