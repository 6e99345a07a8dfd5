"""Telling what the constructor was given, and opening it."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    Cache,
    DataError,
    Indices,
    JsonObject,
    Paths,
    Tensor,
    files,
    framework_of,
    listed,
    one_of,
    split_named,
    vision,
)
from unidata_images.labels.class_map import UNLABELLED, Labels
from unidata_images.labels.parsing import parse_labels
from unidata_images.opening.folders import list_folder
from unidata_images.opening.listing import Listing
from unidata_images.opening.manifests import ManifestOptions, list_manifest
from unidata_images.opening.screening import unreadable
from unidata_images.reading.image_files import Files
from unidata_images.reading.in_memory import InMemory
from unidata_images.reading.sources import Source
from unidata_images.reading.wrapped import LabelKey, Wrapped

GivenLabels: TypeAlias = Sequence[object] | Tensor | Mapping[str, object] | Callable[[Path], object] | None
"""The argument `labels`."""

_CATALOGS = ("torchvision", "paddle")


@dataclass(frozen=True)
class Opened:
    """All that opening finds out."""

    source: Source
    labels: Labels | None
    """None for a wrapped dataset, whose labels are only gathered if they are needed."""
    facts: JsonObject
    """What was inferred, for `info`."""
    root: Path | None = None
    catalog: str = "custom"
    split: dict[str, Indices] = field(default_factory=dict)
    groups: Array | None = None
    skipped: dict[str, str] = field(default_factory=dict)


def names_files(source: Any) -> bool:
    """Whether `source` is for `open_files`: a path, a DataFrame, or a list or column of paths, or a dict of those."""
    is_pandas = hasattr(source, "iloc")
    if is_pandas and hasattr(source, "columns"):
        return True
    if is_pandas or (isinstance(source, np.ndarray) and source.ndim == 1):
        source = list(source)
    if isinstance(source, Mapping):
        return len(source) > 0 and all(map(names_files, source.values()))
    if isinstance(source, list | tuple):
        return len(source) > 0 and all(map(_is_path, source))
    return _is_path(source)


def open_in_memory(source: Any, labels: GivenLabels, label_key: LabelKey) -> Opened:
    """Open an array, a tensor or a map-style dataset."""
    if not (hasattr(source, "__len__") and hasattr(source, "__getitem__") and len(source)):
        raise ValueError(
            f"source is an empty or unknown {type(source).__name__}. Give a folder, a manifest, a list of "
            "files, an array, or a dataset of (image, label)."
        )
    if isinstance(labels, Mapping) or callable(labels):
        raise ValueError(
            "labels= goes by path only for files. For images in memory, give one label for each."
        )
    library = type(source).__module__.partition(".")[0]
    catalog = library if library in _CATALOGS else "custom"
    given = None if labels is None else _given_labels(labels, len(source))
    if isinstance(source, np.ndarray) or framework_of(source) != "numpy":
        if len(source.shape) == 3 and source.shape[2] == 3 and given is None:
            raise DataError(
                f"An array of shape {list(source.shape)} could be one colour image or many grey ones. Pass "
                "source[None] for the first, or source[..., None] for the second."
            )
        if given is None:
            given = parse_labels(np.full(len(source), UNLABELLED))
        return Opened(InMemory(source, given), given, {"layout": "array"}, catalog=catalog)
    return Opened(
        Wrapped(source, given, label_key),
        given,
        {"layout": f"wrapped {type(source).__name__}"},
        catalog=catalog,
    )


def open_files(
    source: Any,
    labels: GivenLabels,
    options: ManifestOptions,
    skip: bool,
    max_skipped: int | None,
    cache: Cache | None,
) -> Opened:
    """Open anything that `names_files`. With `skip`, each file is decoded, and unreadable ones are left out."""
    listing = _list(source, options, must_exist=not skip)
    paths = listing.paths
    splits = listing.splits
    groups = _groups(listing)
    parsed = _labels(listing, labels)

    faults = unreadable(paths, cache, max_skipped) if skip else {}
    skipped = {paths[index]: reason for index, reason in faults.items()}
    if skipped:
        warnings.warn(
            f"Left out {len(skipped)} unreadable images: {listed(skipped)}. `skipped` has the reasons.",
            stacklevel=3,
        )
        kept = np.delete(np.arange(len(paths)), list(faults))
        paths = Paths(paths.root, paths.relative(kept))
        parsed = parsed.take(kept)
        splits = None if splits is None else splits[kept]
        groups = None if groups is None else groups[kept]

    split = {}
    if splits is not None:
        split = {name: np.flatnonzero(splits == number) for number, name in enumerate(SPLIT_NAMES)}
        _require_one_spelling(parsed, split["train"])
    # The source keeps the labels as they came, since saved state knows the data by those.
    ordered = _in_order_of_numbers(parsed) if listing.labels_are_names and labels is None else parsed
    return Opened(
        Files(paths, parsed, cache),
        ordered,
        listing.facts,
        paths.root,
        split=split,
        groups=groups,
        skipped=skipped,
    )


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _list(source: Any, options: ManifestOptions, must_exist: bool, split: str | None = None) -> Listing:
    if isinstance(source, Mapping):
        return _list_splits(source, options, must_exist)
    if hasattr(source, "columns"):
        return list_manifest(source, options, must_exist)
    if not _is_path(source):
        paths = [str(files.absolute(path, options.root or "")) for path in source]
        return replace(Listing.of_files(paths, [None] * len(paths)), facts={"layout": "files"})
    path = files.existing(source)
    if files.is_dir(path):
        return list_folder(path, split)
    if path.suffix.lower() in vision.IMAGE_SUFFIXES:
        return _list([path], options, must_exist)
    return list_manifest(path, options, must_exist)


def _list_splits(sources: Mapping[object, object], options: ManifestOptions, must_exist: bool) -> Listing:
    parts = {}
    for key, source in sources.items():
        name = split_named(str(key))
        one_of("a key of source", name or key, SPLIT_NAMES)
        parts[SPLIT_NAMES.index(str(name))] = _list(source, options, must_exist, name)
    if len(parts) < len(sources) or any(part.splits is not None for part in parts.values()):
        raise ValueError("source names a split twice, or one that has splits of its own. Name each once.")
    return Listing.of_splits(parts)


def _labels(listing: Listing, given: GivenLabels) -> Labels:
    if given is None:
        labels = parse_labels(listing.labels, listing.labels_are_names).take(listing.label_of_file)
    elif isinstance(given, Mapping):
        labels = parse_labels(_looked_up(given, listing))
    elif callable(given):
        labels = parse_labels([given(Path(path)) for path in listing.path_list(full=True)])
    elif listing.labels_are_names:
        raise ValueError(
            "A folder has no order that a list of labels could follow. Give labels= as a dict by path or a "
            "function of the path, or pass a list of the files as the source."
        )
    else:
        labels = _given_labels(given, len(listing))
    return labels.with_classes(listing.class_order) if listing.class_order else labels


def _looked_up(label_of: Mapping[str, object], listing: Listing) -> list[object]:
    """Each file's label. All keys name their files in one way, which must tell the files apart."""
    label_of = {str(key).replace(os.sep, "/"): label for key, label in label_of.items()}
    relative = [path.replace(os.sep, "/") for path in listing.path_list(full=False)]
    full = [path.replace(os.sep, "/") for path in listing.path_list(full=True)]
    names = [os.path.basename(path) for path in relative]
    stems = [os.path.splitext(name)[0] for name in names]
    file_count = len(set(relative))
    spellings = [keys for keys in (relative, full, names, stems) if len(set(keys)) == file_count]
    keys = max(spellings, key=lambda keys: len(label_of.keys() & keys))
    if absent := [key for key in keys if key not in label_of]:
        raise ValueError(
            f"labels= lacks the images {listed(absent)}. Give each a label, or None, under its path from "
            f"{listing.paths.root}."
        )
    return [label_of[key] for key in keys]


def _in_order_of_numbers(labels: Labels) -> Labels:
    """Class folders that are all numbers follow those, so that `10` does not come before `2`."""
    if labels.names and all(name.isdecimal() for name in labels.names):
        return labels.with_classes(sorted(labels.names, key=int))
    return labels


def _given_labels(labels: Sequence[object] | Tensor, count: int) -> Labels:
    if len(labels) != count:
        raise ValueError(f"labels has {len(labels)} entries for {count} images. Give one for each.")
    return parse_labels(labels)


def _groups(listing: Listing) -> Array | None:
    """The given groups. A file that is listed twice is a group too, or it could land in two splits."""
    if listing.groups is not None:
        paths = listing.path_list(full=False)
        groups = [group or path for group, path in zip(listing.groups, paths, strict=True)]
    elif listing.has_repeats:
        paths = groups = listing.path_list(full=True)  # in full, as `concat` joins groups of the same name
    else:
        return None

    first_row: dict[str, int] = {}
    for row, path in enumerate(paths):
        first = first_row.setdefault(path, row)
        if listing.splits is not None and listing.splits[first] != listing.splits[row]:
            raise DataError(f"{listing.paths[row]!r} is listed in two splits, which would leak. Keep one.")
        if groups[first] != groups[row]:
            raise DataError(f"{listing.paths[row]!r} is listed in two groups, which would leak. Keep one.")
    return np.array(groups)


def _require_one_spelling(labels: Labels, train: Indices) -> None:
    """`train/cat` and `val/Cat` would be two classes, and validation accuracy would be near zero."""
    counts = dict(zip(labels.names, labels.counts(train), strict=True))
    in_train = {name.casefold(): name for name, count in counts.items() if count}
    for name, count in counts.items():
        if not count and name.casefold() in in_train:
            raise DataError(
                f"The class {in_train[name.casefold()]!r} of train is spelled {name!r} in another split. "
                "Use one spelling."
            )
