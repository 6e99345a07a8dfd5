"""An array or a tensor of images as a source."""

from contextlib import suppress
from typing import Any

import numpy as np

from unidata.plugin import (
    Array,
    Cache,
    DataError,
    Indices,
    JsonObject,
    Packed,
    SharedArray,
    Tensor,
    digest,
    framework_of,
    to_numpy,
    vision,
)
from unidata_images.labels.class_map import Labels
from unidata_images.reading.pixel_range import EIGHT_BITS, SIXTEEN_BITS, Extremes, PixelRange
from unidata_images.reading.sources import Images, Reader, Source, read_only

_WITHIN_AN_IMAGE = (1, 2, 3)


class InMemory(Source):
    """An array or a tensor of images. Only uint8 in another form than `[count, height, width, 3]` is copied."""

    def __init__(self, images: Tensor, labels: Labels) -> None:
        super().__init__()
        given = to_numpy(images)
        self._stack = _held(given, framework_of(images))
        # A memory map travels to other processes as its file's name, even if each must then convert it.
        self._is_mapped = _is_mapped(given)
        self._to_pickle = SharedArray(given if self._is_mapped else self._stack)
        self._labels = labels

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stack"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        array = self._to_pickle.array
        self._stack = _held(array, "numpy") if self._is_mapped else read_only(array)

    def __len__(self) -> int:
        return len(self._stack)

    @property
    def labels(self) -> Labels:
        return self._labels

    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        stack = self._stack
        _, height, width, _ = stack.shape
        keeps_size = resizing.keeps(height, width)
        if self.is_eight_bit() and keeps_size and not resizing.grey:
            return lambda indices: Images(Packed.rows(stack, indices))
        if self.is_eight_bit() and not keeps_size:
            return lambda indices: Images([resizing(stack[index]) for index in indices])

        # Whole numbers from 0 to 255 are 8-bit images in a wider type.
        are_bytes = stack.dtype.kind in "iu" and self.pixel_range == EIGHT_BITS

        def read(indices: Indices) -> Images:
            chosen = stack[indices].astype(np.uint8) if are_bytes else stack[indices]
            rgb = vision.stack_to_rgb(chosen, channels_last=True, keep_depth=True)
            if keeps_size:
                images = vision.to_grey(rgb) if resizing.grey else rgb
                return Images(Packed.rows(self._grey_levels(images), np.arange(len(images))))
            return Images([self._grey_levels(resizing(image)) for image in rgb])

        return read

    def identity(self) -> JsonObject:
        pixels = self._stack
        with suppress(DataError):  # state files know images by their 8 bits, wherever the values allow that
            pixels = vision.stack_to_rgb(pixels, channels_last=True)
        return self._identity_with({"shape": pixels.shape, "pixels": digest(pixels)})

    def is_eight_bit(self) -> bool:
        return bool(self._stack.dtype == np.uint8)

    def _extremes(self) -> Extremes | None:
        stack = self._stack
        if stack.dtype.name in ("uint8", "uint16"):
            return None
        lowest, highest = stack.min(axis=_WITHIN_AN_IMAGE), stack.max(axis=_WITHIN_AN_IMAGE)
        faulty = np.flatnonzero(~np.isfinite(lowest) | ~np.isfinite(highest))
        if len(faulty):
            raise DataError(f"Image {faulty[0]} holds NaN or infinity. Replace those values.")
        return Extremes(lowest, highest, are_whole=stack.dtype.kind != "f")

    def _range_of_types(self) -> PixelRange:
        return EIGHT_BITS if self.is_eight_bit() else SIXTEEN_BITS


def _held(images: Array, framework: str) -> Array:
    """8-bit images as RGB, ready for a batch. Deeper ones stay where they are, and are converted when read."""
    stack = vision.colour_channels(images, origin=framework)
    if stack.dtype in (np.uint8, np.bool_):
        stack = vision.stack_to_rgb(stack, channels_last=True)
    return read_only(stack)


def _is_mapped(array: Array) -> bool:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return isinstance(array, np.memmap)
