"""Erasing, mixing, smoothing, repeats and views, against timm, torchvision and plain loops."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats
from timm.data import mixup, random_erasing
from torchvision.transforms import v2

import unidata
from helpers import noise, write_photos
from unidata import ImageDataset, vision


def epoch(data, **options):
    """The images, labels and ids of training epoch 0."""
    batches = list(data.loader(training=True, epoch=0, with_ids=True, **options))
    return [np.concatenate(field) for field in zip(*batches, strict=True)]


def noisy(count, side=16, **options):
    images = np.array([noise(side, side, seed) for seed in range(count)])
    return ImageDataset(images, **{"labels": np.arange(count), **options})


def box_of(is_inside):
    rows, columns = np.flatnonzero(is_inside.any(axis=1)), np.flatnonzero(is_inside.any(axis=0))
    return (rows[0], columns[0], len(rows), len(columns)) if len(rows) else (0, 0, 0, 0)


def assert_same_distribution(ours, theirs):
    for our_values, their_values in zip(np.transpose(ours), np.transpose(theirs), strict=True):
        assert stats.ks_2samp(our_values, their_values).pvalue > 0.001


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("erase", random_erasing.RandomErasing(0.25, mode="pixel")),
        (vision.Erase(0.5, ratio=(0.2, 1.5), value=0), v2.RandomErasing(0.5, (0.02, 1 / 3), (0.2, 1.5))),
    ],
    ids=["timm", "torchvision"],
)
def test_erased_boxes_and_values_are_distributed_as_theirs(ours, theirs):
    count = 4000
    data = ImageDataset(np.full((count, 24, 40, 3), 255, np.uint8)).preprocess(
        add_aug=ours, normalize=(0, 0.1)
    )
    our_images = epoch(data)[0]
    white = our_images.max()
    random.seed(0), torch.manual_seed(0)
    their_images = np.array([theirs(torch.full((3, 24, 40), float(white))).numpy() for _ in range(count)])
    assert_same_distribution(
        *([box_of(image[0] != white) for image in side] for side in (our_images, their_images))
    )
    assert_same_distribution(*(side[side != white][:20_000, None] for side in (our_images, their_images)))


def test_noise_has_no_pattern():
    data = ImageDataset(np.zeros((8, 96, 96, 3), np.uint8))
    images = epoch(data.preprocess(add_aug=vision.Erase(1, scale=(0.9, 0.9), ratio=(1, 1)), normalize=None))[
        0
    ]
    erased = images[:, :, 6:90, 6:90]
    for axis in range(4):
        assert abs(np.corrcoef(erased.ravel(), np.roll(erased, 1, axis).ravel())[0, 1]) < 0.01


@pytest.mark.parametrize("alpha", [0.05, 0.2, 0.8, 1, 4, 50])
def test_mixup_takes_beta_shares(alpha):
    draws = (np.arange(2000)[:, None] + 0.5) / 2000
    _, weights = vision.MixUp(alpha).boxes_and_weights(draws, (8, 8))
    assert np.abs(weights - stats.beta(alpha, alpha).ppf(draws[:, 0])).max() < 1e-3


def test_cutmix_boxes_are_distributed_as_timms():
    ours, _ = vision.CutMix().boxes_and_weights(np.random.default_rng(0).random((5000, 3)), (30, 50))
    np.random.seed(0)
    edges = [mixup.rand_bbox((30, 50), np.random.beta(1, 1)) for _ in range(5000)]
    assert_same_distribution(
        ours, [(top, left, bottom - top, right - left) for top, bottom, left, right in edges]
    )


@pytest.mark.parametrize("batch_size", [1, 3, 32])
@pytest.mark.parametrize("channels_last", [False, True])
def test_neighbours_are_mixed_as_their_labels_say(batch_size, channels_last):
    count = 201
    steps = ["hflip", "erase", "color_jitter"]
    plain, _, ids = epoch(noisy(count).preprocess(add_aug=steps))
    data = noisy(count).preprocess(16, batch_size, [*steps, "mixup", "cutmix"], channels_last=channels_last)
    images, labels, mixed_ids = epoch(data)
    images = images.transpose(0, 3, 1, 2) if channels_last else images
    assert (
        np.array_equal(ids, mixed_ids) and labels.dtype == np.float32 and np.allclose(labels.sum(axis=1), 1)
    )

    kinds = Counter()
    for row in range(count - 1):
        own, other = plain[row], plain[row ^ 1]
        share = labels[row, ids[row ^ 1]]
        assert share == labels[row ^ 1, ids[row]] and np.isclose(labels[row, ids[row]], 1 - share)
        if np.allclose(images[row], (1 - share) * own + share * other, atol=1e-5):
            kinds["mixup"] += 1
            continue
        top, left, height, width = box_of((images[row] != own).any(axis=0))
        expected = own.copy()
        expected[:, top : top + height, left : left + width] = other[
            :, top : top + height, left : left + width
        ]
        assert np.array_equal(images[row], expected) and np.isclose(share, height * width / 16**2)
        kinds["cutmix"] += 1
    assert 70 < kinds["cutmix"] < 130
    assert np.array_equal(images[-1], plain[-1]) and labels[-1, ids[-1]] == 1


@pytest.mark.parametrize("labels", [[0, 3, 1, 2], [[0, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 1]]])
def test_smoothing_is_timms_and_only_for_training(labels):
    data = noisy(4, labels=np.array(labels)).preprocess(label_smoothing=0.2)
    _, smoothed, ids = epoch(data)
    given = torch.tensor(labels)[ids]
    expected = mixup.mixup_target(given, len(data.class_names), 1.0, 0.2, multi_label=given.ndim == 2)
    assert smoothed.dtype == np.float32 and np.allclose(smoothed, expected)
    assert data.get_batch().labels.tolist() == labels and data.get_batch().labels.dtype == np.int64


def test_targets_are_mixed_and_images_without_labels_keep_none():
    levels = np.arange(10, 210, 10)
    images = np.broadcast_to(levels[:, None, None, None].astype(np.uint8), (20, 8, 8, 3))
    data = ImageDataset(images, targets=levels / 255).preprocess(add_aug=["mixup", "cutmix"], normalize=None)
    mixed, targets, ids = epoch(data)
    assert np.allclose(mixed.mean(axis=(1, 2, 3)), targets, atol=1e-5) and not np.allclose(
        targets, data.labels[ids]
    )
    assert (epoch(ImageDataset(images).preprocess(8, recipe="deit"))[1] == -1).all()
    with pytest.raises(ValueError, match="applies to classes"):
        ImageDataset(images, targets=levels).preprocess(label_smoothing=0.1)


def test_bytes_are_the_floats_rounded():
    options = {"image_size": 16, "recipe": "deit"}
    floats = epoch(noisy(40).preprocess(**options, normalize=None))[0]
    as_bytes = epoch(noisy(40).preprocess(**options, dtype="uint8"))[0]
    assert as_bytes.dtype == np.uint8 and np.abs(as_bytes - 255 * floats.clip(0, 1)).max() < 0.501


def test_subsets_mix_under_any_loader():
    data = noisy(21, framework="torch").set_split(range(21)).preprocess(add_aug=vision.MixUp(5))
    for batch_size in (1, 4, 7):
        labels = torch.cat(
            [batch.labels for batch in torch.utils.data.DataLoader(data.train_subset, batch_size)]
        )
        assert labels.diagonal().min() > 0 and ((labels > 0).sum(axis=1) == 2).sum() > 12

    def through_ours(batch_size):
        loader = unidata.DataLoader(data.train_subset, batch_size, shuffle=True)
        return np.concatenate([batch.labels for batch in loader])

    assert np.array_equal(through_ours(3), through_ours(8))


def test_a_dataset_inside_another_says_that_it_cannot_mix():
    inner = noisy(4).preprocess(add_aug="mixup")

    class Outer(unidata.BaseDataset):
        def __len__(self):
            return 4

        def read(self, indices, context):
            return inner.read(indices, context.inner(np.arange(len(indices))))

    with pytest.raises(ValueError, match="Leave mixup and cutmix out"):
        next(iter(Outer().loader(training=True)))


@pytest.mark.parametrize("repeats", [2, 3, 4])
def test_repeats_keep_the_length_and_differ_in_their_draws(repeats):
    images, _, ids = epoch(noisy(49).preprocess(add_aug="random_resized_crop", repeats=repeats), batch_size=5)
    assert len(ids) == len({image.tobytes() for image in images}) == 49
    assert set(Counter(ids[:48].tolist()).values()) == {repeats}
    pairs = {frozenset(pair) for pair in ids[:48].reshape(-1, 2).tolist()}
    assert set(map(len, pairs)) == {2} and len(pairs) == 24 // repeats * min(repeats, 3)


def test_repeats_belong_to_the_checkpoint_and_not_to_evaluation():
    data = noisy(12).preprocess(repeats=3)
    assert data.get_batch().labels.tolist() == list(range(12))
    with pytest.raises(ValueError, match="repeats"):
        noisy(12).loader(training=True).load_state_dict(data.loader(training=True).state_dict())


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize(("options", "decoded"), [({"repeats": 3}, 4), ({"views": 3}, 12)])
def test_a_batch_decodes_each_file_once(tmp_path, monkeypatch, cache, options, decoded):
    paths, read_rgb = [], vision.read_rgb
    monkeypatch.setattr(
        vision, "read_rgb", lambda path, *rest, **more: paths.append(path) or read_rgb(path, *rest, **more)
    )
    data = ImageDataset(write_photos(tmp_path / "photos"), cache=cache)
    next(iter(data.preprocess(32, 12, "random_resized_crop", **options).loader(training=True)))
    assert len(paths) == len(set(paths)) == decoded


def test_views_are_augmented_apart_and_may_have_steps_of_their_own():
    data = noisy(6).preprocess(add_aug="crop", views=[[], [], vision.Solarize(0, p=1)], normalize=None)
    (first, second, inverted), labels = next(iter(data.loader(training=True, shuffle=False)))
    assert first.shape == second.shape == (6, 3, 16, 16) and not np.array_equal(first, second)
    assert labels.tolist() == list(range(6)) and data.get_batch().images.shape == (6, 3, 16, 16)
    data.reset_preprocessing().preprocess(
        views=[None, vision.Solarize(0, p=1)], add_aug="mixup", normalize=None
    )
    (plain, inverted), _ = next(iter(data.loader(training=True)))
    assert np.allclose(plain + inverted, 1, atol=1e-6) and len(data.denormalize((plain, inverted))) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": [["mixup"], []]}, "belong in add_aug"),
        ({"views": [["random_resized_crop"], []]}, "Give it to all"),
        ({"views": [["erase"]], "add_aug": "erase"}, "more than once"),
        ({"views": 0}, "views=0"),
        ({"views": 10**9}, "the limit is"),
        ({"repeats": 0}, "repeats=0"),
        ({"label_smoothing": 1}, "label_smoothing=1"),
        ({"channels": 4}, "channels=4"),
        ({"recipe": "DeiT"}, "'deit'"),
    ],
)
def test_options_that_cannot_work(options, message):
    with pytest.raises(ValueError, match=message):
        noisy(4).preprocess(**options)
