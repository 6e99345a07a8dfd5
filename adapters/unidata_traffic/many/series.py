"""`ManySeries`: independent series, held end to end as if they were one sensor's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from unidata.plugin import Array, Cache, DataError, Indices, JsonObject, Store, digest, listed
from unidata_traffic.many import storing
from unidata_traffic.many.gathering import ById
from unidata_traffic.opening.clock import Clock, Pace
from unidata_traffic.opening.converting import Facts
from unidata_traffic.opening.missing import Markers
from unidata_traffic.opening.parts import FileOptions
from unidata_traffic.opening.runs import Runs
from unidata_traffic.opening.schema import Schema
from unidata_traffic.opening.series import Opening, Series, members_of, times_in
from unidata_traffic.opening.shaping import Shaping
from unidata_traffic.opening.sources import Source


@dataclass(frozen=True, eq=False, kw_only=True)
class ManySeries(Series):
    """Its members are the series, and `facts.sensors` are their ids. `storing` explains its arrays."""

    horizon: int
    """The number of empty steps after each."""

    @classmethod
    def of(
        cls,
        sources: Sequence[Source | ById],
        options: FileOptions,
        shaping: Shaping,
        cache: Cache | None,
        *,
        horizon: int,
        missing_value: object,
        days_per_week: int,
    ) -> "ManySeries":
        """As `Series.open`."""
        build = partial(storing.convert, sources, options, shaping, horizon)
        ids = [list(source) for source in sources if isinstance(source, Mapping)]
        store = Store(build, cache, "series", members_of(sources), (options, shaping, horizon, ids))
        facts = Facts(**store.facts["facts"])
        pace = Pace(*store.facts["pace"])
        clock = Clock(times_in(store, "instants"), times_in(store, "local"), facts.dated, days_per_week, pace)
        return cls(
            store, facts, clock, Opening([], [], options, shaping, facts, missing_value), horizon=horizon
        )

    @cached_property
    def _starts(self) -> Indices:
        return np.array(self.store.arrays["starts"])

    @cached_property
    def _runs(self) -> Runs:
        return Runs(self.starts)

    @property
    def starts(self) -> Indices:
        return self._starts

    @property
    def stops(self) -> Indices:
        return self.starts[1:] - self.horizon

    @property
    def incomplete(self) -> Array:
        if self.facts.markers == self._opening.facts.markers:
            return super().incomplete
        return np.broadcast_to(True, len(self.values))  # under a saved state's missing value, any step may be

    @property
    def shares_a_clock(self) -> bool:
        """Whether the series' times can be compared, because they have dates or a column that counts steps."""
        return self.clock.dated or (self.clock.instants is not None and self.clock.local is None)

    def member_of(self, steps: Indices) -> Indices:
        return self._runs.of(steps)

    def ticks_of(self, steps: Indices) -> Indices:
        return np.asarray(self.store.arrays["ticks"][steps], np.int64)

    def breaks(self) -> Indices:
        return np.array(self.store.arrays.get("breaks", ()), np.int64)

    def clock_ahead(self, horizon: int) -> Clock:
        return self.clock

    def schema(self) -> Schema:
        """A model of single series takes any others too, so their ids are no part of it."""
        return replace(super().schema(), sensors=1)

    def identity(self) -> JsonObject:
        return {
            **super().identity(),
            "ticks": digest(self.store.arrays["ticks"]),
            "ids": digest(np.array(self.facts.sensors)),
        }

    def read_with(self, schema: Schema, cache: Cache | None) -> "ManySeries":
        schema.require_match(self.schema())
        features = self.facts.features
        if features and isinstance(schema.features, list) and features != schema.features:
            raise DataError(
                f"The saved state has the features {listed(schema.features, 20)} in that order. Name them so in "
                "value_columns=."
            )
        names = schema.features if isinstance(schema.features, list) else None
        markers = Markers.of(schema.missing_value, self.values.shape[2], names)
        return replace(self, facts=self.facts.with_markers(markers))
