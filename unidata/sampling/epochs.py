"""A dataset's count of the epochs that its loaders have used, so that no two of them repeat one."""

from dataclasses import dataclass, field
from typing import NamedTuple

from unidata.sampling.schedule import Shard


class Series(NamedTuple):
    """Loaders of one series give the same batches in the same epoch, so they must take turns."""

    split: str
    seed: int
    training: bool
    shard: Shard
    """Each rank counts for itself, so that nothing which one rank alone does with other loaders moves it."""


@dataclass
class Count:
    """The first unused epoch of a series, and how many passes in a row have only peeked at it."""

    next_epoch: int = 0
    peeks: int = 0


@dataclass
class EpochLedger:
    """The count of each series of one dataset."""

    counts: dict[Series, Count] = field(default_factory=dict)

    def count_of(self, series: Series) -> Count:
        """The count for a new loader, which starts after every epoch that its rank has used on any split."""
        count = self.counts.setdefault(series, Count())
        for other, other_count in self.counts.items():
            if (other.training, other.shard) == (series.training, series.shard):
                count.next_epoch = max(count.next_epoch, other_count.next_epoch)
        return count
