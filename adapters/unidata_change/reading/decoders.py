"""From a window of an image's files to its bands or classes. A decoder's fields are part of the cache key."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, rasters, vision
from unidata_change.opening.encodings import MISSING_FROM, Encoding
from unidata_change.opening.images import Image
from unidata_change.opening.request import Nodata
from unidata_change.reading.gaps import Pixels, where_equal


@dataclass(frozen=True)
class DateDecoder:
    """Decodes the bands at these positions, in the dataset's dtype."""

    positions: tuple[int, ...]
    dtype: str
    nodata: Nodata
    marks_gaps: bool = False
    """Whether whole numbers get the band that marks their gaps."""

    def may_find_gaps(self, image: Image) -> bool:
        if self.nodata is False:
            return image.is_warped
        is_marked = any(header.nodata is not None or self._hides_by_alpha(header) for header in image.headers)
        return is_marked or self.nodata is not None or self.dtype == "float32" or image.may_have_gaps

    def __call__(self, image: Image, window: rasters.Window) -> Array:
        if len(image.paths) == 1:
            pixels = self._on_the_pair(image, 0, self.positions, window)
        else:
            bands = [self._on_the_pair(image, position, (0,), window) for position in self.positions]
            pixels = Pixels(np.concatenate([band.values for band in bands], axis=2), None)
            for band in bands:
                pixels = pixels.also_missing(band.is_missing)
        return pixels.marked() if self.marks_gaps else pixels.values

    def _on_the_pair(
        self, image: Image, file: int, positions: tuple[int, ...], window: rasters.Window
    ) -> Pixels:
        """A window of the pair, from one file. A coarser band is upsampled to the size of the finest."""
        placement = image.placements[file]
        source = _source_of(image, file, window)
        if 0 in source.size:
            return Pixels.of_floats(np.full((*window.size, len(positions)), np.nan, np.float32), self.dtype)
        pixels = self._decoded(_stored(image, file, source), image.headers[file], positions)
        if placement and not placement.corner:
            return Pixels.of_floats(placement.warped(pixels.as_floats(), source, window), self.dtype)
        if source.size == window.size:
            return pixels
        if pixels.is_missing is None or not pixels.is_missing.any():
            return Pixels(vision.resize(pixels.values, window.size, "bilinear"), None)
        return Pixels.of_floats(vision.resize(pixels.as_floats(), window.size, "bilinear"), self.dtype)

    def _decoded(self, stored: "_Stored", header: rasters.Raster, positions: tuple[int, ...]) -> Pixels:
        values = stored.pixels
        if header.palette:
            values = np.array(header.palette, np.uint8).take(values[..., 0], axis=0, mode="clip")
        if positions != tuple(range(values.shape[2])):
            values = values.take(positions, axis=2)
        pixels = self._without_nodata(values, stored.pixels, header)
        if self.nodata is False:
            return pixels
        if stored.is_valid is not None:
            pixels = pixels.also_missing(~stored.is_valid)
        return pixels.also_missing(stored.pixels[..., -1] == 0) if self._hides_by_alpha(header) else pixels

    def _without_nodata(self, values: Array, every_band: Array, header: rasters.Raster) -> Pixels:
        nodata = header.nodata if self.nodata is None else self.nodata
        has_nodata = nodata is not None and nodata is not False
        if self.dtype == "float32":
            is_valid = np.abs(values) < np.float64(MISSING_FROM)
            if has_nodata:
                is_valid &= values != nodata
            return Pixels(np.where(is_valid, values, np.nan).astype(np.float32, copy=False), None)
        if nodata is None or nodata is False:
            return Pixels(values, None)
        if self.dtype == "uint8":  # a pure colour is 0 or 255 in some of its bands
            colours = every_band[..., :-1] if header.alpha else every_band
            return Pixels(values, where_equal(colours, nodata, in_every_band=True))
        return Pixels(values, where_equal(values, nodata, in_every_band=False))

    def _hides_by_alpha(self, header: rasters.Raster) -> bool:
        """An alpha band that was chosen is data like any other."""
        return header.alpha and header.bands - 1 not in self.positions


@dataclass(frozen=True)
class MaskDecoder:
    """Decodes a mask or a label map."""

    encoding: Encoding
    dtype: str = "uint8"

    def __call__(self, image: Image, window: rasters.Window) -> Array:
        (placement,) = image.placements
        source = _source_of(image, 0, window)
        if 0 in source.size:
            return all_ignored(window)
        stored = _stored(image, 0, source)
        classes = self.encoding.decode(stored.pixels, stored.is_valid, image.headers[0], image.paths[0])
        return placement.warped(classes, source, window) if placement and not placement.corner else classes


def all_ignored(window: rasters.Window) -> Array:
    """The stored mask of a pair that has none."""
    return np.zeros((*window.size, 1), np.uint8)


class _Stored(NamedTuple):
    pixels: Array
    is_valid: Array | None
    """What the file's mask band says, if it has one."""


def _source_of(image: Image, file: int, window: rasters.Window) -> rasters.Window:
    """The pixels of a file that a window of the pair is made of."""
    placement = image.placements[file]
    if placement:
        return placement.source_of(window)
    size = image.headers[file].size
    return window if size == image.size else rasters.Window(0, 0, *size)


def _stored(image: Image, file: int, source: rasters.Window) -> _Stored:
    path, header, mask_file = image.paths[file], image.headers[file], image.mask_files[file]
    window = source if header.is_seekable and source.size != header.size else None
    pixels = rasters.read(path, window)
    if pixels.shape != (*(window or header).size, header.bands):
        raise DataError(f"{path!r} has changed its size since the dataset was opened. Open it again.")
    if window is None:
        pixels = pixels[source.rows, source.columns]
    if mask_file:
        return _Stored(pixels, rasters.read(mask_file, source)[..., 0] > 0)
    return _Stored(pixels, rasters.read_validity(path, source) if header.has_mask_band else None)
