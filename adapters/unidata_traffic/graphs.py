"""The sensors' graph, from a pickle, an edge list or a dense matrix."""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from unidata.plugin import Array, PathLike, files, listed, one_of, pickles, text, whole_number

Weights: TypeAlias = Literal["binary", "distance", "gaussian"] | None
Normalize: TypeAlias = Literal["symmetric", "random_walk"] | None
Sensors: TypeAlias = Sequence[Any] | int | PathLike | None

MOST_SENSORS = 50_000
_LENGTHS = ("distance", "cost", "weight", "length", "dist")


@dataclass
class Graph:
    values: Array
    """`[sensors, sensors]`, with NaN where there is no edge."""
    plain: bool = False
    """Whether the values are lengths or mere links, which make no sense as weights."""
    dense: bool = False
    measured: bool = True
    """Whether the file gives numbers for its edges."""


def read_adjacency(
    source: PathLike,
    sensors: Sensors = None,
    *,
    weights: Weights = None,
    threshold: float = 0.1,
    undirected: bool = False,
    normalize: Normalize = None,
    unknown: Literal["raise", "skip"] = "raise",
    keep: Sequence[int] | None = None,
) -> Array:
    """The graph as float32 `[sensors, sensors]`; row i holds the edges that leave sensor i.

    Args:
        source: DCRNN's pickle; an edge list by index or by id; or a dense CSV or npy.
        sensors: the order: ids, a file that lists them, or their number.
        weights: "binary", "distance" (the file's numbers) or "gaussian" (of those). By default an edge
            list is binary, unless its third column is called weight, and a matrix stays as it is.
        threshold: Gaussian weights below this become 0.
        undirected: give each pair the larger of its two weights.
        normalize: "symmetric" is D^-1/2 A D^-1/2, and "random_walk" is D^-1 A.
        unknown: "skip" drops edges of sensors that are not in `sensors`.
        keep: positions of the sensors to keep; applied before normalising.
    """
    one_of("weights", weights, (None, "binary", "distance", "gaussian"))
    one_of("normalize", normalize, (None, "symmetric", "random_walk"))
    one_of("unknown", unknown, ("raise", "skip"))
    path = files.existing(source)
    graph = _read(path, sensor_order(sensors), unknown == "skip")
    matrix = _weighted(path, graph, weights or ("binary" if graph.plain else "distance"), threshold)
    matrix = matrix if keep is None else matrix[np.ix_(keep, keep)]
    if undirected:
        matrix = np.maximum(matrix, matrix.T)
    if normalize:
        degrees = matrix.sum(axis=1, dtype=np.float64) ** (0.5 if normalize == "symmetric" else 1)
        inverse = np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0).astype(np.float32)
        matrix = matrix * inverse[:, None] * (inverse if normalize == "symmetric" else 1)
    return matrix


def _weighted(path: Path, graph: Graph, weights: str, threshold: float) -> Array:
    if weights != "binary" and not graph.measured:
        raise ValueError(
            f"{path} has no column of lengths for weights={weights!r}. Add one, or use 'binary'."
        )
    if weights == "gaussian" and graph.dense:  # a sensor's distance to itself is 0, which is no missing edge
        np.fill_diagonal(graph.values, np.nan_to_num(graph.values.diagonal()))
    linked = np.isfinite(graph.values)
    if weights != "gaussian":
        return (
            linked.astype(np.float32)
            if weights == "binary"
            else np.where(linked, graph.values, np.float32(0))
        )
    matrix = np.zeros_like(graph.values)
    if (lengths := graph.values[linked].astype(np.float64)).size and lengths.std():
        nearness = np.exp(-((lengths / lengths.std()) ** 2))
        matrix[linked] = np.where(nearness < threshold, 0, nearness)
    if not matrix.any():
        raise ValueError(
            f"No Gaussian weight of {path} reaches threshold={threshold}. Lower it, or use 'binary'."
        )
    return matrix


def sensor_order(sensors: Sensors) -> list[str] | int | None:
    """Ids from a sequence, or from a file: one line of them, or a table's id column or first column."""
    if sensors is None or isinstance(sensors, int | np.integer):
        return None if sensors is None else whole_number("sensors", sensors)
    if isinstance(sensors, str | os.PathLike):
        path = files.existing(sensors)
        layout = text.dialect_of(path)
        rows = [row for line, row in text.rows(path, layout.separator) if line >= layout.sample[0][0]]
        named = [
            i
            for i, cell in enumerate(rows[0])
            if re.fullmatch("(sensor|station|node)?(id)?", text.folded(cell)) and cell
        ]
        sensors = rows[0] if len(rows) == 1 else [row[(named or [0])[0]] for row in rows[bool(named) :]]
    ids = [_id(sensor) for sensor in sensors if sensor != ""]
    if len(set(ids)) < len(ids):
        raise ValueError("sensors= holds an id twice. Name each sensor once.")
    return ids


def _id(value: Any) -> str:
    """Some files write ids as floats."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", value.decode() if isinstance(value, bytes) else str(value))


def _read(path: Path, order: list[str] | int | None, skip: bool) -> Graph:
    suffix = path.suffix.lower()
    if suffix in pickles.SUFFIXES:
        content = pickles.read_pickle(path)
        triple = isinstance(content, list | tuple) and len(content) == 3 and isinstance(content[1], dict)
        return _dense(path, content[2], content[0], order) if triple else _dense(path, content, None, order)
    if suffix == ".npy":
        return _dense(path, np.load(io.BytesIO(files.read_bytes(path))), None, order)
    from unidata.plugin import cells, tables
    from unidata_traffic.tables import EDGE_ENDS

    layout = text.dialect_of(path, [start for start, _ in EDGE_ENDS])
    first = layout.sample[0][1]
    header = _has_header(layout, order)
    table = tables.read_text(path, layout, header)
    if (width := len(table.names)) < 2 or len(set(table.names)) < width:
        raise ValueError(
            f"{path} is no graph: it needs two or more columns, each with a name of its own or none."
        )
    ends = next(
        ([a, b] for pair in EDGE_ENDS if (a := table.find(pair[0])) and (b := table.find(pair[1]))), None
    )
    sized = (len(order) if isinstance(order, list) else order) in (None, width)
    labelled = first[0] == "" and table.names[1:] == table.values(table.names[0])
    if ends or (
        not labelled
        and width <= 3
        and not (len(table) == width and sized and not header and _zero_or_one_diagonal(layout))
    ):
        ends = ends or table.names[:2]
        rest = [name for name in table.names if name not in (*ends, "")]
        if len(rest) > 1:
            if (named := table.find(*_LENGTHS)) is None:
                raise ValueError(
                    f"{path} could have its lengths in {listed(rest)}. Call that column 'distance'."
                )
            rest = [named]
        lengths = cells.numbers(table, rest[0]) if rest else np.ones(len(table))
        if np.isnan(lengths).any():
            raise ValueError(f"{table.where(int(np.isnan(lengths).argmax()))} has no length. Fill it in.")
        pairs = [[_id(value) for value in table.values(name)] for name in ends]
        graph = _edges(path, pairs, lengths, order, skip)
        graph.measured = bool(rest)
        graph.plain = not rest or text.folded(rest[0]) != "weight"
        return graph
    matrix = np.stack([cells.numbers(table, column) for column in range(first[0] == "", width)], axis=1)
    if header:
        return _dense(path, matrix, [name for name in table.names if name], order)
    headed = len(matrix) == width + 1
    return _dense(path, matrix[int(headed) :], first[:width] if headed else None, order)


def _has_header(layout: text.Dialect, order: list[str] | int | None) -> bool:
    """Whether the first row has words where the others have numbers, or names that are no sensor's."""
    first, *below = ([cell for cell in row if cell] for _, row in layout.sample)
    if layout.sample[0][1][0] == "":
        return True
    known = {cell for row in below for cell in row} | set(order if isinstance(order, list) else ())
    return not re.fullmatch(r"[-+\d.,eE]+|inf", first[-1]) and (len(first) > 2 or not known & set(first))


def _zero_or_one_diagonal(layout: text.Dialect) -> bool:
    """What tells a matrix of two or three sensors from as many edges."""
    return {_id(row[place]) for place, (_, row) in enumerate(layout.sample)} in ({"0"}, {"1"})


def _dense(path: Path, matrix: Any, ids: Any, order: list[str] | int | None) -> Graph:
    matrix = np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} is neither an edge list nor a square matrix of numbers: {list(matrix.shape)}."
        )
    numbered = [str(row) for row in range(len(matrix))]
    place = {_id(sensor): row for row, sensor in enumerate(numbered if ids is None else ids)}
    if isinstance(order, list) and (list(place) != numbered or set(order) == set(place)):
        if absent := [sensor for sensor in order if sensor not in place]:
            raise ValueError(
                f"{path} lacks the sensors {listed(absent)}. Check that it belongs to this series."
            )
        rows = [place[sensor] for sensor in order]
        matrix = matrix[np.ix_(rows, rows)]
    elif order is not None and (count := order if isinstance(order, int) else len(order)) != len(matrix):
        raise ValueError(
            f"{path} has {len(matrix)} sensors, not {count}. Check that it belongs to this series."
        )
    return Graph(np.where(matrix != 0, matrix, np.nan).astype(np.float32), dense=True)


def _edges(
    path: Path, pairs: list[list[str]], lengths: Array, order: list[str] | int | None, skip: bool
) -> Graph:
    used = {*pairs[0], *pairs[1]}
    numbers = [int(end) for end in used if end.isdecimal()]
    count = (
        len(order)
        if isinstance(order, list)
        else order or min(max(numbers, default=0) + 1, 4 * len(used) + 100)
    )
    place = {str(row): row for row in range(min(count, MOST_SENSORS))}
    if (
        not isinstance(order, list)
        and not used <= set(place)
        and files.is_file(path.with_suffix(".txt"))
        and path.suffix != ".txt"
    ):
        ids = sensor_order(path.with_suffix(".txt"))  # PEMS03 comes so
        if isinstance(ids, list) and order in (None, len(ids)):
            order, count = ids, len(ids)
    if isinstance(order, list) and (used <= set(order) or not used <= set(place)):
        place = {sensor: row for row, sensor in enumerate(order)}
    if count > MOST_SENSORS:
        raise ValueError(f"A dense graph of {count} sensors is above the limit of {MOST_SENSORS}.")
    if (strangers := sorted(used - set(place))) and not (skip and len(strangers) < len(used)):
        raise ValueError(
            f"{path} has edges of unknown sensors: {listed(strangers)}. Give the series' ids in order as "
            "sensors=, or drop these edges with unknown='skip'."
        )
    starts, ends = (np.array([place.get(end, -1) for end in column]) for column in pairs)
    known = (starts >= 0) & (ends >= 0)
    values = np.full((count, count), np.nan, np.float32)
    values[starts[known], ends[known]] = lengths[known]  # of repeated rows the last counts, as in DCRNN
    return Graph(values)
