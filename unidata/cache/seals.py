"""The file behind a `Store`, and the seal that shows it to be finished and untouched.

    | arrays, each on a page border | a footer in JSON: their places, and the facts | the footer's length |

The seal is the file's modification time, which we set to a checksum of the footer and of the file's size. Any
later write changes that time, so damage shows without our reading gigabytes.
"""

import json
import mmap
import os
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unidata.cache.folder import Cache
from unidata.support.types import Array, JsonObject

_LENGTH_BYTES = 8
_MOST_FOOTER_BYTES = 1 << 30  # a damaged length must not make us copy the whole file
# A seal is a whole, even second from 1982 to 1998, which any file system can keep and no write can give.
_EARLIEST_SEAL_SECONDS = 400_000_000
_DISTINCT_SEALS = 250_000_000


class Place(NamedTuple):
    """Where an array lies in the file."""

    shape: list[int]
    dtype: str
    offset: int


@dataclass(frozen=True)
class Seal:
    """An open file, with the size and the modification time that it must keep."""

    file: FileIO
    size: int
    time_ns: int

    def is_broken(self) -> bool:
        """Whether something has written to the file, or cut it."""
        status = os.fstat(self.file.fileno())
        return status.st_size != self.size or status.st_mtime_ns != self.time_ns

    def __del__(self) -> None:
        self.file.close()


@dataclass(frozen=True)
class Contents:
    """What a store holds."""

    arrays: dict[str, Array]
    facts: JsonObject
    seal: Seal | None = None
    """That of the file in which the arrays lie. It is None if they are in memory."""


def write_footer_and_seal(file: FileIO, end: int, places: Mapping[str, Place], facts: JsonObject) -> None:
    """Finish a file whose arrays reach up to the byte `end`."""
    footer = json.dumps({"places": places, "facts": facts}).encode()
    tail = footer + len(footer).to_bytes(_LENGTH_BYTES, "little")
    os.pwrite(file.fileno(), tail, end)
    os.fsync(file.fileno())  # the seal must not reach the disk before the data
    os.utime(file.fileno(), ns=(time.time_ns(), _seal_time_ns(footer, end + len(tail))))


def map_if_sealed(cache: Cache, path: Path) -> Contents | None:
    """The contents of an entry, or None if it is absent or its seal is broken."""
    if not path.exists():
        return None
    file = cache.open(path)
    try:
        view = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except ValueError:  # it is empty
        file.close()
        return None
    footer_bytes = min(int.from_bytes(view[-_LENGTH_BYTES:], "little"), _MOST_FOOTER_BYTES)
    footer = view[-_LENGTH_BYTES - footer_bytes : -_LENGTH_BYTES]
    seal = Seal(file, len(view), _seal_time_ns(footer, len(view)))
    if seal.is_broken():
        return None
    described = json.loads(footer)
    arrays: dict[str, Array] = {}
    for name, values in described["places"].items():
        place = Place(*values)
        arrays[name] = np.ndarray(place.shape, place.dtype, view, place.offset)
    return Contents(arrays, described["facts"], seal)


def _seal_time_ns(footer: bytes, file_size: int) -> int:
    checksum = zlib.crc32(footer, file_size & 0xFFFFFFFF)
    seconds = _EARLIEST_SEAL_SECONDS + 2 * (checksum % _DISTINCT_SEALS)
    return seconds * 10**9
