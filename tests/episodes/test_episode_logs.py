"""A log with side tables and a clock, as a recommender has it. pandas is the oracle."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import unidata
from unidata import EpisodeDataset, testing
from unidata_episodes.opening import chunks

FEATURES = {"ids": ["row", "job", "item", "genre", "tags"], "dense": ["age", "hour", "price"]}


def tables(users=24, seed=0):
    """`row` numbers the log's rows. Its times have ties, and user 0 has far more rows than the others."""
    rng = np.random.default_rng(seed)
    sizes = np.append(150, rng.integers(3, 30, users - 1))
    user = rng.permutation(np.repeat(np.arange(users) * 3, sizes))
    log = pd.DataFrame(
        {
            "row": np.arange(len(user)),
            "user": user,
            "item": [f"i{number}" for number in rng.integers(0, 40, len(user))],
            "time": pd.Timestamp("2024-01-20") + pd.to_timedelta(rng.integers(0, 90, len(user)), unit="D"),
            "hour": rng.uniform(0, 24, len(user)),
            "rating": rng.integers(1, 11, len(user)) / 2,
        }
    )
    people = pd.DataFrame(
        {
            "user": np.arange(users + 5) * 3,
            "age": rng.uniform(18, 70, users + 5),
            "job": rng.choice(list("abcdefghijkl"), users + 5),
        }
    )
    items = pd.DataFrame(
        {
            "item": [f"i{number}" for number in range(45)],
            "price": rng.uniform(1, 99, 45),
            "genre": rng.integers(0, 300, 45),
            "tags": [rng.integers(1, 9, length).tolist() for length in rng.integers(0, 4, 45)],
        }
    )
    return log, people.sample(frac=1, random_state=0).reset_index(drop=True), items


def opened(log, people, items, **options):
    return EpisodeDataset(log, "user", "rating", FEATURES, join={"user": people, "item": items}, **options)


def episodes(data, split="all", **options):
    """Each episode's task, and the log's rows in its support and in its query."""
    for batch in data.loader(split, with_ids=True, **options):
        for number, task in enumerate(data.tasks[batch.ids]):
            is_real = batch.query_mask[number] if "query_mask" in batch._fields else slice(None)
            yield (
                task,
                batch.support_x.ids[number, :, 0].tolist(),
                batch.query_x.ids[number, is_real, 0].tolist(),
            )


MODES = {
    "plain": ({}, {"shots": 2, "queries": 3}),
    "in time": ({"order_by": "time"}, {"shots": 4, "queries": 3}),
    "all queries": ({}, {"shots": 3, "queries": "all", "query_width": 8, "normalize": "std"}),
    "all in time": ({"order_by": "time"}, {"shots": 3, "queries": "all", "normalize": {"age": "max01"}}),
    "no shots": ({}, {"shots": 0, "queries": 4}),
}


@pytest.mark.parametrize("suffix", [None, ".parquet", ".csv"])
@pytest.mark.parametrize("mode", MODES)
def test_every_value_traces_to_its_source(tmp_path, monkeypatch, mode, suffix):
    monkeypatch.setattr(chunks, "_CHUNK_ROWS", 37)
    frames = sources = tables()
    if suffix:
        sources = [tmp_path / f"{name}{suffix}" for name in ("log", "people", "items")]
        for frame, path in zip(frames, sources, strict=True):
            frame.to_csv(path, index=False) if suffix == ".csv" else frame.to_parquet(path)
    opening, preprocessing = MODES[mode]
    data = (
        opened(*sources, **opening).shuffle_split(0.6, 0.4).preprocess(**preprocessing, episodes_per_epoch=30)
    )

    log, people, items = frames
    whole = log.merge(people, on="user").merge(items, on="item").set_index("row", drop=False).sort_index()
    train = whole[whole.user.isin(data.tasks[data.train_indices])]
    expected = whole.copy()
    for name in ("job", "item"):
        assert data.vocabularies[name] == sorted(set(train[name]))
        expected[name] = (
            whole[name].map({word: id for id, word in enumerate(data.vocabularies[name], 1)}).fillna(0)
        )
    if preprocessing.get("normalize") == "std":
        dense = FEATURES["dense"]
        expected[dense] = (whole[dense] - train[dense].mean()) / train[dense].std(ddof=0)
    elif "normalize" in preprocessing:
        expected["age"] = (whole.age - train.age.min()) / np.ptp(train.age)

    for split in ("train", "validation"):
        for batch in data.loader(split, with_ids=True):
            is_real = getattr(batch, "query_mask", np.ones(batch.query_y.shape, bool))
            assert not batch.query_x.dense[~is_real].any() and not batch.query_y[~is_real].any()
            for x, y, kept in [
                (batch.support_x, batch.support_y, batch.support_y > 0),
                (batch.query_x, batch.query_y, is_real),
            ]:
                rows = expected.loc[x.ids[kept][:, 0]]
                assert rows.user.tolist() == data.tasks[batch.ids].repeat(kept.sum(axis=1)).tolist()
                assert np.array_equal(x.ids[kept][:, :4], rows[["row", "job", "item", "genre"]].to_numpy(int))
                assert x.ids[kept][:, 4:].tolist() == [
                    [*[*tags, 0, 0, 0][:3], len(tags)] for tags in rows.tags
                ]
                assert np.allclose(x.dense[kept], rows[FEATURES["dense"]], atol=1e-4)
                assert np.array_equal(y[kept], rows.rating)


@pytest.mark.parametrize("mode", [*MODES, "two stages"])
def test_the_promises_hold_in_each_mode(tmp_path, mode, framework):
    log, people, items = tables(users=12)
    paths = [tmp_path / f"{name}.parquet" for name in ("first", "second", "people", "items")]
    for frame, path in zip((log[::2], log[1::2], people, items), paths, strict=True):
        frame.to_parquet(path)
    if mode == "two stages":
        data = opened(paths[0], *paths[2:], second_stage=paths[1]).preprocess(3, 2, "all", small_tasks="drop")
    else:
        opening, preprocessing = MODES[mode]
        data = opened(paths[:2], *paths[2:], **opening).preprocess(3, **preprocessing, episodes_per_epoch=14)
    checks = testing.CHECKS if framework == "numpy" else [testing.check_native, testing.check_same_bytes]
    for check in checks:
        check(data, framework)


@pytest.mark.parametrize("layout", ["stacked", "nested"])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_steps_that_are_read_together_give_the_batches_of_single_steps(monkeypatch, mode, training, layout):
    monkeypatch.setattr("unidata_episodes.dataset._MOST_EPISODES_PER_READ", 9)
    opening, preprocessing = MODES[mode]
    data = opened(*tables(), **opening).preprocess(2, **preprocessing, episodes_per_epoch=41, layout=layout)
    assert data.samples_per_read == 9
    options = {"training": training, "epoch": 0, "with_ids": True, "rank": 1, "world_size": 2}
    sizes = []

    def note_size(batch, context):
        sizes.append(len(batch.query_y))
        return batch

    np.testing.assert_equal(list(data.loader(**options)), list(data.loader(**options, transform=note_size)))
    assert max(sizes) == 2


SPELLINGS = {
    "times": lambda times: times,
    "nanoseconds": lambda times: times.astype("datetime64[ns]").astype("int64") // 10**12 + 2**60,
    "floats": lambda times: times.dt.dayofyear / 7,
    "day first": lambda times: times.dt.strftime("%d/%m/%Y"),
}


@pytest.mark.parametrize("queries", [2, "all"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_support_comes_first_in_time(spelling, queries):
    log, people, items = tables()
    data = opened(log.assign(time=SPELLINGS[spelling](log.time)), people, items, order_by="time")
    data.preprocess(
        shots=3, queries=queries, small_tasks="drop", **({"query_width": 200} if queries == "all" else {})
    )
    in_time = log.sort_values("time", kind="stable").groupby("user").row.agg(list)
    for task, support, query in episodes(data):
        assert support == in_time[task][:3] and query == in_time[task][3 : None if queries == "all" else 5]
    if queries == "all":
        data.reset_preprocessing().preprocess(shots=3, queries="all", query_width=4)
    supports = set()
    for task, support, query in episodes(data, training=True):
        ranks = [in_time[task].index(row) for row in support + query]
        assert ranks == sorted(ranks) and not set(support) & set(query)
        supports.add((task, *support))
    assert len(supports) > 2 * len(data)


@pytest.mark.parametrize("shots", [0, 1, 5])
@pytest.mark.parametrize("width", [None, 1, 7])
def test_every_remaining_row_is_scored_once(shots, width):
    log, *sides = tables()
    data = opened(log, *sides).preprocess(4, shots, "all", query_width=width)
    assert data.get_batch().query_y.shape == (4, width or 32)
    supports, queries = {}, {}
    for rank in range(3):
        for task, support, query in episodes(data, rank=rank, world_size=3):
            assert supports.setdefault(task, support) == support and query
            queries.setdefault(task, []).extend(query)
    for task, rows in log.groupby("user").row:
        assert sorted([*set(supports[task]), *queries[task]]) == rows.tolist()
        assert len(set(supports[task])) == min(shots, len(rows) - 1)


@pytest.mark.parametrize("shots", [0, 2])
def test_two_stages_are_batched_in_the_same_way(shots):
    log, *sides = tables()
    is_first = (log.groupby("user").cumcount() < 2) & ((log.user != 3) | (shots > 0))
    data = opened(log[is_first], *sides, second_stage=log[~is_first]).preprocess(
        6, shots, "all", query_width=16
    )
    queries = {}
    for task, support, query in episodes(data):
        assert sorted(support) == log[is_first & (log.user == task)].row.tolist()[:shots]
        queries.setdefault(task, []).extend(query)
    assert queries == log[~is_first].groupby("user").row.agg(list).to_dict()
    assert {row for *_, query in episodes(data, training=True) for row in query} <= set(log[~is_first].row)


def test_a_key_without_a_match():
    log, people, items = tables()
    people = people[people.user != 6]
    with pytest.raises(unidata.DataError, match=r"rows have a 'user' that .* lacks, such as 6\.") as caught:
        opened(log, people, items)
    data = opened(log, people, items, **caught.value.choices[0]).preprocess(shots=1)
    assert data.info["rows without a match"] == {"user": (log.user == 6).sum(), "item": 0}
    support = data.select(data.tasks == 6).load_state(saved(data), split=False).get_batch().support_x
    assert support.ids[0, 0, 1] == 0
    assert support.dense[0, 0, 0] == pytest.approx(log.merge(people, on="user").age.mean())


def saved(data):
    path = data.cache.folder / "state.json"
    data.save_state(path)
    return path


def test_what_is_wrong_with_a_join():
    log, people, items = tables()
    for changed, message in [
        (pd.concat([people, people[:1]]), "several rows for 'user'"),
        (people.assign(user=people.user + 1), "spell the key alike"),
        (people.rename(columns={"user": "id"}), r"join=\{'user': \(table"),
        (people.assign(price=1.5), r"'user\.price', 'item\.price'"),
        (people.drop(columns="job"), "No table has the column 'job'"),
    ]:
        with pytest.raises(unidata.DataError, match=message):
            opened(log, changed, items, unmatched="unknown")
    with pytest.raises(ValueError, match="No feature comes from"):
        EpisodeDataset(log, "user", "rating", ["row"], join={"user": people})


def test_keys_and_columns_under_other_names():
    log, people, items = tables()
    people = (
        people.assign(user=people.user.astype(str), price=1000.5)
        .rename(columns={"user": "id"})
        .set_index("id")
    )
    join = {"user": (people, "id"), "item": items}
    x = (
        EpisodeDataset(log, "user", "rating", ["user.price", "item.price", "row"], join=join)
        .get_batch()
        .query_x[0]
    )
    assert (x[:, 0] == 1000.5).all()
    assert np.allclose(x[:, 1], items.set_index("item").price[log.item[x[:, 2].astype(int)]])


def test_a_changed_side_table_is_read_again_and_a_joined_one_takes_the_state(tmp_path):
    paths = [tmp_path / f"{name}.parquet" for name in ("log", "people", "items")]
    log, people, items = tables()
    for frame, path in zip((log, people, items), paths, strict=True):
        frame.to_parquet(path)
    data = opened(*paths).preprocess(normalize="std")
    flat = EpisodeDataset(log.merge(people, how="left").merge(items, how="left"), "user", "rating", FEATURES)
    flat.load_state(saved(data), split=False)
    assert testing.tools.epoch(flat, "all") == testing.tools.epoch(pickle.loads(pickle.dumps(data)), "all")
    people.assign(age=people.age + 100).to_parquet(paths[1])
    assert opened(*paths).get_batch().query_x.dense[..., 0].min() > 100
    with pytest.raises(ValueError, match="has changed"):
        opened(*paths).load_state(saved(data))


def test_names_and_values_never_become_sql():
    name = 'x"; DROP TABLE table1; --'
    log = pd.DataFrame({name: ["a'); --", "b"] * 3, "select": [0, 1] * 3, "item": ["?", "$1", "?"] * 2})
    side = pd.DataFrame({name: ["b", "a'); --"], "from": ["é", "e\u0301"]})
    data = EpisodeDataset(log, name, "select", ["item", "from"], join={name: side}, order_by="select")
    assert data.tasks.tolist() == ["a'); --", "b"] and data.vocabularies == {
        "item": ["$1", "?"],
        "from": ["é"],
    }


GAPS = pd.DataFrame(
    {
        "task": [0, 0, 0, 0, 1, 1],
        "y": [0, 1, 0, 1, 0, 1],
        "size": [1.5, None, 2.5, 5, 100, None],
        "word": ["b", None, "a", "a", None, "b"],
        "age": pd.array([10, 20, None, 30, None, 90], "Int64"),
    }
)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_empty_cells(tmp_path, suffix):
    path = tmp_path / f"gaps{suffix}"
    GAPS.to_csv(path, index=False) if suffix == ".csv" else GAPS.to_parquet(path)
    with pytest.raises(unidata.DataError, match="has no value in 'age'") as caught:
        EpisodeDataset(path, "task", "y", ["size", "word", "age"])
    for choice, ages in zip(caught.value.choices, ([0, 0], [20, 90]), strict=True):
        data = EpisodeDataset(path, "task", "y", ["size", "word", "age"], **choice).set_split([0], [1])
        query = data.preprocess(shots=0, queries="all", query_width=2).get_batch("validation").query_x
        assert query[0].T.tolist() == [[100, 3], [0, 2], ages]
        assert data.info["empty cells"] == {"size": 2, "word": 2, "age": 2}


def test_a_task_of_several_columns(tmp_path):
    log = tables()[0].assign(month=lambda log: log.time.dt.month_name())
    data = EpisodeDataset(log, ["user", "month"], "rating", {"ids": ["row"]}).shuffle_split()
    data.preprocess(shots=0, queries="all", query_width=64)
    assert {task: query for task, _, query in episodes(data)} == log.groupby(["user", "month"]).row.agg(
        list
    ).to_dict()
    assert data.load_state(saved(data)).tasks[0] == (0, "April")
    assert json.dumps(data.reset_preprocessing().info) and data.show()


@pytest.mark.parametrize(
    ("opening", "preprocessing", "message"),
    [
        ({}, {"normalize": ["genre"]}, "dense="),
        ({}, {"normalize": "age"}, "normalize="),
        ({}, {"normalize": True}, "normalize="),
        ({}, {"queries": "every"}, "'all'"),
        ({}, {"query_width": 4}, "query_width="),
        ({}, {"shots": 0}, "needs queries="),
        ({}, {"queries": "all", "positives": 1}, "positives="),
        ({"order_by": "time"}, {"positives": 1}, "positives="),
        ({"order_by": "item"}, {}, "'item'"),
        ({"dense": ["job"]}, {}, "is text"),
        ({"dense": ["genre"], "categorical": ["genre"]}, {}, "both"),
        ({"unmatched": "skip"}, {}, "unmatched="),
        ({"ways": 5}, {}, "ways="),
    ],
)
def test_options_that_do_not_apply(opening, preprocessing, message):
    with pytest.raises(ValueError, match=message):
        opened(*tables(), **opening).preprocess(**preprocessing)


def test_info_and_show_suit_many_tasks_and_ratings():
    rows = np.arange(300_000)
    log = pd.DataFrame({"user": rows // 3, "rating": 1 + rows % 9 / 2, "row": rows})
    data = EpisodeDataset(log, "user", "rating", ["row"]).shuffle_split()
    assert len(json.dumps(data.info)) < 1500 and data.info["small task count"] == 100_000
    _, episodes_panel = data.show().axes
    drawn = {value for dots in episodes_panel.collections for value in dots.get_offsets()[:, 0]}
    assert episodes_panel.get_xlabel() == "label" and len(drawn) > 2 and drawn <= set(log.rating)


def test_new_data_in_another_spelling_gets_the_saved_ids(tmp_path):
    frame = pd.DataFrame(
        {
            "task": 0,
            "y": [0, 1, 0],
            "zip": [10, 20, 30],
            "new": [True, False, True],
            "genres": ["a|b", "b", "c|a"],
        }
    )
    frame.to_csv(tmp_path / "train.csv", index=False)
    options = {
        "features": ["zip", "new", "genres"],
        "categorical": ["zip", "new"],
        "list_widths": {"genres": 2},
    }
    data = EpisodeDataset(tmp_path / "train.csv", "task", "y", **options).preprocess(1, 0, "all")
    assert data.get_batch().query_x[0, :3].tolist() == [[1, 2, 1, 2, 2], [2, 1, 2, 0, 1], [3, 2, 3, 1, 2]]
    frame.astype({"zip": float}).to_csv(tmp_path / "new.csv", index=False)
    for source in (frame, tmp_path / "new.csv"):
        new = EpisodeDataset(source, "task", "y", **options).load_state(saved(data), split=False)
        assert np.array_equal(new.get_batch().query_x, data.get_batch().query_x)


@pytest.mark.parametrize("time_format", ["%d%m%Y", "%m %d, %Y"])
def test_dates_that_look_like_numbers_or_lists(tmp_path, time_format):
    days = pd.to_datetime(["2021-06-15", "2020-12-25", "2021-01-11"])
    pd.DataFrame({"task": 0, "y": [2, 0, 1], "x": 1, "day": days.strftime(time_format)}).to_csv(
        tmp_path / "a.csv", index=False
    )
    data = EpisodeDataset(tmp_path / "a.csv", "task", "y", ["x"], order_by="day", time_format=time_format)
    assert data.preprocess(1, 0, 3).get_batch().query_y.tolist() == [[0, 1, 2]]
    with pytest.raises(unidata.DataError, match="time_format="):
        EpisodeDataset(tmp_path / "a.csv", "task", "y", ["x"], order_by="day")
    with pytest.raises(unidata.DataError, match="order_by="):
        EpisodeDataset(tmp_path / "a.csv", "task", "y", ["x"]).load_state(saved(data), split=False)


def test_minus_one_among_ratings_may_mean_not_rated():
    def opened_with(labels, **options):
        log = pd.DataFrame({"user": 0, "item": range(len(labels)), "rating": labels})
        return EpisodeDataset(log, task="user", label="rating", features=["item"], **options)

    with pytest.raises(unidata.DataError, match="may mean that they have none"):
        opened_with([7, -1, 10, 1])
    with pytest.raises(unidata.DataError, match="is 0 or 1, but is -1"):
        opened_with([0, -1, 1, 1])
    assert opened_with([7, -1, 10, 1], dense=["rating"]).task_positives.tolist() == [3]
    assert opened_with([1, -1, 1, -1]).task_positives.tolist() == [2]
    assert opened_with([3, -1, 0, 1]).task_positives.tolist() == [2]


def test_the_times_may_lie_in_a_side_table():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"order": rng.permutation(40), "day": pd.date_range("2024", periods=40)})
    log = pd.DataFrame({"user": np.arange(40) % 4, "order": np.arange(40), "item": np.arange(40), "label": 1})

    def items(table, **options):
        data = EpisodeDataset(table, "user", "label", ["item"], order_by="day", **options).preprocess(shots=5)
        batch = next(iter(data.loader("all", batch_size=4, training=False)))
        return batch.support_x[..., 0].tolist()

    merged = log.merge(orders).sort_values("day")
    assert items(log, join={"order": orders}) == [
        own["item"][:5].tolist() for _, own in merged.groupby("user")
    ]
    with pytest.raises(unidata.DataError, match="1 rows have no match"):
        items(log, join={"order": orders[1:]}, unmatched="unknown")
