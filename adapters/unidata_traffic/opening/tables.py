"""A series from a table: wide, with a column for each sensor, or long, with a row for each reading."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, DataError, Tensor, cells, listed, tables, text
from unidata_traffic.opening.graphs.formats import EDGE_ENDS
from unidata_traffic.opening.parts import FileOptions, Part, of_array

_DATE_AND_TIME = ("timestamp", "datetime", "date time")
_TIME = (*_DATE_AND_TIME, "date", "time", "ds", "ts", "time step", "step")
_SENSOR = (
    "sensor",
    "sensor id",
    "station",
    "station id",
    "detector",
    "detector id",
    "node",
    "node id",
    "unique id",
)
_LONG = "long table"
_INDEX = ("", "index", "Unnamed: 0", "__index_level_0__")
_WHOLE = re.compile(r"\d+")
_NUMBER = re.compile(r"|[-+]?[\d.,]+([eE][-+]?\d+)?|na|nan|n/a|null", re.IGNORECASE)


def of_frame(frame: Tensor, options: FileOptions) -> Part:
    """Read a pandas DataFrame, or a pandas Series as a frame of one column."""
    if frame.ndim != 2:
        frame = frame.to_frame()
    return _of_table(tables.Table.of_frame(frame, index=True), options)


def of_file(path: Path, options: FileOptions) -> Part:
    """Read a Parquet file, or a table in text."""
    if path.suffix.lower() in tables.PARQUET_SUFFIXES:
        return _of_table(tables.read_table(path), options)
    dialect = text.dialect_of(path, [options.time_column] if options.time_column else ())
    header = _has_header(path, dialect) if options.header is None else options.header
    part = _of_table(tables.read_text(path, dialect, header), options)
    if not header and part.instants is None and part.steps == part.sensor_count and options.header is None:
        raise _graph_error(str(path), "square matrix")
    has_ids = header or part.layout == _LONG  # there they are cells, not headings
    return part if has_ids else replace(part, sensors=None)


def _graph_error(source: str, form: str) -> DataError:
    return DataError(
        f"{source} looks like a graph's {form}, not a series. Read it with adjacency() or read_adjacency(). "
        "If it is a series, say whether it has a header with header=True or header=False."
    )


def _has_header(path: Path, dialect: text.Dialect) -> bool:
    """Sensor ids are often numbers, so a header shows by being unlike the rows below it."""
    first, *below = ([cell for cell in row if cell] for _, row in dialect.sample)
    if not below:
        return True
    if all(_NUMBER.fullmatch(cell) for cell in first) and len(first) == 3:
        starts, ends = ({row[end] for row in (first, *below) if len(row) == 3} for end in (0, 1))
        widest = max(len(cell) for row in below for cell in row[:2])
        if starts & ends and all(map(_WHOLE.fullmatch, starts | ends)) and len(first[0]) <= widest + 1:
            raise _graph_error(str(path), "edge list")
    if not _NUMBER.fullmatch(first[0]):
        return not (re.match(r"\d+[-/.]\w+[-/.]\d", first[0]) and all(map(_NUMBER.fullmatch, first[1:])))
    if not all(map(_NUMBER.fullmatch, first)):
        return True
    if not all(map(_WHOLE.fullmatch, first)) or len(set(first)) < len(first):
        return False
    ids, readings = [int(cell) for cell in first], [cell for row in below for cell in row]
    wholes = [int(cell) for cell in readings if _WHOLE.fullmatch(cell)]
    numbered = len(ids) > 1 and ids == list(range(ids[0], ids[0] + len(ids))) and ids[0] <= 1
    if numbered or 2 * len(wholes) < len(readings) or min(ids) > 10 * max(wholes):
        return True
    raise DataError(
        f"{path}, line {dialect.sample[0][0]} could hold sensor ids or readings. "
        "Say which with header=True or header=False."
    )


def _of_table(table: tables.Table, options: FileOptions) -> Part:
    if any(table.find(start) and table.find(end) for start, end in EDGE_ENDS):
        raise _graph_error(table.source, "edge list")
    if len(set(table.names)) < len(table.names):
        twice = {name for name in table.names if table.names.count(name) > 1}
        raise DataError(f"{table.source} has the columns {listed(sorted(twice))} twice. Rename them.")
    times, used = _times(table, options)
    sensor = (
        table.require(options.sensor_column, "sensor_column")
        if options.sensor_column
        else table.find(*_SENSOR)
    )
    if options.value_columns:
        values = [table.require(name, "value_columns") for name in options.value_columns]
    else:
        values = [name for name in table.names if name not in (*used, sensor, *_INDEX)]
    if "" in table.names[1:] and not options.value_columns:
        raise DataError(
            f"{table.source}: column {table.names.index('', 1) + 1} has readings but no name. Name it."
        )
    if not values or not len(table):
        raise DataError(f"{table.source} has no readings. Its columns are {listed(table.names, 20)}.")
    readings = np.empty((len(values), len(table)), np.float32)
    for row, name in zip(readings, values, strict=True):
        row[:] = cells.numbers(table, name, ", or name the readings with value_columns=")
    if sensor is not None:
        return _long(table, times, sensor, values, readings.T)
    if times is not None and 3 * len(np.unique(times.instants)) < 2 * len(table):
        raise DataError(
            f"{table.source} repeats most of its times, as a table with a row for each reading does. "
            f"Name the sensors' column, one of {listed(values)}, with sensor_column=."
        )
    if times is None and table.has_blank_rows:
        raise DataError(
            f"{table.source} has rows of bare separators and no time column, so they could be missing steps "
            "or spacing. Remove them, or write NaN in their cells."
        )
    part = of_array(readings.T, table.source, sensors=values, layout="wide table")
    return part if times is None else replace(part, instants=times.instants, local=times.clock)


def _times(table: tables.Table, options: FileOptions) -> tuple[cells.Times | None, list[str]]:
    """The rows' times, and the columns that they came from."""
    day, hour = table.find("date"), table.find("time")
    if not options.time_column and day and hour and not table.find(*_DATE_AND_TIME):
        texts = [table.columns[name].cast(pa.string()) for name in (day, hour)]
        joined = replace(table, columns=pa.table({day: pc.binary_join_element_wise(*texts, " ")}))
        return cells.times(joined, day, options.time_format), [day, hour]
    name = table.require(options.time_column, "time_column") if options.time_column else _time_column(table)
    if name is None:
        return None, []
    return cells.times(table, name, options.time_format), [name]


def _time_column(table: tables.Table) -> str | None:
    """The column with a name for times, or else with a type for them, or else a first column of text."""
    if named := table.find(*_TIME):
        return named
    for field in table.columns.schema:
        if pa.types.is_temporal(field.type):
            return str(field.name)
    first = table.columns[0]
    # A date such as 01.03.2012 looks like a number, but for its second dot.
    if cells.is_text(first) and (not cells.looks_numeric(first) or str(first[0]).count(".") > 1):
        return table.names[0]
    return None


def _long(
    table: tables.Table, times: cells.Times | None, sensor: str, values: list[str], readings: Array
) -> Part:
    if times is None:
        raise DataError(
            f"{table.source} has a sensor column but no times. Name their column with time_column=."
        )
    if (ids := table.columns[sensor].cast(pa.string())).null_count:
        raise DataError(f"{table.where(pc.index(pc.is_null(ids), True).as_py())} has no sensor. Fill it in.")
    sensors = pc.unique(ids)
    columns = pc.index_in(ids, sensors).to_numpy()
    instants, first, steps = np.unique(times.instants, return_index=True, return_inverse=True)
    if len(instants) * len(sensors) > 1000 * len(table):
        raise DataError(f"{table.source}: its sensors share almost no times. Round the times to one step.")
    distinct = np.unique(steps * len(sensors) + columns, return_index=True)[1]
    if len(distinct) < len(table):
        row = int(np.setdiff1d(np.arange(len(table)), distinct)[0])
        raise DataError(
            f"{table.where(row)} repeats the time of an earlier row of {ids[row].as_py()!r}. Keep one."
        )
    grid = np.full((len(instants), len(sensors), len(values)), np.nan, np.float32)
    grid[steps, columns] = readings
    return of_array(
        grid,
        table.source,
        layout=_LONG,
        instants=instants,
        local=None if times.clock is None else times.clock[first],
        sensors=sensors.to_pylist(),
        features=values,
    )
