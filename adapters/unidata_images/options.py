"""The options of `ImageDataset.preprocess`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata import Options
from unidata.errors import one_of
from unidata.vision import augment, statistics
from unidata.vision.resize import INTERPOLATIONS, Fit, Size, size_of

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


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
        one_of("interpolation", self.interpolation, INTERPOLATIONS)
        if not 0 < self.crop_fraction <= 1 or (self.crop_fraction != 1 and self.resize != "crop"):
            raise ValueError(
                f"crop_fraction={self.crop_fraction} is not valid: give a share above 0 and up to 1, "
                "together with resize='crop'."
            )
        if self.image_size not in ("variable", None):
            self.settle("image_size", size_of("image_size", self.image_size))
        elif self.resize == "crop":
            raise ValueError("resize='crop' needs an image_size. Give one.")
        else:
            self.settle("image_size", "variable")
        self.settle("add_aug", augment.parse(self.add_aug))
        name = (
            self.dtype.__name__
            if self.dtype in (np.float32, np.uint8) and callable(self.dtype)
            else self.dtype
        )
        self.settle("dtype", str(name).rpartition(".")[2])
        one_of("dtype", self.dtype, ("float32", "uint8"))
        if not isinstance(self.normalize, str | None) or self.normalize not in ("imagenet", "fit", None):
            self.settle("normalize", statistics.given_moments(self.normalize, 3, ("imagenet", "fit")))
        if self.dtype == "uint8":
            if self.normalize not in ("imagenet", None):
                raise ValueError(
                    "dtype='uint8' gives raw pixels, which cannot be normalised. Leave normalize out."
                )
            self.settle("normalize", None)

    @property
    def size(self) -> Size | None:
        return None if self.image_size == "variable" else self.image_size

    def fit(self, training: bool) -> Fit:
        crops = [step for step in self.add_aug if isinstance(step, augment.RandomResizedCrop)]
        if training and crops:
            return Fit(None, self.interpolation, most_pixels=self.size and crops[0].pixels_needed(self.size))
        return Fit(self.size, self.interpolation, self.crop_fraction if self.resize == "crop" else None)
