"""The last step: one pass from stored pixels to the batch, which flips, shifts, scales, erases and mixes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from unidata.loading.batches import UnevenBatchError
from unidata.loading.context import Context
from unidata.loading.packed import Arrays, Packed
from unidata.support.messages import listed
from unidata.support.types import Array, Indices
from unidata.vision import render_kernels
from unidata.vision.render_kernels import SHIFT_DOWN, SHIFT_RIGHT

SHIFTS = slice(SHIFT_DOWN, SHIFT_RIGHT + 1)
_MOVE_COLUMNS = 4
_WHITE = np.float32(255)


class Holes(NamedTuple):
    """What is erased in each image."""

    boxes: Array
    seeds: Array
    values: Array
    """float32. Each erased value becomes one of these, picked at random."""

    @classmethod
    def none(cls, count: int) -> "Holes":
        return cls(np.zeros((count, 4), np.int64), np.zeros(count, np.uint64), np.zeros(1, np.float32))


class Blends(NamedTuple):
    """How each image of a batch is mixed. Both of a pair have the same box and weight."""

    partners: Indices
    """As in `Pairs`."""
    boxes: Array
    weights: Array
    """float32: that of the partner, inside the box."""

    @classmethod
    def none(cls, count: int) -> "Blends":
        return cls(np.arange(count), np.zeros((count, 4), np.int64), np.zeros(count, np.float32))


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
    channels_last: bool = False,
    holes: Holes | None = None,
    blends: Blends | None = None,
) -> Array:
    """`[batch, channels, height, width]` of `pixel * scale + bias`, with each image moved as `moves` says.

    With `blends`, the batch has only the images that those are for, and the rest are partners. The kernels do not
    check their indices, so every length that they rely on is checked first.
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
    values = packed.values.view()
    values.flags.writeable = False  # one compiled kernel then serves maps and memory alike
    inputs = (values, packed.starts, moves, tuple(map(np.float32, scale)), tuple(map(np.float32, bias)))
    count = len(packed) if blends is None else len(blends.partners)
    shape = (count, 1, height, width * channels) if channels_last else (count, channels, height, width)
    out = context.empty(shape, dtype)

    if holes is None and blends is None:
        write = render_kernels.write_pixels if channels_last else render_kernels.write_planes
        write(*inputs, out)
    else:
        hole_boxes, seeds, fills = holes or Holes.none(len(packed))
        partners, blend_boxes, weights = blends or Blends.none(count)
        if len(seeds) != len(packed) or not 0 <= partners.min() <= partners.max() < len(packed):
            raise ValueError("Each image needs a hole, and a partner among the images.")
        per_pixel = channels if channels_last else 1
        is_bytes = out.dtype == np.uint8  # those are worked out as floats, with white for a value of 1
        floats = context.empty(shape, np.float32) if is_bytes else out
        if is_bytes:
            fills = fills * _WHITE
        hole_boxes = _in_rows(hole_boxes, len(packed), shape, per_pixel)
        blend_boxes = _in_rows(blend_boxes, count, shape, per_pixel)
        render_kernels.write_erased_and_blended(
            *inputs, (hole_boxes, seeds, fills), (partners, blend_boxes, weights), floats
        )
        if is_bytes:
            np.rint(floats.clip(0, _WHITE, out=floats), out=out, casting="unsafe")
    return out.reshape(count, height, width, channels) if channels_last else out


def _in_rows(boxes: Array, count: int, shape: Sequence[int], per_pixel: int) -> Array:
    """`count` boxes of pixels, in the values of the rows of an output of `shape`."""
    scaled: Array = boxes * (1, per_pixel, 1, per_pixel)
    corners, sides = scaled[:, :2], scaled[:, 2:]
    if len(boxes) != count or scaled.min() < 0 or (corners + sides > shape[2:]).any():
        raise ValueError("Each image needs a box that lies inside it.")
    return scaled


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
        "Give preprocess() an image_size, or use batch_size=1 with no mixing."
    )
