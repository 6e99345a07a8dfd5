"""The statistics that scale the inputs, and the steps that they may come from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, Indices, JsonObject, Summary, thread_map
from unidata_traffic.many.members import UNNAMED
from unidata_traffic.opening.missing import Marker, unobserved
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.options import TrafficOptions

_VALUES_AT_A_TIME = 1 << 18  # a chunk of this size stays in the processor's cache
_FEWEST_STEPS_AT_A_TIME = 64  # with fewer, merging the chunks costs more than summarising them
_MOST_STEPS_AT_A_TIME = 512  # with more, sums in single precision lose accuracy


class Statistics(NamedTuple):
    """What `fit` finds. Each field is `[features]`, or `[sensors, features]` if it goes by sensor."""

    offset: Array
    scale: Array
    mean: Array
    """What a missing input becomes, before it is scaled."""

    @classmethod
    def from_json(cls, fitted: JsonObject) -> "Statistics":
        """Read what `to_json` wrote."""
        return cls(np.array(fitted["offset"]), np.array(fitted["spread"]), np.array(fitted["mean"]))

    def to_json(self) -> JsonObject:
        """The fields under the keys that state files of every version have."""
        return {"offset": self.offset, "spread": self.scale, "mean": self.mean}


def of_many(summary: Summary, options: TrafficOptions, series: Series) -> JsonObject:
    """What `fit` finds for independent series. By series, it has their ids, and statistics for any other series."""
    fitted = statistics_of(summary, options).to_json()
    if not options.by_sensor:
        return fitted
    pooled = replace(options, normalizer=options.method, column_wise=False)
    return {
        **fitted,
        "series": series.facts.sensors,
        "other series": statistics_of(summary, pooled).to_json(),
    }


def for_series(fitted: JsonObject, series: Series) -> Statistics:
    """The statistics in `fitted`. If they go by independent series, they are put in the order of these."""
    saved = Statistics.from_json(fitted)
    if "series" not in fitted:
        return saved
    ids = series.facts.sensors or []
    if series.facts.layout == UNNAMED and len(ids) != len(fitted["series"]):
        raise DataError(
            f"The saved statistics are of {len(fitted['series'])} series, and this list has {len(ids)}. Give a dict "
            "by their ids, or the same list."
        )
    row_of = {name: row for row, name in enumerate(fitted["series"])}
    rows = [row_of.get(name, -1) for name in ids]
    others = Statistics.from_json(fitted["other series"])
    return Statistics(*(np.vstack([own, other])[rows] for own, other in zip(saved, others, strict=True)))


def strict_weights(windows: Windows, train: Indices, held_out: Iterable[Indices | None]) -> Array:
    """Count each step of a train window once, unless a held-out window forecasts it."""
    is_counted = windows.coverage(train, back=windows.back, ahead=windows.horizon) > 0
    for indices in held_out:
        if indices is not None:
            is_counted &= ~windows.target_steps(indices)
    return is_counted


def dcrnn_weights(windows: Windows, train: Indices) -> Array:
    """Count each step as often as the inputs of train hold it, as code that stacks its windows does."""
    return windows.coverage(train, back=windows.lag, ahead=0)


def largest_weights(windows: Windows, train: Indices) -> Array:
    """Count each step before the input of the last train window once, as LargeST's code does."""
    return np.asarray(np.arange(windows.steps) < max(int(windows.origins(train).max()) - windows.lag, 1))


def summarise(values: Array, incomplete: Array, weights: Array, marker: Marker, *, extremes: bool) -> Summary:
    """Summarise the observed values by sensor and feature, with each step counted `weights` times.

    `values` and `incomplete` are as in `Series`.
    """
    steps_at_a_time = _VALUES_AT_A_TIME // values[0].size
    steps_at_a_time = min(max(steps_at_a_time, _FEWEST_STEPS_AT_A_TIME), _MOST_STEPS_AT_A_TIME)

    def summary_of(chunk: slice) -> Summary:
        rows = values[chunk]
        counts = weights[chunk, None, None].astype(np.float32)
        if incomplete[chunk].any():
            return Summary.of(rows, np.where(unobserved(rows, marker), np.float32(0), counts), extremes)
        if (counts == 1).all():
            return Summary.of(rows, None, extremes)
        return Summary.of(rows, counts, extremes)

    chunks = [slice(start, start + steps_at_a_time) for start in range(0, len(values), steps_at_a_time)]
    counted_chunks = [chunk for chunk in chunks if weights[chunk].any()]
    return Summary.merged(thread_map(summary_of, counted_chunks))


def statistics_of(summary: Summary, options: TrafficOptions, *, pool_features: bool = False) -> Statistics:
    """Turn a summary by sensor and feature into the statistics that `options` ask for.

    Args:
        pool_features: give all scaled features one offset and one scale, unless they go by sensor.
    """
    by_feature = summary.pooled(0)
    if not by_feature.count.all():
        raise DataError(
            f"Feature {int(np.argmin(by_feature.count))} has no observed value in train, so it cannot be scaled. "
            "Check missing_value= and the split."
        )
    feature_count = len(by_feature.count)
    is_scaled = np.arange(feature_count) < (options.input_dim or feature_count)

    offset, scale = by_feature.scaling(options.method)
    mean = by_feature.mean
    if options.by_sensor:
        own = summary.scaling(options.method)
        is_observed = summary.count > 0  # a sensor that never was keeps its feature's statistics
        offset = np.where(is_observed, own.offset, offset)
        scale = np.where(is_observed, own.scale, scale)
        mean = np.where(is_observed, summary.mean, mean)
    elif pool_features:
        offset, scale = by_feature.selected(is_scaled).pooled(0).scaling(options.method)
    return Statistics(np.where(is_scaled, offset, 0), np.where(is_scaled, scale, 1), mean)
