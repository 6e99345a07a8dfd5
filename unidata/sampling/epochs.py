"""A dataset's record of the epochs that its loaders have used, so that no two of them repeat one.

A loader's epochs must follow one another, or a checkpoint could not tell what comes next. So loaders cannot
take turns. Each new one starts after the epochs used so far. One that finds its next epoch taken moves to a
lane of its own: a range of epochs far beyond any that a run reaches.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from unidata.sampling.schedule import Shard

_LANE_LENGTH = 1 << 32


class Series(NamedTuple):
    """Loaders of one series would give the same batches in the same epoch."""

    split: str
    seed: int
    training: bool
    shard: Shard
    """Each rank counts for itself, so that nothing which one rank alone does with other loaders moves it."""


@dataclass
class UsedEpochs:
    """What the loaders of one series have used."""

    first_unused: int = 0
    """In the first lane."""
    last_lane: int = 0
    peeks: int = 0
    """How many passes in a row have only peeked."""
    running: set[int] = field(default_factory=set)
    """The epochs of the confirmed passes that are still open."""

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "running": set()}

    def has(self, epoch: int) -> bool:
        return epoch < self.first_unused

    def start_of_a_new_lane(self) -> int:
        return (self.last_lane + 1) * _LANE_LENGTH

    def add(self, epoch: int) -> None:
        lane = epoch // _LANE_LENGTH
        self.last_lane = max(self.last_lane, lane)
        if lane == 0:
            self.first_unused = max(self.first_unused, epoch + 1)


@dataclass
class EpochLedger:
    """The used epochs of each series of one dataset."""

    by_series: dict[Series, UsedEpochs] = field(default_factory=dict)
    splits_in_order: set[str] = field(default_factory=set)
    """Those for which a loader was made that does not shuffle."""

    def has_only_shuffled(self, split: str) -> bool:
        """Whether training loaders are all that this split's samples can have come from."""
        if not self.splits_in_order.isdisjoint([split, "all"]):
            return False
        return any(
            series.split == split and series.training and (used.first_unused or used.peeks or used.running)
            for series, used in self.by_series.items()
        )

    def used_by(self, series: Series) -> UsedEpochs:
        return self.by_series.setdefault(series, UsedEpochs())

    def first_epoch(self, series: Series) -> int:
        """That of a new loader, which starts after every epoch that its rank has used on any split."""
        alike = [
            used.first_unused
            for other, used in self.by_series.items()
            if (other.training, other.shard) == (series.training, series.shard)
        ]
        return max(alike, default=0)
