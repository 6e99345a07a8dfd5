"""From what a cell says, such as `cats\\1.jpg` or the id `0007`, to the files that it could mean."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from unidata.plugin import Location, files, splits_in
from unidata_images.opening.tree import Tree
from unidata_images.reading.contents import is_image_name

_HOLDS_IMAGES = re.compile("image|img|jpe?g|png|tif|photo|pic|data", re.IGNORECASE)
_LONGEST_PATH = 4096


class Locator(Protocol):
    """One reading of where a table's images lie."""

    folder: Location

    def find(self, written: str) -> list[str]:
        """The absolute paths of the files that a cell could mean."""


class FromFolder:
    """Cells are paths from a folder. They may lack the suffix, or compose their accents in another way."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self._storage = files.Storage()
        self._names_in: dict[str, dict[str, list[str]]] = {}

    def path(self, written: str) -> str:
        """The path just as it is written."""
        return files.resolved(written.replace("\\", "/"), self.folder, self._storage)

    def is_near(self, written: str) -> bool:
        """Whether it can be looked up without contacting any other place than the folder's."""
        return "://" not in written or written.startswith(("file://", files.join(self.folder, "")))

    def expect(self, cells: Sequence[str | None]) -> None:
        """Ask a store about all these files at once."""
        if cells and cells[0] and files.requests_at_once(self.path(cells[0])):
            files.look_up([self.path(cell) for cell in cells if cell])

    def find(self, written: str) -> list[str]:
        if "\0" in written or len(written) > _LONGEST_PATH:
            return []
        path = self.path(written)
        if files.is_file(path):
            return [path]
        return [found for found in self._respelled(path) if files.is_file(found)]

    def _respelled(self, path: str) -> list[str]:
        parent, name = files.parent(path), os.path.basename(path)
        if parent not in self._names_in:
            self._names_in[parent] = self._listed(parent)
        return self._names_in[parent].get(_composed(name), [])

    def _listed(self, folder: str) -> dict[str, list[str]]:
        """The paths in a folder, by each spelling of their names."""
        real = [folder] if files.is_dir(folder) or folder.isascii() else self._respelled(folder)
        found: dict[str, list[str]] = {}
        for own in filter(files.is_dir, real):
            subfolders, names = files.children(own)
            for name in [*subfolders, *names]:
                for spelling in _spellings(name):
                    found.setdefault(spelling, []).append(files.join(own, name))
        return found


class Among:
    """Cells are the ends of the paths of some images: their names, perhaps with the last folders."""

    def __init__(self, folder: Location, images: Iterable[str]) -> None:
        self.folder = folder
        self._images = images

    @cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._images:
            for spelling in _spellings(path.rpartition("/")[2]):
                found.setdefault(spelling.casefold(), []).append(path)
        return found

    def find(self, written: str) -> list[str]:
        folders, _, name = (
            _composed(written).replace("\\", "/").removeprefix("./").lstrip("/").rpartition("/")
        )
        paths = self._paths_by_name.get(name.casefold(), [])
        if len(paths) > 1:  # another letter case counts only if no name has the written one
            paths = [path for path in paths if name in _spellings(path.rpartition("/")[2])] or paths
        found = [files.join(self.folder, path) for path in paths]
        if not folders:
            return found
        # The written folders may also reach further up, as when each path begins with the download's name.
        written_end = f"/{folders}"
        own_ends = [_composed(f"/{os.path.dirname(path)}") for path in paths]
        within = [path for path, own in zip(found, own_ends, strict=True) if own.endswith(written_end)]
        return within or [
            path for path, own in zip(found, own_ends, strict=True) if written_end.endswith(own)
        ]


def locators(file: Location | None, root: Location | None, split: str | None = None) -> Iterator[Locator]:
    """Where the images of a table may lie, the plainest reading first. A DataFrame has no `file`."""
    yield FromFolder(root or (file.parent if file else Path.cwd()))
    split = split or (split_in(file.name) if file else None)
    if root:
        yield from searches(root, Tree.of(root).images(), split)
    elif file:
        yield from searches(file.parent, _images_near(file.parent, file.name), split)


def searches(folder: Location, images: Sequence[str], split: str | None) -> Iterator[Among]:
    """The folders of a table's own split come first, since ids often start again in each split."""
    if split:
        yield Among(folder, (path for path in images if split_of_image(path) == split))
    yield Among(folder, images)


def _images_near(folder: Location, table_name: str) -> list[str]:
    """The images in those subfolders whose names fit a table beside them. Other ones may be anything."""
    images = []
    for name in files.children(folder)[0]:
        if split_in(name) or _HOLDS_IMAGES.search(name) or name == table_name.partition(".")[0]:
            images += [f"{name}/{path}" for path in Tree.of(folder / name).images()]
    return images


def split_in(name: str) -> str | None:
    """The split of which a name such as `train_images` or `Test.csv` speaks, if it is only one."""
    splits = splits_in(name)
    return splits.pop() if len(splits) == 1 else None


def split_of_image(path: str) -> str | None:
    """That of the first folder of a relative path that speaks of one."""
    return next(filter(None, map(split_in, path.split("/")[:-1])), None)


def _spellings(name: str) -> list[str]:
    name = _composed(name)
    return [name, os.path.splitext(name)[0]] if is_image_name(name) else [name]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents apart from their letters
