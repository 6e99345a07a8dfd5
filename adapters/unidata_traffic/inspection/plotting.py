"""Drawing the split's timeline, and some windows below it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unidata.plugin import SPLIT_COLOURS, Context, Indices, Scaler, Tensor, printable, to_tensor
from unidata_traffic.batches import FURTHER_INPUTS, TrafficBatch
from unidata_traffic.forecasts import matching
from unidata_traffic.many.series import ManySeries
from unidata_traffic.reading.batching import Batcher

_MOST_POINTS = 3000  # about the width of a figure in pixels
_MOST_WINDOWS = 4
_INPUT_COLOUR = "#333333"
_TARGET_COLOUR = "#d55e00"
_PREDICTION_COLOUR = "#0072b2"


class Subject(NamedTuple):
    """What is drawn of a dataset."""

    batcher: Batcher
    splits: Mapping[str, Indices]
    scaler: Scaler
    framework: str
    predict: Callable[..., Tensor] | None

    @property
    def feature(self) -> int:
        """The one feature that is shown, which is the first of `y`."""
        return self.batcher.targets.targeted.features[0]


def draw(subject: Subject, figure: Figure, samples: Sequence[TrafficBatch], ids: Indices) -> None:
    """Draw the timeline, and the first few `samples`, each at another sensor."""
    count = min(len(samples), _MOST_WINDOWS)
    sensor_count = len(subject.batcher.targets.targeted.sensors)
    has_timeline = not isinstance(subject.batcher.series, ManySeries)
    grid = figure.add_gridspec(2 if has_timeline else 1, count)
    if has_timeline:
        _draw_timeline(subject, figure.add_subplot(grid[0, :]))
    lines: dict[object, Line2D] = {}
    for place in range(count):
        axes = figure.add_subplot(grid[-1, place])
        origin = int(subject.batcher.windows.origins(ids)[place])
        _draw_window(subject, axes, samples[place], origin, column=place * sensor_count // count)
        lines |= {line.get_label(): line for line in axes.lines}
    figure.legend(handles=list(lines.values()), ncols=len(lines), loc="outside lower center")


def _draw_window(subject: Subject, axes: Axes, sample: TrafficBatch, origin: int, column: int) -> None:
    """`column` is the sensor's place in `y`."""
    batcher, feature = subject.batcher, subject.feature
    sensor = batcher.targets.targeted.sensors[column]
    origins = np.array([origin])
    scratch = Context.outside_loader()

    input_steps = np.arange(-batcher.windows.lag, 0)
    scaler = (
        subject.scaler.for_series(np.array([sample.series])) if hasattr(sample, "series") else subject.scaler
    )
    inputs = scaler.inverse_transform(sample.x[None, ..., [feature]], [feature])[0, :, sensor, 0]
    is_observed = batcher.inputs.are_observed(origin + input_steps, scratch)[:, sensor, feature]
    axes.plot(
        input_steps, np.where(is_observed, inputs, np.nan), ".-", color=_INPUT_COLOUR, label="x, unscaled"
    )
    if not is_observed.all():
        axes.plot(
            input_steps[~is_observed], inputs[~is_observed], "x", color=_INPUT_COLOUR, label="x, filled in"
        )

    raw = batcher.targets.raw(origin + batcher.y_steps, scratch)
    targets = np.where(batcher.targets.are_unobserved(raw), np.nan, raw)
    axes.plot(batcher.y_steps, targets[:, column, 0], ".-", color=_TARGET_COLOUR, label="y")
    if subject.predict is not None:
        prediction = _prediction(subject.predict, sample, subject.framework)
        forecast = batcher.targets.in_raw_units(
            matching.at(batcher, origins, prediction).values, origins[:, None]
        )
        axes.plot(
            batcher.y_steps, forecast[0, :, column, 0], ".--", color=_PREDICTION_COLOUR, label="prediction"
        )

    names = batcher.series.facts.sensors
    position = batcher.sensors_of(origins)[0, column]
    name = names[position] if names else position
    step = origin - batcher.series.starts[batcher.series.member_of(origins)[0]]
    axes.set(title=printable(f"sensor {name}, step {step}"), xlabel="steps ahead")


def _prediction(predict: Callable[..., Tensor], sample: TrafficBatch, framework: str) -> Tensor:
    """It gets `x`, and by name those further inputs that it has parameters for."""
    parameters = inspect.signature(getattr(predict, "forward", predict)).parameters
    further = [name for name in parameters if name in FURTHER_INPUTS and hasattr(sample, name)]
    inputs = {name: to_tensor(np.array(getattr(sample, name))[None], framework) for name in ("x", *further)}
    return predict(inputs.pop("x"), **inputs)


def _draw_timeline(subject: Subject, axes: Axes) -> None:
    series, windows = subject.batcher.series, subject.batcher.windows
    timestamps = series.clock.timestamps
    times = np.arange(windows.steps) if timestamps is None else timestamps
    steps = np.arange(0, windows.steps, windows.steps // _MOST_POINTS + 1)
    targets = subject.batcher.targets
    values = targets.raw(steps, Context.outside_loader())
    means = np.ma.masked_array(values, targets.are_unobserved(values))[..., 0].mean(axis=1)
    axes.plot(times[steps], means, color=_INPUT_COLOUR, linewidth=0.6)
    for split, indices in subject.splits.items():
        origins = windows.origins(indices)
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
