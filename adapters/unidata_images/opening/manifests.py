"""Reading a table that names images: a manifest, or a table of labels beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from unidata.plugin import (
    DataError,
    Inferences,
    Location,
    files,
    tables,
)
from unidata_images.opening import columns
from unidata_images.opening.annotations import Annotations
from unidata_images.opening.listing import Listing
from unidata_images.opening.locating import FromFolder, locators
from unidata_images.opening.options import TABLE_OPTIONS, OpeningOptions
from unidata_images.opening.rows import Rows

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Manifest:
    """A table of which it is known which column names the images."""

    table: tables.Table
    path: columns.PathColumn
    options: OpeningOptions

    @cached_property
    def annotations(self) -> Annotations:
        return Annotations(self.table, [self.path.name, *self.path.twins], self.options)

    def rows(self, split: str | None, label_of_train: str | list[str] | None) -> Rows:
        """Its rows. The tables of other splits follow that of train in which column has the labels."""
        annotations = self.annotations
        label = annotations.label_columns(split, label_of_train)
        return Rows(
            self.path.locator,
            paths=columns.cells_of(self.table, self.path.name),
            labels=self._labels(label),
            where=self.table.where,
            used_options=frozenset({"root", *TABLE_OPTIONS}),
            label_column=label,
            cells=annotations.cells(split),
            splits=annotations.splits(),
            groups=annotations.groups(),
            inferences=Inferences.merged([Inferences({"layout": "manifest"}), annotations.inferences(label)]),
        )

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
    path = columns.path_column(
        table, options.path_column, locators(file, options.root, split), is_the_source=True
    )
    if path is None:
        columns.require_no_pixels(table)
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
