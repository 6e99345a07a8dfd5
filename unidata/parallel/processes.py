"""Mapping a function over jobs on worker processes, for work that holds the GIL."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from ctypes import c_bool
from typing import Any, NamedTuple

from unidata.parallel import workers

_JOBS_FOR_EACH_PROCESS = 2


def keeps_workers(start_method: str | None) -> bool:
    """Whether workers stay for the next pass. A fork is cheap; any other start imports and unpickles."""
    usual = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    return (start_method or usual) != "fork"


class _Processes(NamedTuple):
    executor: ProcessPoolExecutor
    is_abandoned: c_bool


class ProcessMap[Job, Result]:
    """Call it with jobs to get their results in order. `function` is sent to each process once.

    Args:
        start_method: that of `multiprocessing`; None is the program's.
        on_start: runs first in each process.
    """

    def __init__(
        self,
        function: Callable[[Job], Result],
        processes: int,
        start_method: str | None,
        on_start: Callable[[], None],
    ) -> None:
        self._function = function
        self._processes = processes
        self._start_method = start_method
        self._on_start = on_start
        self._idle: dict[int, _Processes] = {}  # by process id, since a fork cannot use its parent's

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_idle": {}}

    def __call__(self, jobs: Iterable[Job]) -> Generator[Result]:
        pool = self._idle.pop(os.getpid(), None) or self._start()
        pending: deque[Future[Result]] = deque()
        keep = keeps_workers(self._start_method)
        try:
            for job in jobs:
                pending.append(pool.executor.submit(_work, job))
                if len(pending) == _JOBS_FOR_EACH_PROCESS * self._processes:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except (BrokenExecutor, KeyboardInterrupt):
            keep = False
            raise
        finally:
            pool.is_abandoned.value = True
            if keep and os.getpid() not in self._idle:
                wait(pending)
                pool.is_abandoned.value = False
                self._idle[os.getpid()] = pool
            else:
                pool.executor.shutdown(cancel_futures=True)

    def _start(self) -> _Processes:
        context = multiprocessing.get_context(self._start_method)
        is_abandoned = context.RawValue(c_bool, False)
        arguments = (self._function, is_abandoned, self._on_start)
        executor = ProcessPoolExecutor(self._processes, context, _start_worker, arguments)
        return _Processes(executor, is_abandoned)


# What follows runs in the worker processes.

_function: Callable[[Any], Any]


def _start_worker(function: Callable[[Any], Any], is_abandoned: c_bool, on_start: Callable[[], None]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent closes the pass
    workers.become_worker(lambda: is_abandoned.value).start_item()
    on_start()


def _work(job: object) -> Any:
    workers.stop_if_abandoned()
    return _function(job)
