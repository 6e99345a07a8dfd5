"""Where the windows lie in the series."""

from dataclasses import dataclass, replace

import numpy as np

from unidata.plugin import Array, DataError, Indices


@dataclass(frozen=True, eq=False)
class Windows:
    """The samples of a dataset, in time order. A window is known by its origin, the first step that it forecasts.

    history  . . . . . . .
    x              . . . .
    y                      . . .      (only the last, if single)
                           ^ origin
    """

    origins: Indices
    lag: int
    horizon: int
    history: int
    steps: int
    """The length of the series."""
    end: int
    """The step before which the windows' period ends. It is `steps`, unless a selection dropped the last."""

    @classmethod
    def between(
        cls, breaks: Indices | None, steps: int, *, lag: int, horizon: int, history: int, stride: int
    ) -> "Windows":
        """Every `stride`-th window of each stretch of the series between its `breaks`, if it has any."""
        if breaks is None:
            breaks = np.empty(0, np.int64)
        back = max(lag, history)
        borders = np.concatenate([[0], breaks, [steps]])
        lengths = np.diff(borders)
        counts = ((lengths - back - horizon) // stride + 1).clip(0)
        if not counts.any():
            gaps = " between gaps (span_gaps=True ignores them)" if len(breaks) else ""
            raise DataError(
                f"A window needs {back + horizon} steps, but the series has at most {lengths.max()}{gaps}. "
                "Shorten lag, horizon or history."
            )
        windows_before = np.cumsum(counts) - counts
        place_in_stretch = np.arange(counts.sum()) - np.repeat(windows_before, counts)
        origins = np.repeat(borders[:-1], counts) + back + place_in_stretch * stride
        return cls(origins, lag, horizon, history, steps=steps, end=steps)

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def back(self) -> int:
        """How many steps before its origin a window reads."""
        return max(self.lag, self.history)

    def selected(self, indices: Indices) -> "Windows":
        """Only the windows at `indices`, which must rise."""
        falls = np.flatnonzero(np.diff(indices) <= 0)
        if len(falls):
            raise ValueError(
                f"select() needs rising indices, because windows are split in time order, but "
                f"{indices[falls[0] + 1]} follows {indices[falls[0]]}. Pass np.unique(indices), or a mask."
            )
        origins = self.origins[indices]
        if origins[-1] == self.origins[-1]:
            return replace(self, origins=origins)
        return replace(self, origins=origins, end=int(origins[-1]) + self.horizon)

    def coverage(self, indices: Indices, back: int, ahead: int) -> Array:
        """For each step, how many of these windows hold it between `back` before and `ahead` after the origin."""
        origins = self.origins[indices]
        beginning = np.bincount(origins - back, minlength=self.steps + 1)
        ending = np.bincount(origins + ahead, minlength=self.steps + 1)
        return np.cumsum(beginning - ending)[:-1]

    def target_steps(self, indices: Indices) -> Array:
        """A mask of the steps in the horizon of any of these windows."""
        return self.coverage(indices, back=0, ahead=self.horizon) > 0

    def share_targets(self, indices: Indices, others: Indices) -> Array:
        """Which of `indices` forecast a step that one of `others` forecasts too."""
        taken_before = np.concatenate([[0], np.cumsum(self.target_steps(others))])
        origins = self.origins[indices]
        return np.asarray(taken_before[origins + self.horizon] > taken_before[origins])
