"""What can be wrong with a series."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from unidata.plugin import Finding, Summary
from unidata_traffic.clock import Clock

if TYPE_CHECKING:
    from unidata_traffic.dataset import TrafficDataset

_MUCH_MISSING = 0.2


def times(data: "TrafficDataset", clock: Clock) -> Iterator[Finding]:
    if clock.instants is None:
        return
    breaks, stamps = clock.breaks(), data.timestamps
    names = breaks if stamps is None else stamps[breaks].astype("M8[s]").astype(str)
    repeated = clock.instants[breaks] == clock.instants[breaks - 1]
    if repeated.any():
        remedy = "Keep one row of each, or give the times their zone if the clocks went back."
        yield Finding(
            "error",
            "repeated time",
            f"Repeated timestamps: {repeated.sum()}.",
            names[repeated].tolist(),
            remedy,
        )
    if not repeated.all():
        message = f"Gaps or uneven steps, each before the time listed: {(~repeated).sum()}."
        yield Finding(
            "warning", "gap", message, names[~repeated].tolist(), "By default no window spans them."
        )


def sensors(data: "TrafficDataset", summary: Summary) -> Iterator[Finding]:
    names = np.array(data.sensors or range(len(summary.count)))
    missing = 1 - summary.count.mean(axis=1) / len(data.values)
    dead = missing == 1
    constant = ~dead & (summary.high <= summary.low).all(axis=1)
    patchy = ~dead & (missing > _MUCH_MISSING)
    for code, what, which in (
        ("dead sensor", "with no reading", dead),
        ("constant sensor", "that never change", constant),
        ("patchy sensor", f"that miss over {_MUCH_MISSING:.0%} of their readings", patchy),
    ):
        if which.any():
            yield Finding(
                "warning",
                code,
                f"Sensors {what}: {which.sum()}.",
                names[which].tolist(),
                "Leave them out with sensors=.",
            )
    if missing.any():
        message = f"{missing.mean():.2%} of the readings are missing."
        yield Finding("note", "missing", message, (), "Use mask=True, so that they stay out of the loss.")
    if data.protocol == "published" and data.is_split:
        message = "Under protocol='published', neighbouring splits share targets."
        yield Finding("warning", "published", message, (), "Use it only to compare with papers.")
