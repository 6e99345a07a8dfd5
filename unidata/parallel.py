"""Running a function over jobs ahead of the consumer, with results in the jobs' order."""

import math
import os
import random
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

Job = TypeVar("Job")
Result = TypeVar("Result")

_HANDOVER_SECONDS = 150e-6  # a quicker job finishes sooner in place than on another thread
_MOST_THREADS = 16


def default_threads() -> int:
    """The cores that this process may use, up to 16."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def thread_map(
    function: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None = None
) -> Generator[Result, None, None]:
    """Map on `threads` threads: 0 for the caller's own, None for all cores while the jobs are slow enough.

    Closing the generator ends its threads.
    """
    if threads == 0:
        yield from map(function, jobs)
        return
    latest = math.inf

    def timed(job: Job) -> Result:
        nonlocal latest
        start = time.perf_counter()
        result = function(job)
        # One slow job among quick ones (a page fault, a collection) should not wake the pool.
        latest = min(time.perf_counter() - start, 2 * max(latest, _HANDOVER_SECONDS / 4))
        return result

    workers = threads or default_threads()
    pool = ThreadPoolExecutor(workers, "unidata")
    yield from _in_order(pool, timed, jobs, workers + 2, lambda: not threads and latest < _HANDOVER_SECONDS)


def process_map(
    function: Callable[[Job], Result], jobs: Iterable[Job], processes: int
) -> Generator[Result, None, None]:
    """Map on worker processes, for work that holds the GIL. `function` is sent to each of them once."""
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(function,))
    yield from _in_order(pool, _work, jobs, 2 * processes, lambda: False)


def _in_order(
    pool: Executor,
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    depth: int,
    in_place: Callable[[], bool],
) -> Generator[Result, None, None]:
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            if not pending and in_place():
                yield function(job)
                continue
            pending.append(pool.submit(function, job))
            while pending and (len(pending) >= depth or in_place()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


_worker_function: Callable[[Any], Any]


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    # A fork copies the global generators, so users' callables would repeat their draws in each worker.
    np.random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(random.getrandbits(63))
        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork


def _work(job: Any) -> Any:
    return _worker_function(job)
