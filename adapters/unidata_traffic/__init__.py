"""Forecasting windows over a series of time x sensors x features, and the sensors' graph."""

from unidata_traffic.batches import TrafficBatch
from unidata_traffic.dataset import TrafficDataset
from unidata_traffic.forecasts.scores import Scores
from unidata_traffic.opening.graphs import read_adjacency

__all__ = ["Scores", "TrafficBatch", "TrafficDataset", "read_adjacency"]
