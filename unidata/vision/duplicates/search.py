"""An index that proposes the few images which each one could contain."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unidata.parallel.cores import default_threads
from unidata.parallel.threads import thread_map
from unidata.support.types import Array, Indices
from unidata.vision.duplicates import descriptors
from unidata.vision.duplicates.descriptors import LENGTH, ORIENTATIONS, WINDOWS

if TYPE_CHECKING:
    from faiss import Index

IMAGES_AT_A_TIME = 256

_COARSE_LENGTH = 32
_COMPARED_IN_FULL_UP_TO = 2000  # images; more are divided into cells
_CELLS_SEARCHED = 2
_TRAINING_ROWS_PER_CELL = 40
_TRAINING_STEPS = 5
_ROWS_ADDED_AT_A_TIME = 1 << 16
_BYTE_SCALE = 127  # descriptors are kept as int8
_LEAST_SIMILARITY = 0.82  # 99% of crops reach it, and few other photos do
_MOST_CANDIDATES = 3


class Candidate(NamedTuple):
    """The image `inner`, in some orientation, looks like a window of the image `outer`."""

    outer: int
    window: int
    inner: int
    orientation: int


class Search:
    """Holds each whole image in every orientation, and is asked with the windows of others."""

    def __init__(self, thumbnails: Array) -> None:
        self._thumbnails = thumbnails
        chunks = np.split(thumbnails, range(IMAGES_AT_A_TIME, len(thumbnails), IMAGES_AT_A_TIME))
        self._rows = np.concatenate(list(thread_map(_rows_of, chunks)))
        # OpenMP's threads belong to the thread that starts them. In the caller's, they would hang a later fork.
        (self._index,) = thread_map(_index_of, [self._rows], threads=1)

    def candidates(self, outers: Indices, sets: Indices, hits: int) -> list[Candidate]:
        """The best few for each of `outers`, from other sets than its own. Each window gets so many `hits`."""
        import faiss

        faiss.omp_set_num_threads(1)  # it holds for this thread alone, and ours run side by side
        windows = descriptors.of_windows(self._thumbnails[outers]).reshape(-1, LENGTH)
        _, rows = self._index.search(descriptors.coarse(windows, _COARSE_LENGTH), hits)
        similarities = np.einsum("whi,wi->wh", self._rows[rows].astype(np.float32), windows) / _BYTE_SCALE

        outer_of_window = outers.repeat(len(WINDOWS))
        is_another = sets[rows // ORIENTATIONS] != sets[outer_of_window, None]
        is_hit = (rows >= 0) & is_another & (similarities >= _LEAST_SIMILARITY)
        best_first = np.argsort(-similarities[is_hit], kind="stable")
        queries = np.nonzero(is_hit)[0][best_first]
        inners, orientations = np.divmod(rows[is_hit][best_first], ORIENTATIONS)
        found = np.column_stack([outer_of_window[queries], queries % len(WINDOWS), inners, orientations])

        best_by_set: dict[int, dict[int, Candidate]] = {}
        for candidate, inner_set in zip(
            map(Candidate._make, found.tolist()), sets[inners].tolist(), strict=True
        ):
            own = best_by_set.setdefault(candidate.outer, {})
            if len(own) < _MOST_CANDIDATES:
                own.setdefault(inner_set, candidate)
        return [candidate for own in best_by_set.values() for candidate in own.values()]


def _rows_of(thumbnails: Array) -> Array:
    vectors = descriptors.of_orientations(thumbnails).reshape(-1, LENGTH)
    return np.rint(vectors * _BYTE_SCALE).astype(np.int8)


def _index_of(rows: Array) -> "Index":
    import faiss

    faiss.omp_set_num_threads(default_threads())
    if len(rows) <= _COMPARED_IN_FULL_UP_TO * ORIENTATIONS:
        index = faiss.index_factory(_COARSE_LENGTH, "Flat")
    else:
        cells = math.isqrt(len(rows))
        index = faiss.index_factory(_COARSE_LENGTH, f"IVF{cells},PQ{_COARSE_LENGTH // 2}x4fs")
        in_cells = faiss.extract_index_ivf(index)
        in_cells.nprobe = _CELLS_SEARCHED
        in_cells.cp.niter = _TRAINING_STEPS
        sampled = np.linspace(0, len(rows) - 1, cells * _TRAINING_ROWS_PER_CELL).astype(np.int64)
        index.train(descriptors.coarse(rows[sampled], _COARSE_LENGTH))
    for start in range(0, len(rows), _ROWS_ADDED_AT_A_TIME):
        index.add(descriptors.coarse(rows[start : start + _ROWS_ADDED_AT_A_TIME], _COARSE_LENGTH))
    return index
