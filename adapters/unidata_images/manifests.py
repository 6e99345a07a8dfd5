"""Listing from a CSV or Parquet manifest, or from a `path label` list."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unidata.plugin import SPLIT_NAMES, files, listed, split_named, text, vision
from unidata_images.listing import Listing, of_files

if TYPE_CHECKING:
    from unidata.plugin import tables

LIST_SUFFIXES = (".txt", ".lst", ".list")
_IMAGE = "|".join(map(re.escape, vision.IMAGE_SUFFIXES))
_LIST_LINE = re.compile(rf'"?(.*(?:{_IMAGE}))"?(?:[\s,;]+(.*))?', re.IGNORECASE)
_OTHER_LINE = re.compile(r"(.*\S)\s+(\S+)")
_FLAGS = re.compile(r"[01](,[01])+")
_SEVERAL_NUMBERS = re.compile(r"\d+([\s,]+\d+)+")
_TRUTH = {"0": 0, "0.0": 0, "0,0": 0, "false": 0, "1": 1, "1.0": 1, "1,0": 1, "true": 1}


@dataclass(frozen=True)
class Columns:
    """The constructor's options for manifests."""

    root: Path | None = None
    path: str = "path"
    label: str | Sequence[str] | None = None
    split: str | None = None
    group: str | None = None
    separator: str | None = None


def list_manifest(source: Any, columns: Columns, must_exist: bool) -> Listing:
    """`source` is a file or a DataFrame."""
    is_list = isinstance(source, Path) and _is_list(source, columns)
    listing, where = (_read_list if is_list else _read_table)(source, columns)
    root, paths = str(columns.root or listing.root), []
    for row, path in enumerate(listing.paths):
        if not path or "\0" in path:
            raise ValueError(f"{where(row)} has no usable path. Fill it in, or remove the row.")
        paths.append(os.path.normpath(os.path.join(root, files.as_path(path.replace("\\", "/")))))
        if must_exist and not files.is_file(paths[-1]):
            raise FileNotFoundError(
                f"{where(row)} names {path!r}, but there is no file {paths[-1]!r}. Correct the row, give the "
                "images' folder as root=, or pass on_error='skip'."
            )
    labels = _separated(listing.labels, columns.separator, where, listing.notes)
    if any(label is not None for label in labels) and not any(isinstance(label, list) for label in labels):
        for row, label in enumerate(labels):
            if label is None and (listing.splits is None or SPLIT_NAMES[listing.splits[row]] != "test"):
                raise ValueError(f"{where(row)} has no label. Fill it in, or put the row in the test split.")
    return of_files(paths, labels, splits=listing.splits, groups=listing.groups, notes=listing.notes)


def _is_list(file: Path, columns: Columns) -> bool:
    if file.suffix.lower() not in LIST_SUFFIXES:
        return False
    header = text.dialect_of(file, [columns.path]).sample[0][1]
    return text.folded(columns.path) not in map(text.folded, header)


def _read_list(file: Path, columns: Columns) -> tuple[Listing, Callable[[int], str]]:
    listing, numbers = Listing(file.parent, [], [], notes={"layout": "list"}), []
    for number, line in enumerate(map(str.strip, text.lines(file)), 1):
        match = _LIST_LINE.fullmatch(line) or _OTHER_LINE.fullmatch(line)
        doubtful = line.startswith("#") or (match and match.re is _OTHER_LINE)
        if match and (not doubtful or files.is_file(os.path.join(columns.root or file.parent, match[1]))):
            listing.paths.append(match[1])
            listing.labels.append(match[2] or None)
            numbers.append(number)
        elif line and numbers and not line.startswith("#"):  # above the first image, it is a title
            raise ValueError(
                f"{file}, line {number} is not `path label` with an image's name: {line[:80]!r}."
            )
    if not numbers:
        raise ValueError(
            f"{file} has no line such as `cats/1.jpg 0`. Write an image's path and label on each."
        )
    return listing, lambda row: f"{file}, line {numbers[row]}"


def _read_table(source: Any, columns: Columns) -> tuple[Listing, Callable[[int], str]]:
    from unidata.plugin import tables

    saved = isinstance(source, Path)
    table = tables.read_table(source, [columns.path]) if saved else tables.Table.of_frame(source)
    if not len(table):
        raise ValueError(f"{table.source} has no rows.")

    def column(given: str | None, usual: str) -> str | None:
        return table.require(given, f"{usual}_column") if given else table.find(usual)

    path, split, group = (
        table.require(columns.path, "path_column"),
        column(columns.split, "split"),
        column(columns.group, "group"),
    )
    listing = Listing(
        source.parent if saved else Path.cwd(),
        [p and str(p) for p in table.values(path)],
        [None] * len(table),
    )
    label: Any
    if columns.label is None or isinstance(columns.label, str):
        if label := column(columns.label, "label") or table.find("labels"):
            listing.labels = table.values(label)
        elif set(table.names) - {path, split, group, ""} and columns.label is None:
            raise ValueError(
                f"{table.source} has no column 'label'; it has {listed(table.names, 40)}. Name the right one with "
                "label_column=, or pass label_column=[] if the images have none."
            )
    elif label := [table.require(name, "label_column") for name in columns.label or ()]:
        listing.labels = _flagged(table, label)
        listing.notes["classes"] = label
    if split:
        listing.splits = _splits(table, split)
    if group:
        listing.groups = [None if own is None else str(own) for own in table.values(group)]
    used = {"path": path, "label": label, "split": split, "group": group}
    listing.notes |= {"layout": "manifest", "columns": {role: name for role, name in used.items() if name}}
    return listing, table.where


def _flagged(table: "tables.Table", names: list[str]) -> list[list[str]]:
    labels: list[list[str]] = [[] for _ in range(len(table))]
    for name in names:
        for row, value in enumerate(table.values(name)):
            if (flag := _TRUTH.get(str(value).lower())) is None:
                raise ValueError(
                    f"{table.where(row)}: {name!r} is {value!r}, but a class column holds 0 or 1."
                )
            labels[row] += [name] * flag
    return labels


def _splits(table: "tables.Table", column: str) -> Any:
    values = table.values(column)
    name_of = {value: split_named(str(value)) for value in set(values)}
    for row, value in enumerate(values):
        if name_of[value] is None:
            raise ValueError(f"{table.where(row)}: the split is {value!r}. Write train, validation or test.")
    return np.array([SPLIT_NAMES.index(str(name_of[value])) for value in values])


def _separated(
    cells: list[Any], separator: str | None, where: Callable[[int], str], notes: dict[str, Any]
) -> list[Any]:
    """Cells that hold several labels, as lists."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    if separator is None and len(set(map(len, texts))) == 1 and all(map(_FLAGS.fullmatch, texts)):
        # PaddleClas writes a 0 or a 1 for each class.
        return [cell and [int(flag) for flag in cell.split(",")] for cell in cells]
    separator = separator or next((mark for mark in ";|" if any(mark in cell for cell in texts)), None)
    if separator is None:
        if odd := {cell for cell in texts if _SEVERAL_NUMBERS.fullmatch(cell) and not cell.endswith(",0")}:
            row = next(row for row, cell in enumerate(cells) if cell in odd)
            raise ValueError(
                f"{where(row)}: the label {cells[row]!r} is several numbers. If each is a class, name what "
                "parts them with label_separator=; otherwise leave one."
            )
        return cells
    notes["label separator"] = separator
    return [[part.strip() for part in str(cell or "").split(separator) if part.strip()] for cell in cells]
