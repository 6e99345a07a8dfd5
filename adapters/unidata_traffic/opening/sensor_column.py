"""The column that makes a table long, by saying which sensor each row is of."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, DataError, Reading, ambiguity, listed, quoted, tables, time_headings
from unidata_traffic.opening import clock, headings
from unidata_traffic.opening.parts import ID_SEPARATOR, FileOptions

_MOST_DISTINCT_TIMES = 2 / 3  # of the rows of a long table: one of two sensors with gaps has about so many
_FIRST_ROWS = 100
_STEPS_IN_A_DAY = (24, 48, 96, 144, 288)
_FIRST_STEPS = (0, 1, 100)  # the last is 01:00
_NUMBER_AND_ZONE = re.compile(r"(?P<number>\d{1,4})( ?[A-Za-z]{1,4})?")
_FEWEST_STEPS_OF_A_SERIES = 5
_MOST_COLUMNS_OF_A_LONG_TABLE = 64
_MOST_JITTER = 0.1  # of a step
_LEAST_EVEN_SHARE = 0.5  # of the steps; the others may be gaps


def found_among(table: tables.Table, times: tables.Times | None, names: list[str]) -> str | None:
    """The one of `names` that says which sensor each row is of; None if the table is wide."""
    named = table.find(*headings.SENSOR)
    if named in names and _could_be_ids(table, str(named)):
        return named
    if times is not None:
        _, steps, rows_of_step = np.unique(times.instants, return_inverse=True, return_counts=True)
        if len(rows_of_step) < _MOST_DISTINCT_TIMES * len(table):
            name = _column_that_parts_equal_times(table, names, steps, int(rows_of_step.max()))
            _require_no_part_of_a_day(table, times, name)
            return name

    # Each sensor may have a clock of its own, so that no time repeats.
    for name in names:
        is_named = headings.is_id(name) or (
            headings.may_name_series(name) and tables.type_of(table, name) == "text"
        )
        if is_named and 1 < len(pc.unique(table.columns[name])) <= len(table) / 2:
            return name
    if times is not None:
        _require_no_hidden_clocks(table, times.instants, names)
    return None


def _require_no_hidden_clocks(table: tables.Table, instants: Array, names: list[str]) -> None:
    """Whatever a column is called, it may tell sensors apart if only the rows of each of its values come evenly."""
    if len(names) > _MOST_COLUMNS_OF_A_LONG_TABLE or _are_even(np.diff(np.sort(instants))):
        return
    for name in names:
        column = table.columns[name]
        ids = pc.unique(column)
        are_few = 1 < len(ids) <= len(table) / _FEWEST_STEPS_OF_A_SERIES
        if (
            not are_few
            or column.null_count
            or time_headings.is_about_time(name)
            or not _could_be_ids(table, name)
        ):
            continue
        codes = pc.index_in(column, ids).to_numpy()
        order = np.lexsort([instants, codes])
        is_same_id = np.diff(codes[order]) == 0
        if _are_even(np.diff(instants[order])[is_same_id]):
            readings = [
                Reading(f"the sensors {listed(ids.to_pylist(), 3)}", {"sensor_column": name}),
                Reading("a single series with uneven steps", {"sensor_column": ""}),
            ]
            raise ambiguity(
                f"{table.source}, whose times are even only for each value of {quoted(name)},", readings
            )


def _are_even(steps: Array) -> bool:
    if not len(steps):
        return True
    usual = np.median(steps)
    return bool((np.abs(steps - usual) <= _MOST_JITTER * usual).mean() > _LEAST_EVEN_SHARE)


def with_joined_ids(table: tables.Table, options: FileOptions) -> tables.Table:
    """The table with one column of ids in place of several. Those that are covariates too stay."""
    if len(options.sensor_columns) <= 1:
        return table
    names = [table.require(name, "sensor_column") for name in options.sensor_columns]
    parts = [table.columns[name].cast(pa.string()) for name in names]
    covariates = [table.find(name) for name in options.covariate_columns]
    kept = {name: table.columns[name] for name in table.names if name in covariates or name not in names}
    return table.with_columns(
        kept | {options.sensor_column: pc.binary_join_element_wise(*parts, ID_SEPARATOR)}
    )


def _could_be_ids(table: tables.Table, name: str) -> bool:
    table = table.with_columns({name: pc.unique(table.columns[name])})
    column = table.columns[name]
    if tables.is_text(column):
        return (
            tables.type_of(table, name) == "text"
            or not pc.any(pc.match_substring_regex(column, r"[.,]0*[1-9]")).as_py()
        )
    is_number = tables.type_of(table, name) == "number"
    return is_number and not np.any(tables.numbers(table, name) % 1 > 0)


def _column_that_parts_equal_times(
    table: tables.Table, names: list[str], steps: Array, most_rows: int
) -> str:
    """The column whose values each have a time only once. `most_rows` is the number that one time has at most."""
    fitting = {}
    for name in names:
        if table.columns[name].null_count or not _could_be_ids(table, name):
            continue
        ids = pc.unique(table.columns[name])
        codes = pc.index_in(table.columns[name], ids).to_numpy()
        are_few = len(ids) <= min(2 * most_rows, len(table) / 2)  # readings take many more values
        if are_few and len(np.unique(steps * len(ids) + codes)) == len(table):
            fitting[name] = ids.to_pylist()
    if len(fitting) == 1:
        return next(iter(fitting))
    if fitting:
        readings = [
            Reading(f"the sensors {listed(ids, 3)}", {"sensor_column": name}) for name, ids in fitting.items()
        ]
        raise ambiguity(f"{table.source}, which has a row for each reading,", readings)
    raise DataError(
        f"{table.source} repeats most of its times, as a table with a row for each reading does. Name the "
        f"sensors' column, one of {listed(names, 20)}, with sensor_column=, or give a list if it takes several. If "
        "some of those hold a part of the time instead, name all its columns with time_column=."
    )


def _require_no_part_of_a_day(table: tables.Table, times: tables.Times, name: str) -> None:
    """Beside bare dates, a column that counts to 24, 48 or 96 may be the time of day, whatever it is called."""
    if times.clock is None or (times.clock % clock.DAY).any() or headings.is_id(name):
        return
    values = pc.unique(table.columns[name]).to_pylist()
    matches = [_NUMBER_AND_ZONE.fullmatch(str(value)) for value in values]
    numbers = sorted(int(match["number"]) for match in matches if match)
    # A day has an hour more when the clocks go back.
    is_a_day = any(count <= len(numbers) <= count + count // 24 for count in _STEPS_IN_A_DAY)
    if is_a_day and len(numbers) == len(values) and numbers[0] in _FIRST_STEPS:
        raise DataError(
            f"{table.source} has bare dates, and {listed(values, 3)} in the column {quoted(name)} could be times of "
            f"day or sensors. For sensors, pass sensor_column={quoted(name)}. For hours, name the date's column and "
            "this one in time_column=. For other periods, give the table one column with the whole time.",
            [{"sensor_column": name}],
        )


def without_labels(table: tables.Table, sensor: str, readings: dict[str, Array]) -> dict[str, Array]:
    """Leave out of a long table a second id of its sensors, and a counter that starts again with each."""
    if len(readings) == 1:
        return readings
    ids = table.columns[sensor]
    codes = pc.index_in(ids, pc.unique(ids)).to_numpy()
    order = np.argsort(codes, kind="stable")
    is_same_sensor = np.diff(codes[order]) == 0
    labels = []
    for name in readings:
        if (readings[name][:_FIRST_ROWS] % 1 > 0).any():  # spares nearly all readings the work below
            continue
        values = tables.numbers(table, name)[order]
        is_given = np.isfinite(values)
        values = np.where(is_given, values, -1)  # some sensors may lack an id
        if (values % 1).any() or not is_same_sensor.any():
            continue
        steps = np.diff(values)[is_same_sensor]
        is_one_for_each = 1 < len(np.unique(values[is_given])) == len(np.unique(codes[order][is_given]))
        is_id = not steps.any() and (is_one_for_each or headings.may_be_code(name))
        is_counter = not name.isdecimal() and headings.may_count_rows(name) and (steps > 0).all()
        if is_id or is_counter:
            labels.append(name)
    if len(labels) == len(readings):
        return readings
    table.inferences.leave_out(headings.ROW_LABELS, labels)
    return {name: values for name, values in readings.items() if name not in labels}


def require_none_needed(table: tables.Table, names: list[str], readings: Array) -> None:
    """A first column that goes 1, 1, 1, 2, 2, 2 numbers several series, and windows would run across them."""
    name = next(filter(None, table.names))
    if name != names[0] or len(names) == 1 or (readings[:, 0] % 1).any():
        return
    steps = np.diff(readings[:, 0])
    series_count = np.count_nonzero(steps) + 1
    if (steps >= 0).all() and 1 < series_count <= len(table) / _FEWEST_STEPS_OF_A_SERIES:
        raise DataError(
            f"{table.source} has no times, and its column {quoted(name)} seems to number {series_count} series. "
            f"Pass sensor_column={quoted(name)} and time_column=, or name the readings with value_columns=.",
            [{"sensor_column": name, "time_column": table.names[table.names.index(name) + 1]}],
        )
