"""The sensors' graph, from a pickle, an edge list or a dense matrix.

`reading` gives what the file holds, once `formats` has told what that is. `aligning` puts it in the order of
the sensors, whose `ids` the user gives, and `weighting` turns its numbers into weights.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from unidata.plugin import Array, PathLike, TableOptions, files, one_of
from unidata_traffic.opening.graphs.aligning import aligned
from unidata_traffic.opening.graphs.ids import SensorOrder, Sensors, order_for_series
from unidata_traffic.opening.graphs.reading import read_graph
from unidata_traffic.opening.graphs.weighting import Normalize, Weights, normalized, weighted

__all__ = ["Normalize", "Sensors", "Weights", "order_for_series", "read_adjacency"]


def read_adjacency(
    source: PathLike,
    sensors: Sensors | SensorOrder = None,
    *,
    weights: Weights = None,
    threshold: float = 0.1,
    undirected: bool = False,
    normalize: Normalize = None,
    unknown: Literal["raise", "skip"] = "raise",
    keep: Sequence[int] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    key: str | None = None,
) -> Array:
    """The graph as float32 `[sensors, sensors]`; row i holds the edges that leave sensor i.

    Args:
        source: DCRNN's pickle; an edge list by index or by id; or a dense table or npy.
        sensors: the order: ids, a file that lists them, or their number.
        weights: "binary", "distance" (the file's numbers) or "gaussian" (of those). By default an edge
            list is binary, unless its third column is called weight, and a matrix stays as it is.
        threshold: Gaussian weights below this become 0.
        undirected: give each pair the larger of its two weights.
        normalize: "symmetric" is D^-1/2 A D^-1/2, and "random_walk" is D^-1 A.
        unknown: "skip" drops edges of sensors that are not in `sensors`.
        keep: positions of the sensors to keep; applied before normalising.
        header, separator, decimal, encoding, key: how a table is spelled, where that is in doubt.
    """
    one_of("weights", weights, (None, "binary", "distance", "gaussian"))
    one_of("normalize", normalize, (None, "symmetric", "random_walk"))
    one_of("unknown", unknown, ("raise", "skip"))
    path = files.existing(source)
    order = SensorOrder.of(sensors)
    options = TableOptions(header, separator, decimal, encoding, key=key).checked()
    graph = aligned(path, read_graph(path, order, options), order, skip_unknown=unknown == "skip")
    matrix = weighted(path, graph, weights, threshold)
    if keep is not None:
        matrix = matrix[np.ix_(keep, keep)]
    if undirected:
        matrix = np.maximum(matrix, matrix.T)
    return normalized(matrix, normalize)
