"""Covariates as a batch holds them: numbers scaled and categories as ids, both by train."""

from collections.abc import Callable
from functools import partial

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices, JsonObject, quoted
from unidata_traffic.covariates.held import Covariate, Covariates
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.reading import fitting

_STEPS_THAT_SHOW_USE = 100
_LEAST_USUAL_SHARE = 0.5  # of those steps, that have a value


def fit_covariates(covariates: Covariates, series: Series, weights: Array, method: str | None) -> JsonObject:
    """Each covariate's statistics or vocabulary, with each step counted `weights` times."""
    fitted: JsonObject = {}
    for column in covariates.columns:
        values, own_weights = _weighted(column, covariates.values(column), series, weights)
        if column.categories is not None:
            codes = np.unique(values[own_weights > 0])
            fitted[column.name] = {
                "vocabulary": [column.categories[int(code)] for code in codes[np.isfinite(codes)]]
            }
            continue
        is_incomplete = np.asarray(np.isnan(values).any(axis=1))
        summary = fitting.summarise(
            values[..., None], is_incomplete, own_weights, None, extremes=True
        ).pooled(0)
        if not summary.count.all():
            raise DataError(
                f"The covariate {quoted(column.name)} has no value in train. Leave it out, or check the split."
            )
        offset, scale = summary.scaling(method)
        fitted[column.name] = {"offset": offset.item(), "spread": scale.item(), "mean": summary.mean.item()}
    return fitted


def _weighted(column: Covariate, values: Array, series: Series, weights: Array) -> tuple[Array, Array]:
    """The rows of a covariate that statistics may come from, and how often each counts."""
    if column.role == "static":
        is_in_train = np.logical_or.reduceat(weights > 0, series.starts[:-1])
        return values[:, is_in_train] if values.shape[1] == len(is_in_train) else values, np.ones(1)
    if isinstance(series, ManySeries) and not column.is_by_sensor:
        is_counted = np.zeros(len(values), bool)
        is_counted[series.ticks_of(np.flatnonzero(weights))] = True
        return values, is_counted
    return values[: len(weights)], weights


class Encoder:
    """Cuts the fields of the covariates for some windows."""

    def __init__(self, covariates: Covariates, fitted: JsonObject, windows: Windows, series: Series) -> None:
        self._covariates = covariates
        self._by_field = covariates.by_field
        self._series = series
        self._horizon = windows.horizon
        self._encoding_of = {
            column.name: _encoding(column, fitted[column.name]) for column in covariates.columns
        }
        self._steps_of = {
            "past": np.arange(-windows.lag, 0),
            "known": np.arange(-windows.lag, windows.horizon),
        }

    @property
    def names(self) -> list[str]:
        """Those of the fields that `read` gives."""
        return list(self._by_field)

    def read(self, origins: Indices, context: Context) -> list[Array]:
        """`origins` is `[batch, 1]`."""
        return [self._field(columns, origins, context) for columns in self._by_field.values()]

    def _field(self, columns: list[Covariate], origins: Indices, context: Context) -> Array:
        first = columns[0]
        steps = origins[:, 0] if first.role == "static" else origins + self._steps_of[first.role]
        width = self._series.values.shape[1] if any(column.is_by_sensor for column in columns) else 1
        out = context.empty(
            (*steps.shape, width, len(columns)), np.float32 if first.categories is None else np.int64
        )
        for place, column in enumerate(columns):
            out[..., place] = self._encoding_of[column.name](self._raw(column, steps))
        return out

    def _raw(self, column: Covariate, steps: Indices) -> Array:
        """A new array that can be broadcast to `[*steps.shape, sensors]`."""
        whole = self._covariates.values(column)
        if column.role != "static":
            values = whole.take(steps if column.is_by_sensor else self._series.ticks_of(steps), 0)
        elif isinstance(self._series, ManySeries) and whole.shape[1] > 1:
            values = whole.T.take(self._series.member_of(steps), 0)
        else:
            values = whole.copy()
        order = self._covariates.sensor_order
        return np.asarray(values if order is None or values.shape[-1] == 1 else values[..., order])

    def require_known(self, origins: Indices) -> None:
        """A forecast must not rest on filled-in values of what is usually there."""
        horizon = self._horizon
        firsts = self._series.starts[self._series.member_of(origins - 1)]
        recent = np.maximum(origins + np.arange(-_STEPS_THAT_SHOW_USE, 0), firsts)
        for column in self._covariates.columns:
            if column.role != "known":
                continue
            is_usual = np.isfinite(self._raw(column, recent)).mean(axis=1) >= _LEAST_USUAL_SHARE
            if (is_usual & np.isnan(self._raw(column, origins[:, 0] + horizon - 1))).any():
                raise DataError(
                    f"The known covariate {quoted(column.name)} has no value at the end of the {horizon} steps after "
                    "the last reading, for some or all sensors. Add rows for those steps, with empty targets."
                )


def _encoding(column: Covariate, fitted: JsonObject) -> Callable[[Array], Array]:
    if column.categories is None:
        return partial(_scaled, fitted["mean"], fitted["offset"], fitted["spread"])
    id_of = {category: number for number, category in enumerate(fitted["vocabulary"], start=1)}
    return partial(_as_ids, np.array([*(id_of.get(category, 0) for category in column.categories), 0]))


def _scaled(mean: float, offset: float, scale: float, values: Array) -> Array:
    np.copyto(values, mean, where=np.isnan(values))
    values -= offset
    values /= scale
    return values


def _as_ids(id_of_code: Array, codes: Array) -> Array:
    """The last entry is for an empty cell."""
    return np.asarray(id_of_code[np.where(np.isnan(codes), -1, codes).astype(np.int64)])
