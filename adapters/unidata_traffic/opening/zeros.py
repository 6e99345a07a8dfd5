"""Zeros that lie far from all other readings of their column, as in air pressures near 1015.

Such a zero may mark a missing reading, or be a real one, as in a power cut. The data cannot tell, so the user must.
"""

from collections.abc import Iterable

import numpy as np

from unidata.plugin import Array, Indices, Reading, ambiguity, listed
from unidata_traffic.opening.missing import Markers, MissingValue
from unidata_traffic.opening.parts import Part

_FEWEST_RANGES_AWAY = 3  # counts, rain and flows come far nearer to 0 than the width of their own range
_FEWEST_LEVELS = 5  # a flag or a setting has fewer values beside its 0
_MOST_ZEROS = 0.25  # as a share of the readings; with more, 0 is a state such as "off"
_MOST_COLUMNS_NAMED = 20  # a longer dict is no use as a line to paste


def require_no_stray_zeros(
    whole: Part, chunks: Iterable[Array], columns: list[int] | None, evident: Markers
) -> None:
    """Raise DataError if a feature has such zeros, or a sensor of a table with one feature.

    Args:
        chunks: all the rows of `whole`.
        columns: those of the sensors that are used, unless all are.
        evident: the markers that the table has shown.
    """
    used = slice(None) if columns is None else columns
    is_by_sensor = whole.feature_count == 1
    if is_by_sensor:
        names = whole.sensors
        candidates = np.arange(whole.sensor_count)[used]
        tables = (rows[:, :, 0] for rows in chunks)
    else:
        names = whole.features
        candidates = np.arange(whole.feature_count)
        tables = (rows[:, used].reshape(-1, whole.feature_count) for rows in chunks)
    suspects = _with_far_zeros(tables, candidates).tolist()
    if not suspects:
        return

    values = whole.rows(0, whole.steps)
    readings = values[:, :, 0] if is_by_sensor else values[:, used]
    strays = [place for place in suspects if _are_zeros_stray(readings[..., place])]
    if not strays:
        return
    stray_names: list[int | str] = [names[place] if names else place for place in strays]
    other_markers = _as_option(evident, whole.features)
    can_be_named = bool(names) or not is_by_sensor
    marked: MissingValue = 0
    if can_be_named and (other_markers or len(strays) <= _MOST_COLUMNS_NAMED):
        marked = {**other_markers, **dict.fromkeys(stray_names, 0)}
    raise ambiguity(
        f"{whole.origin}, which has zeros far from all other readings in the columns {listed(stray_names)},",
        [
            Reading("a series in which those readings are missing", {"missing_value": marked}),
            Reading("one in which they are real", {"missing_value": other_markers or None}),
        ],
    )


def _with_far_zeros(tables: Iterable[Array], candidates: Indices) -> Indices:
    """Those of the columns `candidates` that have a 0, and whose other readings all lie far from it."""
    lowest = np.full(len(candidates), np.inf)
    highest = np.full(len(candidates), -np.inf)
    has_zero = np.zeros(len(candidates), bool)
    for table in tables:
        readings = table.take(candidates, axis=1)
        is_zero = readings == 0
        others = np.where(is_zero | np.isinf(readings), np.nan, readings)
        lowest = np.fmin(lowest, np.fmin.reduce(others))
        highest = np.fmax(highest, np.fmax.reduce(others))
        has_zero |= is_zero.any(axis=0)

        # More rows only widen a range, so a column that is near 0 once needs no further look.
        distance_from_zero = np.maximum(lowest, -highest)
        is_far = distance_from_zero > _FEWEST_RANGES_AWAY * (highest - lowest)
        candidates, lowest, highest, has_zero = (
            own[is_far] for own in (candidates, lowest, highest, has_zero)
        )
        if not len(candidates):
            break
    has_others = np.isfinite(lowest)
    return candidates.compress(has_zero & has_others)


def _are_zeros_stray(column: Array) -> bool:
    """Whether they are few, among readings that vary as measurements do."""
    readings = column[np.isfinite(column)]
    others = readings[readings != 0]
    zero_count = len(readings) - len(others)
    return zero_count <= _MOST_ZEROS * len(readings) and len(np.unique(others)) >= _FEWEST_LEVELS


def _as_option(markers: Markers, features: list[str] | None) -> dict[int | str, float | None]:
    """Stating a missing value ends all inference, so each remedy must repeat the evident markers."""
    return {
        features[place] if features else place: marker
        for place, marker in enumerate(markers.by_feature)
        if marker is not None
    }
