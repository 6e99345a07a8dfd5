"""What is known of image files before any is opened, whatever their layout."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unidata.plugin import SPLIT_NAMES, Array, Inferences, Paths
from unidata_images.reading.contents import Contents

_PATHS_AT_A_TIME = 1 << 12  # unpacking takes several times their memory for a moment


def split_numbers(splits: Iterable[str]) -> Array:
    """Names of splits as indices into `SPLIT_NAMES`, which is how a listing holds them."""
    return np.array([SPLIT_NAMES.index(split) for split in splits], np.int8)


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
    label_column: str | list[str] | None = None
    """The column of a table that has the labels, or its columns of 0s and 1s in the order of the classes."""
    splits: Array | None = None
    """Each file's split, as an index into `SPLIT_NAMES`."""
    groups: Sequence[str | None] | None = None
    """Each file's group, where it has one."""
    cells: Mapping[str, Sequence[object]] = field(default_factory=dict)
    """The columns that `targets` and `fields` name, with a value or None for each file."""
    has_repeats: bool = False
    """Whether some file is listed twice."""
    has_order: bool = True
    """Whether the user chose the order of the files, which a folder does not let them."""
    where: Callable[[int], str] | None = None
    """Names a row in a message, if the files came as rows."""
    inferences: Inferences = field(default_factory=Inferences)
    used_options: frozenset[str] = frozenset()
    """The names of the options that applied to it."""
    exclusions: frozenset[str] = frozenset()
    """The entries of `exclude` that left something out."""
    class_names: list[str] | None = None
    """What the source calls each id, if the labels are such."""
    contents: Contents | None = None
    """Where the images lie, if they are no files of their own. `paths` then only names them."""
    has_folder: bool = True
    """Whether the root of `paths` is one."""

    def __len__(self) -> int:
        return len(self.paths)

    @classmethod
    def of_files(cls, paths: Sequence[str], labels: Sequence[object]) -> "Listing":
        """From an absolute path and a label for each file. The root is the deepest folder that holds them all."""
        has_repeats = len(set(paths)) < len(paths)
        return cls(Paths.of(paths), labels, label_of_file=np.arange(len(paths)), has_repeats=has_repeats)

    @classmethod
    def joined(cls, parts: Sequence["Listing"]) -> "Listing":
        """The parts end to end. Either all of them have splits, or none has."""
        paths: list[str] = []
        labels: list[object] = []
        groups: list[str | None] = []
        cells: dict[str, list[object]] = {name: [] for part in parts for name in part.cells}
        starts = []
        for part in parts:
            starts.append(len(paths))
            paths += part.path_list(full=True)
            labels += [part.labels[place] for place in part.label_of_file]
            groups += part.groups or [None] * len(part)
            for name, column in cells.items():
                column += part.cells.get(name) or [None] * len(part)

        def where(row: int) -> str:
            number = bisect_right(starts, row) - 1
            own = parts[number].where
            return own(row - starts[number]) if own else paths[row]

        splits = [part.splits for part in parts if part.splits is not None]
        return replace(
            cls.of_files(paths, labels),
            labels_are_names=any(part.labels_are_names for part in parts),
            label_column=next((part.label_column for part in parts if part.label_column), None),
            splits=np.concatenate(splits) if splits else None,
            groups=groups if any(part.groups for part in parts) else None,
            cells=cells,
            has_order=all(part.has_order for part in parts),
            where=where if any(part.where for part in parts) else None,
            inferences=Inferences.merged(part.inferences for part in parts),
            used_options=frozenset().union(*(part.used_options for part in parts)),
            exclusions=frozenset().union(*(part.exclusions for part in parts)),
        )

    def take(self, rows: Sequence[int]) -> "Listing":
        """Only these files."""
        where = self.where
        return replace(
            self,
            paths=Paths(self.paths.root, self.paths.relative(np.array(rows, np.int64))),
            labels=[self.labels[self.label_of_file[row]] for row in rows],
            label_of_file=np.arange(len(rows)),
            splits=None if self.splits is None else self.splits[rows],
            groups=None if self.groups is None else [self.groups[row] for row in rows],
            cells={name: [column[row] for row in rows] for name, column in self.cells.items()},
            where=None if where is None else lambda row: where(rows[row]),
        )

    def first_outside_test(self, is_marked: Array) -> int | None:
        """The first of the marked rows that is not in a test split."""
        if self.splits is not None:
            is_marked = is_marked & (self.splits != SPLIT_NAMES.index("test"))
        return int(is_marked.argmax()) if is_marked.any() else None

    def path_list(self, full: bool) -> list[str]:
        """Every path as a string: in full, or from the root."""
        return list(self.each_path(full))

    def each_path(self, full: bool = False) -> Iterator[str]:
        """As `path_list`, for a caller that may stop early."""
        unpack = self.paths.full if full else self.paths.relative
        for start in range(0, len(self), _PATHS_AT_A_TIME):
            yield from unpack(np.arange(start, min(start + _PATHS_AT_A_TIME, len(self))))
