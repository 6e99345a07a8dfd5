"""Sites: pairs that overlap on the ground, and where their tiles lie in relation to each other."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from unidata.plugin import Array, Indices, linked
from unidata_change.opening.frames import SAME_PLACE, Frame, outline
from unidata_change.opening.tiles import Tiles

_HARMLESS_OVERLAP = 1 + SAME_PLACE  # pixels; neighbours that were cut by coordinates often share a row
_MOST_CELLS_ACROSS = 2048  # a site is measured in cells, so that comparing its tiles takes little memory
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def overlapping_frames(frames: Sequence[Frame]) -> Iterator[tuple[int, int]]:
    """Enough pairs of positions to link all the frames whose bounding boxes overlap."""
    by_crs = defaultdict(list)
    for number, frame in enumerate(frames):
        if frame.grid:
            by_crs[frame.grid.crs].append(number)
    for numbers in by_crs.values():
        yield from _overlapping(numbers, [_box(frames[number], in_degrees=False) for number in numbers])
    by_crs.pop("", None)
    if len(by_crs) > 1:
        numbers = [number for own in by_crs.values() for number in own]
        systems = np.repeat(np.arange(len(by_crs)), [len(own) for own in by_crs.values()])
        yield from _overlapping(
            numbers, [_box(frames[number], in_degrees=True) for number in numbers], systems
        )


def _box(frame: Frame, in_degrees: bool) -> Array:
    """West, south, east and north, a little inside the frame's edge."""
    assert frame.grid
    margin = _HARMLESS_OVERLAP / 2
    points = margin + _CORNERS * np.subtract(frame.size, 2 * margin)
    places = frame.grid.in_degrees(points) if in_degrees else frame.grid.on_ground(points)
    return np.concatenate([places.min(axis=0), places.max(axis=0)])


def _overlapping(
    numbers: list[int], boxes: list[Array], systems: Indices | None = None
) -> Iterator[tuple[int, int]]:
    """Sweep from west to east. With `systems`, only boxes of different ones are compared."""
    # This sorts them by west.
    distinct, firsts, copies = np.unique(boxes, axis=0, return_index=True, return_inverse=True)
    owners = np.array(numbers)[firsts]
    for number, owner in zip(numbers, owners[copies.ravel()].tolist(), strict=True):
        if number != owner:
            yield owner, number
    wests, souths, easts, norths = distinct.T
    for row, stop in enumerate(wests.searchsorted(easts).tolist()):
        later = slice(row + 1, stop)
        overlaps = (souths[later] < norths[row]) & (norths[later] > souths[row])
        if systems is not None:
            overlaps &= systems[firsts[later]] != systems[firsts[row]]
        for other in owners[later][overlaps].tolist():
            yield int(owners[row]), other


class Sites:
    """The site of each pair. Pairs of the same files share one, and so do those that overlap by their grids."""

    def __init__(self, frames: Sequence[Frame], same_files: Indices) -> None:
        self._frames = frames
        leaders = linked(len(frames), overlapping_frames(frames))
        self._is_shared = np.bincount(leaders)[leaders] > 1
        self._leaders = leaders
        self.of_pair: Indices = np.where(self._is_shared, same_files.max() + 1 + leaders, same_files)

        self._origins: dict[int, Array] = {}
        self._cell_sides: dict[int, int] = {}
        outlines = defaultdict(list)
        for pair in np.flatnonzero(self._is_shared).tolist():
            outlines[int(leaders[pair])].append(self._moved(pair, outline(frames[pair].window)))
        for leader, own in outlines.items():
            points = np.concatenate(own)
            extent = np.ptp(points, axis=0).max()
            # A power of two, as tiles' corners usually are multiples of one.
            side = 2 ** max(math.ceil(math.log2(extent / _MOST_CELLS_ACROSS)), 0)
            self._cell_sides[leader] = side
            self._origins[leader] = side * (np.floor(points.min(axis=0) / side) - 1)

    @property
    def any_is_shared(self) -> bool:
        """Whether any pairs overlap by their grids."""
        return bool(self._origins)

    def on_site(self, tiles: Tiles) -> Tiles:
        """The tiles with their sites in place of their pairs. On a shared site, each is the cells that it touches."""
        corners, sizes = tiles.corners.copy(), tiles.sizes.copy()
        shared = np.flatnonzero(self._is_shared[tiles.pairs])
        by_pair = shared[np.argsort(tiles.pairs[shared], kind="stable")]
        borders = np.flatnonzero(np.diff(tiles.pairs[by_pair])) + 1
        rows_of_each_pair = np.split(by_pair, borders) if len(shared) else []
        for rows in rows_of_each_pair:
            pair = int(tiles.pairs[rows[0]])
            leader = int(self._leaders[pair])
            four_corners = corners[rows, None] + _CORNERS * sizes[rows, None]
            points = self._moved(pair, four_corners) - self._origins[leader]
            corners[rows] = np.floor((points.min(axis=1) + SAME_PLACE) / self._cell_sides[leader])
            ends = np.ceil((points.max(axis=1) - SAME_PLACE) / self._cell_sides[leader])
            sizes[rows] = np.maximum(ends - corners[rows], 1)
        return Tiles(self.of_pair[tiles.pairs], corners, sizes)

    def sequence(self, tiles: Tiles) -> Indices:
        """The tiles in their order, except that those of a shared site follow its longer side."""
        placed = self.on_site(tiles)
        starts = np.arange(len(tiles))
        centres = np.zeros((len(tiles), 2))
        for site in np.unique(placed.pairs[self._is_shared[tiles.pairs]]).tolist():
            rows = np.flatnonzero(placed.pairs == site)
            own = placed.corners[rows] + placed.sizes[rows] / 2
            height, width = np.ptp(own, axis=0)
            starts[rows] = rows[0]
            centres[rows] = own[:, ::-1] if width > height else own
        along, across = centres.T
        return np.lexsort((across, along, starts))

    def _moved(self, pair: int, points: Array) -> Array:
        """Points of a pair in the pixels of its site's first pair."""
        return self._frames[pair].in_pixels_of(self._frames[self._leaders[pair]], points)
