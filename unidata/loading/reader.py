"""From a step to its NumPy batch. Every loader, subset, Ray task and figure gets its batches here."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from unidata.loading import batches, unscaled
from unidata.loading.buffers import BufferPool
from unidata.loading.context import Context
from unidata.sampling import randomness
from unidata.sampling.orders import Order
from unidata.sampling.schedule import Step
from unidata.support.messages import listed
from unidata.support.types import Indices

type Transform = Callable[[Any, Context], object]
"""A user's step on the NumPy batch."""


class Readable(Protocol):
    """What a reader needs of a dataset."""

    @property
    def dataset_name(self) -> str: ...

    def read(self, indices: Indices, context: Context) -> object: ...


class StepReader(ABC):
    """What a loader needs: a batch for each step."""

    steps_per_read: int = 1
    """How many steps are worth reading in one call."""

    @abstractmethod
    def read(self, step: Step) -> object: ...

    def for_device(self) -> "StepReader":
        """The reader to use if the batches go on to a device."""
        return self


@dataclass(frozen=True, eq=False)
class Reader(StepReader):
    """Reads the samples of one split. A step's items are places in `indices`."""

    data: Readable
    """A copy of the dataset, which later changes do not reach."""
    indices: Indices
    training: bool
    seed: int
    buffers: BufferPool
    with_ids: bool = False
    transform: Transform | None = None
    unscaled: bool = False
    order: Order | None = None
    """The one that the steps follow, if it is known."""
    parts: Indices | None = None
    """Which part of its sample each of `indices` is, if samples have several."""
    steps_per_read: int = 1

    def read(self, step: Step) -> object:
        indices = self.indices.take(step.items)
        if self.training:
            key = randomness.derive_key(self.seed, "training", step.epoch)
            index_at = partial(self._index_at, step.epoch)
            context = Context(True, key, step.positions, self.buffers, self.unscaled, index_at)
        else:
            parts = None if self.parts is None else self.parts.take(step.items)
            context = Context(False, self.seed, indices, self.buffers, self.unscaled, parts=parts)
        try:
            batch = self.data.read(indices.copy(), context)
            if self.transform is not None:
                batch = self._transformed(batch, context, self.transform)
        except Exception as error:
            error.add_note(f"While reading samples {listed(indices, 8)} of {self.data.dataset_name!r}.")
            raise
        return batches.with_ids(batch, indices) if self.with_ids else batch

    def samples(self, step: Step) -> list[Any]:
        """The step's samples one by one. They may differ in shape."""
        rows = range(len(step.items))
        try:
            batch = self.read(step)
        except batches.UnevenBatchError:
            singles = [Step(step.items[[row]], step.positions[[row]], step.epoch) for row in rows]
            return [batches.sample_of(self.read(single), 0) for single in singles]
        return [batches.sample_of(batch, row) for row in rows]

    def for_device(self) -> "Reader":
        return replace(self, unscaled=self.transform is None and unscaled.is_marked(self.data.read))

    def _index_at(self, epoch: int, position: int) -> int | None:
        """The sample at a position. Under another's sampler that is unknown, so a random one stands in."""
        if self.order is None:
            number = randomness.uniform(
                randomness.derive_key(self.seed, "partner", epoch), np.array([position])
            )
            return int(self.indices[int(number[0] * len(self.indices))])
        if position >= self.order.length:
            return None
        (item,) = self.order.items(epoch, position, position + 1)
        return int(self.indices[item])

    @staticmethod
    def _transformed(batch: object, context: Context, transform: Transform) -> object:
        result = transform(batch, context)
        if result is None:
            raise TypeError(f"transform={transform!r} returned None. Return the batch.")
        return result
