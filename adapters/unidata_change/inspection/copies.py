"""Tiles that show the same place. One date that is a copy is enough, as pairs of one place share a date."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Finding, duplicates, thread_map, tracked, vision
from unidata_change.inspection.description import tile_name
from unidata_change.opening.index import Index
from unidata_change.opening.pairs import IMAGE_ROLES
from unidata_change.opening.tiles import Tiles
from unidata_change.reading.pixels import PixelReader

_DATES = len(IMAGE_ROLES)
_FLAT_UP_TO = 0.01  # a standard deviation over the mean; flat tiles, such as open water, repeat by nature
_MOST_SHOWN_SIDE = 256
_MOST_PIXELS_OF_A_WHOLE_PAIR = 2048 * 2048


class Fault(NamedTuple):
    """Why a file cannot be read."""

    path: str
    reason: str


def thumbnails_of(pixels: PixelReader, tiles: Tiles) -> tuple[Array, dict[int, Fault]]:
    """A thumbnail of each date of each tile in turn, and the fault of each tile that is unreadable."""
    thumbnails = np.zeros((len(tiles), _DATES, duplicates.SIDE, duplicates.SIDE), np.uint8)
    faults: dict[int, Fault] = {}

    def fill(sample: int) -> None:
        try:
            greys = _grey_dates(pixels, tiles, sample)
        except vision.UnreadableImageError as error:
            faults[sample] = Fault(error.path, error.reason)
            return
        for date, grey in enumerate(greys):
            if grey.std() > _FLAT_UP_TO * abs(grey.mean()):
                thumbnails[sample, date] = duplicates.thumbnails_of([grey])[0]

    for _ in tracked(thread_map(fill, range(len(tiles))), "Reading the pairs", len(tiles)):
        pass
    return thumbnails.reshape(-1, duplicates.SIDE, duplicates.SIDE), faults


def of_copies(
    index: Index, pixels: PixelReader, thumbnails: Array, splits: Sequence[str | None]
) -> Iterator[Finding]:
    """Copies in two splits, and those that a new split could part. The tiles of one pair are not compared."""

    def names_of(chosen: list[list[int]]) -> list[list[str]]:
        return [[tile_name(index, sample) for sample in samples] for samples in chosen]

    sets = duplicates.sets_of(
        [*_links(pixels, index.tiles, thumbnails), *_links_by_whole_pairs(index, pixels)]
    )
    leaks = duplicates.leaks_among(sets, splits)
    leaking = [leak.samples for leak in leaks]
    if leaks:
        message = f"Tiles that are in two splits: {len(leaks)}."
        remedy = "Keep only the held-out ones with select(report.sound)."
        unsound = [sample for leak in leaks for sample in sorted({*leak.samples} - {*leak.held_out})]
        yield Finding("error", "leak", message, names_of(leaking), remedy, leaking, unsound)
    reported = {samples[0] for samples in leaking}
    if others := [samples for samples in sets if samples[0] not in reported]:
        message = f"Tiles with copies in other pairs: {len(others)}."
        remedy = "Unless their scenes keep them together, split with groups=report.groups."
        yield Finding("note", "copies", message, names_of(others), remedy, others)


def _links(pixels: PixelReader, tiles: Tiles, thumbnails: Array) -> list[tuple[int, int]]:
    def read(number: int) -> Array:
        sample, date = divmod(number, _DATES)
        return _grey_dates(pixels, tiles, sample)[date]

    links = duplicates.copies(thumbnails, read, groups=tiles.pairs.repeat(_DATES))
    return [(one // _DATES, other // _DATES) for one, other in links]


def _links_by_whole_pairs(index: Index, pixels: PixelReader) -> Iterator[tuple[int, int]]:
    """Join all the tiles of pairs that are copies, as the grid over a turned or cropped pair cuts it elsewhere."""
    whole = Tiles.whole(index.pair_sizes())
    whole = whole.take(np.flatnonzero(whole.sizes.prod(axis=1) <= _MOST_PIXELS_OF_A_WHOLE_PAIR))
    if index.tile_size is None or len(whole) < 2:
        return
    thumbnails, _ = thumbnails_of(pixels, whole)
    for rows in duplicates.sets_of(_links(pixels, whole, thumbnails)):
        samples = np.flatnonzero(np.isin(index.tiles.pairs, whole.pairs[rows])).tolist()
        yield from pairwise(samples)


def image_of(pixels: PixelReader, tiles: Tiles, sample: int) -> Array:
    """Both dates side by side in grey, from 0 to 1."""
    both = np.hstack(_grey_dates(pixels, tiles, sample))
    step = max(len(both) // _MOST_SHOWN_SIDE, 1)
    both = both[::step, ::step]
    return np.asarray((both - both.min()) / (np.ptp(both) or 1))


def _grey_dates(pixels: PixelReader, tiles: Tiles, sample: int) -> list[Array]:
    """The mean of each date's bands, as float32 `[height, width, 1]`. Gaps take the mean of the rest."""
    greys = []
    for date in pixels.dates(tiles.take(np.array([sample]))):
        grey = duplicates.grey(date)[..., None]
        is_valid = np.isfinite(grey)
        if not is_valid.all():
            grey[~is_valid] = grey[is_valid].mean() if is_valid.any() else 0
        greys.append(grey)
    return greys
