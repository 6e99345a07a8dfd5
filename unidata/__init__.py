"""Describe a dataset once; get native PyTorch, Paddle or NumPy loaders.

The classes here give NumPy batches. `unidata.torch` and `unidata.paddle` have them for those frameworks.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unidata.batches import UnevenBatchError
from unidata.cache import Cache
from unidata.context import Context
from unidata.dataset import BaseDataset, Options
from unidata.derived import derived
from unidata.findings import Finding, Report
from unidata.loading import DataLoader
from unidata.registry import kinds, load_dataset, register

if TYPE_CHECKING:
    from unidata.arrays import ArrayDataset
    from unidata_change import ChangeDataset
    from unidata_episodes import EpisodeDataset
    from unidata_images import ImageDataset
    from unidata_traffic import TrafficDataset, read_adjacency

__version__ = "0.1.0"
__all__ = [
    "ArrayDataset",
    "BaseDataset",
    "Cache",
    "ChangeDataset",
    "Context",
    "DataLoader",
    "EpisodeDataset",
    "Finding",
    "ImageDataset",
    "Options",
    "Report",
    "TrafficDataset",
    "UnevenBatchError",
    "derived",
    "kinds",
    "load_dataset",
    "read_adjacency",
    "register",
]

_MODULE_OF = {
    "ArrayDataset": "unidata.arrays",
    "ChangeDataset": "unidata_change",
    "EpisodeDataset": "unidata_episodes",
    "ImageDataset": "unidata_images",
    "TrafficDataset": "unidata_traffic",
    "read_adjacency": "unidata_traffic",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'unidata' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
