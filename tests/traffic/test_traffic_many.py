"""Independent series, each with its own start and length."""

import pickle

import numpy as np
import pandas as pd
import pytest

import unidata
from unidata import DataError, TrafficDataset
from unidata.testing import check_dataset
from unidata_traffic.many import storing
from unidata_traffic.opening import windows
from unidata_traffic.reading import batching

DAYS = pd.date_range("2023-01-01", periods=200)
TSF = "@relation r\n@attribute name string\n@attribute start date\n@frequency monthly\n@missing true\n@data\n"


def whole(data, split="all"):
    return next(iter(data.loader(split, batch_size=10**6, training=False, with_ids=True)))


def shops(seed=0):
    """Shuffled rows of series that start and end on different days. One has a gap, and one is too short."""
    rng = np.random.default_rng(seed)
    parts = []
    for number, length in enumerate([*rng.integers(90, 150, 5), 3]):
        days = DAYS[rng.integers(50) :][:length]
        own = {"sales": rng.normal(10**number, 1 + number, length), "price": rng.uniform(1, 2, length)}
        parts.append(pd.DataFrame({"unique_id": f"s{number}", "ds": days, **own, "kind": "abc"[number % 3]}))
    table = pd.concat(parts, ignore_index=True).drop(40)
    table.loc[rng.random(len(table)) < 0.05, "sales"] = np.nan
    return table.sample(frac=1, random_state=seed)


def opened(table, lag=5, horizon=3, weather=None, **options):
    weather = pd.DataFrame({"heat": np.sin(np.arange(200))}, DAYS) if weather is None else weather
    return TrafficDataset(
        table, lag, horizon, independent=True, known="price", past=weather, static="kind", **options
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_field_equals_a_plain_loop(seed, monkeypatch, tmp_path):
    if seed % 2:  # the ways of a large collection
        monkeypatch.setattr(batching, "_MOST_PREPARED_BYTES", 0)
        monkeypatch.setattr(storing, "_STEPS_AT_A_TIME", 150)
        monkeypatch.setattr(windows, "_MOST_LISTED_ORIGINS", 0)
        monkeypatch.setattr(windows, "_WINDOWS_AT_A_TIME", 70)
    lag, horizon, stride = np.random.default_rng(seed).integers(2, 6, 3).tolist()
    table = shops(seed)
    table.to_csv(tmp_path / "t.csv", index=False)
    data = opened(tmp_path / "t.csv" if seed > 3 else table, lag, horizon, stride=stride).shuffle_split(
        0.6, 0.2, 0.2
    )
    data = pickle.loads(
        pickle.dumps(data.preprocess(column_wise=True, mask=True, scale_targets=True, time_features="day"))
    )

    found = []
    for name in data.sensors:
        own = table[table.unique_id == name].sort_values("ds")
        for _, run in own.groupby((own.ds.diff() != pd.Timedelta(days=1)).cumsum()):
            found += [
                run[origin - lag : origin + horizon]
                for origin in range(len(run) - horizon, lag - 1, -stride)[::-1]
            ]
    periods = [
        pd.concat([found[index][lag:] for index in data.indices(split)]).ds for split in data.split_sizes
    ]
    assert periods[0].max() < periods[1].min() and periods[1].max() < periods[2].min()
    train = pd.concat([found[index] for index in data.train_indices]).drop_duplicates(["unique_id", "ds"])

    def scaled(values, seen):
        return np.nan_to_num((values - np.nanmean(seen)) / np.nanstd(seen))

    batch = whole(data)
    assert len(batch.x) == len(found) and data.info["left out"]["series without a window"]["examples"] == [
        "s5"
    ]
    for row, window in enumerate(found):
        name = window.unique_id.iloc[0]
        sales = scaled(window.sales.to_numpy(), train.sales[train.unique_id == name])
        assert data.sensors[batch.series[row]] == name
        assert np.allclose(batch.x[row, :, 0], np.stack([sales[:lag], window.ds.dt.day[:lag]], 1), atol=1e-3)
        assert np.allclose(batch.y[row, :, 0, 0], sales[lag:], atol=1e-3)
        assert np.array_equal(batch.mask[row, :, 0, 0], window.sales[lag:].notna())
        assert np.allclose(batch.known[row, :, 0, 0], scaled(window.price, train.price), atol=1e-4)
        heat = scaled(np.sin(DAYS.get_indexer(window.ds[:lag])), np.sin(DAYS.get_indexer(train.ds.unique())))
        assert np.allclose(batch.past[row, :, 0, 0], heat, atol=1e-4)
        assert data.vocabularies["kind"][batch.static_categories[row, 0, 0]] == window.kind.iloc[0]

    forecasts = (
        data.to_frame(batch.y).dropna().merge(table, left_on=["sensor", "time"], right_on=["unique_id", "ds"])
    )
    assert len(forecasts) == batch.mask.sum() and np.allclose(
        forecasts.prediction, forecasts.sales, atol=1e-2
    )
    assert np.allclose(
        data.scaler.for_series(batch.series).inverse_transform(batch.y)[batch.mask],
        forecasts.sales,
        atol=1e-2,
    )
    assert data.score(batch.y + 1).mae == pytest.approx(1)


@pytest.mark.parametrize("by_series", [False, True])
def test_changing_held_out_values_changes_no_training_batch(by_series):
    def train_of(table):
        data = opened(table).preprocess(column_wise=True, mask=True)
        return whole(
            data.split_by_series(["s1"], ["s2", "s5"]) if by_series else data.split_by_dates("2023-04-20"),
            "train",
        )

    table = shops()
    changed = table.copy()
    is_held_out = table.unique_id.isin(["s1", "s2", "s5"]) if by_series else table.ds >= "2023-04-20"
    changed.loc[is_held_out, ["sales", "price"]] = 1e7
    if by_series:
        changed.loc[is_held_out, "kind"] = "0 new"
    assert all(map(np.array_equal, train_of(table), train_of(changed)))


def arrays():
    return [
        np.arange(length, dtype=np.float32) + 1000 * number for number, length in enumerate([30, 100, 55])
    ]


def test_arrays_are_split_along_each_series_and_none_is_padded_to_the_longest():
    data = (
        TrafficDataset(arrays(), 4, 2, independent=True)
        .shuffle_split(0.6, 0.2, 0.2)
        .preprocess(normalizer=None)
    )
    assert len(data.values) == 185 + 3 * 2 and np.array_equal(data.values[data.spans["2"], 0, 0], arrays()[2])
    for number, values in enumerate(arrays()):
        train, validation, test = (
            batch.y[batch.series == number] for batch in (whole(data, split) for split in data.split_sizes)
        )
        assert train.max() < validation.min() and validation.max() < test.min() and test.max() == values[-1]
        assert len(test) == pytest.approx(0.2 * (len(values) - 5), abs=1)
    assert whole(data.split_by_steps(2, 2), "test").y[:, :, 0, 0].tolist() == [
        own[-2:].tolist() for own in arrays()
    ]
    for fold in data.rolling_folds(2):
        train, validation = whole(fold, "train"), whole(fold, "validation")
        assert train.y[train.series == 1].max() < validation.y[validation.series == 1].min() < 1098


def test_all_sources_give_the_same_series(tmp_path):
    months = pd.date_range("2001-01-01", periods=30, freq="MS")
    columns = {"a": pd.Series(np.arange(20.0), months[:20]), "b": pd.Series(np.arange(25.0) ** 2, months[5:])}
    columns["b"].iloc[3] = np.nan
    lines = [f"{name}:{own.index[0]:%F} 00-00-00:{','.join(map(str, own))}" for name, own in columns.items()]
    (tmp_path / "m.tsf").write_text(TSF + "\n".join(lines).replace("nan", "?"))
    long = pd.concat(columns, names=["series_id", "date"]).rename("value").reset_index()
    datasets = [unidata.load_dataset(tmp_path / "m.tsf")]
    datasets += [
        TrafficDataset(source, independent=True)
        for source in (columns, pd.DataFrame(columns), long, [long[30:], long[:30]])
    ]
    for data in datasets:
        for name, own in columns.items():
            assert np.array_equal(data.values[data.spans[name], 0, 0], own, equal_nan=True)
            assert np.array_equal(data.timestamps[data.spans[name]], own.index)
        batch = data.preprocess(normalizer=None).latest()
        for row, own in enumerate(columns[data.sensors[member]] for member in batch.series):
            assert np.array_equal(batch.x[row, :, 0, 0], own[-12:])
            assert np.array_equal(batch.times[row], pd.date_range(own.index[-1], periods=13, freq="MS")[1:])
        assert data.to_frame(batch.x, "latest").groupby("sensor").prediction.max().to_dict() == {
            "a": 19,
            "b": 576,
        }


def test_the_monash_sample(real_data):
    path = real_data / "traffic/monash/sample.tsf"
    data = TrafficDataset(path, 8, 8)
    lines = [line.split(":") for line in path.read_text().partition("@data\n")[2].splitlines()]
    assert data.sensors == [name for name, _, _ in lines] and data.info["step seconds"] == 7 * 86_400
    for name, _, values in lines:
        assert np.allclose(data.values[data.spans[name], 0, 0], [float(value) for value in values.split(",")])


def test_saved_statistics_follow_the_ids_and_a_new_series_gets_those_of_all(tmp_path):
    first, second, third = arrays()
    data = TrafficDataset({"a": first, "b": second}, 4, 2, independent=True).preprocess(column_wise=True)
    data.save_state(tmp_path / "state")
    new = TrafficDataset({"c": third, "b": second[-9:]}, 4, 2, independent=True).load_state(
        tmp_path / "state", split=False
    )
    assert new.scaler.mean[:, 0] == pytest.approx([np.concatenate([first, second]).mean(), second.mean()])
    assert np.array_equal(new.latest().x[1], data.latest().x[1])
    with pytest.raises(ValueError, match="for_series"):
        new.scaler.inverse_transform(new.latest().x)
    with pytest.raises(DataError, match="independent=True"):
        TrafficDataset(first).load_state(tmp_path / "state", split=False)


def test_every_series_is_tested_on_the_steps_up_to_its_last_reading():
    series = [np.append(values, [np.nan] * 3) for values in arrays()]
    data = TrafficDataset(series, 4, 3, independent=True, stride=3).split_by_steps(3, 3).preprocess(mask=True)
    assert whole(data, "test").y[:, :, 0, 0].tolist() == [values[-3:].tolist() for values in arrays()]


def test_each_series_keeps_its_own_times():
    def series(times):
        return pd.Series(np.arange(len(times)) % 7.0, times)

    months = {step: pd.date_range("2020", periods=43, freq=step) for step in ("MS", "ME")}
    data = TrafficDataset({step: series(own[:40]) for step, own in months.items()}, 4, 3, independent=True)
    assert np.array_equal(data.latest().times, [own[40:] for own in months.values()])

    hours = pd.date_range(
        "2024-03-30", periods=60, freq="h", tz="Europe/Berlin"
    )  # the clocks change after 26
    data = TrafficDataset({"short": series(hours[:24]), "long": series(hours)}, 4, 6, independent=True)
    assert np.array_equal(data.timestamps[data.spans["long"]], hours.tz_localize(None))
    with pytest.raises(DataError, match="time zones"):
        TrafficDataset([series(hours), series(hours.tz_convert("Asia/Tokyo"))], independent=True)

    years = pd.DataFrame({"unique_id": "a", "ds": np.arange(1990, 2020), "y": np.arange(30) % 7.0})
    data = TrafficDataset(years, 4, 3, independent=True)
    assert data.sensors == ["a"] and data.latest().times.tolist() == [[2020, 2021, 2022]]
    with pytest.raises(DataError, match="skip or fall"):
        TrafficDataset({"a": series(np.arange(1990, 2020))[::-1]}, independent=True)


def test_series_whose_steps_begin_at_different_times_keep_their_own_covariates():
    values = np.arange(20.0) % 7
    parts = [
        pd.DataFrame(
            {"unique_id": f"s{day}", "ds": DAYS[day::7][:20], "y": values + day, "price": values + day}
        )
        for day in range(7)
    ]
    batch = whole(
        TrafficDataset(pd.concat(parts), 4, 3, independent=True, past="price").preprocess(normalizer=None)
    )
    assert np.array_equal(batch.past, batch.x)
    every_other_day = {day: pd.Series(values, DAYS[day::2][:20]) for day in range(2)}
    hourly = pd.DataFrame({"heat": np.arange(999.0) % 9}, pd.date_range(DAYS[0], periods=999, freq="h"))
    with pytest.raises(DataError, match="begin at different times"):
        TrafficDataset(every_other_day, 4, 3, independent=True, past=hourly)


def test_a_series_without_a_forecast_is_named():
    with pytest.warns(UserWarning, match="'s5' get no forecast"):
        assert len(TrafficDataset(shops(), 5, 3, independent=True).latest().x) == 5


def test_a_list_of_another_length_does_not_get_statistics_by_position(tmp_path):
    TrafficDataset(arrays(), independent=True).preprocess(column_wise=True).save_state(tmp_path / "state")
    with pytest.raises(DataError, match="this list has 2"):
        TrafficDataset(arrays()[1:], independent=True).load_state(tmp_path / "state", split=False).latest()


def test_check_and_show_name_the_series():
    data = opened(shops()).preprocess(mask=True, column_wise=True, scale_targets=True)
    assert {finding.code for finding in data.findings()} >= {"gap", "missing"}
    assert all(
        axes.get_title().startswith("sensor s")
        for axes in data.show(predict=lambda x, series: x[:, -3:]).axes
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("a:2001-01-01 00:00:00:1,2", "line 7 has 4 attributes"),
        ("a:2001-01-01 00-00-00:1,x", "line 7 cannot be read"),
        ("a:2001-01-01 00-00-00:1\na:2001-01-01 00-00-00:1", "line 8 repeats"),
        ("", "no series"),
    ],
)
def test_a_faulty_tsf_file_is_named(tmp_path, lines, message):
    (tmp_path / "m.tsf").write_text(TSF + lines)
    with pytest.raises(DataError, match=message):
        TrafficDataset(tmp_path / "m.tsf")


def test_what_does_not_fit_is_refused():
    for source, options, message in [
        ([np.zeros((30, 2)), np.zeros(30)], {}, "number of features"),
        ([np.zeros((3, 30, 2))], {}, "Give numbers"),
        (arrays(), {"resample": "h"}, "do not apply"),
        (arrays(), {"sensors": ["x"]}, "sensors= names 'x'"),
        (shops(), {"freq": "D"}, "list or a dict"),
    ]:
        with pytest.raises(ValueError, match=message):
            TrafficDataset(source, independent=True, **options)
    with pytest.raises(ValueError, match="independent=True"):
        TrafficDataset(np.arange(50.0)).split_by_series(["0"])


def test_the_shared_suite_passes(framework):
    check_dataset(opened(shops()).preprocess(mask=True, column_wise=True), framework)


def test_options_and_sources_that_contradict_each_other():
    with pytest.raises(ValueError, match="names a series twice"):
        TrafficDataset([np.arange(30.0)] * 2, independent=True, sensors=[0, 0])
    with pytest.raises(ValueError, match="disagrees with freq"):
        TrafficDataset(np.arange(30.0), freq="1h", steps_per_day=288)
    dated, counted = (pd.DataFrame({"unique_id": "a", "ds": times, "y": 1.5}) for times in (DAYS, range(200)))
    with pytest.raises(DataError, match="counts its steps in another"):
        TrafficDataset([dated, counted], independent=True)


@pytest.mark.parametrize("features", [1, 3])
@pytest.mark.parametrize(
    "options", [{}, {"column_wise": True, "scale_targets": True}, {"input_dim": 1}], ids=str
)
@pytest.mark.parametrize("single", [False, True])
def test_a_further_field_changes_neither_x_nor_y(features, options, single):
    series = [np.random.default_rng(n).normal(n, 3, (40 + n, features)) for n in range(5)]
    data = TrafficDataset(series, 9, 4, independent=True, single=single)
    plain = whole(data.preprocess(**options))
    masked = whole(data.reset_preprocessing().preprocess(mask=True, **options))
    np.testing.assert_equal([plain.x, plain.y, plain.series], [masked.x, masked.y, masked.series])


def test_a_series_with_another_step_is_not_left_without_windows():
    def every(step, count):
        return pd.Series(np.arange(count) % 7.0, pd.date_range("2024", periods=count, freq=step))

    with pytest.raises(DataError, match="'b' has steps of 300 s, but the longest one has 600 s"):
        TrafficDataset({"a": every("10min", 90), "b": every("5min", 60)}, independent=True)
