"""NumPy needs no conversion."""

from typing import Any

import numpy as np

from unidata.aliases import Array
from unidata.loading import DataLoader
from unidata.subset import Subset

__all__ = ["Subset", "like", "placement", "tensor", "to_numpy", "wrap"]


def wrap(loader: DataLoader, device: Any) -> DataLoader:
    if device not in (None, "cpu"):
        raise ValueError(f"device={device!r} needs tensors. Pass framework='torch' or 'paddle'.")
    return loader


def tensor(array: Array) -> Array:
    return array


def to_numpy(value: Any) -> Any:
    return value


def placement(value: Any) -> Any:
    """What `like` needs to know of `value`."""
    return getattr(value, "dtype", None) != np.float32


def like(array: Array, value: Any) -> Array:
    """`array` as a constant that can be combined with `value`."""
    return np.asarray(array, np.float64 if placement(value) else np.float32)
