"""The built-in augmentations that move pixels. Flips and crops have no `apply`, because `Pipeline` does them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from unidata.support.arguments import whole_number
from unidata.support.types import Array
from unidata.vision.augment.base import Augmentation, Draws, Range, between, in_parts
from unidata.vision.augment.boxes import BOX_DRAWS, random_boxes
from unidata.vision.resizing import Size


@dataclass(frozen=True)
class HFlip(Augmentation):
    """Mirror left and right."""

    name = "hflip"
    moves_pixels = True
    p: float = 0.5


@dataclass(frozen=True)
class VFlip(Augmentation):
    """Mirror top and bottom."""

    name = "vflip"
    moves_pixels = True
    p: float = 0.5


@dataclass(frozen=True)
class Crop(Augmentation):
    """Pad each side with `padding` black pixels, and crop back to the same size at a random place."""

    name = "crop"
    moves_pixels = True
    draws = 2
    padding: int = 4
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("padding", self.padding, 0)

    def shifts(self, draws: Array) -> Array:
        """How far down and right each sample's view moves, as int64 `[batch, 2]`."""
        places = 2 * self.padding + 1
        return np.asarray(draws * places, np.int64) - self.padding


@dataclass(frozen=True)
class Rotate(Augmentation):
    """Turn by up to `degrees` either way, bilinearly. The corners become black."""

    name = "rotate"
    draws = 1
    degrees: float = 15.0
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_number("degrees", 0, 360)

    def apply(self, image: Array, draws: Draws) -> Array:
        height, width, _ = image.shape
        return warp_affine(image, self.matrix((height, width), draws), (height, width))

    def apply_to_mask(self, mask: Array, draws: Draws) -> Array:
        height, width, _ = mask.shape
        return warp_affine(mask, self.matrix((height, width), draws), (height, width), is_mask=True)

    def matrix(self, size: Size, draws: Draws) -> Array:
        """The `[2, 3]` matrix that turns the (x, y) of an image of this size about its centre."""
        height, width = size
        centre = ((width - 1) / 2, (height - 1) / 2)
        return cv2.getRotationMatrix2D(centre, between((-self.degrees, self.degrees), draws[0]), 1)


def warp_affine(image: Array, matrix: Array, size: Size, is_mask: bool = False) -> Array:
    """An image of `size`, in which `matrix` has moved each (x, y). What comes into view is 0."""
    height, width = size
    interpolation = cv2.INTER_NEAREST if is_mask else cv2.INTER_LINEAR

    def warped(part: Array) -> Array:
        moved = cv2.warpAffine(part, matrix, (width, height), flags=interpolation)
        return moved.reshape(height, width, -1)  # OpenCV drops the axis of a single channel

    return in_parts(warped, image)


@dataclass(frozen=True)
class RandomResizedCrop(Augmentation):
    """Crop a `scale` share of the original's area, with a width-to-height `ratio`, and resize that."""

    name = "random_resized_crop"
    moves_pixels = True
    draws = BOX_DRAWS
    scale: Range = (0.08, 1.0)
    ratio: Range = (3 / 4, 4 / 3)

    def __post_init__(self) -> None:
        self.require_range("scale", 0.0001, 1)
        self.require_range("ratio", 0.01, 100)

    def pixels_needed(self, size: Size) -> int:
        """The area of an image whose smallest crop still has `size` pixels each way."""
        height, width = size
        narrowest, widest = self.ratio
        crop_area = max(height**2 * widest, width**2 / narrowest)
        return math.ceil(crop_area / self.scale[0])

    def boxes(self, draws: Array, sizes: Array) -> Array:
        """The part of each image that is kept, for images of these heights and widths."""
        return random_boxes(draws, sizes, self.scale, self.ratio, is_crop=True)
