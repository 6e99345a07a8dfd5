"""From the cells of a text file or a sheet to a `Table`."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.io.table_options import TableOptions
from unidata.io.tables.headers import Top
from unidata.io.tables.table import Column, Table
from unidata.io.text import Row
from unidata.support.errors import DataError
from unidata.support.inference import Inferences

SAMPLE_ROWS = 200
"""So many rows show the separator and the header. Every other row is then checked against those."""

_ROWS_AT_A_TIME = 1 << 14
_FEWEST_COLUMNS_OF_A_PATTERN = 5


def columns_of(source: str, rows: Iterator[Row], top: Top) -> list[Column]:
    """The body of a table as columns of text, in which an empty cell is null."""
    chunks: list[list[pa.Array]] = [[] for _ in range(top.width)]
    body = _body(source, rows, top)
    while block := list(islice(body, _ROWS_AT_A_TIME)):
        for own, cells in zip(chunks, zip(*block, strict=True), strict=True):
            own.append(pa.array([cell or None for cell in cells], pa.string()))
    return [pa.chunked_array(own, pa.string()) for own in chunks]


def _body(source: str, rows: Iterator[Row], top: Top) -> Iterator[list[str]]:
    width = top.width
    for line, cells in rows:
        if line <= top.last_line_above_body:
            continue
        if len(cells) == width or (len(cells) > width and not any(cells[width:])):
            yield cells[:width]
        elif any(cells):
            raise DataError(
                f"{source}, line {line} has {len(cells)} cells, but the other rows have {width}. Complete or "
                "remove that line, and quote cells that hold the separator."
            )
        elif width == 1:  # in a single column, an empty line is an empty cell
            yield [""]


def table_of(
    source: str, top: Top, columns: list[Column], options: TableOptions, rows: Callable[[], Iterator[Row]]
) -> Table:
    """Name the columns, and drop empty rows and nameless empty columns. `rows` reads again, for a message."""
    inferences = Inferences({"header": top.header is not None})
    titles = [
        f"line {row.line}: {' '.join(filter(None, row.cells))}" for row in [*top.titles, *top.subheadings]
    ]
    inferences.leave_out("lines above the table", titles)

    names = _names(source, top, columns)
    kept = [place for place, name in enumerate(names) if name or not _is_empty(columns[place])]
    table = pa.table([columns[place] for place in kept], names=[names[place] for place in kept])

    blank_rows: tuple[int, ...] = ()
    if all(column.null_count for column in columns):
        is_filled = reduce(pc.or_, map(pc.is_valid, columns))
        filled_rows = pc.indices_nonzero(is_filled).to_numpy().astype(np.int64)
        blank_rows = tuple(np.repeat(np.arange(1, len(filled_rows)), np.diff(filled_rows) - 1).tolist())
        table = table.filter(is_filled)
    return Table(
        source,
        table,
        options,
        inferences,
        is_spelled=True,
        has_header=top.header is not None,
        blank_rows=blank_rows,
        place_of=partial(_line_of, rows, top.last_line_above_body),
    )


def _is_empty(column: Column) -> bool:
    return bool(column.null_count == len(column))


def _names(source: str, top: Top, columns: list[Column]) -> list[str]:
    if top.header is None:
        names = [str(number) for number in range(len(columns))]
        if len(columns) >= _FEWEST_COLUMNS_OF_A_PATTERN and all(map(_is_empty, columns[1::2])):
            # Each separator is doubled, to line the columns up.
            return ["" if place % 2 else str(place // 2) for place in range(len(columns))]
        return [*names[:-1], ""] if _is_empty(columns[-1]) else names  # each row ends in a separator
    line, names = top.header
    if any(names[len(columns) :]) or not all(map(_is_empty, columns[len(names) :])):
        raise DataError(
            f"{source}, line {line} names {len(names)} columns, but the rows below have {len(columns)} cells. "
            "Name each column and quote cells that hold the separator, or pass header=False to number the columns."
        )
    return names[: len(columns)]


def _line_of(rows: Callable[[], Iterator[Row]], last_line_above: int, row: int) -> str:
    lines = (line for line, cells in rows() if line > last_line_above and any(cells))
    return f"line {next(islice(lines, row, None))}"
