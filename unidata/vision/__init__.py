"""Decoding, resizing, augmenting and normalising images, for every kind that has them."""

from unidata.vision.augment import (
    STANDARD_AUGMENTATIONS,
    Augmentation,
    Blur,
    ColorJitter,
    Crop,
    Draws,
    HFlip,
    RandomResizedCrop,
    Range,
    Rotate,
    UserCallable,
    VFlip,
    between,
    parse_augmentations,
)
from unidata.vision.dataset import VisionDataset, image_grid, normalize_option
from unidata.vision.decode import (
    DECODER_VERSIONS,
    IMAGE_SUFFIXES,
    UnreadableImageError,
    blaming,
    read_rgb,
    stack_to_rgb,
    to_rgb,
)
from unidata.vision.pipeline import Pipeline
from unidata.vision.resizing import INTERPOLATIONS, RESIZER_VERSION, Resizing, Size, resize, size_of

__all__ = [
    "DECODER_VERSIONS",
    "IMAGE_SUFFIXES",
    "INTERPOLATIONS",
    "RESIZER_VERSION",
    "STANDARD_AUGMENTATIONS",
    "Augmentation",
    "Blur",
    "ColorJitter",
    "Crop",
    "Draws",
    "HFlip",
    "Pipeline",
    "RandomResizedCrop",
    "Range",
    "Resizing",
    "Rotate",
    "Size",
    "UnreadableImageError",
    "UserCallable",
    "VFlip",
    "VisionDataset",
    "between",
    "blaming",
    "image_grid",
    "normalize_option",
    "parse_augmentations",
    "read_rgb",
    "resize",
    "size_of",
    "stack_to_rgb",
    "to_rgb",
]
