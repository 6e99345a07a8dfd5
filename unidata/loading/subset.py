"""One split of a dataset, readable by the sample, for other people's loaders."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unidata.loading.reader import Reader
from unidata.sampling.schedule import Step
from unidata.support.types import Indices


class Subset[Batch = Any]:
    """A map-style dataset. A sample has the fields of a batch, without the batch axis.

    This one gives NumPy. Each framework's subset derives from it and from that framework's `Dataset`.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    @property
    def indices(self) -> Indices:
        """Each sample's index in the whole dataset."""
        return self.reader.indices

    def __len__(self) -> int:
        return len(self.reader.indices)

    def __getitem__(self, item: int) -> Batch:
        return self.__getitems__([item])[0]

    def __getitems__(self, items: Sequence[int]) -> Sequence[Batch]:
        # Nobody tells us the epoch here, so a random one stands in for it.
        epoch = self._random_epoch() if self.reader.training else 0
        step = Step(np.asarray(items), np.arange(len(items)), epoch)
        return [self._to_tensors(sample) for sample in self.reader.samples(step)]

    def __iter__(self) -> Iterator[Batch]:
        return (self[item] for item in range(len(self)))

    def _random_epoch(self) -> int:
        """A number from the framework's global generator, which its stock loader seeds in each worker."""
        return int(np.random.randint(1 << 62, dtype=np.int64))

    def _to_tensors(self, sample: object) -> Any:
        return sample
