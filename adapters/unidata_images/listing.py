"""What is known of image files before any is opened, whatever their layout."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from unidata.plugin import Array


@dataclass
class Listing:
    """Parallel columns with a row for each file."""

    root: Path
    paths: list[str]
    """Relative to `root`."""
    labels: Any
    """Anything that `Labels.of` takes."""
    splits: Array | None = None
    """Each file's split, as an index into `SPLIT_NAMES`."""
    groups: Sequence[str | None] | None = None
    named: bool = False
    """Whether the labels are names even if they look like numbers, as those of folders are."""
    notes: dict[str, Any] = field(default_factory=dict)
    runs: list[int] | None = None
    """If given, each row stands for so many files of one folder, whose paths are joined by NULs."""

    def rows(self) -> Array:
        """Each file's row."""
        return np.arange(len(self.paths), dtype=np.min_scalar_type(len(self.paths))).repeat(self.runs or 1)


def of_files(paths: Sequence[str], labels: Any, **columns: Any) -> Listing:
    """A listing of absolute paths, under the deepest folder that holds them all."""
    root = os.path.commonpath({os.path.dirname(path) for path in paths})
    skip = len(os.path.join(root, ""))
    return Listing(Path(root), [path[skip:] for path in paths], labels, **columns)


def joined(parts: Mapping[int, Listing]) -> Listing:
    """One listing of those of several splits."""
    paths: list[str] = []
    labels: list[Any] = []
    groups: list[Any] = []
    for part in parts.values():
        paths += [os.path.join(part.root, path) for run in part.paths for path in run.split("\0")]
        labels += [part.labels[row] for row in part.rows()]
        groups += part.groups or [None] * len(part.rows())
    notes = {key: note for part in parts.values() for key, note in part.notes.items()}
    splits = np.repeat(list(parts), [len(part.rows()) for part in parts.values()])
    grouped, named = any(part.groups for part in parts.values()), any(part.named for part in parts.values())
    return of_files(
        paths, labels, splits=splits, groups=groups if grouped else None, named=named, notes=notes
    )
