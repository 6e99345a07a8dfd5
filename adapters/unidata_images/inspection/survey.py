"""One pass over every image, which keeps what `check` needs of each."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from unidata.plugin import Array, Indices, duplicates, files, thread_map, tracked, vision
from unidata_images.reading.sources import Preview, Source

_IMAGES_AT_A_TIME = 32
_TINY_UP_TO = 64 * 64  # pixels
_MOST_BLANK_SPREAD = 0.02  # of the brightest value, which leaves room for JPEG's ripples


class Survey:
    """The arrays have a row for each image. Those of unreadable images are zero."""

    def __init__(self, source: Source) -> None:
        count = len(source)
        self.preview: Callable[[int], Preview] = source.previewer(duplicates.LEAST_SIDE_TO_READ)
        self.faults: dict[int, str] = {}
        """Why the unreadable images are so, by their index."""
        self.thumbnails = np.zeros((count, duplicates.SIDE, duplicates.SIDE), np.uint8)
        self.sizes = np.zeros((count, 2), np.int64)
        self.brightest = np.zeros(count, np.float32)
        """The highest value, on the scale of 0 to 255."""
        self.is_blank = np.zeros(count, bool)
        self.is_deep = np.zeros(count, bool)
        """Whether it has more than 8 bits."""

        chunks = np.split(np.arange(count), range(_IMAGES_AT_A_TIME, count, _IMAGES_AT_A_TIME))
        first = self._look_at(chunks[0])
        done = chain([first], thread_map(self._look_at, chunks[1:], _threads_for(source, self.sizes[first])))
        for _ in tracked(done, "Reading the images", count, len):
            pass

    def _look_at(self, chunk: Indices) -> Indices:
        shown: dict[int, Array] = {}
        for index in chunk.tolist():
            try:
                pixels, self.sizes[index] = self.preview(index)
            except vision.UnreadableImageError as error:
                self.faults[index] = error.reason
                continue
            self.is_deep[index] = pixels.dtype != np.uint8
            self.brightest[index] = pixels.max()
            self.is_blank[index] = _is_blank(pixels, self.brightest[index])
            if not self.is_blank[index]:
                shown[index] = vision.resize(pixels, (duplicates.SIDE, duplicates.SIDE), "box")
        if shown:
            self.thumbnails[list(shown)] = duplicates.thumbnails_of(list(shown.values()))
        return chunk


def _threads_for(source: Source, sizes: Array) -> int | None:
    """Tiny images are decoded so quickly that threads would spend their time passing the GIL around."""
    if remote_threads := max(map(files.requests_at_once, source.folders), default=0):
        return remote_threads
    return 0 if np.median(sizes.prod(axis=1)) <= _TINY_UP_TO else None


def _is_blank(pixels: Array, brightest: float) -> bool:
    """Whether it has one colour throughout. Two pixels disprove that for most images."""
    most_spread = _MOST_BLANK_SPREAD * brightest
    height, width, _ = pixels.shape
    if abs(pixels.item(0, 0, 0) - pixels.item(height // 2, width // 2, 0)) > most_spread:
        return False
    return all(np.ptp(channel) <= most_spread for channel in np.moveaxis(pixels, 2, 0))
