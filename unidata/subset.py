"""One split of a dataset, readable by the batch or, for other people's loaders, by the sample."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unidata import batches, randomness
from unidata.aliases import Indices
from unidata.context import Context
from unidata.errors import listed
from unidata.sampling import Step

if TYPE_CHECKING:
    from unidata.dataset import BaseDataset


class Subset:
    """A map-style dataset of NumPy samples. Each framework's subset derives from it."""

    def __init__(
        self, data: "BaseDataset", indices: Indices, training: bool, seed: int, with_ids: bool = False
    ) -> None:
        self.data = data
        self.indices = indices
        self.training = training
        self.seed = seed
        self.with_ids = with_ids

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, item: int) -> Any:
        return self.__getitems__([item])[0]

    def __getitems__(self, items: Sequence[Any]) -> Any:
        # Nobody tells us the epoch here, so one drawn by the framework stands in for it.
        step = Step(np.asarray(items), np.arange(len(items)), self._draw_epoch() if self.training else 0)
        return [self._convert(sample) for sample in self.samples(step)]

    def read(self, step: Step, unscaled: bool = False) -> Any:
        """The step's batch, as NumPy arrays."""
        indices = self.indices.take(step.items)
        if self.training:
            key, counters = randomness.derive(self.seed, "training", step.epoch), step.positions
        else:
            key, counters = self.seed, indices
        context = Context(self.training, key, counters, self.data.buffers)
        context.unscaled = unscaled
        try:
            batch = self.data.read(indices.copy(), context)
        except Exception as error:
            error.add_note(f"While reading samples {listed(indices, 8)} of {self.data.dataset_name!r}.")
            raise
        return batches.with_ids(batch, indices) if self.with_ids else batch

    def samples(self, step: Step) -> list[Any]:
        """The step's samples, which may differ in shape."""
        rows = range(len(step.items))
        try:
            batch = self.read(step)
        except batches.UnevenBatchError:
            singles = (Step(step.items[r : r + 1], step.positions[r : r + 1], step.epoch) for r in rows)
            return [batches.sample_of(self.read(single), 0) for single in singles]
        return [batches.sample_of(batch, row) for row in rows]

    def _draw_epoch(self) -> int:
        return int(np.random.randint(1 << 62, dtype=np.int64))

    def _convert(self, sample: Any) -> Any:
        return sample
