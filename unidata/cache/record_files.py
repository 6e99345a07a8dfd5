"""The file behind `Records`.

    | the index: a row for each slot | records, only ever appended ...

A record's checksum also covers its slot and the stamp of its source. So a torn write, a damaged file and a
changed source are all the same thing: a miss.

On every read, we check that a record lies inside the file. Its checksum is computed when this process first
reads it, and again whenever the file or the record's source has changed since.
"""

import errno
import mmap
import os
import time
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unidata.cache import index
from unidata.cache.folder import Cache
from unidata.loading.packed import Arrays, Packed
from unidata.support.types import Array, Indices

_CLOCK_TICK_NS = 10**9  # file times can be this coarse, so a younger file may change unseen
_TOLERATED_WASTE_BYTES = 1 << 28  # fewer outdated bytes are not worth filling the entry again
_SLOT_SHIFT = 20  # keeps a slot's number from cancelling a small change in its stamp


class Found(NamedTuple):
    """What the file holds of the slots that were asked for."""

    is_hit: Array
    arrays: Arrays
    """Those of the hits, in order."""


class RecordFile:
    """An open entry, which threads and processes read and append to at once. Opening it may raise OSError."""

    def __init__(self, cache: Cache, path: Path, slots: int, dtype: np.dtype[np.generic]) -> None:
        self._cache = cache
        self._slots = slots
        self._dtype = dtype
        self._index_bytes = index.aligned(slots * index.ROW_BYTES)
        self._mapped = np.frombuffer(b"", np.uint8)
        # For each slot, the version of its source and of this file at which its checksum last matched.
        self._verified_versions = np.zeros(slots, np.int64)
        with cache.locked():
            self._file = self._open(path)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def _open(self, path: Path) -> FileIO:
        file = self._cache.open(path)
        size = os.fstat(file.fileno()).st_size
        if size > 0:
            if self._is_worth_keeping(file, size):
                return file
            file.close()
            path.unlink()
            file = self._cache.open(path)
        if self._cache.make_room(self._index_bytes) < self._index_bytes:
            file.close()
            path.unlink()
            raise OSError(errno.ENOSPC, "The cache has no room for the index.")
        # Real zeros, not a hole: reading a hole through a map can kill the process on a full disk.
        file.write(bytes(self._index_bytes))
        return file

    def _is_worth_keeping(self, file: FileIO, size: int) -> bool:
        """A file is not if it was cut short, or if it is mostly records of sources that have changed since."""
        if size < self._index_bytes:
            return False
        rows = np.fromfile(file, np.int64, self._slots * index.COLUMNS).reshape(-1, index.COLUMNS)
        values = rows[:, index.SIZES].prod(axis=1, dtype=np.float64).sum()
        bytes_in_use = values * self._dtype.itemsize + self._slots * index.ALIGNMENT
        return bool(size - self._index_bytes <= 2 * bytes_in_use + _TOLERATED_WASTE_BYTES)

    def find(self, slots: Indices, stamps: Array) -> Found:
        """The records of `slots` that are intact, and were made from sources with these `stamps`."""
        from unidata.cache.checksums import intact

        try:
            # Touching a map beyond its file's end kills the process, so look at the size each time.
            status = os.fstat(self._file.fileno())
            entry, rows = self._entry_and_rows(slots, status.st_size)
        except (OSError, ValueError):
            return Found(np.zeros(len(slots), bool), [])
        stamps = _tied_to_slots(stamps, slots)
        versions = stamps ^ _file_version(status)
        is_verified = self._verified_versions[slots] == versions
        is_hit = intact(entry, rows, stamps, is_verified, self._dtype.itemsize)
        self._verified_versions[slots[is_hit]] = versions[is_hit]
        return Found(is_hit, self._arrays(entry, rows[is_hit]))

    def _entry_and_rows(self, slots: Indices, file_size: int) -> tuple[Array, Array]:
        """The file's bytes, at least as far as the records of `slots` reach, and their rows of the index."""
        if file_size < self._index_bytes:
            raise ValueError("The entry was cut short.")
        entry = self._map(self._index_bytes, file_size)
        all_rows = entry[: self._slots * index.ROW_BYTES].view(np.int64).reshape(-1, index.COLUMNS)
        rows = all_rows.take(slots, axis=0)
        ends = rows[:, index.OFFSET] + rows[:, index.SIZES].prod(axis=1) * self._dtype.itemsize
        return self._map(int(ends.max()), file_size), rows

    def _map(self, needed: int, file_size: int) -> Array:
        """The file's first bytes, at least `needed` of them if it has that many."""
        mapped = self._mapped
        if len(mapped) < min(needed, file_size):
            view = mmap.mmap(self._file.fileno(), file_size, access=mmap.ACCESS_READ)
            mapped = self._mapped = np.frombuffer(view, np.uint8)
        return mapped[:file_size]

    def _arrays(self, entry: Array, rows: Array) -> Arrays:
        itemsize = self._dtype.itemsize
        values = entry[: len(entry) // itemsize * itemsize].view(self._dtype)
        starts = rows[:, index.OFFSET] // itemsize
        shapes = rows[:, index.SIZES]
        axes = rows[:, index.AXES].tolist()
        if axes.count(index.MOST_AXES) == len(axes):
            return Packed(values, starts, shapes)
        ends = starts + shapes.prod(axis=1)
        flat = [values[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        if axes.count(1) == len(axes):
            return flat
        records = zip(flat, shapes.tolist(), axes, strict=True)
        return [record.reshape(shape[:count]) for record, shape, count in records]

    def append(self, slots: Indices, stamps: Array, arrays: list[Array]) -> None:
        """Store as many of `arrays` as there is room for. A failure to write is no error."""
        stamps = _tied_to_slots(stamps, slots)
        with suppress(OSError):
            offsets = self._reserve([array.nbytes for array in arrays])
            for offset, slot, stamp, array in zip(offsets, slots.tolist(), stamps, arrays, strict=False):
                self._write(offset, slot, stamp, array)

    def _reserve(self, sizes: list[int]) -> list[int]:
        """Grow the file for records of these sizes, and return the offsets of the first ones that fit."""
        borders = np.cumsum([0, *map(index.aligned, sizes)])
        with self._cache.locked():
            status = os.fstat(self._file.fileno())
            was_deleted = status.st_nlink == 0
            if was_deleted or status.st_size < self._index_bytes:
                return []
            room = self._cache.make_room(int(borders[-1]))
            fitting = int(borders[1:].searchsorted(room, "right"))
            if fitting == 0:
                return []
            first = index.aligned(status.st_size)
            os.ftruncate(self._file.fileno(), first + int(borders[fitting]))
        return [first + border for border in borders[:fitting].tolist()]

    def _write(self, offset: int, slot: int, stamp: np.int64, array: Array) -> None:
        """The record goes first, so that a row of the index never points at half of one."""
        from unidata.cache.checksums import checksum

        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        content.flags.writeable = False  # as the map is, so that one compiled kernel serves both
        row = np.empty(index.COLUMNS, np.int64)
        row[index.OFFSET] = offset
        row[index.SIZES] = array.shape + (1,) * (index.MOST_AXES - array.ndim)
        row[index.AXES] = array.ndim
        row[index.CHECKSUM] = checksum(content, row, stamp)
        if os.pwrite(self._file.fileno(), content.data, offset) == len(content):
            os.pwrite(self._file.fileno(), row.data, slot * index.ROW_BYTES)


def _tied_to_slots(stamps: Array, slots: Indices) -> Array:
    """Stamps that differ between slots, so that a row which lands in another slot's place is a miss."""
    tied: Array = stamps ^ (slots << _SLOT_SHIFT)
    return tied


def _file_version(status: os.stat_result) -> int:
    """A number that stays the same only while the file surely does."""
    now = time.time_ns()
    if now - status.st_mtime_ns <= _CLOCK_TICK_NS:
        return now
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
