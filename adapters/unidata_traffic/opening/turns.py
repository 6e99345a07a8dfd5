"""Telling rows apart that have the same key, such as the same time."""

import numpy as np

from unidata.plugin import Array, Indices


def turns_of(keys: Array) -> Indices:
    """For each row, how many rows above it have the same key."""
    order = np.argsort(keys, kind="stable")
    in_order = keys[order]
    turns = np.empty(len(keys), np.int64)
    turns[order] = np.arange(len(keys)) - np.searchsorted(in_order, in_order)
    return turns


def steps_of(instants: Array, turns: Indices) -> tuple[Indices, Indices]:
    """A step for each time and turn, in their order: the first row of each step, and the step of each row."""
    _, times = np.unique(instants, return_inverse=True)
    _, first_rows, steps = np.unique(
        times * (turns.max() + 1) + turns, return_index=True, return_inverse=True
    )
    return first_rows, steps
