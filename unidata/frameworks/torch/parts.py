"""The dataset, sampler and collate_fn of our loader. They also work in a stock loader, without ours.

Trainers rebuild loaders from those three parts. So the epoch travels in the sampler's keys, and the dataset
reads a whole batch of keys at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils import data as stock

from unidata.frameworks.torch.devices import to_tensors
from unidata.frameworks.torch.foreign import ForeignPasses, Key
from unidata.loading.batches import sample_of
from unidata.loading.loader import Plan
from unidata.loading.subset import Subset
from unidata.sampling.schedule import Step


class TorchSubset[Batch = Any](Subset[Batch], stock.Dataset[Batch]):
    def _random_epoch(self) -> int:
        return int(torch.randint(1 << 62, (), device="cpu"))

    def _to_tensors(self, sample: object) -> Any:
        return to_tensors(sample)


@dataclass
class Stacked(Sequence[Any]):
    """What `KeyedSubset` reads: a finished batch to our `collate`, and a sequence of samples to any other."""

    batch: object
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[one] for one in range(self.size)[row]]
        return to_tensors(sample_of(self.batch, range(self.size)[row]))


def collate(samples: Any) -> object:
    """Only converts, as the batch is stacked already."""
    return to_tensors(samples.batch) if isinstance(samples, Stacked) else stock.default_collate(samples)


class KeyedSubset[Batch = Any](TorchSubset[Batch]):
    """A loader's dataset. It carries the loader's plan through any rebuild."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.reader)
        self.plan = plan
        self.passes = ForeignPasses(plan)

    def __getitems__(self, items: Sequence[Any]) -> Sequence[Batch]:
        first = items[0]
        if not isinstance(first, Key):
            return super().__getitems__(items)
        step = Step(np.array(items), np.array([key.position for key in items]), first.epoch)
        return Stacked(self.passes.read(step, first.turn), len(items))

    def set_epoch(self, epoch: int) -> None:
        """Accelerate calls this where the sampler lies too deep for it, as after `skip_first_batches`."""
        self.passes.set_epoch(epoch)


class KeySampler(stock.Sampler[Key]):
    def __init__(self, dataset: KeyedSubset[Any]) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return self.dataset.plan.schedule.sample_count()

    def __iter__(self) -> Iterator[Key]:
        for keys in self.dataset.passes.batches_of_keys():
            yield from keys

    def set_epoch(self, epoch: int) -> None:
        self.dataset.passes.set_epoch(epoch)


class ShardedKeySampler(KeySampler, stock.DistributedSampler[Key]):  # type: ignore[misc]
    """Being a `DistributedSampler` tells Lightning not to shard it again."""

    def __init__(self, dataset: KeyedSubset[Any]) -> None:
        super().__init__(dataset)
        schedule = dataset.plan.schedule
        self.rank, self.num_replicas = schedule.shard
        self.shuffle = schedule.identity()["shuffle"]
        self.drop_last = schedule.drop_last


class KeyBatchSampler(stock.BatchSampler):
    """The schedule's own batches, whose last ones may be evened out over the ranks.

    A trainer may make one anew around another sampler. It is then a stock batch sampler.
    """

    @classmethod
    def of(cls, dataset: KeyedSubset[Any]) -> "KeyBatchSampler":
        schedule = dataset.plan.schedule
        sampler = ShardedKeySampler(dataset) if schedule.shard.world_size > 1 else KeySampler(dataset)
        return cls(sampler, schedule.batch_size, bool(schedule.drop_last))

    def __len__(self) -> int:
        if isinstance(self.sampler, KeySampler):
            return len(self.sampler.dataset.plan.schedule)
        return super().__len__()

    def __iter__(self) -> Iterator[list[Any]]:
        if isinstance(self.sampler, KeySampler):
            return self.sampler.dataset.passes.batches_of_keys()
        return super().__iter__()
