"""`Frame`: the pixels that a pair has, and where they lie. All its files must share it, or be brought onto it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, rasters, vision
from unidata_change.opening.pairs import Files, Found, Pair

SAME_PLACE = 0.1
"""Pixels. Writers round coordinates by far less, and a shift that spoils a model is larger."""
_BAND_FILE_SLACK = 2  # pixels; band files are resampled anyway, and OSCD's dates differ by so much
_POINTS_ON_A_SIDE = 9  # a straight edge is curved in another coordinate system


class Frame(NamedTuple):
    """The size and the grid of a pair, or of one file."""

    size: vision.Size
    grid: rasters.Grid | None

    @property
    def window(self) -> rasters.Window:
        return rasters.Window(0, 0, *self.size)

    def in_pixels_of(self, other: "Frame", points: Array) -> Array:
        """The (row, column) of points of this frame in the other. Both must have a grid."""
        assert self.grid and other.grid
        return self.grid.in_pixels_of(other.grid, points)

    def covers_the_same_as(self, other: "Frame", tolerance: float) -> bool:
        """Whether their corners agree within so many pixels of this one."""
        if self == other:
            return True
        moved = other.in_pixels_of(self, outline(other.window))
        return bool(np.abs(moved - outline(self.window)).max() <= tolerance)

    def __str__(self) -> str:
        height, width = self.size
        return f"{height} x {width} {self.grid}" if self.grid else f"{height} x {width}"


def outline(window: rasters.Window) -> Array:
    """`[points, 2]`: rows and columns along the edge of a window."""
    along = np.linspace(0, 1, _POINTS_ON_A_SIDE)
    zeros, ones = np.zeros_like(along), np.ones_like(along)
    shares = np.column_stack(
        [np.concatenate([zeros, ones, along, along]), np.concatenate([along, along, zeros, ones])]
    )
    return np.asarray(shares * window.size + (window.top, window.left))


def window_around(points: Array) -> rasters.Window:
    """The pixels that hold the points. It is empty if all of them are NaN."""
    known = points[np.isfinite(points).all(axis=1)]
    if not len(known):
        return rasters.Window(0, 0, 0, 0)
    top, left = (math.floor(low + SAME_PLACE) for low in known.min(axis=0))
    bottom, right = (math.ceil(high - SAME_PLACE) for high in known.max(axis=0))
    return rasters.Window(top, left, bottom - top, right - left)


class Framed(NamedTuple):
    """A pair's frame, and how its files get onto it."""

    frame: Frame
    first: Frame
    """That of the first file with a grid, as a whole. A file without a grid is taken to have this one."""
    is_aligned: bool
    """Whether the files are placed by their grids, rather than pixel on pixel."""


class _File(NamedTuple):
    path: str
    frame: Frame

    def __str__(self) -> str:
        return f"{self.path!r} is {self.frame}"


def frame_pairs(
    found: Found, headers: Mapping[str, rasters.Raster], align: bool | None, skips_incomplete: bool
) -> list[Framed]:
    """The frame of each pair. Those whose files do not fit together are moved to the problems."""
    kept, frames, differences = [], [], []
    for pair in found.pairs:
        files = _PairFiles(pair, headers)
        unequal_size = files.unequal_size()
        other_grid = None if align is False else files.other_grid()
        if other_grid and align:
            framed, problem = files.aligned()
        elif other_grid and not (unequal_size and skips_incomplete):
            framed, problem = files.as_they_lie(), None
            differences.append(_Difference(files.first, other_grid, has_equal_sizes=not unequal_size))
        else:
            framed, problem = files.as_they_lie(), unequal_size
        if problem:
            found.refuse(pair.name, pair.split, problem)
        else:
            kept.append(pair)
            frames.append(framed)
    found.pairs = kept
    if differences:
        found.faults.append(_grids_differ(differences))
    if align and frames and not any(framed.frame.grid for framed in frames):
        raise ValueError(
            f"align=True does not apply to {found.root}, whose files have no grid. Leave it out."
        )
    return frames


class _Difference(NamedTuple):
    first: _File
    other: _File
    has_equal_sizes: bool


def _grids_differ(differences: Sequence[_Difference]) -> DataError:
    first, other, _ = differences[0]
    message = (
        f"Pairs whose files lie on different grids: {len(differences)}. {first}, but {other}. Pass align=True to "
        "warp them onto the first date's grid, over their overlap"
    )
    if all(difference.has_equal_sizes for difference in differences):
        remedy = ", or align=False if their pixels match and the grids are wrong."
        return DataError(message + remedy, [{"align": True}, {"align": False}])
    return DataError(f"{message}.", [{"align": True}])


class _PairFiles:
    """The files of one pair, and the finest of each date and mask."""

    def __init__(self, pair: Pair, headers: Mapping[str, rasters.Raster]) -> None:
        def files_of(paths: Files) -> list[_File]:
            return [_File(path, Frame(headers[path].size, headers[path].grid)) for path in paths]

        self._by_role = {role: files_of(paths) for role, paths in pair.files.items()}
        self._finest = {
            role: max(own, key=lambda file: file.frame.size) for role, own in self._by_role.items()
        }
        self._before = self._finest["before"]
        self.first = next((file for file in self._finest.values() if file.frame.grid), self._before)

    def unequal_size(self) -> str | None:
        for role, finest in self._finest.items():
            slack = _BAND_FILE_SLACK if len(self._by_role[role]) > 1 else 0
            sides = zip(finest.frame.size, self._before.frame.size, strict=True)
            if any(abs(own - of_before) > slack for own, of_before in sides):
                return f"{self._before}, but {finest}"
        return None

    def other_grid(self) -> _File | None:
        """A file that does not lie where the first one does."""
        for role, own in self._by_role.items():
            for file in own:
                if not file.frame.grid:
                    continue
                is_coarser_band = file.frame.size != self._finest[role].frame.size
                # The last pixel of a coarser band may reach beyond the others'.
                tolerance = 1 if is_coarser_band else SAME_PLACE
                has_other_size = len(own) == 1 and file.frame.size != self.first.frame.size
                if has_other_size or not file.frame.covers_the_same_as(self.first.frame, tolerance):
                    return file
        return None

    def as_they_lie(self) -> Framed:
        return Framed(
            Frame(self._before.frame.size, self.first.frame.grid), self.first.frame, is_aligned=False
        )

    def aligned(self) -> tuple[Framed, str | None]:
        """The part of the first file that all the others cover, or else why there is none."""
        first = self.first.frame
        assert first.grid
        common = first.window
        for file in (file for own in self._by_role.values() for file in own):
            if file.frame.grid:
                common = common.within(
                    window_around(file.frame.in_pixels_of(first, outline(file.frame.window)))
                )
            elif file.frame.size != first.size:
                return self.as_they_lie(), f"{self.first}, but {file} and has no grid"
            if 0 in common.size:
                return self.as_they_lie(), f"{self.first}, and {file}, so that they do not overlap"
        frame = Frame(common.size, first.grid.shifted(common.top, common.left))
        return Framed(frame, first, is_aligned=True), None
