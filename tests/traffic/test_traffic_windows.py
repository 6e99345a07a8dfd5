from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import torch

from unidata import TrafficDataset
from unidata_traffic.reading import batching


def series(steps=100, sensors=3, features=2, seed=0):
    return np.random.default_rng(seed).uniform(1, 70, (steps, sensors, features)).astype(np.float32)


def whole(data, split="all"):
    return next(iter(data.loader(split, batch_size=10**6, training=False)))


@pytest.mark.parametrize("seed", range(60))
def test_batches_equal_a_simple_loop(seed, monkeypatch):
    if seed >= 30:  # the way of a large series
        monkeypatch.setattr(batching, "_MOST_PREPARED_BYTES", 0)
    rng = np.random.default_rng(seed)
    lag, horizon, stride = rng.integers(1, 8, 3).tolist()
    single, history = bool(rng.integers(2)), int(rng.choice([0, 3, 20]))
    values = series(int(rng.integers(120, 700)), seed=seed)
    data = TrafficDataset(
        values, lag, horizon, stride=stride, single=single, history=history, steps_per_day=7, days_per_week=5
    )
    targets = [[0, 1], [1]][seed % 2]
    data.shuffle_split(0.6, 0.2, 0.2).preprocess(
        time_features=True, future_time_features=seed % 3 == 0, targets=targets
    )

    origins = list(range(max(lag, history), len(values) - horizon + 1, stride))
    assert len(data) == len(origins)
    forecast = {
        s: {origins[i] + h for i in data.indices(s) for h in range(horizon)} for s in data.split_sizes
    }
    assert (
        max(forecast["train"])
        < min(forecast["validation"])
        <= max(forecast["validation"])
        < min(forecast["test"])
    )
    assert len(data) - sum(data.split_sizes.values()) == 2 * ((horizon - 1) // stride)

    seen = sorted(
        {
            step
            for i in data.train_indices
            for step in range(origins[i] - max(lag, history), origins[i] + horizon)
        }
    )
    scaled = (values - values[seen].mean((0, 1), dtype=float)) / values[seen].std((0, 1), dtype=float)
    clock = np.array([[[step % 7 / 7, step // 7 % 5]] * 3 for step in range(len(values))], np.float32)
    inputs = np.concatenate([scaled, clock], axis=2)
    outputs = np.concatenate([values[..., targets], clock[..., : 2 * (seed % 3 == 0)]], axis=2)
    batch = whole(data)
    assert batch.x.dtype == batch.y.dtype == np.float32 and len(batch) == 2 + bool(history)
    for row, origin in enumerate(origins):
        assert np.allclose(batch.x[row], inputs[origin - lag : origin], atol=1e-5)
        assert np.array_equal(batch.y[row], outputs[origin + (horizon - 1) * single : origin + horizon])
        assert not history or np.allclose(batch.history[row], inputs[origin - history : origin], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "steps", "counts"),
    [
        ("PEMS03", 26208, [15711, 5237, 5237]),
        ("PEMS04", 16992, [10181, 3394, 3394]),
        ("PEMS07", 28224, [16921, 5640, 5640]),
        ("PEMS08", 17856, [10700, 3567, 3566]),
        ("METR-LA", 34272, [23974, 3425, 6850]),
        ("PEMS-BAY", 52116, [36465, 5209, 10419]),
    ],
)
def test_published_window_counts(name, steps, counts):
    values = np.ones((steps, 1))
    assert list(TrafficDataset(values, preset=name, protocol="published").split_sizes.values()) == counts
    assert list(TrafficDataset(values, preset=name).split_sizes.values()) == [
        counts[0] - 11,
        counts[1] - 11,
        counts[2],
    ]


def test_the_published_scaler_counts_train_windows_with_their_zeros():
    values = series(features=1)
    values[::7] = 0
    data = TrafficDataset(values, preset="METR-LA", protocol="published")
    windows = np.stack([values[i : i + 12] for i in data.train_indices])
    assert np.allclose(whole(data, "train").x, (windows - windows.mean()) / windows.std(), atol=1e-5)


def test_a_short_last_batch_and_a_zero_target_arrive_as_they_are():
    values = series(21)
    values[-1] = 0
    data = TrafficDataset(values, 1, 1).shuffle_split(0.75, 0.25).preprocess(4)
    assert [len(batch.y) for batch in data.validation_loader] == [4, 1]
    assert np.array_equal(np.concatenate([batch.y[:, 0] for batch in data.validation_loader]), values[16:])


def test_splits_that_would_leak_are_refused():
    data = TrafficDataset(series())
    for attempt in (lambda: data.shuffle_split(shuffle_files=True), lambda: data.kfold(3)):
        with pytest.raises(ValueError, match="windows overlap"):
            attempt()
    with pytest.raises(ValueError, match="would leak"):
        data.set_split(range(40), range(40, 70))


def test_split_by_days_goes_by_the_real_step():
    data = TrafficDataset(series(240), 3, 4, start="2024-01-01", freq="1h").split_by_days(2, 1)
    spans = [data.origins[data.indices(split)][[0, -1]].tolist() for split in data.split_sizes]
    assert spans == [[3, 164], [168, 212], [216, 236]]
    with pytest.raises(ValueError, match="10 days"):
        data.split_by_days(5, 5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, lambda v, t: (v - t.mean((0, 1))) / t.std((0, 1))),
        ({"column_wise": True}, lambda v, t: (v - t.mean(0)) / t.std(0)),
        ({"normalizer": "max01"}, lambda v, t: (v - t.min((0, 1))) / np.ptp(t, (0, 1))),
        ({"normalizer": "max11"}, lambda v, t: (v - t.min((0, 1))) / np.ptp(t, (0, 1)) * 2 - 1),
        ({"normalizer": "cmax"}, lambda v, t: (v - t.min(0)) / np.ptp(t, 0)),
        ({"normalizer": None}, lambda v, t: v),
        ({"input_dim": 1}, lambda v, t: (v - [t[..., 0].mean(), 0]) / [t[..., 0].std(), 1]),
    ],
)
def test_normalizers_never_see_the_last_fifth(options, expected):
    values = series(1001)
    values[900] = 1e9
    data = TrafficDataset(values, 1, 1).preprocess(**options).shuffle_split(0.8, 0, 0.2)
    x = whole(data).x
    assert np.allclose(x[:, 0], expected(values[:-1].astype(float), values[:801].astype(float)), atol=1e-5)
    assert np.allclose(data.scaler.transform(values[:-1]), x[:, 0], atol=1e-5)
    assert np.allclose(data.scaler.inverse_transform(x[:, 0]), values[:-1], atol=1e-4)


@pytest.mark.parametrize("normalizer", ["std", "cmax"])
def test_missing_values_and_dead_sensors(normalizer):
    values = series(20, 4, 1)
    values[5, 0], values[6, 0], values[7, 0], values[:, 1], values[:, 2] = np.nan, 0, np.inf, 42.1, 0
    data = TrafficDataset(values, 1, 1, missing_value=0)
    with pytest.raises(ValueError, match=r"step 5, sensor 0.*mask=True"):
        data.get_batch()
    x, y, mask = whole(data.preprocess(normalizer=normalizer, column_wise=True, mask=True))
    observed = np.isfinite(values) & (values != 0)
    assert np.isfinite(x).all() and np.abs(x[:, 0, 1]).max() < 1e-5
    assert np.array_equal(mask[:, 0], observed[1:]) and np.array_equal(
        y[:, 0], np.where(observed, values, 0)[1:]
    )
    assert data.scaler.inverse_transform(x)[5:8, 0, 0] == pytest.approx(values[:, 0][observed[:, 0]].mean())


@pytest.mark.parametrize("tensor", ["torch.tensor", "paddle.to_tensor"])
@pytest.mark.parametrize("column_wise", [False, True])
def test_the_scaler_takes_predictions_of_the_targets_and_keeps_the_gradient(tensor, column_wise):
    tensor = resolve_name(tensor)
    values = series(sensors=4, features=3)
    data = TrafficDataset(values, steps_per_day=24).preprocess(
        targets=2, column_wise=column_wise, time_features=True
    )
    axes = 0 if column_wise else None
    mean, std = values[..., 2].mean(axes), values[..., 2].std(axes)
    for shape in ((2, 12, 4, 1), (2, 12, 4)):
        prediction = tensor(np.ones(shape, np.float32))
        prediction.requires_grad = True
        raw = data.scaler.inverse_transform(prediction)
        raw.sum().backward()
        assert raw.dtype == prediction.dtype and tuple(raw.shape) == shape
        assert np.allclose(raw.detach().numpy().reshape(2, 12, 4), mean + std)
        assert np.allclose(prediction.grad.numpy().reshape(2, 12, 4), std)
    x = data.get_batch().x
    assert np.array_equal(data.scaler.inverse_transform(x)[..., 3:], x[..., 3:])
    assert data.scaler.transform(torch.ones(4, 3, device="meta")).device.type == "meta"


def test_three_sensors_are_not_taken_for_three_features():
    values = series(features=1)
    data = TrafficDataset(values, steps_per_day=24).preprocess(time_features=True)
    assert np.allclose(
        data.scaler.inverse_transform(data.get_batch().x[..., 0])[0], values[:12, :, 0], atol=1e-4
    )


def test_the_scaler_does_not_guess_between_two_selections():
    data = TrafficDataset(series(features=3), steps_per_day=24).preprocess(
        targets=0, future_time_features=True
    )
    y = data.get_batch().y
    with pytest.raises(ValueError, match="features="):
        data.scaler.transform(y)
    assert np.array_equal(data.scaler.transform(y, features=[0, -1, -1])[..., 1:], y[..., 1:])


def test_time_follows_the_clock_and_no_window_spans_a_gap():
    times = pd.date_range("2024-03-08", periods=100, freq="1h", tz="US/Pacific").delete(range(20, 25))
    frame = pd.DataFrame({"a": (times - times[0]) / pd.Timedelta("1h")}, times)
    data = TrafficDataset(frame, 2, 2).preprocess(normalizer=None, time_features=True)
    x, y = whole(data)
    assert len(data) == 17 + 72 and (y[:, -1, 0, 0] - x[:, 0, 0, 0] == 3).all() and data.info["gaps"] == 1
    first = times[data.origins - 2]
    assert (
        np.allclose(x[:, 0, 0, 1], first.hour / 24) and x[:, 0, 0, 2].tolist() == first.day_of_week.tolist()
    )
    assert len(TrafficDataset(frame, 2, 2, span_gaps=True)) == 92


def test_resampling_a_subset_matches_pandas():
    frame = pd.DataFrame(
        series(features=1)[..., 0],
        pd.date_range("2024-01-01 00:05", periods=100, freq="5min"),
        ["7", "8", "9"],
    )
    frame.iloc[[3, 8, 9, 10], 0] = np.nan
    data = TrafficDataset(frame, 2, 2, resample="15min", sensors=[9, 7], steps=20)
    expected = frame.resample("15min").mean()[["9", "7"]][:20]
    assert np.allclose(data.values[..., 0], expected, equal_nan=True)
    assert np.array_equal(data.timestamps, expected.index) and data.sensors == ["9", "7"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: TrafficDataset(series(20)), "needs 24 steps"),
        (lambda: TrafficDataset(series(), lag=0), "lag=0"),
        (lambda: TrafficDataset(series(), sensors=[5]), "Unknown: 5"),
        (lambda: TrafficDataset(series(), start="2024-01-01"), "freq="),
        (lambda: TrafficDataset(series(), freq=5), "freq=5"),
        (lambda: TrafficDataset(series()[None]), "windows already"),
        (lambda: TrafficDataset(series()).preprocess(time_features=True), "steps_per_day="),
        (lambda: TrafficDataset(series()).preprocess(targets=2), "targets=2"),
        (lambda: TrafficDataset(series()).preprocess(input_dim=3), "input_dim=3"),
        (lambda: TrafficDataset(series()).preprocess(normalizer="z"), "normalizer='z'"),
    ],
)
def test_bad_options_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
