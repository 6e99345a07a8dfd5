"""The colour operations that RandAugment and TrivialAugment choose from, as Pillow defines them.

Each takes `[height, width, 1 or 3]` from 0 to 255, in uint8 or float32, and returns a new image of that kind.
"""

import cv2
import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array
from unidata.vision.rgb import LUMA, rounded

_LEVELS = np.arange(256, dtype=np.float32)
_WHITE = 255
_MIDDLE = 128
_TO_GREY = np.array([LUMA] * 3)
_SAME_COLOURS = np.eye(3)


# Curves: each value becomes another, whatever its neighbours are


def invert(image: Array) -> Array:
    return _WHITE - image


def posterize(image: Array, bits: int) -> Array:
    """Keep the highest `bits` of the eight."""
    dropped = 2 ** (8 - bits) - 1
    kept: Array = image.astype(np.uint8, copy=False) & np.uint8(_WHITE - dropped)
    return kept.astype(image.dtype, copy=False)


def solarize(image: Array, threshold: float) -> Array:
    """Invert the values from `threshold` on."""
    return _solarized(image.ravel(), np.float32(threshold), np.float32(0), True).reshape(image.shape)


def solarize_add(image: Array, amount: int) -> Array:
    """Add `amount` to the darker half of the values."""
    return _solarized(image.ravel(), np.float32(_MIDDLE), np.float32(amount), False).reshape(image.shape)


@kernel
def _solarized(values: Array, threshold: np.float32, added_below: np.float32, inverts_above: bool) -> Array:
    white = np.float32(_WHITE)
    result = np.empty(len(values), values.dtype)
    for place in range(len(values)):
        value = np.float32(values[place])
        above = white - value if inverts_above else value
        result[place] = min(value + added_below, white) if value < threshold else above
    return result


def autocontrast(image: Array) -> Array:
    """Stretch each channel to the whole range."""
    lowest = image.min(axis=0).min(axis=0).tolist()  # by rows first, which NumPy vectorises
    highest = image.max(axis=0).max(axis=0).tolist()
    channels = len(lowest)
    matrix = np.eye(channels, channels + 1)
    for channel, (low, high) in enumerate(zip(lowest, highest, strict=True)):
        if high > low:
            gain = _WHITE / (high - low)
            matrix[channel, channel] = gain
            matrix[channel, channels] = -low * gain
    return cv2.transform(image, matrix).reshape(image.shape)


def equalize(image: Array) -> Array:
    """Flatten each channel's histogram."""
    tables = _equalizing_tables(np.ascontiguousarray(rounded(image)))
    if image.dtype == np.uint8:
        return cv2.LUT(image, tables).reshape(image.shape)
    planes = [
        np.interp(image[..., channel], _LEVELS, tables[0, :, channel]) for channel in range(image.shape[2])
    ]
    return np.dstack(planes).astype(np.float32)


@kernel
def _equalizing_tables(image: Array) -> Array:
    """uint8 `[1, 256, channels]`, as OpenCV takes them."""
    channels = image.shape[2]
    pixels = image.reshape(-1, channels)
    tables = np.empty((1, 256, channels), np.uint8)
    for channel in range(channels):
        counts = np.zeros(256, np.int64)
        for pixel in range(len(pixels)):
            counts[pixels[pixel, channel]] += 1
        darker = counts.cumsum() - counts
        brightest = counts.nonzero()[0][-1]
        step = darker[brightest] // _WHITE
        for level in range(256):
            tables[0, level, channel] = min((darker[level] + step // 2) // step, _WHITE) if step else level
    return tables


# Blends: a factor of 1 changes nothing, and one of 0 takes the quality away


def brightness(image: Array, factor: float) -> Array:
    return cv2.addWeighted(image, factor, image, 0, 0).reshape(image.shape)


def contrast(image: Array, factor: float) -> Array:
    red, green, blue, _ = cv2.mean(image)
    mean_grey = round(red if image.shape[2] == 1 else LUMA @ (red, green, blue))
    return cv2.addWeighted(image, factor, image, 0, (1 - factor) * mean_grey).reshape(image.shape)


def saturation(image: Array, factor: float) -> Array:
    if image.shape[2] == 1:
        return image
    return cv2.transform(image, factor * _SAME_COLOURS + (1 - factor) * _TO_GREY)


def sharpness(image: Array, factor: float) -> Array:
    """The outermost pixels stay as they are."""
    return _sharpened(np.ascontiguousarray(image), np.float32(factor))


@kernel
def _sharpened(image: Array, factor: np.float32) -> Array:
    """A blend with the smoothed image, in which a pixel counts five times and each of its neighbours once."""
    height, width, channels = image.shape
    half = np.float32(0.5 if image.itemsize == 1 else 0)  # so that bytes are rounded
    of_each = (np.float32(1) - factor) / np.float32(13)
    of_itself = factor + np.float32(4) * of_each
    lines = image.reshape(height, -1)
    result = lines.copy()
    columns = np.empty(width * channels, np.float32)  # the sums of three rows
    left, middle, right = columns, columns[channels:], columns[2 * channels :]
    for y in range(1, height - 1):
        for x in range(len(columns)):
            columns[x] = np.float32(lines[y - 1, x]) + np.float32(lines[y, x]) + np.float32(lines[y + 1, x])
        source, out = lines[y, channels:], result[y, channels:]
        for x in range(len(right)):
            value = of_itself * np.float32(source[x]) + of_each * (left[x] + middle[x] + right[x])
            out[x] = min(max(value + half, np.float32(0)), np.float32(_WHITE))
    sharpened: Array = result.reshape(image.shape)
    return sharpened
