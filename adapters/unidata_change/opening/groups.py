"""Weighing the fits of a whole source: they must be one dataset, with one folder for each split."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from unidata.plugin import DataError, Reading, ambiguity, files, listed, splits_named
from unidata_change.opening.pairs import Files
from unidata_change.opening.patterns import Matcher
from unidata_change.opening.search import Fit, ImagesByRole


class Group(NamedTuple):
    """The pairs of one split's folder, or all those of a fit that has no splits."""

    fit: Fit
    home: str
    """The folder that holds the dataset, with all its splits."""
    folder: str
    """The name of the split's folder."""
    split: str | None
    images: ImagesByRole

    def names(self) -> set[str]:
        """Each name that has a file in any role."""
        return set().union(*self.images.values())


def groups_of(matcher: Matcher, root: str, fits: Iterable[Fit]) -> list[Group]:
    """The splits may be folders above a fit, as in `train/A`, or inside it, as in `A/train`."""
    groups = []
    for fit in fits:
        above = _in_split_folder(matcher, root, fit)
        groups += [above] if above else _by_inner_folder(fit)
    return groups


def _splits_of(fit: Fit, folders: Sequence[str]) -> dict[str, str]:
    declared = {
        name: fit.layout.splits[name.lower()] for name in folders if name.lower() in fit.layout.splits
    }
    return splits_named(folders) | declared


def _in_split_folder(matcher: Matcher, root: str, fit: Fit) -> Group | None:
    """The innermost folder that is named for a split decides. Of `train/train`, the outer is the split's."""
    group = None
    parent = root
    for name in _steps(root, fit.base):
        siblings = matcher.entries(parent).folders
        split_of = _splits_of(fit, siblings)
        is_doubled = group is not None and list(split_of.values()) == [group.split]
        if name in split_of and not is_doubled:
            group = Group(fit, parent, name, split_of[name], fit.images)
        parent = files.join(parent, name)
    return group


def _by_inner_folder(fit: Fit) -> list[Group]:
    names_are_folders = "*/" in fit.patterns["before"]
    names = (name for by_name in fit.images.values() for name in by_name)
    folders = sorted({name.partition("/")[0] for name in names if names_are_folders or "/" in name})
    split_of = _splits_of(fit, folders)
    if not split_of:
        return [Group(fit, fit.base, os.path.basename(fit.base), None, fit.images)]
    images_in: defaultdict[str, defaultdict[str, dict[str, Files]]] = defaultdict(lambda: defaultdict(dict))
    for role, by_name in fit.images.items():
        for name, paths in by_name.items():
            folder, _, rest = name.partition("/")
            images_in[folder][role][rest or folder] = paths
    return [
        Group(fit, fit.base, name, split_of.get(name), dict(images_in[name])) for name in sorted(images_in)
    ]


def require_one_reading(fits: Sequence[Fit]) -> None:
    """Raise the doubt if several layouts fit one folder."""
    fits_in = defaultdict(list)
    for fit in fits:
        fits_in[fit.base].append(fit)
    for base, rivals in fits_in.items():
        if len(rivals) > 1:
            readings = [Reading(_in_words(fit), {"folders": tuple(fit.patterns.values())}) for fit in rivals]
            raise ambiguity(base, readings)


def _in_words(fit: Fit) -> str:
    roles = ", ".join(f"{role} from {pattern!r}" for role, pattern in fit.patterns.items())
    return (
        f"read with {roles}"
        if fit.is_labelled
        else f"read with {roles}, and no masks unless you add their folder"
    )


def require_one_dataset(root: str, groups: Sequence[Group]) -> None:
    """Raise a DataError unless the groups are the splits of one dataset."""
    homes_of_splits = {group.home for group in groups if group.split}
    if len(homes_of_splits) == 1:
        _require_one_folder_each(homes_of_splits.pop(), groups)
    elif len(groups) > 1:
        raise ambiguity(f"{root} holds several datasets, so it", _datasets(root, groups))


def _require_one_folder_each(home: str, groups: Sequence[Group]) -> None:
    usual = [group for group in groups if group.folder.lower() not in group.fit.layout.splits]
    taken = {group.split: group for group in usual if group.split}
    strays = [group for group in usual if taken.get(group.split or "") is not group]
    if strays:
        clear_splits = [split for split in taken if all(stray.split != split for stray in strays)]
        folders = listed(dict.fromkeys(group.folder for group in strays))
        raise DataError(
            f"{home} has pairs in {folders} too, which would be left out: each split takes one folder. Name what "
            "to use with folders= or a dict by split, open one split with lists=, or open each folder by itself "
            "and join them with unidata.concat().",
            [{"lists": split} for split in clear_splits],
        )


def _datasets(root: str, groups: Sequence[Group]) -> Iterator[Reading]:
    """Each dataset alone, and all of them together if they are alike and lie side by side."""
    for home, group in {group.home: group for group in groups}.items():
        steps = _steps(root, home)
        split_folder_and_below = _steps(home, group.fit.base)
        if split_folder_and_below:
            steps += ["*", *("{any}" for _ in split_folder_and_below[1:])]
        yield Reading(f"the pairs in {home}", {"folders": _below(steps, group.fit)})
    parents = {files.parent(group.fit.base) for group in groups}
    are_alike = all(group.fit.patterns == groups[0].fit.patterns for group in groups)
    if len(parents) == 1 and are_alike:
        steps = [*_steps(root, parents.pop()), "*"]
        yield Reading("the pairs of all of them", {"folders": _below(steps, groups[0].fit)})


def _steps(folder: str, below: str) -> list[str]:
    """The names of the folders on the way down."""
    return [name for name in files.relative(below, folder).split("/") if name != "."]


def _below(steps: Sequence[str], fit: Fit) -> tuple[str, ...]:
    """The value of `folders=` for the fit's patterns in the folders that `steps` lead to."""

    def moved(pattern: str) -> str:
        needs_a_star = "*" in steps and "*" not in pattern
        return "/".join([*steps, pattern, "*"] if needs_a_star else [*steps, pattern])

    return tuple("|".join(map(moved, pattern.split("|"))) for pattern in fit.patterns.values())
