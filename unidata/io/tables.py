"""The one table reader: CSV and its relatives, and Parquet."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from unidata.errors import listed
from unidata.io import text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
PARQUET_SUFFIXES = (".parquet", ".pq")


@dataclass(frozen=True)
class Table:
    """Arrow columns, and where they came from. Those of a text file are all text."""

    source: str
    columns: Any
    layout: text.Layout | None = None

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def names(self) -> list[str]:
        return list(self.columns.column_names)

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of `names` that it has."""
        for name in names:
            matches = [own for own in self.names if own == name]
            matches = matches or [own for own in self.names if text.plain(own) == text.plain(name)]
            if len(matches) > 1:
                raise ValueError(f"{self.source} has the column {name!r} more than once. Rename one.")
            if matches:
                return matches[0]
        return None

    def require(self, name: str, option: str) -> str:
        """As `find`, for a column that `option` names."""
        if (found := self.find(name)) is None:
            raise ValueError(
                f"{self.source} has no column {name!r}; it has {listed(self.names, 40)}. "
                f"Name the right one with {option}=."
            )
        return found

    def values(self, name: str) -> list[Any]:
        """A column as Python values; an empty cell is None."""
        return list(self.columns[name].to_pylist())

    def where(self, row: int) -> str:
        """The place of a row, for a message."""
        if self.layout is None:
            return f"{self.source}, row {row}"
        header = self.layout.sample[0][0]
        below = (line for line, _ in text.rows(Path(self.source), self.layout.separator) if line > header)
        return f"{self.source}, line {next(islice(below, row, None))}"


def read_table(path: Path, expected: Collection[str] = ()) -> Table:
    """Read a table with a header. `expected` column names help to find that below a title."""
    if path.suffix.lower() not in PARQUET_SUFFIXES:
        return _read_text(path, text.layout(path, expected))
    try:
        return Table(str(path), pyarrow.parquet.read_table(path, partitioning=None))
    except pa.ArrowException as error:
        raise ValueError(f"{path} cannot be read as Parquet ({error}). Write or download it again.") from None


def _read_text(path: Path, layout: text.Layout) -> Table:
    (header_line, names), body = layout.sample[0], layout.sample[1:]
    if not body:
        raise ValueError(f"{path} has no rows below its header on line {header_line}.")
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    numbers = [str(number) for number in range(width)]

    def irregular(row: Any) -> str:
        return "error" if row.text.strip(f' \t"{layout.separator}') else "skip"

    try:
        cells = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(skip_rows=header_line, column_names=numbers, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=irregular
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.string())),
        )
    except pa.ArrowInvalid as error:
        for line, row in text.rows(path, layout.separator):
            if line > header_line and len(row) != width:
                raise ValueError(
                    f"{path}, line {line} has {len(row)} cells, but the other rows have {width}. Complete "
                    f"or remove that line, and quote cells that hold {layout.separator!r}."
                ) from None
        raise ValueError(f"{path} cannot be read as a table: {error}") from None
    columns = [pc.utf8_trim_whitespace(column) for column in cells.columns]
    columns = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
    filled = reduce(pc.or_, map(pc.is_valid, columns))
    if any(names[width:]) or any(column.null_count < len(column) for column in columns[len(names) :]):
        raise ValueError(
            f"{path}, line {header_line} names {len(names)} columns, but the rows below have {width} cells. "
            f"Name each column, and quote cells that hold {layout.separator!r}."
        )
    kept = [(name, c) for name, c in zip(names, columns, strict=False) if name or c.null_count < len(c)]
    table = pa.table([column for _, column in kept], names=[name for name, _ in kept])
    return Table(str(path), table.filter(filled), layout)
