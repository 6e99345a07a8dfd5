"""Reading a file that is compressed as a whole."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from unidata.support.errors import DataError

METHOD_OF = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
"""By suffix."""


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

        return io.BufferedReader(pyarrow.CompressedInputStream(file, method))
    from fsspec.compression import compr

    return cast(IO[bytes], compr[method](file, mode="rb"))
