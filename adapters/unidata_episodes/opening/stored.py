"""What a converted table holds. Its `Store` has the `Facts` below, and these arrays:

- `records`: uint8 `[rows, bytes of a record]`, sorted by task, stage and any `order_by`. See `Facts.record_dtype`.
- `side1`, `side2` and so on: the records of each side table, after one that stands for a key without a match.
- `starts`: where the records of each task and stage begin, and lastly their number.
- `positives`: how many records of each task and stage have a label above 0.
- `by_label`: the numbers of the records of each task and stage, with the positive ones first.
- `splits`: the place in `SPLIT_NAMES` of each task's split, if the source is a dict by split.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, JsonObject, Store
from unidata_episodes.opening.schema import Column, Schema

MAIN = 0
"""The number of the main table. Side tables count from 1."""
LABEL_FIELD = "label"


def array_name(table: int) -> str:
    """The name of a table's records in the store. It is also the field in which a main record has its row there."""
    return "records" if table == MAIN else f"side{table}"


class SourceChecksum(NamedTuple):
    """A checksum of the rows that one file or DataFrame gave."""

    source: str
    checksum: int


class Piece(NamedTuple):
    """Where a column lies in a batch, and where it is stored."""

    column: Column
    group: int
    span: slice
    """On the last axis of its group's array."""
    table: int
    stored_span: slice
    """In the field that its table's records have for the group."""

    @property
    def field(self) -> str:
        return f"group{self.group}"

    def values_in(self, records: Array) -> Array:
        """`[records, width]` of this column, as a view."""
        return np.asarray(records[self.field][:, self.stored_span])


@dataclass(frozen=True)
class Facts:
    """What the conversion found out about the table."""

    task: list[str]
    label: str
    preset: str | None
    tasks: list[int] | list[str] | list[list[int | str]]
    """The tasks' ids, sorted."""
    schema: Schema
    stored_dtypes: list[str]
    """For each group, the narrowest dtype that holds its values."""
    stored_label_dtype: str
    table_of: dict[str, int]
    """The table that has each of the features' columns."""
    words: dict[str, list[str]]
    """Each text column's words in the whole table, sorted. A record holds a word's place, counted from 1."""
    padded: list[str]
    """The columns in which some list is shorter than the column's width."""
    empty_cells: dict[str, int]
    """By column, of those that have any. A record holds 0 for an empty word, and NaN for an empty number."""
    unmatched: dict[str, int]
    """For the key of each side table, in their order, how many rows have no match."""
    inferences: JsonObject
    checksums: list[SourceChecksum]

    @property
    def side_tables(self) -> range:
        return range(1, len(self.unmatched) + 1)

    def pieces(self) -> Iterator[Piece]:
        """Each column in the order of a batch."""
        filled: Counter[tuple[int, int]] = Counter()
        for column, group, span in self.schema.places():
            table = self.table_of[column.source]
            start = filled[table, group]
            filled[table, group] += column.width
            yield Piece(column, group, span, table, slice(start, start + column.width))

    def is_dense(self, column: Column) -> bool:
        """Whether a column holds quantities. Padded lists do not count, as their padding would."""
        return column.kind == "float" and column.name not in self.padded

    def record_dtype(self, table: int) -> np.dtype[np.void]:
        """All of a row side by side, so that fetching it is one cache miss rather than one for each group."""
        last_pieces = {piece.field: piece for piece in self.pieces() if piece.table == table}
        fields: list[tuple[str, str, tuple[int, ...]]] = [
            (field, self.stored_dtypes[piece.group], (piece.stored_span.stop,))
            for field, piece in last_pieces.items()
        ]
        if table == MAIN:
            fields.append((LABEL_FIELD, self.stored_label_dtype, ()))
            fields += [(array_name(side), "int32", ()) for side in self.side_tables]
        elif not fields:  # the table only gives the times, and NumPy cannot view records without a size
            fields.append(("padding", "uint8", ()))
        return np.dtype(fields, align=True)

    def records_in(self, store: Store, table: int) -> Array:
        """A table's records, with their fields."""
        return store.arrays[array_name(table)].view(self.record_dtype(table))[:, 0]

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
