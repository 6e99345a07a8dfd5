"""Finding the time of each row, which may be spread over several columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.io.tables import spellings
from unidata.io.tables.numbers import numbers
from unidata.io.tables.table import Column, Table, all_match, first_true, is_text
from unidata.io.tables.times import Times, first_year_of_1900s, times
from unidata.io.time_headings import CALENDAR, DATE, DATE_AND_TIME, STEP
from unidata.support.errors import DataError
from unidata.support.messages import quoted
from unidata.support.types import Array

_RANGES = {
    "year": range(1700, 2200),
    "month": range(1, 13),
    "day": range(1, 32),
    "hour": range(25),
    "minute": range(60),
    "second": range(60),
}
_MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"
_BARE_MIDNIGHT = r"^0?0:00(:00)?$"
_FEWEST_TIMES_OF_A_DAY = 8  # fewer could rise by chance
_DOTTED_CLOCK = r"^(\d\d?)\.(\d\d)\.(\d\d)$"
_SMALLEST_NUMERIC_DATE = 190_001  # January 1900; Unix times are larger still
_DECIMAL_YEAR = r"\d{4}([.,]\d+)?"
_ROUNDING_OF_A_MONTH = 0.15  # in a year with two decimals
_FEWEST_ROWS_OF_PROOF = 10  # in fewer, readings could rise evenly by chance


class RowTimes(NamedTuple):
    """The rows' times, and the columns that they came from."""

    times: Times
    columns: list[str]


def row_times(table: Table, stated: Sequence[str] = ()) -> RowTimes | None:
    """The times of a table, if it has any. `stated` is the user's `time_column`: one, or the parts in order."""
    names = [table.require(name, "time_column") for name in stated]
    if len(names) > 1:
        return _joined(table, _stated_parts(table, names))

    date = names[0] if names else table.find(*DATE_AND_TIME) or _column_of_dates(table)
    calendar = {part: name for part, headings in CALENDAR.items() if (name := _named(table, headings))}
    if date is None and "year" in calendar:
        return _joined(table, _calendar_parts(table, calendar) | _clock_parts(table, calendar))

    if date is None:
        date = table.find(*DATE, *STEP)
    if date is None:
        return _unnamed(table)
    clock = _clock_parts(table, calendar, beside=date)
    if clock and _are_whole_days(table.columns[date]):
        repeats = len(pc.unique(table.columns[date])) < len(table)
        if repeats or clock.get("clock", "").lower() == "time":
            return _joined(table, {"date": date, **clock})
    return RowTimes(times(table, date), [date])


def _named(table: Table, headings: Sequence[str]) -> str | None:
    """As `Table.find`, but "MM" and "mm" are told apart."""
    exact = [heading for heading in headings if heading in table.names]
    return exact[0] if exact else table.find(*(heading for heading in headings if heading.lower() != "mm"))


def _first_cell(column: Column) -> str:
    cell = column[0].as_py() if is_text(column) and len(column) else None
    return str(cell or "").strip()


def _is_clock(column: Column) -> bool:
    return bool(pa.types.is_time(column.type)) or spellings.is_clock_time(_first_cell(column))


def _column_of_dates(table: Table) -> str | None:
    """The column that holds or spells dates. Of several, one with a usual name is taken, or else the first."""
    found = []
    for name, column in zip(table.names, table.columns.columns, strict=True):
        is_dated = pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
        if is_dated or (spellings.type_of_cell(_first_cell(column)) == "time" and not _is_clock(column)):
            found.append(name)
    named = [own for own in map(table.find, (*DATE, *STEP)) if own and own in found]
    return next(iter(named or found), None)


def _calendar_parts(table: Table, calendar: dict[str, str]) -> dict[str, str]:
    parts = {"year": calendar["year"]}
    day = calendar.get("day") or table.find(*DATE)
    if "month" in calendar and day:
        return parts | {"month": calendar["month"], "day": day}
    finest = next((part for part in ("day of year", "month", "quarter") if part in calendar), None)
    if day and finest is None:
        return parts | {"day of year": day}
    return parts | {finest: calendar[finest]} if finest else parts


def _clock_parts(table: Table, calendar: dict[str, str], beside: str | None = None) -> dict[str, str]:
    """The columns that give the time of day."""
    named = next(
        (name for name in (table.find("time"), calendar.get("hour")) if name not in (None, beside)), None
    )
    if named is None:
        columns = zip(table.names, table.columns.columns, strict=True)
        named = next((name for name, column in columns if name != beside and _is_clock(column)), None)
    if named is None:
        return {}
    if not _are_numbers(table.columns[named]):
        return {"clock": named}
    minute = calendar.get("minute") or (None if table.find("max") else table.find("min"))
    if minute is None:
        return {"hour": named}
    second = {"second": calendar["second"]} if "second" in calendar else {}
    return {"hour": named, "minute": minute, **second}


def _stated_parts(table: Table, names: list[str]) -> dict[str, str]:
    date_parts = ["year", "month", "day"] if _are_years(table, names[0]) else ["date"]
    clock_names = names[len(date_parts) :]
    is_clock = bool(clock_names) and not _are_numbers(table.columns[clock_names[0]])
    parts = date_parts + (["clock"] if is_clock else ["hour", "minute", "second"])
    if len(names) > len(parts):
        raise ValueError(f"time_column={names} has too many columns for {table.source}: {', '.join(parts)}.")
    return dict(zip(parts, names, strict=False))


def _are_numbers(column: Column) -> bool:
    if is_text(column):
        return spellings.type_of_cell(_first_cell(column)) == "number"
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def _whole_numbers(table: Table, name: str) -> Array | None:
    """A column's values, if each is a whole number."""
    column = table.columns[name]
    if column.null_count or not _are_numbers(column):
        return None
    if is_text(column) and not all_match(column, r"\d{1,19}(\.0)?"):
        return None
    values = numbers(table, name)
    return values if np.isfinite(values).all() and not (values % 1).any() else None


def _lie_in(values: Array | None, allowed: range) -> bool:
    return values is not None and allowed.start <= values.min() and values.max() < allowed.stop


def _are_years(table: Table, name: str) -> bool:
    values = _whole_numbers(table, name)
    return _lie_in(values, _RANGES["year"]) or _lie_in(values, range(100))


def _are_whole_days(column: Column) -> bool:
    """Whether a column of dates says nothing of the time of day."""
    cells = _as_text(column)
    has_no_clock = all_match(cells, r"\d{8}|[^:]*[^:\d][^:]*")
    return has_no_clock and not all_match(cells, r"\d+\.\d+")


def _as_text(column: Column) -> Column:
    return pc.replace_substring_regex(column.cast(pa.string()), _MIDNIGHT, "")


def _unnamed(table: Table) -> RowTimes | None:
    """Times whose headings say nothing: only numbers that move as nothing but a clock does."""
    if len(table) < _FEWEST_ROWS_OF_PROOF:
        return None
    for start, name in enumerate(table.names[:2]):  # the first column may count the rows
        values = _whole_numbers(table, name)
        if values is None:
            if dates := _decimal_years(table, name):
                return dates
            continue
        steps = np.diff(values)
        if _lie_in(values, _RANGES["year"]) and np.isin(steps, (0, 1)).all():
            return _unnamed_calendar(table, table.names[start:-1])
        usual_step = np.median(steps)
        is_even = usual_step != 0 and np.mean(steps == usual_step) > 0.5
        if is_even and values[0] >= _SMALLEST_NUMERIC_DATE and len(table.names) > 1:
            return _numeric_dates(table, name, values)
    return None


def _decimal_years(table: Table, name: str) -> RowTimes | None:
    """Such as 1980.0417 and 1980.125. Those that are whole months apart stand for the months that they lie in."""
    column = table.columns[name]
    if (
        column.null_count
        or not _are_numbers(column)
        or not all_match(column.cast(pa.string()), _DECIMAL_YEAR)
    ):
        return None
    years = numbers(table, name)
    months = 12 * years
    steps = np.diff(months)
    usual_step = np.median(steps)
    is_even = steps.min() > 0 and np.mean(np.abs(steps - usual_step) < usual_step / 4) > 0.5
    if not is_even or not _lie_in(years, _RANGES["year"]):
        return None
    if steps.min() < 0.5 or np.abs(steps - steps.round()).max() > _ROUNDING_OF_A_MONTH:
        return RowTimes(times(table, name), [name])
    dates = np.floor(months - 12 * 1970 + _ROUNDING_OF_A_MONTH).astype(np.int64).astype("M8[M]")
    return RowTimes(times(table.with_columns({name: pa.array(dates.astype("M8[s]"))}), name), [name])


def _numeric_dates(table: Table, name: str, values: Array) -> RowTimes | None:
    """The column's times, if its numbers spell any. Where they stop doing so, another table may begin."""
    is_too_small = values < _SMALLEST_NUMERIC_DATE
    leading = next(table.chunks(int(is_too_small.argmax()))) if is_too_small.any() else table
    if len(leading) < _FEWEST_ROWS_OF_PROOF:
        return None
    found = times(leading, name)
    if found.clock is None:
        return None
    if len(leading) < len(table):
        raise DataError(
            f"{table.where(len(leading))}: {values[len(leading)]:.0f} is no date like those above it. If another table "
            "begins there, cut it off. If the column holds no dates, name the right one with time_column=."
        )
    return RowTimes(found, [name])


def _unnamed_calendar(table: Table, names: list[str]) -> RowTimes | None:
    """The year, and as many of the next columns as it takes to give each row a later time than the one above.

    Those that follow and never change are taken too, as the minutes of an hourly series are.
    """
    parts = {}
    counts = np.zeros(len(table))
    is_enough = False
    for (part, allowed), name in zip(_RANGES.items(), names, strict=False):
        values = _whole_numbers(table, name)
        if values is None or not _lie_in(values, allowed) or (is_enough and np.ptp(values)):
            break
        parts[part] = name
        counts = counts * allowed.stop + values
        is_enough = bool((np.diff(counts) > 0).all())
    return _joined(table, parts) if is_enough else None


def _joined(table: Table, parts: dict[str, str]) -> RowTimes:
    """Spell the parts as one date and time, and read that."""

    def text(part: str, default: str) -> Column | str:
        return _part_as_text(table, part, parts[part]) if part in parts else default

    if "date" in parts:
        date = _as_text(table.columns[parts["date"]])
    elif "day of year" in parts:
        first_days = pc.strptime(text("year", ""), "%Y", "s").cast(pa.date32()).cast(pa.int32())
        days_later = pc.subtract(pc.cast(text("day of year", ""), pa.int32()), pa.scalar(1, pa.int32()))
        date = pc.add(first_days, days_later).cast(pa.date32()).cast(pa.string())
    elif "quarter" in parts:
        date = pc.binary_join_element_wise(text("year", ""), text("quarter", ""), "Q")
    else:
        date = pc.binary_join_element_wise(text("year", ""), text("month", "01"), text("day", "01"), "-")

    if "clock" in parts:
        clock = pc.replace_substring_regex(
            table.columns[parts["clock"]].cast(pa.string()), _DOTTED_CLOCK, r"\1:\2:\3"
        )
        if _ends_days_at_midnight(date, clock):
            table.inferences.choose("00:00", "the end of its day")
            clock = pc.replace_substring_regex(clock, _BARE_MIDNIGHT, r"24:00\1")
        date = pc.binary_join_element_wise(date, clock, " ")
    elif "hour" in parts:
        seconds = [text("second", "")] if "second" in parts else []
        clock = pc.binary_join_element_wise(text("hour", ""), text("minute", "00"), *seconds, ":")
        date = pc.binary_join_element_wise(date, clock, " ")
    return RowTimes(times(table.with_columns({"time": date}), "time"), list(parts.values()))


def _ends_days_at_midnight(dates: Column, clocks: Column) -> bool:
    """Whether the first date's times of day rise and then end with 0:00, as a meter's do."""
    of_first_date = pc.unique(clocks.filter(pc.equal(dates, dates[0]))).to_pylist()
    if len(of_first_date) < _FEWEST_TIMES_OF_A_DAY or not all(map(_is_plain_clock, of_first_date)):
        return False
    *earlier, last = [[int(part) for part in clock.split(":")] for clock in of_first_date]
    return not any(last) and earlier == sorted(earlier)


def _is_plain_clock(cell: str | None) -> bool:
    return re.fullmatch(r"\d\d?:\d\d(:\d\d)?", cell or "") is not None


def _part_as_text(table: Table, part: str, name: str) -> Column:
    column = table.columns[name]
    row = first_true(pc.is_null(column))
    if row is not None:
        raise DataError(f"{table.where(row)} has no {part}. Fill it in, or remove the row.")
    if part == "month" and not _are_numbers(column):  # their names
        return column.cast(pa.string())
    if part == "quarter":
        return pc.utf8_ltrim(column.cast(pa.string()), "Qq")

    values = numbers(table, name)
    if part == "year" and values.max() < 100:
        values = values + np.where(values < first_year_of_1900s(values), 2000, 1900)
    allowed = _RANGES.get(part, range(1, 367))
    is_wrong = ~np.isin(values, allowed)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise DataError(
            f"{table.where(row)}: {quoted(column[row].as_py())} in the column {quoted(name)} is no {part}. Correct "
            "it, or name the columns of the time with time_column=."
        )
    return pa.chunked_array([pc.utf8_lpad(pa.array(values.astype(np.int64)).cast(pa.string()), 2, "0")])
