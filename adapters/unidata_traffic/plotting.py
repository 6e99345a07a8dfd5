"""The split's timeline, and some windows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from unidata.plugin import SPLIT_COLOURS, Indices, printable
from unidata_traffic.series import unobserved

if TYPE_CHECKING:
    from unidata_traffic.dataset import TrafficDataset

_MOST_POINTS = 3000


def draw(data: "TrafficDataset", figure: Any, samples: Sequence[Any], ids: Indices) -> None:
    columns, feature = min(len(samples), 4), data.options.targets[0]
    grid = figure.add_gridspec(2, columns)
    _timeline(data, figure.add_subplot(grid[0, :]), feature)
    for column, (sample, origin) in enumerate(zip(samples[:columns], data.origins[ids], strict=False)):
        axes, sensor = figure.add_subplot(grid[1, column]), column * sample.x.shape[1] // columns
        inputs = data.scaler.inverse_transform(sample.x[..., feature], [feature])[:, sensor]
        targets = np.where(
            getattr(sample, "mask", np.ones_like(sample.y))[:, sensor, 0], sample.y[:, sensor, 0], np.nan
        )
        axes.plot(range(-data.lag, 0), inputs, ".-", color="#333333", label="x, unscaled")
        axes.plot(range(data.horizon)[-len(targets) :], targets, ".-", color="#d55e00", label="y")
        name = data.sensors[sensor] if data.sensors else sensor
        axes.set(title=printable(f"sensor {name}, step {origin}"), xlabel="steps ahead")
    figure.legend(handles=axes.lines, ncols=2, loc="outside lower center")


def _timeline(data: "TrafficDataset", axes: Any, feature: int) -> None:
    stamps = data.timestamps
    times = np.arange(len(data.values)) if stamps is None else stamps
    steps = np.arange(0, len(times), len(times) // _MOST_POINTS + 1)
    values = data.values[steps, :, feature]
    means = np.ma.masked_array(values, unobserved(values, data.missing_value)).mean(axis=1)
    axes.plot(times[steps], means, color="#333333", linewidth=0.6)
    for split, size in data.split_sizes.items():
        origins = data.origins[data.required_indices(split)]
        span = times[origins.min()], times[origins.max() + data.horizon - 1]
        axes.axvspan(
            *span, color=SPLIT_COLOURS[split], alpha=0.2, linewidth=0, label=f"{split}: {size:,} windows"
        )
    if data.is_split:
        axes.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    if stamps is not None:
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    axes.set(xlabel="step" if stamps is None else None, ylabel="mean over sensors", xmargin=0)
