"""What converting the covariates needs to know of the series."""

from collections.abc import Sequence
from typing import NamedTuple

from unidata_traffic.covariates.asking import Asked
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening.clock import Clock
from unidata_traffic.opening.parts import FileOptions
from unidata_traffic.opening.sources import Source


class Job(NamedTuple):
    """The covariates that were asked for, and the series that they must fit."""

    asked: Asked
    sources: Sequence[Source]
    options: FileOptions
    sensor_column: str | None
    sensors: Sequence[str]
    """Their ids, or without any their positions in the source."""
    clock: Clock
    """It goes on for one horizon after the series."""
    many: ManySeries | None
    """The series, if they are independent. The clock then has the times of all."""
    steps: int
    horizon: int
    source_steps: int
    has_timestamps: bool
    is_resampled: bool
    infers_missing_value: bool
    stated_markers: list[float]
    """The series' missing value, if the user gave one number for all features."""
