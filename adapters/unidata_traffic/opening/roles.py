"""What each column of a table is for: the time, the sensor, readings, or nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from unidata.plugin import Array, DataError, listed, quoted, tables, time_headings
from unidata_traffic.opening import clock, headings, sensor_column
from unidata_traffic.opening.parts import FileOptions

_ABOUT_THE_TIME = "further columns about the time"
_OF_TEXT = "columns of text"
_OR_NAME_THE_READINGS = (
    ", pass a DataFrame with NaN in such cells, or name other readings with value_columns="
)
_MOST_FIGURES_IN_TEXT = 0.05  # a column with a larger share of them holds readings, some of which are faulty
_MOST_REMARKS = 0.5  # the share of rows that have one
_FEWEST_COUNTED_ROWS = 10  # in fewer, readings could rise by one by chance
_MOST_COLUMNS_OF_A_STATION = 64  # more are the sensors of a network
_MOST_ID_CHANGES = 0.002  # the share of rows at which the id of a record's source may change
_FEW_ID_CHANGES = 3  # which a short table may have too
_MOST_QUALITY_CODES = 32  # some count the hours of a day that a reading rests on
_NANOSECONDS_PER_YEAR = 365.2425 * 86_400 * 10**9
_MOST_YEARS_OFF = 0.05
_LEAST_NUMERIC_DATE = 19_000_101
_LEAST_UNIX_SECONDS = 10**8
_MOST_SECONDS_OFF = 32 * 86_400  # the longest usual period is a month


class Roles(NamedTuple):
    """A table's times, the column of its sensors if it is long, and its readings."""

    times: tables.Times | None
    sensor: str | None
    names: list[str]
    readings: Array
    """float32 `[rows, names]`."""


def roles_of(table: tables.Table, options: FileOptions) -> Roles:
    """Give each column its role, and record that in the table's inferences."""
    found = tables.row_times(table, options.time_column)
    times = found.times if found else None
    covariates = [table.require(name, "past=, known= or static") for name in options.covariate_columns]
    others = [
        name for name in table.names if name not in covariates and not (found and name in found.columns)
    ]
    chosen = [table.require(name, "value_columns") for name in options.value_columns]
    if both := [name for name in chosen if name in covariates]:
        raise ValueError(
            f"{listed(both)} cannot be readings and covariates at once. Leave them out of value_columns=."
        )

    if options.sensor_column:
        sensor: str | None = table.require(options.sensor_column, "sensor_column")
    elif options.sensor_columns:  # an empty name says that there is none
        sensor = None
    else:
        sensor = sensor_column.found_among(table, times, [name for name in others if name not in chosen])
    others = [name for name in others if name != sensor]

    if chosen:
        table.inferences.leave_out(
            "columns not in value_columns=", [one for one in others if one not in chosen]
        )
        readings = {name: _as_readings(table, name) for name in chosen}
    else:
        readings = _readings_among(table, others, has_times=found is not None)
        if times is not None and times.clock is not None:
            readings = _without_calendar(table, times.clock, readings)
        readings = _without_places(table, sensor, readings)
        readings = _without_constants(table, found.columns if found else [], readings)
        if sensor is not None:
            readings = sensor_column.without_labels(table, sensor, readings)
    if not readings:
        raise DataError(f"{table.source} has no readings: {table.listed_names()}.")

    table.inferences.choose("time columns", found.columns if found else None)
    if sensor is not None:
        table.inferences.choose("sensor column", sensor)
    return Roles(times, sensor, list(readings), np.stack(list(readings.values())).T)


def _as_readings(table: tables.Table, name: str) -> Array:
    with np.errstate(over="ignore"):  # such a reading becomes infinite, which counts as missing
        return tables.numbers(table, name, _OR_NAME_THE_READINGS).astype(np.float32)


def _readings_among(table: tables.Table, names: list[str], has_times: bool) -> dict[str, Array]:
    if "" in table.names[1:]:
        place = table.names.index("", 1) + 1
        raise DataError(f"{table.source}: column {place} has readings but no name. Name it.")
    readings = {}
    for name in names:
        why_not = _why_no_readings_by_heading(table, name)
        if why_not is None:
            try:
                readings[name] = _as_readings(table, name)
            except DataError:
                why_not = _why_no_numbers(table, name, has_times)
                if why_not is None:
                    raise
        if why_not:
            table.inferences.leave_out(why_not, [name])

    counters = [name for name in readings if _counts_rows(table, name, readings)]
    table.inferences.leave_out(headings.ROW_LABELS, counters)
    ratings = [
        name for name in readings if headings.rated_by(name) in readings or headings.rates_the_row(name)
    ]
    flags = [name for name in ratings if _are_codes(readings[name])]
    table.inferences.leave_out("quality flags of other columns", flags)
    return {name: values for name, values in readings.items() if name not in counters and name not in flags}


def _are_codes(values: Array) -> bool:
    return not np.nan_to_num(values % 1).any() and len(np.unique(values)) <= _MOST_QUALITY_CODES


def _without_calendar(table: tables.Table, local: Array, readings: dict[str, Array]) -> dict[str, Array]:
    """Leave out columns that only repeat a part of each row's time, whatever they are called."""
    suspects = [name for name, values in readings.items() if not name.isdecimal() and values[0] % 1 == 0]
    first_year = float(_as_years(local[0]))
    years = [name for name, values in readings.items() if abs(values[0] - first_year) < _MOST_YEARS_OFF]
    stamps = [
        name
        for name, values in readings.items()
        if _is_unix_time(values, local) or _is_numeric_date(values, local)
    ]
    if not (suspects or years or stamps) or len(readings) == 1 or len(table) < _FEWEST_COUNTED_ROWS:
        return readings
    time = pd.DatetimeIndex(local)
    parts = [time.year, time.month, time.day, time.day_of_year, time.day_of_week, time.hour, time.minute]
    parts += [(time.day_of_week + 1) % 7]  # as it is counted from Sunday
    parts += [pd.Index(local % clock.DAY // clock.usual_step(np.unique(local)))]  # the step of the day
    changing = [part.to_numpy() for part in parts if part.nunique() > 1]

    def is_a_part(values: Array) -> bool:
        offsets = [values[0] - part[0] for part in changing]
        fitting = [part + offset for part, offset in zip(changing, offsets, strict=True) if offset in (0, 1)]
        return any(np.array_equal(values, part) for part in fitting)

    repeats = [name for name in suspects if is_a_part(readings[name])]
    repeats += [name for name in years if name not in repeats and _is_decimal_year(readings[name], local)]
    repeats += stamps
    if len(repeats) == len(readings):
        return readings
    table.inferences.leave_out(_ABOUT_THE_TIME, repeats)
    return {name: values for name, values in readings.items() if name not in repeats}


def _without_places(table: tables.Table, sensor: str | None, readings: dict[str, Array]) -> dict[str, Array]:
    """Leave out the coordinates of sensors that stay where they are."""
    sensor_count = 1 if sensor is None else len(table.columns[sensor].unique())
    coordinates = filter(headings.is_coordinate, readings)
    fixed = [name for name in coordinates if len(np.unique(readings[name])) <= sensor_count < len(table)]
    table.inferences.leave_out("the places of the sensors", fixed)
    return {name: values for name, values in readings.items() if name not in fixed}


def _without_constants(
    table: tables.Table, time_columns: Sequence[str], readings: dict[str, Array]
) -> dict[str, Array]:
    """Leave out a number that is the same in every row, such as a station's, unless it stands as readings do.

    Those have a heading of their own and follow the time. One may well be stuck in the data for a forecast.
    """
    if len(table) < _FEWEST_COUNTED_ROWS or len(readings) > _MOST_COLUMNS_OF_A_STATION or not time_columns:
        return readings
    before_the_time = table.names[: table.names.index(time_columns[0])]
    if readings.keys() <= set(before_the_time):
        before_the_time = []
    suspects = [
        name
        for name in readings
        if not table.has_header or name in before_the_time or headings.may_be_code(name)
    ]
    constant = [name for name in suspects if readings[name][0] and np.ptp(readings[name]) == 0]
    if len(constant) == len(readings):
        return readings
    table.inferences.leave_out("columns that never change", constant)
    return {name: values for name, values in readings.items() if name not in constant}


def _as_years(local: Array) -> Array:
    return np.asarray(1970 + local / _NANOSECONDS_PER_YEAR)


def _is_unix_time(values: Array, local: Array) -> bool:
    """Such as the end of each row's period, in any unit from seconds to nanoseconds."""
    if not values[0] > _LEAST_UNIX_SECONDS:
        return False
    seconds = local / 10**9
    gaps = (np.abs(values / per_second - seconds) for per_second in (1, 1e3, 1e6, 1e9))
    return any((gap < _MOST_SECONDS_OFF).all() for gap in gaps)


def _is_numeric_date(values: Array, local: Array) -> bool:
    """Such as 202401310030, which may be the end of its row's period."""
    if not (values[0] > _LEAST_NUMERIC_DATE and np.isfinite(values).all()):
        return False
    digits_after_the_year = int(np.log10(values[0])) - 3
    years = values.astype(np.float64) / 10**digits_after_the_year
    months = np.rint(100 * (years - np.floor(years)))
    return bool(((np.abs(years - _as_years(local)) < 1) & (months >= 1) & (months <= 12)).all())


def _is_decimal_year(values: Array, local: Array) -> bool:
    """Such as 1974.38. It may stand for the middle of its row's month."""
    return bool((np.abs(values - _as_years(local)) < _MOST_YEARS_OFF).all())


def _why_no_readings_by_heading(table: tables.Table, name: str) -> str | None:
    if name.isdecimal():
        return None
    if time_headings.is_about_time(name):
        return _ABOUT_THE_TIME
    if headings.is_for_remarks(name):
        return _OF_TEXT
    if headings.is_index(name) or name.lower() == "id":
        return None if tables.type_of(table, name) == "text" else headings.ROW_LABELS
    return None


def _why_no_numbers(table: tables.Table, name: str, has_times: bool) -> str | None:
    """Why a column that is not all numbers is left out; None if it looks like readings, so that it is an error."""
    column = table.columns[name]
    own_type = tables.type_of(table, name)
    if own_type == "time" and has_times:
        return _ABOUT_THE_TIME
    if own_type != "text" or not tables.is_text(column):
        return None
    if tables.share_with_figures(column) > _MOST_FIGURES_IN_TEXT:
        return None
    if has_times or column.null_count > _MOST_REMARKS * len(table):
        return _OF_TEXT
    example = column.drop_null()[0].as_py()
    raise DataError(
        f"{table.source} has no times, and text such as {quoted(example)} in the column {quoted(name)}. If that "
        "is the time, give time_column= and time_format=. If each row is a series, transpose the table. "
        "Otherwise name the readings with value_columns=."
    )


def _counts_rows(table: tables.Table, name: str, readings: dict[str, Array]) -> bool:
    is_named = not name.isdecimal() and (headings.may_count_rows(name) or headings.may_be_id(name))
    if len(readings) == 1 or not (is_named or name == next(filter(None, table.names))):
        return False
    values = tables.numbers(table, name)  # float32 would round a large id
    steps = np.diff(values)
    if not np.isfinite(values).all() or (values % 1).any():
        return False
    if is_named:
        most_changes = max(
            _MOST_ID_CHANGES * len(steps), min(_FEW_ID_CHANGES, len(steps) // _FEWEST_COUNTED_ROWS)
        )
        is_lasting_id = headings.may_be_id(name) and np.count_nonzero(steps) <= most_changes
        return (len(steps) > 1 and bool((steps > 0).all())) or bool(is_lasting_id)
    if (
        pa.types.is_floating(table.columns[name].type)
        or len(table) < _FEWEST_COUNTED_ROWS
        or (steps != 1).any()
    ):
        return False
    # Where the other columns rise evenly too, these are made-up readings.
    return any(np.diff(other, 2).any() for other in readings.values())
