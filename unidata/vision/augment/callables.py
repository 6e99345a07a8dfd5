"""A user's callable in `add_aug`, such as a transform of torchvision or Albumentations."""

import copy
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from unidata.support.types import Array, JsonObject
from unidata.vision.augment.base import Augmentation, Draws
from unidata.vision.rgb import rounded, to_grey, to_rgb

_THIS_THREAD = threading.local()
_MOST_OVERSHOOT = 0.3  # of a bicubic or Lanczos filter at a sharp edge
_WHITE = np.float32(255)  # Albumentations takes floats from 0 to 1


@dataclass(frozen=True)
class UserCallable(Augmentation):
    """Albumentations is called with `image=` an array; anything else is given a Pillow image."""

    name = "callable"
    draws = 1
    function: Callable[..., Any]

    def to_json(self) -> JsonObject:
        return {"name": self.name, "function": self.function}

    def apply(self, image: Array, draws: Draws) -> Array:
        """Return what the callable makes of `image`: of any size, with its channels, from 0 to 255."""
        is_deep = image.dtype != np.uint8
        is_grey = image.shape[2] == 1
        if _is_albumentations(self.function):
            seeded = _seeded_copy(self.function, seed=int(draws[0] * 2**32))
            result = seeded(image=image / _WHITE if is_deep else image.copy())["image"]
        else:
            is_deep = False  # Pillow has colour only in 8 bits
            result = self.function(Image.fromarray(rounded(image[..., 0] if is_grey else image)))
        try:
            rgb = _from_albumentations(result) if is_deep else to_rgb(result)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{self.function!r} in add_aug did not return a usable image. {error}") from None
        return to_grey(rgb) if is_grey else rgb


def _from_albumentations(result: Array) -> Array:
    rgb = to_rgb(result, keep_depth=True)
    if rgb.dtype == np.uint8:
        return rgb
    if rgb.min() < -_MOST_OVERSHOOT or rgb.max() > 1 + _MOST_OVERSHOOT:
        raise ValueError("Its values are not from 0 to 1. Leave normalising to preprocess().")
    return rgb * _WHITE


def _is_albumentations(function: object) -> bool:
    return any(cls.__module__.startswith("albumentations") for cls in type(function).__mro__)


def _seeded_copy(transform: Callable[..., Any], seed: int) -> Callable[..., Any]:
    """Albumentations has generators of its own, which every fork would repeat. Each thread seeds a copy."""
    if not hasattr(_THIS_THREAD, "copies"):
        _THIS_THREAD.copies = weakref.WeakKeyDictionary()
    if transform not in _THIS_THREAD.copies:
        _THIS_THREAD.copies[transform] = copy.deepcopy(transform)
    own: Callable[..., Any] = _THIS_THREAD.copies[transform]
    if hasattr(own, "set_random_seed"):
        own.set_random_seed(seed)
    return own
