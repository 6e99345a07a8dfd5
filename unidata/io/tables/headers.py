"""Finding where a table begins among titles, and whether its first row is a header."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from unidata.io.tables.spellings import CellType, type_of_cell
from unidata.io.text import Row, folded
from unidata.support.errors import DataError
from unidata.support.inference import Reading, ambiguity
from unidata.support.messages import listed

_MOST_COLUMNS_WEIGHED = 100
_MOST_SUBHEADINGS = 3
_FEWEST_NUMBERED_COLUMNS = 4  # fewer, such as 0, 1, 2, could well be readings
_FEWEST_UNITS = 3  # so many different words above numbers are no faulty readings
_TOO_RARE = 1e-3  # a first row that is less likely than this to be readings is a header
_FAR_ABOVE = 10  # ids that are so many times the largest reading are no readings


class Hints(NamedTuple):
    """What a kind knows of its tables beforehand."""

    names: Collection[str] = ()
    """Columns that are expected. A row that has one of them is the header."""
    bare_readings: bool = False
    """Whether there may be nothing but numbers: a single column of them, or ids as the headings."""
    has_header: bool = True
    """What to assume of a first row of words that is neither like nor unlike the rows below."""


class Top(NamedTuple):
    """The first rows of a table that is text or a sheet."""

    titles: list[Row]
    header: Row | None
    body: list[Row]
    subheadings: Sequence[Row] = ()
    """Rows of words between the header and the data, such as units."""

    @property
    def last_line_above_body(self) -> int:
        return max((row.line for row in [*self.titles, self.header, *self.subheadings] if row), default=0)

    @property
    def width(self) -> int:
        """The number of cells in most rows."""
        return _most_common(len(row.cells) for row in self.body)


def top_of(source: str, sample: list[Row], stated: bool | None, hints: Hints) -> Top:
    """Divide the first rows that are not empty. `stated` is the user's `header`."""
    if not sample:
        raise DataError(f"{source} is empty. Check that it was saved or downloaded whole.")
    # Without a header the columns are called by their numbers, so such a name shows nothing.
    positions = {str(number) for number in range(max(len(row.cells) for row in sample))}
    expected = {folded(name) for name in hints.names} - positions
    start = _first_row(sample, expected)
    titles, (first, *below) = sample[:start], sample[start:]

    if stated is not False and titles and _is_commented_header(titles[-1], first):
        return Top(titles[:-1], _uncommented(titles[-1], len(first.cells)), [first, *below])

    has_header = stated
    if stated is None:
        has_header = _names_any(first, expected) or _is_header(source, first, below, hints)
    if has_header and not below:
        raise DataError(f"{source} has no rows below its header on line {first.line}.")
    if has_header:
        subheadings = _subheadings(below)
        header = _with_subheadings(_uncommented(first, len(below[-1].cells)), subheadings)
        return Top(titles, header, below[len(subheadings) :], subheadings)
    if stated is None and titles:
        _require_no_short_header(source, titles[-1], first)
    return Top(titles, None, [first, *below])


def _is_commented_header(title: Row, first: Row) -> bool:
    """A word for each column of the data below, behind a "# ", as NumPy and weather services write it."""
    are_words = title.cells[0].startswith("# ") and set(_types(title)) == {"text"}
    return are_words and 1 < len(title.cells) == len(first.cells) and "text" not in _types(first)


def _uncommented(row: Row, width: int) -> Row:
    """Only a line that is a comment as a whole loses its mark. A heading such as "# of rooms" keeps it."""
    if row.cells[0] == "#" and len(row.cells) == width + 1:  # a space parts it as it does the cells
        return row._replace(cells=row.cells[1:])
    name = row.cells[0].removeprefix("# ").strip()
    return row if " " in name else row._replace(cells=[name, *row.cells[1:]])


def _subheadings(below: list[Row]) -> list[Row]:
    """The rows under a header that hold only words, if the data has none. Loggers write units there."""
    worded = list(takewhile(lambda row: set(_types(row)) <= {"text", "empty"}, below))
    if not 0 < len(worded) <= _MOST_SUBHEADINGS or len(worded) == len(below):
        return []
    data_types = _types(below[len(worded)])
    # A reading may be a word such as "error", but then its row still has a time.
    cannot_be_data = "time" in data_types or worded[0].cells[0].startswith("#")
    if cannot_be_data and "text" not in data_types:
        return worded
    over_numbers = {cell for cell, own in zip(worded[0].cells, data_types, strict=False) if own == "number"}
    return worded if len(over_numbers - {""}) >= _FEWEST_UNITS and "text" in _types(worded[0]) else []


def _with_subheadings(header: Row, subheadings: list[Row]) -> Row:
    """Join a heading that several columns share with the words below it, as pandas writes levels of columns."""
    names = list(header.cells)
    levels = subheadings
    if len(subheadings) > 1 and _filled_width(subheadings[-1]) == 1:  # pandas names its index there
        *levels, index_row = subheadings
        names[0] = index_row.cells[0]
    for level in levels:
        counts = Counter(names)
        for place, (name, word) in enumerate(zip(names, level.cells, strict=False)):
            if name and counts[name] > 1:
                names[place] = f"{name} {word}".strip()
    return header._replace(cells=names)


def _most_common(values: Iterable[int]) -> int:
    """On a tie, the largest."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value))


def _filled_width(row: Row) -> int:
    return max(place for place, cell in enumerate(row.cells) if cell) + 1


def _names_any(row: Row, expected: set[str]) -> bool:
    return bool(expected) and not expected.isdisjoint(map(folded, row.cells))


def _types(row: Row) -> list[CellType]:
    return [type_of_cell(cell) for cell in row.cells[:_MOST_COLUMNS_WEIGHED]]


def _first_row(sample: list[Row], expected: set[str]) -> int:
    """The first row that is as full as most, and best one with an expected name. Those above it are titles."""
    usual_width = _most_common(map(_filled_width, sample))
    full = [
        place
        for place, row in enumerate(sample)
        if _filled_width(row) >= usual_width and not row.cells[0].startswith("# ")
    ]
    named = [place for place, row in enumerate(sample) if _names_any(row, expected)]
    candidates = [place for place in named if place in full] or named or _below_wider_block(sample, full)
    start = candidates[0] if candidates else 0

    def is_data(place: int) -> bool:
        return "text" not in _types(sample[place])

    def is_like_the_next(place: int) -> bool:
        """Whether a row could be data whose last cells are empty, as that of an unlabelled image is."""
        own, following = sample[place].cells, sample[place + 1].cells
        has_same_suffix = len(own) == len(following) and _have_one_suffix(own[0], following[0])
        return has_same_suffix or (is_data(place) and is_data(place + 1))

    while start and is_like_the_next(start - 1):
        start -= 1
    return start


def _below_wider_block(sample: list[Row], full: list[int]) -> list[int]:
    """Drop a block of notes that is wider than the table, if a blank line parts it from a row of words."""
    usual_length = _most_common(len(row.cells) for row in sample)
    fitting = [place for place in full if len(sample[place].cells) == usual_length]
    if not fitting or fitting[0] == full[0]:
        return full
    first, above = sample[fitting[0]], sample[fitting[0] - 1]
    is_apart = first.line > above.line + 1
    return fitting if is_apart and set(_types(first)) <= {"text", "empty"} else full


def _have_one_suffix(one: str, other: str) -> bool:
    suffix = os.path.splitext(one)[1].lower()
    return suffix[1:].isalpha() and other.lower().endswith(suffix)


def _require_no_short_header(source: str, title: Row, first: Row) -> None:
    """R gives the column of row names no heading, and a space between date and time makes one column more."""
    is_next_to_it = title.line + 1 == first.line and not title.cells[0].startswith("#")
    if is_next_to_it and 1 < _filled_width(title) == len(first.cells) - 1:
        raise DataError(
            f"{source}, line {title.line} names {_filled_width(title)} columns, but the rows below have "
            f"{len(first.cells)} cells. Name each column, or pass header=False if that line is a title.",
            [{"header": False}],
        )


def _is_header(source: str, first: Row, below: list[Row], hints: Hints) -> bool:
    """A header shows by being unlike the rows below it."""
    own_types = _types(first)
    columns = [
        [row.cells[place] for row in below if place < len(row.cells)] for place in range(len(own_types))
    ]
    usual_types = [_usual_type(column) for column in columns]
    pairs = list(zip(own_types, usual_types, strict=True))
    if not below:
        return hints.has_header and "text" in own_types
    if ("time", "time") in pairs:
        return False
    if any(usual == "time" for own, usual in pairs if own != "empty") or ("time", "number") in pairs:
        return True

    figures = [place for place, pair in enumerate(pairs) if pair == ("number", "number")]
    fractions = [place for place in figures if not first.cells[place].isdecimal()]
    if ("text", "number") in pairs:
        return pairs.count(("text", "number")) >= len(fractions)  # or it is a reading such as "error"
    if fractions:
        return False
    if not first.cells[0] and _labels_rows(columns[0]):
        return True
    if figures:
        ids = [int(first.cells[place]) for place in figures]
        return _are_ids(source, first, ids, [cell for place in figures for cell in columns[place]], hints)
    return hints.has_header and "text" in own_types and not _words_are_data(first, below)


def _usual_type(cells: list[str]) -> CellType:
    counts = Counter(own for own in map(type_of_cell, cells) if own != "empty")
    return counts.most_common(1)[0][0] if counts else "empty"


def _labels_rows(cells: list[str]) -> bool:
    """Whether a column could be the index that pandas writes under an empty heading."""
    are_labels = all(cell.isdecimal() or type_of_cell(cell) in ("text", "time") for cell in cells)
    return are_labels and (len(set(cells)) == len(cells) or not cells[0].isdecimal())


def _words_are_data(first: Row, below: list[Row]) -> bool:
    """Whether a row of words is like those below: it shares a word with them, or names a file as they do."""
    if any(map(_have_one_suffix, first.cells, below[0].cells)):
        return True
    words = {cell for row in below for cell in row.cells if cell}
    return not words.isdisjoint(first.cells)


def _are_ids(source: str, first: Row, ids: list[int], below: list[str], hints: Hints) -> bool:
    """Whether a first row of whole numbers names the columns, whose other cells are `below`."""
    is_numbered = len(ids) > 1 and ids[0] <= 1 and ids == list(range(ids[0], ids[0] + len(ids)))
    if not hints.bare_readings:
        return is_numbered and ids[0] == 0 and len(ids) >= _FEWEST_NUMBERED_COLUMNS
    if len(set(ids)) < len(ids):
        return False

    readings = [cell for cell in below if type_of_cell(cell) == "number"]
    whole_share = sum(map(str.isdecimal, readings)) / len(readings)
    most_digits = max(len(cell.lstrip("-").replace(",", ".").partition(".")[0]) for cell in readings)
    if min(ids) >= _FAR_ABOVE * 10**most_digits:
        return True
    if len(ids) == 1:  # pandas calls a column without a name 0
        if ids[0] != 0 or "0" in readings:
            return False
        if whole_share == 0:
            return True
    elif whole_share ** len(ids) < _TOO_RARE or (is_numbered and len(ids) >= _FEWEST_NUMBERED_COLUMNS):
        return True
    raise ambiguity(
        f"{source}, line {first.line} ({listed(first.cells)})",
        [Reading("the columns' names", {"header": True}), Reading("the first readings", {"header": False})],
    )
