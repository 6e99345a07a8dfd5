"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from unidata.io import table_files, text
from unidata.io.files import Location
from unidata.io.table_options import TableOptions
from unidata.io.tables import spelled
from unidata.io.tables.headers import Hints, Top, top_of
from unidata.io.tables.spellings import type_of_cell
from unidata.io.tables.table import Column, Table, may_hold
from unidata.support.errors import DataError
from unidata.support.inference import Reading, ambiguity

_SEPARATORS = ("::", "\t", ";", "|", ",")  # on a tie the comma loses, as it may be a decimal comma
_QUOTINGS_SHOWN = {"backslash": "escaped with a backslash", "none": "plain text"}
_LEAST_AGREEMENT_OF_SPACES = 0.7
_MOST_NUMBERS_IN_A_DATE = 3
_FILE_NAME = re.compile(r"\S+\.[A-Za-z]{3,4}")
_SAMPLE_CHARACTERS = 1 << 21
_FEWEST_SAMPLE_LINES = 20
_BLOCK_BYTES = 1 << 24  # the longest line that Arrow takes


def read(path: Location, options: TableOptions, hints: Hints, only_sample: bool = False) -> Table:
    """A text file as a table. With `only_sample`, just its first rows."""
    lines = _first_lines(path, options.encoding)
    if lines and lines[0].startswith('{"') and lines[0].rstrip().endswith("}"):
        raise DataError(f"{path} seems to be JSON Lines. Give it the suffix .jsonl.")
    separator = options.separator or _separator(path, lines, hints)
    read_with = partial(_read, path, options, hints, separator, len(lines), only_sample)
    try:
        return read_with("doubled")
    except DataError:
        if _has_sound_quotes(path, separator, options.encoding, "doubled"):
            raise
        quoting = _other_quoting(path, separator, options.encoding)
        if quoting is None:
            raise
    return read_with(quoting)


def _other_quoting(path: Location, separator: str, encoding: str | None) -> text.Quoting | None:
    """Databases write a backslash before a quote in a cell, and many files with tabs quote nothing at all."""
    if _has_sound_quotes(path, separator, encoding, "backslash"):
        return "backslash"
    return "none" if separator == "\t" and _is_each_line_a_row(path, separator, encoding) else None


def _is_each_line_a_row(path: Location, separator: str, encoding: str | None) -> bool:
    """Whether all lines below any title have as many separators. One comma in each could be chance."""
    counts = (line.count(separator) for line in text.lines(path, encoding) if line.strip())
    first = next(filter(None, counts), 0)
    return first > (1 if separator in ", " else 0) and all(count == first for count in counts)


def _read(
    path: Location,
    options: TableOptions,
    hints: Hints,
    separator: str,
    sample_lines: int,
    only_sample: bool,
    quoting: text.Quoting,
) -> Table:
    rows = partial(text.rows, path, separator, options.encoding, quoting=quoting)
    sample = list(takewhile(lambda row: row.line <= sample_lines, rows()))
    top = top_of(str(path), [row for row in sample if any(row.cells)], options.header, hints)

    is_for_arrow = quoting == "doubled" and not only_sample
    columns = _parsed_by_arrow(path, separator, options.encoding, top) if is_for_arrow else None
    try:
        if columns is None:
            columns = spelled.columns_of(str(path), iter(sample) if only_sample else rows(), top)
    except DataError:
        _require_sound_quotes(path, separator, options.encoding, quoting)  # which would be the real cause
        raise
    if not only_sample and any(map(_may_be_misquoted, columns)):
        _require_sound_quotes(path, separator, options.encoding, quoting)
    table = spelled.table_of(str(path), top, columns, options, rows)
    table.inferences.choose("separator", separator)
    if quoting in _QUOTINGS_SHOWN:
        table.inferences.choose("quotes in cells", _QUOTINGS_SHOWN[quoting])
    return replace(table, separator=separator)


def _require_sound_quotes(
    path: Location, separator: str, encoding: str | None, quoting: text.Quoting
) -> None:
    """Refuse a quote that is never closed, and one that joins lines which are rows of their own."""
    rows = text.rows(path, separator, encoding, strict=True, quoting=quoting)
    last_lines = chain([0], (row.line for row in rows))
    first_lines_of_long_rows = [above + 1 for above, own in pairwise(last_lines) if own > above + 1]
    if first_lines_of_long_rows and _is_each_line_a_row(path, separator, encoding):
        raise DataError(
            f"{path}, line {first_lines_of_long_rows[0]} opens a quote that closes only in a later line, but those "
            "lines look like rows of their own. Close the quote there, or remove it."
        )


def _has_sound_quotes(path: Location, separator: str, encoding: str | None, quoting: text.Quoting) -> bool:
    try:
        _require_sound_quotes(path, separator, encoding, quoting)
    except DataError:
        return False
    return True


def _may_be_misquoted(column: Column) -> bool:
    """A quote that is never closed swallows the lines below it, and an escaped one leaves its backslash behind."""
    return may_hold(column, b"\r\n") or (may_hold(column, b"\\") and may_hold(column, b'"'))


def _first_lines(path: Location, encoding: str | None) -> list[str]:
    lines: list[str] = []
    characters = 0
    for line in text.lines(path, encoding):
        lines.append(line)
        characters += len(line)
        is_enough = characters > _SAMPLE_CHARACTERS and len(lines) >= _FEWEST_SAMPLE_LINES
        if is_enough or len(lines) >= spelled.SAMPLE_ROWS:
            break
    return lines


def _separator(path: Location, lines: list[str], hints: Hints) -> str:
    """The one that cuts the most rows into the same number of cells. Spaces count only if no other does."""
    agreement = {separator: _agreement(lines, separator) for separator in _SEPARATORS}
    separator = max(_SEPARATORS, key=agreement.__getitem__)
    filled = [line for line in lines if line.strip()]
    is_doubtful = 2 * agreement[separator] < len(filled)
    if (is_doubtful and _are_parted_by_spaces(filled)) or _is_headed_with_spaces(filled, separator, hints):
        separator = " "
    elif not agreement[separator]:
        separator = ","
    if hints.bare_readings and separator in ", ":
        return _unless_part_of_numbers(path, lines, separator)
    return separator


def _are_parted_by_spaces(lines: list[str]) -> bool:
    """Words have spaces too, so nearly all lines must have as many cells, and numbers or a file's name."""
    cells = lines[-1].split()
    types = [type_of_cell(cell) for cell in cells]
    are_mostly_numbers = types.count("number") > max(len(cells) / 2, _MOST_NUMBERS_IN_A_DATE)
    has_a_file = len(cells) > 2 and any(map(_FILE_NAME.fullmatch, cells[:-1]))
    if not (types[-1] == "number" or are_mostly_numbers or has_a_file):
        return False
    return _agreement(lines, " ") > _LEAST_AGREEMENT_OF_SPACES * (len(lines) - 1)


def _is_headed_with_spaces(lines: list[str], separator: str, hints: Hints) -> bool:
    """Whether only spaces part an expected heading from the rest, and give the rows as many cells."""
    first = lines[0] if lines else ""
    headings = first.split()
    expected = set(map(text.folded, hints.names))
    if separator in first or len(headings) < 2 or expected.isdisjoint(map(text.folded, headings)):
        return False
    return all(len(line.split()) == len(headings) for line in lines)


def _agreement(lines: list[str], separator: str) -> int:
    """How many rows the separator cuts into the same number of cells, unless it leaves most of them whole."""
    try:
        rows = [row.cells for row in text.cells_of(iter(lines), separator) if any(row.cells)]
    except csv.Error:
        return 0
    if not any(any(cells[1:]) for cells in rows) and any("," in cells[0] for cells in rows):
        return 0  # it only ends the lines
    widths = Counter(map(len, rows))
    whole = widths.pop(1, 0)
    most = max(widths.values(), default=0)
    return most if 2 * most >= whole else 0


def _unless_part_of_numbers(path: Location, lines: list[str], separator: str) -> str:
    """A line such as `1,5` or `1 234` may be one number, if no other line shows that there are two."""
    cut = [line.strip() for line in lines if separator in line.strip()]
    if not cut or any(type_of_cell(line) != "number" or line.count(",") > 1 for line in cut):
        return separator
    uncut = [line.strip() for line in lines if separator not in line.strip()]
    if "number" in map(type_of_cell, uncut):
        return ";"
    readings = [Reading("several numbers", {"separator": separator}), Reading("one", {"separator": ";"})]
    raise ambiguity(f"{path}: the line {cut[0]!r}", readings)


@contextmanager
def stream_of(path: Location) -> Iterator[IO[bytes]]:
    """A file's content for Arrow, whose threads can abort the interpreter if they hold a Python file at exit."""
    is_plain = isinstance(path, Path) and not table_files.is_compressed(path)
    with pa.OSFile(str(path)) if is_plain else table_files.unpacked(path) as stream:
        yield stream


def _parsed_by_arrow(path: Location, separator: str, encoding: str | None, top: Top) -> list[Column] | None:
    """The body's columns, or None for a file that needs Python's parser, which is slower and takes more forms."""
    if len(separator.encode()) > 1 or separator == " ":
        return None
    names = [str(number) for number in range(top.width)]
    reading = pyarrow.csv.ReadOptions(
        use_threads=False,
        block_size=_BLOCK_BYTES,
        skip_rows=top.last_line_above_body,
        column_names=names,
        encoding=encoding or "utf8",
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=top.width > 1
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    try:
        with stream_of(path) as stream:
            columns = pyarrow.csv.read_csv(stream, reading, parsing, converting).columns
    except (pa.ArrowInvalid, UnicodeError):
        return None
    if any(map(_has_space_before_quote, columns)):
        return None
    return [_stripped(column) for column in columns]


def _has_space_before_quote(column: Column) -> bool:
    return may_hold(column, b'"') and bool(pc.any(pc.match_substring_regex(column, '^ +"')).as_py())


def _stripped(column: Column) -> Column:
    if not may_hold(column, b" \t\r\n\xc2"):  # the last byte begins a no-break space
        return column
    cells = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(cells, ""), None, cells)
