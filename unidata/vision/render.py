"""The last step: one pass from stored pixels to the batch, which flips, shifts, scales and transposes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from unidata.loading.batches import UnevenBatchError
from unidata.loading.context import Context
from unidata.loading.packed import Arrays, Packed
from unidata.support.jit import kernel
from unidata.support.types import Array


def render(
    pictures: Arrays,
    moves: Array,
    scale: Sequence[float],
    bias: Sequence[float],
    dtype: DTypeLike,
    context: Context,
) -> Array:
    """`[batch, channels, height, width]` of `pixel * scale + bias`.

    `moves` is int64 `[batch, 4]`: flip the columns, flip the rows, and then shift the view down and right.
    What comes into view is black.
    """
    packed = Packed.of(pictures, context)
    height, width, channels = first = packed.shapes[0].tolist()
    if len(others := packed.shapes[(packed.shapes != first).any(axis=1)]):
        raise UnevenBatchError(
            f"The images of a batch differ in size: {height} x {width} and {others[0][0]} x {others[0][1]}. "
            "Give preprocess() an image_size, or use batch_size=1."
        )
    out = context.empty((len(packed), channels, height, width), dtype)
    values = packed.values.view()
    values.flags.writeable = False  # one compiled kernel then serves maps and memory alike
    _render(values, packed.starts, moves, tuple(map(np.float32, scale)), tuple(map(np.float32, bias)), out)
    return out


@kernel
def _render(
    values: Array,
    starts: Array,
    moves: Array,
    scale: tuple[np.float32, ...],
    bias: tuple[np.float32, ...],
    out: Array,
) -> None:
    # A tuple's length is a constant to the compiler, and unsigned indices need no test for a negative
    # one. Both let it vectorise the inner loops.
    channels, unsigned = len(scale), np.uint64
    count, _, height, width = out.shape
    planes = np.empty((channels, width), values.dtype)
    for i in range(count):
        flip_columns, flip_rows, down, right = moves[i, 0], moves[i, 1], moves[i, 2], moves[i, 3]
        first, last = max(-right, 0), min(width - right, width)
        column = width - last - right if flip_columns else first + right
        planes[:] = 0
        for y in range(height):
            row = height - 1 - y - down if flip_rows else y + down
            start = starts[i] + (row * width + column) * channels
            if not 0 <= row < height:
                planes[:] = 0
            elif flip_columns:
                for x in range(last - first):
                    for c in range(channels):
                        planes[c, unsigned(last - 1 - x)] = values[unsigned(start + x * channels + c)]
            else:
                for x in range(last - first):
                    for c in range(channels):
                        planes[c, unsigned(first + x)] = values[unsigned(start + x * channels + c)]
            for c in range(channels):
                factor, offset = scale[c], bias[c]
                for x in range(width):
                    out[i, c, y, x] = np.float32(planes[c, x]) * factor + offset
