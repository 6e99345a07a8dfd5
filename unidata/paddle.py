"""The dataset classes and `load_dataset`, with Paddle as their framework."""

from functools import partial
from typing import TYPE_CHECKING

from unidata import frameworks, registry

if TYPE_CHECKING:
    from unidata import ArrayDataset, BaseDataset, ChangeDataset, EpisodeDataset, ImageDataset, TrafficDataset

__all__ = [
    "ArrayDataset",
    "BaseDataset",
    "ChangeDataset",
    "EpisodeDataset",
    "ImageDataset",
    "TrafficDataset",
    "load_dataset",
]
__getattr__ = partial(frameworks.bound_class, "paddle")

load_dataset = partial(registry.load_dataset, framework="paddle")
