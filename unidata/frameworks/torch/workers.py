"""Reading ahead in torch's own worker processes, which send tensors back through shared memory."""

import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

from torch.utils import data as stock

from unidata.frameworks.torch.devices import to_tensors
from unidata.loading.prefetch import Read
from unidata.parallel.processes import keeps_workers
from unidata.sampling.schedule import Step

_SETTINGS = (
    "num_workers",
    "worker_init_fn",
    "multiprocessing_context",
    "generator",
    "timeout",
    "prefetch_factor",
)


class StockWorkers:
    """A stock loader whose keys are whole steps, kept between passes where starting workers is slow."""

    def __init__(self) -> None:
        # By process id, since a fork cannot use its parent's.
        self._idle: dict[int, stock.DataLoader[Any]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return StockWorkers, ()

    def read_ahead(
        self, read: Read, settings: stock.DataLoader[Any], steps: Iterator[Step]
    ) -> Generator[object]:
        """The steps' batches as tensors. `settings` is the loader whose worker options apply."""
        inner = self._idle.pop(os.getpid(), None)
        if inner is None:
            inner = _inner_loader(read, settings)
        assert isinstance(inner.sampler, _Steps)
        inner.sampler.steps = steps
        with suppress(GeneratorExit):  # the pass was left, and the workers are sound
            yield from inner
        if inner.persistent_workers:
            self._idle[os.getpid()] = inner


def _inner_loader(read: Read, settings: stock.DataLoader[Any]) -> stock.DataLoader[Any]:
    context = settings.multiprocessing_context
    keep = settings.persistent_workers or keeps_workers(context and context.get_start_method())
    options = {name: getattr(settings, name) for name in _SETTINGS}
    return stock.DataLoader(
        _Batches(read), None, sampler=_Steps(), collate_fn=to_tensors, persistent_workers=keep, **options
    )


class _Steps(stock.Sampler[Step]):
    steps: Iterator[Step]

    def __iter__(self) -> Iterator[Step]:
        return self.steps


class _Batches(stock.Dataset[Any]):
    def __init__(self, read: Read) -> None:
        self._read = read

    def __getitem__(self, step: Step) -> object:
        return self._read(step)
