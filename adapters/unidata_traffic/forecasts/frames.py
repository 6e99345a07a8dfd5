"""Forecasts as a DataFrame, with times, sensors and raw units."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from unidata.plugin import Array, Context, Indices
from unidata_traffic.forecasts.matching import Forecasts
from unidata_traffic.reading.batching import Batcher


def frame_of(batcher: Batcher, pieces: Iterable[Forecasts]) -> pd.DataFrame:
    """A row for each window, step, sensor and target."""
    targets = batcher.targets
    sensors, features = targets.targeted
    no_values = np.empty((0, len(batcher.y_steps), len(sensors), len(features)), np.float32)
    origin_parts: list[Indices] = [np.empty(0, np.int64)]
    value_parts = [no_values]
    for forecasts in pieces:
        origin_parts.append(forecasts.origins)
        value_parts.append(
            targets.in_raw_units(forecasts.values, forecasts.origins[:, None]).astype(np.float32)
        )
    origins = np.concatenate(origin_parts)[:, None]
    predictions = np.concatenate(value_parts)
    steps = origins + batcher.y_steps

    def column(values: Array) -> Array:
        return np.broadcast_to(values, predictions.shape).reshape(-1)

    facts = batcher.series.facts
    sensor_positions = batcher.sensors_of(origins[:, 0]).astype(np.int32)
    columns = {
        "cutoff": column(batcher.times_of(origins - 1)[..., None, None]),
        "time": column(batcher.times_of(steps)[..., None, None]),
        "step": column(batcher.y_steps[:, None, None].astype(np.int32) + 1),
        "sensor": _named(column(sensor_positions[:, None, :, None]), facts.sensors),
        "feature": _named(column(np.array(features, np.int32)), facts.features),
        "prediction": column(predictions),
        "actual": column(_actual(batcher, steps)),
    }
    return pd.DataFrame(columns)


def _actual(batcher: Batcher, steps: Indices) -> Array:
    """It is NaN where nothing was observed, and beyond the end of the series."""
    length = batcher.windows.steps
    by_step = batcher.targets.raw(steps.clip(max=length - 1).ravel(), Context.outside_loader())
    raw = by_step.reshape(*steps.shape, *by_step.shape[1:])
    is_unknown = batcher.targets.are_unobserved(raw) | (steps >= length)[..., None, None]
    return np.where(is_unknown, np.float32(np.nan), raw)


def _named(positions: Array, names: Sequence[str] | None) -> Array | pd.Categorical:
    return positions if names is None else pd.Categorical(names).take(positions)
