"""Predictions in the shape of `y`, in pieces that are small enough to work on."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices, Predicted, Tensor, to_numpy
from unidata_traffic.reading.batching import Batcher

_VALUES_AT_A_TIME = 1 << 17  # a chunk of this size stays in the processor's cache


class Forecasts(NamedTuple):
    """What a model says of some windows."""

    origins: Indices
    values: Array
    """float64 `[windows, horizon, sensors, targets]`, in the units of `y`."""


def of_windows(batcher: Batcher, batches: Iterable[Predicted]) -> Iterator[Forecasts]:
    """The batches' forecasts, a few windows at a time."""
    for batch in batches:
        values = shaped_as_y(batcher, batch.values)
        origins = batcher.windows.origins(batch.indices)
        at_a_time = max(_VALUES_AT_A_TIME * len(values) // max(values.size, 1), 1)
        for start in range(0, len(values), at_a_time):
            own = slice(start, start + at_a_time)
            yield Forecasts(origins[own], values[own].astype(np.float64))


def at(batcher: Batcher, origins: Indices, prediction: Tensor) -> Forecasts:
    """The forecasts of the windows with these origins. That of a single one may lack its batch axis."""
    values = to_numpy(prediction)[None] if len(origins) == 1 else to_numpy(prediction)
    if values.shape[:1] != origins.shape:
        raise ValueError(
            f"The predictions have the shape {list(values.shape)}, but there are {len(origins)} windows."
        )
    return Forecasts(origins, shaped_as_y(batcher, values).astype(np.float64))


def shaped_as_y(batcher: Batcher, values: Array) -> Array:
    """Axes of length 1 may have been dropped, and the time features of `y` may be there. Nothing is broadcast."""
    sensors, features = batcher.targets.targeted
    steps_and_sensors = (len(batcher.y_steps), len(sensors))
    for width in (len(features), len(features) + batcher.targets.time_feature_count):
        if _long_axes(values.shape[1:]) == _long_axes((*steps_and_sensors, width)):
            return values.reshape(len(values), *steps_and_sensors, width)[..., : len(features)]
    raise ValueError(
        f"The predictions have the shape {list(values.shape)}, but y has [windows, horizon, sensors, targets] = "
        f"{[len(values), *steps_and_sensors, len(features)]}. Give them that shape, or choose what y holds with "
        "preprocess(targets=)."
    )


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]
