"""`select` and `concat`."""

import numpy as np
import pytest

import unidata
from unidata import TrafficDataset, testing

LAG, HORIZON = 3, 4
VALUES = np.random.default_rng(0).uniform(1, 70, (240, 3, 2)).astype(np.float32)


def hourly(values=VALUES):
    return TrafficDataset(values, LAG, HORIZON, start="2024-01-01", freq="1h")


def forecast_steps(data, split):
    return {origin + ahead for origin in data.origins[data.indices(split)] for ahead in range(HORIZON)}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("split_first", [False, True])
def test_a_selection_has_its_own_windows_splits_and_statistics(seed, split_first):
    data = hourly()
    chosen = np.flatnonzero(np.random.default_rng(seed).random(len(data)) < 0.25)
    if split_first:
        selection = data.shuffle_split(0.6, 0.2, 0.2).select(chosen)
        assert set(chosen[selection.test_indices]) == set(chosen) & set(data.test_indices)
    else:
        selection = data.select(chosen).shuffle_split(0.6, 0.2, 0.2)
    origins = chosen + LAG
    assert np.array_equal(selection.origins, origins) and len(data) == 234
    assert np.shares_memory(selection.values, data.values)

    train, validation, test = (forecast_steps(selection, split) for split in selection.split_sizes)
    assert max(train) < min(validation) and max(validation) < min(test)
    seen = sorted({o + step for o in origins[selection.train_indices] for step in range(-LAG, HORIZON)})
    scaled = (VALUES - VALUES[seen].mean((0, 1), dtype=float)) / VALUES[seen].std((0, 1), dtype=float)
    x, y = next(iter(selection.loader(batch_size=1000)))
    assert np.allclose(x, [scaled[origin - LAG : origin] for origin in origins], atol=1e-5)
    assert np.array_equal(y, [VALUES[origin : origin + HORIZON] for origin in origins])


def test_windows_overlap_by_their_steps_and_not_by_their_indices():
    selection = hourly().select([0, 10, 12, 16, 40])
    assert selection.overlapping(np.array([0, 1, 3, 4]), np.array([2])).tolist() == [
        False,
        True,
        False,
        False,
    ]
    selection.set_split([0, 1, 2], [3, 4])
    with pytest.raises(ValueError, match="would leak"):
        selection.set_split([0, 1], [2, 3])


def test_days_are_counted_from_the_end_of_the_selection():
    data = hourly()
    first_five_days = data.select(data.origins + HORIZON <= 120).split_by_days(1, 1)
    spans = [forecast_steps(first_five_days, split) for split in ("train", "validation", "test")]
    assert spans == [set(range(3, 72)), set(range(72, 96)), set(range(96, 120))]
    with pytest.raises(ValueError, match="span 5 days"):
        first_five_days.split_by_days(3, 2)


@pytest.mark.parametrize("indices", [[5, 3], [1, 9, 4, 12]])
def test_indices_must_rise(indices):
    with pytest.raises(ValueError, match=r"rising indices.*np\.unique"):
        hourly().select(indices)


def test_a_selection_can_leave_out_the_windows_with_nan_targets():
    values = VALUES.copy()
    values[100] = np.nan
    data = hourly(values)
    selection = data.select((data.origins > 100) | (data.origins + HORIZON <= 100))
    assert all(np.isfinite(x).all() and np.isfinite(y).all() for x, y in selection.data_loader)


def test_a_selection_saves_and_loads(tmp_path):
    saved = hourly().select(range(0, 200, 2)).shuffle_split()
    saved.save_state(tmp_path / "state.json")
    loaded = hourly().select(range(0, 200, 2)).load_state(tmp_path / "state.json")
    assert np.array_equal(loaded.get_batch("train").x, saved.get_batch("train").x)
    with pytest.raises(ValueError, match="selection"):
        hourly().select(range(1, 200, 2)).load_state(tmp_path / "state.json")


def test_a_selection_keeps_the_promises(tmp_path):
    data = TrafficDataset.sample(tmp_path)
    selection = data.select(np.arange(len(data)) % 50 < 30)
    testing.check_dataset(selection, ["numpy"])
    assert not selection.shuffle_split().check().errors and selection.show().axes


def test_concat_is_refused_with_the_remedy():
    with pytest.raises(TypeError, match=r"cut from one series.*list of files"):
        unidata.concat([hourly(), hourly()])
