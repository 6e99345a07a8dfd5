"""From whatever the constructor was given to a source, labels, a split and groups."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    Cache,
    Indices,
    Paths,
    files,
    framework_of,
    listed,
    one_of,
    split_named,
    vision,
)
from unidata_images import folders, listing, manifests, screening, sources
from unidata_images.labels import Labels
from unidata_images.listing import Listing


@dataclass
class Opened:
    source: sources.Source
    labels: Labels | None
    """None for a wrapped dataset, whose labels are only gathered if they are needed."""
    root: Path | None = None
    split: dict[str, Indices] = field(default_factory=dict)
    groups: Array | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def names_files(source: Any) -> bool:
    if hasattr(source, "iloc") or (isinstance(source, np.ndarray) and source.ndim == 1):
        return hasattr(source, "columns") or names_files(list(source))
    if isinstance(source, Mapping | list | tuple):
        return len(source) > 0 and all(
            map(is_path, source.values() if isinstance(source, Mapping) else source)
        )
    return is_path(source)


def open_in_memory(source: Any, labels: Any) -> Opened:
    if not (hasattr(source, "__len__") and hasattr(source, "__getitem__") and len(source)):
        raise ValueError(
            f"source is an empty or unknown {type(source).__name__}. Give a folder, a manifest, a list of "
            "files, an array, or a dataset of (image, label)."
        )
    if isinstance(source, np.ndarray) or framework_of(source) != "numpy":
        return Opened(sources.InMemory(source), _given(labels, len(source)), notes={"layout": "array"})
    own = None if labels is None else _given(labels, len(source))
    return Opened(sources.Wrapped(source), own, notes={"layout": f"wrapped {type(source).__name__}"})


def open_files(
    source: Any,
    labels: Any,
    columns: manifests.Columns,
    skip: bool,
    max_skipped: int | None,
    cache: Cache | None,
) -> Opened:
    found = _list(source, columns, must_exist=not skip)
    groups, rows = _groups(found), found.rows()
    found.paths.reverse()  # to let each go as it is packed
    paths = Paths(found.root, (found.paths.pop() for _ in range(len(found.paths))))
    own = Labels.of(found.labels, found.named).take(rows) if labels is None else _given(labels, len(paths))
    if named := found.notes.pop("classes", None):
        own = own.with_classes(named)
    kept: Any = slice(None)
    opened = Opened(sources.Files(paths), own, found.root, notes=found.notes)
    if skip and (bad := screening.unreadable(paths, cache, max_skipped)):
        opened.skipped = {paths[index]: reason for index, reason in bad.items()}
        warnings.warn(
            f"Left out {len(bad)} unreadable images: {listed(opened.skipped)}. `skipped` has the reasons.",
            stacklevel=3,
        )
        kept = np.delete(np.arange(len(paths)), list(bad))
        opened.source, opened.labels = (
            sources.Files(Paths(found.root, paths.relative(kept))),
            own.take(kept),
        )
    if found.splits is not None:
        opened.split = {name: np.flatnonzero(found.splits[kept] == i) for i, name in enumerate(SPLIT_NAMES)}
        _require_one_spelling(own.take(kept), opened.split)
    if groups is not None:
        opened.groups = groups[kept]
    return opened


def _given(labels: Any, count: int) -> Labels:
    if labels is not None and len(labels) != count:
        raise ValueError(f"labels has {len(labels)} entries for {count} images. Give one for each.")
    return Labels.of(np.full(count, -1) if labels is None else labels)


def _list(source: Any, columns: manifests.Columns, must_exist: bool, split: str | None = None) -> Listing:
    if isinstance(source, Mapping):
        parts = {}
        for key, part in source.items():
            one_of("a key of source", name := split_named(str(key)) or key, SPLIT_NAMES)
            parts[SPLIT_NAMES.index(name)] = _list(part, columns, must_exist, name)
        if len(parts) < len(source) or any(part.splits is not None for part in parts.values()):
            raise ValueError("source names a split twice, or one that has splits of its own. Name each once.")
        return listing.joined(parts)
    if hasattr(source, "columns"):
        return manifests.list_manifest(source, columns, must_exist)
    if not is_path(source):
        paths = [str(files.absolute(p, columns.root or "")) for p in source]
        return listing.of_files(paths, [None] * len(paths), notes={"layout": "files"})
    path = files.existing(source)
    if files.is_dir(path):
        return folders.list_folder(path, split)
    if path.suffix.lower() in vision.IMAGE_SUFFIXES:
        return _list([path], columns, must_exist)
    return manifests.list_manifest(path, columns, must_exist)


def _groups(found: Listing) -> Array | None:
    """The given groups. A file that is listed twice is a group too, or it could land in two splits."""
    if found.groups is None and len(set(found.paths)) == len(found.paths):
        return None
    groups = [group or path for group, path in zip(found.groups or found.paths, found.paths, strict=True)]
    first: dict[str, int] = {}
    for row, path in enumerate(found.paths):
        other = first.setdefault(path, row)
        apart = "splits" if found.splits is not None and found.splits[other] != found.splits[row] else None
        if apart := apart or ("groups" if groups[other] != groups[row] else None):
            raise ValueError(
                f"{str(found.root / path)!r} is listed in two {apart}, which would leak. Keep one."
            )
    return np.array(groups)


def _require_one_spelling(labels: Labels, split: Mapping[str, Indices]) -> None:
    """`train/cat` and `val/Cat` would be two classes, and validation accuracy would be near zero."""
    trained = labels.counts(split["train"]) > 0
    spelling = {name.casefold(): name for name, seen in zip(labels.names, trained, strict=True) if seen}
    for name, seen in zip(labels.names, trained, strict=True):
        if not seen and name.casefold() in spelling:
            raise ValueError(
                f"The class {spelling[name.casefold()]!r} of train is spelled {name!r} in another split. "
                "Use one spelling."
            )
