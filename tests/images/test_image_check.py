"""What `check` finds in images, and the repairs that its report allows."""

import multiprocessing
import pickle
import zipfile
from itertools import product

import cv2
import numpy as np
import pytest
from PIL import Image, ImageEnhance
from sklearn.datasets import load_digits

from helpers import save
from unidata import ImageDataset
from unidata.vision.duplicates import search


def scene(seed, size=(96, 128)):
    """Structure at several scales, as a photo has."""
    rng = np.random.default_rng(seed)
    tints = 0.4 + 0.3 * np.eye(3)
    layers = [
        cv2.resize(rng.normal(size=(cells, cells, 3)) @ tints, size[::-1], interpolation=cv2.INTER_CUBIC)
        / cells**0.5
        for cells in (4, 8, 16, 32)
    ]
    return Image.fromarray((110 + 60 * sum(layers)).clip(0, 255).astype(np.uint8))


def cropped(image, seed=0):
    rng = np.random.default_rng(seed)
    kept = rng.uniform(0.8, 0.95, 2) * image.size
    corner = rng.uniform(0, 1, 2) * (image.size - kept)
    return image.crop((*corner, *(corner + kept)))


EDITS = {
    "resized": lambda image: image.resize((image.width // 2, image.height // 2)),
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "grey": lambda image: image.convert("L"),
    "cropped": cropped,
    "all at once": lambda image: (
        cropped(image).transpose(Image.Transpose.TRANSVERSE).point(lambda v: 0.7 * v)
    ),
}


def write(root, images):
    for name, image in images.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / name)
    return root


def finding(report, code):
    (found,) = [one for one in report if one.code == code]
    return found


@pytest.mark.parametrize("in_cells", [False, True])
def test_each_kind_of_copy_is_found_and_nothing_else(tmp_path, monkeypatch, in_cells):
    if in_cells:
        monkeypatch.setattr(search, "_COMPARED_IN_FULL_UP_TO", 0)
    images = {f"train/a/{number}.png": scene(number) for number in range(200)}
    images |= {f"test/a/{name}.jpg": edit(scene(number)) for number, (name, edit) in enumerate(EDITS.items())}
    data = ImageDataset(write(tmp_path, images))
    (leak,) = data.check()
    expected = [{f"train/a/{number}.png", f"test/a/{name}.jpg"} for number, name in enumerate(EDITS)]
    assert sorted(map(sorted, leak.items)) == sorted(map(sorted, expected))
    assert [[data.paths[index] for index in own] for own in leak.indices] == [
        [str(tmp_path / name) for name in names] for names in leak.items
    ]


def test_sound_keeps_the_test_set_and_leaves_no_finding(tmp_path):
    images = {f"train/{'ab'[number % 2]}/{number}.png": scene(number) for number in range(8)}
    images |= {"test/a/leak.png": cropped(scene(0)), "test/b/own.png": scene(99)}
    images |= {"train/a/small.png": EDITS["resized"](scene(2)), "train/b/other class.png": scene(4)}
    images["train/a/blank.png"] = Image.new("RGB", (90, 90), "red")
    write(tmp_path, images)
    (tmp_path / "train/a/broken.png").write_text("no image")
    data = ImageDataset(tmp_path)
    report = pickle.loads(pickle.dumps(data.check()))
    repaired = data.select(report.sound)
    left_out = {path.removeprefix(f"{tmp_path}/train/") for path in {*data.paths} - {*repaired.paths}}
    assert left_out == {
        "a/0.png",
        "a/small.png",
        "a/4.png",
        "b/other class.png",
        "a/blank.png",
        "a/broken.png",
    }
    assert repaired.check() == []
    titles = [axes.get_title() for axes in report.show().axes]
    assert len(titles) == 6 and "test/a/leak.png\ntest, sound" in titles


def test_sound_keeps_every_readable_test_image(tmp_path):
    images = {"train/a/0.png": scene(0), "test/a/1.png": scene(1), "test/a/2.png": scene(1)}
    images["test/a/blank.png"] = Image.new("L", (90, 90))
    report = ImageDataset(write(tmp_path, images)).check()
    assert {one.code for one in report} == {"blank", "copies"} and len(report.sound) == 4


def test_the_smallest_crop_is_found_at_every_place():
    photos = [scene(number) for number in range(25)]
    corners = product(np.linspace(0, 0.2, 5) * 128, np.linspace(0, 0.2, 5) * 96)
    crops = [
        photo.crop((x, y, x + 102.4, y + 76.8)).resize((128, 96))
        for photo, (x, y) in zip(photos, corners, strict=True)
    ]
    originals, copies = ImageDataset(np.stack(photos + crops)).check().groups.reshape(2, -1)
    assert originals.tolist() == copies.tolist() == list(range(25))


def test_groups_keep_any_number_of_copies_in_one_split(tmp_path):
    images = {f"a/{number} {copy}.png": scene(number) for number in range(6) for copy in range(8)}
    images |= {
        f"a/{number} crop {copy}.png": cropped(scene(number)) for number in range(6) for copy in range(8)
    }
    images |= {f"a/6 {copy}.png": cropped(scene(6), copy) for copy in range(20)} | {"a/6 whole.png": scene(6)}
    data = ImageDataset(write(tmp_path, images), classes=["a"])
    assert data.shuffle_split().check().errors
    report = data.check()
    origins = [path.removeprefix(f"{tmp_path}/a/")[0] for path in data.paths]
    assert len(set(report.groups)) == len(set(zip(report.groups, origins, strict=True))) == 7
    assert not data.shuffle_split(groups=report.groups).check().errors


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_check_after_its_parent(monkeypatch):
    monkeypatch.setattr(search, "_COMPARED_IN_FULL_UP_TO", 0)
    data = ImageDataset(np.stack([scene(number, (32, 32)) for number in range(200)]))
    assert data.check() == []
    child = multiprocessing.get_context("fork").Process(target=data.check, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_odd_images(tmp_path):
    images = {f"a/{number}.png": scene(number) for number in range(6)}
    images |= {"a/icon.png": scene(7, (16, 16)), "a/banner.jpg": scene(8, (300, 1600))}
    images |= {
        "a/night.png": scene(9).point(lambda level: level // 16),
        "a/white.jpg": Image.new("L", (99, 99), 255),
    }
    dot = np.zeros((96, 128), np.uint8)
    dot[5, 5] = 255
    save(tmp_path / "a/dot.png", dot)
    report = ImageDataset(write(tmp_path, images)).check()
    assert finding(report, "odd size").items == [("a/banner.jpg", "300 x 1600"), ("a/icon.png", "16 x 16")]
    assert finding(report, "very dark").items == ["a/night.png"]
    assert finding(report, "blank").items == ["a/white.jpg"]


def test_names_that_differ_only_in_spelling():
    alike = [["Dandelion", "dandelion "], ["rose", "roses"], ["sunflower", "sunflwoer"], ["colour", "color"]]
    others = ["horse", "house", "cat", "car", "grade 1", "grade 2", "male", "female", "type_a", "type_b"]
    names = [name for pair in alike for name in pair] + others
    images = np.stack([scene(number, (32, 32)) for number in range(len(names))])
    found = finding(ImageDataset(images, names).check(), "spelling").items
    assert {name.strip() for pair in found for name in pair} == {
        name.strip() for pair in alike for name in pair
    }


def test_an_unlabelled_train_split():
    images = np.stack([scene(number, (32, 32)) for number in range(4)])
    assert ImageDataset(images).check() == []
    assert [one.code for one in ImageDataset(images).shuffle_split().check()] == ["unlabelled"]
    assert ImageDataset(images, targets=[1.5, 2, 3, 4]).shuffle_split().check() == []


def test_digits_that_resemble_each_other_are_no_copies():
    digits = load_digits()
    images = (digits.images[:600] * 15).astype(np.uint8)
    report = ImageDataset(np.concatenate([images, images[:1]])).check()
    assert finding(report, "copies").indices == [[0, 600]]


def test_real_handwriting_has_few_false_copies(real_data):
    with zipfile.ZipFile(real_data / "images/omniglot/images_background_small1.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".png")][:1000]
        images = np.stack([Image.open(archive.open(name)).convert("L") for name in names])
    assert ImageDataset(images).check() == []


def test_nearly_all_edited_copies_of_real_photos_are_found(real_data, tmp_path):
    photos = [Image.open(path) for path in sorted(real_data.glob("images/flower_photos/tulips/*.jpg"))[:140]]
    edits = list(EDITS.values())
    images = {f"a/{number:03}.jpg": photo for number, photo in enumerate(photos)}
    images |= {
        f"a/{number:03}x.jpg": edits[number % len(edits)](photo) for number, photo in enumerate(photos)
    }
    originals, copies = ImageDataset(write(tmp_path, images)).check().groups.reshape(-1, 2).T
    assert (originals == copies).mean() >= 0.95
    assert len(set(originals)) == len(photos)
