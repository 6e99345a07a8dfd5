"""Listing a tree by one of the declarations in `layouts`."""

import os
import re
from collections.abc import Sequence

import numpy as np

from unidata.plugin import Array, DataError, listed, quoted, text
from unidata_images.opening.layouts import LAYOUTS, Layout, Lookup, Part
from unidata_images.opening.listing import Listing, split_numbers
from unidata_images.opening.tree import Folder, Tree
from unidata_images.reading.contents import is_image_name


def list_published(tree: Tree) -> Listing | None:
    """The listing of a published dataset, or None if the tree is none. Lone folders may lie above it."""
    first = tree.folders[0].names
    for depth in range(len(first) + 1):
        if any(folder.names[:depth] != first[:depth] for folder in tree.folders):
            break
        base = tree.folders[0].prefix(depth)
        for layout in LAYOUTS:
            if _fits(tree, base, layout):
                return _Reader(tree, base, layout).listing()
    return None


def _fits(tree: Tree, base: str, layout: Layout) -> bool:
    for mark in layout.marks:
        name = os.path.basename(mark)
        if name not in tree.other_files.get(base + mark.removesuffix(name), ()):
            return False
    return any(_part_of(folder, base, layout) for folder in tree.folders)


def _part_of(folder: Folder, base: str, layout: Layout) -> Part | None:
    prefix = folder.prefix()
    return next((part for part in layout.parts if prefix.startswith(f"{base}{part.folder}/")), None)


class _Reader:
    """Reads one tree, in which the layout begins at the prefix `base`."""

    def __init__(self, tree: Tree, base: str, layout: Layout) -> None:
        self._tree = tree
        self._base = base
        self._layout = layout
        self._values_in: dict[str, dict[str, str]] = {}

    def listing(self) -> Listing:
        tree = self._tree
        labels: list[str | None] = []
        label_of_file: list[Array] = []
        splits: list[Array] = []
        groups: list[str | None] = []
        has_groups = any(part.group for part in self._layout.parts)
        for folder in tree.folders:
            part = self._part_of(folder)
            own_labels = self._labels(folder, part)
            places = np.arange(len(labels), len(labels) + len(own_labels))
            label_of_file.append(np.broadcast_to(places, folder.image_count))
            labels += own_labels
            if has_groups:
                groups += [_group_of(path, part) for path in folder.images()]
            names = [part.split] if isinstance(part.split, str) else self._looked_up(folder, part.split)
            splits.append(np.broadcast_to(split_numbers(names), folder.image_count))
        return Listing(
            inferences=tree.inferences(self._layout.name, [self._base + file for file in self._values_in]),
            paths=tree.handed_over(),
            labels=labels,
            label_of_file=np.concatenate(label_of_file),
            labels_are_names=True,
            splits=np.concatenate(splits),
            groups=groups or None,
        )

    def _part_of(self, folder: Folder) -> Part:
        part = _part_of(folder, self._base, self._layout)
        if part is None:
            depth = self._base.count("/") + 1
            strays = []
            for other in self._tree.folders:
                if not _part_of(other, self._base, self._layout):
                    strays += ["/".join(other.names[:depth])] if len(other.names) >= depth else other.images()
            raise self._stray_images(list(dict.fromkeys(strays)), "outside its folders")
        return part

    def _labels(self, folder: Folder, part: Part) -> Sequence[str | None]:
        """One for the whole folder, or one for each image."""
        if part.labels:
            return self._looked_up(folder, part.labels)
        if not part.has_class_folders:
            return [None]
        name = folder.name_at(f"{self._base}{part.folder}/".count("/"))
        if name is None:
            raise self._stray_images(folder.images(), "in no class folder")
        return [name]

    def _looked_up(self, folder: Folder, lookup: Lookup) -> list[str]:
        value_of = self._values(lookup)
        images = folder.images()
        if absent := [path for path in images if _key(path) not in value_of]:
            raise self._stray_images(absent, f"that {lookup.file} does not name")
        return [value_of[_key(path)] for path in images]

    def _values(self, lookup: Lookup) -> dict[str, str]:
        if lookup.file in self._values_in:
            return self._values_in[lookup.file]
        file = self._tree.root / self._base / lookup.file
        name_of = self._values(lookup.names_in) if lookup.names_in else {}
        value_of = self._values_in[lookup.file] = {}
        for number, line in enumerate(map(str.strip, text.lines(file)), 1):
            if not line or (lookup.has_header and number == 1):
                continue
            match = re.fullmatch(lookup.line, line)
            if match is None:
                raise DataError(
                    f"{file}, line {number} is not as in {self._layout.name}: {quoted(line)}. Download it again."
                )
            key = _key(name_of.get(match["key"], match["key"]))
            value = lookup.meanings[match["value"]] if lookup.meanings else match["value"]
            if value_of.setdefault(key, value) != value:
                raise DataError(
                    f"{file}, line {number} contradicts an earlier line on {quoted(key)}. Keep one."
                )
        return value_of

    def _stray_images(self, paths: list[str], where: str) -> DataError:
        return DataError(
            f"{self._tree.root} is laid out as {self._layout.name}, but has images {where}: {listed(paths)}. "
            "Leave them out with exclude=.",
            self._tree.excluding(paths),
        )


def _group_of(path: str, part: Part) -> str | None:
    match = re.match(part.group, path) if part.group else None
    return match[0] if match else None


def _key(path: str) -> str:
    name = path.rpartition("/")[2]
    return os.path.splitext(name)[0] if is_image_name(name) else name
