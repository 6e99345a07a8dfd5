"""Counter-based random numbers: pure functions of a key and a position, with no state to save.

Orders and splits are built on these rather than on NumPy's generators, whose streams may change
between releases and would take saved checkpoints with them.
"""

import hashlib
from functools import lru_cache

import numpy as np

from unidata.support.types import Array, Indices

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)
_SORTED_UP_TO = 1 << 14
_FEISTEL_ROUNDS = 6
_BLOCK = 1 << 16  # values that stay in the CPU's cache while they go through the rounds


@lru_cache(maxsize=256)
def derive_key(*parts: int | str) -> int:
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

    network = _Feistel(key, bit_count=(size - 1).bit_length())
    result = np.arange(start, stop)
    for first in range(0, len(result), _BLOCK):
        block = result[first : first + _BLOCK]
        block[:] = network.permute(block)
        # The network permutes the next power of two, so values that land outside go through it again.
        outside = np.flatnonzero(block >= size)
        while len(outside):
            again = network.permute(block[outside])
            block[outside] = again
            outside = outside[again >= size]
    return result


class _Feistel:
    """A random permutation of the numbers of `bit_count` bits.

    It cuts a number into two halves. In turns, each half is flipped by a random table of the other.
    """

    def __init__(self, key: int, bit_count: int) -> None:
        self._right_bits = bit_count // 2
        left_bits = bit_count - self._right_bits
        self._right_mask = (1 << self._right_bits) - 1
        left_mask = (1 << left_bits) - 1
        noise = bits(key, np.arange(_FEISTEL_ROUNDS << left_bits)).view(np.int64)
        tables = noise.reshape(_FEISTEL_ROUNDS, -1)
        self._left_tables = tables[0::2] & left_mask
        self._right_tables = tables[1::2] & self._right_mask

    def permute(self, values: Indices) -> Indices:
        left, right = values >> self._right_bits, values & self._right_mask
        for left_table, right_table in zip(self._left_tables, self._right_tables, strict=True):
            left ^= left_table.take(right)
            right ^= right_table.take(left)
        return left << self._right_bits | right
