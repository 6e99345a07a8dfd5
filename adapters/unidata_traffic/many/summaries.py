"""The running statistics of each of many series."""

import numpy as np

from unidata.plugin import Array, Summary, thread_map
from unidata_traffic.many.series import ManySeries
from unidata_traffic.many.storing import chunks_of
from unidata_traffic.opening.missing import unobserved


def by_series(series: ManySeries, is_counted: Array) -> Summary:
    """Summarise the observed values at the steps of this mask, as `[series, features]`."""
    starts = series.starts

    def summary_of(members: tuple[int, int]) -> Summary:
        first, stop = members
        steps = slice(starts[first], starts[stop])
        values = series.values[steps, 0]
        is_used = is_counted[steps, None] & ~unobserved(values, series.marker)
        borders = starts[first:stop] - starts[first]
        count = np.add.reduceat(is_used, borders, dtype=np.float64)
        mean = np.add.reduceat(np.where(is_used, values, 0), borders, dtype=np.float64) / count.clip(1)
        distances = np.where(is_used, values - mean.repeat(np.diff(starts[first : stop + 1]), axis=0), 0)
        return Summary(
            count=count,
            mean=mean,
            squares=np.add.reduceat(np.square(distances), borders),
            minimum=np.minimum.reduceat(np.where(is_used, values, np.inf), borders).astype(np.float64),
            maximum=np.maximum.reduceat(np.where(is_used, values, -np.inf), borders).astype(np.float64),
        )

    parts = list(thread_map(summary_of, list(chunks_of(starts))))
    return Summary(
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])}
    )
