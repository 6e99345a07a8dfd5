"""Several parts as one, in time order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, Inferences, listed
from unidata_traffic.opening.parts import Part
from unidata_traffic.opening.sources import blaming


class _Stretch(NamedTuple):
    """A part's place in the whole."""

    part: Part
    start: int
    stop: int
    columns: slice | list[int]
    """Where the part has each of the whole's sensors."""


def joined(parts: list[Part]) -> Part:
    """The parts end to end and sorted by time, with the sensors in the order of the earliest.

    The result's `rows` gives arrays of `[steps, sensors, features]`.
    """
    first_instants = [part.instants.min() for part in parts if part.instants is not None]
    if len(first_instants) == len(parts):
        parts = [parts[place] for place in np.argsort(first_instants, kind="stable")]
    first = parts[0]

    stretches = []
    steps = 0
    for part in parts:
        _require_alike(first, part)
        stretches.append(_Stretch(part, steps, steps + part.steps, _columns_in_order_of(first, part)))
        steps += part.steps

    whole = replace(
        first,
        shape=(steps, *first.shape[1:]),
        rows=lambda start, stop: _rows(stretches, start, stop),
        instants=_concatenated([part.instants for part in parts]),
        local=_concatenated([part.local for part in parts]),
        inferences=Inferences.merged(part.inferences for part in parts),
    )
    return _sorted_by_time(whole)


def _require_alike(first: Part, part: Part) -> None:
    odd_sensors = sorted(set(part.sensors or ()) ^ set(first.sensors or ()))
    if odd_sensors:
        difference = f"the sensors {listed(odd_sensors)}"
    elif _form(part) != _form(first):
        difference = "their sensors, features or times"
    else:
        return
    raise DataError(f"{first.origin} and {part.origin} differ in {difference}. A sequence must agree.")


def _form(part: Part) -> tuple[object, ...]:
    """What all parts of a sequence must have in common, beside their sensors' ids."""
    return part.shape[1:], part.features, part.instants is None, part.local is None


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
