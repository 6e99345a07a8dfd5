"""Listing folders: flat, by class, or by split and then by class."""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np

from unidata.plugin import SPLIT_NAMES, files, listed, split_named, tracked, vision
from unidata_images.listing import Listing

_NO_CLASS = re.compile("image|img|unknown|unlabel|^(test|val)(_|$)", re.IGNORECASE)

# The images of each folder that has any, by the folder's path from the root as a tuple of names. They are
# joined by NULs, since a million strings would take several times the memory.
Tree = dict[tuple[str, ...], str]


def list_folder(root: Path, split: str | None = None) -> Listing:
    """`split` is the one that the user named this folder as, if any."""
    tree: Tree = {}
    others: Counter[str] = Counter()
    for prefix, names in tracked(files.walk(root), "Listing the files", size=lambda found: len(found[1])):
        if images := _images(names):
            tree[tuple(prefix.split("/")[:-1])] = prefix + f"\0{prefix}".join(images)
        if len(images) < len(names):
            suffixes = (os.path.splitext(name)[1].lower() for name in names)
            others.update(suffix for suffix in suffixes if suffix not in vision.IMAGE_SUFFIXES)
    if not tree:
        raise ValueError(
            f"{root} holds no images ({' '.join(vision.IMAGE_SUFFIXES)}). Check the path, or unpack the archive."
        )

    # An archive often unpacks into a folder of its own, which is not a class.
    depth = 0
    while len({key[: depth + 1] for key in tree}) == 1 and min(map(len, tree)) > depth + 1:
        if split or split_named(next(iter(tree))[depth]):
            break
        depth += 1
    base = root.joinpath(*next(iter(tree))[:depth])
    tree = {key[depth:]: images for key, images in tree.items()}

    split_of = _split_folders(base, tree)
    if split_of:
        class_of: dict[tuple[str, ...], str | None] = {}
        for top in split_of:
            below = {key[1:]: images for key, images in tree.items() if key[0] == top}
            classes = (_held_out_classes if split_of[top] else _classes)(base / top, below)
            class_of |= {(top, *key): name for key, name in classes.items()}
    else:
        class_of = (_classes if split in (None, "train") else _held_out_classes)(base, tree)

    runs = [images.count("\0") + 1 for images in tree.values()]
    listing = Listing(root, list(tree.values()), [class_of[key] for key in tree], named=True, runs=runs)
    if split_of:
        listing.splits = np.array([split_of[key[0]] for key in tree], np.int8).repeat(runs)
    levels = ["split"] * bool(split_of) + ["class"] * any(class_of.values())
    listing.notes["layout"] = f"{' and '.join(levels)} folders" if levels else "one folder"
    if others:
        listing.notes["other files"] = dict(others.most_common(10))
    return listing


def _images(names: list[str]) -> list[str]:
    suffix = os.path.splitext(names[0])[1] if names else ""
    if suffix.lower() in vision.IMAGE_SUFFIXES and "/".join([*names, ""]).count(f"{suffix}/") == len(names):
        return names  # as in most folders; this saves a step for each file
    return [name for name in names if name.lower().endswith(vision.IMAGE_SUFFIXES)]


def _split_folders(base: Path, tree: Tree) -> dict[str, int]:
    """The split of each top folder; none if they are classes, one of which may well be called "train"."""
    tops = {key[0]: split_named(key[0]) for key in tree if key}
    named = {top: SPLIT_NAMES.index(name) for top, name in tops.items() if name}
    nested = any(len(key) > 1 and key[0] in named for key in tree)
    if not named or (len(named) == 1 and len(tops) > 1 and not nested):
        return {}
    if strays := [top for top in tops if top not in named] + (tree[()].split("\0") if () in tree else []):
        raise ValueError(
            f"{base} has the split folders {listed(named)}, but also images in no split: {listed(strays)}. "
            "Move those, or name the folders to use: ImageDataset({'train': ..., 'test': ...})."
        )
    return named


def _classes(folder: Path, tree: Tree) -> dict[tuple[str, ...], str | None]:
    if () in tree and len(tree) > 1:
        loose = listed(tree[()].split("\0"))
        raise ValueError(
            f"{folder} has loose images beside its class folders: {loose}. Move them into a class "
            "folder or out of the dataset, or pass a list of the files to use."
        )
    return {key: key[0] if key else None for key in tree}


def _held_out_classes(folder: Path, tree: Tree) -> dict[tuple[str, ...], str | None]:
    """A lone `test/unknown/` or `val/images/` is no class: other loaders just insist on a folder."""
    class_of = _classes(folder, tree)
    names = set(class_of.values())
    return dict.fromkeys(tree) if len(names) == 1 and _NO_CLASS.search(str(names.pop())) else class_of
