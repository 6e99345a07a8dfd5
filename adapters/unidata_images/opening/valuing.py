"""The constructor's `targets` and `fields`: columns of a table by their names, or a value for each image."""

import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from unidata.plugin import Array, DataError, Tensor, listed, quoted, to_numpy
from unidata_images.labels.values import Values
from unidata_images.opening.labelling import GivenLabels, values_of

type GivenFields = str | Sequence[str] | Mapping[str, GivenLabels] | None
"""The argument `fields`."""

_MOST_EXACT_IN_FLOAT32 = 2**24  # larger numbers, such as Unix times, would lose whole units
_TAKEN_NAMES = ("images", "labels", "ids")


@dataclass(frozen=True)
class Wanted:
    """What the user asked for."""

    targets: GivenLabels
    fields: GivenFields

    def __post_init__(self) -> None:
        if self.fields is not None and not isinstance(self.fields, Mapping) and self.field_columns is None:
            raise ValueError(
                f"fields={quoted(self.fields)} is not valid: name columns of the table, or give a dict of values "
                "by name."
            )

    @property
    def target_columns(self) -> list[str] | None:
        return _as_names(self.targets)

    @property
    def field_columns(self) -> list[str] | None:
        return _as_names(self.fields)

    def values(
        self,
        count: int,
        cells: Mapping[str, Sequence[object]],
        in_order: Callable[[GivenLabels, str], Tensor],
    ) -> Values:
        """Those of `count` images.

        Args:
            cells: the columns that were read, by the names that the user gave.
            in_order: turns what was given for an option into one value for each image.
        """

        def given(values: GivenLabels, option: str) -> Sequence[object] | Array:
            ordered = in_order(values, option)
            if isinstance(ordered, str) or not hasattr(ordered, "__len__") or len(ordered) != count:
                raise ValueError(f"{option}= needs one value for each of the {count} images.")
            return values_of(ordered)

        targets = None
        if names := self.target_columns:
            by_column = np.array([cells[name] for name in names], np.float32)
            targets = by_column[0] if isinstance(self.targets, str) else by_column.T.copy()
        elif self.targets is not None:
            targets = _targets(given(self.targets, "targets"))

        columns: Mapping[str, Sequence[object] | Array] = {
            name: cells[name] for name in self.field_columns or ()
        }
        if isinstance(self.fields, Mapping):
            columns = {name: given(values, f"fields[{name!r}]") for name, values in self.fields.items()}
        fields = {_field_name(name): _field(name, values) for name, values in columns.items()}
        if len(fields) < len(columns) or not fields.keys().isdisjoint(_TAKEN_NAMES):
            raise ValueError(
                f"fields= would give the batch {listed([*_TAKEN_NAMES, *map(_field_name, columns)], 20)}, which has "
                "a name twice. Rename that column, or give the fields as a dict."
            )
        return Values(targets, tuple(names or ()), fields)


def _as_names(given: object) -> list[str] | None:
    if isinstance(given, str):
        return [given]
    if isinstance(given, list | tuple) and given and all(isinstance(name, str) for name in given):
        return list(given)
    return None


def _targets(values: Sequence[object] | Array) -> Array:
    try:
        if not isinstance(values, np.ndarray):
            shape = next((to_numpy(value).shape for value in values if value is not None), ())
            values = [np.full(shape, np.nan) if value is None else to_numpy(value) for value in values]
        targets = np.array(values, np.float32)
    except (ValueError, TypeError) as error:
        raise DataError(
            f"targets= must hold numbers, equally many for each image ({quoted(error)})."
        ) from None
    if targets.ndim > 2 or not targets.size:
        raise ValueError(
            f"targets= has the shape {list(targets.shape)}. Give a number, or a row, for each image."
        )
    return targets


def _field_name(column: str) -> str:
    """The column's name as an attribute, such as `patient_age` for "patient age"."""
    name = re.sub(r"\W+", "_", str(column)).strip("_")
    if keyword.iskeyword(name):
        return f"{name}_"
    return name if name.isidentifier() else f"column_{name}"


def _field(name: str, values: Sequence[object] | Array) -> Array:
    """Numbers and rows of them as an array, with NaN in gaps. Anything else is text, which is empty in gaps."""
    if isinstance(values, np.ndarray):
        fits_float32 = values.dtype == np.float64 and not (np.abs(values) > _MOST_EXACT_IN_FLOAT32).any()
        return values.astype(np.float32) if fits_float32 else values
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if all(issubclass(kind, Integral | np.bool_) for kind in kinds):
        return np.array(values, None if len(present) == len(values) else np.float64)  # which keeps ids exact
    if all(issubclass(kind, Real) for kind in kinds):
        return _field(name, np.array(values, np.float64))
    if kinds <= {list, tuple, np.ndarray}:
        try:
            rows = np.array(values)
        except ValueError:
            raise DataError(
                f"The field {quoted(name)} has lists of different lengths. Make them alike."
            ) from None
        if rows.dtype.kind not in "biuf":
            raise DataError(
                f"The field {quoted(name)} has lists of more than numbers. Join each into one text."
            )
        return _field(name, rows)
    return np.array(["" if value is None else str(value) for value in values], object)
