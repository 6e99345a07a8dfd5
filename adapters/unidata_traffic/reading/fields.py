"""Reading steps of the series as `x` and `y` hold them."""

from collections.abc import Sequence

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening import calendar
from unidata_traffic.opening.clock import Clock
from unidata_traffic.opening.missing import Marker, unobserved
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
        self._lacks_any = series.incomplete.any()
        self._filled_marker = series.marker if fill_marked else None
        self._is_scaled = options.method is not None
        self.statistics = StatisticsOfSteps(statistics, series, range(sensor_count), range(feature_count))
        self._times = calendar.features(series.clock, options.times_in_x) if options.times_in_x else None
        self.values_per_step = sensor_count * (feature_count + len(options.times_in_x))
        self.are_only_scaled = self._is_scaled and not self._lacks_any and self._times is None

    def read(self, steps: Indices, context: Context) -> list[Array]:
        """`x`, as `[*steps.shape, sensors, features]`."""
        x = self._series.take(steps, context)
        statistics = self.statistics.at(steps)
        if self._lacks_any and self._series.incomplete[steps].any():
            np.copyto(x, statistics.mean, where=unobserved(x, self._filled_marker))
        if self._is_scaled:
            x -= statistics.offset
            x /= statistics.scale
        if self._times is not None:
            x = _with_times(x, self._times[self._series.ticks_of(steps)], context)
        return [x]

    def are_observed(self, steps: Indices, context: Context) -> Array:
        """The input mask."""
        return ~unobserved(self._series.take(steps, context), self._series.marker)


def _marker_of(targeted: Targeted, series: Series) -> Marker:
    """The series' marker, for values that hold only the targets."""
    markers = series.facts.markers
    by_feature = [markers.by_feature[feature] for feature in targeted.features]
    ids = series.facts.sensors
    sensors = [ids[sensor] for sensor in targeted.sensors] if ids else None
    return markers._replace(by_feature=by_feature).marker(sensors)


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
        self._marker = _marker_of(self.targeted, series)
        self._sensors = np.array(sensors) if len(sensors) < sensor_count else None
        self._is_every_feature = features == tuple(range(feature_count))
        self._is_masked = options.mask
        self._is_scaled = options.scale_targets
        self._statistics = StatisticsOfSteps(statistics, series, sensors, features)
        self._times = calendar.features(clock, options.times_in_y) if options.times_in_y else None
        self.time_feature_count = len(options.times_in_y)
        self.values_per_step = len(sensors) * (len(features) + self.time_feature_count)
        is_extended = self._is_masked or self._times is not None
        is_whole = self._is_every_feature and self._sensors is None and not is_extended
        self.are_the_series = is_whole and not self._is_scaled
        self.are_only_scaled = is_whole and self._is_scaled

    def read(self, steps: Indices, context: Context) -> list[Array]:
        """`y`, and its mask if that was asked for, each `[*steps.shape, sensors, targets]`."""
        return self._finished(self.raw(steps, context), steps, context)

    def unknown(self, steps: Indices, context: Context) -> list[Array]:
        """As `read`, for steps that have not been observed yet."""
        return self._finished(
            np.full((*steps.shape, *map(len, self.targeted)), np.nan, np.float32), steps, context
        )

    def raw(self, steps: Indices, context: Context) -> Array:
        """The targets as the series holds them."""
        if self._sensors is None:
            values = self._series.take(steps, context)
        else:
            values = self._series.values[steps[..., None], self._sensors]
        if self._is_every_feature:
            return values
        features = self.targeted.features
        return _copy_of_features(values, features, len(features), context)

    def are_unobserved(self, raw: Array) -> Array:
        return unobserved(raw, self._marker)

    def in_units_of_y(self, raw: Array, steps: Indices) -> Array:
        if not self._is_scaled:
            return raw
        statistics = self._statistics.at(steps)
        return np.asarray((raw - statistics.offset) / statistics.scale)

    def in_raw_units(self, y: Array, steps: Indices) -> Array:
        if not self._is_scaled:
            return y
        statistics = self._statistics.at(steps)
        return np.asarray(y * statistics.scale + statistics.offset)

    def _finished(self, raw: Array, steps: Indices, context: Context) -> list[Array]:
        y = self.in_units_of_y(raw, steps)
        mask = None
        if self._is_masked:
            is_unobserved = self.are_unobserved(raw)
            np.copyto(y, np.float32(0), where=is_unobserved)
            mask = np.logical_not(is_unobserved, out=is_unobserved)
        if self._times is not None:
            y = _with_times(y, self._times[self._series.ticks_of(steps)], context)
        return [y] if mask is None else [y, mask]

    def require_observed(self, is_forecast: Array) -> None:
        """Raise DataError if a target is missing at one of the steps of this mask.

        A missing value of 0 passes: a masked target is 0 too, and the field's losses leave zeros out.
        """
        suspects = np.flatnonzero(is_forecast & self._series.incomplete)
        scratch = Context.outside_loader()
        for start in range(0, len(suspects), _STEPS_CHECKED_AT_A_TIME):
            steps = suspects[start : start + _STEPS_CHECKED_AT_A_TIME]
            raw = self.raw(steps, scratch)
            is_missing = self.are_unobserved(raw) & (raw != 0)
            if is_missing.any():
                row, sensor, feature = np.argwhere(is_missing)[0]
                value = raw[row, sensor, feature]
                what = f"the missing value {value:g}" if np.isfinite(value) else "NaN or infinite"
                raise DataError(
                    f"A target is {what}, first at step {steps[row]}, sensor {self.targeted.sensors[sensor]}. "
                    "Pass mask=True to preprocess(): it sets such targets to 0, and adds which were observed."
                )

    def last_observed_steps(self) -> Indices:
        """The last step at which a target was observed, in each member of the series that has one."""
        scratch = Context.outside_loader()
        steps = self._series.last_steps(
            lambda own: np.asarray(self.are_unobserved(self.raw(own, scratch)).all(axis=(1, 2)))
        )
        firsts = self._series.starts[:-1]
        if (steps < firsts).all():
            raise DataError("No target has ever been observed. Check targets= and missing_value=.")
        return steps.compress(steps >= firsts)


class StatisticsOfSteps:
    """The statistics of some sensors and features, in a shape that suits their values at any steps."""

    def __init__(
        self, statistics: Statistics, series: Series, sensors: Sequence[int], features: Sequence[int]
    ) -> None:
        self._series = series
        self._go_by_series = isinstance(series, ManySeries) and statistics.offset.ndim == 2
        if self._go_by_series:
            arrays = [own[:, None, features] for own in statistics]
        else:  # repeated for each sensor, so that NumPy's inner loop runs over them all and not over a few features
            arrays = [
                np.broadcast_to(own, series.values.shape[1:])[np.ix_(sensors, features)] for own in statistics
            ]
        self._statistics = Statistics(*(np.ascontiguousarray(own, np.float32) for own in arrays))

    def at(self, steps: Indices) -> Statistics:
        """`steps` is one axis of any steps, or has a row for each window."""
        if not self._go_by_series:
            return self._statistics
        return self.of_members(self._series.member_of(steps if steps.ndim == 1 else steps[:, :1]))

    def of_members(self, members: Indices) -> Statistics:
        if not self._go_by_series:
            return self._statistics
        return Statistics(*(own.take(members, 0) for own in self._statistics))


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
