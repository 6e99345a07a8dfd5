"""`Series`: the values that a dataset holds, with the names and times of their axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from unidata.plugin import (
    Allocate,
    Array,
    Cache,
    Context,
    DataError,
    Indices,
    JsonObject,
    Location,
    Store,
    digest,
    files,
    listed,
    table_files,
)
from unidata_traffic.opening import converting, parts
from unidata_traffic.opening.clock import Clock
from unidata_traffic.opening.converting import Facts
from unidata_traffic.opening.copying import copied_steps
from unidata_traffic.opening.missing import Marker, Markers, MissingValue
from unidata_traffic.opening.parts import FileOptions, Part
from unidata_traffic.opening.schema import Schema
from unidata_traffic.opening.shaping import Shaping, Timing
from unidata_traffic.opening.sources import Source
from unidata_traffic.opening.windows import Stretches


@dataclass(frozen=True, eq=False)
class Opening:
    """How the series was opened, and what it was then. No saved schema changes this."""

    sources: Sequence[Source]
    """Those that may have to be converted again: files, or frames and arrays that were resampled."""
    stamps: Sequence[object]
    options: FileOptions
    shaping: Shaping
    facts: Facts
    missing_value: object

    def __getstate__(self) -> dict[str, object]:
        """Pickles leave out frames and arrays, as every worker process would get them beside the series."""
        return {**vars(self), "sources": files_among(self.sources)}


@dataclass(frozen=True, eq=False)
class Series:
    """The raw series. Its values lie in `store` alone, which maps those of files from the cache."""

    store: Store
    facts: Facts
    clock: Clock
    _opening: Opening
    _opened_digest: str | None = None
    """The digest of the values as they were opened, once `store` holds others."""

    @classmethod
    def open(
        cls,
        sources: Sequence[Source],
        options: FileOptions,
        shaping: Shaping,
        cache: Cache | None,
        *,
        missing_value: object,
        days_per_week: int,
    ) -> "Series":
        """Convert `sources`, or map what the cache has of them. `missing_value` is as the user spelt it."""
        stamps = _stamps_of(sources)
        store = _converted(sources, options, shaping, cache)
        facts = Facts(**store.facts)
        clock = Clock(times_in(store, "instants"), times_in(store, "local"), facts.dated, days_per_week)
        kept_sources = sources if shaping.resample else files_among(sources)
        opening = Opening(kept_sources, stamps, options, shaping, facts, missing_value)
        return cls(store, facts, clock, opening)

    @property
    def values(self) -> Array:
        """The read-only float32 `[steps, sensors, features]`."""
        return self.store.arrays["values"]

    @property
    def incomplete(self) -> Array:
        """For each step, whether any of its readings is missing."""
        return self.store.arrays["incomplete"]

    @cached_property
    def marker(self) -> Marker:
        """What marks a missing reading, beside NaN."""
        return self.facts.markers.marker(self.facts.sensors)

    @property
    def missing_value(self) -> MissingValue:
        """The same, as the constructor would take it."""
        return self.facts.markers.spelled(self.facts.features, self.facts.sensors)

    @property
    def is_resampled_as_largest(self) -> bool:
        return self._opening.shaping.resamples_as_largest

    # Where its steps lie. `ManySeries` differs in these.

    @property
    def starts(self) -> Indices:
        """The first step of each member, and the number of all steps. Here there is one member."""
        return np.array([0, len(self.values)])

    @property
    def stops(self) -> Indices:
        """The step after each member's last."""
        return self.starts[1:]

    def take(self, steps: Indices, context: Context) -> Array:
        """`values[steps]`. Where `steps` has a row for each window, each of those runs on one by one."""
        return copied_steps(self.values, steps, context)

    def member_of(self, steps: Indices) -> Indices:
        """The position of each step's member."""
        return np.zeros_like(steps)

    def ticks_of(self, steps: Indices) -> Indices:
        """Each step's place in the arrays of the clock."""
        return steps

    def last_steps(self, are_empty: Callable[[Indices], Array]) -> Indices:
        """Each member's last step that is not empty, or else the one before its start."""
        steps, firsts = self.stops - 1, self.starts[:-1]
        pending = np.arange(len(steps))
        while len(pending):
            pending = pending[are_empty(steps[pending])]
            steps[pending] -= 1
            pending = pending[steps[pending] >= firsts[pending]]
        return steps

    def breaks(self) -> Indices:
        """The steps that come after a gap."""
        return self.clock.breaks()

    def repeats(self) -> Indices:
        """The steps that have the time of the one before."""
        breaks = self.breaks()
        instants = self.clock.instants
        if instants is None:
            return breaks
        return breaks.compress(instants[self.ticks_of(breaks)] == instants[self.ticks_of(breaks - 1)])

    def clock_ahead(self, horizon: int) -> Clock:
        """A clock that has the times of one more horizon."""
        return self.clock.extended(horizon)

    def stretches(self, span_gaps: bool) -> Stretches:
        """The runs of steps that a window may lie in."""
        breaks = np.empty(0, np.int64) if span_gaps else self.breaks()
        return Stretches(np.sort(np.append(self.starts[:-1], breaks)), np.sort(np.append(self.stops, breaks)))

    # Saved state

    def schema(self) -> Schema:
        """What a model that is trained on this series relies on."""
        _, sensor_count, feature_count = self.values.shape
        return Schema(
            sensors=self.facts.sensors or sensor_count,
            features=self.facts.features or feature_count,
            missing_value=self.missing_value,
            step_seconds=self.clock.step_seconds,
        )

    def identity(self) -> JsonObject:
        """What tells the series, as it was opened, from any other."""
        return {
            "missing_value": self._opening.missing_value,
            "values": self._digest_as_opened(),
            "times": None if self.clock.local is None else digest(self.clock.local),
        }

    def read_with(self, schema: Schema, cache: Cache | None) -> "Series":
        """The series in the order of `schema`, and with its missing value.

        Sensors or features that lack names on either side keep the order in which they were opened.
        """
        schema.require_match(self.schema())
        opened = self._opening.facts
        sensors = _order(opened.sensors, schema.sensors)
        features = _order(opened.features, schema.features)
        saved_names = schema.features if isinstance(schema.features, list) else None
        saved_ids = schema.sensors if isinstance(schema.sensors, list) else None
        feature_count = self.values.shape[2]
        markers = Markers.of(
            schema.missing_value, feature_count, features or saved_names, sensors or saved_ids
        )
        if markers.by_sensor and not sensors:
            raise DataError(
                f"The saved state has a missing value for the sensors {listed(markers.by_sensor)}, but this data's "
                "sensors have no ids. Give it as a table with the saved headings, or pass missing_value=."
            )
        if (sensors, features, markers) == (self.facts.sensors, self.facts.features, self.facts.markers):
            return self

        # Resampling averages only what was observed, so with another marker it must start from the source.
        must_resample = (
            self._opening.shaping.resample is not None and schema.missing_value != self.missing_value
        )
        if must_resample and not self._opening.sources:
            raise ValueError(
                "The saved missing value changes what resample= averages, and a pickled dataset no longer "
                f"has its source. Open the data again, with missing_value={schema.missing_value}."
            )
        if must_resample or files_among(self._opening.sources):
            store = self._converted_again(
                _reshaped(self._opening.shaping, opened, sensors, features, markers), cache
            )
        else:
            store = self._copied(_reshaped(Shaping(Timing(), None), self.facts, sensors, features, markers))
        return replace(
            self,
            store=store,
            facts=_in_order(opened, sensors, features).with_markers(markers),
            _opened_digest=self._digest_as_opened(),
        )

    def _digest_as_opened(self) -> str:
        return self._opened_digest or digest(self.values)

    def _converted_again(self, shaping: Shaping, cache: Cache | None) -> Store:
        opening = self._opening
        store = _converted(opening.sources, opening.options, shaping, cache)
        if _stamps_of(opening.sources) != opening.stamps or store.arrays["values"].shape != self.values.shape:
            raise RuntimeError("The source has changed since the dataset was opened. Open it again.")
        return store

    def _copied(self, shaping: Shaping) -> Store:
        whole = parts.of_array(self.values, sensors=self.facts.sensors, features=self.facts.features)
        return Store(partial(_write_once, [whole], shaping))


def _write_once(holder: list[Part], shaping: Shaping, allocate: Allocate) -> JsonObject:
    """Take the part out of `holder`: a store keeps its builder, which must not keep the old values alive."""
    return converting.write(holder.pop(), shaping, allocate)._asdict()


def _converted(
    sources: Sequence[Source], options: FileOptions, shaping: Shaping, cache: Cache | None
) -> Store:
    build = partial(converting.convert, sources, options, shaping)
    return Store(build, cache, "traffic", members_of(sources), (options, shaping))


def files_among(sources: Sequence[Source]) -> list[Location]:
    """The sources if all are files, and otherwise none, as the cache cannot tell whether a frame has changed."""
    items = [item for own in sources for item in (own.values() if isinstance(own, Mapping) else [own])]
    paths = [item for item in items if isinstance(item, Location)]
    return paths if len(paths) == len(items) else []


def members_of(sources: Sequence[Source]) -> list[Location]:
    return [member for path in files_among(sources) for member in table_files.members(path)]


def _stamps_of(sources: Sequence[Source]) -> list[object]:
    return [files.stamp(path) for path in members_of(sources)]


def times_in(store: Store, name: str) -> Array | None:
    """A copy, since only what is asked of the store anew is safe from damage to the cache. It is small."""
    times = store.arrays.get(name)
    return None if times is None else np.array(times)


def _order(opened: list[str] | None, saved: list[str] | int) -> list[str] | None:
    return saved if opened and isinstance(saved, list) else opened


def _reshaped(
    shaping: Shaping,
    result: Facts,
    sensors: list[str] | None,
    features: list[str] | None,
    markers: Markers,
) -> Shaping:
    """Change `shaping`, which gives `result`, so that it gives this order and these markers."""
    missing_value: dict[int | str, float | None] = dict(enumerate(markers.by_feature))
    missing_value.update(markers.by_sensor.items())
    shaping = replace(shaping, missing_value=missing_value, infers_missing_value=False, preset_features=None)
    if sensors and sensors != result.sensors:
        shaping = replace(shaping, sensors=tuple(sensors))
    if features and features != result.features:
        shaping = replace(shaping, features=tuple(features))
    return shaping


def _in_order(opened: Facts, sensors: list[str] | None, features: list[str] | None) -> Facts:
    if not sensors or sensors == opened.sensors:
        return opened._replace(features=features)
    column_of = {sensor: column for column, sensor in enumerate(opened.source_sensors or ())}
    return opened._replace(columns=[column_of[sensor] for sensor in sensors], features=features)
