"""Reading several small steps in one call, where the call costs more than its samples do."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import batched, tee

import numpy as np

from unidata.loading import batches
from unidata.loading.prefetch import Read, ReadAhead
from unidata.sampling.schedule import Step


def read_joined(read_ahead: ReadAhead, read: Read, count: int, steps: Iterator[Step]) -> Generator[object]:
    """The batch of each step, cut from what `read_ahead` gives for `count` steps at a time."""
    groups_to_read, groups_to_cut = tee(batched(steps, count, strict=False))
    with closing(read_ahead(map(_joined, groups_to_read))) as results:
        for group in groups_to_cut:
            try:
                result = next(results)
            except Exception:
                # One by one, the error comes with its own batch, and names its samples.
                yield from map(read, group)
                raise
            start = 0
            for step in group:
                stop = start + len(step.items)
                yield batches.sample_of(result, slice(start, stop))
                start = stop


def _joined(steps: Sequence[Step]) -> Step:
    items = np.concatenate([step.items for step in steps])
    positions = np.concatenate([step.positions for step in steps])
    return steps[-1]._replace(items=items, positions=positions)
