"""What splitting needs to know of tiles: which stay together, and in which order a lone scene is cut."""

import numpy as np

from unidata.plugin import Array, DataError, Indices
from unidata_change.opening.index import Index


def groups(index: Index) -> Array | None:
    """Each tile's scene. Of a concatenation, it is only the overlaps that its parts could not know of."""
    if index.has_lone_scene:
        return None
    if not index.is_concatenated:
        return np.array(index.pair_scenes())[index.tiles.pairs]
    site_of_tile = index.sites.of_pair[index.tiles.pairs]
    is_one_site = np.ptp(site_of_tile) == 0
    return site_of_tile if index.sites.any_is_shared and not is_one_site else None


def sequence(index: Index) -> Indices | None:
    """The tiles along the longer side of the ground that a lone scene's pairs cover."""
    if not index.has_lone_scene or not index.sites.any_is_shared:
        return None
    placed = index.sites.on_site(index.tiles)
    if len(np.unique(placed.table(), axis=0)) == 1:
        raise DataError(
            "By their grids, all the tiles show the same ground, so any split would leak. Give a smaller tile_size to "
            "split it into regions, or groups=False if the grids are wrong or the dates are what you hold out.",
            [{"groups": False}],
        )
    return index.sites.sequence(index.tiles)
