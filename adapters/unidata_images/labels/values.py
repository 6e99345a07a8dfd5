"""`Values`: what each sample has besides its image and its classes, which is float targets and further fields."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unidata.plugin import Array, DataError, Indices, JsonObject, digest, listed, quoted


@dataclass(frozen=True, eq=False)
class Values:
    """The arrays have a row for each sample."""

    targets: Array | None = None
    """float32 `[samples]` or `[samples, targets]`, with NaN where one is missing."""
    target_names: tuple[str, ...] = ()
    """Their columns, if they came from a table."""
    fields: Mapping[str, Array] = field(default_factory=dict)
    """Text is in arrays of objects."""

    def take(self, indices: Indices) -> "Values":
        targets = None if self.targets is None else self.targets[indices]
        return replace(
            self, targets=targets, fields={name: own[indices] for name, own in self.fields.items()}
        )

    def fields_of(self, indices: Indices) -> dict[str, Array | list[str]]:
        """As a batch has them."""
        rows = {name: values[indices] for name, values in self.fields.items()}
        return {name: own.tolist() if own.dtype == object else own for name, own in rows.items()}

    def lacks_target(self) -> Array | None:
        """For each sample, whether one of its targets is missing. None if there are no targets."""
        if self.targets is None:
            return None
        return np.asarray(~np.isfinite(self.targets.reshape(len(self.targets), -1)).all(axis=1))

    @classmethod
    def concatenated(cls, parts: Sequence["Values"]) -> "Values":
        first = parts[0]
        for part in parts[1:]:
            if part.schema() != first.schema() or list(part.fields) != list(first.fields):
                raise ValueError(
                    f"The datasets differ in their targets or fields: {first._in_words()}, and {part._in_words()}. "
                    "Open them with the same ones."
                )
        targets = [part.targets for part in parts if part.targets is not None]
        fields = {name: np.concatenate([part.fields[name] for part in parts]) for name in first.fields}
        return cls(np.concatenate(targets) if targets else None, first.target_names, fields)

    # Saved state

    def identity(self) -> JsonObject:
        """It is the same in any order of the columns, which a saved schema may change."""
        if self.targets is None or not np.isfinite(self.targets).any():
            return {}
        by_column = self.targets.reshape(len(self.targets), -1).T
        return {"targets": sorted(digest(np.ascontiguousarray(column)) for column in by_column)}

    def schema(self) -> JsonObject:
        schema: JsonObject = {"fields": self._field_types()} if self.fields else {}
        if self.targets is not None:
            schema["targets"] = {"names": list(self.target_names), "shape": list(self.targets.shape[1:])}
        return schema

    def under(self, schema: JsonObject, count: int) -> "Values":
        """As the saved data had them. New data may lack the targets, which are then NaN, and the fields."""
        fields = self._fields_under(schema.get("fields") or {})
        saved = schema.get("targets")
        if saved is None and self.targets is None:
            return replace(self, fields=fields)
        if saved is None:
            raise DataError(
                "This data has targets, but the saved state is of data without. Leave targets= out."
            )
        try:
            names, shape = tuple(map(str, saved["names"])), tuple(map(int, saved["shape"]))
            targets = (
                np.broadcast_to(np.float32("nan"), (count, *shape)) if self.targets is None else self.targets
            )
        except (TypeError, ValueError, KeyError):
            raise ValueError(
                "The saved state is damaged: its targets lack names or a shape. Save it again."
            ) from None
        are_named = bool(names and self.target_names)
        if targets.shape[1:] != shape or (are_named and set(names) != set(self.target_names)):
            raise DataError(
                f"The saved state has the targets {listed(names) or list(shape)}, but this data has "
                f"{self._in_words()}. Open it with the same targets=, or with none."
            )
        if are_named and shape:
            targets = targets[:, [self.target_names.index(name) for name in names]]
        return Values(targets, names, fields)

    def _fields_under(self, saved_types: object) -> dict[str, Array]:
        """In the saved order. Codes that were text stay text, even if the new ones all look like numbers."""
        if not isinstance(saved_types, dict):
            raise ValueError("The saved state is damaged: its fields have no types. Save it again.")
        fields = {name: self.fields[name] for name in saved_types if name in self.fields} | dict(self.fields)
        for name, own_type in self._field_types().items():
            saved_type = saved_types.get(name, own_type)
            if (saved_type, own_type) == ("text", "number"):
                fields[name] = np.array([_as_text(number) for number in fields[name].tolist()], object)
            elif saved_type != own_type:
                raise DataError(
                    f"The field {name!r} is {own_type}, and was {quoted(saved_type)} when it was saved. Correct it."
                )
        return fields

    def _field_types(self) -> dict[str, str]:
        return {name: _type_of(values) for name, values in self.fields.items()}

    def _in_words(self) -> str:
        targets = "no targets"
        if self.targets is not None:
            targets = f"the targets {listed(self.target_names) or f'of shape {list(self.targets.shape[1:])}'}"
        return f"{targets} with the fields {self._field_types()}" if self.fields else targets


def _type_of(values: Array) -> str:
    if values.dtype == object:
        return "text"
    return "number" if values.ndim == 1 else f"numbers of shape {list(values.shape[1:])}"


def _as_text(number: float) -> str:
    return "" if math.isnan(number) else str(number).removesuffix(".0")
