"""Cutting a batch of windows out of the series."""

import warnings
from collections.abc import Callable
from typing import cast

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices, listed, named_tuple, thread_map, to_tensor
from unidata_traffic.batches import LatestBatch, TrafficBatch
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening.copying import steps_on_device
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.options import TrafficOptions
from unidata_traffic.reading.encoding import Encoder
from unidata_traffic.reading.fields import Inputs, Targets
from unidata_traffic.reading.fitting import Statistics

_MOST_PREPARED_BYTES = 320 << 20  # enough for PEMS07, the longest classic benchmark, with time features
_VALUES_AT_A_TIME = 1 << 17  # a chunk of this size stays in the processor's cache
_VALUES_PER_READ = 1 << 19
_MOST_WINDOWS_PER_READ = 1 << 12

type _FieldReader = Callable[[Indices, Context], list[Array]]
"""Gives some fields of a batch for an array of steps, each `[*steps.shape, sensors, features]`."""


class Batcher:
    """Turns the indices of windows into a batch. No window is ever stored.

    Args:
        single: `y` holds only the horizon's last step.
        fill_marked: as for `Inputs`.
    """

    def __init__(
        self,
        series: Series,
        windows: Windows,
        options: TrafficOptions,
        statistics: Statistics,
        encoder: Encoder,
        *,
        single: bool,
        fill_marked: bool,
    ) -> None:
        self.series = series
        self.windows = windows
        self._options = options
        self._encoder = encoder
        self._are_many = isinstance(series, ManySeries)
        self.clock = series.clock_ahead(windows.horizon)
        self.inputs = Inputs(series, options, statistics, fill_marked)
        self.targets = Targets(series, options, statistics, self.clock)
        # The steps of each field, counted from the origin.
        self._x_steps = np.arange(-windows.lag, 0)
        self._history_steps = np.arange(-windows.history, 0)
        self.y_steps = np.arange(windows.horizon - 1 if single else 0, windows.horizon)

        optional = {
            "mask": options.mask,
            "history": windows.history,
            "input_mask": options.input_mask,
            "series": self._are_many,
        }
        self._names = ("x", "y", *(name for name, is_wanted in optional.items() if is_wanted), *encoder.names)

    @property
    def windows_per_read(self) -> int:
        input_values = (self.windows.lag + self.windows.history) * self.inputs.values_per_step
        target_values = len(self.y_steps) * self.targets.values_per_step
        return min(_VALUES_PER_READ // (input_values + target_values), _MOST_WINDOWS_PER_READ)

    def reader(self) -> Callable[[Indices, Context], TrafficBatch]:
        """A function that gives the batch of the windows at some indices. It takes a pass over the series to make."""
        windows, inputs, targets = self.windows, self.inputs, self.targets
        if not self._options.mask and self.series.incomplete.any():
            coverage = windows.coverage(None, back=-self.y_steps[0], ahead=windows.horizon)
            targets.require_observed(coverage > 0)
        batch_type = cast(type[TrafficBatch], named_tuple("TrafficBatch", self._names))
        is_plain = self._names == ("x", "y", "series") and inputs.are_only_scaled
        if is_plain and (targets.are_only_scaled or targets.are_the_series):
            return lambda indices, context: batch_type(*self._plain_fields(windows.origins(indices), context))
        read_inputs = _prepared(inputs.read, windows.steps, inputs.values_per_step)
        read_targets: _FieldReader = self._read_series
        if not targets.are_the_series:
            read_targets = _prepared(targets.read, windows.steps, targets.values_per_step)
        return lambda indices, context: batch_type(
            *self._fields(windows.origins(indices)[:, None], read_inputs, read_targets, context)
        )

    def _plain_fields(self, origins: Indices, context: Context) -> list[Array]:
        """What `_fields` gives for many series that need nothing but scaling."""
        from unidata_traffic.many.cutting import scaled_windows  # which loads Numba

        values, lag = self.series.values, self.windows.lag
        members = self.series.member_of(origins)
        statistics = self.inputs.statistics.of_members(members[:, None])
        offset, scale = statistics.offset, statistics.scale
        x = scaled_windows(values, origins - lag, lag, offset, scale, context)
        if self.targets.are_the_series:
            offset, scale = np.zeros(1, np.float32), np.ones(1, np.float32)
        y = scaled_windows(values, origins + self.y_steps[0], len(self.y_steps), offset, scale, context)
        return [x, y, members]

    def _read_series(self, steps: Indices, context: Context) -> list[Array]:
        values = self.series.values
        fits = values.nbytes <= _MOST_PREPARED_BYTES
        return [steps_on_device(values, steps, context) if fits else self.series.take(steps, context)]

    def latest_origins(self, spans_gaps: bool) -> Indices:
        """The step after the last reading of a target. Of many series, each that has enough steps has one."""
        origins = self.targets.last_observed_steps() + 1
        starts = self.series.stretches(spans_gaps).starts
        usable = origins - starts[starts.searchsorted(origins) - 1]
        if usable.max() < self.windows.back:
            has_gaps = len(starts) > len(self.series.stops)
            where = "since the last gap. Pass span_gaps=True, or" if has_gaps else "in all. So"
            raise DataError(
                f"The input needs {self.windows.back} steps, but up to the last reading there are only "
                f"{usable.max()} {where} wait for more readings."
            )
        origins = origins.compress(usable >= self.windows.back)
        if len(origins) < len(self.series.stops):
            lacking = np.delete(self.series.facts.sensors or [], self.series.member_of(origins))
            warnings.warn(
                f"The series {listed(lacking)} get no forecast, as they lack {self.windows.back} steps without a gap "
                "up to their last reading. With span_gaps=True, gaps do not count.",
                stacklevel=3,
            )
        return origins

    def unobserved_batch(self, origins: Indices, framework: str) -> LatestBatch:
        """The batch of windows whose targets are yet to come."""
        origins = origins[:, None]
        self._encoder.require_known(origins)
        fields = self._fields(origins, self.inputs.read, self.targets.unknown, Context.outside_loader())
        times = self.times_of(origins + self.y_steps)
        batch_type = cast(Callable[..., LatestBatch], named_tuple("TrafficBatch", (*self._names, "times")))
        return batch_type(
            *(to_tensor(field, framework) for field in fields), times if self._are_many else times[0]
        )

    def times_of(self, steps: Indices) -> Array:
        """Their local times, or else their table's numbers or their positions. They may lie beyond the series."""
        timestamps = self.clock.timestamps
        ticks = self.series.ticks_of(steps)
        if timestamps is not None:
            return np.asarray(timestamps[ticks])
        counter = self.clock.instants if self.clock.local is None else None
        return ticks if counter is None else np.asarray(counter[ticks])

    def sensors_of(self, origins: Indices) -> Indices:
        """For each of these windows, the positions of the sensors of its `y`, or that of its series."""
        if self._are_many:
            return self.series.member_of(origins)[:, None]
        return np.broadcast_to(
            self.targets.targeted.sensors, (len(origins), len(self.targets.targeted.sensors))
        )

    def _fields(
        self, origins: Indices, read_inputs: _FieldReader, read_targets: _FieldReader, context: Context
    ) -> list[Array]:
        fields = read_inputs(origins + self._x_steps, context)
        fields += read_targets(origins + self.y_steps, context)
        if len(self._history_steps):
            fields += read_inputs(origins + self._history_steps, context)
        if self._options.input_mask:
            fields.append(self.inputs.are_observed(origins + self._x_steps, context))
        if self._are_many:
            fields.append(self.series.member_of(origins[:, 0]))
        return fields + self._encoder.read(origins, context)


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
    return lambda wanted, context: [steps_on_device(whole, wanted, context) for whole in whole_fields]
