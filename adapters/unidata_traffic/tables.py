"""A series from a table: wide, with a column for each sensor, or long, with a row for each reading."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, cells, listed, tables, text
from unidata_traffic.parts import Part, Reading, of_array

_TIME = ("timestamp", "datetime", "date time", "date", "time", "ds", "ts", "time step", "step")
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
_INDEX = ("", "index", "Unnamed: 0", "__index_level_0__")
EDGE_ENDS = (("from", "to"), ("source", "target"), ("src", "dst"), ("from id", "to id"))
_WHOLE = re.compile(r"\d+")
_NUMBER = re.compile(r"|[-+]?[\d.,]+([eE][-+]?\d+)?|na|nan|n/a|null", re.IGNORECASE)


def of_file(path: Path, reading: Reading) -> Part:
    if path.suffix.lower() in tables.PARQUET_SUFFIXES:
        return of_table(tables.read_table(path), reading)
    layout = text.dialect_of(path, [reading.time_column] if reading.time_column else ())
    header = _has_header(path, layout) if reading.header is None else reading.header
    part = of_table(tables.read_text(path, layout, header), reading)
    if not header and part.instants is None and part.shape[0] == part.shape[1] and reading.header is None:
        raise _graph_error(str(path), "square matrix")
    return part if header else replace(part, sensors=None)


def _graph_error(source: str, form: str) -> ValueError:
    return ValueError(
        f"{source} looks like a graph's {form}, not a series. Read it with adjacency() or read_adjacency(). "
        "If it is a series, say whether it has a header with header=True or header=False."
    )


def _has_header(path: Path, layout: text.Dialect) -> bool:
    """Sensor ids are often numbers, so a header shows by being unlike the rows below it."""
    first, *below = ([cell for cell in row if cell] for _, row in layout.sample)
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
    raise ValueError(
        f"{path}, line {layout.sample[0][0]} could hold sensor ids or readings. "
        "Say which with header=True or header=False."
    )


def of_table(table: tables.Table, reading: Reading) -> Part:
    if any(table.find(start) and table.find(end) for start, end in EDGE_ENDS):
        raise _graph_error(table.source, "edge list")
    if len(set(table.names)) < len(table.names):
        twice = {name for name in table.names if table.names.count(name) > 1}
        raise ValueError(f"{table.source} has the columns {listed(sorted(twice))} twice. Rename them.")
    times, used = _times(table, reading)
    sensor = (
        table.require(reading.sensor_column, "sensor_column")
        if reading.sensor_column
        else table.find(*_SENSOR)
    )
    if reading.value_columns:
        values = [table.require(name, "value_columns") for name in reading.value_columns]
    else:
        values = [name for name in table.names if name not in (*used, sensor, *_INDEX)]
    if "" in table.names[1:] and not reading.value_columns:
        raise ValueError(
            f"{table.source}: column {table.names.index('', 1) + 1} has readings but no name. Name it."
        )
    if not values or not len(table):
        raise ValueError(f"{table.source} has no readings. Its columns are {listed(table.names, 20)}.")
    readings = np.empty((len(values), len(table)), np.float32)
    for row, name in zip(readings, values, strict=True):
        row[:] = cells.numbers(table, name, ", or name the readings with value_columns=")
    if sensor is not None:
        return _long(table, times, sensor, values, readings.T)
    if times is not None and 3 * len(np.unique(times.instants)) < 2 * len(table):
        raise ValueError(
            f"{table.source} repeats most of its times, as a table with a row for each reading does. "
            f"Name the sensors' column, one of {listed(values)}, with sensor_column=."
        )
    if times is None and table.has_blank_rows:
        raise ValueError(
            f"{table.source} has rows of bare separators and no time column, so they could be missing steps "
            "or spacing. Remove them, or write NaN in their cells."
        )
    return of_array(
        readings.T, table.source, sensors=values, layout="wide table", **(vars(times) if times else {})
    )


def _times(table: tables.Table, reading: Reading) -> tuple[cells.Times | None, list[str]]:
    """The rows' times, and the columns that they came from."""
    day, hour = table.find("date"), table.find("time")
    if reading.time_column:
        name: str | None = table.require(reading.time_column, "time_column")
    elif day and hour and not table.find(*_TIME[:3]):
        joined = pc.binary_join_element_wise(*(table.columns[n].cast(pa.string()) for n in (day, hour)), " ")
        return cells.times(replace(table, columns=pa.table({day: joined})), day, reading.time_format), [
            day,
            hour,
        ]
    else:
        first = table.columns[0]
        typed = [field.name for field in table.columns.schema if pa.types.is_temporal(field.type)]
        dated = cells.is_text(first) and (not cells.looks_numeric(first) or str(first[0]).count(".") > 1)
        name = table.find(*_TIME) or next(iter(typed or table.names[:dated]), None)
    return (None, []) if name is None else (cells.times(table, name, reading.time_format), [name])


def _long(
    table: tables.Table, times: cells.Times | None, sensor: str, values: list[str], readings: Array
) -> Part:
    if times is None:
        raise ValueError(
            f"{table.source} has a sensor column but no times. Name their column with time_column=."
        )
    if (ids := table.columns[sensor].cast(pa.string())).null_count:
        raise ValueError(f"{table.where(pc.index(pc.is_null(ids), True).as_py())} has no sensor. Fill it in.")
    sensors = pc.unique(ids)
    columns = pc.index_in(ids, sensors).to_numpy()
    instants, first, steps = np.unique(times.instants, return_index=True, return_inverse=True)
    if len(instants) * len(sensors) > 1000 * len(table):
        raise ValueError(f"{table.source}: its sensors share almost no times. Round the times to one step.")
    distinct = np.unique(steps * len(sensors) + columns, return_index=True)[1]
    if len(distinct) < len(table):
        row = int(np.setdiff1d(np.arange(len(table)), distinct)[0])
        raise ValueError(
            f"{table.where(row)} repeats the time of an earlier row of {ids[row].as_py()!r}. Keep one."
        )
    grid = np.full((len(instants), len(sensors), len(values)), np.nan, np.float32)
    grid[steps, columns] = readings
    clock = None if times.clock is None else times.clock[first]
    facts = {"instants": instants, "clock": clock, "sensors": sensors.to_pylist(), "features": values}
    return of_array(grid, table.source, layout="long table", **facts)
