"""Antialiased resizing, with Pillow's filters."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import cv2
import cykooz_resizer as resizer
import numpy as np

from unidata.support.arguments import whole_number
from unidata.support.types import Array
from unidata.vision.rgb import to_grey

type Size = tuple[int, int]
"""The height and the width, in pixels."""

RESIZER_VERSION = version("cykooz.resizer")
"""For cache keys, since another resizer may give other pixels."""

INTERPOLATIONS = {
    "bilinear": resizer.ResizeAlg.convolution(resizer.FilterType.bilinear),
    "bicubic": resizer.ResizeAlg.convolution(resizer.FilterType.catmull_rom),
    "lanczos": resizer.ResizeAlg.convolution(resizer.FilterType.lanczos3),
    "box": resizer.ResizeAlg.convolution(resizer.FilterType.box),
    "nearest": resizer.ResizeAlg.nearest(),
}
"""The filters, by the names that the `interpolation` option takes."""

MOST_SIDE = 16384
_MOST_CHANNELS = 4  # that the resizer takes at once
_PIXEL_TYPES = {np.dtype(np.uint8): "U8", np.dtype(np.uint16): "U16", np.dtype(np.float32): "F32"}
_SHRINK_FACTORS = (8, 4, 2)  # those that a JPEG decoder offers
_SHRINK_FROM_PIXELS = 8_000_000  # shrinking can cost up to a grey level, which only pays for large photos
_ROOM_TO_ANTIALIAS = 1.6  # how much larger than the result a shrunk image must stay


class Box(NamedTuple):
    """A region of an image. Its borders may lie inside pixels."""

    left: float
    top: float
    width: float
    height: float


def size_of(name: str, value: object) -> Size:
    """The option `name`, which is given as a side or as (height, width)."""
    given = value if isinstance(value, list | tuple) else (value, value)
    if len(given) == 2:
        height, width = (whole_number(name, side) for side in given)
        if max(height, width) <= MOST_SIDE:
            return height, width
    raise ValueError(f"{name}={value!r} is not valid: give a side or (height, width), up to {MOST_SIDE}.")


def resize(image: Array, size: Size, interpolation: str, box: Box | None = None) -> Array:
    """`image`, or only its `box`, at `size`. The result may be read-only."""
    height, width, channels = image.shape
    if box is None and (height, width) == size:
        return image
    if channels > _MOST_CHANNELS:
        parts = np.split(image, range(_MOST_CHANNELS, channels, _MOST_CHANNELS), axis=2)
        return np.concatenate([resize(part, size, interpolation, box) for part in parts], axis=2)

    new_height, new_width = size
    type_name = _PIXEL_TYPES[image.dtype]
    pixel_type = resizer.PixelType[type_name if channels == 1 else f"{type_name}x{channels}"]
    source = resizer.ImageData(width, height, pixel_type, image.tobytes())
    target = resizer.ImageData(new_width, new_height, pixel_type)
    crop_box = None if box is None else resizer.CropBox(*box)
    use_alpha = False  # a fourth channel is a band like any other
    options = resizer.ResizeOptions(INTERPOLATIONS[interpolation], use_alpha, crop_box)
    resizer.Resizer().resize(source, target, options)
    values = np.frombuffer(target.get_buffer(), image.dtype, new_height * new_width * channels)
    return values.reshape(new_height, new_width, channels)


def padded(image: Array, size: Size, colour: tuple[float, ...]) -> Array:
    """`image` in the middle of an area of `size`, which is not smaller than it."""
    height, width, channels = image.shape
    rows, columns = size
    top, left = (rows - height) // 2, (columns - width) // 2
    bottom, right = rows - height - top, columns - width - left
    result = cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=colour)
    return result.reshape(rows, columns, channels)


@dataclass(frozen=True)
class Resizing:
    """The part of preprocessing that is the same in every epoch, and so can be cached.

    Args:
        size: None keeps each image's own.
        mode: "stretch" changes the proportions. "crop" keeps them and covers `size`. "pad" keeps them and fits
            into `size`; the border is left to `Pipeline`, since its colour may have to be fitted first.
        crop_fraction: the image is first brought to `size` divided by this, and its centre is then cut out.
        most_pixels: without a `size`, shrink larger images to this area, keeping their proportions.
        grey: whether to give one channel.
        crop_rounding: how half of an odd margin is rounded: to "even" as in torchvision, or "down".
    """

    size: Size | None = None
    interpolation: str = "bilinear"
    mode: str = "stretch"
    crop_fraction: float = 1.0
    most_pixels: int | None = None
    grey: bool = False
    crop_rounding: str = "even"

    def __call__(self, image: Array) -> Array:
        """The resized image, or `image` itself if nothing is to be done."""
        if self.grey:
            image = to_grey(image)
        height, width = image.shape[:2]
        if self.keeps(height, width):
            return image
        if self.size is None:
            factor = math.sqrt((self.most_pixels or 0) / (height * width))
            return resize(image, (math.ceil(height * factor), math.ceil(width * factor)), self.interpolation)
        rows, columns = self._size_before_crop(height, width, self.size)
        kept = (min(rows, self.size[0]), min(columns, self.size[1]))
        if kept == (rows, columns):
            return resize(image, kept, self.interpolation)
        box = _centre_box((height, width), (rows, columns), kept, self.crop_rounding)
        return resize(image, kept, self.interpolation, box)

    def shrink(self, height: int, width: int) -> int:
        """By how much a decoder may shrink an image first: evenly, and leaving enough to antialias."""
        if self.interpolation == "nearest" or height * width < _SHRINK_FROM_PIXELS:
            return 1
        if self.size:
            side_needed = max(self.size) / self.crop_fraction
            most = min(height, width) / side_needed / _ROOM_TO_ANTIALIAS
        elif self.most_pixels:
            most = math.sqrt(height * width / self.most_pixels)
        else:
            return 1
        for factor in _SHRINK_FACTORS:
            if factor <= most and height % factor == 0 and width % factor == 0:
                return factor
        return 1

    def keeps(self, height: int, width: int) -> bool:
        """Whether an image of this size keeps it."""
        if self.size is None:
            return not self.most_pixels or height * width <= self.most_pixels
        return self.size == (height, width) and self.crop_fraction == 1

    def _size_before_crop(self, height: int, width: int, size: Size) -> Size:
        """With the rounding of torchvision's Resize, and for "pad" with timm's."""
        rows, columns = (int(side / self.crop_fraction + 1e-9) for side in size)
        if self.mode == "pad":
            factor = max(height / rows, width / columns)
            return max(round(height / factor), 1), max(round(width / factor), 1)
        if self.mode == "stretch":
            return rows, columns
        if rows * width >= columns * height:
            return rows, rows * width // height
        return columns * height // width, columns


def _centre_box(original: Size, resized: Size, crop: Size, rounding: str) -> Box:
    """The region that a centre crop shows of the resized image, in the pixels of the original."""
    height, width = original
    rows, columns = resized
    crop_height, crop_width = crop
    whole: Callable[[float], int] = round if rounding == "even" else math.floor
    top = whole((rows - crop_height) / 2) * height / rows
    left = whole((columns - crop_width) / 2) * width / columns
    box_height = min(crop_height * height / rows, height - top)
    box_width = min(crop_width * width / columns, width - left)
    return Box(left, top, box_width, box_height)
