"""Numbers and times in a table's cells, as people spell them."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.io.tables import Table
from unidata.io.text import NO_VALUE
from unidata.support.errors import DataError
from unidata.support.messages import quoted
from unidata.support.types import Array

__all__ = ["Times", "is_text", "looks_numeric", "numbers", "times", "typed"]

_NOT_AVAILABLE = pa.array(sorted(NO_VALUE))
NUMBER = r"[-+\x{2212}]?([0-9][0-9.,' \x{a0}\x{202f}]*|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_GROUPED = {mark: rf"^[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+" for mark in ".,"}
_SPACE = r"[' \x{a0}\x{202f}]"
_SPACED = rf"[-+\x{{2212}}]?[1-9][0-9]{{0,2}}({_SPACE}[0-9]{{3}})+([.,][0-9]*)?"
"""A number whose thousands are parted by spaces or apostrophes."""
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_WHOLE = r"(0|-?[1-9][0-9]*)"
_WHOLE_ID = rf"{_WHOLE}(\.0)?"
_FIGURES_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.](\d+)"
_MONTH_FIRST = ("month", "day", "year")
_DAY_FIRST = ("day", "month", "year")
_YEAR_FIRST = ("year", "month", "day")
_FIRST_YEAR_OF_1900S = 69  # as strptime reads a year of two digits
_OFFSET = r"(?<=[\dMm])\s*(?:Z|UTC|[+-]\d\d:?\d\d)$"


def is_text(column: Any) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def available(column: Any) -> Any:
    """A text column with the usual spellings of "no value" as nulls."""
    return pc.if_else(pc.is_in(pc.utf8_lower(column), _NOT_AVAILABLE), None, column)


def looks_numeric(column: Any) -> bool:
    """Whether most cells of a text column are numbers."""
    share = pc.mean(
        pc.match_substring_regex(available(column), f"^([$€£¥]? ?{NUMBER} ?[%$€£¥]?|[-+]?[iI]nf)$").cast(
            pa.int8()
        )
    ).as_py()
    return share is None or share > 0.5


def _first(matches: Any) -> int:
    return int(pc.index(matches, True).as_py())


def numbers(table: Table, name: str | int, otherwise: str = "") -> Array:
    """A column as float64, with NaN for an empty cell. `otherwise` is a further remedy, for text."""
    column = table.columns[name]
    # Where semicolons part the cells, a point may well group thousands.
    points_are_decimal = table.decimal_mark == "." or not (table.decimal_mark or table.separator == ";")
    try:
        if points_are_decimal or not is_text(column):
            return _floats(column)
    except pa.ArrowException:
        if not is_text(column):
            raise DataError(
                f"{table.source}: the column {name!r} holds {column.type}, not numbers."
            ) from None
    cells = available(column)
    is_spaced = pc.match_substring_regex(cells, f"^({_SPACED})$")
    cells = pc.if_else(
        is_spaced, pc.replace_substring_regex(cells, _SPACE, ""), pc.utf8_trim_whitespace(cells)
    )
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    decimal = table.decimal_mark or "."
    grouping = ".,".replace(decimal, "")
    grouped = pc.match_substring_regex(cells, rf"{_GROUPED[grouping]}([{decimal}][0-9]*)?$")
    doubtful = rf"{_GROUPED[',' if points_are_decimal else '.']}$"
    if not table.decimal_mark and (row := _first(pc.match_substring_regex(cells, doubtful))) >= 0:
        raise DataError(
            f"{table.where(row)}: in {quoted(column[row].as_py())}, the mark could be for decimals or thousands. "
            "Save the file with decimal points and no grouping."
        )
    cells = pc.if_else(grouped, pc.replace_substring(cells, grouping, ""), cells)
    number = rf"^[-+]?([0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?$|^[-+]?[iI]nf$"
    if (row := _first(pc.invert(pc.match_substring_regex(cells, number)))) >= 0:
        raise DataError(
            f"{table.where(row)}: {quoted(column[row].as_py())} in the column {name!r} is not a number with the "
            f"decimal mark {decimal!r}. Correct the cell{otherwise}."
        )
    return _floats(pc.utf8_ltrim(pc.replace_substring(cells, decimal, "."), "+"))


def _floats(column: Any) -> Array:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())


@dataclass(frozen=True)
class Times:
    """int64 nanoseconds. A mere counter of steps has only `instants`."""

    instants: Array
    clock: Array | None
    """What the local clock showed, which differs from `instants` if there is a time zone."""

    @classmethod
    def of(cls, values: Any) -> "Times":
        """From anything that makes a `pandas.DatetimeIndex`."""
        import pandas as pd

        index = pd.DatetimeIndex(values).as_unit("ns")
        return cls(index.asi8, index.tz_localize(None).asi8)


def times(table: Table, name: str | int, time_format: str | None = None) -> Times:
    """A column of timestamps, dates in any usual spelling, Unix times or step numbers."""
    import pandas as pd

    column = table.columns[name]
    if column.null_count:
        raise DataError(
            f"{table.where(_first(pc.is_null(column)))} has no time. Fill it in, or remove the row."
        )
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return Times.of(column.to_pandas())
    rows, distinct = pd.factorize(column.cast(pa.string()).to_pandas())
    texts = pd.Series(distinct)
    if not time_format and texts.str.fullmatch(r"\d+(\.0*)?").all():
        counts = texts.str.partition(".")[0]
        digits = set(counts.str.len())
        if len(digits) == 1 and digits <= set(_COMPACT) and counts.str.match("19|20").all():
            texts, time_format = counts, _COMPACT[digits.pop()]
        else:
            ticks = counts.to_numpy(np.int64)[rows]
            if ticks.min() < 10**8:
                return Times(ticks, None)
            ticks = ticks * 1000 ** max(3 - (len(str(ticks.min())) - 9) // 3, 0)  # Unix s, ms, us or ns
            return Times(ticks, ticks)
    readings = _readings(texts, time_format)
    if not (whole := [reading for reading in readings if reading.notna().all()]):
        row = int(np.argmax(min((reading.isna().to_numpy() for reading in readings), key=np.sum)[rows]))
        raise DataError(
            f"{table.where(row)}: {quoted(column[row].as_py())} is not a date and time. Correct it, "
            "or give the spelling as time_format=, such as '%d/%m/%Y %H:%M'."
        )
    whole.sort(key=_irregularity)
    if len(whole) > 1 and _irregularity(whole[0]) == _irregularity(whole[1]) and (whole[0] != whole[1]).any():
        row = int(np.argmax((whole[0] != whole[1]).to_numpy()[rows]))
        raise DataError(
            f"{table.where(row)}: {quoted(column[row].as_py())} could have its day, month and year in another order. "
            "Say which with time_format=, such as '%d/%m/%Y %H:%M', with %y for a year of two digits."
        )
    instants = Times.of(whole[0]).instants[rows]
    if not texts.str.contains(r":\d\d.*" + _OFFSET).any():
        return Times(instants, instants)
    local = pa.table({"time": pa.array(texts.str.replace(_OFFSET, "", regex=True))})
    return Times(
        instants,
        times(Table(table.source, local), 0, time_format and time_format.replace("%z", "").strip()).instants[
            rows
        ],
    )


def _readings(texts: Any, time_format: str | None) -> list[Any]:
    """The ways in which the texts could be meant, with NaT for those that fit none."""
    import pandas as pd

    def read(texts: Any, spelling: str, day_first: bool = False) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            return pd.to_datetime(texts, format=spelling, dayfirst=day_first, utc=True, errors="coerce")

    if time_format:
        return [read(texts, time_format)]
    if re.match(_FIGURES_DATE, texts[0]):
        has_dots = re.match(r"\d+\.", texts[0])  # with dots, every country puts the day first
        orders = [_DAY_FIRST] if has_dots else [_MONTH_FIRST, _DAY_FIRST, _YEAR_FIRST]
        figures = texts.str.extract(f"{_FIGURES_DATE}(.*)")
        return [read(_in_iso_order(figures, order), "mixed") for order in orders]
    # The lenient parser would fill in a missing day or year from today's date.
    dated = texts.where(texts.str.contains(r"\d{4}|\d+[-/.]\w+[-/.]\d\d"))
    if re.match(r"\d{4}\D", texts[0]):
        return [exact if (exact := read(dated, "ISO8601")).notna().all() else read(dated, "mixed")]
    return [read(dated, "mixed", day_first) for day_first in (False, True)]


def _in_iso_order(figures: Any, order: tuple[str, ...]) -> Any:
    """Each date as year-month-day, or NaN if it does not fit `order`. pandas would try others, cell by cell."""
    import pandas as pd

    parts = figures.set_axis([*order, "time"], axis=1)
    year = parts["year"].where(parts["year"].str.len().isin([2, 4]))
    years = pd.to_numeric(year)
    first_of_1900s = _FIRST_YEAR_OF_1900S
    while (years == first_of_1900s).any() and (years == first_of_1900s - 1).any():  # 68 comes just before 69
        first_of_1900s -= 1
    century = (years < first_of_1900s).map({True: "20", False: "19"})
    year = year.where(year.str.len() == 4, century + year)
    month = parts["month"].where(pd.to_numeric(parts["month"]) <= 12)
    day = parts["day"].where(pd.to_numeric(parts["day"]) <= 31)
    return year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts["time"]


def _irregularity(reading: Any) -> int:
    steps = np.diff(Times.of(reading).instants)
    usual = np.median(steps) if len(steps) else 1
    return int(np.count_nonzero(np.abs(steps - usual) > abs(usual) / 2))


def typed(table: Table, name: str, is_id: bool = False) -> Any:
    """A text file's column as the integers, floats or lists that it spells, or else as text."""
    column = table.columns[name]
    if not is_id and _are_spaced_lists(column):
        column = pc.binary_join_element_wise("[", column.cast(pa.string()), "]", "")
    if _all_match(column, r"\[.*\]") and not is_id:
        inner = pc.utf8_trim(column, "[] \n").combine_chunks()
        has_quotes = pc.any(pc.match_substring_regex(inner, "['\"]")).as_py()
        items = pc.split_pattern_regex(inner, r"['\"][,\s]+['\"]" if has_quotes else r"[,\s]+")
        items = pc.if_else(pc.equal(inner, ""), pa.scalar([], items.type), items)
        values = pa.chunked_array([pc.utf8_trim(items.flatten(), "'\"")])
        if not has_quotes:
            values = typed(Table(table.source, pa.table({name: values})), name)
        offsets = np.append(0, np.cumsum(pc.list_value_length(items).fill_null(0).to_numpy()))
        return pa.LargeListArray.from_arrays(offsets, values.combine_chunks(), mask=pc.is_null(items))
    present = column if is_id else available(column)
    if _all_match(present, _WHOLE_ID if is_id else _WHOLE):
        with suppress(pa.ArrowInvalid):
            return pc.replace_substring(present, ".0", "").cast(pa.int64())
        return column  # too long for a number, so an id
    if _all_match(present, "(?i)true|false") and not is_id:
        return pc.equal(pc.utf8_lower(present), "true")
    if is_id or pc.any(pc.match_substring_regex(column, r"^0[0-9]+$")).as_py() or not looks_numeric(column):
        return column
    return pa.chunked_array(
        [pa.array(numbers(table, name, ", or name the column in categorical="), from_pandas=True)]
    )


def _are_spaced_lists(column: Any) -> bool:
    """Whether the cells are numbers parted by spaces, of which some cannot be groups of thousands."""
    if not pc.any(pc.match_substring(column, " ")).as_py():
        return False
    number = r"-?[0-9]+(\.[0-9]+)?"
    return _all_match(column, f"{number}( +{number})*") and not _all_match(column, f"{number}|{_SPACED}")


def _all_match(column: Any, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(column, f"(?s)^({pattern})$")).as_py())
