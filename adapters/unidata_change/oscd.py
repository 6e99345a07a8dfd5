"""OSCD: a folder for each city, with a file for each band, and the labels in trees of their own."""

import fnmatch
from collections.abc import Mapping, Sequence
from pathlib import Path

from unidata.plugin import files
from unidata_change import lists
from unidata_change.pairs import Files, Found, band_files

# Within a city's folder, the first choice that exists. The TIFF mask is exact, and the PNG only a picture.
_CHOICES = {
    "before": ("imgs_1_rect", "imgs_1", "pair/img1.png"),
    "after": ("imgs_2_rect", "imgs_2", "pair/img2.png"),
    "mask": ("cm/*-cm.tif", "cm/cm.png"),
}


def locate(root: Path) -> Path | None:
    """The folder of the cities' images."""
    for folder in (
        root,
        *(root / name for name in files.children(root)[0] if name.lower().endswith("images")),
    ):
        cities = files.children(folder)[0][:30]
        if any(files.exists(folder / city / choice) for city in cities for choice in _CHOICES["before"]):
            return folder
    return None


def _files(city: Path, choices: Sequence[str]) -> Files | str:
    for choice in choices:
        folder, pattern = (city / choice).parent, Path(choice).name
        names = [name for part in files.children(folder) for name in part] if files.is_dir(folder) else []
        for path in (folder / name for name in fnmatch.filter(names, pattern)):
            if found := band_files(path, files.children(path)[1]) if files.is_dir(path) else (str(path),):
                return found
    return str(city)


def find(root: Path, images: Path, folders: Sequence[str] | None, named: Mapping[str | None, Path]) -> Found:
    choices = _CHOICES | {role: (folder,) for role, folder in zip(_CHOICES, folders or (), strict=False)}
    labels = [
        images.parent / name for name in files.children(images.parent)[0] if name.lower().endswith("labels")
    ]
    found = Found(root, "OSCD")
    for split, cities in {s: lists.names_in(file) for s, file in named.items()}.items() or [
        (None, files.children(images)[0])
    ]:
        for city in cities:
            wanted = {role: _files(images / city, choices[role]) for role in ("before", "after")}
            trees = [
                tree for tree in labels if files.is_dir(tree / city) or (split and split in tree.name.lower())
            ]
            if trees:  # the test labels are a separate download
                wanted["mask"] = _files(trees[0] / city, choices["mask"])
            found.add(city, split, wanted)
    return found
