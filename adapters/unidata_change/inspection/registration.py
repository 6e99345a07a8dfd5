"""How far the dates of a pair are shifted against each other, by phase correlation of their edges."""

from typing import NamedTuple

import cv2
import numpy as np

from unidata.plugin import Array, Indices, duplicates, vision
from unidata_change.opening.tiles import Tiles
from unidata_change.reading.pixels import PixelReader

_SIDE = 256  # of a window, which finds shifts of up to about a quarter of that
_LEAST_SIDE = 48
_MOST_WINDOWS_ACROSS = 4
_LEAST_VALID_SHARE = 0.25
_LEAST_PEAK = 40  # in standard deviations of the correlation; unrelated aerial photos reach 35
_EDGE_OF_A_GAP = np.ones((5, 5), np.uint8)


class Shift(NamedTuple):
    """How many pixels further down and to the right the second date shows the same ground."""

    down: float
    right: float

    @property
    def distance(self) -> float:
        return float(np.hypot(self.down, self.right))


def shift_of(pixels: PixelReader, pair: int, size: vision.Size) -> Shift | None:
    """The middle one of the shifts in some windows of a pair. It is None if the dates have too little in common."""
    if min(size) < _LEAST_SIDE:
        return None
    height, width = size
    corners = np.array([(top, left) for top in _starts(height) for left in _starts(width)])
    windows = Tiles(np.full(len(corners), pair), corners, np.tile(np.minimum(size, _SIDE), (len(corners), 1)))
    dates = pixels.dates(windows)
    shifts = [
        shift for before, after in zip(dates, dates, strict=True) if (shift := _shift_between(before, after))
    ]
    return sorted(shifts, key=lambda shift: shift.distance)[(len(shifts) - 1) // 2] if shifts else None


def _starts(length: int) -> Indices:
    """Windows in the middles of equal parts, since the edges of a scene are often empty."""
    count = min(max(length // _SIDE, 1), _MOST_WINDOWS_ACROSS)
    middles = (np.arange(count) + 0.5) * length / count
    return np.asarray(np.maximum(middles - _SIDE / 2, 0), np.int64)


def _shift_between(before: Array, after: Array) -> Shift | None:
    greys = [duplicates.grey(before), duplicates.grey(after)]
    is_missing = np.isnan(greys[0]) | np.isnan(greys[1])
    # The edge of a gap would match at no shift.
    is_near_a_gap = cv2.dilate(is_missing.view(np.uint8), _EDGE_OF_A_GAP) > 0
    if 1 - is_near_a_gap.mean() < _LEAST_VALID_SHARE:
        return None
    first, second = (_edges(grey, is_near_a_gap) for grey in greys)
    height, width = first.shape
    taper = cv2.createHanningWindow((width, height), cv2.CV_32F)
    (right, down), response = cv2.phaseCorrelate(first, second, taper)
    # The response is the sum of 5 x 5 correlations, each of which varies by 1 / sqrt(pixels) by chance.
    peak = response * np.sqrt(first.size)
    return Shift(down, right) if peak >= _LEAST_PEAK else None


def _edges(grey: Array, is_left_out: Array) -> Array:
    """Edges stay where they are when a field turns from dark to bright."""
    grey = np.nan_to_num(grey)
    strength: Array = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    strength -= strength[~is_left_out].mean()
    strength[is_left_out] = 0
    return strength
