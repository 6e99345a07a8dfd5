"""Reading a graph's file as it is, in the file's own order."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unidata.plugin import Array, DataError, files, text
from unidata_traffic.opening.graphs import formats
from unidata_traffic.opening.graphs.ids import SensorOrder, id_of

if TYPE_CHECKING:  # Arrow loads only once a graph turns out to be text
    from unidata.plugin import tables


class Matrix(NamedTuple):
    """A square matrix of numbers, with 0 where there is no edge."""

    values: Array
    ids: list[str] | None
    """Those of its rows, if the file names them."""


class EdgeList(NamedTuple):
    """Edges between sensors, which are given by id or by position."""

    starts: list[str]
    ends: list[str]
    lengths: Array | None
    """The number of each edge, if the file has any."""
    are_weights: bool
    """Whether the file calls those numbers weights."""


def read_graph(path: Path, order: SensorOrder) -> Matrix | EdgeList:
    """Read a pickle, an npy file or a table in text. `order` only helps to tell a table's format."""
    from unidata.plugin import pickles

    suffix = path.suffix.lower()
    if suffix in pickles.SUFFIXES:
        return _of_pickle(path)
    if suffix == ".npy":
        return _matrix(path, np.load(io.BytesIO(files.read_bytes(path))))
    return _of_text(path, order)


def _of_pickle(path: Path) -> Matrix:
    from unidata.plugin import pickles

    content = pickles.read_pickle(path)
    match content:
        case [ids, dict(), values]:  # DCRNN's: the ids, the row of each, and the matrix
            return _matrix(path, values, ids)
        case _:
            return _matrix(path, content)


def _of_text(path: Path, order: SensorOrder) -> Matrix | EdgeList:
    from unidata.plugin import tables

    dialect = text.dialect_of(path, [headings.start for headings in formats.EDGE_ENDS])
    header = formats.has_header(dialect, order)
    table = tables.read_text(path, dialect, header)
    if len(table.names) < 2 or len(set(table.names)) < len(table.names):
        raise DataError(
            f"{path} is no graph: it needs two or more columns, each with a name of its own or none."
        )
    ends = formats.edge_ends(table, dialect, order, header)
    if ends is None:
        return _matrix_of_table(path, table, dialect, header)
    return _edges_of_table(path, table, ends)


def _edges_of_table(path: Path, table: "tables.Table", ends: formats.Ends) -> EdgeList:
    from unidata.plugin import cells

    column = formats.length_column(path, table, ends)
    lengths = None if column is None else cells.numbers(table, column)
    if lengths is not None and np.isnan(lengths).any():
        raise DataError(f"{table.where(int(np.isnan(lengths).argmax()))} has no length. Fill it in.")
    return EdgeList(
        starts=[id_of(value) for value in table.values(ends.start)],
        ends=[id_of(value) for value in table.values(ends.end)],
        lengths=lengths,
        are_weights=column is not None and text.folded(column) == "weight",
    )


def _matrix_of_table(path: Path, table: "tables.Table", dialect: text.Dialect, header: bool) -> Matrix:
    from unidata.plugin import cells

    width = len(table.names)
    first_column = 1 if formats.has_row_labels(dialect) else 0
    values = np.stack([cells.numbers(table, column) for column in range(first_column, width)], axis=1)
    if header:
        return _matrix(path, values, [name for name in table.names if name])
    if len(values) == width + 1:  # the row too many is a header of ids that are numbers
        return _matrix(path, values[1:], formats.first_row(dialect)[:width])
    return _matrix(path, values)


def _matrix(path: Path, content: ArrayLike, ids: Iterable[object] | None = None) -> Matrix:
    values = np.asarray(content)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or values.dtype.kind not in "biuf":
        raise DataError(
            f"{path} is neither an edge list nor a square matrix of numbers: {list(values.shape)}."
        )
    return Matrix(values, None if ids is None else [id_of(sensor) for sensor in ids])
