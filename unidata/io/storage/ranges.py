"""A seekable file on top of a function that fetches ranges of bytes."""

import io
from collections.abc import Callable
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_LEAST_AHEAD = 1 << 12  # the headers and the label between two images of a tar fit into this
_MOST_AHEAD = 1 << 24
_CHEAPER_THAN_A_REQUEST = 1 << 20  # a gap of this size is sooner fetched than skipped
_CHEAP_GAP_IF_SPARING = 1 << 14


def range_file(fetch: Callable[[int, int], bytes], size: int, sparing: bool = False) -> IO[bytes]:
    """`fetch(start, stop)` gives the bytes. If `sparing`, it takes more requests to fetch fewer unread ones."""
    cheap_gap = _CHEAP_GAP_IF_SPARING if sparing else _CHEAPER_THAN_A_REQUEST
    return io.BufferedReader(_RangeFile(fetch, size, cheap_gap), buffer_size=1)


class _RangeFile(io.RawIOBase):
    """It reads ever further ahead while it is read onwards, and starts small again after a jump."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int, cheap_gap: int) -> None:
        self._fetch = fetch
        self._size = size
        self._cheap_gap = cheap_gap
        self._position = 0
        self._held = memoryview(b"")
        self._held_start = 0
        self._ahead = _LEAST_AHEAD

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError("The position lies before the start of the file.")
        self._position = origin + offset
        return self._position

    def readall(self) -> bytes:
        content = self._fetch(self._position, self._size) if self._position < self._size else b""
        self._position += len(content)
        return content

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer).cast("B")
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._held_start < len(self._held):
            self._refill(len(target))
        start = self._position - self._held_start
        piece = self._held[start : start + len(target)]
        target[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def _refill(self, wanted: int) -> None:
        gap = self._position - self._held_start - len(self._held)
        goes_on = len(self._held) > 0 and 0 <= gap <= self._cheap_gap
        self._ahead = min(4 * self._ahead, _MOST_AHEAD) if goes_on else _LEAST_AHEAD
        stop = min(self._position + max(wanted, self._ahead), self._size)
        self._held = memoryview(self._fetch(self._position, stop))
        self._held_start = self._position
