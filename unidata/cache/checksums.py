"""The kernels that compute and verify the checksums of records. Importing this loads Numba.

Numba compiles the constants of `index` in, and notices a change only to this file. So change both together.
"""

import numpy as np

from unidata.cache.index import ALIGNMENT, AXES, CHECKSUM, FIRST_SIZE, OFFSET
from unidata.support.jit import kernel
from unidata.support.types import Array

# Both are from SplitMix64.
_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SALT_STEP = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _scrambled(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(32))) * _MULTIPLIER
    return word ^ (word >> np.uint64(29))


@kernel
def checksum(content: Array, row: Array, stamp: np.int64) -> np.int64:
    """The checksum of a record's bytes, its row of the index and its stamp.

    It is a sum of scrambled words, each salted by its place, which runs at the speed of memory.
    """
    bytes_in_words = len(content) // 8 * 8
    words = content[:bytes_in_words].view(np.uint64)
    total = np.uint64(0)
    salt = np.uint64(0)
    for place in range(len(words)):
        salt += _SALT_STEP
        total += _scrambled(words[place] + salt)
    for byte in content[bytes_in_words:]:
        total = _scrambled(total + np.uint64(byte))
    for value in row[:CHECKSUM]:
        total = _scrambled(total + np.uint64(value))
    return np.int64(_scrambled(total + np.uint64(stamp)))


@kernel
def hashes(text: Array, borders: Array) -> Array:
    """An int64 for each of the pieces of `text` that lie between two neighbouring `borders`."""
    result = np.empty(len(borders) - 1, np.int64)
    for number in range(len(result)):
        total = _SALT_STEP
        for byte in text[borders[number] : borders[number + 1]]:
            total = _scrambled(total + np.uint64(byte))
        result[number] = np.int64(total)
    return result


@kernel
def intact(entry: Array, rows: Array, stamps: Array, is_verified: Array, itemsize: int) -> Array:
    """Which `rows` of the index point at a record inside the bytes of `entry` that matches its checksum.

    The checksum is not computed again where `is_verified` is set.
    """
    if len(stamps) != len(rows) or len(is_verified) != len(rows) or rows.shape[1] <= CHECKSUM:
        raise ValueError("Each record needs a whole row of the index, a stamp and a flag.")
    is_intact = np.zeros(len(rows), np.bool_)
    for number in range(len(rows)):
        row = rows[number]
        start = row[OFFSET]
        size = float(itemsize)  # a float, since the sizes in a damaged row could overflow
        for column in range(FIRST_SIZE, AXES):
            size *= row[column]
        if start <= 0 or start % ALIGNMENT != 0 or size < 0 or start + size > len(entry):
            continue
        if is_verified[number]:
            is_intact[number] = True
        else:
            content = entry[start : start + int(size)]
            is_intact[number] = checksum(content, row, stamps[number]) == row[CHECKSUM]
    return is_intact
