"""From samples to their stored pixels: the tiles themselves, or in training perhaps crops in their place."""

from collections.abc import Mapping

import numpy as np

from unidata.plugin import Array, Context, DataError, Indices
from unidata_change.opening.index import Index
from unidata_change.opening.tiles import Tiles
from unidata_change.options import ChangeOptions
from unidata_change.reading.cropping import Bounds, FreeCrop, NearbyCrop
from unidata_change.reading.pixels import ImagesByRole, PixelReader


class SampleReader:
    """Reads samples for one split and one set of options."""

    def __init__(
        self,
        index: Index,
        pixels: PixelReader,
        options: ChangeOptions,
        splits: Mapping[str, Indices],
        has_cache: bool,
    ) -> None:
        self._tiles = index.tiles
        self._pixels = pixels
        self._at_random = pixels if has_cache else PixelReader(index, None, is_read_at_random=True)
        self._crop: NearbyCrop | FreeCrop | None = None
        if options.random_crop == "anywhere":
            self._crop = FreeCrop(index, Bounds(index, splits), pixels, options.rotation_of_the_pair)
        elif options.random_crop:
            self._crop = NearbyCrop(index, Bounds(index, splits))

    def __call__(self, indices: Indices, context: Context) -> tuple[ImagesByRole, list[Array | None]]:
        """The images, and the `turns` of `Crops`."""
        tiles = self._tiles.take(indices)
        if not context.training or self._crop is None:
            return self._pixels.read(tiles), [None] * len(tiles)
        windows, turns = self._crop(tiles, context)
        images = self._at_random.read(windows)
        if self._pixels.may_have_gaps:  # a crop that fell into a gap gives way to its tile
            for row in np.flatnonzero(self._pixels.are_empty(windows, images)).tolist():
                turns[row] = None
                for role, (image,) in self._pixels.read(tiles.take(np.array([row]))).items():
                    images[role][row] = image
        return images, turns


class Emptiness:
    """Which tiles have nothing valid. Each is looked at once, whatever splits follow."""

    def __init__(self, tiles: Tiles) -> None:
        self._tiles = tiles
        self._is_known = np.zeros(len(tiles), bool)
        self._is_empty = np.zeros(len(tiles), bool)

    def others(self, indices: Indices, pixels: PixelReader) -> Indices:
        """Those of the samples that are not empty."""
        unknown = indices[~self._is_known[indices]]
        if len(unknown):
            self._is_empty[unknown] = pixels.have_nothing_valid(self._tiles.take(unknown))
            self._is_known[unknown] = True
        if self._is_empty[indices].all():
            raise DataError(
                "No tile to train on has a valid pixel. Check nodata=, leave out an empty band with bands=, or split "
                "otherwise."
            )
        return indices[~self._is_empty[indices]]
