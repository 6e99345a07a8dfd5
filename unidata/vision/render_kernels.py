"""The compiled loops behind `render`. They do not check their indices.

All of them write `[images, planes, height, row]`. That has a plane for each channel or, with the channels
last, one plane whose rows hold whole pixels.
"""

import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array

# The columns of `moves`, which has a row for each image. The flips are 0 or 1, and come first. The view then
# shifts by a number of pixels, and what comes into it is black.
FLIP_COLUMNS = 0
FLIP_ROWS = 1
SHIFT_DOWN = 2
SHIFT_RIGHT = 3

# Both are from SplitMix64.
_NOISE_STEP = np.uint64(0x9E3779B97F4A7C15)
_NOISE_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)

# A tuple's length is a constant to the compiler, and unsigned indices need no test for a negative one. Both let
# it vectorise the inner loops.
ByChannel = tuple[np.float32, ...]


@kernel
def _window(move: Array, height: int, width: int) -> tuple[int, int, int, int]:
    """The shift down; the output's columns that show the image, from and up to; and the image's first one there."""
    # A shift by the image's own size leaves only black, and so does any larger one.
    down = min(max(move[SHIFT_DOWN], -height), height)
    right = min(max(move[SHIFT_RIGHT], -width), width)
    first = max(-right, 0)
    stop = min(width - right, width)
    source_column = width - stop - right if move[FLIP_COLUMNS] else first + right
    return down, first, stop, source_column


@kernel
def _require_inside(values: Array, start: int, size: int) -> None:
    if not 0 <= start <= len(values) - size:  # here, where it costs nothing
        raise ValueError("A packed image starts or ends outside the values that hold it.")


@kernel
def write_planes(
    values: Array, starts: Array, moves: Array, scale: ByChannel, bias: ByChannel, out: Array
) -> None:
    """Flip, shift and scale each image, with the channels first."""
    channels = len(scale)
    unsigned = np.uint64
    count, _, height, width = out.shape
    planes = np.empty((channels, width), values.dtype)  # one row of the output, before it is scaled
    for i in range(count):
        _require_inside(values, starts[i], height * width * channels)
        flip_columns = moves[i, FLIP_COLUMNS]
        flip_rows = moves[i, FLIP_ROWS]
        down, first, stop, source_column = _window(moves[i], height, width)
        planes[:] = 0
        for y in range(height):
            source_row = height - 1 - y - down if flip_rows else y + down
            start = starts[i] + (source_row * width + source_column) * channels
            if not 0 <= source_row < height:
                planes[:] = 0
            elif flip_columns:
                for x in range(stop - first):
                    for c in range(channels):
                        planes[c, unsigned(stop - 1 - x)] = values[unsigned(start + x * channels + c)]
            else:
                for x in range(stop - first):
                    for c in range(channels):
                        planes[c, unsigned(first + x)] = values[unsigned(start + x * channels + c)]
            for c in range(channels):
                factor, offset = scale[c], bias[c]
                for x in range(width):
                    out[i, c, y, x] = np.float32(planes[c, x]) * factor + offset


@kernel
def write_pixels(
    values: Array, starts: Array, moves: Array, scale: ByChannel, bias: ByChannel, out: Array
) -> None:
    """Flip, shift and scale each image, with the channels last."""
    channels = len(scale)
    unsigned = np.uint64
    count, _, height, row_length = out.shape
    width = row_length // channels
    row = np.empty(row_length, values.dtype)  # one row of the output, before it is scaled
    factors, offsets = np.empty(row_length, np.float32), np.empty(row_length, np.float32)
    for place in range(row_length):
        factors[place], offsets[place] = scale[place % channels], bias[place % channels]
    for i in range(count):
        _require_inside(values, starts[i], height * row_length)
        down, first, stop, source_column = _window(moves[i], height, width)
        row[:] = 0
        for y in range(height):
            source_row = height - 1 - y - down if moves[i, FLIP_ROWS] else y + down
            start = starts[i] + (source_row * width + source_column) * channels
            if not 0 <= source_row < height:
                row[:] = 0
            elif moves[i, FLIP_COLUMNS]:
                for x in range(stop - first):
                    for c in range(channels):
                        row[unsigned((stop - 1 - x) * channels + c)] = values[
                            unsigned(start + x * channels + c)
                        ]
            else:
                for place in range((stop - first) * channels):
                    row[unsigned(first * channels + place)] = values[unsigned(start + place)]
            for place in range(row_length):
                out[i, 0, y, place] = np.float32(row[place]) * factors[place] + offsets[place]


@kernel
def write_erased_and_blended(
    values: Array,
    starts: Array,
    moves: Array,
    scale: ByChannel,
    bias: ByChannel,
    holes: tuple[Array, Array, Array],
    blends: tuple[Array, Array, Array],
    out: Array,
) -> None:
    """Write and erase both images of a pair, and blend them while they are still in the CPU's cache.

    Boxes count in the values of a row here, and not in pixels.
    """
    hole_boxes, seeds, fills = holes
    partners, blend_boxes, weights = blends
    count = len(out)
    outsider = np.empty_like(out[:1])  # for a partner that lies outside the batch

    def write(row: int, target: Array) -> None:
        if target.shape[1] == len(scale):
            write_planes(values, starts[row : row + 1], moves[row : row + 1], scale, bias, target)
        else:
            write_pixels(values, starts[row : row + 1], moves[row : row + 1], scale, bias, target)
        _erase(target[0], hole_boxes[row], seeds[row], fills)

    for row in range(count):
        partner = partners[row]
        if partner < row:  # it was done with that one
            continue
        write(row, out[row : row + 1])
        if partner != row:
            other = out[partner : partner + 1] if partner < count else outsider
            write(partner, other)
            _blend(out[row], other[0], blend_boxes[row], weights[row])


@kernel
def _erase(image: Array, box: Array, seed: np.uint64, fills: Array) -> None:
    """Each value in the box becomes one of `fills`, by a hash of its place that is the same in both layouts."""
    top, left, height, width = box
    planes, _, row_length = image.shape
    for plane in range(planes):
        for y in range(top, top + height):
            row = image[plane, y, left : left + width]
            for x in range(width):
                place = (y * row_length + left + x) * planes + plane
                word = (seed + np.uint64(place)) * _NOISE_STEP
                word = (word ^ (word >> np.uint64(32))) * _NOISE_MULTIPLIER
                row[x] = fills[((word >> np.uint64(32)) * np.uint64(len(fills))) >> np.uint64(32)]


@kernel
def _blend(one: Array, other: Array, box: Array, weight: np.float32) -> None:
    """Inside the box, each of the two takes `weight` of the other."""
    top, left, height, width = box
    kept = np.float32(1) - weight
    for plane in range(len(one)):
        for y in range(top, top + height):
            first = one[plane, y, left : left + width]
            second = other[plane, y, left : left + width]
            for x in range(width):
                first[x], second[x] = (
                    kept * first[x] + weight * second[x],
                    kept * second[x] + weight * first[x],
                )
