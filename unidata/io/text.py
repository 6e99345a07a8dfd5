"""The lines and rows of a text file, which may be compressed."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from unidata.io import table_files
from unidata.io.files import Location
from unidata.support.errors import DataError

__all__ = ["NO_VALUE", "folded", "lines"]

NO_VALUE = frozenset(
    {
        "na",
        "n/a",
        "#n/a",
        "nan",
        "null",
        "none",
        "<na>",
        "-",
        "--",
        "---",
        "?",
        ".",
        "..",
        "***",
        "****",
        "\\n",  # the `\N` of database dumps
    }
)
"""The usual spellings of an empty cell, in lower case."""

_EXCELS_ENCODINGS = ({"encoding": "utf-16"}, {"encoding": "cp1252"})
_UNIT_SEPARATOR = "\x1f"  # stands in for a separator of several characters, which `csv` does not take

type Quoting = Literal["doubled", "backslash", "none"]
"""How a quote inside a cell is written. With "none", no cell is quoted, and a quote is text like any other."""


class Row(NamedTuple):
    """A row of a text file or of a sheet."""

    line: int
    cells: list[str]


def lines(path: Location, encoding: str | None = None) -> Iterator[str]:
    """The lines of a text file, with their ends. It is UTF-8 unless `encoding` says otherwise."""
    table_files.require_text(path)
    try:
        with (
            table_files.unpacked(path) as content,
            io.TextIOWrapper(content, encoding=encoding or "utf-8", newline="") as file,
        ):
            for number, line in enumerate(file):
                if "\0" in line:
                    raise UnicodeError
                yield line if number else line.removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError:
        raise DataError(
            f"{path} is not {encoding or 'UTF-8'} text. If it is text, give its encoding: Excel writes "
            "encoding='cp1252', or encoding='utf-16' for Unicode text. Chinese is often encoding='gb18030'.",
            () if encoding else _EXCELS_ENCODINGS,
        ) from None


def cells_of(
    text: Iterator[str], separator: str, strict: bool = False, quoting: Quoting = "doubled"
) -> Iterator[Row]:
    """Cut lines into rows of stripped cells. A separator of " " stands for any run of spaces and tabs."""
    if separator == " ":
        text = (line.replace("\t", " ").strip() for line in text)
    elif len(separator) > 1:
        text = (line.replace(separator, _UNIT_SEPARATOR) for line in text)
    delimiter = separator if len(separator) == 1 else _UNIT_SEPARATOR
    reader = csv.reader(
        text,
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict,
        escapechar="\\" if quoting == "backslash" else None,
        quoting=csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL,
    )
    line = 1
    try:
        for cells in reader:
            yield Row(reader.line_num, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: {error}") from None


def rows(
    path: Location, separator: str, encoding: str | None, strict: bool = False, quoting: Quoting = "doubled"
) -> Iterator[Row]:
    """Every row of a file, also the empty ones. With `strict`, a stray quote is an error."""
    try:
        yield from cells_of(lines(path, encoding), separator, strict, quoting)
    except csv.Error as error:
        raise DataError(f"{path}, {error}. Close the quote that opens there, or remove it.") from None


def folded(name: object) -> str:
    """A name without its letter case and spacing, and without the brackets of `<DATE>`."""
    bare = unicodedata.normalize("NFC", str(name)).casefold().strip("<>")
    words = bare.replace("_", " ").replace("-", " ").split()
    return "".join(words)
