"""Which columns of a table name the images, and which hold their labels."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unidata.plugin import (
    FEWEST_GROUPS,
    Array,
    DataError,
    Reading,
    ambiguity,
    evenly_spaced,
    listed,
    quoted,
    split_named,
    tables,
    text,
    vision,
)
from unidata_images.opening.locating import FromFolder, Locator
from unidata_images.reading.contents import is_image_name

USUAL_PATH_COLUMNS = ("path", "file_name", "image", "image_id", "id")
"""They show which row is the header."""

_USUAL_LABEL_COLUMNS = ("label", "labels")
_PATIENT_COLUMNS = ("patient_id", "patient", "subject_id", "lesion_id", "slide_id", "video_id")
_PERSON_COLUMNS = ("subject", "participant", "participant_id", "driver", "driver_id")
_LIKELY_LABEL_COLUMN = re.compile("(label|class|category|target)(s|es|name|id|index|idx)?")
# Row counters, sizes, boxes, folds and captions, in `text.folded` spelling.
_NO_LABEL_COLUMN = re.compile(
    r"|unnamed:\d+|index|id|(image|img|file)?(width|height|size)|k?fold|.*(url|path)|[xy](min|max)|[xy][12]"
    "|licen[cs]e|text|caption|prompt|description"
)
_ID_COLUMN = re.compile(r".*([-_ .][iI]|[a-z]I)[dD]")
_LEAST_ROWS_TO_REPEAT = 20  # in a longer table, labels show by coming again
_PROBED_ROWS = 32  # which choose the column; every row must then name a file
_MOST_READINGS = 8
_HAS_AN_IMAGE_SUFFIX = re.compile(
    rf"({'|'.join(map(re.escape, vision.IMAGE_SUFFIXES))})($|[?:])", re.IGNORECASE
)

type _Probes = dict[str, list[object]]


class PathColumn(NamedTuple):
    """The column that names the images, and where they lie."""

    name: str
    locator: Locator
    twins: Sequence[str] = ()
    """Other columns that name the same files, as an id does beside a file name."""


def cells_of(table: tables.Table, name: str) -> list[str | None]:
    """A column that names files, as text."""
    cells = table.values(name)
    for row, cell in enumerate(cells):
        if isinstance(cell, bytes | dict | list):
            raise DataError(
                f"{table.where(row)}: {quoted(name)} holds {type(cell).__name__} values, not paths. Of images "
                "inside a table, only those in Parquet files are read. Save the table as one."
            )
    return [None if cell is None else str(cell) for cell in cells]


def path_column(
    table: tables.Table, given: str | None, locators: Iterable[Locator], is_the_source: bool = False
) -> PathColumn | None:
    """The column whose cells name the most files, under the first of the `locators` that finds any.

    Tables often link to where their images came from. So an address is contacted only if the user named its column,
    or gave the table as the source and it has no other way to name its images.
    """
    named = table.require(given, "path_column") if given else table.find("path")
    rows = evenly_spaced(len(table), _PROBED_ROWS)
    names = [named] if named else [name for name in table.names if name and table.names.count(name) == 1]
    probes = {name: table.columns[name].take(rows).to_pylist() for name in names}
    follows_addresses = bool(given or (named and is_the_source))
    for locator, own_probes in _tries(probes, locators, follows_addresses, is_the_source):
        found = {name: _files_named(cells, locator) for name, cells in own_probes.items()}
        # Class ids can name files too, if those are numbered, but they name few different ones.
        counts = {name: len(set(paths) - {None}) for name, paths in found.items()}
        fitting = [name for name in names if named or _name_images(probes[name], found[name])]
        most = max((counts[name] for name in fitting), default=0)
        if not most:
            continue
        best = [name for name in fitting if counts[name] == most]
        best = [name for name in best if not is_called_label(name)] or best
        if any(found[name] != found[best[0]] for name in best):
            readings = [Reading(f"the images in {quoted(name)}", {"path_column": name}) for name in best]
            raise ambiguity(f"{table.source}, in which several columns name files,", readings)
        is_header_inferred = table.has_header and table.options.header is None
        if is_header_inferred and any(map(is_image_name, locator.find(best[0]))):
            raise DataError(
                f"{table.source} seems to have a header, but its {quoted(best[0])} names an image too. Pass "
                "header=False if that row is data, or else header=True.",
                [{"header": False}, {"header": True}],
            )
        return PathColumn(best[0], locator, twins=best[1:])
    return None


def _tries(
    probes: _Probes, locators: Iterable[Locator], follows_addresses: bool, is_the_source: bool
) -> Iterator[tuple[Locator, _Probes]]:
    """Each locator with the cells that it may look up. The addresses of images come last, if at all."""
    last_tries = []
    for locator in locators:
        if follows_addresses or not isinstance(locator, FromFolder):
            yield locator, probes
            continue
        yield locator, _only(probes, locator.is_near)
        if is_the_source:
            last_tries.append((locator, _only(probes, _HAS_AN_IMAGE_SUFFIX.search)))
    yield from last_tries


def _only(probes: _Probes, is_kept: Callable[[str], object]) -> _Probes:
    return {name: [cell if is_kept(str(cell)) else None for cell in cells] for name, cells in probes.items()}


def require_no_pixels(table: tables.Table) -> None:
    """For a table that names no file. It may hold the images themselves, as those of MNIST do."""
    if table.find("pixels", "pixel1", "pixel 0001", "1x1"):
        raise DataError(
            f"{table.source} holds pixels, not paths. Reshape them to an array of [images, height, width], and pass "
            "that with labels=."
        )


def _files_named(cells: Sequence[object], locator: Locator) -> list[str | None]:
    found = [locator.find(str(cell)) if isinstance(cell, str | int) else [] for cell in cells]
    return [paths[0] if paths else None for paths in found]


def _name_images(cells: Sequence[object], paths: Sequence[str | None]) -> bool:
    """A number may be an image's name by chance, so most of those must. Of other cells one is enough."""
    hits = [cell for cell, path in zip(cells, paths, strict=True) if path and is_image_name(path)]
    return 2 * len(hits) > len(cells) or not all(str(cell).isdecimal() for cell in hits)


def split_column(table: tables.Table, taken: Collection[str | None]) -> str | None:
    """The column `split`, or else the only one that holds nothing but the names of several splits."""
    if usual := table.find("split"):
        return usual
    found = []
    for name, column in zip(table.names, table.columns.columns, strict=True):
        if name not in taken and tables.is_text(column) and not is_called_label(name):
            if not len(column) or not split_named(column[0].as_py() or ""):  # which spares a million captions
                continue
            splits = {split_named(cell or "") for cell in column.unique().to_pylist()}
            if len(splits) > 1 and None not in splits:
                found.append(name)
    if len(found) > 1:
        readings = [Reading(f"split by {quoted(name)}", {"split_column": name}) for name in found]
        raise ambiguity(f"{table.source}, in which several columns name splits,", readings)
    return found[0] if found else None


def group_column(table: tables.Table, label: str | Sequence[str] | None) -> str | None:
    """The column `group`, or else that of patients who have several images, unless it holds the labels."""
    if usual := table.find("group"):
        return usual
    name = table.find(*_PATIENT_COLUMNS)
    if name is None and len(table.names) > 2:  # beside only the path, these are the labels
        name = table.find(*_PERSON_COLUMNS)
    if name is None or (isinstance(label, str) and table.find(label) == name):
        return None
    return name if FEWEST_GROUPS <= len(table.columns[name].unique()) < len(table) else None


def label_columns(
    table: tables.Table, given: str | Sequence[str] | None, taken: Collection[str | None]
) -> str | list[str]:
    """The one column of labels, or a list of columns of 0s and 1s, which is empty if there are no labels."""
    if isinstance(given, str):
        return table.require(given, "label_column")
    if given is not None:
        return [table.require(name, "label_column") for name in given]
    if usual := table.find(*_USUAL_LABEL_COLUMNS):
        return usual
    rest = [name for name in table.names if name and name not in taken]
    if not rest:
        return []
    candidates = label_candidates(table, taken)
    likely = [name for name in candidates if is_called_label(name)]
    if len(likely) == 1:
        return likely[0]
    if len(candidates) == 1 and _looks_like_classes(table, candidates[0]):
        return candidates[0]

    flags = [name for name in candidates if _holds_flags(table, name)]
    readings = []
    if len(flags) > 1:
        readings.append(Reading("one class for each of those columns", {"label_column": flags}))
    offered = sorted(likely or candidates or rest, key=lambda name: not _could_label_every_row(table, name))
    for name in offered[:_MOST_READINGS]:
        readings.append(Reading(f"labelled as {listed(table.values(name)[:1])}", {"label_column": name}))
    readings.append(Reading("without labels", {"label_column": []}))
    raise ambiguity(f"{table.source}, which has no column 'label' ({table.listed_names()}),", readings)


def label_candidates(table: tables.Table, taken: Collection[str | None]) -> list[str]:
    """The columns whose names and types do not rule out that they are labels."""
    names = [name for name in table.names if name not in taken]
    names = [name for name in names if not _NO_LABEL_COLUMN.fullmatch(text.folded(name))]
    return [
        name for name in names if tables.type_of(table, name) != "time" and not _holds_addresses(table, name)
    ]


def _holds_addresses(table: tables.Table, name: str) -> bool:
    return all("://" in str(cell) for cell in table.columns[name][:_PROBED_ROWS].to_pylist())


def flagged_classes(table: tables.Table, columns: list[str]) -> list[list[str]]:
    """For each row, the names of those columns in which it has a 1."""
    labels: list[list[str]] = [[] for _ in range(len(table))]
    for column in columns:
        flags = _flags(table, column)
        is_other = ~np.isin(flags, (0, 1))
        if is_other.any():
            row = int(is_other.argmax())
            cell = quoted(table.values(column)[row])
            raise DataError(
                f"{table.where(row)}: {column!r} is {cell}, but a class column holds 0 or 1. "
                "Load the table as a DataFrame, put 0 or 1 in such cells, and pass that with root=."
            )
        for row in np.flatnonzero(flags).tolist():
            labels[row].append(column)
    return labels


def _flags(table: tables.Table, name: str) -> Array:
    """A column's numbers. Where all are -1 or 1, the first means no."""
    values = tables.numbers(table, name)
    return values.clip(0) if np.isin(values, (-1, 1)).all() else values


def _looks_like_classes(table: tables.Table, name: str) -> bool:
    """Ids of patients and free text do not."""
    if _ID_COLUMN.fullmatch(name):
        return False
    return len(table) < _LEAST_ROWS_TO_REPEAT or 2 * len(set(map(str, table.values(name)))) <= len(table)


def _could_label_every_row(table: tables.Table, name: str) -> bool:
    return not table.columns[name].null_count and _looks_like_classes(table, name)


def _holds_flags(table: tables.Table, name: str) -> bool:
    try:
        return bool(np.isin(_flags(table, name), (0, 1)).all())
    except DataError:
        return False


def is_called_label(name: str) -> bool:
    """Whether a column has a name such as `class` or `target`."""
    return _LIKELY_LABEL_COLUMN.fullmatch(text.folded(name)) is not None
