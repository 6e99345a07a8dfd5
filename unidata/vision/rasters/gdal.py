"""Opening a file with rasterio, so that it reaches no other file and no address.

GDAL has drivers, such as VRT, whose files name further sources. So the first bytes choose one plain driver, and
GDAL is told that the folder is empty, since it would open an overview or a mask beside the file with any driver.
Stores and archives are read through our own `files`.
"""

import errno
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import IO, TYPE_CHECKING

from unidata.io import files
from unidata.io.storage.ranges import range_file
from unidata.support.errors import DataError
from unidata.vision.decode import TIFF_MARKS

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

_JPEG_2000_MARKS = (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")
_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",  # which also keeps it from writing beside the file
    "GTIFF_VIRTUAL_MEM_IO": "YES",  # a window of plain strips is then cut from a map of the file
    "GDAL_NUM_THREADS": "1",  # ours use every core already
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
}
_MOST_BYTES_DECODED = 16 << 20  # GDAL keeps what it decoded until the file is closed
_MOST_OPEN_FILES = 32
_MOST_REMEMBERED_BYTES = 1 << 16
_MARK_BYTES = 8
_NAME_IN_A_STORE = "raster"

# rasterio adds a handler to GDAL's table for each file of a store, and GDAL reads that table without a lock.
_opening = threading.Lock()


def _forget_the_lock() -> None:
    global _opening
    _opening = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_lock)

warnings.filterwarnings("ignore", "Dataset has no geotransform", module="rasterio|unidata")


def driver_of(start: bytes) -> str | None:
    """The driver for a file that begins so, if it is one of those that we allow."""
    if start.startswith(TIFF_MARKS):
        return "GTiff"
    return "JP2OpenJPEG" if start.startswith(_JPEG_2000_MARKS) else None


def first_bytes(path: str) -> bytes:
    """Enough of a file for `driver_of`."""
    return _remembered_range(path, files.stamp(path), 0, _MARK_BYTES)


class _Stored:
    """A file in a store or an archive. GDAL would turn a failed request into a damaged file, so that is kept here."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._stamp = files.stamp(path)
        self.failure: Exception | None = None

    def open(self, name: str, mode: str = "rb") -> IO[bytes]:
        if name != _NAME_IN_A_STORE:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
        return range_file(self._fetch, files.size(self._path), sparing=True)

    def _fetch(self, start: int, stop: int) -> bytes:
        fetch = _remembered_range if stop - start <= _MOST_REMEMBERED_BYTES else _range
        try:
            return fetch(self._path, self._stamp, start, stop)
        except Exception as error:
            self.failure = error
            return b""


def _range(path: str, stamp: int, start: int, stop: int) -> bytes:
    with files.open_binary(path, sparing=True) as file:
        file.seek(start)
        return file.read(stop - start)


# Each opening of a file asks for the same parts of its header.
_remembered_range = lru_cache(maxsize=256)(_range)


class _Session:
    """The files that one thread has open."""

    def __init__(self) -> None:
        self.bytes_decoded = 0
        self._scenes: dict[tuple[str, bool], DatasetReader] = {}
        self._stored: list[_Stored] = []
        self._to_close = ExitStack()

    def scene(self, path: str, driver: str, with_grid: bool) -> "DatasetReader":
        if self.bytes_decoded > _MOST_BYTES_DECODED or len(self._scenes) > _MOST_OPEN_FILES:
            self.close()
        if (path, with_grid) not in self._scenes:
            self._scenes[path, with_grid] = self._opened(path, driver, with_grid)
        return self._scenes[path, with_grid]

    def _opened(self, path: str, driver: str, with_grid: bool) -> "DatasetReader":
        import rasterio

        if not self._scenes:
            self._to_close.enter_context(rasterio.Env(**_SETTINGS))
        options = {"driver": driver, "GEOREF_SOURCES": "INTERNAL" if with_grid else "NONE"}
        stored = _Stored(path) if is_stored(path) else None
        if stored:
            self._stored.append(stored)
        with _opening:
            if stored:
                scene = rasterio.open(_NAME_IN_A_STORE, opener=stored.open, **options)
            else:
                scene = rasterio.open(os.path.abspath(path), **options)
        self._to_close.callback(scene.close)
        return scene

    def raise_any_failure(self) -> None:
        for stored in self._stored:
            if failure := stored.failure:
                self.close()
                raise failure

    def close(self) -> None:
        self._scenes.clear()
        self._stored.clear()
        self.bytes_decoded = 0
        with _opening:
            self._to_close.close()


def is_stored(path: str) -> bool:
    """Whether GDAL gets the file from us. It would take a local path such as /vsicurl/... for an address."""
    return isinstance(path, files.Url) or os.path.abspath(path).startswith("/vsi")


_of_thread = threading.local()


@contextmanager
def kept_open() -> Iterator[None]:
    """Within this block, the calling thread opens a file once for all its windows."""
    if getattr(_of_thread, "session", None):
        yield
        return
    _of_thread.session = session = _Session()
    try:
        yield
    finally:
        _of_thread.session = None
        session.close()


@contextmanager
def opened(path: str, driver: str, with_grid: bool = False) -> Iterator["DatasetReader"]:
    """The file as rasterio has it. Looking up its coordinate system takes longer than decoding a tile."""
    from rasterio.errors import RasterioError

    with kept_open():
        session: _Session = _of_thread.session
        try:
            yield session.scene(path, driver, with_grid)
        except RasterioError as error:
            session.raise_any_failure()
            raise DataError(f"it is damaged or cut short ({error.__cause__ or error})") from None
        session.raise_any_failure()


def count_decoded(size: int) -> None:
    """Hear, inside `opened`, that GDAL now holds so many more bytes."""
    _of_thread.session.bytes_decoded += size
