"""Finding the same image twice, also when re-encoded or resized, in a time proportional to their number."""

import numpy as np

from unidata.sampling import randomness
from unidata.support.types import Array
from unidata.vision.resizing import resize

__all__ = ["SIDE", "same_images", "thumbnail"]

SIDE = 16
"""The height and the width of a thumbnail."""

_SORTINGS = 12
_BITS = 24  # random planes in the key of one sorting
_NEIGHBOURS = 3  # how many of the following rows each one is compared with
_CHUNK = 1 << 14


def thumbnail(image: Array) -> Array:
    """The image as one short row, for `same_images`."""
    return resize(image, (SIDE, SIDE), "bilinear").ravel()


def same_images(thumbnails: Array) -> list[list[int]]:
    """The sets of rows that show one image. Values are on a scale of 0 to 255.

    Near images fall on the same side of most random planes. So sorting by those sides, in several ways,
    brings them together, and only neighbours are compared.
    """
    count, size = thumbnails.shape
    planes = (
        randomness.uniform(0, np.arange(size * (_SORTINGS * _BITS + 1))).reshape(size, -1).astype(np.float32)
        - 0.5
    )
    keys, depths = np.empty((count, _SORTINGS), np.int64), np.empty(count, np.float32)
    for at in range(0, count, _CHUNK):
        rows = thumbnails[at : at + _CHUNK].astype(np.float32)
        sides = (rows - rows.mean(axis=1, keepdims=True)) @ planes[:, 1:] > 0
        keys[at : at + _CHUNK] = sides.reshape(len(rows), _SORTINGS, _BITS) @ (1 << np.arange(_BITS))
        depths[at : at + _CHUNK] = rows @ planes[:, 0]

    leader = list(range(count))

    def leader_of(row: int) -> int:
        while leader[row] != row:
            leader[row] = leader[leader[row]]
            row = leader[row]
        return row

    for key in keys.T:
        order = np.lexsort((depths, key))
        for gap in range(1, _NEIGHBOURS + 1):
            earlier, later = order[:-gap], order[gap:]
            pairs = np.stack([earlier, later], axis=1)[key[earlier] == key[later]]
            for at in range(0, len(pairs), _CHUNK):
                chunk = pairs[at : at + _CHUNK]
                for one, other in chunk[_alike(thumbnails[chunk[:, 0]], thumbnails[chunk[:, 1]])].tolist():
                    leader[leader_of(one)] = leader_of(other)
    sets: dict[int, list[int]] = {}
    for row in range(count):
        sets.setdefault(leader_of(row), []).append(row)
    return [rows for rows in sets.values() if len(rows) > 1]


def _alike(one: Array, other: Array) -> Array:
    """Close everywhere, and close for how much the image varies."""
    gaps = np.abs(one.astype(np.float32) - other)
    is_close_everywhere = gaps.max(axis=1) <= 20
    most_mean_gap = np.minimum(0.3 + 0.1 * one.std(axis=1), 3)
    return np.asarray(is_close_everywhere & (gaps.mean(axis=1) <= most_mean_gap))
