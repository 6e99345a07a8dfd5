"""Reading several small steps in one call, where the call costs more than its samples do."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import accumulate, batched, pairwise, starmap, tee

import numpy as np

from unidata.loading import batches
from unidata.loading.prefetch import Read, ReadAhead
from unidata.sampling.schedule import Step
from unidata.support.types import Tensor

type Cut = Callable[[Tensor, Sequence[slice]], Iterable[object]]
"""Turns a field into a piece for each run of its rows, as the caller gets it. The runs cover it in order."""


def views_of(field: Tensor, runs: Sequence[slice]) -> Iterator[Tensor]:
    """The `Cut` that converts nothing."""
    return map(field.__getitem__, runs)


def read_joined(
    read_ahead: ReadAhead, read: Read, count: int, cut: Cut, steps: Iterator[Step]
) -> Generator[object]:
    """The converted batch of each step, cut from what `read_ahead` gives for `count` steps at a time."""
    groups_to_read, groups_to_cut = tee(batched(steps, count, strict=False))
    with closing(read_ahead(map(_joined, groups_to_read))) as results:
        for group in groups_to_cut:
            try:
                result = next(results)
            except Exception:
                # One by one, the error comes with its own batch, and names its samples.
                for step in group:
                    yield from _pieces(read(step), [slice(0, len(step.items))], cut)
                raise
            borders = accumulate((len(step.items) for step in group), initial=0)
            yield from _pieces(result, list(starmap(slice, pairwise(borders))), cut)


def _joined(steps: Sequence[Step]) -> Step:
    items = np.concatenate([step.items for step in steps])
    positions = np.concatenate([step.positions for step in steps])
    return steps[-1]._replace(items=items, positions=positions)


def _pieces(batch: Tensor, runs: Sequence[slice], cut: Cut) -> Iterable[object]:
    """A batch for each run of rows. The structure is walked once for all of them."""
    if isinstance(batch, tuple | dict) and batch:
        fields = batch.values() if isinstance(batch, dict) else batch
        by_run = zip(*(_pieces(field, runs, cut) for field in fields), strict=True)
        return map(batches.maker_like(batch), by_run)
    if isinstance(batch, tuple | dict):
        return (batches.sample_of(batch, run) for run in runs)
    return cut(batch, runs)
