"""Splits in time order. Each function gives the windows of train, validation and test."""

from collections.abc import Callable, Sequence
from itertools import islice, pairwise

import numpy as np

from unidata.plugin import Array, Indices, whole_number
from unidata_traffic.opening import clock
from unidata_traffic.opening.clock import DAY, Clock, Moment
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows

_LAST_TIME = np.iinfo(np.int64).max


type TimeOf = Callable[[Indices], Array]
"""Gives some measure of time for each of some steps."""


def by_borders(
    windows: Windows, time_of: TimeOf, borders: Sequence[float] | Array, *, keep_all: bool
) -> list[Array]:
    """Masks of the splits, if validation and test begin at the first two `borders`, and test ends at any third.

    A window belongs to the split in which its horizon ends. One whose horizon begins in an earlier split is left
    out, unless `keep_all` is set.
    """
    counts = np.diff(windows.windows_before)
    last = windows.horizon - 1
    masks = []
    for start, stop in islice(pairwise([-np.inf, *borders, np.inf]), 3):
        earlier = _count_before(windows, time_of, start, ahead=last if keep_all else 0)
        own = (_count_before(windows, time_of, stop, ahead=last) - earlier).clip(0)
        lengths = np.stack([earlier, own, counts - earlier - own], axis=1)
        masks.append(np.tile([False, True, False], len(counts)).repeat(lengths.reshape(-1)))
    return masks


def _count_before(windows: Windows, time_of: TimeOf, border: float, ahead: int) -> Indices:
    """For each run, how many of its windows have the step `ahead` of their origin before `border`. It bisects."""
    low = np.zeros(len(windows.first_origins), np.int64)
    high = np.diff(windows.windows_before)
    while len(unsettled := np.flatnonzero(low < high)):
        middle = (low[unsettled] + high[unsettled]) // 2
        is_before = time_of(windows.first_origins[unsettled] + middle * windows.stride + ahead) < border
        low[unsettled[is_before]] = middle[is_before] + 1
        high[unsettled[~is_before]] = middle[~is_before]
    return low


def _local_time_of(series: Series, purpose: str) -> TimeOf:
    local = clock.require_times(series.clock.local, purpose)
    return lambda steps: local[series.ticks_of(steps)]


def by_days(
    windows: Windows, series: Series, val_days: float, test_days: float, *, keep_all: bool
) -> list[Array]:
    """Validation and test get the last days of the windows' period."""
    time_of = _local_time_of(series, "split_by_days")
    if not (val_days >= 0 and test_days >= 0):
        raise ValueError(f"val_days={val_days} and test_days={test_days} must not be negative.")
    step = series.clock.pace.step
    last_time = time_of(windows.ends - 1).max()
    held_out_times = (np.array([val_days + test_days, test_days]) * DAY).astype(np.int64)
    borders = last_time + step // 2 - held_out_times  # between two steps, so that jitter moves neither
    train, validation, test = by_borders(windows, time_of, borders + 1, keep_all=keep_all)
    if not train.any() or (val_days and not validation.any()) or (test_days and not test.any()):
        days = (last_time + step - time_of(windows.first_origins - windows.back).min()) / DAY
        raise ValueError(
            f"val_days={val_days} and test_days={test_days} leave a split with no window: the windows "
            f"span {days:.3g} days. Change them."
        )
    return [train, validation, test]


def by_steps(
    windows: Windows, series: Series, val_steps: int, test_steps: int, *, keep_all: bool
) -> list[Array]:
    """Validation and test get the last steps of each series. Empty ones after those are in no split."""
    val_steps = whole_number("val_steps", val_steps, 0)
    test_steps = whole_number("test_steps", test_steps, 0)
    stops = series.last_steps(lambda steps: np.asarray(np.isnan(series.values[steps]).all(axis=(1, 2)))) + 1
    borders = [-val_steps - test_steps, -test_steps, 0]
    train, validation, test = by_borders(
        windows, lambda steps: steps - stops[series.member_of(steps)], borders, keep_all=keep_all
    )
    if not train.any() or (val_steps and not validation.any()) or (test_steps and not test.any()):
        raise ValueError(
            f"val_steps={val_steps} and test_steps={test_steps} leave a split with no window. Give each at least the "
            f"horizon of {windows.horizon}, and leave some for train."
        )
    return [train, validation, test]


def by_dates(
    windows: Windows,
    series: Series,
    val_start: Moment | None,
    test_start: Moment | None,
    test_end: Moment | None,
    *,
    keep_all: bool,
) -> list[Array]:
    """A split without a start is left empty."""
    times = series.clock
    if not times.dated:
        raise ValueError("split_by_dates needs dates, and the data has none. Pass start= and freq=.")
    if val_start is None and test_start is None:
        raise ValueError("split_by_dates needs val_start=, test_start= or both.")
    end = _LAST_TIME if test_end is None else times.local_time("test_end", test_end)
    test = end if test_start is None else times.local_time("test_start", test_start)
    validation = test if val_start is None else times.local_time("val_start", val_start)
    if not validation <= test <= end:
        raise ValueError("val_start=, test_start= and test_end= must follow one another in that order.")
    return by_borders(
        windows, _local_time_of(series, "split_by_dates"), [validation, test, end], keep_all=keep_all
    )


def require_windows(masks: Sequence[Array], starts: Sequence[Moment | None], times: Clock) -> None:
    """Raise ValueError if train, or a split that `by_dates` was given a start for, is empty."""
    train, *held_out = masks
    asked_for = [mask for mask, start in zip(held_out, starts, strict=True) if start is not None]
    if not all(mask.any() for mask in (train, *asked_for)):
        first, last = clock.require_times(times.timestamps, "split_by_dates")[[0, -1]].astype("M8[s]")
        raise ValueError(
            f"These dates leave a split with no window: the series runs from {first} to {last}. Change them."
        )
