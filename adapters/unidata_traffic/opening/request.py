"""From the constructor's options to a series, with the preset that applies to it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from unidata.plugin import Cache, Inferences, whole_number
from unidata_traffic.opening import clock, missing
from unidata_traffic.opening.clock import Duration, Moment
from unidata_traffic.opening.missing import MissingValue
from unidata_traffic.opening.parts import FileOptions
from unidata_traffic.opening.presets import Preset
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.shaping import Shaping, Timing
from unidata_traffic.opening.sources import Found


class Opened(NamedTuple):
    """A series, and how it was come by."""

    series: Series
    preset: Preset | None
    inferences: Inferences


def inferences_of(series: Series) -> Inferences:
    """What converting has chosen and left out."""
    return Inferences.merged(
        [Inferences({"layout": series.facts.layout}), Inferences.from_json(series.facts.inferences)]
    )


class Request(NamedTuple):
    """The options of `TrafficDataset` that decide what the series holds. A preset fills in the rest."""

    file_options: FileOptions
    steps: int | None
    sensors: Sequence[int | str] | None
    resample: Duration | None
    start: Moment | None
    freq: Duration | None
    steps_per_day: int | None
    days_per_week: int
    missing_value: MissingValue | Literal["preset"]
    is_published: bool

    @property
    def states_missing_value(self) -> bool:
        return not (isinstance(self.missing_value, str) and self.missing_value == "preset")

    def open(self, found: Found, cache: Cache | None) -> Opened:
        """Convert the sources. A preset that only a file's name suggests is dropped if its shape does not fit."""
        preset = found.preset
        series = self._series(found, preset, cache)
        facts = series.facts
        inferences = inferences_of(series)
        if preset is None or found.is_preset_asked_for:
            return Opened(series, preset, inferences)
        if preset.fits(found.first_file, facts.source_steps, facts.source_sensor_count, facts.has_timestamps):
            return Opened(series, preset, inferences)
        inferences.leave_out("presets whose name fits, but not their shape", [preset.name])
        return Opened(self._series(found, None, cache), None, inferences)

    def _series(self, found: Found, preset: Preset | None, cache: Cache | None) -> Series:
        shaping, missing_value = self.shaping(preset)
        return Series.open(
            found.sources,
            self.file_options,
            shaping,
            cache,
            missing_value=missing_value,
            days_per_week=whole_number("days_per_week", self.days_per_week),
        )

    def shaping(self, preset: Preset | None) -> tuple[Shaping, object]:
        """The checked options, and the missing value as the user or the preset spells it."""
        missing_value = self.missing_value
        preset_features = None
        if not self.states_missing_value:
            missing_value = preset.missing_value if preset else None
            preset_features = preset.feature_count if preset else None
        follows_largest = self.is_published and preset is not None and preset.protocol == "LargeST"
        shaping = Shaping(
            Timing.of(self.start, self.freq, self.steps_per_day, preset),
            missing_value=missing.checked(missing_value),
            infers_missing_value=not self.states_missing_value and preset is None,
            preset_features=preset_features,
            steps=None if self.steps is None else whole_number("steps", self.steps),
            resample=None if self.resample is None else clock.duration("resample", self.resample),
            sensors=None if self.sensors is None else tuple(np.asarray(self.sensors).reshape(-1).tolist()),
            resamples_as_largest=follows_largest and self.resample is not None,
        )
        return shaping, missing_value
