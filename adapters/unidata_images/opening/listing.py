"""What is known of image files before any is opened, whatever their layout."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from unidata.plugin import Array, JsonObject, Paths

_PATHS_AT_A_TIME = 1 << 14  # unpacking takes several times their memory for a moment


@dataclass(frozen=True)
class Listing:
    """Image files, and what their folders or their manifest say of each.

    A million files take little memory: `Paths` packs their names, and a folder's files share one label.
    """

    paths: Paths
    labels: Sequence[object]
    """Anything that `parse_labels` takes: one for each file, or for each folder."""
    label_of_file: Array
    """For each file, the place of its label in `labels`."""
    labels_are_names: bool = False
    """Whether the labels are names even if they look like numbers, as those of folders are."""
    class_order: Sequence[str] | None = None
    """The order of the classes, if the source has one: that of a manifest's columns of 0s and 1s."""
    splits: Array | None = None
    """Each file's split, as an index into `SPLIT_NAMES`."""
    groups: Sequence[str | None] | None = None
    """Each file's group, where it has one."""
    has_repeats: bool = False
    """Whether some file is listed twice."""
    facts: JsonObject = field(default_factory=dict)
    """What was inferred, for `info`."""

    def __len__(self) -> int:
        return len(self.paths)

    @classmethod
    def of_files(cls, paths: Sequence[str], labels: Sequence[object]) -> "Listing":
        """From an absolute path and a label for each file. The root is the deepest folder that holds them all."""
        root = os.path.commonpath({os.path.dirname(path) for path in paths})
        root_length = len(os.path.join(root, ""))
        has_repeats = len(set(paths)) < len(paths)
        packed = Paths(Path(root), (path[root_length:] for path in paths))
        return cls(packed, labels, label_of_file=np.arange(len(paths)), has_repeats=has_repeats)

    @classmethod
    def of_splits(cls, part_by_split: Mapping[int, "Listing"]) -> "Listing":
        """One listing from one for each split. The keys are indices into `SPLIT_NAMES`."""
        parts = list(part_by_split.values())
        paths: list[str] = []
        labels: list[object] = []
        groups: list[str | None] = []
        facts: JsonObject = {}
        class_order = None
        for part in parts:
            paths += part.path_list(full=True)
            labels += [part.labels[place] for place in part.label_of_file]
            groups += part.groups or [None] * len(part)
            facts |= part.facts
            class_order = part.class_order or class_order
        return replace(
            cls.of_files(paths, labels),
            labels_are_names=any(part.labels_are_names for part in parts),
            class_order=class_order,
            splits=np.repeat(list(part_by_split), [len(part) for part in parts]),
            groups=groups if any(part.groups for part in parts) else None,
            facts=facts,
        )

    def path_list(self, full: bool) -> list[str]:
        """Every path as a string: in full, or from the root."""
        unpack = self.paths.full if full else self.paths.relative
        chunks = np.split(np.arange(len(self)), range(_PATHS_AT_A_TIME, len(self), _PATHS_AT_A_TIME))
        return [path for chunk in chunks for path in unpack(chunk)]
