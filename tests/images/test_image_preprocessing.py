import albumentations
import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageFilter
from torchvision import transforms
from torchvision.transforms import v2

from helpers import noise, pixels, write_images
from unidata import ImageDataset, vision

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MODES = transforms.InterpolationMode
RECIPES = [
    ({"image_size": 224}, [transforms.Resize((224, 224))]),
    ({"image_size": (96, 160)}, [transforms.Resize((96, 160))]),
    ({"image_size": 224, "resize": "crop"}, [transforms.Resize(224), transforms.CenterCrop(224)]),
    (
        {"image_size": 224, "resize": "crop", "crop_fraction": 0.875},
        [transforms.Resize(256), transforms.CenterCrop(224)],
    ),
    *[
        ({"image_size": 100, "interpolation": name}, [transforms.Resize((100, 100), MODES(name))])
        for name in ("bicubic", "lanczos", "box")
    ],
]


def grey_levels_from_torchvision(data, steps):
    recipe = transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    ours = (image for batch in data.data_loader for image in batch.images)
    gaps = [
        np.abs(recipe(Image.open(p).convert("RGB")).numpy() - x)
        for p, x in zip(data.paths, ours, strict=True)
    ]
    return [(gap * np.reshape(STD, (3, 1, 1))).mean() * 255 for gap in gaps]


@pytest.mark.parametrize(("options", "steps"), RECIPES)
def test_evaluation_matches_torchvision(tmp_path, options, steps):
    for number, size in enumerate([(375, 500), (333, 251), (60, 90)]):
        Image.fromarray(noise(*size) // 2 + 64).save(tmp_path / f"{number}.png")
    data = ImageDataset(tmp_path).preprocess(**options)
    assert max(grey_levels_from_torchvision(data, steps)) < 0.5
    assert [field.dtype for field in data.get_batch()] == [np.float32, np.int64]


@pytest.mark.parametrize(("options", "steps"), [RECIPES[0], RECIPES[3]])
def test_real_evaluation_matches_torchvision(real_data, options, steps):
    data = ImageDataset(real_data / "images/flower_photos", cache=False).preprocess(**options)
    assert max(grey_levels_from_torchvision(data, steps)) < 0.5


@pytest.mark.parametrize(("options", "steps"), [RECIPES[0], RECIPES[3]])
def test_large_jpegs_are_decoded_smaller_and_still_match(tmp_path, options, steps):
    for number, (width, height) in enumerate([(4000, 3000), (2451, 3267)]):
        scene = np.asarray(
            Image.fromarray(noise(60, 80, number)).resize((width, height), Image.Resampling.BICUBIC)
        )
        Image.fromarray(scene // 2 + noise(height, width) // 4 + 30).save(
            tmp_path / f"{number}.jpg", quality=90
        )
    cached, plain = (ImageDataset(tmp_path, cache=cache).preprocess(**options) for cache in (True, False))
    assert max(grey_levels_from_torchvision(cached, steps)) < 1
    assert np.array_equal(pixels(cached), pixels(plain))


def test_a_fine_checkerboard_shrinks_to_grey():
    board = (np.indices((1, 63, 63)).sum(axis=0) % 2 * 255).astype(np.uint8)
    assert np.abs(ImageDataset(board).preprocess(16, dtype="uint8").get_batch().images - 127.5).max() < 3


def test_variable_sizes(tmp_path):
    write_images(write_images(tmp_path, ["1.png"], (5, 7)), ["2.png"], (6, 7))
    data = ImageDataset(tmp_path, framework="torch")
    with pytest.raises(ValueError, match=r"5 x 7 and 6 x 7.*image_size"):
        data.get_batch()
    assert [batch.images.shape[2] for batch in data.loader(batch_size=1)] == [5, 6]
    (samples,) = torch.utils.data.DataLoader(data.dataset, 2, collate_fn=list)
    assert [sample.images.shape[1] for sample in samples] == [5, 6]


def test_normalisation():
    images = np.stack([noise(seed=1), noise(seed=2) // 2, np.full((12, 16, 3), 255, np.uint8)])
    before = ImageDataset(images).preprocess(normalize="fit").set_split([0, 1], [2])
    after = ImageDataset(images).set_split([0, 1], [2]).preprocess(normalize="fit")
    assert before.mean == after.mean == pytest.approx(images[:2].mean(axis=(0, 1, 2)) / 255)
    assert before.std == pytest.approx(images[:2].std(axis=(0, 1, 2)) / 255)
    assert np.allclose(pixels(before), (images / 255 - before.mean) / before.std, atol=1e-5)
    assert np.allclose(pixels(ImageDataset(images).preprocess(normalize=None)), images / 255)
    assert np.allclose(
        pixels(ImageDataset(images).preprocess(normalize=(0.5, 0.5))), images / 127.5 - 1, atol=1e-6
    )


@pytest.mark.parametrize(
    "options",
    [
        {"image_size": 0},
        {"image_size": (1, 2, 3)},
        {"add_aug": ["mirror"]},
        {"resize": "crop"},
        {"crop_fraction": 0.5},
        {"interpolation": "cubic"},
        {"normalize": "std"},
        {"normalize": (0.5, 0)},
        {"normalize": "fit", "dtype": "uint8"},
        {"dtype": "float64"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ImageDataset(noise()[None]).preprocess(**options)


def augmented(image, add_aug, count=200, **options):
    data = ImageDataset(np.stack([image] * count)).preprocess(add_aug=add_aug, dtype="uint8", **options)
    return pixels(data, training=True)


@pytest.mark.parametrize("name", [cls.name for cls in vision.STANDARD_AUGMENTATIONS])
def test_only_train_is_augmented(name):
    data = (
        ImageDataset(np.stack([noise()] * 40))
        .shuffle_split(0.5, 0.25, 0.25)
        .preprocess(add_aug=name, dtype="uint8")
    )
    changed = [
        any((image != noise()).any() for image in pixels(data, split))
        for split in ("train", "val", "test", "all")
    ]
    assert changed == [True, False, False, False]


@pytest.mark.parametrize("padding", [1, 2, 7])
def test_flips_and_padded_crops_give_exactly_the_possible_pictures(padding):
    image, reach = noise(4, 5), range(2 * padding + 1)
    padded = np.pad(image, ((padding, padding), (padding, padding), (0, 0)))
    possible = {
        padded[y : y + 4, x : x + 5][::rows, ::columns].tobytes()
        for y in reach
        for x in reach
        for rows in (1, -1)
        for columns in (1, -1)
    }
    assert {
        one.tobytes() for one in augmented(image, [vision.Crop(padding), "hflip", "vflip"], 12_000)
    } == possible


def test_probabilities():
    flipped = [np.array_equal(one, noise()[:, ::-1]) for one in augmented(noise(), vision.HFlip(p=0.2), 2000)]
    assert np.mean(flipped) == pytest.approx(0.2, abs=0.03)


def test_random_resized_crops_follow_torchvisions_distribution():
    rows, columns = np.indices((120, 240))
    ramps = np.stack([rows, columns, rows], axis=2).astype(np.uint8)
    crops = np.array(
        augmented(ramps, "random_resized_crop", 1500, image_size=128, interpolation="nearest"), float
    )
    corner = crops[:, 0, 0, :2]
    ours = np.hstack([corner, crops[:, -1, -1, :2] - corner + 1])
    torch.manual_seed(0)
    draw = transforms.RandomResizedCrop.get_params
    theirs = np.array([draw(torch.empty(3, 120, 240), (0.08, 1), (3 / 4, 4 / 3)) for _ in range(1500)])
    assert ours.mean(axis=0) == pytest.approx(theirs.mean(axis=0), abs=4)
    assert ours.std(axis=0) == pytest.approx(theirs.std(axis=0), abs=3)


SMOOTH = np.asarray(Image.fromarray(noise(6, 8) // 2 + 40).resize((64, 48), Image.Resampling.BICUBIC))


@pytest.mark.parametrize(
    ("step", "draws", "pillow"),
    [
        (vision.Rotate(20), [0.75], lambda image: image.rotate(10, Image.Resampling.BILINEAR)),
        (vision.Blur((1, 3)), [0.5], lambda image: image.filter(ImageFilter.GaussianBlur(2))),
        (vision.ColorJitter(), [1, 0.5, 0.5, 0.5], lambda image: ImageEnhance.Brightness(image).enhance(1.4)),
        (vision.ColorJitter(), [0.5, 0, 0.5, 0.5], lambda image: ImageEnhance.Contrast(image).enhance(0.6)),
        (vision.ColorJitter(), [0.5, 0.5, 0, 0.5], lambda image: ImageEnhance.Color(image).enhance(0.6)),
    ],
)
def test_augmentations_match_pillow(step, draws, pillow):
    gap = step.apply(SMOOTH, draws).astype(float) - np.asarray(pillow(Image.fromarray(SMOOTH)))
    assert np.abs(gap[8:-8, 8:-8]).mean() < 1


@pytest.mark.parametrize(
    "function",
    [
        v2.RandomHorizontalFlip(1),
        v2.Compose([v2.ToImage(), v2.RandomHorizontalFlip(1)]),
        albumentations.Compose([albumentations.HorizontalFlip(p=1)]),
        lambda image: np.asarray(image)[:, ::-1],
    ],
)
def test_a_users_callable(function):
    assert np.array_equal(augmented(noise(), [function], 1)[0], noise()[:, ::-1])


def test_a_callable_that_normalises_is_refused():
    with pytest.raises(ValueError, match="leave normalising to preprocess"):
        augmented(noise(), transforms.Compose([transforms.ToTensor(), transforms.Normalize(MEAN, STD)]))


def random_image(image):
    return torch.rand(3, 12, 16)


def test_a_callables_draws_differ_between_workers_and_epochs(framework):
    data = ImageDataset(np.stack([noise()] * 4)).preprocess(batch_size=1, add_aug=random_image)
    passes = (data.loader(framework=framework, training=True, num_workers=2) for _ in range(2))
    assert len({np.asarray(batch.images).tobytes() for loader in passes for batch in loader}) == 8


def test_albumentations_is_fresh_for_each_sample_and_repeatable():
    turn = albumentations.Compose([albumentations.Rotate(180, p=1)])
    data = ImageDataset(np.stack([noise()] * 4)).preprocess(batch_size=1, add_aug=turn)
    first, second = (pixels(data, training=True, num_workers=2) for _ in range(2))
    assert len({image.tobytes() for image in first + second}) == 8
    assert np.array_equal(first, pixels(data, training=True, epoch=0, threads=2))


def test_state_with_a_callable_needs_it_again_to_train(tmp_path):
    def make():
        return ImageDataset(np.stack([noise()] * 4))

    make().shuffle_split().preprocess(add_aug=[v2.Grayscale(3)]).save_state(tmp_path / "s.json")
    with pytest.raises(ValueError, match=r"Grayscale.*preprocess"):
        make().load_state(tmp_path / "s.json").get_batch("train")
    assert make().preprocess(add_aug=[v2.Grayscale(3)]).load_state(tmp_path / "s.json").is_split
