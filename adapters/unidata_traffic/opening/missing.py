"""Which readings were not observed: NaN, and the number that marks them in each feature."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np

from unidata.plugin import Array, listed, quoted

MissingValue: TypeAlias = float | Mapping[int | str, float | None] | None
"""One marker for the readings, or one for each feature that has any, by name or position."""

Markers: TypeAlias = Sequence[float | None]
"""The marker of each feature."""

Marker: TypeAlias = Array | None
"""What values are compared with: one float32, or one for each feature with NaN for none."""


def unobserved(values: Array, marker: Marker) -> Array:
    """A mask of the float32 `values` that are NaN, infinite or the `marker`."""
    is_unobserved: Array = ~np.isfinite(values)
    if marker is not None:
        is_unobserved |= values == marker
    return is_unobserved


def marker_of(markers: Markers) -> Marker:
    """The markers as `unobserved` takes them. One number for all is far quicker to compare with."""
    if len(set(markers)) > 1:
        return np.array(markers, np.float32)
    return None if markers[0] is None else np.array(markers[0], np.float32)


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
            f"missing_value={quoted(marker)} is not valid: give a number, None, or a dict of those by feature."
        )
    return None if math.isnan(marker) else float(marker)


def markers_of(missing_value: MissingValue, names: Sequence[str] | None, count: int) -> list[float | None]:
    """The marker of each of `count` features. One number stands for all of them."""
    given = checked(missing_value)
    if not isinstance(given, Mapping):
        return [given] * count
    position_of = {str(position): position for position in range(count)}
    position_of |= {name: position for position, name in enumerate(names or ())}
    unknown = [feature for feature in given if str(feature) not in position_of]
    if unknown:
        raise ValueError(
            f"missing_value= names {listed(unknown)}, but the features are {listed(names or range(count), 20)}. The "
            "columns of a wide table are sensors of one feature. To mark cells of one, pass a DataFrame with NaN there."
        )
    markers: list[float | None] = [None] * count
    for feature, marker in given.items():
        markers[feature if isinstance(feature, int) else position_of[feature]] = marker
    return markers


def spelled(markers: Markers, names: Sequence[str] | None) -> MissingValue:
    """The inverse of `markers_of`."""
    if len(set(markers)) == 1:
        return markers[0]
    features: Sequence[int | str] = names or range(len(markers))
    return {feature: marker for feature, marker in zip(features, markers, strict=True) if marker is not None}
