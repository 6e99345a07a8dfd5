"""Counter-based random numbers: pure functions of a key and a position, with no state to save.

Orders and splits are built on these rather than on NumPy's generators, whose streams may change
between releases and would take saved checkpoints with them.
"""

import hashlib
import math
from functools import lru_cache

import numpy as np

from unidata.aliases import Array, Indices

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)
_SORTED_UP_TO = 1 << 14
_FEISTEL_ROUNDS = 6


@lru_cache(maxsize=256)
def derive(*parts: int | str) -> int:
    """A 64-bit key for a tuple such as (seed, "order", epoch). Unequal tuples give unrelated keys."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little")


def bits(key: int | Array, counters: Array) -> Array:
    """64 random bits for each counter (SplitMix64). An array of keys broadcasts against the counters."""
    state: Array = counters.astype(np.uint64) * _GOLDEN + np.asarray(key, np.uint64)
    for shift, factor in _MIXERS:
        state ^= state >> shift
        state *= factor
    state ^= state >> np.uint64(31)
    return state


def uniform(key: int | Array, counters: Array) -> Array:
    """A float64 in [0, 1) for each counter."""
    return (bits(key, counters) >> np.uint64(11)).view(np.int64) * 2.0**-53


def permutation(key: int, size: int, start: int = 0, stop: int | None = None) -> Indices:
    """The slice [start:stop] of a random permutation of range(size), without building the rest."""
    stop = size if stop is None else min(stop, size)
    if size <= _SORTED_UP_TO:  # a Feistel network mixes too few bits here to be uniform
        return np.argsort(bits(key, np.arange(size)))[start:stop]

    # A Feistel network permutes the next power of two. Values that land outside go through it again.
    width = (size - 1).bit_length()
    low, high = width // 2, math.ceil(width / 2)
    noise = bits(key, np.arange(_FEISTEL_ROUNDS << high)).view(np.int64).reshape(_FEISTEL_ROUNDS // 2, 2, -1)
    rounds = [(pair[0] & ((1 << high) - 1), pair[1] & ((1 << low) - 1)) for pair in noise]

    def scramble(values: Indices) -> Indices:
        left, right = values >> low, values & ((1 << low) - 1)
        for to_left, to_right in rounds:
            left ^= to_left.take(right)
            right ^= to_right.take(left)
        return left << low | right

    result = np.arange(start, stop)
    for first in range(0, len(result), 1 << 16):  # in blocks that stay in the CPU's cache
        block = result[first : first + (1 << 16)]
        block[:] = scramble(block)
        outside = np.flatnonzero(block >= size)
        while len(outside):
            block[outside] = again = scramble(block[outside])
            outside = outside[again >= size]
    return result
