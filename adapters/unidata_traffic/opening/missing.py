"""Which readings were not observed: NaN, and the number that marks them in each feature or sensor."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, listed, quoted

type MissingValue = float | Mapping[int | str, float | None] | None
"""One marker for the readings, or one for each feature that has any, by name or position.

The sensors of a series with one feature may each have their own instead, by id.
"""

type Marker = Array | None
"""What values are compared with: float32 that broadcasts to `[sensors, features]`, with NaN for none."""


class Markers(NamedTuple):
    """The number that marks a missing reading in each column of a series."""

    by_feature: list[float | None]
    by_sensor: dict[str, float | None]
    """The sensors whose marker is not that of the series' one feature."""

    @classmethod
    def of(
        cls,
        missing_value: MissingValue,
        feature_count: int,
        features: Sequence[str] | None,
        sensors: Sequence[str] | None = None,
    ) -> "Markers":
        """Match the option with the names of the features and sensors. One number stands for all of them."""
        given = checked(missing_value)
        if not isinstance(given, Mapping):
            return cls([given] * feature_count, {})
        positions = {str(position): position for position in range(feature_count)}
        named = {name: position for position, name in enumerate(features or ())}
        ids = set(sensors or ()) if feature_count == 1 else set()

        by_feature: list[float | None] = [None] * feature_count
        by_sensor = {}
        unknown = []
        for key, marker in given.items():
            name = str(key)
            if isinstance(key, int) and name in positions:
                by_feature[key] = marker
            elif name in named:
                by_feature[named[name]] = marker
            elif name in ids:
                by_sensor[name] = marker
            elif name in positions:  # JSON has made text of it
                by_feature[positions[name]] = marker
            else:
                unknown.append(key)
        if unknown:
            known = f"the features are {listed(features or range(feature_count), 20)}"
            if ids:
                known += f" and the sensors are {listed(sensors or (), 20)}"
            raise ValueError(
                f"missing_value= names {listed(unknown)}, but {known}. Name some of those, or pass a DataFrame "
                "with NaN in the missing cells."
            )
        return cls(by_feature, {name: own for name, own in by_sensor.items() if own != by_feature[0]})

    def marker(self, sensors: Sequence[str] | None) -> Marker:
        """As `unobserved` takes them, for values of these sensors. One number for all is far quicker to compare."""
        if self.by_sensor:
            return np.array(self._of_sensors(sensors), np.float32)[:, None]
        if len(set(self.by_feature)) > 1:
            return np.array(self.by_feature, np.float32)
        return None if self.by_feature[0] is None else np.array(self.by_feature[0], np.float32)

    def spelled(self, features: Sequence[str] | None, sensors: Sequence[str] | None = None) -> MissingValue:
        """The inverse of `of`."""
        names: Sequence[int | str] = features or range(len(self.by_feature))
        markers = self.by_feature
        if self.by_sensor:
            names = sensors or ()
            markers = self._of_sensors(sensors)
        elif len(set(markers)) == 1:
            return markers[0]
        return {name: marker for name, marker in zip(names, markers, strict=True) if marker is not None}

    def _of_sensors(self, sensors: Sequence[str] | None) -> list[float | None]:
        return [self.by_sensor.get(sensor, self.by_feature[0]) for sensor in sensors or ()]


def unobserved(values: Array, marker: Marker) -> Array:
    """A mask of the float32 `values` that are NaN, infinite or the `marker`."""
    is_unobserved: Array = ~np.isfinite(values)
    if marker is not None:
        is_unobserved |= values == marker
    return is_unobserved


def checked(missing_value: object) -> MissingValue:
    """The option in its one spelling. NaN needs no marker, as it always means that a reading is missing."""
    if isinstance(missing_value, Mapping):
        return {feature: _number(marker) for feature, marker in missing_value.items()}
    return _number(missing_value)


def _number(marker: object) -> float | None:
    if marker is None:
        return None
    if not isinstance(marker, Real):
        raise ValueError(
            f"missing_value={quoted(marker)} is not valid: give a number, None, or a dict of those by name."
        )
    return None if math.isnan(marker) else float(marker)
