"""A small thread pool.

`ThreadPoolExecutor` wakes threads through conditions written in Python, which slows a loader of quick
batches; docs/speed.md says by how much. This one uses two C queues instead.
"""

import atexit
import threading
from collections.abc import Callable
from queue import SimpleQueue

from unidata.parallel import workers


class Task[Job, Result]:
    """A job that was given to the pool."""

    def __init__(self, function: Callable[[Job], Result], job: Job) -> None:
        self._function = function
        self._job = job
        self._error: BaseException | None = None
        self._done: SimpleQueue[None] = SimpleQueue()

    def run(self) -> None:
        try:
            self._result = self._function(self._job)
        except BaseException as error:
            self._error = error
        self._done.put(None)

    def result(self) -> Result:
        """Wait for the job, and return its result or raise its error."""
        worker = workers.current_worker()
        if worker is None:
            self._done.get()
        else:  # a worker that waits for a pool of its own is between items
            worker.end_item()
            self._done.get()
            worker.start_item()
        if self._error is not None:
            raise self._error
        return self._result


class ThreadPool[Job, Result]:
    """Up to `size` threads, which start as they are needed."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._is_closed = False
        self._tasks: SimpleQueue[Task[Job, Result] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        atexit.register(self.shutdown)  # a pass that is still open must not be inside a decoder at exit

    def submit(self, function: Callable[[Job], Result], job: Job) -> Task[Job, Result]:
        if len(self._threads) < self._size:
            thread = threading.Thread(target=self._work, name="unidata", daemon=True)
            thread.start()
            self._threads.append(thread)
        task = Task(function, job)
        self._tasks.put(task)
        return task

    def shutdown(self) -> None:
        """Drop the waiting jobs, and wait until the threads have left the ones that they are on."""
        self._is_closed = True
        atexit.unregister(self.shutdown)
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            if thread is not threading.current_thread():  # the collector may close a pass on any thread
                thread.join()

    def _work(self) -> None:
        worker = workers.become_worker(is_abandoned=lambda: self._is_closed)
        while True:
            task = self._tasks.get()
            if task is None or self._is_closed:
                break
            worker.start_item()
            task.run()
            worker.end_item()
            del task  # or an idle thread would keep a batch's memory from being reused
        workers.retire(worker)
