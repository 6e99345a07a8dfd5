"""The scaler that users get, and the selections of features that it recognises."""

from unidata.plugin import Scaler
from unidata_traffic.opening.series import Series
from unidata_traffic.options import Targeted, TrafficOptions
from unidata_traffic.reading.fitting import Statistics


def scaler_of(statistics: Statistics, options: TrafficOptions, series: Series) -> Scaler:
    """A scaler for whatever a batch or a model's prediction holds under these options."""
    _, sensor_count, feature_count = series.values.shape
    targeted = Targeted.of(options, series)
    selections = [Scaler.Selection("the targets", targeted.features)]
    # Where the targets are as many as the scaled features, such values are taken for a prediction.
    if options.input_dim is not None and options.input_dim != len(targeted.features):
        selections.append(Scaler.Selection("the scaled features", tuple(range(options.input_dim))))
    if options.times_in_x:
        features = (*range(feature_count), *[Scaler.UNSCALED] * len(options.times_in_x))
        selections.append(Scaler.Selection("x with its time features", features))
    if options.times_in_y:
        features = (*targeted.features, *[Scaler.UNSCALED] * len(options.times_in_y))
        selections.append(Scaler.Selection("y with its time features", features))
    target_sensors = targeted.sensors if len(targeted.sensors) < sensor_count else ()
    return Scaler(statistics.offset, statistics.scale, selections, sensor_count, target_sensors)
