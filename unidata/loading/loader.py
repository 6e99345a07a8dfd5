"""The loader that every framework's derives from. It runs through a schedule's steps, one pass at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice, tee
from typing import Any

from unidata.loading.joining import Cut, read_joined, views_of
from unidata.loading.prefetch import Prefetch, ReadAhead, Stage
from unidata.loading.reader import Reader, StepReader
from unidata.loading.subset import Subset
from unidata.sampling.schedule import OrderSchedule
from unidata.sampling.tracker import Tracker
from unidata.support.types import JsonObject


@dataclass(frozen=True)
class Plan:
    """All that a dataset's loader is built from."""

    reader: Reader
    schedule: OrderSchedule
    tracker: Tracker
    prefetch: Prefetch
    device: object = None


@dataclass(frozen=True)
class Delivery:
    """How a NumPy batch becomes the caller's. Only a framework's bridge knows."""

    stage: Stage | None = None
    """The part that runs on a reading thread, such as pinning memory."""
    finish: Callable[[object], object] | None = None
    """The part that runs on the caller's thread."""
    to_device: bool = False
    """Whether the batch leaves the CPU's memory, so that it pays to send pixels unscaled."""
    cut: Cut = views_of
    """Takes the place of `finish` where several batches are read at once, which needs a delivery without a `stage`."""


class Loader[Batch = Any]:
    """Iterates over the batches of one epoch at a time, and can resume from any step.

    Attributes:
        dataset: the split's samples, as the framework's own `Dataset`.
    """

    dataset: Subset[Batch]
    batch_size: int | None
    drop_last: bool

    def __init__(self, reader: StepReader, tracker: Tracker, prefetch: Prefetch, delivery: Delivery) -> None:
        if delivery.to_device:
            reader = reader.for_device()
            prefetch = prefetch.always_ahead()
        self._reader = reader
        self._tracker = tracker
        self._read_ahead = prefetch.read_ahead(self._reader.read, delivery.stage)
        self._finish = delivery.finish
        if reader.steps_per_read > 1 and delivery.stage is None:
            self._read_ahead = partial(
                read_joined, self._read_ahead, reader.read, reader.steps_per_read, delivery.cut
            )
            self._finish = None

    def __len__(self) -> int:
        """The batches in a whole epoch, also after a resume."""
        return len(self._tracker.schedule)

    def __iter__(self) -> Iterator[Batch]:
        return self._one_pass(self._read_ahead, self._finish)

    def set_epoch(self, epoch: int) -> None:
        """Name the epoch of the next pass. A position just restored in that epoch is kept."""
        self._tracker.set_epoch(epoch)

    def state_dict(self) -> JsonObject:
        """The place after the last batch handed over, as JSON values. It is the same on every rank."""
        return self._tracker.state_dict()

    def load_state_dict(self, state: Mapping[str, object]) -> None:
        """Make the next pass go on from `state`, or start the next epoch if that one was finished."""
        self._tracker.load_state_dict(state)

    def _one_pass(self, read_ahead: ReadAhead, finish: Callable[[object], object] | None) -> Iterator[Any]:
        # Nothing here runs until the first batch is asked for: Lightning calls iter() before set_epoch().
        tracker = self._tracker
        current = tracker.begin()
        epoch_end = tracker.schedule.end_position
        steps_to_read, steps_to_hand_over = tee(tracker.schedule.steps(current.start))
        try:
            with closing(read_ahead(steps_to_read)) as batches:
                for batch in batches:
                    # Trainers stop at len() and never come back, so all must be in order before the yield.
                    current.position = next(steps_to_hand_over).next_position
                    if current.position == epoch_end:
                        batches.close()
                        tracker.confirm(current)
                    yield batch if finish is None else finish(batch)
                    if not current.is_confirmed:
                        tracker.confirm(current)
            tracker.confirm(current)
            current.position = epoch_end
        finally:
            tracker.end(current)


def worker_batches[Batch](loader: Loader[Batch], worker: int, workers: int) -> Iterator[Any]:
    """Every `workers`-th NumPy batch of the loader's next epoch, from the batch numbered `worker`.

    This is for a bridge to a project whose own worker processes each iterate over a copy of the data.
    """
    steps = loader._tracker.schedule.steps(loader._tracker.next_start())
    return map(loader._reader.read, islice(steps, worker, None, workers))
