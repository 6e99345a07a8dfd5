"""The scaler that users get, and the selections of features that it recognises."""

from unidata.plugin import Scaler
from unidata_traffic.options import TrafficOptions
from unidata_traffic.reading.batching import TIME_FEATURES
from unidata_traffic.reading.fitting import Statistics

_TIMES = (Scaler.UNSCALED,) * TIME_FEATURES


def scaler_of(statistics: Statistics, options: TrafficOptions, sensor_count: int) -> Scaler:
    """A scaler for whatever a batch or a model's prediction holds under these options."""
    every_feature = range(statistics.offset.shape[-1])
    selections = [Scaler.Selection("the targets", options.targets)]
    # Where the targets are as many as the scaled features, such values are taken for a prediction.
    if options.input_dim is not None and options.input_dim != len(options.targets):
        selections.append(Scaler.Selection("the scaled features", tuple(range(options.input_dim))))
    if options.time_features:
        selections.append(Scaler.Selection("x with its time features", (*every_feature, *_TIMES)))
    if options.future_time_features:
        selections.append(Scaler.Selection("y with its time features", (*options.targets, *_TIMES)))
    return Scaler(statistics.offset, statistics.scale, selections, columns=sensor_count)
