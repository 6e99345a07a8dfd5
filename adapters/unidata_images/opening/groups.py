"""Which image files must stay in one split."""

from collections.abc import Sequence

import numpy as np

from unidata.plugin import FEWEST_GROUPS, SPLIT_NAMES, Array, DataError
from unidata_images.labels.class_map import Labels
from unidata_images.opening.listing import Listing
from unidata_images.opening.path_ids import ids_in_paths


def groups_of(listing: Listing, labels: Labels, may_infer: bool) -> Array | None:
    """The given groups, or those in the paths. A file that is listed twice is one too, or it could be parted."""
    given = listing.groups
    if given is None and may_infer:
        given = _inferred(listing, labels)
    if given is not None and all(given) and not listing.has_repeats:
        return np.array(given)
    if given is not None:
        paths = listing.path_list(full=False)
        groups = [group or path for group, path in zip(given, paths, strict=True)]
    elif listing.has_repeats:
        paths = groups = listing.path_list(full=True)  # in full, as `concat` joins groups of the same name
    else:
        return None
    _require_repeats_together(listing, paths, groups)
    return np.array(groups)


def _require_repeats_together(listing: Listing, paths: Sequence[str], groups: Sequence[str]) -> None:
    if len(set(paths)) == len(paths):
        return
    first_row: dict[str, int] = {}
    for row, path in enumerate(paths):
        first = first_row.setdefault(path, row)
        if listing.splits is not None and listing.splits[first] != listing.splits[row]:
            raise DataError(f"{listing.paths[row]!r} is listed in two splits, which would leak. Keep one.")
        if groups[first] != groups[row]:
            raise DataError(f"{listing.paths[row]!r} is listed in two groups, which would leak. Keep one.")


def _inferred(listing: Listing, labels: Labels) -> Sequence[str | None] | None:
    """The ids in the paths, if there are enough to split and some hold several images."""
    found = ids_in_paths(listing, labels)
    if found is None:
        return None
    groups = found.ids
    if listing.splits is not None:  # published splits often number their people anew
        splits = [SPLIT_NAMES[number] for number in listing.splits]
        groups = [group and f"{group} of {split}" for group, split in zip(groups, splits, strict=True)]
    named = [group for group in groups if group]
    count = len(set(named))
    if not FEWEST_GROUPS <= count < len(named):
        return None
    listing.inferences.choose("groups", f"{count} {found.what}")
    return groups
