"""Covariates as a batch holds them: numbers scaled and categories as ids, both by train."""

from collections.abc import Callable
from functools import partial

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices, JsonObject, quoted
from unidata_traffic.covariates.held import Covariate, Covariates
from unidata_traffic.opening.windows import Windows
from unidata_traffic.reading import fitting

_STEPS_THAT_SHOW_USE = 100
_LEAST_USUAL_SHARE = 0.5  # of those steps, that have a value


def fit_covariates(covariates: Covariates, weights: Array, method: str | None) -> JsonObject:
    """Each covariate's statistics or vocabulary, with each step counted `weights` times."""
    fitted: JsonObject = {}
    for column in covariates.columns:
        own_weights = np.ones(1) if column.role == "static" else weights
        values = covariates.values(column)[: len(own_weights)]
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


class Encoder:
    """Cuts the fields of the covariates for some windows."""

    def __init__(
        self, covariates: Covariates, fitted: JsonObject, windows: Windows, sensor_count: int
    ) -> None:
        self._covariates = covariates
        self._by_field = covariates.by_field
        self._sensor_count = sensor_count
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
        role = columns[0].role
        is_static = role == "static"
        steps = np.zeros(1, np.int64) if is_static else origins + self._steps_of[role]
        leading = (len(origins),) if is_static else steps.shape
        width = self._sensor_count if any(column.is_by_sensor for column in columns) else 1
        out = context.empty(
            (*leading, width, len(columns)), np.float32 if columns[0].categories is None else np.int64
        )
        order = self._covariates.sensor_order
        for place, column in enumerate(columns):
            values = self._covariates.values(column).take(steps, 0)
            if order is not None and values.shape[-1] > 1:
                values = values[..., order]
            out[..., place] = self._encoding_of[column.name](values)
        return out

    def require_known(self, origin: int, horizon: int) -> None:
        """A forecast must not rest on filled-in values of what is usually there."""
        for column in self._covariates.columns:
            if column.role != "known":
                continue
            values = self._covariates.values(column)
            recent = values[max(origin - _STEPS_THAT_SHOW_USE, 0) : origin]
            is_usual = np.isfinite(recent).mean(axis=0) >= _LEAST_USUAL_SHARE
            if (is_usual & np.isnan(values[origin + horizon - 1])).any():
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
