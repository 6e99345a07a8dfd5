"""Per-channel mean and deviation, and the `normalize` option."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from unidata.aliases import Array, Indices
from unidata.parallel import thread_map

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

    def summaries(chunk: Indices) -> list[tuple[int, Array, Array]]:
        found = []
        for picture in read(chunk):
            planes = picture.reshape(-1, picture.shape[2]).T.astype(np.float64, order="C")
            mean = planes.mean(axis=1)
            planes -= mean[:, None]
            found.append((planes.shape[1], mean, np.einsum("ij,ij->i", planes, planes)))
        return found

    count, mean, squares = 0, np.zeros(1), np.zeros(1)
    for found in thread_map(summaries, (indices[at : at + _CHUNK] for at in range(0, len(indices), _CHUNK))):
        for size, own_mean, own_squares in found:  # Chan's update, in a fixed order
            gap, count = own_mean - mean, count + size
            mean = mean + gap * size / count
            squares = squares + own_squares + gap**2 * size * (count - size) / count
    std = np.sqrt(squares / count)
    return tuple(mean.tolist()), tuple(np.where(std > 1e-9 * np.abs(mean), std, 1).tolist())
