"""PyTorch: a real `DataLoader` whose dataset, sampler and collate_fn also work without it.

Trainers rebuild loaders from those three parts, so the epoch travels in the sampler's keys.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import data as stock

from unidata import batches, randomness, subset
from unidata.aliases import Array
from unidata.loading import DataLoader, Resumable
from unidata.sampling import Schedule, Step


class Key(NamedTuple):
    item: int
    position: int
    epoch: int


@dataclass
class Stacked(Sequence[Any]):
    """What `__getitems__` gives: a finished batch to our `collate`, and its samples to any other."""

    batch: Any
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, row: Any) -> Any:
        if isinstance(rows := range(self.size)[row], range):
            return [self[one] for one in rows]
        return batches.to_tensors(torch.from_numpy, batches.sample_of(self.batch, rows))


class Subset(subset.Subset, stock.Dataset[Any]):
    def __getitems__(self, items: Sequence[Any]) -> Any:
        if not isinstance(items[0], Key):
            return super().__getitems__(items)
        items, positions, epochs = zip(*items, strict=True)
        return Stacked(self.read(Step(np.array(items), np.array(positions), epochs[0])), len(items))

    def _draw_epoch(self) -> int:
        return int(torch.randint(1 << 62, (), device="cpu"))

    def _convert(self, sample: Any) -> Any:
        return batches.to_tensors(torch.from_numpy, sample)


def collate(read: Any) -> Any:
    if isinstance(read, Stacked):
        return batches.to_tensors(torch.from_numpy, read.batch)
    return stock.default_collate(read)


class KeySampler(stock.Sampler[Key]):
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def __len__(self) -> int:
        return self.schedule.extent()[1]

    def __iter__(self) -> Iterator[Key]:
        for keys in self.batches():
            yield from keys

    def batches(self) -> Iterator[list[Key]]:
        for items, positions, epoch in self.schedule.steps(self.schedule.begin()):
            yield [Key(*pair, epoch) for pair in zip(items.tolist(), positions.tolist(), strict=True)]

    def set_epoch(self, epoch: int) -> None:
        self.schedule.set_epoch(epoch)


class KeyBatchSampler(stock.BatchSampler):
    """The schedule's own batches, whose last ones may be evened out over the ranks."""

    sampler: Any

    def __len__(self) -> int:
        return len(self.sampler.schedule) if isinstance(self.sampler, KeySampler) else super().__len__()

    def __iter__(self) -> Iterator[list[Any]]:
        return self.sampler.batches() if isinstance(self.sampler, KeySampler) else super().__iter__()


class Loader(Resumable, stock.DataLoader[Any]):
    def __init__(self, dataset: Subset, *, source: DataLoader, **kwargs: Any) -> None:
        super().__init__(dataset, **kwargs)
        self.source = source
        self.schedule = source.schedule
        if isinstance(self.batch_sampler, KeyBatchSampler):
            # The stock class blanks these when given a batch sampler, but training scripts read them.
            vars(self).update(vars(self.batch_sampler))

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        scheduled = isinstance(self.batch_sampler, KeyBatchSampler) and isinstance(self.sampler, KeySampler)
        if scheduled and not self.num_workers and not self.pin_memory and self.collate_fn is collate:
            with closing(iter(self.source)) as arrays:
                for batch in arrays:
                    yield batches.to_tensors(torch.from_numpy, batch)
            return
        cursor = None
        for batch in super().__iter__():
            if scheduled:
                cursor = cursor or self.schedule.cursor
                self.schedule.advance(cursor)
            yield batch


def wrap(loader: DataLoader) -> Loader:
    schedule = loader.schedule
    # Workers' global generators, which users' callables draw from, are seeded from this one.
    seed = randomness.derive(schedule.order.seed, "workers", schedule.cursor.epoch, schedule.rank)
    return Loader(
        loader.dataset,
        source=loader,
        batch_sampler=KeyBatchSampler(KeySampler(schedule), schedule.batch_size, schedule.drop_last),  # type: ignore[arg-type]
        collate_fn=collate,
        num_workers=loader.num_workers,
        generator=torch.Generator().manual_seed(seed),
    )


def to_numpy(value: torch.Tensor) -> Array:
    return value.numpy(force=True)


def placement(value: torch.Tensor) -> Any:
    return value.device, torch.float64 if value.dtype == torch.float64 else torch.float32


def like(array: Array, value: torch.Tensor) -> torch.Tensor:
    device, dtype = placement(value)
    with torch.inference_mode(False):  # it may be kept, and used with gradients later
        return torch.tensor(array, dtype=dtype, device=device)
