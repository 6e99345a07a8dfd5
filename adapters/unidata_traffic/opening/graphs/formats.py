"""Telling whether a table is an edge list or a matrix, and what its columns hold."""

from typing import TYPE_CHECKING, NamedTuple

from unidata.plugin import DataError, listed
from unidata_traffic.opening.graphs.ids import SensorOrder, id_of

if TYPE_CHECKING:  # Arrow loads only once a graph turns out to be a table
    from unidata.plugin import tables


class Ends(NamedTuple):
    """The columns of an edge list that say where each edge starts and ends."""

    start: str
    end: str


EDGE_ENDS = (Ends("from", "to"), Ends("source", "target"), Ends("src", "dst"), Ends("origin", "destination"))
"""The headings that mark an edge list, alone or with one of the endings below."""

_ENDINGS = ("", "id", "node")
_LENGTH_HEADINGS = ("distance", "cost", "weight", "length", "dist")
_WIDEST_UNMARKED_EDGE_LIST = 3  # the start, the end and the length


def named_ends(table: "tables.Table") -> Ends | None:
    """The columns of the edges' ends, if their headings show them."""
    for headings in EDGE_ENDS:
        for ending in _ENDINGS:
            start = table.find(headings.start + ending)
            end = start and table.find(headings.end + ending)
            if start and end:
                return Ends(start, end)
    return None


def has_row_labels(table: "tables.Table") -> bool:
    """Whether the first column labels the rows as the header does the other columns."""
    first, *others = table.names
    if not table.has_header or len(others) != len(table):
        return False
    return sorted(map(id_of, table.values(first))) == sorted(map(id_of, others)) or not first


def edge_ends(table: "tables.Table", order: SensorOrder) -> Ends | None:
    """The columns of the edges' ends if the table is an edge list, and None if it is a matrix."""
    named = named_ends(table)
    if named or has_row_labels(table):
        return named
    names = [name for name in table.names if name]
    if len(names) > _WIDEST_UNMARKED_EDGE_LIST or len(names) < len(Ends._fields):
        return None
    return None if _is_small_matrix(table, order) else Ends(names[0], names[1])


def length_column(table: "tables.Table", ends: Ends) -> str | None:
    """The column of an edge list that holds the edges' numbers, if there is one."""
    others = [name for name in table.names if name not in (*ends, "")]
    if len(others) <= 1:
        return next(iter(others), None)
    named = table.find(*_LENGTH_HEADINGS)
    if named is None:
        raise DataError(
            f"{table.source} could have its lengths in {listed(others)}. Call that column 'distance'."
        )
    return named


def _is_small_matrix(table: "tables.Table", order: SensorOrder) -> bool:
    """A diagonal of all 0 or all 1 tells a matrix of two or three sensors from as many edges."""
    width = len(table.names)
    if len(table) != width or order.size not in (None, width):
        return False
    diagonal = {id_of(table.values(name)[place]) for place, name in enumerate(table.names)}
    return diagonal in ({"0"}, {"1"})
