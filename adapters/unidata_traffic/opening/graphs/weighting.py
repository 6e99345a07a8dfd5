"""Turning a graph's numbers into weights, and normalising those."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from unidata.plugin import Array, DataError, Location
from unidata_traffic.opening.graphs.aligning import Graph

type Weights = Literal["binary", "distance", "gaussian"] | None
type Normalize = Literal["symmetric", "random_walk"] | None


def weighted(path: Location, graph: Graph, weights: Weights, threshold: float) -> Array:
    """The weights as float32 `[sensors, sensors]`, with 0 where there is no edge."""
    if weights is None:
        weights = "distance" if graph.are_weights else "binary"
    if weights == "binary":
        return np.asarray(np.isfinite(graph.values), np.float32)
    if not graph.has_numbers:
        raise DataError(f"{path} has no column of lengths for weights={weights!r}. Add one, or use 'binary'.")
    if weights == "distance":
        return np.where(np.isfinite(graph.values), graph.values, np.float32(0))
    matrix = _gaussian(graph, threshold)
    if not matrix.any():
        raise ValueError(
            f"No Gaussian weight of {path} reaches threshold={threshold}. Lower it, or use 'binary'."
        )
    return matrix


def normalized(matrix: Array, normalize: Normalize) -> Array:
    """Divide the weights by the sensors' degrees. A sensor that no edge leaves keeps its zeros."""
    if normalize is None:
        return matrix
    degrees = matrix.sum(axis=1, dtype=np.float64)
    if normalize == "random_walk":
        return np.asarray(matrix * _reciprocal(degrees)[:, None])
    factors = _reciprocal(degrees**0.5)
    return np.asarray(matrix * factors[:, None] * factors)


def _gaussian(graph: Graph, threshold: float) -> Array:
    """DCRNN's kernel: `exp(-(length / std)^2)`, with the standard deviation of all the lengths."""
    if graph.is_from_matrix:  # a sensor's distance to itself is 0, which is no missing edge
        np.fill_diagonal(graph.values, np.nan_to_num(graph.values.diagonal()))
    matrix = graph.values  # it is worked on in place and by rows, since a dense one may take gigabytes
    std = _std_of_lengths(matrix)
    for row in matrix:
        is_edge = np.isfinite(row)
        nearness = np.exp(-((row[is_edge].astype(np.float64) / std) ** 2)) if std else np.zeros(is_edge.sum())
        row[:] = 0
        row[is_edge] = np.where(nearness < threshold, 0, nearness)
    return matrix


def _std_of_lengths(matrix: Array) -> float:
    def lengths() -> Iterator[Array]:
        return (row[np.isfinite(row)].astype(np.float64) for row in matrix)

    count = max(sum(map(len, lengths())), 1)
    mean = sum(own.sum() for own in lengths()) / count
    return math.sqrt(sum(((own - mean) ** 2).sum() for own in lengths()) / count)


def _reciprocal(values: Array) -> Array:
    reciprocals: Array = np.divide(1, values, out=np.zeros_like(values), where=values > 0)
    return reciprocals.astype(np.float32)
