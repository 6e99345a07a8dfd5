"""Which stored values are black and white, and bringing deep images to the scale of 8-bit ones.

An 8-bit image stays uint8. Any deeper one becomes float32 on the same scale of 0 to 255, without rounding, so
statistics and augmentations mean the same for both. uint16 has the range of its type. Other types have none,
so theirs is inferred from the values of the whole dataset.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, Reading, ambiguity, quoted

WHITE = 255
_ROUNDING = 0.001  # by which a value may pass an end of its range
_LEAST_HIGHEST = 32  # data that is darker than this throughout is hardly on a scale to 255
_USUAL_RANGES = ((0, 1), (-1, 1), (0, 255), (0, 1023), (0, 4095), (0, 16383), (0, 65535))
_MOST_OVERSHOOT = 0.25  # the share of a range by which resampling may pass its ends


class PixelRange(NamedTuple):
    """The stored values of black and of white."""

    low: float
    high: float
    is_given: bool = False
    """Whether the user chose it. It then holds for uint16 too, and values outside it are clipped."""

    @classmethod
    def of_option(cls, value: object) -> "PixelRange":
        """The option `pixel_range`, checked."""
        if isinstance(value, list | tuple | np.ndarray) and len(value) == 2:
            are_numbers = all(isinstance(end, int | float | np.number) for end in value)
            if are_numbers and -math.inf < value[0] < value[1] < math.inf:
                return cls(float(value[0]), float(value[1]), is_given=True)
        raise ValueError(
            f"pixel_range={quoted(value)} is not valid: give the values of black and white, such as (0, 4095)."
        )

    @classmethod
    def of_saved(cls, saved: object) -> "PixelRange":
        """From the fields by name, as saved state has them."""
        if not isinstance(saved, dict) or saved.keys() != set(cls._fields):
            raise ValueError("The saved state is damaged: its pixel range lacks an end. Save it again.")
        return cls.of_option((saved["low"], saved["high"]))._replace(is_given=bool(saved["is_given"]))

    def holds(self, lowest: float, highest: float, margin: float = _ROUNDING) -> bool:
        """Whether values from `lowest` to `highest` lie in it, or at most `margin` outside."""
        return self.low - margin <= lowest and highest <= self.high + margin

    def grey_levels(self, pixels: Array) -> Array:
        """The pixels as float32 from 0 to 255."""
        levels = np.subtract(pixels, self.low, dtype=np.float32)
        levels /= np.float32((self.high - self.low) / WHITE)
        return np.asarray(levels.clip(0, WHITE, out=levels))

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


UNIT = PixelRange(0, 1)
EIGHT_BITS = PixelRange(0, WHITE)
SIXTEEN_BITS = PixelRange(0, 65535)


class Extremes(NamedTuple):
    """The lowest and the highest value of each image whose type has no range of its own."""

    lowest: Sequence[float] | Array
    highest: Sequence[float] | Array
    are_whole: bool = False
    """Whether the type holds only whole numbers."""


def inferred(extremes: Extremes) -> PixelRange:
    """The one range that these images fit. If there is none, the error shows those that come near."""
    lowest, highest = float(np.min(extremes.lowest)), float(np.max(extremes.highest))
    if UNIT.holds(lowest, highest):
        return UNIT
    own_highest = np.asarray(extremes.highest)
    some_end_at_1 = bool(((own_highest > 0) & (own_highest <= 1 + _ROUNDING)).any())
    may_mix_scales = some_end_at_1 and not extremes.are_whole
    if EIGHT_BITS.holds(lowest, highest) and highest >= _LEAST_HIGHEST and not may_mix_scales:
        return EIGHT_BITS
    subject = f"The pixel range of images with values from {lowest:g} to {highest:g}"
    if may_mix_scales and highest >= _LEAST_HIGHEST:
        subject += ", of which some end at 1 or below,"
    elif lowest < 0:
        subject += ", which may have been normalised already,"
    raise ambiguity(subject, _readings(lowest, highest))


def require_within(known: PixelRange, lowest: float, highest: float, whose: str) -> None:
    """An inferred range never clips in silence. `whose` says where it came from, as "the saved state"."""
    if known.is_given or known.holds(lowest, highest):
        return
    ranges = [(known.low, known.high), *_near_ranges(lowest, highest)]
    raise DataError(
        f"There are pixels from {lowest:g} to {highest:g}, but the range of {whose} is {known}. Pass "
        f"pixel_range=({known.low:g}, {known.high:g}) to clip them to that, or give their own range.",
        [{"pixel_range": ends} for ends in dict.fromkeys(ranges)],
    )


def _readings(lowest: float, highest: float) -> list[Reading]:
    readings = []
    for low, high in _near_ranges(lowest, highest):
        gives = f"black at {low:g} and white at {high:g}"
        if not PixelRange(low, high).holds(lowest, highest):
            gives += ", with the rest clipped"
        readings.append(Reading(gives, {"pixel_range": (low, high)}))
    return readings


def _near_ranges(lowest: float, highest: float) -> list[tuple[float, float]]:
    """The two narrowest usual ranges that nearly hold the values, and then the values' own."""
    usual = [
        (low, high)
        for low, high in _USUAL_RANGES
        if PixelRange(low, high).holds(lowest, highest, margin=_MOST_OVERSHOOT * min(high, max(highest, 1)))
    ]
    own = (math.floor(min(lowest, 0)), math.ceil(max(highest, 1)))
    return list(dict.fromkeys([*usual[:2], own]))
