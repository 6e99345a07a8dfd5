"""After training: scores, tables, the next horizon and back-tests."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics

from unidata import DataError, TrafficDataset


def frame(steps=300, freq="h", start="2024-01-01"):
    values = np.random.default_rng(0).uniform(1, 70, (steps, 3)).astype(np.float32)
    return pd.DataFrame(values, pd.date_range(start, periods=steps, freq=freq), ["a", "b", "c"])


def whole(data, split="all"):
    return next(iter(data.loader(split, batch_size=10**6, training=False, framework="numpy")))


@pytest.fixture
def patchy():
    readings = frame()
    readings.iloc[::7, 0] = np.nan
    readings.iloc[::5, 1] = -1
    readings.iloc[::9, 2] = 0
    return TrafficDataset(readings, 6, 4, missing_value=-1).shuffle_split(0.5, 0.2, 0.3)


@pytest.mark.parametrize("scale_targets", [False, True])
def test_scores_agree_with_scikit_learn(patchy, scale_targets):
    raw = whole(pickle.loads(pickle.dumps(patchy)).preprocess(mask=True), "test").y
    patchy.preprocess(mask=True, column_wise=True, scale_targets=scale_targets)
    _, y, mask = whole(patchy, "test")
    guesses = y + np.random.default_rng(1).normal(size=y.shape)
    scores = patchy.score(guesses, "test")
    for own, steps in [(scores, slice(None)), *zip(scores.by_step, range(4), strict=True)]:
        pair = y[:, steps][mask[:, steps]], guesses[:, steps][mask[:, steps]]
        assert own.mae == pytest.approx(metrics.mean_absolute_error(*pair))
        assert own["mse"] == pytest.approx(metrics.mean_squared_error(*pair))
        assert own.rmse == pytest.approx(metrics.root_mean_squared_error(*pair))
    raw_guesses = patchy.scaler.inverse_transform(guesses) if scale_targets else guesses
    expected = metrics.mean_absolute_percentage_error(raw[raw != 0], raw_guesses[raw != 0])
    assert scores.mape == pytest.approx(expected, rel=1e-5)
    assert scores.count == mask.sum() and list(dict(scores)) == ["mae", "mse", "rmse", "mape"]


@pytest.mark.parametrize("batch_size", [1, 7, 64])
def test_the_scores_of_ranks_add_up(patchy, framework, batch_size):
    patchy.preprocess(mask=True)
    expected = patchy.score(whole(patchy, "test").x[:, -4:], "test")
    options = {"framework": framework, "batch_size": batch_size}
    assert patchy.score(
        (batch.x[:, -4:] for batch in patchy.loader("test", **options)), "test"
    ) == pytest.approx(dict(expected), rel=1e-12)
    loaders = [patchy.loader("test", rank=rank, world_size=3, with_ids=True, **options) for rank in range(3)]
    parts = [patchy.score(((batch.x[:, -4:], batch.ids) for batch in loader), "test") for loader in loaders]
    total = sum(pickle.loads(pickle.dumps(parts)))
    assert dict(total) == pytest.approx(dict(expected), rel=1e-12) and total.count == expected.count


def test_predictions_that_do_not_fit_are_refused(patchy):
    ids = patchy.test_indices
    right = np.zeros((len(ids), 4, 3, 1))
    assert patchy.score(right[..., 0], ids) == patchy.score(right, "test")
    for wrong, message in [
        (right[:, :1], "but y has"),
        (right.transpose(0, 2, 1, 3), "but y has"),
        (right[1:], "predictions for"),
        ([right, right[:1]], "more predictions"),
        ([(right, ids), (right[:1], ids[:1])], "twice"),
        ([(right[:1], [0])], "not in the split"),
        ([(right, ids[1:])], "ids"),
    ]:
        with pytest.raises(ValueError, match=message):
            patchy.score(wrong, "test")


def test_the_frame_has_times_sensors_and_raw_units():
    readings = frame()
    readings.iloc[-2, 2] = np.nan
    data = TrafficDataset(readings, 6, 4).shuffle_split()
    data.preprocess(column_wise=True, scale_targets=True, targets=["c", "a"], mask=True)
    table = data.to_frame(whole(data, "validation").y, "validation")
    assert len(table) == len(data.validation_indices) * 4 * 2
    assert (table.time - table.cutoff == pd.to_timedelta(table.step, "h")).all()
    expected = [readings.at[row.time, row.sensor] for row in table.itertuples()]
    assert np.array_equal(table.actual, expected, equal_nan=True) and table.actual.isna().sum() == 2
    assert np.allclose(table.dropna().prediction, table.dropna().actual, atol=1e-4)
    assert data.to_frame([], []).empty


@pytest.mark.parametrize("freq", ["h", "15min", "D", "B", "W", "MS", "ME", "QS", "QE", "YS"])
def test_latest_follows_the_calendar(freq, framework):
    readings = frame(46, freq, "1990-01-01")
    options = {
        "normalizer": None,
        "time_features": ["weekday", "month", "day of year"],
        "future_time_features": True,
    }
    longer = TrafficDataset(readings, 8, 6).preprocess(**options)
    assert len(longer) == 46 - 8 - 6 + 1 and not longer.info["gaps"]
    data = TrafficDataset(readings[:40], 8, 6, framework=framework).preprocess(**options)
    batch, expected = data.latest(), whole(longer)
    assert type(batch.x) is type(data.get_batch().x)
    assert np.array_equal(batch.x, expected.x[-1:]) and np.array_equal(batch.times, readings.index[40:])
    assert np.isnan(np.asarray(batch.y)[..., 0]).all() and np.array_equal(
        batch.y[..., 1:], expected.y[-1:, ..., 1:]
    )
    future = readings.index[40:]
    assert np.array_equal(
        batch.y[0, :, 0, 1:], np.stack([future.day_of_week, future.month, future.day_of_year], 1)
    )
    table = data.to_frame(batch.x[:, -6:, :, :1], "latest")
    assert np.array_equal(table.time.unique(), future) and table.actual.isna().all()


def test_latest_starts_from_the_last_reading_and_never_spans_a_gap():
    readings = frame()
    readings.iloc[-3:] = np.nan
    batch = TrafficDataset(readings, 6, 4).preprocess(normalizer=None, mask=True).latest()
    assert np.array_equal(batch.x[0, ..., 0], readings[-9:-3]) and not batch.mask.any()
    assert batch.times[0] == readings.index[-3]
    broken = frame().drop(readings.index[-4])
    with pytest.raises(DataError, match="only 3 since the last gap"):
        TrafficDataset(broken, 6, 4).latest()
    assert TrafficDataset(broken, 6, 4, span_gaps=True).latest().x.shape == (1, 6, 3, 1)
    assert TrafficDataset(np.arange(50.0), 6, 4, single=True).latest().times.tolist() == [53]


def test_a_split_from_when_weekends_were_gaps_loads_whole(tmp_path):
    data = TrafficDataset(frame(60, "B"), 2, 1).load_state(
        Path(__file__).parents[1] / "stored/traffic-1-state-of-business-days.json"
    )
    assert data.split_sizes == {"train": 27, "validation": 9}
    assert set(pd.DatetimeIndex(data.timestamps[data.origins]).day_of_week) == {2, 3, 4}
    TrafficDataset(frame(60, "B"), 2, 1).shuffle_split().save_state(tmp_path / "state")
    assert len(TrafficDataset(frame(60, "B"), 2, 1).load_state(tmp_path / "state")) == 58


def test_a_holiday_among_business_days_is_a_gap():
    readings = frame(40, "B")
    assert TrafficDataset(readings.drop(readings.index[17]), 3, 2).info["gaps"] == 1
    assert np.array_equal(
        TrafficDataset(readings.to_numpy(), start="2024-01-01", freq="B").timestamps, readings.index
    )


@pytest.mark.parametrize("test_pct", [0, 0.2])
def test_rolling_folds_look_only_forward(test_pct):
    readings = frame()
    data = TrafficDataset(readings, 6, 4).shuffle_split(0.8 - test_pct, 0.2, test_pct).preprocess()
    folds = data.rolling_folds(3)
    for fold in folds:
        train, validation = fold.origins[fold.train_indices], fold.origins[fold.validation_indices]
        assert train[0] == 6 and train[-1] + 4 == validation[0]
        assert fold.scaler.mean == pytest.approx(readings[: validation[0]].to_numpy().mean())
        assert np.array_equal(fold.test_indices, data.test_indices)
    validated = np.concatenate([fold.validation_indices for fold in folds])
    assert (np.diff(validated) == 1).all()
    assert validated[-1] == (data.test_indices[0] - 4 if test_pct else len(data) - 1)
    assert len(TrafficDataset(readings, 6, 4).rolling_folds(2, val_pct=0.1)[0].validation_indices) == 29
    with pytest.raises(ValueError, match="Change n or val_pct"):
        data.rolling_folds(4, val_pct=0.25)


def test_a_split_by_dates_keeps_each_target_in_its_period():
    data = TrafficDataset(frame(), 6, 4).split_by_dates("2024-01-06", "2024-01-09", "2024-01-12")
    periods = {"train": (6, 120), "validation": (120, 192), "test": (192, 264)}
    for split, (start, stop) in periods.items():
        assert data.origins[data.indices(split)].tolist() == list(range(start, stop - 3))
    assert list(data.split_by_dates(test_start="2024-01-09").split_sizes) == ["train", "test"]
    for dates, message in [
        (("2025-01-01",), "no window"),
        (("2024-01-09", "2024-01-06"), "order"),
        (("soon",), "val_start"),
    ]:
        with pytest.raises(ValueError, match=message):
            data.split_by_dates(*dates)


def test_a_date_in_another_zone_is_converted():
    data = TrafficDataset(frame().tz_localize("America/New_York"), 6, 4).split_by_dates("2024-01-06T00:00Z")
    assert data.timestamps[data.origins[data.validation_indices[0]]] == np.datetime64("2024-01-05T19:00")
    with pytest.raises(ValueError, match="time zone"):
        TrafficDataset(frame(), 6, 4).split_by_dates("2024-01-06T00:00+02:00")


def test_one_column_of_a_wide_table_as_the_target(tmp_path):
    readings = frame()
    readings.iloc[5, 0] = np.nan
    data = TrafficDataset(readings, 6, 4).shuffle_split()
    data.preprocess(column_wise=True, targets="b", scale_targets=True, input_mask=True).save_state(
        tmp_path / "s"
    )
    batch = whole(data)
    assert np.allclose(data.scaler.inverse_transform(batch.y)[0, :, 0, 0], readings.b[6:10], atol=1e-4)
    assert np.array_equal(batch.input_mask[0, ..., 0], readings[:6].notna())
    again = TrafficDataset(readings[["c", "a", "b"]], 6, 4).load_state(tmp_path / "s", split=False)
    assert np.array_equal(whole(again).y, batch.y)


def test_show_draws_the_forecast_and_what_was_filled_in(patchy):
    class Model(torch.nn.Module):
        def forward(self, x, input_mask):
            return torch.zeros(len(x), 4, 3, requires_grad=True) * input_mask[:, -4:, :, 0]

    patchy.framework = "torch"
    patchy.preprocess(mask=True, scale_targets=True, input_mask=True)
    lines = [line for axes in patchy.show(predict=Model()).axes[1:] for line in axes.lines]
    for label in ("prediction", "x, filled in"):
        drawn = np.concatenate([line.get_ydata() for line in lines if line.get_label() == label])
        assert np.allclose(drawn, patchy.scaler.mean)
