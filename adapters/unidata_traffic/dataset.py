"""`TrafficDataset`: forecasting windows over one series."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from unidata.plugin import (
    Array,
    BaseDataset,
    Cache,
    Context,
    Finding,
    Indices,
    Inferences,
    JsonObject,
    Location,
    PathLike,
    Predictions,
    Samples,
    Scaler,
    TableOptions,
    Tensor,
    derived,
    may_return_unscaled,
    one_of,
    predicted,
    switch,
    whole_number,
)
from unidata_traffic import sample_data
from unidata_traffic.batches import LatestBatch, TrafficBatch
from unidata_traffic.covariates.asking import Asked, Given
from unidata_traffic.covariates.opening import opened
from unidata_traffic.forecasts import matching
from unidata_traffic.forecasts.scores import Scores, scores_of
from unidata_traffic.inspection import checking
from unidata_traffic.many.opening import are_independent, find_many, open_many
from unidata_traffic.opening import calendar, graphs, recognising, sources
from unidata_traffic.opening.calendar import TimeFeatures
from unidata_traffic.opening.clock import Duration, Moment
from unidata_traffic.opening.missing import MissingValue
from unidata_traffic.opening.parts import LONG_TABLE, Columns, FileOptions
from unidata_traffic.opening.request import Request
from unidata_traffic.opening.schema import Schema
from unidata_traffic.opening.series import Series
from unidata_traffic.opening.sources import Source
from unidata_traffic.opening.windows import Windows
from unidata_traffic.options import Normalizer, Targets, TrafficOptions, checked_targets
from unidata_traffic.reading import fitting, scaling
from unidata_traffic.reading.batching import Batcher
from unidata_traffic.reading.encoding import Encoder
from unidata_traffic.reading.train_steps import TrainSteps
from unidata_traffic.saved_state import WINDOW_OPTIONS, ExtraState, with_weekends_as_gaps
from unidata_traffic.splits.methods import SplitByTime

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class TrafficDataset(SplitByTime):
    """Windows over a series of time x sensors x features.

    A batch is `x`, scaled, `[batch, lag, sensors, features]`, and `y`, raw, `[batch, horizon, sensors,
    targets]`, both float32; then the further fields of `TrafficBatch` that were asked for.

    Args:
        source: a preset's name; an npz or npy file, a table in any format, or a list of them in sequence;
            an array or a DataFrame.
        independent: a sample is the window of one series, and each has its own start and length. `source` may
            then also be a list or a dict of arrays, or a `.tsf` file, for which this is the default.
        stride: steps from one window to the next.
        single: `y` holds only the horizon's last step.
        history: the length of an extra, long input that ends where `x` does.
        past, known, static: covariates for the input, for the horizon too, and for each sensor. Each is a
            column of the source, another table, or a list of those.
        categories: the covariates whose numbers are codes. Text always gives categories.
        steps: use only the first so many, after resampling.
        sensors: ids or positions of the sensors to use.
        resample: a coarser step, such as "15min"; observed values are averaged.
        start, freq, steps_per_day, days_per_week: the time, for data without timestamps.
        missing_value: a reading that means "not observed", as NaN always does, or a dict of them by
            feature, or by sensor if there is one feature. By default it is that of the preset, or of a loaded state.
        span_gaps: let windows run across gaps in the timestamps.
        protocol: "published" gives the literature's windows and scaler, with their leak.
        preset: its name, if the file's name and shape do not say it; False for none.
        root: the folder in which to look for `source`.
        key: the array, frame or sheet in a file that has several.
        header, separator, decimal, encoding, time_format: how a table is spelled, where that is in doubt.
        time_column, sensor_column, value_columns: a table's columns, if they are not recognised. The time
            may have several, from the year or the date downwards.
    """

    kind = "traffic"
    options: TrafficOptions

    def __init__(
        self,
        source: Source | Sequence[Source],
        lag: int = 12,
        horizon: int = 12,
        *,
        independent: bool | None = None,
        stride: int = 1,
        single: bool = False,
        history: int = 0,
        past: Given = None,
        known: Given = None,
        static: Given = None,
        categories: str | Sequence[str] | None = None,
        steps: int | None = None,
        sensors: Sequence[int | str] | None = None,
        resample: Duration | None = None,
        start: Moment | None = None,
        freq: Duration | None = None,
        steps_per_day: int | None = None,
        days_per_week: int = 7,
        missing_value: MissingValue | Literal["preset"] = "preset",
        span_gaps: bool = False,
        protocol: Literal["strict", "published"] = "strict",
        preset: str | bool = True,
        root: PathLike | None = None,
        key: str | None = None,
        header: bool | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        time_column: Columns = None,
        sensor_column: Columns = None,
        value_columns: Columns = None,
        time_format: str | None = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        one_of("protocol", protocol, ("strict", "published"))
        self.protocol = protocol
        self.lag = whole_number("lag", lag)
        self.horizon = whole_number("horizon", horizon)
        self.stride = whole_number("stride", stride)
        self.history = whole_number("history", history, 0)
        self.single = switch("single", single)

        self.independent = are_independent(source, independent)
        found = find_many(source, root, preset) if self.independent else sources.find(source, root, preset)
        asked = Asked.of(past, known, static, categories, root)
        spelling = TableOptions(header, separator, decimal, encoding, time_format, key)
        request = Request(
            FileOptions.of(
                spelling, time_column, sensor_column, value_columns, [own.name for own in asked.own_columns]
            ),
            steps=steps,
            sensors=sensors,
            resample=resample,
            start=start,
            freq=freq,
            steps_per_day=steps_per_day,
            days_per_week=days_per_week,
            missing_value=missing_value,
            is_published=protocol == "published",
        )
        self._is_missing_value_stated = request.states_missing_value
        self._series, self._preset, self._inferences = (
            open_many(found, request, self.horizon, self.cache)
            if self.independent
            else request.open(found, self.cache)
        )
        checking.warn_of_repeats(self._series)
        self._covariates = opened(asked, found.sources, request, self._series, self.horizon, self.cache)
        if self._preset:
            self.dataset_catalog = self._preset.name
        if found.first_file:
            self.dataset_dir = found.first_file.parent
            self.dataset_name = dataset_name or (self._preset.name if self._preset else found.first_file.stem)
        self._loaded_schema: Schema | None = None

        self._spans_gaps = switch("span_gaps", span_gaps) or self._followed_paper is not None
        self._windows = self._windows_of(self._series)
        if self._preset:
            self._split_as_published(self._preset.split)

    def _windows_of(self, series: Series) -> Windows:
        return Windows.within(
            series.stretches(self._spans_gaps),
            len(series.values),
            lag=self.lag,
            horizon=self.horizon,
            history=self.history,
            stride=self.stride,
            from_the_end=self.independent,  # so that the last steps of every series can be tested
        )

    def __len__(self) -> int:
        return len(self._windows)

    def preprocess(
        self,
        batch_size: int = 64,
        normalizer: Normalizer = "std",
        column_wise: bool | None = None,
        input_dim: int | None = None,
        time_features: TimeFeatures = False,
        future_time_features: TimeFeatures = False,
        mask: bool = False,
        targets: Targets = None,
        *,
        scale_targets: bool = False,
        input_mask: bool = False,
    ) -> Self:
        """Choose what a batch looks like.

        Args:
            normalizer: fitted by feature on train's observed values; "cmax" is "max01" by sensor.
            column_wise: fit by sensor too; by default only where the preset does.
            input_dim: scale only so many leading features.
            time_features: append to `x` the time of day (0 to 1) and the day of the week (Monday is 0), or
                those that are named, such as ["hour", "month"].
            future_time_features: append them to `y`, or those that are named.
            mask: add which targets were observed, and set the others to 0.
            targets: the features of `y`, by position or name, or some sensors by id; by default all.
            scale_targets: scale `y` as `x` is.
            input_mask: add which readings of `x` were observed.
        """
        feature_count = self.values.shape[2]
        if input_dim is not None:
            one_of("input_dim", input_dim, range(1, feature_count + 1))
        if column_wise is None:
            column_wise = self._preset is not None and self._preset.column_wise
        options = TrafficOptions(
            batch_size,
            normalizer=normalizer,
            column_wise=column_wise,
            input_dim=input_dim,
            time_features=calendar.checked("time_features", time_features),
            future_time_features=calendar.checked("future_time_features", future_time_features),
            mask=mask,
            targets=checked_targets(targets, self._series),
            scale_targets=scale_targets,
            input_mask=input_mask,
        )
        calendar.require_known(self._series.clock, options.times_in_x + options.times_in_y)
        return self.configure(options)

    # The series

    @property
    def values(self) -> Array:
        """The raw series, as read-only float32 `[steps, sensors, features]`."""
        return self._series.values

    @property
    def sensors(self) -> list[str] | None:
        """The sensors' ids, if the source has them."""
        return self._series.facts.sensors

    @property
    def features(self) -> list[str] | None:
        """The features' names, if the source has them."""
        names = self._series.facts.features
        return None if names is None else list(names)

    @property
    def missing_value(self) -> MissingValue:
        """The reading that means "not observed", beside NaN; a dict if the features or sensors differ in that."""
        return self._series.missing_value

    @property
    def timestamps(self) -> Array | None:
        """Each step's local time as datetime64, if dates are known."""
        timestamps = self._series.clock.timestamps
        return None if timestamps is None else timestamps[self._series.ticks_of(np.arange(len(self.values)))]

    @property
    def origins(self) -> Indices:
        """For each window, the first step that it forecasts."""
        return self._windows.origins(np.arange(len(self)))

    @property
    def spans(self) -> dict[str, slice]:
        """Where each of the independent series lies in `values` and `timestamps`, by its id."""
        series = self._many("spans")
        return dict(
            zip(self.sensors or (), map(slice, series.starts.tolist(), series.stops.tolist()), strict=True)
        )

    @property
    def covariates(self) -> dict[str, list[str]]:
        """For each field of a batch that holds covariates, their names along its last axis."""
        return self._covariates.schema()

    @property
    def vocabularies(self) -> dict[str, list[str | None]]:
        """For each categorical covariate, what its ids stand for. 0 is None: no value, or one that train lacks."""
        fitted = self.fitted.get("covariates", {})
        return {name: [None, *own["vocabulary"]] for name, own in fitted.items() if "vocabulary" in own}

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
        **spelling: Any,
    ) -> Array:
        """`read_adjacency` in this dataset's sensor order. `sensors` gives ids to a source that has none."""
        facts = self._series.facts
        order, keep = graphs.order_for_series(
            sensors,
            facts.source_sensors,
            facts.source_sensor_count,
            facts.columns,
            is_long=facts.layout == LONG_TABLE,
        )
        return graphs.read_adjacency(
            source,
            order,
            weights=weights,
            threshold=threshold,
            undirected=undirected,
            normalize=normalize,
            unknown=unknown,
            keep=keep,
            **spelling,
        )

    # Selections

    def keep_samples(self, indices: Indices) -> None:
        self._windows = self._windows.selected(indices)

    def append_samples(self, others: Sequence[Self]) -> None:
        raise TypeError(
            "Traffic datasets cannot be concatenated: their windows are cut from one series, and are split in "
            "its time order. Open the parts as one series, with a list of files or DataFrames as the source."
        )

    # Statistics and batches

    def fit(self) -> JsonObject:
        return self._train_steps().fit(self.options, self._covariates)

    def _train_steps(self) -> TrainSteps:
        held_out = (self.validation_indices, self.test_indices)
        return TrainSteps.of(self._series, self._windows, self.fit_indices, held_out, self._followed_paper)

    @derived
    def scaler(self) -> Scaler:
        """Scales and unscales values that hold every feature, the targets, or the leading `input_dim`."""
        return scaling.scaler_of(fitting.for_series(self.fitted, self._series), self.options, self._series)

    @derived
    def _batcher(self) -> Batcher:
        return Batcher(
            self._series,
            self._windows,
            self.options,
            fitting.for_series(self.fitted, self._series),
            Encoder(self._covariates, self.fitted.get("covariates", {}), self._windows, self._series),
            single=self.single,
            fill_marked=self._followed_paper is None,
        )

    @derived
    def _read_windows(self) -> Callable[[Indices, Context], TrafficBatch]:
        return self._batcher.reader()

    @property
    def samples_per_read(self) -> int:
        """Windows of few sensors cost more in calls than in bytes."""
        return self._batcher.windows_per_read

    @may_return_unscaled
    def read(self, indices: Indices, context: Context) -> TrafficBatch:
        return self._read_windows(indices, context)

    # After training

    def score(self, predictions: Predictions, split: Samples = "all") -> Scores:
        """The errors of `predictions` over the targets that were observed, in all and `by_step`.

        `predictions` has the shape and the units of `y`. It is one tensor or an iterable of batches, in the order of
        the indices of `split`, which may also be ids. A batch may be `(predictions, ids)` instead, in any order.
        """
        return scores_of(
            self._batcher, matching.of_windows(self._batcher, predicted(self, predictions, split))
        )

    def to_frame(self, predictions: Predictions, split: Samples = "all") -> "pd.DataFrame":
        """A table of `predictions` in raw units. They are as for `score`, and `split` may also be "latest"."""
        from unidata_traffic.forecasts.frames import frame_of

        batcher = self._batcher
        if isinstance(split, str) and split == "latest":
            return frame_of(
                batcher, [matching.at(batcher, batcher.latest_origins(self._spans_gaps), predictions)]
            )
        return frame_of(batcher, matching.of_windows(batcher, predicted(self, predictions, split)))

    def latest(self) -> LatestBatch:
        """The batch whose input ends at the last reading of each series, with the `times` that it forecasts."""
        return self._batcher.unobserved_batch(self._batcher.latest_origins(self._spans_gaps), self.framework)

    # Saved state

    def load_state(self, path: PathLike, *, split: bool = True) -> Self:
        """As for any kind. A split from when weekends were gaps among business days gets the windows that it had."""
        if split and self._series.clock.pace.skips_weekends and not (self.independent or self._spans_gaps):
            with suppress(ValueError):  # any other state does not fit those windows
                earlier = copy.copy(self)
                earlier._windows = self._windows_of(with_weekends_as_gaps(self._series))
                BaseDataset.load_state(earlier, path)
                self._windows = earlier._windows
        return super().load_state(path, split=split)

    def identity(self) -> JsonObject:
        return {**self._window_settings(), **self._series.identity(), **self._covariates.identity()}

    @property
    def inferred_since_version_1(self) -> tuple[str, ...]:
        """Calendar columns gave no times, and LargeST was resampled as any other series."""
        return ("times", "values") if self._series.is_resampled_as_largest else ("times",)

    def _window_settings(self) -> JsonObject:
        names = ("lag", "horizon", "stride", "single", "history", "protocol")
        return {"shape": list(self.values.shape), **{name: getattr(self, name) for name in names}}

    def extra_state(self) -> JsonObject:
        schema = self._series.schema()
        if self._loaded_schema is not None:
            schema = schema.completed_by(self._loaded_schema)
        return ExtraState(schema, self._window_shape(), self.covariates, self.independent).to_json()

    def _window_shape(self) -> JsonObject:
        return {name: getattr(self, name) for name in WINDOW_OPTIONS}

    def schema_from_version_1(
        self, extra_state: JsonObject, identity: JsonObject, fitted: JsonObject
    ) -> JsonObject:
        return ExtraState.from_version_1(identity).to_json()

    def restore(self, extra_state: Mapping[str, object]) -> None:
        saved = ExtraState.from_json(extra_state)
        saved.compare(self._window_shape(), self.independent)
        schema = saved.schema
        if self._is_missing_value_stated:
            schema = replace(schema, missing_value=self.missing_value)
        present_sensors = self.sensors
        self._series = self._series.read_with(schema, self.cache)
        self._covariates = self._covariates.read_with(saved.covariates, present_sensors, self.sensors)
        self._loaded_schema = schema

    # Inspection

    def describe(self) -> JsonObject:
        timestamps = self._series.clock.timestamps
        return {
            "preset": None if self.dataset_catalog == "custom" else self.dataset_catalog,
            **self._window_settings(),
            **({"series": len(self._series.stops)} if self.independent else {}),
            "missing_value": self.missing_value,
            "sensor ids": self.sensors is not None,
            "features": self.features,
            **({"covariates": self.covariates} if self.covariates else {}),
            "start": None if timestamps is None else str(timestamps[0].astype("M8[s]")),
            "step seconds": self._series.clock.step_seconds,
            "gaps": len(self._series.breaks()),
            "steps with missing values": int(self._series.incomplete.sum()),
        }

    def inferences(self) -> Inferences:
        inferences = Inferences.merged([self._inferences, self._covariates.inferences])
        if self.independent:
            lacking = np.delete(self.sensors or [], self._series.member_of(self._windows.first_origins))
            inferences.leave_out("series without a window", lacking)
        return inferences

    def findings(self) -> Iterator[Finding]:
        yield from checking.time_findings(self._series)
        yield from checking.sensor_findings(self._series)
        if self._followed_paper and self.is_split:
            yield checking.PUBLISHED_LEAK

    def draw(
        self,
        figure: "Figure",
        samples: Sequence[TrafficBatch],
        ids: Indices,
        predict: Callable[..., Tensor] | None = None,
    ) -> None:
        """Draw the splits and some windows. `predict(x)`, such as a model, adds its forecast in the units of `y`."""
        from unidata_traffic.inspection import plotting

        splits = {name: self.required_indices(name) for name in self.split_sizes}
        plotting.draw(
            plotting.Subject(self._batcher, splits, self.scaler, self.framework, predict),
            figure,
            samples,
            ids,
        )

    def suggested_options(self) -> JsonObject:
        return {"mask": True} if self._series.incomplete.any() else {}

    @classmethod
    def recognise(cls, path: Location) -> int:
        return recognising.score(path)

    @classmethod
    def sample(cls, folder: Path) -> Self:
        path = sample_data.write_speeds(folder)
        data = cls(path, start="2024-01-01", freq="15min", cache=folder / ".cache")
        return data.preprocess(batch_size=32, time_features=True, mask=True)
