"""Mapping a function over jobs on threads, with the results in the jobs' order."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable

from unidata.parallel.cores import default_threads
from unidata.parallel.pool import Task, ThreadPool
from unidata.parallel.workers import stop_if_abandoned

_HANDOVER_SECONDS = 150e-6  # a quicker job finishes sooner in place than on another thread
_SPARE_JOBS = 2  # beyond one for each thread, so that none idles while the consumer takes a result


def thread_map[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None = None
) -> Generator[Result]:
    """Yield `function(job)` for each job, working a few jobs ahead. Closing the generator ends its threads.

    Args:
        threads: 0 works in the caller's thread. None uses this process's share of the cores, for as long
            as the jobs are slow enough to gain from it.
    """
    if threads == 0:
        for job in jobs:
            stop_if_abandoned()
            yield function(job)
        return

    size = threads or default_threads()
    pool: ThreadPool[Job, Result] = ThreadPool(size)
    pending: deque[Task[Job, Result]] = deque()
    timed = _Timed(function)
    try:
        for job in jobs:
            stop_if_abandoned()
            if threads is None and timed.recent_seconds < _HANDOVER_SECONDS:
                while pending:
                    yield pending.popleft().result()
                yield timed.call(job)
            else:
                pending.append(pool.submit(timed.call, job))
                if len(pending) == size + _SPARE_JOBS:
                    yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown()


class _Timed[Job, Result]:
    """A function, and how long its latest calls took."""

    def __init__(self, function: Callable[[Job], Result]) -> None:
        self._function = function
        self.recent_seconds = math.inf

    def call(self, job: Job) -> Result:
        start = time.perf_counter()
        result = self._function(job)
        seconds = time.perf_counter() - start
        # The estimate at most doubles, so that one slow job (a page fault, a collection) does not wake the pool.
        self.recent_seconds = min(seconds, max(2 * self.recent_seconds, _HANDOVER_SECONDS / 2))
        return result
