"""Tables that have a part of the time across their columns, such as a row for each day and a column for each hour."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unidata.plugin import DataError, tables
from unidata_traffic.opening import clock, headings
from unidata_traffic.opening.roles import Roles

_MONTHS_IN_A_YEAR = 12
_NUMBER = re.compile(r"\d+")


class _Period(NamedTuple):
    name: str
    days: range
    part: str
    part_counts: tuple[int, ...]


_YEAR = _Period("year", range(365, 367), "month", (_MONTHS_IN_A_YEAR,))
_PERIODS = (
    _YEAR,
    _Period("month", range(28, 32), "day", (31,)),
    _Period("day", range(1, 2), "time of day", (24, 25, 48, 96)),  # 25 for when the clocks go back
)


def require_no_periods_as_columns(table: tables.Table, roles: Roles) -> None:
    """Refuse columns that are named as months, or are numbered and as many as the parts of a row's period."""
    months = list(filter(headings.is_a_month, roles.names))
    different_months = {name[:3].lower() for name in months}  # a total such as "Jan-Feb" adds none
    if len(different_months) == _MONTHS_IN_A_YEAR:
        raise _error(table, _YEAR, months)
    if roles.times is None or roles.times.clock is None:
        return
    numbered = _most_alike(roles.names)
    fitting = [period for period in _PERIODS if len(numbered) in period.part_counts]
    if fitting and _are_consecutive(numbered):
        days = clock.usual_step(np.unique(roles.times.clock)) / clock.DAY
        if days in fitting[0].days:
            raise _error(table, fitting[0], numbered)


def _most_alike(names: list[str]) -> list[str]:
    """The most names that differ only in their numbers."""
    alike = defaultdict(list)
    for name in filter(_NUMBER.search, names):
        alike[_NUMBER.sub("0", name)].append(name)
    return max(alike.values(), key=len, default=[])


def _are_consecutive(names: list[str]) -> bool:
    """Whether they count as hours and half hours do, and not as the ids of sensors."""
    numbers = [int(_NUMBER.findall(name)[0]) for name in names]
    return all(later - earlier in (0, 1) for earlier, later in pairwise(numbers))


def _error(table: tables.Table, period: _Period, names: list[str]) -> DataError:
    return DataError(
        f"{table.source} seems to have a column for each {period.part}, and a row for each {period.name}. Give it a "
        f"row for each {period.part}, with pandas' melt(). To keep the columns apart, name them in value_columns=.",
        [{"value_columns": names}],
    )
