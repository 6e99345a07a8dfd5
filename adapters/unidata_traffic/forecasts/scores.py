"""The errors of forecasts, over the targets that were observed."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, BaseScores, Context
from unidata_traffic.forecasts.matching import Forecasts
from unidata_traffic.reading.batching import Batcher


class _Sums(NamedTuple):
    """Each is float64 `[horizon]`."""

    observed: Array
    absolute_errors: Array
    squared_errors: Array
    nonzero: Array
    """The number of observed targets that a relative error can be taken of."""
    relative_errors: Array

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums(*map(np.add, self, other))


class Scores(BaseScores):
    """`mae`, `mse`, `rmse` and `mape`, as attributes and by key. Each is NaN if no target was observed.

    It holds sums, so adding the scores of different windows, such as those of each rank, gives the scores of all.
    """

    names = ("mae", "mse", "rmse", "mape")

    def __init__(self, sums: _Sums) -> None:
        self._sums = sums

    @property
    def count(self) -> int:
        """The number of targets that were scored."""
        return int(self._sums.observed.sum())

    @property
    def mae(self) -> float:
        """The mean absolute error, in the units of `y`."""
        return _mean(self._sums.absolute_errors, self._sums.observed)

    @property
    def mse(self) -> float:
        """The mean squared error."""
        return _mean(self._sums.squared_errors, self._sums.observed)

    @property
    def rmse(self) -> float:
        """The root of `mse`."""
        return math.sqrt(self.mse)

    @property
    def mape(self) -> float:
        """The mean of each error as a share of its raw target, leaving out targets of 0. So 0.1 is 10%."""
        return _mean(self._sums.relative_errors, self._sums.nonzero)

    @property
    def by_step(self) -> list["Scores"]:
        """The scores of each step of the horizon."""
        steps = range(len(self._sums.observed))
        return [Scores(_Sums(*(sums[[step]] for sums in self._sums))) for step in steps]

    def __add__(self, other: "Scores") -> "Scores":
        if len(self._sums.observed) != len(other._sums.observed):
            raise ValueError("These scores are of different horizons, so they cannot be added.")
        return Scores(self._sums.plus(other._sums))


def scores_of(batcher: Batcher, pieces: Iterable[Forecasts]) -> Scores:
    """Only one piece is held at a time."""
    total = _Sums(*np.zeros((len(_Sums._fields), len(batcher.y_steps))))
    scratch = Context.outside_loader()
    for forecasts in pieces:
        total = total.plus(_sums_of(batcher, forecasts, scratch))
    return Scores(total)


def _sums_of(batcher: Batcher, forecasts: Forecasts, scratch: Context) -> _Sums:
    targets = batcher.targets
    steps = forecasts.origins[:, None] + batcher.y_steps
    raw = targets.raw(steps, scratch)
    is_observed = ~targets.are_unobserved(raw)
    is_nonzero = is_observed & (raw != 0)
    with np.errstate(invalid="ignore", divide="ignore"):  # at targets that are left out
        errors = np.where(is_observed, np.abs(forecasts.values - targets.in_units_of_y(raw, steps)), 0)
        relative_errors = np.where(
            is_nonzero, np.abs(targets.in_raw_units(forecasts.values, steps) / raw - 1), 0
        )
    return _Sums(
        observed=_by_step(is_observed),
        absolute_errors=_by_step(errors),
        squared_errors=_by_step(np.square(errors)),
        nonzero=_by_step(is_nonzero),
        relative_errors=_by_step(relative_errors),
    )


def _by_step(values: Array) -> Array:
    return np.asarray(values.sum(axis=0).sum(axis=(1, 2), dtype=np.float64))


def _mean(sums: Array, counts: Array) -> float:
    return float(sums.sum() / counts.sum()) if counts.any() else math.nan
