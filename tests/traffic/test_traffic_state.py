"""Saved state on new data."""

import copy
import gc
import json
import mmap
import pickle
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unidata import Cache, TrafficDataset, testing

SENSORS, FEATURES = ["a", "b", "c"], ["speed", "flow"]
LEVELS = np.array([[10, 500], [30, 900], [70, 4000]])
OLD, NEW = (
    (LEVELS * np.random.default_rng(seed).uniform(1, 2, (60, 3, 2))).astype(np.float32) for seed in (0, 1)
)
VERSION_1 = Path(__file__).parents[1] / "stored/traffic-1-state.json"


def table(values, sensors=SENSORS, features=FEATURES, freq="5min"):
    """A long table of `values`, with these of its sensors and features, in this order."""
    times = pd.date_range("2024-01-01", periods=len(values), freq=freq)
    frames = []
    for sensor in sensors:
        readings = {name: values[:, SENSORS.index(sensor), FEATURES.index(name)] for name in features}
        frames.append(pd.DataFrame({"time": times, "sensor": sensor, **readings}))
    return pd.concat(frames, ignore_index=True)


def shuffled(values):
    return table(values, ["c", "a", "b"], ["flow", "speed"])


def whole(data):
    return next(iter(data.loader(batch_size=1000)))


@pytest.fixture(params=["frame", "file"])
def source_of(request, tmp_path):
    def source(frame):
        if request.param == "frame":
            return frame
        frame.to_parquet(tmp_path / "new.parquet")
        return tmp_path / "new.parquet"

    return source


@pytest.fixture
def state(tmp_path):
    data = TrafficDataset(table(OLD), 2, 1, missing_value=0)
    data.preprocess(column_wise=True, targets="flow", mask=True).save_state(tmp_path / "state.json")
    return tmp_path / "state.json"


def assert_reads_new_in_the_saved_order(data):
    scaled = (NEW - OLD.mean(0)) / OLD.std(0)
    assert np.array_equal(data.values, NEW)
    assert np.allclose(data.scaler.transform(data.values), scaled, atol=1e-4)
    x, y, _ = whole(data)
    assert np.allclose(x[:, 0], scaled[:-2], atol=1e-4) and np.array_equal(y[:, 0], NEW[2:, :, 1:])


def test_new_data_is_reordered_by_name(state, source_of):
    data = TrafficDataset(source_of(shuffled(NEW)), 2, 1)
    untouched, earlier_loader = copy.copy(data), data.loader(batch_size=1000)
    data.load_state(state, split=False)
    for one in (data, pickle.loads(pickle.dumps(data))):
        assert (one.sensors, one.features) == (SENSORS, FEATURES) and not data.values.flags.writeable
        assert_reads_new_in_the_saved_order(one)
    as_opened = NEW[:, [2, 0, 1], ::-1]
    assert untouched.sensors == ["c", "a", "b"] and np.array_equal(untouched.values, as_opened)
    assert np.array_equal(next(iter(earlier_loader)).y[:, 0], as_opened[2:])
    testing.check_cache_changes_nothing(data, "numpy")


def test_the_graph_follows_the_saved_order(tmp_path, source_of):
    frame = pd.DataFrame(OLD.reshape(60, 6)[:, :4], columns=list("abcd"))
    TrafficDataset(frame[list("abc")]).save_state(tmp_path / "state.json")
    data = TrafficDataset(source_of(frame[list("cdba")]), sensors=list("bca"))
    data.load_state(tmp_path / "state.json", split=False)
    (tmp_path / "edges.csv").write_text("from,to,weight\na,b,1\nc,a,2\nd,a,3\n")
    np.save(tmp_path / "source order.npy", [[0, 0, 0, 2], [0, 0, 0, 3], [0, 0, 0, 0], [0, 0, 1, 0]])
    assert np.array_equal(data.values[..., 0], frame[list("abc")])
    for name in ("edges.csv", "source order.npy"):
        assert data.adjacency(tmp_path / name).tolist() == [[0, 1, 0], [0, 0, 0], [2, 0, 0]]


def test_unnamed_data_goes_by_position_and_passes_the_names_on(state, tmp_path):
    data = TrafficDataset(NEW, 2, 1).load_state(state, split=False)
    assert_reads_new_in_the_saved_order(data)
    data.save_state(tmp_path / "again.json")
    named = TrafficDataset(shuffled(NEW), 2, 1).load_state(tmp_path / "again.json", split=False)
    assert_reads_new_in_the_saved_order(named)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (table(NEW, ["a", "c"]), "lacks the saved sensors 'b'.*sensors="),
        (
            table(NEW).replace({"sensor": {"b": "z"}}),
            "lacks the saved sensors 'b' and .* additional sensors 'z'",
        ),
        (table(NEW, features=["flow"]), "lacks the saved features 'speed'.*value_columns="),
        (table(NEW).assign(rain=1.0), "additional features 'rain'.*value_columns="),
        (NEW[:, :2], r"3 sensors \('a', 'b', 'c'\), but this data has 2.*sensors="),
        (NEW[..., :1], "2 features .* has 1.*value_columns="),
        (table(NEW, freq="1min"), "steps of 300 s, but this data's are 60 s.*resample='300s'"),
        (table(NEW, freq="1h"), "are 3600 s.*resample="),
    ],
    ids=range(8),
)
def test_other_data_is_refused_and_left_as_it_was(state, source, message):
    data = TrafficDataset(source, 2, 1)
    before = data.info
    with pytest.raises(ValueError, match=message):
        data.load_state(state, split=False)
    assert data.info == before


def test_the_remedies_work(state):
    finer = table(NEW.repeat(5, axis=0), ["c", "b", "a"], freq="1min").assign(rain=1.0)
    finer = pd.concat([finer, finer[finer.sensor == "a"].assign(sensor="z")], ignore_index=True)
    data = TrafficDataset(finer, 2, 1, sensors=["b", "a", "c"], value_columns=FEATURES[::-1], resample="300s")
    assert_reads_new_in_the_saved_order(data.load_state(state, split=False))


def test_the_saved_missing_value_applies_unless_one_is_stated(state, source_of):
    values = NEW.copy()
    values[10, 1] = 0
    source = source_of(table(values))
    data = TrafficDataset(source, 2, 1).load_state(state, split=False)
    x, _, mask = whole(data)
    assert data.missing_value == 0 and data.info["steps with missing values"] == 1
    assert np.argwhere(~mask).tolist() == [[8, 0, 1, 0]] and np.allclose(x[10, 0, 1], 0, atol=1e-5)
    stated = TrafficDataset(source, 2, 1, missing_value=None).load_state(state, split=False)
    assert stated.missing_value is None and whole(stated).mask.all()


def test_the_saved_missing_value_stays_out_of_resampled_means(state, source_of):
    finer = NEW.repeat(5, axis=0)
    finer[::3] = 0
    data = TrafficDataset(source_of(table(finer, freq="1min")), 2, 1, resample="5min")
    assert_reads_new_in_the_saved_order(data.load_state(state, split=False))


def test_a_pickle_without_its_resampled_frame_asks_for_the_missing_value(state):
    data = TrafficDataset(table(NEW.repeat(5, axis=0), freq="1min"), 2, 1, resample="5min")
    with pytest.raises(ValueError, match="missing_value=0"):
        pickle.loads(pickle.dumps(data)).load_state(state, split=False)


def test_a_file_that_changed_since_it_was_opened_is_not_read_again(state, tmp_path):
    shuffled(NEW).to_csv(tmp_path / "new.csv")
    data = TrafficDataset(tmp_path / "new.csv", 2, 1)
    shuffled(NEW * 10).to_csv(tmp_path / "new.csv")
    with pytest.raises(RuntimeError, match="changed since"):
        data.load_state(state, split=False)


@pytest.mark.parametrize("nan", [np.nan, np.float32("nan")])
@pytest.mark.parametrize("split", [True, False])
def test_nan_as_the_missing_value_saves_and_loads(tmp_path, nan, split):
    saved = TrafficDataset(OLD, 2, 1, missing_value=nan).shuffle_split()
    saved.save_state(tmp_path / "state.json")
    data = TrafficDataset(OLD, 2, 1, missing_value=nan if split else "preset")
    data.load_state(tmp_path / "state.json", split=split)
    assert data.missing_value is None and np.array_equal(whole(data).x, whole(saved).x)


def test_loaded_statistics_outlast_splits_and_options_that_do_not_change_them(state):
    data = TrafficDataset(shuffled(NEW), 2, 1).load_state(state, split=False)
    assert_reads_new_in_the_saved_order(data.shuffle_split(0.5, 0.5))
    data.reset_preprocessing().preprocess(7, column_wise=True, time_features=True, targets="speed")
    assert np.allclose(data.scaler.mean, OLD.mean(0)) and np.array_equal(whole(data).y[:, 0], NEW[2:, :, :1])
    data.set_split(train=range(10)).reset_preprocessing().preprocess(column_wise=False)
    assert np.allclose(data.scaler.mean, NEW[:12].mean((0, 1)))


def test_reordered_data_saves_and_loads_with_its_split(state, source_of, tmp_path):
    source = source_of(shuffled(NEW))
    data = TrafficDataset(source, 2, 1)
    identity = data.identity()
    data.load_state(state, split=False).shuffle_split().save_state(tmp_path / "again.json")
    again = TrafficDataset(source, 2, 1).load_state(tmp_path / "again.json")
    assert data.identity() == identity and again.split_sizes == data.split_sizes
    assert_reads_new_in_the_saved_order(again)


def test_a_state_without_names_brings_back_the_opened_order(state, source_of, tmp_path):
    TrafficDataset(OLD, 2, 1).save_state(tmp_path / "unnamed.json")
    data = TrafficDataset(source_of(shuffled(NEW)), 2, 1).load_state(state, split=False)
    data.load_state(tmp_path / "unnamed.json", split=False)
    assert data.sensors == ["c", "a", "b"] and np.array_equal(data.values, NEW[:, [2, 0, 1], ::-1])


def test_a_reordered_series_is_held_once(state):
    data = TrafficDataset(shuffled(NEW), 2, 1)
    opened_values = weakref.ref(data.values)
    data.load_state(state, split=False)
    gc.collect()
    assert opened_values() is None


def test_a_reordered_file_is_mapped_from_the_cache(state, tmp_path):
    shuffled(NEW).to_parquet(tmp_path / "new.parquet")
    data = TrafficDataset(tmp_path / "new.parquet", 2, 1).load_state(state, split=False)
    assert isinstance(data.values.base, mmap.mmap)
    for entry in Cache().entries():
        with entry.open("r+b") as file:
            file.write(b"x" * 999)
    assert_reads_new_in_the_saved_order(data)


def test_the_cache_check_reopens_the_series(tmp_path):
    data = TrafficDataset.sample(tmp_path)
    other_cache = Cache(tmp_path / "other")
    moved = copy.deepcopy(data, {id(data.cache): other_cache})
    assert not np.shares_memory(moved.values, data.values) and len(other_cache.entries()) == 1


def test_version_1_gives_its_statistics_counts_and_missing_value(tmp_path):
    content = json.loads(VERSION_1.read_text())
    content["identity"]["missing_value"] = 0
    (tmp_path / "old.json").write_text(json.dumps(content))
    data = TrafficDataset(table(NEW), 2, 1).load_state(tmp_path / "old.json", split=False)
    assert data.scaler.mean.tolist() == content["fitted"]["offset"] and data.missing_value == 0
    assert data.scaler.std.tolist() == content["fitted"]["spread"]
    for values, message in ((NEW[:, :2], "3 sensors, but this data has 2"), (NEW[..., :1], "2 features")):
        with pytest.raises(ValueError, match=message):
            TrafficDataset(values, 2, 1, steps_per_day=24).load_state(VERSION_1, split=False)


@pytest.mark.parametrize(
    "schema", [{}, {"sensors": None, "features": 2, "missing_value": 0, "step_seconds": 1}]
)
def test_a_damaged_schema_is_named(state, schema):
    state.write_text(json.dumps(json.loads(state.read_text()) | {"schema": schema}))
    with pytest.raises(ValueError, match="damaged"):
        TrafficDataset(NEW, 2, 1).load_state(state, split=False)


def test_windows_of_another_shape_than_the_saved_ones_get_a_warning(tmp_path):
    values = np.random.default_rng(0).random((100, 3))
    TrafficDataset(values, 24, 3, single=True).save_state(tmp_path / "s.json")
    with pytest.warns(UserWarning, match="'horizon' was 3 and is now 12"):
        TrafficDataset(values, 24, single=True).load_state(tmp_path / "s.json", split=False)
