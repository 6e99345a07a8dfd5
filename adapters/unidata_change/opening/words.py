"""The words by which people mark the dates and the masks in names, and which of two dates is the earlier."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

MASK_WORDS = (
    *("label", "labels", "mask", "masks", "gt", "OUT", "ref", "cm", "target", "targets"),
    *("change", "change label", "change mask", "ground truth"),
)

_BEFORE_AND_AFTER = (
    ("before", "after"),
    ("pre", "post"),
    ("old", "new"),
    ("a", "b"),
    ("t0", "t1"),
    *((f"{word}1", f"{word}2") for word in ("t", "time", "date", "im", "img", "image", "images")),
    ("imagea", "imageb"),
)
_DATE_WORDS = "|".join(sorted({word for words in _BEFORE_AND_AFTER for word in words}))
_YEAR = r"(?:19[3-9]|20[0-3])\d"  # not 2048, which is a tile's offset
_MONTH = "(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_CALENDAR_DATE = f"{_YEAR}(?:{_MONTH}{_DAY}|[-_]{_MONTH}[-_]{_DAY})?"
_MOST_CALENDAR_DATES = 4  # more numbers that look like years are counters

ANY_MASK_WORD = "|".join(word.replace(" ", "[ _-]?") for word in MASK_WORDS)
"""A regular expression."""


def _whole_word(expression: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{expression})(?![^\W_])", re.IGNORECASE)


DATE_MARK = _whole_word(f"{_DATE_WORDS}|{_CALENDAR_DATE}")
"""Finds a word or a calendar date that may tell the two images of a pair apart."""
MASK_MARK = _whole_word(ANY_MASK_WORD)
_CALENDAR_MARK = _whole_word(_CALENDAR_DATE)
_DATE_GROUP = f"(?P<date>{_DATE_WORDS}|{_CALENDAR_DATE}|[12])"
_WITH_A_DATE_AT_AN_END = (
    re.compile(f"(?P<rest>.*?){_DATE_GROUP}", re.IGNORECASE),
    re.compile(f"{_DATE_GROUP}(?P<rest>[-_ ].*)", re.IGNORECASE),
)
_LONE_YEAR = re.compile(rf"(?<!\d){_YEAR}(?!\d)")


def in_order(marks: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each (before, after) that two of these date marks can be, spelled as they are given."""
    spelled = {mark.lower(): mark for mark in marks}
    for before, after in _BEFORE_AND_AFTER:
        if before in spelled and after in spelled:
            yield spelled[before], spelled[after]
    calendar_dates = [mark for mark in spelled if mark[0].isdigit()]
    if len(calendar_dates) <= _MOST_CALENDAR_DATES:
        yield from combinations(sorted(calendar_dates, key=_digits), 2)


def two_by_date(names: Iterable[str]) -> list[str]:
    """The two names that hold a calendar date, the earlier first; none unless there are just two dates."""
    marks = {name: _CALENDAR_MARK.search(name) for name in names if not MASK_MARK.search(name)}
    dated = sorted((_digits(mark[0]), name) for name, mark in marks.items() if mark)
    are_two = len(dated) == len({date for date, _ in dated}) == 2
    return [name for _, name in dated] if are_two else []


def two_by_role(names: Sequence[str]) -> list[str]:
    """The names, if there are two and they differ only in a date at one end, as `labelA` and `labelB` do."""
    for pattern in _WITH_A_DATE_AT_AN_END:
        matches = list(filter(None, map(pattern.fullmatch, names)))
        if len(matches) == len(names) == 2 and matches[0]["rest"] == matches[1]["rest"]:
            name_of = {match["date"]: match[0] for match in matches}
            dates = ("1", "2") if name_of.keys() == {"1", "2"} else next(in_order(name_of), ())
            return [name_of[date] for date in dates]
    return []


def without_span_of_years(name: str) -> str:
    """The name without its two years, if it has an earlier and then a later one."""
    years = _LONE_YEAR.findall(name)
    is_span = len(years) == 2 and years[0] < years[1]
    return _LONE_YEAR.sub("", name) if is_span else name


def is_role_word(name: str) -> bool:
    """Whether a name is nothing but a word for a date or for a mask, as `B` and `labels` are."""
    is_date_word = DATE_MARK.fullmatch(name) and not name[0].isdigit()
    return bool(is_date_word or MASK_MARK.fullmatch(name))


def _digits(date: str) -> str:
    return re.sub(r"\D", "", date)
