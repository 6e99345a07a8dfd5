"""`Encoding`: the class that each value of a mask stands for.

A value is a grey level or an (r, g, b) colour. Its *key* is one whole number, so that both fit in one table.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from unidata.plugin import Array, DataError, JsonObject, listed, rasters

type Value = int | Sequence[int] | None
type Palette = list[list[int]] | None

IGNORE = -100
"""The class that losses ignore by default."""
STORED_ZERO = -IGNORE
"""Masks are stored as uint8 `class + STORED_ZERO`, so that black padding is ignore."""
MOST_CLASSES = 150
"""So many fit into a byte above `STORED_ZERO`."""

BLACK = 0
WHITE = 255
MID_GREY = 128
FIRST_COLOUR = 1 << 24
"""The key of a colour is this plus 0xRRGGBB. That of a grey is its level."""
NO_VALUE = -(1 << 40)
"""The key of NaN and of a masked pixel, whose value is None. It is ignore unless a table gives it a class."""
MISSING_FROM = 1e30
"""GDAL marks missing pixels with the lowest float, and no measurement is so large."""

_MOST_MASK_BANDS = 4  # a colour and alpha
_MOST_JPEG_TINT = 48  # JPEG moves the channels of a grey pixel apart by less than this
_UNKNOWN = 255  # above every stored class


def key_of(value: Value) -> int:
    """A level or an (r, g, b) as one number."""
    if value is None:
        return NO_VALUE
    numbers = [int(number) for number in np.ravel(value)]
    if np.ndim(value) == 0:
        return numbers[0]
    red, green, blue = numbers
    if red == green == blue:
        return red
    return FIRST_COLOUR | red << 16 | green << 8 | blue


def value_of(key: int) -> Value:
    """The level or the (r, g, b) that a key stands for."""
    if key < FIRST_COLOUR:
        return None if key == NO_VALUE else key
    return channels_of(key)


def channels_of(key: int) -> tuple[int, int, int]:
    """The red, green and blue of a colour's key."""
    return key >> 16 & 255, key >> 8 & 255, key & 255


def through_palette(palette: Palette, key: int) -> int:
    """The key of a palette index's colour. Without a palette, it is the key itself."""
    if palette and 0 <= key < len(palette):
        return key_of(palette[key])
    return key


def keys_in(pixels: Array, lossy: bool) -> Array:
    """The key of each pixel of `[height, width, bands]`. Alpha is left aside."""
    if pixels.shape[2] > _MOST_MASK_BANDS:
        raise DataError(
            f"a mask has one band or a colour, and this one has {pixels.shape[2]} bands. If each is a class, save "
            "their argmax instead"
        )
    first = pixels[..., 0]
    if pixels.shape[2] < 3:
        return _whole_numbers(first)
    is_grey = (first == pixels[..., 1]) & (first == pixels[..., 2])
    if is_grey.all():
        return first
    if lossy:
        is_grey = np.ptp(pixels[..., :3], axis=2) < _MOST_JPEG_TINT
    red, green, blue = (pixels[..., band].astype(np.int32) for band in range(3))
    return np.where(is_grey, green, FIRST_COLOUR | red << 16 | green << 8 | blue)


def _whole_numbers(levels: Array) -> Array:
    if levels.dtype == bool:
        return levels.view(np.uint8)
    if levels.dtype.kind == "u":
        return levels
    if levels.dtype.kind == "f":
        levels = np.where(np.abs(levels) < np.float64(MISSING_FROM), levels, np.float64(NO_VALUE))
        if (levels % 1 != 0).any():
            raise DataError("a mask must hold whole numbers, and this one has fractions")
    return levels.astype(np.int64)


def counted(keys: Array) -> dict[int, int]:
    """How often each key occurs, in the order of the keys."""
    if keys.dtype != np.uint8:
        distinct, counts = np.unique(keys, return_counts=True)
        return dict(zip(distinct.tolist(), counts.tolist(), strict=True))
    others = keys[keys != 0]  # most pixels are 0, and the others count much faster without them
    counts = np.bincount(others, minlength=1)
    counts[0] = keys.size - len(others)
    return {key: count for key, count in enumerate(counts.tolist()) if count}


@dataclass(frozen=True)
class Encoding:
    """How masks, or label maps, are decoded."""

    name: str
    table: dict[int, int]
    """The class of each key."""
    by_colour: bool
    """Whether a mask with a palette goes by its colours rather than by its indices."""

    @property
    def num_classes(self) -> int:
        """There are at least two, also where nothing changed."""
        return max(2, max(self.table.values()) + 1)

    def describe(self) -> JsonObject:
        """What `info` shows. A dataset's identity holds it too, so it must stay as it is."""
        if self.name == "threshold":
            return {"encoding": self.name, "classes": {"below 128": 0, "from 128": 1}}
        if self.name == "inverted":
            return {"encoding": self.name, "classes": {"below 128": 1, "from 128": 0}}
        return {"encoding": self.name, "classes": self.classes_by_value()}

    def classes_by_value(self) -> dict[str, int]:
        """The table as JSON holds it, under text such as "255", "None" or "(0, 128, 0)"."""
        return {str(value_of(key)): class_id for key, class_id in self.table.items()}

    def table_keys(self, stored_keys: Iterable[int], palette: Palette) -> list[int]:
        """The keys under which the table has what a file stores."""
        if palette and self.by_colour:
            return [through_palette(palette, key) for key in stored_keys]
        return list(stored_keys)

    def require_known(self, keys: Iterable[int], path: str) -> None:
        """Raise ValueError if the table lacks one of the keys of the mask at `path`."""
        unknown = [value_of(key) for key in keys if key not in self.table]
        if unknown:
            raise DataError(
                f"The mask {path!r} holds {listed(unknown)}, which the encoding {self.name!r} does not "
                "have. Correct the mask, or state mask_encoding= and ignore_value=."
            )

    def decode(self, pixels: Array, is_valid: Array | None, header: rasters.Raster, path: str) -> Array:
        """The classes of a mask's pixels, as uint8 `[height, width, 1]` of `class + STORED_ZERO`."""
        keys = keys_in(pixels, header.lossy)
        if is_valid is not None:
            keys = np.where(is_valid, keys, np.int64(NO_VALUE))
        if keys.dtype == np.uint8 and not header.palette:  # the usual mask needs only one look-up
            looked_up = cv2.LUT(np.ascontiguousarray(keys), self._by_level(header.nodata))
            if looked_up.max() != _UNKNOWN:
                return looked_up[..., None]
        present = list(counted(keys))
        gaps = (header.nodata,) if NO_VALUE in self.table else (header.nodata, NO_VALUE)
        with_a_value = [key for key in present if key not in gaps]
        table_keys = self.table_keys(with_a_value, header.palette)
        self.require_known(table_keys, path)
        classes = {
            key: self.table[table_key] for key, table_key in zip(with_a_value, table_keys, strict=True)
        }
        stored = [classes.get(key, IGNORE) + STORED_ZERO for key in present]
        return np.array(stored, np.uint8)[np.searchsorted(present, keys)][..., None]

    def _by_level(self, nodata: float | None) -> Array:
        """What is stored for each of the 256 levels."""
        stored = np.full(WHITE + 1, _UNKNOWN, np.uint8)
        classes = self.table if nodata is None else self.table | {int(nodata): IGNORE}
        for key, class_id in classes.items():
            if BLACK <= key <= WHITE:
                stored[key] = class_id + STORED_ZERO
        return stored
