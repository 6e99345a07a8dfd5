"""From the arguments of `BaseDataset.loader` to the `Plan` that a framework builds its loader from."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from unidata import frameworks
from unidata.loading.buffers import BufferPool
from unidata.loading.loader import Plan
from unidata.loading.prefetch import Prefetch
from unidata.loading.reader import Readable, Reader, Transform
from unidata.sampling.epochs import EpochLedger, Series
from unidata.sampling.lanes import LaneSchedule, Local
from unidata.sampling.orders import InOrder, Order, random_order
from unidata.sampling.schedule import OrderSchedule, Shard
from unidata.sampling.tracker import Tracker
from unidata.splits.names import split_named
from unidata.support.arguments import one_of, whole_number
from unidata.support.types import Array, Indices

type OrderName = Literal["global", "local"]


class Loadable(Readable, Protocol):
    """What planning needs of a dataset."""

    def __len__(self) -> int: ...
    def required_indices(self, split: str) -> Indices: ...
    def served(self, indices: Indices) -> Indices: ...
    def trained_on(self, indices: Indices) -> Indices: ...
    def sample_parts(self, indices: Indices) -> Indices | None: ...
    def training_order(self, indices: Indices, seed: int, weights: Array | None) -> Order: ...
    def sample_shards(self) -> Indices | None: ...
    @property
    def default_order(self) -> OrderName: ...
    @property
    def mixes_pairs(self) -> bool: ...
    @property
    def samples_per_read(self) -> int: ...


class _Served(NamedTuple):
    indices: Indices
    """A sample with several parts comes once for each."""
    parts: Indices | None


@dataclass(frozen=True)
class Planner:
    """Makes the plans of one state of a dataset. They share its snapshot and its recycled memory."""

    data: Loadable
    """A copy of the dataset, which later changes do not reach."""
    seed: int
    batch_size: int
    ledger: EpochLedger
    buffers: BufferPool = field(default_factory=BufferPool)

    def plan(
        self,
        split: str,
        *,
        batch_size: int | None = None,
        training: bool | None = None,
        shuffle: bool | None = None,
        order: OrderName | None = None,
        drop_last: bool = False,
        seed: int | None = None,
        epoch: int | None = None,
        weights: ArrayLike | None = None,
        threads: int | None = None,
        num_workers: int = 0,
        rank: int = 0,
        world_size: int = 1,
        device: object = None,
        with_ids: bool = False,
        transform: Transform | None = None,
    ) -> Plan:
        """The arguments are those of `BaseDataset.loader`."""
        if transform is not None and not callable(transform):
            raise TypeError(f"transform={transform!r} is not valid: give a function of (batch, context).")
        if weights is not None and shuffle is False:
            raise ValueError("weights pick samples at random, so they cannot go with shuffle=False.")
        one_of("order", order, (None, "global", "local"))
        indices = self.data.required_indices(split)
        split = split_named(split) or split
        training = split == "train" if training is None else bool(training)
        shuffles_by_default = training or weights is not None
        shuffle = shuffles_by_default if shuffle is None else bool(shuffle)
        seed = self.seed if seed is None else whole_number("seed", seed, 0)
        batch_size = self.batch_size if batch_size is None else whole_number("batch_size", batch_size)
        shard = Shard.checked(rank, world_size)

        served, parts = self._served(indices, training)
        served_weights = None if weights is None else self._weights_of_served(weights, indices, served)
        sequence: Order = InOrder(len(served))
        if shuffle:
            sequence = self._shuffled(
                served, seed, served_weights, training, order or self.data.default_order
            )
        else:
            self.ledger.splits_in_order.add(split)
        schedule_class = LaneSchedule if isinstance(sequence, Local) else OrderSchedule
        schedule = schedule_class(sequence, seed, batch_size, drop_last, shard, training, served)
        series = Series(split, seed, training, shard)
        tracker = Tracker(schedule)
        if schedule.varies_by_epoch:
            tracker = Tracker(schedule, self.ledger.used_by(series), self.ledger.first_epoch(series))
        if epoch is not None:
            tracker.set_epoch(epoch)
        return Plan(
            reader=Reader(
                self.data,
                served,
                training,
                seed,
                self.buffers,
                with_ids,
                transform,
                order=sequence,
                parts=parts,
                steps_per_read=1 if transform else max(self._samples_per_read() // batch_size, 1),
            ),
            schedule=schedule,
            tracker=tracker,
            prefetch=Prefetch(threads, num_workers, start_worker=frameworks.start_worker),
            device=device,
        )

    def reader(self, split: str) -> Reader:
        """The reader of a split's subset."""
        served, parts = self._served(self.data.required_indices(split), split == "train")
        return Reader(self.data, served, split == "train", self.seed, self.buffers, parts=parts)

    def _samples_per_read(self) -> int:
        """A subclass with a `read` of its own may rely on getting one batch, unless it says otherwise."""
        definitions = (vars(own) for own in (self.data, *type(self.data).__mro__))
        latest = next(names for names in definitions if "read" in names or "samples_per_read" in names)
        return self.data.samples_per_read if "samples_per_read" in latest else 1

    def _shuffled(
        self, served: Indices, seed: int, weights: Array | None, training: bool, name: OrderName
    ) -> Order:
        if training:
            order = self.data.training_order(served, seed, weights)
        else:
            order = random_order(len(served), seed, len(served), weights)
        if name == "global":
            return order
        shards = self.data.sample_shards()
        return Local(
            order, served if shards is None else shards[served], seed, training and self.data.mixes_pairs
        )

    def _served(self, indices: Indices, training: bool) -> _Served:
        served = self.data.served(indices)
        if training:
            return _Served(np.ascontiguousarray(self.data.trained_on(served)), None)
        counts = self.data.sample_parts(served)
        if counts is None:
            return _Served(np.ascontiguousarray(served), None)
        first_places = np.cumsum(counts) - counts
        return _Served(served.repeat(counts), np.arange(counts.sum()) - first_places.repeat(counts))

    def _weights_of_served(self, weights: ArrayLike, indices: Indices, served: Indices) -> Array:
        given = np.asarray(frameworks.to_numpy(weights), np.float64)
        if given.shape == (len(self.data),):
            return given[served]
        if given.shape != indices.shape:
            raise ValueError(
                f"weights needs one number for each of the dataset's {len(self.data)} samples, or of the "
                f"split's {len(indices)}, not shape {given.shape}."
            )
        of_all = np.zeros(len(self.data))
        of_all[indices] = given
        return of_all[served]
