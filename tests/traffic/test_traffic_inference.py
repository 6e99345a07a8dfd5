"""What a series takes from a table's columns, from a file's name and from its missing value."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from unidata import DataError, TrafficDataset, load_dataset, read_adjacency

HOURS = pd.date_range("2024-03-01", periods=48, freq="h", unit="ns")
READINGS = np.random.default_rng(0).integers(2, 90, (48, 2))
WIDE = pd.DataFrame({"time": HOURS, "north": READINGS[:, 0], "NO": READINGS[:, 1]})


@pytest.mark.parametrize("form", ["csv", "fixed", "table", "parquet"])
@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        ("instant", np.arange(101, 149), "columns that count or name the rows"),
        ("row", np.arange(48) * 3, "columns that count or name the rows"),
        ("STAID", np.full(48, 162), "columns that count or name the rows"),
        ("Bureau station number", np.full(48, 86338), "columns that count or name the rows"),
        ("closed", HOURS.asi8 // 10**6 + 3_599_999, "further columns about the time"),
        ("decimal", 2024.1639 + np.arange(48) / 8784, "further columns about the time"),
        ("Q_north", [0, 0, 9] * 16, "quality flags of other columns"),
        ("north_ATTRIBUTES", list(range(24)) * 2, "quality flags of other columns"),
        ("SOUID", [906260] * 40 + [100522] * 8, "columns that count or name the rows"),
        ("Qnorth", [1, 1, 9] * 16, "quality flags of other columns"),
        ("north_flag", [0, 1] * 24, "quality flags of other columns"),
        ("year", HOURS.year, "further columns about the time"),
        ("until", HOURS + pd.Timedelta("1h"), "further columns about the time"),
        ("wind", ["NW", "calm"] * 24, "columns of text"),
    ],
)
def test_what_is_no_reading_is_left_out_and_shown(tmp_path, form, name, cells, why):
    frame = pd.concat([pd.DataFrame({name: cells}), WIDE], axis=1)
    path = tmp_path / f"t.{form if form in ('csv', 'parquet') else 'h5'}"
    frame.to_hdf(path, key="t", format=form) if path.suffix == ".h5" else getattr(frame, f"to_{form}")(
        path, index=False
    )
    for data in (TrafficDataset(path), TrafficDataset(path)):  # the second comes from the cache
        assert np.array_equal(data.values[..., 0], READINGS) and np.array_equal(data.timestamps, HOURS)
        assert data.info["left out"] == {why: {"count": 1, "examples": [name]}}


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (WIDE.assign(south="65 km/h"), "'65 km/h' in the column 'south' is not a number"),
        (WIDE.assign(south=["off", "off", "off", "7"] * 12), "'off' in the column 'south'"),
        (
            WIDE.assign(time=["a", "b"] * 24).rename(columns={"time": "road"}),
            "has no times, and text such as 'a'",
        ),
        (WIDE.set_index(HOURS.strftime("%Y-%m-%d %H:%M")).drop(columns="time").T, "Transpose it"),
    ],
)
def test_what_looks_like_data_is_never_left_out(frame, message):
    with pytest.raises(DataError, match=message):
        TrafficDataset(frame)


def test_the_sensor_column_is_the_one_that_parts_equal_times():
    rows = WIDE.melt("time", var_name="road", value_name="cars")
    data = TrafficDataset(rows)
    assert data.sensors == ["north", "NO"] and np.array_equal(data.values[..., 0], READINGS)
    with pytest.raises(DataError, match=r"sensor_column='road'.*sensor_column='code'"):
        TrafficDataset(rows.assign(code=[7] * 48 + [9] * 48))


@pytest.mark.parametrize("form", ["fixed", "table"])
@pytest.mark.parametrize(
    "index", [HOURS.as_unit("s").asi8, HOURS.to_period(), HOURS.strftime("%d.%m.%Y %H:%M")]
)
def test_hdf5_keeps_the_times_of_any_index(tmp_path, form, index):
    pd.DataFrame(READINGS * 1.0, index).to_hdf(tmp_path / "t.h5", key="t", format=form)
    assert np.array_equal(TrafficDataset(tmp_path / "t.h5").timestamps, HOURS)


def test_a_partitioned_folder_is_a_long_table(tmp_path):
    WIDE.melt("time", var_name="sensor").to_parquet(tmp_path / "t", partition_cols=["sensor"])
    assert np.array_equal(load_dataset(tmp_path / "t", sensors=["north", "NO"]).values[..., 0], READINGS)


def test_one_column_has_a_step_for_each_line(tmp_path):
    lines = ["65", *(f"{60 + number / 4}" for number in range(31))]
    lines[9] = ""
    (tmp_path / "t.csv").write_text("\n".join(lines) + "\n")
    expected = [float(line or "nan") for line in lines]
    assert np.array_equal(TrafficDataset(tmp_path / "t.csv").values.ravel(), expected, equal_nan=True)
    (tmp_path / "t.csv").write_text("speed\n" + "64,5\n" * 30)
    with pytest.raises(DataError, match="several numbers") as caught:
        TrafficDataset(tmp_path / "t.csv")
    assert (TrafficDataset(tmp_path / "t.csv", **caught.value.choices[1]).values == 64.5).all()


def test_sensors_with_their_own_clocks_take_little_memory():
    rng = np.random.default_rng(0)
    seconds = np.arange(200)[:, None] * 1000 + np.arange(900)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta(seconds.ravel(), "s")
    rows = pd.DataFrame(
        {"time": times, "sensor": np.tile(np.arange(900), 200), "v": rng.random(seconds.size)}
    )
    with pytest.raises(DataError, match="resample='1000s'"):
        TrafficDataset(rows)
    tracemalloc.start()
    data = TrafficDataset(rows, resample="1h")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    expected = rows.pivot_table("v", rows.time.dt.floor("1h"), "sensor")
    assert peak < 100e6 and np.array_equal(data.timestamps, expected.index)
    assert np.allclose(data.values[..., 0], expected, equal_nan=True)


def test_real_beijing_has_its_time_in_four_columns(real_data):
    path = real_data / "traffic/beijing_pm25/pollution.csv"
    data, frame = load_dataset(path), pd.read_csv(path)
    assert data.sensors == ["pm2.5", "DEWP", "TEMP", "PRES", "Iws", "Is", "Ir"]
    assert np.array_equal(data.timestamps, pd.to_datetime(frame[["year", "month", "day", "hour"]]))
    assert np.allclose(data.values[..., 0], frame[data.sensors], equal_nan=True)


@pytest.mark.parametrize("options", [{"header": True}, {"time_column": "t"}, {"key": "a"}])
def test_a_tables_option_does_not_apply_to_an_array(options):
    with pytest.raises(ValueError, match="not apply to an array"):
        TrafficDataset(READINGS, **options)


def test_a_preset_needs_its_name_and_its_shape(tmp_path):
    path = tmp_path / "PEMS08.npy"
    np.save(path, np.ones((17856, 170), np.uint8))
    assert TrafficDataset(path).info["preset"] == "PEMS08"
    np.save(path, np.ones((100, 170), np.uint8))
    with pytest.raises(DataError, match="100 steps instead of 17856") as caught:
        TrafficDataset(path)
    assert [TrafficDataset(path, **choice).missing_value for choice in caught.value.choices] == [0, None]
    np.save(path, np.ones((100, 5), np.uint8))
    data = TrafficDataset(path)
    assert (data.missing_value, data.timestamps, data.is_split) == (None, None, False)
    assert "PEMS08" in str(data.info["left out"])


FLOW = np.where(READINGS < 20, 0, READINGS)
HOLIDAY = np.stack([np.arange(48) // 10 % 2] * 2, axis=1)
HOUR = np.stack([HOURS.hour] * 2, axis=1)
RAIN = np.where(READINGS < 60, 0, READINGS)


@pytest.mark.parametrize(
    ("other", "options"),
    [
        (HOLIDAY, {"missing_value": 0}),
        (HOUR, {"missing_value": 0}),
        (RAIN, {"missing_value": {0: 0}}),
        (RAIN, {"preset": "METR-LA"}),
    ],
)
def test_the_missing_value_belongs_to_the_readings(tmp_path, other, options):
    values = np.stack([FLOW, other], axis=2)
    data = TrafficDataset(values, 1, 1, **options).preprocess(normalizer=None, mask=True, targets=[1, 0])
    data.save_state(tmp_path / "state.json")
    for opened in (data, TrafficDataset(values, 1, 1).load_state(tmp_path / "state.json", split=False)):
        x, _, mask = opened.get_batch()
        assert np.array_equal(x[:, 0, :, 1], other[:-1]) and (x[..., 0] > 0).all()
        assert mask[..., 0].all() and np.array_equal(mask[:, 0, :, 1], FLOW[1:] > 0)


def test_a_missing_value_by_name_follows_its_feature(tmp_path):
    rows = pd.DataFrame({"time": HOURS, "sensor": "a", "flow": FLOW[:, 0], "rain": RAIN[:, 0]})
    data = TrafficDataset(rows, 1, 1, missing_value={"flow": 0}, resample="2h").preprocess(mask=True)
    data.save_state(tmp_path / "state.json")
    new = TrafficDataset(rows, 1, 1, value_columns=["rain", "flow"], resample="2h")
    new.load_state(tmp_path / "state.json", split=False)
    assert new.missing_value == {"flow": 0} and np.array_equal(new.values, data.values)
    assert np.allclose(data.values[:, 0, 1], RAIN[:, 0].reshape(-1, 2).mean(1))
    with pytest.raises(ValueError, match="names 'speed'"):
        TrafficDataset(rows, missing_value={"speed": 0})


def test_a_flag_among_the_columns_of_a_wide_table_is_a_doubt():
    with pytest.raises(DataError, match="only 0 and 1 in the columns 'holiday'") as caught:
        TrafficDataset(WIDE.assign(holiday=HOLIDAY[:, 0]), missing_value=0)
    assert caught.value.choices[0] == {"value_columns": ["north", "NO"]}


def test_a_matrix_without_ids_needs_an_order_beside_a_long_table(tmp_path):
    np.save(tmp_path / "graph.npy", np.diag([8.0, 9, 10]))
    rows = pd.DataFrame([(t, s, 1.0) for t in HOURS for s in (8, 9, 10)], columns=["time", "sensor", "v"])
    assert TrafficDataset(rows).adjacency(tmp_path / "graph.npy").diagonal().tolist() == [8, 9, 10]
    data = TrafficDataset(rows[1:])
    with pytest.raises(DataError, match="sensors="):
        data.adjacency(tmp_path / "graph.npy")
    assert data.adjacency(tmp_path / "graph.npy", [8, 9, 10]).diagonal().tolist() == list(
        map(int, data.sensors)
    )


def test_graphs_in_further_forms(tmp_path):
    (tmp_path / "a.rel").write_text("rel_id,type,origin_id,destination_id,cost\n0,geo,b,a,12.5\n")
    pd.DataFrame([[12.5, 0], [0, 0]], pd.Index(["b", "a"], name="id"), ["a", "b"]).to_excel(
        tmp_path / "a.xlsx"
    )
    for name in ("a.rel", "a.xlsx"):
        assert read_adjacency(tmp_path / name, ["a", "b"], weights="distance").tolist() == [[0, 0], [12.5, 0]]


def test_a_gaussian_graph_needs_little_more_than_itself(tmp_path):
    lengths = np.random.default_rng(0).uniform(1, 9, (1000, 1000)).astype(np.float32)
    np.save(tmp_path / "a.npy", lengths)
    tracemalloc.start()
    graph = read_adjacency(tmp_path / "a.npy", weights="gaussian", threshold=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * graph.nbytes and np.allclose(
        graph, np.exp(-((lengths / lengths.std()) ** 2)), atol=1e-6
    )


def test_a_sensor_in_two_spellings_is_not_two_sensors():
    rows = WIDE.melt("time", var_name="sensor")
    assert TrafficDataset(rows.replace("NO", "North")).sensors == ["north", "North"]
    rows.loc[5, "sensor"] = "North"
    with pytest.raises(DataError, match="row 5 spells the sensor 'north' as 'North'"):
        TrafficDataset(rows)


def test_a_file_for_each_sensor_with_counters_and_a_second_id():
    parts = [
        pd.DataFrame(
            {"No": np.arange(48), "time": HOURS, "station": name, "code": code, "cars": READINGS[:, place]}
        )
        for place, (name, code) in enumerate([("north", 61757), ("south", 61754)])
    ]
    wide = [WIDE[["time", "north"]], WIDE[["time", "NO"]][1:]]
    expected = READINGS.astype(float)
    assert np.array_equal(TrafficDataset(pd.concat(parts)).values, expected[..., None])
    expected[0, 1] = np.nan
    for source in ([parts[0].drop(columns="code"), parts[1][1:].drop(columns="code")], wide):
        assert np.array_equal(TrafficDataset(source).values, expected[..., None], equal_nan=True)
    with pytest.raises(DataError, match="mostly the same period"):
        TrafficDataset([WIDE, WIDE])


@pytest.mark.filterwarnings("error:The series repeats")
def test_a_long_table_keeps_the_hour_that_comes_twice():
    local = pd.date_range("2023-11-04", periods=60, freq="h", tz="US/Eastern").tz_localize(None)
    wide = pd.DataFrame({"time": local, "a": np.arange(60) % 7, "b": np.arange(60) % 9})
    data = TrafficDataset(wide.melt("time", var_name="sensor"))
    assert np.array_equal(data.values[..., 0], wide[["a", "b"]]) and np.array_equal(data.timestamps, local)


def test_numbered_series_without_times_are_not_one_series():
    engines = pd.DataFrame(
        {"unit": np.repeat([1, 2], 48), "cycle": np.tile(np.arange(48), 2), "v": READINGS.T.ravel()}
    )
    with pytest.raises(DataError, match="seems to number 2 series") as caught:
        TrafficDataset(engines)
    assert np.array_equal(TrafficDataset(engines, **caught.value.choices[0]).values[..., 0], READINGS)


@pytest.mark.parametrize(
    ("lowest", "marker"), [([-999, -999], -999), ([-999, -700], None), ([-998, -998], None)]
)
def test_a_usual_marker_far_below_the_readings_is_missing(lowest, marker):
    frame = WIDE.assign(north=[*lowest, *READINGS[2:, 0]])
    assert (
        TrafficDataset(frame).missing_value
        == marker
        == TrafficDataset(frame).info["inferred"].get("missing value")
    )
    assert TrafficDataset(frame, missing_value=None).missing_value is None


def test_a_column_that_repeats_the_calendar_is_no_reading():
    data = TrafficDataset(WIDE.assign(Mdate=HOURS.day, Stunde=HOURS.hour + 1))
    assert data.sensors == ["north", "NO"]
    assert data.info["left out"]["further columns about the time"]["examples"] == ["Mdate", "Stunde"]


def test_rows_that_come_twice_are_shown_and_resample_joins_them():
    twice = pd.concat([WIDE, WIDE[40:]], ignore_index=True)
    with pytest.warns(UserWarning, match="repeats the times '2024-03-02T16:00:00'.*resample="):
        data = TrafficDataset(twice)
    assert [entry["count"] for entry in data.info["left out"].values()] == [8]
    assert np.array_equal(TrafficDataset(twice, resample="1h").values[..., 0], READINGS)


@pytest.mark.parametrize("heading", ["STN", "site_no", "Station Number"])
def test_a_lone_stations_number_is_no_reading(heading):
    data = TrafficDataset(WIDE.assign(**{heading: 260}))
    assert (data.sensors, data.features) == (["260"], ["north", "NO"])


def test_nines_far_above_the_readings_are_missing():
    gaps = np.arange(48) % 9 == 0
    frame = WIDE.assign(north=np.where(gaps, 999.9, READINGS[:, 0]), rain=np.where(gaps, 99.99, 0.5))
    assert TrafficDataset(frame.assign(station="a")).missing_value == {"north": 999.9, "rain": 99.99}
    assert TrafficDataset(frame, value_columns=["north", "NO"]).missing_value == 999.9
    with pytest.raises(DataError, match="one missing value"):
        TrafficDataset(frame)
    assert TrafficDataset(WIDE.assign(north=np.where(gaps, 99.9, READINGS[:, 0]))).missing_value is None


@pytest.mark.parametrize(("readings", "marker"), [(2.5, 99), (355, 999), (99, 99)])
def test_a_buoys_markers_may_fill_most_of_a_column(readings, marker):
    column = np.where(np.arange(48) % 6 == 0, readings, marker)
    assert TrafficDataset(WIDE.assign(north=column), value_columns="north").missing_value == marker


def test_a_quality_level_of_the_row_is_no_sensor():
    assert TrafficDataset(WIDE.assign(QN_9=np.arange(48) % 3)).sensors == TrafficDataset(WIDE).sensors


@pytest.mark.parametrize("other", [999.9, -9999])
def test_one_marker_does_not_hide_another(other):
    gaps = np.arange(48) % 9 == 0
    frame = WIDE.assign(north=np.where(gaps, -999, READINGS[:, 0]), NO=np.where(gaps, other, READINGS[:, 1]))
    assert TrafficDataset(frame.assign(station="a")).missing_value == {"north": -999, "NO": other}
    with pytest.raises(DataError, match="one missing value"):
        TrafficDataset(frame)


@pytest.mark.parametrize("parts", [range(1, 49), [f"{hour:02}00 UTC" for hour in range(24)]])
def test_parts_of_a_day_are_not_taken_for_sensors(parts):
    frame = pd.DataFrame(
        itertools.product(pd.date_range("2024-03-01", periods=30), parts), columns=["date", "sp"]
    )
    frame["load"] = np.random.default_rng(0).random(len(frame))
    with pytest.raises(DataError, match="times of day or sensors") as caught:
        TrafficDataset(frame)
    assert TrafficDataset(frame, **caught.value.choices[0]).values.shape == (30, len(parts), 1)


def test_fixed_coordinates_are_no_readings():
    assert TrafficDataset(WIDE.assign(LATITUDE=40.7, Elevation=3.0)).sensors == TrafficDataset(WIDE).sensors
    assert "lat" in TrafficDataset(WIDE.assign(lat=READINGS[:, 0])).sensors


def test_files_of_one_period_are_no_sequence_even_if_their_times_differ():
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=48, freq="h"), "value": READINGS[:, 0]})
    with pytest.raises(DataError, match="same period"):
        TrafficDataset([frame, frame.assign(time=frame["time"] + pd.Timedelta("7min"))], resample="2h")


@pytest.mark.parametrize("independent", [False, True])
def test_an_id_of_several_columns(tmp_path, independent):
    sales = pd.MultiIndex.from_product([[1, 2], [1, 11], HOURS], names=["Store", "Dept", "Date"]).to_frame()
    sales["Sales"] = np.arange(len(sales)) + 0.5
    sales.to_csv(tmp_path / "train.csv", index=False)
    with pytest.raises(DataError, match="give a list"):
        TrafficDataset(tmp_path / "train.csv")
    data = TrafficDataset(
        tmp_path / "train.csv",
        2,
        1,
        sensor_column=["Store", "Dept"],
        static=["Store"],
        independent=independent,
    )
    assert data.sensors == ["1/1", "1/11", "2/1", "2/11"]
    targets = np.concatenate([batch.y.ravel() for batch in data.data_loader])
    assert sorted(targets) == sales.Sales[sales.Date > HOURS[1]].tolist()


def test_small_negative_markers_are_a_doubt():
    frame = pd.DataFrame({"time": HOURS, "days": READINGS[:, 0], "sdev": READINGS[:, 1] / 100, "sign": 1})
    frame.loc[40, ["days", "sdev"]] = 0
    frame.loc[:9, ["days", "sdev", "sign"]] = -1, -9.99, -1
    with pytest.raises(DataError, match="otherwise positive") as doubt:
        TrafficDataset(frame)
    assert doubt.value.choices[0] == {"missing_value": {"days": -1, "sdev": -9.99}}
    batch = TrafficDataset(frame, 1, 1, **doubt.value.choices[0]).preprocess(mask=True).get_batch()
    assert batch.mask[[0, 20]].reshape(2, 3).tolist() == [[False, False, True], [True, True, True]]


def test_a_column_for_each_month_is_not_taken_for_twelve_sensors():
    months = pd.date_range("2000", periods=12, freq="MS").strftime("%b")
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 12)), columns=months).assign(
        Year=range(1980, 2010)
    )
    with pytest.raises(DataError, match="a row for each month") as doubt:
        TrafficDataset(frame, 2, 1)
    assert TrafficDataset(frame, 2, 1, **doubt.value.choices[0]).sensors == list(months)


def test_numeric_dates_without_a_heading_may_fall_but_not_give_way_to_years(tmp_path):
    months = pd.date_range("2020", periods=36, freq="MS")
    rows = [f"{month:%Y%m},{number**2},{number % 5}.5" for number, month in enumerate(months)]

    def opened(*lines):
        (tmp_path / "factors.csv").write_text("\n".join([",market,size", *lines]))
        return TrafficDataset(tmp_path / "factors.csv", 2, 1, cache=False)

    newest_first = opened(*reversed(rows))
    assert np.array_equal(newest_first.timestamps, months)
    assert newest_first.values[:3, 0, 0].tolist() == [0, 1, 4]
    with pytest.raises(DataError, match="line 38: 2020 is no date"):
        opened(*rows, "2020,7,1.5", "2021,8,2.5")


def test_the_end_of_each_period_and_a_fixed_place_are_no_sensors():
    starts = pd.date_range("2023-12-31", periods=48, freq="h")
    spelled = {
        name: times.strftime("%Y%m%d%H%M").astype(int)
        for name, times in [("timestamp", starts), ("until", starts + pd.Timedelta("1h"))]
    }
    frame = pd.DataFrame({**spelled, "Longitude (x)": -75.7, "heat": READINGS[:, 0]})
    assert TrafficDataset(frame, 2, 1).sensors == ["heat"]


def test_fixed_codes_are_no_features_but_a_stuck_reading_is():
    frame = pd.DataFrame({"version": 2.6, "time": HOURS.repeat(3), "sensor": list("abc") * 48})
    frame["State Code"] = [1, 1, 4] * 48
    frame["Method Code"] = 47
    frame["fips_code"] = [1001, np.nan, 1003] * 48
    frame["Hour Number"] = (HOURS.hour.repeat(3) + 5) % 24
    data = TrafficDataset(frame.assign(ozone=np.random.default_rng(0).random(144), price=2.5))
    assert data.features == ["ozone", "price"]
    assert data.info["left out"]["columns that never change"]["examples"] == ["version", "Method Code"]


@pytest.mark.parametrize(("into_month", "digits"), [(0.5, 4), (0, 3), (0, 2)])
def test_decimal_years_without_a_heading_are_months(tmp_path, into_month, digits):
    months = np.delete(np.arange(48), 30)
    lines = [f"{1980 + (month + into_month) / 12:.{digits}f};{READINGS[month, 0]}\n" for month in months]
    (tmp_path / "level.txt").write_text("".join(lines))
    data = TrafficDataset(tmp_path / "level.txt")
    np.testing.assert_array_equal(data.timestamps, pd.date_range("1980", periods=48, freq="MS")[months])
    assert data.values.ravel().tolist() == READINGS[months, 0].tolist()


def test_a_second_marker_is_asked_about_without_losing_the_first(tmp_path):
    frame = WIDE.astype({"north": float, "NO": float})
    frame.loc[3:5, "north"] = -9999
    frame.loc[7:8, "NO"] = -99
    with pytest.raises(DataError, match="otherwise positive 'NO'") as error:
        TrafficDataset(frame)
    markers = [TrafficDataset(frame, **choice).info["missing_value"] for choice in error.value.choices]
    assert markers == [{"north": -9999, "NO": -99}, -9999]
    frame.to_csv(tmp_path / "bare.csv", header=False, index=False)
    with pytest.raises(DataError, match="has no headings"):
        TrafficDataset(tmp_path / "bare.csv")


@pytest.mark.parametrize(
    ("freq", "names", "part"),
    [
        ("D", [f"h{hour}" for hour in range(1, 25)], "time of day"),
        ("D", [f"kw {half // 2}.{half % 2 * 3}0" for half in range(48)], "time of day"),
        ("YS", [f"p{month}" for month in range(1, 13)], "month"),
        ("MS", [f"VALUE{day}" for day in range(1, 32)], "day"),
    ],
)
def test_a_part_of_the_time_across_the_columns_is_asked_about(freq, names, part):
    frame = pd.DataFrame(np.random.default_rng(0).random((30, len(names))), columns=names)
    with pytest.raises(DataError, match=f"a column for each {part},") as error:
        TrafficDataset(frame.assign(date=pd.date_range("1990", periods=30, freq=freq)))
    assert error.value.choices == [{"value_columns": names}]
    assert TrafficDataset(frame.assign(date=HOURS[:30])).sensors == names


def test_a_letter_before_a_period_s_number_is_never_a_unit_of_time():
    months = pd.date_range("1997", periods=48, freq="MS")
    frame = pd.DataFrame({"year": months.year, "period": months.strftime("M%m"), "value": READINGS[:, 0]})
    np.testing.assert_array_equal(TrafficDataset(frame, time_column=["year", "period"]).timestamps, months)
    joined = pd.DataFrame({"when": months.strftime("%YM%m"), "value": READINGS[:, 0]})
    np.testing.assert_array_equal(TrafficDataset(joined).timestamps, months)
    for period in ("M13", "S01"):
        with pytest.raises(DataError, match="is not a date and time"):
            TrafficDataset(frame.replace("M12", period), time_column=["year", "period"])


@pytest.mark.parametrize("header", ["# date time level", "<DATE> <TIME> level"])
def test_marks_around_the_headings_do_not_count(tmp_path, header):
    lines = [f"{hour:%Y%m%d %H:%M} {level}" for hour, level in zip(HOURS, READINGS[:, 0], strict=True)]
    (tmp_path / "t.txt").write_text("\n".join([header, *lines]))
    data = TrafficDataset(tmp_path / "t.txt")
    assert data.sensors == ["level"]
    np.testing.assert_array_equal(data.timestamps, HOURS)


def test_a_second_id_that_some_sensors_lack_and_the_step_of_the_day_are_no_features():
    times = pd.date_range("2024", periods=200, freq="15min").repeat(3)
    frame = pd.DataFrame({"time": times, "sensor": list("abc") * 200, "fips": [6059, np.nan, 6061] * 200})
    frame["slot"] = times.hour * 4 + times.minute // 15
    assert TrafficDataset(frame.assign(cases=np.random.default_rng(0).random(600))).features == ["cases"]


@pytest.mark.parametrize("first", [0, 1])
def test_melted_times_of_day_end_with_their_last_column(first):
    clocks = [f"{hour % 24}:00" for hour in range(first, first + 24)]
    days = pd.DataFrame(np.arange(96).reshape(4, 24) ** 2.0, columns=clocks)
    melted = days.assign(date=pd.date_range("2024", periods=4).strftime("%Y-%m-%d")).melt("date")
    data = TrafficDataset(melted)
    np.testing.assert_array_equal(data.values.ravel(), days.to_numpy().ravel())
    assert data.timestamps[0] == np.datetime64(f"2024-01-01T0{first}:00")


def test_a_year_and_its_day_are_one_time():
    days = pd.date_range("2021", "2022-12-31")
    frame = pd.DataFrame({"year": days.year, "yday": days.day_of_year, "rain": np.arange(730) % 7 / 2})
    np.testing.assert_array_equal(TrafficDataset(frame).timestamps, days)


def test_months_as_columns_are_asked_about_beside_their_totals():
    names = [*pd.date_range("2024", periods=12, freq="MS").strftime("%b"), "Jan-Feb", "ANNUAL"]
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 14)), columns=names)
    with pytest.raises(DataError, match="a column for each month"):
        TrafficDataset(frame.assign(year=range(1990, 2020)))


def test_a_clock_that_runs_a_little_late_is_resampled_to_its_nominal_step():
    frame = WIDE.assign(time=HOURS + pd.to_timedelta(np.arange(48) * 9, "s"))
    np.testing.assert_array_equal(TrafficDataset(frame, resample="1h").timestamps, HOURS)
