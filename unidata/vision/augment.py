"""Augmentations. Each is a pure function of a picture and its sample's random numbers."""

import copy
import math
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, TypeAlias

import cv2
import numpy as np
from PIL import Image

from unidata.support.arguments import one_of, whole_number
from unidata.support.types import Array
from unidata.vision.decode import to_rgb
from unidata.vision.resizing import Size, resize

if hasattr(os, "register_at_fork"):  # OpenCV's own threads do not survive a fork
    os.register_at_fork(after_in_child=lambda: cv2.setNumThreads(0))

_THREAD = threading.local()

Draws: TypeAlias = Sequence[float]
Range: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Augmentation:
    """Applied to a training picture with probability `p`."""

    name: ClassVar[str]
    draws: ClassVar[int] = 0
    """How many random numbers in [0, 1) `apply` is given."""

    def __post_init__(self) -> None:
        self._require("p", 0, 1)

    def apply(self, image: Array, draws: Draws) -> Array:
        """A changed copy of `image`, `[height, width, channels]`."""
        raise NotImplementedError

    def apply_to_mask(self, mask: Array, draws: Draws) -> Array:
        """The same geometry for a mask, where 0 means ignore. One that only changes colours leaves this out."""
        raise NotImplementedError

    @property
    def moves_pixels(self) -> bool:
        built_in = isinstance(self, HFlip | VFlip | Crop | RandomResizedCrop)
        return built_in or type(self).apply_to_mask is not Augmentation.apply_to_mask

    @property
    def chance(self) -> float:
        return getattr(self, "p", 1.0)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}

    def _require(self, field: str, low: float, high: float, pair: bool = False) -> None:
        """Check a number, or a rising pair, which becomes a tuple so that saved options compare equal."""
        value = getattr(self, field, low)
        values = list(value) if pair and isinstance(value, list | tuple) else [value]
        numbers = all(isinstance(item, int | float | np.number) for item in values)
        if not numbers or len(values) != 1 + pair or not low <= values[0] <= values[-1] <= high:
            wanted = "a rising pair of numbers" if pair else "a number"
            raise ValueError(
                f"{self.name}: {field}={value!r} is not valid. Give {wanted} from {low} to {high}."
            )
        if pair:
            object.__setattr__(self, field, tuple(values))


def between(bounds: Range, draw: float) -> float:
    return bounds[0] + (bounds[1] - bounds[0]) * draw


@dataclass(frozen=True)
class HFlip(Augmentation):
    """Mirror left and right."""

    name = "hflip"
    p: float = 0.5


@dataclass(frozen=True)
class VFlip(Augmentation):
    """Mirror top and bottom."""

    name = "vflip"
    p: float = 0.5


@dataclass(frozen=True)
class Crop(Augmentation):
    """Pad each side with `padding` black pixels, and crop back to the same size at a random place."""

    name = "crop"
    draws = 2
    padding: int = 4
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("padding", self.padding, 0)


@dataclass(frozen=True)
class Rotate(Augmentation):
    """Turn by up to `degrees` either way, bilinearly. The corners become black."""

    name = "rotate"
    draws = 1
    degrees: float = 15.0
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("degrees", 0, 360)

    def apply_to_mask(self, mask: Array, draws: Draws) -> Array:
        return self.apply(mask, draws, cv2.INTER_NEAREST)

    def apply(self, image: Array, draws: Draws, method: int = cv2.INTER_LINEAR) -> Array:
        height, width = image.shape[:2]
        angle = between((-self.degrees, self.degrees), draws[0])
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
        return cv2.warpAffine(image, matrix, (width, height), flags=method).reshape(image.shape)


@dataclass(frozen=True)
class RandomResizedCrop(Augmentation):
    """Crop a `scale` share of the original's area, with a width-to-height `ratio`, and resize that."""

    name = "random_resized_crop"
    draws = 22
    scale: Range = (0.08, 1.0)
    ratio: Range = (3 / 4, 4 / 3)

    def __post_init__(self) -> None:
        self._require("scale", 0.0001, 1, pair=True)
        self._require("ratio", 0.01, 100, pair=True)

    def pixels_needed(self, size: Size) -> int:
        """The area of a picture whose smallest crop still has `size` pixels each way."""
        return math.ceil(max(size[0] ** 2 * self.ratio[1], size[1] ** 2 / self.ratio[0]) / self.scale[0])

    def cropped(self, image: Array, draws: Draws, size: Size | None, interpolation: str) -> Array:
        height, width = image.shape[:2]
        log_ratio = (math.log(self.ratio[0]), math.log(self.ratio[1]))
        for attempt in range(2, self.draws, 2):
            area = height * width * between(self.scale, draws[attempt])
            ratio = math.exp(between(log_ratio, draws[attempt + 1]))
            rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < rows <= height and 0 < columns <= width:
                break
        else:  # too long or too tall for any of them: the largest crop that `ratio` allows
            rows = max(1, min(height, round(width / self.ratio[0])))
            columns = max(1, min(width, round(height * self.ratio[1])))
        top, left = int(draws[0] * (height - rows + 1)), int(draws[1] * (width - columns + 1))
        return resize(image[top : top + rows, left : left + columns], size or (height, width), interpolation)


_LUMA = np.array([0.299, 0.587, 0.114])
_TO_YIQ = np.array([_LUMA, [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_FROM_YIQ = np.linalg.inv(_TO_YIQ)


@dataclass(frozen=True)
class ColorJitter(Augmentation):
    """Scale brightness, contrast and saturation by 1 ± their values; turn the hue by ± that many turns."""

    name = "color_jitter"
    draws = 4
    brightness: float = 0.4
    contrast: float = 0.4
    saturation: float = 0.4
    hue: float = 0.0
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for field, most in (("brightness", 1), ("contrast", 1), ("saturation", 1), ("hue", 0.5)):
            self._require(field, 0, most)

    def apply(self, image: Array, draws: Draws) -> Array:
        # All four are linear, so one matrix does them in a single pass, with a single rounding.
        spreads = (self.brightness, self.contrast, self.saturation, self.hue)
        brightness, contrast, saturation, hue = (s * (2 * u - 1) for s, u in zip(spreads, draws, strict=True))
        if image.shape[2] != 3:  # saturation and hue mean nothing here
            gain = 1 + brightness
            return cv2.addWeighted(
                image, gain * (1 + contrast), image, 0, -gain * contrast * float(image.mean())
            ).reshape(image.shape)
        cos, sin = ((1 + saturation) * f(2 * math.pi * hue) for f in (math.cos, math.sin))
        matrix = np.empty((3, 4))
        matrix[:, :3] = _FROM_YIQ @ [[1, 0, 0], [0, cos, sin], [0, -sin, cos]] @ _TO_YIQ * (1 + contrast)
        matrix[:, 3] = -contrast * (_LUMA @ cv2.mean(image)[:3])
        return cv2.transform(image, matrix * (1 + brightness))


@dataclass(frozen=True)
class Blur(Augmentation):
    """Gaussian blur, with a deviation in pixels drawn from `sigma`; once for both dates if `shared`."""

    name = "blur"
    draws = 1
    sigma: Range = (0.1, 2.0)
    p: float = 0.5
    shared: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("sigma", 0, 100, pair=True)

    def apply(self, image: Array, draws: Draws) -> Array:
        sigma = between(self.sigma, draws[0])
        if sigma < 0.28:  # a neighbour's weight would be under half a grey level
            return image
        weights = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma, cv2.CV_32F)
        return cv2.sepFilter2D(image, -1, weights, weights).reshape(image.shape)


@dataclass(frozen=True)
class UserCallable(Augmentation):
    """Albumentations is called with `image=` an array; anything else is given a Pillow image."""

    name = "callable"
    draws = 1
    function: Callable[..., Any]

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "function": self.function}

    def apply(self, image: Array, draws: Draws) -> Array:
        if any(cls.__module__.startswith("albumentations") for cls in type(self.function).__mro__):
            result = self._seeded(int(draws[0] * 2**32))(image=image.copy())["image"]
        else:
            result = self.function(Image.fromarray(image))
        try:
            return to_rgb(result)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{self.function!r} in add_aug did not return a plain image. {error}") from None

    def _seeded(self, seed: int) -> Any:
        """Albumentations has generators of its own, which every fork would repeat. Each thread seeds a copy."""
        known = vars(_THREAD).setdefault("copies", weakref.WeakKeyDictionary())
        if self.function not in known:
            known[self.function] = copy.deepcopy(self.function)
        if hasattr(own := known[self.function], "set_random_seed"):
            own.set_random_seed(seed)
        return own


STANDARD_AUGMENTATIONS = (HFlip, VFlip, Rotate, RandomResizedCrop, Crop, ColorJitter, Blur)


def parse_augmentations(
    add_aug: Any, known: Sequence[type[Augmentation]] = STANDARD_AUGMENTATIONS
) -> tuple[Augmentation, ...]:
    """The `add_aug` option: names, objects, dicts with a name and parameters, and callables."""
    items = add_aug if isinstance(add_aug, list | tuple) else [] if add_aug is None else [add_aug]
    parsed = tuple(_parse_one(item, {cls.name: cls for cls in known}) for item in items)
    if sum(isinstance(item, RandomResizedCrop) for item in parsed) > 1:
        raise ValueError("add_aug holds random_resized_crop more than once. Keep one.")
    return parsed


def _parse_one(item: Any, known: Mapping[str, type[Augmentation]]) -> Augmentation:
    if isinstance(item, type) and issubclass(item, Augmentation):
        item = item()
    if isinstance(item, Augmentation):
        return item
    if callable(item):
        return UserCallable(item)
    parameters = dict(item) if isinstance(item, Mapping) else {"name": item}
    name = parameters.pop("name", None)
    if name == UserCallable.name:
        raise ValueError(
            f"The saved add_aug holds your own {parameters.get('function')}, and a state file keeps no code. "
            "Call preprocess() with the same options before load_state()."
        )
    one_of("add_aug", name, known)
    return known[name](**parameters)
