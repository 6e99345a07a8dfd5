"""Reading a window of a TIFF of any size, by decoding only the strips or tiles that it touches."""

import io
import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import tifffile

from unidata.io import files
from unidata.support.errors import DataError
from unidata.support.types import Array

_MOST_SURE_BANDS = 16  # no stack of pages is this narrow, and multispectral sensors have no more bands


class _Page(NamedTuple):
    """Where a page's strips or tiles lie in the file, and how to decode one."""

    offsets: Sequence[int]
    sizes: Sequence[int]
    decode: Callable[..., Any]
    jpeg_tables: bytes | None


def open_tiff(path: str) -> "Tiff":
    """The directory of a TIFF, which is parsed again only if the file has changed."""
    return _parsed(path, files.stamp(path))


@lru_cache(maxsize=16)
def _parsed(path: str, version: int) -> "Tiff":
    return Tiff(path)


class Tiff:
    """The directory of a TIFF. It keeps no file open. Bands may be samples, planes, pages, or a page's columns."""

    def __init__(self, path: str, content: bytes | None = None) -> None:
        self._open = partial(files.open_binary, path) if content is None else partial(io.BytesIO, content)
        with self._open() as source, tifffile.TiffFile(source) as file:
            pages: list[Any] = [page.aspage() for page in file.series[0].pages if page is not None]
            first = pages[0]
            self.planes, _, self._page_height, self._page_width, self.samples = first.shaped
            self.height, self.width = self._page_height, self._page_width
            self.bands = len(pages) * self.planes * self.samples
            self.dtype = np.dtype(first.dtype)
            self.lossy = "JPEG" in first.compression.name
            self.palette: Array | None = (
                None if first.colormap is None else (first.colormap.T >> 8).astype(np.uint8)
            )
            self.chunk = self._page_chunk = (
                (first.tilelength, first.tilewidth) if first.is_tiled else (first.rowsperstrip, self.width)
            )
            self._stored = self.dtype.newbyteorder(file.byteorder)
            self._bits = first.bitspersample
            self._pages = [
                _Page(page.dataoffsets, page.databytecounts, page.decode, page.jpegtables) for page in pages
            ]
            is_raw = all(
                page.compression == 1 and not page.is_tiled and page.fillorder == 1 for page in pages
            )
            whole_bytes = self._bits == 8 * self.dtype.itemsize or (self._bits, self.samples) == (1, 1)
            self.mappable = is_raw and whole_bytes and all(_is_gapless(page) for page in self._pages)
            has_plain_pages = len(pages) > 1 and self.planes == self.samples == 1
            shape = (len(pages), self.height, self.width)
            self._pages_are_rows = has_plain_pages and _has_bands_last(shape, file.series[0].axes)
            if self._pages_are_rows:
                self.height, self.width, self.bands = shape
                self.chunk = (1, self.width)

    def read(self, top: int, left: int, height: int, width: int) -> Array:
        """`[height, width, bands]`. The window must lie inside the image."""
        out = np.zeros((height, width, self.bands), self.dtype)
        read_plane = self._map if self.mappable else self._decode
        if self._pages_are_rows:
            for page, row in zip(self._pages[top : top + height], out, strict=True):
                read_plane(page, 0, left, 0, row[..., None])
            return out
        for number, page in enumerate(self._pages):
            for plane in range(self.planes):
                band = (number * self.planes + plane) * self.samples
                read_plane(page, plane, top, left, out[..., band : band + self.samples])
        return out

    def _map(self, page: _Page, plane: int, top: int, left: int, out: Array) -> None:
        height, width = out.shape[:2]
        row_bytes = math.ceil(self._page_width * self.samples * self._bits / 8)
        offset = page.offsets[0] + (plane * self._page_height + top) * row_bytes
        with self._open() as file:
            if isinstance(file, io.BufferedReader):
                rows = np.asarray(np.memmap(file, np.uint8, "r", offset, (height, row_bytes)))
            else:
                file.seek(offset)
                rows = np.frombuffer(file.read(height * row_bytes), np.uint8).reshape(height, row_bytes)
        if self._bits == 1:
            bits = np.unpackbits(rows[:, left // 8 : (left + width + 7) // 8], axis=1)
            out[..., 0] = bits[:, left % 8 : left % 8 + width]
        else:
            out[...] = rows.view(self._stored).reshape(height, self._page_width, -1)[:, left : left + width]

    def _decode(self, page: _Page, plane: int, top: int, left: int, out: Array) -> None:
        rows, columns = self._page_chunk
        down, across = math.ceil(self._page_height / rows), math.ceil(self._page_width / columns)
        with self._open() as file:
            for row in range(top // rows, (top + out.shape[0] - 1) // rows + 1):
                for column in range(left // columns, (left + out.shape[1] - 1) // columns + 1):
                    index = (plane * down + row) * across + column
                    if not page.sizes[index]:  # a sparse file leaves out chunks of zeros
                        continue
                    file.seek(page.offsets[index])
                    content = file.read(page.sizes[index])
                    if len(content) < page.sizes[index]:
                        raise DataError("the TIFF data is cut short")
                    segment, _, _ = page.decode(content, index, jpegtables=page.jpeg_tables)
                    paste(segment[0], row * rows - top, column * columns - left, out)


def _has_bands_last(shape: tuple[int, int, int], axes: str) -> bool:
    """Whether a stack of pages is height x width x bands. By default, tifffile gives each row of that a page."""
    has_named_axes = not set(axes) & set("QI")
    if has_named_axes:
        return not axes.endswith("YX")
    pages, rows, columns = shape
    if columns <= _MOST_SURE_BANDS and columns < min(pages, rows):
        return True
    if rows != columns and (pages > columns or pages == rows):
        raise DataError(
            f"it could be {pages} bands of {rows} x {columns}, or {columns} bands of {pages} x {rows}; save it "
            "with planarconfig='separate' for the first, or 'contig' for the second"
        )
    return False


def _is_gapless(page: _Page) -> bool:
    return all(page.sizes) and np.array_equal(np.diff(page.offsets), page.sizes[:-1])


def paste(piece: Array, top: int, left: int, out: Array) -> None:
    """Copy what falls inside `out` of a piece whose corner is at (top, left)."""
    piece = piece[max(-top, 0) : max(out.shape[0] - top, 0), max(-left, 0) : max(out.shape[1] - left, 0)]
    out[max(top, 0) :, max(left, 0) :][: piece.shape[0], : piece.shape[1]] = piece
