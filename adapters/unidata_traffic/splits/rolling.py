"""Back-tests: validation moves on to the end of a pool of windows, and train is all that comes before it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unidata.plugin import Indices, whole_number
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.splits import of_many
from unidata_traffic.splits.by_time import by_borders


class Fold(NamedTuple):
    """The windows of one back-test."""

    train: Indices
    validation: Indices


class _Cutter(NamedTuple):
    """One way to cut a pool into folds."""

    fold: Callable[[int], Fold]
    """Gives the fold that is so many from the end. The last is 1."""
    size: str
    """What a message calls the size of a fold."""


def folds(windows: Windows, series: Series, pool: Indices, n: int, val_pct: float | None) -> list[Fold]:
    """`n` folds of the windows of `pool`, in time order."""
    n = whole_number("n", n)
    if isinstance(series, ManySeries):
        cutter = _by_time(windows, series, pool, n, val_pct)
    else:
        cutter = _by_count(windows, pool, n, val_pct)
    found = []
    for folds_left in range(n, 0, -1):
        fold = cutter.fold(folds_left)
        if not (len(fold.train) and len(fold.validation)):
            raise ValueError(
                f"n={n} folds with {cutter.size} leave a split with no window. Change n or val_pct."
            )
        found.append(fold)
    return found


def before(windows: Windows, indices: Indices, later: Indices) -> Indices:
    """Those of `indices` whose horizon ends before that of any `later` window begins."""
    ends = windows.origins(indices) + windows.horizon
    return indices.compress(ends <= windows.origins(later).min())


def _by_count(windows: Windows, pool: Indices, n: int, val_pct: float | None) -> _Cutter:
    """The windows of one series are in time order, so each validation can have the same number."""
    size = len(pool) // (n + 1) if val_pct is None else int(len(pool) * val_pct)

    def fold(folds_left: int) -> Fold:
        start = len(pool) - folds_left * size
        if start <= 0 or size <= 0:
            return Fold(pool[:0], pool[:0])
        return Fold(before(windows, pool, pool[start:]), pool[start : start + size])

    return _Cutter(fold, f"{size} of the {len(pool)} windows for validation")


def _by_time(windows: Windows, series: ManySeries, pool: Indices, n: int, val_pct: float | None) -> _Cutter:
    """Those of many series are not, so each validation lies between two times that hold about its share."""
    share = 1 / (n + 1) if val_pct is None else val_pct
    time_of = of_many.progress(windows, series)
    probes = pool[:: math.ceil(len(pool) / of_many.MOST_PROBES)]
    times = time_of(windows.origins(probes))

    def fold(folds_left: int) -> Fold:
        borders = of_many.borders_at(times, 1 - share * np.array([folds_left, folds_left - 1]))
        is_train, is_validation, _ = by_borders(windows, time_of, borders, keep_all=False)
        return Fold(pool[is_train[pool]], pool[is_validation[pool]])

    return _Cutter(fold, f"a share of {share:.3g} each")
