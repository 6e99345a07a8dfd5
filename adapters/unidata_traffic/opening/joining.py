"""Several parts as one, in time order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, Inferences, listed
from unidata_traffic.opening.parts import LONG_TABLE, Part, require_within_limits
from unidata_traffic.opening.seams import require_one_series
from unidata_traffic.opening.sources import blaming
from unidata_traffic.opening.turns import steps_of, turns_of

_MOST_SHARED_TIMES = 0.5  # files in sequence may overlap a little


class _Stretch(NamedTuple):
    """A part's place in the whole."""

    part: Part
    start: int
    stop: int
    columns: slice | list[int]
    """Where the part has each of the whole's sensors."""


def joined(parts: list[Part]) -> Part:
    """The parts side by side, or else end to end and sorted by time, with the sensors in the order of the earliest.

    The result's `rows` gives arrays of `[steps, sensors, features]`.
    """
    first_instants = [part.instants.min() for part in parts if part.instants is not None]
    if len(first_instants) == len(parts):
        parts = [parts[place] for place in np.argsort(first_instants, kind="stable")]
    if _lie_side_by_side(parts):
        return _side_by_side(parts)
    first = parts[0]

    stretches: list[_Stretch] = []
    steps = 0
    for part in parts:
        _require_alike(first, part)
        _require_other_periods(stretches[-1].part if stretches else part, part)
        stretches.append(_Stretch(part, steps, steps + part.steps, _columns_in_order_of(first, part)))
        steps += part.steps

    require_one_series(parts)

    whole = replace(
        first,
        shape=(steps, *first.shape[1:]),
        rows=lambda start, stop: _rows(stretches, start, stop),
        instants=_concatenated([part.instants for part in parts]),
        local=_concatenated([part.local for part in parts]),
        inferences=Inferences.merged(part.inferences for part in parts),
    )
    return _sorted_by_time(whole)


def _lie_side_by_side(parts: list[Part]) -> bool:
    """Whether the parts have times, and are long tables that differ in their sensors, or share no sensor."""
    if not all(part.instants is not None and part.sensors for part in parts):
        return False
    sets = [frozenset(part.sensors or ()) for part in parts]
    if all(part.layout == LONG_TABLE for part in parts):
        return len(set(sets)) > 1
    return len(parts) > 1 and sum(map(len, sets)) == len(frozenset().union(*sets))


def _side_by_side(parts: list[Part]) -> Part:
    """Every sensor at every time that any part has. A reading that none has is missing."""
    first = parts[0]
    for part in parts:
        if _form(part) != _form(first):
            raise DataError(
                f"{first.origin} and {part.origin} differ in their features or times. Name the columns that all "
                "have in value_columns=."
            )
    sensors = list(dict.fromkeys(sensor for part in parts for sensor in part.sensors or ()))
    column_of = {sensor: column for column, sensor in enumerate(sensors)}
    own_instants = [part.instants for part in parts if part.instants is not None]
    instants = np.concatenate(own_instants)
    first_rows, steps = steps_of(instants, np.concatenate(list(map(turns_of, own_instants))))
    shape = (len(first_rows), len(sensors), first.feature_count)
    require_within_limits(first.origin, shape)

    grid = np.full(shape, np.nan, np.float32)
    borders = np.cumsum([part.steps for part in parts[:-1]])
    for part, own_steps in zip(parts, np.split(steps, borders), strict=True):
        places = np.ix_(own_steps, np.array([column_of[sensor] for sensor in part.sensors or ()]))
        rows = part.rows(0, part.steps).reshape(part.shape)
        if (~np.isnan(grid[places]) & ~np.isnan(rows)).any():
            raise DataError(f"{part.origin} has readings that an earlier file has too. Keep one of each.")
        grid[places] = np.fmax(grid[places], rows)  # whichever is not NaN
    local = _concatenated([part.local for part in parts])
    return replace(
        first,
        shape=shape,
        rows=lambda start, stop: grid[start:stop],
        instants=instants[first_rows],
        local=None if local is None else local[first_rows],
        sensors=sensors,
        inferences=Inferences.merged(part.inferences for part in parts),
    )


def _require_other_periods(earlier: Part, later: Part) -> None:
    if earlier is later or earlier.instants is None or later.instants is None:
        return
    if earlier.layout == LONG_TABLE:  # whose rows may have been dealt to the files at random
        is_shared = np.isin(later.instants, earlier.instants)
    else:
        is_shared = later.instants <= earlier.instants.max()
    if is_shared.mean() > _MOST_SHARED_TIMES:
        raise DataError(
            f"{earlier.origin} and {later.origin} have the same columns and mostly the same period. If each file "
            "is a sensor, read them with pandas, and name each one's column after its sensor. Or give a dict of the "
            "files by their ids, with independent=True."
        )


def _require_alike(first: Part, part: Part) -> None:
    odd_sensors = sorted(set(part.sensors or ()) ^ set(first.sensors or ()))
    if odd_sensors:
        difference = f"the sensors {listed(odd_sensors)}"
    elif odd_features := sorted(set(part.features or ()) ^ set(first.features or ())):
        difference = f"the features {listed(odd_features)}"
    elif part.sensor_count != first.sensor_count or _form(part) != _form(first):
        difference = "their sensors, features or times"
    else:
        return
    raise DataError(
        f"{first.origin} and {part.origin} differ in {difference}. A sequence must agree. For tables, name "
        "the columns that all have in value_columns=."
    )


def _form(part: Part) -> tuple[object, ...]:
    """What all parts of a series must have in common, beside their sensors."""
    return part.feature_count, part.features, part.instants is None, part.local is None


def _columns_in_order_of(first: Part, part: Part) -> slice | list[int]:
    if part.sensors == first.sensors:
        return slice(None)  # unlike a list, this copies nothing
    column_of = {sensor: column for column, sensor in enumerate(part.sensors or ())}
    return [column_of[sensor] for sensor in first.sensors or ()]


def _rows(stretches: list[_Stretch], start: int, stop: int) -> Array:
    pieces = []
    for stretch in stretches:
        if stop <= stretch.start or stretch.stop <= start:
            continue
        own_start = max(start, stretch.start) - stretch.start
        own_stop = min(stop, stretch.stop) - stretch.start
        with blaming(stretch.part.origin):
            piece = stretch.part.rows(own_start, own_stop)
        pieces.append(piece.reshape(-1, *stretch.part.shape[1:])[:, stretch.columns])
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def _concatenated(times: list[Array | None]) -> Array | None:
    known = [own for own in times if own is not None]
    return np.concatenate(known) if known else None


def _sorted_by_time(whole: Part) -> Part:
    if whole.instants is None or (np.diff(whole.instants) >= 0).all():
        return whole
    order = np.argsort(whole.instants, kind="stable")
    unsorted = whole.rows(0, whole.steps)
    return replace(
        whole,
        rows=lambda start, stop: unsorted[order[start:stop]],
        instants=whole.instants[order],
        local=None if whole.local is None else whole.local[order],
    )
