"""A TIFF with a page for each band or row, as `tifffile.imwrite` saves a bare array. GDAL sees only its first page."""

import math
from typing import NamedTuple

import numpy as np

from unidata.io import files
from unidata.support.errors import DataError
from unidata.support.types import Array
from unidata.vision import decode
from unidata.vision.rasters.header import Raster

_MOST_SURE_BANDS = 16  # no stack of pages is this narrow, and multispectral sensors have no more bands
_MOST_HYPERSPECTRAL_BANDS = 512
_MOST_VALUES = 8 * decode.MOST_PIXELS
_REMEDY = "save it with planarconfig='separate' if its bands come first, or 'contig' if they come last"


class _Stack(NamedTuple):
    shape: tuple[int, ...]
    axes: str
    dtype: str

    @property
    def has_bands_last(self) -> bool:
        """Whether it is height x width x bands, so that each page is a row."""
        has_named_axes = not set(self.axes) & set("QI")
        if has_named_axes:
            return not self.axes.endswith("YX")
        pages, rows, columns = self.shape
        if columns <= _MOST_SURE_BANDS and columns < min(pages, rows):
            return True
        could_be_rows = pages > _MOST_SURE_BANDS and columns <= _MOST_HYPERSPECTRAL_BANDS
        if rows != columns and (pages > columns or pages == rows or could_be_rows):
            raise DataError(
                f"it could be {pages} bands of {rows} x {columns}, or {columns} bands of {pages} x {rows}; {_REMEDY}"
            )
        return False


def _stack_in(path: str) -> _Stack | None:
    import tifffile

    with files.open_binary(path) as source, tifffile.TiffFile(source) as file:
        series = file.series[0]
        if len(series) == 1:  # the other pages are previews
            return None
        if series.ndim != 3 or math.prod(series.shape) > _MOST_VALUES:
            raise DataError(f"it is a stack of pages of shape {series.shape}, which is not read; {_REMEDY}")
        return _Stack(series.shape, series.axes, series.dtype.name)


def probe(path: str) -> Raster | None:
    """The header of a stack, or None if the first page is the image."""
    stack = _stack_in(path)
    if stack is None:
        return None
    if stack.has_bands_last:
        height, width, bands = stack.shape
    else:
        bands, height, width = stack.shape
    return Raster(height, width, bands, stack.dtype, block=(height, width))


def read(path: str) -> Array:
    """The whole of a stack, as `[height, width, bands]`."""
    import tifffile

    stack = _stack_in(path)
    with files.open_binary(path) as source:
        pixels = tifffile.imread(source, maxworkers=1)
    return pixels if stack and stack.has_bands_last else np.ascontiguousarray(np.moveaxis(pixels, 0, 2))
