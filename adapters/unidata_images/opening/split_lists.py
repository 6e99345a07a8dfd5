"""Text files in a folder that name its images, such as `meta/train.txt`."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress, filterfalse, groupby, islice
from typing import NamedTuple, cast

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    DataError,
    files,
    listed,
    split_named,
    splits_at_starts,
    text,
    unread_split_files,
)
from unidata_images.opening.label_doubts import agree
from unidata_images.opening.listing import Listing, split_numbers
from unidata_images.opening.locating import Among, split_in
from unidata_images.opening.path_lists import LIST_SUFFIXES
from unidata_images.opening.tree import NO_IMAGES, Tree
from unidata_images.reading.contents import is_image_name

_MOST_LISTS_IN_A_FOLDER = 40  # more may be one for each image, and too many to open
_FILES_TRIED = 5  # in such a folder
_LISTS_NAMED = 16
_LINES_TRIED = 5  # a count and a header may stand above the first image


def with_split_lists(listing: Listing, tree: Tree, needs_labels: bool) -> Listing:
    """Take the split that lists give to a folder without one. Other lists that matter are an error.

    Those are lists that are named for a split, lists of labels that the folders do not follow, and any list of
    images that would otherwise have no labels.
    """
    has_labels = not needs_labels or any(label is not None for label in listing.labels)
    paths = [
        path
        for path in _text_files(tree)
        if _split_of_list(path) or not has_labels or (needs_labels and _is_of_labels(path))
    ]
    if listing.splits is not None and has_labels:
        _require_held_out(listing, tree, paths, needs_labels)
        return listing
    if not paths:
        return listing
    images = listing.path_list(full=True)
    locator = _among(tree, images)
    lists = _lists_among(tree, paths, locator)
    tree.accounted_for.update(lists)
    if has_labels:
        for path in filterfalse(_split_of_list, lists):
            _require_same_labels(listing, tree, [path], locator)
        lists = list(filter(_split_of_list, lists))
    if not lists:
        return listing

    plain = list(filter(_is_plain, lists))
    split_of = _split_of_each(tree, lists, locator)
    if split_of is None and has_labels and plain and _only_repeat(tree, lists, plain, locator):
        lists, split_of = plain, _split_of_each(tree, plain, locator)
    if not has_labels or split_of is None or len(split_of) < len(images):
        labelled = [] if has_labels else [path for path in lists if _has_second_field(tree, path, locator)]
        best_first = dict.fromkeys([*labelled, *plain, *lists])
        raise DataError(
            f"{tree.root} has the lists {listed(best_first, _LISTS_NAMED)}, which name its images and may hold their "
            "labels or splits. Open those instead, with the images' folder as root=, as in ImageDataset({'train': "
            "..., 'test': ...}); or leave them out with exclude=.",
            tree.excluding(lists),
        )
    if needs_labels:
        _require_same_labels(listing, tree, lists, locator)
    listing.inferences.take_back(NO_IMAGES, lists)
    listing.inferences.choose("split lists", lists)
    return replace(listing, splits=split_numbers(split_of[image] for image in images))


def with_splits_of_names(listing: Listing) -> Listing:
    """Take the splits from names such as `train_0001.jpg` and `test_0001.jpg`, if every file has such a name."""
    if listing.splits is not None:
        return listing
    splits = splits_at_starts(map(os.path.basename, listing.each_path()))
    if splits is None:
        return listing
    listing.inferences.choose("splits from", "the names of the files")
    return replace(listing, splits=split_numbers(splits))


def require_no_unread_splits(listing: Listing, tree: Tree) -> None:
    """For images without splits. A new split would mix the published test set into train."""
    used = listing.inferences.chosen.get("tables", ())
    if suspects := unread_split_files(tree.root, (path for path in tree.other_paths() if path not in used)):
        raise DataError(
            f"{listed(suspects)} in {tree.root} may hold the splits of its images, in a form that is not read. "
            "Leave such files out with exclude=. To keep their splits, load them yourself, and call set_split() "
            "with the places of their images in data.paths.",
            tree.excluding(suspects),
        )


def _require_held_out(listing: Listing, tree: Tree, paths: list[str], needs_labels: bool) -> None:
    """Refuse a list of validation or test that names an image which the folders or tables put into train."""
    held_out_lists = [path for path in paths if _split_of_list(path) in ("validation", "test")]
    if not held_out_lists:
        return
    images = listing.path_list(full=True)
    is_train = np.asarray(listing.splits) == SPLIT_NAMES.index("train")
    train = _among(tree, compress(images, is_train))
    held_out = _among(tree, compress(images, ~is_train))

    def is_only_in_train(line: str) -> bool:
        # Names may start again in each split. Held-out images are fewer, and mostly spare us the search of train.
        return not _named(line, held_out) and bool(_named(line, train))

    for path in _lists_among(tree, held_out_lists, held_out, train):
        if needs_labels:
            _require_same_labels(listing, tree, [path], held_out)
        trained_on = [line.strip() for line in text.lines(tree.root / path) if is_only_in_train(line)]
        if trained_on:
            raise DataError(
                f"{tree.root / path} holds out {listed(trained_on)}, which its folders or tables put into train. "
                "Open the lists instead, with the images' folder as root=, as in ImageDataset({'train': ..., "
                "'test': ...}); or leave this one out with exclude=.",
                tree.excluding([path]),
            )


def _require_same_labels(listing: Listing, tree: Tree, lists: list[str], locator: Among) -> None:
    """Refuse lists whose labels the folders do not give. A flag, or a field that seldom repeats, is no label."""
    if not listing.labels_are_names:
        return
    label_of: dict[str, str] = {}
    for line in (line for path in lists for line in text.lines(tree.root / path)):
        entry = _entry(line, locator)
        if len(entry.files) == 1 and entry.further_fields:
            label_of[entry.files[0]] = entry.further_fields[0]
    labels = set(label_of.values())
    look_like_labels = len(labels) <= len(label_of) / 2 and "-1" not in labels
    if len(labels) < 2 or not (look_like_labels or _is_of_labels(lists[0])):
        return
    class_of = dict(zip(listing.path_list(full=True), listing.label_of_file.tolist(), strict=True))
    classes = cast("list[str | None]", [listing.labels[class_of[image]] for image in label_of])
    if not all(classes) or not agree(classes, list(label_of.values())):
        raise DataError(
            f"{listed(lists)} in {tree.root} give labels that the folders do not. Open the lists instead, with the "
            "images' folder as root=, as in ImageDataset({'train': ..., 'test': ...}); or leave them out with "
            "exclude=.",
            tree.excluding(lists),
        )


def _among(tree: Tree, images: Iterable[str]) -> Among:
    root = files.join(tree.root, "")
    return Among(tree.root, (image.removeprefix(root) for image in images))


def _lists_among(tree: Tree, paths: list[str], *locators: Among) -> list[str]:
    """Those of the text files that name images. A crowded folder is opened only if its first files do."""

    def is_list(path: str) -> bool:
        return any(_names_images(tree, path, locator) for locator in locators)

    def is_of_one_image(path: str) -> bool:
        return any(locator.find(_stem(path)) for locator in locators)

    lists: list[str] = []
    for _, in_folder in groupby(paths, os.path.dirname):
        own = list(in_folder)
        if len(own) > _MOST_LISTS_IN_A_FOLDER:
            first = own[:_FILES_TRIED]
            if any(map(is_of_one_image, first)) or not any(map(is_list, first)):
                own = list(filter(_is_plain, own))
        lists += filter(is_list, own)
    return lists


def _only_repeat(tree: Tree, lists: list[str], plain: list[str], locator: Among) -> bool:
    """Whether lists such as `cats_train.txt` together say just what `train.txt` and `test.txt` say."""

    def entries(paths: Iterable[str]) -> set[tuple[str | None, str]]:
        lines = ((path, line) for path in paths for line in text.lines(tree.root / path))
        return {(_split_of_list(path), image) for path, line in lines for image in _named(line, locator)}

    return entries(plain) == entries(lists)


def _text_files(tree: Tree) -> list[str]:
    """Folder by folder. Of a crowded one, only those that are named for a split."""
    paths = []
    for prefix, names in tree.other_files.items():
        own = [prefix + name for name in names if name.lower().endswith(LIST_SUFFIXES)]
        if len(own) > _MOST_LISTS_IN_A_FOLDER:
            own = list(filter(_split_of_list, own))
        paths += own
    return paths


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _is_plain(path: str) -> bool:
    """Whether it is called `train.txt` or the like, with no other word."""
    return split_named(_stem(path)) is not None


def _split_of_list(path: str) -> str | None:
    name = os.path.basename(path)
    return "train" if text.folded(name).startswith("trainval") else split_in(name)


def _is_of_labels(path: str) -> bool:
    return "label" in os.path.basename(path).lower()


def _named(line: str, locator: Among) -> list[str]:
    """The files that a line could name: as a whole, or in its first field."""
    return _entry(line, locator).files


class _Entry(NamedTuple):
    files: list[str]
    further_fields: list[str]


def _entry(line: str, locator: Among) -> _Entry:
    """A name may hold spaces or commas itself, so the longest one that is found counts."""
    for fields in ([line.strip()], line.split(), line.replace(",", " ").split()):
        if fields and (found := locator.find(fields[0])):
            return _Entry(found, fields[1:])
    return _Entry([], [])


def _names_images(tree: Tree, path: str, locator: Among) -> bool:
    try:
        lines = list(islice(text.lines(tree.root / path), _LINES_TRIED))
    except DataError:  # it is no text
        return False
    if any(is_image_name(word) and locator.find(word) for line in lines for word in line.split()):
        return True
    # A short number at the start of a line of boxes may be an image's name by chance.
    return any(_named(line, locator) for line in lines if not re.match(r"\s*\d{1,4}\s+\S", line))


def _has_second_field(tree: Tree, path: str, locator: Among) -> bool:
    lines = islice(text.lines(tree.root / path), _LINES_TRIED)
    return any(_entry(line, locator).further_fields for line in lines)


def _split_of_each(tree: Tree, lists: list[str], locator: Among) -> dict[str, str] | None:
    """Each image's split; None unless each split has one list, and each line names an image of its own."""
    splits = list(map(_split_of_list, lists))
    if None in splits or len(set(splits)) < len(splits):
        return None
    split_of: dict[str, str] = {}
    for path, split in zip(lists, splits, strict=True):
        for line in filter(str.strip, text.lines(tree.root / path)):
            found = _named(line, locator)
            if len(found) != 1 or split_of.setdefault(found[0], str(split)) != split:
                return None
    return split_of
