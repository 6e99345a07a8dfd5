"""Cutting a batch of windows out of the series."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeAlias, cast

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices, Tensor, named_tuple, thread_map
from unidata_traffic.opening.missing import marker_of, unobserved
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.options import TrafficOptions
from unidata_traffic.reading.fitting import Statistics

TIME_FEATURES = 2
"""The time of day and the day of the week."""

_MOST_PREPARED_BYTES = 320 << 20  # enough for PEMS07, the longest classic benchmark, with time features
_VALUES_AT_A_TIME = 1 << 17  # a chunk of this size stays in the processor's cache
_STEPS_CHECKED_AT_A_TIME = 64

_FieldReader: TypeAlias = Callable[[Indices, Context], list[Array]]
"""Gives some fields of a batch for an array of steps, each `[*steps.shape, sensors, features]`."""


class TrafficBatch(Protocol):
    """A named tuple of `x` and `y`, and then of `mask` and `history` if they were asked for."""

    @property
    def x(self) -> Tensor:
        """The scaled inputs, as float32 `[batch, lag, sensors, features]`."""

    @property
    def y(self) -> Tensor:
        """The raw targets, as float32 `[batch, horizon, sensors, targets]`."""

    @property
    def mask(self) -> Tensor:
        """Which targets were observed. It is there with `mask=True`."""

    @property
    def history(self) -> Tensor:
        """As `x`, but longer. It is there with `history=`."""

    def __iter__(self) -> Iterator[Tensor]: ...
    def __getitem__(self, index: int | slice, /) -> Tensor: ...
    def __len__(self) -> int: ...


class Batcher:
    """Turns the indices of windows into a batch. No window is ever stored.

    Args:
        single: `y` holds only the horizon's last step.
        fill_marked: inputs that hold the missing value become the train mean, as NaN always does.
    """

    def __init__(
        self,
        series: Series,
        windows: Windows,
        options: TrafficOptions,
        statistics: Statistics,
        *,
        single: bool,
        fill_marked: bool,
    ) -> None:
        self._origins = windows.origins
        # The steps of each field, counted from the origin.
        self._x_steps = np.arange(-windows.lag, 0)
        self._history_steps = np.arange(-windows.history, 0)
        first_target = windows.horizon - 1 if single else 0
        self._y_steps = np.arange(first_target, windows.horizon)

        names = ["x", "y"]
        if options.mask:
            names.append("mask")
        if windows.history:
            names.append("history")
        self._batch_type = cast(type[TrafficBatch], named_tuple("TrafficBatch", tuple(names)))

        if not options.mask:
            _require_finite_targets(series, windows, options.targets, first_target)
        inputs = _Inputs(series, options, statistics, fill_marked)
        targets = _Targets(series, options)
        self._read_inputs = _prepared(inputs.read, windows.steps, inputs.values_per_step)
        self._read_targets: _FieldReader = targets.read
        if not targets.are_the_series:
            self._read_targets = _prepared(targets.read, windows.steps, targets.values_per_step)

    def read(self, indices: Indices, context: Context) -> TrafficBatch:
        """The batch of the windows at `indices`."""
        origins = self._origins[indices, None]
        fields = self._read_inputs(origins + self._x_steps, context)
        fields += self._read_targets(origins + self._y_steps, context)
        if len(self._history_steps):
            fields += self._read_inputs(origins + self._history_steps, context)
        return self._batch_type(*fields)


class _Inputs:
    """Reads steps as `x` holds them: filled in, scaled, and with the time features."""

    def __init__(
        self, series: Series, options: TrafficOptions, statistics: Statistics, fill_marked: bool
    ) -> None:
        _, sensor_count, feature_count = series.values.shape
        self._store = series.store
        self._marker = series.marker if fill_marked else None
        self._is_scaled = options.method is not None
        self._offset = _as_whole_step(statistics.offset, sensor_count, feature_count)
        self._scale = _as_whole_step(statistics.scale, sensor_count, feature_count)
        self._mean = _as_whole_step(statistics.mean, sensor_count, feature_count)
        self._times = series.clock.features() if options.time_features else None
        self.values_per_step = sensor_count * _width(feature_count, self._times)

    def read(self, steps: Indices, context: Context) -> list[Array]:
        arrays = self._store.arrays
        x = context.take(arrays["values"], steps)
        if arrays["incomplete"][steps].any():
            np.copyto(x, self._mean, where=unobserved(x, self._marker))
        if self._is_scaled:
            x -= self._offset
            x /= self._scale
        if self._times is not None:
            x = _with_times(x, self._times[steps], context)
        return [x]


class _Targets:
    """Reads steps as `y` holds them, followed by their mask if that was asked for."""

    def __init__(self, series: Series, options: TrafficOptions) -> None:
        _, sensor_count, feature_count = series.values.shape
        self._store = series.store
        self._marker = marker_of([series.facts.markers[target] for target in options.targets])
        self._targets = options.targets
        self._is_every_feature = options.targets == tuple(range(feature_count))
        self._is_masked = options.mask
        self._times = series.clock.features() if options.future_time_features else None
        self.values_per_step = sensor_count * _width(len(options.targets), self._times)
        self.are_the_series = self._is_every_feature and not self._is_masked and self._times is None

    def read(self, steps: Indices, context: Context) -> list[Array]:
        y = context.take(self._store.arrays["values"], steps)
        if not self._is_every_feature:
            y = _copy_of_features(y, self._targets, len(self._targets), context)
        mask = None
        if self._is_masked:
            is_unobserved = unobserved(y, self._marker)
            np.copyto(y, np.float32(0), where=is_unobserved)
            mask = np.logical_not(is_unobserved, out=is_unobserved)
        if self._times is not None:
            y = _with_times(y, self._times[steps], context)
        return [y] if mask is None else [y, mask]


def _prepared(read: _FieldReader, steps: int, values_per_step: int) -> _FieldReader:
    """Put a small series through `read` once, so that batches are mere copies. A large one keeps `read`."""
    if steps * values_per_step * np.float32().itemsize > _MOST_PREPARED_BYTES:
        return read
    scratch = Context.outside_loader()
    first_step = read(np.arange(1), scratch)
    whole_fields = [np.empty((steps, *field.shape[1:]), field.dtype) for field in first_step]
    steps_at_a_time = max(_VALUES_AT_A_TIME // values_per_step, 1)

    def fill(start: int) -> None:
        stop = min(start + steps_at_a_time, steps)
        for whole, chunk in zip(whole_fields, read(np.arange(start, stop), scratch), strict=True):
            whole[start:stop] = chunk

    list(thread_map(fill, range(0, steps, steps_at_a_time)))
    return lambda wanted, context: [context.take(whole, wanted) for whole in whole_fields]


def _require_finite_targets(
    series: Series, windows: Windows, targets: tuple[int, ...], first_target: int
) -> None:
    is_forecast = windows.coverage(np.arange(len(windows)), back=-first_target, ahead=windows.horizon) > 0
    suspects = np.flatnonzero(is_forecast & series.incomplete)
    values = series.values
    for start in range(0, len(suspects), _STEPS_CHECKED_AT_A_TIME):
        steps = suspects[start : start + _STEPS_CHECKED_AT_A_TIME]
        is_finite = np.isfinite(values[steps])
        if is_finite.all() or is_finite[..., targets].all():  # the first test is the faster
            continue
        row, sensor, _ = np.argwhere(~is_finite[..., targets])[0]
        raise DataError(
            f"A target is NaN or infinite, first at step {steps[row]}, sensor {sensor}. "
            "Pass mask=True to preprocess(): it sets such targets to 0, and adds which were observed."
        )


def _as_whole_step(statistic: Array, sensor_count: int, feature_count: int) -> Array:
    """Repeat it for each sensor, so that NumPy's inner loop runs over them all and not over a few features."""
    return np.broadcast_to(statistic.astype(np.float32), (sensor_count, feature_count)).copy()


def _width(feature_count: int, times: Array | None) -> int:
    return feature_count if times is None else feature_count + TIME_FEATURES


def _with_times(values: Array, times: Array, context: Context) -> Array:
    """Append to each sensor's features the `times` of its step, which are `[*steps, TIME_FEATURES]`."""
    feature_count = values.shape[-1]
    out = _copy_of_features(values, tuple(range(feature_count)), feature_count + TIME_FEATURES, context)
    # Two float32 are as wide as one int64, so this writes both in one pass.
    out[..., feature_count:].view(np.int64)[...] = times.view(np.int64)[..., None, :]
    return out


def _copy_of_features(values: Array, features: tuple[int, ...], width: int, context: Context) -> Array:
    """A new array whose last axis is `width` long, and begins with these features of `values`."""
    out = context.empty((*values.shape[:-1], width), np.float32)
    for place, feature in enumerate(features):  # one at a time, so that the inner loop is a long one
        out[..., place] = values[..., feature]
    return out
