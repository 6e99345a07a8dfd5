"""The options of `ImageDataset.preprocess`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata.plugin import Options, one_of, vision


@dataclass(frozen=True, kw_only=True)
class ImageOptions(Options):
    image_size: Any
    add_aug: Any
    resize: str
    crop_fraction: float
    interpolation: str
    normalize: Any
    dtype: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("resize", self.resize, ("stretch", "crop"))
        one_of("interpolation", self.interpolation, vision.INTERPOLATIONS)
        if not 0 < self.crop_fraction <= 1 or (self.crop_fraction != 1 and self.resize != "crop"):
            raise ValueError(
                f"crop_fraction={self.crop_fraction} is not valid: give a share above 0 and up to 1, "
                "together with resize='crop'."
            )
        if self.image_size not in ("variable", None):
            self.set_field("image_size", vision.size_of("image_size", self.image_size))
        elif self.resize == "crop":
            raise ValueError("resize='crop' needs an image_size. Give one.")
        else:
            self.set_field("image_size", "variable")
        self.set_field("add_aug", vision.parse_augmentations(self.add_aug))
        name = (
            self.dtype.__name__
            if self.dtype in (np.float32, np.uint8) and callable(self.dtype)
            else self.dtype
        )
        self.set_field("dtype", str(name).rpartition(".")[2])
        one_of("dtype", self.dtype, ("float32", "uint8"))
        self.set_field("normalize", vision.normalize_option(self.normalize, 3))
        if self.dtype == "uint8":
            if self.normalize not in ("imagenet", None):
                raise ValueError(
                    "dtype='uint8' gives raw pixels, which cannot be normalised. Leave normalize out."
                )
            self.set_field("normalize", None)

    @property
    def size(self) -> vision.Size | None:
        return None if self.image_size == "variable" else self.image_size

    def fit(self, training: bool) -> vision.Resizing:
        crops = [step for step in self.add_aug if isinstance(step, vision.RandomResizedCrop)]
        if training and crops:
            return vision.Resizing(
                None, self.interpolation, most_pixels=self.size and crops[0].pixels_needed(self.size)
            )
        return vision.Resizing(
            self.size, self.interpolation, self.crop_fraction if self.resize == "crop" else None
        )
