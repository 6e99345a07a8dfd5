"""What a column holds, found chunk by chunk, and how its cells become numbers."""

import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, cells, tables

MOST_LIST_WIDTH = 10_000
_EXACT_IN_FLOAT32 = 2**24
_EXACT_IN_FLOAT64 = 2**53


def _unpacked(column: Any) -> tuple[Any, Array | None]:
    """A column's values, and the cells' lengths if they are lists."""
    if not pa.types.is_nested(column.type) or pa.types.is_struct(column.type):
        return column, None
    return pc.list_flatten(column), pc.list_value_length(column).to_numpy()


def _composed(spellings: Any) -> list[str]:
    """One word for both ways to store an accent."""
    return [unicodedata.normalize("NFC", word) for word in spellings.cast(pa.string()).to_pylist()]


@dataclass
class Column:
    name: str
    categorical: bool = False
    width: int | None = None
    """The stated width of a list; by default that of the longest."""
    kinds: set[str] = field(default_factory=set)
    is_list: bool = False
    low: float = 0
    high: float = 0
    fractional: bool = False
    shortest: int = MOST_LIST_WIDTH
    longest: int = 1
    words: set[str] = field(default_factory=set)

    def observe(self, table: tables.Table) -> None:
        column = table.columns[self.name]
        self._require_filled(table, pc.is_null(column), None)
        values, lengths = _unpacked(column)
        self._require_filled(table, pc.is_null(values, nan_is_null=True), lengths)
        self.is_list |= lengths is not None
        self.shortest = min(self.shortest, 1 if lengths is None else int(lengths.min()))
        self.longest = max(self.longest, 1 if lengths is None else int(lengths.max()))
        if self.size > MOST_LIST_WIDTH:
            raise ValueError(
                f"{table.source}: the lists in {self.name!r} are above the limit of {MOST_LIST_WIDTH} items. "
                "Cut them with list_widths=."
            )
        if not len(values):
            return
        if self.categorical or cells.is_text(values):
            self.kinds.add("text")
            self.words.update(_composed(pc.unique(values)))
        elif (
            pa.types.is_integer(values.type)
            or pa.types.is_floating(values.type)
            or pa.types.is_boolean(values.type)
        ):
            numbers = values.to_numpy()
            if numbers.dtype.kind == "f":
                self._require_filled(table, pa.array(np.isinf(numbers)), lengths, "finite value")
            self.kinds.add("float" if numbers.dtype.kind == "f" else "int")
            self.low, self.high = min(self.low, numbers.min().item()), max(self.high, numbers.max().item())
            self.fractional = self.fractional or (
                numbers.dtype.kind == "f" and bool((numbers % 1 != 0).any())
            )
        else:
            raise ValueError(
                f"{table.source}: the column {self.name!r} holds {values.type}. Use numbers, text or lists of "
                "them, or name it in categorical=."
            )
        if "text" in self.kinds and len(self.kinds) > 1:
            raise ValueError(
                f"{self.name!r} is text in some tables and numbers in others. Name it in categorical=."
            )

    def _require_filled(
        self, table: tables.Table, empty: Any, lengths: Array | None, what: str = "value"
    ) -> None:
        if (place := pc.index(empty, True).as_py()) >= 0:
            row = place if lengths is None else int(np.cumsum(lengths).searchsorted(place, "right"))
            raise ValueError(
                f"{table.where(row)} has no {what} in {self.name!r}. Fill it in, or drop the row."
            )

    @property
    def kind(self) -> str:
        return max(self.kinds or {"int"}, key=("int", "float", "text").index)

    @property
    def size(self) -> int:
        return self.width or self.longest

    @property
    def ragged(self) -> bool:
        return self.is_list and (self.shortest < self.size or self.width is not None)

    @property
    def bounds(self) -> tuple[float, float]:
        return (0, len(self.words)) if self.kind == "text" else (self.low, self.high)

    @cached_property
    def vocabulary(self) -> Any:
        return pa.array(sorted(self.words), pa.string())

    def lengths(self, table: tables.Table) -> Array:
        lengths = _unpacked(table.columns[self.name])[1]
        return np.ones(len(table), np.int64) if lengths is None else lengths.clip(max=self.size)

    def numbers(self, table: tables.Table) -> Array:
        """`[rows, size]`, padded with 0. Text becomes its place in the vocabulary, counted from 1."""
        values, lengths = _unpacked(table.columns[self.name])
        if self.kind == "text":
            spellings = pc.unique(values := values.cast(pa.string()))
            ids = pc.add(pc.index_in(pa.array(_composed(spellings), pa.string()), self.vocabulary), 1)
            values = pc.take(ids, pc.index_in(values, spellings))
        flat: Array = values.to_numpy() if len(values) else np.empty(0, np.int8)
        lengths = np.ones(len(table), np.int64) if lengths is None else lengths
        if (lengths == self.size).all():
            return flat.reshape(len(table), self.size)
        padded = np.zeros((len(table), self.size), flat.dtype)
        used = np.arange(self.size) < lengths[:, None]
        padded[used] = flat[((np.cumsum(lengths) - lengths)[:, None] + np.arange(self.size))[used]]
        return padded


def dtypes(what: str, columns: list[Column]) -> tuple[str, str]:
    """The dtype in which columns that share an array are stored, and that in which they are delivered."""
    low, high = min(c.bounds[0] for c in columns), max(c.bounds[1] for c in columns)
    if all(column.kind != "float" for column in columns):
        for name in ("int8", "int16", "int32", "int64"):
            if np.iinfo(name).min <= low and high <= np.iinfo(name).max:
                return name, "int64"
        raise ValueError(f"{what} holds {high}, which is beyond int64. Name its column in categorical=.")
    whole = {c.name: max(map(abs, c.bounds)) for c in columns if not c.fractional}
    if huge := [c.name for c in columns if c.kind == "int" and whole[c.name] > _EXACT_IN_FLOAT64]:
        raise ValueError(
            f"The ids in {huge} would lose digits beside floats. Put them in a group of their own."
        )
    name = "float64" if max(whole.values(), default=0) > _EXACT_IN_FLOAT32 else "float32"
    return name, name
