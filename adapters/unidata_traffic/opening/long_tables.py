"""A long table, which has a row for each reading, as a grid of time x sensors x features."""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, DataError, Indices, quoted, tables
from unidata_traffic.opening import clock
from unidata_traffic.opening.parts import LONG_TABLE, Part, of_array
from unidata_traffic.opening.roles import Roles
from unidata_traffic.opening.turns import steps_of, turns_of

_LEAST_FILL = 0.1
"""In an emptier grid the sensors hardly share their times, so it has far more steps than any of them."""
_SMALL_GRID = 1 << 26  # a grid of up to so many values is held however empty it is


class Placed(NamedTuple):
    """Where the rows of a long table belong."""

    times: tables.Times
    sensors: list[str]
    columns: Indices
    """Each row's place among the `sensors`."""
    steps: Indices
    """Each row's place among the different times."""
    first_rows: Indices
    """The first row of each of those."""
    turns: Indices
    """For each row, how many earlier ones have its time and its sensor."""


def placed(table: tables.Table, roles: Roles) -> Placed:
    """Check that each row has a time and a sensor, and that no other row has the same."""
    times = roles.times
    if times is None:
        raise DataError(
            f"{table.source} has the sensor column {quoted(roles.sensor)} but no times. Name their column with "
            "time_column=."
        )
    ids = table.columns[roles.sensor].cast(pa.string())
    row = tables.first_true(pc.is_null(ids))
    if row is not None:
        raise DataError(f"{table.where(row)} has no sensor. Fill it in.")
    sensors = pc.unique(ids)
    columns = pc.index_in(ids, sensors).to_numpy()

    _, first_rows, steps = np.unique(times.instants, return_index=True, return_inverse=True)
    turns = turns_of(steps * len(sensors) + columns)
    _require_one_reading_at_a_time(table, times, turns, ids)
    _require_one_spelling(table, sensors.to_pylist(), steps, columns)
    return Placed(times, sensors.to_pylist(), columns, steps, first_rows, turns)


def of_long(table: tables.Table, roles: Roles, resample: int | None) -> Part:
    """Put each row at its time and sensor. `resample` is the step that the grid will be averaged to."""
    times, sensors, columns, steps, first_rows, turns = placed(table, roles)
    if resample and times.clock is not None and len(table) < _LEAST_FILL * len(first_rows) * len(sensors):
        # Each reading moves to the start of its resampled step, where the n-th ones of all sensors share a
        # row. Their average is the same, and the grid is no longer mostly empty.
        delays = times.clock % resample
        times = tables.Times(times.instants - delays, times.clock - delays)
        _, resampled_steps = np.unique(times.instants, return_inverse=True)
        turns = turns_of(resampled_steps * len(sensors) + columns)
        first_rows, steps = steps_of(times.instants, turns)
    elif turns.any():
        first_rows, steps = steps_of(times.instants, turns)
    values_per_step = len(sensors) * len(roles.names)
    size = len(first_rows) * values_per_step
    if size > _SMALL_GRID and roles.readings.size < _LEAST_FILL**2 * size:
        raise _sparse_error(table, times.instants[columns == np.bincount(columns).argmax()], resample)

    grid = np.full((len(first_rows), len(sensors), len(roles.names)), np.nan, np.float32)
    grid[steps, columns] = roles.readings
    own = times.take(first_rows)
    return of_array(
        grid,
        table.source,
        layout=LONG_TABLE,
        instants=own.instants,
        local=own.clock,
        sensors=sensors,
        features=roles.names,
    )


def _require_one_spelling(table: tables.Table, sensors: list[str], steps: Indices, columns: Indices) -> None:
    """Ids such as "North" and "north" that never share a time are one sensor, which would be cut in two."""
    first_column_of: dict[str, int] = {}
    for column, sensor in enumerate(sensors):
        first = first_column_of.setdefault(unicodedata.normalize("NFKC", sensor).casefold(), column)
        if first != column and not np.isin(steps[columns == first], steps[columns == column]).any():
            raise DataError(
                f"{table.where(int(np.argmax(columns == column)))} spells the sensor {sensors[first]!a} as "
                f"{sensor!a}. Use one spelling."
            )


def _require_one_reading_at_a_time(
    table: tables.Table, times: tables.Times, turns: Indices, ids: tables.Column
) -> None:
    """Only the hour in which the clocks go back comes twice. Both are kept, as in a wide table."""
    repeats = np.flatnonzero(turns)
    is_explained = np.zeros(len(repeats), bool)
    if times.clock is not None:
        is_explained = (turns[repeats] == 1) & clock.may_come_twice(times.clock[repeats])
    if not is_explained.all():
        row = int(repeats[np.argmin(is_explained)])
        raise DataError(
            f"{table.where(row)} repeats the time of an earlier row of {quoted(ids[row].as_py())}. Keep one, or "
            "name the column that tells them apart with sensor_column=, as a list if it takes several. If that is "
            "a finer time, name it with time_column=."
        )


def _sparse_error(table: tables.Table, times_of_one_sensor: Array, resample: int | None) -> DataError:
    step = f"{max(round(clock.usual_step(np.sort(times_of_one_sensor)) / clock.SECOND), 1)}s"
    remedy = (
        "Give a coarser resample=" if resample else f"Average them to one step, such as resample={step!r}"
    )
    return DataError(
        f"{table.source}: its sensors share almost no times. {remedy}, or pass independent=True.",
        [] if resample else [{"resample": step}],
    )
