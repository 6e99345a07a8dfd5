"""The `.tsf` files of the Monash forecasting archive."""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import PurePath

import numpy as np

from unidata.plugin import (
    Array,
    DataError,
    Inferences,
    Location,
    PathLike,
    TableOptions,
    listed,
    quoted,
    text,
)
from unidata_traffic.many.members import TSF, Collection, Member
from unidata_traffic.opening.clock import DAY, MINUTE, SECOND, WEEK, Pace

_PACE_OF_FREQUENCY = {
    "4_seconds": Pace(4 * SECOND),
    "minutely": Pace(MINUTE),
    "10_minutes": Pace(10 * MINUTE),
    "half_hourly": Pace(30 * MINUTE),
    "hourly": Pace(60 * MINUTE),
    "daily": Pace(DAY),
    "weekly": Pace(WEEK),
    "monthly": Pace(31 * DAY, months=1),
    "quarterly": Pace(92 * DAY, months=3),
    "yearly": Pace(365 * DAY, months=12),
}
_FIRST_YEAR, _LAST_YEAR = 1678, 2200  # of times in nanoseconds, with room for a horizon


def is_tsf(path: PathLike) -> bool:
    """It may be compressed."""
    return ".tsf" in PurePath(os.fspath(path).lower()).suffixes[-2:]


def read(path: Location, options: TableOptions) -> Collection:
    """A series' id is its first attribute of text. Without a start and a known frequency, there are no dates."""
    options.require_only(path, "encoding")
    stripped = enumerate((line.strip() for line in text.lines(path, options.encoding)), start=1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("#"))
    type_of, frequency = _header(path, lines)
    id_name = _first_of_type(type_of, "string")
    start_name = _first_of_type(type_of, "date")

    values_of: dict[str, Array] = {}
    starts = []
    for number, line in lines:
        where = f"{path}, line {number}"
        *cells, readings = line.split(":")
        if len(cells) != len(type_of):
            raise DataError(
                f"{where} has {len(cells)} attributes before its values, but the header declares {listed(type_of)}. "
                "Correct it; a time is written as 2010-07-01 00-30-00."
            )
        attributes = dict(zip(type_of, map(str.strip, cells), strict=True))
        own_id = attributes[id_name] if id_name else str(len(values_of))
        if own_id in values_of:
            raise DataError(f"{where} repeats the id {quoted(own_id)}. Give each series its own.")
        try:
            values_of[own_id] = np.array(readings.replace("?", "nan").split(","), np.float32)[:, None]
            if start_name:
                starts.append(datetime.strptime(attributes[start_name], "%Y-%m-%d %H-%M-%S"))
        except ValueError as error:
            raise DataError(
                f"{where} cannot be read: {quoted(error)}. Correct it, or write ? for no value."
            ) from None

    inferences = Inferences({"frequency": frequency})
    inferences.leave_out(
        "further attributes", [name for name in type_of if name not in (id_name, start_name)]
    )
    pace = _PACE_OF_FREQUENCY.get(frequency or "")
    if (
        pace
        and starts
        and all(_fits(start, own, pace) for start, own in zip(starts, values_of.values(), strict=True))
    ):
        return Collection(str(path), TSF, _dated(values_of, starts, pace), None, inferences, pace)
    if starts:
        inferences.leave_out(
            f"dates without a known frequency, or outside {_FIRST_YEAR} to {_LAST_YEAR}", [start_name]
        )
    return Collection(
        str(path), TSF, {name: Member(own) for name, own in values_of.items()}, None, inferences
    )


def _header(path: Location, lines: Iterator[tuple[int, str]]) -> tuple[dict[str, str], str | None]:
    """Each attribute's type, and the frequency."""
    type_of: dict[str, str] = {}
    frequency = None
    for number, line in lines:
        tag, *words = line.split()
        match tag.lower(), words:
            case "@data", _:
                return type_of, frequency
            case "@attribute", [name, own_type]:
                type_of[name] = own_type.lower()
            case "@frequency", [name]:
                frequency = name.lower()
            case _ if not tag.startswith("@"):
                raise DataError(
                    f"{path}, line {number} comes before @data, but is no tag. Begin a comment with #."
                )
    raise DataError(f"{path} has no line @data. Check that it was downloaded whole.")


def _first_of_type(type_of: dict[str, str], wanted: str) -> str | None:
    return next((name for name, own in type_of.items() if own == wanted), None)


def _fits(start: datetime, values: Array, pace: Pace) -> bool:
    return start.year >= _FIRST_YEAR and start.year + len(values) * pace.step / (365 * DAY) <= _LAST_YEAR


def _dated(values_of: dict[str, Array], starts: list[datetime], pace: Pace) -> dict[str, Member]:
    longest_from: dict[datetime, int] = {}
    for start, values in zip(starts, values_of.values(), strict=True):
        longest_from[start] = max(longest_from.get(start, 0), len(values))

    @cache  # so that series with one start share their times
    def times_from(start: datetime) -> Array:
        return pace.after(np.array([start], "M8[ns]").view(np.int64), np.arange(longest_from[start]))

    members = {}
    for start, (name, values) in zip(starts, values_of.items(), strict=True):
        times = times_from(start)[: len(values)]
        members[name] = Member(values, times, times)
    return members
