"""When each step of a series is, in nanoseconds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unidata.plugin import Array

DAY = 86_400 * 10**9
_THURSDAY = 3  # 1 January 1970


def duration(name: str, value: Any) -> int:
    """An option such as "5min"."""
    import pandas as pd

    try:
        spelled = f"1{value}" if isinstance(value, str) and value[:1].isalpha() else value
        if (nanoseconds := int(pd.Timedelta(spelled).value)) >= 1000:
            return nanoseconds
    except ValueError:
        pass
    raise ValueError(f"{name}={value!r} is not a length of time. Give one such as '5min' or '1h'.")


def moment(value: Any) -> int:
    import pandas as pd

    try:
        return int(pd.Timestamp(value).tz_localize(None).value)
    except ValueError:
        raise ValueError(f"start={value!r} is not a time. Give one such as '2018-01-01 00:00'.") from None


def usual_step(instants: Array) -> int:
    steps = np.diff(instants)
    steps = np.sort(steps[steps > 0])
    return int(steps[(len(steps) - 1) // 2]) if len(steps) else 1


@dataclass(frozen=True)
class Clock:
    """`instants` give the order and the gaps, and `local` the time features. Either may be unknown."""

    instants: Array | None
    local: Array | None
    dated: bool
    """Whether `local` holds real dates, rather than time since the first step."""
    days_per_week: int = 7

    @property
    def step(self) -> int | None:
        return None if self.local is None else usual_step(self.local)

    def breaks(self) -> Array:
        """The steps that do not follow the one before: after a gap, or at a repeated time."""
        if self.instants is None:
            return np.empty(0, np.int64)
        usual = usual_step(self.instants)
        return np.flatnonzero(2 * np.abs(np.diff(self.instants) - usual) >= usual) + 1

    def require(self, purpose: str) -> Array:
        if self.local is None:
            raise ValueError(
                f"{purpose} needs to know the time, and the data has no timestamps. "
                "Pass start= and freq=, or steps_per_day=."
            )
        return self.local

    def features(self) -> Array:
        """float32 `[steps, 2]`: the time of day from 0 to 1, and the day of the week."""
        days, rest = np.divmod(self.require("time_features"), DAY)
        weekdays = (days + _THURSDAY) % 7 if self.dated else days % self.days_per_week
        return np.stack([rest / DAY, weekdays], axis=1).astype(np.float32)
