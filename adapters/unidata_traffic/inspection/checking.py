"""What can be wrong with a series."""

import warnings
from collections.abc import Iterator

import numpy as np

from unidata.plugin import Finding, Indices, listed
from unidata_traffic.many.series import ManySeries
from unidata_traffic.many.summaries import by_series
from unidata_traffic.opening.clock import may_come_twice
from unidata_traffic.opening.series import Series
from unidata_traffic.reading.fitting import summarise

_MUCH_MISSING = 0.2  # the share of its readings that a sensor must miss to be reported
_REMEDY_FOR_REPEATS = (
    "Keep one of each, average them with resample=, or give the times their zone if clocks went back."
)

PUBLISHED_LEAK = Finding(
    "warning",
    "published",
    "Under protocol='published', neighbouring splits share targets.",
    remedy="Use it only to compare with papers.",
)


def time_findings(series: Series) -> Iterator[Finding]:
    """Report repeated timestamps and gaps."""
    repeated_steps = series.repeats()
    repeats = _times_of(series, repeated_steps)
    gaps = _times_of(series, np.setdiff1d(series.breaks(), repeated_steps))
    if repeats:
        yield Finding(
            "error", "repeated time", f"Repeated timestamps: {len(repeats)}.", repeats, _REMEDY_FOR_REPEATS
        )
    if gaps:
        message = f"Gaps or uneven steps, each before the time listed: {len(gaps)}."
        yield Finding("warning", "gap", message, gaps, "By default no window spans them.")


def warn_of_repeats(series: Series) -> None:
    """Warn the caller of the constructor of times that come twice, unless the clocks may have gone back."""
    steps = series.repeats()
    clock = series.clock
    if clock.dated and clock.local is not None:
        steps = steps[~may_come_twice(clock.local[series.ticks_of(steps)])]
    if len(steps):
        warnings.warn(
            f"The series repeats the times {listed(_times_of(series, steps))}. Each row stays a step of its own, and "
            f"by default no window spans a repeat. {_REMEDY_FOR_REPEATS}",
            stacklevel=3,
        )


def _times_of(series: Series, steps: Indices) -> list[object]:
    """What a message calls these steps."""
    ticks = series.ticks_of(steps)
    timestamps = series.clock.timestamps
    names = ticks if timestamps is None else timestamps[ticks].astype("M8[s]").astype(str)
    return list(names.tolist())


def sensor_findings(series: Series) -> Iterator[Finding]:
    """Report sensors that are dead, constant or patchy, and how much is missing in all."""
    steps, sensor_count, _ = series.values.shape
    if isinstance(series, ManySeries):
        summary = by_series(series, np.ones(steps, bool))
    else:
        summary = summarise(series.values, series.incomplete, np.ones(steps), series.marker, extremes=True)
    names = np.array(series.facts.sensors or range(sensor_count))
    missing_share = 1 - summary.count.mean(axis=1) / (series.stops - series.starts[:-1])
    is_dead = missing_share == 1
    is_constant = ~is_dead & (summary.maximum <= summary.minimum).all(axis=1)
    is_patchy = ~is_dead & (missing_share > _MUCH_MISSING)
    for code, description, is_affected in (
        ("dead sensor", "with no reading", is_dead),
        ("constant sensor", "that never change", is_constant),
        ("patchy sensor", f"that miss over {_MUCH_MISSING:.0%} of their readings", is_patchy),
    ):
        affected = names[is_affected].tolist()
        if affected:
            message = f"Sensors {description}: {len(affected)}."
            yield Finding("warning", code, message, affected, "Leave them out with sensors=.")
    if missing_share.any():
        message = f"{missing_share.mean():.2%} of the readings are missing."
        yield Finding("note", "missing", message, remedy="Use mask=True, so that they stay out of the loss.")
