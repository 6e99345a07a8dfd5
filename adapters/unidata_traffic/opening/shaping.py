"""The options that decide what the series holds, checked and in one spelling, since they key its cache entry."""

from dataclasses import dataclass

import numpy as np

from unidata.plugin import whole_number
from unidata_traffic.opening import clock
from unidata_traffic.opening.clock import Duration, Moment
from unidata_traffic.opening.missing import MissingValue
from unidata_traffic.opening.presets import Preset


@dataclass(frozen=True)
class Timing:
    """The time of a series that has no timestamps, in nanoseconds."""

    start: int | None = None
    step: int | None = None
    steps_per_day: int | None = None
    is_stated: bool = False
    """Whether it is the user's own, rather than a preset's, so that timestamps must agree with it."""
    calendar_step: str | None = None
    """In place of `step`, for business days, months, quarters and years."""

    @classmethod
    def of(
        cls, start: Moment | None, freq: Duration | None, steps_per_day: int | None, preset: Preset | None
    ) -> "Timing":
        """Check the constructor's options. The preset fills in those that were not given."""
        first_time = None
        if start is not None:
            first_time = clock.moment("start", start)
        elif preset and preset.start:
            first_time = int(np.datetime64(preset.start, "ns").astype(np.int64))

        if freq is not None and clock.is_calendar_step(freq):
            if steps_per_day is not None:
                raise ValueError(f"steps_per_day= does not go with freq={freq!r}. Leave it out.")
            return cls(first_time, is_stated=preset is None, calendar_step=str(freq))

        step = None
        if freq is not None:
            step = clock.duration("freq", freq)
        elif preset and not steps_per_day:
            step = preset.step_minutes * clock.MINUTE

        if steps_per_day is not None:
            steps_per_day = whole_number("steps_per_day", steps_per_day)
            if step is not None and round(clock.DAY / step) != steps_per_day:
                raise ValueError(
                    f"steps_per_day={steps_per_day} disagrees with freq={freq!r}. Leave one out."
                )
        is_any_given = any(option is not None for option in (start, freq, steps_per_day))
        return cls(first_time, step, steps_per_day, is_stated=is_any_given and preset is None)


@dataclass(frozen=True)
class Shaping:
    """Which steps, sensors and features of the source make the series. None stands for all, as they come."""

    timing: Timing
    missing_value: MissingValue
    steps: int | None = None
    resample: int | None = None
    """The new length of a step, in nanoseconds."""
    sensors: tuple[int | str, ...] | None = None
    features: tuple[str, ...] | None = None
    infers_missing_value: bool = False
    """Whether neither the user nor a preset gave one."""
    preset_features: int | None = None
    """The number of leading features that the missing value is for, if it is a preset's."""
    resamples_as_largest: bool = False
    """Whether zeros count in a resampled step's mean, which is rounded."""
