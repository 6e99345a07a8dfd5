"""Reading a graph's file as it is, in the file's own order."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unidata.plugin import Array, DataError, Location, TableOptions, files, table_files, text
from unidata_traffic.opening.graphs import formats
from unidata_traffic.opening.graphs.ids import SensorOrder, id_of

if TYPE_CHECKING:  # Arrow loads only once a graph turns out to be a table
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


def read_graph(path: Location, order: SensorOrder, options: TableOptions) -> Matrix | EdgeList:
    """Read a pickle, an npy file or a table. `order` only helps to tell a table's format."""
    if path.suffix.lower() == ".npy":
        options.require_only(path)
        with files.open_binary(path) as file:
            return _matrix(path, np.load(file))
    if table_files.format_of(path) != "pickle":
        return _of_table(path, order, options)
    from unidata.plugin import pickles

    options.require_only(path)
    content = pickles.read_pickle(path)
    match content:
        case [ids, dict(), values]:  # DCRNN's: the ids, the row of each, and the matrix
            return _matrix(path, values, ids)
        case _:
            return _matrix(path, content, getattr(content, "columns", None))


def _of_table(path: Location, order: SensorOrder, options: TableOptions) -> Matrix | EdgeList:
    from unidata.plugin import tables

    table = tables.read_table(path, options, tables.Hints([headings.start for headings in formats.EDGE_ENDS]))
    has_two_columns = len(table.names) == len(formats.Ends._fields)
    could_be_first_edge = has_two_columns and set(table.names) <= set(order.ids or ())
    if could_be_first_edge and table.is_spelled and options.header is None and order.size != len(table):
        table = tables.read_table(path, options._replace(header=False))
    if len(table.names) < 2 or len(set(table.names)) < len(table.names):
        raise DataError(
            f"{path} is no graph: it needs two or more columns, each with a name of its own or none."
        )
    ends = formats.edge_ends(table, order)
    return _matrix_of_table(path, table) if ends is None else _edges_of_table(table, ends)


def _edges_of_table(table: "tables.Table", ends: formats.Ends) -> EdgeList:
    from unidata.plugin import tables

    column = formats.length_column(table, ends)
    lengths = None if column is None else tables.numbers(table, column)
    if lengths is not None and np.isnan(lengths).any():
        raise DataError(f"{table.where(int(np.isnan(lengths).argmax()))} has no length. Fill it in.")
    return EdgeList(
        starts=[id_of(value) for value in table.values(ends.start)],
        ends=[id_of(value) for value in table.values(ends.end)],
        lengths=lengths,
        are_weights=column is not None and text.folded(column) == "weight",
    )


def _matrix_of_table(path: Location, table: "tables.Table") -> Matrix:
    from unidata.plugin import tables

    has_row_labels = formats.has_row_labels(table)
    names = table.names[1:] if has_row_labels else table.names
    values = np.stack([tables.numbers(table, name) for name in names], axis=1)
    if has_row_labels:
        row_of = {id_of(label): row for row, label in enumerate(table.values(table.names[0]))}
        if row_of.keys() == set(map(id_of, names)):
            values = values[[row_of[id_of(name)] for name in names]]
    if table.has_header:
        return _matrix(path, values, names)
    if len(values) == len(names) + 1:  # the row too many is a header of ids that are numbers
        return _matrix(path, values[1:], [table.values(name)[0] for name in names])
    return _matrix(path, values)


def _matrix(path: Location, content: ArrayLike, ids: Iterable[object] | None = None) -> Matrix:
    values = np.asarray(content)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or values.dtype.kind not in "biuf":
        raise DataError(
            f"{path} is neither an edge list nor a square matrix of numbers: {list(values.shape)}."
        )
    return Matrix(values, None if ids is None else [id_of(sensor) for sensor in ids])
