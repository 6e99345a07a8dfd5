"""What the values in a dataset's masks mean. One mask can be ambiguous, so all of them decide."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unidata.plugin import Array, listed, one_of, rasters

IGNORE = -100
"""Masks are stored as uint8 `class - IGNORE`, so that black padding is ignore."""
MOST_CLASSES = 150
MOST_VALUES = 4096

_COLOUR = 1 << 24  # a colour is this plus 0xRRGGBB; a grey is just its level
_SECOND = ((255, 255, 255), (0, 0, 255), (128, 128, 128), (0, 128, 0), (0, 255, 0), (128, 0, 0), (255, 0, 0))
_TABLES = {"0/1": {0: 0, 1: 1}, "boolean": {0: 0, 1: 1}, "0/255": {0: 0, 255: 1}, "1/2": {1: 0, 2: 1}}
_THRESHOLD = {level: int(level >= 128) for level in range(256)}
_NAMES = (*_TABLES, "threshold", "ids", "palette", "SECOND")


def key_of(value: Any) -> int:
    """A level or an (r, g, b) as one number."""
    if np.ndim(value) == 0:
        return int(value)
    red, green, blue = map(int, value)
    return red if red == green == blue else _COLOUR | red << 16 | green << 8 | blue


def value_of(key: int) -> Any:
    return (key >> 16 & 255, key >> 8 & 255, key & 255) if key >= _COLOUR else key


def keys_in(pixels: Array, lossy: bool) -> Array:
    """`key_of` for each pixel of `[height, width, bands]`. Alpha is left aside."""
    first = pixels[..., 0]
    if pixels.shape[2] < 3:
        if pixels.dtype.kind == "f" and (first % 1 != 0).any():
            raise ValueError("a mask must hold whole numbers, and this one has fractions or NaN")
        return (
            first.view(np.uint8)
            if pixels.dtype == bool
            else first
            if pixels.dtype.kind == "u"
            else first.astype(np.int64)
        )
    grey = (first == pixels[..., 1]) & (first == pixels[..., 2])
    if grey.all():
        return first
    red, green, blue = (pixels[..., band].astype(np.int32) for band in range(3))
    if lossy:  # JPEG tints a grey picture a little
        grey = np.ptp(pixels[..., :3], axis=2) < 48
    return np.where(grey, green, _COLOUR | red << 16 | green << 8 | blue)


def counted(keys: Array) -> dict[int, int]:
    if keys.dtype == np.uint8:  # most pixels are 0, and the others count much faster without them
        counts = np.bincount(others := keys[keys != 0], minlength=1)
        counts[0] = keys.size - len(others)
        return {key: count for key, count in enumerate(counts.tolist()) if count}
    return dict(zip(*(part.tolist() for part in np.unique(keys, return_counts=True)), strict=True))


class Census(NamedTuple):
    """One mask, and how often each key occurs in it."""

    path: str
    raster: rasters.Raster
    counts: dict[int, int]

    def coloured(self) -> dict[int, int]:
        """The counts with a palette's indices as their colours."""
        total: Counter[int] = Counter()
        for key, count in self.counts.items():
            total[_through(self.raster.palette, key)] += count
        return total


def _through(palette: list[list[int]] | None, key: int) -> int:
    return key_of(palette[key]) if palette and key < len(palette) else key


@dataclass(frozen=True)
class Encoding:
    name: str
    table: dict[int, int]
    """The class of each key."""
    by_colour: bool

    @property
    def classes(self) -> int:
        return max(2, max(self.table.values()) + 1)

    def describe(self) -> dict[str, Any]:
        shown = (
            {} if self.name == "threshold" else {str(value_of(key)): own for key, own in self.table.items()}
        )
        return {"encoding": self.name, "classes": shown or {"below 128": 0, "from 128": 1}}

    def zeros(self, mask: Census) -> int:
        """Its pixels of class 0."""
        counts = mask.coloured() if self.by_colour else mask.counts
        return sum(count for key, count in counts.items() if self.table[key] == 0)

    def misfit(self, path: str, keys: Any) -> ValueError:
        return ValueError(
            f"The mask {path!r} holds {listed(map(value_of, keys))}, which the encoding {self.name!r} does not "
            "have. Correct the mask, or state mask_encoding= and ignore_value=."
        )

    def decode(self, pixels: Array, raster: rasters.Raster, path: str) -> Array:
        """uint8 `[height, width, 1]` of `class - IGNORE`."""
        keys, palette = keys_in(pixels, raster.lossy), raster.palette if self.by_colour else None
        present = list(counted(keys))
        if strangers := [key for key in present if _through(palette, key) not in self.table]:
            raise self.misfit(path, strangers)
        stored = [self.table[_through(palette, key)] - IGNORE for key in present]
        if len(present) > 4:
            return np.array(stored, np.uint8)[np.searchsorted(present, keys)][..., None]
        decoded = np.zeros(keys.shape, np.uint8)
        for key, value in zip(present, stored, strict=True):
            decoded += (keys == key) * np.uint8(value)
        return decoded[..., None]


def encoding_of(masks: Sequence[Census], stated: Any, ignore_value: Any, semantic: bool = False) -> Encoding:
    """The stated encoding, or else the one that all the masks suggest. Each mask must fit it."""
    ignored = {} if ignore_value is None else {key_of(ignore_value): IGNORE}
    if isinstance(stated, Mapping):
        table = {key_of(value): int(own) for value, own in stated.items()}
        if not all(0 <= own < MOST_CLASSES or own == IGNORE for own in table.values()):
            raise ValueError(
                f"mask_encoding must map to classes from 0 to {MOST_CLASSES - 1}, or to {IGNORE}."
            )
        name, by_colour = "stated", any(np.ndim(value) for value in stated)
    else:
        one_of("mask_encoding", stated, (None, *_NAMES))
        colours = {key for mask in masks if mask.raster.palette for key in mask.coloured()}
        # Black and white go by their looks, whatever their indices, unless two indices look alike.
        pictured = colours <= {0, 255} and all(len(mask.coloured()) == len(mask.counts) for mask in masks)
        by_colour = stated in ("0/255", "threshold", "SECOND") or (stated is None and pictured)
        each = [mask.coloured() if by_colour else mask.counts for mask in masks]
        total: Counter[int] = Counter()
        for counts in each:
            total.update({key: count for key, count in counts.items() if key not in ignored})
        name = stated or _inferred(masks, each, total, bool(ignored), semantic)
        table = _table(name, sorted(total))
    encoding = Encoding(name, table | ignored, by_colour)
    for mask in masks:
        if strangers := [
            key for key in (mask.coloured() if by_colour else mask.counts) if key not in encoding.table
        ]:
            raise encoding.misfit(mask.path, strangers)
    return encoding


def _table(name: str, keys: list[int]) -> dict[int, int]:
    if name in ("ids", "palette", "0/1, 255 ignored"):
        ignored = {key: IGNORE for key in keys if key in (255, -1, IGNORE)}
        return {key: key for key in (0, *keys) if 0 <= key < MOST_CLASSES} | ignored
    if name == "SECOND":
        return {key_of(colour): own for own, colour in enumerate(_SECOND)}
    if name in ("two values", "colours"):  # black is unchanged, or white if there is no black
        order = sorted(keys, key=lambda key: (key != 0, key != 255, key))
        return {key: own for own, key in enumerate(order)}
    return _THRESHOLD if name == "threshold" else _TABLES[name]


def _inferred(
    masks: Sequence[Census],
    each: list[dict[int, int]],
    total: Counter[int],
    told_ignore: bool,
    semantic: bool,
) -> str:
    keys = set(total)

    def doubt(reason: str) -> ValueError:
        odd = next(
            (mask for mask, counts in zip(masks, each, strict=True) if set(counts) - {0, 255}), masks[0]
        )
        return ValueError(
            f"The masks hold {listed(map(value_of, sorted(keys)), 8)}, and {reason}; see {odd.path!r}. "
            f"State mask_encoding= ({', '.join(_NAMES)}, or a dict of classes by value) and ignore_value=."
        )

    if max(keys, default=0) >= _COLOUR:
        if semantic and keys <= set(map(key_of, _SECOND)):
            return "SECOND"
        if len(keys) > 32 or not keys & {0, 255}:
            raise doubt("their colours fit no known legend")
        return "colours"
    if keys <= {0, 255}:
        return "0/255"
    between = sum(count for key, count in total.items() if 16 <= key < 240)
    smeared = len(keys) > 8 and 240 <= max(keys) <= 255 and any(200 < key < 255 for key in keys)
    if any(mask.raster.lossy for mask in masks) or smeared:
        exact = [counts for mask, counts in zip(masks, each, strict=True) if not mask.raster.lossy]
        greys = len(exact) == len(masks) and between > sum(
            count for key, count in total.items() if key >= 240
        )
        if (
            max(keys) < 128
            or 2 * between > total.total()
            or greys
            or any(0 < max(own, default=0) < 16 for own in exact)
        ):
            raise doubt("they are not all black and white")
        return "threshold"
    if keys == {1}:
        raise doubt("that could mean all changed or none")
    if keys <= {0, 1} or keys == {1, 2} or keys == {2}:
        return "0/1" if keys <= {0, 1} else "1/2"
    if len(keys) == 2 and 0 in keys and max(keys) >= 100:
        return "two values"
    if not all(key < 100 or key == 255 for key in keys):
        raise doubt("these are neither class ids nor black and white")
    if 255 in keys and not told_ignore:
        together = any(255 in counts and set(counts) - {0, 255} for counts in each)
        if not together or 50 * (total.total() - total[0] - total[255]) < total[255]:
            raise doubt("255 could mean change or ignore")
    return "0/1, 255 ignored" if keys <= {0, 1, 255} else "ids"
