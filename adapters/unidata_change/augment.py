"""The augmentations that only pairs have."""

from dataclasses import dataclass

import cv2
import numpy as np

from unidata.aliases import Array
from unidata.vision.augment import Augmentation, Draws, Range, between
from unidata.vision.resize import resize
from unidata.vision.tiff import paste


@dataclass(frozen=True)
class Rot90(Augmentation):
    """Turn by a random number of quarters. Pictures that are not square turn by halves."""

    name = "rot90"
    draws = 1
    p: float = 1.0

    def apply(self, image: Array, draws: Draws) -> Array:
        turns = (None, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE)
        turn = turns[int(draws[0] * (4 if image.shape[0] == image.shape[1] else 2))]
        if turn is None:
            return image
        if image.shape[2] > 4:  # beyond what OpenCV transposes
            return np.dstack(
                [self.apply(image[..., at : at + 4], draws) for at in range(0, image.shape[2], 4)]
            )
        return cv2.rotate(image, turn).reshape(image.shape)

    def apply_to_mask(self, mask: Array, draws: Draws) -> Array:
        return self.apply(mask, draws)


@dataclass(frozen=True)
class ScaleCrop(Augmentation):
    """Scale bicubically by a factor from `scale`, and crop or pad back to the same size at a random place."""

    name = "scale_crop"
    draws = 3
    scale: Range = (1.0, 1.2)
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("scale", 0.1, 10, pair=True)

    def apply(self, image: Array, draws: Draws) -> Array:
        return self._scaled(image, draws, "bicubic")

    def apply_to_mask(self, mask: Array, draws: Draws) -> Array:
        return self._scaled(mask, draws, "nearest")

    def _scaled(self, image: Array, draws: Draws, interpolation: str) -> Array:
        (height, width), factor = image.shape[:2], between(self.scale, draws[0])
        rows, columns = max(round(height * factor), 1), max(round(width * factor), 1)
        top, left = int(draws[1] * (abs(rows - height) + 1)), int(draws[2] * (abs(columns - width) + 1))
        if factor < 1:
            padded = np.zeros_like(image)
            paste(resize(image, (rows, columns), interpolation), top, left, padded)
            return padded
        # With nothing to antialias, OpenCV is twice as fast.
        method = cv2.INTER_CUBIC if interpolation == "bicubic" else cv2.INTER_NEAREST_EXACT
        scaled = cv2.resize(image, (columns, rows), interpolation=method).reshape(rows, columns, -1)
        return scaled[top : top + height, left : left + width]


@dataclass(frozen=True)
class Swap(Augmentation):
    """Exchange the dates, and their label maps."""

    name = "swap"
    p: float = 0.5
