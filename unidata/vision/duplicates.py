"""Finding the same picture twice, also when re-encoded or resized, in a time proportional to their number."""

import numpy as np

from unidata.sampling import randomness
from unidata.support.types import Array
from unidata.vision.resizing import resize

SIDE = 16
_BANDS, _BITS, _NEIGHBOURS = 12, 24, 3
_CHUNK = 1 << 14


def thumbnail(picture: Array) -> Array:
    return resize(picture, (SIDE, SIDE), "bilinear").ravel()


def same_pictures(thumbnails: Array) -> list[list[int]]:
    """The sets of rows that show one picture. Values are on a scale of 0 to 255.

    Near pictures fall on the same side of most random planes. So sorting by those sides, in several ways,
    brings them together, and only neighbours are compared.
    """
    count, size = thumbnails.shape
    planes = (
        randomness.uniform(0, np.arange(size * (_BANDS * _BITS + 1))).reshape(size, -1).astype(np.float32)
        - 0.5
    )
    keys, depths = np.empty((count, _BANDS), np.int64), np.empty(count, np.float32)
    for at in range(0, count, _CHUNK):
        rows = thumbnails[at : at + _CHUNK].astype(np.float32)
        sides = (rows - rows.mean(axis=1, keepdims=True)) @ planes[:, 1:] > 0
        keys[at : at + _CHUNK] = sides.reshape(len(rows), _BANDS, _BITS) @ (1 << np.arange(_BITS))
        depths[at : at + _CHUNK] = rows @ planes[:, 0]

    leader = list(range(count))

    def leader_of(row: int) -> int:
        while leader[row] != row:
            leader[row] = leader[leader[row]]
            row = leader[row]
        return row

    for band in keys.T:
        order = np.lexsort((depths, band))
        for gap in range(1, _NEIGHBOURS + 1):
            pairs = np.stack([order[:-gap], order[gap:]], axis=1)[band[order[:-gap]] == band[order[gap:]]]
            for at in range(0, len(pairs), _CHUNK):
                chunk = pairs[at : at + _CHUNK]
                for one, other in chunk[_alike(thumbnails[chunk[:, 0]], thumbnails[chunk[:, 1]])].tolist():
                    leader[leader_of(one)] = leader_of(other)
    sets: dict[int, list[int]] = {}
    for row in range(count):
        sets.setdefault(leader_of(row), []).append(row)
    return [rows for rows in sets.values() if len(rows) > 1]


def _alike(one: Array, other: Array) -> Array:
    """Close everywhere, and close for how much the picture varies."""
    gaps = np.abs(one.astype(np.float32) - other)
    return np.asarray(
        (gaps.max(axis=1) <= 20) & (gaps.mean(axis=1) <= np.minimum(0.3 + 0.1 * one.std(axis=1), 3))
    )
