"""`random_crop`: moving training tiles at random, but never onto pixels that training must not see."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Context, Indices, vision
from unidata_change.opening.index import Index
from unidata_change.opening.tiles import Region, Tiles
from unidata_change.reading.pixels import PixelReader

_DRAWS = 11  # Open-CD draws a crop, and again up to ten times
_MOST_OF_ONE_CLASS = 0.75
_SAMPLED_EVERY = 4  # pixels each way, when the classes of a crop are counted


class Crops(NamedTuple):
    """The windows to read for some samples."""

    tiles: Tiles
    turns: list[Array | None]
    """For each window that is not the crop itself, the matrix of `warp_affine` that makes the crop of it."""


class Bounds:
    """Where training may not look: at held-out ground.

    A selection does not know which of the tiles that it dropped were held out. So in a pair that has lost
    tiles, it may look only at pixels that tiles of train cover.
    """

    def __init__(self, index: Index, splits: Mapping[str, Indices]) -> None:
        self._index = index
        self._is_partial = index.partial_pairs()

        nothing = np.arange(0)
        train = splits.get("train", nothing) if splits else np.arange(len(index.tiles))
        held_out = np.concatenate([splits.get("validation", nothing), splits.get("test", nothing)])
        site_of_tile = index.sites.of_pair[index.tiles.pairs]
        beside_train = index.tiles.take(held_out[np.isin(site_of_tile[held_out], site_of_tile[train])])
        self._held_out = Region(index.sites.on_site(beside_train)) if len(beside_train) else None
        self._train = Region(index.on_ground(train)) if self._is_partial.any() else None

    def forbid(self, windows: Tiles) -> Array:
        """Whether each window has a pixel out of bounds."""
        is_forbidden = np.zeros(len(windows), bool)
        if self._held_out is not None:
            is_forbidden |= self._held_out.touches(self._index.sites.on_site(windows))
        if self._train is not None:
            is_covered = self._train.contains(windows.renumbered(self._index.grounds))
            is_forbidden |= self._is_partial[windows.pairs] & ~is_covered
        return is_forbidden


class NearbyCrop:
    """Moves each tile by up to half a stride. A tile that would be out of bounds stays where it is."""

    def __init__(self, index: Index, bounds: Bounds) -> None:
        self._bounds = bounds
        self._pair_sizes = np.array(index.pair_sizes())
        self._reaches = np.array([source.stride for source, _ in index.located_pairs()]) // 2

    def __call__(self, tiles: Tiles, context: Context) -> Crops:
        reaches = self._reaches[tiles.pairs]
        lowest = np.maximum(tiles.corners - reaches, 0)
        highest = np.minimum(tiles.corners + reaches, self._pair_sizes[tiles.pairs] - tiles.sizes)
        corners = (lowest + context.random("corner", 2) * (highest - lowest + 1)).astype(np.int64)
        must_stay = self._bounds.forbid(replace(tiles, corners=corners))
        corners[must_stay] = tiles.corners[must_stay]
        return Crops(replace(tiles, corners=corners), [None] * len(tiles))


class FreeCrop:
    """Crops anywhere in the tile's pair, and draws again while one class covers three quarters of the crop.

    A `rotation` turns the pair under the crop, so its corners show real pixels. If every draw is out of bounds,
    the tile is taken as it is.
    """

    def __init__(
        self, index: Index, bounds: Bounds, pixels: PixelReader, rotation: vision.Rotate | None
    ) -> None:
        assert index.tile_size
        self._size = index.tile_size
        self._bounds = bounds
        self._pixels = pixels
        self._rotation = rotation
        self._pair_sizes = np.array(index.pair_sizes())

    def __call__(self, tiles: Tiles, context: Context) -> Crops:
        rotations = self._rotations(context, len(tiles))
        drawn = tiles.take(np.arange(len(tiles)).repeat(_DRAWS))
        room = self._pair_sizes[drawn.pairs] - drawn.sizes
        corners = (context.random("corners", _DRAWS, 2).reshape(-1, 2) * (room + 1)).astype(np.int64)
        windows = self._windows_under(replace(drawn, corners=corners), rotations)
        is_allowed = ~self._bounds.forbid(windows).reshape(len(tiles), _DRAWS)
        is_allowed[~room[::_DRAWS].any(axis=1), 1:] = False  # a pair of the crop's size has one place for it

        chosen = replace(tiles, corners=tiles.corners.copy(), sizes=tiles.sizes.copy())
        turns: list[Array | None] = [None] * len(tiles)
        for row, rotation in enumerate(rotations):
            draws = row * _DRAWS + np.flatnonzero(is_allowed[row])
            for draw in draws.tolist():
                chosen.corners[row], chosen.sizes[row] = windows.corners[draw], windows.sizes[draw]
                turns[row] = _turn(rotation, corners[draw] - windows.corners[draw])
                if draw == draws[-1] or self._is_mixed(windows.take(np.array([draw])), turns[row]):
                    break
        return Crops(chosen, turns)

    def _rotations(self, context: Context, count: int) -> list[Array | None]:
        if self._rotation is None:
            return [None] * count
        numbers = context.random("turn", 2).tolist()
        rotation = self._rotation
        return [
            rotation.matrix(self._size, [angle]) if chance < rotation.p else None for chance, angle in numbers
        ]

    def _windows_under(self, crops: Tiles, rotations: list[Array | None]) -> Tiles:
        """The pixels of its pair that each crop draws on, once it is turned about its centre."""
        margins = np.zeros((len(rotations), 2), np.int64)
        for row, rotation in enumerate(rotations):
            if rotation is not None:
                turned_size = np.abs(rotation[:, :2]) @ self._size
                margins[row] = np.ceil((turned_size - self._size) / 2) + 1  # and a pixel to interpolate with
        margins = margins.repeat(_DRAWS, axis=0)
        starts = np.maximum(crops.corners - margins, 0)
        stops = np.minimum(crops.corners + self._size + margins, self._pair_sizes[crops.pairs])
        return Tiles(crops.pairs, starts, stops - starts)

    def _is_mixed(self, window: Tiles, turn: Array | None) -> bool:
        (mask,) = self._pixels.drawn_masks(window)
        if turn is None:
            sampled = mask[::_SAMPLED_EVERY, ::_SAMPLED_EVERY]
        else:
            height, width = (max(side // _SAMPLED_EVERY, 1) for side in self._size)
            sampled = vision.warp_affine(mask, turn / _SAMPLED_EVERY, (height, width), is_mask=True)
        counts = np.bincount(sampled.ravel(), minlength=2)[1:]  # without ignore
        return bool(counts.max() < _MOST_OF_ONE_CLASS * counts.sum())


def _turn(rotation: Array | None, crop_corner: Indices) -> Array | None:
    """`rotation`, for a window in which the unturned crop would have its corner at this row and column."""
    if rotation is None:
        return None
    turn = rotation.copy()
    turn[:, 2] -= rotation[:, :2] @ crop_corner[::-1]
    return turn
