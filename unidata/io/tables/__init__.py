"""The one table reader: every format becomes a `Table`, whose columns each have one type.

`sources` picks the format. Text and sheets go through `headers` and `spelled`, and keep their cells as text,
so that an id keeps its spelling. `numbers`, `times`, `lists` and `column_types` then give what a column spells.
"""

from unidata.io.tables.column_types import ColumnType, ids, type_of, typed, words
from unidata.io.tables.headers import Hints
from unidata.io.tables.lists import could_be_lists, lists
from unidata.io.tables.numbers import numbers, share_with_figures
from unidata.io.tables.row_times import RowTimes, row_times
from unidata.io.tables.sources import OpenTable, open_table, peek, read_table
from unidata.io.tables.table import Column, Table, first_true, is_text
from unidata.io.tables.times import Times, times
from unidata.io.tables.typed_formats import of_arrow

__all__ = [
    "Column",
    "ColumnType",
    "Hints",
    "OpenTable",
    "RowTimes",
    "Table",
    "Times",
    "could_be_lists",
    "first_true",
    "ids",
    "is_text",
    "lists",
    "numbers",
    "of_arrow",
    "open_table",
    "peek",
    "read_table",
    "row_times",
    "share_with_figures",
    "times",
    "type_of",
    "typed",
    "words",
]
