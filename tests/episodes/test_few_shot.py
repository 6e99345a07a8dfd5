"""N-way K-shot episodes over arrays, images and a kind of one's own."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
import torch

import unidata
import unidata.torch
from helpers import noise, save
from unidata import ArrayDataset, BaseDataset, EpisodeDataset, ImageDataset, testing


def rows(classes=20, each=9):
    """A row holds its number and its class."""
    labels = np.random.default_rng(0).permutation(np.arange(classes).repeat(each))
    return ArrayDataset(np.column_stack([np.arange(len(labels)), labels]), labels * 10)


def photos(root, classes=10, each=4, splits=None):
    for number in range(classes):
        for copy in range(each):
            folder = root / splits(number, copy) if splits else root
            save(
                folder / f"kind{number:02}/{copy}.png", noise(12, 12, number * each + copy) // 8 + 20 * number
            )
    return ImageDataset(root)


@pytest.mark.parametrize("split", ["train", "validation", "all"])
def test_an_episode_is_class_major_and_stays_in_one_split(split):
    data = (
        EpisodeDataset(rows(), ways=4)
        .shuffle_split(0.7, 0.3)
        .preprocess(3, 2, 5, eval_episodes=50, with_classes=True)
    )
    batches = list(data.loader(split))
    assert sum(len(batch.classes) for batch in batches) == (5 if split == "train" else 50)
    for batch in batches:
        for support, support_y, query, query_y, classes in zip(*batch, strict=True):
            assert support_y.tolist() == [0, 0, 1, 1, 2, 2, 3, 3] and np.array_equal(
                query_y, np.arange(4).repeat(5)
            )
            assert np.array_equal(classes[support_y], support[:, 1]) and np.array_equal(
                classes[query_y], query[:, 1]
            )
            assert len(set(classes)) == 4 and len({*support[:, 0], *query[:, 0]}) == 4 * 7
            is_train = np.isin(classes, data.train_indices)
            assert (
                is_train.all()
                if split == "train"
                else not is_train.any() or (split == "all" and is_train.all())
            )


@pytest.mark.parametrize("training", [False, True])
def test_classes_labels_and_samples_are_drawn_evenly(training):
    data = EpisodeDataset(rows(7, 4), ways=3).preprocess(
        500, 1, 1, episodes_per_epoch=21_000, eval_episodes=21_000
    )
    supports = np.concatenate([batch.support_x for batch in data.loader(training=training)])
    in_order = Counter(map(tuple, supports[..., 1].tolist()))
    assert len(in_order) == 7 * 6 * 5 and min(in_order.values()) > 60 and max(in_order.values()) < 140
    assert np.allclose(np.bincount(supports[..., 0].ravel()), 63_000 / 28, rtol=0.1)


def test_evaluation_has_its_number_of_episodes_with_more_classes_too():
    data = EpisodeDataset(rows(50, 2), ways=5).preprocess(1, 1, 1, eval_episodes=7)
    assert len(data.data_loader) == len(data.dataset) == data.info["evaluation episodes"] == 7


@pytest.mark.parametrize("kind", ["arrays", "images"])
def test_the_promises_hold(tmp_path, kind, framework):
    source = (
        rows(10)
        if kind == "arrays"
        else photos(tmp_path).preprocess(8, add_aug=["hflip", "rotate"], normalize="fit")
    )
    data = EpisodeDataset(source, ways=2).preprocess(
        3, 1, 2, episodes_per_epoch=10, eval_episodes=8, with_classes=True
    )
    for check in testing.CHECKS if framework == "numpy" else [testing.check_native, testing.check_same_bytes]:
        check(data, framework)


def test_statistics_come_from_trains_classes_and_are_saved(tmp_path):
    images = photos(tmp_path / "old").preprocess(normalize="fit")
    data = (
        EpisodeDataset(images, ways=2)
        .set_split(["kind00", "kind03"], test=["kind08", "kind09"])
        .preprocess(2, 1, 1)
    )
    pixels = np.stack(
        [noise(12, 12, number * 4 + copy) // 8 + 20 * number for number in (0, 3) for copy in range(4)]
    )
    assert np.allclose(data.source.mean, pixels.mean(axis=(0, 1, 2)) / 255) and not images.is_split
    assert data.get_batch("test").query_x.min() > 2

    data.save_state(tmp_path / "state.json")
    new = EpisodeDataset(photos(tmp_path / "new", classes=3), ways=3).load_state(
        tmp_path / "state.json", split=False
    )
    assert (new.source.mean, new.ways, new.options) == (data.source.mean, 2, data.options)
    with pytest.raises(ValueError, match="'kind3'"):
        data.set_split(["kind3"])


def test_only_training_is_augmented_and_each_sample_apart(tmp_path):
    for number in range(8):
        save(tmp_path / f"{number // 4}/{number}.png", noise(12, 12))
    data = EpisodeDataset(ImageDataset(tmp_path).preprocess(add_aug="rotate"), ways=2).preprocess(1, 2, 2)
    for training, distinct in ((True, 8), (False, 1)):
        batch = next(iter(data.loader(training=training)))
        assert len({image.tobytes() for image in (*batch.support_x[0], *batch.query_x[0])}) == distinct


def test_the_sources_splits_are_kept_only_if_they_share_no_class(tmp_path):
    by_class = EpisodeDataset(
        photos(tmp_path / "a", splits=lambda number, _: "test" if number > 6 else "train"), ways=2
    )
    assert by_class.shuffle_split().test_indices.tolist() == [7, 8, 9]
    by_image = EpisodeDataset(
        photos(tmp_path / "b", splits=lambda _, copy: "test" if copy else "train"), ways=2
    )
    assert (
        not by_image.is_split
        and set(by_image.class_sizes) == {4}
        and "pooled" in str(by_image.info["inferred"])
    )


def test_small_classes_and_small_splits():
    labels = np.repeat([0, 1, 2, 3], [6, 6, 6, 3])
    data = EpisodeDataset(ArrayDataset(labels, labels), ways=3)
    with pytest.raises(unidata.DataError, match="'3' have fewer than 4 samples"):
        data.preprocess(8, 2, 2).get_batch()
    for policy, classes in (("drop", {0, 1, 2}), ("replace", {0, 1, 2, 3})):
        assert (
            set(
                data.reset_preprocessing()
                .preprocess(600, 2, 2, small_tasks=policy)
                .get_batch()
                .query_x.ravel()
            )
            == classes
        )
    with pytest.raises(unidata.DataError, match="validation has 1 usable classes"):
        data.set_split([0, 1, 2], [3]).get_batch("validation")


class Clip(NamedTuple):
    label: np.ndarray
    sound: np.ndarray
    title: list


class Clips(BaseDataset):
    def __len__(self):
        return 12

    def read(self, indices, context):
        return Clip(
            indices % 3, np.ones((len(indices), 5)) * indices[:, None], [f"clip {index}" for index in indices]
        )

    def split_classes(self):
        return np.array(["owl", "jay", "tit"] * 4)


def test_a_kind_of_ones_own():
    data = EpisodeDataset(Clips(), ways=3).preprocess(2, 1, 2)
    query = data.get_batch().query_x
    assert data.class_names == ["jay", "owl", "tit"] and query._fields == ("sound", "title")
    assert query.title == [[f"clip {number:.0f}" for number in own] for own in query.sound[..., 0]]
    assert len(data.show().axes) == 9


def test_the_framework_follows_the_door_or_else_the_source(tmp_path):
    for data in (
        unidata.torch.EpisodeDataset(rows(), ways=2),
        EpisodeDataset(unidata.torch.ImageDataset(photos(tmp_path).dataset_dir), ways=2),
    ):
        assert isinstance(data.preprocess(1, 1, 1).get_batch().query_x, torch.Tensor)
    assert {axes.get_ylabel() for axes in data.show().axes} - {""} <= set(data.class_names)


def test_what_is_refused():
    for options in ({}, {"ways": 1}, {"ways": 2, "task": "x"}):
        with pytest.raises(ValueError, match="ways"):
            EpisodeDataset(rows(), **options)
    for source in (ArrayDataset(np.zeros(4)), ArrayDataset(np.zeros(4), np.arange(4) / 3)):
        with pytest.raises(unidata.DataError, match="one class for each sample"):
            EpisodeDataset(source, ways=2)


def test_labels_that_are_numbers_or_absent():
    labels = np.array([1, 2, 3, 4, -1, np.nan] * 2)
    data = EpisodeDataset(ArrayDataset(labels, labels), ways=2)
    assert data.class_names == ["1", "2", "3", "4"] and data.info["labelled samples"] == 8
    with pytest.raises(ValueError, match="could be classes"):
        data.set_split([1, 2])
    assert data.set_split(["1", "2"]).train_indices.tolist() == [0, 1]


def test_check_accepts_splits_by_class_and_reports_a_small_one(tmp_path):
    images = photos(tmp_path, splits=lambda number, _: "test" if number > 6 else "train")
    for ways, codes in ((3, []), (4, ["small split"])):
        assert [
            error.code for error in EpisodeDataset(images, ways=ways).preprocess(1, 1, 1).check().errors
        ] == codes


def scans(patient_sizes_by_class):
    """A row holds its number, its class and its patient."""
    sizes = [size for own in patient_sizes_by_class for size in own]
    patients = np.arange(len(sizes)).repeat(sizes)
    labels = np.arange(len(patient_sizes_by_class)).repeat([sum(own) for own in patient_sizes_by_class])
    table = np.random.default_rng(0).permutation(np.column_stack([np.arange(len(labels)), labels, patients]))
    return table, table[:, 1]


@pytest.mark.parametrize("later", [False, True], ids=["own groups", "groups of a split"])
def test_no_patient_is_in_both_the_support_and_the_query(later):
    table, labels = scans([[3, 3, 3, 3], [40, 2], [1, 1, 1, 2, 9], [2, 4]])
    source = ArrayDataset(table, labels, groups=None if later else table[:, 2])
    if later:
        source.shuffle_split(1, 0, groups=table[:, 2])
    data = EpisodeDataset(source, ways=3).preprocess(50, 2, 4, eval_episodes=400)
    seen = set()
    for batch in data.data_loader:
        for support, query in zip(batch.support_x, batch.query_x, strict=True):
            assert not set(support[:, 2]) & set(query[:, 2])
            assert len({*support[:, 0], *query[:, 0]}) == 18
            assert support[::2, 1].tolist() == support[1::2, 1].tolist() == query[::4, 1].tolist()
            seen |= {*support[:, 0], *query[:, 0]}
    assert len(seen) == len(table)


def test_a_patient_of_two_classes_is_in_one_split():
    labels = np.arange(12).repeat(4)
    patients = np.arange(48)
    patients[4::8] = patients[::8]  # each even class shares one with the next
    data = EpisodeDataset(ArrayDataset(patients, labels, groups=patients), ways=2)
    for seed in range(5):
        data.shuffle_split(0.5, 0.5, seed=seed)
        train, validation = (
            patients[np.isin(labels, data.indices(name))] for name in ("train", "validation")
        )
        assert not set(train) & set(validation)
    with pytest.raises(ValueError, match="would leak"):
        data.set_split([0, 2, 3], [1, 4, 5])


def test_a_class_whose_patients_cannot_fill_both_sets_is_small_unless_it_has_only_one():
    table, labels = scans([[20, 1], [9], [4, 4]])
    data = EpisodeDataset(ArrayDataset(table, labels, groups=table[:, 2]), ways=2)
    with pytest.raises(unidata.DataError, match="'0' have groups that cannot be divided"):
        data.preprocess(shots=2, queries=4).get_batch()
    batch = data.reset_preprocessing().preprocess(60, 2, 4, small_tasks="replace").get_batch()
    for support, query in zip(batch.support_x, batch.query_x, strict=True):
        assert set(support[:, 2]) & set(query[:, 2]) <= {2}
