"""Describe a dataset once; get native PyTorch, Paddle, JAX or NumPy loaders.

The classes here give NumPy batches. `unidata.torch`, `unidata.paddle` and `unidata.jax` have the same names.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from unidata.cache.folder import Cache
from unidata.dataset.arrays import ArrayDataset
from unidata.dataset.base import BaseDataset
from unidata.dataset.concatenation import concat
from unidata.dataset.options import Options
from unidata.dataset.registry import kinds, load_dataset, load_transform, register
from unidata.frameworks.numpy import DataLoader
from unidata.inspection.findings import Finding
from unidata.inspection.report import Report
from unidata.loading.batches import UnevenBatchError
from unidata.loading.context import Context
from unidata.loading.loader import Loader
from unidata.loading.subset import Subset
from unidata.support.derived import derived
from unidata.support.errors import DataError
from unidata.support.version import VERSION

if TYPE_CHECKING:
    from unidata_change import ChangeDataset
    from unidata_episodes import EpisodeDataset
    from unidata_images import ImageDataset
    from unidata_traffic import TrafficDataset, read_adjacency

__version__ = VERSION
__all__ = [
    "ArrayDataset",
    "BaseDataset",
    "Cache",
    "ChangeDataset",
    "Context",
    "DataError",
    "DataLoader",
    "EpisodeDataset",
    "Finding",
    "ImageDataset",
    "Loader",
    "Options",
    "Report",
    "Subset",
    "TrafficDataset",
    "UnevenBatchError",
    "concat",
    "derived",
    "kinds",
    "load_dataset",
    "load_transform",
    "read_adjacency",
    "register",
]

_MODULE_OF = {
    "ChangeDataset": "unidata_change",
    "EpisodeDataset": "unidata_episodes",
    "ImageDataset": "unidata_images",
    "TrafficDataset": "unidata_traffic",
    "read_adjacency": "unidata_traffic",
}

if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'unidata' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
