"""A `Store` while it is being built."""

import errno
import math
import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from unidata.cache.folder import SUFFIX, Cache, try_lock
from unidata.cache.seals import Place, write_footer_and_seal
from unidata.support.memory import memory_bytes
from unidata.support.memory_maps import reserve
from unidata.support.types import Array, JsonObject

MOST_BYTES = 1 << 38
"""The size of the largest array that a store holds. A file that declares more is surely damaged."""


class DraftFile:
    """The file that becomes an entry. Its lock tells other processes that someone is building that entry."""

    def __init__(self, cache: Cache, path: Path, final_path: Path) -> None:
        self._cache = cache
        self._path = path
        self._final_path = final_path
        self._file = cache.open(path)
        self._places: dict[str, Place] = {}
        self._size = 0

    @classmethod
    def claim(cls, cache: Cache, final_path: Path) -> "DraftFile | None":
        """A new draft of the entry at `final_path`, or None while someone else has one."""
        path = final_path.with_suffix(f".draft{SUFFIX}")
        with cache.locked():
            with suppress(FileNotFoundError), FileIO(path, "r+") as other:
                if not try_lock(other):
                    return None
                path.unlink()  # left by a process that was killed
            draft = cls(cache, path, final_path)
            cache.limit_entries()
            return draft

    def add(self, name: str, shape: list[int], dtype: np.dtype[np.generic]) -> Array:
        """A writable array at the end of the file. It raises OSError if there is no room."""
        size = max(math.prod(shape) * dtype.itemsize, 1)  # a map cannot be empty
        page = mmap.ALLOCATIONGRANULARITY
        start = (self._size + page - 1) // page * page
        with self._cache.locked():
            if self._cache.make_room(size, least=size) < size:
                raise OSError(errno.ENOSPC, "The cache has no room for the array.")
            self._file.truncate(start + size)
        reserve(self._file.fileno(), start, size)
        self._size = start + size
        self._places[name] = Place(shape, dtype.str, start)
        return np.ndarray(shape, dtype, mmap.mmap(self._file.fileno(), size, offset=start))

    def publish(self, facts: JsonObject) -> None:
        """Seal the file, and give it the entry's name."""
        write_footer_and_seal(self._file, self._size, self._places, facts)
        self._path.rename(self._final_path)

    def close(self) -> None:
        """Delete the file unless it was published. Arrays that lie in it stay usable."""
        with suppress(OSError):
            if os.path.samestat(self._path.stat(), os.fstat(self._file.fileno())):
                self._path.unlink()
        self._file.close()


class Draft:
    """Hands out arrays in a draft file, or in memory if there is none or once it cannot grow."""

    def __init__(self, file: DraftFile | None) -> None:
        self.file = file
        self.arrays: dict[str, Array] = {}

    def allocate(self, name: str, shape: Sequence[int], dtype: DTypeLike) -> Array:
        """A new array of zeros, which the store will hold under `name`."""
        shape = [int(size) for size in shape]
        dtype = np.dtype(dtype)
        if np.dtype(dtype.str) != dtype or dtype.hasobject:
            raise TypeError(f"The array {name!r} cannot be stored as {dtype}. Use numbers, or the facts.")
        size = math.prod(shape) * dtype.itemsize
        if size > MOST_BYTES:
            raise ValueError(f"An array of shape {shape} is above the limit of {MOST_BYTES >> 30} GiB.")
        if self.file is not None:
            try:
                self.arrays[name] = self.file.add(name, shape, dtype)
                return self.arrays[name]
            except OSError:
                self.close()
        if size > memory_bytes():
            raise ValueError(
                f"An array of shape {shape} takes {size / 1e9:.0f} GB, and fits neither in the cache nor in "
                "memory. Raise UNIDATA_CACHE_GB, or use a part of the data."
            )
        self.arrays[name] = np.zeros(shape, dtype)
        return self.arrays[name]

    def close(self) -> None:
        """Give up the file, so that another process may build the entry."""
        if self.file is not None:
            self.file.close()
            self.file = None
