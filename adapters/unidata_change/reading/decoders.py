"""From a window of an image's files to its bands or classes. A decoder's fields are part of the cache key."""

from dataclasses import dataclass

import numpy as np

from unidata.plugin import Array, DataError, rasters, vision
from unidata_change.opening.encodings import Encoding
from unidata_change.opening.images import Image
from unidata_change.opening.tiles import Window

_MISSING_FROM = 1e30  # GDAL marks missing pixels with the lowest float, and no measurement is so large


@dataclass(frozen=True)
class DateDecoder:
    """Decodes the bands at these positions, in the dataset's dtype."""

    positions: tuple[int, ...]
    dtype: str

    def __call__(self, image: Image, window: Window) -> Array:
        if len(image.paths) > 1:
            return np.concatenate([self._band_file(image, band, window) for band in self.positions], axis=2)
        pixels = _stored_pixels(image, 0, window)
        if palette := image.headers[0].palette:
            pixels = np.array(palette, np.uint8).take(pixels[..., 0], axis=0, mode="clip")
        if self.positions != tuple(range(pixels.shape[2])):
            pixels = pixels[..., self.positions]
        return self._converted(pixels)

    def _band_file(self, image: Image, band: int, window: Window) -> Array:
        """A coarser band is upsampled to the size of the finest."""
        plane = self._converted(_stored_pixels(image, band, window)[..., :1])
        return vision.resize(plane, window.size, "bilinear")

    def _converted(self, pixels: Array) -> Array:
        pixels = pixels.astype(self.dtype, copy=False)
        if self.dtype != "float32":
            return pixels
        return np.where(np.abs(pixels) < _MISSING_FROM, pixels, np.float32("nan"))


@dataclass(frozen=True)
class MaskDecoder:
    """Decodes a mask or a label map."""

    encoding: Encoding
    dtype: str = "uint8"

    def __call__(self, image: Image, window: Window) -> Array:
        return self.encoding.decode(_stored_pixels(image, 0, window), image.headers[0], image.paths[0])


def _stored_pixels(image: Image, file_number: int, window: Window) -> Array:
    path = image.paths[file_number]
    if image.block == image.size:
        header = image.headers[file_number]
        expected_size = (header.height, header.width)
        pixels = rasters.read(path, None)
    else:
        expected_size = window.size
        pixels = rasters.read(path, window)
    if pixels.shape[:2] != expected_size:
        raise DataError(f"{path!r} has changed its size since the dataset was opened. Open it again.")
    return pixels
