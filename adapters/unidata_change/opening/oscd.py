"""OSCD: a folder for each city, with a file for each band, and the labels in trees of their own."""

import fnmatch
from collections.abc import Mapping, Sequence
from pathlib import Path

from unidata.plugin import files
from unidata_change.opening import lists
from unidata_change.opening.pairs import Files, Found, band_files

# Within a city's folder, the first choice that exists. The TIFF mask is exact, and the PNG only a preview.
_CHOICES = {
    "before": ("imgs_1_rect", "imgs_1", "pair/img1.png"),
    "after": ("imgs_2_rect", "imgs_2", "pair/img2.png"),
    "mask": ("cm/*-cm.tif", "cm/cm.png"),
}
_MOST_CITIES_TRIED = 30  # OSCD has 24, and any other folder should be ruled out quickly


def locate(root: Path) -> Path | None:
    """The folder of the cities' images."""
    image_trees = [root / name for name in files.children(root)[0] if name.lower().endswith("images")]
    for folder in (root, *image_trees):
        cities = files.children(folder)[0][:_MOST_CITIES_TRIED]
        if any(files.exists(folder / city / choice) for city in cities for choice in _CHOICES["before"]):
            return folder
    return None


def _files(city: Path, choices: Sequence[str]) -> Files | str:
    """The files of the first choice that exists, or else the folder in which they should have been."""
    for choice in choices:
        folder = (city / choice).parent
        if not files.is_dir(folder):
            continue
        folder_names, file_names = files.children(folder)
        for name in fnmatch.filter([*folder_names, *file_names], Path(choice).name):
            path = folder / name
            if not files.is_dir(path):
                return (str(path),)
            if bands := band_files(path, files.children(path)[1]):
                return bands
    return str(city)


def find(root: Path, images: Path, folders: Sequence[str] | None, named: Mapping[str | None, Path]) -> Found:
    """The pairs of the cities that the `named` lists have, or else of all the cities."""
    choices = _CHOICES | {role: (folder,) for role, folder in zip(_CHOICES, folders or (), strict=False)}
    labels = [
        images.parent / name for name in files.children(images.parent)[0] if name.lower().endswith("labels")
    ]
    found = Found(root, "OSCD")
    cities_by_split = {split: lists.names_in(file) for split, file in named.items()}
    if not cities_by_split:
        cities_by_split = {None: files.children(images)[0]}
    for split, cities in cities_by_split.items():
        for city in cities:
            wanted = {role: _files(images / city, choices[role]) for role in ("before", "after")}
            trees = [
                tree for tree in labels if files.is_dir(tree / city) or (split and split in tree.name.lower())
            ]
            if trees:  # the test labels are a separate download
                wanted["mask"] = _files(trees[0] / city, choices["mask"])
            found.add(city, split, wanted)
    return found
