"""Where tiles lie in their pairs, and which of them share pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices, rasters, vision

_BEYOND_ANY_IMAGE = 1 << 62


@dataclass(frozen=True, eq=False)
class Tiles:
    """Rectangles in pairs. Each field has a row for each tile."""

    pairs: Indices
    corners: Indices
    """`[tiles, 2]`: top and left."""
    sizes: Indices
    """`[tiles, 2]`: height and width."""

    @classmethod
    def whole(cls, pair_sizes: Sequence[vision.Size]) -> "Tiles":
        """One tile for each pair, which covers it."""
        sizes = np.array(pair_sizes)
        return cls(np.arange(len(sizes)), np.zeros_like(sizes), sizes)

    @classmethod
    def cut(
        cls, pair_sizes: Sequence[vision.Size], size: vision.Size, stride: vision.Size, lengthwise: bool
    ) -> "Tiles":
        """A grid over each pair, row by row.

        With `lengthwise`, a wide pair goes column by column, so that a run of tiles is a compact region.
        """
        grids = {own: _grid(own, size, stride, lengthwise) for own in set(pair_sizes)}
        corners = [grids[own] for own in pair_sizes]
        pairs = np.repeat(np.arange(len(corners)), [len(grid) for grid in corners])
        return cls(pairs, np.concatenate(corners), np.minimum(size, pair_sizes)[pairs])

    @classmethod
    def concatenated(cls, parts: Sequence["Tiles"]) -> "Tiles":
        """The parts end to end. They must number their pairs alike."""
        return cls(
            np.concatenate([part.pairs for part in parts]),
            np.concatenate([part.corners for part in parts]),
            np.concatenate([part.sizes for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.pairs)

    def take(self, indices: Indices) -> "Tiles":
        """The tiles at `indices`, in that order."""
        return Tiles(self.pairs[indices], self.corners[indices], self.sizes[indices])

    def renumbered(self, new_numbers: Indices) -> "Tiles":
        """The same rectangles, where the pair `n` has become `new_numbers[n]`."""
        return Tiles(new_numbers[self.pairs], self.corners, self.sizes)

    def table(self) -> Indices:
        """A new `[tiles, 5]` array: pair, top, left, height and width."""
        return np.column_stack([self.pairs, self.corners, self.sizes])

    def windows(self) -> list[rasters.Window]:
        """Each tile's rectangle."""
        return list(map(rasters.Window._make, np.hstack([self.corners, self.sizes]).tolist()))


def _grid(pair_size: vision.Size, size: vision.Size, stride: vision.Size, lengthwise: bool) -> Indices:
    """The corners of one pair's tiles."""
    height, width = pair_size
    tops = _starts(height, size[0], stride[0])
    lefts = _starts(width, size[1], stride[1])
    grid = np.stack(np.meshgrid(tops, lefts, indexing="ij"), axis=2)
    if lengthwise and width > height:
        grid = grid.swapaxes(0, 1)
    return grid.reshape(-1, 2)


def _starts(length: int, tile: int, stride: int) -> Indices:
    """A start at every `stride`, and one more for a tile that ends at the edge."""
    last = max(length - tile, 0)
    return np.append(np.arange(0, last, stride), last)


class Region:
    """The pixels that some tiles cover. Other tiles, which may lie anywhere, can be tested against it."""

    def __init__(self, tiles: Tiles) -> None:
        self._tiles = tiles.take(np.argsort(tiles.pairs))
        self._pairs = set(tiles.pairs.tolist())
        self._covers: dict[int, _Cover] = {}

    def touches(self, tiles: Tiles) -> Array:
        """Whether each tile has a pixel in the region."""
        found = np.zeros(len(tiles), bool)
        for rows, cells in self._cells_under(tiles):
            found[rows] = cells.covered > 0
        return found

    def contains(self, tiles: Tiles) -> Array:
        """Whether each tile has all its pixels in the region."""
        found = np.zeros(len(tiles), bool)
        for rows, cells in self._cells_under(tiles):
            found[rows] = cells.covered == cells.total
        return found

    def _cells_under(self, tiles: Tiles) -> Iterator[tuple[Indices, "_Cells"]]:
        for pair in self._pairs.intersection(tiles.pairs.tolist()):
            if pair not in self._covers:  # two threads may both make it, which does no harm
                start, stop = self._tiles.pairs.searchsorted([pair, pair + 1])
                self._covers[pair] = _Cover(self._tiles.take(np.arange(start, stop)))
            rows = np.flatnonzero(tiles.pairs == pair)
            yield rows, self._covers[pair].cells_under(tiles.take(rows))


class _Cells(NamedTuple):
    """For each tile, how many cells of a `_Cover` it reaches into, and how many of those are covered."""

    total: Indices
    covered: Indices


class _Cover:
    """The edges of one pair's tiles cut it into cells, each of which is covered wholly or not at all."""

    def __init__(self, tiles: Tiles) -> None:
        tops, lefts = tiles.corners.T
        bottoms, rights = (tiles.corners + tiles.sizes).T
        self._row_edges = np.union1d([tops, bottoms], [0, _BEYOND_ANY_IMAGE])
        self._column_edges = np.union1d([lefts, rights], [0, _BEYOND_ANY_IMAGE])

        # Mark each tile's four corners, so that the running sums count the tiles over each cell.
        top, bottom, left, right = self._spans(tiles)
        marks = np.zeros((len(self._row_edges), len(self._column_edges)), np.int64)
        np.add.at(marks, (top, left), 1)
        np.add.at(marks, (top, right), -1)
        np.add.at(marks, (bottom, left), -1)
        np.add.at(marks, (bottom, right), 1)
        is_covered = marks.cumsum(axis=0).cumsum(axis=1) > 0
        self._summed_area = np.pad(is_covered.cumsum(axis=0).cumsum(axis=1), (1, 0))

    def cells_under(self, tiles: Tiles) -> _Cells:
        top, bottom, left, right = self._spans(tiles)
        sums = self._summed_area
        covered = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return _Cells((bottom - top) * (right - left), covered)

    def _spans(self, tiles: Tiles) -> tuple[Indices, Indices, Indices, Indices]:
        """Each tile's first row of cells and the one after its last, and the same for the columns."""
        tops, lefts = tiles.corners.T
        bottoms, rights = (tiles.corners + tiles.sizes).T
        return (
            self._row_edges.searchsorted(tops, "right") - 1,
            self._row_edges.searchsorted(bottoms),
            self._column_edges.searchsorted(lefts, "right") - 1,
            self._column_edges.searchsorted(rights),
        )
