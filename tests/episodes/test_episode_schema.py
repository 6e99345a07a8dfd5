"""A new table is read with the saved schema."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from unidata import Cache, EpisodeDataset
from unidata_episodes.opening import conversion

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TRAIN = pd.DataFrame(
    {
        "task": [1, 1, 2, 2],
        "y": [0, 1, 1, 0],
        "zip": ["02134", "94110", "94110", "02134"],
        "age": [30, 41, 18, 60],
        "price": [1.5, 2, 3, 4],
        "tags": [[3, 4], [], [5], [1, 2, 9]],
    }
)
NEW = pd.DataFrame(
    {
        "task": [7, 7],
        "y": [1, 0],
        "zip": [94110] * 2,
        "age": [20, 21],
        "price": [5, 6],
        "tags": [[1, 2], [3, 4]],
    }
)
FEATURES = {"ids": ["zip", "age", "tags"], "floats": ["price"]}
REORDERED = {"floats": ["price"], "ids": ["tags", "age", "zip"]}
NEW_IDS = [[2, 20, 1, 2, 0, 2], [2, 21, 3, 4, 0, 2]]


def opened(source, features=FEATURES, **options):
    """With the table as its own second stage, a query is all of a task's rows in order."""
    return EpisodeDataset(source, "task", "y", features, second_stage=source, **options)


def written(frame, path):
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    return path


@pytest.fixture
def saved(tmp_path):
    def save(source=TRAIN, features=FEATURES, **options):
        opened(source, features, **options).preprocess().save_state(tmp_path / "state.json")
        return tmp_path / "state.json"

    return save


def query(data):
    return data.get_batch().query_x


@pytest.mark.parametrize("name", [None, "new.csv", "new.parquet"])
def test_order_kinds_widths_and_sizes_are_the_saved_ones(saved, tmp_path, name):
    source = written(NEW, tmp_path / name) if name else NEW
    data = opened(source, REORDERED).load_state(saved(), split=False)
    x = query(data)
    assert x._fields == ("ids", "floats") and (x.ids.dtype, x.floats.dtype) == (np.int64, np.float32)
    assert x.ids.tolist() == [NEW_IDS] and x.floats.tolist() == [[[5], [6]]]
    assert data.vocabulary_sizes == {"zip": 3, "age": 61, "tags": 10, "tags_length": 4}
    assert list(data.columns.items()) == list(opened(TRAIN).columns.items())
    assert query(pickle.loads(pickle.dumps(data))).ids.tolist() == [NEW_IDS]


def test_text_in_a_csv_keeps_its_spelling(saved, tmp_path):
    def table(name, *rows):
        (tmp_path / name).write_text("\n".join(["task,y,code,codes", *rows]))
        return tmp_path / name

    state = saved(table("a.csv", '1,0,007,"[007, 1.50]"', "1,1,1.50,[8]"), ["code", "codes"])
    data = opened(table("b.csv", "1,0,1.50,[1.50]", "1,1,1.5,[8]"), ["code", "codes"])
    assert query(data.load_state(state, split=False)).tolist() == [[[2, 2, 0, 1], [0, 3, 0, 1]]]


def test_delivered_dtypes_are_the_saved_ones(saved):
    state = saved(TRAIN.assign(y=[0.5, 1, 2, 3], age=2**30), ["age", "price"])
    batch = opened(NEW, ["age", "price"]).load_state(state, split=False).get_batch()
    assert (batch.query_x.dtype, batch.query_y.dtype) == (np.float64, np.float32)

    whole_floats = NEW.astype({"age": float, "y": float})
    batch = opened(whole_floats, ["age"]).load_state(saved(TRAIN, ["age"]), split=False).get_batch()
    assert (batch.query_x.dtype, batch.query_y.dtype) == (np.int64, np.int64)
    assert batch.query_x.tolist() == [[[20], [21]]]


def test_longer_lists_are_cut_only_to_a_stated_width(saved):
    long = NEW.assign(tags=[[1, 2, 3, 4], [5]])
    state = saved(TRAIN, ["tags"], list_widths={"tags": 2})
    assert query(opened(long, ["tags"]).load_state(state, split=False)).tolist() == [[[1, 2, 2], [5, 0, 1]]]

    state = saved(TRAIN, ["tags_length"], list_widths={"tags": 2})
    assert query(opened(long, ["tags_length"]).load_state(state, split=False)).tolist() == [[[2], [1]]]

    state = saved(TRAIN, ["tags"])
    with pytest.raises(ValueError, match=r"'tags' has lists of up to 4.*list_widths=\{'tags': 3\}"):
        opened(long, ["tags"]).load_state(state, split=False)
    cut = opened(long, ["tags"], list_widths={"tags": 3}).load_state(state, split=False)
    assert query(cut).tolist() == [[[1, 2, 3, 3], [5, 0, 0, 1]]]


def test_padding_without_a_length_column_warns(saved):
    data = opened(NEW.assign(tags=[[1], [2, 3]]), ["tags"])
    with pytest.warns(UserWarning, match="lists in 'tags' are shorter"):
        data.load_state(saved(NEW, ["tags"]), split=False)
    assert query(data).tolist() == [[[1, 0], [2, 3]]]


def test_lengths_are_counted_or_read_as_they_were_saved(saved):
    features = {"tags": ["tags"], "lengths": ["tags_length"]}
    data = opened(NEW.assign(tags_length=1), features).load_state(saved(TRAIN, features), split=False)
    assert query(data).lengths.tolist() == [[[2], [2]]]
    with pytest.raises(ValueError, match=r"had the column 'tags_length'\. Add it"):
        opened(NEW, features).load_state(saved(TRAIN.assign(tags_length=3), features), split=False)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"age": ["old", "young"]}, {}, "'age' held whole numbers.*text here.*Correct"),
        ({"price": ["low", "high"]}, {}, "'price' held floats.*text here"),
        ({"age": [20.5, 21]}, {}, "'age' held whole numbers.*fractions.*Round"),
        ({"y": [0.5, 1]}, {}, "'y' held whole numbers.*fractions"),
        ({"age": [[1, 2], [3]]}, {}, "'age' has lists"),
        ({}, {"categorical": ["age"]}, "'age'.*leave it out of categorical="),
        ({}, {"list_widths": {"tags": 2}}, "'tags' the width 2, but it was saved with 3"),
        ({}, {"features": {"ids": ["zip", "tags"], "floats": ["price"]}}, r"in 'age'\. .*features=\{'ids'"),
        ({"more": 1}, {"features": {**FEATURES, "more": ["more"]}}, "in 'more'"),
        ({}, {"features": {"ids": ["zip", "tags"], "floats": ["price", "age"]}}, "in 'age'"),
    ],
)
def test_what_the_schema_cannot_read_is_refused_and_changes_nothing(saved, changes, options, message):
    data = opened(NEW.assign(**changes), **options)
    before = data.extra_state(), query(data).ids.tolist()
    with pytest.raises(ValueError, match=message):
        data.load_state(saved(), split=False)
    assert (data.extra_state(), query(data).ids.tolist()) == before


def test_ids_that_the_saved_dtype_would_round_are_refused(saved):
    with pytest.raises(ValueError, match=r"\['age'\] would lose digits"):
        opened(NEW.assign(age=2**24 + 1), ["age", "price"]).load_state(
            saved(TRAIN, ["age", "price"]), split=False
        )


@pytest.mark.parametrize(("age", "message"), [(61, "'age' has values up to 61"), (-1, "'age' has negative")])
def test_values_outside_the_saved_size_are_kept_with_a_warning(saved, age, message):
    data = opened(NEW.assign(age=[60, age]), ["age"])
    with pytest.warns(UserWarning, match=message) as caught:
        data.load_state(saved(TRAIN, ["age"]), split=False)
    assert caught[0].filename == __file__
    assert query(data).tolist() == [[[60], [age]]] and data.vocabulary_sizes == {"age": 61}


def test_a_table_is_converted_again_only_if_it_reads_otherwise_and_then_once(saved, tmp_path, monkeypatch):
    state, alike = saved(), opened(TRAIN.assign(age=20, zip="other"))
    path = written(NEW, tmp_path / "new.csv")
    opened(path).load_state(state, split=False)
    monkeypatch.delattr(conversion, "convert")
    assert alike.load_state(state, split=False).vocabulary_sizes["age"] == 61
    assert query(opened(path).load_state(state, split=False)).ids.tolist() == [NEW_IDS]
    assert len(Cache().entries()) == 2


def test_loaded_vocabularies_survive_a_split_other_options_and_saving(tmp_path):
    def single_stage(frame):
        return EpisodeDataset(frame, "task", "y", ["zip"])

    single_stage(TRAIN).preprocess(shots=1).save_state(tmp_path / "train.json")
    new = pd.concat([NEW, NEW.assign(task=8)])
    data = single_stage(new)
    identity = data.identity()
    data.load_state(tmp_path / "train.json", split=False).set_split([0], [1])
    data.reset_preprocessing().preprocess(shots=3, task_weights="sqrt").save_state(tmp_path / "new.json")
    assert data.identity() == identity
    for one in (data, single_stage(new).load_state(tmp_path / "new.json")):
        assert one.vocabularies == {"zip": ["02134", "94110"]} and one.validation_indices.tolist() == [1]
        assert one.get_batch("validation").query_x.tolist() == [[[2]] * 3]


def test_a_task_column_that_becomes_text_keeps_the_order_of_the_samples(saved):
    state = saved(TRAIN.assign(task=["09", "09", "9", "10"]), ["task", "age"])
    data = opened(NEW.assign(task=[9, 10]), ["task", "age"]).load_state(state, split=False)
    assert [batch.query_x.tolist() for batch in data.data_loader] == [[[[3, 20]]], [[[2, 21]]]]


def test_a_source_that_cannot_be_read_again_is_explained(saved, tmp_path):
    state, path = saved(), written(NEW, tmp_path / "new.csv")
    with pytest.raises(ValueError, match="before pickling"):
        pickle.loads(pickle.dumps(opened(NEW))).load_state(state, split=False)
    data = opened(path)
    written(NEW.assign(age=100), path)
    with pytest.raises(RuntimeError, match="has changed since"):
        data.load_state(state, split=False)


def test_a_damaged_schema_is_explained(saved):
    state = saved()
    state.write_text(state.read_text().replace('"width": 3', '"width": -3'))
    with pytest.raises(ValueError, match="schema is damaged"):
        opened(NEW).load_state(state, split=False)


def test_version_1_gives_order_widths_and_text_columns(saved):
    state = saved()
    content = json.loads(state.read_text())
    widths = {"zip": 1, "age": 1, "tags": 3, "tags_length": 1, "price": 1}
    state.write_text(
        json.dumps(content | {"version": 1, "extra": {"widths": widths}, "fitted": content["statistics"]})
    )
    x = query(opened(NEW, REORDERED, categorical=["zip"]).load_state(state, split=False))
    assert x._fields == ("ids", "floats") and x.ids.tolist() == [NEW_IDS]
    assert query(opened(NEW).load_state(state, split=False)).ids.tolist() == [NEW_IDS]
    with pytest.raises(ValueError, match="differ from the saved ones in 'zip', 'tags'"):
        opened(NEW, ["age", "price"]).load_state(state, split=False)
