"""Reading a file by its content: TIFF and JPEG 2000 with rasterio, and photos' formats with their own decoders."""

import io
from importlib.metadata import version

import numpy as np

from unidata.io import files
from unidata.support.errors import DataError
from unidata.support.types import Array
from unidata.vision import decode, png
from unidata.vision.rasters import gdal, scenes
from unidata.vision.rasters.header import Raster
from unidata.vision.rasters.windows import Window

SUFFIXES: tuple[str, ...] = (*decode.IMAGE_SUFFIXES, ".jp2")
"""The endings, in lower case, of the files that are read."""

_REVISION = 4  # of how a file is read
VERSIONS = (*decode.DECODER_VERSIONS, version("rasterio"), _REVISION)
"""For cache keys, since another decoder may give other pixels."""

_PNG_DEPTH_AT = 24  # the byte that holds the bit depth
_SCENE_SUFFIXES = (".tif", ".tiff", ".jp2")


def probe(path: str) -> Raster:
    """Read only the header of a file."""
    with decode.blaming(path):
        driver = _driver(path)
        return scenes.probe(path, driver) if driver else _probe_photo(path)


def read(path: str, window: Window | None = None) -> Array:
    """`[height, width, bands]` as stored, with a palette's indices. A `window` needs a file that `is_seekable`."""
    with decode.blaming(path):
        if window or path.lower().endswith(_SCENE_SUFFIXES):
            if driver := _driver(path):
                return scenes.read(path, driver, window)
            if window:
                raise DataError("it has changed its format since the dataset was opened")
        content = files.read_bytes(path)
        driver = gdal.driver_of(content)
        return scenes.read(path, driver, None) if driver else _read_photo(content)


def read_validity(path: str, window: Window | None = None) -> Array:
    """bool `[height, width]`: which pixels the mask band of a file calls valid."""
    with decode.blaming(path):
        return scenes.read_validity(path, _driver(path) or "GTiff", window)


def _driver(path: str) -> str | None:
    return gdal.driver_of(gdal.first_bytes(path))


def _probe_photo(path: str) -> Raster:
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


def _read_photo(content: bytes) -> Array:
    image = decode.header(io.BytesIO(content))
    bands = len(image.getbands())
    if image.format == "PNG" and image.mode not in ("P", "1"):
        return np.atleast_3d(png.decode(content))[..., :bands]
    if image.format in decode.JPEG_FORMATS:
        return decode.jpeg(content, image)[..., :bands]
    return np.atleast_3d(np.asarray(image, np.uint8 if image.mode == "1" else None))
