"""What a column holds, found chunk by chunk, and how its cells become numbers."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, DataError, listed, tables
from unidata_episodes.opening.schema import MOST_LIST_WIDTH, Column, Kind

_LARGEST_EXACT = {"float32": 2**24, "float64": 2**53}  # larger whole numbers lose digits
_MOST_FREE_PADDING = 1 << 28  # values of one column
_LEAST_FILL = 0.01  # beyond that, at least this share of them must be items


@dataclass
class Survey:
    """One column of the table. `observe` sees every chunk before `numbers` converts any."""

    name: str
    categorical: bool = False
    stated_width: int | None = None
    kinds: set[Kind] = field(default_factory=set)
    is_list: bool = False
    low: float = 0
    high: float = 0
    has_fractions: bool = False
    shortest: int = MOST_LIST_WIDTH
    longest: int = 1
    items: int = 0
    words: set[str] = field(default_factory=set)
    _sorted_words: pa.Array | None = None

    def observe(self, table: tables.Table) -> None:
        """Take note of one chunk, or raise ValueError for a cell that cannot be used."""
        column = table.columns[self.name]
        values, lengths = _unpacked(column)
        is_text = self.categorical or tables.is_text(values)
        if lengths is not None or not is_text:  # an empty category is the unknown word
            self._require_filled(table, pc.is_null(values, nan_is_null=True), lengths)
        self._observe_lengths(table, lengths)
        self.items += len(values)
        if not len(values):
            return
        if is_text:
            self.kinds.add("text")
            self.words.update(_composed(pc.unique(values).drop_null()))
        else:
            self._observe_numbers(table, values, lengths)
        if "text" in self.kinds and len(self.kinds) > 1:
            raise DataError(
                f"{self.name!r} is text in some tables and numbers in others. Name it in categorical=."
            )

    def require_filled(self, table: tables.Table) -> None:
        """Raise DataError for an empty cell, even in a column of text."""
        row = tables.first_true(pc.is_null(table.columns[self.name], nan_is_null=True))
        if row is not None:
            raise DataError(f"{table.where(row)} has no value in {self.name!r}. Fill it in, or drop the row.")

    def require_usable(self, source: str, rows: int) -> None:
        """Raise DataError for what only the whole column shows, once all its `rows` were observed."""
        if self.kind == "text" and not (self.words or self.categorical or self.is_list):
            raise DataError(f"{source} has no value in {self.name!r}. Leave it out of features=.")
        padded = rows * self.width
        if self.stated_width is None and padded > max(_MOST_FREE_PADDING, self.items / _LEAST_FILL):
            raise DataError(
                f"{source}: the lists in {self.name!r} have {self.items / rows:.1f} items on average, and would "
                f"all be padded to the {self.width} of the longest. Give their width with list_widths=."
            )

    def _observe_lengths(self, table: tables.Table, lengths: Array | None) -> None:
        if lengths is None:
            self.shortest = min(self.shortest, 1)
        else:
            self.is_list = True
            self.shortest = min(self.shortest, int(lengths.min()))
            self.longest = max(self.longest, int(lengths.max()))
        if self.width > MOST_LIST_WIDTH:
            raise DataError(
                f"{table.source}: the lists in {self.name!r} are above the limit of {MOST_LIST_WIDTH} items. "
                "Cut them with list_widths=."
            )

    def _observe_numbers(self, table: tables.Table, values: pa.ChunkedArray, lengths: Array | None) -> None:
        is_float = pa.types.is_floating(values.type)
        if not (is_float or pa.types.is_integer(values.type) or pa.types.is_boolean(values.type)):
            raise DataError(
                f"{table.source}: the column {self.name!r} holds {values.type}. Use numbers, text or lists of "
                "them, or name it in categorical=."
            )
        numbers = values.to_numpy()
        if is_float:
            self._require_filled(table, pa.array(np.isinf(numbers)), lengths, "finite value")
            self.has_fractions = self.has_fractions or bool((numbers % 1 != 0).any())
        self.kinds.add("float" if is_float else "whole number")
        self.low = min(self.low, numbers.min().item())
        self.high = max(self.high, numbers.max().item())

    def _require_filled(
        self, table: tables.Table, is_empty: pa.ChunkedArray, lengths: Array | None, what: str = "value"
    ) -> None:
        place = pc.index(is_empty, True).as_py()
        if place < 0:
            return
        row = place if lengths is None else int(np.cumsum(lengths).searchsorted(place, "right"))
        raise DataError(
            f"{table.where(row)} has no {what} in {self.name!r}. Fill it in, or drop the row. "
            "If the column holds ids, name it in categorical=."
        )

    def conform_to(self, saved: Column) -> None:
        """Convert this column as it was saved from now on, or raise ValueError if its values do not allow that."""
        if self.kind == "text" and saved.kind != "text":
            raise DataError(
                f"{self.name!r} held {saved.kind}s when the state was saved, but is text here, such as "
                f"{listed(sorted(self.words), 3)}. Correct those cells, and leave it out of categorical=."
            )
        if self.has_fractions and saved.kind == "whole number":
            raise DataError(
                f"{self.name!r} held whole numbers when the state was saved, but has fractions here. "
                "Round them, or train again with that column as floats."
            )
        if self.width > saved.width:
            raise DataError(
                f"{self.name!r} has lists of up to {self.longest} items, but was saved with the width "
                f"{saved.width}. Shorten them, or have them cut with list_widths={{{self.name!r}: {saved.width}}}."
            )
        self.kinds = {saved.kind}
        self.is_list = saved.is_list
        self.stated_width = saved.width

    @property
    def kind(self) -> Kind:
        """The most general kind of value that was seen."""
        if "text" in self.kinds:
            return "text"
        return "float" if "float" in self.kinds else "whole number"

    @property
    def width(self) -> int:
        """The number of values that each row gets."""
        return self.stated_width or self.longest

    @property
    def needs_lengths(self) -> bool:
        """Whether a model must be told how long each list is."""
        return self.is_list and (self.shortest < self.width or self.stated_width is not None)

    @property
    def largest(self) -> float:
        """The largest number that `numbers` gives."""
        return len(self.words) if self.kind == "text" else self.high

    def lengths(self, table: tables.Table) -> Array:
        """`[rows]`: how many of each row's `numbers` are not padding."""
        _, lengths = _unpacked(table.columns[self.name])
        return np.ones(len(table), np.int64) if lengths is None else lengths.clip(max=self.width)

    def numbers(self, table: tables.Table) -> Array:
        """`[rows, width]`, padded with 0. A word becomes its place among the sorted words, counted from 1."""
        values, lengths = _unpacked(table.columns[self.name])
        if self.kind == "text":
            values = self._codes(values.cast(pa.string()))
        flat: Array = values.to_numpy() if len(values) else np.empty(0, np.int8)
        if lengths is None:
            lengths = np.ones(len(table), np.int64)
        if (lengths == self.width).all():
            return flat.reshape(len(table), self.width)
        starts = np.cumsum(lengths) - lengths
        places = starts[:, None] + np.arange(self.width)
        is_used = np.arange(self.width) < lengths[:, None]
        padded = np.zeros((len(table), self.width), flat.dtype)
        padded[is_used] = flat[places[is_used]]
        return padded

    def _codes(self, text: pa.ChunkedArray) -> pa.ChunkedArray:
        if self._sorted_words is None:
            self._sorted_words = pa.array(sorted(self.words), pa.string())
        spellings = pc.unique(text).drop_null()
        places = pc.index_in(pa.array(_composed(spellings), pa.string()), self._sorted_words)
        return pc.take(pc.add(places, 1), pc.index_in(text, spellings)).fill_null(0)


class Dtypes(NamedTuple):
    """The dtype in which an array is stored, and that in which it is delivered."""

    stored: str
    delivered: str


def dtypes_of(what: str, surveys: Sequence[Survey], saved_dtype: str | None) -> Dtypes:
    """The dtypes of columns that share an array. They are delivered as `saved_dtype`, if there is one."""
    if all(survey.kind != "float" for survey in surveys):
        return Dtypes(_narrowest_integer(what, surveys), "int64")
    magnitudes = {
        survey.name: max(-survey.low, survey.largest) for survey in surveys if not survey.has_fractions
    }
    fits_float32 = max(magnitudes.values(), default=0) <= _LARGEST_EXACT["float32"]
    dtype = saved_dtype or ("float32" if fits_float32 else "float64")
    ids = [survey.name for survey in surveys if survey.kind != "float"]
    too_large = [name for name in ids if magnitudes[name] > _LARGEST_EXACT[dtype]]
    if too_large:
        advice = "Put them" if saved_dtype is None else "Train again with them"
        raise DataError(
            f"The ids in {too_large} would lose digits beside floats, as {dtype}. {advice} in a group of their own."
        )
    return Dtypes(dtype, dtype)


def _narrowest_integer(what: str, surveys: Sequence[Survey]) -> str:
    low = min(survey.low for survey in surveys)
    high = max(survey.largest for survey in surveys)
    for dtype in ("int8", "int16", "int32", "int64"):
        if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
            return dtype
    raise DataError(f"{what} holds {high}, which is beyond int64. Name its column in categorical=.")


def _unpacked(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Array | None]:
    """A column's values, and the cells' lengths if they are lists."""
    if not pa.types.is_nested(column.type) or pa.types.is_struct(column.type):
        return column, None
    return pc.list_flatten(column), pc.list_value_length(column).fill_null(0).to_numpy()


def _composed(spellings: pa.Array) -> list[str]:
    """One word for both ways to store an accent."""
    return [unicodedata.normalize("NFC", word) for word in spellings.cast(pa.string()).to_pylist()]
