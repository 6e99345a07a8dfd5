"""Float targets, and further fields of a batch."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch

import unidata
from helpers import noise, write_images
from unidata import DataError, ImageDataset

NAMES = [f"{number}.png" for number in range(6)]
TABLE = pd.DataFrame(
    {
        "file": NAMES,
        "age": [31, 4, 58, 20, 20, 77],
        "weight": [70.5, 16.25, 81.0, 55.5, 60.0, 49.75],
        "class": ["a", "b"] * 3,
        "Patient ID": ["007", "008", "009", "010", "011", None],
    }
)


@pytest.fixture
def root(tmp_path):
    write_images(tmp_path / "data", NAMES)
    TABLE.to_csv(tmp_path / "data/metadata.csv", index=False)
    return tmp_path / "data"


@pytest.mark.parametrize("targets", ["age", "weight", ["weight"], ["weight", "age"]])
@pytest.mark.parametrize("form", ["folder", "file", "frame", "commas"])
def test_targets_from_columns(root, form, targets):
    if form == "commas":
        TABLE.to_csv(root / "metadata.csv", index=False, sep=";", decimal=",")
    source = {"folder": root, "frame": TABLE}.get(form, root / "metadata.csv")
    data = ImageDataset(source, targets=targets, root=root if form == "frame" else None)
    labels = data.get_batch().labels
    assert (
        labels.dtype == np.float32
        and np.array_equal(labels, TABLE[targets])
        and np.array_equal(data.labels, labels)
    )
    assert data.class_names == [] and len(data.show(count=2).axes) == 2 and not data.check().errors


def test_targets_as_values(root):
    ages = TABLE["age"].to_numpy()
    images = np.array([noise(seed=seed) for seed in range(6)])
    for data in (
        ImageDataset(images, targets=torch.tensor(ages)),
        ImageDataset([(image, 0.5) for image in images], targets=TABLE["age"]),
        ImageDataset(
            {"train": images[:4], "test": images[4:]}, targets={"train": ages[:4], "test": ages[4:]}
        ),
        ImageDataset(root, targets=lambda path: ages[int(path.stem)]),
        ImageDataset(root, targets=TABLE.set_index("file")["age"][::-1]),
    ):
        assert data.get_batch().labels.tolist() == ages.tolist()
    rows = ImageDataset(images, targets=TABLE[["age", "weight"]])
    assert np.array_equal(rows.labels, TABLE[["age", "weight"]])


def test_only_test_may_lack_targets(root):
    data = ImageDataset({"train": TABLE[:4], "test": TABLE[["file"]][4:]}, root=root, targets="age")
    assert np.isnan(data.get_batch("test").labels).all() and data.get_batch("train").labels.min() == 4
    ages = [1, 2, None, 4, 5, 6]
    with pytest.raises(DataError, match="row 2 has no finite target"):
        ImageDataset(TABLE.assign(age=ages), root=root, targets="age")
    with pytest.raises(DataError, match=r"no finite target: '2\.png'"):
        ImageDataset(NAMES, root=root, targets=ages).set_split(range(6)).get_batch("train")


@pytest.mark.parametrize("framework", ["numpy", "torch", "paddle", "jax"])
def test_fields_follow_their_images(root, framework):
    data = ImageDataset(
        root, fields=["weight", "Patient ID", "age", "class"], label_column="class", framework=framework
    )
    batch = next(
        iter(data.loader(training=True, with_ids=True, num_workers=1 if framework == "numpy" else 0))
    )
    rows = TABLE.iloc[np.asarray(batch.ids)]
    assert batch._fields == ("images", "labels", "weight", "Patient_ID", "age", "class_", "ids")
    assert np.asarray(batch.weight).dtype == np.float32 and np.asarray(batch.age).dtype.kind == "i"
    assert batch.weight.tolist() == rows["weight"].tolist() and batch.age.tolist() == rows["age"].tolist()
    assert batch.Patient_ID == rows["Patient ID"].fillna("").tolist()
    assert batch.class_ == [data.class_names[label] for label in batch.labels.tolist()]


def test_large_floats_keep_their_whole_units(root):
    times = 1.7e9 + np.arange(6) / 2
    assert ImageDataset(TABLE.assign(time=times), root=root, fields="time").get_batch().time.tolist() == list(
        times
    )


def test_saved_state_keeps_a_fields_type(root, tmp_path):
    ImageDataset(TABLE, root=root, fields=["Patient ID", "age"]).save_state(tmp_path / "state.json")
    new = ImageDataset(TABLE.assign(**{"Patient ID": range(6)}), root=root, fields=["age", "Patient ID"])
    assert new.load_state(tmp_path / "state.json", split=False).get_batch()[2] == list("012345")
    with pytest.raises(DataError, match="'age' is text"):
        ImageDataset(TABLE.assign(age="old"), root=root, fields="age").load_state(
            tmp_path / "state.json", split=False
        )


def test_a_batch_pickles_with_or_without_fields(root):
    for fields in (None, "age"):
        batch = ImageDataset(root, fields=fields).get_batch()
        copy = pickle.loads(pickle.dumps(batch))
        assert type(copy) is type(batch) and all(map(np.array_equal, copy, batch))


def test_values_follow_skipping_selecting_and_concatenating(root):
    (root / "1.png").write_bytes(b"damaged")
    with pytest.warns(UserWarning, match="unreadable"):
        data = ImageDataset(root, targets="weight", fields="age", on_error="skip")
    batch = unidata.concat([data.select([3, 4]), data.select([1])]).get_batch()
    assert batch.labels.tolist() == [60, 49.75, 81] and batch.age.tolist() == [20, 77, 58]
    with pytest.raises(ValueError, match="differ in their targets or fields"):
        unidata.concat([data, ImageDataset(root, targets="age", fields="age")])


def test_saved_state_knows_the_targets_by_name(root, tmp_path):
    state = tmp_path / "state.json"
    ImageDataset(root, targets=["age", "weight"]).shuffle_split().save_state(state)
    swapped = ImageDataset(root, targets=["weight", "age"]).load_state(state)
    assert np.array_equal(swapped.labels, TABLE[["age", "weight"]])
    unlabelled = ImageDataset([root / "0.png"]).load_state(state, split=False)
    assert unlabelled.get_batch().labels.shape == (1, 2) and np.isnan(unlabelled.labels).all()
    assert unidata.load_transform(state).target_names == ["age", "weight"]
    with pytest.raises(DataError, match="same targets="):
        ImageDataset(root, targets="age").load_state(state, split=False)
    with pytest.raises(ValueError, match="has changed"):
        ImageDataset(TABLE.assign(age=1), root=root, targets=["age", "weight"]).load_state(state)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "height"}, "'height'"),
        ({"targets": "class"}, "line 2"),
        ({"targets": "age", "label_column": "class"}, "fields="),
        ({"targets": [1.5, 2.5]}, "each of the 6 images"),
        ({"targets": [[1], [1, 2]] * 3}, "equally many"),
        ({"label_column": "weight"}, "targets="),
        ({"fields": 3}, "fields=3"),
        ({"fields": {"images": range(6)}}, "a name twice"),
    ],
)
def test_what_cannot_be_targets_or_fields(root, options, message):
    with pytest.raises(ValueError, match=message):
        ImageDataset(root / "metadata.csv", **options)


def test_columns_need_a_table(tmp_path):
    for source in (write_images(tmp_path, NAMES), noise()[None]):
        with pytest.raises(ValueError, match=r"targets=.* does not apply"):
            ImageDataset(source, targets="age")
