"""Reading a text file of `path label` lines, in which a path may hold spaces."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from unidata.plugin import (
    DataError,
    Inferences,
    Location,
    Reading,
    ambiguity,
    evenly_spaced,
    quoted,
    text,
    vision,
)
from unidata_images.opening.locating import FromFolder, Locator, locators
from unidata_images.opening.options import OpeningOptions
from unidata_images.opening.rows import Rows

LIST_SUFFIXES = (".txt", ".lst", ".list")

_IMAGE_SUFFIX = "|".join(map(re.escape, vision.IMAGE_SUFFIXES))
_IMAGE_LINE = re.compile(
    rf'"?(?P<path>.*(?:{_IMAGE_SUFFIX}))"?(?:(?P<gap>[\s,;]+)(?P<rest>.*))?', re.IGNORECASE
)
_OTHER_LINE = re.compile(r"(?P<path>.*\S)(?P<gap>\s+)(?P<rest>\S+)")
_ID_LINE = re.compile(r"(?P<path>[^\s,;]+)(?P<gap>[\s,;]+)(?P<rest>.+)")
_HEADING_OF_PATHS = re.compile("(image|img|file)(path|file|filename|name)")
_OPTIONS = frozenset({"root", "encoding", "label_column"})
_LINES_TRIED = 32


class _Line(NamedTuple):
    number: int
    path: str
    gap: str
    """What parts the path from the rest."""
    rest: str


def is_list(file: Location, options: OpeningOptions) -> bool:
    """A text file is a table instead if the options say so, or if a line above the images is a header."""
    if file.suffix.lower() not in LIST_SUFFIXES:
        return False
    if options.given.keys() & {"path_column", "header", "separator"}:
        return False
    for line in text.lines(file, options.table.encoding):
        if _IMAGE_LINE.fullmatch(line.strip()):
            return True
        names = [text.folded(cell.strip('" ')) for cell in re.split(r"[\t,;|]", line.strip())]
        if len(names) == 1 and line.split()[-1:] == ["path"]:  # a header with spaces
            return False
        if {"path", "filename"} & set(names) or _is_header_with_paths(names):
            return False
    return True


def _is_header_with_paths(names: Sequence[str]) -> bool:
    """Such as `id, image_path, species`. In a list, the path comes first."""
    return any(map(_HEADING_OF_PATHS.fullmatch, names[1:]))


def read_list(file: Location, options: OpeningOptions) -> Rows:
    """The rows of a list. Titles above them and comments are left out."""
    locator = FromFolder(options.root or file.parent)
    lines: list[_Line] = []
    left_out = []
    last_title = ""
    for number, line in enumerate(_without_count(file, options), 1):
        match = _IMAGE_LINE.fullmatch(line) or _OTHER_LINE.fullmatch(line)
        is_comment = line.startswith("#")
        # A comment, or a name without an image's suffix, counts only if there is such a file.
        is_certain = match is not None and match.re is _IMAGE_LINE and not is_comment
        if match and (is_certain or locator.find(match["path"])):
            lines.append(_Line(number, match["path"], match["gap"] or "", match["rest"] or ""))
        elif line and not is_comment and locator.find(line):
            lines.append(_Line(number, line, "", ""))
        elif not is_comment and (by_id := _ID_LINE.fullmatch(line)) and locator.find(by_id["path"]):
            lines.append(_Line(number, by_id["path"], by_id["gap"], by_id["rest"]))
        elif line and lines and not is_comment:
            raise DataError(
                f"{file}, line {number} is not `path label` with an image's name: {quoted(line)}."
            )
        elif line:
            left_out.append(f"{file.name}, line {number}: {line}")
            last_title = line
    if not lines:
        raise DataError(
            f"{file} has no line such as `cats/1.jpg 0`. Write an image's path and label on each, or give the "
            "images' folder as root=."
        )
    inferences = Inferences({"layout": "list"})
    inferences.leave_out("titles and comments", left_out)
    flag_names = _flag_names(last_title, lines) if options.label_column is None else None
    return Rows(
        _locator_of(file, options.root, lines),
        paths=[line.path for line in lines],
        labels=_flagged(flag_names, lines) if flag_names else _labels(file, lines, options, inferences),
        label_column=flag_names,
        where=lambda row: f"{file}, line {lines[row].number}",
        inferences=inferences,
        used_options=_OPTIONS,
    )


def _locator_of(file: Location, root: Location | None, lines: Sequence[_Line]) -> Locator:
    """The plainest reading of the paths that finds some of the images."""
    paths = [lines[row].path for row in evenly_spaced(len(lines), _LINES_TRIED)]
    fitting = (locator for locator in locators(file, root) if any(map(locator.find, paths)))
    return next(fitting, FromFolder(root or file.parent))


def _without_count(file: Location, options: OpeningOptions) -> Iterator[str]:
    """The stripped lines. A number above names that have suffixes counts them, so it becomes a comment."""
    lines = map(str.strip, text.lines(file, options.table.encoding))
    first = list(islice(lines, 3))
    if first and first[0].isdecimal() and _IMAGE_LINE.fullmatch(first[-1]):
        first[0] = f"# {first[0]}"
    return chain(first, lines)


def _flag_names(title: str, lines: Sequence[_Line]) -> list[str] | None:
    """The classes, if the line above the images names them, and each image has a yes or a no for each."""
    count = len(_fields(lines[0]))
    names = title.replace(",", " ").split()
    if count < 2 or len(names) not in (count, count + 1):  # the paths may have a heading too
        return None
    rows = list(map(_fields, lines))
    flags = {flag for row in rows for flag in row}
    are_flags = (flags <= {"0", "1"} or flags <= {"-1", "1"}) and all(len(row) == count for row in rows)
    return names[-count:] if are_flags else None


def _flagged(names: list[str], lines: Sequence[_Line]) -> list[list[str]]:
    return [[name for name, flag in zip(names, _fields(line), strict=True) if flag == "1"] for line in lines]


def _labels(
    file: Location, lines: Sequence[_Line], options: OpeningOptions, inferences: Inferences
) -> list[str | None]:
    """All that follows each path, or the field of it that `label_column` counts to."""
    chosen = options.label_column
    if chosen is None:
        if options.label_separator is None:
            _require_one_field(file, [line for line in lines if line.rest])
        return [line.rest or None for line in lines]
    if not isinstance(chosen, str) and not len(chosen):
        return [None] * len(lines)
    if not isinstance(chosen, str) or not chosen.isdecimal() or int(chosen) < 1:
        raise ValueError(
            f"label_column={quoted(chosen)} does not apply to {file}, which has no header. Give '1' for the "
            "first field after the path, and so on."
        )
    fields = [_fields(line) for line in lines]
    inferences.leave_out("fields", [str(n) for n in range(1, max(map(len, fields)) + 1) if str(n) != chosen])
    for line, own in zip(lines, fields, strict=True):
        if 0 < len(own) < int(chosen):
            raise DataError(f"{file}, line {line.number} has no field {chosen}. Complete it.")
    return [own[int(chosen) - 1] if own else None for own in fields]


def _separator(line: _Line) -> str:
    return next((mark for mark in "\t,;" if mark in line.gap), "\t" if "\t" in line.rest else " ")


def _fields(line: _Line) -> list[str]:
    separator = _separator(line)
    return [field.strip() for field in line.rest.split(separator) if field.strip()]


def _require_one_field(file: Location, lines: Sequence[_Line]) -> None:
    """A name may have several words. But boxes and scores show by tabs, or by a number at each line's end."""
    if not lines or any(len(_fields(line)) < 2 for line in lines):
        return
    first, separator = lines[0], _separator(lines[0])
    if separator == "," and all(set(_fields(line)) <= {"0", "1"} for line in lines):
        return  # a flag for each class
    if {"-1", "1"} <= {field for line in lines for field in _fields(line)} <= {"-1", "0", "1"}:
        raise DataError(f"{file} has a flag for each class. Name the classes in a line above the images.")
    if separator != "\t" and not all(line.rest[-1].isdigit() for line in lines):
        return
    readings = [
        Reading(f"the label {quoted(field)}", {"label_column": str(number)})
        for number, field in enumerate(_fields(first)[:2], 1)
    ]
    readings.append(Reading("several labels", {"label_separator": separator}))
    readings.append(Reading("one name", {"label_separator": ""}))
    raise ambiguity(f"{file}, line {first.number}: {quoted(first.rest)}", readings)
