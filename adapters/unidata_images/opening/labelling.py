"""The labels of an opened source: those that it has, or those that `labels=` gives."""

import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from unidata.plugin import (
    Array,
    DataError,
    Inferences,
    Location,
    Tensor,
    files,
    listed,
    quoted,
    to_numpy,
)
from unidata_images.labels.cells import read_cells, require_no_decimals
from unidata_images.labels.class_map import UNLABELLED, Labels, spelled_ids
from unidata_images.labels.parsing import parse_labels
from unidata_images.opening.listing import Listing

if TYPE_CHECKING:
    from pandas import Series

type GivenLabels = Sequence[object] | Tensor | Mapping[str, object] | Callable[[Location], object] | None
"""The argument `labels`."""

# Whole numbers are codes, not class ids, if they pass the 21,841 classes of the full ImageNet and nearly all
# the ids below them would be unused.
_LEAST_CODE = 25_000
_LEAST_SHARE_OF_IDS = 0.01
_SIGNS = (-1, 1, "-1", "1")


@dataclass(frozen=True)
class Labeller:
    """Reads labels under the constructor's options, and records what it infers."""

    separator: str | None
    classes: Sequence[object] | None
    inferences: Inferences

    def of_listing(self, listing: Listing, given: GivenLabels) -> Labels:
        """The labels of files."""
        if given is not None:
            return self.of_values(in_order_of(listing, given, "labels"), len(listing))
        where, label_of_file = listing.where, listing.label_of_file
        if listing.class_names and where:
            return _of_declared_ids(listing, listing.class_names, where).take(label_of_file)
        if where is None:
            return parse_labels(listing.labels, listing.labels_are_names).take(label_of_file)
        cells = _numbers_spelled_alike(listing.labels) if listing.labels_are_names else listing.labels
        labels = self._of_cells(cells, partial(_first_with, listing, where), listing.labels_are_names)
        labels = labels.take(label_of_file)
        if not labels.multi:
            _require_labels(listing, where)
        columns = listing.label_column
        return labels.with_classes(columns) if isinstance(columns, list) and columns else labels

    def of_values(self, values: Sequence[object] | Tensor, count: int) -> Labels:
        """From one label for each of `count` images, in their order."""
        if isinstance(values, str) or not hasattr(values, "__len__"):
            raise ValueError(f"labels= is a {type(values).__name__}. Give one label for each image.")
        if len(values) != count:
            raise ValueError(f"labels has {len(values)} entries for {count} images. Give one for each.")
        cells = values_of(values)
        if isinstance(cells, np.ndarray):
            return parse_labels(cells)
        return self._of_cells(cells, "labels[{}]".format)

    def numbers_settled(self, labels: Labels, are_folders: bool, declared: list[str] | None = None) -> Labels:
        """Numbers that are names, those of folders and sparse codes, in the order of their values.

        `declared` is what the source calls each id. `classes` may reorder those names, or give others.
        """
        if declared:
            named = labels.with_named_ids(declared)
            if self.classes is None:
                return named
            are_other_names = set(map(str, self.classes)).isdisjoint(declared)
            labels = labels if are_other_names else named
        if self.classes is not None:
            return labels.with_classes(self.classes)
        if are_folders and labels.names and all(name.isdecimal() for name in labels.names):
            return labels.with_classes(sorted(labels.names, key=int))
        if labels.numbered and len(labels.names) > _LEAST_CODE:
            used = labels.used_classes()
            if len(used) < _LEAST_SHARE_OF_IDS * len(labels.names):
                self.inferences.choose("labels", "codes, which are too sparse to be class ids")
                return replace(labels.with_classes(used), names_are_codes=True)
        return labels

    def _of_cells(
        self, cells: Sequence[object], where: Callable[[int], str], are_names: bool = False
    ) -> Labels:
        classes = {str(name) for name in self.classes} if self.classes is not None else set()
        values = read_cells(cells, self.separator, classes, where, self.inferences)
        if _are_signs(values):
            # Here -1 is a class, and not "no label".
            values = [None if value is None else str(value) for value in values]
            are_names = True
        labels = parse_labels(values, are_names)
        if self.classes is None and not labels.numbered:
            require_no_decimals(labels.names)
        return labels


def _are_signs(values: Sequence[object]) -> bool:
    """Whether the labels that there are say -1 and 1."""
    present = (value for value in values if value is not None)
    if not all(isinstance(value, int | str) and value in _SIGNS for value in present):
        return False
    return len(set(map(str, values)) - {"None"}) == 2


def _numbers_spelled_alike(cells: Sequence[object]) -> Sequence[object]:
    """The folder `00003` and a table's 3 are one class, which takes the longer spelling."""
    spellings = sorted({str(cell) for cell in cells if cell is not None}, key=len)
    if not all(map(str.isdecimal, spellings)):
        return cells
    spelling_of = {int(spelling): spelling for spelling in spellings}
    return [None if cell is None else spelling_of[int(str(cell))] for cell in cells]


def _first_with(listing: Listing, where: Callable[[int], str], place: int) -> str:
    """Names the first row that has one of the listing's labels."""
    return where(int(np.argmax(listing.label_of_file == place)))


def _of_declared_ids(listing: Listing, names: list[str], where: Callable[[int], str]) -> Labels:
    """The listing's labels, where its schema says that they are class ids, or lists of them."""
    lists = [label if isinstance(label, list) else [label] for label in listing.labels]
    ids = np.full((len(lists), max(1, *map(len, lists))), UNLABELLED)
    for place, own in enumerate(lists):
        present = {label for label in own if label not in (None, UNLABELLED)}
        if not all(label in range(len(names)) for label in present):
            raise DataError(
                f"{_first_with(listing, where, place)} has the label {quoted(listing.labels[place])}, but the "
                f"schema names {len(names)} classes. Correct one of them."
            )
        ids[place, : len(present)] = np.sort(np.array(list(present), np.int64))
    is_multi = any(isinstance(label, list) for label in listing.labels)
    missing = np.array([label is None for label in listing.labels]) if is_multi else None
    return Labels(spelled_ids(len(names)), ids, is_multi, numbered=True, missing=missing)


def _require_labels(listing: Listing, where: Callable[[int], str]) -> None:
    """Where each row has one label, only those of test may lack it."""
    is_none = np.array([label is None for label in listing.labels])
    if is_none.all() or not is_none.any():
        return
    row = listing.first_outside_test(is_none[listing.label_of_file])
    if row is not None:
        raise DataError(f"{where(row)} has no label. Fill it in, or put the row in the test split.")


def values_of(values: Sequence[object] | Tensor) -> Sequence[object] | Array:
    """A Series, an array or a tensor as an array of numbers, or else as a list."""
    if _is_series(values):
        return _values_of_series(values)
    if isinstance(values, list | tuple):
        return values
    array = to_numpy(values)
    return list(array.tolist()) if array.dtype.kind in "UOM" and array.ndim == 1 else array


def in_order_of(listing: Listing, given: GivenLabels, option: str) -> Sequence[object] | Tensor:
    """What was given as `labels=`, or as another `option` of that form, as one value for each file."""
    if callable(given):
        return [given(files.located(path)) for path in listing.path_list(full=True)]
    if isinstance(given, Mapping):
        return _looked_up(given, listing, option)
    if _is_series(given):
        series = cast("Series", given)
        label_of = dict(zip(series.index, _values_of_series(series), strict=True))
        counts_rows = series.index.dtype.kind in "iu" and (listing.has_order or series.index.name is None)
        names_files = not counts_rows and not _spelled(label_of).keys().isdisjoint(_keys(label_of, listing))
        if names_files and len(label_of) == len(series):
            return _looked_up(label_of, listing, option)
    if not listing.has_order:
        raise ValueError(
            f"A folder has no order that a list could follow. Give {option}= as a dict by path, a Series "
            "with the paths as its index or a function of the path, or pass a list of the files as the source."
        )
    return given


def _looked_up(label_of: Mapping[str, object], listing: Listing, option: str) -> list[object]:
    keys = _keys(label_of, listing)
    label_of = _spelled(label_of)
    if absent := [key for key in keys if key not in label_of]:
        raise ValueError(
            f"{option}= lacks the images {listed(absent)}. Give each a value, or None, under its path from "
            f"{listing.paths.root}."
        )
    return [label_of[key] for key in keys]


def _keys(label_of: Mapping[str, object], listing: Listing) -> list[str]:
    """Each file's key. All keys name their files in one way, which must tell the files apart."""
    relative = [_spelling(path) for path in listing.path_list(full=False)]
    full = [_spelling(path) for path in listing.path_list(full=True)]
    names = [os.path.basename(path) for path in relative]
    stems = [os.path.splitext(name)[0] for name in names]
    file_count = len(set(relative))
    spellings = [keys for keys in (relative, full, names, stems) if len(set(keys)) == file_count]
    given = _spelled(label_of).keys()
    return max(spellings, key=lambda keys: len(given & keys))


def _spelled(label_of: Mapping[str, object]) -> dict[str, object]:
    return {_spelling(key): label for key, label in label_of.items()}


def _spelling(path: object) -> str:
    return unicodedata.normalize("NFC", str(path).replace(os.sep, "/"))


def _is_series(value: object) -> bool:
    return hasattr(value, "iloc") and not hasattr(value, "columns")


def _values_of_series(series: "Series") -> list[object]:
    """With None for each of pandas' marks of a missing value."""
    return [
        None if is_missing else value
        for value, is_missing in zip(series.tolist(), series.isna(), strict=True)
    ]
