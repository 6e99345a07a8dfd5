"""The work on a whole table that does not fit into memory: ranking values, joining keys and sorting, by DuckDB.

Its tables and columns have names that are made up here, so nothing of the user's ever becomes SQL. Results with an
entry for each row lie in temporary files.
"""

import tempfile
from collections.abc import Sequence
from typing import NamedTuple, Self

import duckdb
import numpy as np
import pyarrow as pa

from unidata.plugin import Array, default_threads, temporary_zeros

ROWS_AT_A_TIME = 1 << 20
_LEAST_MEMORY_MB = 400
_MEMORY_MB_FOR_A_THREAD = 100  # with less, a sort fails instead of spilling to disk
_MOST_THREADS = 4


class Database:
    """An empty database, which reaches no file but its own, and fetches no extension."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="unidata-")
        threads = min(default_threads(), _MOST_THREADS)
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "preserve_insertion_order": False,
            "memory_limit": f"{max(_LEAST_MEMORY_MB, threads * _MEMORY_MB_FOR_A_THREAD)}MB",
            "temp_directory": self._folder.name,
            "threads": threads,
        }
        self.connection = duckdb.connect(config=settings)
        self.connection.execute("SET enable_external_access = false; SET enable_progress_bar = false")
        self._tables = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        self._folder.cleanup()

    def new_table_name(self) -> str:
        self._tables += 1
        return f"table{self._tables}"

    def by_item(self, query: str, length: int) -> Array:
        """An array of the `code` that a query gives for each `item`. It is 0 where that gives none."""
        codes = temporary_zeros(length, np.int32)
        for batch in self.connection.sql(query).to_arrow_reader(ROWS_AT_A_TIME):
            codes[batch["item"].to_numpy()] = batch["code"].to_numpy()
        return codes

    def places(self, keys: Sequence[Array]) -> Array:
        """The place that each row gets when they are sorted by these keys. Equal rows keep their order."""
        length = len(keys[0])
        places = temporary_zeros(length, np.min_scalar_type(length))
        for first in range(0, length, ROWS_AT_A_TIME):
            stop = min(first + ROWS_AT_A_TIME, length)
            places[first:stop] = np.arange(first, stop)
        items = temporary_zeros(length, places.dtype)
        items[:] = places

        columns = {f"key{number}": key for number, key in enumerate(keys)} | {"item": items}
        self.connection.register("unsorted", pa.table(columns))
        done = 0
        query = f"SELECT item FROM unsorted ORDER BY {', '.join(columns)}"
        for batch in self.connection.sql(query).to_arrow_reader(ROWS_AT_A_TIME):
            places[batch["item"].to_numpy()] = np.arange(done, done + len(batch))
            done += len(batch)
        self.connection.unregister("unsorted")
        return places


class Ranked(NamedTuple):
    """The different values of some keys, and which of them each item has."""

    values: pa.Table
    """Sorted, with a column for each part of the key. Text is in the order of its code points."""
    codes: Array
    """For each item, the place of its value, counted from 1. It is 0 for an item without one."""


class Keys:
    """The values of one or several columns, gathered chunk by chunk. Each has the number of its item."""

    def __init__(self, database: Database, composes_accents: bool = False) -> None:
        self._database = database
        self._name = database.new_table_name()
        self._composes_accents = composes_accents
        self._parts: list[str] = []
        self._is_text = False
        self.count = 0

    def skip(self, count: int) -> None:
        """Add items that have no value."""
        self.count += count

    def add(self, *columns: pa.ChunkedArray) -> None:
        """Add an item for each row. The columns must be int64 or strings."""
        parts = {f"part{number}": column for number, column in enumerate(columns)}
        length = len(columns[0])
        chunk = pa.table({"item": np.arange(self.count, self.count + length), **parts})
        self.count += length

        values = [f"nfc_normalize({part}) AS {part}" if self._composes_accents else part for part in parts]
        rows = f"SELECT item, {', '.join(values)} FROM chunk"
        connection = self._database.connection
        connection.register("chunk", chunk)
        if not self._parts:
            self._parts = list(parts)
            self._is_text = pa.types.is_string(columns[0].type)
            connection.execute(f"CREATE TABLE {self._name} AS {rows}")
        else:
            if pa.types.is_string(columns[0].type) and not self._is_text:
                self._become_text()
            connection.execute(f"INSERT INTO {self._name} {rows}")
        connection.unregister("chunk")

    def ranked(self) -> Ranked:
        """The different values, and each item's. The keys cannot be used afterwards."""
        if not self._parts:
            return Ranked(
                pa.table({"part0": pa.array([], pa.string())}), temporary_zeros(self.count, np.int32)
            )
        connection = self._database.connection
        parts = ", ".join(self._parts)
        distinct = f"SELECT DISTINCT {parts} FROM {self._name} WHERE part0 IS NOT NULL"
        connection.execute(
            f"CREATE TABLE ranks AS SELECT *, row_number() OVER (ORDER BY {parts})::INTEGER AS code FROM ({distinct})"
        )
        codes = self._database.by_item(
            f"SELECT item, code FROM {self._name} JOIN ranks USING ({parts})", self.count
        )
        values = connection.sql(f"SELECT {parts} FROM ranks ORDER BY code").to_arrow_table()
        connection.execute(f"DROP TABLE ranks; DROP TABLE {self._name}")
        return Ranked(values, codes)

    def found_in(self, other: "Keys") -> Array:
        """For each item, the one of `other` with its value, counted from 1; or 0. 7 and "7" are one value."""
        if self._is_text != other._is_text:
            self._become_text()
            other._become_text()
        query = f"SELECT own.item, other.item + 1 AS code FROM {self._name} own JOIN {other._name} other USING (part0)"
        return self._database.by_item(query, self.count)

    def repeated(self, most: int) -> list[object]:
        """Some of the values that several items have."""
        query = (
            f"SELECT part0 FROM {self._name} GROUP BY part0 HAVING count(*) > 1 ORDER BY part0 LIMIT {most}"
        )
        return [value for (value,) in self._database.connection.sql(query).fetchall()]

    def values_of(self, items: Array) -> list[object]:
        """The different values of a few items."""
        query = f"SELECT DISTINCT part0 FROM {self._name} WHERE list_contains(?, item) ORDER BY part0"
        return [value for (value,) in self._database.connection.execute(query, [items.tolist()]).fetchall()]

    def _become_text(self) -> None:
        self._database.connection.execute(f"ALTER TABLE {self._name} ALTER part0 TYPE VARCHAR")
        self._is_text = True
