"""Recycled output memory. A fresh batch-sized array costs more in page faults than filling it does."""

import math
import weakref
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from unidata.parallel.cores import default_threads
from unidata.support.types import Array

WORTH_RECYCLING = 1 << 17
"""Bytes. The allocator reuses smaller blocks by itself."""
_ALIGNMENT = 64


class BufferPool:
    """Hands out arrays, and takes their memory back once no array, view or tensor refers to it."""

    def __init__(self) -> None:
        # A deque needs no lock, so a fork in mid-pass cannot leave one held.
        self._free: deque[Array] = deque(maxlen=4 * (default_threads() + 3))
        # glibc gives freed memory back to the system, to fault it in again for the next image, until it
        # has once freed a large block. This one is never touched, so it costs nothing.
        np.empty(30 << 20, np.uint8)

    def __reduce__(self) -> tuple[object, ...]:
        return BufferPool, ()

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size < WORTH_RECYCLING or np.dtype(dtype).hasobject:
            return np.empty(shape, dtype)
        storage = self._take(size)
        # The memoryview makes `lease`, not `storage`, the base of every later view.
        lease = np.frombuffer(storage.data, dtype)
        weakref.finalize(lease, self._free.append, storage).atexit = False
        return lease.reshape(shape)

    def _take(self, size: int) -> Array:
        for _ in range(len(self._free)):
            try:
                storage = self._free.pop()
            except IndexError:  # another thread took the last one
                break
            if len(storage) == size:
                return storage
            self._free.appendleft(storage)
        fresh = np.empty(size + _ALIGNMENT, np.uint8)
        start = -fresh.ctypes.data % _ALIGNMENT
        return fresh[start : start + size]
