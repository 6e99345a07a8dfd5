"""Reading a table that names images: a manifest, or a table of labels beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    DataError,
    Inferences,
    Location,
    files,
    quoted,
    split_named,
    tables,
)
from unidata_images.opening import columns
from unidata_images.opening.listing import Listing
from unidata_images.opening.locating import FromFolder, Locator, images_near, searches, split_in
from unidata_images.opening.options import TABLE_OPTIONS, OpeningOptions
from unidata_images.opening.rows import Rows
from unidata_images.opening.tree import Tree

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Manifest:
    """A table of which it is known which column names the images."""

    table: tables.Table
    path: columns.PathColumn
    options: OpeningOptions

    def label_candidates(self) -> list[str]:
        """The columns that could hold labels."""
        return columns.label_candidates(self.table, self._taken())

    def groups(self) -> list[str | None] | None:
        """Each row's group, if a column has them."""
        if not self._group_column:
            return None
        return [None if cell is None else str(cell) for cell in self.table.values(self._group_column)]

    def rows(self, split: str | None, label_of_train: str | list[str] | None) -> Rows:
        """Its rows. The tables of other splits follow that of train in which column has the labels."""
        table = self.table
        label = self._label_columns(split, label_of_train)
        split_column, group_column = self._split_column, self._group_column
        rows = Rows(
            self.path.locator,
            paths=columns.cells_of(table, self.path.name),
            labels=self._labels(label),
            where=table.where,
            inferences=Inferences({"layout": "manifest"}),
            used_options=frozenset({"root", *TABLE_OPTIONS}),
            label_column=label,
        )
        rows.cells = self._cells(split)
        if split_column:
            rows.splits = _splits(table, split_column)
        rows.groups = self.groups()

        rows.inferences = Inferences.merged([rows.inferences, table.inferences])
        used = {"path": self.path.name, "label": label, "split": split_column, "group": group_column}
        for role, name in used.items():
            if name:
                rows.inferences.choose(f"{role} column", name)
        used_names = [*used.values(), *(label if isinstance(label, list) else ()), *self._value_columns()]
        rows.inferences.leave_out("unused columns", [name for name in table.names if name not in used_names])
        return rows

    @cached_property
    def _split_column(self) -> str | None:
        if given := self.options.split_column:
            return self.table.require(given, "split_column")
        label = self.options.label_column
        taken = [
            self.path.name,
            self._group_column,
            self.table.find(label) if isinstance(label, str) else None,
        ]
        return columns.split_column(self.table, taken)

    @cached_property
    def _group_column(self) -> str | None:
        given = self.options.group_column
        if given is not None:
            return self.table.require(given, "group_column") if given else None
        return columns.group_column(self.table, self.options.label_column)

    def _taken(self) -> list[str | None]:
        return [
            self.path.name,
            *self.path.twins,
            self._split_column,
            self._group_column,
            *self._value_columns(),
        ]

    def _value_columns(self) -> list[str | None]:
        return [
            self.table.find(name) for name in (*(self.options.targets or ()), *(self.options.fields or ()))
        ]

    def _cells(self, split: str | None) -> dict[str, Sequence[object]]:
        """The columns that `targets` and `fields` name. The table of test may lack the targets."""
        table = self.table
        cells: dict[str, Sequence[object]] = {}
        for name in self.options.fields or ():
            cells[name] = tables.typed(table, table.require(name, "fields")).to_pylist()
        for name in self.options.targets or ():
            if split == "test" and not table.find(name):
                cells[name] = [None] * len(table)
            else:
                cells[name] = tables.numbers(table, table.require(name, "targets")).tolist()
        return cells

    def _label_columns(self, split: str | None, label_of_train: str | list[str] | None) -> str | list[str]:
        if self.options.targets:
            return []
        given = self.options.label_column
        wanted = label_of_train or given
        names = [wanted] if isinstance(wanted, str) else list(wanted or ())
        if names and all(self.table.find(name) for name in names):
            return columns.label_columns(self.table, wanted, self._taken())
        if names and split == "test" and label_of_train:  # as in a competition, whose test labels are secret
            return self.table.find("label", "labels") or []
        return columns.label_columns(self.table, given, self._taken())

    def _labels(self, label: str | list[str]) -> Sequence[object]:
        if isinstance(label, str):
            return self.table.values(label)
        return columns.flagged_classes(self.table, label) if label else [None] * len(self.table)


def read_table(source: "Location | DataFrame", options: OpeningOptions) -> tables.Table:
    """A table in any format that the reader knows."""
    names = [options.path_column] if options.path_column else columns.USUAL_PATH_COLUMNS
    table = tables.read_table(source, options.table, tables.Hints(names))
    if not len(table):
        raise DataError(f"{table.source} has no rows.")
    return table


def list_manifest(
    source: "Location | DataFrame",
    options: OpeningOptions,
    must_exist: bool,
    split: str | None,
    label_of_train: str | list[str] | None,
) -> Listing:
    """The files that a table names. With `must_exist`, one that is not there is an error."""
    table = read_table(source, options)
    file = source if isinstance(source, Location) else None
    folder = options.root or (file.parent if file else Path.cwd())
    path = columns.path_column(table, options.path_column, locators(file, options.root, split))
    if path is None:
        named = table.find(options.path_column or "path")
        if named is None:
            raise DataError(
                f"{table.source} has no column 'path', and no other that names files under {folder}; "
                f"{table.listed_names()}. Give the images' folder as root=, and the column as path_column=."
            )
        path = columns.PathColumn(named, FromFolder(folder))  # whose first row then shows what is missing
    rows = Manifest(table, path, options).rows(split, label_of_train)
    paths = rows.files(must_exist)
    if not isinstance(path.locator, FromFolder):
        rows.inferences.choose("images' folder", str(files.common_folder(set(map(files.parent, paths)))))
    return rows.listing(paths)


def locators(file: Location | None, root: Location | None, split: str | None = None) -> Iterator[Locator]:
    """Where the images of a table may lie, the plainest reading first. A DataFrame has no `file`."""
    yield FromFolder(root or (file.parent if file else Path.cwd()))
    split = split or (split_in(file.name) if file else None)
    if root:
        yield from searches(root, Tree.of(root).images(), split)
    elif file:
        yield from searches(file.parent, images_near(file.parent, file.name), split)


def _splits(table: tables.Table, column: str) -> Array:
    cells = table.values(column)
    name_of = {cell: split_named(str(cell)) for cell in set(cells)}
    numbers = []
    for row, cell in enumerate(cells):
        name = name_of[cell]
        if name is None:
            raise DataError(
                f"{table.where(row)}: the split is {quoted(cell)}. Write train, validation or test."
            )
        numbers.append(SPLIT_NAMES.index(name))
    return np.array(numbers)
