"""Which image files must stay in one split."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

import numpy as np

from unidata.plugin import FEWEST_GROUPS, SPLIT_NAMES, Array, DataError
from unidata_images.labels.class_map import Labels
from unidata_images.opening.folders import NUMBERED_PART
from unidata_images.opening.listing import Listing

_PERSON = re.compile(r"(?<![a-z])(?:patient|person|subject)[ _-]?\d+", re.IGNORECASE)
_ID = re.compile(r"(?=.*\d).{3,}")  # shorter names, such as "0a", only spread the files over folders
_NAMES_IN_A_GLANCE = 64


def groups_of(listing: Listing, labels: Labels, may_infer: bool) -> Array | None:
    """The given groups, or those in the names. A file that is listed twice is one too, or it could be parted."""
    given = listing.groups
    if given is None and may_infer:
        given = _inferred(listing, labels)
    if given is not None:
        paths = listing.path_list(full=False)
        groups = [group or path for group, path in zip(given, paths, strict=True)]
    elif listing.has_repeats:
        paths = groups = listing.path_list(full=True)  # in full, as `concat` joins groups of the same name
    else:
        return None

    first_row: dict[str, int] = {}
    for row, path in enumerate(paths):
        first = first_row.setdefault(path, row)
        if listing.splits is not None and listing.splits[first] != listing.splits[row]:
            raise DataError(f"{listing.paths[row]!r} is listed in two splits, which would leak. Keep one.")
        if groups[first] != groups[row]:
            raise DataError(f"{listing.paths[row]!r} is listed in two groups, which would leak. Keep one.")
    return np.array(groups)


def _inferred(listing: Listing, labels: Labels) -> Sequence[str | None] | None:
    """The group of each file, if its path has a person or else a numbered folder, and those hold several images."""
    glance = listing.paths.relative(np.linspace(0, len(listing) - 1, _NAMES_IN_A_GLANCE).astype(np.int64))
    if any(map(_person_in, glance)):
        what = "people"
        groups = list(map(_person_in, listing.path_list(full=False)))
        are_the_classes = len(set(groups) - {None}) <= len(labels.names)  # as in a set of faces
    elif listing.contents is not None:  # the first folder of such a path is a shard
        return None
    elif (depth := _depth_of_numbered_folders(glance, set(labels.names))) is not None:
        what = "numbered folders"
        groups = [_folder_at(depth, path) for path in listing.path_list(full=False)]
        are_the_classes = _usual_count_in_a_class(groups, labels) < FEWEST_GROUPS
    else:
        return None
    if are_the_classes:
        return None
    if listing.splits is not None:  # published splits often number their people anew
        splits = [SPLIT_NAMES[number] for number in listing.splits]
        groups = [group and f"{group} of {split}" for group, split in zip(groups, splits, strict=True)]
    named = [group for group in groups if group]
    count = len(set(named))
    if not FEWEST_GROUPS <= count < len(named):
        return None
    listing.inferences.choose("groups", f"{count} {what} in the paths of the files")
    return groups


def _person_in(path: str) -> str | None:
    found = _PERSON.search(path)
    return found[0].lower() if found else None


def _folder_at(depth: int, path: str) -> str | None:
    folders = path.split("/")[:-1]
    return folders[depth] if depth < len(folders) else None


def _depth_of_numbered_folders(paths: Sequence[str], classes: set[str]) -> int | None:
    """The first level whose folders look like the ids of patients, slides or videos."""
    for depth in range(min(path.count("/") for path in paths)):
        names = {path.split("/")[depth] for path in paths}
        are_ids = all(_ID.fullmatch(name) and not NUMBERED_PART.fullmatch(name) for name in names)
        if are_ids and len(names) >= FEWEST_GROUPS and not names <= classes:
            return depth
    return None


def _usual_count_in_a_class(groups: Sequence[str | None], labels: Labels) -> float:
    pairs = set(zip(labels.ids[:, 0].tolist(), groups, strict=True))
    return median(Counter(label for label, _ in pairs).values())
