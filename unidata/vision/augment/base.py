"""`Augmentation`: a pure function of an image and its sample's random numbers."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from unidata.support.types import Array, JsonObject
from unidata.vision.augment.parameters import are_equal, as_json

type Draws = Sequence[float]
"""The random numbers in [0, 1) that an augmentation gets for one sample."""

type Range = tuple[float, float]
"""The lowest and the highest value of a parameter."""

_MOST_OPENCV_CHANNELS = 128


class Augmentation:
    """A random change to a training image. A subclass defines `apply`, and may be a dataclass.

    Its attributes are its parameters: they decide whether two are equal, and they are shown and saved.
    Several threads use one instance at once, so `apply` must not change them.
    """

    name: ClassVar[str]
    """What errors, `info` and saved state call it; by default the name of the class."""
    draws: ClassVar[int] = 0
    """How many random numbers `apply` is given."""
    p: float = 1.0
    """The probability that it is applied to a sample."""

    def apply(self, image: Array, draws: Draws) -> Array:
        """Return a changed copy of `image`, `[height, width, channels]`, with the same shape and dtype."""
        raise NotImplementedError(f"{type(self).__name__} must define apply(image, draws).")

    def apply_to_mask(self, mask: Array, draws: Draws) -> Array:
        """Move a mask as `apply` moves the image, and fill with 0. One that only changes colours leaves this out."""
        raise NotImplementedError(f"{type(self).__name__} does not define apply_to_mask(mask, draws).")

    @property
    def moves_pixels(self) -> bool:
        """Whether masks and the other images of the sample must follow it."""
        return type(self).apply_to_mask is not Augmentation.apply_to_mask

    @property
    def treats_channels_alike(self) -> bool:
        """Whether it may be given a part of the channels at a time, as images with very many need."""
        return self.moves_pixels

    def to_json(self) -> JsonObject:
        """The name and the parameters, for `info` and saved state."""
        # Never an inherited name, or a subclass of a built-in one would be loaded as that one.
        name = vars(type(self)).get("name", type(self).__name__)
        return {"name": name, **{key: as_json(value) for key, value in self._parameters().items()}}

    def require_number(self, parameter: str, low: float, high: float) -> None:
        """Raise ValueError unless the attribute `parameter` is a number from `low` to `high`."""
        value = getattr(self, parameter)
        if not _is_number(value) or not low <= value <= high:
            raise ValueError(
                f"{self.name}: {parameter}={value!r} is not valid. Give a number from {low} to {high}."
            )

    def require_range(self, parameter: str, low: float, high: float) -> None:
        """As `require_number`, for a rising pair. It becomes a tuple, also if it was loaded as a list."""
        value = getattr(self, parameter)
        is_pair = isinstance(value, list | tuple) and len(value) == 2 and all(map(_is_number, value))
        if not is_pair or not low <= value[0] <= value[1] <= high:
            raise ValueError(
                f"{self.name}: {parameter}={value!r} is not valid. "
                f"Give a rising pair of numbers from {low} to {high}."
            )
        object.__setattr__(self, parameter, tuple(value))

    def _parameters(self) -> dict[str, object]:
        is_decorated = "__dataclass_fields__" in vars(type(self))
        if is_decorated and dataclasses.is_dataclass(self):
            return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        attributes = object.__getstate__(self)
        if isinstance(attributes, tuple):  # the class has __slots__
            in_dict, in_slots = attributes
            return {**(in_dict or {}), **in_slots}
        return dict(vars(self))

    def __post_init__(self) -> None:
        self.require_number("p", 0, 1)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not hasattr(cls, "name"):
            cls.name = cls.__name__
        # A class with an __eq__ of its own does not get that of @dataclass, which fails on arrays.
        cls.__eq__ = cls.__eq__  # type: ignore[method-assign]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Augmentation) or type(other) is not type(self):
            return False
        return are_equal(self._parameters(), other._parameters())

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        parameters = ", ".join(f"{key}={value!r}" for key, value in self._parameters().items())
        return f"{type(self).__name__}({parameters})"


def between(bounds: Range, draw: float) -> float:
    """The value that a random number in [0, 1) stands for, evenly between the two bounds."""
    low, high = bounds
    return low + (high - low) * draw


def in_parts(change: Callable[[Array], Array], image: Array) -> Array:
    """`change(image)`, for as many channels at a time as OpenCV takes."""
    if image.shape[2] <= _MOST_OPENCV_CHANNELS:
        return change(image)
    borders = range(_MOST_OPENCV_CHANNELS, image.shape[2], _MOST_OPENCV_CHANNELS)
    parts = [np.ascontiguousarray(part) for part in np.split(image, borders, axis=2)]
    return np.concatenate([change(part) for part in parts], axis=2)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number)
