"""Forecasting windows over a series of time x sensors x features, and the sensors' graph."""

from unidata_traffic.dataset import TrafficDataset
from unidata_traffic.graphs import read_adjacency

__all__ = ["TrafficDataset", "read_adjacency"]
