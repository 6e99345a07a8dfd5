"""Folders that lie where the classes should, and may be something else."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection

from unidata.plugin import DataError, Location, files, listed, quoted, split_named
from unidata_images.opening.branches import HOLDS_ANY_IMAGES, NUMBERED_PART, Branch, loose_images
from unidata_images.opening.tree import Tree

_NUMBERED_CLASS = re.compile(r"(character|char|class|category|label|species)[-_ ]?\d+", re.IGNORECASE)
_IMAGES_FOLDER = re.compile("(jpeg)?(image|img)s?([-_ ].*)?", re.IGNORECASE)
_MASKS_FOLDER = re.compile(
    r"(mask|label|annotation|segmentation|ground.?truth|gt)(s|class|s?[-_ ].*)?", re.IGNORECASE
)
_MASK_WORDS = ("mask", "seg", "gt", "label", "anno", "superpixel")
_MASK_FILE = re.compile(
    rf"(?P<image>.+?)(?P<mark>[-_. ]({'|'.join(_MASK_WORDS)})[a-z]*)[-_ ]?\d*", re.IGNORECASE
)
_NEARLY_ALL = 0.75
_FEWEST_RECURRENCES = 3
# A folder of only such files is no class: they are notes, annotations, code, models and downloads.
_NO_SAMPLE = re.compile(
    r"[^.]*|.*\.(txt|md|rst|pdf|html?|log|[ct]sv|jsonl?|xml|ya?ml|toml|ini|cfg|mat|xlsx?|parquet|names|cache"
    r"|py|ipynb|sh|m|pth?|ckpt|pkl|h5|onnx|safetensors|pdparams|zip|tar|t?gz)|events\.out\..*",
    re.IGNORECASE,
)


def require_only_classes(tree: Tree, branch: Branch) -> None:
    """Refuse what lies among the class folders and would give wrong or shifted classes."""
    classes = sorted(filter(None, branch.class_names()))
    _require_no_mask_files(tree, branch)
    if not classes:
        return
    prefix = branch.prefix()
    if loose := loose_images(branch.folders, branch.depth):
        raise DataError(
            f"{tree.root / prefix} has loose images beside its class folders: {listed(loose)}. Move them into "
            "a class folder, leave them out with exclude=, or give labels=.",
            tree.excluding(loose),
        )
    masks = sorted(filter(_MASKS_FOLDER.fullmatch, _inner_names(branch)))
    if masks:
        patterns = [f"*/{name}/*" for name in masks]
        raise DataError(
            f"The class folders in {tree.root / prefix} have the folders {listed(masks)}, which look like masks, "
            f"not like samples. Leave them out with exclude={patterns}, or give labels= to keep them.",
            tree.excluding(patterns),
        )
    _require_one_level(tree, branch, classes)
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


def _require_one_level(tree: Tree, branch: Branch, classes: list[str]) -> None:
    """Refuse classes whose inner folders could be the classes as well."""
    prefix = branch.prefix()
    inner = _inner_names(branch)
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
            "labels=lambda path: path.parent.parent.name if they are the classes, or labels=lambda path: "
            "path.parent.name if the inner folders are.",
            tree.excluding([prefix + name for name in classes[1:]]),
        )
    if kinds := _kinds_within_classes(branch) or _recurring_lowest_folders(branch):
        raise DataError(
            f"{listed(classes)} in {tree.root / prefix} hold named folders such as {listed(kinds, 3)}, so either level "
            "could be the classes. Give labels=lambda path: path.parent.name for the lowest folders. For the upper "
            "ones, give a function such as lambda path: path.parent.parent.name."
        )


def _inner_names(branch: Branch) -> set[str]:
    return {name for folder in branch.folders for name in folder.names[branch.depth + 1 :]}


def _require_no_mask_files(tree: Tree, branch: Branch) -> None:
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


def _are_initials(branch: Branch) -> bool:
    """As in `a/abbey` and `b/bakery`."""
    inner_names = (folder.name_at(branch.depth + 1) or "" for folder in branch.folders)
    outer_names = (folder.name_at(branch.depth) or "" for folder in branch.folders)
    return all(
        outer.isalpha() and outer.lower() == inner[:1].lower() and inner[1:2].isalpha()
        for outer, inner in zip(outer_names, inner_names, strict=True)
    )


def _folders_in_every_class(branch: Branch) -> list[str]:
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


def _kinds_within_classes(branch: Branch) -> list[str]:
    """The lowest folders, if most classes hold some with names of their own, as in `fruit/apple`."""
    inner_by_class: defaultdict[str | None, set[str]] = defaultdict(set)
    for folder in branch.folders:
        inner = folder.names[-1] if folder.name_at(branch.depth + 1) else None
        if inner and _could_name_a_class(inner):
            inner_by_class[folder.name_at(branch.depth)].add(inner)
    kinds = sorted(set().union(*inner_by_class.values()))
    is_each_of_one_class = len(kinds) == sum(map(len, inner_by_class.values()))
    have_most_classes_some = 2 * len(inner_by_class) > len(branch.class_names())
    has_any_several = len(kinds) > len(inner_by_class)
    return kinds if is_each_of_one_class and have_most_classes_some and has_any_several else []


def _recurring_lowest_folders(branch: Branch) -> list[str]:
    """Those that come again and again far down, as `empty` and `occupied` do in `lot/day/`."""
    counts = Counter(folder.names[-1] for folder in branch.folders if folder.name_at(branch.depth + 2))
    names = [
        name for name, count in counts.items() if count >= _FEWEST_RECURRENCES and _could_name_a_class(name)
    ]
    return sorted(names) if len(names) > 1 else []


def _could_name_a_class(name: str) -> bool:
    return not re.search(r"\d", name) and not split_named(name) and not HOLDS_ANY_IMAGES.fullmatch(name)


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


def require_no_masks(root: Location, classes: set[str]) -> None:
    """Refuse `images/` beside `masks/`."""
    images = sorted(filter(_IMAGES_FOLDER.fullmatch, classes))
    masks = sorted(filter(_MASKS_FOLDER.fullmatch, classes))
    if images and masks:
        raise DataError(
            f"{root} has {listed(images)} beside {listed(masks)}, which look like images and their masks, not "
            "like classes. Give the images' folder with labels=, or a list of the files. Alone, it has no labels."
        )
