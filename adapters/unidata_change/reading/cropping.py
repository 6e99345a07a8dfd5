"""`random_crop`: moving training tiles at random, but never onto pixels that training must not see."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from unidata.plugin import Array, Context, Indices
from unidata_change.opening.index import Index
from unidata_change.opening.tiles import Region, Tiles


class RandomCrop:
    """Moves each tile by up to half a stride. A tile that would touch a held-out pixel stays where it is.

    A selection does not know which of the tiles that it dropped were held out. So in a pair that has lost
    tiles, a tile moves only over pixels that tiles of train cover.
    """

    def __init__(self, index: Index, splits: Mapping[str, Indices]) -> None:
        self._grounds = index.grounds
        self._pair_sizes = np.array(index.pair_sizes())
        self._reaches = np.array([source.stride for source, _ in index.located_pairs()]) // 2
        self._is_partial = index.partial_pairs()

        nothing = np.arange(0)
        train = splits.get("train", nothing) if splits else np.arange(len(index.tiles))
        held_out = np.concatenate([splits.get("validation", nothing), splits.get("test", nothing)])
        ground_of_tile = index.grounds[index.tiles.pairs]
        beside_train = held_out[np.isin(ground_of_tile[held_out], ground_of_tile[train])]
        self._held_out = Region(index.on_ground(beside_train)) if len(beside_train) else None
        self._train = Region(index.on_ground(train)) if self._is_partial.any() else None

    def __call__(self, tiles: Tiles, context: Context) -> Tiles:
        reaches = self._reaches[tiles.pairs]
        lowest = np.maximum(tiles.corners - reaches, 0)
        highest = np.minimum(tiles.corners + reaches, self._pair_sizes[tiles.pairs] - tiles.sizes)
        corners = (lowest + context.random("corner", 2) * (highest - lowest + 1)).astype(np.int64)
        must_stay = self._is_forbidden(replace(tiles, corners=corners))
        corners[must_stay] = tiles.corners[must_stay]
        return replace(tiles, corners=corners)

    def _is_forbidden(self, moved: Tiles) -> Array:
        on_ground = moved.renumbered(self._grounds)
        is_forbidden = np.zeros(len(moved), bool)
        if self._held_out is not None:
            is_forbidden |= self._held_out.touches(on_ground)
        if self._train is not None:
            is_forbidden |= self._is_partial[moved.pairs] & ~self._train.contains(on_ground)
        return is_forbidden
