"""Per-channel mean and deviation, and the `normalize` option."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from unidata.aliases import Array, Indices
from unidata.parallel import thread_map
from unidata.scalers import Summary

Moments: TypeAlias = tuple[tuple[float, ...], tuple[float, ...]]
_CHUNK = 16


def given_moments(value: Any, channels: int, names: Iterable[str]) -> Moments:
    """A `normalize=(mean, std)` option, each a number or one for each channel."""
    try:
        mean, std = (np.broadcast_to(np.asarray(part, float), channels) for part in value)
        if np.isfinite([mean, std]).all() and (std > 0).all():
            return tuple(mean.tolist()), tuple(std.tolist())
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"normalize={value!r} is not valid: choose from {', '.join(map(repr, names))} and None, or give "
        f"(mean, std), each one number or {channels}, with std above 0."
    )


def fit_moments(read: Callable[[Indices], Iterable[Array]], indices: Indices) -> Moments:
    """The mean and deviation over every pixel of the pictures at `indices`. A constant channel gets 1."""

    def summary(chunk: Indices) -> Summary:
        return Summary.merged(map(_summary, read(chunk)))

    chunks = (indices[at : at + _CHUNK] for at in range(0, len(indices), _CHUNK))
    mean, std = Summary.merged(thread_map(summary, chunks)).scaling("std")
    return tuple(mean.tolist()), tuple(std.tolist())


def _summary(picture: Array) -> Summary:
    """Column by column first, which NumPy vectorises."""
    rows = picture.astype(np.float32, copy=False)
    finite = np.isfinite(rows) if picture.dtype.kind == "f" else None
    return Summary.of(rows, finite, extremes=False).pooled(0)
