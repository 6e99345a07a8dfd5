"""Where the tiles lie in their pairs, and putting predictions back there."""

from collections.abc import Iterable, Sequence

import numpy as np

from unidata.plugin import Array, Indices, vision
from unidata_change.layers import Window
from unidata_change.masks import IGNORE


def _starts(length: int, tile: int, stride: int) -> Indices:
    """Every `stride`, and one more that ends at the edge."""
    last = max(length - tile, 0)
    return np.append(np.arange(0, last, stride), last)


class Tiles:
    """`table` has a row for each tile: pair, top, left, height, width. Without a size, a tile is a pair."""

    def __init__(
        self,
        sizes: Sequence[vision.Size],
        size: vision.Size | None,
        stride: vision.Size | None,
        lengthwise: bool,
    ) -> None:
        """`lengthwise` orders a wide scene by columns, so that a run of tiles is a compact region."""
        self.sizes, self.size, self.stride = np.array(sizes), size, stride or size
        parts = []
        for pair, (height, width) in enumerate(sizes):
            if size is None:
                parts.append([[pair, 0, 0, height, width]])
                continue
            grid = np.stack(np.meshgrid(*self._axes(pair), indexing="ij"), axis=2)
            corners = (grid.swapaxes(0, 1) if lengthwise and width > height else grid).reshape(-1, 2)
            extents = np.broadcast_to(np.minimum(size, (height, width)), corners.shape)
            parts.append(np.column_stack([np.full(len(corners), pair), corners, extents]).tolist())
        self.table: Indices = np.concatenate(parts)

    def _axes(self, pair: int) -> list[Indices]:
        size, stride = self.size or self.sizes[pair], self.stride or self.sizes[pair]
        return [_starts(*axis) for axis in zip(self.sizes[pair], size, stride, strict=True)]

    def touching(self, tiles: Indices, others: Indices) -> Array:
        """Which rows of `tiles`, which may lie anywhere, share a pixel with one of the tiles `others`."""
        touches = np.zeros(len(tiles), bool)
        taken = self.table[others]
        for pair in np.intersect1d(tiles[:, 0], taken[:, 0]):
            axes, own, rows = (
                self._axes(pair),
                taken[taken[:, 0] == pair],
                np.flatnonzero(tiles[:, 0] == pair),
            )
            sums = np.zeros((len(axes[0]) + 1, len(axes[1]) + 1), np.int64)
            sums[axes[0].searchsorted(own[:, 1]) + 1, axes[1].searchsorted(own[:, 2]) + 1] = 1
            sums = sums.cumsum(0).cumsum(1)
            (y0, y1), (x0, x1) = (
                (
                    axis.searchsorted(tiles[rows, n] - tiles[rows, n + 2], "right"),
                    axis.searchsorted(tiles[rows, n] + tiles[rows, n + 2]),
                )
                for n, axis in enumerate(axes, 1)
            )
            touches[rows] = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0] > 0
        return touches

    def jittered(self, indices: Indices, numbers: Array, held_out: Indices) -> Indices:
        """The tiles, each moved by up to half a stride. One that would touch `held_out` stays."""
        tiles = self.table[indices]
        reach = np.array(self.stride or (0, 0)) // 2
        low = np.maximum(tiles[:, 1:3] - reach, 0)
        high = np.minimum(tiles[:, 1:3] + reach, self.sizes[tiles[:, 0]] - tiles[:, 3:])
        moved = tiles.copy()
        moved[:, 1:3] = low + numbers * (high - low + 1)
        return np.where(self.touching(moved, held_out)[:, None], tiles, moved) if len(held_out) else moved

    def stitch(self, indices: Indices, predictions: Iterable[Array]) -> dict[int, Array]:
        """Each touched pair's `[..., height, width]`. A pixel counts the more, the deeper inside its tile."""
        scenes: dict[int, tuple[Array, Array]] = {}
        remaining = iter(predictions)
        for done, (pair, top, left, height, width) in enumerate(self.table[indices].tolist()):
            if (prediction := next(remaining, None)) is None:
                raise ValueError(
                    f"There are {done} predictions for {len(indices)} tiles. Give the tiles' split or ids."
                )
            tile = _at_size(prediction, self.size or (height, width))[..., :height, :width]
            blends = tile.dtype.kind == "f"
            if pair not in scenes:
                empty = 0 if blends or tile.dtype.kind in "bu" else IGNORE
                size = self.sizes[pair]
                scenes[pair] = (
                    np.full((*tile.shape[:-2], *size), empty, tile.dtype),
                    np.zeros(size, np.float32),
                )
            scene, total = (array[..., top : top + height, left : left + width] for array in scenes[pair])
            weight = np.outer(
                *(np.minimum(np.arange(1, n + 1), np.arange(n, 0, -1)) for n in (height, width))
            )
            if blends:  # a running mean, so that tiles which agree give back exactly their value
                total += weight
                scene += (tile - scene) * (weight / total)
            else:
                np.copyto(scene, tile, where=weight > total)
                np.maximum(total, weight, out=total)
        if next(remaining, None) is not None:
            raise ValueError(
                f"There are more predictions than the {len(indices)} tiles. Give the tiles' split or ids."
            )
        for scene, total in scenes.values():
            if scene.dtype.kind == "f":
                np.copyto(scene, np.nan, where=total == 0)
        return {pair: scene for pair, (scene, _) in scenes.items()}


def _at_size(prediction: Array, size: vision.Size) -> Array:
    """Undo `image_size`."""
    if prediction.ndim < 2:
        raise ValueError(f"A tile's prediction must end in [height, width], not {list(prediction.shape)}.")
    if prediction.shape[-2:] == size:
        return prediction
    if prediction.dtype.kind != "f":
        rows, columns = (
            (2 * np.arange(new) + 1) * old // (2 * new)
            for old, new in zip(prediction.shape[-2:], size, strict=True)
        )
        return prediction[..., rows[:, None], columns]
    planes = prediction.reshape(-1, *prediction.shape[-2:]).transpose(1, 2, 0).astype(np.float32)
    return vision.resize(planes, size, "bilinear").transpose(2, 0, 1).reshape(*prediction.shape[:-2], *size)


def windows(tiles: Indices) -> tuple[list[int], list[Window]]:
    return tiles[:, 0].tolist(), list(map(tuple, tiles[:, 1:].tolist()))
