"""A cache entry that fills as it is read: one array for each numbered slot.

    | a row for each slot: offset, three dimensions, checksum | records, only ever appended ...

The checksum covers the record, its shape, its slot and a stamp of its source, so a torn write, a
damaged file and a changed source are all the same thing: a miss. Each process verifies a record when it
first reads it, and again whenever the entry or the source has changed since.
"""

import mmap
import os
import time
from collections.abc import Callable
from contextlib import suppress
from io import FileIO

import numpy as np
from numpy.typing import DTypeLike

from unidata.cache.folder import Cache
from unidata.loading.packed import Arrays, Packed
from unidata.parallel.threads import thread_map
from unidata.support.types import Array, Indices

_ROW_BYTES = 40
_ALIGNMENT = 64
_CLOCK_TICK_NS = 10**9  # file times can be this coarse, so a younger file may change unseen


class Records:
    """`slots` three-dimensional arrays of one dtype. `key` names everything that they depend on.

    `at_once` threads produce the missing ones of a batch, which pays if that means waiting for a network.
    """

    def __init__(
        self, cache: Cache | None, label: str, key: object, slots: int, dtype: DTypeLike, at_once: int = 0
    ) -> None:
        self._slots, self._dtype = slots, np.dtype(dtype)
        self._at_once = at_once
        self._index_bytes = _aligned(slots * _ROW_BYTES)
        self._mapped = np.frombuffer(b"", np.uint8)
        self._proofs = np.zeros(slots if cache else 0, np.int64)  # the stamps under which each was verified
        self._entry: tuple[Cache, FileIO] | None = None
        if cache:
            with suppress(OSError), cache.locked():
                self._entry = cache, self._open(cache, label, (key, slots, self._dtype.str))

    def __del__(self) -> None:
        if self._entry:
            self._entry[1].close()

    def _open(self, cache: Cache, label: str, key: object) -> FileIO:
        path = cache.path(label, key)
        file = cache.open(path)
        size = os.fstat(file.fileno()).st_size
        if size >= self._index_bytes:
            rows = np.fromfile(file, np.int64, self._slots * 5).reshape(-1, 5)
            live = rows[:, 1:4].prod(axis=1, dtype=np.float64).sum() * self._dtype.itemsize
            if size - self._index_bytes <= 2 * (live + self._slots * _ALIGNMENT) + (1 << 28):
                return file
        if size:  # cut short, or mostly records of files that have changed since
            file.close()
            path.unlink()
            file = cache.open(path)
        # Real zeros, not a hole: reading a hole through a map can kill the process on a full disk.
        if cache.make_room(self._index_bytes) < self._index_bytes:
            file.close()
            path.unlink()
            raise OSError("no room")
        file.write(bytes(self._index_bytes))
        return file

    def fetch(
        self, slots: Indices, stamps: Callable[[Indices], Array], produce: Callable[[int], Array]
    ) -> Arrays:
        """The arrays of `slots`, read-only; `produce(slot)` makes those that are missing.

        `stamps(slots)` gives an int64 for each slot that changes when its source does.
        """
        if not self._entry:
            return list(thread_map(produce, slots.tolist(), self._at_once))
        seals = stamps(slots) ^ (slots << 20)  # taken before the sources are read
        hits, found = self._find(self._entry[1], slots, seals)
        if len(found) == len(slots):
            return found
        made = [
            np.ascontiguousarray(one, self._dtype)
            for one in thread_map(produce, slots[~hits].tolist(), self._at_once)
        ]
        with suppress(OSError):
            self._append(*self._entry, slots[~hits], seals[~hits], made)
        old, new = iter(found), iter(made)
        return [next(old if hit else new) for hit in hits.tolist()]

    def _find(self, file: FileIO, slots: Indices, seals: Array) -> tuple[Array, Packed]:
        rows, mapped = np.zeros((len(slots), 5), np.int64), self._mapped[:0]
        proofs = seals ^ time.time_ns()  # matches no earlier proof
        with suppress(OSError, ValueError):
            # Touching a map beyond its file's end kills the process, so look at the size each time.
            status = os.fstat(file.fileno())
            if time.time_ns() - status.st_mtime_ns > _CLOCK_TICK_NS:
                proofs = seals ^ hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            if (size := status.st_size) >= self._index_bytes:
                mapped = self._map(file, self._index_bytes, size)
                rows = mapped[: self._slots * _ROW_BYTES].view(np.int64).reshape(-1, 5)[slots]
                needed = rows[:, 0] + rows[:, 1:4].prod(axis=1) * self._dtype.itemsize
                mapped = self._map(file, int(needed.max()), size)
        from unidata.cache.checksums import verified

        hits = verified(mapped, rows, seals, self._proofs[slots] == proofs, self._dtype.itemsize)
        self._proofs[slots[hits]] = proofs[hits]
        rows = rows[hits]
        values = mapped[: len(mapped) // 8 * 8].view(self._dtype)
        return hits, Packed(values, rows[:, 0] // self._dtype.itemsize, rows[:, 1:4])

    def _map(self, file: FileIO, needed: int, size: int) -> Array:
        """The file's first bytes, `needed` of them if it has that many."""
        mapped = self._mapped
        if len(mapped) < min(needed, size):
            view = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
            mapped = self._mapped = np.frombuffer(view, np.uint8)
        return mapped[:size]

    def _append(self, cache: Cache, file: FileIO, slots: Indices, seals: Array, arrays: list[Array]) -> None:
        from unidata.cache.checksums import checksum

        ends = np.cumsum([_aligned(array.nbytes) for array in arrays])
        with cache.locked():
            status = os.fstat(file.fileno())
            if not status.st_nlink or status.st_size < self._index_bytes:  # cleared or cut from outside
                return
            fitting = int(ends.searchsorted(cache.make_room(int(ends[-1])), "right"))
            if not fitting:
                return
            offset = _aligned(status.st_size)
            os.ftruncate(file.fileno(), offset + int(ends[fitting - 1]))
        for slot, seal, array in zip(slots[:fitting].tolist(), seals.tolist(), arrays, strict=False):
            content = array.reshape(-1).view(np.uint8)
            content.flags.writeable = False  # as the map is, so that one compiled kernel serves both
            row = np.array([offset, *array.shape, 0])
            row[4] = checksum(content, row, seal)
            if os.pwrite(file.fileno(), content.data, offset) == len(content):
                os.pwrite(file.fileno(), row.data, slot * _ROW_BYTES)
            offset += _aligned(len(content))


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
