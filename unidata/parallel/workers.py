"""The two reasons for a reading thread or process to stop between items: its pass ended, or a fork.

A fork copies every lock as it stands. If a thread is inside a decoder at that moment, the child may wait
for that decoder's lock for ever. So a fork first lets each reading thread finish its item.
"""

import os
import threading
import time
from collections.abc import Callable

_LONGEST_WAIT_SECONDS = 10  # a fork goes ahead after this, in case an item waits for the forking thread


class Abandoned(BaseException):
    """Unwinds a job whose pass has been closed. Nobody sees it."""


class Worker:
    """A reading thread, or the main thread of a worker process."""

    def __init__(self, is_abandoned: Callable[[], bool]) -> None:
        self.is_abandoned = is_abandoned
        self.busy = threading.Lock()

    def start_item(self) -> None:
        if _forking.locked():
            with _forking:
                pass
        self.busy.acquire()

    def end_item(self) -> None:
        self.busy.release()


class _ThisThread(threading.local):
    worker: Worker | None = None


_this_thread = _ThisThread()
_workers: set[Worker] = set()
_paused: list[Worker] = []
_forking = threading.Lock()


def become_worker(is_abandoned: Callable[[], bool]) -> Worker:
    """Make the calling thread a worker, which must wrap its jobs in `start_item` and `end_item`."""
    worker = _this_thread.worker = Worker(is_abandoned)
    _workers.add(worker)
    return worker


def retire(worker: Worker) -> None:
    _workers.discard(worker)


def current_worker() -> Worker | None:
    return _this_thread.worker


def stop_if_abandoned() -> None:
    """Call this between the items of a slow job, so that a `break`, Ctrl-C or fork need not wait for all."""
    worker = _this_thread.worker
    if worker is None:
        return
    if worker.is_abandoned():
        raise Abandoned
    if _forking.locked():
        worker.end_item()
        worker.start_item()


def _before_fork() -> None:
    _forking.acquire()
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    for worker in _workers - {_this_thread.worker}:
        if worker.busy.acquire(timeout=max(deadline - time.monotonic(), 0)):
            _paused.append(worker)


def _after_fork_in_parent() -> None:
    while _paused:
        _paused.pop().busy.release()
    _forking.release()


def _after_fork_in_child() -> None:
    _workers.clear()  # threads do not survive a fork
    _this_thread.worker = None
    _after_fork_in_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
    )
