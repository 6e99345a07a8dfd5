"""From a source to its pairs. This is the place to start reading how folders and lists are opened."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, permutations

from unidata.plugin import (
    DataError,
    Inferences,
    Location,
    Reading,
    ambiguity,
    files,
    listed,
    split_named,
    splits_at_starts,
    splits_named,
)
from unidata_change.opening import folders, groups, leftovers, list_choice, one_pair, search
from unidata_change.opening.faults import gathered_in
from unidata_change.opening.groups import Group
from unidata_change.opening.lists import ListFile
from unidata_change.opening.pairs import IMAGE_ROLES, Found, is_image
from unidata_change.opening.patterns import Matcher
from unidata_change.opening.request import Origin, Request, by_split, require_path
from unidata_change.opening.words import MASK_MARK

_PATH_LIST = "PaddleRS list"


def find(source: Origin | Mapping[str, Origin], request: Request) -> Found:
    """The pairs of a folder, of a list file, of one pair's files, or of a dict of those by split."""
    found = _of_splits(source, request) if isinstance(source, Mapping) else _of_path(source, request)
    if request.encoding is not None and not found.lists:
        raise ValueError(f"encoding= is for list files, and none is read in {found.root}. Leave it out.")
    if request.folders is not None and found.inferences.chosen["layout"] == _PATH_LIST:
        raise ValueError(f"folders= does not apply to {found.lists[0]}, which has the paths. Leave it out.")
    if found.lists:
        found.inferences.choose("lists", [path.name for path in found.lists])
    return found


def _of_splits(sources: Mapping[str, Origin], request: Request) -> Found:
    if isinstance(request.lists, Mapping):
        raise ValueError("The source and lists= are both dicts by split. Put the lists into the source.")
    parts = {split: _of_path(source, request) for split, source in by_split("source", sources).items()}
    root = files.common_folder(part.root for part in parts.values())
    whole = Found(root, inferences=Inferences.merged(part.inferences for part in parts.values()))
    whole.owns_root = any(part.owns_root and part.root == root for part in parts.values())
    for split, part in parts.items():
        if others := sorted({pair.split for pair in part.pairs if pair.split and pair.split != split}):
            raise DataError(
                f"{part.root} is given as {split}, but has pairs of {listed(others)}. Give the folder or the "
                "list of one split."
            )
        if not part.pairs and not part.problems:
            raise DataError(f"{part.root} holds no pair for {split}. Check the path and the lists.")
        whole.pairs += [replace(pair, split=split) for pair in part.pairs]
        for name, problem in part.problems.items():
            whole.refuse(name, split, problem)
        whole.faults += part.faults
        whole.lists += part.lists
        whole.mask_encodings |= part.mask_encodings
    return whole


def _of_path(source: Origin, request: Request) -> Found:
    if (
        not isinstance(source, str | os.PathLike)
        and isinstance(source, Sequence)
        and not isinstance(source, bytes)
    ):
        return one_pair.found_in(source, request)
    require_path("source", source)
    path = files.existing(source)
    if not files.is_file(path):
        return _of_folder(path, request)
    if is_image(path.name):
        raise ValueError(
            f"{path} is one image. Give a folder, or the pair, as in ('before.tif', 'after.tif')."
        )
    leftovers.require_no_other_rasters(path.parent, [path.name])
    if request.lists is not None:
        raise ValueError(f"lists= does not apply to {path}, which is a list itself. Leave it out.")
    file = ListFile(path, None, request.encoding)
    if file.has_paths():
        return _of_path_lists(path.parent, [file])
    has_a_folder_of_lists = path.parent.name.lower() in list_choice.LIST_FOLDERS
    return _of_folder(
        path.parent.parent if has_a_folder_of_lists else path.parent, request._replace(lists=path)
    )


def _of_path_lists(root: Location, lists: Sequence[ListFile]) -> Found:
    found = Found(root, lists=[file.path for file in lists], inferences=Inferences({"layout": _PATH_LIST}))
    for file in lists:
        file.add_pairs(found)
    return found


def _of_folder(root: Location, request: Request) -> Found:
    matcher = Matcher()
    fits = search.fits_below(matcher, os.fspath(root), request.folders)
    every_group = groups.groups_of(matcher, os.fspath(root), fits)
    homes = list(dict.fromkeys(group.home for group in every_group))
    home = files.located(homes[0]) if len(homes) == 1 else root

    wanted_split = split_named(request.lists) if isinstance(request.lists, str) else None
    of_wanted_split = [group for group in every_group if wanted_split and group.split == wanted_split]
    lists = [] if of_wanted_split else list_choice.chosen(request, list_choice.places_in([home, root]))
    folders_decide = request.lists is None and any(group.split for group in every_group)
    if not folders_decide and list_choice.have_paths(lists):
        found = _of_path_lists(home, lists)
        paths = {path for pair in found.pairs for own in pair.files.values() for path in own}
        leftovers.record(
            found, os.fspath(root), paths | {os.fspath(path) for path in found.lists}, is_labelled=True
        )
        return found

    if not fits:
        raise _no_layout(matcher, root, request.folders)
    _require_named_folders(home, fits, request.folders)
    groups.require_one_reading(fits)
    groups.require_one_dataset(os.fspath(root), of_wanted_split or every_group)
    reaches_beyond_home = fits[0].layout.labels_come_apart
    found = Found(root if reaches_beyond_home else home, lists=[file.path for file in lists])
    if of_wanted_split:
        folders.add_all(found, [group._replace(split=None) for group in of_wanted_split])
        others = [group.folder for group in every_group if group.split != wanted_split]
        found.inferences.leave_out("folders of other splits", others)
    elif lists and not folders_decide:
        folders.add_listed(found, every_group, lists, were_asked_for=request.lists is not None)
    else:
        folders.add_all(found, every_group)
        with gathered_in(found.faults):
            folders.require_agreement(found, lists)
    _account(found, os.fspath(root), every_group, fits, request)
    if request.lists is None and not any(pair.split for pair in found.pairs):
        _split_by_names(found)
    return found


def _split_by_names(found: Found) -> None:
    """The archives of the splits may have been unpacked into one folder."""
    if splits := splits_at_starts(pair.name for pair in found.pairs):
        found.pairs = [replace(pair, split=split) for pair, split in zip(found.pairs, splits, strict=True)]
        found.inferences.choose("splits from", "the names of the files")


def _account(
    found: Found, root: str, every_group: Sequence[Group], fits: Sequence[search.Fit], request: Request
) -> None:
    """Record how the folders were read and what is left over. Data that is left out unasked is a fault."""
    explained = {os.fspath(path) for path in found.lists}
    records = [found.inferences]
    for fit in fits:
        record = Inferences({"layout": fit.layout.name, "folders": dict(fit.patterns)})
        for what, paths in fit.unused.items():
            record.leave_out(what, [files.relative(path, root) for path in paths if path not in fit.used])
        records.append(record)
        explained |= fit.explained()
        found.mask_encodings |= fit.layout.mask_encodings
    found.inferences = Inferences.merged(records)
    split_folders = {group.folder: group.split for group in every_group if group.split}
    if split_folders:
        found.inferences.choose("split folders", split_folders)

    labelled_splits = {group.split for group in every_group if group.fit.is_labelled}
    is_labelled = all(group.split in labelled_splits for group in every_group)
    left = leftovers.record(found, root, explained, is_labelled)
    lists_say_what_to_use = bool(request.lists)
    unused_splits = [] if lists_say_what_to_use else list(leftovers.unused_splits(left))
    found.faults += unused_splits
    was_asked_for = request.folders is not None or (lists_say_what_to_use and is_labelled)
    if not was_asked_for and not unused_splits:
        found.faults += leftovers.unused_data(left, fits)
    if request.lists is None and not found.lists and not split_folders:
        found.faults += leftovers.unused_lists(left)


def _require_named_folders(home: Location, fits: Sequence[search.Fit], named: Sequence[str] | None) -> None:
    if named and all(len(fit.patterns) < len(named) for fit in fits):
        raise ValueError(f"{home} lacks one of the folders {list(named)}. Check folders=.")


def _no_layout(matcher: Matcher, root: Location, named: Sequence[str] | None) -> DataError:
    here = matcher.entries(os.fspath(root))
    some_folders = matcher.glance(os.fspath(root)).folders
    below = (matcher.glance(files.join(root, name)).files for name in some_folders)
    nearby = [*here.files, *chain.from_iterable(below)]
    leftovers.require_no_other_rasters(root, here.files if any(map(is_image, nearby)) else nearby)
    if named:
        return DataError(f"{root} has no images in {named[0]!r} and {named[1]!r}. Check folders=.")
    if lists := list_choice.path_lists(root):
        message = f"{root} has the lists {listed(lists, 20)}. Give one of them, or name them with lists=."
        return DataError(message, [{"lists": name} for name in lists])
    subfolders = here.folders
    masks = [name for name in subfolders if MASK_MARK.search(name)]
    dates = [
        name for name in subfolders if name not in masks and matcher.seems_to_match(os.fspath(root), name)
    ]
    if len(dates) == len(IMAGE_ROLES) and len(masks) <= 1 and not splits_named(dates):
        readings = [
            Reading(f"{before!r} before {after!r}", {"folders": (before, after, *masks)})
            for before, after in permutations(dates)
        ]
        return ambiguity(f"{root}, whose folders do not say which date is the earlier,", readings)
    return DataError(
        f"{root} has no pair of folders such as A and B, t1 and t2 or 2012 and 2016, no files such as x_pre and "
        "x_post, and no list of paths. Name them with folders=('before', 'after', 'mask'), give a list file, "
        "or give the files of one pair, as in ('before.tif', 'after.tif')."
    )
