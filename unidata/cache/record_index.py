"""Finding the rows of a dataset's files in the index of an entry, and adding rows for new files.

    | header | the index | records ... | a larger index, once that one is full | records ...

The header says where the index is now. A process goes on with the one that it opened, so it may miss a record
that another has added since, which costs it only the work of making that again.
"""

import errno
import os
from collections.abc import Callable
from io import FileIO
from typing import NamedTuple

import numpy as np

from unidata.cache import index
from unidata.support.types import Array, Indices

HEADER_BYTES = index.ALIGNMENT
END_PLACE = 3 * 8
"""Where the header holds the end of what has been reserved in the file."""

_ROWS_AT_A_TIME = 1 << 16
_LEAST_SPARE_ROWS = 64


class Header(NamedTuple):
    """Where the index lies."""

    start: int
    capacity: int
    used: int
    """How many of its rows have a name."""

    @property
    def stop(self) -> int:
        return self.start + self.capacity * index.ROW_BYTES

    @classmethod
    def read(cls, file: FileIO) -> "Header | None":
        """None if the file is new, or if the header does not fit it."""
        content = os.pread(file.fileno(), END_PLACE, 0)
        if len(content) < END_PLACE:
            return None
        header = cls(*np.frombuffer(content, np.int64).tolist())
        is_placed = header.start >= HEADER_BYTES and header.start % index.ALIGNMENT == 0
        is_inside = 0 < header.used <= header.capacity and header.stop <= os.fstat(file.fileno()).st_size
        return header if is_placed and is_inside else None

    def rows(self, file: FileIO) -> Array:
        """A map of the rows that have a name."""
        return np.memmap(file, np.int64, "r", self.start, (self.used, index.COLUMNS))


def rows_named(known: Array, names: Array) -> Indices:
    """The place of each of `names` among the `known` ones, or -1."""
    if np.array_equal(known[: len(names)], names):  # the same dataset again, which needs no sorting
        return np.arange(len(names))
    order = np.argsort(known)
    places = order[np.searchsorted(known, names, sorter=order).clip(max=len(known) - 1)]
    return np.where(known[places] == names, places, -1)


def with_names(file: FileIO, header: Header | None, names: Array, reserve: Callable[[int], int]) -> Header:
    """Add an empty row for each of `names`, and return the new header. Hold the cache's lock.

    `reserve(size)` gives the offset of so many new bytes at the file's end.
    """
    used = header.used if header else 0
    needed = used + len(names)
    if header is None:
        place = Header(reserve(needed * index.ROW_BYTES), needed, used)
    elif needed > header.capacity:
        capacity = needed + needed // 4 + _LEAST_SPARE_ROWS
        place = Header(reserve(capacity * index.ROW_BYTES), capacity, used)
        _write(file, header.rows(file), place.start)
    else:
        place = header
    for first in range(0, len(names), _ROWS_AT_A_TIME):
        some = names[first : first + _ROWS_AT_A_TIME]
        rows = np.zeros((len(some), index.COLUMNS), np.int64)
        rows[:, index.NAME] = some
        _write(file, rows, place.start + (used + first) * index.ROW_BYTES)
    place = place._replace(used=needed)
    _write(file, np.array(place, np.int64), 0)
    return place


def _write(file: FileIO, values: Array, offset: int) -> None:
    if os.pwrite(file.fileno(), values.data, offset) < values.nbytes:
        raise OSError(errno.ENOSPC, "The cache has no room for the index.")
