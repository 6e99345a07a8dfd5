"""Text files in a folder that name its images, such as `meta/train.txt`."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from unidata.plugin import SPLIT_NAMES, DataError, files, listed, split_named, text
from unidata_images.opening.listing import Listing
from unidata_images.opening.locating import Among, split_in
from unidata_images.opening.path_lists import LIST_SUFFIXES
from unidata_images.opening.tree import NO_IMAGES, Tree
from unidata_images.reading.contents import is_image_name

_MOST_LISTS_IN_A_FOLDER = 40  # more are one for each image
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
    if not paths or (listing.splits is not None and has_labels):
        return listing
    root = files.join(tree.root, "")
    images = listing.path_list(full=True)
    locator = Among(tree.root, [image.removeprefix(root) for image in images])
    lists = [path for path in paths if _names_images(tree, path, locator)]
    if has_labels:
        lists = [path for path in lists if _split_of_list(path) or _parts_a_folder(tree, path, locator)]
    if not lists:
        return listing

    plain = [path for path in lists if split_named(os.path.splitext(os.path.basename(path))[0])]
    split_of = _split_of_each(tree, lists, locator)
    if split_of is None and has_labels and plain and _only_repeat(tree, lists, plain, locator):
        lists, split_of = plain, _split_of_each(tree, plain, locator)
    if not has_labels or split_of is None or len(split_of) < len(images):
        raise DataError(
            f"{tree.root} has the lists {listed(lists)}, which name its images and may hold their labels or "
            "splits. Open those instead, with the images' folder as root=, as in ImageDataset({'train': ..., "
            "'test': ...}); or leave them out with exclude=.",
            tree.excluding(lists),
        )
    listing.inferences.take_back(NO_IMAGES, lists)
    listing.inferences.choose("split lists", lists)
    return replace(listing, splits=np.array([SPLIT_NAMES.index(split_of[image]) for image in images]))


def _only_repeat(tree: Tree, lists: list[str], plain: list[str], locator: Among) -> bool:
    """Whether lists such as `cats_train.txt` together say just what `train.txt` and `test.txt` say."""

    def entries(paths: Iterable[str]) -> set[tuple[str | None, str]]:
        lines = ((path, line) for path in paths for line in text.lines(tree.root / path))
        return {(_split_of_list(path), image) for path, line in lines for image in _named(line, locator)}

    return entries(plain) == entries(lists)


def _text_files(tree: Tree) -> list[str]:
    paths = []
    for prefix, names in tree.other_files.items():
        own = [prefix + name for name in names if name.lower().endswith(LIST_SUFFIXES)]
        paths += own if len(own) <= _MOST_LISTS_IN_A_FOLDER else []
    return paths


def _split_of_list(path: str) -> str | None:
    name = os.path.basename(path)
    return "train" if text.folded(name).startswith("trainval") else split_in(name)


def _is_of_labels(path: str) -> bool:
    return "label" in os.path.basename(path).lower()


def _parts_a_folder(tree: Tree, path: str, locator: Among) -> bool:
    """Whether a list gives different labels to the images of one folder."""
    label_of_folder: dict[str, str] = {}
    for line in text.lines(tree.root / path):
        found = _named(line, locator)
        if len(found) == 1 and not locator.find(line.strip()):
            label = line.replace(",", " ").split()[-1]
            if label_of_folder.setdefault(os.path.dirname(found[0]), label) != label:
                return True
    return False


def _named(line: str, locator: Among) -> list[str]:
    """The files that a line could name: as a whole, or in its first field."""
    words = line.replace(",", " ").split()
    return (locator.find(line.strip()) or locator.find(words[0])) if words else []


def _names_images(tree: Tree, path: str, locator: Among) -> bool:
    try:
        lines = list(islice(text.lines(tree.root / path), _LINES_TRIED))
    except DataError:  # it is no text
        return False
    if any(is_image_name(word) and locator.find(word) for line in lines for word in line.split()):
        return True
    # A number at the start of a line of boxes may be an image's name by chance.
    return any(_named(line, locator) for line in lines if not re.match(r"\s*\d+\s+\S", line))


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
