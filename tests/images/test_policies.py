"""RandAugment, TrivialAugment and the plain colour operations, against timm and torchvision on Pillow images."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from timm.data import auto_augment
from torchvision.transforms import v2

from helpers import photo, pixels, write_pairs
from unidata import ChangeDataset, ImageDataset, vision
from unidata.vision.augment.policies import Choice
from unidata.vision.augment.warps import Canvas

PHOTO = photo()
MEAN_COLOUR = (124, 116, 104)
TIMM_NAMES = {
    "autocontrast": "AutoContrast",
    "equalize": "Equalize",
    "invert": "Invert",
    "rotate": "Rotate",
    "posterize": "PosterizeIncreasing",
    "solarize": "SolarizeIncreasing",
    "solarize_add": "SolarizeAdd",
    "saturation": "ColorIncreasing",
    "contrast": "ContrastIncreasing",
    "brightness": "BrightnessIncreasing",
    "sharpness": "SharpnessIncreasing",
    "shear_x": "ShearX",
    "shear_y": "ShearY",
    "translate_x": "TranslateXRel",
    "translate_y": "TranslateYRel",
}
TORCHVISION_NAMES = {
    ours: theirs.removesuffix("Increasing").removesuffix("Rel")
    for ours, theirs in TIMM_NAMES.items()
    if ours not in ("invert", "solarize_add")
} | {"identity": "Identity"}
EXACT = ("equalize", "invert", "posterize", "solarize", "solarize_add", "identity")


def assert_agrees(operation, ours, theirs):
    """The tolerances that the manual states."""
    gaps = np.abs(ours.astype(int) - np.atleast_3d(theirs))
    if operation in EXACT:
        assert not gaps.any()
    elif operation.startswith(("rotate", "shear", "translate")):
        assert gaps.mean() < 1 and (gaps > 3).mean() < 0.03  # those are at the edge of the fill
    else:
        assert gaps.max() <= 2 and gaps.mean() < 0.75


def nearest(ours, candidates):
    return min(candidates, key=lambda theirs: np.abs(ours.astype(int) - np.atleast_3d(theirs)).mean())


@pytest.mark.parametrize("channels", [3, 1])
@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "nearest"])
@pytest.mark.parametrize("operation", TIMM_NAMES)
def test_each_operation_is_timms(operation, interpolation, channels):
    image = PHOTO[..., :channels].copy()
    fill = MEAN_COLOUR[:channels]
    settings = {"img_mean": fill, "interpolation": Image.Resampling[interpolation.upper()]}
    for magnitude in (1.3, 5.1, 9, 10):
        theirs = auto_augment.AugmentOp(TIMM_NAMES[operation], 1, magnitude, settings)
        random.seed(0)
        both_ways = {np.asarray(theirs(Image.fromarray(image.squeeze()))).tobytes() for _ in range(12)}
        candidates = [np.frombuffer(content, np.uint8).reshape(image.shape) for content in both_ways]
        matched = set()
        for sign in (1, -1):
            choice = Choice(operation, magnitude / 10, sign)
            ours = vision.RandAugment().operated(image, choice, Canvas(fill, interpolation))
            assert_agrees(operation, ours, match := nearest(ours, candidates))
            matched.add(match.tobytes())
        assert matched == both_ways


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (vision.TrivialAugment(), v2.TrivialAugmentWide()),
        (vision.RandAugment(style="torchvision"), v2.RandAugment()),
    ],
    ids=["trivial", "rand"],
)
@pytest.mark.parametrize("operation", TORCHVISION_NAMES)
def test_each_operation_is_torchvisions(ours, theirs, operation):
    name = TORCHVISION_NAMES[operation]
    amounts_for, is_signed = theirs._AUGMENTATION_SPACE[name]
    amounts = amounts_for(31, *PHOTO.shape[:2])
    for level in range(31):
        amount = 0.0 if amounts is None else float(amounts[level])
        candidates = [
            np.asarray(
                theirs._apply_image_or_video_transform(
                    Image.fromarray(PHOTO),
                    name,
                    sign * amount * nudge,
                    v2.InterpolationMode.BILINEAR,
                    theirs._fill,
                )
            )
            for sign in ((1, -1) if is_signed else (1,))
            for nudge in (
                1 - 1e-6,
                1 + 1e-6,
            )  # its amounts are float32, so a whole one may fall on either side
        ]
        for sign in (1, -1):
            result = ours.operated(PHOTO, Choice(operation, level / 30, sign), Canvas())
            assert_agrees(operation, result, nearest(result, candidates))


def test_the_draws_are_timms():
    policy, count = vision.RandAugment(), 20_000
    draws = np.random.default_rng(0).random((count, policy.draws)).tolist()
    ours = [choice for own in draws for choice in policy.choices(own)]
    theirs = []
    transform = auto_augment.rand_augment_transform("rand-m9-mstd0.5-inc1", {})
    for op in transform.ops:
        op.aug_fn = lambda image, *amount, name=op.name, **_: theirs.append((name, amount))
    random.seed(0), np.random.seed(0)
    for _ in range(count):
        transform(None)

    our_counts = Counter(TIMM_NAMES[choice.operation] for choice in ours)
    their_counts = Counter(name for name, _ in theirs)
    assert abs(len(ours) - len(theirs)) < 0.02 * count and our_counts.keys() == their_counts.keys()
    assert (
        stats.chi2_contingency([[our_counts[name], their_counts[name]] for name in our_counts]).pvalue > 0.001
    )
    our_angles = [30 * choice.sign * choice.strength for choice in ours if choice.operation == "rotate"]
    assert (
        stats.ks_2samp(our_angles, [amount[0] for name, amount in theirs if name == "Rotate"]).pvalue > 0.001
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("trivial_augment", v2.TrivialAugmentWide(interpolation="bilinear")),
        (vision.RandAugment(style="torchvision"), v2.RandAugment(interpolation="bilinear")),
        (
            "rand_augment",
            auto_augment.rand_augment_transform(
                "rand-m9-mstd0.5-inc1", {"img_mean": MEAN_COLOUR, "interpolation": Image.Resampling.BILINEAR}
            ),
        ),
    ],
    ids=["trivial", "torchvision", "timm"],
)
def test_a_loaders_images_are_distributed_as_theirs(ours, theirs):
    image, count = photo(48, 48), 3000
    data = ImageDataset(np.broadcast_to(image, (count, 48, 48, 3))).preprocess(add_aug=["hflip", ours])
    our_images = np.concatenate(
        [data.denormalize(batch.images) * 255 for batch in data.loader(training=True)]
    )
    random.seed(0), np.random.seed(0), torch.manual_seed(0)
    whole = v2.Compose([v2.RandomHorizontalFlip(), theirs])
    their_images = np.array([whole(Image.fromarray(image)) for _ in range(count)]).transpose(0, 3, 1, 2)
    jitter = np.random.default_rng(0).normal(0, 4, count)  # which hides that Pillow rounds down
    for part in (
        np.s_[:, 0, :12, :12],
        np.s_[:, 1, :12, -12:],
        np.s_[:, 2, -12:, :12],
        np.s_[:, :, 18:30, 18:30],
    ):
        means = [
            images[part].reshape(count, -1).mean(axis=1) + jitter for images in (our_images, their_images)
        ]
        assert stats.ks_2samp(*means).pvalue > 0.001


@pytest.mark.parametrize("operation", ["shear_x", "shear_y", "rotate", "translate_x", "translate_y"])
@pytest.mark.parametrize("axes", [(1,), (0,), (0, 1)])
@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_a_flip_that_is_done_later_counts_as_done_first(operation, axes, interpolation):
    policy, choice = vision.RandAugment(), Choice(operation, 0.81, 1)
    flipped_first = policy.operated(np.flip(PHOTO, axes).copy(), choice, Canvas(interpolation=interpolation))
    flipped_later = np.flip(
        policy.operated(PHOTO, choice, Canvas((0, 0, 0), interpolation, 1 in axes, 0 in axes)), axes
    )
    assert np.abs(flipped_first.astype(int) - flipped_later).mean() < 0.05


@pytest.mark.parametrize("operation", TIMM_NAMES)
def test_a_deep_image_is_treated_alike_and_stays_deep(operation):
    policy, choice = vision.RandAugment(), Choice(operation, 0.5, 1)
    canvas = Canvas(MEAN_COLOUR, "bicubic")
    deep = policy.operated(PHOTO + np.float32(0.01), choice, canvas)
    assert deep.dtype == np.float32 and 0 <= deep.min() <= deep.max() <= 255
    assert np.abs(deep - policy.operated(PHOTO, choice, canvas)).mean() < 0.5
    assert operation == "posterize" or (deep % 1).any()


@pytest.mark.parametrize("operation", TIMM_NAMES)
@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 9, 1), (9, 1, 3)])
def test_tiny_and_flat_images(operation, shape):
    image = np.full(shape, 77, np.uint8)
    result = vision.RandAugment().operated(image, Choice(operation, 1, -1), Canvas(interpolation="bicubic"))
    assert (result.shape, result.dtype) == (shape, np.uint8)
    assert operation not in ("autocontrast", "equalize", "contrast", "sharpness") or (result == 77).all()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (vision.Grayscale(p=1), v2.RandomGrayscale(p=1)),
        (vision.Solarize(100, p=1), v2.RandomSolarize(100, p=1)),
    ],
)
def test_grayscale_and_solarize(ours, theirs):
    (result,) = pixels(ImageDataset(PHOTO[None]).preprocess(add_aug=ours, dtype="uint8"), training=True)
    gaps = np.abs(result.astype(int) - np.asarray(theirs(Image.fromarray(PHOTO))))
    assert gaps.max() <= 1 and gaps.mean() < 0.01


@pytest.mark.parametrize("step", [vision.RandAugment(), vision.Erase(), vision.MixUp(), "trivial_augment"])
def test_pairs_refuse_what_their_masks_cannot_follow(tmp_path, step):
    data = ChangeDataset(write_pairs(tmp_path, {"a": np.zeros((8, 8), np.uint8)}))
    with pytest.raises(ValueError, match="add_aug"):
        data.preprocess(add_aug=step)


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "rand_augment", "magnitude": 11},
        {"name": "rand_augment", "num_ops": 1.5},
        {"name": "rand_augment", "style": "tensorflow"},
        {"name": "erase", "value": "pixel"},
        {"name": "erase", "value": 255},
        {"name": "solarize", "threshold": 0.5},
        {"name": "mixup", "alpha": 0},
    ],
)
def test_a_wrong_parameter_is_named(entry):
    with pytest.raises(ValueError, match=f"{list(entry)[1]}="):
        ImageDataset(PHOTO[None]).preprocess(add_aug=entry)
