"""What people call the columns of a series that are not readings. Letter case and spacing do not count."""

import re

from unidata.plugin import text, time_headings

SENSOR = (
    "sensor",
    "sensor id",
    "station",
    "station id",
    "station no",
    "station number",
    "stn",
    "site no",
    "site number",
    "detector",
    "detector id",
    "node",
    "node id",
    "unique id",
)

ROW_LABELS = "columns that count or name the rows"
"""The reason that `info` gives for leaving out an index, a counter or an id."""

_NAME_OF_A_SERIES = re.compile("(series|item|site|device|meter|location|symbol|ticker)?(name|code)?")
_ID = re.compile(r"(.*[ _-])?(id|ID|Id)|.*[a-z](ID|Id)")
_NUMBER_OF_A_PLACE = re.compile(
    r"(station|site|sensor|meter|device)[ _-]?(number|no|nr|code)\.?$", re.IGNORECASE
)
_CODE = re.compile(r"(?i:[ _-](code|num|number|no|nr|type)\.?$)|[a-z](Code|Num|Number|No|Type)$")
_INDEX = re.compile(r"|index|Unnamed: \d+|__index_level_\d+__")
_COUNTER = re.compile(r"(row|record|s\.?|sr\.?|sl\.?)?(no\.?|nr|num|number|index|idx)?|n|#")
_QUALITY = "(?:q|qc|qf|flag|quality|qc_flag|quality_flag|attributes|qa)"
_RATED_FIRST = re.compile(f"(.+?)[ _-]{_QUALITY}", re.IGNORECASE)
_RATED_LAST = re.compile(f"(?:{_QUALITY}[ _-]|q)(.+)", re.IGNORECASE)
_QUALITY_LEVEL = re.compile(r"(q[cfn]|quality(flag|code))(\d+|flag|code|level)?")
_COORDINATE = re.compile(r"(lat(itude)?|lon(g|gitude)?|lng|elev(ation)?|altitude)(\(.*\))?")
_MONTH = re.compile("(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*")
_REMARKS = re.compile("(remark|comment|note)s?")


def is_id(heading: str) -> bool:
    """Whether it is a heading such as "id", "store_id" or "linkID"."""
    return _ID.fullmatch(heading) is not None


def may_be_id(heading: str) -> bool:
    """Only the values can tell "STAID" from "MADRID"."""
    return is_id(heading) or heading.endswith("ID") or _NUMBER_OF_A_PLACE.search(heading) is not None


def may_be_code(heading: str) -> bool:
    """Whether numbers under this heading would be names, if each sensor keeps its own: "State Code", "Site Num"."""
    return may_be_id(heading) or _CODE.search(heading) is not None


def rated_by(heading: str) -> str | None:
    """The column whose quality a heading such as "Q_TG", "QTN" or "flow_flag" rates."""
    if match := _RATED_FIRST.fullmatch(heading) or _RATED_LAST.fullmatch(heading):
        return match[1]
    return None


def rates_the_row(heading: str) -> bool:
    """Whether it is a heading such as "QC" or "QN_9", which rates no column in particular."""
    return _QUALITY_LEVEL.fullmatch(text.folded(heading)) is not None


def may_name_series(heading: str) -> bool:
    """Whether text under this heading would be the names of series."""
    return bool(heading) and _NAME_OF_A_SERIES.fullmatch(text.folded(heading)) is not None


def is_index(heading: str) -> bool:
    """Whether pandas writes an index under this heading."""
    return _INDEX.fullmatch(heading) is not None


def may_count_rows(heading: str) -> bool:
    """Only the values can tell: "NO" is also a gas."""
    return _COUNTER.fullmatch(text.folded(heading)) is not None


def is_coordinate(heading: str) -> bool:
    return _COORDINATE.fullmatch(text.folded(heading)) is not None


def is_a_month(heading: str) -> bool:
    return _MONTH.fullmatch(text.folded(heading)) is not None


def is_for_remarks(heading: str) -> bool:
    return _REMARKS.fullmatch(text.folded(heading)) is not None


def says_nothing(heading: str) -> bool:
    """Whether a column of numbers under this heading can only be readings."""
    if heading.isdecimal():  # the usual case in a wide table, which may have thousands
        return True
    tests = (
        may_be_id,
        rated_by,
        rates_the_row,
        is_index,
        may_count_rows,
        is_for_remarks,
        is_coordinate,
        time_headings.may_be_about_time,
    )
    return text.folded(heading) not in map(text.folded, SENSOR) and not any(test(heading) for test in tests)
