"""Decoding, resizing, augmenting and normalising images, for every kind that has them."""

from unidata.vision.augment.base import Augmentation, Draws, Range, between
from unidata.vision.augment.callables import UserCallable
from unidata.vision.augment.colour import Blur, ColorJitter, Grayscale, Solarize
from unidata.vision.augment.erasing import Erase
from unidata.vision.augment.geometry import Crop, HFlip, RandomResizedCrop, Rotate, VFlip, warp_affine
from unidata.vision.augment.mixing import CutMix, MixUp
from unidata.vision.augment.parsing import (
    PHOTO_AUGMENTATIONS,
    STANDARD_AUGMENTATIONS,
    AddAug,
    parse_augmentations,
)
from unidata.vision.augment.policies import RandAugment, TrivialAugment
from unidata.vision.dataset import IMAGENET, MeanAndStd, VisionDataset, normalize_option
from unidata.vision.decode import DECODER_VERSIONS, IMAGE_SUFFIXES, UnreadableImageError, blaming, read_rgb
from unidata.vision.grid import image_grid
from unidata.vision.pipeline import Pipeline
from unidata.vision.resizing import INTERPOLATIONS, RESIZER_VERSION, Resizing, Size, resize, size_of
from unidata.vision.rgb import colour_channels, stack_to_rgb, to_grey, to_rgb

__all__ = [
    "DECODER_VERSIONS",
    "IMAGENET",
    "IMAGE_SUFFIXES",
    "INTERPOLATIONS",
    "PHOTO_AUGMENTATIONS",
    "RESIZER_VERSION",
    "STANDARD_AUGMENTATIONS",
    "AddAug",
    "Augmentation",
    "Blur",
    "ColorJitter",
    "Crop",
    "CutMix",
    "Draws",
    "Erase",
    "Grayscale",
    "HFlip",
    "MeanAndStd",
    "MixUp",
    "Pipeline",
    "RandAugment",
    "RandomResizedCrop",
    "Range",
    "Resizing",
    "Rotate",
    "Size",
    "Solarize",
    "TrivialAugment",
    "UnreadableImageError",
    "UserCallable",
    "VFlip",
    "VisionDataset",
    "between",
    "blaming",
    "colour_channels",
    "image_grid",
    "normalize_option",
    "parse_augmentations",
    "read_rgb",
    "resize",
    "size_of",
    "stack_to_rgb",
    "to_grey",
    "to_rgb",
    "warp_affine",
]
