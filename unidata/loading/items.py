"""Reading any object with item access, one item at a time, for the general `DataLoader`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from unidata.loading.reader import StepReader
from unidata.loading.subset import Subset
from unidata.sampling.orders import Order
from unidata.sampling.schedule import Step
from unidata.support.memory_maps import SharedArray


class Indexable(Protocol):
    """A map-style dataset."""

    def __len__(self) -> int: ...
    def __getitem__(self, key: Any, /) -> Any: ...


class ItemReader(StepReader):
    """Reads a step's keys from `dataset`, and makes a batch of the samples with `collate`."""

    def __init__(
        self, dataset: Indexable, collate: Callable[[list[Any]], object] | None, order: Order | None
    ) -> None:
        """Only a subset may come without `collate`: it reads whole batches. `order` is that of the steps, if known."""
        self._source = SharedArray(dataset) if isinstance(dataset, np.ndarray) else dataset
        self._collate = collate
        self._order = order

    def read(self, step: Step) -> object:
        dataset = self._source.array if isinstance(self._source, SharedArray) else self._source
        if isinstance(dataset, Subset):
            step = step._replace(items=step.items.astype(np.int64, copy=False))
            reader = replace(dataset.reader, order=self._order)
            if self._collate is None:
                return reader.read(step)
            return self._collate(reader.samples(step))
        assert self._collate is not None
        return self._collate([_item(dataset, key) for key in step.items.tolist()])


def _item(dataset: Indexable, key: object) -> object:
    try:
        return dataset[key]
    except Exception as error:
        error.add_note(f"While reading sample {key!r}.")
        raise
