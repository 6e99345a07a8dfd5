"""MixUp and CutMix. They have no `apply`, because `render` does them to the normalised values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from unidata.loading.context import Pairs
from unidata.support.types import Array
from unidata.vision.augment.base import Augmentation
from unidata.vision.render import Blends
from unidata.vision.resizing import Size

_GRID = np.linspace(0, 1, 4097)  # on which the Beta distribution is integrated


@dataclass(frozen=True)
class Mix(Augmentation):
    """Mixes the two images of a pair, and their labels. Each keeps a Beta(`alpha`, `alpha`) share of itself."""

    alpha: float
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_number("alpha", 0.01, 100)

    def boxes_and_weights(self, draws: Array, size: Size) -> tuple[Array, Array]:
        """For each pair: the box in which the partner shows, and its weight there."""
        raise NotImplementedError


@dataclass(frozen=True)
class MixUp(Mix):
    """Blend the whole image with its partner."""

    name = "mixup"
    draws = 1
    alpha: float = 0.8

    def boxes_and_weights(self, draws: Array, size: Size) -> tuple[Array, Array]:
        return np.full((len(draws), 4), (0, 0, *size)), _beta(self.alpha, draws[:, 0])


@dataclass(frozen=True)
class CutMix(Mix):
    """Swap a box with the partner. The labels follow the part of the box that lies inside the image."""

    name = "cutmix"
    draws = 3
    alpha: float = 1.0

    def boxes_and_weights(self, draws: Array, size: Size) -> tuple[Array, Array]:
        share_of_side = np.sqrt(_beta(self.alpha, draws[:, :1]))
        sides = (share_of_side * size).astype(np.int64)
        centres = (draws[:, 1:] * size).astype(np.int64)
        corners = centres - sides // 2
        starts = np.maximum(corners, 0)
        stops = np.minimum(corners + sides, size)
        return np.hstack([starts, stops - starts]), np.ones(len(draws))


def draw_blends(mixes: Sequence[Mix], pairs: Pairs, size: Size) -> Blends:
    """Each pair takes one of `mixes`, at even odds, and is then mixed with that one's probability."""
    count = len(pairs.partners)
    boxes = np.zeros((count, 4), np.int64)
    weights = np.zeros(count, np.float32)
    choices = (pairs.shared.random("which mix") * len(mixes)).astype(int)
    has_partner = pairs.partners != np.arange(count)
    for choice, mix in enumerate(mixes):
        numbers = pairs.shared.random(f"{choice} {mix.name}", 1 + mix.draws)
        is_chosen = has_partner & (choices == choice) & (numbers[:, 0] < mix.p)
        boxes[is_chosen], weights[is_chosen] = mix.boxes_and_weights(numbers[is_chosen, 1:], size)
    return Blends(pairs.partners, boxes, weights)


def _beta(alpha: float, draws: Array) -> Array:
    """Beta(alpha, alpha) from even random numbers, by inverting its distribution, whose halves mirror."""
    is_lower = draws < 0.5
    share_of_half = 2 * np.where(is_lower, draws, 1 - draws)
    values = _value_at(np.interp(share_of_half, _distribution(alpha), _GRID), alpha)
    return np.where(is_lower, values, 1 - values)


def _value_at(grid: Array, alpha: float) -> Array:
    """From 0 to 0.5. Below an alpha of 1 the density is infinite at 0, which this spacing cancels."""
    return np.asarray(0.5 * grid ** (1 / min(alpha, 1)))


@lru_cache
def _distribution(alpha: float) -> Array:
    """The share of the lower half of Beta(alpha, alpha) that lies below each point of the grid."""
    middles = (_GRID[:-1] + _GRID[1:]) / 2
    density = middles ** max(alpha - 1, 0) * (1 - _value_at(middles, alpha)) ** (alpha - 1)
    return np.append(0, np.cumsum(density) / density.sum())
