"""The colour operations that RandAugment and TrivialAugment choose from, as Pillow defines them.

Each takes `[height, width, 1 or 3]` from 0 to 255, in uint8 or float32, and returns a new image of that kind.
"""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array
from unidata.vision.rgb import LUMA, rounded, to_grey

_LEVELS = np.arange(256, dtype=np.float32)
_WHITE = 255
_MIDDLE = 128
_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13
_UNCHANGED = np.array([[0, 0, 0], [0, 1, 0], [0, 0, 0]], np.float32)
_TO_GREY = np.array([LUMA] * 3)
_SAME_COLOURS = np.eye(3)


# Curves: each value becomes another, whatever its neighbours are


def invert(image: Array) -> Array:
    return _WHITE - image


def posterize(image: Array, bits: int) -> Array:
    """Keep the highest `bits` of the eight."""
    return _through(_posterized, bits, image)


def solarize(image: Array, threshold: float) -> Array:
    """Invert the values from `threshold` on."""
    return _through(_solarized, threshold, image)


def solarize_add(image: Array, amount: int) -> Array:
    """Add `amount` to the darker half of the values."""
    return _through(_lifted, amount, image)


def _posterized(values: Array, bits: float) -> Array:
    step = 2 ** (8 - bits)
    return np.asarray(values // step * step)


def _solarized(values: Array, threshold: float) -> Array:
    return np.where(values < threshold, values, _WHITE - values)


def _lifted(values: Array, amount: float) -> Array:
    return np.where(values < _MIDDLE, values + amount, values)


def _through(curve: Callable[[Array, float], Array], amount: float, image: Array) -> Array:
    if image.dtype != np.uint8:
        return curve(image, amount)
    return cv2.LUT(image, _table(curve, amount)).reshape(image.shape)


@lru_cache(maxsize=1024)
def _table(curve: Callable[[Array, float], Array], amount: float) -> Array:
    return rounded(curve(_LEVELS, amount))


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
    mean_grey = round(cv2.mean(to_grey(image))[0])
    return cv2.addWeighted(image, factor, image, 0, (1 - factor) * mean_grey).reshape(image.shape)


def saturation(image: Array, factor: float) -> Array:
    if image.shape[2] == 1:
        return image
    return cv2.transform(image, factor * _SAME_COLOURS + (1 - factor) * _TO_GREY)


def sharpness(image: Array, factor: float) -> Array:
    """The outermost pixels stay as they are."""
    weights = factor * _UNCHANGED + (1 - factor) * _SMOOTHING
    result = cv2.filter2D(image, -1, weights).reshape(image.shape)
    result[0], result[-1] = image[0], image[-1]
    result[:, 0], result[:, -1] = image[:, 0], image[:, -1]
    return result
