"""What the columns of a table say of its images, wherever those lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unidata.plugin import SPLIT_NAMES, Array, DataError, Inferences, quoted, split_named, tables
from unidata_images.opening import columns
from unidata_images.opening.options import OpeningOptions


@dataclass(frozen=True)
class Annotations:
    """The labels, splits, groups, targets and fields in a table that has a row for each image."""

    table: tables.Table
    image_columns: Sequence[str]
    """Those that name the images, and so have no other role."""
    options: OpeningOptions

    def label_candidates(self) -> list[str]:
        """The columns that could hold labels."""
        return columns.label_candidates(self.table, self._taken())

    def label_columns(
        self, split: str | None = None, of_train: str | list[str] | None = None
    ) -> str | list[str]:
        """As `columns.label_columns`. The tables of other splits follow that of train."""
        if self.options.targets:
            return []
        given = self.options.label_column
        wanted = of_train or given
        names = [wanted] if isinstance(wanted, str) else list(wanted or ())
        if names and all(self.table.find(name) for name in names):
            return columns.label_columns(self.table, wanted, self._taken())
        if names and split == "test" and of_train:  # as in a competition, whose test labels are secret
            return self.table.find("label", "labels") or []
        return columns.label_columns(self.table, given, self._taken())

    def splits(self) -> Array | None:
        """Each row's split as an index into `SPLIT_NAMES`, if a column has them."""
        if not self.split_column:
            return None
        cells, places = self.table.distinct(self.split_column)
        numbers = []
        for place, cell in enumerate(cells):
            name = split_named(str(cell))
            if name is None:
                where = self.table.where(int(np.argmax(places == place)))
                raise DataError(
                    f"{where}: the split is {quoted(cell)}. Write train, validation or test, or pass "
                    "split_column='' to leave that column out."
                )
            numbers.append(SPLIT_NAMES.index(name))
        return np.array(numbers)[places]

    def groups(self) -> list[str | None] | None:
        """Each row's group, if a column has them."""
        if not self._group_column:
            return None
        return [None if cell is None else str(cell) for cell in self.table.values(self._group_column)]

    def cells(self, split: str | None = None) -> dict[str, Sequence[object]]:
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

    def inferences(self, label: str | list[str]) -> Inferences:
        """Which column got which role, and which got none."""
        inferences = Inferences.merged([self.table.inferences])
        path = self.image_columns[0] if self.image_columns else None
        used = {"path": path, "label": label, "split": self.split_column, "group": self._group_column}
        for role, name in used.items():
            if name:
                inferences.choose(f"{role} column", name)
        used_names = [*used.values(), *(label if isinstance(label, list) else ()), *self._value_columns()]
        inferences.leave_out("unused columns", [name for name in self.table.names if name not in used_names])
        return inferences

    @cached_property
    def split_column(self) -> str | None:
        """The one that the user named, or that was found."""
        given = self.options.split_column
        if given is not None:
            return self.table.require(given, "split_column") if given else None
        label = self.options.label_column
        taken = [
            *self.image_columns,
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
        return [*self.image_columns, self.split_column, self._group_column, *self._value_columns()]

    def _value_columns(self) -> list[str | None]:
        return [
            self.table.find(name) for name in (*(self.options.targets or ()), *(self.options.fields or ()))
        ]
