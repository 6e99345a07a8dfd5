"""Image files with their own bands and depth, as remote sensing and masks need them."""

import io
import math
from typing import NamedTuple

import imagecodecs
import numpy as np
import tifffile

from unidata.io import files
from unidata.support.errors import DataError
from unidata.support.types import Array
from unidata.vision import decode
from unidata.vision.tiff import Tiff, open_tiff, paste

__all__ = ["VERSIONS", "Raster", "paste", "probe", "read"]

_REVISION = 2  # of how this module reads a file
VERSIONS = (*decode.DECODER_VERSIONS, tifffile.__version__, _REVISION)
"""For cache keys, since another decoder may give other pixels."""

MOST_SCENE_PIXELS = 1 << 34
MOST_BANDS = 512
_MOST_BLOCK_VALUES = 8 * decode.MOST_PIXELS
_WHOLE_UP_TO = 1 << 24  # pixels; a larger TIFF is read in blocks
_BLOCK_SIDE = 256
_STRIP_BLOCK_ROWS = 64  # fewer, as such a block is as wide as the scene
_PNG_DEPTH_AT = 24  # the byte that holds the bit depth
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


class Raster(NamedTuple):
    """What a file's header says. `block` is the (height, width) of the pieces in which to read it."""

    height: int
    width: int
    bands: int
    dtype: str
    block: tuple[int, int]
    alpha: bool = False
    lossy: bool = False
    palette: list[list[int]] | None = None


def _is_tiff(path: str) -> bool:
    with files.open_binary(path) as file:
        return file.read(4) in _TIFF_MARKS


def probe(path: str) -> Raster:
    """Read only the header of a file."""
    with decode.blaming(path):
        return _probe_tiff(path) if _is_tiff(path) else _probe_other(path)


def _probe_other(path: str) -> Raster:
    with files.open_binary(path) as file:
        start = file.read(_PNG_DEPTH_AT + 1)
        image = decode.header(file)
        palette = np.reshape(image.getpalette() or [], (-1, 3)).tolist() if image.mode == "P" else None
    is_16_bit_png = image.format == "PNG" and start[_PNG_DEPTH_AT] == 16  # Pillow's mode hides that
    is_16_bit = is_16_bit_png or image.mode.startswith("I")
    return Raster(
        height=image.height,
        width=image.width,
        bands=3 if image.mode == "CMYK" else len(image.getbands()),
        dtype="uint16" if is_16_bit else "uint8",
        block=(image.height, image.width),
        alpha=image.mode in ("LA", "RGBA") and not is_16_bit,
        lossy=image.format in decode.JPEG_FORMATS,
        palette=palette,
    )


def _probe_tiff(path: str) -> Raster:
    tiff = open_tiff(path)
    block = _block_of(tiff)
    if tiff.height * tiff.width > MOST_SCENE_PIXELS or tiff.bands > MOST_BANDS:
        raise DataError(f"it is above the limit of {MOST_SCENE_PIXELS:,} pixels or {MOST_BANDS} bands")
    if math.prod(block) * tiff.bands > _MOST_BLOCK_VALUES:
        raise DataError("it is compressed in pieces too large to read by window; save it as a tiled TIFF")
    palette = None if tiff.palette is None else tiff.palette.tolist()
    return Raster(
        tiff.height, tiff.width, tiff.bands, tiff.dtype.name, block, lossy=tiff.lossy, palette=palette
    )


def _block_of(tiff: Tiff) -> tuple[int, int]:
    """A whole number of the file's own strips or tiles, so that none is decoded for two blocks."""
    if tiff.height * tiff.width <= _WHOLE_UP_TO:
        return tiff.height, tiff.width
    rows, columns = (1, 1) if tiff.mappable else tiff.chunk
    least_rows = _STRIP_BLOCK_ROWS if columns >= tiff.width else _BLOCK_SIDE
    return math.ceil(least_rows / rows) * rows, math.ceil(_BLOCK_SIDE / columns) * columns


def read(path: str, window: tuple[int, int, int, int] | None = None) -> Array:
    """`[height, width, bands]` as stored, with a palette's indices.

    Of a TIFF, a `window` (top, left, height, width) can be read alone.
    """
    with decode.blaming(path):
        if window:
            return open_tiff(path).read(*window)
        content = files.read_bytes(path)
        if content.startswith(_TIFF_MARKS):
            tiff = Tiff(path, content)
            return tiff.read(0, 0, tiff.height, tiff.width)
        image = decode.header(io.BytesIO(content))
        bands = len(image.getbands())
        if image.format == "PNG" and image.mode not in ("P", "1"):
            return np.atleast_3d(imagecodecs.png_decode(content))[..., :bands]
        if image.format in decode.JPEG_FORMATS:
            return decode.jpeg(content, image)[..., :bands]
        return np.atleast_3d(np.asarray(image, np.uint8 if image.mode == "1" else None))
