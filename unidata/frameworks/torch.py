"""PyTorch: a real `DataLoader` whose dataset, sampler and collate_fn also work without it.

Trainers rebuild loaders from those three parts, so the epoch travels in the sampler's keys.
"""

import copy
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils import data as stock

from unidata import batches, randomness, subset
from unidata.aliases import Array
from unidata.loading import DataLoader, Resumable
from unidata.lookahead import Lookahead
from unidata.sampling import Step


class Key(int):
    """An item that knows its place. `turn` counts a rank's batches, if the loader is sharded."""

    position: int
    epoch: int
    turn: int | None


@dataclass
class Stacked(Sequence[Any]):
    """What `__getitems__` gives: a finished batch to `Collate`, and its samples to any other."""

    batch: Any
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, row: Any) -> Any:
        if isinstance(rows := range(self.size)[row], range):
            return [self[one] for one in rows]
        return batches.to_tensors(torch.from_numpy, batches.sample_of(self.batch, rows))


class Subset(subset.Subset, stock.Dataset[Any]):
    lookahead: Lookahead | None = None
    _last_turn = (-1, 0)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "lookahead": None}

    def __getitems__(self, items: Sequence[Any]) -> Any:
        if not isinstance(first := items[0], Key):
            return super().__getitems__(items)
        worker = stock.get_worker_info()
        if first.turn is not None:
            (epoch, turn), self._last_turn = self._last_turn, (first.epoch, first.turn)
            if epoch == first.epoch and first.turn - turn >= 2 * (worker.num_workers if worker else 1):
                raise ValueError(
                    "This loader has a rank and world_size, and something shards it again, which would lose "
                    "data. Accelerate does so: give prepare() a loader without them."
                )
        step = Step(np.array(items), np.array([key.position for key in items]), first.epoch)
        return Stacked(
            (self.lookahead.read if self.lookahead and not worker else self.read)(step), len(items)
        )

    def _draw_epoch(self) -> int:
        return int(torch.randint(1 << 62, (), device="cpu"))

    def _convert(self, sample: Any) -> Any:
        return batches.to_tensors(torch.from_numpy, sample)


@dataclass(eq=False)
class Collate:
    """Only converts. It also carries our settings through a rebuild that keeps just the stock arguments."""

    source: DataLoader
    device: Any

    def __call__(self, read: Any) -> Any:
        if isinstance(read, Stacked):
            return batches.to_tensors(torch.from_numpy, read.batch)
        return stock.default_collate(read)


class KeySampler(stock.Sampler[Key]):
    def __init__(self, source: DataLoader) -> None:
        self.source, self.schedule = source, source.schedule

    def __len__(self) -> int:
        return self.schedule.extent()[1]

    def __iter__(self) -> Iterator[Key]:
        for keys in self.batches():
            yield from keys

    def batches(self) -> Iterator[list[Key]]:
        dataset, sharded = self.source.dataset, self.schedule.world_size > 1
        lookahead = dataset.lookahead = Lookahead(dataset.read, self.schedule.order, self.source.threads)
        dataset._last_turn = Subset._last_turn
        try:
            for turn, (items, positions, epoch) in enumerate(self.schedule.steps(self.schedule.begin())):
                keys = list(map(Key, items.tolist()))
                for key, position in zip(keys, positions.tolist(), strict=True):
                    key.position, key.epoch, key.turn = position, epoch, turn if sharded else None
                yield keys
        finally:  # also after a break, which drops this generator
            dataset.lookahead = None
            lookahead.close()

    def set_epoch(self, epoch: int) -> None:
        self.schedule.set_epoch(epoch)


class ShardedKeySampler(KeySampler, stock.DistributedSampler[Key]):
    """Being a `DistributedSampler` tells Lightning not to shard it again."""

    def __init__(self, source: DataLoader) -> None:
        super().__init__(source)
        self.dataset, self.rank, self.num_replicas = (
            source.dataset,
            self.schedule.rank,
            self.schedule.world_size,
        )
        self.shuffle, self.drop_last = self.schedule.order.shuffle, self.schedule.drop_last


class KeyBatchSampler(stock.BatchSampler):
    """The schedule's own batches, whose last ones may be evened out over the ranks."""

    sampler: Any

    @classmethod
    def of(cls, source: DataLoader) -> "KeyBatchSampler":
        sampler: Any = (ShardedKeySampler if source.schedule.world_size > 1 else KeySampler)(source)
        return cls(sampler, source.schedule.batch_size, source.schedule.drop_last)

    def __len__(self) -> int:
        return len(self.sampler.schedule) if isinstance(self.sampler, KeySampler) else super().__len__()

    def __iter__(self) -> Iterator[list[Any]]:
        return self.sampler.batches() if isinstance(self.sampler, KeySampler) else super().__iter__()


class Loader(Resumable, stock.DataLoader[Any]):
    def __init__(self, dataset: Subset, *, origin: Collate | None = None, **kwargs: Any) -> None:
        origin = origin or kwargs["collate_fn"]
        source = origin.source
        sampler = getattr(kwargs.get("batch_sampler"), "sampler", None)
        if isinstance(sampler, stock.DistributedSampler) and not isinstance(sampler, KeySampler):
            # Lightning has wrapped our sampler in one that would shuffle again and repeat samples. Take its rank.
            source = copy.copy(source)
            source.schedule = source.schedule.sharded(sampler.rank, sampler.num_replicas)
            if isinstance(kwargs["batch_sampler"], KeyBatchSampler):
                kwargs["batch_sampler"] = KeyBatchSampler.of(source)
        super().__init__(dataset, **kwargs)
        self.origin, self.source, self.schedule, self.device = origin, source, source.schedule, origin.device
        if isinstance(self.batch_sampler, KeyBatchSampler):
            # The stock class blanks these when given a batch sampler, but training scripts read them.
            vars(self).update(
                {name: getattr(self.batch_sampler, name) for name in ("sampler", "batch_size", "drop_last")}
            )

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        scheduled = isinstance(self.batch_sampler, KeyBatchSampler) and isinstance(self.sampler, KeySampler)
        own = scheduled and not self.num_workers and not self.pin_memory and self.collate_fn is self.origin
        convert = torch.from_numpy if self.device is None else _Mover(torch.device(self.device))
        remote = self.device is not None and torch.device(self.device).type != "cpu"
        with closing(self.source.batches(unscaled=remote) if own else self._stock_pass(scheduled)) as results:
            for batch in results:
                if own:
                    yield batches.to_tensors(convert, batch)
                else:
                    yield batch if self.device is None else batches.map_leaves(convert, batch, torch.Tensor)

    def _stock_pass(self, scheduled: bool) -> Generator[Any, None, None]:
        cursor = None
        for batch in super().__iter__():
            if scheduled:
                cursor = cursor or self.schedule.cursor
                self.schedule.advance(cursor)
            yield batch


class _Mover:
    """On CUDA, copies from pinned memory on a stream of its own, so that the copy overlaps queued work."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.stream = torch.cuda.Stream(device) if device.type == "cuda" else None

    def __call__(self, value: Any) -> torch.Tensor:
        tensor = torch.as_tensor(value, device="cpu")
        if self.stream is None:
            return tensor.to(self.device)
        with torch.cuda.stream(self.stream):
            moved = tensor.pin_memory().to(self.device, non_blocking=True)
        current = torch.cuda.current_stream(self.device)
        current.wait_stream(self.stream)
        moved.record_stream(current)
        return moved


def wrap(loader: DataLoader, device: Any) -> Loader:
    schedule = loader.schedule
    if device is not None:
        try:
            torch.empty(0, device=device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"device={device!r} cannot be used ({error}). Choose another.") from None
    # Workers' global generators, which users' callables draw from, are seeded from this one.
    seed = randomness.derive(schedule.order.seed, "workers", schedule.cursor.epoch, schedule.rank)
    return Loader(
        loader.dataset,
        batch_sampler=KeyBatchSampler.of(loader),
        collate_fn=Collate(loader, device),
        num_workers=loader.num_workers,
        generator=torch.Generator().manual_seed(seed),
    )


tensor = torch.from_numpy


def to_numpy(value: torch.Tensor) -> Array:
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def placement(value: torch.Tensor) -> Any:
    return value.device, torch.float64 if value.dtype == torch.float64 else torch.float32


def like(array: Array, value: torch.Tensor) -> torch.Tensor:
    device, dtype = placement(value)
    with torch.inference_mode(False):  # it may be kept, and used with gradients later
        return torch.tensor(array, dtype=dtype, device=device)
