"""Splits in time order. Each function gives the windows of train, validation and test."""

from collections.abc import Iterator, Sequence

import numpy as np

from unidata.plugin import Array, Indices, whole_number
from unidata_traffic.opening import clock
from unidata_traffic.opening.clock import DAY, Clock, Moment
from unidata_traffic.opening.windows import Windows

_LAST_TIME = np.iinfo(np.int64).max


def by_borders(
    windows: Windows, times: Array, borders: Sequence[int] | Array, *, keep_all: bool
) -> list[Array]:
    """Masks of the splits, if validation and test begin at the first two `borders`, and test ends at any third.

    A window belongs to the split in which its horizon ends. One whose horizon begins in an earlier split is left
    out, unless `keep_all` is set.
    """
    split_of_first = np.searchsorted(borders, times[windows.origins], "right")
    split_of_last = np.searchsorted(borders, times[windows.origins + windows.horizon - 1], "right")
    is_kept = keep_all | (split_of_first == split_of_last)
    return [is_kept & (split_of_last == split) for split in range(3)]


def by_days(
    windows: Windows, times: Clock, val_days: float, test_days: float, *, keep_all: bool
) -> list[Array]:
    """Validation and test get the last days of the windows' period."""
    local = clock.require_times(times.local, "split_by_days")
    if not (val_days >= 0 and test_days >= 0):
        raise ValueError(f"val_days={val_days} and test_days={test_days} must not be negative.")
    step = clock.usual_step(local)
    last_time = local[windows.end - 1]
    held_out_times = (np.array([val_days + test_days, test_days]) * DAY).astype(np.int64)
    borders = last_time + step // 2 - held_out_times  # between two steps, so that jitter moves neither
    train, validation, test = by_borders(windows, local, borders + 1, keep_all=keep_all)
    if not train.any() or (val_days and not validation.any()) or (test_days and not test.any()):
        days = (last_time + step - local[windows.origins[0] - windows.back]) / DAY
        raise ValueError(
            f"val_days={val_days} and test_days={test_days} leave a split with no window: the windows "
            f"span {days:.3g} days. Change them."
        )
    return [train, validation, test]


def by_dates(
    windows: Windows,
    times: Clock,
    val_start: Moment | None,
    test_start: Moment | None,
    test_end: Moment | None,
    *,
    keep_all: bool,
) -> list[Array]:
    """A split without a start is left empty."""
    timestamps = times.timestamps
    if timestamps is None:
        raise ValueError("split_by_dates needs dates, and the data has none. Pass start= and freq=.")
    if val_start is None and test_start is None:
        raise ValueError("split_by_dates needs val_start=, test_start= or both.")
    end = _LAST_TIME if test_end is None else times.local_time("test_end", test_end)
    test = end if test_start is None else times.local_time("test_start", test_start)
    validation = test if val_start is None else times.local_time("val_start", val_start)
    if not validation <= test <= end:
        raise ValueError("val_start=, test_start= and test_end= must follow one another in that order.")
    return by_borders(windows, timestamps.view(np.int64), [validation, test, end], keep_all=keep_all)


def require_windows(masks: Sequence[Array], starts: Sequence[Moment | None], times: Clock) -> None:
    """Raise ValueError if train, or a split that `by_dates` was given a start for, is empty."""
    train, *held_out = masks
    asked_for = [mask for mask, start in zip(held_out, starts, strict=True) if start is not None]
    if not all(mask.any() for mask in (train, *asked_for)):
        first, last = clock.require_times(times.timestamps, "split_by_dates")[[0, -1]].astype("M8[s]")
        raise ValueError(
            f"These dates leave a split with no window: the series runs from {first} to {last}. Change them."
        )


def rolling(
    windows: Windows, test: Indices | None, n: int, val_pct: float | None
) -> Iterator[tuple[Indices, Indices]]:
    """Train and validation of each fold. Validation moves on to the end, or up to `test`, and train is all before."""
    pool = np.arange(len(windows))
    if test is not None:
        pool = _before(windows, pool, test)
    n = whole_number("n", n)
    size = len(pool) // (n + 1) if val_pct is None else int(len(pool) * val_pct)
    for folds_left in range(n, 0, -1):
        start = len(pool) - folds_left * size
        train = _before(windows, pool, pool[start:]) if start > 0 and size > 0 else pool[:0]
        if not len(train):
            raise ValueError(
                f"n={n} folds with {size} of the {len(pool)} windows for validation leave a split with no window. "
                "Change n or val_pct."
            )
        yield train, pool[start : start + size]


def _before(windows: Windows, indices: Indices, later: Indices) -> Indices:
    """Those of `indices` whose horizon ends before that of any `later` window begins."""
    ends = windows.origins[indices] + windows.horizon
    return indices.compress(ends <= windows.origins[later].min())
