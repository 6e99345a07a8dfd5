"""`get_dataloader` for STEP-style training code, with that code's numbers."""

from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, JsonObject, Loader, Scaler, derived, seed_from_torch
from unidata_traffic.batches import TrafficBatch
from unidata_traffic.bridging import Arguments, settings_in
from unidata_traffic.dataset import TrafficDataset
from unidata_traffic.options import Normalizer
from unidata_traffic.reading import fitting, scaling

_SCALED_CHANNELS = "the scaled channels"


class _Settings(NamedTuple):
    """What `get_dataloader` reads of `args`."""

    type: str
    sample: int | None
    lag: int
    horizon: int
    steps_per_day: int
    days_per_week: int
    val_ratio: float
    test_ratio: float
    input_dim: int
    column_wise: bool
    batch_size: int


class _StepScaler(Scaler):
    """A scaler whose `mean` and `std` are those of the scaled channels alone, as in STEP-style code."""

    @property
    def mean(self) -> Array | float:
        return self._of_scaled_channels(self.offset)

    @property
    def std(self) -> Array | float:
        return self._of_scaled_channels(self.scale)

    def _of_scaled_channels(self, statistic: Array) -> Array | float:
        if statistic.ndim == 1:
            return float(statistic[0])  # all scaled channels share it
        scaled = next(selection for selection in self.selections if selection.name == _SCALED_CHANNELS)
        return statistic[:, scaled.features]


class _StepDataset(TrafficDataset):
    """STEP-style code takes one mean and one standard deviation over all the scaled channels."""

    def fit(self) -> JsonObject:
        summary = self._train_steps().summary(self.options)
        return fitting.statistics_of(summary, self.options, pool_features=True).to_json()

    @derived
    def scaler(self) -> Scaler:
        """Scales a prediction of any number of leading channels too."""
        channel_count = self.values.shape[2]
        usual = scaling.scaler_of(fitting.Statistics.from_json(self.fitted), self.options, self._series)
        scaled = Scaler.Selection(_SCALED_CHANNELS, tuple(range(self.options.input_dim or channel_count)))
        leading = [
            Scaler.Selection("the leading channels", tuple(range(count))) for count in range(1, channel_count)
        ]
        return _StepScaler(usual.offset, usual.scale, [scaled, *leading, *usual.selections], usual.columns)


def get_dataloader(
    args: Arguments, normalizer: Normalizer = "std", single: bool = True
) -> tuple[Loader[TrafficBatch], Loader[TrafficBatch], Loader[TrafficBatch], Scaler]:
    """Make the torch loaders for train, validation and test, and the scaler.

    The order of train follows `torch.manual_seed`: each call takes one number from torch's global generator.

    Args:
        args: a dict, or an object with attributes, that has `type`, `sample`, `lag`, `horizon`,
            `steps_per_day`, `days_per_week`, `val_ratio`, `test_ratio`, `input_dim`, `column_wise` and
            `batch_size`. `sample` keeps only the first so many steps; 0 or None keeps all.
        single: has no effect, as in STEP-style code.
    """
    settings = _Settings(**settings_in(args, _Settings._fields))
    data = _StepDataset(
        settings.type,
        settings.lag,
        settings.horizon,
        root="data",
        preset=False,
        protocol="published",
        steps=settings.sample or None,
        steps_per_day=settings.steps_per_day,
        days_per_week=settings.days_per_week,
        framework="torch",
        seed=seed_from_torch(),
    )
    data.set_split(*_split(len(data), settings))
    data.preprocess(
        settings.batch_size,
        normalizer,
        settings.column_wise,
        settings.input_dim,
        time_features=True,
        future_time_features=True,
    )
    return data.loader("train", drop_last=True), data.validation_loader, data.test_loader, data.scaler


def _split(window_count: int, settings: _Settings) -> list[Array]:
    """The indices of train, validation and test. A `test_ratio` above 1 makes both ratios count days."""
    unit = settings.steps_per_day if settings.test_ratio > 1 else window_count
    validation_count = int(unit * settings.val_ratio)
    test_count = int(unit * settings.test_ratio)
    train_count = window_count - validation_count - test_count
    if train_count < 1:
        raise ValueError(
            f"val_ratio and test_ratio leave none of the {window_count} windows for train. Lower them."
        )
    return np.split(np.arange(window_count), [train_count, train_count + validation_count])
