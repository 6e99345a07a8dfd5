"""Drawing each episode's rows, in a time that does not depend on the size of its task."""

import numpy as np

from unidata.plugin import Array, kernel


@kernel
def draw(
    tasks: Array,
    starts: Array,
    positives: Array,
    by_label: Array,
    shots: int,
    queries: int,
    sure: int,
    numbers: Array,
) -> Array:
    """The records of every episode's support, and then of every episode's query.

    Each set gets at least `sure` positive rows: `by_label` lists each task's records with those first.
    `numbers` is `[episodes, 1 or 2, shots + queries]`; its second half is read only to refill or reorder.
    """
    count, wanted = len(tasks), shots + queries
    rows = np.empty(count * wanted, np.int64)
    for episode in range(count):
        start, size = starts[tasks[episode]], starts[tasks[episode] + 1] - starts[tasks[episode]]
        picks = _distinct(size, positives[tasks[episode]], 2 * sure, numbers[episode, 0, : min(wanted, size)])
        for i in range(len(picks)):
            picks[i] = by_label[start + picks[i]] if sure else start + picks[i]

        # Two pools, each with its share of the sure positives first: | sure | ... | sure | ... |
        least = max(sure, 1)
        border = min(max(len(picks) * shots // wanted, least), len(picks) - least)
        second_sure = picks[sure : 2 * sure].copy()
        picks[sure:border] = picks[2 * sure : border + sure].copy()
        picks[border : border + sure] = second_sure

        spare = numbers[episode, -1]
        _fill(rows[episode * shots :][:shots], picks[:border], sure, spare[:shots])
        _fill(rows[count * shots + episode * queries :][:queries], picks[border:], sure, spare[shots:])
    return rows


@kernel
def _distinct(size: int, positives: int, sure: int, numbers: Array) -> Array:
    """The head of a Fisher-Yates shuffle of range(size), whose first `sure` values are below `positives`.

    Only the places that were swapped are kept, in a small hash table.
    """
    slots = 4
    while slots < 4 * len(numbers):
        slots *= 2
    keys, values, picks = np.full(slots, -1), np.empty(slots, np.int64), np.empty(len(numbers), np.int64)
    for i in range(len(numbers)):
        j = i + int(numbers[i] * ((positives if i < sure else size) - i))
        at_i, at_j = _slot(keys, i), _slot(keys, j)
        picks[i] = values[at_j] if keys[at_j] == j else j
        values[at_j] = values[at_i] if keys[at_i] == i else i
        keys[at_j] = j
    return picks


@kernel
def _slot(keys: Array, key: int) -> int:
    slot = key & (len(keys) - 1)
    while keys[slot] != key and keys[slot] >= 0:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def _fill(out: Array, pool: Array, sure: int, numbers: Array) -> None:
    """The whole pool if it is large enough; otherwise its sure positives, and draws with replacement."""
    for i in range(len(out)):
        scaled = numbers[i] * len(pool)
        out[i] = pool[i] if len(pool) == len(out) or i < sure else pool[int(scaled)]
        if sure:  # shuffle, or a row's place would give its label away
            j = int(scaled % 1 * (i + 1))
            out[i], out[j] = out[j], out[i]
