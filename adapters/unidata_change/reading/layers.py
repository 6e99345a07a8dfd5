"""One role of a source's pairs, such as `before` or `mask`, read by window through the cache."""

import math
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from unidata.plugin import Array, Arrays, Cache, Indices, Records, derive_key, files, rasters, vision
from unidata_change.opening.images import Image
from unidata_change.reading.decoders import DateDecoder, MaskDecoder, all_ignored

_MOST_RECENT_BYTES = 96 << 20


class Layer:
    """An image is decoded and cached whole, or in blocks if it is very large. Each block has a slot."""

    def __init__(
        self,
        images: Sequence[Image | None],
        decode: DateDecoder | MaskDecoder,
        cache: Cache | None,
        is_read_at_random: bool,
    ) -> None:
        self._reads_bare_windows = is_read_at_random and cache is None  # as no block would be used again
        self._images = images
        self._decode = decode
        block_counts = [math.prod(_block_grid(image)) if image else 0 for image in images]
        self._has_blocks = max(block_counts) > 1
        self._first_slot = np.append(0, np.cumsum(block_counts))
        self._row_of_slot = np.repeat(np.arange(len(images)), block_counts)
        self._image_of_slot = [image for row in self._row_of_slot.tolist() if (image := images[row])]

        first_path = self._image_of_slot[0].paths[0]
        folder = os.path.dirname(first_path)
        key = (folder, decode, rasters.VERSIONS, vision.RESIZER_VERSION)
        names = []
        for image, count in zip(images, block_counts, strict=True):
            if image:
                name = image.cache_name
                names += [derive_key(name, block) for block in range(count)]
        label = f"change-{'-'.join(Path(folder).parts[-2:])}"
        slots = np.array(names, np.uint64).view(np.int64)
        self._records = Records(cache, label, key, slots, decode.dtype, files.requests_at_once(first_path))
        self._recent = _RecentBlocks()

    def read(self, rows: list[int], windows: list[rasters.Window]) -> list[Array]:
        """A window of the image at each row. It must lie inside the image, and may be a read-only view."""
        if self._has_blocks:  # one at a time, as the blocks under a window can be far larger than it
            return [self._assembled(row, window) for row, window in zip(rows, windows, strict=True)]
        images = self._whole_images(rows, windows)
        found = []
        for row, window in zip(rows, windows, strict=True):
            if row in images:
                found.append(images[row][window.rows, window.columns])
            else:
                found.append(all_ignored(window))
        return found

    def _whole_images(self, rows: list[int], windows: list[rasters.Window]) -> dict[int, Array]:
        """The decoded image of each row that has one."""
        present = [row for row in dict.fromkeys(rows) if self._images[row]]
        if not present:
            return {}
        are_tiled = any(
            (image := self._images[row]) and image.size != (window.height, window.width)
            for row, window in zip(rows, windows, strict=True)
        )
        return dict(zip(present, self._fetch(self._first_slot[present], are_shared=are_tiled), strict=True))

    def _assembled(self, row: int, window: rasters.Window) -> Array:
        """A window, pasted together from the blocks under it."""
        image = self._images[row]
        if image is None:
            return all_ignored(window)
        if self._reads_bare_windows and image.has_exact_windows:
            return self._decode(image, window)
        block_height, block_width = image.block
        _, blocks_across = _block_grid(image)
        block_columns = _blocks_under(window.left, window.width, block_width)
        assembled = None
        for block_row in _blocks_under(window.top, window.height, block_height):
            slots = self._first_slot[row] + block_row * blocks_across + np.array(block_columns)
            for block_column, block in zip(block_columns, self._fetch(slots, are_shared=True), strict=True):
                top = block_row * block_height - window.top
                left = block_column * block_width - window.left
                if (top, left) == (0, 0) and block.shape[:2] == window.size:
                    return block
                if assembled is None:
                    assembled = np.empty((*window.size, block.shape[2]), block.dtype)
                rasters.paste(block, top, left, assembled)
        return np.asarray(assembled)

    def _fetch(self, slots: Indices, are_shared: bool) -> Arrays:
        """`are_shared` says that other tiles need these blocks too, so it pays to keep them a while."""
        return self._records.fetch(slots, self._stamps, self._recent_block if are_shared else self._block)

    def _stamps(self, slots: Indices) -> Array:
        return np.array([self._stamp(slot) for slot in slots.tolist()])

    def _stamp(self, slot: int) -> int:
        """A number that changes when a file of the slot's image does."""
        return hash(tuple(map(files.stamp, self._image_of_slot[slot].all_files)))

    def _recent_block(self, slot: int) -> Array:
        return self._recent.get((slot, self._stamp(slot)), partial(self._block, slot))

    def _block(self, slot: int) -> Array:
        image = self._image_of_slot[slot]
        height, width = image.size
        block_height, block_width = image.block
        _, blocks_across = _block_grid(image)
        number_in_image = slot - int(self._first_slot[self._row_of_slot[slot]])
        block_row, block_column = divmod(number_in_image, blocks_across)
        top = block_row * block_height
        left = block_column * block_width
        window = rasters.Window(top, left, min(block_height, height - top), min(block_width, width - left))
        return self._decode(image, window)


def _block_grid(image: Image) -> tuple[int, int]:
    """How many blocks the image has down and across."""
    height, width = image.size
    block_height, block_width = image.block
    return math.ceil(height / block_height), math.ceil(width / block_width)


def _blocks_under(start: int, length: int, block_side: int) -> range:
    """The blocks along one axis that a stretch of pixels reaches into."""
    return range(start // block_side, math.ceil((start + length) / block_side))


class _RecentBlocks:
    """The last blocks decoded, for when the cache is off or full."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[Hashable, Array] = OrderedDict()
        self._decoding: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, decode: Callable[[], Array]) -> Array:
        """Threads that want the same block wait for the first, as a block can be a whole scene."""
        # A lock belongs to one process, so a fork cannot leave its child waiting.
        turn = (os.getpid(), key)
        with self._decoding.setdefault(turn, threading.Lock()):
            try:
                block = self._blocks.get(key)
                if block is None:
                    block = decode()
                    self._keep(key, block)
                return block
            finally:
                self._decoding.pop(turn, None)

    def _keep(self, key: Hashable, block: Array) -> None:
        most_blocks = max(1, _MOST_RECENT_BYTES // block.nbytes)
        with suppress(KeyError):  # another thread has made room
            while len(self._blocks) >= most_blocks:
                self._blocks.popitem(last=False)
        self._blocks[key] = block
