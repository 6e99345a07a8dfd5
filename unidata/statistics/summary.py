"""Running statistics of columns, which merge across chunks of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata.support.types import Array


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
