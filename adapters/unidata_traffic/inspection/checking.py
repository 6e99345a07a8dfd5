"""What can be wrong with a series."""

from collections.abc import Iterator

import numpy as np

from unidata.plugin import Finding
from unidata_traffic.many.series import ManySeries
from unidata_traffic.many.summaries import by_series
from unidata_traffic.opening.series import Series
from unidata_traffic.reading.fitting import summarise

_MUCH_MISSING = 0.2  # the share of its readings that a sensor must miss to be reported

PUBLISHED_LEAK = Finding(
    "warning",
    "published",
    "Under protocol='published', neighbouring splits share targets.",
    remedy="Use it only to compare with papers.",
)


def time_findings(series: Series) -> Iterator[Finding]:
    """Report repeated timestamps and gaps."""
    clock = series.clock
    if clock.instants is None:
        return
    breaks = series.breaks()
    ticks = series.ticks_of(breaks)
    timestamps = clock.timestamps
    names = ticks if timestamps is None else timestamps[ticks].astype("M8[s]").astype(str)
    is_repeat = clock.instants[ticks] == clock.instants[series.ticks_of(breaks - 1)]
    repeats = names[is_repeat].tolist()
    gaps = names[~is_repeat].tolist()
    if repeats:
        remedy = (
            "Keep one of each, average them with resample=, or give the times their zone if clocks went back."
        )
        yield Finding("error", "repeated time", f"Repeated timestamps: {len(repeats)}.", repeats, remedy)
    if gaps:
        message = f"Gaps or uneven steps, each before the time listed: {len(gaps)}."
        yield Finding("warning", "gap", message, gaps, "By default no window spans them.")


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
