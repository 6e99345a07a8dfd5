"""What a dataset that `select` or `concat` made remembers of its parents."""

from dataclasses import dataclass

import numpy as np

from unidata.sampling import randomness
from unidata.sampling.orders import Interleaved, Order, random_order
from unidata.splits.groups import Grouping
from unidata.support.types import Array, Indices


@dataclass(frozen=True, eq=False)
class Mix:
    """The fixed proportions in which a training epoch holds the parts of a concatenation."""

    part_of_sample: Indices
    shares: Array
    """One for each part. They add up to 1."""

    def take(self, indices: Indices) -> "Mix":
        """The mix of a selection. Parts of which nothing is left give up their share."""
        part_of_sample = self.part_of_sample[indices]
        is_left = np.bincount(part_of_sample, minlength=len(self.shares)) > 0
        shares = np.where(is_left, self.shares, 0)
        return Mix(part_of_sample, shares / (shares.sum() or 1))

    def order(self, indices: Indices, seed: int, length: int, weights: Array | None) -> Order:
        """An epoch of about `length` from `indices`. Each part is shuffled, or follows `weights`, by itself."""
        part_of_item = self.part_of_sample[indices]
        borders = np.round(np.cumsum([0, *self.shares]) * length).astype(np.int64)
        orders, members = [], []
        for part in np.flatnonzero(self.shares).tolist():
            items = np.flatnonzero(part_of_item == part)
            if not len(items):
                raise ValueError(
                    f"Part {part} of the concatenation has a share of {self.shares[part]:.3g}, but no sample in "
                    "this split. Split each part before concat(), or give it a share of 0."
                )
            count = max(int(borders[part + 1] - borders[part]), 1)
            part_seed = randomness.derive_key(seed, "part", part)
            orders.append(
                random_order(len(items), part_seed, count, None if weights is None else weights[items])
            )
            members.append(items)
        if not orders:
            raise ValueError(
                "Every selected sample is from a part whose share is 0, so there is nothing to train on."
            )
        return Interleaved(orders, members)


@dataclass(frozen=True, eq=False)
class Lineage:
    origins: Indices
    """`[samples, 2]`: a number for the dataset as it was opened, and the sample's index there."""
    groups: Grouping | None = None
    """The own groups of concatenated datasets, joined by name."""
    mix: Mix | None = None

    @classmethod
    def of_opened(cls, origin: int, size: int) -> "Lineage":
        return cls(np.stack([np.full(size, origin), np.arange(size)], axis=1))

    def take(self, indices: Indices) -> "Lineage":
        groups = None if self.groups is None else self.groups.take(indices)
        mix = None if self.mix is None else self.mix.take(indices)
        return Lineage(self.origins[indices], groups, mix)
