"""Open-CD's recipe, and the bridge to BIT."""

import sys
from argparse import Namespace

import cv2
import numpy as np
import pytest
import torch

from geo_files import blobs, land, write_pair
from helpers import save
from unidata import ChangeDataset, vision
from unidata_change import PhotometricDistortion, bit

TURN = vision.Rotate(degrees=180, p=0.5)


def places(root, mask, **options):
    """A scene whose pixels hold their row and column, counted from 1, and the mask."""
    rows, columns = np.indices(mask.shape) + 1
    return ChangeDataset(
        write_pair(root, np.dstack([rows, columns, mask]).astype(np.float32), mask=mask), 32, **options
    )


def samples(data, epochs, split="all"):
    loader = data.loader(split, training=True)
    batches = [batch for _ in range(epochs) for batch in loader]
    return (
        np.concatenate([getattr(batch, field) for batch in batches]) for field in ("before", "after", "mask")
    )


def test_a_free_crop_turns_the_scene_and_goes_anywhere(tmp_path):
    data = places(tmp_path, blobs(160, 192))
    data.preprocess(recipe="open-cd", add_aug=[TURN, "hflip", "vflip"], normalize=None)
    before, after, mask = samples(data, epochs=20)
    assert np.array_equal(before, after)
    assert (np.rint(before[:, 2]) == mask)[mask >= 0].mean() > 0.93

    centres = before[:, :2, 15:17, 15:17].mean(axis=(2, 3))
    is_inside = ((centres > 25) & (centres < (135, 167))).all(axis=1)
    assert (mask[is_inside] >= 0).all()
    assert np.allclose(centres.min(axis=0), 16.5, atol=2) and np.allclose(
        centres.max(axis=0), (144.5, 176.5), atol=2
    )
    steps = before[is_inside, :2, 16, 17] - before[is_inside, :2, 16, 16]
    assert np.allclose(np.hypot(*steps.T), 1, atol=0.05)
    assert 0.4 < (np.abs(steps[:, 0]) > 1e-3).mean() < 0.6


def test_a_crop_is_drawn_again_as_in_a_plain_loop(tmp_path):
    truth = np.zeros((160, 192), np.uint8)
    truth[40:70, 50:90] = 1
    *_, masks = samples(places(tmp_path, truth).preprocess(random_crop="anywhere", normalize=None), epochs=30)

    rng = np.random.default_rng(0)
    expected = []
    for _ in range(3000):
        for _ in range(11):
            top, left = rng.integers(0, (129, 161))
            share = truth[top : top + 32, left : left + 32].mean()
            if 0.25 < share < 0.75:
                break
        expected.append(share)
    assert masks.mean() == pytest.approx(np.mean(expected), abs=0.03)


@pytest.mark.parametrize("selects", [False, True])
def test_a_free_crop_never_touches_a_held_out_pixel(tmp_path, selects):
    mask = blobs(128, 256)
    poisoned = np.ones((*mask.shape, 1), np.float32)
    poisoned[:, 192:] = poisoned[32:64, 64:96] = 1e9
    data = ChangeDataset(write_pair(tmp_path, poisoned, mask=mask), 32)
    is_held_out = np.array([poisoned[top, left, 0] > 1 for _, top, left, _, _ in data.tiles])
    data.set_split(~is_held_out, is_held_out)
    if selects:
        data = data.select(data.train_indices)
    before, *_ = samples(data.preprocess(add_aug=TURN, random_crop="anywhere", normalize=None), 30, "train")
    assert before.max() == pytest.approx(1)


def distorted_step_by_step(image, draws):
    """One pass over the whole image for each change."""

    def converted(pixels, gain=1.0, offset=0.0):
        return (pixels * float(gain) + float(offset)).clip(0, 255).astype(np.uint8)

    contrast = 0.8 + 0.4 * draws[3] if draws[2] < 0.5 else 1
    if draws[0] < 0.5:
        image = converted(image, offset=20 * draws[1] - 10)
    if draws[8] >= 0.5:
        image = converted(image, contrast)
    if draws[4] < 0.5:
        hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
        hsv[..., 1] = converted(hsv[..., 1], 0.8 + 0.4 * draws[5])
        image = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    if draws[6] < 0.5:
        hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
        hsv[..., 0] = (hsv[..., 0].astype(int) + int(20 * draws[7]) - 10) % 180
        image = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    return converted(image, contrast) if draws[8] < 0.5 else image


def test_the_colour_changes_agree_with_one_step_after_another():
    for draws in np.random.default_rng(0).random((200, 9)).tolist():
        found = PhotometricDistortion().apply(land(), draws).astype(int)
        assert np.abs(found - distorted_step_by_step(land(), draws)).mean() < 1.2


def test_the_recipe_and_its_saved_state(tmp_path):
    data = ChangeDataset(write_pair(tmp_path / "data", land(), mask=blobs()), 32).preprocess(recipe="open-cd")
    assert (data.mean, data.std) == vision.IMAGENET
    data.save_state(tmp_path / "state.json")
    loaded = ChangeDataset(tmp_path / "data", 32).load_state(tmp_path / "state.json")
    (before, after, _), (again, _, _) = samples(data, 1), samples(loaded, 1)
    assert np.array_equal(before, again) and not np.array_equal(before, after)
    assert not ChangeDataset(tmp_path / "data").preprocess(recipe="open-cd").options.random_crop


def test_what_the_recipe_refuses(tmp_path):
    with pytest.raises(ValueError, match="three 8-bit bands"):
        places(tmp_path, blobs()).preprocess(recipe="open-cd")
    with pytest.raises(ValueError, match="favour_change"):
        places(tmp_path, blobs()).preprocess(random_crop="anywhere", favour_change=2)


@pytest.fixture
def listed_pairs(tmp_path):
    for number in range(9):
        for folder, pixels in {
            "A": land(32, 32, seed=number),
            "B": land(32, 32),
            "label": blobs(32, 32),
        }.items():
            save(tmp_path / "data" / folder / f"{'abcdefghi'[number]}.png", pixels)
    (tmp_path / "data/list").mkdir()
    (tmp_path / "data/list/train.txt").write_text("\n".join(f"{name}.png" for name in "abcdef"))
    (tmp_path / "data/list/val.txt").write_text("g.png\nh.png\ni.png")
    return Namespace(
        data_name=tmp_path / "data", img_size=32, batch_size=4, split="train", dataset="CDDataset"
    )


def test_the_bridge_follows_torchs_seed(listed_pairs):
    def first_batch(seed):
        torch.manual_seed(seed)
        return next(iter(bit.get_loaders(listed_pairs)["train"]))["A"]

    assert torch.equal(first_batch(1), first_batch(1)) and not torch.equal(first_batch(1), first_batch(2))


def test_the_bridge_passes_options_on(listed_pairs):
    bit.register("OPTIONS", listed_pairs.data_name, bands=[0, 1], drop_last=True)
    listed_pairs.data_name = "OPTIONS"
    loaders = bit.get_loaders(listed_pairs, add_aug=None, normalize="fit", mask_encoding={0: 1, 1: 0})
    (train,), (val,) = loaders["train"], loaders["val"]
    assert train["A"].shape == (4, 2, 32, 32) and len(val["name"]) == 3
    assert torch.equal(train["B"][0], val["B"][0]) and np.array_equal(val["L"][0, 0], 1 - blobs(32, 32))
    with pytest.raises(ValueError, match="'colour'"):
        bit.get_loaders(listed_pairs, colour=True)


def test_the_bridge_reads_the_projects_data_config(listed_pairs, tmp_path, monkeypatch):
    config = f"""
class DataConfig:
    def get_data_config(self, name):
        if name != "MINE":
            raise TypeError(name)
        self.root_dir = {str(listed_pairs.data_name)!r}
        return self
"""
    (tmp_path / "data_config.py").write_text(config)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert next(iter(bit.get_loader("MINE", 32, split="val")))["name"] == ["g.png", "h.png", "i.png"]
        with pytest.raises(FileNotFoundError, match=r"data_config\.py"):
            bit.get_loader("OTHER")
    finally:
        del sys.modules["data_config"]
