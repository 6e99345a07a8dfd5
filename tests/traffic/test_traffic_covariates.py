import pickle

import numpy as np
import pandas as pd
import pytest

from unidata import DataError, TrafficDataset
from unidata.testing import check_dataset

SENSORS = ["s1", "s2", "s3"]


def whole(data, split="all"):
    return next(iter(data.loader(split, batch_size=10**6, training=False)))


def shop(rng, steps=120):
    """A long table, the weather for all sensors, and a row for each sensor."""
    times = pd.date_range("2024-01-01", periods=steps, freq="h")
    long = pd.MultiIndex.from_product([times, SENSORS], names=["time", "sensor"]).to_frame(index=False)
    size = len(long)
    long["sales"] = rng.uniform(1, 50, size)
    long["visits"] = rng.uniform(1, 9, size)
    long["price"] = rng.uniform(1, 3, size)
    long["offer"] = rng.choice(["none", "half", "free"], size)
    long.loc[size - 9 :, "offer"] = "new"
    long["holiday"] = rng.integers(0, 2, steps).repeat(3)
    long["area"] = np.tile(rng.uniform(10, 99, 3), steps)
    for name in ("sales", "visits", "price", "offer"):
        long.loc[rng.random(size) < 0.1, name] = np.nan
    weather = pd.DataFrame(
        {"time": times, "heat": rng.normal(size=steps), "sky": rng.choice(["sun", "rain"], steps)}
    )
    places = pd.DataFrame(
        {"code": ["s9", "s3", "s1", "s2"], "kind": ["pier", "mall", "kiosk", "mall"], "floor": [4, 2, 0, 2]}
    )
    return long, weather, places


def opened(long, weather, places, lag=5, horizon=3, **options):
    covariates = {
        "past": ["visits", weather],
        "known": ["price", "holiday", "offer"],
        "static": ["area", places],
    }
    data = TrafficDataset(long, lag, horizon, **covariates, categories="floor", **options)
    return data.shuffle_split(0.6, 0.2, 0.2).preprocess(
        mask=True, input_mask=True, time_features=["hour", "day"]
    )


@pytest.mark.parametrize("seed", range(12))
def test_every_field_equals_a_plain_loop(seed, tmp_path):
    rng = np.random.default_rng(seed)
    lag, horizon, stride = rng.integers(1, 7, 3).tolist()
    long, weather, places = shop(rng)
    sources = [long, weather.sample(frac=1, random_state=seed), places]
    if seed % 2:
        for number, table in enumerate(sources):
            sources[number] = tmp_path / f"{number}.csv"
            table.to_csv(sources[number], index=False)
    data = pickle.loads(pickle.dumps(opened(*sources, lag, horizon, stride=stride)))
    seen = sorted(
        {
            step
            for origin in data.origins[data.train_indices]
            for step in range(origin - lag, origin + horizon)
        }
    )

    def grid(name):
        return long[name].to_numpy().reshape(-1, 3) if name in long else weather[[name]].to_numpy()

    def scaled(values, train):
        return np.nan_to_num((values - np.nanmean(train)) / np.nanstd(train))

    def numbers(name):
        return scaled(grid(name), grid(name)[seen])

    def ids(name):
        vocabulary = sorted({cell for cell in grid(name)[seen].flat if isinstance(cell, str)})
        assert data.vocabularies[name] == [None, *vocabulary] and "new" not in vocabulary
        return np.array(
            [[vocabulary.index(cell) + 1 if cell in vocabulary else 0 for cell in row] for row in grid(name)]
        )

    def joined(*columns):
        return np.stack(np.broadcast_arrays(*columns), -1)

    time = weather.time.dt
    sales, area = grid("sales"), grid("area")[0]
    of_input = {
        "x": joined(numbers("sales"), time.hour.to_numpy()[:, None], time.day.to_numpy()[:, None]),
        "input_mask": joined(~np.isnan(sales)),
        "past": joined(numbers("visits"), numbers("heat")),
        "past_categories": joined(ids("sky")),
    }
    of_horizon = {"y": joined(np.nan_to_num(sales)), "mask": joined(~np.isnan(sales))}
    of_both = {
        "known": joined(numbers("price"), numbers("holiday")),
        "known_categories": joined(ids("offer")),
    }
    static = {"static": joined(scaled(area, area)), "static_categories": np.array([[1, 1], [2, 2], [2, 2]])}
    batch = whole(data)
    assert set(batch._fields) == {*of_input, *of_horizon, *of_both, *static}
    for row, origin in enumerate(data.origins):
        expected = {name: values[origin - lag : origin] for name, values in of_input.items()}
        expected |= {name: values[origin : origin + horizon] for name, values in of_horizon.items()}
        expected |= {name: values[origin - lag : origin + horizon] for name, values in of_both.items()}
        for name, values in (expected | static).items():
            assert getattr(batch, name)[row].shape == values.shape, name
            assert np.allclose(getattr(batch, name)[row], values, atol=1e-4), name
    assert data.covariates["known"] == ["price", "holiday"] and data.features == ["sales"]


@pytest.mark.parametrize("seed", range(6))
def test_changing_held_out_values_changes_no_training_batch(seed):
    long, weather, places = shop(np.random.default_rng(seed))
    data = opened(long, weather, places)
    border = data.timestamps[data.origins[data.validation_indices[0]]]
    long.loc[long.time >= border, ["sales", "visits", "price", "offer"]] = [1e6, 1e6, 1e6, "another"]
    long.loc[len(long) - 1, "holiday"] = 7  # so that the sensors no longer share it
    weather.loc[weather.time >= border, ["heat", "sky"]] = [1e6, "fog"]
    for before, after in zip(
        whole(data, "train"), whole(opened(long, weather, places), "train"), strict=True
    ):
        assert np.allclose(before, after, atol=1e-6)


def test_what_all_sensors_share_is_stored_once():
    data = opened(*shop(np.random.default_rng(0)))
    widths = {name: values.shape[1] for name, values in data._covariates.store.arrays.items()}
    assert (widths["holiday"], widths["heat"], widths["price"]) == (1, 1, 3)


def hourly(steps=24 * 12):
    return pd.DataFrame(
        {"load": np.arange(steps) % 17.0}, pd.date_range("2024-03-01", periods=steps, freq="h")
    )


def by_step(data, field):
    """The first column of a field, at the last input of each window."""
    return getattr(whole(data.preprocess(normalizer=None)), field)[:, data.lag - 1, 0, 0]


def test_a_coarser_table_holds_for_its_period_but_the_past_only_once_that_is_over():
    daily = pd.DataFrame({"date": pd.date_range("2024-02-28", periods=20), "level": np.arange(20.0) ** 2})
    steps = np.arange(24 * 12 - 1)
    assert np.array_equal(
        by_step(TrafficDataset(hourly(), 1, 1, known=daily), "known"), (steps // 24 + 2) ** 2
    )
    assert np.array_equal(
        by_step(TrafficDataset(hourly(), 1, 1, past=daily), "past"), ((steps + 1) // 24 + 1) ** 2
    )


def test_a_finer_table_and_a_resampled_series_are_averaged():
    rng = np.random.default_rng(0)
    fine = pd.DataFrame(
        {"wind": rng.normal(size=24 * 12 * 4)}, pd.date_range("2024-03-01", periods=24 * 12 * 4, freq="15min")
    )
    expected = fine.wind.resample("h").mean()[:-1]
    assert np.allclose(by_step(TrafficDataset(hourly(), 1, 1, past=fine), "past"), expected, atol=1e-6)
    own = fine.assign(load=rng.normal(size=len(fine)))
    assert np.allclose(
        by_step(TrafficDataset(own, 1, 1, past="wind", resample="h"), "past"), expected, atol=1e-6
    )


def test_a_list_of_holidays_marks_only_their_days():
    holidays = pd.DataFrame({"date": ["2024-03-02", "2024-03-05", "2024-03-08"], "feast": ["a", "b", "a"]})
    ids = by_step(TrafficDataset(hourly(), 1, 1, known=holidays), "known_categories")
    assert ids[::24].tolist() == [0, 1, 0, 0, 2, 0, 0, 1, 0, 0, 0, 0]
    with pytest.raises(DataError, match="only 25% of the steps"):
        TrafficDataset(hourly(), known=holidays.assign(feast=1))


def test_a_table_with_a_column_for_each_sensor_is_one_covariate(tmp_path):
    readings = hourly().assign(gas=1.5)
    (readings[["gas", "load"]] * 2).to_csv(tmp_path / "plan.csv")
    data = TrafficDataset(readings, 2, 1, known=tmp_path / "plan.csv").preprocess(normalizer=None)
    batch = whole(data)
    assert data.covariates == {"known": ["plan"]} and np.array_equal(batch.known[:, :2], batch.x * 2)


def test_latest_takes_what_is_known_of_the_horizon():
    table = hourly().assign(price=np.arange(24 * 12) % 5.0)
    with pytest.raises(DataError, match="'price' has no value"):
        TrafficDataset(table, 4, 3, known="price").latest()
    from_another = TrafficDataset(table[["load"]][:-3], 4, 3, known=table[["price"]])
    table.iloc[-3:, 0] = np.nan
    for data in (from_another, TrafficDataset(table, 4, 3, known="price")):
        batch = data.preprocess(normalizer=None).latest()
        assert np.array_equal(batch.known[0, :, 0, 0], table.price[-7:]) and np.array_equal(
            batch.times, table.index[-3:]
        )


def test_new_data_gets_the_saved_order_and_vocabularies(tmp_path):
    long, weather, places = shop(np.random.default_rng(0))
    data = opened(long, weather, places)
    data.save_state(tmp_path / "state")
    recent = long[-60:].sort_values(["time", "sensor"], ascending=[True, False])
    new = opened(recent, weather, places).load_state(tmp_path / "state", split=False)
    for saved, own in zip(whole(data), whole(new), strict=True):
        assert np.array_equal(saved[-1], own[-1])
    with pytest.raises(DataError, match="covariates differ"):
        TrafficDataset(long, 5, 3, value_columns="sales").load_state(tmp_path / "state", split=False)


def test_covariates_that_do_not_fit_are_refused():
    long, weather, places = shop(np.random.default_rng(0))
    for options, message in [
        ({"known": "cost"}, "no column 'cost'"),
        ({"known": "price", "past": "Price"}, "twice"),
        ({"known": "price", "value_columns": "price"}, "at once"),
        ({"static": "price"}, "not static"),
        ({"static": places[:3]}, "no row for the sensors 's2'"),
        ({"static": places.drop(columns="code")}, "sensors' ids"),
        ({"past": weather.drop(columns="time")}, "no times"),
        ({"past": weather.assign(time=weather.time + pd.Timedelta(days=99))}, "no row for any time"),
        ({"past": weather.assign(time=weather.time.dt.tz_localize("Asia/Tokyo"))}, "time zone"),
        ({"past": weather, "known": weather}, "Two covariates"),
        ({"past": weather, "categories": "hail"}, "categories= names 'hail'"),
        ({"past": np.zeros(120)}, "not valid"),
    ]:
        with pytest.raises(ValueError, match=message):
            TrafficDataset(long, **options)


def test_the_shared_suite_passes(framework):
    check_dataset(opened(*shop(np.random.default_rng(0))), framework)


def daily(start="2019-01-01", end="2021-12-31", name="load"):
    days = pd.date_range(start, end)
    return pd.DataFrame({name: np.random.default_rng(0).normal(size=len(days))}, days)


@pytest.mark.parametrize("step", ["MS", "ME", "QE", "QS"])
def test_months_may_be_dated_by_their_last_day(step):
    rain = daily(name="rain")
    means = rain.resample(step).mean()
    assert np.allclose(by_step(TrafficDataset(means, 1, 1, past=rain), "past"), means.rain[:-1], atol=1e-6)
    expected = rain.rain.resample(step).transform("mean")[:-1]
    assert np.allclose(by_step(TrafficDataset(daily(), 1, 1, known=means), "known"), expected, atol=1e-6)


def test_weeks_take_no_finer_table_as_they_may_be_dated_either_way():
    weekly = daily().resample("W").mean()
    with pytest.raises(DataError, match="first day or their last"):
        TrafficDataset(weekly, past=daily(name="rain"))
    assert np.allclose(by_step(TrafficDataset(weekly, 1, 1, past=weekly * 2), "past"), weekly.load[:-1] * 2)
    with_a_gap = weekly.assign(mood=np.where(weekly.load > 0, "up", "down")).drop(weekly.index[50])
    batch = whole(TrafficDataset(with_a_gap, past="mood").preprocess(normalizer=None))
    assert np.array_equal(batch.past_categories == 2, batch.x > 0)


@pytest.mark.parametrize(
    ("dates", "names"),
    [
        (["2020-04-12", "2020-04-19", "2020-04-26", "2020-11-29", "2020-12-06"], list("ababa")),
        (["2019-01-01", "2020-01-01", "2021-01-01"], "new year"),
        (["2019-12-31", "2020-12-31"], "eve"),
    ],
)
def test_evenly_spaced_holidays_are_no_periods(dates, names):
    data = TrafficDataset(daily(), 1, 1, known=pd.DataFrame({"date": dates, "name": names}))
    assert daily().index[:-1][by_step(data, "known_categories") > 0].strftime("%F").tolist() == dates


@pytest.mark.parametrize(
    ("options", "lowest"), [({}, 3), ({"missing_value": -999}, 3), ({"missing_value": None}, -999)]
)
def test_a_marker_in_a_covariate_is_no_value(options, lowest):
    table = hourly().assign(wind=np.arange(24 * 12) % 5 + 3.0)
    table.iloc[[5, 50], 1] = -999
    assert by_step(TrafficDataset(table, 1, 1, past="wind", **options), "past").min() == lowest


def test_the_saved_state_says_which_columns_are_categories(tmp_path):
    table = hourly().assign(closed="0", event=None)
    table.iloc[[5, 50], 1:] = ["a", "fair"]
    table.to_csv(tmp_path / "all.csv")
    table[-20:].to_csv(tmp_path / "recent.csv")
    options = {"lag": 2, "horizon": 1, "past": ["closed", "event"]}
    data = TrafficDataset(tmp_path / "all.csv", **options, categories="closed")
    assert data.vocabularies == {"closed": [None, "0", "a"], "event": [None, "fair"]}
    data.save_state(tmp_path / "state")
    new = TrafficDataset(tmp_path / "recent.csv", **options).load_state(tmp_path / "state", split=False)
    assert pickle.loads(pickle.dumps(new)).latest().past_categories[0, -1, 0].tolist() == [1, 0]


def test_no_sensor_is_filled_in_whole():
    long, weather, _ = shop(np.random.default_rng(0))
    sales, prices = long[["time", "sensor", "sales"]][:-9], long[["time", "sensor", "holiday"]]
    with pytest.raises(DataError, match="some or all sensors"):
        TrafficDataset(sales, 5, 3, known=prices[:-1]).latest()
    for table, message in [
        (prices[prices.sensor != "s2"], "no row for the sensors 's2'"),
        (prices.pivot(index="time", columns="sensor", values="holiday")[["s1", "s3"]], "not for 's2'"),
        (weather.assign(sky=["Sun", *weather.sky[1:]]), "one spelling"),
    ]:
        with pytest.raises(DataError, match=message):
            TrafficDataset(sales, known=table)
