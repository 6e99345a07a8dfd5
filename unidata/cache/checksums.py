"""The checksum of a record."""

import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array

_ALIGNMENT = 64


@kernel
def _scrambled(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return word ^ (word >> np.uint64(29))


@kernel
def checksum(content: Array, row: Array, seal: int) -> np.int64:
    """A sum of scrambled words, each salted by its place. It runs at the speed of memory."""
    whole = len(content) // 8 * 8
    words = content[:whole].view(np.uint64)
    total = salt = np.uint64(0)
    for place in range(len(words)):
        salt += np.uint64(0x9E3779B97F4A7C15)
        total += _scrambled(words[place] + salt)
    for byte in content[whole:]:
        total = _scrambled(total + np.uint64(byte))
    for value in (row[0], row[1], row[2], row[3], seal):
        total = _scrambled(total + np.uint64(value))
    return np.int64(total)


@kernel
def verified(mapped: Array, rows: Array, seals: Array, proven: Array, itemsize: int) -> Array:
    hits = np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        row = rows[i]
        size = float(row[1]) * row[2] * row[3] * itemsize  # as a float, since a damaged row could overflow
        if row[0] > 0 and row[0] % _ALIGNMENT == 0 and size >= 0 and row[0] + size <= len(mapped):
            hits[i] = proven[i] or checksum(mapped[row[0] : row[0] + int(size)], row, seals[i]) == row[4]
    return hits
