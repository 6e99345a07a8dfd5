"""Images that can only be read together: those of a row group, or of a compressed tar.

The first that is asked for brings all of them into the cache, or else into memory for a while.
"""

import errno
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from unidata.plugin import Cache, Records, files
from unidata_images.shards.index import Index

_MOST_HELD_BYTES = 1 << 29
_IMAGES_AT_A_TIME = 128

Unpack = Callable[[int], Iterator[tuple[int, bytes]]]
"""Gives the index and the bytes of each image in the group with this number."""


class Groups:
    """Threads may read at once, and only one of them unpacks a group."""

    def __init__(self, index: Index, unpack: Unpack, cache: Cache | None) -> None:
        self._index = index
        self._unpack = unpack
        self.kept = Records(
            cache, "bytes", (), index, np.uint8, source_bytes=sum(map(files.size, index.shards))
        )
        self._locks: dict[int, threading.Lock] = {}
        self._held: OrderedDict[int, tuple[dict[int, bytes], int]] = OrderedDict()
        """The images of the last groups for which the cache had no room, and their size."""
        self._holding = threading.Lock()

    def find(self, image: int, group: int) -> bytes | None:
        """An image's bytes, if its group was unpacked before."""
        held, _ = self._held.get(group, ({}, 0))
        if image in held:
            return held[image]
        found = self.kept.find({image: int(self._index.stamps(np.array([image]))[0])})
        return found[image].tobytes() if found else None

    def lock(self, group: int) -> threading.Lock:
        """Hold it to unpack a group."""
        return self._locks.setdefault(group, threading.Lock())

    def read(self, image: int, group: int) -> bytes:
        """An image's bytes. Its group is unpacked if need be."""
        if (content := self.find(image, group)) is not None:
            return content
        with self.lock(group):
            if (content := self.find(image, group)) is not None:
                return content
            return self._unpacked(image, group)

    def keep(self, images: dict[int, bytes]) -> bool:
        """Put images into the cache, and say whether they found room."""
        if images:
            indices = np.array(list(images))
            stamps = dict(zip(images, self._index.stamps(indices).tolist(), strict=True))
            self.kept.store(
                {image: np.frombuffer(content, np.uint8) for image, content in images.items()}, stamps
            )
        return self.kept.has_room

    def _unpacked(self, image: int, group: int) -> bytes:
        wanted = b""
        unkept: dict[int, bytes] = {}
        unkept_bytes = 0
        images = self._unpack(group)
        while some := dict(islice(images, _IMAGES_AT_A_TIME)):
            wanted = some.get(image, wanted)
            if not self.keep(some):
                unkept |= some
                unkept_bytes += sum(map(len, some.values()))
            if unkept_bytes > _MOST_HELD_BYTES:
                raise OSError(
                    errno.ENOSPC,
                    f"it is compressed together with over {_MOST_HELD_BYTES >> 20} MB of others, for which the cache "
                    "has no room. Raise UNIDATA_CACHE_GB, or write the shards without compression",
                )
        if unkept:
            self._hold(group, unkept, unkept_bytes)
        return wanted

    def _hold(self, group: int, images: dict[int, bytes], size: int) -> None:
        with self._holding:
            self._held[group] = (images, size)
            while sum(size for _, size in self._held.values()) > _MOST_HELD_BYTES:
                self._held.popitem(last=False)
                warnings.warn(
                    f"The shards in {self._index.root} are compressed, and their bytes do not fit in the cache, so "
                    "many are unpacked for each image. Raise UNIDATA_CACHE_GB, or write them without compression.",
                    stacklevel=1,
                )
