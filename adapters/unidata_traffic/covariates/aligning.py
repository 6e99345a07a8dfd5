"""Putting a covariate's rows on the steps of the series.

A row's time is the start of the period that it stands for, such as its hour or its day. The last day of a
month stands for that month, or for the quarter or year that it ends.
"""

from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices
from unidata_traffic.opening.clock import (
    DAY,
    MEAN_MONTH,
    ONE_DAY,
    ONE_MONTH,
    WEEK,
    begin_months,
    days_of,
    usual_step,
)

_FINER = 0.75  # periods shorter than this share of a step are gathered into it
_COARSER = 1.5
_LEAST_REGULAR_SHARE = 0.75  # of the times that follow the one before by about the usual step
_JITTER = 0.1  # the share of a step by which two clocks may differ


class Periods(NamedTuple):
    """When each row or step begins, and how long it usually lasts."""

    starts: Array
    length: int

    def are_finer_than(self, other: "Periods") -> bool:
        return self.length < _FINER * other.length


class Alignment(NamedTuple):
    """Rows and steps meet in numbered slots. A row or a step that has none has -1."""

    slot_of_row: Indices
    slot_of_step: Indices


def aligned(rows: Periods, steps: Periods, *, is_known: bool) -> Alignment:
    """Unless its values are known in advance, a period that is longer than a step counts only once it is over."""
    if rows.are_finer_than(steps):
        slots, slot_of_step = np.unique(steps.starts, return_inverse=True)
        slot_of_row = _covering(slots, _ends(slots, steps.length), rows.starts)
        return Alignment(slot_of_row, slot_of_step)

    slots, slot_of_row = np.unique(rows.starts, return_inverse=True)
    ends = _ends(slots, rows.length)
    times = steps.starts + int(_JITTER * np.diff(slots).min(initial=steps.length))
    if rows.length > _COARSER * steps.length and not is_known:
        slot_of_step = _covering(ends, _ends(ends, rows.length), times + steps.length)
    else:
        slot_of_step = _covering(slots, ends, times)
    return Alignment(slot_of_row, slot_of_step)


def periods_of_steps(times: Array, length: int) -> Periods:
    """Those of a series whose usual step has this length."""
    return Periods(_as_starts(times, length), length)


def periods_of_rows(times: Array, step: int, *, is_constant: bool, are_codes: bool) -> Periods:
    """In a mere list of dates, such as holidays, each row is for its day alone.

    That is taken to be so for a constant, which would tell nothing otherwise, and for categories with gaps.
    """
    distinct = np.unique(times)
    distances = np.diff(distinct)
    usual = usual_step(distinct) if len(distances) else step
    is_usual = 2 * np.abs(distances - usual) < usual
    is_regular = len(distances) > 1 and is_usual.mean() >= _LEAST_REGULAR_SHARE
    if is_regular and usual > DAY:
        is_list = usual > _COARSER * step and (is_constant or (are_codes and not is_usual.all()))
        is_regular = np.bool(not is_list and _are_weeks_or_months(distinct))
    if is_regular:
        return Periods(_as_starts(times, usual), usual)
    return Periods(times, min(usual, step) if (distinct % DAY).any() else DAY)


def _are_weeks_or_months(times: Array) -> bool:
    days = days_of(times)
    return not (np.diff(times) % WEEK).any() or begin_months(days) or begin_months(days + ONE_DAY)


def _as_starts(times: Array, length: int) -> Array:
    """Months, quarters and years that are dated by their last day begin earlier."""
    months = round(length / MEAN_MONTH)
    if not months or not begin_months(days_of(times) + ONE_DAY):
        return times
    return np.asarray(
        (days_of(times).astype("M8[M]") + (1 - months) * ONE_MONTH).astype("M8[ns]").view(np.int64)
    )


def _ends(starts: Array, period: int) -> Array:
    """Each period runs up to the next, as months do, unless there is a gap."""
    ends = starts + period
    is_followed = np.diff(starts) < _COARSER * period
    ends[:-1][is_followed] = starts[1:][is_followed]
    return np.asarray(ends)


def _covering(starts: Array, ends: Array, times: Array) -> Indices:
    """The period in which each time lies, or -1."""
    latest = starts.searchsorted(times, "right") - 1
    return np.where((latest >= 0) & (times < ends[latest]), latest, -1)


def gathered(values: Array, cells: Indices, wanted: Indices, *, are_codes: bool) -> Array:
    """For each of the `wanted` cells, the mean of its values or its last code, as float32. It is NaN without any.

    `cells` has that of each of the `values`, which are in time order. A negative cell is none.
    """
    is_used = (cells >= 0) & np.isfinite(values)
    values = values[is_used]
    distinct, place_of_value = np.unique(cells[is_used], return_inverse=True)
    by_cell = np.full(len(distinct) + 1, np.nan, np.float32)
    if are_codes:
        by_cell[place_of_value] = values
    else:
        by_cell[:-1] = np.bincount(place_of_value, values) / np.bincount(place_of_value)
    places = distinct.searchsorted(wanted)
    is_found = np.append(distinct, -1)[places] == wanted
    return np.where(is_found, by_cell[places], np.float32(np.nan))
