"""Writing many series into a store, end to end.

Each is followed by one horizon of empty steps, which have the times of its next forecast. The arrays are those of
`opening.converting`, with one sensor. But `instants` and `local` have each time once, and `ticks` has each step's place
in them. `starts` and `breaks` are as in `Series`.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unidata.plugin import Allocate, Array, DataError, Indices, JsonObject, listed, quoted
from unidata_traffic.many.gathering import ById, gathered
from unidata_traffic.many.members import BY_ID, TSF, UNNAMED, Collection, Member
from unidata_traffic.opening import missing
from unidata_traffic.opening.clock import SECOND, Pace, has_weekend, usual_step
from unidata_traffic.opening.converting import Facts, with_stated_times
from unidata_traffic.opening.marking import markers_for
from unidata_traffic.opening.parts import FileOptions, Part, of_array, require_within_limits
from unidata_traffic.opening.shaping import Shaping
from unidata_traffic.opening.sources import Source

_STEPS_AT_A_TIME = 1 << 20
_FEWEST_STEPS_OF_A_PACE = 24
_LEAST_SHARE_OF_A_PACE = 0.75  # of a series' steps; one with fewer alike just has many gaps


class _Times(NamedTuple):
    instants: Array
    local: Array

    def take(self, places: Array) -> "_Times":
        return _Times(self.instants[places], self.local[places])

    def joined(self, other: "_Times") -> "_Times":
        """Each instant once, in order, with the first local time that it has."""
        instants, firsts = np.unique(np.append(self.instants, other.instants), return_index=True)
        return _Times(instants, np.append(self.local, other.local)[firsts])


def convert(
    sources: Sequence[Source | ById], options: FileOptions, shaping: Shaping, horizon: int, allocate: Allocate
) -> JsonObject:
    """Build the store, and return its facts."""
    collection = _chosen(gathered(sources, options), shaping.sensors)
    members = list(collection.members.values())
    feature_count = _require_alike(collection)
    has_timestamps = members[0].local is not None
    if shaping.timing.is_stated:
        members = _with_stated_times(collection, shaping)

    starts = allocate("starts", [len(members) + 1], np.int64)
    starts[1:] = np.cumsum([len(member.values) + horizon for member in members])
    shape = (int(starts[-1]), 1, feature_count)
    require_within_limits(collection.origin, (len(members), shape[0] // len(members), feature_count))
    values = allocate("values", shape, np.float32)
    values[:] = np.nan
    with np.errstate(over="ignore"):  # such a reading becomes infinite, which counts as missing
        for start, member in zip(starts.tolist(), members, strict=False):
            values[start : start + len(member.values), 0] = member.values

    markers = _write_incomplete(collection, shaping, values, starts, horizon, allocate)
    dated = has_timestamps or shaping.timing.start is not None
    pace = collection.pace or _pace_of(members, dated)
    _require_one_step(collection, pace)
    _write_times(members, starts, pace, horizon, allocate)
    facts = Facts(
        layout=collection.layout,
        has_timestamps=has_timestamps,
        dated=dated,
        source_steps=shape[0],
        source_sensors=list(collection.members),
        source_sensor_count=len(members),
        columns=None,
        features=collection.features,
        feature_markers=markers.by_feature,
        sensor_markers=markers.by_sensor,
        inferences=collection.inferences.to_json(),
    )
    return {"facts": facts._asdict(), "pace": pace}


def _chosen(collection: Collection, ids: Sequence[int | str] | None) -> Collection:
    members = collection.members
    if ids is not None:
        if unknown := [name for name in ids if str(name) not in members]:
            raise ValueError(f"sensors= names {listed(unknown)}, but the series are {listed(members)}.")
        members = {str(name): members[str(name)] for name in ids}
        if len(members) < len(ids):
            raise ValueError(f"sensors= names a series twice: {listed(ids)}. Name each once.")
    collection.inferences.leave_out(
        "empty series", [name for name, own in members.items() if not own.values.size]
    )
    members = {name: own for name, own in members.items() if own.values.size}
    if not members:
        raise DataError(f"{collection.origin} has no series with a reading.")
    return collection._replace(members=members)


def _require_alike(collection: Collection) -> int:
    """Return the number of features."""

    def form(member: Member) -> tuple[int, bool, bool]:
        return member.values.shape[1], member.instants is None, member.local is None

    first_name, first = next(iter(collection.members.items()))
    if strays := [name for name, member in collection.members.items() if form(member) != form(first)]:
        raise DataError(
            f"The series {listed(strays)} differ from {first_name!r} in their number of features, or in having times. "
            "Give each as [steps, features], and times to all or to none."
        )
    return int(first.values.shape[1])


def _with_stated_times(collection: Collection, shaping: Shaping) -> list[Member]:
    """All begin at `start`."""
    members = list(collection.members.values())
    if members[0].instants is not None or collection.layout not in (BY_ID, UNNAMED, TSF):
        raise ValueError(
            "With independent=True, start=, freq= and steps_per_day= are for a list or a dict of arrays. Leave them "
            "out, or give the table a column of dates."
        )
    longest = max(len(member.values) for member in members)
    times = with_stated_times(of_array(np.broadcast_to(0, longest)), shaping.timing).instants
    assert times is not None
    return [Member(own.values, times[: len(own.values)], times[: len(own.values)]) for own in members]


def _write_incomplete(
    collection: Collection, shaping: Shaping, values: Array, starts: Indices, horizon: int, allocate: Allocate
) -> missing.Markers:
    """Return the markers. The empty steps after a series do not count as incomplete."""
    steps = len(values)
    whole = Part(
        collection.origin,
        (1,),
        lambda start, stop: values[start:stop],
        layout=collection.layout,
        inferences=collection.inferences,
    )
    whole.shape = values.shape  # all series together may be longer than one may
    markers = markers_for(whole, shaping, collection.features)
    marker = markers.marker(sensors=None)
    incomplete = allocate("incomplete", [steps], bool)
    for start in range(0, steps, _STEPS_AT_A_TIME):
        own = slice(start, start + _STEPS_AT_A_TIME)
        incomplete[own] = missing.unobserved(values[own], marker).any(axis=(1, 2))
    for ahead in range(1, horizon + 1):
        incomplete[starts[1:] - ahead] = False
    return markers


def _pace_of(members: Sequence[Member], dated: bool) -> Pace:
    longest = max(members, key=lambda member: len(member.values))
    if longest.instants is None:
        return Pace(1)
    pace = Pace.of(longest.instants, longest.local if dated else None)
    if pace.skips_weekends:  # only if all do
        has_weekends = any(has_weekend(member.local) for member in members if member.local is not None)
        return pace._replace(skips_weekends=not has_weekends)
    return pace


def _require_one_step(collection: Collection, pace: Pace) -> None:
    """A series that keeps to another step would be all gaps, and have no window."""
    for name, member in collection.members.items():
        times = member.instants
        if times is None or len(times) < _FEWEST_STEPS_OF_A_PACE or times[1] - times[0] == pace.step:
            continue
        steps = np.diff(times)
        own = usual_step(times)
        is_another = 2 * abs(own - pace.step) >= pace.step
        if is_another and np.mean(steps == own) > _LEAST_SHARE_OF_A_PACE:
            unit, length = (" s", SECOND) if member.local is not None else ("", 1)
            raise DataError(
                f"The series {quoted(name)} has steps of {own / length:g}{unit}, but the longest one has "
                f"{pace.step / length:g}{unit}. Resample them to one step with pandas, or choose some with sensors=."
            )


def _write_times(
    members: Sequence[Member], starts: Indices, pace: Pace, horizon: int, allocate: Allocate
) -> None:
    lengths = np.diff(starts)
    if members[0].instants is None:
        positions = np.arange(lengths.max(), dtype=np.min_scalar_type(lengths.max()))
        ticks = allocate("ticks", [int(starts[-1])], positions.dtype)
        for start, length in zip(starts.tolist(), lengths.tolist(), strict=False):
            ticks[start : start + length] = positions[:length]
        return

    # The times of readings go first, as those of the empty steps do not foresee a change of the clocks.
    read = ahead = _Times(np.empty(0, np.int64), np.empty(0, np.int64))
    for start, times in _times_by_chunk(members, starts, pace, horizon):
        steps = start + np.arange(len(times.instants))
        is_read = steps < starts[starts.searchsorted(steps, "right")] - horizon
        own = times.take(is_read)
        read = read.joined(own)
        if (read.local[read.instants.searchsorted(own.instants)] != own.local).any():
            raise DataError(
                "The series have different time zones. Convert them to one, or give local times without any."
            )
        ahead = ahead.joined(times.take(~is_read))
    distinct = read.joined(ahead)
    allocate("instants", distinct.instants.shape, np.int64)[:] = distinct.instants
    if members[0].local is not None:
        allocate("local", distinct.local.shape, np.int64)[:] = distinct.local

    ticks = allocate("ticks", [int(starts[-1])], np.min_scalar_type(len(distinct.instants)))
    breaks = []
    for start, times in _times_by_chunk(members, starts, pace, horizon):
        ticks[start : start + len(times.instants)] = distinct.instants.searchsorted(times.instants)
        breaks.append(start + pace.breaks(times.instants, times.local))
    gaps = np.setdiff1d(np.concatenate(breaks), starts)
    gaps = gaps[gaps < starts[starts.searchsorted(gaps)] - horizon]
    allocate("breaks", gaps.shape, np.int64)[:] = gaps


def _times_by_chunk(
    members: Sequence[Member], starts: Indices, pace: Pace, horizon: int
) -> Iterator[tuple[int, _Times]]:
    """The first step and the times of a few series at a time, with those of their empty steps."""
    for first, stop in chunks_of(starts):
        instants = [member.instants for member in members[first:stop] if member.instants is not None]
        local = [member.local for member in members[first:stop] if member.local is not None] or instants
        last_times = np.array([own[-1:] for own in local])
        elapsed = pace.after(last_times, np.arange(1, horizon + 1)) - last_times
        yield int(starts[first]), _Times(_continued(instants, elapsed), _continued(local, elapsed))


def _continued(times: Sequence[Array], elapsed: Array) -> Array:
    return np.concatenate(
        [piece for own, more in zip(times, elapsed, strict=True) for piece in (own, own[-1] + more)]
    )


def chunks_of(starts: Indices) -> Iterator[tuple[int, int]]:
    """The first member and the one after the last, of runs that have about a million steps."""
    steps = np.arange(0, starts[-1] + _STEPS_AT_A_TIME, _STEPS_AT_A_TIME)
    member_count = len(starts) - 1
    borders = np.unique(starts.searchsorted(steps).clip(max=member_count))
    return pairwise(borders.tolist())
