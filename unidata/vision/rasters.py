"""Image files with their own bands and depth, as remote sensing and masks need them."""

import io
import math
from typing import NamedTuple

import imagecodecs
import numpy as np
import tifffile

from unidata.io import files
from unidata.support.types import Array
from unidata.vision import decode
from unidata.vision.tiff import Tiff, open_tiff, paste

__all__ = ["VERSIONS", "Raster", "paste", "probe", "read"]

VERSIONS = (*decode.DECODER_VERSIONS, tifffile.__version__)
MOST_SCENE_PIXELS = 1 << 34
MOST_BANDS = 512
_WHOLE_UP_TO = 1 << 24
_BLOCK_SIDE = 256
_BAND_ROWS = 64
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
    with decode.blaming(path):
        if _is_tiff(path):
            return _probe_tiff(path)
        with files.open_binary(path) as file:
            deep = file.read(25).endswith(b"\x10")  # where a PNG has its bit depth
            image = decode.header(file)
            palette = np.reshape(image.getpalette() or [], (-1, 3)).tolist() if image.mode == "P" else None
        deep = (deep and image.format == "PNG") or image.mode.startswith("I")
        bands, size = 3 if image.mode == "CMYK" else len(image.getbands()), (image.height, image.width)
        alpha = image.mode in ("LA", "RGBA") and not deep
        return Raster(
            *size, bands, "uint16" if deep else "uint8", size, alpha, image.format in ("JPEG", "MPO"), palette
        )


def _probe_tiff(path: str) -> Raster:
    tiff = open_tiff(path)
    block = size = (tiff.height, tiff.width)
    if math.prod(size) > _WHOLE_UP_TO:
        rows, columns = (1, 1) if tiff.mappable else tiff.chunk
        least = _BAND_ROWS if columns >= tiff.width else _BLOCK_SIDE
        block = (math.ceil(least / rows) * rows, math.ceil(_BLOCK_SIDE / columns) * columns)
    if math.prod(size) > MOST_SCENE_PIXELS or tiff.bands > MOST_BANDS:
        raise ValueError(f"it is above the limit of {MOST_SCENE_PIXELS:,} pixels or {MOST_BANDS} bands")
    if math.prod(block) * tiff.bands > 8 * decode.MOST_PIXELS:
        raise ValueError("it is compressed in pieces too large to read by window; save it as a tiled TIFF")
    palette = None if tiff.palette is None else tiff.palette.tolist()
    return Raster(*size, tiff.bands, tiff.dtype.name, block, False, tiff.lossy, palette)


def read(path: str, window: tuple[int, int, int, int] | None = None) -> Array:
    """`[height, width, bands]` as stored, with a palette's indices. A TIFF can give (top, left, height, width)."""
    with decode.blaming(path):
        content = b"" if window else files.read_bytes(path)
        if window or content.startswith(_TIFF_MARKS):
            tiff = open_tiff(path) if window else Tiff(path, content)
            return tiff.read(*window or (0, 0, tiff.height, tiff.width))
        image = decode.header(io.BytesIO(content))
        if image.format == "PNG" and image.mode not in ("P", "1"):
            return np.atleast_3d(imagecodecs.png_decode(content))[..., : len(image.getbands())]
        if image.format in ("JPEG", "MPO"):
            return decode.jpeg(content, image)[..., : len(image.getbands())]
        return np.atleast_3d(np.asarray(image, np.uint8 if image.mode == "1" else None))
