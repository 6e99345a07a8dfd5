"""Reading steps ahead of the training loop."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from unidata.parallel.cores import default_threads
from unidata.parallel.threads import thread_map
from unidata.sampling.schedule import Step
from unidata.support.arguments import whole_number

type ReadAhead = Callable[[Iterator[Step]], Generator[object]]
"""Turns steps into their batches, in order. Closing the generator stops the work."""

type Read = Callable[[Step], object]
type Stage = Callable[[object], object]


def _do_nothing() -> None:
    pass


@dataclass(frozen=True)
class Prefetch:
    """Who reads: `num_workers` processes if that is above 0, and otherwise `threads` as `thread_map` has it."""

    threads: int | None = None
    num_workers: int = 0
    start_method: str | None = None
    start_worker: Callable[[], None] = _do_nothing

    def __post_init__(self) -> None:
        if self.threads is not None:
            whole_number("threads", self.threads, 0)
        whole_number("num_workers", self.num_workers, 0)

    def always_ahead(self) -> "Prefetch":
        """On threads even while batches are quick, so that the caller never does a device's work."""
        return replace(self, threads=default_threads()) if self.threads is None else self

    def read_ahead(self, read: Read, stage: Stage | None) -> ReadAhead:
        """`stage` follows `read` on a thread of this process, as work for a device must."""
        if not self.num_workers:
            work = read if stage is None else partial(_read_and_stage, read, stage)
            return partial(thread_map, work, threads=self.threads)

        from unidata.parallel.processes import ProcessMap  # multiprocessing is slow to import

        in_processes = ProcessMap(read, self.num_workers, self.start_method, self.start_worker)
        return staged(in_processes, stage)


def staged(read_ahead: ReadAhead, stage: Stage | None) -> ReadAhead:
    """`read_ahead`, and then `stage` on a thread of its own."""
    return read_ahead if stage is None else partial(_stage_each, read_ahead, stage)


def _read_and_stage(read: Read, stage: Stage, step: Step) -> object:
    return stage(read(step))


def _stage_each(read_ahead: ReadAhead, stage: Stage, steps: Iterator[Step]) -> Generator[object]:
    with closing(read_ahead(steps)) as results:
        yield from thread_map(stage, results, threads=1)
