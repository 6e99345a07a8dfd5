"""The last step: one pass from stored pixels to the batch, which flips, shifts, scales and transposes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from unidata.aliases import Array
from unidata.batches import UnevenBatchError
from unidata.context import Context
from unidata.jit import kernel
from unidata.packed import Arrays, Packed


def render(
    pictures: Arrays, moves: Array, scale: Sequence[float], bias: Sequence[float], dtype: DTypeLike, context: Context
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
    values: Array, starts: Array, moves: Array, scale: tuple[np.float32, ...], bias: tuple[np.float32, ...], out: Array
) -> None:
    # A tuple's length is a constant to the compiler, which lets it vectorise the strided reads.
    channels = len(scale)
    count, _, height, width = out.shape
    for i in range(count):
        flip_columns, flip_rows, down, right = moves[i, 0], moves[i, 1], moves[i, 2], moves[i, 3]
        first, last = min(max(-right, 0), width), max(min(width - right, width), 0)
        run = last - first
        column = width - last - right if flip_columns else first + right
        for channel in range(channels):
            factor, offset = scale[channel], bias[channel]
            for y in range(height):
                line, row = out[i, channel, y], y + down
                if run < width or not 0 <= row < height:
                    line[:] = offset
                    if run <= 0 or not 0 <= row < height:
                        continue
                row = height - 1 - row if flip_rows else row
                source = values[starts[i] + (row * width + column) * channels + channel :]
                target = line[first:]
                if flip_columns:
                    for x in range(run):  # unsigned, so that no test for a negative index is compiled in
                        target[np.uint64(run - 1 - x)] = np.float32(source[x * channels]) * factor + offset
                else:
                    for x in range(run):
                        target[x] = np.float32(source[x * channels]) * factor + offset
