"""Listing folders: flat, by class, or by split and then by class."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    DataError,
    JsonObject,
    Paths,
    files,
    listed,
    split_named,
    splits_named,
    tracked,
    vision,
)
from unidata_images.opening.listing import Listing

_NO_CLASS = re.compile("image|img|unknown|unlabel|^(test|val)(_|$)", re.IGNORECASE)
_NAME_OF_A_SET = re.compile(r"image|img|data|set|split|\d{4}", re.IGNORECASE)
_IMAGES_FOLDER = re.compile("(jpeg)?(image|img)s?", re.IGNORECASE)
_MASKS_FOLDER = re.compile(r"(mask|label|annotation|segmentation|ground.?truth|gt)(s|class)?", re.IGNORECASE)
_MOST_OTHER_SUFFIXES = 10  # that `info` shows


@dataclass(slots=True)
class _Folder:
    """A folder that holds images."""

    names: tuple[str, ...]
    """Its path from the root, as the name of each folder on the way."""
    image_count: int
    packed_images: str
    """The images' paths from the root, joined by NULs as `Paths` takes them. A list would be thrice the size."""
    class_name: str | None = None

    def name_at(self, depth: int) -> str | None:
        """The folder `depth` levels below the root that it lies in, or None if it is not that deep."""
        return self.names[depth] if depth < len(self.names) else None


def list_folder(root: Path, split: str | None = None) -> Listing:
    """The images under `root`. `split` is the one that the user named this folder as, if any."""
    folders, other_suffixes = _walk(root)
    if not folders:
        raise DataError(
            f"{root} holds no images ({' '.join(vision.IMAGE_SUFFIXES)}). Check the path, or unpack the archive."
        )

    depth = 0 if split else _wrapper_depth(folders)
    split_of = _split_folders(root, folders, depth)
    if split_of:
        for name, number in split_of.items():
            inside = [folder for folder in folders if folder.names[depth] == name]
            _name_classes(root, inside, _below_split(inside, depth), held_out=SPLIT_NAMES[number] != "train")
    else:
        _name_classes(root, folders, depth, held_out=split not in (None, "train"))

    counts = [folder.image_count for folder in folders]
    labels = [folder.class_name for folder in folders]
    _require_no_masks(root, {label for label in labels if label})
    splits = None
    if split_of:
        splits = np.array([split_of[folder.names[depth]] for folder in folders], np.int8).repeat(counts)
    facts: JsonObject = {"layout": _layout(has_splits=bool(split_of), has_classes=any(labels))}
    if other_suffixes:
        facts["other files"] = dict(other_suffixes.most_common(_MOST_OTHER_SUFFIXES))
    return Listing(
        paths=Paths(root, _handed_over(folders)),
        labels=labels,
        label_of_file=np.arange(len(labels), dtype=np.min_scalar_type(len(labels))).repeat(counts),
        labels_are_names=True,
        splits=splits,
        facts=facts,
    )


def _walk(root: Path) -> tuple[list[_Folder], Counter[str]]:
    """The folders that hold images, and how many other files there are of each suffix."""
    folders = []
    other_suffixes: Counter[str] = Counter()
    for prefix, names in tracked(files.walk(root), "Listing the files", size=lambda found: len(found[1])):
        images = _images_among(names)
        if images:
            packed = prefix + f"\0{prefix}".join(images)
            folders.append(_Folder(tuple(prefix.split("/")[:-1]), len(images), packed))
        if len(images) < len(names):
            suffixes = (os.path.splitext(name)[1].lower() for name in names)
            other_suffixes.update(suffix for suffix in suffixes if suffix not in vision.IMAGE_SUFFIXES)
    return folders, other_suffixes


def _images_among(names: list[str]) -> list[str]:
    if not names:
        return []
    # In most folders all names end alike. Counting that ending in one string saves a step for each file.
    suffix = os.path.splitext(names[0])[1]
    if suffix.lower() in vision.IMAGE_SUFFIXES and "/".join([*names, ""]).count(f"{suffix}/") == len(names):
        return names
    return [name for name in names if name.lower().endswith(vision.IMAGE_SUFFIXES)]


def _handed_over(folders: Sequence[_Folder]) -> Iterator[str]:
    """Each folder's paths, which it then lets go, so that they are never all held twice."""
    for folder in folders:
        yield folder.packed_images
        folder.packed_images = ""


def _wrapper_depth(folders: Sequence[_Folder]) -> int:
    """How many levels of lone folders lie above the splits or classes, as an unpacked archive leaves them."""
    shallowest = min(len(folder.names) for folder in folders)
    depth = 0
    while depth + 1 < shallowest:
        names = {folder.names[depth] for folder in folders}
        if len(names) > 1 or split_named(names.pop()):
            break
        depth += 1
    return depth


def _split_folders(root: Path, folders: Sequence[_Folder], depth: int) -> dict[str, int]:
    """The split of each folder at `depth`; none if they are classes, one of which may well be called "train"."""
    names = list(dict.fromkeys(folder.names[depth] for folder in folders if folder.name_at(depth)))
    split_of = {name: SPLIT_NAMES.index(split) for name, split in splits_named(names).items()}
    if not split_of:
        return {}
    has_subfolders = any(
        folder.name_at(depth) in split_of and folder.name_at(depth + 1) for folder in folders
    )
    if len(split_of) == 1 and len(names) > 1 and not has_subfolders:
        return {}
    base = root.joinpath(*folders[0].names[:depth])
    longer = [name for name in split_of if not split_named(name)]
    could_be_classes = not has_subfolders and not all(map(_NAME_OF_A_SET.search, longer))
    if could_be_classes and len(split_of) < len(names):
        return {}
    if could_be_classes or len({split_of[name] for name in longer}) < len(longer):
        raise DataError(
            f"The folders {listed(split_of)} in {base} could be splits, classes or both. Name the splits, as in "
            "ImageDataset({'train': ..., 'test': ...}), or pass a list of the files with labels=."
        )
    strays = [name for name in names if name not in split_of] + _loose_images(folders, depth)
    if strays:
        raise DataError(
            f"{base} has the split folders {listed(split_of)}, but also images in no split: {listed(strays)}. "
            "Move those, or name the folders to use: ImageDataset({'train': ..., 'test': ...})."
        )
    return split_of


def _below_split(folders: Sequence[_Folder], depth: int) -> int:
    """The depth of a split's classes. Unpacking `train.zip` into `train/` repeats the split's folder."""
    name = folders[0].names[depth].casefold()
    depth += 1
    while all((folder.name_at(depth) or "").casefold() == name for folder in folders):
        depth += 1
    return depth


def _name_classes(root: Path, folders: Sequence[_Folder], depth: int, held_out: bool) -> None:
    """Give each folder the class of the folder at `depth` that it lies in."""
    if len(folders) > 1 and (loose := _loose_images(folders, depth)):
        base = root.joinpath(*folders[0].names[:depth])
        raise DataError(
            f"{base} has loose images beside its class folders: {listed(loose)}. Move them into a class "
            "folder or out of the dataset, or pass a list of the files to use."
        )
    names = {folder.name_at(depth) for folder in folders}
    if held_out and len(names) == 1 and _NO_CLASS.search(names.pop() or ""):
        return  # a lone `test/unknown/` or `val/images/` is no class: other loaders just insist on a folder
    for folder in folders:
        folder.class_name = folder.name_at(depth)


def _require_no_masks(root: Path, classes: set[str]) -> None:
    images = sorted(filter(_IMAGES_FOLDER.fullmatch, classes))
    masks = sorted(filter(_MASKS_FOLDER.fullmatch, classes))
    if images and masks:
        raise DataError(
            f"{root} has {listed(images)} beside {listed(masks)}, which look like images and their masks, not "
            "like classes. Give the images' folder alone, or a list of the files with labels=."
        )


def _loose_images(folders: Sequence[_Folder], depth: int) -> list[str]:
    """The images that lie beside the folders at `depth`, not in them."""
    for folder in folders:
        if folder.name_at(depth) is None:
            return folder.packed_images.split("\0")
    return []


def _layout(has_splits: bool, has_classes: bool) -> str:
    if has_splits and has_classes:
        return "split and class folders"
    if has_splits:
        return "split folders"
    return "class folders" if has_classes else "one folder"
