"""Schedules whose order comes from a user's sampler or batch sampler, which may be endless."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sized
from itertools import islice

import numpy as np

from unidata.sampling.schedule import Place, Schedule, Step
from unidata.support.types import JsonObject

_ENDLESS = 1 << 62


class _UsersSchedule(Schedule):
    """A position counts the sampler's keys, so resuming runs through the keys before it again."""

    def __init__(self, argument: str, sampler: Iterable[object], seed: int) -> None:
        if isinstance(sampler, Iterator):
            raise TypeError(
                f"{argument} is an iterator, so it would be empty in the second pass. Pass a list."
            )
        self._argument = argument
        self._sampler = sampler
        self._seed = seed

    @property
    def end_position(self) -> int:
        return _ENDLESS

    @abstractmethod
    def _batches_from(self, position: int) -> Iterator[list[object]]:
        """The keys of each batch, without the first `position` keys."""

    def steps(self, start: Place) -> Iterator[Step]:
        position = start.position
        for keys in self._batches_from(position):
            stop = position + len(keys)
            yield Step(np.fromiter(keys, object, len(keys)), np.arange(position, stop), start.epoch, stop)
            position = stop

    def is_finished(self, place: Place) -> bool:
        return place.position >= self.end_position or next(self.steps(place), None) is None

    def identity(self) -> JsonObject:
        return {"samples": self.end_position, "seed": self._seed, "shuffle": False}

    def announce_epoch(self, epoch: int) -> None:
        # A batch sampler often leaves the epoch to the sampler that it wraps.
        for sampler in (self._sampler, getattr(self._sampler, "sampler", None)):
            if sampler is not None and hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
                return

    def _sampler_length(self) -> int:
        if not isinstance(self._sampler, Sized):
            raise TypeError(f"This loader has no length, because its {self._argument} has no __len__.")
        return len(self._sampler)


class SamplerSchedule(_UsersSchedule):
    """Batches of `batch_size` keys from a sampler."""

    def __init__(self, sampler: Iterable[object], batch_size: int, drop_last: bool, seed: int) -> None:
        super().__init__("sampler", sampler, seed)
        self._batch_size = batch_size
        self._fewest_keys = batch_size if drop_last else 1

    def __len__(self) -> int:
        full_batches, rest = divmod(self._sampler_length(), self._batch_size)
        return full_batches + 1 if rest >= self._fewest_keys else full_batches

    def _batches_from(self, position: int) -> Iterator[list[object]]:
        keys = islice(self._sampler, position, None)
        while len(batch := list(islice(keys, self._batch_size))) >= self._fewest_keys:
            yield batch

    def is_finished(self, place: Place) -> bool:
        if isinstance(self._sampler, Sized):  # asking a random sampler would use up an order
            return len(self._sampler) - place.position < self._fewest_keys
        return super().is_finished(place)

    @property
    def end_position(self) -> int:
        return len(self._sampler) if isinstance(self._sampler, Sized) else _ENDLESS


class BatchSamplerSchedule(_UsersSchedule):
    """The batches of keys that a batch sampler gives."""

    def __init__(self, batch_sampler: Iterable[Iterable[object]], seed: int) -> None:
        super().__init__("batch_sampler", batch_sampler, seed)
        self._batches = batch_sampler

    def __len__(self) -> int:
        return self._sampler_length()

    def _batches_from(self, position: int) -> Iterator[list[object]]:
        keys_to_skip = position
        for batch in self._batches:
            keys = list(batch) if isinstance(batch, Iterable) else []
            if not keys:
                raise ValueError(f"batch_sampler gave {batch!r}. Each of its items must be a list of keys.")
            if keys_to_skip < len(keys):
                yield keys[keys_to_skip:]
            keys_to_skip = max(keys_to_skip - len(keys), 0)
