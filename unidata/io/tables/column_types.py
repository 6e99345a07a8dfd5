"""The one type of each column: number, time, text or list."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from unidata.io.tables import spellings
from unidata.io.tables.lists import are_lists, lists
from unidata.io.tables.numbers import numbers
from unidata.io.tables.table import Column, Table, all_match, available, count, is_text, matches, share

type ColumnType = Literal["number", "time", "text", "list"]

_MONEY = "[$€£¥]"
_DECIMAL_WITH_A_TAIL = r"-?[0-9]+[.][0-9]+ ?[^0-9 .]{1,5}"  # a unit, or the semicolon that ends a line
_AMOUNT = f"({_MONEY} ?)?({spellings.NUMBER})( ?(%|{_MONEY}))?|{_DECIMAL_WITH_A_TAIL}"
_CODE = "0[0-9]+"


def type_of(table: Table, name: str) -> ColumnType:
    """What most of a column's cells hold or spell. Converting it names any cell that does not."""
    column = table.columns[name]
    if pa.types.is_temporal(column.type):
        return "time"
    if pa.types.is_nested(column.type):
        return "list"
    if not is_text(column):
        return "text" if pa.types.is_binary(column.type) else "number"
    if are_lists(column):
        return "list"
    cells = available(column)
    if cells.null_count == len(cells) or share(matches(cells, f"{_AMOUNT}|{spellings.BOOLEAN}")) > 0.5:
        return "number"
    return "time" if share(matches(cells, spellings.TIME)) > 0.5 else "text"


def typed(table: Table, name: str, as_lists: bool = False, otherwise: str = "") -> Column:
    """A column as the whole numbers, booleans, floats or lists that it spells, or else as text.

    Args:
        as_lists: its cells are lists, even if each has only one item.
        otherwise: a further remedy for a cell of text among numbers.
    """
    column = table.columns[name]
    if not table.is_spelled or column.null_count == len(column):
        return column
    if as_lists:
        return _typed_lists(table, name, otherwise)
    cells = available(column)
    if all_match(cells, spellings.WHOLE):
        return _whole_numbers(cells)
    if all_match(cells, spellings.BOOLEAN):
        return pc.equal(pc.utf8_lower(cells), "true")

    own_type = type_of(table, name)
    if own_type == "list":
        return _typed_lists(table, name, otherwise)
    if own_type != "number" or count(matches(column, _CODE)):
        return column
    return pa.chunked_array([pa.array(numbers(table, name, otherwise), from_pandas=True)])


def ids(table: Table, name: str) -> Column:
    """A column of ids: whole numbers if all are, and otherwise text as it was spelled."""
    column = table.columns[name]
    if table.is_spelled and all_match(column, rf"{spellings.WHOLE}(\.0)?"):
        return _whole_numbers(pc.replace_substring(column, ".0", ""))
    return column


def words(table: Table, name: str) -> Column:
    """A column as the text that was spelled. Among numbers a word such as "NA" marks a gap, and elsewhere it stays."""
    column = table.columns[name]
    return available(column) if type_of(table, name) == "number" else column


def _whole_numbers(cells: Column) -> Column:
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64())
    return cells  # too long for a number, so an id


def _typed_lists(table: Table, name: str, otherwise: str) -> Column:
    column, are_quoted = lists(table, name)
    if are_quoted:  # they keep their spelling, even if they all look like numbers
        return column
    cells = column.chunk(0)
    rows = pc.list_parent_indices(cells)
    items = replace(
        table.with_columns({name: cells.flatten()}),
        options=table.options._replace(decimal="."),
        place_of=lambda item: table.place_of(rows[item].as_py()),
    )
    values = typed(items, name, otherwise=otherwise).combine_chunks()
    return pa.chunked_array([pa.LargeListArray.from_arrays(cells.offsets, values)])
