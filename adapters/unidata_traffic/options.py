"""The options of `TrafficDataset.preprocess`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from unidata.plugin import Options, listed, one_of, quoted, whole_number
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening import calendar
from unidata_traffic.opening.series import Series

type Normalizer = Literal["std", "max01", "max11", "cmax"] | None
type Targets = int | str | Sequence[int | str] | None


@dataclass(frozen=True, kw_only=True)
class TrafficOptions(Options):
    """The arguments of `TrafficDataset.preprocess`, which explains them."""

    normalizer: Normalizer
    column_wise: bool
    input_dim: int | None
    time_features: bool | tuple[str, ...]
    future_time_features: bool | tuple[str, ...]
    mask: bool
    targets: tuple[int, ...] | tuple[str, ...]
    """The positions of the features of `y`, or the ids of its sensors."""
    scale_targets: bool
    input_mask: bool

    statistics_depend_on = ("normalizer", "column_wise", "input_dim")

    def __post_init__(self) -> None:
        super().__post_init__()
        if str(self.normalizer).lower() == "none":
            self.set_field("normalizer", None)
        one_of("normalizer", self.normalizer, ("std", "max01", "max11", "cmax", None))
        if self.input_dim is not None:
            self.set_field("input_dim", whole_number("input_dim", self.input_dim))

    @property
    def times_in_x(self) -> tuple[str, ...]:
        """The names of the time features that `x` ends with."""
        return calendar.USUAL if self.time_features is True else self.time_features or ()

    @property
    def times_in_y(self) -> tuple[str, ...]:
        """Those that `y` ends with. True stands for the same as in `x`, if that has any."""
        if self.future_time_features is True:
            return self.times_in_x or calendar.USUAL
        return self.future_time_features or ()

    @property
    def method(self) -> Literal["std", "max01", "max11"] | None:
        """The normalizer as `Summary.scaling` knows it."""
        return "max01" if self.normalizer == "cmax" else self.normalizer

    @property
    def needs_extremes(self) -> bool:
        """Whether the normalizer goes by the minimum and the maximum, which take two more passes to find."""
        return self.method in ("max01", "max11")

    @property
    def by_sensor(self) -> bool:
        """Whether each sensor has statistics of its own."""
        return self.column_wise or self.normalizer == "cmax"


class Targeted(NamedTuple):
    """The positions in the series of what `y` holds."""

    sensors: tuple[int, ...]
    features: tuple[int, ...]

    @classmethod
    def of(cls, options: TrafficOptions, series: Series) -> "Targeted":
        _, sensor_count, feature_count = series.values.shape
        features = tuple(target for target in options.targets if isinstance(target, int))
        if features:
            return cls(tuple(range(sensor_count)), features)
        position_of = {sensor: position for position, sensor in enumerate(series.facts.sensors or ())}
        return cls(tuple(position_of[str(target)] for target in options.targets), tuple(range(feature_count)))


def checked_targets(targets: Targets, series: Series) -> tuple[int, ...] | tuple[str, ...]:
    """The option in its one spelling. None stands for all features."""
    feature_count = series.values.shape[2]
    if targets is None:
        return tuple(range(feature_count))
    features = series.facts.features or []
    sensors = [] if isinstance(series, ManySeries) else series.facts.sensors or []
    chosen = np.array(targets, object).reshape(-1).tolist()
    if not chosen:
        raise ValueError(f"targets={targets!r} is not valid: give at least one feature, or None for all.")
    if all(target in (*range(feature_count), *features) for target in chosen):
        return tuple(features.index(target) if target in features else int(target) for target in chosen)
    if chosen == sensors:
        return tuple(range(feature_count))
    if set(chosen) < set(sensors) and len(set(chosen)) == len(chosen):
        return tuple(map(str, chosen))
    or_sensors = f", or some of the sensors {listed(sensors, 20)}, each once" if sensors else ""
    choices = listed([*range(feature_count), *features], 40)
    raise ValueError(f"targets={quoted(targets)} is not valid: choose from {choices}{or_sensors}.")
