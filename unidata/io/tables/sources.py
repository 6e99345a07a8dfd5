"""Opening a table, whatever its format."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from unidata.io import files, pickles, table_files
from unidata.io.files import Location
from unidata.io.table_options import TableOptions
from unidata.io.tables import delimited
from unidata.io.tables.headers import Hints
from unidata.io.tables.table import Table
from unidata.support.errors import DataError

if TYPE_CHECKING:
    from pandas import DataFrame

type Source = Location | DataFrame

_SPELLING = ("decimal", "time_format")  # any format may have numbers and times in columns of text
_OPTIONS_OF = {
    "text": (*_SPELLING, "header", "separator", "encoding"),
    "JSON Lines": (*_SPELLING, "encoding"),
    "Excel": (*_SPELLING, "header", "key"),
    "HDF5": (*_SPELLING, "key"),
}
_PEEKED_ROWS = 100
_NO_OPTIONS = TableOptions()
_NO_HINTS = Hints()


class OpenTable(Protocol):
    """A table whose rows may not have been read yet."""

    header: Table
    """It has the columns' names. A table that `is_spelled` has all its rows here too."""
    rows: int

    def read(self) -> Table:
        """The whole table."""

    def chunks(self, names: Sequence[str], rows: int) -> Iterator[Table]:
        """These columns, so many rows at a time."""


class _InMemory:
    def __init__(self, table: Table) -> None:
        self.header = table
        self.rows = len(table)

    def read(self) -> Table:
        return self.header

    def chunks(self, names: Sequence[str], rows: int) -> Iterator[Table]:
        return replace(self.header, columns=self.header.columns.select(names)).chunks(rows)


class _Frame:
    """Converts only the columns that are asked for, as others may hold objects that Arrow does not take."""

    def __init__(self, source: str, frame: "DataFrame", options: TableOptions) -> None:
        from unidata.io.tables.typed_formats import series_of

        if not hasattr(frame, "iloc"):
            raise DataError(
                f"{source} holds a {type(frame).__name__}. Give one that holds a DataFrame, or load it yourself."
            )
        self._series = series_of(frame)
        self._chosen: Table | None = None
        names = [name for name, _ in self._series]
        self.header = Table(source, pa.table([pa.nulls(0)] * len(names), names=names), options)
        self.rows = len(frame)

    def read(self) -> Table:
        from unidata.io.tables.typed_formats import of_series

        return of_series(self.header.source, self._series, self.header.options)

    def chunks(self, names: Sequence[str], rows: int) -> Iterator[Table]:
        if self._chosen is None:  # the first call decides, so that the frame can be freed
            self._series = [self._series[self.header.names.index(name)] for name in names]
            self._chosen = self.read()
            self._series = []
        return self._chosen.chunks(rows)


def open_table(source: Source, options: TableOptions = _NO_OPTIONS, hints: Hints = _NO_HINTS) -> OpenTable:
    """Open a file, a folder of Parquet files or a DataFrame. Parquet is read only as its rows are asked for."""
    if not isinstance(source, Location):
        options.require_only("a DataFrame", *_SPELLING)
        return _Frame("the DataFrame", source, options)

    own_format = "Parquet" if files.is_dir(source) else table_files.format_of(source) or "text"
    options.require_only(source, *_OPTIONS_OF.get(own_format, _SPELLING))
    # Each reader is imported when it is needed, as some are slow to load.
    match own_format:
        case "Parquet":
            from unidata.io.tables.parquet import ParquetTable

            return ParquetTable(source, options)
        case "pickle":
            return _Frame(str(source), pickles.read_pickle(source), options)
        case "HDF5":
            from unidata.io import hdf

            with hdf.opened(source, options.key) as stored:
                frame = stored.to_pandas() if isinstance(stored, hdf.Frame) else stored
            return _Frame(str(source), frame, options)
        case "Excel":
            from unidata.io.tables import workbooks

            return _InMemory(workbooks.read(source, options, hints))
        case "Feather":
            from unidata.io.tables.typed_formats import read_feather

            return _InMemory(read_feather(source, options))
        case "JSON Lines":
            from unidata.io.tables.typed_formats import read_json_lines

            return _InMemory(read_json_lines(source, options))
    return _InMemory(delimited.read(source, options, hints))


def read_table(source: Source, options: TableOptions = _NO_OPTIONS, hints: Hints = _NO_HINTS) -> Table:
    """Read the whole of a file, a folder of Parquet files or a DataFrame."""
    return open_table(source, options, hints).read()


def peek(path: Location, options: TableOptions = _NO_OPTIONS) -> Table:
    """The first rows, for `recognise`. Of text and Parquet no more is read."""
    if not files.is_dir(path) and table_files.format_of(path) in ("text", None):
        return delimited.read(path, options, _NO_HINTS, only_sample=True)
    opened = open_table(path, options)
    return next(opened.chunks(opened.header.names, _PEEKED_ROWS), opened.header)
