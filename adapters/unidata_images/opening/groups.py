"""Which image files must stay in one split."""

import re
from collections.abc import Sequence

import numpy as np

from unidata.plugin import FEWEST_GROUPS, SPLIT_NAMES, Array, DataError
from unidata_images.labels.class_map import Labels
from unidata_images.opening.listing import Listing

_PERSON = re.compile(r"(?<![a-z])(?:patient|person|subject)[ _-]?\d+", re.IGNORECASE)
_NAMES_IN_A_GLANCE = 64


def groups_of(listing: Listing, labels: Labels, may_infer: bool) -> Array | None:
    """The given groups, or those in the names. A file that is listed twice is one too, or it could be parted."""
    given = listing.groups
    if given is None and may_infer:
        given = _people(listing, labels)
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


def _people(listing: Listing, labels: Labels) -> list[str | None] | None:
    """The person of each file, if paths such as `person7_2.jpg` or `8863/benign/1.jpg` give several images of one."""
    glance = np.linspace(0, len(listing) - 1, _NAMES_IN_A_GLANCE).astype(np.int64)
    paths = listing.paths.relative(glance)
    if any(map(_person_in, paths)):
        person_in = _person_in
    elif all(map(_id_above_class, paths)) and _are_parents_the_classes(paths, labels.ids[glance]):
        person_in = _id_above_class
    else:
        return None
    people = [person_in(path) for path in listing.path_list(full=False)]
    if len(set(people) - {None}) <= len(labels.names):  # they are the classes, as in a set of faces
        return None
    if listing.splits is not None:  # published splits often number their people anew
        splits = [SPLIT_NAMES[number] for number in listing.splits]
        people = [person and f"{person} of {split}" for person, split in zip(people, splits, strict=True)]
    named = [person for person in people if person]
    count = len(set(named))
    if not FEWEST_GROUPS <= count < len(named):
        return None
    listing.inferences.choose("groups", f"{count} people in the paths of the files")
    return people


def _person_in(path: str) -> str | None:
    found = _PERSON.search(path)
    return found[0].lower() if found else None


def _id_above_class(path: str) -> str | None:
    """The folder above the file's own, if its name has a number."""
    folders = path.split("/")[:-2]
    return folders[-1] if folders and any(map(str.isdigit, folders[-1])) else None


def _are_parents_the_classes(paths: Sequence[str], ids: Array) -> bool:
    """Whether the folders' names and the labels go together one to one."""
    parents = [path.split("/")[-2] for path in paths]
    labels = list(map(tuple, ids.tolist()))
    return 1 < len(set(parents)) == len(set(labels)) == len(set(zip(parents, labels, strict=True)))
