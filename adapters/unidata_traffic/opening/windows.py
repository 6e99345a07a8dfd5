"""Where the windows lie in the series."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, Indices
from unidata_traffic.opening.runs import Runs

_MOST_LISTED_ORIGINS = 1 << 22
_WINDOWS_AT_A_TIME = 1 << 20


class Stretches(NamedTuple):
    """Runs of steps that follow one another."""

    starts: Indices
    stops: Indices


@dataclass(frozen=True, eq=False)
class Windows:
    """The samples of a dataset, in the order of its steps. A window's origin is the first step that it forecasts.

    history  . . . . . . .
    x              . . . .
    y                      . . .      (only the last, if single)
                           ^ origin

    They are held as runs of windows that lie a `stride` apart, so that each takes no memory.
    """

    first_origins: Indices
    """That of each run."""
    windows_before: Indices
    """For each run, and then the number of all."""
    stride: int
    lag: int
    horizon: int
    history: int
    steps: int
    """The length of the series."""
    ends: Indices
    """The steps before which the windows' periods end. A selection that drops the last window moves them."""

    @classmethod
    def within(
        cls,
        stretches: Stretches,
        steps: int,
        *,
        lag: int,
        horizon: int,
        history: int,
        stride: int,
        from_the_end: bool,
    ) -> "Windows":
        """Every `stride`-th window of each stretch, counted from its first or `from_the_end`."""
        back = max(lag, history)
        lengths = stretches.stops - stretches.starts
        counts = (lengths - back - horizon) // stride + 1
        has_windows = counts > 0
        if not has_windows.any():
            gaps = (
                " between gaps (if the rows are of several sensors, pass sensor_column= and resample=; otherwise "
                "span_gaps=True ignores the gaps)"
                if (stretches.starts[1:] == stretches.stops[:-1]).any()
                else ""
            )
            raise DataError(
                f"A window needs {back + horizon} steps, but the series has at most {lengths.max()}{gaps}. "
                "Shorten lag, horizon or history."
            )
        skipped = (lengths - back - horizon) % stride if from_the_end else 0
        first_origins = (stretches.starts + back + skipped)[has_windows]
        windows_before = np.append(0, np.cumsum(counts[has_windows]))
        return cls(first_origins, windows_before, stride, lag, horizon, history, steps, stretches.stops)

    def __len__(self) -> int:
        return int(self.windows_before[-1])

    @property
    def back(self) -> int:
        """How many steps before its origin a window reads."""
        return max(self.lag, self.history)

    def origins(self, indices: Indices) -> Indices:
        """Those of the windows at `indices`."""
        listed = self._listed_origins
        return self._worked_out(indices) if listed is None else listed[indices]

    @cached_property
    def _listed_origins(self) -> Indices | None:
        """Looking a few up is quicker than working them out."""
        return self._worked_out(np.arange(len(self))) if len(self) <= _MOST_LISTED_ORIGINS else None

    def _worked_out(self, indices: Indices) -> Indices:
        return np.asarray(self._origins_of_index_0.take(self._runs.of(indices)) + indices * self.stride)

    @cached_property
    def _runs(self) -> Runs:
        return Runs(self.windows_before)

    @cached_property
    def _origins_of_index_0(self) -> Indices:
        """Where the first window of all would lie, if each run reached back to it."""
        return self.first_origins - self.windows_before[:-1] * self.stride

    def chunks(self, indices: Indices | None = None) -> Iterator[Indices]:
        """The origins of these windows, or of all, a part at a time."""
        count = len(self) if indices is None else len(indices)
        for start in range(0, count, _WINDOWS_AT_A_TIME):
            stop = min(start + _WINDOWS_AT_A_TIME, count)
            yield self.origins(np.arange(start, stop) if indices is None else indices[start:stop])

    def selected(self, indices: Indices) -> "Windows":
        """Only the windows at `indices`, which must rise."""
        falls = np.flatnonzero(np.diff(indices) <= 0)
        if len(falls):
            raise ValueError(
                f"select() needs rising indices, because windows are split in time order, but "
                f"{indices[falls[0] + 1]} follows {indices[falls[0]]}. Pass np.unique(indices), or a mask."
            )
        origins = self.origins(indices)
        firsts = np.append(0, np.flatnonzero(np.diff(origins) != self.stride) + 1)
        windows_before = np.append(firsts, len(origins))
        ends = origins[windows_before[1:] - 1] + self.horizon
        if indices[-1] == len(self) - 1:
            ends[-1] = self.ends[-1]
        return replace(self, first_origins=origins[firsts], windows_before=windows_before, ends=ends)

    def coverage(self, indices: Indices | None, back: int, ahead: int) -> Array:
        """For each step, how many of these windows hold it between `back` before and `ahead` after the origin."""
        changes = np.zeros(self.steps + 1, np.int32)
        for origins in self.chunks(indices):
            changes[origins - back] += 1
            changes[origins + ahead] -= 1
        return np.cumsum(changes, out=changes)[:-1]

    def target_steps(self, indices: Indices) -> Array:
        """A mask of the steps in the horizon of any of these windows."""
        return self.coverage(indices, back=0, ahead=self.horizon) > 0

    def share_targets(self, indices: Indices, others: Indices) -> Array:
        """Which of `indices` forecast a step that one of `others` forecasts too."""
        is_taken = self.target_steps(others)
        # Horizons are equally long, so one that meets another does so at an end.
        parts = [is_taken[origins] | is_taken[origins + self.horizon - 1] for origins in self.chunks(indices)]
        return np.concatenate([np.empty(0, bool), *parts])
