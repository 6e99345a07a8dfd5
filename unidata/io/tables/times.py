"""A column as times: timestamps, dates in any usual spelling, Unix times or step numbers."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unidata.io.tables.numbers import numbers
from unidata.io.tables.spellings import MONTH, NUMBER
from unidata.io.tables.table import Table, all_match, first_true
from unidata.support.errors import DataError
from unidata.support.inference import Reading, ambiguity
from unidata.support.messages import quoted
from unidata.support.types import Array

_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_COMPACT_SHORT_YEAR = {6: "%y%m%d", 8: "%y%m%d%H", 10: "%y%m%d%H%M"}
"""The dates that a number with so many digits may be."""

_FIRST_UNIX_SECOND = 10**8  # in 1973; smaller numbers count steps
_SHEET_DAY_OF_1970 = 25_569
_SHEET_DAY_OF_2050 = 54_789
_SECONDS_PER_DAY = 86_400
_NANOSECONDS_PER_DAY = _SECONDS_PER_DAY * 10**9
_TICKS_PER_STEP = 10**6  # for step numbers that have fractions
_FIRST_YEAR_OF_1900S = 69  # as strptime reads a year of two digits
_YEARS = range(1678, 2262)  # those that nanoseconds in int64 can hold

_FIGURES_DATE = r"^(\d\d?)([-/. _])(\d\d?)[-/. _](\d+)(.*)"
_MARKED_MONTH = r"^(\d{4})[- ]?M(\d\d)"  # as statistical offices write it
# Such as a half year, whose letter the lenient parser takes for a unit of time.
_OTHER_PERIOD = r"\d{4}\W?[HMShms]\d"
_YEAR_AND_NO_MONTH = r"\d{4}[-/. _]+(?:1[3-9]|[23]\d)\D"
_MONTH_FIRST = ("month", "day", "year")
_DAY_FIRST = ("day", "month", "year")
_YEAR_FIRST = ("year", "month", "day")
_OFFSET = r":\d\d.*?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?$"
_END_OF_DAY = r"(?<=[ T])24(?=:00(?::00)?$)"


@dataclass(frozen=True)
class Times:
    """int64 nanoseconds. A mere counter of steps has only `instants`."""

    instants: Array
    clock: Array | None
    """What the local clock showed, which differs from `instants` if there is a time zone."""

    @classmethod
    def of(cls, values: object) -> "Times":
        """From anything that makes a `pandas.DatetimeIndex`."""
        index = pd.DatetimeIndex(values).as_unit("ns")
        return cls(index.asi8, index.tz_localize(None).asi8)

    def take(self, rows: Array) -> "Times":
        """The times of these rows."""
        return Times(self.instants[rows], None if self.clock is None else self.clock[rows])


class _Attempt(NamedTuple):
    """The distinct cells, read in one way. Those that do not fit it are NaT."""

    times: pd.Series
    name: str
    time_format: str


def times(table: Table, name: str) -> Times:
    """A column of times. Of several readings that fit every cell, the one with the most regular steps wins."""
    column = table.columns[name]
    row = first_true(pc.is_null(column, nan_is_null=True))
    if row is not None:
        raise DataError(f"{table.where(row)} has no time. Fill it in, or remove the row.")
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return Times.of(column.to_pandas())
    if pa.types.is_duration(column.type):
        return Times(column.cast(pa.duration("ns")).cast(pa.int64()).to_numpy(), None)

    # Each distinct cell is read once, and a message names the first row that has it.
    distinct = pc.unique(column)
    rows = pc.index_in(column, distinct).to_numpy()
    if pa.types.is_floating(distinct.type):  # Arrow would spell a large one with an exponent
        distinct = pa.array([f"{number:.6f}" for number in distinct.to_pylist()])
    distinct = pc.replace_substring_regex(distinct.cast(pa.string()), r"^(\d+)\.0*$", r"\1")
    spellings = replace(
        table.with_columns({name: distinct}),
        place_of=lambda place: table.place_of(table.first_row + int(np.argmax(rows == place))),
        first_row=0,
    )
    are_numbers = not table.options.time_format and all_match(spellings.columns[name], NUMBER)
    found = _of_numbers(spellings, name) if are_numbers else _of_texts(spellings, name)
    return _with_midnights_at_the_end(table, found.take(rows))


def _with_midnights_at_the_end(table: Table, found: Times) -> Times:
    """Some meters write 24:00 as 00:00 of the day that ends. It then lies between that day and the next."""
    if found.clock is None:
        return found
    clock = found.clock
    rows = np.flatnonzero(clock[1:] < clock[:-1]) + 1
    rows = rows[clock[rows] % _NANOSECONDS_PER_DAY == 0]
    day_ends = clock[rows] + _NANOSECONDS_PER_DAY
    step_before = day_ends - clock[rows - 1]
    is_last = rows == len(clock) - 1
    step_after = clock[np.where(is_last, rows, rows + 1)] - day_ends
    is_between = (step_before > 0) & (step_after == step_before)
    if not is_between.any():
        return found
    table.inferences.choose("00:00", "the end of its day")
    later = np.zeros(len(clock), np.int64)
    later[rows[is_between | (is_last & (step_before > 0))]] = _NANOSECONDS_PER_DAY
    return Times(found.instants + later, clock + later)


def _of_numbers(table: Table, name: str) -> Times:
    """Dates without separators if that is what they are, or else Unix times or step numbers."""
    texts = table.columns[name].to_pandas()
    if not all_match(table.columns[name], r"\d{1,19}"):
        return _of_counts(table, name, numbers(table, name))
    counts = _of_counts(table, name, texts.to_numpy(np.int64))
    digits = set(texts.str.len())
    if len(digits) > 1:
        return counts

    best = counts
    width = digits.pop()
    # A year of four digits speaks for itself. A shorter one must give more regular steps than plain numbers.
    has_long_years = width in _COMPACT and texts.str.match("19|20").all()
    if has_long_years:
        best = _compact(table, texts, _COMPACT[width]) or best
    if width in _COMPACT_SHORT_YEAR:
        short = _parsed(texts, _COMPACT_SHORT_YEAR[width])
        if short.notna().all() and _irregularity(Times.of(short).instants) < _irregularity(best.instants):
            best = _compact(table, texts, _COMPACT_SHORT_YEAR[width]) or best
    if best is counts and has_long_years:
        _require_not_mostly_dates(table, texts, _COMPACT[width])
    return best


def _compact(table: Table, texts: pd.Series, time_format: str) -> Times | None:
    parsed = _parsed(texts, time_format)
    if parsed.isna().any():
        return None
    table.inferences.choose("times", time_format)
    return Times.of(parsed)


def _require_not_mostly_dates(table: Table, texts: pd.Series, time_format: str) -> None:
    """One wrong date, such as a 31st of April, must not turn the others into step numbers."""
    is_wrong = _parsed(texts, time_format).isna()
    if is_wrong.mean() < 0.5:
        raise _no_time(table, texts, int(is_wrong.argmax()))


def _of_counts(table: Table, name: str, counts: Array) -> Times:
    if "date" in name.lower() and counts.min() >= _SHEET_DAY_OF_1970 and counts.max() < _SHEET_DAY_OF_2050:
        table.inferences.choose("times", "a spreadsheet's day numbers")
        seconds = np.round((counts - _SHEET_DAY_OF_1970) * _SECONDS_PER_DAY)
        return Times.of(seconds.astype(np.int64).view("M8[s]"))
    if counts.min() < _FIRST_UNIX_SECOND:
        table.inferences.choose("times", "step numbers")
        ticks = counts if counts.dtype.kind == "i" else np.round(counts * _TICKS_PER_STEP)
        return Times(ticks.astype(np.int64), None)
    table.inferences.choose("times", "Unix times")
    nanoseconds_per_count = 10**9
    while nanoseconds_per_count > 1 and float(counts.max()) * nanoseconds_per_count >= 2**63:
        nanoseconds_per_count //= 1000  # milliseconds, microseconds or nanoseconds
    instants = (counts * nanoseconds_per_count).astype(np.int64)
    return Times(instants, instants)


def _of_texts(table: Table, name: str) -> Times:
    spelled = table.columns[name].to_pandas()
    is_end_of_day = spelled.str.contains(_END_OF_DAY).to_numpy()
    texts = spelled.str.replace(_END_OF_DAY, "00", regex=True)
    if re.match(_MARKED_MONTH, texts[0]):
        texts = texts.str.replace(_MARKED_MONTH, r"\1-\2", regex=True)
    one_day_later = pd.to_timedelta(np.where(is_end_of_day, 1, 0), unit="D")
    attempts = [
        one._replace(times=one.times + one_day_later) for one in _attempts(texts, table.options.time_format)
    ]

    ahead = _offsets(texts)
    chosen = _most_regular(table, spelled, attempts, ahead)
    table.inferences.choose("times", chosen.name)
    return Times(Times.of(chosen.times).instants, Times.of(chosen.times + ahead).instants)


def _offsets(texts: pd.Series) -> pd.Series | pd.Timedelta:
    """How far each text's own clock is ahead of UTC."""
    if not texts.str.contains(r":\d\d.*[+-]\d").any():
        return pd.Timedelta(0)
    offsets = texts.str.extract(_OFFSET).fillna("0")
    minutes = offsets["hours"].astype(int) * 60 + offsets["minutes"].astype(int)
    return pd.to_timedelta(minutes.where(offsets["sign"] != "-", -minutes), unit="min")


def _most_regular(table: Table, texts: pd.Series, attempts: list[_Attempt], ahead: pd.Series) -> _Attempt:
    fitting = [attempt for attempt in attempts if attempt.times.notna().all()]
    if not fitting:
        nearest = max(attempts, key=lambda attempt: attempt.times.notna().sum())
        raise _no_time(table, texts, int(nearest.times.isna().argmax()))
    scores = [_irregularity(Times.of(attempt.times).instants) for attempt in fitting]
    best = [attempt for attempt, score in zip(fitting, scores, strict=True) if score == min(scores)]
    for one, other in combinations(best, 2):
        differs = one.times != other.times
        if differs.any():
            row = int(differs.argmax())
            readings = [
                Reading(f"{(attempt.times + ahead)[row]:%d %B %Y}", {"time_format": attempt.time_format})
                for attempt in best
            ]
            subject = f"{table.where(row)}: {quoted(texts[row])}, whose figures could be in another order,"
            raise ambiguity(subject, readings)
    return best[0]


def _no_time(table: Table, texts: pd.Series, row: int) -> DataError:
    return DataError(
        f"{table.where(row)}: {quoted(texts[row])} is not a date and time. Correct it, or give the spelling as "
        "time_format=, such as '%d/%m/%Y %H:%M'."
    )


def _attempts(texts: pd.Series, time_format: str | None) -> list[_Attempt]:
    """The ways in which the texts could be meant."""
    if time_format:
        return [_Attempt(_parsed(texts, time_format), time_format, time_format)]
    first = re.match(_FIGURES_DATE, texts[0])
    if first:
        has_dots = first[2] == "."  # with dots, every country puts the day first
        orders = [_DAY_FIRST] if has_dots else [_MONTH_FIRST, _DAY_FIRST, _YEAR_FIRST]
        figures = texts.str.extract(_FIGURES_DATE).drop(columns=1)
        return [
            _Attempt(_parsed_iso(_in_iso_order(figures, order)), ", ".join(order), _format_of(first, order))
            for order in orders
        ]
    # The lenient parser would fill in a missing day or year from today's date.
    dated = texts.where(texts.str.contains(r"\d{4}|\d+[-/.]\w+[-/.]\d\d"))
    # It would also put figures in whichever order fits each cell, so it gets only those whose order is plain.
    if re.match(r"\d{4}", texts[0]):
        year_first = dated.where(
            texts.str.match(r"\d{4}") & ~texts.str.match(f"{_YEAR_AND_NO_MONTH}|{_OTHER_PERIOD}")
        )
        return [_Attempt(_parsed_iso(year_first), ", ".join(_YEAR_FIRST), "ISO8601")]
    named = dated.where(texts.str.contains(MONTH))
    return [_Attempt(_parsed(named, "mixed"), "with the month's name", "mixed")]


def _parsed(texts: pd.Series, time_format: str) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            parsed = pd.to_datetime(texts, format=time_format, utc=True, errors="coerce")
        except re.PatternError:
            raise DataError(
                f"time_format={time_format!r} has a code twice. If each cell is a span, cut it to its start."
            ) from None
    return parsed.where(parsed.dt.year.between(_YEARS[0], _YEARS[-1]))


def _parsed_iso(texts: pd.Series) -> pd.Series:
    """Dates that have their year first. The strict parser is the quicker one, but knows no AM and PM."""
    strict = _parsed(texts, "ISO8601")
    if texts.isna().any():  # this order does not fit anyway
        return strict.fillna(_parsed(texts[:1], "mixed"))
    return strict if strict.notna().all() else _parsed(texts, "mixed")


def _in_iso_order(figures: pd.DataFrame, order: tuple[str, ...]) -> pd.Series:
    """Each date as year-month-day, or NaN if it does not fit `order`. pandas would try others, cell by cell."""
    parts = figures.set_axis([*order, "time"], axis=1)
    year = parts["year"].where(parts["year"].str.len().isin([2, 4]))
    years = pd.to_numeric(year)
    century = (years < first_year_of_1900s(years)).map({True: "20", False: "19"})
    year = year.where(year.str.len() == 4, century + year)
    month = parts["month"].where(pd.to_numeric(parts["month"]) <= 12)
    day = parts["day"].where(pd.to_numeric(parts["day"]) <= 31)
    return year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts["time"]


def first_year_of_1900s(years: Array | pd.Series) -> int:
    """The lowest year of two digits that lies before 2000. A series that runs from 68 to 69 stays in one century."""
    first = _FIRST_YEAR_OF_1900S
    while (years == first).any() and (years == first - 1).any():
        first -= 1
    return first


def _format_of(first: re.Match[str], order: tuple[str, ...]) -> str:
    """The `time_format` that reads a date like this one in this order."""
    _, separator, _, last, rest = first.groups()
    code_of = {"day": "%d", "month": "%m", "year": "%Y" if len(last) == 4 else "%y"}
    hour = "%I" if re.search("[AP]M", rest, re.IGNORECASE) else "%H"
    clock = (
        (r"(?<=[\dMm])(\s*)[+-]\d\d:?\d\d$", r"\1%z"),
        (r"(?i)[AP]M", "%p"),
        (r"\d+:\d\d:\d\d\.\d+", f"{hour}:%M:%S.%f"),
        (r"\d+:\d\d:\d\d", f"{hour}:%M:%S"),
        (r"\d+:\d\d", f"{hour}:%M"),
    )
    for pattern, code in clock:
        rest = re.sub(pattern, code, rest)
    return separator.join(code_of[part] for part in order) + rest


def _irregularity(instants: Array) -> tuple[int, int]:
    """The steps that are far from the usual one: first in time order, and then in the table's."""
    return _odd_steps(np.sort(instants)), _odd_steps(instants)


def _odd_steps(instants: Array) -> int:
    steps = np.diff(instants)
    usual = np.median(steps) if len(steps) else 1
    return int(np.count_nonzero(np.abs(steps - usual) > abs(usual) / 2))
