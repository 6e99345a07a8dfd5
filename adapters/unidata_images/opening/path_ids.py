"""The ids of patients, slides or videos in the paths of image files."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from unidata.plugin import FEWEST_GROUPS, Indices, evenly_spaced
from unidata_images.labels.class_map import Labels
from unidata_images.opening.branches import NUMBERED_PART
from unidata_images.opening.label_doubts import agree
from unidata_images.opening.listing import Listing

_PERSON = re.compile(r"(?<![a-z])(?:patient|person|subject)[ _-]?\d+", re.IGNORECASE)
_FOLDER_ID = re.compile(r"(?=.*\d).{3,}")  # shorter names, such as "0a", only spread the files over folders
_COARSE_ID = re.compile(r"[^\W\d_]\D*\d[^-_. (]*")  # a word and the first number, as in `UID_11_10_1`
# A hash; or up to the first word with a long number, as in `B-14-22549-40`, or with the only number, as in `10_left`.
_FINE_ID = re.compile(r"[0-9a-f]{8,}(?=[-_. (])|.*?\d{3}[^-_. (]*|\D*\d+(?=[-_. (]\D*$|$)")
_SIDE = re.compile(r"(?<=\d{3})[^\W\d_]$")  # as in `9001695L` and `9001695R`
_ENDS_IN_A_YEAR = re.compile(r"(?<!\d)(19|20)\d\d$")
_LEAST_SHARE = 0.1  # of the files; fewer may have something in common by chance
_SEPARATORS = ("_", "-", ".", " ")
_FAR_LARGER = 10  # times the usual id's number of files
_RUNS_IN_A_GLANCE = 128
_FILES_IN_A_RUN = 16  # neighbours, as the files of one id mostly are

type Ids = list[str | None]


class PathIds(NamedTuple):
    """What the paths say of where the files come from."""

    what: str
    ids: Ids
    """One for each file, or None if it has none."""


class _Files(NamedTuple):
    paths: list[str]
    classes: list[int]
    class_names: Sequence[str]


def ids_in_paths(listing: Listing, labels: Labels) -> PathIds | None:
    """The first of these that the paths have: people, numbered folders, or ids at the start of the names.

    Each is looked for in a few files first, so that a million paths without any are not unpacked.
    """
    rows = _glance(len(listing))
    glance = _Files(listing.paths.relative(rows), labels.ids[rows, 0].tolist(), labels.names)

    def every_file() -> _Files:
        return _Files(listing.path_list(full=False), labels.ids[:, 0].tolist(), labels.names)

    if _PERSON.search("/".join(glance.paths)):
        return _people(every_file())
    if listing.contents is not None:  # such a path begins with a shard, and may end in a row's number
        return None
    depth = _depth_of_numbered_folders(glance.paths, set(labels.names))
    if depth is not None and (folders := _numbered_folders(every_file(), depth)):
        return folders
    return _shared_names(every_file()) if any(_shared_name_ids(glance)) else None


def _glance(count: int) -> Indices:
    starts = evenly_spaced(max(count - _FILES_IN_A_RUN, 0) + 1, _RUNS_IN_A_GLANCE)
    rows = starts[:, None] + np.arange(min(count, _FILES_IN_A_RUN))
    return np.unique(rows)


def _people(files: _Files) -> PathIds | None:
    """Files that name no person may have another id, as when each class was collected by itself."""
    people = [found and found[0].lower() for found in map(_PERSON.search, files.paths)]
    if len(set(people) - {None}) <= len(files.class_names):  # they are the classes, as in a set of faces
        return None
    if not all(people):
        people = [person or other for person, other in zip(people, _shared_name_ids(files), strict=True)]
    return PathIds("people in the paths of the files", people)


def _depth_of_numbered_folders(paths: Sequence[str], classes: set[str]) -> int | None:
    """The first level whose folders look like ids."""
    folders = [folder.split("/") for folder in {path.rpartition("/")[0] for path in paths}]
    for depth in range(min(map(len, folders))):
        names = {folder[depth] for folder in folders}
        are_ids = all(_FOLDER_ID.fullmatch(name) and not NUMBERED_PART.fullmatch(name) for name in names)
        if are_ids and len(names) >= FEWEST_GROUPS and not names <= classes:
            return depth
    return None


def _numbered_folders(files: _Files, depth: int) -> PathIds | None:
    def folder_of(path: str) -> str | None:
        folders = path.split("/")[:-1]
        return folders[depth] if depth < len(folders) else None

    ids = list(map(folder_of, files.paths))
    counts = Counter(label for label, _ in set(zip(files.classes, ids, strict=True)))
    if median(counts.values()) < FEWEST_GROUPS:  # they are the classes, or a few parts of each
        return None
    return PathIds("numbered folders in the paths of the files", ids)


def _shared_names(files: _Files) -> PathIds | None:
    ids = _shared_name_ids(files)
    shared = [own for own in ids if own]
    are_years = all(map(_ENDS_IN_A_YEAR.search, set(shared)))
    are_classes = agree(ids, files.classes)  # files may keep the class number of their source
    if are_years or are_classes or len(shared) < _LEAST_SHARE * len(ids):
        return None
    return PathIds(f"ids that begin several files' names, such as {shared[0]!r}", ids)


def _shared_name_ids(files: _Files) -> Ids:
    """The id of each file that shares one with a file of another name."""
    names = _without_classes(files)
    scopes = [""] * len(names)
    if len(set(names)) < (1 - _LEAST_SHARE) * len(names):  # the ids start again in each class
        scopes = [f" in class {label}" for label in files.classes]

    def ids_by(pattern: re.Pattern[str], most_share: float) -> Ids:
        matches = (pattern.match(name.rpartition(".")[0]) for name in names)
        ids = [
            found and _SIDE.sub("", found[0]) + scope for found, scope in zip(matches, scopes, strict=True)
        ]
        too_large = _filling_a_class(ids, files.classes, most_share) | _dwarfing_the_rest(ids)
        return [None if own in too_large else own for own in ids]

    coarse_and_fine = zip(ids_by(_COARSE_ID, 1 / FEWEST_GROUPS), ids_by(_FINE_ID, 1 / 2), strict=True)
    ids = [coarse or fine for coarse, fine in coarse_and_fine]
    name_counts = Counter(own for own, _ in set(zip(ids, names, strict=True)))
    return [own if name_counts[own] > 1 else None for own in ids]


def _without_classes(files: _Files) -> list[str]:
    """The files' names. If each begins with its class, as `1__scene7_3` does, the id follows that."""
    names = [path.rpartition("/")[2] for path in files.paths]
    rests = []
    for name, label in zip(names, files.classes, strict=True):
        rest = name.removeprefix(files.class_names[label]) if label >= 0 else name
        if rest == name or not rest.startswith(_SEPARATORS):
            return names
        rests.append(rest.lstrip("".join(_SEPARATORS)))
    return rests


def _dwarfing_the_rest(ids: Ids) -> set[str | None]:
    """The ids that name a whole source among many small ones, as `cifar10` does."""
    sizes = Counter(filter(None, ids))
    shared_sizes = [size for size in sizes.values() if size > 1]
    least = max(_LEAST_SHARE * len(ids), _FAR_LARGER * median(shared_sizes or [0]))
    return {own for own, size in sizes.items() if size > least}


def _filling_a_class(ids: Ids, classes: list[int], most_share: float) -> set[str | None]:
    """The ids that have more of their main class than that, as `n01440764` does in ImageNet."""
    class_sizes = Counter(classes)
    id_sizes = Counter(ids)
    return {
        own
        for (own, label), count in Counter(zip(ids, classes, strict=True)).items()
        if count > most_share * class_sizes[label] and 2 * count >= id_sizes[own]
    }
