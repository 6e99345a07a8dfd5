"""The augmentations that only pairs have."""

from dataclasses import dataclass

import cv2
import numpy as np

from unidata.plugin import Array, vision

_HALF_TURNS = (None, cv2.ROTATE_180)
_QUARTER_TURNS = (*_HALF_TURNS, cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE)
_MOST_OPENCV_BANDS = 4  # it transposes no more at once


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
class Swap(vision.Augmentation):
    """Exchange the dates, and their label maps."""

    name = "swap"
    p: float = 0.5
