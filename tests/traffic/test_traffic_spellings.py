"""However a table spells its times and numbers, it gives the clean values or an error."""

import numpy as np
import pandas as pd
import pytest

from unidata import TrafficDataset

DATES = ["%y-%m-%d", "%y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d/%m/%Y", "%m-%d-%Y", "%d.%m.%Y"]


@pytest.mark.parametrize("date", DATES)
def test_dates_in_any_order_give_the_true_times_or_ask(date):
    rng = np.random.default_rng(0)
    opened = 0
    for _ in range(25):
        start = pd.Timestamp("1995-01-01") + pd.Timedelta(days=rng.integers(12_000))
        times = pd.date_range(start, periods=rng.integers(30, 200), freq=rng.choice(["5min", "h", "6h", "D"]))
        spelled = times.strftime(date + rng.choice([" %H:%M", " %I:%M:%S %p"]))
        try:
            data = TrafficDataset(pd.DataFrame({"time": spelled, "north": 1.0}))
        except ValueError as error:
            assert "time_format=" in str(error)
        else:
            assert np.array_equal(data.timestamps, times), spelled[0]
            opened += 1
    assert opened >= 15


def test_years_of_two_digits_run_on_through_the_sixties():
    times = pd.date_range("1960-01-13", periods=240, freq="30D")
    data = TrafficDataset(pd.DataFrame({"time": times.strftime("%d.%m.%y"), "north": 1.0}))
    assert np.array_equal(data.timestamps, times)


def test_the_local_clock_with_am_and_an_offset():
    times = pd.date_range("2021-03-20", periods=48, freq="h")
    data = TrafficDataset(pd.DataFrame({"time": times.strftime("%m/%d/%Y %I:%M %p -0500"), "north": 1.0}))
    assert np.array_equal(data.timestamps, times)


@pytest.mark.parametrize("freq", ["MS", "ME", "QS", "2MS", "YS"])
def test_steps_of_the_calendar(freq):
    times = pd.date_range("1990-01-01", periods=40, freq=freq)
    data = TrafficDataset(np.arange(40.0), start=times[0], freq=freq)
    assert np.array_equal(data.timestamps, times) and len(data) == 40 - 23
    assert len(TrafficDataset(pd.Series(1.0, times, name="sales"), freq=freq)) == 40 - 23


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"freq": "MS"}, "Pass start="),
        ({"freq": "MS", "start": "2000-01-15"}, "2000-02-01"),
        ({"freq": "D", "start": "2000-01-01", "resample": "MS"}, "no fixed length"),
    ],
)
def test_a_calendar_step_is_never_a_millisecond(options, message):
    with pytest.raises(ValueError, match=message):
        TrafficDataset(np.arange(40.0), **options)


@pytest.mark.parametrize("mark", [" ", "'", "\N{NO-BREAK SPACE}"])
def test_a_space_parts_only_thousands(mark):
    cells = ["987", f"1{mark}234.5", f"-12{mark}345{mark}678"] * 10
    assert TrafficDataset(pd.DataFrame({"a": cells})).values[:3, 0, 0].tolist() == [987, 1234.5, -12345678]
    with pytest.raises(ValueError, match="is not a number"):
        TrafficDataset(pd.DataFrame({"a": [*cells, f"6{mark}54"]}))


@pytest.mark.parametrize("value", [["hour"], "no"])
def test_a_switch_takes_only_true_or_false(value):
    with pytest.raises(ValueError, match="choose from True, False"):
        TrafficDataset(np.arange(40.0), steps_per_day=4).preprocess(input_mask=value)
