"""A column as numbers, with either decimal mark and with grouped thousands."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.io.tables import spellings
from unidata.io.tables.table import (
    Column,
    Table,
    all_match,
    available,
    first_true,
    is_text,
    matches,
    may_hold,
    share,
)
from unidata.support.errors import DataError
from unidata.support.inference import Reading, ambiguity
from unidata.support.messages import quoted
from unidata.support.types import Array

_USUAL_MARK = {None: ".", ",": ".", ";": ","}
"""By separator. Spreadsheets write semicolons because the comma is their decimal mark, but tabs everywhere."""

_FIGURES = rf"[$€£¥<>~]? ?{spellings.SIGN}[.,]?[0-9][^A-Za-z]*([a-zA-Z°µ/%][a-zA-Z°µ/%²³23]{{0,5}})?"


def numbers(table: Table, name: str, otherwise: str = "") -> Array:
    """A column as float64, with NaN for an empty cell. `otherwise` is a further remedy for a cell of text."""
    column = table.columns[name]
    if not is_text(column):
        if not _is_numeric(column.type):
            raise DataError(f"{table.source}: the column {quoted(name)} holds {column.type}, not numbers.")
        return _floats(column)

    mark = _decimal_mark(table, column)
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return _floats(column)
    cells = available(pc.utf8_trim_whitespace(column))
    if all_match(cells, spellings.BOOLEAN):
        return _floats(pc.equal(pc.utf8_lower(cells), "true"))
    row = first_true(pc.invert(matches(cells, spellings.number_with(mark))))
    if row is not None:
        cell = column[row].as_py()
        if cell == name:
            raise DataError(
                f"{table.where(row)} repeats the header, so another table may begin there. Keep one table."
            )
        other_mark = spellings.other_mark(mark)
        if not table.options.decimal and all_match(cells, spellings.number_with(other_mark)):
            raise DataError(
                f"{table.where(row)}: {quoted(cell)} in the column {quoted(name)} has the decimal mark {other_mark!r}, "
                f"but other cells suggest {mark!r}. If those are no numbers, pass decimal={other_mark!r}. Otherwise "
                "write all numbers with one mark.",
                [{"decimal": other_mark}],
            )
        if re.match("[$€£¥]", cell):
            otherwise = ", or take the signs off the whole column and pass it in a DataFrame"
        with_mark = f" with decimal={mark!r}" if any(map(str.isdecimal, cell)) else ""
        raise DataError(
            f"{table.where(row)}: {quoted(cell)} in the column {quoted(name)} is not a number{with_mark}. "
            f"Correct the cell{otherwise}."
        )
    cells = pc.replace_substring_regex(cells, f"[+{spellings.other_mark(mark)}{spellings.SPACES}]", "")
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    return _floats(pc.replace_substring(cells, mark, "."))


def share_with_figures(column: Column) -> float:
    """The share of a text column's cells that are numbers, or amounts such as "$5" and "65 km/h"."""
    return share(matches(available(column), f"{spellings.NUMBER}|{_FIGURES}"))


def _is_numeric(own: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return any(test(own) for test in tests)


def _floats(column: Column) -> Array:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())


def _decimal_mark(table: Table, column: Column) -> str:
    """The user's, or the one that the table proves, or else the usual one if the column does not go against it."""
    mark = table.options.decimal or table.proven_decimal_mark
    if mark:
        table.inferences.choose("decimal mark", mark)
        return mark
    usual = _USUAL_MARK.get(table.separator)
    unusual = "".join(mark for mark in spellings.MARKS if mark != usual)
    if may_hold(column, unusual.encode()):
        row = first_true(matches(column, f"{spellings.SIGN}[1-9][0-9]{{0,2}}[{unusual}][0-9]{{3}}"))
        if row is not None:
            raise _decimals_or_thousands(table.where(row), column[row].as_py())
    return usual or "."


def _decimals_or_thousands(place: str, cell: str) -> DataError:
    readings = []
    for mark in spellings.MARKS:
        number = cell.replace(spellings.other_mark(mark), "").replace(mark, ".")
        readings.append(Reading(f"the number {number}", {"decimal": mark}))
    return ambiguity(f"{place}: {cell!r}, whose mark could be for decimals or thousands,", readings)
