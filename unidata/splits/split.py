"""`Split`: which samples belong where, and what every later split must respect."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from unidata.splits.groups import Grouping
from unidata.splits.names import SPLIT_NAMES
from unidata.support.arguments import one_of
from unidata.support.messages import listed
from unidata.support.types import Indices, Selection

_SAMPLES_PER_SPARSE_INDEX = 1000  # with more, it is faster to compare the indices than to mark the samples


@dataclass(frozen=True, eq=False)
class Split:
    parts: Mapping[str, Indices] = field(default_factory=dict)
    """The indices of train, validation and test, in that order. A part that would be empty is absent."""
    added_groups: tuple[Grouping, ...] = ()
    """Every `groups=` that a call was given so far. They add to the data's own."""
    given_test: Indices | None = None
    """The test set that came with the data."""

    def with_groups(self, *groupings: Grouping) -> "Split":
        added = self.added_groups
        for grouping in groupings:
            if not any(grouping.same_as(known) for known in added):
                added = (*added, grouping)
        return replace(self, added_groups=added)

    def held_out_test(self) -> Indices | None:
        """The given test set, unless `resplit=True` has pooled it into the present train or validation."""
        if self.given_test is None:
            return None
        for name in ("train", "validation"):
            if name in self.parts and np.isin(self.given_test, self.parts[name]).any():
                return None
        return self.given_test

    def take(self, indices: Indices, size: int) -> "Split":
        """The split of the dataset that holds only the samples at `indices`, of `size` in all."""
        new_index = np.full(size, -1)
        new_index[indices] = np.arange(len(indices))

        def renumbered(old: Indices | None) -> Indices | None:
            new = np.empty(0, np.int64) if old is None else new_index[old]
            return np.sort(new[new >= 0]) if (new >= 0).any() else None

        parts = {name: new for name, old in self.parts.items() if (new := renumbered(old)) is not None}
        groups = tuple(grouping.take(indices) for grouping in self.added_groups)
        return Split(parts, groups, renumbered(self.given_test))


class SharedGroups(NamedTuple):
    """The samples of `later` whose groups are in `earlier` too."""

    earlier: str
    later: str
    samples: Indices
    names: list[str]

    def __str__(self) -> str:
        return f"{self.earlier} and {self.later} share the groups {listed(self.names)}"


def shared_groups(parts: Mapping[str, Indices], grouping: Grouping) -> Iterator[SharedGroups]:
    """Where the parts cut through groups."""
    codes = {name: grouping.codes[indices] for name, indices in parts.items()}
    group_count = grouping.codes.max() + 1
    for earlier, later in combinations(parts, 2):
        is_in_earlier = np.zeros(group_count, bool)
        is_in_earlier[codes[earlier]] = True
        samples = parts[later][is_in_earlier[codes[later]]]
        if len(samples):
            yield SharedGroups(earlier, later, samples, grouping.names_of(samples))


def checked_indices(argument: str, selection: Selection, size: int) -> Indices:
    """A copy of the indices, or those of a mask. Each must be in range and occur once."""
    indices = np.asarray(selection)
    if indices.dtype == bool and indices.shape == (size,):
        return np.flatnonzero(indices)
    if not indices.size:
        return np.empty(0, np.int64)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError(
            f"{argument} must be a list of whole numbers or a mask of {size} booleans, "
            f"not {indices.dtype} of shape {indices.shape}."
        )
    outside = indices[(indices < 0) | (indices >= size)]
    if len(outside):
        raise ValueError(f"{argument} holds {listed(outside)}, but indices run from 0 to {size - 1}.")
    indices = indices.astype(np.int64)
    if _count_distinct(indices, size) < len(indices):
        repeated = np.flatnonzero(np.bincount(indices) > 1)
        raise ValueError(f"{argument} repeats samples {listed(repeated)}. To oversample, use weights=.")
    return indices


def _count_distinct(indices: Indices, size: int) -> int:
    if len(indices) * _SAMPLES_PER_SPARSE_INDEX < size:  # one batch must not cost a pass over all samples
        return len(np.unique(indices))
    is_used = np.zeros(size, bool)
    is_used[indices] = True
    return int(np.count_nonzero(is_used))


def checked_parts(given: Mapping[str, Selection | None], size: int) -> dict[str, Indices]:
    """Explicit splits in their usual order, without the empty ones. No sample may be in two."""
    for name in given:
        one_of("split", name, SPLIT_NAMES)
    parts = {}
    owner = np.full(size, -1, np.int8)
    for number, name in enumerate(SPLIT_NAMES):
        selection = given.get(name)
        indices = checked_indices(name, () if selection is None else selection, size)
        shared = indices[owner[indices] >= 0]
        if len(shared):
            raise ValueError(
                f"{SPLIT_NAMES[owner[shared[0]]]} and {name} overlap in samples {listed(shared)}. "
                "Put each sample in one split."
            )
        owner[indices] = number
        if len(indices):
            parts[name] = indices
    return parts
