"""`TrafficDataset`."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from unidata.plugin import (
    Array,
    BaseDataset,
    Cache,
    Context,
    Finding,
    Indices,
    PathLike,
    Scaler,
    Store,
    derived,
    digest,
    one_of,
    whole_number,
)
from unidata_traffic import checking, clock, fitting, graphs, presets, recognising, samples, series
from unidata_traffic.batching import Batcher
from unidata_traffic.options import TrafficOptions
from unidata_traffic.parts import Reading
from unidata_traffic.windows import Windows


class TrafficDataset(BaseDataset):
    """Windows over a series of time x sensors x features.

    A batch is `x`, scaled, `[batch, lag, sensors, features]`, and `y`, raw, `[batch, horizon, sensors,
    targets]`, both float32; then the boolean `mask` and `history`, if they were asked for.

    Args:
        source: a preset's name; an npz, npy, pandas HDF5, CSV or Parquet file, or a list of them in
            sequence; an array or a DataFrame.
        stride: steps from one window to the next.
        single: `y` holds only the horizon's last step.
        history: the length of an extra, long input that ends where `x` does.
        steps: use only the first so many, after resampling.
        sensors: ids or positions of the sensors to use.
        resample: a coarser step, such as "15min"; observed values are averaged.
        start, freq, steps_per_day, days_per_week: the time, for data without timestamps.
        missing_value: a reading that means "not observed", as NaN always does.
        span_gaps: let windows run across gaps in the timestamps.
        protocol: "published" gives the literature's windows and scaler, with their leak.
        preset: its name, if the file's name does not say it; False for none.
        root: the folder in which to look for `source`.
        key: the array or frame in an npz or HDF5 file that has several.
        header, time_column, sensor_column, value_columns, time_format: for a table that is not recognised.
    """

    kind = "traffic"
    keep_order_because = (
        "neighbouring windows overlap, so a model would train on the steps that it is tested on"
    )
    options: TrafficOptions
    _pool_features: ClassVar[bool] = False

    def __init__(
        self,
        source: Any,
        lag: int = 12,
        horizon: int = 12,
        *,
        stride: int = 1,
        single: bool = False,
        history: int = 0,
        steps: int | None = None,
        sensors: Sequence[int | str] | None = None,
        resample: Any = None,
        start: Any = None,
        freq: Any = None,
        steps_per_day: int | None = None,
        days_per_week: int = 7,
        missing_value: float | Literal["preset"] | None = "preset",
        span_gaps: bool = False,
        protocol: Literal["strict", "published"] = "strict",
        preset: str | bool = True,
        root: PathLike | None = None,
        key: str | None = None,
        header: bool | None = None,
        time_column: str | None = None,
        sensor_column: str | None = None,
        value_columns: str | Sequence[str] | None = None,
        time_format: str | None = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        one_of("protocol", protocol, ("strict", "published"))
        self.lag, self.horizon = whole_number("lag", lag), whole_number("horizon", horizon)
        self.stride, self.history = whole_number("stride", stride), whole_number("history", history, 0)
        self.single, self.protocol = bool(single), protocol

        given = list(source) if isinstance(source, list | tuple) and source else [source]
        paths = [presets.locate(one, root) for one in given if isinstance(one, str | os.PathLike)]
        sources = paths if len(paths) == len(given) else given if hasattr(given[0], "iloc") else [source]
        known = presets.named(preset) if isinstance(preset, str) else None
        if paths:
            self.dataset_dir = paths[0].parent
            known = known or (presets.matching(paths[0].stem) if preset else None)
            self.dataset_name = dataset_name or (known.name if known else paths[0].stem)
        self.dataset_catalog = known.name if known else "custom"
        usual_missing = known.missing_value if known else None
        self.missing_value = usual_missing if missing_value == "preset" else missing_value

        usual_start = (
            int(np.datetime64(known.start, "ns").astype(np.int64)) if known and known.start else None
        )
        usual_step = known.step_minutes * 60 * 10**9 if known and not steps_per_day else None
        shaping = series.Shaping(
            start=usual_start if start is None else clock.moment(start),
            step=usual_step if freq is None else clock.duration("freq", freq),
            steps_per_day=None if steps_per_day is None else whole_number("steps_per_day", steps_per_day),
            stated=not known and (start, freq, steps_per_day) != (None, None, None),
            missing_value=None if self.missing_value is None else float(self.missing_value),
            steps=None if steps is None else whole_number("steps", steps),
            sensors=None if sensors is None else tuple(np.asarray(sensors).reshape(-1).tolist()),
            resample=None if resample is None else clock.duration("resample", resample),
        )
        columns = (value_columns,) if isinstance(value_columns, str) else tuple(value_columns or ())
        reading = Reading(key, header, time_column, sensor_column, columns or None, time_format)
        build = partial(series.convert, sources, reading, shaping)
        self._store = Store(build, self.cache, "traffic", paths, (reading, shaping))
        self._shaping = shaping

        times = [
            np.array(found) if (found := self._store.arrays.get(n)) is not None else None
            for n in ("instants", "local")
        ]
        self._clock = clock.Clock(
            times[0], times[1], self._store.facts["dated"], whole_number("days_per_week", days_per_week)
        )
        breaks = self._clock.breaks()[: 0 if span_gaps or protocol == "published" else None]
        self._windows = Windows.between(
            breaks, len(self.values), self.lag, self.horizon, self.history, self.stride
        )
        if known:
            self.shuffle_split(*known.shares)

    def __len__(self) -> int:
        return len(self._windows.origins)

    def preprocess(
        self,
        batch_size: int = 64,
        normalizer: Literal["std", "max01", "max11", "cmax"] | None = "std",
        column_wise: bool = False,
        input_dim: int | None = None,
        time_features: bool = False,
        future_time_features: bool = False,
        mask: bool = False,
        targets: int | str | Sequence[int | str] | None = None,
    ) -> Self:
        """Choose what a batch looks like.

        Args:
            normalizer: fitted by feature on train's observed values; "cmax" is "max01" by sensor.
            column_wise: fit by sensor too.
            input_dim: scale only so many leading features.
            time_features: append to `x` the time of day (0 to 1) and the day of the week (Monday is 0).
            future_time_features: append them to `y`.
            mask: add which targets were observed, and set the others to 0.
            targets: the features of `y`, by position or name; by default all.
        """
        count, names = self.values.shape[2], self.features or []
        chosen = range(count) if targets is None else np.array(targets, object).reshape(-1).tolist()
        for target in chosen or [()]:
            one_of("targets", target, [*range(count), *names])
        if input_dim is not None:
            one_of("input_dim", input_dim, range(1, count + 1))
        if time_features or future_time_features:
            self._clock.require("time_features")
        options = TrafficOptions(
            batch_size,
            normalizer=normalizer,
            column_wise=bool(column_wise),
            input_dim=input_dim,
            time_features=bool(time_features),
            future_time_features=bool(future_time_features),
            mask=bool(mask),
            targets=tuple(names.index(one) if one in names else int(one) for one in chosen),
        )
        return self.configure(options)

    # The series

    @property
    def values(self) -> Array:
        """The raw series: read-only float32 `[steps, sensors, features]`."""
        return self._store.arrays["values"]

    @property
    def sensors(self) -> list[str] | None:
        """The sensors' ids, if the source has them."""
        ids, columns = self._store.facts["sensors"], self._store.facts["columns"]
        return ids and [ids[column] for column in columns or range(len(ids))]

    @property
    def features(self) -> list[str] | None:
        return self._store.facts["features"]  # type: ignore[no-any-return]

    @property
    def timestamps(self) -> Array | None:
        """Each step's local time as datetime64, if dates are known."""
        return self._clock.require("timestamps").astype("M8[ns]") if self._clock.dated else None

    @property
    def origins(self) -> Indices:
        """For each window, the first step that it forecasts."""
        return self._windows.origins.copy()

    def adjacency(
        self,
        source: PathLike,
        sensors: graphs.Sensors = None,
        *,
        weights: graphs.Weights = None,
        threshold: float = 0.1,
        undirected: bool = False,
        normalize: graphs.Normalize = None,
        unknown: Literal["raise", "skip"] = "raise",
    ) -> Array:
        """`read_adjacency` in this dataset's sensor order. `sensors` gives the ids of a source that has none."""
        facts = self._store.facts
        order = graphs.sensor_order(sensors) or facts["sensors"] or facts["sensor count"]
        if (count := order if isinstance(order, int) else len(order)) != facts["sensor count"]:
            raise ValueError(f"sensors= has {count} ids, but the source has {facts['sensor count']} sensors.")
        return graphs.read_adjacency(
            source,
            order,
            weights=weights,
            threshold=threshold,
            undirected=undirected,
            normalize=normalize,
            unknown=unknown,
            keep=facts["columns"],
        )

    # Splits

    def overlapping(self, indices: Indices, held_out: Indices) -> Array:
        if self.protocol == "published":
            return super().overlapping(indices, held_out)
        return self._windows.share_targets(indices, held_out)

    def split_by_days(self, val_days: float, test_days: float) -> Self:
        """Hold out the last `test_days` for test, and the `val_days` before them for validation."""
        local = self._clock.require("split_by_days")
        if not (val_days >= 0 and test_days >= 0):
            raise ValueError(f"val_days={val_days} and test_days={test_days} must not be negative.")
        step = clock.usual_step(local)
        borders = (
            local[-1] + step // 2 - (np.array([val_days + test_days, test_days]) * clock.DAY).astype(np.int64)
        )
        first, last = (
            borders.searchsorted(local[self._windows.origins + at]) for at in (0, self.horizon - 1)
        )
        parts = [(last == part) & ((first == part) | (self.protocol == "published")) for part in range(3)]
        if not all(part.any() for part, days in zip(parts, (1, val_days, test_days), strict=True) if days):
            raise ValueError(
                f"val_days={val_days} and test_days={test_days} leave a split with no window: the series "
                f"spans {(local[-1] + step - local[0]) / clock.DAY:.3g} days. Change them."
            )
        return self.set_split(*parts)

    # Reading

    def fit(self) -> dict[str, Any]:
        windows, arrays = self._windows, self._store.arrays
        if published := self.protocol == "published":
            weights = windows.coverage(self.fit_indices, self.lag, 0)
        else:
            weights = windows.coverage(self.fit_indices, max(self.lag, self.history), self.horizon) > 0
            for held_out in (self.validation_indices, self.test_indices):
                if held_out is not None:
                    weights &= windows.coverage(held_out, 0, self.horizon) == 0
        missing = None if published else self._shaping.missing_value
        extremes = self.options.method in ("max01", "max11")
        summary = fitting.summarise(arrays["values"], arrays["incomplete"], weights, missing, extremes)
        return fitting.scaling(summary, self.options, self._pool_features)

    @derived
    def scaler(self) -> Scaler:
        """Scales values that hold every feature, the targets, or the leading `input_dim`."""
        options, everything = self.options, range(self.values.shape[2])
        layouts: list[Sequence[int]] = [options.targets]
        if options.input_dim not in (None, len(options.targets)):
            layouts.append(range(options.input_dim or 0))
        if self._pool_features:
            layouts += [range(count + 1) for count in everything]
        layouts += [(*everything, -1, -1)] * options.time_features
        layouts += [(*options.targets, -1, -1)] * options.future_time_features
        return Scaler(
            np.array(self.fitted["offset"]), np.array(self.fitted["spread"]), layouts, self.values.shape[1]
        )

    @derived
    def _batcher(self) -> Batcher:
        return Batcher(
            self._store,
            self._windows,
            self._clock,
            self.options,
            self.fitted,
            single=self.single,
            missing_value=self._shaping.missing_value,
            fill_missing=self.protocol != "published",
        )

    def read(self, indices: Indices, context: Context) -> Any:
        return self._batcher(indices, context)

    # Description and saved state

    def _settings(self) -> dict[str, Any]:
        names = ("lag", "horizon", "stride", "single", "history", "protocol", "missing_value")
        return {"shape": list(self.values.shape), **{name: getattr(self, name) for name in names}}

    def describe(self) -> dict[str, Any]:
        stamps, step = self.timestamps, self._clock.step
        return {
            "layout": self._store.facts["layout"],
            "preset": None if self.dataset_catalog == "custom" else self.dataset_catalog,
            **self._settings(),
            "sensor ids": self.sensors is not None,
            "features": self.features,
            "start": None if stamps is None else str(stamps[0].astype("M8[s]")),
            "step seconds": step and step / 1e9,
            "gaps": len(self._clock.breaks()),
            "steps with missing values": int(self._store.arrays["incomplete"].sum()),
        }

    def findings(self) -> Iterator[Finding]:
        yield from checking.times(self, self._clock)
        incomplete = self._store.arrays["incomplete"]
        everything = fitting.summarise(
            self.values, incomplete, np.ones(len(incomplete)), self.missing_value, True
        )
        yield from checking.sensors(self, everything)

    def draw(self, figure: Any, samples: Sequence[Any], ids: Indices) -> None:
        from unidata_traffic import plotting

        plotting.draw(self, figure, samples, ids)

    def suggested_options(self) -> dict[str, Any]:
        return {"mask": True} if self._store.arrays["incomplete"].any() else {}

    def identity(self) -> dict[str, Any]:
        local = self._clock.local
        return {
            **self._settings(),
            "values": digest(self.values),
            "times": None if local is None else digest(local),
        }

    @classmethod
    def recognise(cls, path: Path) -> int:
        return recognising.score(path)

    @classmethod
    def sample(cls, folder: Path) -> Self:
        data = cls(samples.write_speeds(folder), start="2024-01-01", freq="15min", cache=folder / ".cache")
        return data.preprocess(batch_size=32, time_features=True, mask=True)
