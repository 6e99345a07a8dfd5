"""When each step of a series is. Times and lengths of time are whole nanoseconds."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices

ONE_DAY = np.timedelta64(1, "D")
ONE_MONTH = np.timedelta64(1, "M")

type Duration = str | timedelta | np.timedelta64
type Moment = str | date | np.datetime64

SECOND = 10**9
MINUTE = 60 * SECOND
DAY = 86_400 * SECOND
WEEK = 7 * DAY
MEAN_MONTH = 30.44 * DAY

_WEEKDAY_OF_DAY_0 = 3  # 1 January 1970 was a Thursday
_SATURDAY, _SUNDAY = 5, 6
_SHORTEST_MONTH = 28 * DAY
_FEWEST_BUSINESS_DAYS = 10  # in fewer, a weekend could be missing by chance
_END_OF_SMALL_HOURS = 4 * 60 * MINUTE
_MONTHS_OF_CLOCK_CHANGES = (3, 4, 9, 10, 11)
_CALENDAR_STEP = re.compile(r"B|\d*[MQY][SE](-[A-Z]{3})?")
_SHORTEST_DURATION = 1000  # pandas takes a bare number, such as 5, for nanoseconds, which nobody means


def duration(name: str, value: Duration) -> int:
    """The length of time that the option `name` gives, as in "5min" or "h"."""
    import pandas as pd

    if is_calendar_step(value):
        raise ValueError(f"{name}={value!r} has no fixed length. Give a number of days, such as '30D'.")
    lacks_number = isinstance(value, str) and value[:1].isalpha()
    with suppress(ValueError):
        nanoseconds = int(pd.Timedelta(f"1{value}" if lacks_number else value).value)
        if nanoseconds >= _SHORTEST_DURATION:
            return nanoseconds
    raise ValueError(f"{name}={value!r} is not a length of time. Give one such as '5min' or '1h'.")


def is_calendar_step(value: Duration) -> bool:
    """Whether it is pandas's name for business days, months, quarters or years. "MS" is no millisecond."""
    return isinstance(value, str) and _CALENDAR_STEP.fullmatch(value) is not None


def calendar_times(start: int, step: str, count: int) -> Array:
    """`count` times, a calendar step apart. The first must lie on such a step."""
    import pandas as pd

    times = pd.date_range(pd.Timestamp(start), periods=count, freq=step).as_unit("ns")
    if times[0].value != start:
        raise ValueError(f"start= does not lie on a step of freq={step!r}. The next one is {times[0]}.")
    return np.asarray(times.asi8)


def moment(name: str, value: Moment) -> int:
    """The local time that the option `name` gives."""
    import pandas as pd

    try:
        return int(pd.Timestamp(value).tz_localize(None).value)
    except ValueError:
        raise ValueError(f"{name}={value!r} is not a time. Give one such as '2018-01-01 00:00'.") from None


def usual_step(times: Array) -> int:
    """The median time from one step to the next, leaving out repeated times."""
    steps = np.diff(times)
    steps = np.sort(steps[steps > 0])
    if not len(steps):
        return 1
    return int(steps[(len(steps) - 1) // 2])


def weekdays(local: Array) -> Array:
    """The day of the week of each time. Monday is 0."""
    return np.asarray((local // DAY + _WEEKDAY_OF_DAY_0) % 7)


def has_weekend(local: Array) -> bool:
    """Whether any of the times is on a Saturday or a Sunday."""
    return bool((weekdays(local) >= _SATURDAY).any())


def may_come_twice(local: Array) -> Array:
    """Which local times lie in the small hours of a Sunday in a month when some country's clocks go back."""
    months = local.astype("M8[ns]").astype("M8[M]").astype(np.int64) % 12 + 1
    is_sunday = weekdays(local) == _SUNDAY
    return np.asarray(
        is_sunday & (local % DAY <= _END_OF_SMALL_HOURS) & np.isin(months, _MONTHS_OF_CLOCK_CHANGES)
    )


def require_times(local: Array | None, purpose: str) -> Array:
    """Return the local times, or raise a ValueError which says that `purpose` needs them."""
    if local is None:
        raise ValueError(
            f"{purpose} needs to know the time, and the data has no timestamps. "
            "Pass start= and freq=, or steps_per_day=."
        )
    return local


def days_of(times: Array) -> Array:
    return times.astype("M8[ns]").astype("M8[D]")


def begin_months(days: Array) -> bool:
    """Whether each is the first of a month."""
    return bool((days == days.astype("M8[M]")).all())


class Pace(NamedTuple):
    """How one step follows another."""

    step: int
    """Its usual length."""
    months: int = 0
    """Its number of months, if it follows the calendar."""
    keeps_late_day: bool = False
    """Whether it is always on a day such as the 30th. Otherwise the end of a month is followed by such ends."""
    skips_weekends: bool = False

    @classmethod
    def of(cls, instants: Array, dates: Array | None) -> "Pace":
        """That of one series. `dates` are its local times, if they are real ones."""
        step = usual_step(instants)
        if dates is None:
            return cls(step)
        if step == DAY and len(dates) >= _FEWEST_BUSINESS_DAYS:
            return cls(step, skips_weekends=not has_weekend(dates))
        if step >= _SHORTEST_MONTH:
            days = days_of(dates)
            months = round(step / MEAN_MONTH)
            if begin_months(days + ONE_DAY):
                return cls(step, months)
            into_month = np.unique(days - days.astype("M8[M]")).astype(np.int64)
            if len(into_month) == 1:
                day_of_month = int(into_month[0]) + 1
                return cls(step, months, keeps_late_day=day_of_month >= _SHORTEST_MONTH // DAY)
        return cls(step)

    def breaks(self, instants: Array, local: Array | None) -> Indices:
        """As `Clock.breaks`."""
        if self.skips_weekends and local is not None:
            days = days_of(local)
            return np.flatnonzero(np.busday_count(days[:-1], days[1:]) != 1) + 1
        errors = np.abs(np.diff(instants) - self.step)
        return np.flatnonzero(2 * errors >= self.step) + 1

    def after(self, times: Array, steps: Array) -> Array:
        """The local times so many `steps` later. The two are broadcast."""
        days = days_of(times)
        if self.skips_weekends:
            later = np.busday_offset(days, steps, roll="backward")
        elif self.months:
            months = days.astype("M8[M]")
            later_months = months + steps * self.months
            last_days = (later_months + ONE_MONTH).astype("M8[D]") - ONE_DAY
            is_month_end = ((days + ONE_DAY).astype("M8[M]") != months) & (not self.keeps_late_day)
            later = np.where(is_month_end, last_days, np.minimum(last_days, later_months + (days - months)))
        else:
            return np.asarray(times + steps * self.step)
        return np.asarray(later.astype("M8[ns]").view(np.int64) + times % DAY)


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each step. Either array may be unknown."""

    instants: Array | None
    """They give the order and the gaps, and do not jump when the clocks change."""
    local: Array | None
    """What the local clock showed, which gives the time features."""
    dated: bool
    """Whether `local` holds real dates, rather than the time since the first step."""
    days_per_week: int
    stated_pace: Pace | None = None
    """That of many series, which need not be that of all their times together."""

    @property
    def pace(self) -> Pace:
        if self.instants is None:
            return Pace(1)
        return self.stated_pace or Pace.of(self.instants, self.local if self.dated else None)

    @property
    def step_seconds(self) -> float | None:
        """The usual length of a step, if it is known."""
        if self.local is None:
            return None
        return (self.stated_pace.step if self.stated_pace else usual_step(self.local)) / SECOND

    @property
    def timestamps(self) -> Array | None:
        """Each step's local time as datetime64, if dates are known."""
        if self.local is None or not self.dated:
            return None
        return self.local.astype("M8[ns]")

    def breaks(self) -> Indices:
        """The steps that do not follow the one before: they are off by half a step or more."""
        if self.instants is None:
            return np.empty(0, np.int64)
        return self.pace.breaks(self.instants, self.local)

    def local_time(self, name: str, value: Moment) -> int:
        """What the local clock shows at the time that the option `name` gives, perhaps in another zone."""
        import pandas as pd

        as_written = moment(name, value)
        time = pd.Timestamp(value)
        if time.tz is None or self.instants is None or self.local is None:
            return as_written
        offsets = self.local - self.instants
        if time.utcoffset() and not offsets.any():
            raise ValueError(
                f"{name}={value!r} has a time zone, and the series has none or UTC. Leave the zone out."
            )
        nearest = min(int(self.instants.searchsorted(time.value)), len(offsets) - 1)
        return int(time.value + offsets[nearest])

    def extended(self, count: int) -> "Clock":
        """With so many further steps, which follow the calendar where the present ones do."""
        if self.instants is None:
            return self
        times = self.instants if self.local is None else self.local
        elapsed = self.pace.after(times[-1:], np.arange(1, count + 1)) - times[-1]
        return replace(
            self,
            instants=np.concatenate([self.instants, self.instants[-1] + elapsed]),
            local=None if self.local is None else np.concatenate([times, times[-1] + elapsed]),
        )
