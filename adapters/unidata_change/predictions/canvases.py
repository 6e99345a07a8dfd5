"""The blocks of a scene that still wait for tiles. Beyond a limit, those that have waited longest go to a file."""

import os
import tempfile
from collections import OrderedDict
from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from unidata.plugin import Array, rasters

_MOST_BYTES_IN_MEMORY = 128 << 20


class _Canvas(NamedTuple):
    """One block's predictions so far. A tile counts the more at a pixel, the deeper inside it that lies."""

    values: Array
    weights: Array

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.weights.nbytes

    def add(self, block: rasters.Window, prediction: Array, tile: rasters.Window) -> None:
        common = tile.within(block)
        in_block, in_tile = common.counted_from(block), common.counted_from(tile)
        prediction = prediction[..., in_tile.rows, in_tile.columns]
        values = self.values[..., in_block.rows, in_block.columns]
        weights = self.weights[in_block.rows, in_block.columns]
        depths = np.outer(_depths(tile.height)[in_tile.rows], _depths(tile.width)[in_tile.columns])
        if not weights.any():
            values[...] = prediction
            weights[...] = depths
        elif values.dtype.kind == "f":
            # A running mean, so that tiles which agree give back exactly their value.
            weights += depths
            values += (prediction - values) * (depths / weights)
        else:
            np.copyto(values, prediction, where=depths > weights)
            np.maximum(weights, depths, out=weights)


@lru_cache(maxsize=64)
def _depths(length: int) -> Array:
    """How far each pixel of a row lies from the nearer end, such as 1, 2, 3, 2, 1."""
    rising = np.arange(1, length + 1, dtype=np.float32)
    return np.minimum(rising, rising[::-1])


class Canvases[Key: Hashable]:
    """A canvas for each key. The file lies in `scratch`, or else in the system's temporary folder."""

    def __init__(self, scratch: Path | None) -> None:
        self._scratch = scratch
        self._in_memory: OrderedDict[Key, _Canvas] = OrderedDict()
        self._bytes_in_memory = 0
        self._file: IO[bytes] | None = None
        self._offsets: dict[Key, int] = {}

    def add(self, key: Key, block: rasters.Window, prediction: Array, tile: rasters.Window) -> None:
        """Blend the part of a tile's prediction that lies in a block into that block's canvas."""
        canvas = self._taken(key)
        if canvas is None:
            values = np.zeros((*prediction.shape[:-2], *block.size), prediction.dtype)
            canvas = _Canvas(values, np.zeros(block.size, np.float32))
        canvas.add(block, prediction, tile)
        self._in_memory[key] = canvas
        self._bytes_in_memory += canvas.nbytes
        while self._bytes_in_memory > _MOST_BYTES_IN_MEMORY and len(self._in_memory) > 1:
            self._put_away(next(iter(self._in_memory)))

    def finished(self, key: Key) -> tuple[Array, Array]:
        """The values of a block, and which of its pixels any tile covered. It is then forgotten."""
        canvas = self._taken(key)
        assert canvas is not None
        self._offsets.pop(key, None)
        return canvas.values, canvas.weights > 0

    def unfinished(self) -> list[Key]:
        return list({**self._offsets, **self._in_memory})

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _taken(self, key: Key) -> _Canvas | None:
        if key in self._in_memory:
            canvas = self._in_memory.pop(key)
            self._bytes_in_memory -= canvas.nbytes
            return canvas
        if self._file is None or key not in self._offsets:
            return None
        self._file.seek(self._offsets[key])
        return _Canvas(values=np.load(self._file), weights=np.load(self._file))

    def _put_away(self, key: Key) -> None:
        """A block keeps its place in the file, so the file is never larger than all the blocks."""
        canvas = self._taken(key)
        assert canvas is not None
        self._file = self._file or tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
        end = self._file.seek(0, os.SEEK_END)
        self._file.seek(self._offsets.setdefault(key, end))
        for array in canvas:
            np.save(self._file, array)
