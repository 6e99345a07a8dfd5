"""Decoding, resizing, augmenting and normalising pictures, for every kind that has them."""

from unidata.vision.augment import (
    Augmentation,
    Blur,
    ColorJitter,
    Crop,
    HFlip,
    RandomResizedCrop,
    Rotate,
    VFlip,
)
from unidata.vision.dataset import image_grid

__all__ = [
    "Augmentation",
    "Blur",
    "ColorJitter",
    "Crop",
    "HFlip",
    "RandomResizedCrop",
    "Rotate",
    "VFlip",
    "image_grid",
]
