"""Reading steps of the series as `x` and `y` hold them."""

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices
from unidata_traffic.opening import calendar
from unidata_traffic.opening.clock import Clock
from unidata_traffic.opening.missing import marker_of, unobserved
from unidata_traffic.opening.series import Series
from unidata_traffic.options import Targeted, TrafficOptions
from unidata_traffic.reading.fitting import Statistics

_STEPS_CHECKED_AT_A_TIME = 64


class Inputs:
    """Reads steps as `x` holds them: filled in, scaled, and with the time features.

    Args:
        fill_marked: inputs that hold the missing value become the train mean, as NaN always does.
    """

    def __init__(
        self, series: Series, options: TrafficOptions, statistics: Statistics, fill_marked: bool
    ) -> None:
        _, sensor_count, feature_count = series.values.shape
        self._series = series
        self._filled_marker = series.marker if fill_marked else None
        self._is_scaled = options.method is not None
        self._offset = _as_whole_step(statistics.offset, series)
        self._scale = _as_whole_step(statistics.scale, series)
        self._mean = _as_whole_step(statistics.mean, series)
        self._times = calendar.features(series.clock, options.times_in_x) if options.times_in_x else None
        self.values_per_step = sensor_count * (feature_count + len(options.times_in_x))

    def read(self, steps: Indices, context: Context) -> list[Array]:
        """`x`, as `[*steps.shape, sensors, features]`."""
        arrays = self._series.store.arrays
        x = context.take(arrays["values"], steps)
        if arrays["incomplete"][steps].any():
            np.copyto(x, self._mean, where=unobserved(x, self._filled_marker))
        if self._is_scaled:
            x -= self._offset
            x /= self._scale
        if self._times is not None:
            x = _with_times(x, self._times[steps], context)
        return [x]

    def are_observed(self, steps: Indices, context: Context) -> Array:
        """The input mask."""
        return ~unobserved(context.take(self._series.values, steps), self._series.marker)


class Targets:
    """Reads steps as `y` holds them.

    Args:
        clock: that of the series, which may go on beyond its end.
    """

    def __init__(self, series: Series, options: TrafficOptions, statistics: Statistics, clock: Clock) -> None:
        _, sensor_count, feature_count = series.values.shape
        self.targeted = Targeted.of(options, series)
        sensors, features = self.targeted
        self._series = series
        self._marker = marker_of([series.facts.markers[feature] for feature in features])
        self._sensors = np.array(sensors) if len(sensors) < sensor_count else None
        self._is_every_feature = features == tuple(range(feature_count))
        self._is_masked = options.mask
        self._is_scaled = options.scale_targets
        self._offset = _as_whole_step(statistics.offset, series)[np.ix_(sensors, features)]
        self._scale = _as_whole_step(statistics.scale, series)[np.ix_(sensors, features)]
        self._times = calendar.features(clock, options.times_in_y) if options.times_in_y else None
        self.time_feature_count = len(options.times_in_y)
        self.values_per_step = len(sensors) * (len(features) + self.time_feature_count)
        is_changed = self._is_masked or self._is_scaled or self._times is not None
        self.are_the_series = self._is_every_feature and self._sensors is None and not is_changed

    def read(self, steps: Indices, context: Context) -> list[Array]:
        """`y`, and its mask if that was asked for, each `[*steps.shape, sensors, targets]`."""
        return self._finished(self.raw(steps, context), steps, context)

    def unknown(self, steps: Indices, context: Context) -> list[Array]:
        """As `read`, for steps that have not been observed yet."""
        return self._finished(
            np.full((*steps.shape, *self._offset.shape), np.nan, np.float32), steps, context
        )

    def raw(self, steps: Indices, context: Context) -> Array:
        """The targets as the series holds them."""
        if self._sensors is None:
            values = context.take(self._series.values, steps)
        else:
            values = self._series.values[steps[..., None], self._sensors]
        if self._is_every_feature:
            return values
        features = self.targeted.features
        return _copy_of_features(values, features, len(features), context)

    def are_unobserved(self, raw: Array) -> Array:
        return unobserved(raw, self._marker)

    def in_units_of_y(self, raw: Array) -> Array:
        return np.asarray((raw - self._offset) / self._scale) if self._is_scaled else raw

    def in_raw_units(self, y: Array) -> Array:
        return np.asarray(y * self._scale + self._offset) if self._is_scaled else y

    def _finished(self, raw: Array, steps: Indices, context: Context) -> list[Array]:
        y = self.in_units_of_y(raw)
        mask = None
        if self._is_masked:
            is_unobserved = self.are_unobserved(raw)
            np.copyto(y, np.float32(0), where=is_unobserved)
            mask = np.logical_not(is_unobserved, out=is_unobserved)
        if self._times is not None:
            y = _with_times(y, self._times[steps], context)
        return [y] if mask is None else [y, mask]

    def require_finite(self, is_forecast: Array) -> None:
        """Raise DataError if a target is NaN or infinite at one of the steps of this mask."""
        suspects = np.flatnonzero(is_forecast & self._series.incomplete)
        scratch = Context.outside_loader()
        for start in range(0, len(suspects), _STEPS_CHECKED_AT_A_TIME):
            steps = suspects[start : start + _STEPS_CHECKED_AT_A_TIME]
            is_finite = np.isfinite(self.raw(steps, scratch))
            if not is_finite.all():
                row, sensor, _ = np.argwhere(~is_finite)[0]
                raise DataError(
                    f"A target is NaN or infinite, first at step {steps[row]}, sensor {self.targeted.sensors[sensor]}. "
                    "Pass mask=True to preprocess(): it sets such targets to 0, and adds which were observed."
                )

    def last_observed_step(self) -> int:
        """The last one at which any target was observed."""
        scratch = Context.outside_loader()
        for stop in range(len(self._series.values), 0, -_STEPS_CHECKED_AT_A_TIME):
            steps = np.arange(max(stop - _STEPS_CHECKED_AT_A_TIME, 0), stop)
            is_empty = self.are_unobserved(self.raw(steps, scratch)).all(axis=(1, 2))
            if not is_empty.all():
                return int(steps[~is_empty][-1])
        raise DataError("No target has ever been observed. Check targets= and missing_value=.")


def _as_whole_step(statistic: Array, series: Series) -> Array:
    """Repeat it for each sensor, so that NumPy's inner loop runs over them all and not over a few features."""
    return np.broadcast_to(statistic.astype(np.float32), series.values.shape[1:]).copy()


def _with_times(values: Array, times: Array, context: Context) -> Array:
    """Append to each sensor's features the `times` of its step, which are `[*steps, time features]`."""
    feature_count = values.shape[-1]
    time_count = times.shape[-1]
    out = _copy_of_features(values, tuple(range(feature_count)), feature_count + time_count, context)
    as_one_item = np.dtype((np.void, time_count * times.itemsize))  # so that they are written in one pass
    out[..., feature_count:].view(as_one_item)[...] = times.view(as_one_item)[..., None, :]
    return out


def _copy_of_features(values: Array, features: tuple[int, ...], width: int, context: Context) -> Array:
    """A new array whose last axis is `width` long, and begins with these features of `values`."""
    out = context.empty((*values.shape[:-1], width), np.float32)
    for place, feature in enumerate(features):  # one at a time, so that the inner loop is a long one
        out[..., place] = values[..., feature]
    return out
