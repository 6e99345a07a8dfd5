"""What is found out about each row of the main table: its task, its place in time, and its rows in side tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, DataError, JsonObject, Reading, ambiguity, listed, tables, temporary_zeros
from unidata_episodes.opening.chunks import Chunk
from unidata_episodes.opening.database import Database, Keys
from unidata_episodes.opening.surveys import empty_cell_error

_MOST_KEYS_SHOWN = 5
_MOST_ROWS_SEARCHED = 100  # for those keys
_FIRST_OF_JANUARY = 1_01_1900
_LAST_OF_DECEMBER = 31_12_2100


def ids_in(table: tables.Table, name: str, option: str) -> pa.ChunkedArray:
    """A column as int64 or as strings. An empty cell stays null."""
    column = table.columns[name]
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    is_text = tables.is_text(column) or pa.types.is_uint64(column.type) or pa.types.is_temporal(column.type)
    try:
        return column.cast(pa.string() if is_text else pa.int64())
    except pa.ArrowException:
        raise DataError(
            f"{table.source}: {name!r} must be an id: a whole number or text. Name another column with {option}=."
        ) from None


def require_filled(table: tables.Table, name: str) -> None:
    """Raise DataError for an empty cell."""
    row = tables.first_true(pc.is_null(table.columns[name], nan_is_null=True))
    if row is not None:
        raise empty_cell_error(table.where(row), name)


class Tasks(NamedTuple):
    """The tasks of a table."""

    ids: list[int] | list[str] | list[list[int | str]]
    """Sorted. A task of several columns has a list."""
    codes: Array
    """For each row, the place of its task, counted from 1."""


class TaskKeys:
    """Gathers the columns that name each row's task."""

    def __init__(self, database: Database, columns: Sequence[str]) -> None:
        self._columns = columns
        self._keys = Keys(database)
        self._types: list[pa.DataType] | None = None

    def observe(self, table: tables.Table) -> None:
        for name in self._columns:
            require_filled(table, name)
        ids = [ids_in(table, name, "task") for name in self._columns]
        types = [column.type for column in ids]
        self._types = self._types or types
        if types != self._types:
            raise DataError(
                f"{listed(self._columns)} is text in some tables and numbers in others, such as {table.source}. Name "
                "it in categorical=."
            )
        self._keys.add(*ids)

    def finish(self) -> Tasks:
        values, codes = self._keys.ranked()
        columns = [column.to_pylist() for column in values.columns]
        if len(columns) == 1:
            return Tasks(columns[0], codes)
        return Tasks([list(parts) for parts in zip(*columns, strict=True)], codes)


class TimeKeys:
    """Gathers the column of `order_by`, which holds numbers, times, or text that spells times."""

    def __init__(self, database: Database, name: str, rows: int) -> None:
        self._name = name
        self._spellings = Keys(database)
        self._first_spelled: tables.Table | None = None
        # Floats order the rows, and whole numbers settle what is too fine for those, such as nanoseconds.
        self._rough = temporary_zeros(rows, np.float64)
        self._exact = temporary_zeros(rows, np.int64)

    def observe(self, chunk: Chunk) -> None:
        require_filled(chunk.table, self._name)
        column = chunk.table.columns[self._name]
        if tables.is_text(column) or (chunk.table.options.time_format and pa.types.is_integer(column.type)):
            self._first_spelled = self._first_spelled or chunk.table
            self._spellings.add(column.cast(pa.string()))
            return
        self._spellings.skip(len(column))
        if pa.types.is_floating(column.type):
            self._rough[chunk.rows] = column.to_numpy()
        elif pa.types.is_integer(column.type):
            self._set(chunk.rows, column.to_numpy())
        else:
            self._set(chunk.rows, tables.times(chunk.table, self._name).instants)

    def finish(self) -> list[Array]:
        """The keys to sort by. All the spellings together decide how they are read."""
        if self._first_spelled is not None:
            values, codes = self._spellings.ranked()
            first = self._first_spelled
            source = f"{first.source}, among the values of {self._name!r}"
            distinct = tables.Table(
                source, values.rename_columns([self._name]), first.options, first.inferences
            )
            instants = tables.times(distinct, self._name).instants
            is_spelled = codes > 0
            self._set(is_spelled, instants[codes[is_spelled] - 1])
        elif _could_end_in_years(self._exact):
            readings = [
                Reading(f"dates as {spelling}", {"time_format": spelling})
                for spelling in ("%d%m%Y", "%m%d%Y")
            ]
            raise ambiguity(
                f"{self._name!r}, whose numbers such as {self._exact[0]} all end in a year,", readings
            )
        return [self._rough, self._exact]

    def _set(self, rows: slice | Array, whole_numbers: Array) -> None:
        self._rough[rows] = whole_numbers
        self._exact[rows] = whole_numbers


def _could_end_in_years(numbers: Array) -> bool:
    """Whether they look like 25122020, which does not sort as its date does."""
    if not _FIRST_OF_JANUARY <= numbers.min() <= numbers.max() <= _LAST_OF_DECEMBER:
        return False
    years = numbers % 10_000
    return bool(_FIRST_OF_JANUARY % 10_000 <= years.min() <= years.max() <= _LAST_OF_DECEMBER % 10_000)


class Joined(NamedTuple):
    """How the main table's rows are found in a side table."""

    side_rows: Array
    """For each row, the side table's, counted from 1. It is 0 if there is none."""
    unmatched: int


class JoinKeys:
    """Gathers the keys of one join from both tables."""

    def __init__(self, database: Database, key: str, side_source: str) -> None:
        self.key = key
        self._side_source = side_source
        self._of_main = Keys(database)
        self._of_side = Keys(database)

    def observe_main(self, table: tables.Table) -> None:
        self._of_main.add(ids_in(table, self.key, "join"))

    def observe_side(self, table: tables.Table) -> None:
        require_filled(table, self.key)
        self._of_side.add(ids_in(table, self.key, "join"))

    def finish(self, allows_unmatched: bool) -> Joined:
        if repeated := self._of_side.repeated(_MOST_KEYS_SHOWN):
            raise DataError(
                f"{self._side_source} has several rows for {self.key!r} {listed(repeated)}, so a row could not be "
                "joined with one of them. Keep one row for each key."
            )
        side_rows = self._of_main.found_in(self._of_side)
        unmatched = len(side_rows) - int(np.count_nonzero(side_rows))
        if unmatched == len(side_rows) or (unmatched and not allows_unmatched):
            raise self._unmatched_error(side_rows, unmatched)
        return Joined(side_rows, unmatched)

    def _unmatched_error(self, side_rows: Array, count: int) -> DataError:
        keys = self._of_main.values_of(np.flatnonzero(side_rows == 0)[:_MOST_ROWS_SEARCHED])
        facts = (
            f"{count:,} of {len(side_rows):,} rows have a {self.key!r} that {self._side_source} lacks, such as "
            f"{listed(keys[:_MOST_KEYS_SHOWN])}."
        )
        if count == len(side_rows):
            return DataError(
                f"{facts} Check that both tables spell the key alike, and that join= names the right one."
            )
        choice: JsonObject = {"unmatched": "unknown"}
        return DataError(
            f"{facts} Add them, or pass unmatched='unknown' to read their side features as empty.", [choice]
        )
