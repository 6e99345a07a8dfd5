"""The NumPy loader. The torch and Paddle loaders wrap one, and convert what it yields."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from unidata import batches, parallel
from unidata.errors import whole_number
from unidata.sampling import Order, SamplerSchedule, Schedule, Step
from unidata.subset import Subset


class Resumable:
    """The epoch and checkpoint methods of every loader."""

    schedule: Schedule

    def set_epoch(self, epoch: int) -> None:
        """Name the epoch of the next pass. A position just restored in that epoch is kept."""
        self.schedule.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch handed over, as plain values. It is the same on every rank."""
        return self.schedule.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on from `state`, or start the next epoch if that one was finished."""
        self.schedule.load_state_dict(state)


class DataLoader(Resumable):
    """Batches of NumPy arrays from any object with a length and item access.

    Args:
        batch_size: samples in a batch; None yields each sample as it is.
        shuffle: a new order in each pass, which follows `seed`.
        drop_last: leave out a short last batch.
        sampler: an iterable of keys, which gives the order instead.
        collate_fn: turns a list of samples into a batch; `list` leaves them as they are. The default
            stacks numbers and arrays, keeps strings as lists, and goes through tuples and dicts.
        threads: threads that read ahead, if item access is thread-safe; None chooses.
        num_workers: processes that read ahead instead, for work that holds the GIL.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        sampler: Iterable[Any] | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        seed: int = 0,
        *,
        threads: int | None = 0,
        num_workers: int = 0,
    ) -> None:
        if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
            hint = " Use its loader() method." if hasattr(dataset, "loader") else ""
            raise TypeError(
                f"dataset needs a length and item access; {type(dataset).__name__} lacks one.{hint}"
            )
        if shuffle and sampler is not None:
            raise ValueError("shuffle=True and a sampler both give the order. Pass only one of them.")
        self.dataset = dataset
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.collate_fn = collate_fn
        self.threads = None if threads is None else whole_number("threads", threads, 0)
        self.num_workers = whole_number("num_workers", num_workers, 0)
        seed, per_step = whole_number("seed", seed, 0), 1 if batch_size is None else batch_size
        if sampler is None:
            order = Order(len(dataset), len(dataset), seed, bool(shuffle))
            self.schedule = Schedule(order, per_step, drop_last)
        else:
            self.schedule = SamplerSchedule(sampler, per_step, drop_last, seed)

    def __len__(self) -> int:
        """The batches in a whole epoch, also after a resume."""
        return len(self.schedule)

    def __iter__(self) -> Generator[Any, None, None]:
        return self.batches()

    def batches(self, unscaled: bool = False) -> Generator[Any, None, None]:
        """One pass. With `unscaled`, 8-bit pictures may come as `Unscaled`, for a device to finish."""
        schedule = self.schedule
        cursor = schedule.begin()
        if self.num_workers:
            results = parallel.process_map(self._reader(unscaled), schedule.steps(cursor), self.num_workers)
        else:
            results = parallel.thread_map(self._reader(unscaled), schedule.steps(cursor), self.threads)
        with closing(results):
            for batch in results:
                schedule.advance(cursor)  # before the yield: trainers stop at len() and never come back
                yield batch

    def _reader(self, unscaled: bool) -> Callable[[Step], Any]:
        if isinstance(self.dataset, Subset) and self.batch_size and not self.collate_fn:
            return partial(self.dataset.read, unscaled=True) if unscaled else self.dataset.read
        if self.batch_size is None:
            return partial(_read_samples, self.dataset, partial(_only, self.collate_fn))
        return partial(_read_samples, self.dataset, self.collate_fn or batches.collate)


def _read_samples(dataset: Any, collate: Callable[[list[Any]], Any], step: Step) -> Any:
    if isinstance(dataset, Subset):
        return collate(dataset.samples(step))
    samples = []
    for key in step.items if isinstance(step.items, list) else step.items.tolist():
        try:
            samples.append(dataset[key])
        except Exception as error:
            error.add_note(f"While reading sample {key!r}.")
            raise
    return collate(samples)


def _only(convert: Callable[[Any], Any] | None, samples: list[Any]) -> Any:
    return convert(samples[0]) if convert else samples[0]
