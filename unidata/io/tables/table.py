"""`Table`, and the few operations on its columns that all readers share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.io import text
from unidata.io.table_options import TableOptions
from unidata.io.tables import spellings
from unidata.support.errors import DataError
from unidata.support.inference import Inferences
from unidata.support.messages import listed, quoted
from unidata.support.types import Indices

type Column = pa.ChunkedArray

_NO_VALUE = pa.array(sorted(text.NO_VALUE))
_CELLS_OF_FIRST_VOTE = 20_000


@dataclass(frozen=True)
class Table:
    """Arrow columns, and where they came from. Without a header, they are named "0", "1" and so on."""

    source: str
    columns: pa.Table
    options: TableOptions = field(default_factory=TableOptions)
    inferences: Inferences = field(default_factory=Inferences)
    """What was inferred so far. Converting a column adds to it."""
    is_spelled: bool = False
    """Whether the format has no types, so that every cell is text that may spell something else."""
    has_header: bool = True
    separator: str | None = None
    blank_rows: tuple[int, ...] = ()
    """For each row of empty cells that lay between the others, the number of rows above it."""
    place_of: Callable[[int], str] = "row {}".format
    first_row: int = 0

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> list[str]:
        """The headings of the columns."""
        return list(self.columns.column_names)

    @cached_property
    def _names_by_spelling(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(text.folded(name), []).append(name)
        return found

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of `names` that it has, in any letter case and spacing."""
        for name in names:
            alike = self._names_by_spelling.get(text.folded(name), [])
            found = [own for own in alike if own == name] or alike
            if len(found) > 1:
                raise DataError(f"{self.source} has the column {quoted(name)} more than once. Rename one.")
            if found:
                return found[0]
        return None

    def require(self, name: str, option: str) -> str:
        """As `find`, for a column that `option` names."""
        found = self.find(name)
        if found is None:
            raise DataError(
                f"{self.source} has no column {quoted(name)}; {self.listed_names()}. "
                f"Name the right one with {option}=."
            )
        return found

    def listed_names(self) -> str:
        """The columns, as a clause for a message."""
        if self.has_header:
            return f"it has {listed(self.names, 60)}"
        return f"it seems to have no header, so its columns are called '0' to '{len(self.names) - 1}'"

    def values(self, name: str) -> list[Any]:
        """A column as Python values; an empty cell is None."""
        return list(self.columns[name].to_pylist())

    def distinct(self, name: str) -> tuple[list[object], Indices]:
        """A column's different values, and the place of each row's among them. Each list counts as different."""
        column = self.columns[name]
        if pa.types.is_nested(column.type):
            return column.to_pylist(), np.arange(len(column))
        values = pc.unique(column)
        return values.to_pylist(), pc.index_in(column, values).to_numpy()

    def with_columns(self, columns: dict[str, Column]) -> "Table":
        """The same rows, with other columns."""
        return replace(self, columns=pa.table(columns))

    def chunks(self, rows: int) -> Iterator["Table"]:
        """The table in pieces of so many rows, which keep their line numbers."""
        for first in range(0, len(self), rows):
            yield replace(self, columns=self.columns.slice(first, rows), first_row=self.first_row + first)

    def where(self, row: int) -> str:
        """The place of a row for a message, such as "train.csv, line 7"."""
        return f"{self.source}, {self.place_of(self.first_row + row)}"

    @cached_property
    def proven_decimal_mark(self) -> str | None:
        """The mark of most of those cells that are numbers with only one of the two, if there are any."""
        marked = [column for column in self.columns.columns if is_text(column) and may_hold(column, b".,")]
        first_rows = _CELLS_OF_FIRST_VOTE // max(len(marked), 1) + 1
        voted = partial(_voted_mark, is_parted_by_commas=self.separator == ",")
        # Converting a column checks every cell against the mark, so the first rows will do if they show one.
        return voted([column[:first_rows] for column in marked]) or voted(marked)


def _voted_mark(columns: list[Column], is_parted_by_commas: bool) -> str | None:
    chunks = [chunk.cast(pa.large_string()) for column in columns for chunk in column.chunks]
    cells = pa.chunked_array(chunks, pa.large_string())
    # Ids that passed through floats end in ".0", whichever mark the numbers have. But between commas, that
    # counts for more than a quoted "20,43", which is more often a list.
    is_whole = matches(cells, r"\d+\.0")
    has_whole_floats = count(is_whole) > 0
    if not is_parted_by_commas:
        cells = cells.filter(pc.invert(is_whole))
    votes = {}
    for mark in spellings.MARKS:
        own = cells.filter(pc.match_substring(cells, mark))
        own = own.filter(matches(own, spellings.number_with(mark)))
        votes[mark] = len(own) - count(matches(own, spellings.number_with(spellings.other_mark(mark))))
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    return "." if has_whole_floats else None


def is_text(column: Column) -> bool:
    """Whether an Arrow column holds strings."""
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def may_hold(column: Column, characters: bytes) -> bool:
    """False if no cell of a text column has any of these. It scans bytes, so it is far quicker than a match."""
    contents = (bytes(chunk.buffers()[-1] or b"") for chunk in column.chunks)
    return any(character in content for content in contents for character in characters)


def available(column: Column) -> Column:
    """A text column with the usual spellings of "no value" as nulls."""
    return pc.if_else(pc.is_in(pc.utf8_lower(column), _NO_VALUE), None, column)


def matches(column: Column, pattern: str) -> Column:
    """Whether each cell as a whole has the pattern; null for an empty one."""
    return pc.match_substring_regex(column, f"(?s)^({pattern})$")


def all_match(column: Column, pattern: str) -> bool:
    """Whether there are cells that are not empty, and all of them have the pattern."""
    return bool(pc.all(matches(column, pattern)).as_py())


def count(flags: Column) -> int:
    return int(pc.sum(flags, min_count=0).as_py())


def share(flags: Column) -> float:
    """The share of True among the flags that are not null."""
    return count(flags) / max(len(flags) - int(flags.null_count), 1)


def first_true(flags: Column) -> int | None:
    """The row of the first True, if there is one."""
    row = int(pc.index(flags, True).as_py())
    return None if row < 0 else row
