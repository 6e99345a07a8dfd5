"""Telling whether a table in text is an edge list or a matrix, and what its columns hold."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from unidata.plugin import DataError, listed, text
from unidata_traffic.opening.graphs.ids import SensorOrder, id_of

if TYPE_CHECKING:  # Arrow loads only once a graph turns out to be text
    from unidata.plugin import tables


class Ends(NamedTuple):
    """The columns of an edge list that say where each edge starts and ends."""

    start: str
    end: str


EDGE_ENDS = (Ends("from", "to"), Ends("source", "target"), Ends("src", "dst"), Ends("from id", "to id"))
"""The headings that mark an edge list."""

_LENGTH_HEADINGS = ("distance", "cost", "weight", "length", "dist")
_WIDEST_UNMARKED_EDGE_LIST = 3  # the start, the end and the length
_NUMBER = re.compile(r"[-+\d.,eE]+|inf")


def first_row(dialect: text.Dialect) -> list[str]:
    """The cells of the table's first row, whether that is a header or not."""
    _, cells = dialect.sample[0]
    return cells


def has_row_labels(dialect: text.Dialect) -> bool:
    """Whether the first column labels the rows, which an empty corner cell shows."""
    return first_row(dialect)[0] == ""


def has_header(dialect: text.Dialect, order: SensorOrder) -> bool:
    """Whether the first row has words where the others have numbers, or names that are no sensor's."""
    if has_row_labels(dialect):
        return True
    first, *below = ([cell for cell in row if cell] for _, row in dialect.sample)
    if _NUMBER.fullmatch(first[-1]):
        return False
    if len(first) > len(Ends._fields):  # the last column holds lengths, so this word is their heading
        return True
    sensors = {cell for row in below for cell in row} | set(order.ids or ())
    return sensors.isdisjoint(first)


def edge_ends(table: "tables.Table", dialect: text.Dialect, order: SensorOrder, header: bool) -> Ends | None:
    """The columns of the edges' ends if the table is an edge list, and None if it is a matrix."""
    for headings in EDGE_ENDS:
        start = table.find(headings.start)
        end = start and table.find(headings.end)
        if start and end:
            return Ends(start, end)
    names = table.names
    if len(names) > _WIDEST_UNMARKED_EDGE_LIST:
        return None
    if has_row_labels(dialect) and names[1:] == table.values(names[0]):
        return None
    if not header and _is_small_matrix(table, dialect, order):
        return None
    return Ends(names[0], names[1])


def length_column(path: Path, table: "tables.Table", ends: Ends) -> str | None:
    """The column of an edge list that holds the edges' numbers, if there is one."""
    others = [name for name in table.names if name not in (*ends, "")]
    if not others:
        return None
    if len(others) == 1:
        return others[0]
    named = table.find(*_LENGTH_HEADINGS)
    if named is None:
        raise DataError(f"{path} could have its lengths in {listed(others)}. Call that column 'distance'.")
    return named


def _is_small_matrix(table: "tables.Table", dialect: text.Dialect, order: SensorOrder) -> bool:
    """A diagonal of all 0 or all 1 tells a matrix of two or three sensors from as many edges."""
    width = len(table.names)
    if len(table) != width or order.size not in (None, width):
        return False
    diagonal = {id_of(row[place]) for place, (_, row) in enumerate(dialect.sample)}
    return diagonal in ({"0"}, {"1"})
