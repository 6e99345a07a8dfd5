"""A random table in a random spelling gives the clean result or an error, and never another value."""

import os
import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from table_writers import write_any
from unidata import DataError, EpisodeDataset, TrafficDataset

TABLES = int(os.environ.get("UNIDATA_TABLES", "150"))
pytestmark = pytest.mark.filterwarnings("ignore")


def outcome(open_with, is_right, options):
    """ "right" at once, or "asked" with a choice that leads to the right result, or "refused"."""
    try:
        data = open_with(**options)
    except DataError as error:
        return "asked" if leads_right(open_with, is_right, options, error) else "refused"
    assert is_right(data), data.info
    return "right"


def leads_right(open_with, is_right, options, error):
    for choice in error.choices:
        if choice.items() <= options.items():
            continue
        try:
            if is_right(open_with(**options | choice)):
                return True
        except DataError as later:
            if leads_right(open_with, is_right, options | choice, later):
                return True
    return False


def random_numbers(rng, count, may_be_missing):
    top, digits = rng.choice([9, 90, 900, 9000, 900_000]), rng.choice([0, 0, 1, 2, 3, 4])
    low = rng.choice([0, 0, -top, top / 9])
    share_missing = rng.choice([0, 0, 0.1]) if may_be_missing else 0
    return [
        None if rng.random() < share_missing else float(round(rng.uniform(low, top), digits))
        for _ in range(count)
    ]


def series_outcome(rng, folder):
    start = datetime(1995, 1, 1) + timedelta(days=rng.randrange(11_000))
    step = timedelta(minutes=rng.choice([5, 60, 60, 360, 1440]))
    times = [start + number * step for number in range(rng.randint(30, 60))]
    sensors = rng.choice([["north", "south", "east"], ["773869", "767541", "717447"]])[: rng.randint(1, 3)]
    columns = [random_numbers(rng, len(times), may_be_missing=True) for _ in sensors]

    time_names, time_cells = rng.choice(
        [
            ([rng.choice(["time", "date", "timestamp", "Zeit"])], lambda time: [time]),
            (["time"], lambda time: [time]),
            (["year", "month", "day", "hour", "minute"], lambda time: list(time.timetuple()[:5])),
            (["date", "time"], lambda time: [f"{time:%Y-%m-%d}", f"{time:%H:%M}"]),
            (["ts"], lambda time: [int((time - datetime(1970, 1, 1)).total_seconds())]),
        ]
    )
    is_long = len(sensors) > 1 and rng.random() < 0.4
    if is_long:
        names = [*time_names, rng.choice(["sensor", "link", "site_id"]), "value"]
        rows = [
            [*time_cells(t), s, own[i]]
            for s, own in zip(sensors, columns, strict=True)
            for i, t in enumerate(times)
        ]
    else:
        names = [*time_names, *sensors]
        rows = [[*time_cells(time), *(own[i] for own in columns)] for i, time in enumerate(times)]
    if rng.random() < 0.3:
        names, rows = (
            [rng.choice(["No", "id", "instant"]), *names],
            [[i + 1, *row] for i, row in enumerate(rows)],
        )
    if rng.random() < 0.2:
        names, rows = [*names, "Weather"], [[*row, rng.choice(["light rain", "sun"])] for row in rows]
    path, options, has_header = write_any(rng, folder, names, rows, may_lack_header=not is_long)

    def is_right(data):
        expected = np.array(columns, np.float32).T[..., None]
        has_ids = not has_header or [sensor.lower() for sensor in data.sensors or ()] == sensors
        has_times = data.timestamps is not None and np.array_equal(data.timestamps, np.array(times, "M8[ns]"))
        return has_ids and has_times and np.array_equal(data.values, expected, equal_nan=True)

    return outcome(lambda **given: TrafficDataset(path, 2, 1, cache=False, **given), is_right, options)


def tasks_outcome(rng, folder):
    count = 40
    prices = random_numbers(rng, count, may_be_missing=False)
    top = rng.choice([9, 999, 99_999])
    seen = [[rng.randint(1, top) for _ in range(rng.randint(1, 3))] for _ in range(count)]
    seen[0] = [rng.randint(1, top) for _ in range(3)]
    towns = [rng.choice(["Aix", "Zürich", "Le Havre", "a, b"]) for _ in range(count)]
    rows = [[row % 2, row % 5, row, prices[row], towns[row], seen[row]] for row in range(count)]
    path, options, _ = write_any(rng, folder, ["user", "rating", "item", "price", "town", "seen"], rows)
    features = {"ids": ["item", "town", "seen"], "floats": ["price"]}

    def is_right(data):
        batch = data.preprocess(shots=10).get_batch()
        ids, floats = (
            np.concatenate(pair, 1).reshape(count, -1) for pair in zip(batch[0], batch[2], strict=True)
        )
        order = np.argsort(ids[:, 0])
        words = sorted(set(towns))
        expected = [
            [row, words.index(towns[row]) + 1, *(seen[row] + [0, 0])[:3], len(seen[row])]
            for row in range(count)
        ]
        return ids[order].tolist() == expected and np.allclose(floats[order, 0], prices, rtol=1e-6)

    def opened(**given):
        return EpisodeDataset(path, "user", "rating", features, cache=False, **given)

    return outcome(opened, is_right, options)


@pytest.mark.parametrize("outcome_of", [series_outcome, tasks_outcome])
def test_any_spelling_gives_the_clean_result_or_an_error(tmp_path, outcome_of):
    outcomes = []
    for seed in range(TABLES):
        (tmp_path / str(seed)).mkdir()
        outcomes.append(outcome_of(random.Random(seed), tmp_path / str(seed)))
    assert outcomes.count("right") > 0.85 * TABLES and outcomes.count("refused") < 0.03 * TABLES
