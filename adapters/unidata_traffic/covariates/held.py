"""`Covariates`: the raw values that a dataset holds beside its series."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from unidata.plugin import (
    Allocate,
    Array,
    DataError,
    Indices,
    Inferences,
    JsonObject,
    Store,
    differences,
    digest,
)
from unidata_traffic.covariates.asking import ROLES, Role

_CATEGORIES = "_categories"
FIELDS = tuple(role + ending for role in ROLES for ending in ("", _CATEGORIES))
"""The fields of a batch that hold covariates, in their order."""


class Covariate(NamedTuple):
    """One column. Its array is float32 `[steps, sensors]`, with one step if it is static, and NaN for no value."""

    name: str
    role: Role
    categories: list[str] | None
    """What its codes stand for, unless it holds numbers."""
    is_by_sensor: bool
    """Whether its table tells the sensors apart. If they all agree anyway, its array has one column."""

    @property
    def field(self) -> str:
        return self.role if self.categories is None else self.role + _CATEGORIES


@dataclass(frozen=True, eq=False)
class Covariates:
    """Those that change have the steps of the series, and one horizon more."""

    store: Store | None = None
    sensor_order: Indices | None = None
    """For each sensor of the series, its column in the arrays, if a saved state has reordered them."""

    @property
    def columns(self) -> list[Covariate]:
        return [] if self.store is None else [Covariate(*column) for column in self.store.facts["columns"]]

    @property
    def by_field(self) -> dict[str, list[Covariate]]:
        columns = self.columns
        found = {field: [column for column in columns if column.field == field] for field in FIELDS}
        return {field: own for field, own in found.items() if own}

    @property
    def inferences(self) -> Inferences:
        return Inferences() if self.store is None else Inferences.from_json(self.store.facts["inferences"])

    def values(self, column: Covariate) -> Array:
        """Its array, with the sensors in the order in which they were opened."""
        assert self.store is not None
        return self.store.arrays[column.name]

    def schema(self) -> JsonObject:
        """The names in each field, for saved state."""
        return {field: [column.name for column in own] for field, own in self.by_field.items()}

    def identity(self) -> JsonObject:
        """What tells them from others. It is empty without any."""
        return {f"covariate {column.name}": digest(self.values(column)) for column in self.columns}

    def read_with(
        self, schema: JsonObject, present: list[str] | None, saved: list[str] | None
    ) -> "Covariates":
        """The same covariates for a series whose `present` sensors were put in the `saved` order."""
        typed = self._with_categories([name for role in ROLES for name in schema.get(role + _CATEGORIES, ())])
        if changes := differences(schema, typed.schema()):
            raise DataError(
                f"The covariates differ from those of the saved state: {changes}. Open the data with the saved "
                "past=, known=, static= and categories=, in the saved order."
            )
        if present == saved or present is None or saved is None:
            return typed
        order = np.arange(len(present)) if self.sensor_order is None else self.sensor_order
        column_of = dict(zip(present, order.tolist(), strict=True))
        return replace(typed, sensor_order=np.array([column_of[sensor] for sensor in saved]))

    def _with_categories(self, names: list[str]) -> "Covariates":
        """In a few rows, a column of categories may be empty or all digits, and so have been taken for numbers."""
        if not any(column.name in names and column.categories is None for column in self.columns):
            return self
        return replace(self, store=Store(partial(self._write_with_categories, names)))

    def _write_with_categories(self, names: list[str], allocate: Allocate) -> JsonObject:
        columns = self.columns
        for place, column in enumerate(columns):
            values = self.values(column)
            if column.name in names and column.categories is None:
                numbers = np.unique(values[np.isfinite(values)])
                categories = [np.format_float_positional(number, trim="-") for number in numbers]
                columns[place] = column._replace(categories=categories)
                values = np.where(np.isfinite(values), numbers.searchsorted(values), np.nan)
            allocate(column.name, values.shape, np.float32)[:] = values
        return {"columns": columns, "inferences": self.inferences.to_json()}
