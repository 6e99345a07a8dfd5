"""The index of a `Records` entry: a row of int64 for each name that it knows. These name its columns."""

NAME = 0
"""The number that stands for the record's source, such as a hash of its path."""

OFFSET = 1
"""Where the record begins in the file, in bytes. It is 0 while there is none."""

FIRST_SIZE = 2
MOST_AXES = 3
SIZES = slice(FIRST_SIZE, FIRST_SIZE + MOST_AXES)
"""The record's shape, followed by ones if it has fewer than three axes."""

AXES = FIRST_SIZE + MOST_AXES
"""How many axes the record has."""

CHECKSUM = AXES + 1
"""It covers the record, the columns before this one, the row's number and the stamp of its source."""

COLUMNS = CHECKSUM + 1
ROW_BYTES = COLUMNS * 8

ALIGNMENT = 64
"""Each record begins on a cache line, which suits every dtype."""


def aligned(size: int) -> int:
    """The next multiple of `ALIGNMENT`, from `size` on."""
    return (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
