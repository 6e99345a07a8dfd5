"""Random erasing. It has no `apply`, because `render` does it to the normalised values."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Literal

import numpy as np

from unidata.support.types import Array
from unidata.vision.augment.base import Augmentation, Range
from unidata.vision.augment.boxes import BOX_DRAWS, random_boxes
from unidata.vision.render import Holes
from unidata.vision.resizing import Size

_NOISE_LEVELS = 4096
_MOST_VALUE = 10  # standard deviations; a larger number is meant as a pixel's


@dataclass(frozen=True)
class Erase(Augmentation):
    """Fill a box of a `scale` share of the area, with a height-to-width `ratio`, after normalising.

    `value` is a number, or "random" for noise from the standard normal distribution.
    """

    name = "erase"
    draws = BOX_DRAWS + 1  # the last one seeds the noise
    p: float = 0.25
    scale: Range = (0.02, 1 / 3)
    ratio: Range = (0.3, 1 / 0.3)
    value: float | Literal["random"] = "random"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_range("scale", 0, 1)
        self.require_range("ratio", 0.01, 100)
        is_number = isinstance(self.value, int | float) and abs(self.value) <= _MOST_VALUE
        if not is_number and self.value != "random":
            raise ValueError(
                f"erase: value={self.value!r} is not valid. Give 'random', or a normalised value of up to "
                f"{_MOST_VALUE}, in which 0 is the mean colour."
            )

    def holes(self, is_chosen: Array, draws: Array, size: Size) -> Holes:
        """What is erased in each image of a batch."""
        flattest, tallest = self.ratio
        sizes = np.full((len(draws), 2), size)
        boxes = random_boxes(
            draws[:, :BOX_DRAWS], sizes, self.scale, (1 / tallest, 1 / flattest), is_crop=False
        )
        boxes[~is_chosen] = 0
        seeds = (draws[:, BOX_DRAWS] * 2**53).astype(np.uint64)
        values = _normal_quantiles() if self.value == "random" else np.array([self.value], np.float32)
        return Holes(boxes, seeds, values)


@cache
def _normal_quantiles() -> Array:
    """Picking evenly from these is far quicker than drawing from the normal distribution."""
    shares = (np.arange(_NOISE_LEVELS) + 0.5) / _NOISE_LEVELS
    return np.array([NormalDist().inv_cdf(share) for share in shares], np.float32)
