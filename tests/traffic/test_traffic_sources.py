import os
import pickle
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

import unidata
from unidata import Cache, TrafficDataset
from unidata_traffic import step
from unidata_traffic.opening import converting

TIMES = pd.date_range("2012-03-01 22:00", periods=60, freq="5min")
VALUES = np.random.default_rng(0).uniform(900, 1500, (60, 3)).round(2)
IDS = ["773869", "767541", "717447"]
FRAME = pd.DataFrame(VALUES, TIMES, IDS)
pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")


def assert_is_the_frame(data, timed=True):
    assert np.array_equal(data.values[..., 0], VALUES.astype(np.float32)) and data.sensors == IDS
    assert np.array_equal(data.timestamps, TIMES) if timed else data.timestamps is None


def old_hdf(path):
    """As pandas wrote it under Python 2: nanoseconds, and attributes in bytes."""
    with h5py.File(path, "w") as file:
        group = file.create_group("df")
        group.attrs.update(pandas_type=np.bytes_("frame"), nblocks=1)
        group["axis0"] = group["block0_items"] = np.array(IDS, "S")
        group["axis1"], group["block0_values"] = TIMES.as_unit("ns").asi8, VALUES
        group["axis1"].attrs["kind"] = np.bytes_("datetime64")


def long_form():
    return FRAME.rename_axis("time").reset_index().melt("time", var_name="sensor_id", value_name="speed")


def dated(spelling, **options):
    return lambda path: FRAME.to_csv(path, date_format=spelling, **options)


WRITERS = {
    "old.h5": old_hdf,
    "fixed.h5": lambda path: FRAME.to_hdf(path, key="speed"),
    "blocks.h5": lambda path: FRAME.astype({IDS[1]: "float32"}).to_hdf(path, key="t"),
    "zoned.h5": lambda path: FRAME.tz_localize("US/Pacific").to_hdf(path, key="t"),
    "table.h5": lambda path: FRAME.tz_localize("Asia/Tokyo").to_hdf(path, key="t", format="table"),
    "wide.parquet": FRAME.to_parquet,
    "long.parquet": lambda path: long_form().to_parquet(path),
    "long.csv": lambda path: long_form().to_csv(path),
    "wide.csv": FRAME.to_csv,
    "newest first.csv": FRAME[::-1].to_csv,
    "zoned.csv": FRAME.tz_localize("US/Pacific").to_csv,
    "german.csv": dated("%d.%m.%Y %H:%M", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
    "american.csv": dated("%m/%d/%Y %I:%M %p", index_label="Date"),
    "british.tsv": dated("%d/%m/%y %H:%M", sep="\t"),
    "compact.csv": dated("%Y%m%d%H%M", index_label="time"),
    "unix.csv": lambda path: FRAME.set_axis(TIMES.as_unit("s").asi8).to_csv(path, index_label="timestamp"),
    "thousands.csv": lambda path: FRAME.map("{:,.2f}".format).to_csv(path),
    "titled.csv": lambda path: path.write_text("Speeds,,,\n\n" + FRAME.to_csv() + ",,,\n\n"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_series(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_is_the_frame(TrafficDataset(tmp_path / name))
    assert_is_the_frame(unidata.load_dataset(tmp_path / name, cache=False))


def test_frames_and_files_in_sequence(tmp_path):
    FRAME[:25].to_csv(tmp_path / "a.csv")
    FRAME[25:][IDS[::-1]].to_parquet(tmp_path / "b.parquet")
    for source in (
        FRAME,
        long_form(),
        [tmp_path / "a.csv", tmp_path / "b.parquet"],
        [FRAME[25:], FRAME[:25]],
    ):
        assert_is_the_frame(TrafficDataset(source))
    with pytest.raises(ValueError, match="717447"):
        TrafficDataset([FRAME[:25], FRAME[25:][IDS[:2]]])


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_arrays(tmp_path, save, order):
    save(tmp_path / "series", np.asarray(VALUES, order=order))
    assert np.array_equal(TrafficDataset(next(tmp_path.iterdir())).values[..., 0], VALUES.astype(np.float32))


def test_numeric_ids_are_a_header_and_readings_are_not(tmp_path):
    path = tmp_path / "a.csv"
    for frame in (FRAME, FRAME.astype(int)):
        frame.to_csv(path, index=False)
        assert TrafficDataset(path).sensors == IDS and len(TrafficDataset(path).values) == 60
    FRAME.to_csv(path, index=False, header=False)
    assert TrafficDataset(path).sensors is None and len(TrafficDataset(path).values) == 60
    np.savetxt(path, np.arange(100, 340).reshape(60, 4), "%d", ",")
    with pytest.raises(ValueError, match=r"header=True it is the columns' names.*header=False"):
        TrafficDataset(path)
    assert len(TrafficDataset(path, header=False).values) == 60


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,a\n01/02/2024 10:00,1\n01/02/2024 11:00,2\n", "line 2.*another order.*time_format="),
        ("time,a\n2024-01-01,1\nsoon,2\n", "line 3: 'soon' is not a date"),
        ("time,a\n10:00,1\n11:00,2\n", "'10:00' is not a date"),
        ("time,a\n2024-01-01,1\n2024-01-02,fast\n", "line 3: 'fast' in the column 'a'"),
        ('time,a\n2024-01-01,"1,234"\n2024-01-02,5\n', "decimals or thousands"),
        ("time;a\n2024-01-01;1.234\n2024-01-02;5\n", "decimals or thousands"),
        ("time,sensor,v\n2024-01-01,s,1\n2024-01-01,s,2\n", "line 3 repeats"),
        ("a,b\n1.5,2\n,\n3,4\n", "bare separators"),
        ("time,link,v\n2024-01-01,1,1\n2024-01-01,2,2\n", "sensor_column="),
        ("time,,b\n2024-01-01,1,1\n2024-01-02,2,2\n", "column 2 has readings but no name"),
        ("from,to,cost\n1,2,3.5\n2,3,1.5\n", "edge list"),
        ("1,2,3.5\n2,3,1.5\n", "edge list"),
    ],
)
def test_doubtful_tables_are_explained(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        TrafficDataset(tmp_path / "a.csv", 1, 1)


@pytest.mark.parametrize("dates", [False, True])
def test_early_missing_readings_are_no_title(tmp_path, dates):
    frame = FRAME.copy()
    frame.iloc[:20, -1] = np.nan
    frame.to_csv(tmp_path / "a.csv", header=False, index=dates)
    assert np.allclose(TrafficDataset(tmp_path / "a.csv").values[..., 0], frame, equal_nan=True)


def test_objects_in_an_npz_and_cut_files_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", data=np.array([print], object))
    with pytest.raises(ValueError, match="not numbers"):
        TrafficDataset(tmp_path / "a.npz")
    (tmp_path / "a.npz").write_bytes((tmp_path / "a.npz").read_bytes()[:100])
    with pytest.raises(ValueError, match=r"a\.npz cannot be read"):
        TrafficDataset(tmp_path / "a.npz")


@pytest.fixture
def pems(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data/PEMS04").mkdir(parents=True)
    values = np.random.default_rng(1).integers(0, 50, (400, 4, 3)) * [1.0, 0.01, 2]
    np.savez(tmp_path / "data/PEMS04/PEMS04.npz", data=values)
    return values


def test_presets_by_name_or_folder(pems):
    for source in ("PeMSD4", "data/PEMS04"):
        data = TrafficDataset(source)
        assert (data.dataset_name, data.missing_value, data.info["step seconds"]) == ("PEMS04", 0, 300)
        assert data.info["start"] == "2018-01-01T00:00:00" and len(data.test_indices) == 76
    with pytest.raises(FileNotFoundError, match=r"METR-LA was looked for in .*data.*github.com/liyaguang"):
        TrafficDataset("metr_la")
    np.save("sd_his_2019.npy", pems)
    assert TrafficDataset("LargeST").info["start"] == "2019-01-01T00:00:00"


def test_a_file_is_converted_once_and_again_after_a_change_or_damage(pems, monkeypatch):
    opened = []
    monkeypatch.setattr(
        converting, "open_part", lambda *a, real=converting.open_part: opened.append(1) or real(*a)
    )
    data = TrafficDataset("PEMS04")
    expected = data.get_batch()
    assert len(pickle.dumps(TrafficDataset("PEMS04")._series.store)) < 2000 and len(opened) == 1
    (entry,) = Cache().entries()
    for damage in (lambda file: file.write(b"x" * 999), lambda file: file.truncate(50)):
        with entry.open("r+b") as file:
            damage(file)
        assert np.array_equal(data.get_batch().y, expected.y)
    assert len(opened) == 3
    np.savez("data/PEMS04/PEMS04.npz", data=pems + 1)
    assert np.array_equal(
        TrafficDataset("PEMS04").get_batch().y,
        (pems + 1).astype(np.float32)[np.arange(64)[:, None] + range(12, 24)],
    )


def test_a_series_too_large_for_the_cache_is_held_in_memory(pems, cache_folder):
    data = TrafficDataset("PEMS04", cache=Cache(cache_folder, budget_gb=1e-5))
    assert np.array_equal(data.values, pems.astype(np.float32)) and not Cache().entries()
    assert os.listdir("data/PEMS04") == ["PEMS04.npz"]


@pytest.mark.parametrize(("ratios", "held_out"), [((0.15, 0.25), (43, 73)), ((1, 2), (24, 48))])
@pytest.mark.parametrize("input_dim", [1, 3])
def test_the_step_bridge_keeps_that_codes_numbers(pems, ratios, held_out, input_dim):
    options = {
        "type": "PEMSD4",
        "sample": 300,
        "lag": 6,
        "horizon": 3,
        "steps_per_day": 24,
        "days_per_week": 7,
    }
    args = SimpleNamespace(
        **options,
        val_ratio=ratios[0],
        test_ratio=ratios[1],
        input_dim=input_dim,
        column_wise=False,
        batch_size=16,
    )
    train, validation, test, scaler = step.get_dataloader(args)

    clock = np.array([[[i % 24 / 24, i // 24 % 7]] * 4 for i in range(300)])
    full = np.concatenate([pems[:300], clock], axis=2)
    x, y = (np.stack([full[i + a : i + b] for i in range(292)]) for a, b in ((0, 6), (6, 9)))
    count = 292 - sum(held_out)
    mean, std = x[:count, ..., :input_dim].mean(), x[:count, ..., :input_dim].std()
    x[..., :input_dim] = (x[..., :input_dim] - mean) / std
    ours = [torch.cat(field).numpy() for field in zip(*validation, *test, strict=True)]
    assert np.allclose(ours[0], x[count:], atol=1e-5) and np.allclose(ours[1], y[count:])
    assert (len(train), len(test.dataset)) == (count // 16, held_out[1])
    assert not np.allclose(next(iter(train)).y, y[:16])
    assert np.allclose(scaler.inverse_transform(torch.ones(2, 3, 4, 1)), mean + std)


def step_settings(**changes):
    settings = {
        "type": "PEMSD4",
        "sample": 0,
        "lag": 6,
        "horizon": 3,
        "steps_per_day": 24,
        "days_per_week": 7,
    }
    settings |= {
        "val_ratio": 0.25,
        "test_ratio": 0.25,
        "input_dim": 1,
        "column_wise": False,
        "batch_size": 16,
    }
    return settings | changes


def test_the_step_bridge_takes_a_dict_and_follows_torchs_seed(pems):
    def first_targets(args):
        return next(iter(step.get_dataloader(args)[0])).y.numpy().tobytes()

    with torch.random.fork_rng():
        torch.manual_seed(1)
        first, second = first_targets(step_settings()), first_targets(step_settings())
        torch.manual_seed(1)
        assert first_targets(SimpleNamespace(**step_settings())) == first != second
        torch.manual_seed(2)
        assert first_targets(step_settings()) != first
    with pytest.raises(ValueError, match="args lacks sample, lag"):
        step.get_dataloader({"type": "PEMSD4"})


@pytest.mark.parametrize("column_wise", [False, True])
@pytest.mark.parametrize("input_dim", [1, 2, 3])
def test_the_step_scaler_has_the_mean_and_std_of_the_scaled_channels(pems, input_dim, column_wise):
    *_, test, scaler = step.get_dataloader(step_settings(input_dim=input_dim, column_wise=column_wise))
    train_inputs = np.stack([pems[i : i + 6, :, :input_dim] for i in range(196)])
    axes = (0, 1) if column_wise else None
    scaler = pickle.loads(pickle.dumps(scaler))
    assert np.shape(scaler.mean) == np.shape(scaler.std) == train_inputs.mean(axes).shape
    assert np.allclose(scaler.mean, train_inputs.mean(axes)) and np.allclose(
        scaler.std, train_inputs.std(axes)
    )
    x = next(iter(test)).x[0, ..., :input_dim].numpy()
    assert np.allclose(x * scaler.std + scaler.mean, pems[294:300, :, :input_dim], atol=1e-4)


def test_real_series(real_data):
    speeds = TrafficDataset(real_data / "traffic/tgcn/los_speed.csv")
    expected = pd.read_csv(real_data / "traffic/tgcn/los_speed.csv")
    assert np.allclose(speeds.values[..., 0], expected) and speeds.sensors == list(expected.columns)
    hourly = unidata.load_dataset(real_data / "traffic/ett/ETTh1.csv")
    assert hourly.values.shape == (17420, 7, 1) and hourly.info["step seconds"] == 3600
    for graph in (
        "astgnn_pems_graphs/PEMS04/PEMS04.csv",
        "dcrnn/sensor_graph/distances_bay_2017.csv",
        "tgcn/los_adj.csv",
    ):
        with pytest.raises(ValueError, match="not a series"):
            TrafficDataset(real_data / "traffic" / graph)


def test_the_ids_of_a_long_table_need_no_header(tmp_path):
    rows = [f"2024-03-01 {hour:02}:00,{sensor},{sensor + hour}" for hour in range(24) for sensor in (90, 70)]
    (tmp_path / "long.csv").write_text("\n".join(rows))
    data = TrafficDataset(tmp_path / "long.csv", header=False, time_column="0", sensor_column="1")
    assert data.sensors == ["90", "70"] and data.values[1, :, 0].tolist() == [91, 71]
