"""A column of text as lists: `[6, 5, 4]`, `['a', 'b']`, or items with a separator between them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.io.tables import spellings
from unidata.io.tables.table import Column, Table, all_match, available, matches, may_hold, share

_ITEM = r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_NUMBERS = rf"{_ITEM}([ ,;|]+{_ITEM})*"
_SEPARATORS = ("|", ";", ",")  # before the space, since a word may have one in it
_LEAST_SHARE_OF_PROOF = 0.1  # fewer cells that can only be lists are taken for slips in a column of numbers


class Lists(NamedTuple):
    """A column of lists of text, and whether their items were in quotes."""

    column: Column
    are_quoted: bool


def are_lists(column: Column) -> bool:
    """Whether a text column is in brackets, or has several numbers in cells that cannot be one number."""
    if may_hold(column, b"[") and all_match(column, spellings.BRACKETED):
        return True
    if not may_hold(column, b" ,;|") or not all_match(available(column), _NUMBERS):
        return False
    several = column.filter(pc.match_substring_regex(column, "[ ,;|]"))
    return share(pc.invert(matches(several, spellings.NUMBER))) >= _LEAST_SHARE_OF_PROOF


def could_be_lists(table: Table, name: str) -> bool:
    """Whether a column that reads as numbers, such as `101 205` or `1,2`, reads as lists of ids too."""
    column = table.columns[name]
    separators = " " if table.separator == ";" else " ,"
    if table.options.decimal or not may_hold(column, separators.encode()):
        return False
    has_several = pc.any(pc.match_substring_regex(column, f"[{separators}]")).as_py()
    several_ids = f"{spellings.WHOLE}([{separators}]{spellings.WHOLE})*"
    return bool(has_several) and all_match(available(column), several_ids) and not are_lists(column)


def lists(table: Table, name: str) -> Lists:
    """A text column as lists of text. An empty cell is an empty list."""
    column = table.columns[name].combine_chunks()
    is_bracketed = all_match(column, spellings.BRACKETED)
    inner = pc.utf8_trim(column, "[] \r\n") if is_bracketed else available(column)
    inner = pc.if_else(pc.equal(inner, ""), None, inner)

    are_quoted = is_bracketed and bool(pc.any(pc.match_substring_regex(inner, "^['\"]")).as_py())
    if are_quoted:
        between = r"['\"][,\s]+['\"]"
    else:
        used = [
            separator for separator in _SEPARATORS if pc.any(pc.match_substring(inner, separator)).as_py()
        ]
        between = rf"\s*[{used[0]}]\s*" if used else r"\s+"
    cells = pc.split_pattern_regex(inner, between)
    items = pc.utf8_trim(cells.flatten(), "'\"") if are_quoted else cells.flatten()
    offsets = np.append(0, np.cumsum(pc.list_value_length(cells).fill_null(0).to_numpy()))
    return Lists(pa.chunked_array([pa.LargeListArray.from_arrays(offsets, items)]), are_quoted)
