"""Reading one file or DataFrame as chunks of typed Arrow columns."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import DataError, cells, listed, pickles, tables
from unidata_episodes.opening.presets import METAHEAC
from unidata_episodes.opening.sources import Source


@dataclass(frozen=True)
class Wanted:
    """The columns to read, and what is known of those that a text file could spell in several ways."""

    names: list[str]
    task: str
    text: Collection[str]
    text_lists: Collection[str]


class OpenTable:
    """A Parquet file is streamed; anything else is read whole, once.

    Attributes:
        header: a table with the source's name and its columns' names.
        rows: the number of rows.
    """

    def __init__(self, source: Source, task: str | None) -> None:
        self._path = source if isinstance(source, Path) else None
        self._frame: Source = None
        if self._path is None:
            self._take_frame(source, "the DataFrame")
        elif self._path.suffix.lower() in pickles.SUFFIXES:
            self._take_frame(pickles.read_pickle(self._path), str(self._path))
        elif self._path.suffix.lower() in tables.PARQUET_SUFFIXES:
            self.header, self.rows = tables.parquet_header(self._path)
        else:
            self.header = tables.read_table(self._path, [task or str(METAHEAC.task)])
            self.rows = len(self.header)

    def _take_frame(self, frame: Source, name: str) -> None:
        if not hasattr(frame, "columns"):
            raise DataError(f"{name} holds a {type(frame).__name__}. Give a pickled DataFrame.")
        if any(frame.index.names):
            repeats_columns = set(frame.index.names) <= set(frame.columns)
            frame = frame.reset_index(drop=repeats_columns)
        names = list(map(str, frame.columns))
        self.header = tables.Table(name, pa.table([pa.nulls(0)] * len(names), names=names))
        self.rows = len(frame)
        self._frame = frame

    def reader(self, wanted: Wanted, chunk_rows: int) -> Callable[[], Iterator[tables.Table]]:
        """A function that gives the chunks of the wanted columns, under the wanted names. Ask only once."""
        table = self.header
        absent = [name for name in wanted.names if table.find(name) is None]
        if absent:
            raise DataError(
                f"{table.source} lacks the columns {listed(absent, 30)}; it has {listed(table.names, 100)}."
            )
        own_names = [table.require(name, "features") for name in wanted.names]
        if self._frame is not None:
            places = [table.names.index(name) for name in own_names]
            table = tables.Table.of_frame(self._frame.iloc[:, places], table.source)
            self._frame = None  # frees the columns that are not wanted
        elif table.dialect:
            typed = [
                _typed(table, own, name, wanted) for own, name in zip(own_names, wanted.names, strict=True)
            ]
            table = self.header = replace(table, columns=pa.table(typed, names=own_names))
        elif self._path:
            chunks = partial(tables.parquet_chunks, self._path, own_names, chunk_rows)
            return partial(_renamed, chunks, wanted.names)
        return partial(_renamed, partial(table.chunks, chunk_rows), wanted.names)


def _typed(table: tables.Table, own_name: str, name: str, wanted: Wanted) -> pa.ChunkedArray:
    """A text file's column as what it spells."""
    column = table.columns[own_name]
    if name in wanted.text_lists and pc.all(pc.match_substring_regex(column, r"(?s)^\[.*\]$")).as_py():
        has_quotes = pc.any(pc.match_substring_regex(column, "['\"]")).as_py()
        if not has_quotes:  # quoted items keep their spelling, even if they all look like numbers
            column = pc.replace_substring_regex(column, r"[^\[\],\s]+", r"'\0'")
        return cells.typed(replace(table, columns=pa.table({own_name: column})), own_name)
    if name in wanted.text:
        return column
    return cells.typed(table, own_name, is_id=name == wanted.task)


def _renamed(chunks: Callable[[], Iterator[tables.Table]], names: list[str]) -> Iterator[tables.Table]:
    return (replace(chunk, columns=chunk.columns.rename_columns(names)) for chunk in chunks())
