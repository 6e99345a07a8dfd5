"""Cutting scaled windows out of many series in one pass. A step has so few values that NumPy's passes cost more."""

import numpy as np

from unidata.plugin import Array, Context, Indices, kernel


def scaled_windows(
    values: Array, firsts: Indices, length: int, offset: Array, scale: Array, context: Context
) -> Array:
    """`[windows, length, 1, features]`, from the steps `firsts` on. `offset` and `scale` broadcast to that."""
    features = values.shape[2]
    out = context.empty((len(firsts), length, 1, features), np.float32)
    offsets, scales = (np.broadcast_to(own, (len(firsts), 1, 1, features)).ravel() for own in (offset, scale))
    _cut(values.reshape(-1), firsts, offsets, scales, features, out.reshape(len(firsts), -1))
    return out


@kernel
def _cut(values: Array, firsts: Indices, offsets: Array, scales: Array, features: int, out: Array) -> None:
    size = out.shape[1]
    if firsts.min() < 0 or firsts.max() * features + size > len(values):
        raise IndexError("A window lies outside the series.")
    for window in range(len(firsts)):
        source = values[firsts[window] * features :][:size]
        target = out[window]
        if features == 1:  # the usual case, in a loop that the compiler can vectorise
            offset, scale = offsets[window], scales[window]
            for place in range(size):
                target[place] = (source[place] - offset) / scale
            continue
        for feature in range(features):
            offset, scale = offsets[window * features + feature], scales[window * features + feature]
            for place in range(feature, size, features):
                target[place] = (source[place] - offset) / scale
