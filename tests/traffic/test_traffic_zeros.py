"""Zeros far from a column's other readings, and a missing value for single sensors."""

import numpy as np
import pandas as pd
import pytest

from unidata import DataError, TrafficDataset
from unidata_traffic.opening import marking

STEPS = 96
RANDOM = np.random.default_rng(0)
HOURS = pd.date_range("2024-03-01", periods=STEPS, freq="h")
IS_GAP = np.isin(np.arange(STEPS), [5, 40, 91])
AIR = RANDOM.normal(1015, 5, STEPS).round(1)
RAIN = RANDOM.exponential(1, STEPS).round()
WEATHER = pd.DataFrame({"time": HOURS, "rain": RAIN, "pressure": np.where(IS_GAP, 0, AIR)})
TRUTH = WEATHER.assign(pressure=np.where(IS_GAP, np.nan, AIR))
DOUBT = "zeros far from all other readings in the columns 'pressure', can"


def remedies(source, **options):
    with pytest.raises(DataError, match=DOUBT) as caught:
        TrafficDataset(source, **options)
    return caught.value.choices


def observed(data):
    """[steps after the first, columns]"""
    return data.preprocess(STEPS, mask=True).get_batch().mask.reshape(len(data), -1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("form", ["wide", "long", "melted"])
def test_far_zeros_are_a_doubt_of_their_own_column(form, sign):
    frame = WEATHER.assign(pressure=sign * WEATHER["pressure"])
    frame = {
        "wide": frame,
        "long": frame.assign(station="a"),
        "melted": frame.melt("time", var_name="sensor"),
    }[form]
    missing, real = remedies(frame)
    assert missing == {"missing_value": {"pressure": 0}}
    rain, pressure = observed(TrafficDataset(frame, 1, 1, **missing)).T
    assert rain.all() and np.array_equal(pressure, ~IS_GAP[1:])
    assert observed(TrafficDataset(frame, 1, 1, **real)).all()


@pytest.mark.parametrize(
    "column",
    [
        RAIN,
        IS_GAP.astype(int),
        np.where(IS_GAP, 0, 1),
        np.zeros(STEPS),
        (800 * np.sin(HOURS.hour / 24 * 2 * np.pi)).to_numpy().clip(0).round(),
        np.where(IS_GAP, 0, RANDOM.integers(100, 400, STEPS)),
        np.where(IS_GAP, 0, RANDOM.choice([229, 230], STEPS)),
        np.where(HOURS.hour < 12, 0, AIR),
        np.where(IS_GAP, 0, AIR * RANDOM.choice([-1, 1], STEPS)),
        np.append(WEATHER["pressure"][:-1], 3),
    ],
    ids=[
        "rain",
        "flag",
        "mostly on",
        "constant",
        "sun",
        "flow",
        "setting",
        "machine",
        "both signs",
        "late low",
    ],
)
def test_real_zeros_stay_readings(monkeypatch, column):
    monkeypatch.setattr(marking, "_VALUES_AT_A_TIME", 16)
    assert observed(TrafficDataset(WEATHER.assign(pressure=column), 1, 1)).all()


def test_a_zero_in_any_chunk_counts_but_not_one_of_an_unused_sensor(monkeypatch):
    monkeypatch.setattr(marking, "_VALUES_AT_A_TIME", 16)
    for step in (0, STEPS - 1):
        remedies(WEATHER.assign(pressure=np.where(np.arange(STEPS) == step, 0, AIR)))
    assert TrafficDataset(WEATHER, sensors=["rain"]).missing_value is None


def test_both_remedies_keep_the_marker_of_another_column(tmp_path):
    is_dry = RAIN == 0
    frame = WEATHER.assign(rain=np.where(is_dry, -999, RAIN))
    for remedy, has_pressure in zip(remedies(frame), (~IS_GAP, np.ones(STEPS, bool)), strict=True):
        expected = np.stack([~is_dry, has_pressure], axis=1)
        data = TrafficDataset(frame, 1, 1, **remedy)
        assert np.array_equal(observed(data), expected[1:])
        data.save_state(tmp_path / "state.json")
        again = TrafficDataset(frame, 1, 1, **remedy).load_state(tmp_path / "state.json")
        assert np.array_equal(observed(again), expected[1:])


@pytest.mark.parametrize("targets", [None, "pressure", "rain"])
@pytest.mark.parametrize("options", [{}, {"resample": "2h"}, {"sensors": ["pressure", "rain"]}])
def test_a_sensors_marker_is_as_nan_in_its_column(options, targets):
    marked = TrafficDataset(WEATHER, 2, 2, missing_value={"pressure": 0}, **options)
    blank = TrafficDataset(TRUTH, 2, 2, **options)
    for data in (marked, blank):
        data.preprocess(STEPS, column_wise=True, mask=True, input_mask=True, targets=targets)
    for got, expected in zip(marked.get_batch(), blank.get_batch(), strict=True):
        assert np.array_equal(got, expected)


@pytest.mark.parametrize("is_file", [False, True])
def test_saved_state_keeps_a_sensors_marker_by_name(tmp_path, is_file):
    state = tmp_path / "state.json"
    TrafficDataset(WEATHER, 1, 1, missing_value={"pressure": 0}).preprocess(STEPS, mask=True).save_state(
        state
    )
    few_levels = pd.DataFrame({"time": HOURS, "pressure": np.where(IS_GAP, 0, 1015), "rain": RAIN})
    few_levels.to_csv(tmp_path / "new.csv", index=False)
    new = TrafficDataset(tmp_path / "new.csv" if is_file else few_levels, 1, 1).load_state(state, split=False)
    rain, pressure = observed(new).T
    assert new.missing_value == {"pressure": 0}
    assert rain.all() and np.array_equal(pressure, ~IS_GAP[1:])
    with pytest.raises(DataError, match="have no ids"):
        TrafficDataset(np.ones((STEPS, 2)), 1, 1).load_state(state, split=False)


def test_text_is_a_sensors_id_and_the_number_0_is_the_feature():
    frame = WEATHER.rename(columns={"pressure": "0"})
    assert observed(TrafficDataset(frame, 1, 1, missing_value={"0": 0}))[:, 0].all()
    assert np.array_equal(observed(TrafficDataset(frame, 1, 1, missing_value={0: 0}))[:, 0], RAIN[1:] > 0)
    with pytest.raises(ValueError, match=r"names 'wind'.*sensors are 'rain', '0'"):
        TrafficDataset(frame, missing_value={"wind": 0})


@pytest.mark.parametrize("options", [{}, {"missing_value": -999}], ids=["inferred", "stated"])
def test_a_marker_never_reaches_the_targets(options):
    data = TrafficDataset(WEATHER.assign(pressure=np.where(IS_GAP, -999, AIR)), 2, 2, **options)
    with pytest.raises(DataError, match=r"missing value -999, first at step 5.*mask=True"):
        data.get_batch()
    batch = data.preprocess(STEPS, mask=True).get_batch()
    assert batch.y.min() == 0 and (~batch.mask).sum() == 2 * IS_GAP.sum()


@pytest.mark.parametrize(("peak", "marker"), [(9999.9, 9999.9), (999.9, 999.9), (99, None)])
def test_a_long_row_of_nines_is_a_marker_even_once(peak, marker):
    rain = np.where(np.arange(STEPS) == 7, peak, RAIN)
    assert TrafficDataset(WEATHER.assign(rain=rain, pressure=RAIN), 2, 2).missing_value == marker
