"""Antialiased resizing, with Pillow's filters."""

import math
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeAlias

import cykooz_resizer as resizer
import numpy as np

from unidata.support.arguments import whole_number
from unidata.support.types import Array

Size: TypeAlias = tuple[int, int]
Box: TypeAlias = tuple[float, float, float, float]

RESIZER_VERSION = version("cykooz.resizer")
MOST_SIDE = 16384
_HEADROOM = 1.6
_SHRINK_FROM = 8_000_000  # pixels; it can cost up to a grey level, which only pays for large photos
INTERPOLATIONS = {
    "bilinear": resizer.ResizeAlg.convolution(resizer.FilterType.bilinear),
    "bicubic": resizer.ResizeAlg.convolution(resizer.FilterType.catmull_rom),
    "lanczos": resizer.ResizeAlg.convolution(resizer.FilterType.lanczos3),
    "box": resizer.ResizeAlg.convolution(resizer.FilterType.box),
    "nearest": resizer.ResizeAlg.nearest(),
}
_PIXEL_TYPES = {np.dtype(np.uint8): "U8", np.dtype(np.uint16): "U16", np.dtype(np.float32): "F32"}


def size_of(name: str, value: Any) -> Size:
    """An option given as a side or as (height, width)."""
    pair = tuple(value) if isinstance(value, list | tuple) else (value, value)
    if len(pair) != 2 or max(whole_number(name, side) for side in pair) > MOST_SIDE:
        raise ValueError(f"{name}={value!r} is not valid: give a side or (height, width), up to {MOST_SIDE}.")
    return int(pair[0]), int(pair[1])


def resize(image: Array, size: Size, interpolation: str, box: Box | None = None) -> Array:
    """`image`, or its `box` (left, top, width, height), at `size`. The result may be read-only."""
    height, width, channels = image.shape
    if box is None and (height, width) == size:
        return image
    if channels > 4:
        parts = (resize(image[..., at : at + 4], size, interpolation, box) for at in range(0, channels, 4))
        return np.concatenate(list(parts), axis=2)
    pixel_type = resizer.PixelType[_PIXEL_TYPES[image.dtype] + (f"x{channels}" if channels > 1 else "")]
    target = resizer.ImageData(size[1], size[0], pixel_type)
    options = resizer.ResizeOptions(INTERPOLATIONS[interpolation], False, box and resizer.CropBox(*box))
    resizer.Resizer().resize(resizer.ImageData(width, height, pixel_type, image.tobytes()), target, options)
    return np.frombuffer(target.get_buffer(), image.dtype, size[0] * size[1] * channels).reshape(*size, -1)


@dataclass(frozen=True)
class Resizing:
    """The part of preprocessing that is the same in every epoch, and so can be cached.

    Args:
        size: None keeps each picture's own.
        crop_fraction: None stretches; otherwise the share of the shorter side that a centre crop keeps.
        most_pixels: shrink larger pictures to this area, keeping their proportions.
    """

    size: Size | None = None
    interpolation: str = "bilinear"
    crop_fraction: float | None = None
    most_pixels: int | None = None

    def __call__(self, image: Array) -> Array:
        height, width = image.shape[:2]
        if self.most_pixels and height * width > self.most_pixels:
            factor = math.sqrt(self.most_pixels / (height * width))
            return resize(image, (math.ceil(height * factor), math.ceil(width * factor)), self.interpolation)
        if self.size is None:
            return image
        return resize(image, self.size, self.interpolation, self._centre(height, width, self.size))

    def shrink(self, height: int, width: int) -> int:
        """By how much a decoder may shrink a picture first: evenly, and leaving enough to antialias."""
        if self.size:
            room = min(height, width) / (max(self.size) / (self.crop_fraction or 1)) / _HEADROOM
        else:
            room = math.sqrt(height * width / self.most_pixels) if self.most_pixels else 1
        even = (
            factor for factor in (8, 4, 2) if factor <= room and not height % factor and not width % factor
        )
        return 1 if self.interpolation == "nearest" or height * width < _SHRINK_FROM else next(even, 1)

    def keeps(self, height: int, width: int) -> bool:
        """Whether a picture of this size comes out as it is."""
        small = not self.most_pixels or height * width <= self.most_pixels
        return small and (
            self.size is None or (self.size == (height, width) and self.crop_fraction in (None, 1))
        )

    def _centre(self, height: int, width: int, size: Size) -> Box | None:
        """The region that torchvision's Resize and then CenterCrop show, with their rounding."""
        if self.crop_fraction is None:
            return None
        rows, columns = (int(side / self.crop_fraction + 1e-9) for side in size)
        if rows * width >= columns * height:
            columns = rows * width // height
        else:
            rows = columns * height // width
        top, left = (
            round((rows - size[0]) / 2) * height / rows,
            round((columns - size[1]) / 2) * width / columns,
        )
        return (
            left,
            top,
            min(size[1] * width / columns, width - left),
            min(size[0] * height / rows, height - top),
        )
