"""The options of `ImageDataset.preprocess`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata.plugin import Options, one_of, vision


@dataclass(frozen=True, kw_only=True)
class ImageOptions(Options):
    """The arguments of `preprocess`, checked. A field typed `Any` takes several spellings, and keeps one."""

    image_size: Any
    """(height, width), or "variable"."""
    add_aug: Any
    """A tuple of `vision.Augmentation`."""
    resize: str
    crop_fraction: float
    interpolation: str
    normalize: Any
    """As `vision.normalize_option` returns it."""
    dtype: str

    # A channel's mean and std mean the same at any size, and augmentation plays no part in them.
    statistics_depend_on = ("normalize",)

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("resize", self.resize, ("stretch", "crop"))
        one_of("interpolation", self.interpolation, vision.INTERPOLATIONS)
        if not 0 < self.crop_fraction <= 1 or (self.crop_fraction != 1 and self.resize != "crop"):
            raise ValueError(
                f"crop_fraction={self.crop_fraction} is not valid: give a share above 0 and up to 1, "
                "together with resize='crop'."
            )
        self.set_field("image_size", self._checked_size())
        self.set_field("add_aug", vision.parse_augmentations(self.add_aug))
        self.set_field("dtype", _dtype_name(self.dtype))
        self.set_field("normalize", self._checked_normalize())

    @property
    def size(self) -> vision.Size | None:
        """The size of a batch's images, or None if each keeps its own."""
        return None if self.image_size == "variable" else self.image_size

    def resizing(self, training: bool) -> vision.Resizing:
        """What is done to an image before it is cached and augmented."""
        for step in self.add_aug:
            if training and isinstance(step, vision.RandomResizedCrop):  # it is cut from the original
                most_pixels = None if self.size is None else step.pixels_needed(self.size)
                return vision.Resizing(None, self.interpolation, most_pixels=most_pixels)
        crop_fraction = self.crop_fraction if self.resize == "crop" else None
        return vision.Resizing(self.size, self.interpolation, crop_fraction)

    def _checked_size(self) -> vision.Size | str:
        if self.image_size not in ("variable", None):
            return vision.size_of("image_size", self.image_size)
        if self.resize == "crop":
            raise ValueError("resize='crop' needs an image_size. Give one.")
        return "variable"

    def _checked_normalize(self) -> str | vision.MeanAndStd | None:
        normalize = vision.normalize_option(self.normalize, channels=3)
        if self.dtype != "uint8":
            return normalize
        if normalize not in ("imagenet", None):  # "imagenet" is only the default
            raise ValueError(
                "dtype='uint8' gives raw pixels, which cannot be normalised. Leave normalize out."
            )
        return None


def _dtype_name(dtype: object) -> str:
    """Users also pass `np.uint8`, or a framework's dtype such as `torch.float32`."""
    if dtype is np.float32 or dtype is np.uint8:
        dtype = np.dtype(dtype)
    name = str(dtype).rpartition(".")[2]
    one_of("dtype", name, ("float32", "uint8"))
    return name
