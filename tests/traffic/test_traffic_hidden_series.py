"""Several series that come as if they were one."""

import numpy as np
import pandas as pd
import pytest

from unidata import DataError, TrafficDataset

SIGNS = {
    "has one value in each": lambda number, steps: np.full(steps, 50.5 + number),
    "starts again in each": lambda number, steps: np.arange(steps) / 50,
}


def patients(folder, further):
    rng = np.random.default_rng(0)
    frames = {}
    for number in range(4):
        steps = 30 + number
        frames[f"p{number}"] = pd.DataFrame(
            {"pulse": rng.integers(60, 99, steps), "x": further(number, steps)}
        )
        frames[f"p{number}"].to_csv(folder / f"p{number}.psv", sep="|", index=False)
    return frames


@pytest.mark.parametrize("sign", SIGNS)
def test_files_of_separate_series_are_not_joined(tmp_path, sign):
    frames = patients(tmp_path, SIGNS[sign])
    paths = sorted(tmp_path.glob("*.psv"))
    with pytest.raises(DataError, match=f"'x' {sign}.*independent=True"):
        TrafficDataset(paths)
    data = TrafficDataset({path.stem: path for path in paths}, independent=True)
    for name, frame in frames.items():
        np.testing.assert_array_equal(data.values[data.spans[name], 0], frame.to_numpy(np.float32))


@pytest.mark.parametrize(
    "further", [lambda number, steps: 0, lambda number, steps: 99.5 * number + np.arange(steps)]
)
def test_files_that_go_on_from_one_another_are_joined(tmp_path, further):
    frames = patients(tmp_path, further)
    data = TrafficDataset(sorted(tmp_path.glob("*.psv")))
    np.testing.assert_array_equal(data.values[..., 0], np.concatenate(list(frames.values())))


def test_the_cache_follows_the_ids_and_the_contents_of_a_dict_of_files(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    patients(folder, SIGNS["has one value in each"])

    def opened(*ids):
        source = {name: f"p{number}.psv" for number, name in enumerate(ids)}
        return TrafficDataset(source, root=folder, independent=True, cache=tmp_path / "cache")

    assert opened("a", "b").sensors == ["a", "b"]
    assert opened("b", "a").sensors == ["b", "a"]
    patients(folder, lambda number, steps: 7.25)
    assert opened("a", "b").values[0, 0, 1] == 7.25


@pytest.mark.parametrize("ids", [[4, 9, 17], ["hall", "roof", "yard"]])
@pytest.mark.parametrize("by_time", [False, True])
def test_a_column_that_makes_the_times_even_may_hold_the_sensors(ids, by_time):
    rng = np.random.default_rng(0)
    seconds = np.concatenate([60 * np.arange(50) + delay + rng.random(50) for delay in (0, 5, 22)])
    frame = pd.DataFrame(
        {"time": pd.to_datetime(seconds, unit="s"), "c": np.repeat(ids, 50), "v": rng.random(150)}
    )
    frame = frame.sort_values("time") if by_time else frame
    with pytest.raises(DataError, match="even only for each value of 'c'") as error:
        TrafficDataset(frame, span_gaps=True)
    as_sensors, as_one = error.value.choices
    data = TrafficDataset(frame, resample="1min", **as_sensors)
    np.testing.assert_allclose(data.values[..., 0], frame.sort_index()["v"].to_numpy().reshape(3, 50).T, 1e-6)
    assert len(TrafficDataset(frame, span_gaps=True, **as_one).values) == 150


def test_a_station_s_number_is_no_reading(tmp_path):
    days = pd.date_range("1980", periods=100)
    flows = np.random.default_rng(0).integers(100, 900, 100)
    lines = [f"01013500 {day:%Y %m %d} {flow:8.2f} A:e\n" for day, flow in zip(days, flows, strict=True)]
    (tmp_path / "flow.txt").write_text("".join(lines))
    data = TrafficDataset(tmp_path / "flow.txt")
    assert data.values.ravel().tolist() == flows.tolist()
    np.testing.assert_array_equal(data.timestamps, days)
