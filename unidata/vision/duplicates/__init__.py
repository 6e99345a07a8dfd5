"""Finding copies of an image, also resized, re-encoded, mirrored, turned, brightened or cropped ones.

`search` proposes a few candidates for each image, and `verifying` lays each over it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from unidata.parallel.threads import thread_map
from unidata.splits.groups import Link, linked
from unidata.support.progress import tracked
from unidata.support.types import Array, Indices
from unidata.vision.duplicates.descriptors import SIDE, grey, thumbnails_of
from unidata.vision.duplicates.findings import leaks_among, sets_of
from unidata.vision.duplicates.search import IMAGES_AT_A_TIME, Search
from unidata.vision.duplicates.verifying import LEAST_SIDE_TO_READ, is_copy

__all__ = ["LEAST_SIDE_TO_READ", "SIDE", "copies", "grey", "leaks_among", "sets_of", "thumbnails_of"]

# An image with many copies finds only those among its first hits, so it is asked again for more.
_HITS_BY_ROUND = (3, 32, 32, 128)


def copies(thumbnails: Array, read: Callable[[int], Array], groups: Indices | None = None) -> list[Link]:
    """Pairs of images that show the same. Chains of these pairs join each image to all of its copies.

    Args:
        thumbnails: from `thumbnails_of`. One that is all zeros is a copy of nothing.
        read: gives an image as `[height, width, channels]`. It may shrink it down to `LEAST_SIDE_TO_READ`.
        groups: a number for each image. Those with the same one are not compared.
    """
    asked = np.flatnonzero(thumbnails.any(axis=(1, 2)))
    if not len(asked):
        return []
    search = Search(thumbnails)
    groups = np.arange(len(thumbnails)) if groups is None else groups

    def links_of(sets: Indices, hits: int, outers: Indices) -> list[Link]:
        candidates = search.candidates(outers, sets, hits)
        return [(one.outer, one.inner) for one in candidates if is_copy(one, thumbnails, read)]

    links: list[Link] = []
    for hits in _HITS_BY_ROUND:
        sets = linked(int(groups.max()) + 1, ((groups[one], groups[other]) for one, other in links))[groups]
        chunks = np.split(asked, range(IMAGES_AT_A_TIME, len(asked), IMAGES_AT_A_TIME))
        by_chunk = tracked(thread_map(partial(links_of, sets, hits), chunks), "Finding copies", len(chunks))
        found = [link for own in by_chunk for link in own]
        if not found:
            break
        links += found
        asked = np.unique(found)
    return links
