"""A short text about each of many files, worked out once and remembered until the file changes."""

from collections.abc import Callable, Generator
from contextlib import closing

import numpy as np

from unidata.cache.folder import Cache
from unidata.cache.records import Records
from unidata.io.paths import Paths
from unidata.parallel.cores import default_threads
from unidata.parallel.threads import thread_map
from unidata.support.progress import tracked
from unidata.support.types import Array, Indices

_MOST_NOTES_IN_A_JOB = 64  # enough to spread the cost of a fetch, and few enough for a lively progress bar


def notes(
    paths: Paths,
    note: Callable[[int], str],
    cache: Cache | None,
    key: object,
    what: str,
    only: Indices | None = None,
) -> Generator[str]:
    """Yield `note(index)` for each of the paths in order. They are worked out on threads.

    Args:
        note: gives the text for one file, such as its size or what is wrong with it.
        cache: the dataset's `cache`, which may be None.
        key: what else the notes depend on, as for `Records`.
        what: the title of the progress bar.
        only: the indices to go through, if not all.
    """
    records = Records(cache, "notes", key, paths, np.uint8, paths.requests_at_once)

    def encoded(index: int) -> Array:
        return np.frombuffer(note(index).encode(errors="replace"), np.uint8)

    def chunk_of_notes(chunk: Indices) -> list[str]:
        return [record.tobytes().decode() for record in records.fetch(chunk, paths.stamps, encoded)]

    indices = np.arange(len(paths)) if only is None else only
    size = min(max(len(indices) // default_threads(), 1), _MOST_NOTES_IN_A_JOB)
    chunks = (indices[first : first + size] for first in range(0, len(indices), size))
    with closing(thread_map(chunk_of_notes, chunks)) as results:
        for found in tracked(results, what, len(indices), len):
            yield from found
