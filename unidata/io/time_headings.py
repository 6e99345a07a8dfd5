"""What people call the columns that hold a time, or a part of one. Letter case and spacing do not count."""

import re

from unidata.io.text import folded

__all__ = ["is_about_time", "may_be_about_time"]

DATE_AND_TIME = ("timestamp", "datetime", "date time")
DATE = ("date",)
STEP = ("time", "ds", "ts", "time step", "step")

CALENDAR = {
    "year": ("year", "yr", "yyyy", "yy", "#yy"),
    "quarter": ("quarter", "qtr"),
    "month": ("month", "mnth", "mo", "mon", "MM"),
    "day": ("day", "day of month", "dy", "dd"),
    "day of year": ("day of year", "doy", "yday", "jday", "julian day"),
    "hour": ("hour", "hr", "hh"),
    "minute": ("minute", "mm"),
    "second": ("second",),
}
"""Some of these are readings in other tables, as "HR" is a heart rate. They count only as parts of a date."""

_ONLY_TIME = (*DATE_AND_TIME, *DATE, "year", "yr", "quarter", "month", "mnth", "week", "day", "day of month")
_NEVER_READINGS = frozenset(
    map(folded, (*_ONLY_TIME, "day of year", "weekday", "day of week", "hour", "minute"))
)
_NUMBER_OF_A_PERIOD = re.compile(
    "(hour|day|week|month)(number|num|no|nr|index|ending|beginning|of(day|year))"
)
_ALL = _NEVER_READINGS | {folded(heading) for group in (STEP, *CALENDAR.values()) for heading in group}


def is_about_time(heading: str) -> bool:
    """Whether a column with this heading tells the time, so that it holds no readings."""
    name = folded(heading)
    return name in _NEVER_READINGS or _NUMBER_OF_A_PERIOD.fullmatch(name) is not None


def may_be_about_time(heading: str) -> bool:
    """Whether `row_times` could take a column with this heading."""
    return folded(heading) in _ALL or is_about_time(heading)
