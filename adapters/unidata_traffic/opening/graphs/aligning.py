"""Putting what a graph's file holds in the order of the series' sensors."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, Location, files, listed
from unidata_traffic.opening.graphs.ids import SensorOrder
from unidata_traffic.opening.graphs.reading import EdgeList, Matrix

MOST_SENSORS = 50_000
"""A dense float32 graph of so many takes 10 GB."""

# Where nothing says how many sensors there are, numbers far above the count of the connected ones are taken
# for ids, not for positions. These two say how far, and leave room for sensors that have no edge.
_POSITIONS_PER_CONNECTED_SENSOR = 4
_SPARE_POSITIONS = 100

_UNKNOWN = -1


class Graph(NamedTuple):
    """A file's numbers in the sensors' order, and what they mean."""

    values: Array
    """They are float32 `[sensors, sensors]`, with NaN where there is no edge."""
    is_from_matrix: bool
    has_numbers: bool
    """Whether the file gives numbers for its edges. If not, each edge holds 1."""
    are_weights: bool
    """Whether the values serve as weights. Lengths and mere links do not."""


def aligned(path: Location, content: Matrix | EdgeList, order: SensorOrder, *, skip_unknown: bool) -> Graph:
    """The graph of the sensors in `order`. `skip_unknown` drops an edge list's edges of other sensors."""
    if isinstance(content, Matrix):
        values = _matrix_in_order(path, content, order).astype(np.float32)
        values[values == 0] = np.nan
        return Graph(values, is_from_matrix=True, has_numbers=True, are_weights=True)
    return Graph(
        _edges_in_order(path, content, order, skip_unknown),
        is_from_matrix=False,
        has_numbers=content.lengths is not None,
        are_weights=content.are_weights,
    )


def _rows_by_name(names: Iterable[object]) -> dict[str, int]:
    return {str(name): row for row, name in enumerate(names)}


def _matrix_in_order(path: Location, matrix: Matrix, order: SensorOrder) -> Array:
    """Go by id where both sides have ids, and by position otherwise."""
    size = len(matrix.values)
    positions = _rows_by_name(range(size))
    row_of = positions if matrix.ids is None else _rows_by_name(matrix.ids)
    # Labels that only count the rows are no ids, unless the series' ids are those very numbers.
    has_ids = list(row_of) != list(positions) or set(order.ids or ()) == set(row_of)
    if order.ids is not None and has_ids:
        absent = [sensor for sensor in order.ids if sensor not in row_of]
        if absent:
            raise DataError(
                f"{path} lacks the sensors {listed(absent)}. Check that it belongs to this series."
            )
        rows = [row_of[sensor] for sensor in order.ids]
        return matrix.values[np.ix_(rows, rows)]
    if order.size not in (None, size):
        raise DataError(f"{path} has {size} sensors, not {order.size}. Check that it belongs to this series.")
    _require_known_order(path, order)
    return matrix.values


def _edges_in_order(path: Location, edges: EdgeList, order: SensorOrder, skip_unknown: bool) -> Array:
    connected = {*edges.starts, *edges.ends}
    row_of = _rows_of_sensors(path, connected, order)
    unknown = sorted(connected - row_of.keys())
    is_any_known = len(unknown) < len(connected)
    if unknown and not (skip_unknown and is_any_known):
        raise DataError(
            f"{path} has edges of unknown sensors: {listed(unknown)}. Give the series' ids in order as "
            "sensors=, or drop these edges with unknown='skip'."
        )
    starts = np.array([row_of.get(sensor, _UNKNOWN) for sensor in edges.starts])
    ends = np.array([row_of.get(sensor, _UNKNOWN) for sensor in edges.ends])
    is_known = (starts != _UNKNOWN) & (ends != _UNKNOWN)
    lengths = np.ones(len(starts)) if edges.lengths is None else edges.lengths
    values = np.full((len(row_of), len(row_of)), np.nan, np.float32)
    # Of repeated edges the last counts, as in DCRNN.
    values[starts[is_known], ends[is_known]] = lengths[is_known]
    return values


def _rows_of_sensors(path: Location, connected: set[str], order: SensorOrder) -> dict[str, int]:
    """The row of each sensor, under the name that the edges use: its id, or its position."""
    size = _guessed_size(connected) if order.size is None else order.size
    positions = _rows_by_name(range(min(size, MOST_SENSORS)))
    could_be_positions = connected <= positions.keys()
    ids = order.ids
    if ids is None and not could_be_positions:
        ids = _ids_beside(path, order.size)
    if ids is not None:
        size = len(ids)
    if size > MOST_SENSORS:
        raise DataError(f"A dense graph of {size} sensors is above the limit of {MOST_SENSORS}.")
    if ids is not None and (connected <= set(ids) or not could_be_positions):
        return _rows_by_name(ids)
    if could_be_positions:
        _require_known_order(path, order)
    return positions


def _require_known_order(path: Location, order: SensorOrder) -> None:
    if order.is_accidental:
        raise DataError(
            f"{path} has no ids, and the long table has its sensors in no certain order: it begins with "
            f"{listed(order.ids or ())}. Give their ids in the graph's order as sensors=."
        )


def _guessed_size(connected: set[str]) -> int:
    highest = max((int(sensor) for sensor in connected if sensor.isdecimal()), default=0)
    return min(highest + 1, _POSITIONS_PER_CONNECTED_SENSOR * len(connected) + _SPARE_POSITIONS)


def _ids_beside(path: Location, size: int | None) -> list[str] | None:
    """The ids in a text file of the edge list's name, as PEMS03 comes, if they are as many as the sensors."""
    beside = path.with_suffix(".txt")
    if beside == path or not files.is_file(beside):
        return None
    order = SensorOrder.of(beside)
    return order.ids if size in (None, order.size) else None
