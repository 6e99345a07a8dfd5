"""Picking rows where their order counts: the support before the query, or every remaining row once.

These kernels count rows from the first of each task. Their callers make sure that each task can give an episode.
"""

import numpy as np

from unidata.plugin import Array, Indices, kernel
from unidata_episodes.reading.picking import distinct, support_pool

PADDING = -1


@kernel
def in_time(sizes: Indices, shots: int, queries: int, is_training: bool, numbers: Array) -> Indices:
    """`[episodes, shots + queries]`: rows in their order. They are random ones in training, and else the first.

    `numbers` are random, and have the shape of the result.
    """
    rows = np.empty((len(sizes), shots + queries), np.int64)
    for episode, size in enumerate(sizes):
        count = min(size, shots + queries)
        picks = _picked(size, numbers[episode, :count], is_training)
        picks.sort()
        border = support_pool(count, shots, queries, 1)
        _stretch(picks[:border], rows[episode, :shots])
        _stretch(picks[border:], rows[episode, shots:])
    return rows


@kernel
def padded(
    stage_sizes: Indices, parts: Indices, shots: int, is_ordered: bool, is_training: bool, numbers: Array
) -> Indices:
    """`[episodes, shots + width]`: a support, and then some of the remaining rows, followed by `PADDING`.

    Args:
        stage_sizes: `[episodes, 1 or 2]`. With two stages, the remaining rows are those of the second.
        parts: outside training, which stretch of `width` remaining rows each episode has. In training they are random.
        numbers: random, with the shape of the result. All parts of a task must have the same ones.
    """
    width = numbers.shape[1] - shots
    rows = np.full(numbers.shape, PADDING)
    has_two_stages = stage_sizes.shape[1] == 2
    for episode in range(len(stage_sizes)):
        size, own = stage_sizes[episode, 0], numbers[episode]
        pool = min(shots, size if has_two_stages else size - 1)
        first = parts[episode] * width
        if has_two_stages:
            support = _picked(size, own[:pool], is_training or not is_ordered)
            remaining = stage_sizes[episode, 1]
            query = (
                size
                + first
                + _picked(remaining, own[shots : shots + min(remaining - first, width)], is_training)
            )
        elif is_training:
            picks = _picked(size, own[: min(size, pool + width)], True)
            if is_ordered:
                picks.sort()
            support, query = picks[:pool], picks[pool:]
        else:
            support = _picked(size, own[:pool], not is_ordered)
            query = _others(np.sort(support), first, min(size - pool - first, width))
        if is_ordered:
            support.sort()
            query.sort()
        _stretch(support, rows[episode, :shots])
        rows[episode, shots : shots + len(query)] = query
    return rows


@kernel
def _picked(size: int, numbers: Array, at_random: bool) -> Indices:
    """A different row for each of the numbers: random ones, or the first."""
    return distinct(size, 0, 0, numbers) if at_random else np.arange(len(numbers))


@kernel
def _others(taken: Indices, first: int, count: int) -> Indices:
    """`count` rows of those that are not in the sorted `taken`, from the one with the rank `first` on."""
    rows = np.empty(count, np.int64)
    skipped = 0
    for place in range(count):
        while skipped < len(taken) and taken[skipped] <= first + place + skipped:
            skipped += 1
        rows[place] = first + place + skipped
    return rows


@kernel
def _stretch(pool: Indices, out: Indices) -> None:
    """Fill a set with its pool in order. A pool that is too small repeats each row about equally often."""
    for place in range(len(out)):
        out[place] = pool[place * len(pool) // len(out)]
