"""The dataset classes, `load_dataset` and `load_transform`, with Paddle as their framework."""

from functools import partial
from typing import TYPE_CHECKING

from unidata.dataset import doors, registry

__all__ = [
    "ArrayDataset",
    "BaseDataset",
    "ChangeDataset",
    "EpisodeDataset",
    "ImageDataset",
    "TrafficDataset",
    "load_dataset",
    "load_transform",
]

load_dataset = partial(registry.load_dataset, framework="paddle")
load_transform = partial(registry.load_transform, framework="paddle")

if TYPE_CHECKING:
    from unidata import ArrayDataset, BaseDataset, ChangeDataset, EpisodeDataset, ImageDataset, TrafficDataset
else:
    __getattr__ = partial(doors.class_for, "paddle")
