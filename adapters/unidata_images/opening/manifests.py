"""Listing from a CSV or Parquet manifest, or from a `path label` list."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    DataError,
    JsonObject,
    files,
    listed,
    quoted,
    split_named,
    text,
    vision,
)
from unidata_images.opening.listing import Listing

if TYPE_CHECKING:
    from pandas import DataFrame

    from unidata.plugin import tables

LIST_SUFFIXES = (".txt", ".lst", ".list")
_IMAGE_SUFFIX = "|".join(map(re.escape, vision.IMAGE_SUFFIXES))
_IMAGE_LINE = re.compile(rf'"?(?P<path>.*(?:{_IMAGE_SUFFIX}))"?(?:[\s,;]+(?P<label>.*))?', re.IGNORECASE)
_OTHER_LINE = re.compile(r"(?P<path>.*\S)\s+(?P<label>\S+)")
_FLAGS = re.compile(r"[01](,[01])+")
_SEVERAL_NUMBERS = re.compile(r"\d+([\s,]+\d+)+")
_USUAL_SEPARATORS = (";", "|")
_YES = ("1", "1.0", "1,0", "true")
_NO = ("0", "0.0", "0,0", "false")


@dataclass(frozen=True)
class ManifestOptions:
    """The constructor's options for manifests, under the same names."""

    root: Path | None = None
    path_column: str = "path"
    label_column: str | Sequence[str] | None = None
    split_column: str | None = None
    group_column: str | None = None
    label_separator: str | None = None


@dataclass
class _Manifest:
    """The columns of a manifest, as they are written there."""

    folder: Path
    paths: list[str | None]
    labels: list[Any]
    where: Callable[[int], str]
    """Names a row in a message, such as "train.csv, line 7"."""
    facts: JsonObject
    splits: Array | None = None
    groups: list[str | None] | None = None
    class_order: list[str] | None = None


def list_manifest(source: "Path | DataFrame", options: ManifestOptions, must_exist: bool) -> Listing:
    """The files that a manifest names. With `must_exist`, one that is not there is an error."""
    if isinstance(source, Path) and _is_list(source, options):
        manifest = _read_list(source, options)
    else:
        manifest = _read_table(source, options)
    paths = _absolute_paths(manifest, options.root or manifest.folder, must_exist)
    labels, separator = _separated_labels(manifest, options.label_separator)
    _require_labels(labels, manifest)
    facts = {**manifest.facts, "label separator": separator} if separator else manifest.facts
    return replace(
        Listing.of_files(paths, labels),
        class_order=manifest.class_order,
        splits=manifest.splits,
        groups=manifest.groups,
        facts=facts,
    )


def _absolute_paths(manifest: _Manifest, root: Path, must_exist: bool) -> list[str]:
    folder = str(root)
    images_by_stem = cache(_images_by_stem)
    paths = []
    for row, written in enumerate(manifest.paths):
        if not written or "\0" in written:
            raise DataError(f"{manifest.where(row)} has no usable path. Fill it in, or remove the row.")
        path = os.path.normpath(os.path.join(folder, files.as_path(written.replace("\\", "/"))))
        if not path.lower().endswith(vision.IMAGE_SUFFIXES) and not files.is_file(path):
            parent, stem = os.path.split(path)
            names = images_by_stem(parent).get(stem, [])
            if len(names) > 1:
                raise DataError(f"{manifest.where(row)} could name {listed(names)}. Write its suffix.")
            path = os.path.join(parent, names[0]) if names else path
        if must_exist and not files.is_file(path):
            raise FileNotFoundError(
                f"{manifest.where(row)} names {quoted(written)}, but there is no file {quoted(path)}. Correct "
                "the row, give the images' folder as root=, or pass on_error='skip'."
            )
        paths.append(path)
    return paths


def _images_by_stem(folder: str) -> dict[str, list[str]]:
    """For manifests that give ids rather than file names."""
    found: dict[str, list[str]] = {}
    for name in files.children(Path(folder))[1] if files.is_dir(Path(folder)) else []:
        stem, suffix = os.path.splitext(name)
        if suffix.lower() in vision.IMAGE_SUFFIXES:
            found.setdefault(stem, []).append(name)
    return found


def _require_labels(labels: Sequence[object], manifest: _Manifest) -> None:
    """Where each row has one label, only those of test may lack it."""
    if all(label is None for label in labels) or any(isinstance(label, list) for label in labels):
        return
    for row, label in enumerate(labels):
        if label is None and (manifest.splits is None or SPLIT_NAMES[manifest.splits[row]] != "test"):
            raise DataError(
                f"{manifest.where(row)} has no label. Fill it in, or put the row in the test split."
            )


# Lists


def _is_list(file: Path, options: ManifestOptions) -> bool:
    """A text file is a table instead if its first row names the path column."""
    if file.suffix.lower() not in LIST_SUFFIXES:
        return False
    first_lines = islice(text.lines(file), 20)
    words = {text.folded(word) for line in first_lines for word in re.split(r'[\t,;|"]', line)}
    return text.folded(options.path_column) not in words


def _read_list(file: Path, options: ManifestOptions) -> _Manifest:
    paths: list[str | None] = []
    labels: list[str | None] = []
    line_numbers: list[int] = []
    folder = options.root or file.parent
    for number, line in enumerate(map(str.strip, text.lines(file)), 1):
        match = _IMAGE_LINE.fullmatch(line) or _OTHER_LINE.fullmatch(line)
        is_comment = line.startswith("#")
        # A comment, or a name without an image's suffix, counts only if there is such a file.
        is_certain = match is not None and match.re is _IMAGE_LINE and not is_comment
        if match and (is_certain or files.is_file(os.path.join(folder, match["path"]))):
            paths.append(match["path"])
            labels.append(match["label"] or None)
            line_numbers.append(number)
        elif line and paths and not is_comment:  # above the first image, it is a title
            raise DataError(
                f"{file}, line {number} is not `path label` with an image's name: {quoted(line)}."
            )
    if not paths:
        raise DataError(
            f"{file} has no line such as `cats/1.jpg 0`. Write an image's path and label on each."
        )
    return _Manifest(
        file.parent,
        paths,
        labels,
        where=lambda row: f"{file}, line {line_numbers[row]}",
        facts={"layout": "list"},
    )


# Tables


def _read_table(source: "Path | DataFrame", options: ManifestOptions) -> _Manifest:
    from unidata.plugin import tables

    if isinstance(source, Path):
        table = tables.read_table(source, hints=tables.Hints([options.path_column]))
        folder = source.parent
    else:
        table = tables.read_table(source)
        folder = Path.cwd()
    if not len(table):
        raise DataError(f"{table.source} has no rows.")

    path = table.require(options.path_column, "path_column")
    split = _column(table, options.split_column, "split")
    group = _column(table, options.group_column, "group")
    label = _label_columns(table, options.label_column, others={path, split, group})
    used = {"path": path, "label": label, "split": split, "group": group}

    manifest = _Manifest(
        folder,
        paths=[str(cell) if cell else None for cell in table.values(path)],
        labels=[None] * len(table),
        where=table.where,
        facts={"layout": "manifest", "columns": {role: name for role, name in used.items() if name}},
    )
    if isinstance(label, str):
        manifest.labels = table.values(label)
    elif label:
        manifest.labels = _flagged_classes(table, label)
        manifest.class_order = label
    if split:
        manifest.splits = _splits(table, split)
    if group:
        manifest.groups = [None if cell is None else str(cell) for cell in table.values(group)]
    return manifest


def _column(table: "tables.Table", given: str | None, usual: str) -> str | None:
    """A column that the user named must be there. That of the usual name need not be."""
    return table.require(given, f"{usual}_column") if given else table.find(usual)


def _label_columns(
    table: "tables.Table", given: str | Sequence[str] | None, others: set[str | None]
) -> str | list[str] | None:
    """The one column of labels, or a list of columns of 0s and 1s, or None if the images have no labels."""
    if given is not None and not isinstance(given, str):
        return [table.require(name, "label_column") for name in given or ()]
    label = _column(table, given, "label") or table.find("labels")
    unused = set(table.names) - others - {""}
    if not label and unused and given is None:
        raise DataError(
            f"{table.source} has no column 'label'; it has {listed(table.names, 40)}. Name the right one with "
            "label_column=, or pass label_column=[] if the images have none."
        )
    return label or None


def _flagged_classes(table: "tables.Table", columns: list[str]) -> list[list[str]]:
    """For each row, the names of those columns in which it has a 1."""
    labels: list[list[str]] = [[] for _ in range(len(table))]
    for column in columns:
        for row, cell in enumerate(table.values(column)):
            flag = str(cell).lower()
            if flag in _YES:
                labels[row].append(column)
            elif flag not in _NO:
                raise DataError(
                    f"{table.where(row)}: {column!r} is {quoted(cell)}, but a class column holds 0 or 1."
                )
    return labels


def _splits(table: "tables.Table", column: str) -> Array:
    cells = table.values(column)
    name_of = {cell: split_named(str(cell)) for cell in set(cells)}
    numbers = []
    for row, cell in enumerate(cells):
        name = name_of[cell]
        if name is None:
            raise DataError(
                f"{table.where(row)}: the split is {quoted(cell)}. Write train, validation or test."
            )
        numbers.append(SPLIT_NAMES.index(name))
    return np.array(numbers)


# Several labels in a cell


def _separated_labels(manifest: _Manifest, separator: str | None) -> tuple[list[Any], str | None]:
    """The labels, as lists if cells hold several; and the separator, if one was given or found."""
    cells = manifest.labels
    texts = {cell for cell in cells if isinstance(cell, str)}
    are_flags = len(set(map(len, texts))) == 1 and all(map(_FLAGS.fullmatch, texts))
    if separator is None and are_flags:  # PaddleClas writes a 0 or a 1 for each class
        return [[int(flag) for flag in cell.split(",")] if cell else cell for cell in cells], None
    separator = separator or _usual_separator(texts)
    if separator:
        return [_parts_of(cell, separator) for cell in cells], separator

    # "3,0" is one number, with a decimal comma.
    doubtful = {cell for cell in texts if _SEVERAL_NUMBERS.fullmatch(cell) and not cell.endswith(",0")}
    if doubtful:
        row = next(row for row, cell in enumerate(cells) if cell in doubtful)
        raise DataError(
            f"{manifest.where(row)}: the label {quoted(cells[row])} is several numbers. If each is a class, name what "
            "parts them with label_separator=; otherwise leave one."
        )
    return cells, None


def _usual_separator(texts: set[str]) -> str | None:
    for separator in _USUAL_SEPARATORS:
        if any(separator in cell for cell in texts):
            return separator
    return None


def _parts_of(cell: object, separator: str) -> list[str]:
    return [part.strip() for part in str(cell or "").split(separator) if part.strip()]
