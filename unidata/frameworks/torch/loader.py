"""A real `torch.utils.data.DataLoader` that runs our own loop for as long as its batch sampler is ours."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch.utils import data as stock

from unidata.frameworks.torch import devices
from unidata.frameworks.torch.parts import KeyBatchSampler, KeyedSubset, KeySampler, Stacked, collate
from unidata.frameworks.torch.workers import StockWorkers
from unidata.loading.loader import Loader, Plan
from unidata.loading.prefetch import Read, staged
from unidata.sampling import randomness
from unidata.sampling.schedule import Shard, Step


class TorchLoader[Batch = Any](Loader[Batch], stock.DataLoader[Batch]):
    """It takes the stock arguments, because Lightning calls the class again with some of them replaced."""

    dataset: KeyedSubset[Batch]

    @classmethod
    def of(cls, plan: Plan) -> "TorchLoader[Any]":
        dataset: KeyedSubset[Any] = KeyedSubset(plan)
        # The workers' global generators, which users' callables may use, are seeded from this one.
        first_epoch = plan.tracker.next_start().epoch
        seed = randomness.derive_key(plan.schedule.seed, "workers", first_epoch, plan.schedule.shard.rank)
        return cls(
            dataset,
            batch_sampler=KeyBatchSampler.of(dataset),
            collate_fn=collate,
            num_workers=plan.prefetch.num_workers,
            generator=torch.Generator().manual_seed(seed),
        )

    def __init__(self, dataset: KeyedSubset[Batch], **options: Any) -> None:
        if shard := _shard_from_trainer(options.get("batch_sampler")):
            dataset = KeyedSubset(_for_shard(dataset.plan, shard))
            options["batch_sampler"] = KeyBatchSampler.of(dataset)
        plan = dataset.plan
        stock.DataLoader.__init__(self, dataset, **options)
        self._delivery = devices.delivery(plan.device, self.pin_memory)
        Loader.__init__(
            self, plan.reader, plan.tracker, replace(plan.prefetch, num_workers=0), self._delivery
        )
        self._workers = StockWorkers()
        if isinstance(self.batch_sampler, KeyBatchSampler):
            # The stock class blanks these when given a batch sampler, and locks them. Training scripts read them.
            for name in ("sampler", "batch_size", "drop_last"):
                vars(self)[name] = getattr(self.batch_sampler, name)

    def __len__(self) -> int:
        return stock.DataLoader.__len__(self)

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        if not isinstance(self.batch_sampler, KeyBatchSampler) or not isinstance(self.sampler, KeySampler):
            return self._stock_pass()
        if self.collate_fn is collate and not self.num_workers:
            return super().__iter__()
        read: Read = self._reader.read
        if self.collate_fn is not collate:
            read = partial(_read_and_collate, self.dataset.reader.read, self.collate_fn)
        if self.num_workers:
            read_ahead = staged(partial(self._workers.read_ahead, read, self), self._delivery.stage)
        else:
            read_ahead = replace(self.dataset.plan.prefetch, threads=0).read_ahead(read, self._delivery.stage)
        return self._one_pass(read_ahead, self._delivery.finish)

    def _stock_pass(self) -> Iterator[Any]:
        """The stock loop, for a batch sampler that a trainer put in, as Lightning does to predict."""
        stage, finish = self._delivery.stage, self._delivery.finish
        for batch in stock.DataLoader.__iter__(self):
            yield finish(stage(batch)) if stage and finish else batch


def _shard_from_trainer(batch_sampler: object) -> Shard | None:
    """Lightning wraps our sampler in one that would shuffle again and repeat samples. We take only its rank."""
    if not isinstance(batch_sampler, KeyBatchSampler):
        return None
    sampler = batch_sampler.sampler
    if isinstance(sampler, stock.DistributedSampler) and not isinstance(sampler, KeySampler):
        return Shard(sampler.rank, sampler.num_replicas)
    return None


def _for_shard(plan: Plan, shard: Shard) -> Plan:
    schedule = replace(plan.schedule, shard=shard)
    return replace(plan, schedule=schedule, tracker=plan.tracker.on(schedule))


def _read_and_collate(read: Read, collate_fn: Callable[[Any], object], step: Step) -> object:
    return collate_fn(Stacked(read(step), len(step.items)))
