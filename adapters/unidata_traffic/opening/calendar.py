"""The time features, by name."""

from collections.abc import Sequence

import numpy as np

from unidata.plugin import Array, listed, one_of, quoted, switch, text
from unidata_traffic.opening import clock
from unidata_traffic.opening.clock import Clock

type TimeFeatures = bool | str | Sequence[str]

USUAL = ("time_of_day", "weekday")
"""What `time_features=True` stands for."""

_OF_THE_CLOCK = (*USUAL, "hour", "minute", "second")
_OF_THE_DATE = ("day", "month", "day_of_year", "week")
_HOUR = 60 * clock.MINUTE


def checked(option: str, value: TimeFeatures) -> bool | tuple[str, ...]:
    """The option in its one spelling."""
    if not isinstance(value, str | list | tuple):
        return switch(option, value)
    name_of = {text.folded(name): name for name in (*_OF_THE_CLOCK, *_OF_THE_DATE)}
    names = [name_of.get(text.folded(name), name) for name in ([value] if isinstance(value, str) else value)]
    for name in names:
        one_of(option, name, name_of.values())
    if len(set(names)) < len(names):
        raise ValueError(f"{option}={quoted(value)} has a name twice. Give each once.")
    return tuple(names) or False


def require_known(times: Clock, names: Sequence[str]) -> None:
    """Raise ValueError unless the data's times tell these features."""
    if names:
        clock.require_times(times.local, "time_features")
    if not times.dated and (of_the_date := [name for name in names if name in _OF_THE_DATE]):
        raise ValueError(
            f"The time features {listed(of_the_date)} need dates, and the data has none. Pass start=."
        )


def features(times: Clock, names: Sequence[str]) -> Array:
    """float32 `[steps, names]`. The time of day runs from 0 to 1, and the others are whole numbers."""
    return np.stack([_feature(times, name) for name in names], axis=1).astype(np.float32)


def _feature(times: Clock, name: str) -> Array:
    local = clock.require_times(times.local, "time_features")
    if name in _OF_THE_DATE:
        import pandas as pd

        dates = pd.DatetimeIndex(local)
        return np.asarray(dates.isocalendar().week if name == "week" else getattr(dates, name), np.int64)
    days, time_of_day = np.divmod(local, clock.DAY)
    if name == "weekday":
        return clock.weekdays(local) if times.dated else np.asarray(days % times.days_per_week)
    if name == "time_of_day":
        return np.asarray(time_of_day / clock.DAY)
    unit = {"hour": _HOUR, "minute": clock.MINUTE, "second": clock.SECOND}[name]
    return np.asarray(time_of_day // unit % 60)
