"""What the names of folders say: flat, by class, or by split and then by class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unidata.plugin import SPLIT_NAMES, DataError, Location, listed, split_named, splits_named
from unidata_images.opening.branches import HOLDS_ANY_IMAGES, Branch, loose_images
from unidata_images.opening.class_doubts import require_no_masks, require_only_classes
from unidata_images.opening.listing import Listing
from unidata_images.opening.tree import Folder, Tree

_NO_CLASS_IF_HELD_OUT = re.compile("image|img|unknown|unlabel|^(test|val)(_|$)", re.IGNORECASE)
_NAME_OF_A_SET = re.compile(r"image|img|jpe?g|png|data|set|split|\d{4}|(train|test)$", re.IGNORECASE)
_LABELS_OR_NOTES = re.compile(r"anno|label|attr|class|truth|meta|list|train|readme|\.mat$", re.IGNORECASE)


@dataclass(frozen=True)
class FolderNames:
    """What the names say of each folder of a tree."""

    classes: list[str | None]
    splits: list[int] | None
    """As indices into `SPLIT_NAMES`."""

    def listing(self, tree: Tree, idle_tables: Sequence[str] = ()) -> Listing:
        """The tree's images, which it hands over. `idle_tables` name some of them, but add no labels."""
        inferences = tree.inferences(self._layout(), idle_tables)
        inferences.leave_out("tables that add no labels to the folders", idle_tables)
        counts = [folder.image_count for folder in tree.folders]
        return Listing(
            inferences=inferences,
            paths=tree.handed_over(),
            labels=self.classes,
            label_of_file=np.arange(len(counts), dtype=np.min_scalar_type(len(counts))).repeat(counts),
            labels_are_names=True,
            splits=None if self.splits is None else np.array(self.splits, np.int8).repeat(counts),
        )

    def _layout(self) -> str:
        if self.splits is None:
            return "class folders" if any(self.classes) else "one folder"
        return "split and class folders" if any(self.classes) else "split folders"


def read_folder_names(tree: Tree, split: str | None, needs_classes: bool = True) -> FolderNames:
    """The class and the split of each folder.

    Args:
        split: the one that the user named the whole tree as, if any.
        needs_classes: False if the labels come from elsewhere, so that doubtful classes do no harm.
    """
    depth = 0 if split else _wrapper_depth(tree.folders)
    split_of = _split_folders(tree, depth)
    branches = [
        Branch([folder for folder in tree.folders if folder.names[depth] == name], depth + 1, own_split)
        for name, own_split in split_of.items()
    ] or [Branch(tree.folders, depth, split)]
    _skip_folders_that_are_no_class(tree.root, branches)

    splits = None
    if split_of:
        splits = [SPLIT_NAMES.index(split_of[folder.names[depth]]) for folder in tree.folders]
    elif split is None:
        splits = _splits_within_classes(tree, branches[0])

    class_of: dict[tuple[str, ...], str | None] = {}
    for branch in branches:
        if needs_classes:
            require_only_classes(tree, branch)
        class_of |= {folder.names: folder.name_at(branch.depth) for folder in branch.folders}
    classes = {name for name in class_of.values() if name}
    require_no_masks(tree.root, classes)
    if len(classes) == 1 and _has_labels_or_notes(tree):  # so the one folder is only the download's
        class_of = dict.fromkeys(class_of)
    return FolderNames([class_of[folder.names] for folder in tree.folders], splits)


# Splits


def _wrapper_depth(folders: Sequence[Folder]) -> int:
    """How many levels of lone folders lie above the splits or classes, as an unpacked archive leaves them."""
    shallowest = min(len(folder.names) for folder in folders)
    depth = 0
    while depth + 1 < shallowest:
        names = {folder.names[depth] for folder in folders}
        if len(names) > 1 or split_named(names.pop()):
            break
        depth += 1
    return depth


def _split_folders(tree: Tree, depth: int) -> dict[str, str]:
    """The split of each folder at `depth`; none if they are classes, one of which may well be called "train"."""
    folders = tree.folders
    names = list(dict.fromkeys(folder.names[depth] for folder in folders if folder.name_at(depth)))
    split_of = splits_named(names)
    if not split_of:
        return {}
    has_subfolders = any(
        folder.name_at(depth) in split_of and folder.name_at(depth + 1) for folder in folders
    )
    if len(split_of) == 1 and len(names) > 1 and not has_subfolders:
        return {}
    prefix = folders[0].prefix(depth)
    longer = [name for name in split_of if not split_named(name)]
    are_named_as_sets = "validation" in split_of.values() or all(map(_NAME_OF_A_SET.search, longer))
    could_be_classes = not has_subfolders and not are_named_as_sets
    if could_be_classes and len(split_of) < len(names):
        return {}
    if could_be_classes or len({split_of[name] for name in longer}) < len(longer):
        raise DataError(
            f"The folders {listed(split_of)} in {tree.root / prefix} could be splits, classes or both. Name the "
            "splits, as in ImageDataset({'train': ..., 'test': ...}), or pass a list of the files with labels=."
        )
    strays = [prefix + name for name in names if name not in split_of] + loose_images(folders, depth)
    if strays:
        raise DataError(
            f"{tree.root} has the split folders {listed(split_of)}, but also images in no split: "
            f"{listed(strays)}. Name the folders to use, as in ImageDataset({{'train': ..., 'test': ...}}); or "
            "leave those out with exclude=, and open them alone to predict.",
            tree.excluding(strays) if "train" in split_of.values() else (),
        )
    return split_of


def _splits_within_classes(tree: Tree, branch: Branch) -> list[int] | None:
    """The split of each folder, if the splits lie below the classes, as in `cat/train/`."""
    below = branch.depth + 1
    own_splits = [split_named(folder.name_at(below) or "") for folder in branch.folders]
    if len(set(own_splits) - {None}) < 2:
        return None
    if all(own_splits) and all(len(folder.names) == below + 1 for folder in branch.folders):
        return [SPLIT_NAMES.index(str(split)) for split in own_splits]
    names = sorted(filter(None, branch.class_names()))
    raise DataError(
        f"The folders {listed(names)} in {tree.root / branch.prefix()} have splits of their own, so they look "
        "like datasets, not like classes. Open one of them, and join several with unidata.concat."
    )


# Classes


def _skip_folders_that_are_no_class(root: Location, branches: Sequence[Branch]) -> None:
    """Deepen each branch past lone folders such as `train/train/` and `val/images/`.

    A lone folder is a class all the same if another split shows that there is a class of its name.
    """
    depths = [_depth_below_lone_folders(root, branch) for branch in branches]
    classes = {
        folder.name_at(depth)
        for branch, depth in zip(branches, depths, strict=True)
        for folder in branch.folders
    }
    for branch, depth in zip(branches, depths, strict=True):
        names = branch.folders[0].names
        ends_there = all(len(folder.names) == depth for folder in branch.folders)
        is_class = depth > branch.depth and ends_there and names[depth - 1] in classes
        branch.depth = depth - 1 if is_class else depth
        if branch.split in ("validation", "test") and len(lone := branch.class_names()) == 1:
            name = lone.pop() or ""
            is_placeholder = name not in _classes_of_train(branches, depths) or name.lower() == "unknown"
            if is_placeholder and _NO_CLASS_IF_HELD_OUT.search(name):  # other loaders insist on some folder
                branch.depth = max(len(folder.names) for folder in branch.folders)


def _classes_of_train(branches: Sequence[Branch], depths: Sequence[int]) -> set[str | None]:
    pairs = zip(branches, depths, strict=True)
    return {folder.name_at(depth) for own, depth in pairs if own.split == "train" for folder in own.folders}


def _depth_below_lone_folders(root: Location, branch: Branch) -> int:
    """Unpacking `train.zip` into `train/` repeats the folder's name."""
    depth = branch.depth
    while len(names := {folder.name_at(depth) for folder in branch.folders}) == 1 and (name := names.pop()):
        parent = branch.folders[0].names[depth - 1] if depth else root.name
        names_its_split = branch.split is not None and split_named(name) == branch.split
        repeats = name.casefold() == parent.casefold() or names_its_split
        if not repeats and not HOLDS_ANY_IMAGES.fullmatch(name):
            break
        depth += 1
    return depth


def _has_labels_or_notes(tree: Tree) -> bool:
    return any(_LABELS_OR_NOTES.search(name) for names in tree.other_files.values() for name in names)
