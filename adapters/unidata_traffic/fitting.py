"""The scaler's statistics."""

from typing import Any

import numpy as np

from unidata.plugin import Array, Summary, thread_map
from unidata_traffic.options import TrafficOptions
from unidata_traffic.series import unobserved

_VALUES_AT_A_TIME = 1 << 18
_MOST_ROWS = 512


def summarise(
    values: Array, incomplete: Array, weights: Array, missing_value: float | None, extremes: bool
) -> Summary:
    """`[sensors, features]` statistics of the observed values, each step counted `weights` times."""
    stride = min(max(_VALUES_AT_A_TIME // values[0].size, 64), _MOST_ROWS)

    def summary(at: int) -> Summary:
        rows, counts = values[at : at + stride], weights[at : at + stride, None, None].astype(np.float32)
        if incomplete[at : at + stride].any():
            return Summary.of(rows, counts * ~unobserved(rows, missing_value), extremes)
        return Summary.of(rows, None if (counts == 1).all() else counts, extremes)

    starts = [at for at in range(0, len(values), stride) if weights[at : at + stride].any()]
    return Summary.merged(thread_map(summary, starts))


def scaling(summary: Summary, options: TrafficOptions, pool_features: bool) -> dict[str, Any]:
    """`offset`, `spread`, and the mean that fills a missing input: `[features]` or `[sensors, features]`."""
    overall = summary.pooled(0)
    if not overall.count.all():
        raise ValueError(
            f"Feature {int(np.argmin(overall.count))} has no observed value in train, so it cannot be scaled. "
            "Check missing_value= and the split."
        )
    scaled = np.arange(len(overall.count)) < (options.input_dim or len(overall.count))
    offset, spread = overall.scaling(options.method)
    mean = overall.mean
    if options.by_sensor:  # a sensor that was never observed takes its feature's statistics
        own = (*summary.scaling(options.method), summary.mean)
        offset, spread, mean = (
            np.where(summary.count > 0, a, b) for a, b in zip(own, (offset, spread, mean), strict=True)
        )
    elif pool_features:
        offset, spread = (
            Summary(*(part[scaled] for part in vars(overall).values())).pooled(0).scaling(options.method)
        )
    return {"offset": np.where(scaled, offset, 0), "spread": np.where(scaled, spread, 1), "mean": mean}
