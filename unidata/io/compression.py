"""Reading a file that is compressed as a whole."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, cast

from unidata.support.errors import DataError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

METHOD_OF = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
"""By suffix."""

_SKIPPED_AT_A_TIME = 1 << 20


@contextmanager
def decompressed(file: IO[bytes], suffix: str, origin: object) -> Iterator[IO[bytes]]:
    """The content of `file`, which is the file itself if `suffix` is not that of a compression."""
    method = METHOD_OF.get(suffix.lower())
    if method is None:
        yield file
        return
    from lzma import LZMAError

    try:
        with _decompressing(file, method) as content:
            yield content
    except ConnectionError:
        raise
    except (OSError, EOFError, LZMAError, zlib.error) as error:
        raise DataError(f"{origin} cannot be decompressed ({error}). Download it again.") from None


def _decompressing(file: IO[bytes], method: str) -> IO[bytes]:
    if method == "zstd":  # Python has it only from 3.14 on
        import pyarrow

        return io.BufferedReader(_SeekingOnwards(pyarrow.CompressedInputStream(file, method)))
    from fsspec.compression import compr

    return cast(IO[bytes], compr[method](file, mode="rb"))


class _SeekingOnwards(io.RawIOBase):
    """Gives a stream the seeks that reading a tar needs, as Python's own decompressors have them."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        content = self._stream.read(len(target))
        target[: len(content)] = content
        self._position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        goal = offset if whence == io.SEEK_SET else self._position + offset
        if whence == io.SEEK_END or goal < self._position:
            raise io.UnsupportedOperation("A zstd stream can only be read onwards.")
        while self._position < goal and self.read(min(goal - self._position, _SKIPPED_AT_A_TIME)):
            pass
        return self._position
