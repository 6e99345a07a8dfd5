"""Text files as people save them: finding the separator and the header among titles and empty rows."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from unidata.io import files
from unidata.support.errors import DataError

__all__ = ["NO_VALUE", "Dialect", "dialect_of", "folded", "lines", "rows"]

NO_VALUE = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "--", "?"})

_SEPARATORS = "\t;|,"  # on a tie the comma loses, as it may be a decimal comma
_DECIMAL = re.compile(r"[-+]?(\d*|\d{1,3}(?:[.,' \xa0\u202f]\d{3})+)([.,])\d+(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_USUAL_MARKS = ((",", "."), ("\t", "."), (";", ","))  # by separator
_FIGURES = re.compile(r"[-+\d.,:/ TZeE]*")
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 21


def not_utf8(path: Path) -> DataError:
    return DataError(
        f"{path} is not UTF-8 text. Unpack it if it is compressed, or save it with the UTF-8 encoding."
    )


def lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    try:
        with io.TextIOWrapper(files.open_binary(path), encoding=encoding or "utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise not_utf8(path) from None


def rows(path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """(line number, stripped cells) of each row that is not empty."""
    reader = csv.reader(lines(path), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}. Check its quotes.") from None


def folded(name: object) -> str:
    """A column's name without its letter case and spacing."""
    words = unicodedata.normalize("NFC", str(name)).casefold().replace("_", " ").replace("-", " ").split()
    return "".join(words)


@dataclass(frozen=True)
class Dialect:
    separator: str
    sample: list[tuple[int, list[str]]]
    """The table's first rows, from the header on, with their line numbers."""


def dialect_of(path: Path, expected: Collection[str] = ()) -> Dialect:
    """Find the separator and the first row. A row with one of the `expected` names is surely the header."""
    with closing(lines(path)) as source:  # type: ignore[type-var]
        head, size = [], 0
        for line in source:
            head.append(line)
            size += len(line)
            if len(head) >= _SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(head) > 20):
                break
    separator = max(_SEPARATORS, key=lambda candidate: _agreement(head, candidate))
    separator = separator if _agreement(head, separator) else ","
    sample = []
    for line_number, cells in rows(path, separator):
        sample.append((line_number, cells))
        if line_number >= len(head):
            break
    if not sample:
        raise DataError(f"{path} is empty. Check that it was saved or downloaded whole.")
    wanted = {folded(name) for name in expected}
    named = [i for i, (_, cells) in enumerate(sample) if wanted and wanted & set(map(folded, cells))]
    widths = [max(i for i, cell in enumerate(cells) if cell) + 1 for _, cells in sample]
    usual = max(Counter(widths).items(), key=lambda pair: pair[::-1])[0]
    full = [i for i, width in enumerate(widths) if width >= usual and not sample[i][1][0].startswith("# ")]
    start = ([i for i in named if i in full] or named or full or [0])[0]
    # Readings whose last cells are empty are no title.
    while start and all(_is_data(cells, usual) for _, cells in sample[start - 1 : start + 1]):
        start -= 1
    return Dialect(separator, sample[start:])


def _is_data(cells: list[str], width: int) -> bool:
    return len(cells) >= width and all(_FIGURES.fullmatch(cell) or cell.lower() in NO_VALUE for cell in cells)


def _agreement(head: list[str], separator: str) -> int:
    """How many rows the separator cuts into the same number of cells."""
    try:
        widths = Counter(len(row) for row in csv.reader(head, delimiter=separator) if row)
    except csv.Error:
        return 0
    most = max((count for width, count in widths.items() if width > 1), default=0)
    return most if 2 * most >= min(widths[1], 2 * most + 1) else 0


def decimal_mark(dialect: Dialect) -> str | None:
    """The mark that the first rows' numbers show; None if each could also be one that groups thousands."""
    votes: Counter[str] = Counter()
    for _, cells in dialect.sample:
        for cell in cells[:200]:
            match = _DECIMAL.fullmatch(cell)
            if not match or (votes[","] and cell.endswith(".0")):
                continue
            mark = match[2]
            if not _THOUSANDS.fullmatch(cell) or (dialect.separator, mark) in _USUAL_MARKS:
                votes[mark] += 1
    return max(votes, key=votes.__getitem__) if votes else None
