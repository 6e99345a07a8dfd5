"""Pillow images, arrays and tensors as 8-bit RGB, `[height, width, 3]`."""

import numpy as np
from PIL import Image

from unidata import frameworks
from unidata.support.errors import DataError
from unidata.support.types import Array, Tensor

_CHANNEL_COUNTS = (1, 3, 4)  # the lengths by which the channel axis is recognised
_16_TO_8_BITS = 257  # 65535 / 255


def to_rgb(image: Image.Image | Tensor, channels_last: bool = False) -> Array:
    """A Pillow image, an array or a tensor as RGB. Arrays may be grey, channels-last or channels-first."""
    if isinstance(image, Image.Image):
        is_deep = image.mode.startswith(("I", "F"))  # `convert` would clip those to white
        if not is_deep:
            return np.asarray(_pillow_rgb(image))
        is_16_bit = image.mode == "I" and image.format == "PPM"
        image = np.asarray(image, np.uint16 if is_16_bit else None)
    stack = frameworks.to_numpy(image)[None]
    rgb: Array = stack_to_rgb(stack, channels_last, frameworks.framework_of(image))[0]
    return rgb


def _pillow_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "RGB":
        return image
    if image.mode == "P" and "transparency" in image.info:
        image = image.convert("RGBA")  # Pillow warns when such a palette goes straight to RGB
    return image.convert("RGB")


def stack_to_rgb(stack: Array, channels_last: bool = False, origin: str = "numpy") -> Array:
    """Images along the first axis as uint8 `[count, height, width, 3]`; no copy if they are that already.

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
    if stack.shape[3] >= 3:  # colour, perhaps with alpha
        return np.ascontiguousarray(_eight_bit(stack[..., :3]))
    return _eight_bit(stack[..., :1]).repeat(3, axis=3)


def _has_channels_first(stack: Array, origin: str) -> bool:
    if stack.shape[1] not in _CHANNEL_COUNTS:
        return False
    return stack.shape[3] not in _CHANNEL_COUNTS or origin != "numpy"


def _eight_bit(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:  # in either byte order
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
