"""`Blocks`: ranges of large remote files, fetched in blocks that the cache keeps."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO

import numpy as np

from unidata.cache.folder import Cache
from unidata.cache.records import Records
from unidata.io import files
from unidata.io.storage.ranges import range_file
from unidata.sampling import randomness
from unidata.support.types import Array

_BLOCK_BYTES = 1 << 20  # about ten photos: few requests, and little that lies beyond a machine's own part


class Blocks:
    """Threads may read at once, and never fetch a block twice. Without room, just the range is fetched."""

    def __init__(self, cache: Cache | None, paths: Sequence[files.Location]) -> None:
        self._paths = paths
        self._sizes = [files.size(path) for path in paths]
        self._stamps = [files.stamp(path) for path in paths]
        counts = [size // _BLOCK_BYTES + 1 for size in self._sizes]
        self._first_slots = np.cumsum([0, *counts]).tolist()
        names = [
            randomness.bits(randomness.derive_key(str(path)), np.arange(count))
            for path, count in zip(paths, counts, strict=True)
        ]
        folder = paths[0].parent
        slots = np.concatenate(names).view(np.int64)
        self.records = Records(
            cache, f"bytes-{folder.name}", str(folder), slots, np.uint8, source_bytes=sum(self._sizes)
        )
        self._locks: dict[int, threading.Lock] = {}

    def open(self, file: int) -> IO[bytes]:
        """The file with this number."""
        return range_file(partial(self.read, file), self._sizes[file])

    def read(self, file: int, start: int, stop: int) -> bytes:
        """A range of the file with this number."""
        first = self._first_slots[file]
        slots = range(first + start // _BLOCK_BYTES, first + (stop - 1) // _BLOCK_BYTES + 1)
        stamps = dict.fromkeys(slots, self._stamps[file])
        blocks = self.records.find(stamps)
        if len(blocks) < len(slots) and not self.records.has_room:
            return files.read_bytes(self._paths[file], start, stop)
        if len(blocks) < len(slots):
            blocks |= self._fetched(
                file, {slot: stamp for slot, stamp in stamps.items() if slot not in blocks}
            )
        pieces = []
        for slot in slots:
            block_start = (slot - first) * _BLOCK_BYTES
            pieces.append(blocks[slot][max(start - block_start, 0) : stop - block_start].data)
        return b"".join(pieces)

    def _fetched(self, file: int, stamps: dict[int, int]) -> dict[int, Array]:
        """In one request, unless another thread is fetching them already."""
        with ExitStack() as locks:
            for slot in stamps:
                locks.enter_context(self._locks.setdefault(slot, threading.Lock()))
            found = self.records.find(stamps)
            missing = [slot for slot in stamps if slot not in found]
            if not missing:
                return found
            start = (missing[0] - self._first_slots[file]) * _BLOCK_BYTES
            stop = min(start + (missing[-1] - missing[0] + 1) * _BLOCK_BYTES, self._sizes[file])
            content = np.frombuffer(files.read_bytes(self._paths[file], start, stop), np.uint8)
            fetched = {slot: content[(slot - missing[0]) * _BLOCK_BYTES :][:_BLOCK_BYTES] for slot in missing}
            self.records.store(fetched, stamps)
            return found | fetched
