"""The last step: one pass from stored pixels to the batch, which flips, shifts, scales and transposes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from unidata.loading.batches import UnevenBatchError
from unidata.loading.context import Context
from unidata.loading.packed import Arrays, Packed
from unidata.support.jit import kernel
from unidata.support.messages import listed
from unidata.support.types import Array

# The columns of `moves`, which has a row for each image. The flips are 0 or 1, and come first. The view then
# shifts by a number of pixels, and what comes into it is black.
FLIP_COLUMNS = 0
FLIP_ROWS = 1
SHIFT_DOWN = 2
SHIFT_RIGHT = 3
SHIFTS = slice(SHIFT_DOWN, SHIFT_RIGHT + 1)
_MOVE_COLUMNS = 4


def no_moves(count: int) -> Array:
    """The `moves` that leave `count` images as they are."""
    return np.zeros((count, _MOVE_COLUMNS), np.int64)


def render(
    images: Arrays,
    moves: Array,
    scale: Sequence[float],
    bias: Sequence[float],
    dtype: DTypeLike,
    context: Context,
) -> Array:
    """`[batch, channels, height, width]` of `pixel * scale + bias`, with each image moved as `moves` says.

    The kernel does not check its indices, so every length that it relies on is checked first.
    """
    packed = _packed(images, context)
    height, width, channels = _common_shape(packed)
    if len(scale) != channels or len(bias) != channels:
        raise ValueError(
            f"The images have {channels} channels, but there are {len(scale)} scales and {len(bias)} biases to "
            "normalise them. Give a mean and a std for each channel, or load the state of data with these channels."
        )
    if moves.shape != (len(packed), _MOVE_COLUMNS) or moves.dtype != np.int64:
        raise ValueError(
            f"moves must be int64[{len(packed)}, {_MOVE_COLUMNS}], not {moves.dtype}{list(moves.shape)}."
        )
    out = context.empty((len(packed), channels, height, width), dtype)
    values = packed.values.view()
    values.flags.writeable = False  # one compiled kernel then serves maps and memory alike
    _render(values, packed.starts, moves, tuple(map(np.float32, scale)), tuple(map(np.float32, bias)), out)
    return out


def _packed(images: Arrays, context: Context) -> Packed:
    if not len(images):
        raise ValueError("A batch needs at least one image.")
    if isinstance(images, Packed):
        if images.values.ndim != 1 or images.starts.ndim != 1 or images.shapes.shape != (len(images), 3):
            raise ValueError("Packed images need flat values, and one start and three sizes for each image.")
        return images
    dtype = images[0].dtype
    for image in images:
        if image.ndim != 3:
            raise ValueError(f"An image must be [height, width, channels], not {list(image.shape)}.")
        if image.dtype != dtype:  # packing copies bytes, which would be read as the first one's dtype
            dtypes = listed([str(dtype), str(image.dtype)])
            raise ValueError(f"The images of a batch differ in dtype: {dtypes}. Convert them to one.")
    return Packed.of(images, context)


def _common_shape(packed: Packed) -> list[int]:
    first: list[int] = packed.shapes[0].tolist()
    others = packed.shapes[(packed.shapes != first).any(axis=1)]
    if not len(others):
        return first
    height, width, channels = first
    other_height, other_width, other_channels = others[0].tolist()
    if channels != other_channels:
        raise ValueError(
            f"The images of a batch differ in channels: {channels} and {other_channels}. Give them the same ones."
        )
    raise UnevenBatchError(
        f"The images of a batch differ in size: {height} x {width} and {other_height} x {other_width}. "
        "Give preprocess() an image_size, or use batch_size=1."
    )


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
    channels = len(scale)
    unsigned = np.uint64
    count, _, height, width = out.shape
    planes = np.empty((channels, width), values.dtype)  # one row of the output, before it is scaled
    for i in range(count):
        if not 0 <= starts[i] <= len(values) - height * width * channels:  # here, where it costs nothing
            raise ValueError("A packed image starts or ends outside the values that hold it.")
        flip_columns = moves[i, FLIP_COLUMNS]
        flip_rows = moves[i, FLIP_ROWS]
        # A shift by the image's own size leaves only black, and so does any larger one.
        down = min(max(moves[i, SHIFT_DOWN], -height), height)
        right = min(max(moves[i, SHIFT_RIGHT], -width), width)
        # The output's columns from `first` up to `stop` show the image, from its column `source_column` on.
        first = max(-right, 0)
        stop = min(width - right, width)
        source_column = width - stop - right if flip_columns else first + right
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
