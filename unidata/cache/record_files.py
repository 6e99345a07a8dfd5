"""The file behind `Records`: an index, and records that are only ever appended.

A record's checksum also covers its row and the stamp of its source. So a torn write, a damaged file and a
changed source are all the same thing: a miss.

On every read, we check that a record lies inside the file. Its checksum is computed when this process first
reads it, and again whenever the file or the record's source has changed since.
"""

import errno
import mmap
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unidata.cache import index
from unidata.cache.folder import Cache, is_open_elsewhere
from unidata.cache.record_index import END_PLACE, HEADER_BYTES, Header, rows_named, with_names
from unidata.loading.packed import Arrays, Packed
from unidata.support.types import Array, Indices

_CLOCK_TICK_NS = 10**9  # file times can be this coarse, so a younger file may change unseen
_TOLERATED_WASTE_BYTES = 1 << 28  # fewer outdated bytes are not worth filling the entry again
_SECONDS_BEFORE_ASKING_AGAIN = 1  # for room, which means a look at every entry
_MOST_FILE_BYTES = 1 << 60
_ROW_SHIFT = 20  # keeps a row's number from cancelling a small change in its stamp


class Found(NamedTuple):
    """What the file holds of the slots that were asked for."""

    is_hit: Array
    arrays: Arrays
    """Those of the hits, in order."""


class Allowance(NamedTuple):
    """How far an entry may grow, within the cache's budget."""

    most_bytes: float
    to_leave: Callable[[], int]
    """The part of the budget that another entry is yet to take."""


class _Record:
    """An array that is about to be stored."""

    def __init__(self, row: int, name: int, stamp: np.int64, array: Array) -> None:
        self.row = row
        self.name = name
        self.stamp = stamp
        self.array = array
        self.content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        self.content.flags.writeable = False  # as the map is, so that one compiled kernel serves both


class RecordFile:
    """An open entry, which threads and processes read and append to at once. Opening it may raise OSError."""

    def __init__(
        self, cache: Cache, path: Path, names: Array, dtype: np.dtype[np.generic], allowance: Allowance
    ) -> None:
        """`names` has the int64 by which each slot's record is found."""
        self._cache = cache
        self._dtype = dtype
        self._allowance = allowance
        self._full_until = 0.0
        self._mapped = np.frombuffer(b"", np.uint8)
        # For each slot, the version of its source and of this file at which its checksum last matched.
        self._verified_versions = np.zeros(len(names), np.int64)
        with cache.locked():
            self._file = cache.open(path)
            try:
                self._index, rows = self._indexed(path, names)
            except OSError:
                if Header.read(self._file) is None:
                    path.unlink(missing_ok=True)
                raise
        is_in_order = np.array_equal(rows, np.arange(len(rows)))
        self._row_of_slot = None if is_in_order else rows

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def _indexed(self, path: Path, names: Array) -> tuple[Header, Indices]:
        """The index, after giving it any names that it lacks, and the row of each name."""
        header = Header.read(self._file)
        if header is not None:
            known = header.rows(self._file)
            rows = rows_named(np.array(known[:, index.NAME]), names)
            if self._is_worth_keeping(known, rows):
                is_new = rows < 0
                if is_new.any():
                    rows[is_new] = header.used + np.arange(np.count_nonzero(is_new))
                    header = with_names(self._file, header, names[is_new], self._reserve_whole)
                return header, rows
        if self.size > 0:
            self._file.close()
            path.unlink()
            self._file = self._cache.open(path)
        self._cache.limit_entries()
        return with_names(self._file, None, names, self._reserve_whole), np.arange(len(names))

    def _is_worth_keeping(self, known: Array, own_rows: Indices) -> bool:
        """A file is not if it is mostly outdated records, or if it is idle and others' records leave ours no room."""
        size = self.size
        record_bytes = known[:, index.SIZES].prod(axis=1, dtype=np.float64) * self._dtype.itemsize
        bytes_by_row = record_bytes + index.ROW_BYTES + index.ALIGNMENT
        if size > 2 * bytes_by_row.sum() + _TOLERATED_WASTE_BYTES:
            return False
        is_known = own_rows >= 0
        if is_known.all() or 2 * bytes_by_row[own_rows[is_known]].sum() >= size:
            return True
        largest = int(min(record_bytes.max(), size))
        return self._cache.make_room(largest) >= largest or is_open_elsewhere(self._file)

    @property
    def size(self) -> int:
        """In bytes."""
        return os.fstat(self._file.fileno()).st_size

    @property
    def is_full(self) -> bool:
        """Whether a record has lately found no room."""
        return time.monotonic() < self._full_until

    def _rows_of(self, slots: Indices) -> Indices:
        return slots if self._row_of_slot is None else self._row_of_slot[slots]

    def find(self, slots: Indices, stamps: Array) -> Found:
        """The records of `slots` that are intact, and were made from sources with these `stamps`."""
        from unidata.cache.checksums import intact

        try:
            # Touching a map beyond its file's end kills the process, so look at the size each time.
            status = os.fstat(self._file.fileno())
            numbers = self._rows_of(slots)
            entry, rows = self._entry_and_rows(numbers, status.st_size)
        except (OSError, ValueError):
            return Found(np.zeros(len(slots), bool), [])
        stamps = _tied_to_rows(stamps, numbers)
        versions = stamps ^ _file_version(status)
        is_verified = self._verified_versions[slots] == versions
        is_hit = intact(entry, rows, stamps, is_verified, self._dtype.itemsize)
        self._verified_versions[slots[is_hit]] = versions[is_hit]
        return Found(is_hit, self._arrays(entry, rows[is_hit]))

    def _entry_and_rows(self, numbers: Indices, file_size: int) -> tuple[Array, Array]:
        """The file's bytes, at least as far as the records of these rows of the index reach, and the rows."""
        if file_size < self._index.stop:
            raise ValueError("The entry was cut short.")
        entry = self._map(self._index.stop, file_size)
        all_rows = entry[self._index.start : self._index.stop].view(np.int64).reshape(-1, index.COLUMNS)
        rows = all_rows.take(numbers, axis=0)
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
        numbers = self._rows_of(slots)
        with suppress(OSError, ValueError):
            entry, old_rows = self._entry_and_rows(numbers, self.size)
            new = []
            for number, stamp, array, old_row in zip(
                numbers.tolist(), _tied_to_rows(stamps, numbers), arrays, old_rows, strict=True
            ):
                record = _Record(number, int(old_row[index.NAME]), stamp, array)
                offset = int(old_row[index.OFFSET])
                if offset == 0:
                    new.append(record)
                elif np.array_equal(entry[offset : offset + array.nbytes], record.content):
                    self._write_row(record, offset)  # only its stamp has changed, as after a chmod or a copy
                else:  # the old one then counts as waste, even if this one finds no room
                    self._write_row(record, None)
                    new.append(record)
            if not new or self.is_full:
                return
            with self._cache.locked():
                offsets = self._reserve([record.array.nbytes for record in new])
            if offsets and hasattr(os, "posix_fallocate"):  # which spares the writes a third of their work
                with suppress(OSError):
                    size = offsets[-1] + new[len(offsets) - 1].array.nbytes - offsets[0]
                    os.posix_fallocate(self._file.fileno(), offsets[0], size)
            for record, offset in zip(new, offsets, strict=False):
                # The record goes first, so that a row of the index never points at half of one.
                if os.pwrite(self._file.fileno(), record.content.data, offset) == record.array.nbytes:
                    self._write_row(record, offset)

    def _reserve(self, sizes: list[int]) -> list[int]:
        """Grow the file by pieces of these sizes, and return the offsets of the first that fit. Hold the lock."""
        borders = np.cumsum([0, *map(index.aligned, sizes)])
        status = os.fstat(self._file.fileno())
        room = self._room(status, least=int(borders[1]), wanted=int(borders[-1]))
        fitting = int(borders[1:].searchsorted(room, "right"))
        if fitting < len(sizes):
            self._full_until = time.monotonic() + _SECONDS_BEFORE_ASKING_AGAIN
        if fitting == 0:
            return []
        first = index.aligned(max(status.st_size, self._reserved_end(), HEADER_BYTES))
        end = first + int(borders[fitting])
        if end > first:  # unlike truncating, writing can never shrink the file
            os.pwrite(self._file.fileno(), b"\0", end - 1)
            os.pwrite(self._file.fileno(), np.int64(end).tobytes(), END_PLACE)
        return [first + border for border in borders[:fitting].tolist()]

    def _room(self, status: os.stat_result, least: int, wanted: int) -> int:
        """How many of the `wanted` bytes the file may grow by."""
        wanted = int(min(wanted, self._allowance.most_bytes - status.st_size))
        was_deleted = status.st_nlink == 0
        if was_deleted or wanted < least:
            return -1
        to_leave = self._allowance.to_leave()
        return self._cache.make_room(wanted + to_leave, least + to_leave) - to_leave

    def _reserve_whole(self, size: int) -> int:
        offsets = self._reserve([size])
        if not offsets:
            raise OSError(errno.ENOSPC, "The cache has no room for the index.")
        return offsets[0]

    def _reserved_end(self) -> int:
        """On a network file system, the size that a machine is told may be older than the header."""
        end = int.from_bytes(os.pread(self._file.fileno(), 8, END_PLACE), sys.byteorder, signed=True)
        is_real = 0 < end < _MOST_FILE_BYTES and os.pread(self._file.fileno(), 1, end - 1) != b""
        return end if is_real else 0

    def _write_row(self, record: _Record, offset: int | None) -> None:
        """Without an `offset`, the row is emptied."""
        from unidata.cache.checksums import checksum

        row = np.zeros(index.COLUMNS, np.int64)
        row[index.NAME] = record.name
        if offset is not None:
            shape = record.array.shape
            row[index.OFFSET] = offset
            row[index.SIZES] = shape + (1,) * (index.MOST_AXES - len(shape))
            row[index.AXES] = len(shape)
            row[index.CHECKSUM] = checksum(record.content, row, record.stamp)
        os.pwrite(self._file.fileno(), row.data, self._index.start + record.row * index.ROW_BYTES)


def _tied_to_rows(stamps: Array, numbers: Indices) -> Array:
    """Stamps that differ between rows, so that a row which lands in another's place is a miss."""
    tied: Array = stamps ^ (numbers << _ROW_SHIFT)
    return tied


def _file_version(status: os.stat_result) -> int:
    """A number that stays the same only while the file surely does."""
    now = time.time_ns()
    if now - status.st_mtime_ns <= _CLOCK_TICK_NS:
        return now
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
