"""Formats whose columns have types of their own: DataFrames, JSON Lines and Feather."""

import json
import re
from numbers import Real

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.json

from unidata.io import text
from unidata.io.files import Location
from unidata.io.table_options import TableOptions
from unidata.io.tables.delimited import stream_of
from unidata.io.tables.table import Column, Table
from unidata.support.errors import DataError
from unidata.support.messages import quoted

_JSON_BLOCK_BYTES = 1 << 24  # the longest line that Arrow takes
_STRING_OR_NOT_FINITE = re.compile(rb'(?P<string>"(?:\\.|[^"\\])*+")|NaN|-?Infinity')
_PERIOD = b"pandas.period"


def of_arrow(source: str, columns: pa.Table, options: TableOptions, first_row: int = 0) -> Table:
    """A table whose columns are in the few Arrow types that the other modules know."""
    simple = [
        _simplified(field, column) for field, column in zip(columns.schema, columns.columns, strict=True)
    ]
    return Table(source, pa.table(simple, names=columns.column_names), options, first_row=first_row)


def _simplified(field: pa.Field, column: Column) -> Column:
    period = _period_of(field)
    if period:
        starts = pd.PeriodIndex.from_ordinals(column.cast(pa.int64()).to_numpy(), freq=period).to_timestamp()
        return pa.chunked_array([pa.array(starts)])
    simple_type = _simple_type(column.type)
    return column if simple_type == column.type else column.cast(simple_type)


def _period_of(field: pa.Field) -> str | None:
    """The length of pandas' periods, which Arrow holds as whole numbers, if the column has them."""
    if hasattr(field.type, "freq"):
        return str(field.type.freq)
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == _PERIOD:
        return str(json.loads(notes[b"ARROW:extension:metadata"])["freq"])
    return None


def _simple_type(own: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(own):
        return _simple_type(own.value_type)
    if pa.types.is_string_view(own):
        return pa.string()
    if pa.types.is_binary_view(own) or pa.types.is_large_binary(own):
        return pa.large_binary()
    if pa.types.is_decimal(own):
        return pa.int64() if own.scale == 0 else pa.float64()
    if pa.types.is_float16(own):
        return pa.float32()
    if pa.types.is_list(own) or pa.types.is_large_list(own) or pa.types.is_fixed_size_list(own):
        items = _simple_type(own.value_type)
        return own if items == own.value_type else pa.large_list(items)
    return own


def series_of(frame: pd.DataFrame | pd.Series) -> list[tuple[str, pd.Series | pd.Index]]:
    """The name and the values of each column, behind the levels of an index that does more than count."""
    if frame.ndim == 1:
        frame = frame.to_frame()
    columns = [(str(name), values) for name, values in frame.items()]
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return columns
    levels = map(frame.index.get_level_values, range(frame.index.nlevels))
    own_levels = [level for level in levels if level.name is None or level.name not in frame.columns]
    return [("" if level.name is None else str(level.name), level) for level in own_levels] + columns


def _column_of(source: str, name: str, values: pd.Series | pd.Index) -> pa.Array:
    """Text among numbers, as `read_excel` leaves it, makes the column text, which it would be in a file."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        types = set(map(type, values.dropna()))
        if str in types and all(issubclass(own, str | Real) for own in types):
            return pa.array(values.map(str, na_action="ignore"), from_pandas=True)
        raise DataError(
            f"{source}: the column {quoted(name)} mixes types ({quoted(error)}). Give it one."
        ) from None


def of_series(source: str, series: list[tuple[str, pd.Series | pd.Index]], options: TableOptions) -> Table:
    columns = [_column_of(source, name, values) for name, values in series]
    return of_arrow(source, pa.table(columns, names=[name for name, _ in series]), options)


def read_feather(path: Location, options: TableOptions) -> Table:
    try:
        with stream_of(path) as stream:
            columns = pyarrow.feather.read_table(stream, use_threads=False)
            columns.validate(full=True)
    except ConnectionError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path} cannot be read as Feather ({quoted(error)}). Download it again.") from None
    return of_arrow(str(path), columns, options)


def _as_lines(path: Location, array: bytes) -> bytes:
    """The objects of a JSON array, each on a line."""
    try:
        return "\n".join(map(json.dumps, json.loads(array))).encode()
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is no JSON array ({quoted(error)}). Write an object for each row.") from None


def read_json_lines(path: Location, options: TableOptions) -> Table:
    content = "".join(text.lines(path, options.encoding)).encode()
    if content.lstrip().startswith(b"["):
        content = _as_lines(path, content)
    if b"NaN" in content or b"Infinity" in content:  # Python writes these, though JSON does not have them
        content = _STRING_OR_NOT_FINITE.sub(lambda found: found["string"] or b"null", content)

    def parsed(fields: list[pa.Field]) -> pa.Table:
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=_JSON_BLOCK_BYTES)
        parsing = pyarrow.json.ParseOptions(explicit_schema=pa.schema(fields))
        return pyarrow.json.read_json(pa.BufferReader(content), reading, parsing)

    try:
        columns = parsed([])
        # Arrow turns text that looks like a time into one, and loses its time zone on the way.
        dates = [
            field.with_type(pa.string()) for field in columns.schema if pa.types.is_timestamp(field.type)
        ]
        if dates:
            columns = parsed(dates).select(columns.column_names)
    except pa.ArrowException as error:
        raise DataError(
            f"{path} cannot be read as JSON Lines ({quoted(error)}). It needs one object on each line, and "
            "one type under each key."
        ) from None
    return of_arrow(str(path), columns, options)
