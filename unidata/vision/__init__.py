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

__all__ = ["Augmentation", "Blur", "ColorJitter", "Crop", "HFlip", "RandomResizedCrop", "Rotate", "VFlip"]
