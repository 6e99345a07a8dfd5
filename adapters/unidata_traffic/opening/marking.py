"""Deciding which number marks the missing readings of each feature of a source."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from unidata.plugin import Array, DataError, Reading, ambiguity, listed, quoted
from unidata_traffic.opening import zeros
from unidata_traffic.opening.missing import Markers, MissingValue
from unidata_traffic.opening.parts import LONG_TABLE, WIDE_TABLE, Part
from unidata_traffic.opening.shaping import Shaping

_VALUES_AT_A_TIME = 1 << 18
_USUAL_MARKERS = (-200.0, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0)
_HIGH_MARKERS = (99.0, 99.9, 99.99, 999.0, 999.9, 999.99, 9999.0, 9999.9, 9999.99, 99999.0, 99999.9, 999999.0)
_SMALL_MARKERS = (-0.99, -1.0, -9.0, -9.9, -9.99, -99.0, -99.9, -99.99)
_NEVER_BY_CHANCE_FROM = 999.9  # a lower one could be a real peak, unless it recurs
_LEAST_MEDIAN_OF_COUNTS = 20
_FULL_CIRCLE = 360  # directions reach this, which is nearer to 999 than other readings may be
_NEAREST_SHARE_OF_MARKER = 0.25


def markers_for(
    whole: Part, shaping: Shaping, features: list[str] | None, columns: list[int] | None = None
) -> Markers:
    """The markers of a source. One number is for the readings alone: a flag's 0 or midnight is not missing.

    Args:
        columns: those of the sensors that are used, unless all are.
    """
    if shaping.infers_missing_value and whole.layout in (WIDE_TABLE, LONG_TABLE):
        values = whole.rows(0, whole.steps)
        evident = Markers(_evident_markers(whole, values, features), {})
        _require_no_small_markers(whole, values, features, evident)
        zeros.require_no_stray_zeros(whole, _chunks(whole), columns, evident)
        if any(evident.by_feature):
            whole.inferences.choose("missing value", evident.spelled(features))
        return evident
    markers = Markers.of(shaping.missing_value, whole.feature_count, features, whole.sensors)
    if shaping.missing_value != 0:
        return markers
    is_spared = np.arange(whole.feature_count) >= (shaping.preset_features or whole.feature_count)
    if whole.feature_count > 1 and shaping.preset_features is None:
        is_spared = _covariates(_chunks(whole), whole.feature_count)
    elif whole.layout == WIDE_TABLE and shaping.preset_features is None and shaping.sensors is None:
        _require_no_flags(whole)
    return Markers([None if spared else 0.0 for spared in is_spared], {})


def _chunks(whole: Part) -> Iterator[Array]:
    steps_at_a_time = max(_VALUES_AT_A_TIME // (whole.sensor_count * whole.feature_count), 1)
    for start in range(0, whole.steps, steps_at_a_time):
        yield whole.rows(start, min(start + steps_at_a_time, whole.steps))


def _require_no_flags(whole: Part) -> None:
    """The columns of a wide table are all one feature, so one number is for all of them."""
    values = whole.rows(0, whole.steps)[..., 0]
    is_flag = _are_flags(values, axis=0) & (values == 0).any(axis=0) & (values == 1).any(axis=0)
    if whole.sensors and is_flag.any() and not is_flag.all():
        names = np.array(whole.sensors)
        raise ambiguity(
            f"{whole.origin}, which has only 0 and 1 in the columns {listed(names[is_flag])},",
            [
                Reading("a series without those flags", {"value_columns": names[~is_flag].tolist()}),
                Reading("one in which their zeros are missing too", {"missing_value": {0: 0}}),
            ],
        )


def _evident_markers(whole: Part, values: Array, features: list[str] | None) -> list[float | None]:
    """The marker that each feature of a table shows. One that shows none takes the table's low marker."""
    low = _low_markers(values)
    found: list[float | None] = []
    for feature in range(whole.feature_count):
        own = values[..., feature]
        markers = [marker for marker in low if (own == np.float32(marker)).any()]
        markers += _high_markers(own if whole.layout == WIDE_TABLE else own.reshape(-1, 1))
        if len(markers) > 1:
            holder = f"the feature {quoted(features[feature])}" if features else "a wide table"
            raise DataError(
                f"{whole.origin} marks missing readings with {listed(markers)}, but {holder} has one missing "
                "value. Give each column's in a dict as missing_value=, pass a DataFrame with NaN in those cells, "
                "or keep them as readings with missing_value=None.",
                [{"missing_value": None}],
            )
        found.append(next(iter(markers or low), None))
    return found


def _require_no_small_markers(
    whole: Part, values: Array, features: list[str] | None, evident: Markers
) -> None:
    """A lone negative number such as -9.99 that recurs in a column of positive readings may well be a marker."""
    is_wide = whole.layout == WIDE_TABLE
    columns = values[..., 0] if is_wide else values.reshape(-1, whole.feature_count)
    lowest = np.fmin.reduce(columns, axis=0)
    marker_at = {
        place: marker
        for marker in _SMALL_MARKERS
        for place in np.flatnonzero(lowest == np.float32(marker)).tolist()
        if _stands_apart(columns[:, place], lowest[place])
    }
    if not marker_at:
        return
    names = whole.sensors if is_wide else features
    found = {names[place] if names else f"series {place}": marker for place, marker in marker_at.items()}
    markers = list(dict.fromkeys(found.values()))
    subject = f"{whole.origin}, where {listed(markers)} recur in the otherwise positive {listed(found)},"
    others = np.delete(columns, list(marker_at), axis=1)
    is_the_only_one = len(markers) == 1 and not any(evident.by_feature)
    # Without headings it must be for all columns, which does no harm if no other one has that number.
    suits_all_columns = not others.size if names else not (others == markers[0]).any()
    option: MissingValue
    if is_wide and is_the_only_one and suits_all_columns:
        option = markers[0]
    elif names:
        keys: Sequence[int | str] = [0] if is_wide else names
        option = {key: own for key, own in zip(keys, evident.by_feature, strict=True) if own} | found
    else:
        raise DataError(
            f"{subject} has no headings by which to give each column its missing value. Pass a DataFrame with NaN "
            "in those cells, or keep all such numbers as readings with missing_value=None.",
            [{"missing_value": None}],
        )
    readings = [
        Reading("a series in which those are missing", {"missing_value": option}),
        Reading("one in which they are readings", {"missing_value": evident.spelled(features)}),
    ]
    raise ambiguity(subject, readings)


def _stands_apart(column: Array, lowest: float) -> bool:
    """Whether the lowest value recurs, and is the only negative one. Among small whole numbers, -1 may be real."""
    others = column[column > lowest]
    if np.count_nonzero(column == lowest) < 2 or not len(others) or others.min() < 0:
        return False
    adjoins_them = lowest == -1 and others.min() <= 1 and not (others % 1).any()
    return not adjoins_them or bool(np.median(others) >= _LEAST_MEDIAN_OF_COUNTS)


def evident_in(column: Array) -> list[float]:
    """The markers that one float32 column shows."""
    return _low_markers(column) + _high_markers(column[:, None])


def _low_markers(values: Array) -> list[float]:
    """Numbers such as -999 that are the lowest of a table's readings, if all others are far above them."""
    markers: list[float] = []
    lowest = np.fmin.reduce(values, axis=None)
    while marker := next((usual for usual in _USUAL_MARKERS if np.float32(usual) == lowest), None):
        markers.append(marker)
        lowest = np.fmin.reduce(values, axis=None, where=values > lowest, initial=np.inf)
    if np.isinf(lowest):
        return []
    return [marker for marker in markers if lowest > marker * _NEAREST_SHARE_OF_MARKER]


def _high_markers(columns: Array) -> list[float]:
    """The numbers such as 999.9 that lie far above all other readings of one of the columns."""
    highest = np.fmax.reduce(columns, axis=0)
    found = set()
    for marker in _HIGH_MARKERS:
        for place in np.flatnonzero(highest == np.float32(marker)):
            column = columns[:, place]
            others = column[column < highest[place]]
            is_no_chance = marker >= _NEVER_BY_CHANCE_FROM or np.count_nonzero(column == highest[place]) > 1
            is_a_direction = marker > _FULL_CIRCLE and (others <= _FULL_CIRCLE).all()
            if is_no_chance and (is_a_direction or (others < marker * _NEAREST_SHARE_OF_MARKER).all()):
                found.add(marker)
    return sorted(found)


def _are_flags(values: Array, axis: int | tuple[int, ...]) -> Array:
    """Whether all the values along `axis` are 0, 1 or NaN."""
    return np.asarray(((values == 0) | (values == 1) | np.isnan(values)).all(axis))


def _covariates(chunks: Iterable[Array], feature_count: int) -> Array:
    """Which features are flags, or are the same for all sensors as a calendar is. Their zeros are true zeros."""
    is_flag = np.ones(feature_count, bool)
    is_shared = np.ones(feature_count, bool)
    for rows in chunks:
        is_flag &= _are_flags(rows, axis=(0, 1))
        is_shared &= (rows == rows[:, :1]).all(axis=(0, 1)) & (rows.shape[1] > 1)
        if not (is_flag | is_shared).any():  # which the first chunk of most series shows
            break
    is_covariate = is_flag | is_shared
    return np.zeros(feature_count, bool) if is_covariate.all() else is_covariate
