"""The options of `ImageDataset.preprocess`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata.plugin import Options, one_of, quoted, vision, whole_number

_AUGMENTATIONS = (*vision.STANDARD_AUGMENTATIONS, *vision.PHOTO_AUGMENTATIONS)
_MIXES = (vision.MixUp, vision.CutMix)
_MOST_VIEWS = 64
_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box")  # in the order of their numbers
_INTERPOLATION_ALIASES = {"nearest-exact": "nearest"} | dict(enumerate(_PILLOW_FILTERS))

type Augmentations = tuple[vision.Augmentation, ...]


@dataclass(frozen=True, kw_only=True)
class ImageOptions(Options):
    """The arguments of `preprocess`, checked. A field typed `Any` takes several spellings, and keeps one."""

    image_size: Any = "variable"
    """(height, width), or "variable"."""
    add_aug: Any = None
    """`Augmentations`."""
    resize: str = "stretch"
    crop_fraction: float = 1.0
    interpolation: str = "bilinear"
    normalize: Any = "imagenet"
    """As `vision.normalize_option` returns it."""
    dtype: str = "float32"
    eval_size: Any = None
    """(height, width), or None for `image_size`."""
    crop_rounding: str = "even"
    channels: int = 3
    channels_last: bool = False
    label_smoothing: float = 0.0
    repeats: int = 1
    views: Any = None
    """For each view, the `Augmentations` that follow `add_aug`; or None for one image."""

    # A channel's mean and std mean the same at any size, and augmentation plays no part in them.
    statistics_depend_on = ("normalize",)

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("resize", self.resize, ("stretch", "crop", "squash", "pad"))
        if not 0 < self.crop_fraction <= 1 or (self.crop_fraction != 1 and self.resize == "stretch"):
            raise ValueError(
                f"crop_fraction={self.crop_fraction} is not valid: give a share above 0 and up to 1, "
                "together with resize='crop'."
            )
        one_of("crop_rounding", self.crop_rounding, ("even", "down"))
        if self.label_smoothing is None:
            self.set_field("label_smoothing", 0.0)
        if not isinstance(self.label_smoothing, int | float) or not 0 <= self.label_smoothing < 1:
            raise ValueError(
                f"label_smoothing={quoted(self.label_smoothing)} is not valid: give a share below 1."
            )
        self.set_field("channels", whole_number("channels", self.channels))
        one_of("channels", self.channels, (1, 3))
        self.set_field("repeats", 1 if self.repeats is None else whole_number("repeats", self.repeats))
        self.set_field("interpolation", _interpolation_name(self.interpolation))
        self.set_field("image_size", self._checked_size())
        if self.eval_size is not None:
            self.set_field("eval_size", vision.size_of("eval_size", self.eval_size))
        self.set_field("add_aug", vision.parse_augmentations(self.add_aug, _AUGMENTATIONS))
        self.set_field("views", self._checked_views())
        self.set_field("dtype", _dtype_name(self.dtype))
        self.set_field("normalize", self._checked_normalize())

    def size(self, training: bool) -> vision.Size | None:
        """The size of a batch's images, or None if each keeps its own."""
        size = self.image_size if training else self.eval_size or self.image_size
        return None if size == "variable" else size

    @property
    def augmentations_by_view(self) -> list[Augmentations]:
        return [self.add_aug + own for own in self.views or [()]]

    @property
    def mixes(self) -> bool:
        return any(isinstance(step, _MIXES) for step in self.add_aug)

    def resizing(self, training: bool) -> vision.Resizing:
        """What is done to an image before it is cached and augmented."""
        size = self.size(training)
        grey = self.channels == 1
        crops = _crops_in(self.augmentations_by_view) if training else []
        if crops:  # they are cut from the original
            most_pixels = None if size is None else max(crop.pixels_needed(size) for crop in crops)
            return vision.Resizing(None, self.interpolation, most_pixels=most_pixels, grey=grey)
        mode = "stretch" if self.resize == "squash" else self.resize
        return vision.Resizing(
            size, self.interpolation, mode, self.crop_fraction, grey=grey, crop_rounding=self.crop_rounding
        )

    def _checked_size(self) -> vision.Size | str:
        if self.image_size not in ("variable", None):
            return vision.size_of("image_size", self.image_size)
        if self.resize != "stretch":
            raise ValueError(f"resize={self.resize!r} needs an image_size. Give one.")
        return "variable"

    def _checked_views(self) -> tuple[Augmentations, ...] | None:
        if self.views is None:
            return None
        is_list = isinstance(self.views, list | tuple)
        count = whole_number("views", len(self.views) if is_list else self.views)
        if count > _MOST_VIEWS:
            raise ValueError(f"views= asks for {count} views, and the limit is {_MOST_VIEWS}. Give fewer.")
        given = self.views if is_list else [None] * count
        views = tuple(vision.parse_augmentations(own, _AUGMENTATIONS) for own in given)
        by_view = [vision.parse_augmentations(self.add_aug + own, _AUGMENTATIONS) for own in views]
        if any(isinstance(step, _MIXES) for own in views for step in own):
            raise ValueError("The views of a sample share its label, so mixup and cutmix belong in add_aug.")
        if 0 < len(_crops_in(by_view)) < count:
            raise ValueError("Only some of the views have random_resized_crop. Give it to all, or to none.")
        return views

    def _checked_normalize(self) -> str | vision.MeanAndStd | None:
        normalize = self.normalize
        is_default = isinstance(normalize, str) and normalize == "imagenet"
        if self.dtype == "uint8":
            if not is_default and normalize is not None:
                raise ValueError(
                    "dtype='uint8' gives raw pixels, which cannot be normalised. Leave normalize out."
                )
            return None
        in_colour = vision.normalize_option(vision.IMAGENET if is_default else normalize, channels=3)
        if self.channels == 3:
            return "imagenet" if is_default else in_colour
        if not isinstance(in_colour, tuple):
            return in_colour
        # timm averages them for grey images too.
        mean, std = (round(float(np.mean(values)), 12) for values in in_colour)
        return (mean,), (std,)


def _crops_in(by_view: list[Augmentations]) -> list[vision.RandomResizedCrop]:
    return [step for steps in by_view for step in steps if isinstance(step, vision.RandomResizedCrop)]


def _interpolation_name(interpolation: object) -> str:
    """Users also pass torchvision's `InterpolationMode`, or Pillow's `Resampling`."""
    value = getattr(interpolation, "value", interpolation)
    name = _INTERPOLATION_ALIASES.get(value, value) if isinstance(value, str | int) else value
    one_of("interpolation", name, vision.INTERPOLATIONS)
    return str(name)


def _dtype_name(dtype: object) -> str:
    """Users also pass `np.uint8`, or a framework's dtype such as `torch.float32`."""
    if dtype is np.float32 or dtype is np.uint8:
        dtype = np.dtype(dtype)
    name = str(dtype).rpartition(".")[2]
    one_of("dtype", name, ("float32", "uint8"))
    return name
