"""Running statistics of columns, which merge across chunks of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unidata.support.arguments import one_of
from unidata.support.types import Array

# A scale below this share of the offset is only the rounding error of float32, so the column is constant.
_ROUNDING_ERROR = 1e-7


class Scaling(NamedTuple):
    """The constants of `(values - offset) / scale`."""

    offset: Array
    scale: Array


@dataclass(frozen=True)
class Summary:
    """The statistics of each column of some rows. Every field has the shape of one row."""

    count: Array
    mean: Array
    squares: Array
    """The sum of the squared distances from the mean."""
    minimum: Array
    maximum: Array

    @classmethod
    def of(cls, rows: Array, weights: Array | None = None, extremes: bool = True) -> "Summary":
        """Summarise a few hundred `rows`. Use `merged` for more, as these sums may be in single precision.

        Args:
            weights: how often each row, or each cell, counts. A cell with a weight of 0 may hold NaN.
            extremes: False saves two passes, and leaves `minimum` and `maximum` meaningless.
        """
        rows = rows if rows.dtype.kind == "f" else rows.astype(np.result_type(rows, np.float32))
        # Distances from a centre near the mean are small, so their sums stay accurate in single precision.
        if weights is None:
            count = np.full(rows.shape[1:], float(len(rows)))
            centre = rows.mean(axis=0, dtype=np.result_type(rows, np.float32))
            distances = rows - centre
            weighted_distances = distances
        else:
            weights = np.broadcast_to(weights, rows.shape)
            count = weights.sum(axis=0, dtype=np.float64)
            counted_rows = np.where(weights > 0, rows, 0)
            centre = _average(_sum_of_products(counted_rows, weights), count).astype(counted_rows.dtype)
            distances = counted_rows - centre
            weighted_distances = distances * weights
        centre_to_mean = _average(weighted_distances.sum(axis=0), count)
        squares = _sum_of_products(distances, weighted_distances) - centre_to_mean**2 * count
        minimum, maximum = _extremes(rows, weights) if extremes else (centre, centre)
        return cls(
            count=count,
            mean=centre + centre_to_mean,
            squares=squares.clip(0),
            minimum=minimum.astype(np.float64),
            maximum=maximum.astype(np.float64),
        )

    @classmethod
    def merged(cls, parts: Iterable["Summary"]) -> "Summary":
        """Summarise the rows of all `parts` together. They are folded in as they come, so few are held."""
        remaining = iter(parts)
        total = next(remaining)
        for part in remaining:
            both = {name: np.stack([own, getattr(part, name)]) for name, own in vars(total).items()}
            total = cls(**both).pooled(0)
        return total

    def pooled(self, axis: int) -> "Summary":
        """Take the columns along `axis` as one column."""
        count = self.count.sum(axis)
        mean = _average((self.count * self.mean).sum(axis), count)
        squares_between_columns = self.count * (self.mean - np.expand_dims(mean, axis)) ** 2
        return Summary(
            count=count,
            mean=mean,
            squares=(self.squares + squares_between_columns).sum(axis),
            minimum=self.minimum.min(axis),
            maximum=self.maximum.max(axis),
        )

    def selected(self, columns: Array) -> "Summary":
        """Keep only some columns of the first axis, given as indices or as a mask."""
        return Summary(**{name: field[columns] for name, field in vars(self).items()})

    def scaling(self, method: str | None) -> Scaling:
        """The offset and the scale of each column. A constant column gets a scale of 1.

        Args:
            method: "std" gives a mean of 0 and a standard deviation of 1, "max01" the range from 0 to 1,
                and "max11" that from -1 to 1. None changes nothing.
        """
        one_of("method", method, ("std", "max01", "max11", None))
        if method is None:
            return Scaling(np.zeros_like(self.mean), np.ones_like(self.mean))
        minimum = np.where(self.count > 0, self.minimum, 0)
        maximum = np.where(self.count > 0, self.maximum, 0)
        if method == "std":
            offset = self.mean
            scale = np.sqrt(_average(self.squares, self.count))
        elif method == "max01":
            offset = minimum
            scale = maximum - minimum
        else:
            offset = (minimum + maximum) / 2
            scale = (maximum - minimum) / 2
        varies = scale > _ROUNDING_ERROR * np.abs(offset)
        return Scaling(offset, np.where(varies, scale, 1))


def _average(total: Array, count: Array) -> Array:
    """`total / count`, which is 0 for a column in which nothing was counted."""
    average: Array = total / count.clip(1)
    return average


def _sum_of_products(first: Array, second: Array) -> Array:
    """`(first * second).sum(axis=0)`, without the array of products."""
    sums: Array = np.einsum("i...,i...->...", first, second)
    return sums


def _extremes(rows: Array, weights: Array | None) -> tuple[Array, Array]:
    is_counted = True if weights is None else weights > 0
    return rows.min(0, initial=np.inf, where=is_counted), rows.max(0, initial=-np.inf, where=is_counted)
