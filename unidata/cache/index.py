"""The index at the head of a `Records` entry: a row of int64 for each slot. These name its columns."""

OFFSET = 0
"""Where the record begins in the file, in bytes. It is 0 while the slot is empty."""

FIRST_SIZE = 1
MOST_AXES = 3
SIZES = slice(FIRST_SIZE, FIRST_SIZE + MOST_AXES)
"""The record's shape, followed by ones if it has fewer than three axes."""

AXES = FIRST_SIZE + MOST_AXES
"""How many axes the record has."""

CHECKSUM = AXES + 1
"""It covers the record, the columns before this one, the slot's number and the stamp of its source."""

COLUMNS = CHECKSUM + 1
ROW_BYTES = COLUMNS * 8

ALIGNMENT = 64
"""Each record begins on a cache line, which suits every dtype."""


def aligned(size: int) -> int:
    """The next multiple of `ALIGNMENT`, from `size` on."""
    return (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
