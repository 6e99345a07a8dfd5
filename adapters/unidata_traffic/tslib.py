"""`data_provider` for Time-Series-Library's forecasting code, with that code's numbers."""

import re
from typing import Literal, NamedTuple

import numpy as np

from unidata.plugin import (
    Array,
    Context,
    Indices,
    Loader,
    Location,
    TableOptions,
    Tensor,
    files,
    listed,
    one_of,
    seed_from_torch,
    split_named,
)
from unidata_traffic.bridging import Arguments, settings_in
from unidata_traffic.dataset import TrafficDataset
from unidata_traffic.opening import calendar
from unidata_traffic.splits import by_time

_HOURLY_BORDERS = (8640, 11520, 14400)
_ROWS_IN_AN_HOUR = {"ETTh1": 1, "ETTh2": 1, "ETTm1": 4, "ETTm2": 4}
_TRAIN_SHARE, _TEST_SHARE = 0.7, 0.2
_MINUTES_IN_A_ROW = 15

_DAILY_MARKS = ("weekday", "day", "day_of_year")
_MARKS_BY_UNIT = {
    "s": ("second", "minute", "hour", *_DAILY_MARKS),
    "t": ("minute", "hour", *_DAILY_MARKS),
    "min": ("minute", "hour", *_DAILY_MARKS),
    "h": ("hour", *_DAILY_MARKS),
    "d": _DAILY_MARKS,
    "b": _DAILY_MARKS,
    "w": ("day", "week"),
    "m": ("month",),
    "q": ("month",),
}
_LOWEST_AND_HIGHEST = {
    "second": (0, 59),
    "minute": (0, 59),
    "hour": (0, 23),
    "weekday": (0, 6),
    "day": (1, 31),
    "day_of_year": (1, 366),
    "week": (1, 53),
    "month": (1, 12),
}


class _Settings(NamedTuple):
    """What `data_provider` reads of `args`."""

    data: str
    root_path: str
    data_path: str
    seq_len: int
    label_len: int
    pred_len: int
    batch_size: int
    features: Literal["M", "S", "MS"] = "M"
    target: str = "OT"
    embed: str = "timeF"
    freq: str = "h"
    augmentation_ratio: int = 0


class MarkedBatch(NamedTuple):
    """Each field is float32 `[batch, steps, columns]`. `y` is scaled, and begins `label_len` steps early."""

    x: Tensor
    y: Tensor
    x_mark: Tensor
    y_mark: Tensor


class _TslibDataset(TrafficDataset):
    def __init__(self, settings: _Settings) -> None:
        path = files.existing(files.absolute(settings.data_path, settings.root_path))
        super().__init__(
            path,
            settings.seq_len,
            settings.pred_len,
            preset=False,
            span_gaps=True,
            missing_value=None,
            time_column="date",
            value_columns=_columns(path, settings),
            framework="torch",
            seed=seed_from_torch(),
        )
        self._marks = self._marks_for(settings)
        self._label_steps = settings.label_len
        borders = _borders(settings, len(self.values))
        self.set_split(*by_time.by_borders(self._windows, self._series.ticks_of, borders, keep_all=False))
        self.preprocess(settings.batch_size, column_wise=True, scale_targets=True)

    def read(self, indices: Indices, context: Context) -> MarkedBatch:  # type: ignore[override]
        batch = super().read(indices, context)
        x = batch.x[..., 0]
        y = context.empty((len(x), self._label_steps + self.horizon, x.shape[2]), np.float32)
        np.concatenate([x[:, self.lag - self._label_steps :], batch.y[..., 0]], axis=1, out=y)
        origins = self._windows.origins(indices)[:, None]
        x_mark = context.take(self._marks, origins + np.arange(-self.lag, 0))
        y_mark = context.take(self._marks, origins + np.arange(-self._label_steps, self.horizon))
        return MarkedBatch(x, y, x_mark, y_mark)

    def _marks_for(self, settings: _Settings) -> Array:
        clock = self._series.clock
        if settings.embed != "timeF":
            marks = calendar.features(clock, ("month", "day", "weekday", "hour"))
            if not settings.data.startswith("ETTm"):
                return marks
            return np.hstack([marks, calendar.features(clock, ["minute"]) // _MINUTES_IN_A_ROW])
        unit = re.sub(r"^\d+", "", settings.freq.lower())
        one_of("freq", unit, _MARKS_BY_UNIT)
        names = _MARKS_BY_UNIT[unit]
        lowest, highest = np.array([_LOWEST_AND_HIGHEST[name] for name in names]).T
        return np.asarray((calendar.features(clock, names) - lowest) / (highest - lowest) - 0.5, np.float32)


class Part:
    """One split, with what Time-Series-Library's code asks of its datasets."""

    scale = True

    def __init__(self, data: TrafficDataset, loader: Loader[MarkedBatch]) -> None:
        self._scaler = data.scaler
        self._samples = loader.dataset

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> MarkedBatch:
        return self._samples[index]

    def inverse_transform(self, values: Tensor) -> Tensor:
        """Scaled `[..., columns]` in raw units."""
        return self._scaler.inverse_transform(values[..., None], [0])[..., 0]


def data_provider(args: Arguments, flag: str) -> tuple[Part, Loader[MarkedBatch]]:
    """The dataset and the torch loader of "train", "val" or "test".

    The order of train follows `torch.manual_seed`: each call takes one number from torch's global generator.
    """
    optional = list(_Settings._field_defaults)
    required = [name for name in _Settings._fields if name not in optional]
    settings = _Settings(**settings_in(args, required, optional))
    one_of("flag", split_named(flag) or flag, ("train", "validation", "test"))
    one_of("data", settings.data, (*_ROWS_IN_AN_HOUR, "custom"))
    one_of("features", settings.features, ("M", "S", "MS"))
    one_of("augmentation_ratio", settings.augmentation_ratio, [0])
    if not 0 <= settings.label_len <= settings.seq_len:
        raise ValueError(
            f"label_len={settings.label_len} is not valid: give 0 to seq_len={settings.seq_len}."
        )
    data = _TslibDataset(settings)
    loader = data.loader(flag)
    return Part(data, loader), loader


def _columns(path: Location, settings: _Settings) -> list[str]:
    """All but the date are readings. In a custom file, the target moves to the end."""
    from unidata.plugin import tables

    names = [name for name in tables.peek(path, TableOptions(header=True)).names if name != "date"]
    is_custom = settings.data == "custom"
    if (is_custom or settings.features == "S") and settings.target not in names:
        raise ValueError(f"target={settings.target!r} is not valid: {path} has {listed(names, 30)}.")
    if settings.features == "S":
        return [settings.target]
    return [*(name for name in names if name != settings.target), settings.target] if is_custom else names


def _borders(settings: _Settings, rows: int) -> list[int]:
    """The first rows of validation and of test, and the end of test."""
    if settings.data == "custom":
        return [int(rows * _TRAIN_SHARE), rows - int(rows * _TEST_SHARE), rows]
    return [border * _ROWS_IN_AN_HOUR[settings.data] for border in _HOURLY_BORDERS]
