"""`Schema`: what a model relies on in the batches, and its form in saved state."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from unidata.plugin import JsonObject
from unidata_change.opening.encodings import FIRST_COLOUR, IGNORE, MOST_CLASSES, Encoding, key_of
from unidata_change.opening.images import Bands
from unidata_change.opening.masks import BINARY_TABLES, NAMES_BY_COLOUR
from unidata_change.opening.pairs import LABEL_ROLES
from unidata_change.opening.request import Nodata
from unidata_change.opening.sources import Decoding


class BandSchema(NamedTuple):
    """The bands of a batch, in its order."""

    dtype: str
    names: tuple[str, ...] | None
    positions: tuple[int, ...]
    in_files: int | None
    """How many bands the files have. A state of version 1 may not tell."""

    @classmethod
    def of(cls, bands: Bands) -> "BandSchema":
        """The schema of batches that hold the chosen bands."""
        return cls(bands.dtype, bands.names, bands.chosen, bands.in_files)


@dataclass(frozen=True)
class Schema:
    """The bands and the classes of a dataset's batches."""

    bands: BandSchema
    encodings: Mapping[str, tuple[Encoding, ...]]
    """By label role. A concatenation has one for each way in which its parts store their masks."""
    marks_only_change: bool
    nodata: Nodata = None

    @classmethod
    def of(cls, decoding: Decoding) -> "Schema":
        """The schema of a source as it was opened."""
        encodings = {role: (encoding,) for role, encoding in decoding.encodings.items()}
        return cls(BandSchema.of(decoding.bands), encodings, decoding.marks_only_change, decoding.nodata)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        """The schema that `to_json` wrote."""
        try:
            names = saved["band names"]
            bands = BandSchema(
                dtype=saved["dtype"],
                names=None if names is None else tuple(names),
                positions=tuple(int(position) for position in saved["band positions"]),
                in_files=saved["bands in the files"],
            )
            encodings = {role: tuple(map(_encoding_from_json, own)) for role, own in saved["labels"].items()}
            nodata = saved.get("nodata")
            if nodata is not None and nodata is not False:
                nodata = float(nodata)
            return cls(bands, encodings, bool(saved["label maps mark only change"]), nodata)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The saved schema is damaged ({error!r}). Save the state again.") from error

    @classmethod
    def from_version_1(cls, identity: JsonObject, here: "Schema") -> "Schema":
        """What the identity in a state of version 1 tells. What it does not tell is taken to be as `here`."""
        try:
            bands = _bands_from_version_1(identity["bands"], identity["dtype"])
            encodings = {
                role: (_encoding_from_version_1(identity[role], here.encodings.get(role, ())),)
                for role in LABEL_ROLES
                if role in identity
            }
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The saved identity is damaged ({error!r}). Save the state again.") from error
        is_second = any(encoding.name == "SECOND" for encoding in encodings.get("label_before", ()))
        return cls(bands, encodings, is_second or here.marks_only_change)

    @property
    def num_classes(self) -> int:
        """The most classes that any of the encodings has."""
        return max((one.num_classes for of_role in self.encodings.values() for one in of_role), default=2)

    def class_counts(self) -> dict[str, int]:
        """The number of classes in each label field of a batch. A mask that comes from label maps has two."""
        counts = {role: max(one.num_classes for one in own) for role, own in self.encodings.items()}
        return {"mask": 2} | counts

    def to_json(self) -> JsonObject:
        """The schema as saved state holds it."""
        return {
            "dtype": self.bands.dtype,
            "band names": self.bands.names,
            "band positions": self.bands.positions,
            "bands in the files": self.bands.in_files,
            "labels": {role: list(map(_encoding_to_json, own)) for role, own in self.encodings.items()},
            "label maps mark only change": self.marks_only_change,
            "nodata": self.nodata,
        }


def _encoding_to_json(encoding: Encoding) -> JsonObject:
    return {
        "encoding": encoding.name,
        "classes": encoding.classes_by_value(),
        "by colour": encoding.by_colour,
    }


def _encoding_from_json(saved: JsonObject) -> Encoding:
    return Encoding(saved["encoding"], _table_from_json(saved["classes"]), bool(saved["by colour"]))


def _table_from_json(classes: Mapping[str, int]) -> dict[int, int]:
    """The inverse of `Encoding.classes_by_value`."""
    table = {}
    for value, class_id in classes.items():
        if class_id != IGNORE and class_id not in range(MOST_CLASSES):
            raise ValueError(f"{class_id!r} is no class")
        numbers = [int(number) for number in re.findall(r"-?\d+", value)]
        table[key_of(numbers[0] if len(numbers) == 1 else numbers or None)] = class_id
    return table


def _bands_from_version_1(chosen: list[Any], dtype: str) -> BandSchema:
    """`chosen` has names or positions. Positions from 0 on are what all the bands of a file look like."""
    in_order = tuple(range(len(chosen)))
    if all(isinstance(band, str) for band in chosen):
        return BandSchema(dtype, tuple(chosen), in_order, None)
    return BandSchema(dtype, None, tuple(chosen), len(chosen) if tuple(chosen) == in_order else None)


def _encoding_from_version_1(described: JsonObject, here: tuple[Encoding, ...]) -> Encoding:
    for encoding in here:
        if encoding.describe() == described:
            return encoding
    name = described["encoding"]
    table = BINARY_TABLES[name] if name == "threshold" else _table_from_json(described["classes"])
    return Encoding(name, table, by_colour=name in NAMES_BY_COLOUR or max(table) >= FIRST_COLOUR)
