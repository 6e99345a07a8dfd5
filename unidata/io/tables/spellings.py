"""How people spell a number, a time and a list. Python's `re` and Arrow both take these patterns."""

import re
from typing import Literal

from unidata.io.text import NO_VALUE

type CellType = Literal["number", "time", "text", "empty"]

MARKS = (".", ",")
SPACES = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
"""These part thousands, as does the mark that is not the decimal one."""

SIGN = "[-+\N{MINUS SIGN}]?"
WHOLE = "(0|-?[1-9][0-9]*)"
"""A whole number as a program writes it. One with a zero in front is a code."""


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def number_with(mark: str) -> str:
    """The pattern of a number with this decimal mark."""
    grouped = f"[1-9][0-9]{{0,2}}([{other_mark(mark)}{SPACES}][0-9]{{3}})+"
    digits = f"([0-9]+|{grouped})([{mark}][0-9]*)?|[{mark}][0-9]+"
    return f"{SIGN}(({digits})([eE][-+]?[0-9]+)?|[iI]nf(inity)?)"


NUMBER = "|".join(map(number_with, MARKS))

CLOCK_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?"
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATES = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",
    r"\d{4}[-/]\d\d?|\d{4}-?(Q[1-4]|M\d\d)|\d{8}[ T]\d[\d:]*|\d\d? \d\d? \d{4} \d\d?:\d\d[\d:]*",
    rf"([A-Za-z]+,? )?(\d{{1,4}}[-/. ]*)?{MONTH}[-/., ]*\d\d?\d*(,? \d{{4}})?",
)
TIME = rf"({'|'.join(_DATES)})(,?[ T_]+\d\d?([:\d].*)?)?|{CLOCK_TIME}"

BRACKETED = r"\[.*\]"
BOOLEAN = "(?i:true|false)"

_IS_NUMBER = re.compile(NUMBER).fullmatch
_IS_TIME = re.compile(TIME).fullmatch


def is_clock_time(cell: str) -> bool:
    return re.fullmatch(CLOCK_TIME, cell) is not None


def type_of_cell(cell: str) -> CellType:
    if not cell or cell.lower() in NO_VALUE:
        return "empty"
    if _IS_NUMBER(cell):
        return "number"
    return "time" if _IS_TIME(cell) else "text"
