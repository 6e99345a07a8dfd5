"""Turning an image upright, as its EXIF orientation says."""

from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from unidata.support.types import Array

_UPRIGHT = 1


class _Turn(NamedTuple):
    """How to bring an image upright: perhaps transpose it, and then go through each axis by its step."""

    transpose: bool
    row_step: int
    column_step: int


_TURN_BY_ORIENTATION = {
    2: _Turn(False, 1, -1),
    3: _Turn(False, -1, -1),
    4: _Turn(False, -1, 1),
    5: _Turn(True, 1, 1),
    6: _Turn(True, 1, -1),
    7: _Turn(True, -1, -1),
    8: _Turn(True, -1, 1),
}


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation that Pillow leaves to its caller. It turns a TIFF itself."""
    if "exif" not in image.info or image.format == "TIFF":
        return _UPRIGHT
    try:
        return int(image.getexif()[ExifTags.Base.Orientation])
    except Exception:  # no such tag, or damaged tags beside sound pixels
        return _UPRIGHT


def upright(pixels: Array, orientation: int) -> Array:
    """`[height, width, channels]` as it is meant to be seen."""
    turn = _TURN_BY_ORIENTATION.get(orientation)
    if turn is None:
        return pixels
    if turn.transpose:
        pixels = pixels.swapaxes(0, 1)
    return np.ascontiguousarray(pixels[:: turn.row_step, :: turn.column_step])
