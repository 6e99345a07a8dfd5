"""Sending a memory-mapped array to another process by its file's name, rather than by its content."""

import mmap
import os
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from unidata.support.types import Array


class SharedArray:
    """Holds `array`. If that lies in a mapped file, a pickle of this only says where."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self._location = _location_of(array)

    def __reduce__(self) -> tuple[object, ...]:
        location = self._location
        if location is None or _inode(location.path) != location.inode:  # deleted or replaced since
            return SharedArray, (self.array,)
        return _mapped_again, (location,)


class _Location(NamedTuple):
    path: str
    inode: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[np.generic]


def _location_of(array: Array) -> _Location | None:
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if not isinstance(owner, np.memmap) or not isinstance(owner.base, mmap.mmap):
        return None
    if owner.filename is None or owner.mode == "c":  # a copy-on-write map may differ from its file
        return None
    path = os.fspath(owner.filename)
    inode = _inode(path)
    if inode is None:
        return None
    offset = owner.offset + array.ctypes.data - owner.ctypes.data
    return _Location(path, inode, offset, array.shape, array.strides, array.dtype)


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _mapped_again(location: _Location) -> SharedArray:
    file = np.memmap(location.path, np.uint8, "r")
    return SharedArray(np.ndarray(location.shape, location.dtype, file, location.offset, location.strides))


def reserve(descriptor: int, start: int, size: int) -> None:
    """Claim disk space, or raise OSError. On a full disk, a write to a map would kill the process."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, start, size)


def temporary_zeros(length: int, dtype: DTypeLike) -> Array:
    """An array in a temporary file, or in memory if the disk has no room."""
    import tempfile  # which is slow to import

    count = max(length, 1)  # a map cannot be empty
    try:
        with tempfile.TemporaryFile() as file:
            reserve(file.fileno(), 0, count * np.dtype(dtype).itemsize)
            return np.asarray(np.memmap(file, dtype, "r+", shape=count))[:length]
    except OSError:
        return np.zeros(length, dtype)
