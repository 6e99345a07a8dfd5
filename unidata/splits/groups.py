"""Groups: sets of samples that must stay in one split, such as the scans of one patient."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unidata.support.types import Array, Indices

FEWEST_GROUPS = 3
"""Fewer could not fill the splits, so they are not worth inferring."""

type Link = tuple[int, int]
"""The numbers of two things that belong together."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """One way to put samples into groups or classes. Samples with the same code belong together.

    The group with the code `n` is called `names[n]`. Codes beyond the names are groups without one.
    """

    codes: Indices
    names: Array
    """Whole numbers or text."""

    @classmethod
    def of(cls, argument: str, values: ArrayLike, size: int) -> "Grouping":
        """From an argument with a value, or a row of values, for each sample."""
        array = np.asarray(values)
        if array.ndim == 0 or len(array) != size:
            raise ValueError(
                f"{argument} needs one value for each of the {size} samples, not shape {array.shape}."
            )
        are_integers = array.ndim == 1 and array.dtype.kind in "iu"
        if are_integers and size and array.min() >= 0 and (highest := int(array.max())) < size:
            return cls(array.astype(np.int64), np.arange(highest + 1))  # they serve as codes, without a sort
        if array.dtype.hasobject:
            array = array.astype(str)
        names, codes = np.unique(array, return_inverse=True, axis=0 if array.ndim > 1 else None)
        if not are_integers and (names.ndim > 1 or names.dtype.kind != "U"):
            names = np.array([str(name) for name in names.tolist()])
        return cls(codes.reshape(size), names)

    @classmethod
    def concatenated(cls, parts: Sequence["Grouping | int"]) -> "Grouping":
        """The groups of several datasets, end to end. A number stands for so many samples without groups.

        Groups of the same name become one.
        """
        no_names = np.empty(0, np.int64)
        groupings = [cls(np.arange(part), no_names) if isinstance(part, int) else part for part in parts]
        own_names = [one.names for one in groupings]
        if any(names.dtype.kind == "U" for names in own_names):
            own_names = [names.astype(str) for names in own_names]
        names = np.unique(np.concatenate(own_names))
        codes = []
        next_unnamed = len(names)
        for grouping, named in zip(groupings, own_names, strict=True):
            unnamed = max(int(grouping.codes.max()) + 1 - len(named), 0)
            new_codes = np.append(names.searchsorted(named), next_unnamed + np.arange(unnamed))
            codes.append(new_codes[grouping.codes])
            next_unnamed += unnamed
        return cls(np.concatenate(codes), names)

    def take(self, indices: Indices) -> "Grouping":
        return Grouping(self.codes[indices], self.names)

    def same_as(self, other: "Grouping") -> bool:
        return np.array_equal(self.codes, other.codes) and np.array_equal(self.names, other.names)

    def names_of(self, samples: Indices) -> list[str]:
        """The names of the samples' groups, each once."""
        codes, first_rows = np.unique(self.codes[samples], return_index=True)
        return [
            str(self.names[code]) if code < len(self.names) else f"that of sample {samples[row]}"
            for code, row in zip(codes, first_rows, strict=True)
        ]


def merged_codes(groupings: Sequence[Grouping]) -> Indices | None:
    """The finest groups that keep every group of every grouping whole; None if there is no grouping."""
    merged = None
    for grouping in groupings:
        merged = grouping.codes if merged is None else _connected(merged, grouping.codes)
    return merged


def _connected(first: Indices, second: Indices) -> Indices:
    """Join the groups of `second` that one of `first` links. Each joined group takes its lowest code."""
    leaders = np.arange(second.max() + 1)
    while True:
        present = leaders[second]
        lowest_in_first = np.full(first.max() + 1, len(leaders))
        np.minimum.at(lowest_in_first, first, present)
        wanted = lowest_in_first[first]
        if np.array_equal(wanted, present):
            return present
        np.minimum.at(leaders, present, wanted)
        while not np.array_equal(leaders[leaders], leaders):  # follow chains of leaders to their end
            leaders = leaders[leaders]


def linked(count: int, links: Iterable[Link]) -> Indices:
    """For each of `count` things, the first of those that a chain of links joins it to."""
    ends = np.array(list(links), np.int64).reshape(-1, 2)
    things = np.arange(count)
    # Each thing is a group of its own, and each link is a further group of its two ends.
    groups = np.append(things, count + np.arange(len(ends)).repeat(2))
    return _connected(groups, np.append(things, ends))[:count] if count else things
