"""The one table reader: CSV and its relatives, and Parquet."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from unidata.io import files, mounts, text
from unidata.support.errors import DataError
from unidata.support.messages import listed

__all__ = [
    "PARQUET_SUFFIXES",
    "Table",
    "first_rows",
    "parquet_chunks",
    "parquet_header",
    "read_table",
    "read_text",
]

PARQUET_SUFFIXES = (".parquet", ".pq")


@dataclass(frozen=True)
class Table:
    """Arrow columns, and where they came from. Those of a text file are all text."""

    source: str
    columns: Any
    dialect: text.Dialect | None = None
    header_line: int = 0
    first_row: int = 0
    has_blank_rows: bool = False
    """Whether rows of bare separators were dropped from between the others."""

    @classmethod
    def of_frame(cls, frame: Any, source: str = "the DataFrame", index: bool = False) -> "Table":
        """A DataFrame's columns; with `index`, behind the levels of an index that is not the default."""
        series = [(str(name), frame.iloc[:, place]) for place, name in enumerate(frame.columns)]
        if index and (any(frame.index.names) or frame.index.dtype.kind not in "iu"):
            levels = map(frame.index.get_level_values, range(frame.index.nlevels))
            series = [(str(level.name or ""), level) for level in levels] + series
        columns = []
        for name, values in series:
            try:
                columns.append(_decoded(pa.array(values, from_pandas=True)))
            except pa.ArrowException as error:
                raise DataError(
                    f"{source}: the column {name!r} mixes types ({error}). Give it one."
                ) from None
        return cls(source, pa.table(columns, names=[name for name, _ in series]))

    @property
    def separator(self) -> str | None:
        return self.dialect.separator if self.dialect else None

    @cached_property
    def decimal_mark(self) -> str | None:
        """ "." or "," if the first rows show which it is."""
        return text.decimal_mark(self.dialect) if self.dialect else "."

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def names(self) -> list[str]:
        return list(self.columns.column_names)

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of `names` that it has."""
        for name in names:
            matches = [own for own in self.names if own == name]
            matches = matches or [own for own in self.names if text.folded(own) == text.folded(name)]
            if len(matches) > 1:
                raise DataError(f"{self.source} has the column {name!r} more than once. Rename one.")
            if matches:
                return matches[0]
        return None

    def require(self, name: str, option: str) -> str:
        """As `find`, for a column that `option` names."""
        if (found := self.find(name)) is None:
            raise DataError(
                f"{self.source} has no column {name!r}; it has {listed(self.names, 40)}. "
                f"Name the right one with {option}=."
            )
        return found

    def values(self, name: str) -> list[Any]:
        """A column as Python values; an empty cell is None."""
        return list(self.columns[name].to_pylist())

    def chunks(self, rows: int) -> Iterator["Table"]:
        for first in range(0, len(self), rows):
            yield replace(self, columns=self.columns.slice(first, rows), first_row=first)

    def where(self, row: int) -> str:
        """The place of a row, for a message."""
        row += self.first_row
        if self.dialect is None:
            return f"{self.source}, row {row}"
        rows = text.rows(Path(self.source), self.dialect.separator)
        below = (line for line, _ in rows if line > self.header_line)
        return f"{self.source}, line {next(islice(below, row, None))}"


def read_table(path: Path, expected: Collection[str] = ()) -> Table:
    """Read a table with a header. `expected` column names help to find that below a title."""
    if path.suffix.lower() not in PARQUET_SUFFIXES:
        return read_text(path, text.dialect_of(path, expected))
    with _parquet(path) as file:
        return _of_arrow(path, file.read())


def _stream(path: Path) -> Any:
    """Arrow's threads can abort the interpreter at exit if they still hold a Python file, so prefer its own."""
    return files.open_binary(path) if mounts.find(str(path)) else pa.OSFile(str(path))


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    try:
        with (
            _stream(path) as source,
            pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False) as file,
        ):
            yield file
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path} cannot be read as Parquet ({error}). Write or download it again.") from None


def _of_arrow(path: Path, columns: Any, first_row: int = 0) -> Table:
    decoded = pa.table(list(map(_decoded, columns.columns)), names=columns.column_names)
    return Table(str(path), decoded, first_row=first_row)


def parquet_header(path: Path) -> tuple[Table, int]:
    """The columns with no rows, and the number of rows."""
    with _parquet(path) as file:
        return _of_arrow(path, file.schema_arrow.empty_table()), file.metadata.num_rows


def parquet_chunks(path: Path, names: Sequence[str], rows: int) -> Iterator[Table]:
    with _parquet(path) as file:
        done = 0
        for batch in file.iter_batches(rows, columns=list(dict.fromkeys(names))):
            yield _of_arrow(path, batch.select(list(names)), done)
            done += len(batch)


def first_rows(path: Path) -> tuple[list[str], list[str]]:
    """The column names and the first row as text, without reading the rest."""
    if path.suffix.lower() not in PARQUET_SUFFIXES:
        rows = [cells for _, cells in text.dialect_of(path).sample[:2]]
        return rows[0], rows[1] if len(rows) > 1 else []
    names = parquet_header(path)[0].names
    first = next(parquet_chunks(path, names, 1), None)
    return names, [] if first is None else [str(column[0]) for column in first.columns.columns]


def _decoded(column: Any) -> Any:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def read_text(path: Path, dialect: text.Dialect, header: bool = True) -> Table:
    """Without a `header`, the columns are named by their numbers."""
    (header_line, names), body = dialect.sample[0], dialect.sample[int(header) :]
    if not body:
        raise DataError(f"{path} has no rows below its header on line {header_line}.")
    width = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    numbers = [str(number) for number in range(width)]
    if not header:
        header_line, names = (
            header_line - 1,
            [*numbers[:-1], numbers[-1] if any(row[-1] for _, row in body) else ""],
        )

    def irregular(row: Any) -> str:
        return "error" if row.text.strip(f' \t"{dialect.separator}') else "skip"

    def parsed(handler: Any) -> Any:
        with _stream(path) as source:
            return pyarrow.csv.read_csv(
                source,
                pyarrow.csv.ReadOptions(
                    use_threads=False, skip_rows=header_line, column_names=numbers, block_size=1 << 24
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.separator, newlines_in_values=True, invalid_row_handler=handler
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.string())),
            )

    try:
        try:
            cells = parsed(None)
        except pa.ArrowInvalid:  # perhaps only rows of spaces or of too few separators
            cells = parsed(irregular)
    except pa.ArrowInvalid as error:
        for line, row in text.rows(path, dialect.separator):
            if line > header_line and len(row) != width:
                raise DataError(
                    f"{path}, line {line} has {len(row)} cells, but the other rows have {width}. Complete "
                    f"or remove that line, and quote cells that hold {dialect.separator!r}."
                ) from None
        raise DataError(f"{path} cannot be read as a table: {error}") from None
    columns = [pc.utf8_trim_whitespace(column) for column in cells.columns]
    columns = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
    filled = reduce(pc.or_, map(pc.is_valid, columns))
    if any(names[width:]) or any(column.null_count < len(column) for column in columns[len(names) :]):
        raise DataError(
            f"{path}, line {header_line} names {len(names)} columns, but the rows below have {width} cells. "
            f"Name each column, and quote cells that hold {dialect.separator!r}."
        )
    kept = [(name, c) for name, c in zip(names, columns, strict=False) if name or c.null_count < len(c)]
    table = pa.table([column for _, column in kept], names=[name for name, _ in kept])
    rows = pc.indices_nonzero(filled)
    blanks = len(rows) > 0 and rows[-1].as_py() - rows[0].as_py() >= len(rows)
    return Table(str(path), table.filter(filled), dialect, header_line, has_blank_rows=blanks)
