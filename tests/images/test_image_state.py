import json
import pickle

import numpy as np
import pytest

from helpers import noise, pixels, write_images
from unidata import ImageDataset


def labelled(labels, count=None, **options):
    images = np.stack([noise(seed=seed) for seed in range(count or len(labels))])
    return ImageDataset(images, labels, **options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


def rewrite(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["b", "c"], [[0, 0, 1], [1, 0, 0]]),
        ([2, 0], [[0, 0, 1], [1, 0, 0]]),
        ([["a", "b"], []], [[0, 1, 1], [0, 0, 0]]),
        (None, [[0, 0, 0], [0, 0, 0]]),
    ],
)
def test_new_data_under_a_multi_label_state(path, labels, expected):
    labelled([["a", "b"], ["c"]], classes=["c", "a", "b"]).save_state(path)
    new = labelled(labels, 2).load_state(path, split=False)
    assert new.get_batch().labels.tolist() == expected and new.info["multi-label"]
    new.set_split([0], [1]).save_state(path)
    assert labelled(labels, 2).load_state(path).get_batch("train").labels.tolist() == expected[:1]


def test_a_wrapped_dataset_takes_the_saved_schema(path):
    labelled([[0, 1], [2]]).save_state(path)
    new = ImageDataset([(noise(), 2), (noise(), 0)]).load_state(path, split=False)
    assert new.get_batch().labels.tolist() == [[0, 0, 1], [1, 0, 0]]


def test_multi_label_data_under_a_single_label_state_is_refused(path):
    labelled(["a", "b"]).save_state(path)
    with pytest.raises(ValueError, match="one label for each image, but this data is multi-label"):
        labelled([["a", "b"], ["a"]]).load_state(path, split=False)


@pytest.mark.parametrize("labels", [["b", "zebra"], [1, 7]])
def test_a_class_that_the_state_lacks_is_named(path, labels):
    labelled(["a", "b"]).save_state(path)
    new = labelled(labels)
    with pytest.raises(ValueError, match=f"'{labels[1]}', which the saved state lacks") as caught:
        new.load_state(path, split=False)
    assert "classes=" not in str(caught.value)
    assert new.select([0]).load_state(path, split=False).labels.tolist() == [1]


def test_version_1_shows_multi_label_only_by_its_counts(path):
    def as_version_1(content):
        content.update(version=1, extra={"classes": content.pop("schema")["classes"]}, fitted={})

    labelled([["a", "b"], ["b"]]).save_state(path)
    rewrite(path, as_version_1)
    assert labelled(["b"]).load_state(path, split=False).labels.tolist() == [[0, 1]]
    labelled([["a"], ["b"]]).save_state(path)
    rewrite(path, as_version_1)
    assert labelled([["a"], ["b"]]).load_state(path).labels.tolist() == [[1, 0], [0, 1]]


def test_loaded_statistics_survive_other_options_and_splits(path):
    trained = labelled(None, 4).preprocess(normalize="fit")
    trained.save_state(path)
    new = ImageDataset(np.zeros((4, 8, 8), np.uint8)).load_state(path, split=False)
    new.reset_preprocessing().preprocess(6, 2, "hflip", normalize="fit").shuffle_split()
    assert new.mean == trained.mean
    assert np.allclose(pixels(new), -np.array(trained.mean) / trained.std)


def test_unlabelled_train_is_refused_also_with_loaded_statistics(path):
    labelled(["a", "b"]).preprocess(normalize="fit").save_state(path)
    new = labelled(["a", None]).load_state(path, split=False)
    assert new.get_batch().labels.tolist() == [0, -1]
    with pytest.raises(ValueError, match="train has images with no label: 1"):
        new.set_split([0, 1]).get_batch("train")


@pytest.mark.parametrize("name", ["mean", "std"])
@pytest.mark.parametrize("values", [[0.5], [0.5] * 13, None])
def test_loaded_statistics_of_another_length_are_an_error(path, name, values):
    labelled(None, 2).preprocess(normalize="fit").save_state(path)
    rewrite(path, lambda content: content["statistics"].update({name: values}))
    with pytest.raises(ValueError, match=f"The {name} to normalise with.*3 channels"):
        labelled(None, 2).load_state(path, split=False).get_batch()


@pytest.mark.parametrize("shape", [(200, 32, 32, 3), (200, 3, 32, 32), (600, 32, 32)])
def test_a_memory_map_pickles_by_reference(tmp_path, shape):
    np.save(tmp_path / "images.npy", np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    whole = ImageDataset(np.load(tmp_path / "images.npy", mmap_mode="r")[10:])
    for data in (whole, whole.select([5, 3])):
        content = pickle.dumps(data)
        assert len(content) < 20_000
        assert np.array_equal(pixels(pickle.loads(content)), pixels(data))


@pytest.mark.parametrize("labels", [[1, 2], [2], [2, 1, 1]])
def test_a_bare_number_has_one_meaning_whichever_others_are_present(tmp_path, labels):
    def ids_under(saved):
        saved.save_state(tmp_path / "s.json")
        new = ImageDataset(np.zeros((len(labels), 4, 4, 3), np.uint8), labels)
        return new.load_state(tmp_path / "s.json", split=False).labels.tolist()

    folders = ImageDataset(write_images(tmp_path / "data", ["1/a.png", "2/b.png", "3/c.png"]))
    assert ids_under(folders) == [label - 1 for label in labels]
    assert ids_under(ImageDataset(np.zeros((3, 4, 4, 3), np.uint8), [0, 1, 2], classes=[1, 2, 3])) == labels
