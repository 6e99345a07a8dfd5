"""Drawing the split's timeline, and some windows below it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from unidata.plugin import SPLIT_COLOURS, Indices, Scaler, printable
from unidata_traffic.opening.missing import unobserved
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.windows import Windows
from unidata_traffic.reading.batching import TrafficBatch

_MOST_POINTS = 3000  # about the width of a figure in pixels
_MOST_WINDOWS = 4
_INPUT_COLOUR = "#333333"
_TARGET_COLOUR = "#d55e00"


class Subject(NamedTuple):
    """What is drawn of a dataset."""

    series: Series
    windows: Windows
    splits: Mapping[str, Indices]
    scaler: Scaler
    feature: int
    """The one feature that is shown, which is the first of `y`."""


def draw(subject: Subject, figure: Figure, samples: Sequence[TrafficBatch], ids: Indices) -> None:
    """Draw the timeline, and the first few `samples`, each at another sensor."""
    count = min(len(samples), _MOST_WINDOWS)
    sensor_count = subject.series.values.shape[1]
    grid = figure.add_gridspec(2, count)
    _draw_timeline(subject, figure.add_subplot(grid[0, :]))
    for place in range(count):
        axes = figure.add_subplot(grid[1, place])
        origin = subject.windows.origins[ids[place]]
        _draw_window(subject, axes, samples[place], origin, sensor=place * sensor_count // count)
    figure.legend(handles=list(axes.lines), ncols=2, loc="outside lower center")


def _draw_window(subject: Subject, axes: Axes, sample: TrafficBatch, origin: int, sensor: int) -> None:
    inputs = subject.scaler.inverse_transform(sample.x[..., [subject.feature]], [subject.feature])
    targets = sample.y[:, sensor, 0]
    if hasattr(sample, "mask"):
        targets = np.where(sample.mask[:, sensor, 0], targets, np.nan)
    windows = subject.windows
    input_steps = range(-windows.lag, 0)
    target_steps = range(windows.horizon - len(targets), windows.horizon)
    axes.plot(input_steps, inputs[:, sensor, 0], ".-", color=_INPUT_COLOUR, label="x, unscaled")
    axes.plot(target_steps, targets, ".-", color=_TARGET_COLOUR, label="y")
    names = subject.series.facts.sensors
    name = names[sensor] if names else sensor
    axes.set(title=printable(f"sensor {name}, step {origin}"), xlabel="steps ahead")


def _draw_timeline(subject: Subject, axes: Axes) -> None:
    series, windows = subject.series, subject.windows
    timestamps = series.clock.timestamps
    times = np.arange(windows.steps) if timestamps is None else timestamps
    steps = np.arange(0, windows.steps, windows.steps // _MOST_POINTS + 1)
    values = series.values[steps, :, subject.feature]
    means = np.ma.masked_array(values, unobserved(values, series.marker)).mean(axis=1)
    axes.plot(times[steps], means, color=_INPUT_COLOUR, linewidth=0.6)
    for split, indices in subject.splits.items():
        origins = windows.origins[indices]
        first_time = times[origins.min()]
        last_time = times[origins.max() + windows.horizon - 1]
        label = f"{split}: {len(indices):,} windows"
        axes.axvspan(first_time, last_time, color=SPLIT_COLOURS[split], alpha=0.2, linewidth=0, label=label)
    if subject.splits:
        axes.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    if timestamps is None:
        axes.set(xlabel="step")
    else:
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    axes.set(ylabel="mean over sensors", xmargin=0)
