"""Putting a covariate's rows on the steps of the series.

A row's time is the start of the period that it stands for, such as its hour or its day.
"""

from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices
from unidata_traffic.opening.clock import DAY, usual_step

_WEEK = 7 * DAY
_FINER = 0.75  # periods shorter than this share of a step are gathered into it
_COARSER = 1.5
_LEAST_REGULAR_SHARE = 0.75  # of the times that follow the one before by about the usual step
_JITTER = 0.1  # the share of a step by which two clocks may differ


class Alignment(NamedTuple):
    """Rows and steps meet in numbered slots. A row or a step that has none has -1."""

    slot_of_row: Indices
    slot_of_step: Indices
    slot_count: int


def aligned(row_times: Array, step_times: Array, *, is_known: bool) -> Alignment:
    """Unless its values are known in advance, a period that is longer than a step counts only once it is over."""
    step = usual_step(step_times)
    starts, start_of_row = np.unique(row_times, return_inverse=True)
    period = _period(starts, step)
    if period < _FINER * step:
        slots, slot_of_step = np.unique(step_times, return_inverse=True)
        slot_of_row = _covering(slots, _ends(slots, step), row_times)
        return Alignment(slot_of_row, slot_of_step, len(slots))

    ends = _ends(starts, period)
    jitter = int(_JITTER * np.diff(starts).min(initial=step))
    times = step_times + jitter
    if period > _COARSER * step and not is_known:
        slot_of_step = _covering(ends, _ends(ends, period), times + step)
    else:
        slot_of_step = _covering(starts, ends, times)
    return Alignment(start_of_row, slot_of_step, len(starts))


def _period(starts: Array, step: int) -> int:
    """How long a row holds. In a mere list of dates, such as holidays, that is a day."""
    distances = np.diff(starts)
    usual = usual_step(starts) if len(distances) else step
    is_usual = 2 * np.abs(distances - usual) < usual
    if len(distances) > 1 and is_usual.mean() >= _LEAST_REGULAR_SHARE and _is_whole_period(starts, usual):
        return usual
    return min(usual, step) if (starts % DAY).any() else DAY


def _is_whole_period(starts: Array, usual: int) -> bool:
    """Dates that are evenly far apart are weeks or months only if they share a weekday or a day of the month."""
    if usual <= DAY or not (np.diff(starts) % _WEEK).any():
        return True
    days = starts.astype("M8[ns]").astype("M8[D]")
    return any((own == own.astype("M8[M]")).all() for own in (days, days + 1))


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


def on_steps(values: Array, columns: Indices, width: int, alignment: Alignment, *, are_codes: bool) -> Array:
    """float32 `[steps, width]`: the mean of a slot's values, or its last code. It is NaN where there is none.

    The rows must be in time order. `columns` has the column of each, or -1 for one to leave out.
    """
    is_used = (alignment.slot_of_row >= 0) & (columns >= 0) & np.isfinite(values)
    cells = (alignment.slot_of_row * width + columns)[is_used]
    size = (alignment.slot_count + 1) * width  # the last slot stays empty, for the steps that have -1
    by_slot = np.full(size, np.nan, np.float32)
    if are_codes:
        by_slot[cells] = values[is_used]
    else:
        counts = np.bincount(cells, minlength=size)
        np.divide(
            np.bincount(cells, values[is_used], size), counts, out=by_slot, where=counts > 0, casting="unsafe"
        )
    return np.asarray(by_slot.reshape(-1, width)[alignment.slot_of_step])
