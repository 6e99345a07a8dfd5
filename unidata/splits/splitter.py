"""From a dataset's present `Split` to its next one, with no leak."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unidata.sampling import randomness
from unidata.splits.assigning import assign, counts_of_shares
from unidata.splits.groups import Grouping, merged_codes
from unidata.splits.names import SPLIT_NAMES
from unidata.splits.split import Split, checked_parts, shared_groups
from unidata.support.arguments import whole_number
from unidata.support.messages import listed
from unidata.support.types import Array, Indices, Selection


class Request(NamedTuple):
    """The arguments that `shuffle_split` and `kfold` share."""

    shuffle_files: bool | None
    seed: int
    stratify: ArrayLike | None
    groups: ArrayLike | None
    resplit: bool


@dataclass(frozen=True)
class Splitter:
    """What splitting needs to know of a dataset. `BaseDataset` has methods and attributes of these names."""

    size: int
    present: Split
    own_groups: tuple[Grouping, ...]
    split_classes: Callable[[], Array | None]
    split_sequence: Callable[[], Indices | None]
    overlapping: Callable[[Indices, Indices], Array]
    keep_order_because: str | None
    shuffles_by_default: bool

    def explicit(self, given: Mapping[str, Selection | None], resplit: bool) -> Split:
        parts = checked_parts(given, self.size)
        if not parts:
            raise ValueError("Every split is empty. Give indices for train, validation or test.")
        if not resplit:
            if (held_out := self.present.held_out_test()) is not None:
                _require_unused(held_out, parts)
            if (unused_test := replace(self.present, parts=parts).held_out_test()) is not None:
                parts.setdefault("test", unused_test)
        for name, kept in self._without_overlaps(parts).items():
            if len(kept) < len(parts[name]):
                raise ValueError(
                    f"Samples {listed(np.setdiff1d(parts[name], kept))} of {name} share data with a later "
                    "split, which would leak. Leave them out, or use shuffle_split()."
                )
        return self._with_whole_groups(replace(self.present, parts=parts))

    def by_shares(self, shares: Sequence[float], request: Request) -> Split:
        held_out = None if request.resplit else self.present.given_test
        if held_out is not None and shares[-1] > 0:
            raise ValueError(
                f"test_pct={shares[-1]}, but the data came with a test split of {len(held_out)} samples, which "
                "stays held out. Share the rest between train and validation, or pass resplit=True."
            )
        split = self._with_requested_groups(request)
        pool = self._all_but(held_out)
        if not len(pool):
            raise ValueError(
                "Every sample is of the test split that came with the data. Pass resplit=True to split it."
            )
        train, validation, test = self._assign(pool, counts_of_shares(len(pool), shares), split, request)
        return self._finished(split, train, validation, test if held_out is None else held_out)

    def folds(self, n: int, request: Request) -> list[Split]:
        if self.keep_order_because:
            raise ValueError(f"kfold is refused, because {self.keep_order_because}. Use shuffle_split().")
        test = None if request.resplit else self.present.parts.get("test")
        given_test = None if request.resplit else self.present.held_out_test()
        pool = self._all_but(test, given_test)
        if whole_number("n", n, 2) > len(pool):
            raise ValueError(f"n={n} folds of {len(pool)} samples would leave some empty. Lower n.")
        each, odd = divmod(len(pool), n)
        counts = [each + 1] * odd + [each] * (n - odd)
        split = self._with_requested_groups(request)
        return [
            self._finished(split, self._all_but(test, given_test, fold), fold, test)
            for fold in self._assign(pool, counts, split, request)
        ]

    def restored(self, saved: Split, origin: str) -> Split:
        """The split of a saved state, together with the groups and the given test set that are known here."""
        for grouping in self.present.added_groups:
            for shared in shared_groups(saved.parts, grouping):
                raise ValueError(
                    f"In {origin}, {shared} that were given as groups=, which would leak. Load it into a "
                    "dataset without them, or split again."
                )
        for grouping in self.own_groups:  # a file of version 1 may do so, and must still open
            for shared in shared_groups(saved.parts, grouping):
                warnings.warn(f"In {origin}, {shared}, which leaks. Split again.", stacklevel=4)
        given_test = self.present.given_test if saved.given_test is None else saved.given_test
        return replace(saved, given_test=given_test).with_groups(*self.present.added_groups)

    def _with_requested_groups(self, request: Request) -> Split:
        if request.groups is None:
            return self.present
        return self.present.with_groups(Grouping.of("groups", request.groups, self.size))

    def _all_but(self, *taken: Indices | None) -> Indices:
        is_free = np.ones(self.size, bool)
        for indices in taken:
            if indices is not None:
                is_free[indices] = False
        return np.flatnonzero(is_free)

    def _assign(self, pool: Indices, counts: list[int], split: Split, request: Request) -> list[Indices]:
        is_stratified = request.stratify is not False and request.stratify is not None
        if self.keep_order_because and (request.shuffle_files or is_stratified):
            option = "shuffle_files=True" if request.shuffle_files else "stratify"
            raise ValueError(f"{option} is refused, because {self.keep_order_because}. Leave it out.")
        shuffle = request.shuffle_files
        if shuffle is None:
            shuffle = self.shuffles_by_default and not self.keep_order_because
        key = randomness.derive_key(whole_number("seed", request.seed, 0), "split") if shuffle else None
        classes = self._classes(request.stratify) if is_stratified else None
        groups = merged_codes([*self.own_groups, *split.added_groups])
        sequence = None if shuffle else self.split_sequence()
        if sequence is None:
            return assign(pool, counts, key, classes, groups)
        in_sequence = sequence[np.isin(sequence, pool)]
        return [np.sort(part) for part in assign(in_sequence, counts, key, classes, groups)]

    def _classes(self, stratify: ArrayLike | None) -> Indices:
        classes = self.split_classes() if stratify is True else stratify
        if classes is None:
            raise ValueError(
                "stratify=True needs labels, and this data has none. Pass a class for each sample."
            )
        return Grouping.of("stratify", classes, self.size).codes

    def _finished(self, split: Split, *assigned: Indices | None) -> Split:
        named = zip(SPLIT_NAMES, assigned, strict=True)
        parts = self._without_overlaps({name: part for name, part in named if part is not None and len(part)})
        for name, indices in parts.items():
            if not len(indices):
                raise ValueError(
                    f"The {name} split would be empty: each of its samples shares data with a later split. "
                    "Raise its share."
                )
        return self._with_whole_groups(replace(split, parts=parts))

    def _without_overlaps(self, parts: Mapping[str, Indices]) -> dict[str, Indices]:
        """Each part without what shares data with a later one: test keeps all, and train gives way."""
        kept: dict[str, Indices] = {}
        for name in reversed(list(parts)):
            indices = parts[name]
            for later in kept.values():
                if len(later) and (is_shared := self.overlapping(indices, later)).any():
                    indices = indices[~is_shared]
            kept[name] = indices
        return {name: kept[name] for name in parts}

    def _with_whole_groups(self, split: Split) -> Split:
        for grouping in (*self.own_groups, *split.added_groups):
            for shared in shared_groups(split.parts, grouping):
                raise ValueError(
                    f"{shared}, which would leak. Put each group in one split; shuffle_split(resplit=True) does so."
                )
        return split


def _require_unused(given_test: Indices, parts: Mapping[str, Indices]) -> None:
    for name in ("train", "validation"):
        used = np.intersect1d(given_test, parts.get(name, given_test[:0]))
        if len(used):
            raise ValueError(
                f"{name} holds the samples {listed(used)} of the test split that came with the data, which "
                "stays held out. Leave them out, or pass resplit=True."
            )
