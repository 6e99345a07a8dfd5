"""What the names of folders say: flat, by class, or by split and then by class."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from unidata.plugin import SPLIT_NAMES, DataError, Location, files, listed, quoted, split_named, splits_named
from unidata_images.opening.listing import Listing
from unidata_images.opening.tree import Folder, Tree

_NO_CLASS_IF_HELD_OUT = re.compile("image|img|unknown|unlabel|^(test|val)(_|$)", re.IGNORECASE)
_HOLDS_ANY_IMAGES = re.compile(
    r"(all|raw|jpe?g)?[-_ ]?(images?|imgs?|photos|pictures|pics|jpe?gs?|pngs?|data|dataset|files)|.+[-_ ](images|imgs)",
    re.IGNORECASE,
)
NUMBERED_PART = re.compile(r"(.*[-_ ])?(images?|imgs?|part|batch|shard|chunk|fold)[-_ ]?\d+", re.IGNORECASE)
_NUMBERED_CLASS = re.compile(r"(character|char|class|category|label|species)[-_ ]?\d+", re.IGNORECASE)
_NAME_OF_A_SET = re.compile(r"image|img|jpe?g|png|data|set|split|\d{4}", re.IGNORECASE)
_IMAGES_FOLDER = re.compile("(jpeg)?(image|img)s?([-_ ].*)?", re.IGNORECASE)
_MASKS_FOLDER = re.compile(
    r"(mask|label|annotation|segmentation|ground.?truth|gt)(s|class|s?[-_ ].*)?", re.IGNORECASE
)
_MASK_WORDS = ("mask", "seg", "gt", "label", "anno", "superpixel")
_MASK_FILE = re.compile(
    rf"(?P<image>.+?)(?P<mark>[-_. ]({'|'.join(_MASK_WORDS)})[a-z]*)[-_ ]?\d*", re.IGNORECASE
)
_NEARLY_ALL = 0.75
_LABELS_FILE = re.compile(r"anno|label|attr|class|truth|meta|list|train|\.mat$", re.IGNORECASE)
# A folder of only such files is no class: they are notes, annotations, code, models and downloads.
_NO_SAMPLE = re.compile(
    r"[^.]*|.*\.(txt|md|rst|pdf|html?|log|[ct]sv|jsonl?|xml|ya?ml|toml|ini|cfg|mat|xlsx?|parquet|names|cache"
    r"|py|ipynb|sh|m|pth?|ckpt|pkl|h5|onnx|safetensors|pdparams|zip|tar|t?gz)|events\.out\..*",
    re.IGNORECASE,
)


@dataclass
class _Branch:
    """The folders of one split, or all of them if there are no splits."""

    folders: list[Folder]
    depth: int
    """That of its class folders."""
    split: str | None

    def class_names(self) -> set[str | None]:
        return {folder.name_at(self.depth) for folder in self.folders}

    def prefix(self) -> str:
        return self.folders[0].prefix(self.depth)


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
        _Branch([folder for folder in tree.folders if folder.names[depth] == name], depth + 1, own_split)
        for name, own_split in split_of.items()
    ] or [_Branch(tree.folders, depth, split)]
    _skip_folders_that_are_no_class(tree.root, branches)

    splits = None
    if split_of:
        splits = [SPLIT_NAMES.index(split_of[folder.names[depth]]) for folder in tree.folders]
    elif split is None:
        splits = _splits_within_classes(tree, branches[0])

    class_of: dict[tuple[str, ...], str | None] = {}
    for branch in branches:
        if needs_classes:
            _require_only_classes(tree, branch)
        class_of |= {folder.names: folder.name_at(branch.depth) for folder in branch.folders}
    classes = {name for name in class_of.values() if name}
    _require_no_masks(tree.root, classes)
    if len(classes) == 1 and _has_labels_file(tree):  # which the one folder's name cannot stand in for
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
    strays = [prefix + name for name in names if name not in split_of] + _loose_images(folders, depth)
    if strays:
        raise DataError(
            f"{tree.root} has the split folders {listed(split_of)}, but also images in no split: "
            f"{listed(strays)}. Leave those out with exclude=, and open them alone to predict; or name the "
            "folders to use, as in ImageDataset({'train': ..., 'test': ...}).",
            tree.excluding(strays),
        )
    return split_of


def _splits_within_classes(tree: Tree, branch: _Branch) -> list[int] | None:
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


def _skip_folders_that_are_no_class(root: Location, branches: Sequence[_Branch]) -> None:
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


def _classes_of_train(branches: Sequence[_Branch], depths: Sequence[int]) -> set[str | None]:
    pairs = zip(branches, depths, strict=True)
    return {folder.name_at(depth) for own, depth in pairs if own.split == "train" for folder in own.folders}


def _depth_below_lone_folders(root: Location, branch: _Branch) -> int:
    """Unpacking `train.zip` into `train/` repeats the folder's name."""
    depth = branch.depth
    while len(names := {folder.name_at(depth) for folder in branch.folders}) == 1 and (name := names.pop()):
        parent = branch.folders[0].names[depth - 1] if depth else root.name
        names_its_split = branch.split is not None and split_named(name) == branch.split
        repeats = name.casefold() == parent.casefold() or names_its_split
        if not repeats and not _HOLDS_ANY_IMAGES.fullmatch(name):
            break
        depth += 1
    return depth


def _require_only_classes(tree: Tree, branch: _Branch) -> None:
    """Refuse what lies among the class folders and would give wrong or shifted classes."""
    classes = sorted(filter(None, branch.class_names()))
    _require_no_mask_files(tree, branch)
    if not classes:
        return
    prefix = branch.prefix()
    if loose := _loose_images(branch.folders, branch.depth):
        raise DataError(
            f"{tree.root / prefix} has loose images beside its class folders: {listed(loose)}. Move them into "
            "a class folder, leave them out with exclude=, or give labels=.",
            tree.excluding(loose),
        )
    inner = {name for folder in branch.folders for name in folder.names[branch.depth + 1 :]}
    masks = sorted(filter(_MASKS_FOLDER.fullmatch, inner))
    if masks:
        patterns = [f"*/{name}/*" for name in masks]
        raise DataError(
            f"The class folders in {tree.root / prefix} have the folders {listed(masks)}, which look like masks, "
            f"not like samples. Leave them out with exclude={patterns}, or give labels= to keep them.",
            tree.excluding(patterns),
        )
    if inner and all(map(_NUMBERED_CLASS.fullmatch, inner)):
        raise DataError(
            f"{listed(classes)} in {tree.root / prefix} hold the folders {listed(sorted(inner))}, which look like "
            "classes too. Give labels= as a function of the path: lambda path: path.parent.parent.name for the "
            "upper folders, or lambda path: '/'.join(path.parts[-3:-1]) for the lower ones."
        )
    below = f"str(path.parent).removeprefix({files.join(tree.root / prefix, '')!r})"
    if _are_initials(branch):
        raise DataError(
            f"{listed(classes)} in {tree.root / prefix} are the initials of the folders in them, which look like the "
            f"classes. Give labels=lambda path: {below}."
        )
    if shared := _folders_in_every_class(branch):
        raise DataError(
            f"{listed(classes)} in {tree.root / prefix} hold the same folders {listed(shared)}, so either "
            "could be the classes. Open one of the former if they are forms of the same images. Otherwise give "
            "labels= as a function of the path, such as lambda path: path.parent.name.",
            tree.excluding([prefix + name for name in classes[1:]]),
        )
    if kinds := _kinds_within_classes(branch):
        raise DataError(
            f"{listed(classes)} in {tree.root / prefix} hold named folders such as {listed(kinds, 3)}, so either level "
            "could be the classes. Give labels=lambda path: path.parent.name for the lowest folders. For the upper "
            "ones, give a function such as lambda path: path.parent.parent.name."
        )
    if all(map(NUMBERED_PART.fullmatch, classes)):
        raise DataError(
            f"The folders {listed(classes)} in {tree.root / prefix} look like parts of a download, not like "
            "classes. Give labels= as a dict or a function of the path, such as lambda path: path.parent.name."
        )
    if unread := _classes_without_images(tree, prefix, classes):
        raise DataError(
            f"{listed(unread)} in {tree.root} could be classes, but hold no image that is read, so the ids of "
            "the others would shift. Convert their files, or leave the folders out with exclude=; classes= "
            "then keeps their ids free.",
            tree.excluding(unread),
        )


def _require_no_mask_files(tree: Tree, branch: _Branch) -> None:
    """Refuse a file such as `a_mask.png` beside `a.png`. One of a class "mask" has no such twin."""
    for folder in branch.folders:
        if not _may_name_masks(folder.packed_images):
            continue
        stems = {os.path.splitext(path)[0]: path for path in folder.images()}
        for stem, path in stems.items():
            match = _MASK_FILE.fullmatch(stem)
            if match and match["image"] in stems:
                pattern = f"*{match['mark']}*"
                raise DataError(
                    f"{tree.root / path} looks like the mask of {quoted(os.path.basename(stems[match['image']]))}, not "
                    f"like a sample. Leave such files out with exclude={[pattern]}, or give labels= to keep them.",
                    tree.excluding([pattern]),
                )


def _may_name_masks(packed_paths: str) -> bool:
    """A search for one letter is many times quicker than one for a word, and settles most numbered files."""
    names = packed_paths.lower()
    return any(all(letter in names for letter in word) and word in names for word in _MASK_WORDS)


def _are_initials(branch: _Branch) -> bool:
    """As in `a/abbey` and `b/bakery`."""
    inner_names = (folder.name_at(branch.depth + 1) or "" for folder in branch.folders)
    outer_names = (folder.name_at(branch.depth) or "" for folder in branch.folders)
    return all(
        outer.isalpha() and outer.lower() == inner[:1].lower() and inner[1:2].isalpha()
        for outer, inner in zip(outer_names, inner_names, strict=True)
    )


def _folders_in_every_class(branch: _Branch) -> list[str]:
    """The names, if nearly all of several classes hold the same several folders."""
    inner_by_class: defaultdict[str | None, set[str]] = defaultdict(set)
    for folder in branch.folders:
        inner_by_class[folder.name_at(branch.depth)].add("/".join(folder.names[branch.depth + 1 :]))
    ((names, holders),) = Counter(map(frozenset, inner_by_class.values())).most_common(1)
    if len(names) < 2 or holders < max(2, _NEARLY_ALL * len(inner_by_class)):
        return []
    # Other numbered folders are a class's own parts, such as its videos.
    are_class_ids = names == {str(number) for number in range(len(names))} and len(names) < holders
    are_words = all(name and not split_named(name) and not re.search(r"\d", name) for name in names)
    return sorted(names) if are_words or are_class_ids else []


def _kinds_within_classes(branch: _Branch) -> list[str]:
    """The inner folders, if most classes hold some with names of their own, as in `fruit/apple`."""
    inner_by_class: defaultdict[str | None, set[str]] = defaultdict(set)
    for folder in branch.folders:
        inner = folder.name_at(branch.depth + 1)
        if (
            inner
            and not re.search(r"\d", inner)
            and not split_named(inner)
            and not _HOLDS_ANY_IMAGES.fullmatch(inner)
        ):
            inner_by_class[folder.name_at(branch.depth)].add(inner)
    kinds = sorted(set().union(*inner_by_class.values()))
    is_each_of_one_class = len(kinds) == sum(map(len, inner_by_class.values()))
    have_most_classes_some = 2 * len(inner_by_class) > len(branch.class_names())
    return (
        kinds if is_each_of_one_class and have_most_classes_some and len(kinds) > len(inner_by_class) else []
    )


def _classes_without_images(tree: Tree, prefix: str, classes: Collection[str]) -> list[str]:
    """The folders beside `classes` that hold samples of another format, even if a pattern excludes those."""
    contents = list(tree.other_files.items())
    for entry, paths in tree.excluded.items():
        if "*." in entry:
            contents += [(f"{os.path.dirname(path)}/", [os.path.basename(path)]) for path in paths]
    known = {"", *classes}
    found = set()
    for own_prefix, names in contents:
        name = own_prefix.removeprefix(prefix).partition("/")[0]
        if own_prefix.startswith(prefix) and name not in known and not all(map(_NO_SAMPLE.fullmatch, names)):
            found.add(prefix + name)
    return sorted(found - {entry.rstrip("/") for entry in tree.exclude})


def _has_labels_file(tree: Tree) -> bool:
    return any(_LABELS_FILE.search(name) for names in tree.other_files.values() for name in names)


def _require_no_masks(root: Location, classes: set[str]) -> None:
    images = sorted(filter(_IMAGES_FOLDER.fullmatch, classes))
    masks = sorted(filter(_MASKS_FOLDER.fullmatch, classes))
    if images and masks:
        raise DataError(
            f"{root} has {listed(images)} beside {listed(masks)}, which look like images and their masks, not "
            "like classes. Give the images' folder alone, or a list of the files with labels=."
        )


def _loose_images(folders: Sequence[Folder], depth: int) -> list[str]:
    """The images that lie beside the folders at `depth`, not in them."""
    for folder in folders:
        if folder.name_at(depth) is None:
            return folder.images()
    return []
