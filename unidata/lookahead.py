"""Prefetch under a foreign loader, which asks for one batch at a time and says nothing of the next."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from unidata.parallel import thread_map
from unidata.sampling import Order, Step


class Lookahead:
    """Two requests show the stride, as under Accelerate, which takes every n-th batch. A wrong guess costs
    only time: a batch is handed over only if it is the one asked for."""

    def __init__(self, read: Callable[[Step], Any], order: Order, threads: int | None) -> None:
        self._read, self._order, self._threads = read, order, threads
        self._previous: int | None = None
        self._results: Generator[tuple[Step, Any], None, None] | None = None

    def read(self, step: Step) -> Any:
        first, previous = int(step.positions[0]), self._previous
        self._previous = first
        if self._results is None and previous is not None and first > previous:
            guesses = self._guesses(step, first - previous)
            self._results = thread_map(lambda guess: (guess, self._attempt(guess)), guesses, self._threads)
        guess, batch = next(self._results or iter(()), (None, None))
        if guess and batch is not None and all(map(np.array_equal, guess, step)):
            return batch
        self.close()
        return self._read(step)

    def _attempt(self, guess: Step) -> Any:
        try:
            return self._read(guess)
        except Exception:  # it is raised if that batch is really asked for
            return None

    def _guesses(self, step: Step, stride: int) -> Iterator[Step]:
        for start in range(int(step.positions[0]), self._order.length, stride):
            stop = min(start + len(step.positions), self._order.length)
            yield Step(self._order.items(step.epoch, start, stop), np.arange(start, stop), step.epoch)

    def close(self) -> None:
        if self._results:
            self._results.close()
        self._results = None
