"""The order of an epoch: which item stands at each position, as a pure function of the epoch."""

import copy
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from unidata.sampling import randomness
from unidata.support.types import Array, Indices, JsonObject

_FEWEST_ITEMS_TO_DIVIDE = 64
"""For each lane. With fewer, lanes of unequal sizes would draw some items more often, so all lanes share them."""


class Order(ABC):
    """Maps each of an epoch's `length` positions to an item: a place in the list of a split's samples."""

    length: int
    run = 1
    """How many positions in a row belong together, as an item's repeats do."""

    @abstractmethod
    def items(self, epoch: int, start: int, stop: int) -> Indices:
        """The items at the positions from `start` up to `stop`, which lie within the epoch."""

    @abstractmethod
    def identity(self) -> JsonObject:
        """JSON values that tell this order from others. A checkpoint must have the same."""

    def divided(self, places: Indices, lengths: Indices) -> list["Order"]:
        """Lanes of these lengths, which together draw as this order does. Each keeps to items that lie together.

        Args:
            places: where each item lies, in a line along which the lanes follow one another.
        """
        raise ValueError(
            f"An order of the class {type(self).__name__} has no local form. Pass order='global'."
        )


def checksum(array: Array) -> int:
    """What stands for an array in a checkpoint."""
    return zlib.crc32(np.ascontiguousarray(array).data)


class InOrder(Order):
    """Every item once, from the first to the last."""

    def __init__(self, length: int) -> None:
        self.length = length

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        return np.arange(start, stop)

    def identity(self) -> JsonObject:
        return {"shuffle": False}


class Among(Order):
    """Another order, whose items stand for `members`."""

    def __init__(self, order: Order, members: Indices) -> None:
        self._order = order
        self._members = members
        self.length = order.length

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        return self._members[self._order.items(epoch, start, stop)]

    def identity(self) -> JsonObject:
        return self._order.identity()


class Stretch(Order):
    """`length` positions of another order, from `first` on."""

    def __init__(self, order: Order, first: int, length: int) -> None:
        self._order = order
        self._first = first
        self.length = length

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        return self._order.items(epoch, self._first + start, self._first + stop)

    def identity(self) -> JsonObject:
        return {**self._order.identity(), "first": self._first}


class Shuffled(Order):
    """A new permutation of `size` items in each epoch. A longer epoch goes on with further permutations."""

    def __init__(self, size: int, seed: int, length: int | None = None) -> None:
        self.size = size
        self.seed = seed
        self.length = size if length is None else length

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        epoch_key = randomness.derive_key(self.seed, "order", epoch)
        pieces = []
        for lap in range(start // self.size, (stop - 1) // self.size + 1):
            key = randomness.derive_key(epoch_key, lap) if lap else epoch_key
            lap_start = lap * self.size
            pieces.append(randomness.permutation(key, self.size, max(start - lap_start, 0), stop - lap_start))
        return np.concatenate(pieces)

    def identity(self) -> JsonObject:
        return {"shuffle": True}

    def divided(self, places: Indices, lengths: Indices) -> list[Order]:
        starts = np.cumsum(lengths) - lengths
        if self.length != self.size and self.size < _FEWEST_ITEMS_TO_DIVIDE * len(lengths):
            return [Stretch(self, *span) for span in zip(starts.tolist(), lengths.tolist(), strict=True)]
        members_of_lanes = np.split(np.argsort(places), starts[1:] * self.size // self.length)
        lanes: list[Order] = []
        for lane, (members, length) in enumerate(zip(members_of_lanes, lengths.tolist(), strict=True)):
            lanes.append(Among(Shuffled(len(members), _seed_of_lane(self.seed, lane), length), members))
        return lanes


class Weighted(Order):
    """`length` items, each picked with replacement and in proportion to its weight."""

    def __init__(self, weights: Array, seed: int, length: int) -> None:
        if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
            raise ValueError("weights must be finite and not negative, and at least one must be above 0.")
        running_total = np.cumsum(weights, dtype=np.float64)
        self._upper_bounds = running_total / running_total[-1]
        self.seed = seed
        self.length = length
        self._span = (0.0, 1.0)  # the part of the total weight that it picks from

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        key = randomness.derive_key(self.seed, "order", epoch)
        low, high = self._span
        numbers = low + (high - low) * randomness.uniform(key, np.arange(start, stop))
        numbers = numbers.clip(max=np.nextafter(high, 0))
        return np.asarray(self._upper_bounds.searchsorted(numbers, "right"))

    def identity(self) -> JsonObject:
        return {"shuffle": True, "weights": checksum(self._upper_bounds)}

    def divided(self, places: Indices, lengths: Indices) -> list[Order]:
        in_line = np.argsort(places)
        whole = Weighted(np.diff(self._upper_bounds, prepend=0)[in_line], self.seed, self.length)
        borders = (np.cumsum([0, *lengths]) / self.length).tolist()
        lanes: list[Order] = []
        for lane, length in enumerate(lengths.tolist()):
            part = copy.copy(whole)
            part.seed = _seed_of_lane(self.seed, lane)
            part.length = length
            part._span = (borders[lane], borders[lane + 1])
            lanes.append(Among(part, in_line))
        return lanes


def _seed_of_lane(seed: int, lane: int) -> int:
    return randomness.derive_key(seed, "lane", lane)


def random_order(size: int, seed: int, length: int, weights: Array | None) -> Order:
    """An epoch of `length` from `size` items: by their weights if there are any, and otherwise shuffled."""
    return Shuffled(size, seed, length) if weights is None else Weighted(weights, seed, length)


class Repeated(Order):
    """The first items of another order, each `repeats` times, in an epoch of the same length.

    They come in fours, as A B C D, A C B D, A D B C. So an item's repeats share a batch, which reads it once, and
    each has another neighbour to be mixed with.
    """

    _ROUNDS = np.array([[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]])

    def __init__(self, order: Order, repeats: int) -> None:
        self._order = order
        self._repeats = repeats
        self.run = self._ROUNDS.shape[1] * repeats
        self.length = order.length

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        rounds, seats = np.divmod(np.arange(start, stop), 4)
        fours, repeats = np.divmod(rounds, self._repeats)
        inner_positions = 4 * fours + self._ROUNDS[repeats % len(self._ROUNDS), seats]
        first = int(inner_positions.min())
        inner_items = self._order.items(epoch, first, int(inner_positions.max()) + 1)
        return np.asarray(inner_items[inner_positions - first])

    def identity(self) -> JsonObject:
        return {**self._order.identity(), "repeats": self._repeats}

    def divided(self, places: Indices, lengths: Indices) -> list[Order]:
        return [Repeated(lane, self._repeats) for lane in self._order.divided(places, lengths)]


class Interleaved(Order):
    """Several orders, spread evenly over one epoch, so that every stretch holds each in proportion.

    `members[n]` lists the items that the items of `orders[n]` stand for.
    """

    def __init__(self, orders: Sequence[Order], members: Sequence[Indices]) -> None:
        self._orders = orders
        self._members = members
        self.length = sum(order.length for order in orders)

    def items(self, epoch: int, start: int, stop: int) -> Indices:
        items = np.empty(stop - start, np.int64)
        # Each order in turn takes its evenly spaced positions. The positions left are numbered anew.
        open_rows, positions, length_left = np.arange(stop - start), np.arange(start, stop), self.length
        for order, members in zip(self._orders, self._members, strict=True):
            taken_before = (positions * order.length + length_left // 2) // length_left
            taken_after = ((positions + 1) * order.length + length_left // 2) // length_left
            is_taken = taken_after > taken_before
            if is_taken.any():
                own_items = order.items(epoch, int(taken_before[0]), int(taken_after[-1]))
                items[open_rows[is_taken]] = members[own_items]
            open_rows = open_rows[~is_taken]
            positions = (positions - taken_before)[~is_taken]
            length_left -= order.length
        return items

    def identity(self) -> JsonObject:
        parts = [{"samples": order.length, **order.identity()} for order in self._orders]
        return {"shuffle": True, "parts": parts}

    def divided(self, places: Indices, lengths: Indices) -> list[Order]:
        lanes_by_part = []
        room = lengths
        for order, members in zip(self._orders, self._members, strict=True):
            own_lengths = np.diff(np.cumsum(room) * order.length // room.sum(), prepend=0)
            lanes_by_part.append(order.divided(places[members], own_lengths))
            room = room - own_lengths
        lanes: list[Order] = []
        for parts in zip(*lanes_by_part, strict=True):
            present = [number for number, part in enumerate(parts) if part.length]
            members_of_parts = [self._members[number] for number in present]
            lanes.append(Interleaved([parts[number] for number in present], members_of_parts))
        return lanes
