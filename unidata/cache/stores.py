"""A cache entry that is converted from its source files once, and then only mapped.

    | arrays, each on a page border | JSON: their places, and the builder's facts | its length |

A finished entry is sealed by setting its modification time to a checksum of that JSON. Any later write
breaks the seal, without our having to read gigabytes to find out.
"""

import json
import math
import mmap
import os
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from unidata.cache.folder import SUFFIX, Cache, try_lock
from unidata.io.files import stamp
from unidata.support.types import Array

Allocate: TypeAlias = Callable[[str, Sequence[int], DTypeLike], Array]
Build: TypeAlias = Callable[[Allocate], dict[str, Any]]

MOST_BYTES = 1 << 38


class Store:
    """Named read-only arrays, and `facts` in JSON values.

    `build(allocate)` fills arrays that it gets from `allocate(name, shape, dtype)`, and returns the facts.
    They lie in memory instead if there are no `sources`, no cache or no room.
    """

    def __init__(
        self,
        build: Build,
        cache: Cache | None = None,
        label: str = "",
        sources: Sequence[Path] = (),
        key: object = None,
    ) -> None:
        self._recipe = (build, cache, label, sources, key)
        self._stamps = [stamp(str(path)) for path in sources]
        self._open()

    def _open(self) -> None:
        build, cache, label, sources, key = self._recipe
        self._file: FileIO | None = None
        self._arrays: dict[str, Array] = {}
        self.facts: dict[str, Any] = {}
        path = cache.path(label, sources, self._stamps, key) if cache and sources else None
        draft = None
        with suppress(OSError):
            while cache and path and not self._map(cache, path) and not (draft := _Draft.claim(cache, path)):
                time.sleep(0.05)  # another process is building it
        if self._file:
            return
        draft = draft or _Draft(None, None, None)
        try:
            self._require_unchanged()
            self.facts = json.loads(json.dumps(build(draft.allocate)))
            self._require_unchanged()
            self._arrays = draft.arrays
            with suppress(OSError):
                if cache and path and draft.finish(path, self.facts):
                    self._map(cache, path)
        finally:
            draft.discard()
        for array in self._arrays.values():
            array.flags.writeable = False

    def _require_unchanged(self) -> None:
        for path, old in zip(self._recipe[3], self._stamps, strict=True):
            if stamp(str(path)) != old:
                raise RuntimeError(f"{path} has changed since the dataset was opened. Open it again.")

    def _map(self, cache: Cache, path: Path) -> bool:
        if not path.exists():
            return False
        file = cache.open(path)
        with suppress(ValueError):
            view = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            footer = view[-8 - min(int.from_bytes(view[-8:], "little"), 1 << 30) : -8]
            self._seal = (len(view), _seal_of(footer, len(view)))
            if _status(file) == self._seal:
                places, self.facts = json.loads(footer)
                self._arrays = {
                    name: np.ndarray(shape, dtype, view, at) for name, (shape, dtype, at) in places.items()
                }
                self._file = file
                return True
        file.close()
        return False

    @property
    def arrays(self) -> dict[str, Array]:
        """Ask anew for each batch: an entry that was damaged while in use is rebuilt here."""
        if (file := self._file) and _status(file) != self._seal:
            again = object.__new__(Store)
            again.__setstate__(self.__getstate__())
            self.__dict__ = again.__dict__
        return self._arrays

    def __getstate__(self) -> dict[str, Any]:
        if self._file:
            return {"_recipe": self._recipe, "_stamps": self._stamps}
        return {"_file": None, "_arrays": self._arrays, "facts": self.facts}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_recipe" in state:
            self._open()


def _seal_of(footer: bytes, size: int) -> int:
    """A time in nanoseconds: whole, even seconds in the 1980s and 1990s, which any file system can keep."""
    return (400_000_000 + zlib.crc32(footer, size & 0xFFFFFFFF) % 250_000_000 * 2) * 10**9


def _status(file: FileIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


class _Draft:
    """Hands out arrays in a locked file, or in memory once that fails."""

    def __init__(self, cache: Cache | None, path: Path | None, file: FileIO | None) -> None:
        self.cache, self.path, self.file = cache, path, file
        self.arrays: dict[str, Array] = {}
        self.places: dict[str, Any] = {}
        self.size = 0

    @classmethod
    def claim(cls, cache: Cache, final: Path) -> "_Draft | None":
        path = final.with_suffix(f".draft{SUFFIX}")
        with cache.locked():
            with suppress(FileNotFoundError), FileIO(path, "r+") as old:
                if not try_lock(old):
                    return None
                path.unlink()  # left by a process that was killed
            return cls(cache, path, cache.open(path))

    def allocate(self, name: str, shape: Sequence[int], dtype: DTypeLike) -> Array:
        shape, dtype = [int(size) for size in shape], np.dtype(dtype)
        size = math.prod(shape) * dtype.itemsize
        if size > MOST_BYTES:
            raise ValueError(f"An array of shape {shape} is above the limit of {MOST_BYTES >> 30} GiB.")
        view = None
        if self.cache and self.file:
            try:
                view = self._grown(self.cache, self.file, max(size, 1))
                self.places[name] = (shape, dtype.str, self.size - len(view))
            except OSError:
                self.discard()
        if view is None and hasattr(os, "sysconf") and size > os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
            raise ValueError(
                f"An array of shape {shape} takes {size / 1e9:.0f} GB, and fits neither in the cache nor in "
                "memory. Raise UNIDATA_CACHE_GB, or use a part of the data."
            )
        self.arrays[name] = np.ndarray(shape, dtype, view)
        return self.arrays[name]

    def _grown(self, cache: Cache, file: FileIO, size: int) -> mmap.mmap:
        start = -(-self.size // mmap.ALLOCATIONGRANULARITY) * mmap.ALLOCATIONGRANULARITY
        with cache.locked():
            if cache.make_room(size) < size:
                raise OSError("no room")
            file.truncate(start + size)
        if hasattr(os, "posix_fallocate"):  # or a full disk would kill the process at a write to the map
            os.posix_fallocate(file.fileno(), start, size)
        self.size = start + size
        return mmap.mmap(file.fileno(), size, offset=start)

    def finish(self, final: Path, facts: dict[str, Any]) -> bool:
        if not (self.file and self.path):
            return False
        footer = json.dumps([self.places, facts]).encode()
        os.pwrite(self.file.fileno(), footer + len(footer).to_bytes(8, "little"), self.size)
        os.fsync(self.file.fileno())  # the seal must not reach the disk before the data
        os.utime(self.file.fileno(), ns=(time.time_ns(), _seal_of(footer, self.size + len(footer) + 8)))
        self.path.rename(final)
        self.path = None
        return True

    def discard(self) -> None:
        if self.path:
            with suppress(OSError):
                self.path.unlink()
        if self.file:
            self.file.close()
        self.file = self.path = None
