"""Where the windows lie in the series."""

from dataclasses import dataclass

import numpy as np

from unidata.plugin import Array, Indices


@dataclass(frozen=True, eq=False)
class Windows:
    """A window is known by its origin, the first step that it forecasts.

    history  . . . . . . .
    x              . . . .
    y                      . . .      (only the last, if single)
                           ^ origin
    """

    origins: Indices
    steps: int
    lag: int
    horizon: int
    history: int

    @classmethod
    def between(
        cls, breaks: Indices, steps: int, lag: int, horizon: int, history: int, stride: int
    ) -> "Windows":
        """Every `stride`-th window of each unbroken stretch."""
        back, edges = max(lag, history), np.concatenate([[0], breaks, [steps]])
        counts = ((np.diff(edges) - back - horizon) // stride + 1).clip(0)
        if not counts.any():
            gaps = " between gaps (span_gaps=True ignores them)" if len(breaks) else ""
            raise ValueError(
                f"A window needs {back + horizon} steps, but the series has at most {np.diff(edges).max()}{gaps}. "
                "Shorten lag, horizon or history."
            )
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return cls(np.repeat(edges[:-1], counts) + back + within * stride, steps, lag, horizon, history)

    def coverage(self, indices: Indices, back: int, ahead: int) -> Array:
        """For each step, how many of these windows hold it between `back` before and `ahead` after the origin."""
        origins, size = self.origins[indices], self.steps + 1
        return np.cumsum(
            np.bincount(origins - back, minlength=size) - np.bincount(origins + ahead, minlength=size)
        )[:-1]

    def share_targets(self, indices: Indices, others: Indices) -> Array:
        """Which of `indices` forecast a step that one of `others` forecasts too."""
        taken = np.concatenate([[0], np.cumsum(self.coverage(others, 0, self.horizon) > 0)])
        origins = self.origins[indices]
        return np.asarray(taken[origins + self.horizon] > taken[origins])
