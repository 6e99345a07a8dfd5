"""Forecasting windows over a series of time x sensors x features, and the sensors' graph."""

from unidata_traffic.dataset import TrafficDataset
from unidata_traffic.opening.graphs import read_adjacency
from unidata_traffic.reading.batching import TrafficBatch

__all__ = ["TrafficBatch", "TrafficDataset", "read_adjacency"]
