"""A table of covariates: when each row is, and which sensor it is of."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import DataError, Indices, TableOptions, listed, tables
from unidata_traffic.covariates.asking import OtherTable
from unidata_traffic.opening import headings
from unidata_traffic.opening.parts import FileOptions
from unidata_traffic.opening.sensor_column import with_joined_ids
from unidata_traffic.opening.sources import Source

_LEAST_SHARE_OF_SENSORS = 0.5  # that a column must name to be taken for their ids


class Rows(NamedTuple):
    """A table, and what its rows are about."""

    table: tables.Table
    times: tables.Times | None
    sensors: Indices | None
    """Each row's position in the series, or -1 for another sensor. It is None if the rows are for all sensors."""
    names: list[str]
    """The columns that hold covariates."""


def of_source(
    source: Source, options: FileOptions, sensor_column: str | None, sensors: Sequence[str]
) -> Rows:
    """The series' own table, or one of its parts."""
    table = tables.read_table(source, options.table, tables.Hints(options.named_columns, bare_readings=True))
    table = with_joined_ids(table, options)
    found = tables.row_times(table, options.time_column)
    positions = (
        None
        if sensor_column is None
        else _positions(table, table.require(sensor_column, "sensor_column"), sensors)
    )
    return Rows(table, found.times if found else None, positions, list(options.covariate_columns))


def of_other(
    other: OtherTable, options: FileOptions, sensor_column: str | None, sensors: Sequence[str]
) -> Rows:
    """Its columns of times and of ids are found as in a series, or by the names that the series' own have."""
    table = tables.read_table(other.source)
    if all(map(table.find, options.sensor_columns)):
        table = with_joined_ids(table, options._replace(covariate_columns=()))
    found = None
    if other.role != "static":
        has_the_same_times = all(map(table.find, options.time_column))
        found = tables.row_times(table, options.time_column if has_the_same_times else ())
    names = [name for name in table.names if not found or name not in found.columns]
    times = found.times if found else None
    if other.role != "static" and len(set(sensors) & set(names)) > 1:
        return _of_wide(table, times, sensors)

    id_column = _id_column(table, names, sensor_column, sensors, is_needed=other.role == "static")
    unused = [name for name in names if (not name or headings.is_index(name)) and name != id_column]
    table.inferences.leave_out(headings.ROW_LABELS, unused)
    names = [name for name in names if name != id_column and name not in unused]
    if not names:
        raise DataError(
            f"{table.source} has no column beside its times and ids: {table.listed_names()}. Add one, such as the "
            "name of each holiday."
        )
    return Rows(table, times, None if id_column is None else _positions(table, id_column, sensors), names)


def _of_wide(table: tables.Table, times: tables.Times | None, sensors: Sequence[str]) -> Rows:
    """A column for each sensor makes one covariate, which is called as its file is."""
    if absent := [sensor for sensor in sensors if sensor not in table.names]:
        raise DataError(
            f"{table.source} has a column for some sensors, but not for {listed(absent)}. Add those."
        )
    name = PurePath(table.source).name.partition(".")[0]
    values = np.concatenate([tables.numbers(table, sensor) for sensor in sensors])
    long = tables.of_arrow(table.source, pa.table({name: values}), TableOptions())
    rows = np.tile(np.arange(len(table)), len(sensors))
    return Rows(long, times and times.take(rows), np.arange(len(sensors)).repeat(len(table)), [name])


def _id_column(
    table: tables.Table, names: list[str], sensor_column: str | None, sensors: Sequence[str], is_needed: bool
) -> str | None:
    named = table.find(*filter(None, [sensor_column]), *headings.SENSOR)
    if named in names:
        return named
    suspects = [
        name for name in names if is_needed or headings.is_id(name) or tables.type_of(table, name) == "text"
    ]
    found = [name for name in suspects if _share_named(table, name, sensors) >= _LEAST_SHARE_OF_SENSORS]
    if len(found) > 1:
        found = [name for name in found if headings.is_id(name) or name.lower() == "id"] or found
    if len(found) > 1 or (is_needed and not found):
        raise DataError(
            f"{table.source} must have one column with the sensors' ids, such as {listed(sensors[:3])}, but it has "
            f"{listed(found) or 'none'}. Call that column 'sensor'."
        )
    return found[0] if found else None


def _share_named(table: tables.Table, name: str, sensors: Sequence[str]) -> float:
    if tables.type_of(table, name) == "list":
        return 0
    return len(set(_positions(table, name, sensors).tolist()) - {-1}) / len(sensors)


def _positions(table: tables.Table, name: str, sensors: Sequence[str]) -> Indices:
    """An id is matched as it is spelled, or else as the whole number that it spells, as "7.0" does."""
    known = pa.array(sensors, pa.string())
    spellings = (table.columns[name], tables.ids(table, name))
    matches = [pc.index_in(cells.cast(pa.string()), known) for cells in spellings]
    return np.asarray(pc.coalesce(*matches, -1).to_numpy(), np.int64)
