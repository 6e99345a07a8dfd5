"""`select` and `concat`, and reading tasks that a loader would never ask for."""

import numpy as np
import pandas as pd
import pytest

import unidata
from unidata import Cache, EpisodeDataset
from unidata.plugin import Context
from unidata.testing import check_dataset
from unidata_episodes.reading.picking import pick_rows

SIZES = {10: 8, 20: 1, 30: 12, 40: 6, 50: 9}
TASKS = np.random.default_rng(0).permutation(np.repeat(list(SIZES), list(SIZES.values())))
FRAME = pd.DataFrame({"task": TASKS, "row": range(len(TASKS)), "town": [f"town {task}" for task in TASKS]})
FRAME["y"] = FRAME.groupby("task").cumcount().mod(2).where(FRAME.task != 40, 0)


def opened(source=FRAME, **options):
    return EpisodeDataset(source, "task", "y", ["row", "town"], **options)


@pytest.mark.parametrize("two_stage", [False, True])
def test_a_selection_holds_its_own_tasks(tmp_path, two_stage):
    FRAME.to_parquet(path := tmp_path / "tasks.parquet")
    whole = (
        opened(path, second_stage=path if two_stage else None).set_split([0, 2, 3], [4]).preprocess(shots=2)
    )
    data = whole.select([4, 3, 2, 0]).select([0, 3, 1])
    stages = 2 if two_stage else 1
    assert data.tasks.tolist() == [50, 10, 40] and data.task_rows.tolist() == [
        9 * stages,
        8 * stages,
        6 * stages,
    ]
    assert data.task_positives.tolist() == [4 * stages, 4 * stages, 0] and data.info["rows"] == 23 * stages
    assert data.vocabularies == {"town": ["town 10", "town 40"]}
    for batch in data.loader(with_ids=True, batch_size=1):
        (task,) = data.tasks[batch.ids]
        rows, towns = np.concatenate([batch.support_x[0], batch.query_x[0]]).T
        assert set(FRAME.task[rows]) == {task} and set(towns) == {{10: 1, 40: 2, 50: 0}[task]}
    assert len(whole) == 5 and len(whole.vocabularies["town"]) == 3 and len(Cache().entries()) == 1


def test_check_sees_only_the_selected_tasks():
    def found(indices):
        return {
            finding.code: finding.items for finding in opened().preprocess(shots=2).select(indices).check()
        }

    assert found([4, 0]) == {}
    assert found([3, 2]) == {"one label": [40]}
    assert found([2, 1]) == {"one label": [20], "small task": [20]}


def test_a_selection_saves_and_loads_and_takes_a_schema(tmp_path):
    data = opened().select([4, 0, 2]).set_split([1, 2], [0]).preprocess(shots=2)
    data.save_state(state := tmp_path / "state.json")
    again = opened().select([4, 0, 2]).load_state(state)
    assert np.array_equal(again.get_batch("train").query_x, data.get_batch("train").query_x)
    with pytest.raises(ValueError, match="has changed"):
        opened().select([4, 0, 3]).load_state(state)
    new = EpisodeDataset(FRAME, "task", "y", ["town", "row"]).select([2]).load_state(state, split=False)
    rows, towns = new.get_batch().query_x[0].T
    assert set(FRAME.task[rows]) == {30} and set(towns) == {2}


def test_a_selection_keeps_the_promises(tmp_path):
    check_dataset(EpisodeDataset.sample(tmp_path).select(range(28, 3, -2)), ["numpy"])


def test_concat_says_what_to_do_instead():
    with pytest.raises(TypeError, match=r"several tables.*EpisodeDataset\(\[first, second\]"):
        unidata.concat([opened(), opened()])


@pytest.mark.parametrize(
    ("indices", "samples", "options", "error", "message"),
    [
        ([0, 5], 2, {}, IndexError, "5"),
        ([-9], 1, {}, IndexError, "-9"),
        ([0, 1], 2, {}, ValueError, "tasks 20 have a single row"),
        ([0, 1], 2, {"small_tasks": "drop"}, ValueError, "tasks 20 have a single row"),
        ([3], 1, {"positives": 1}, ValueError, "tasks 40 have fewer than 2 positive"),
        ([0, 2], 1, {}, ValueError, "a row for each episode"),
    ],
)
def test_read_refuses_what_has_no_episode(indices, samples, options, error, message):
    with pytest.raises(error, match=message):
        opened().preprocess(shots=2, **options).read(np.array(indices), Context.outside_loader(samples))


def test_read_of_two_stages_refuses_what_has_no_episode():
    data = opened(second_stage=FRAME[FRAME.task != 30])
    with pytest.raises(ValueError, match="tasks 30 have rows in one stage only"):
        data.read(np.array([2]), Context.outside_loader(1))
    with pytest.raises(ValueError, match="a row for each episode"):
        data.read(np.array([0, 0]), Context.outside_loader(1))


VALID = {
    "tasks": np.array([1]),
    "starts": np.array([0, 1, 5]),
    "positives": np.array([0, 2]),
    "by_label": np.arange(5, dtype=np.uint8),
    "shots": 2,
    "queries": 2,
    "sure_positives": 1,
    "numbers": np.zeros((1, 2, 4)),
}


@pytest.mark.parametrize(
    "change",
    [
        {"tasks": np.array([2])},
        {"tasks": np.array([-1])},
        {"tasks": np.array([0]), "sure_positives": 0},
        {"starts": np.array([0, 1, 6])},
        {"starts": np.array([0, -1, 5])},
        {"positives": np.array([0])},
        {"positives": np.array([0, 1])},
        {"positives": np.array([0, 5])},
        {"shots": 0, "queries": 4},
        {"sure_positives": -1},
        {"shots": 1, "queries": 3, "sure_positives": 2, "positives": np.array([0, 4])},
        {"numbers": np.zeros((1, 2, 3))},
        {"numbers": np.zeros((1, 0, 4))},
        {"numbers": np.ones((1, 2, 4))},
        {"numbers": np.full((1, 2, 4), np.nan)},
    ],
)
def test_the_kernel_trusts_no_length(change):
    assert sorted(pick_rows(**VALID)) == [1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"episode|random numbers|task"):
        pick_rows(**VALID | change)
