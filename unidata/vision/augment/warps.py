"""The rotations, shears and translations that RandAugment and TrivialAugment choose from, as Pillow defines them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array

_FILTERS = {"nearest": cv2.INTER_NEAREST, "bicubic": cv2.INTER_CUBIC, "lanczos": cv2.INTER_CUBIC}
_REACH = 2  # of the cubic filter, in pixels to either side


class Warp(NamedTuple):
    """For each point of the result, the point of the image that it shows. Both count from the top left corner.

    The image's x is `x_by_x * x + x_by_y * y + x_shift`, and its y is alike.
    """

    x_by_x: float = 1
    x_by_y: float = 0
    x_shift: float = 0
    y_by_x: float = 0
    y_by_y: float = 1
    y_shift: float = 0

    @classmethod
    def rotation(cls, degrees: float, height: int, width: int) -> "Warp":
        """Anticlockwise, about the centre."""
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        x, y = width / 2, height / 2
        return cls(cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y)


class Canvas(NamedTuple):
    """What a warp needs to know of its pipeline."""

    fill: tuple[float, ...] = (0, 0, 0)
    """The colour of what comes into view."""
    interpolation: str = "bilinear"
    flips_columns: bool = False
    """Whether a flip that was listed before the warp is still to be done."""
    flips_rows: bool = False


def warped(image: Array, warp: Warp, canvas: Canvas) -> Array:
    """The image after `warp`. One that is still to be flipped is warped as its mirror image would be."""
    height, width = image.shape[:2]
    x_by_x, x_by_y, x_shift, y_by_x, y_by_y, y_shift = warp
    if canvas.flips_columns:
        x_shift = width - x_by_x * width - x_shift
        y_shift += y_by_x * width
        x_by_y, y_by_x = -x_by_y, -y_by_x
    if canvas.flips_rows:
        y_shift = height - y_by_y * height - y_shift
        x_shift += x_by_y * height
        x_by_y, y_by_x = -x_by_y, -y_by_x
    # OpenCV counts from the centre of the first pixel.
    x_shift += (x_by_x + x_by_y - 1) / 2
    y_shift += (y_by_x + y_by_y - 1) / 2
    interpolation = _FILTERS.get(canvas.interpolation, cv2.INTER_LINEAR)
    # All but rotations only slide each row or each column along itself, which is several times as quick.
    if interpolation != cv2.INTER_NEAREST and x_by_x == y_by_y == 1:
        is_cubic = interpolation == cv2.INTER_CUBIC
        fill = np.array(canvas.fill[: image.shape[2]], image.dtype)
        if y_by_x == y_shift == 0:
            return _slid_rows(np.ascontiguousarray(image), float(x_shift), float(x_by_y), fill, is_cubic)
        if x_by_y == x_shift == 0:
            return _transposed(_slid_rows(_transposed(image), float(y_shift), float(y_by_x), fill, is_cubic))
    matrix = np.array([[x_by_x, x_by_y, x_shift], [y_by_x, y_by_y, y_shift]])
    flags = interpolation | cv2.WARP_INVERSE_MAP
    result = cv2.warpAffine(image, matrix, (width, height), flags=flags, borderValue=canvas.fill)
    return result.reshape(image.shape)


def _transposed(image: Array) -> Array:
    height, width, channels = image.shape
    return cv2.transpose(image).reshape(width, height, channels)


@kernel
def _slid_rows(image: Array, shift: float, shift_by_row: float, fill: Array, is_cubic: bool) -> Array:
    """Row y shows the image's from the column `shift + y * shift_by_row` on, with Pillow's filters."""
    height, width, channels = image.shape
    if len(fill) != channels:
        raise ValueError("The fill needs a value for each channel.")
    half = np.float32(0.5 if image.itemsize == 1 else 0)  # so that bytes are rounded
    lines = image.reshape(height, -1)
    result = np.empty_like(lines)
    filled = np.empty(width * channels, image.dtype)
    for x in range(len(filled)):
        filled[x] = fill[x % channels]
    margin = _REACH * channels
    padded = np.empty(len(filled) + 2 * margin, np.float32)  # a row, with its outermost pixels repeated
    inside = padded[margin:]
    for y in range(height):
        for x in range(len(filled)):
            inside[x] = lines[y, x]
            result[y, x] = filled[x]
        for x in range(margin):
            padded[x] = lines[y, x % channels]
            inside[len(filled) + x] = lines[y, len(filled) - channels + x % channels]

        own_shift = shift + y * shift_by_row
        first = max(math.ceil(-0.5 - own_shift), 0)
        stop = min(math.ceil(width - 0.5 - own_shift), width)
        if first >= stop:
            continue
        whole = math.floor(own_shift)
        part = np.float32(own_shift - whole)
        rest = np.float32(1) - part
        # The cubic filter is the linear one, and a bend that it takes from the next pixel on either side.
        bend = part * rest if is_cubic else np.float32(0)
        weights = (-bend * rest, rest + bend * rest, part + bend * part, -bend * part)
        start = (first + whole - 1) * channels + margin
        far_left, left = padded[start:], padded[start + channels :]
        right, far_right = padded[start + 2 * channels :], padded[start + 3 * channels :]
        out = result[y, first * channels : stop * channels]
        for x in range(len(out)):
            value = (
                weights[0] * far_left[x]
                + weights[1] * left[x]
                + weights[2] * right[x]
                + weights[3] * far_right[x]
            )
            out[x] = min(max(value + half, np.float32(0)), np.float32(255))
    slid: Array = result.reshape(image.shape)
    return slid
