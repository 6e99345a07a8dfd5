"""One role of all the pairs, such as `before` or `mask`, read by window through the cache."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from unidata.plugin import Array, Cache, Indices, Records, files, listed, rasters, vision
from unidata_change.masks import Encoding
from unidata_change.pairs import Files, band_name

Window: TypeAlias = tuple[int, int, int, int]
"""Top, left, height and width."""

_MOST_RECENT_BYTES = 96 << 20


class Picture(NamedTuple):
    paths: Files
    headers: tuple[rasters.Raster, ...]
    size: tuple[int, int]
    block: tuple[int, int]

    @classmethod
    def of(cls, paths: Files, found: tuple[rasters.Raster, ...], size: tuple[int, int]) -> "Picture":
        windowed = all((raster.height, raster.width) == size != raster.block for raster in found)
        return cls(paths, found, size, found[0].block if windowed else size)

    def pixels(self, number: int, window: Window) -> Array:
        """Of one of its files, as stored."""
        path, raster = self.paths[number], self.headers[number]
        whole = self.block == self.size
        pixels = rasters.read(path, None if whole else window)
        if pixels.shape[:2] != ((raster.height, raster.width) if whole else window[2:]):
            raise ValueError(f"{path!r} has changed its size since the dataset was opened. Open it again.")
        return pixels


@dataclass(frozen=True)
class Bands:
    """Decodes the chosen bands of a date, in the dataset's dtype."""

    chosen: tuple[int, ...]
    dtype: str
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, pictures: Sequence[Picture], wanted: Sequence[int | str] | None) -> "Bands":
        kinds = {_kind(picture): picture.paths[0] for picture in reversed(pictures)}
        if len(kinds) > 1:
            mixed = " and ".join(
                f"{path!r} has {count} of {dtype}" for (count, dtype, _), path in list(kinds.items())[:3]
            )
            raise ValueError(f"The images differ in their bands: {mixed}. Make one dataset for each sensor.")
        ((count, dtype, names),) = kinds
        most = count + all(picture.headers[0].alpha for picture in pictures)
        choices: list[int | str] = [*range(most), *(names or ())]
        if wanted is not None and (not wanted or any(band not in choices for band in wanted)):
            raise ValueError(f"bands={list(wanted)} is not valid: choose from {listed(choices, 40)}.")
        chosen = tuple(choices.index(band) % most for band in wanted or range(count))
        return cls(chosen, dtype, names and tuple(names[band] for band in chosen))

    def __call__(self, picture: Picture, window: Window) -> Array:
        if len(picture.paths) > 1:
            planes = (self._typed(picture.pixels(band, window)[..., :1]) for band in self.chosen)
            return np.concatenate([vision.resize(plane, window[2:], "bilinear") for plane in planes], axis=2)
        pixels = picture.pixels(0, window)
        if palette := picture.headers[0].palette:
            pixels = np.array(palette, np.uint8).take(pixels[..., 0], axis=0, mode="clip")
        return self._typed(
            pixels if self.chosen == tuple(range(pixels.shape[2])) else pixels[..., self.chosen]
        )

    def _typed(self, pixels: Array) -> Array:
        pixels = pixels.astype(self.dtype, copy=False)
        # GDAL marks missing pixels with the lowest float.
        return (
            np.where(np.abs(pixels) < 1e30, pixels, np.float32("nan")) if self.dtype == "float32" else pixels
        )


def _kind(picture: Picture) -> tuple[int, str, tuple[str, ...] | None]:
    first, dtypes = picture.headers[0], {raster.dtype for raster in picture.headers}
    dtype = dtypes.pop() if dtypes in ({"uint8"}, {"uint16"}) else "float32"
    if len(picture.paths) > 1:
        return len(picture.paths), dtype, tuple(str(band_name(path)) for path in picture.paths)
    return 3 if first.palette else first.bands - first.alpha, dtype, None


@dataclass(frozen=True)
class Classes:
    """Decodes a mask or a label map."""

    encoding: Encoding
    dtype: str = "uint8"

    def __call__(self, picture: Picture, window: Window) -> Array:
        return self.encoding.decode(picture.pixels(0, window), picture.headers[0], picture.paths[0])


class Layer:
    """A picture is cached whole, or in blocks if it is very large. A pair with none reads as zeros."""

    def __init__(
        self, pictures: Sequence[Picture | None], decode: Bands | Classes, cache: Cache | None
    ) -> None:
        self.pictures, self.decode = pictures, decode
        counts = [math.prod(map(math.ceil, np.divide(p.size, p.block))) if p else 0 for p in pictures]
        self._first_slot = np.append(0, np.cumsum(counts))
        self._pair_of = np.repeat(np.arange(len(pictures)), counts)
        self._whole = max(counts) <= 1
        key = cache and (
            [p and (p.paths, p.block) for p in pictures],
            decode,
            rasters.VERSIONS,
            vision.RESIZER_VERSION,
        )
        at_once = files.requests_at_once(next(filter(None, pictures)).paths[0])
        self._records = Records(cache, "change", key, len(self._pair_of), decode.dtype, at_once)
        self._recent = _Recent()

    def read(self, pairs: list[int], windows: list[Window]) -> list[Array]:
        """Each pair's window, which must lie inside its picture. They may be read-only views."""
        if not self._whole:  # one at a time, as the blocks under a window can be far larger than it
            return [self._assembled(pair, window) for pair, window in zip(pairs, windows, strict=True)]
        present = list(dict.fromkeys(pair for pair in pairs if self.pictures[pair]))
        tiled = any(
            (p := self.pictures[pair]) and p.size != w[2:] for pair, w in zip(pairs, windows, strict=True)
        )
        scenes = dict(
            zip(present, self._fetch(self._first_slot[present], tiled) if present else (), strict=True)
        )
        return [
            scenes[pair][top : top + height, left : left + width]
            if pair in scenes
            else np.zeros((height, width, 1), np.uint8)
            for pair, (top, left, height, width) in zip(pairs, windows, strict=True)
        ]

    def _assembled(self, pair: int, window: Window) -> Array:
        top, left, height, width = window
        if (picture := self.pictures[pair]) is None:
            return np.zeros((height, width, 1), np.uint8)
        rows, columns = picture.block
        across, out = math.ceil(picture.size[1] / columns), None
        for row in range(top // rows, (top + height - 1) // rows + 1):
            span = np.arange(left // columns, (left + width - 1) // columns + 1)
            for column, block in zip(
                span.tolist(), self._fetch(self._first_slot[pair] + row * across + span, True), strict=True
            ):
                out = np.empty((height, width, block.shape[2]), block.dtype) if out is None else out
                rasters.paste(block, row * rows - top, column * columns - left, out)
        return np.asarray(out)

    def _fetch(self, slots: Indices, shared: bool) -> Any:
        """`shared` says that other tiles need these blocks too, so it pays to keep them a while."""
        return self._records.fetch(slots, self._stamps, self._produce_once if shared else self._produce)

    def _picture(self, slot: int) -> Picture:
        return self.pictures[self._pair_of[slot]]  # type: ignore[no-any-return]

    def _stamps(self, slots: Indices) -> Array:
        return np.array([hash(tuple(map(files.stamp, self._picture(slot).paths))) for slot in slots.tolist()])

    def _produce_once(self, slot: int) -> Array:
        return self._recent.get((slot, *self._stamps(np.array([slot]))), partial(self._produce, slot))

    def _produce(self, slot: int) -> Array:
        picture = self._picture(slot)
        (height, width), (rows, columns) = picture.size, picture.block
        row, column = divmod(slot - int(self._first_slot[self._pair_of[slot]]), math.ceil(width / columns))
        top, left = row * rows, column * columns
        return self.decode(picture, (top, left, min(rows, height - top), min(columns, width - left)))


class _Recent:
    """The last blocks decoded, for when the cache is off or full."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[Any, Array] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Any, make: Callable[[], Array]) -> Array:
        if (block := self._blocks.get(key)) is None:
            block = make()
            if self._lock.acquire(blocking=False):  # never waited for, so a fork cannot leave it stuck
                self._blocks[key] = block
                while len(self._blocks) > 1 and len(self._blocks) * block.nbytes > _MOST_RECENT_BYTES:
                    self._blocks.popitem(last=False)
                self._lock.release()
        return block
