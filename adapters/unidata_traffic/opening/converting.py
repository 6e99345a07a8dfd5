"""Writing sources into a store, as the one float32 series that a dataset holds.

The store's arrays are `values`, `incomplete` (for each step, whether a reading is missing) and, where they are
known, the times `instants` and `local`. Its facts are the fields of `Facts`.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unidata.plugin import Allocate, Array, Indices, JsonObject, listed, thread_map, tracked
from unidata_traffic.opening import clock
from unidata_traffic.opening.joining import joined
from unidata_traffic.opening.marking import markers_for
from unidata_traffic.opening.missing import Marker, Markers, unobserved
from unidata_traffic.opening.parts import FileOptions, Part
from unidata_traffic.opening.shaping import Shaping, Timing
from unidata_traffic.opening.sources import Source, open_part

_VALUES_AT_A_TIME = 1 << 18  # a chunk of this size stays in the processor's cache
_MOST_JITTER = 0.05  # of a step


class Facts(NamedTuple):
    """What converting found out about the source."""

    layout: str
    has_timestamps: bool
    dated: bool
    source_steps: int
    source_sensors: list[str] | None
    """The ids of all the source's sensors, in its order."""
    source_sensor_count: int
    columns: list[int] | None
    """The source's column of each sensor of the series, unless the series has all, as they come."""
    features: list[str] | None
    feature_markers: list[float | None]
    sensor_markers: dict[str, float | None]
    """With `feature_markers`, the fields of `Markers`."""
    inferences: JsonObject

    @property
    def markers(self) -> Markers:
        """The numbers that mark missing readings."""
        return Markers(self.feature_markers, self.sensor_markers)

    def with_markers(self, markers: Markers) -> "Facts":
        """The same series under another missing value."""
        return self._replace(feature_markers=markers.by_feature, sensor_markers=markers.by_sensor)

    @property
    def sensors(self) -> list[str] | None:
        """The ids of the series' sensors, if the source has any."""
        if self.source_sensors is None:
            return None
        if self.columns is None:
            return list(self.source_sensors)
        return [self.source_sensors[column] for column in self.columns]


class _Chunk(NamedTuple):
    first_step: int
    borders: Indices
    rows: Array


def convert(
    sources: Sequence[Source], options: FileOptions, shaping: Shaping, allocate: Allocate
) -> JsonObject:
    """Build a store from `sources`, a chunk at a time, and return its facts."""
    with ExitStack() as closing:
        whole = joined([open_part(source, options, shaping.resample, closing) for source in sources])
        return write(whole, shaping, allocate)._asdict()


def write(whole: Part, shaping: Shaping, allocate: Allocate) -> Facts:
    """Fill a store's arrays from `whole`, whose `rows` must give `[steps, sensors, features]`."""
    has_timestamps = whole.local is not None
    if has_timestamps:
        _require_agreeing_times(whole, shaping.timing)
    else:
        whole = with_stated_times(whole, shaping.timing)
    columns = _columns(whole, shaping.sensors)
    borders = _borders(whole, shaping.resample)
    if shaping.steps is not None:
        borders = borders[: shaping.steps + 1]
    features = whole.features if shaping.features is None else list(shaping.features)
    markers = markers_for(whole, shaping, features, columns)
    sensors = whole.sensors
    if sensors and columns is not None:
        sensors = [sensors[column] for column in columns]
    _write_values(whole, shaping, columns, borders, markers.marker(sensors), allocate)
    _write_times(whole, shaping.resample, borders[:-1], allocate)
    if whole.instants is not None and shaping.resample is None:
        repeats = np.flatnonzero(np.diff(whole.instants) == 0) + 1
        why = "steps that repeat a time, which no window spans unless resample= averages them"
        whole.inferences.leave_out(why, repeats.tolist())
    return Facts(
        layout=whole.layout,
        has_timestamps=has_timestamps,
        source_steps=whole.steps,
        dated=has_timestamps or shaping.timing.start is not None,
        source_sensors=whole.sensors,
        source_sensor_count=whole.sensor_count,
        columns=columns,
        features=features,
        feature_markers=markers.by_feature,
        sensor_markers=markers.by_sensor,
        inferences=whole.inferences.to_json(),
    )


def _write_values(
    whole: Part,
    shaping: Shaping,
    columns: list[int] | None,
    borders: Indices,
    marker: Marker,
    allocate: Allocate,
) -> None:
    steps = len(borders) - 1
    sensor_count = whole.sensor_count if columns is None else len(columns)
    values = allocate("values", (steps, sensor_count, whole.feature_count), np.float32)
    incomplete = allocate("incomplete", [steps], bool)

    sensor_order = None if columns is None else np.array(columns)
    feature_order = [(whole.features or []).index(name) for name in shaping.features or ()]
    source_values = int(borders[-1]) * whole.sensor_count * whole.feature_count
    steps_at_a_time = max(_VALUES_AT_A_TIME * steps // source_values, 1)
    starts = range(0, steps, steps_at_a_time)

    def read(start: int) -> _Chunk:
        own_borders = borders[start : start + steps_at_a_time + 1]
        return _Chunk(start, own_borders, whole.rows(int(own_borders[0]), int(own_borders[-1])))

    def store(chunk: _Chunk) -> None:
        start, own_borders, rows = chunk
        stop = start + steps_at_a_time
        if sensor_order is not None:
            rows = rows[:, sensor_order]
        if feature_order:
            rows = rows[:, :, feature_order]
        if shaping.resamples_as_largest:
            rows = np.nan_to_num(_averaged(rows, own_borders, None).round())
        elif shaping.resample:
            rows = _averaged(rows, own_borders, marker)
        values[start:stop] = rows
        incomplete[start:stop] = unobserved(values[start:stop], marker).any(axis=(1, 2))

    # The source is read in order on this thread, while others store the chunks before.
    for _ in tracked(thread_map(store, map(read, starts)), "Converting the series", len(starts)):
        pass


def _write_times(whole: Part, resample: int | None, first_rows: Indices, allocate: Allocate) -> None:
    # A resampled step begins on the clock's border, even if its first reading comes later.
    delays: Array | int = 0
    if resample and whole.local is not None:
        delays = whole.local[first_rows] % resample
    for name, times in (("instants", whole.instants), ("local", whole.local)):
        if times is not None:
            allocate(name, [len(first_rows)], np.int64)[:] = times[first_rows] - delays


def _require_agreeing_times(whole: Part, timing: Timing) -> None:
    if not timing.is_stated or whole.local is None:
        return
    step = timing.step
    if step is None and timing.steps_per_day:
        step = clock.DAY // timing.steps_per_day
    steps_agree = step in (None, clock.usual_step(whole.local))
    if timing.calendar_step:
        first_times = whole.local[:2]
        steps_agree = np.array_equal(
            clock.calendar_times(first_times[0], timing.calendar_step, 2), first_times
        )
    if timing.start not in (None, whole.local[0]) or not steps_agree:
        raise ValueError(
            f"{whole.origin} has timestamps, which disagree with start=, freq= or steps_per_day=. "
            "Leave those out; resample= changes the step."
        )


def with_stated_times(whole: Part, timing: Timing) -> Part:
    """Give a series without timestamps the times that the options state, if they state any."""
    step_numbers = np.arange(whole.steps)
    if whole.instants is not None:  # a column that counts steps
        step_numbers = (whole.instants - whole.instants[0]) // clock.usual_step(whole.instants)

    if timing.calendar_step:
        if timing.start is None:
            raise ValueError(f"freq={timing.calendar_step!r} follows the calendar. Pass start= too.")
        calendar = clock.calendar_times(timing.start, timing.calendar_step, int(step_numbers[-1]) + 1)
        elapsed = calendar[step_numbers] - timing.start
    elif timing.steps_per_day:
        days, steps_into_day = np.divmod(step_numbers, timing.steps_per_day)
        # Rounded up, so that a step which does not divide the day never falls short.
        step = (clock.DAY + timing.steps_per_day - 1) // timing.steps_per_day
        elapsed = days * clock.DAY + steps_into_day * step
    elif timing.step:
        elapsed = step_numbers * timing.step
    elif timing.start is not None:
        raise ValueError("start= needs the length of a step too. Pass freq=, such as '5min'.")
    else:
        return whole
    times = elapsed + (timing.start or 0)
    return replace(whole, instants=times, local=times)


def _columns(whole: Part, chosen: tuple[int | str, ...] | None) -> list[int] | None:
    """The columns of the chosen sensors. Text is an id; whole numbers are ids if all are, or else positions."""
    if chosen is None:
        return None
    column_of = {sensor: column for column, sensor in enumerate(whole.sensors or ())}
    are_ids = all(str(sensor) in column_of for sensor in chosen)
    could_be_positions = all(isinstance(sensor, int) and sensor < whole.sensor_count for sensor in chosen)
    if could_be_positions and not are_ids:
        column_of = {str(column): column for column in range(whole.sensor_count)}
    unknown = [sensor for sensor in chosen if str(sensor) not in column_of]
    if unknown or not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(
            f"sensors= must name some of the {whole.sensor_count} sensors, each once, by id or position. "
            f"Unknown: {listed(unknown) or 'none'}."
        )
    return [column_of[str(sensor)] for sensor in chosen]


def _borders(whole: Part, resample: int | None) -> Indices:
    """The first source row of each step of the result, and the end of the last."""
    if resample is None:
        return np.arange(whole.steps + 1)
    local = clock.require_times(whole.local, "resample")
    step = clock.usual_step(local)
    if resample < step * (1 - _MOST_JITTER):
        raise ValueError(
            f"resample= is finer than the data's step of {step / clock.SECOND:g} s. Give a coarser one."
        )
    inner_borders = np.flatnonzero(np.diff(local // resample)) + 1
    return np.concatenate([[0], inner_borders, [len(local)]])


def _averaged(rows: Array, borders: Indices, marker: Marker) -> Array:
    """The mean of the observed values from each border to the next. It is missing where there are none."""
    is_unobserved = unobserved(rows.astype(np.float32, copy=False), marker)
    starts = borders[:-1] - borders[0]
    sums = np.add.reduceat(np.where(is_unobserved, 0, rows), starts, dtype=np.float64)
    counts = np.add.reduceat(~is_unobserved, starts, dtype=np.int32)
    return np.where(counts > 0, sums / counts.clip(1), np.nan if marker is None else marker)
