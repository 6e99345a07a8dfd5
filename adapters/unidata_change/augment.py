"""The augmentations that only pairs have."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from unidata.plugin import Array, vision

_HALF_TURNS = (None, cv2.ROTATE_180)
_QUARTER_TURNS = (*_HALF_TURNS, cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE)
_MOST_OPENCV_BANDS = 4  # it transposes no more at once
_MOST_HUE_SHIFT = 75  # OpenCV's 8-bit hues run up to 179, and the sum must fit into a byte
_DOWNWARDS = -0.499  # Open-CD cuts fractions off, where OpenCV rounds


@dataclass(frozen=True)
class Rot90(vision.Augmentation):
    """Turn by a random number of quarters. Images that are not square turn by halves."""

    name = "rot90"
    draws = 1
    p: float = 1.0

    def apply(self, image: Array, draws: vision.Draws) -> Array:
        height, width, bands = image.shape
        turns = _QUARTER_TURNS if height == width else _HALF_TURNS
        turn = turns[int(draws[0] * len(turns))]
        if turn is None:
            return image
        if bands > _MOST_OPENCV_BANDS:
            parts = np.split(image, range(_MOST_OPENCV_BANDS, bands, _MOST_OPENCV_BANDS), axis=2)
            return np.dstack([self.apply(part, draws) for part in parts])
        return cv2.rotate(image, turn).reshape(image.shape)

    def apply_to_mask(self, mask: Array, draws: vision.Draws) -> Array:
        return self.apply(mask, draws)


@dataclass(frozen=True)
class ScaleCrop(vision.Augmentation):
    """Scale bicubically by a factor from `scale`, and crop or pad back to the same size at a random place."""

    name = "scale_crop"
    draws = 3
    scale: vision.Range = (1.0, 1.2)
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("scale", 0.1, 10)

    def apply(self, image: Array, draws: vision.Draws) -> Array:
        return self._scaled(image, draws, "bicubic")

    def apply_to_mask(self, mask: Array, draws: vision.Draws) -> Array:
        return self._scaled(mask, draws, "nearest")

    def _scaled(self, image: Array, draws: vision.Draws, interpolation: str) -> Array:
        height, width = image.shape[:2]
        factor = vision.between(self.scale, draws[0])
        # The smaller of the two frames: the shrunk image, or the part of it that is enlarged.
        rows, columns = (max(round(side * min(factor, 1 / factor)), 1) for side in (height, width))
        top = int(draws[1] * (height - rows + 1))
        left = int(draws[2] * (width - columns + 1))
        if factor < 1:
            padded = np.zeros_like(image)
            padded[top : top + rows, left : left + columns] = vision.resize(
                image, (rows, columns), interpolation
            )
            return padded
        # With nothing to antialias, OpenCV is twice as fast.
        method = cv2.INTER_CUBIC if interpolation == "bicubic" else cv2.INTER_NEAREST_EXACT
        part = image[top : top + rows, left : left + columns]
        return cv2.resize(part, (width, height), interpolation=method).reshape(image.shape)


@dataclass(frozen=True)
class PhotometricDistortion(vision.Augmentation):
    """Open-CD's colour changes for 8-bit RGB. Each of the four is made half of the time.

    `brightness` is added, in levels, and `hue` in 180ths of a turn. Contrast comes first or last, at even odds.
    """

    name = "photometric_distortion"
    draws = 9
    brightness: float = 10
    contrast: vision.Range = (0.8, 1.2)
    saturation: vision.Range = (0.8, 1.2)
    hue: float = 10
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_number("brightness", 0, 255)
        self.require_range("contrast", 0, 10)
        self.require_range("saturation", 0, 10)
        self.require_number("hue", 0, _MOST_HUE_SHIFT)

    def apply(self, image: Array, draws: vision.Draws) -> Array:
        if image.dtype != np.uint8 or image.shape[2] != 3:
            raise ValueError(f"{self.name} is for three 8-bit bands. Use color_jitter for these images.")
        offset = _perhaps((-self.brightness, self.brightness), draws[0:2], otherwise=0)
        contrast = _perhaps(self.contrast, draws[2:4], otherwise=1)
        saturation = _perhaps(self.saturation, draws[4:6], otherwise=1)
        hue = math.floor(_perhaps((-self.hue, self.hue), draws[6:8], otherwise=0))
        contrast_comes_first = draws[8] >= 0.5

        image = _scaled(image, 1, offset)
        if contrast_comes_first:
            image = _scaled(image, contrast, 0)
        if saturation != 1 or hue != 0:
            image = _recoloured(image, saturation, hue)
        return image if contrast_comes_first else _scaled(image, contrast, 0)


def _perhaps(bounds: vision.Range, draws: vision.Draws, otherwise: float) -> float:
    chance, amount = draws
    return vision.between(bounds, amount) if chance < 0.5 else otherwise


def _scaled(image: Array, gain: float, offset: float) -> Array:
    if (gain, offset) == (1, 0):
        return image
    return cv2.addWeighted(image, gain, image, 0, offset + _DOWNWARDS)


def _recoloured(image: Array, saturation: float, hue: int) -> Array:
    """OpenCV wraps hues round only from above. So a negative shift is a positive one with red and blue exchanged."""
    there, back = (
        (cv2.COLOR_RGB2HSV, cv2.COLOR_HSV2RGB) if hue >= 0 else (cv2.COLOR_BGR2HSV, cv2.COLOR_HSV2BGR)
    )
    matrix = np.array([[1, 0, 0, abs(hue)], [0, saturation, 0, _DOWNWARDS], [0, 0, 1, 0]])
    return cv2.cvtColor(cv2.transform(cv2.cvtColor(image, there), matrix), back)


@dataclass(frozen=True)
class Swap(vision.Augmentation):
    """Exchange the dates, and their label maps."""

    name = "swap"
    p: float = 0.5
