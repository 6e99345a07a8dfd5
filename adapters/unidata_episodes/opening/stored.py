"""What a converted table holds. Its `Store` has the `Facts` below, and these arrays:

- `records`: uint8 `[rows, bytes of a record]`, sorted by task and then by stage. See `Facts.record_dtype`.
- `starts`: where the records of each task and stage begin, and lastly their number.
- `positives`: how many records of each task and stage have a label above 0.
- `by_label`: the numbers of the records of each task and stage, with the positive ones first.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unidata.plugin import JsonObject
from unidata_episodes.opening.schema import Schema

LABEL_FIELD = "label"


def group_field(number: int) -> str:
    """The name of a group's field in a record."""
    return f"group{number}"


class SourceChecksum(NamedTuple):
    """A checksum of the rows that one file or DataFrame gave."""

    source: str
    checksum: int


@dataclass(frozen=True)
class Facts:
    """What the conversion found out about the table."""

    task: str
    label: str
    preset: str | None
    tasks: list[int] | list[str]
    """The tasks' ids, sorted."""
    schema: Schema
    stored_dtypes: list[str]
    """For each group, the narrowest dtype that holds its values."""
    stored_label_dtype: str
    words: dict[str, list[str]]
    """Each text column's words in the whole table, sorted. A record holds a word's place, counted from 1."""
    padded: list[str]
    """The columns in which some list is shorter than the column's width."""
    inferences: JsonObject
    checksums: list[SourceChecksum]
    splits: list[str]
    """The split of each task, if the source is a dict by split."""

    @property
    def record_dtype(self) -> np.dtype[np.void]:
        """All of a row side by side, so that fetching it is one cache miss rather than one for each group."""
        groups = zip(self.stored_dtypes, self.schema.groups, strict=True)
        fields = [
            (group_field(number), dtype, (group.width,)) for number, (dtype, group) in enumerate(groups)
        ]
        return np.dtype([*fields, (LABEL_FIELD, self.stored_label_dtype, ())], align=True)

    def to_json(self) -> JsonObject:
        """The facts as a `Store` keeps them."""
        return {**vars(self), "schema": self.schema.to_json()}

    @classmethod
    def from_json(cls, kept: JsonObject) -> "Facts":
        """The inverse of `to_json`."""
        typed: JsonObject = {
            "schema": Schema.from_json(kept["schema"]),
            "checksums": [SourceChecksum(*pair) for pair in kept["checksums"]],
        }
        return cls(**(kept | typed))
