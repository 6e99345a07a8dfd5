"""Running a function over jobs ahead of the consumer, with results in the jobs' order."""

import atexit
import math
import os
import random
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

Job = TypeVar("Job")
Result = TypeVar("Result")

_HANDOVER_SECONDS = 150e-6  # a quicker job finishes sooner in place than on another thread
_MOST_THREADS = 16
_worker = threading.local()


def default_threads() -> int:
    """This process's share of the cores, up to 16: by affinity, a container's quota and the ranks beside it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    ranks = os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("PADDLE_LOCAL_SIZE") or 1
    return min(math.ceil(min(cores or 1, _quota()) / int(ranks)), _MOST_THREADS)


@cache
def _quota(root: Path = Path("/sys/fs/cgroup")) -> float:
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups v2, then v1
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (root / name).read_text().split())
            return quota / period if quota > 0 else math.inf
    return math.inf


class _Abandoned(BaseException):
    """Unwinds a job whose pass has been closed. Nobody sees it."""


def stop_if_abandoned() -> None:
    """For slow loops within a job, so that a `break` or Ctrl-C need not wait for a whole batch."""
    if getattr(_worker, "abandoned", bool)():
        raise _Abandoned


def thread_map(
    function: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None = None
) -> Generator[Result, None, None]:
    """Map on `threads` threads: 0 for the caller's own, None for all cores while the jobs are slow enough.

    Closing the generator ends its threads.
    """
    if threads == 0:
        for job in jobs:
            stop_if_abandoned()
            yield function(job)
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
    yield from _in_order(
        _Threads(workers), timed, jobs, workers + 2, lambda: not threads and latest < _HANDOVER_SECONDS
    )


class _Pending(SimpleQueue[tuple[Any, BaseException | None]]):
    def result(self) -> Any:
        value, error = self.get()
        if error is not None:
            raise error
        return value


class _Threads:
    """What we need of `ThreadPoolExecutor`. Its futures cost as much as copying a batch of windows does."""

    def __init__(self, count: int) -> None:
        self._count, self._closed = count, False
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        atexit.register(self.shutdown)  # a pass that is still open must not be inside a decoder at exit

    def submit(self, function: Callable[[Any], Any], job: Any) -> _Pending:
        if len(self._threads) < self._count:
            self._threads.append(threading.Thread(target=self._work, name="unidata", daemon=True))
            self._threads[-1].start()
        self._jobs.put((function, job, pending := _Pending()))
        return pending

    def _work(self) -> None:
        _worker.abandoned = lambda: self._closed
        while (task := self._jobs.get()) and not self._closed:
            try:
                task[2].put((task[0](task[1]), None))
            except BaseException as error:
                task[2].put((None, error))
            del task  # or an idle thread would keep a batch's memory from being reused

    def shutdown(self) -> None:
        self._closed = True
        atexit.unregister(self.shutdown)
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            if thread is not threading.current_thread():  # the collector may close a pass on any thread
                _join_fully(thread)


def _join_fully(thread: threading.Thread) -> None:
    """Before Python 3.13, `join` returns while libraries still free the thread's data.

    OpenCV does that under a lock. A process forked at that moment would wait for it for ever.
    """
    thread.join()
    deadline = time.monotonic() + 1
    while os.path.exists(f"/proc/self/task/{thread.native_id}") and time.monotonic() < deadline:
        time.sleep(1e-5)


def process_map(
    function: Callable[[Job], Result], jobs: Iterable[Job], processes: int
) -> Generator[Result, None, None]:
    """Map on worker processes, for work that holds the GIL. `function` is sent to each of them once."""
    yield from _in_order(_Processes(processes, function), _work, jobs, 2 * processes, lambda: False)


class _Processes:
    def __init__(self, count: int, function: Callable[[Any], Any]) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import RawValue

        self._closed = RawValue("b", 0)
        self._pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(function, self._closed))
        self.submit = self._pool.submit

    def shutdown(self) -> None:
        self._closed.value = 1
        self._pool.shutdown(cancel_futures=True)


def _in_order(
    pool: Any,
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    depth: int,
    in_place: Callable[[], bool],
) -> Generator[Result, None, None]:
    pending: deque[Any] = deque()
    try:
        remaining = iter(jobs)
        upcoming = list(islice(remaining, 1))
        while upcoming or pending:
            stop_if_abandoned()
            while upcoming and len(pending) < depth and not in_place():
                pending.append(pool.submit(function, upcoming[0]))
                upcoming = list(islice(remaining, 1))
            if pending:
                results = [pending.popleft().result()]
            else:
                results, upcoming = [function(upcoming[0])], list(islice(remaining, 1))
            if not upcoming and not pending:  # trainers stop at len(), and never come back for the end
                pool.shutdown()
            yield results.pop()  # so that no name here keeps the batch alive
    finally:
        pool.shutdown()


def _start_worker(function: Callable[[Any], Any], closed: Any) -> None:
    _worker.function, _worker.abandoned = function, lambda: closed.value
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent closes the pass
    # A fork copies the global generators, so users' callables would repeat their draws in each worker.
    np.random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(random.getrandbits(63))
        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork


def _work(job: Any) -> Any:
    return _worker.function(job)
