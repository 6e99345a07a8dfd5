"""A user's callable in `add_aug`, such as a transform of torchvision or Albumentations."""

import copy
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PIL import Image

from unidata.support.types import Array, JsonObject
from unidata.vision.augment.base import Augmentation, Draws
from unidata.vision.rgb import to_rgb

_THIS_THREAD = threading.local()


@dataclass(frozen=True)
class UserCallable(Augmentation):
    """Albumentations is called with `image=` an array; anything else is given a Pillow image."""

    name = "callable"
    draws = 1
    function: Callable[..., Any]

    def to_json(self) -> JsonObject:
        return {"name": self.name, "function": self.function}

    def apply(self, image: Array, draws: Draws) -> Array:
        """Return what the callable makes of `image`, as 8-bit RGB of any size."""
        if _is_albumentations(self.function):
            seeded = _seeded_copy(self.function, seed=int(draws[0] * 2**32))
            result = seeded(image=image.copy())["image"]
        else:
            result = self.function(Image.fromarray(image))
        try:
            return to_rgb(result)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{self.function!r} in add_aug did not return a usable image. {error}") from None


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
