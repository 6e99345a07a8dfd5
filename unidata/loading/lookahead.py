"""Prefetch under a foreign loader, which asks for one batch at a time and says nothing of the next."""

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from unidata.loading.prefetch import Read
from unidata.parallel.threads import thread_map
from unidata.sampling.orders import Order
from unidata.sampling.schedule import Step


class _Guess(NamedTuple):
    step: Step
    batch: object
    """None if reading it failed. The error is raised if that batch is really asked for."""


class Lookahead:
    """Guesses the next requests from the stride between the last two, and reads them on threads.

    Accelerate, for one, takes every n-th batch. A wrong guess costs only time: a batch is handed over only
    if it is the one asked for.
    """

    def __init__(self, read: Read, order: Order, threads: int | None) -> None:
        self._read = read
        self._order = order
        self._threads = threads
        self._previous_start: int | None = None
        self._guesses: Generator[_Guess] | None = None

    def read(self, step: Step) -> object:
        start = int(step.positions[0])
        is_scattered = step.positions[-1] != start + len(step.positions) - 1
        if is_scattered:  # a rank's share by lanes, which no stride foretells
            return self._read(step)
        stride = 0 if self._previous_start is None else start - self._previous_start
        self._previous_start = start
        if self._guesses is None and stride > 0:
            self._guesses = thread_map(self._attempt, self._steps_from(step, stride), self._threads)
        guess = None if self._guesses is None else next(self._guesses, None)
        if guess is not None and guess.batch is not None and _is_same(guess.step, step):
            if start + stride >= self._order.length:  # trainers stop at len(), and never come back
                self.close()
            return guess.batch
        self.close()
        return self._read(step)

    def close(self) -> None:
        if self._guesses is not None:
            self._guesses.close()
        self._guesses = None

    def _attempt(self, step: Step) -> _Guess:
        try:
            return _Guess(step, self._read(step))
        except Exception:
            return _Guess(step, None)

    def _steps_from(self, first: Step, stride: int) -> Iterator[Step]:
        for start in range(int(first.positions[0]), self._order.length, stride):
            stop = min(start + len(first.positions), self._order.length)
            yield Step(self._order.items(first.epoch, start, stop), np.arange(start, stop), first.epoch)


def _is_same(one: Step, other: Step) -> bool:
    same_samples = np.array_equal(one.items, other.items) and np.array_equal(one.positions, other.positions)
    return same_samples and one.epoch == other.epoch
