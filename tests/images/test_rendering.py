"""The kernel checks no index, so each length that it relies on must be refused before it runs."""

import numpy as np
import pytest
from PIL import Image

from helpers import noise
from unidata import ImageDataset, vision
from unidata.plugin import Context, Packed
from unidata.vision.cropping import resized_crop
from unidata.vision.render import no_moves, render

IMAGE = noise(4, 5)


def rendered(images, moves=None, scale=(1, 1, 1), bias=(0, 0, 0)):
    moves = no_moves(len(images)) if moves is None else moves
    return render(images, moves, scale, bias, np.float32, Context.outside_loader())


def packed(*starts):
    return Packed(np.tile(IMAGE.ravel(), 2), np.array(starts), np.array([IMAGE.shape] * 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scale": [1] * 13, "bias": [0] * 13}, "3 channels.*13 scales"),
        ({"scale": [1]}, "3 channels.*1 scales"),
        ({"bias": [0, 0]}, "3 channels.*2 biases"),
        ({"moves": no_moves(1)}, r"moves must be int64\[2, 4\]"),
        ({"moves": np.zeros((2, 2), np.int64)}, "moves must be"),
        ({"moves": np.zeros((2, 4))}, "moves must be"),
        ({"images": [IMAGE, IMAGE.view(np.int8)]}, "differ in dtype"),
        ({"images": [IMAGE, IMAGE.astype(np.float32)]}, "differ in dtype"),
        ({"images": [IMAGE, IMAGE[..., :2]]}, "differ in channels"),
        ({"images": [IMAGE, IMAGE[..., 0]]}, r"\[height, width, channels\]"),
        ({"images": []}, "at least one"),
        ({"images": packed(0, IMAGE.size + 1)}, "outside the values"),
        ({"images": packed(-1, 0)}, "outside the values"),
        ({"images": packed(0, 0, 0)}, "one start and three sizes"),
    ],
)
def test_lengths_that_do_not_agree_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        rendered(**{"images": [IMAGE, IMAGE], **arguments})


def test_the_last_image_may_end_where_the_values_do():
    assert np.array_equal(rendered(packed(0, IMAGE.size))[1], IMAGE.transpose(2, 0, 1))


def test_a_shift_beyond_the_image_gives_black():
    limits = np.iinfo(np.int64)
    shifts = [5, -5, 6, -1000, limits.max, limits.min]
    moves = [[flip, flip, 0, shift] for flip in (0, 1) for shift in shifts]
    moves += [[flip, flip, shift, 0] for flip in (0, 1) for shift in shifts]
    assert (rendered([IMAGE] * len(moves), np.array(moves), bias=(7, 7, 7)) == 7).all()


def test_a_pipeline_for_masks_does_not_skip_a_missing_augmentation(tmp_path):
    ImageDataset(IMAGE[None]).preprocess(add_aug=lambda image: image).save_state(tmp_path / "state.json")
    steps = ImageDataset(IMAGE[None]).load_state(tmp_path / "state.json").options.add_aug
    pipeline = vision.Pipeline(steps, None, "nearest", [1], [0], np.int64, masks=True)
    context = Context.outside_loader(1)
    assert np.array_equal(pipeline([IMAGE[..., :1]], context)[0, 0], IMAGE[..., 0])
    context.training = True
    with pytest.raises(ValueError, match="before load_state"):
        pipeline([IMAGE[..., :1]], context)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_a_resized_crop_is_pillows(interpolation):
    rng = np.random.default_rng(0)
    for _ in range(200):
        most = rng.choice([3, 20, 300])
        height, width, rows, columns = rng.integers(1, most + 1, 4).tolist()
        top, left, channels = rng.integers(5), rng.integers(5), rng.choice([1, 3, 5])
        image = rng.integers(
            0, 256, (top + height + rng.integers(3), left + width + rng.integers(3), channels), np.uint8
        )
        ours = resized_crop(image, top, left, height, width, (rows, columns), interpolation)
        assert ours.shape == (rows, columns, channels)
        for channel in range(channels):
            part = Image.fromarray(image[top : top + height, left : left + width, channel])
            resampling = Image.Resampling[interpolation.upper()]
            theirs = part.resize((width, rows), resampling).resize(
                (columns, rows), resampling
            )  # in our order
            assert np.abs(ours[..., channel].astype(int) - theirs).max() <= 2


def test_a_crop_outside_its_image_is_refused():
    with pytest.raises(ValueError, match="inside its image"):
        resized_crop(np.zeros((8, 8, 3), np.uint8), 4, 0, 5, 8, (4, 4), "bilinear")


def test_a_flat_image_stays_flat_however_far_it_is_shrunk():
    image = np.full((6000, 3, 1), 255, np.uint8)
    for rows in (1, 2, 7):
        assert (resized_crop(image, 0, 0, 6000, 3, (rows, 2), "bicubic") == 255).all()
