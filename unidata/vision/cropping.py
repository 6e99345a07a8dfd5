"""Cropping and resizing an 8-bit image in one call that never holds the GIL, for random resized crops.

It has the filters and the rounding of `resize`, whose library copies each image in and out under the GIL. That
costs little beside decoding, but crops are cut from cached images in every epoch.

Only filtering down the columns vectorises. So the image is filtered, transposed, filtered and transposed back.
"""

import math

import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array
from unidata.vision.resizing import Size, resize

_BILINEAR, _BICUBIC = 1, 2
_RADII = {"bilinear": _BILINEAR, "bicubic": _BICUBIC}
"""How many pixels each filter reaches to either side."""

_WEIGHT_BITS = 14  # the weights are whole numbers, which add up to 2 to this power
_HALF = 1 << (_WEIGHT_BITS - 1)  # so that shifting a sum rounds it
_BYTES_IN_A_WORD = 4


def resized_crop(
    image: Array, top: int, left: int, height: int, width: int, size: Size, interpolation: str
) -> Array:
    """A box of `[height, width, channels]`, at `size`."""
    if image.dtype != np.uint8 or interpolation not in _RADII:
        return resize(image[top : top + height, left : left + width], size, interpolation)
    return _resized_crop(np.ascontiguousarray(image), top, left, height, width, *size, _RADII[interpolation])


@kernel
def _resized_crop(
    image: Array, top: int, left: int, height: int, width: int, rows: int, columns: int, radius: int
) -> Array:
    whole_height, whole_width, channels = image.shape
    if (
        min(top, left) < 0
        or min(height, width) < 1
        or top + height > whole_height
        or left + width > whole_width
    ):
        raise ValueError("A crop must lie inside its image.")
    lines = image.reshape(whole_height, -1)[top : top + height]
    by_column = _transposed(_filtered(lines, left * channels, width * channels, rows, radius))
    padded_rows = by_column.shape[1]
    resized = _filtered(by_column.reshape(width, -1), 0, channels * padded_rows, columns, radius)
    by_row = _transposed(resized.reshape(columns * channels, padded_rows))
    result: Array = by_row[:rows]
    if result.shape[1] > columns * channels:
        result = result[:, : columns * channels].copy()
    return result.reshape(rows, columns, channels)


@kernel
def _weights(old_count: int, new_count: int, radius: int) -> tuple[Array, Array]:
    """For each new line: the first old one that it draws on, and the weights of that and the following ones."""
    scale = old_count / new_count
    stretch = max(scale, 1.0)  # which is what antialiases
    reach = radius * stretch
    taps = math.ceil(2 * reach)
    firsts = np.empty(new_count, np.int64)
    weights = np.empty((new_count, taps), np.int16)
    exact = np.empty(taps)
    for line in range(new_count):
        centre = (line + 0.5) * scale
        first = firsts[line] = max(int(centre - reach + 0.5), 0)
        for tap in range(taps):
            distance = abs(first + tap + 0.5 - centre) / stretch
            if first + tap >= old_count or distance >= radius:
                exact[tap] = 0
            elif radius == _BILINEAR:
                exact[tap] = 1 - distance
            elif distance < 1:  # Catmull-Rom's cubic
                exact[tap] = (1.5 * distance - 2.5) * distance**2 + 1
            else:
                exact[tap] = ((-0.5 * distance + 2.5) * distance - 4) * distance + 2
        factor = (1 << _WEIGHT_BITS) / exact.sum()
        remainder = 0.0  # it is carried along, so that rounding leaves the sum as it is
        for tap in range(taps):
            remainder += exact[tap] * factor
            weights[line, tap] = round(remainder) if exact[tap] else 0
            remainder -= weights[line, tap]
    return firsts, weights


@kernel
def _filtered(lines: Array, start: int, length: int, new_count: int, radius: int) -> Array:
    """`length` values of each of `lines`, from `start` on, resampled to `new_count` lines."""
    firsts, weights = _weights(len(lines), new_count, radius)
    result = np.empty((new_count, length), np.uint8)
    sums = np.empty(length, np.int32)
    for line in range(new_count):
        weight, source = weights[line, 0], lines[firsts[line], start : start + length]
        for x in range(length):
            sums[x] = _HALF + weight * source[x]
        for tap in range(1, weights.shape[1]):
            weight = weights[line, tap]
            if weight != 0:  # which it is beyond the last line
                source = lines[firsts[line] + tap, start : start + length]
                for x in range(length):
                    sums[x] += weight * source[x]
        for x in range(length):
            result[line, x] = min(max(np.int32(sums[x] >> _WEIGHT_BITS), np.int32(0)), np.int32(255))
    return result


@kernel
def _transposed(values: Array) -> Array:
    """Bytes, whose new rows are padded to whole words. Four rows are woven into words, and those are moved."""
    height, width = values.shape
    last = height - 1
    word_count = math.ceil(height / _BYTES_IN_A_WORD)
    result = np.empty((width, word_count), np.uint32)
    woven = np.empty((word_count, width * _BYTES_IN_A_WORD), np.uint8)
    for word in range(word_count):
        first = word * _BYTES_IN_A_WORD
        a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for x in range(width):
            woven[word, 4 * x], woven[word, 4 * x + 1] = values[a, x], values[b, x]
            woven[word, 4 * x + 2], woven[word, 4 * x + 3] = values[c, x], values[d, x]
    words = woven.view(np.uint32)
    for x in range(width):
        for word in range(word_count):
            result[x, word] = words[word, x]
    return result.view(np.uint8)
