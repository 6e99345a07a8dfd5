"""RandAugment and TrivialAugment: which operations an image gets, and how strongly."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar, Literal, NamedTuple

from unidata.support.arguments import one_of, whole_number
from unidata.support.types import Array
from unidata.vision.augment import operations
from unidata.vision.augment.base import Augmentation, Draws
from unidata.vision.augment.warps import Canvas, Warp, warped

_TIMM_LEVELS = 10
_TORCHVISION_LEVELS = 30
_MOST_OPERATIONS = 32
_LEAST_DRAW = 2.0**-54  # the normal distribution has no quantile at 0
_NORMAL = NormalDist()


class Choice(NamedTuple):
    """An operation as it was drawn for one image."""

    operation: str
    strength: float
    """From 0 to 1."""
    sign: int
    """1 or -1, for the operations that can go either way."""


class _Scale(NamedTuple):
    """What a strength of 1 comes to in one policy."""

    degrees: float
    shear: float
    factor: float
    """How far brightness, contrast, saturation and sharpness go from 1."""
    shift: Callable[[float, int], float]
    """The pixels of a translation, for a strength and the image's side."""
    bits: Callable[[float], int]
    """Those that posterizing keeps at a strength."""
    threshold: Callable[[float], float]
    """Where solarizing starts at a strength."""


_TIMM = _Scale(
    degrees=30,
    shear=0.3,
    factor=0.9,
    shift=lambda strength, side: strength * 0.45 * side,
    bits=lambda strength: 4 - int(strength * 4),
    threshold=lambda strength: 256 - int(strength * 256),
)
_TORCHVISION = _TIMM._replace(
    shift=lambda strength, side: int(strength * 150 / 331 * side),
    bits=lambda strength: round(8 - strength * 4),
    threshold=lambda strength: 255 * (1 - strength),
)
_WIDE = _TORCHVISION._replace(
    degrees=135,
    shear=0.99,
    factor=0.99,
    shift=lambda strength, side: int(strength * 32),
    bits=lambda strength: round(8 - strength * 6),
)
_MOST_ADDED = 110  # by solarize_add

_BLENDS: Mapping[str, Callable[[Array, float], Array]] = {
    "brightness": operations.brightness,
    "contrast": operations.contrast,
    "saturation": operations.saturation,
    "sharpness": operations.sharpness,
}
_WARPS = ("rotate", "shear_x", "shear_y", "translate_x", "translate_y")
_IN_ALL = (*_BLENDS, *_WARPS, "autocontrast", "equalize", "posterize", "solarize")
_OF_TIMM = (*_IN_ALL, "invert", "solarize_add")
_OF_TORCHVISION = (*_IN_ALL, "identity")


class Policy(Augmentation):
    """Draws operations for each image. Its warps follow the dataset's interpolation."""

    @property
    def fills_with_mean(self) -> bool:
        """Whether what a warp brings into view has the mean colour. Otherwise it is black."""
        return False

    @property
    def _scale(self) -> _Scale:
        raise NotImplementedError

    def choices(self, draws: Draws) -> Iterator[Choice]:
        """The operations that these random numbers stand for, in their order."""
        raise NotImplementedError

    def apply(self, image: Array, draws: Draws) -> Array:
        return self.apply_on(Canvas(), image, draws)

    def apply_on(self, canvas: Canvas, image: Array, draws: Draws) -> Array:
        """As `apply`, with what the warps need to know of the pipeline."""
        for choice in self.choices(draws):
            image = self.operated(image, choice, canvas)
        return image

    def operated(self, image: Array, choice: Choice, canvas: Canvas) -> Array:
        """The image after one operation."""
        operation, strength, sign = choice
        scale = self._scale
        if operation in _WARPS:
            result = warped(image, _warp(choice, scale, *image.shape[:2]), canvas)
        elif operation in _BLENDS:
            result = _BLENDS[operation](image, 1 + sign * strength * scale.factor)
        elif operation == "autocontrast":
            result = operations.autocontrast(image)
        elif operation == "equalize":
            result = operations.equalize(image)
        elif operation == "invert":
            result = operations.invert(image)
        elif operation == "posterize":
            result = operations.posterize(image, scale.bits(strength))
        elif operation == "solarize":
            result = operations.solarize(image, scale.threshold(strength))
        elif operation == "solarize_add":
            result = operations.solarize_add(image, int(strength * _MOST_ADDED))
        else:
            result = image
        return result if result.dtype.kind == "u" else result.clip(0, 255)


def _warp(choice: Choice, scale: _Scale, height: int, width: int) -> Warp:
    amount = choice.sign * choice.strength
    if choice.operation == "rotate":
        return Warp.rotation(amount * scale.degrees, height, width)
    if choice.operation == "shear_x":
        return Warp(x_by_y=amount * scale.shear)
    if choice.operation == "shear_y":
        return Warp(y_by_x=amount * scale.shear)
    if choice.operation == "translate_x":
        return Warp(x_shift=scale.shift(amount, width))
    return Warp(y_shift=scale.shift(amount, height))


@dataclass(frozen=True, kw_only=True)  # timm and torchvision have the first two in different orders
class RandAugment(Policy):
    """Draws `num_ops` operations. By default it is timm's `rand-m9-mstd0.5-inc1`.

    Args:
        magnitude: out of 10 in timm's style, and out of 30 in torchvision's.
        magnitude_std: of the noise on the magnitude; by default 0.5 in timm's style, and 0 in torchvision's.
        style: "timm" applies each drawn operation half of the time. "torchvision" always does, and is far milder.
    """

    name = "rand_augment"
    _DRAWS_EACH: ClassVar[int] = 4
    magnitude: float = 9
    num_ops: int = 2
    magnitude_std: float | None = None
    style: Literal["timm", "torchvision"] = "timm"
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("style", self.style, ("timm", "torchvision"))
        whole_number("num_ops", self.num_ops)
        self.require_number("num_ops", 1, _MOST_OPERATIONS)
        self.require_number("magnitude", 0, self._levels)
        if self.magnitude_std is None:
            object.__setattr__(self, "magnitude_std", 0.5 if self.style == "timm" else 0)
        self.require_number("magnitude_std", 0, self._levels)

    @property
    def draws(self) -> int:  # type: ignore[override]
        return self._DRAWS_EACH * self.num_ops

    @property
    def fills_with_mean(self) -> bool:
        return self.style == "timm"

    @property
    def _scale(self) -> _Scale:
        return _TIMM if self.style == "timm" else _TORCHVISION

    @property
    def _levels(self) -> int:
        return _TIMM_LEVELS if self.style == "timm" else _TORCHVISION_LEVELS

    def choices(self, draws: Draws) -> Iterator[Choice]:
        names = _OF_TIMM if self.style == "timm" else _OF_TORCHVISION
        for first in range(0, len(draws), self._DRAWS_EACH):
            which, whether, noise, direction = draws[first : first + self._DRAWS_EACH]
            if self.style == "timm" and whether >= 0.5:
                continue
            magnitude = self.magnitude + (self.magnitude_std or 0) * _NORMAL.inv_cdf(max(noise, _LEAST_DRAW))
            strength = min(max(magnitude / self._levels, 0), 1)
            yield Choice(names[int(which * len(names))], strength, _sign(direction))


@dataclass(frozen=True)
class TrivialAugment(Policy):
    """One operation at a random strength, as torchvision's `TrivialAugmentWide`."""

    name = "trivial_augment"
    draws = 3
    p: float = 1.0

    @property
    def _scale(self) -> _Scale:
        return _WIDE

    def choices(self, draws: Draws) -> Iterator[Choice]:
        which, level, direction = draws
        strength = int(level * (_TORCHVISION_LEVELS + 1)) / _TORCHVISION_LEVELS
        yield Choice(_OF_TORCHVISION[int(which * len(_OF_TORCHVISION))], strength, _sign(direction))


def _sign(draw: float) -> int:
    return 1 if draw < 0.5 else -1
