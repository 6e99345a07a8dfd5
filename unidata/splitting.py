"""The split of a dataset: how it is made, and what keeps it free of leaks."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from unidata import randomness, splits
from unidata.aliases import Array, Indices
from unidata.derived import derived
from unidata.errors import listed, one_of, whole_number


class Splittable:
    """The part of `BaseDataset` that holds and makes the split."""

    seed: int
    keep_order_because: ClassVar[str | None] = None
    """Why this kind must be split in order, if it must. Shuffled splits and k-fold are then refused."""

    shuffles_by_default = True

    _split: Mapping[str, Indices] = {}
    _given_test: Indices | None = None
    _present_groups: Any = None

    # For new kinds

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__.")

    def split_classes(self) -> Array | None:
        """Each sample's class, for `stratify=True`."""
        return None

    def split_groups(self) -> Array | None:
        """Each sample's group, if some samples must stay in one split."""
        return None

    def overlapping(self, indices: Indices, held_out: Indices) -> Array:
        """Which of `indices` share data with `held_out`, as neighbouring windows do. Splits drop them."""
        return np.zeros(len(indices), bool)

    def adopt_split(self, given: Mapping[str, Any]) -> None:
        """Take the split that came with the data. Its test part stays held out of later splits."""
        self.set_split(**given)
        self._given_test = self.test_indices

    def _changed(self) -> None:
        raise NotImplementedError

    # Reading the split

    @property
    def is_split(self) -> bool:
        return bool(self._split)

    @property
    def split_sizes(self) -> dict[str, int]:
        return {name: len(indices) for name, indices in self._split.items()}

    @derived
    def _all_indices(self) -> Indices:
        return np.arange(len(self))

    def indices(self, split: str) -> Indices | None:
        """The read-only indices of "all", "train", "validation" or "test"; None if that split is absent."""
        name = splits.canonical_name(str(split)) or split
        one_of("split", name, ("all", *splits.NAMES))
        indices = self._all_indices if name == "all" else self._split.get(name)
        if indices is not None:
            indices.flags.writeable = False  # here, because pickling forgets the flag
        return indices

    def required_indices(self, split: str) -> Indices:
        indices = self.indices(split)
        if indices is None:
            raise ValueError(
                f"This data has no {split} split. Make one with shuffle_split() or set_split(), "
                "or read everything through data_loader."
            )
        return indices

    @property
    def train_indices(self) -> Indices | None:
        return self.indices("train")

    @property
    def validation_indices(self) -> Indices | None:
        return self.indices("validation")

    @property
    def test_indices(self) -> Indices | None:
        return self.indices("test")

    # Making the split

    def set_split(self, train: Any = None, validation: Any = None, test: Any = None) -> Self:
        """Split by explicit indices or boolean masks. Splits that share a sample or a group are refused."""
        split = splits.checked(dict(zip(splits.NAMES, (train, validation, test), strict=True)), len(self))
        for name, kept in self._separated(split).items():
            if len(kept) < len(split[name]):
                raise ValueError(
                    f"Samples {listed(np.setdiff1d(split[name], kept))} of {name} share data with a later "
                    "split, which would leak. Leave them out, or use shuffle_split()."
                )
        return self._set(split, self.split_groups())

    def shuffle_split(
        self,
        train_pct: float = 0.75,
        val_pct: float = 0.25,
        test_pct: float = 0.0,
        shuffle_files: bool | None = None,
        seed: int | None = None,
        *,
        stratify: Any = False,
        groups: Any = None,
        resplit: bool = False,
    ) -> Self:
        """Split by shares. Shares that add up to 1 use every sample.

        Args:
            shuffle_files: False splits in order; None is the kind's default.
            seed: None is the dataset's seed.
            stratify: True keeps the class shares in each split; or give a class for each sample.
            groups: a value for each sample; samples with the same one stay together.
            resplit: also pool a test split that came with the data, which otherwise stays held out.
        """
        held_out = None if resplit else self._given_test
        if held_out is not None and test_pct > 0:
            raise ValueError(
                f"test_pct={test_pct}, but the data came with a test split of {len(held_out)} samples, which "
                "stays held out. Share the rest between train and validation, or pass resplit=True."
            )
        pool = self._pool(held_out)
        counts = splits.counts_of_shares(len(pool), (train_pct, val_pct, test_pct))
        groups = self.split_groups() if groups is None else groups
        parts = self._deal(pool, counts, shuffle_files, seed, stratify, groups)
        return self._set_parts(parts[0], parts[1], parts[2] if held_out is None else held_out, groups)

    def kfold(
        self,
        n: int = 5,
        shuffle_files: bool | None = None,
        seed: int | None = None,
        *,
        stratify: Any = False,
        groups: Any = None,
        resplit: bool = False,
    ) -> list[Self]:
        """`n` datasets that share the data, each validating on another fold.

        A test split stays held out, and the groups of the present split stay whole.
        """
        if self.keep_order_because:
            raise ValueError(f"kfold is refused, because {self.keep_order_because}. Use shuffle_split().")
        held_out = None if resplit else self.test_indices
        pool = self._pool(held_out)
        if whole_number("n", n, 2) > len(pool):
            raise ValueError(f"n={n} folds of {len(pool)} samples would leave some empty. Lower n.")
        counts = [len(pool) // n + (fold < len(pool) % n) for fold in range(n)]
        groups = next((g for g in (groups, self._present_groups, self.split_groups()) if g is not None), None)
        folds = self._deal(pool, counts, shuffle_files, seed, stratify, groups)
        return [copy.copy(self)._set_parts(self._pool(held_out, f), f, held_out, groups) for f in folds]

    def _pool(self, *taken: Indices | None) -> Indices:
        free = np.ones(len(self), bool)
        for indices in taken:
            if indices is not None:
                free[indices] = False
        return np.flatnonzero(free)

    def _deal(
        self,
        pool: Indices,
        counts: list[int],
        shuffle: bool | None,
        seed: int | None,
        stratify: Any,
        groups: Any,
    ) -> list[Indices]:
        if self.keep_order_because and (shuffle or stratify is not False):
            option = "shuffle_files=True" if shuffle else "stratify"
            raise ValueError(f"{option} is refused, because {self.keep_order_because}. Leave it out.")
        if stratify is True and (stratify := self.split_classes()) is None:
            raise ValueError(
                "stratify=True needs labels, and this data has none. Pass a class for each sample."
            )
        shuffle = self.shuffles_by_default and not self.keep_order_because if shuffle is None else shuffle
        seed = self.seed if seed is None else whole_number("seed", seed, 0)
        return splits.deal(
            pool,
            counts,
            randomness.derive(seed, "split") if shuffle else None,
            None if stratify is False or stratify is None else splits.codes("stratify", stratify, len(self)),
            None if groups is None else splits.codes("groups", groups, len(self)),
        )

    def _separated(self, split: Mapping[str, Indices]) -> dict[str, Indices]:
        """Each split without what overlaps a later one: test keeps all, and train gives way."""
        kept: dict[str, Indices] = {}
        for name, indices in reversed(list(split.items())):
            for later in kept.values():
                if len(later) and (shared := self.overlapping(indices, later)).any():
                    indices = indices[~shared]
            kept[name] = indices
        return {name: kept[name] for name in split}

    def _set_parts(self, train: Indices, validation: Indices, test: Indices | None, groups: Any) -> Self:
        parts = zip(splits.NAMES, (train, validation, test), strict=True)
        split = self._separated({name: part for name, part in parts if part is not None and len(part)})
        for name, indices in split.items():
            if not len(indices):
                raise ValueError(
                    f"The {name} split would be empty: each of its samples shares data with a later split. "
                    "Raise its share."
                )
        return self._set(split, groups)

    def _set(self, split: Mapping[str, Indices], groups: Any) -> Self:
        if groups is not None:
            splits.require_whole_groups(split, groups, len(self))
        self._split, self._present_groups = split, groups
        self._changed()
        return self
