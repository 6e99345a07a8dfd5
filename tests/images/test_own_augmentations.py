import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import noise, pixels, write_pairs
from unidata import ChangeDataset, ImageDataset, vision

IMAGES = np.stack([noise(seed=seed) // 2 for seed in range(8)])


class Add(vision.Augmentation):
    def __init__(self, amount, p=1.0, extra=None):
        self.amount = amount
        self.p = p
        self._extra = extra

    def apply(self, image, draws):
        return image + self.amount


class Roll(vision.Augmentation):
    draws = 1

    def apply(self, image, draws):
        return np.roll(image, 1 + int(draws[0] * 5), axis=1)

    apply_to_mask = apply


@dataclass(frozen=True)
class Table(vision.Augmentation):
    table: np.ndarray

    def apply(self, image, draws):
        return self.table[image]


class Slotted(vision.Augmentation):
    __slots__ = ("amount",)

    def __init__(self, amount):
        self.amount = amount


class Unturned(vision.Rotate):
    def apply(self, image, draws):
        return image


class Returning(vision.Augmentation):
    def __init__(self, function):
        self.function = function

    def apply(self, image, draws):
        return self.function(image)


def opened(*add_aug):
    data = ImageDataset(IMAGES).set_split(range(6), [6, 7])
    return data.preprocess(add_aug=list(add_aug), dtype="uint8") if add_aug else data


def trained_on(data):
    return np.array(pixels(data, "train", shuffle=False))


def test_an_ordinary_subclass_is_applied_shown_and_saved(tmp_path):
    data = opened(Add(3))
    assert np.array_equal(trained_on(data), IMAGES[:6] + 3)
    assert np.array_equal(trained_on(opened(Add(3, p=0))), IMAGES[:6])
    assert data.info["preprocessing"]["add_aug"] == [{"name": "Add", "amount": 3, "p": 1.0, "_extra": None}]
    data.save_state(tmp_path / "state.json")
    assert np.array_equal(trained_on(opened(Add(3)).load_state(tmp_path / "state.json")), IMAGES[:6] + 3)


@pytest.mark.parametrize(
    "make",
    [
        Add,
        Slotted,
        lambda n: Add(0, extra=np.array([0, n, np.nan])),
        lambda n: Add(0, extra=np.arange(1000) == 500 + n),
        lambda n: Add(0, extra={"nested": [torch.full((2, 2), n)]}),
        lambda n: Add(0, extra=(Path(str(n)), {1, 2}, float("nan"), b"x")),
        lambda n: Add(0, extra=Add(n)),
        lambda n: Table(np.arange(256, dtype=np.uint8) // n),
    ],
)
def test_attributes_decide_equality_and_what_is_saved(make, tmp_path):
    assert make(1) == make(1) and make(1) != make(2)
    data = opened(make(1)).preprocess(add_aug=[make(1)], dtype="uint8")
    with pytest.raises(ValueError, match="reset_preprocessing"):
        data.preprocess(add_aug=[make(2)], dtype="uint8")
    data.save_state(tmp_path / "state.json")
    assert opened(make(1)).load_state(tmp_path / "state.json").options.add_aug == (make(1),)
    with pytest.raises(ValueError, match="before load_state"):
        opened(make(2)).load_state(tmp_path / "state.json").get_batch("train")


def test_an_attribute_that_json_cannot_hold_is_saved_by_its_type():
    (entry,) = opened(Add(1, extra=np.random.default_rng(0))).info["preprocessing"]["add_aug"]
    assert entry["_extra"] == {"object": "Generator"}


def test_built_in_augmentations_are_saved_by_name_and_parameters():
    names = [cls.name for cls in vision.STANDARD_AUGMENTATIONS]
    assert opened(*names).info["preprocessing"]["add_aug"] == [
        {"name": "hflip", "p": 0.5},
        {"name": "vflip", "p": 0.5},
        {"name": "rotate", "degrees": 15.0, "p": 1.0},
        {"name": "random_resized_crop", "scale": [0.08, 1.0], "ratio": [3 / 4, 4 / 3]},
        {"name": "crop", "padding": 4, "p": 1.0},
        {"name": "color_jitter", "brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.0, "p": 1.0},
        {"name": "blur", "sigma": [0.1, 2.0], "p": 0.5, "shared": False},
    ]


def test_faulty_options_are_refused_at_once():
    class OwnBlur(Add):
        name = "blur"

    for step, message in [
        ("hflipp", "choose from 'hflip'"),
        ({"name": "Add", "amount": 1}, "choose from 'hflip'"),
        ({"name": "callable"}, "choose from 'hflip'"),
        (Add(1, p=50), "Add: p=50"),
        (OwnBlur(1), "another name"),
    ]:
        with pytest.raises(ValueError, match=message):
            opened(step)


@pytest.mark.parametrize("own", [Add(3), Unturned(), lambda image: image])
@pytest.mark.parametrize("split", [True, False])
def test_only_training_needs_the_users_code_again(tmp_path, own, split):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    opened("hflip", own).save_state(first)
    data = opened().load_state(first, split=split)
    assert np.array_equal(pixels(data, "validation"), IMAGES[6:])
    assert np.array_equal(pixels(data, "validation", num_workers=1), IMAGES[6:])
    with pytest.raises(ValueError, match=r"call preprocess\(\) with it.*before load_state"):
        data.get_batch("train")
    data.save_state(second)
    assert json.loads(second.read_text())["preprocessing"] == json.loads(first.read_text())["preprocessing"]
    assert np.array_equal(
        trained_on(opened("hflip", own).load_state(second)), trained_on(opened("hflip", own))
    )


def test_pairs_take_own_augmentations_and_load_without_them(tmp_path):
    masks = {name: (noise(seed=seed)[..., 0] > 127) * np.uint8(255) for seed, name in enumerate("abcd")}
    root = write_pairs(tmp_path / "pairs", masks)
    data = ChangeDataset(root).set_split([0, 1, 2], [3]).preprocess(add_aug=["rot90", Roll()])
    first_date, _, mask = data.get_batch("train")
    assert np.array_equal(first_date[:, 0] > 0, mask == 1)  # each mask is its image's bright red pixels
    data.save_state(tmp_path / "state.json")

    loaded = ChangeDataset(root).load_state(tmp_path / "state.json")
    assert loaded.options.add_aug[0] == data.options.add_aug[0]
    assert np.array_equal(loaded.get_batch("validation")[0], data.get_batch("validation")[0])
    with pytest.raises(ValueError, match=r"Roll.*before load_state"):
        loaded.get_batch("train")


@pytest.mark.parametrize(
    ("function", "returned"),
    [
        (lambda image: image[1:], r"uint8\[11, 16, 3\]"),
        (lambda image: image[..., :1], r"uint8\[12, 16, 1\]"),
        (lambda image: image[..., 0], r"uint8\[12, 16\]"),
        (lambda image: image / 2, r"float64\[12, 16, 3\]"),
        (lambda image: None, "a NoneType"),
    ],
)
def test_another_shape_or_dtype_is_an_error(function, returned):
    with pytest.raises(
        ValueError, match=rf"Returning.apply was given uint8\[12, 16, 3\] and returned {returned}"
    ):
        opened(Returning(function)).get_batch("train")


@pytest.mark.parametrize("as_source", [np.asarray, list])
def test_an_augmentation_cannot_change_the_users_array(as_source):
    images = IMAGES.copy()
    data = ImageDataset(as_source(images)).preprocess(
        add_aug=Returning(lambda image: np.add(image, 1, out=image))
    )
    with pytest.raises(ValueError, match="read-only"):
        pixels(data, training=True)
    assert np.array_equal(images, IMAGES) and images.flags.writeable
