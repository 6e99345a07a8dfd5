"""What a column holds, found chunk by chunk, and how its cells become numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Array, DataError, listed, tables
from unidata_episodes.opening.database import Keys
from unidata_episodes.opening.schema import MOST_LIST_WIDTH, Column, Kind

_LARGEST_EXACT = {"float32": 2**24, "float64": 2**53}  # larger whole numbers lose digits
_FEWEST_STEPS_OF_A_SCALE = 3  # labels of -1 and 1 are usual
_MOST_FREE_PADDING = 1 << 28  # values of one column
_LEAST_FILL = 0.01  # beyond that, at least this share of them must be items


@dataclass
class Survey:
    """One column of the table. `observe` sees every chunk, and `finish` follows, before `numbers` converts any."""

    name: str
    keys: Keys | None = None
    """Where the words go. A column that is no feature needs none."""
    categorical: bool = False
    dense: bool = False
    stated_width: int | None = None
    kinds: set[Kind] = field(default_factory=set)
    is_list: bool = False
    low: float = 0
    high: float = 0
    has_fractions: bool = False
    has_zero: bool = False
    has_other_negatives: bool = False
    """Whether any number but -1 lies below 0."""
    shortest: int = MOST_LIST_WIDTH
    longest: int = 1
    items: int = 0
    empty_cells: int = 0
    first_empty: str | None = None
    """Where the first value is missing, for a message."""
    words: list[str] = field(default_factory=list)
    """Sorted."""
    _codes: Array | None = None
    _items_converted: int = 0

    def observe(self, table: tables.Table) -> None:
        """Take note of one chunk, or raise ValueError for a cell that cannot be used."""
        values, lengths = _unpacked(table.columns[self.name])
        self._observe_lengths(table, lengths)
        self.items += len(values)
        is_empty = pc.is_null(values, nan_is_null=True)
        empty_cells = pc.sum(is_empty, min_count=0).as_py()
        self.empty_cells += empty_cells
        self.first_empty = self.first_empty or _place_of_first(table, is_empty, lengths)

        is_text = self.categorical or tables.is_text(values)
        if is_text and len(values):
            self.kinds.add("text")
        if not is_text and empty_cells < len(values):
            self._observe_numbers(table, values, lengths)
        if self.keys and is_text and len(values):
            self.keys.add(pc.if_else(is_empty, None, values.cast(pa.string())))
        elif self.keys:
            self.keys.skip(len(values))
        if "text" in self.kinds and len(self.kinds) > 1:
            raise DataError(
                f"{self.name!r} is text in some tables and numbers in others. Name it in categorical=."
            )

    def finish(self, source: str, rows: int) -> None:
        """Rank the words, and raise DataError for what only the whole column shows, once its `rows` were observed."""
        if self.dense and self.kind == "text":
            raise DataError(f"{source}: {self.name!r} is text. Leave it out of dense=, or make it numbers.")
        if self.dense:
            self.kinds = {"float"}
        if self.keys and self.kind == "text":
            values, self._codes = self.keys.ranked()
            self.words = values.column(0).to_pylist()
        if self.items and self.empty_cells == self.items and not (self.categorical or self.dense):
            raise DataError(
                f"{source} has no value in {self.name!r}. Leave it out of features=, or name it in "
                "categorical= or dense=."
            )
        padded = rows * self.width
        if self.stated_width is None and padded > max(_MOST_FREE_PADDING, self.items / _LEAST_FILL):
            raise DataError(
                f"{source}: the lists in {self.name!r} have {self.items / rows:.1f} items on average, and would "
                f"all be padded to the {self.width} of the longest. Give their width with list_widths=."
            )

    def allow_for_unmatched_rows(self, source: str) -> None:
        """Hear that some rows have no match in this column's side table. They get an empty cell, or an empty list."""
        if self.is_list and (self.kind != "float" or self.is_ragged):
            self.shortest = 0
        else:
            self.first_empty = self.first_empty or f"A row without a match in {source}"

    def require_filled(self) -> None:
        """Raise DataError for an empty cell."""
        if self.first_empty:
            raise empty_cell_error(self.first_empty, self.name)

    def require_no_marker(self) -> None:
        """Raise DataError if -1 stands apart from 0 and 1 or from ratings, as it does for "not rated"."""
        are_ratings = not self.has_zero and self.high >= _FEWEST_STEPS_OF_A_SCALE
        are_flags = self.has_zero and self.high == 1
        is_scale = self.has_fractions and not self.has_other_negatives and not self.dense
        if self.low == -1 and (is_scale or (self.kind == "whole number" and (are_ratings or are_flags))):
            usual = "is 0 or 1" if are_flags and not is_scale else f"runs up to {self.high}"
            raise DataError(
                f"The label {self.name!r} {usual}, but is -1 in some rows, which may mean that "
                f"they have none. Drop those rows, or pass dense=[{self.name!r}] to keep -1 as a label."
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
        if is_float and (place := _place_of_first(table, pc.is_inf(values), lengths)):
            raise DataError(f"{place} has no finite value in {self.name!r}. Correct it, or drop the row.")
        numbers = values.drop_null().to_numpy()
        if is_float:
            numbers = numbers[~np.isnan(numbers)]
            self.has_fractions = self.has_fractions or bool((numbers % 1 != 0).any())
        self.kinds.add("float" if is_float else "whole number")
        self.has_zero = self.has_zero or not numbers.all()
        self.low = min(self.low, numbers.min().item())
        if self.low < 0 and not self.has_other_negatives:
            self.has_other_negatives = bool(((numbers < 0) & (numbers != -1)).any())
        self.high = max(self.high, numbers.max().item())

    def conform_to(self, saved: Column) -> None:
        """Convert this column as it was saved from now on, or raise ValueError if its values do not allow that."""
        if self.kind == "text" and saved.kind != "text":
            raise DataError(
                f"{self.name!r} held {saved.kind}s when the state was saved, but is text here, such as "
                f"{listed(self.words, 3)}. Correct those cells, and leave it out of categorical=."
            )
        if self.has_fractions and saved.kind == "whole number":
            raise DataError(
                f"{self.name!r} held whole numbers when the state was saved, but has fractions here. "
                "Round them, or train again with that column as floats."
            )
        if self.first_empty and saved.kind == "whole number":
            raise DataError(
                f"{self.first_empty} has no value in {self.name!r}, which held whole numbers when the state was saved. "
                "Fill it in, or train again with that column in categorical= or dense=."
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
    def is_ragged(self) -> bool:
        """Whether some of its lists are padded."""
        return self.is_list and self.shortest < self.width

    @property
    def largest(self) -> float:
        """The largest number that `numbers` gives."""
        return len(self.words) if self.kind == "text" else self.high

    def lengths(self, table: tables.Table) -> Array:
        """`[rows]`: how many of each row's `numbers` are not padding."""
        _, lengths = _unpacked(table.columns[self.name])
        return np.ones(len(table), np.int64) if lengths is None else lengths.clip(max=self.width)

    def numbers(self, table: tables.Table) -> Array:
        """`[rows, width]` of the next chunk, padded with 0. An empty number is NaN, and a word is its code."""
        values, lengths = _unpacked(table.columns[self.name])
        if self._codes is not None:
            flat = self._codes[self._items_converted :][: len(values)]
            self._items_converted += len(values)
        elif self.kind == "float" and not pa.types.is_floating(values.type):
            flat = values.cast(pa.float64(), safe=False).to_numpy()
        else:
            flat = values.to_numpy() if len(values) else np.empty(0, np.int8)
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


def empty_cell_error(place: str, name: str) -> DataError:
    """The error for an empty cell in a column that may have none."""
    return DataError(f"{place} has no value in {name!r}. Fill it in, or drop the row.")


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


def _place_of_first(table: tables.Table, flags: pa.ChunkedArray, lengths: Array | None) -> str | None:
    """Where the first flagged value lies, if there is one."""
    place = tables.first_true(flags)
    if place is None:
        return None
    return table.where(place if lengths is None else int(np.cumsum(lengths).searchsorted(place, "right")))
