"""Scalers for values whose last axis holds features, and the running statistics that fit them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unidata import frameworks
from unidata.aliases import Array


@dataclass(frozen=True)
class Summary:
    """Count, mean, sum of squared deviations, minimum and maximum of each column of some rows."""

    count: Array
    mean: Array
    squares: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, rows: Array, weights: Array | None = None, extremes: bool = True) -> "Summary":
        """Of a few hundred `rows`, each counted `weights` times. A weight for each cell can leave some out."""
        if weights is None:
            count = np.full(rows.shape[1:], float(len(rows)))
            centre = rows.mean(axis=0, dtype=np.result_type(rows, np.float32))
            gaps = weighted = rows - centre
        else:
            weights = np.broadcast_to(weights, rows.shape)
            count = weights.sum(axis=0, dtype=np.float64)
            filled = np.where(weights > 0, rows, 0)
            centre = (np.einsum("i...,i...->...", filled, weights) / count.clip(1)).astype(filled.dtype)
            gaps = filled - centre
            weighted = gaps * weights
        # Sums of gaps from a near centre stay accurate in single precision.
        shift = weighted.sum(axis=0) / count.clip(1)
        squares = np.einsum("i...,i...->...", gaps, weighted) - shift**2 * count
        low = high = centre
        if extremes:
            counted: Any = True if weights is None else weights > 0
            low, high = (
                rows.min(0, initial=np.inf, where=counted),
                rows.max(0, initial=-np.inf, where=counted),
            )
        return cls(count, centre + shift, squares.clip(0), low.astype(np.float64), high.astype(np.float64))

    @classmethod
    def merged(cls, parts: Iterable["Summary"]) -> "Summary":
        """Of all the parts' rows together. The parts are folded in as they come."""
        iterator = iter(parts)
        total = next(iterator)
        for part in iterator:
            total = cls(*map(np.stack, zip(vars(total).values(), vars(part).values(), strict=True))).pooled(0)
        return total

    def pooled(self, axis: int) -> "Summary":
        """With the columns along `axis` taken as one."""
        count = self.count.sum(axis)
        mean = (self.count * self.mean).sum(axis) / count.clip(1)
        squares = (self.squares + self.count * (self.mean - np.expand_dims(mean, axis)) ** 2).sum(axis)
        return Summary(count, mean, squares, self.low.min(axis), self.high.max(axis))

    def scaling(self, method: str | None) -> tuple[Array, Array]:
        """The offset and spread of "std", "max01", "max11" or None. A constant column gets a spread of 1."""
        if method is None:
            return np.zeros_like(self.mean), np.ones_like(self.mean)
        if method == "std":
            offset, spread = self.mean, np.sqrt(self.squares / self.count.clip(1))
        else:
            low, high = (np.where(self.count > 0, bound, 0) for bound in (self.low, self.high))
            offset, spread = (low, high - low) if method == "max01" else ((low + high) / 2, (high - low) / 2)
        return offset, np.where(spread > 1e-7 * np.abs(offset), spread, 1)


@dataclass(frozen=True, eq=False)
class Scaler:
    """`(values - offset) / spread` and back, for NumPy, torch and Paddle values, with device and gradient kept.

    `offset` and `spread` are `[features]` or `[columns, features]`. The size of the values' last axis
    tells which features they hold; `features=` states it instead, with -1 for one to leave as it is.
    """

    offset: Array
    spread: Array
    layouts: Sequence[Sequence[int]] = ()
    """The selections of features, beside all of them, that values may hold."""
    columns: int | None = None
    """The size of the axis before the features, if it is known."""
    _tensors: dict[Any, Any] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scaler, (self.offset, self.spread, self.layouts, self.columns)

    def transform(self, values: Any, features: Sequence[int] | None = None) -> Any:
        offset, spread = self._constants(values, features)
        return (values - offset) / spread

    def inverse_transform(self, values: Any, features: Sequence[int] | None = None) -> Any:
        offset, spread = self._constants(values, features)
        return values * spread + offset

    def _constants(self, values: Any, features: Sequence[int] | None) -> Any:
        framework, shape = frameworks.name_of(values), tuple(np.shape(values))
        chosen = tuple(self._features(shape) if features is None else features)
        squeezed = len(chosen) == 1 and shape[-1:] != (1,)
        bridge = frameworks.bridge(framework)
        # Kept, since a copy to the GPU at each step would make the host wait for it.
        key = (chosen, squeezed, framework, bridge.placement(values))
        if key not in self._tensors:
            padding = [(0, 0)] * (self.offset.ndim - 1) + [(0, 1)]
            pair = (np.pad(self.offset, padding), np.pad(self.spread, padding, constant_values=1))
            self._tensors[key] = [
                bridge.like(a[..., chosen[0] if squeezed else list(chosen)], values) for a in pair
            ]
        return self._tensors[key]

    def _features(self, shape: tuple[int, ...]) -> Sequence[int]:
        known = dict.fromkeys(map(tuple, (range(self.offset.shape[-1]), *self.layouts)))
        fitting = [layout for layout in known if shape[-1:] == (len(layout),)]
        if len(shape) > 1 and shape[-1] == self.columns != shape[-2] and shape[-1] > 1:
            fitting = []
        if not fitting and (self.offset.ndim == 1 or shape[-1:] == self.offset.shape[:1]):
            fitting = [layout for layout in known if len(layout) == 1]  # a lone feature, its axis dropped
        if len(fitting) != 1:
            raise ValueError(
                f"Values of shape {list(shape)} could hold the features {[list(one) for one in fitting or known]}"
                " on their last axis. Say which with features=, or slice them to the targets."
            )
        return fitting[0]
