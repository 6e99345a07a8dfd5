"""A series from a table: wide, with a column for each sensor, or long, with a row for each reading."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from unidata.plugin import Array, DataError, Tensor, listed, quoted, tables
from unidata_traffic.opening import sensor_column
from unidata_traffic.opening.graphs.formats import named_ends
from unidata_traffic.opening.long_tables import of_long
from unidata_traffic.opening.parts import WIDE_TABLE, FileOptions, Part, of_array
from unidata_traffic.opening.period_columns import require_no_periods_as_columns
from unidata_traffic.opening.roles import Roles, roles_of

_EDGE_COLUMNS = 3  # the start, the end and the length


def of_source(source: Tensor, options: FileOptions, resample: int | None) -> Part:
    """Read a table's file or folder, a DataFrame or a pandas Series."""
    return part_of(*with_roles(source, options), options, resample)


def with_roles(source: Tensor, options: FileOptions) -> tuple[tables.Table, Roles]:
    """The table, and what its columns are for."""
    table = tables.read_table(source, options.table, tables.Hints(options.named_columns, bare_readings=True))
    _require_series(table)
    table = sensor_column.with_joined_ids(table, options)
    roles = roles_of(table, options)
    if not options.value_columns:
        require_no_periods_as_columns(table, roles)
    return table, roles


def part_of(table: tables.Table, roles: Roles, options: FileOptions, resample: int | None) -> Part:
    """The table as a grid."""
    part = _of_wide(table, roles, options) if roles.sensor is None else of_long(table, roles, resample)
    return replace(part, inferences=table.inferences)


def _require_series(table: tables.Table) -> None:
    if named_ends(table):
        raise _graph_error(table, "edge list")
    twice = [name for name, count in Counter(table.names).items() if count > 1]
    if twice:
        raise DataError(f"{table.source} has the columns {listed(twice)} twice. Rename them.")
    if not len(table):
        raise DataError(f"{table.source} has no rows.")
    if tables.type_of(table.with_columns({"headings": pa.array(table.names)}), "headings") == "time":
        raise DataError(
            f"{table.source} has a column for each time, such as {quoted(table.names[len(table.names) // 2])}. "
            "Transpose it, so that it has a row for each time: frame.set_index(the columns that name a series).T. "
            "If they are the times of day of each row's date, use melt() instead."
        )


def _of_wide(table: tables.Table, roles: Roles, options: FileOptions) -> Part:
    readings = roles.readings
    sensors = roles.names if table.has_header else None
    if roles.times is not None:
        instants, local = roles.times.instants, roles.times.clock
        return of_array(
            readings, table.source, sensors=sensors, layout=WIDE_TABLE, instants=instants, local=local
        )

    if table.is_spelled and table.options.header is None:
        _require_no_graph(table, readings)
    if not (options.value_columns or options.sensor_columns):
        sensor_column.require_none_needed(table, roles.names, readings)
    if table.blank_rows:
        readings = _with_blank_rows(table, readings)
    return of_array(readings, table.source, sensors=sensors, layout=WIDE_TABLE)


def _with_blank_rows(table: tables.Table, readings: Array) -> Array:
    """Without times, only its place tells when a row is. A spreadsheet writes a missing one as an empty line."""
    if len(set(table.blank_rows)) == len(table) - 1 > 1:  # every line is followed by an empty one
        return readings
    if len(table.names) > 1:
        raise DataError(
            f"{table.source} has rows of bare separators and no time column, so they could be missing steps "
            "or spacing. Remove them, or write NaN in their cells."
        )
    table.inferences.choose("empty lines as missing readings", len(table.blank_rows))
    return np.insert(readings, table.blank_rows, np.nan, axis=0)


def _require_no_graph(table: tables.Table, readings: Array) -> None:
    rows, columns = readings.shape
    if rows == columns > 1 and (not table.has_header or len(set(readings.diagonal())) == 1):
        raise _graph_error(table, "square matrix")
    if not table.has_header and len(table.names) == _EDGE_COLUMNS:
        starts, ends = (tables.ids(table, name) for name in table.names[:2])
        are_ids = pa.types.is_integer(starts.type) and pa.types.is_integer(ends.type)
        if are_ids and np.isin(starts.to_numpy(), ends.to_numpy()).any():
            raise _graph_error(table, "edge list")


def _graph_error(table: tables.Table, form: str) -> DataError:
    return DataError(
        f"{table.source} looks like a graph's {form}, not a series. Read it with adjacency() or read_adjacency(). "
        "If it is a series, say whether it has a header with header=True or header=False."
    )
