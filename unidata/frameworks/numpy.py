"""NumPy needs no conversion."""

from typing import Any

from unidata.loading import DataLoader
from unidata.subset import Subset

__all__ = ["Subset", "to_numpy", "wrap"]


def wrap(loader: DataLoader) -> DataLoader:
    return loader


def to_numpy(value: Any) -> Any:
    return value
