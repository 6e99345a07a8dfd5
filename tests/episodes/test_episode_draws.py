from collections import Counter

import numpy as np
import pandas as pd
import pytest

from unidata import EpisodeDataset


def table(sizes, seed=0, share=0.3):
    """Shuffled rows. The feature `row` is a row's place in the table."""
    rng = np.random.default_rng(seed)
    task = rng.permutation(np.repeat(np.arange(len(sizes)) * 10, sizes))
    return pd.DataFrame(
        {"task": task, "y": (rng.random(len(task)) < share).astype(int), "row": range(len(task))}
    )


def opened(frame, **options):
    return EpisodeDataset(frame, "task", "y", ["row"], **options)


def episodes(data, split="all", **options):
    """(task, support rows, support labels, query rows, query labels) of each episode."""
    for batch in data.loader(split, with_ids=True, **options):
        yield from zip(
            data.tasks[batch.ids],
            batch.support_x[..., 0],
            batch.support_y,
            batch.query_x[..., 0],
            batch.query_y,
            strict=True,
        )


@pytest.mark.parametrize("seed", range(40))
def test_each_row_traces_back_to_its_task_and_never_serves_twice(seed):
    rng = np.random.default_rng(seed)
    shots, queries = rng.integers(2, 12, 2).tolist()
    frame, sure = table([2, 3, 4, 5, *rng.integers(6, 60, 8)], seed, 0.5), seed % 3
    able = frame.groupby("task").y.sum().loc[lambda count: count >= 2 * sure].index
    frame = frame[frame.task.isin(able)].set_index("row", drop=False).rename_axis(None)
    data = opened(frame).preprocess(3, shots, queries, "uniform", 100, positives=sure)
    for task, support, support_y, query, query_y in episodes(data, training=True):
        assert (len(support), len(query)) == (shots, queries) and not set(support) & set(query)
        for rows, labels in ((support, support_y), (query, query_y)):
            assert (frame.task[rows] == task).all() and frame.y[rows].tolist() == labels.tolist()
            assert labels.sum() >= sure
            assert len(set(rows)) == len(rows) or (frame.task == task).sum() < shots + queries


@pytest.mark.parametrize(("weights", "power"), [("size", 1), ("sqrt", 0.5), ("uniform", 0)])
def test_tasks_are_drawn_by_their_weights(weights, power):
    sizes = np.array([10, 40, 250, 99])
    data = (
        opened(table(sizes))
        .set_split([0, 1, 2], [3])
        .preprocess(500, 1, task_weights=weights, episodes_per_epoch=20_000)
    )
    counts = Counter(task for task, *_ in episodes(data, "train"))
    expected = sizes[:3] ** power / (sizes[:3] ** power).sum()
    assert [counts[task] / 20_000 for task in (0, 10, 20)] == pytest.approx(expected, abs=0.012) and len(
        counts
    ) == 3


@pytest.mark.parametrize("size", [7, 40])
def test_each_row_is_as_likely_in_each_place(size):
    data = opened(table([size])).preprocess(1000, 4, episodes_per_epoch=20_000)
    rows = np.array([[*support, *query] for _, support, _, query, _ in episodes(data, training=True)])
    for place in range(8):
        assert np.bincount(rows[:, place]) / 20_000 == pytest.approx([1 / size] * size, rel=0.2)


def test_sure_positives_stand_anywhere():
    data = opened(table([2000], share=0.01)).preprocess(500, 8, episodes_per_epoch=4000, positives=2)
    labels = np.array([[*support, *query] for _, _, support, _, query in episodes(data, training=True)])
    assert labels.mean(axis=0) == pytest.approx([0.257] * 16, abs=0.03)


def test_training_is_fresh_and_evaluation_is_fixed():
    data = opened(table([100] * 4)).shuffle_split(0.5, 0.5).preprocess(shots=16)
    drawn = [tuple(support) for _ in range(2) for _, support, *_ in episodes(data, "train")]
    assert len(drawn) == len(set(drawn)) == 2 * 13
    first, second = ([(task, *query) for task, _, _, query, _ in episodes(data, "val")] for _ in range(2))
    assert first == second and [one[0] for one in first] == data.tasks[data.validation_indices].tolist()


def test_small_tasks():
    data = opened(table([100, 42, 70]))
    assert data.info["small tasks"] == {10: 42} and len(list(episodes(data))) == 3
    data.preprocess(small_tasks="drop")
    assert {task for task, *_ in episodes(data, training=True)} == {0, 20} and len(data.dataset) == 2
    with pytest.raises(ValueError, match="tasks 10 have fewer than 64 rows"):
        data.reset_preprocessing().preprocess(small_tasks="raise").get_batch()
    with pytest.raises(ValueError, match="tasks 10 have a single row"):
        opened(table([100, 1])).get_batch()
    with pytest.raises(ValueError, match="tasks 0, 10 have fewer than 2 positive"):
        opened(table([100, 100], share=0)).preprocess(positives=1).get_batch()


def test_a_hot_and_cold_split():
    frame = table([100, 5, 70])
    data = opened(frame)
    assert data.task_positives.tolist() == frame.groupby("task").y.sum().tolist()
    assert data.set_split(train=data.task_rows > 50, test=data.task_rows <= 50).test_indices.tolist() == [1]


def test_two_stages():
    first, second = table([30, 20]), table([5, 9], seed=1)
    data = opened(first, second_stage=second).preprocess()
    assert len(data.data_loader) == 2
    for task, support, _, query, labels in episodes(data):
        assert sorted(support) == first.row[first.task == task].tolist() != support.tolist()
        assert (query.tolist(), labels.tolist()) == tuple(
            second[second.task == task][c].tolist() for c in ("row", "y")
        )
    with pytest.raises(ValueError, match="tasks 10 have rows in one stage only"):
        opened(first, second_stage=table([5])).get_batch()


def test_nested_holds_the_same_as_stacked():
    data = EpisodeDataset(table([70, 80]), "task", "y", {"a": "row", "b": ["task"]})
    stacked, nested = data.get_batch(), data.preprocess(layout="nested").get_batch()
    assert (
        np.array_equal(nested.query_x, np.stack(stacked.query_x, axis=1)) and type(nested.query_x[0]) is list
    )
    assert np.array_equal(nested.support_y, stacked.support_y) and stacked.query_x._fields == ("a", "b")
