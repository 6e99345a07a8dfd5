"""Picking each episode's rows, in a time that does not depend on the size of its task."""

import numpy as np

from unidata.plugin import Array, Indices, kernel

_EMPTY = -1


@kernel
def pick_rows(
    tasks: Indices,
    starts: Indices,
    positives: Indices,
    by_label: Array,
    shots: int,
    queries: int,
    sure_positives: int,
    numbers: Array,
) -> Indices:
    """The records of every episode's support, and then those of every episode's query.

    A task's rows are picked without replacement and divided into a pool for each set, so the two sets share
    no row. A pool that is smaller than its set fills that with replacement.

    Args:
        tasks: each episode's task, by its place in the store.
        starts, positives, by_label: the store's arrays.
        sure_positives: the least number of positive rows in each set.
        numbers: random, `[episodes, 1 or 2, shots + queries]`. The first ones pick. The last ones are read
            only to fill with replacement, or to shuffle the sure positives in.

    Raises:
        ValueError: if the arguments do not go together.
    """
    _require_valid(tasks, starts, positives, len(by_label), shots, queries, sure_positives, numbers)
    episodes = len(tasks)
    wanted = shots + queries
    rows = np.empty(episodes * wanted, np.int64)
    supports = rows[: episodes * shots]
    all_queries = rows[episodes * shots :]
    for episode in range(episodes):
        task = tasks[episode]
        start = starts[task]
        size = starts[task + 1] - start
        picks = distinct(size, positives[task], 2 * sure_positives, numbers[episode, 0, : min(wanted, size)])
        for i in range(len(picks)):
            picks[i] = by_label[start + picks[i]] if sure_positives else start + picks[i]

        border = _divide_into_pools(picks, shots, queries, sure_positives)
        spare = numbers[episode, -1]
        support = supports[episode * shots : (episode + 1) * shots]
        query = all_queries[episode * queries : (episode + 1) * queries]
        _fill(support, picks[:border], sure_positives, spare[:shots])
        _fill(query, picks[border:], sure_positives, spare[shots:])
    return rows


@kernel
def _require_valid(
    tasks: Indices,
    starts: Indices,
    positives: Indices,
    records: int,
    shots: int,
    queries: int,
    sure_positives: int,
    numbers: Array,
) -> None:
    """Check all that the other kernels rely on, since they would read and write out of bounds."""
    if shots < 0 or queries < 1 or not 0 <= sure_positives <= min(shots, queries):
        raise ValueError("An episode needs shots from 0, queries from 1, and no more positives than those.")
    if len(numbers) != len(tasks) or numbers.shape[1] < 1 or numbers.shape[2] != shots + queries:
        raise ValueError("The random numbers need a row for each episode, with one for each shot and query.")
    are_in_range = True
    for number in numbers.ravel():
        are_in_range &= (number >= 0) & (number < 1)
    if not are_in_range:
        raise ValueError("The random numbers must be at least 0 and below 1.")
    for task in tasks:
        if not 0 <= task < min(len(starts) - 1, len(positives)):
            raise ValueError("A task's number is outside the table.")
        if not 0 <= starts[task] <= starts[task + 1] <= records:
            raise ValueError("A task's rows are outside the table.")
        size = starts[task + 1] - starts[task]
        if size < (2 if shots else 1) or not 2 * sure_positives <= positives[task] <= size:
            raise ValueError("A task has too few rows, or too few positive ones, for an episode.")


@kernel
def distinct(size: int, positives: int, positives_wanted: int, numbers: Array) -> Indices:
    """The head of a Fisher-Yates shuffle of `range(size)`, whose first few values are below `positives`.

    Only the places that were swapped are kept, in a small hash table.
    """
    slots = 4
    while slots < 4 * len(numbers):  # a power of two, and at most a quarter full
        slots *= 2
    keys = np.full(slots, _EMPTY)
    values = np.empty(slots, np.int64)
    picks = np.empty(len(numbers), np.int64)
    for place in range(len(numbers)):
        end = positives if place < positives_wanted else size
        other = place + int(numbers[place] * (end - place))
        slot = _slot_of(keys, place)
        other_slot = _slot_of(keys, other)
        picks[place] = values[other_slot] if keys[other_slot] == other else other
        values[other_slot] = values[slot] if keys[slot] == place else place
        keys[other_slot] = other
    return picks


@kernel
def _slot_of(keys: Indices, key: int) -> int:
    """Where `key` is in the hash table, or where it would go."""
    mask = len(keys) - 1
    slot = key & mask
    while keys[slot] != key and keys[slot] != _EMPTY:
        slot = (slot + 1) & mask
    return slot


@kernel
def support_pool(rows: int, shots: int, queries: int, smallest_pool: int) -> int:
    """How many of some rows go to the support, if each set gets its share."""
    fair_share = rows * shots // (shots + queries)
    return min(max(fair_share, smallest_pool), rows - smallest_pool) if shots else 0


@kernel
def _divide_into_pools(picks: Indices, shots: int, queries: int, sure: int) -> int:
    """Move half of the sure positives to the query's pool, and return where that pool begins.

    before: | sure | sure | others ...       |
    after:  | sure | others | sure | others  |
    """
    border = support_pool(len(picks), shots, queries, max(sure, 1))
    for_the_query = picks[sure : 2 * sure].copy()
    picks[sure:border] = picks[2 * sure : border + sure].copy()
    picks[border : border + sure] = for_the_query
    return border


@kernel
def _fill(out: Indices, pool: Indices, sure: int, numbers: Array) -> None:
    """Take the whole pool if it is large enough; otherwise its sure positives, and picks with replacement."""
    for i in range(len(out)):
        scaled = numbers[i] * len(pool)
        if len(pool) == len(out) or i < sure:
            out[i] = pool[i]
        else:
            out[i] = pool[int(scaled)]
        if sure:  # shuffle, or a row's place would give its label away
            fraction = scaled % 1  # it is as random as the number, and independent of the pick
            j = int(fraction * (i + 1))
            out[i], out[j] = out[j], out[i]
