"""Listing a folder whose labels lie in tables beside the images, as on Hugging Face and Kaggle."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    DataError,
    Inferences,
    Reading,
    ambiguity,
    files,
    listed,
    quoted,
)
from unidata_images.opening import columns
from unidata_images.opening.folders import FolderNames
from unidata_images.opening.label_doubts import agree
from unidata_images.opening.listing import Listing, split_numbers
from unidata_images.opening.locating import FromFolder, Locator, searches, split_in, split_of_image
from unidata_images.opening.manifests import Manifest, read_table
from unidata_images.opening.options import COLUMN_OPTIONS, OpeningOptions
from unidata_images.opening.stray_tables import is_meant_as_labels, require_no_labels
from unidata_images.opening.tree import NO_IMAGES, Tree

_FEWEST_ROWS_PER_CLASS = 3
_MOST_COLUMNS_OFFERED = 5


@dataclass(frozen=True)
class _Found:
    """A table that names images of the tree."""

    file: str
    """Its path from the root."""
    manifest: Manifest
    split: str | None
    """That of which its name or its folder speaks."""


class LabelTables:
    """Weighs the tables in a tree against its folders.

    Args:
        files: the tables' paths from the root.
        names: what the folders say, unless they have no reading of their own.
        split: the one that the user named the whole tree as, if any.
        needs_labels: False if the tables can only give splits, so that labels which cannot be read do no harm.
    """

    def __init__(
        self,
        tree: Tree,
        files: Sequence[str],
        names: FolderNames | None,
        options: OpeningOptions,
        split: str | None,
        needs_labels: bool = True,
    ) -> None:
        self._needs_labels = needs_labels
        self._tree = tree
        self._options = options
        self._split = split
        self._images = tree.images()
        self._is_asked_for = bool(options.given.keys() & COLUMN_OPTIONS)
        self._class_of: dict[str, str] = {}
        if names is not None and len(set(names.classes) - {None}) > 1:
            for folder, name in zip(tree.folders, names.classes, strict=True):
                if name:
                    self._class_of |= dict.fromkeys(folder.images(), name)
        # A class folder may have a table of its own, of boxes for instance. It cannot tell classes apart.
        class_folders = set(map(os.path.dirname, self._class_of))
        files = [
            file for file in files if os.path.dirname(file) not in class_folders or is_meant_as_labels(file)
        ]
        self._found = [found for file in files if (found := self._read(file))]
        tree.accounted_for.update(self.files)
        self._without_labels = _without_labels(self._found, options.label_names)
        self._found = [one for one in self._found if one not in self._without_labels]

    @property
    def files(self) -> list[str]:
        """The paths of the tables that name images."""
        return [found.file for found in self._found]

    def listing(self, must_exist: bool, label_of_train: str | list[str] | None) -> Listing | None:
        """The listing by the tables, or None if they add no labels to what the folders say."""
        adding = [found for found in self._found if self._is_asked_for or self._adds_labels(found)]
        if not adding:
            return None
        part_by_file: dict[str, Listing] = {}
        for found in sorted(self._found, key=lambda found: _precedence(found, adding)):
            rows = replace(found.manifest.rows(found.split or self._split, label_of_train), tree=self._tree)
            label_of_train = label_of_train or rows.label_column
            part = rows.listing(rows.files(must_exist))
            self._require_one_label_each(found.file, part)
            part_by_file[found.file] = self._with_splits(part, found.split)
        parts = [*part_by_file.values(), *self._unlisted(part_by_file)]
        whole = Listing.joined(self._split_alike(parts, list(part_by_file)))

        inferences = self._tree.inferences("tables beside the images", list(part_by_file))
        inferences.choose("tables", list(part_by_file))
        whole.inferences.chosen.pop("layout")
        whole = replace(whole, inferences=Inferences.merged([inferences, whole.inferences]), has_order=False)
        if whole.groups is None:
            whole = self._with_groups(whole, self._without_labels)
        excluded = set(self._tree.excluded_paths())
        kept = [row for row, path in enumerate(self._relative(whole)) if path not in excluded]
        return whole if len(kept) == len(whole) else whole.take(kept)

    def beside(self, by_folders: Listing) -> Listing:
        """Tables that add no labels may still give the splits, and say which images are of one patient."""
        if by_folders.splits is None and self._split is None:
            by_folders = self._with_own_splits(by_folders)
        return self._with_groups(by_folders, self._found)

    def _with_own_splits(self, by_folders: Listing) -> Listing:
        """With the splits of the tables' columns or names. If any image gets one, all must."""
        split_of: dict[str | None, int] = {}
        giving = []
        for found in self._found:
            splits = found.manifest.annotations.splits()
            if splits is None and found.split is None:
                continue
            paths = self._images_of(found.manifest)
            numbers = (
                [SPLIT_NAMES.index(str(found.split))] * len(paths) if splits is None else splits.tolist()
            )
            giving.append(found.file)
            for path, number in zip(paths, numbers, strict=True):
                if path and split_of.setdefault(path, number) != number:
                    raise DataError(
                        f"{self._tree.root} has {quoted(path)} in two splits, in {listed(giving)}. Keep the tables of "
                        "one split or fold, and leave the others out with exclude=."
                    )
        if not split_of:
            return by_folders
        images = self._relative(by_folders)
        if strays := [path for path in images if path not in split_of]:
            raise DataError(
                f"{listed(giving)} in {self._tree.root} give splits, but not to {listed(strays)}. Leave out those "
                "images or those tables with exclude=.",
                self._tree.excluding(giving),
            )
        if len(set(split_of.values())) == 1:
            return by_folders
        if not self._needs_labels:
            by_folders.inferences.take_back(NO_IMAGES, giving)
        by_folders.inferences.choose("splits from", giving)
        return replace(by_folders, splits=np.array([split_of[path] for path in images]))

    def _with_groups(self, by_folders: Listing, candidates: Sequence[_Found]) -> Listing:
        group_of: dict[str | None, str | None] = {}
        for found in candidates:
            groups = found.manifest.annotations.groups()
            if groups is None:
                continue
            paths = self._images_of(found.manifest)
            if not self._class_of or not agree([self._class_of.get(path or "") for path in paths], groups):
                group_of.update(zip(paths, groups, strict=True))
                by_folders.inferences.choose("groups from", found.file)
        if not group_of:
            return by_folders
        return replace(by_folders, groups=[group_of.get(path) for path in self._relative(by_folders)])

    def _images_of(self, manifest: Manifest) -> list[str | None]:
        """The path from the root of each row's image, if it is found."""
        root = files.join(self._tree.root, "")
        cells = columns.cells_of(manifest.table, manifest.path.name)
        found = (manifest.path.locator.find(cell or "") for cell in cells)
        return [paths[0].removeprefix(root) if paths else None for paths in found]

    def _read(self, file: str) -> _Found | None:
        split = split_in(os.path.basename(file)) or split_of_image(file)
        try:
            table = read_table(self._tree.root / file, self._options)
        except DataError as error:
            if self._is_asked_for:
                raise
            if self._needs_labels and not self._class_of:  # nothing else gives labels
                raise self._or_excluded(error, file) from None
            return None
        given = self._options.path_column
        if given and not table.find(given):
            return None
        try:
            path = columns.path_column(table, given, self._locators(file, split))
        except DataError as error:
            raise self._or_excluded(error, file) from None
        if path is not None:
            return _Found(file, Manifest(table, path, self._options), split)
        if self._needs_labels:
            require_no_labels(table, file, self._tree, set(self._class_of.values()))
        return None

    def _or_excluded(self, error: DataError, file: str) -> DataError:
        """The table at fault need not be the one that has the labels."""
        choices = [*error.choices, *self._tree.excluding([file])]
        return DataError(
            f"{error} Or leave the whole table out with exclude=, or open the table of the labels itself.",
            choices,
        )

    def _locators(self, file: str, split: str | None) -> Iterator[Locator]:
        root = self._tree.root
        folder = os.path.dirname(file)
        yield FromFolder(root / folder)
        if folder:
            inside = [
                path.removeprefix(f"{folder}/") for path in self._images if path.startswith(f"{folder}/")
            ]
            yield from searches(root / folder, inside, split)
        yield from searches(root, self._images, split)

    def _adds_labels(self, found: _Found) -> bool:
        """Whether it labels images that the folders do not. If it labels them in another way, that is a doubt."""
        manifest = found.manifest
        candidates = manifest.annotations.label_candidates()
        if not candidates or not self._class_of:
            return bool(candidates)
        paths = self._images_of(manifest)
        classes = [self._class_of.get(path or "") for path in paths]
        if not any(classes):
            return any(self._holds_classes(manifest, name) for name in candidates)
        # Where a folder has only an image or two, any column of many values agrees with the folders.
        are_telling = len(classes) >= _FEWEST_ROWS_PER_CLASS * len(set(classes)) or len(candidates) == 1
        telling = [name for name in candidates if are_telling or self._holds_classes(manifest, name)]
        if any(agree(classes, manifest.table.values(name)) for name in telling):
            return any(path and not name for path, name in zip(paths, classes, strict=True))
        readings = [
            Reading(f"labelled by its column {quoted(name)}", {"label_column": name}) for name in candidates
        ]
        (by_folders,) = self._tree.excluding([found.file])
        raise ambiguity(
            f"{self._tree.root}, whose class folders differ from the labels in {found.file},",
            [Reading("labelled by its folders", by_folders), *readings[:_MOST_COLUMNS_OFFERED]],
        )

    def _holds_classes(self, manifest: Manifest, column: str) -> bool:
        values = set(map(str, manifest.table.values(column)))
        return columns.is_called_label(column) or values <= set(self._class_of.values())

    def _require_one_label_each(self, file: str, part: Listing) -> None:
        """A table with a row for each object in an image is for detection."""
        label_of: dict[str, str] = {}
        for path, label in zip(self._relative(part), map(str, part.labels), strict=True):
            if label_of.setdefault(path, label) != label:
                raise DataError(
                    f"{self._tree.root / file} gives {quoted(path)} different labels in several rows. Write one "
                    "row for each image, or leave the table out with exclude=.",
                    self._tree.excluding([file]),
                )

    def _relative(self, part: Listing) -> list[str]:
        root = files.join(self._tree.root, "")
        return [path.removeprefix(root) for path in part.path_list(full=True)]

    def _with_splits(self, part: Listing, split: str | None) -> Listing:
        """A column gives the splits, or else the table's name, or else the folders of all its images."""
        if part.splits is not None or self._split:
            return part
        names = [split] * len(part) if split else [split_of_image(path) for path in self._relative(part)]
        if not all(names):
            return part
        return replace(part, splits=split_numbers(map(str, names)))

    def _unlisted(self, part_by_file: dict[str, Listing]) -> list[Listing]:
        """The images that no table names. They must be of test, or lie in folders of the tables' classes."""
        table_of: dict[str, str] = {}
        for file, part in part_by_file.items():
            for path in self._relative(part):
                if table_of.setdefault(path, file) != file:
                    raise self._named_twice(path, [table_of[path], file])
        unlisted = [path for path in self._images if path not in table_of]
        if not unlisted:
            return []
        labels = {str(label) for part in part_by_file.values() for label in part.labels if label is not None}
        class_of = self._class_of if labels <= set(self._class_of.values()) else {}
        strays = [
            path
            for path in unlisted
            if path not in class_of and (self._split or split_of_image(path)) != "test"
        ]
        if strays:
            paths = _whole_folders(strays, others=set(self._images) - set(strays))
            raise DataError(
                f"{self._tree.root} has images that {listed(part_by_file)} does not name: {listed(paths)}. Add "
                "their rows, or open the table instead of the folder. Or pass exclude= to leave out those images, or "
                "the table if it does not hold the labels.",
                self._tree.excluding(list(part_by_file) if 2 * len(strays) > len(self._images) else paths),
            )
        full = [files.join(self._tree.root, path) for path in unlisted]
        return [self._with_splits(Listing.of_files(full, [class_of.get(path) for path in unlisted]), None)]

    def _named_twice(self, path: str, files: list[str]) -> DataError:
        readings = [
            Reading(f"as {kept} has it", self._tree.excluding([other])[0])
            for kept, other in (files, reversed(files))
        ]
        return ambiguity(f"{self._tree.root}, in which {listed(files)} both name {quoted(path)},", readings)

    def _split_alike(self, parts: list[Listing], files: list[str]) -> list[Listing]:
        """Beside only held-out images, the others are train."""
        in_use = {number for part in parts if part.splits is not None for number in part.splits.tolist()}
        if not in_use or all(part.splits is not None for part in parts):
            return parts
        if SPLIT_NAMES.index("train") in in_use:
            unsplit = [file for file, part in zip(files, parts, strict=False) if part.splits is None]
            raise DataError(
                f"{self._tree.root} has splits, but the images of {listed(unsplit) or 'some folders'} are in "
                "none. Leave them out with exclude=, or name the tables to use, as in "
                "ImageDataset({'train': ..., 'test': ...}).",
                self._tree.excluding(unsplit) if unsplit else (),
            )
        return [self._with_splits(part, "train") for part in parts]


def _precedence(found: _Found, adding: Sequence[_Found]) -> tuple[bool, bool, int]:
    """The first table settles the label column. Of several without a split, the longest is likeliest to have it."""
    rows = 0 if found.split else len(found.manifest.table)
    return found.split != "train", found not in adding, -rows


def _without_labels(found: Sequence[_Found], label_names: Sequence[str]) -> list[_Found]:
    """The tables that lack the user's `label_column`, such as one of boxes or of patients."""
    if not label_names:
        return []
    having = [one for one in found if one.manifest.table.find(*label_names)]
    if not having:
        return []
    has_train = any(one.split == "train" for one in having)
    others = [one for one in found if one not in having]
    return [one for one in others if not one.split or (one.split == "train" and has_train)]


def _whole_folders(paths: Sequence[str], others: set[str]) -> list[str]:
    """`paths` in short: a folder stands for its images if it holds none of the `others`."""
    shared = set(chain.from_iterable(map(_ancestors, set(map(os.path.dirname, others)))))
    shortest = (next(own for own in _ancestors(path) if own not in shared) for path in paths)
    return list(dict.fromkeys(shortest))


def _ancestors(path: str) -> list[str]:
    """From its first folder to the path itself."""
    names = path.split("/")
    return ["/".join(names[:count]) for count in range(1, len(names) + 1)]
