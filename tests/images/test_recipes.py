"""Recipes, sizes and channels, and the promises under them."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode

from helpers import photo, pixels, save, write_photos
from unidata import ImageDataset, frameworks, testing, vision

SETTINGS = {
    "deit": {"recipe": "deit", "image_size": 32},
    "torchvision": {"recipe": "torchvision", "image_size": 24, "eval_size": 32},
    "views": {
        "image_size": 24,
        "add_aug": ["hflip", "grayscale", "erase"],
        "views": [["blur"], ["solarize"]],
        "resize": "pad",
        "channels": 1,
        "channels_last": True,
        "normalize": "fit",
    },
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), 39, (60, 80))


@pytest.mark.parametrize("framework", frameworks.NAMES)
@pytest.mark.parametrize("setting", SETTINGS)
def test_every_promise_holds(photos, setting, framework):
    data = ImageDataset(
        photos, fields={"name": lambda path: path.name, "size": lambda path: path.stat().st_size}
    )
    testing.check_dataset(data.preprocess(batch_size=8, **SETTINGS[setting]), framework)


@pytest.mark.parametrize(("recipe", "side"), [("deit", 224), ("torchvision", 176)])
def test_a_recipes_batches(photos, recipe, side):
    data = ImageDataset(photos).shuffle_split().preprocess(recipe=recipe, batch_size=4)
    train, validation = data.get_batch("train"), data.get_batch("validation")
    assert (train.images.shape, train.labels.shape, train.labels.dtype) == (
        (4, 3, side, side),
        (4, 3),
        np.float32,
    )
    assert (validation.images.shape, validation.labels.dtype) == ((4, 3, 224, 224), np.int64)
    assert len(data.show(count=4).axes) == 4


def test_an_option_beside_a_recipe_overrides_it(photos):
    def options(**given):
        return ImageDataset(photos).preprocess(recipe="torchvision", **given).options

    plain = options(add_aug=None, label_smoothing=0, repeats=1, interpolation="bicubic")
    assert (plain.add_aug, plain.label_smoothing, plain.repeats, plain.interpolation) == ((), 0, 1, "bicubic")
    assert (plain.image_size, plain.eval_size, plain.crop_fraction) == ((176, 176), (224, 224), 224 / 232)
    assert options(image_size=64).size(training=False) == (64, 64)
    assert options(resize="stretch").crop_fraction == 1 and options(resize="crop").crop_fraction == 224 / 232


def test_sixteen_bits_go_through_a_recipe(tmp_path):
    for number in range(12):
        save(tmp_path / "ab"[number % 2] / f"{number}.png", photo(40, 40, number)[..., 0] * np.uint16(257))
        save(tmp_path / "8" / "ab"[number % 2] / f"{number}.png", photo(40, 40, number)[..., 0])
    deep, shallow = (
        np.array(pixels(data.preprocess(32, recipe="torchvision", channels=1, normalize=None), training=True))
        for data in (ImageDataset(tmp_path, exclude="8"), ImageDataset(tmp_path / "8"))
    )
    assert deep.shape == (12, 32, 32, 1) and 0 < np.abs(deep - shallow).mean() < 2 / 255


def test_another_training_size_decodes_only_what_was_shrunk(tmp_path, monkeypatch):
    write_photos(tmp_path / "photos", 6, (60, 80))
    save(tmp_path / "photos/a/large.jpg", photo(300, 400))
    paths, read_rgb = [], vision.read_rgb
    monkeypatch.setattr(
        vision, "read_rgb", lambda path, *rest, **more: paths.append(path) or read_rgb(path, *rest, **more)
    )

    def stage(size, cache=True):
        paths.clear()
        data = ImageDataset(tmp_path / "photos", cache=cache).preprocess(size, add_aug="random_resized_crop")
        return np.array(pixels(data, training=True)), len(paths)

    # 32 pixels need 17,000 of the original, and 96 need 154,000. At 8, even the small photos are shrunk.
    for size, decoded in ((32, 7), (32, 0), (48, 1), (96, 1), (128, 0), (8, 0), (40, 0)):
        images, count = stage(size)
        assert count == decoded and np.array_equal(images, stage(size, cache=False)[0])


@pytest.mark.parametrize("source", ["files", "array", "dataset"])
@pytest.mark.parametrize("size", ["variable", 32])
def test_one_channel_is_pillows_grey(tmp_path, source, size):
    save(tmp_path / "a.png", photo())
    sources = {"files": tmp_path, "array": photo()[None], "dataset": [(photo(), 0)]}
    data = ImageDataset(sources[source]).preprocess(size, add_aug=lambda image: image.rotate(0), channels=1)
    grey = Image.fromarray(photo()).convert("L")
    expected = np.asarray(grey if size == "variable" else grey.resize((32, 32), Image.Resampling.BILINEAR))
    for training in (False, True, True):
        (image,) = next(iter(data.loader(training=training))).images
        assert (
            image.shape == (1, *expected.shape)
            and np.abs(data.denormalize(image) * 255 - expected).max() < 1.01
        )
    assert (data.mean, data.std) == ((0.449,), (0.226,))


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("add_aug", [None, ["hflip", "vflip", "crop"], ["erase", "cutmix", "mixup"]])
def test_channels_last_is_the_same_batch_transposed(photos, add_aug, dtype):
    first, last = (
        ImageDataset(photos).preprocess((20, 28), 39, add_aug, channels_last=at_end, dtype=dtype)
        for at_end in (False, True)
    )
    usual, images = (next(iter(data.loader(training=True))).images for data in (first, last))
    assert images.flags.c_contiguous and np.array_equal(images, usual.transpose(0, 2, 3, 1))
    assert np.array_equal(last.denormalize(images), first.denormalize(usual).transpose(0, 2, 3, 1))
    assert torch.from_numpy(images).permute(0, 3, 1, 2).is_contiguous(memory_format=torch.channels_last)
    assert np.array_equal(vision.image_grid(images), vision.image_grid(usual))
    on_device = next(iter(last.loader(framework="torch", training=True, device="meta"))).images
    assert on_device.shape == images.shape


def test_padding_has_the_fitted_mean_which_it_does_not_change():
    images = np.full((2, 10, 40, 3), (200, 100, 50), np.uint8)
    images[1] = (100, 50, 30)
    data = ImageDataset(images).preprocess(20, resize="pad", normalize="fit")
    assert np.allclose(np.multiply(data.mean, 255), (150, 75, 40))
    column = data.get_batch().images[0, 0, :, 0]
    assert np.allclose(column, [0] * 7 + [1] * 5 + [0] * 8, atol=1e-5)


@pytest.mark.parametrize("given", [InterpolationMode.BICUBIC, Image.Resampling.BICUBIC, Image.BICUBIC])
def test_other_libraries_names_for_an_interpolation(photos, given):
    assert ImageDataset(photos).preprocess(8, interpolation=given).options.interpolation == "bicubic"


def test_a_state_without_the_newer_options_keeps_the_users_callable(photos, tmp_path):
    def flip(image):
        return image.rotate(180)

    data = ImageDataset(photos).shuffle_split().preprocess(8, add_aug=flip)
    data.save_state(tmp_path / "state.json")
    state = json.loads((tmp_path / "state.json").read_text())
    for name in (
        "eval_size",
        "crop_rounding",
        "channels",
        "channels_last",
        "label_smoothing",
        "repeats",
        "views",
    ):
        del state["preprocessing"][name]
    (tmp_path / "state.json").write_text(json.dumps(state))
    loaded = ImageDataset(photos).preprocess(8, add_aug=flip).load_state(tmp_path / "state.json")
    assert np.array_equal(loaded.get_batch("train").images, data.get_batch("train").images)
