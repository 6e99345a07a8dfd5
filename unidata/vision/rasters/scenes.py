"""The header and the windows of a TIFF or a JPEG 2000 file, through rasterio."""

import math
from typing import TYPE_CHECKING

import numpy as np

from unidata.support.errors import DataError
from unidata.support.probes import evenly_spaced
from unidata.support.types import Array
from unidata.vision import decode
from unidata.vision.rasters import gdal, stacks
from unidata.vision.rasters.grids import Grid
from unidata.vision.rasters.header import Raster
from unidata.vision.rasters.windows import Window
from unidata.vision.resizing import Size

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

MOST_SCENE_PIXELS = 1 << 34
MOST_BANDS = 512
_MOST_BLOCK_VALUES = 8 * decode.MOST_PIXELS
_WHOLE_UP_TO = 1 << 24  # pixels; a larger scene is read in blocks
_BLOCK_SIDE = 256
_STRIP_BLOCK_ROWS = 64  # fewer, as such a block is as wide as the scene
_ROWS_SAMPLED_FOR_ALPHA = 16
_MOST_HALF_TRANSPARENT_SHARE = 0.1  # an orthophoto's blended border; a band of measurements has far more


def probe(path: str, driver: str) -> Raster:
    with gdal.opened(path, driver, with_grid=True) as scene:
        if scene.height * scene.width > MOST_SCENE_PIXELS or scene.count > MOST_BANDS:
            raise DataError(f"it is above the limit of {MOST_SCENE_PIXELS:,} pixels or {MOST_BANDS} bands")
        if "complex" in scene.dtypes[0]:
            raise DataError("its values are complex; save their amplitude instead")
        if scene.subdatasets and (stack := stacks.probe(path)):
            return stack
        block = _block_of(scene, is_mapped=not gdal.is_stored(path))
        if math.prod(block) * scene.count > _MOST_BLOCK_VALUES:
            raise DataError("it is compressed in pieces too large to read by window; save it as a tiled TIFF")
        return Raster(
            height=scene.height,
            width=scene.width,
            bands=scene.count,
            dtype="bool" if _bits(scene) == 1 else scene.dtypes[0],
            block=block,
            alpha=_has_alpha(scene),
            lossy="JPEG" in _structure(scene).get("COMPRESSION", "") and driver == "GTiff",
            palette=_palette(scene),
            grid=Grid.of(Grid.name_of(scene.crs), scene.transform),
            nodata=scene.nodata,
            has_mask_band=[flag.name for flag in scene.mask_flag_enums[0]] == ["per_dataset"],
            is_seekable=True,
            band_names=_band_names(scene),
            scaling=_scaling(scene),
        )


def read(path: str, driver: str, window: Window | None) -> Array:
    with gdal.opened(path, driver) as scene:
        if window is None and scene.subdatasets and stacks.probe(path):
            return stacks.read(path)
        window = _checked(window, scene)
        pixels = np.empty((*window.size, scene.count), scene.dtypes[0])
        scene.read(window=_ranges(window), out=pixels.transpose(2, 0, 1))
        _, chunk_width = scene.block_shapes[0]
        gdal.count_decoded(
            pixels.nbytes * (math.ceil(chunk_width / window.width) if scene.compression else 1)
        )
        return pixels


def read_validity(path: str, driver: str, window: Window | None) -> Array:
    with gdal.opened(path, driver) as scene:
        return np.asarray(scene.read_masks(1, window=_ranges(_checked(window, scene))) > 0)


def _checked(window: Window | None, scene: "DatasetReader") -> Window:
    """rasterio would stretch what there is of a window that reaches outside."""
    whole = Window(0, 0, scene.height, scene.width)
    if window and window.within(whole) != window:
        raise DataError("it has become smaller since the dataset was opened")
    return window or whole


def _ranges(window: Window) -> tuple[tuple[int, int], tuple[int, int]]:
    return (window.top, window.top + window.height), (window.left, window.left + window.width)


def _structure(scene: "DatasetReader") -> dict[str, str]:
    return dict(scene.tags(ns="IMAGE_STRUCTURE"))


def _bits(scene: "DatasetReader") -> int:
    return int(scene.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", 8 * np.dtype(scene.dtypes[0]).itemsize))


def _band_names(scene: "DatasetReader") -> list[str] | None:
    names = list(scene.descriptions)
    return names if all(names) and len(set(names)) == len(names) else None


def _scaling(scene: "DatasetReader") -> str:
    if set(scene.scales) == {1} and set(scene.offsets) == {0}:
        return ""
    return f"scales {list(scene.scales)}, offsets {list(scene.offsets)}"


def _palette(scene: "DatasetReader") -> list[list[int]] | None:
    """GDAL also makes one up for images of one bit, and for inverted ones."""
    if scene.colorinterp[0].name != "palette" or "MINISWHITE" in _structure(scene):
        return None
    colours = [[red, green, blue] for red, green, blue, _ in scene.colormap(1).values()]
    return None if colours == [[0, 0, 0], [255, 255, 255]] else colours


def _has_alpha(scene: "DatasetReader") -> bool:
    """GDAL calls any fourth 8-bit band alpha, also the near infrared of aerial photos. So its values decide."""
    if scene.count == 1 or scene.colorinterp[-1].name != "alpha" or np.dtype(scene.dtypes[0]).kind != "u":
        return False
    rows = evenly_spaced(scene.height, _ROWS_SAMPLED_FOR_ALPHA)
    length = min(scene.width, _BLOCK_SIDE)
    lefts = np.linspace(0, scene.width - length, len(rows), dtype=int)
    windows = [Window(row, left, 1, length) for row, left in zip(rows.tolist(), lefts.tolist(), strict=True)]
    values = np.concatenate([scene.read(scene.count, window=_ranges(window)) for window in windows])
    is_clear_or_opaque = np.isin(values, [0, 255, np.iinfo(values.dtype).max])
    return bool(1 - is_clear_or_opaque.mean() <= _MOST_HALF_TRANSPARENT_SHARE)


def _block_of(scene: "DatasetReader", is_mapped: bool) -> Size:
    """A whole number of the file's own strips or tiles, so that none is decoded for two blocks."""
    if scene.height * scene.width <= _WHOLE_UP_TO:
        return scene.height, scene.width
    rows, columns = scene.block_shapes[0]
    is_striped = columns >= scene.width
    is_plain = scene.driver == "GTiff" and not scene.compression
    if is_plain and is_striped and is_mapped and _bits(scene) % 8 == 0:
        return _BLOCK_SIDE, _BLOCK_SIDE
    is_one_strip = scene.driver == "GTiff" and not scene.get_tag_item("BLOCK_OFFSET_0_1", "TIFF", bidx=1)
    if is_striped and rows == 1 and is_one_strip and not is_plain:
        # GDAL shows it as rows, but cannot skip any.
        return scene.height, scene.width
    least_rows = _STRIP_BLOCK_ROWS if is_striped else _BLOCK_SIDE
    return math.ceil(least_rows / rows) * rows, math.ceil(_BLOCK_SIDE / columns) * columns
