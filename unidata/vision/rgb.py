"""Pillow images, arrays and tensors as RGB, `[height, width, 3]`."""

import cv2
import numpy as np
from PIL import Image

from unidata import frameworks
from unidata.support.errors import DataError
from unidata.support.types import Array, Tensor
from unidata.vision.orientation import orientation_of, upright

LUMA = np.array([0.299, 0.587, 0.114])
"""What red, green and blue count for in grey."""

_CHANNEL_COUNTS = (1, 3, 4)  # the lengths by which the channel axis is recognised
_16_TO_8_BITS = 257  # 65535 / 255


def to_rgb(image: Image.Image | Tensor, channels_last: bool = False, *, keep_depth: bool = False) -> Array:
    """A Pillow image, an array or a tensor as upright RGB. Arrays may be grey, channels-last or channels-first.

    The result is uint8. With `keep_depth` it has the values as they are, in uint8, uint16 or float32.
    """
    if isinstance(image, Image.Image):
        return upright(pillow_rgb(image, keep_depth), orientation_of(image))
    stack = frameworks.to_numpy(image)[None]
    rgb: Array = stack_to_rgb(stack, channels_last, frameworks.framework_of(image), keep_depth=keep_depth)[0]
    return rgb


def pillow_rgb(image: Image.Image, keep_depth: bool = False) -> Array:
    """As `to_rgb`, but not turned."""
    if image.mode.startswith(("I", "F")):  # `convert` would clip those to white
        is_16_bit = image.mode == "I" and image.format in ("PPM", "PNG")
        return to_rgb(np.asarray(image, np.uint16 if is_16_bit else None), keep_depth=keep_depth)
    if image.mode == "P" and "transparency" in image.info:
        image = image.convert("RGBA")  # Pillow warns when such a palette goes straight to RGB
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def stack_to_rgb(
    stack: Array, channels_last: bool = False, origin: str = "numpy", *, keep_depth: bool = False
) -> Array:
    """`to_rgb` for images along the first axis. It makes no copy if they are in that form already."""
    colours = colour_channels(stack, channels_last, origin)
    values = _with_depth(colours) if keep_depth else _eight_bit(colours)
    return values.repeat(3, axis=3) if values.shape[3] == 1 else np.ascontiguousarray(values)


def colour_channels(stack: Array, channels_last: bool = False, origin: str = "numpy") -> Array:
    """A view of images along the first axis as `[count, height, width, 1 or 3]`, without alpha.

    `origin` is the framework that they came from. It decides where both ends could be the channels.
    """
    if stack.ndim == 3:
        stack = stack[..., None]
    elif stack.ndim == 4 and not channels_last and _has_channels_first(stack, origin):
        stack = stack.transpose(0, 2, 3, 1)
    if stack.ndim != 4 or stack.shape[3] > 4 or not stack.size:
        raise DataError(
            f"An image must be [height, width], or have 1 to 4 channels first or last, not {stack.shape[1:]}."
        )
    if stack.dtype.kind not in "biuf":
        raise DataError(f"An image must hold numbers, not {stack.dtype}.")
    return stack[..., :3] if stack.shape[3] >= 3 else stack[..., :1]


def to_grey(images: Array) -> Array:
    """`[..., width, 3]` as `[..., width, 1]`, weighed by `LUMA`. Grey images stay as they are."""
    if images.shape[-1] == 1:
        return images
    rows = images.reshape(-1, *images.shape[-2:])
    return cv2.cvtColor(rows, cv2.COLOR_RGB2GRAY).reshape(*images.shape[:-1], 1)


def rounded(image: Array) -> Array:
    """An image with values from 0 to 255 as uint8."""
    return image if image.dtype == np.uint8 else np.rint(image).astype(np.uint8)


def _has_channels_first(stack: Array, origin: str) -> bool:
    if stack.shape[1] not in _CHANNEL_COUNTS:
        return False
    return stack.shape[3] not in _CHANNEL_COUNTS or origin != "numpy"


def _is_16_bit(pixels: Array) -> bool:
    return pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2  # in either byte order


def _with_depth(pixels: Array) -> Array:
    if pixels.dtype in (np.uint8, np.bool_):
        return _eight_bit(pixels)
    if _is_16_bit(pixels):
        return pixels.astype(np.uint16, copy=False)
    if not np.isfinite(pixels).all():
        raise DataError("An image holds NaN or infinity. Replace those values.")
    return pixels.astype(np.float32, copy=False)


def _eight_bit(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    if _is_16_bit(pixels):
        return ((pixels.astype(np.uint32) + _16_TO_8_BITS // 2) // _16_TO_8_BITS).astype(np.uint8)
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind in "bf" and low >= -0.001 and high <= 1.001:  # 0 to 1, but for rounding
        return np.asarray(np.rint(pixels * np.float32(255)), np.uint8)
    if low >= 0 and high <= 255:
        return np.asarray(np.rint(pixels), np.uint8)
    raise DataError(
        f"Pixels of {pixels.dtype} from {low} to {high} have no known range. Give uint8 or uint16, or values "
        "from 0 to 1 or to 255, and leave normalising to preprocess()."
    )
