from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

import unidata
from helpers import noise, save, write_pairs
from unidata import ChangeDataset
from unidata_change import bit

ROWS, COLUMNS = np.indices((40, 40))
DISC = (ROWS - 20) ** 2 + (COLUMNS - 20) ** 2 < 15**2
ONES, WHITE = DISC.astype(np.uint8), DISC.astype(np.uint8) * 255


def masks_of(data, field="mask"):
    return np.concatenate([getattr(batch, field) for batch in data.data_loader])


@pytest.mark.parametrize(
    ("top", "folders", "image", "labels", "mask"),
    [
        ("LEVIR-CD", "A B label", ".png", [".png"] * 3, WHITE),
        ("", "t1 t2 mask", ".jpg", [".png", ".png", ".tif"], ONES),
        ("", "time1 time2 label", ".png", [".png"] * 3, WHITE),
        ("", "Image1 Image2 label", ".png", [".png"] * 3, WHITE),
        ("ChangeDetectionDataset/Real/subset", "A B OUT", ".jpg", [".jpg"] * 3, np.dstack([WHITE] * 3)),
    ],
)
def test_layouts_with_split_folders(tmp_path, top, folders, image, labels, mask):
    for seed, (split, label) in enumerate(zip(("train", "val", "test"), labels, strict=True)):
        for folder, suffix, pixels in zip(
            folders.split(), (image, image, label), (noise(40, 40, seed), noise(40, 40), mask), strict=True
        ):
            save(tmp_path / top / split / folder / f"00001{suffix}", pixels)
    data = unidata.load_dataset(tmp_path)
    assert data.split_sizes == {"train": 1, "validation": 1, "test": 1}
    assert DISC.sum() == 697 and (masks_of(data) == DISC).all()


def test_bit_lists_match_by_stem_and_any_list_loads(tmp_path):
    write_pairs(tmp_path, dict.fromkeys(["a", "my b", "c"], WHITE))
    (tmp_path / "list").mkdir()
    for name, text in {
        "train": "\ufeffa.jpg 1\r\n\r\nmy b.jpg 0\r\n",
        "test": "c.png",
        "trainval": "c\na\n",
    }.items():
        (tmp_path / f"list/{name}.txt").write_text(text)
    assert ChangeDataset(tmp_path).split_sizes == {"train": 2, "test": 1}
    assert (
        ChangeDataset(tmp_path, lists="trainval").names
        == ChangeDataset(tmp_path / "list/trainval.txt").names
        == ["c", "a"]
    )
    with pytest.raises(ValueError, match="'c' are in both train and test"):
        ChangeDataset(tmp_path, lists={"train": "trainval", "test": "test"})
    with pytest.raises(FileNotFoundError, match="'trainval'"):
        ChangeDataset(tmp_path, lists="demo")


def test_whu(tmp_path):
    for name, pixels in {
        "before/before": noise(40, 40),
        "after/after": noise(40, 40),
        "change label/change_label": DISC,
    }.items():
        save(tmp_path / f"{name}.tif", pixels)
    assert (masks_of(unidata.load_dataset(tmp_path)) == DISC).all()


def test_oscd(tmp_path):
    top = tmp_path / "OSCD - Images"
    for city in ("paris", "rio"):
        for date in "12":
            for value, band in enumerate(["B01", "B08", "B8A", "B09"]):
                save(
                    top / city / f"imgs_{date}/T31_{band}.tif",
                    np.full((40, 40) if value else (7, 7), 300 * value + 9, np.uint16),
                )
    (top / "train.txt").write_text("paris\n"), (top / "test.txt").write_text("rio\n")
    save(tmp_path / "OSCD - Train Labels/paris/cm/paris-cm.tif", ONES + 1)
    data = unidata.load_dataset(tmp_path).preprocess(normalize=None)
    assert data.get_batch().before[0, :, 5, 5].tolist() == [9, 309, 609, 909]
    assert (data.get_batch("train").mask == DISC).all() and (data.get_batch("test").mask == -100).all()
    assert ChangeDataset(tmp_path, bands=["B8A", 0]).preprocess(normalize=None).get_batch().after[
        0, :, 0, 0
    ].tolist() == [609, 9]


def test_second(tmp_path):
    for date, colour in {"1": (0, 128, 0), "2": (128, 0, 0)}.items():
        save(tmp_path / f"im{date}/7.png", noise(40, 40))
        save(tmp_path / f"label{date}/7.png", np.where(DISC[..., None], colour, 255).astype(np.uint8))
    data = unidata.load_dataset(tmp_path)
    batch = data.get_batch()
    assert (
        (batch.mask == DISC).all()
        and (batch.label_before == 3 * DISC).all()
        and (batch.label_after == 5 * DISC).all()
    )
    swapped = next(iter(data.preprocess(add_aug={"name": "swap", "p": 1}).loader(training=True)))
    assert (swapped.label_before == 5 * DISC).all() and data.num_classes == 7


def test_paddlers_lists_and_named_folders(tmp_path):
    for name, pixels in {
        "old/x y": noise(40, 40),
        "new/x y": noise(40, 40),
        "truth/x y": WHITE,
        "ids": ONES * 4,
    }.items():
        save(tmp_path / f"{name}.png", pixels)
    assert (masks_of(ChangeDataset(tmp_path, folders=("old", "new", "truth"))) == DISC).all()
    assert (masks_of(ChangeDataset(tmp_path, folders=("old", "new"))) == -100).all()
    (tmp_path / "train.txt").write_text("old/x y.png new/x y.png truth/x y.png ids.png ids.png\n")
    for source in (tmp_path, tmp_path / "train.txt"):
        batch = unidata.load_dataset(source).get_batch()
        assert (batch.mask == DISC).all() and (batch.label_after == 4 * DISC).all()


def paletted(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(colours).tolist())
    return image


BLANK, SPECK = np.zeros((40, 40), np.uint8), (ROWS + COLUMNS == 0).astype(np.uint8)


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        ([SPECK, BLANK], {}, [SPECK, BLANK]),
        ([ONES + 1, BLANK + 1], {}, [ONES, BLANK]),
        ([DISC], {}, [ONES]),
        ([ONES + 255 * SPECK, 255 * SPECK], {}, [DISC - 100 * (SPECK > 0), -100 * (SPECK > 0)]),
        ([ONES * 7 + SPECK], {}, [ONES * 7 + SPECK]),
        ([ONES.astype(np.uint16) * 65535], {}, [ONES]),
        ([paletted(1 - ONES, [(255, 255, 255), (0, 0, 0)])], {}, [ONES]),
        ([paletted(ONES * 2, [(255, 255, 255), (0, 0, 0), (9, 9, 200)])], {}, [ONES * 2]),
        ([np.dstack([WHITE, BLANK, BLANK])], {}, [ONES]),
        ([np.dstack([WHITE, WHITE, WHITE, BLANK + 255])], {}, [ONES]),
        ([WHITE + 128 * SPECK], {"ignore_value": 128}, [DISC - 100 * (SPECK > 0)]),
        (
            [np.dstack([WHITE, BLANK, BLANK])],
            {"mask_encoding": {(0, 0, 0): 2, (255, 0, 0): 0}},
            [2 - 2 * ONES],
        ),
        ([np.dstack([BLANK + 255, 255 - WHITE, 255 - WHITE])], {}, [ONES]),
        (
            [paletted(ONES + 255 * SPECK, [(0, 0, 0), (255,) * 3, *[(0, 0, 0)] * 254])],
            {},
            [DISC - 100 * (SPECK > 0)],
        ),
        ([BLANK + 1], {"mask_encoding": "1/2"}, [BLANK]),
    ],
)
def test_mask_encodings(tmp_path, stored, options, expected):
    data = ChangeDataset(write_pairs(tmp_path, dict(enumerate(stored))), **options)
    assert np.array_equal(masks_of(data), expected) and masks_of(data).dtype == np.int64
    assert data.info["mask"]["encoding"]


@pytest.mark.parametrize(
    ("stored", "options", "message"),
    [
        ([ONES, WHITE], {}, "255 could mean change or ignore"),
        ([WHITE + 3 * SPECK], {}, "255 could mean change or ignore"),
        ([WHITE + 128 * SPECK], {}, "neither class ids"),
        (
            [ONES, np.maximum(WHITE, 6 * COLUMNS * (ROWS == 0)).astype(np.uint8)],
            {},
            "not all black and white",
        ),
        ([(ROWS // 4 * 25 + 25).astype(np.uint8)], {}, "not all black and white"),
        ([BLANK + 1], {}, "all changed or none"),
        ([WHITE, ONES], {"mask_encoding": "0/255"}, r"1\.png' holds 1"),
    ],
)
def test_doubtful_masks_are_refused(tmp_path, stored, options, message):
    with pytest.raises(ValueError, match=message):
        ChangeDataset(write_pairs(tmp_path, dict(enumerate(stored))), **options)


def test_train_is_never_unlabelled_by_accident(tmp_path):
    write_pairs(tmp_path / "train", {"a": WHITE}), write_pairs(tmp_path / "test", {"b": WHITE})
    (tmp_path / "train/label").rename(tmp_path / "train/annotation")
    with pytest.raises(ValueError, match=r"folders=.*'annotation'"):
        ChangeDataset(tmp_path)
    (tmp_path / "train/annotation/a.png").unlink()
    with pytest.raises(ValueError, match="none in train"):
        ChangeDataset(tmp_path)


def test_a_mask_that_stops_fitting_is_an_error(tmp_path):
    data = ChangeDataset(write_pairs(tmp_path, {"a": WHITE}))
    data.get_batch()
    save(tmp_path / "label/a.png", ONES)
    with pytest.raises(ValueError, match=r"a\.png' holds 1"):
        data.get_batch()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "B/b.png").unlink(), "'b': no after in .*B"),
        (lambda root: (root / "label/b.png").unlink(), "'b': no mask"),
        (
            lambda root: save(root / "B/b.png", noise(39, 40)),
            r"A/b\.png' is 40 x 40, but .*B/b\.png' is 39 x 40",
        ),
        (lambda root: (root / "A/b.png").write_bytes(b""), r"A/b\.png' is unreadable"),
    ],
)
def test_incomplete_pairs_are_named_or_skipped(tmp_path, spoil, message):
    spoil(write_pairs(tmp_path, {"a": WHITE, "b": WHITE}))
    with pytest.raises(ValueError, match=f"{message}.*missing='skip'"):
        ChangeDataset(tmp_path)
    with pytest.warns(UserWarning, match=message):
        data = ChangeDataset(tmp_path, missing="skip")
    assert data.names == ["a"] and list(data.skipped) == ["b"]


def test_the_bit_bridge(tmp_path):
    write_pairs(tmp_path, {"a": ONES + 255 * SPECK, "b": ONES})
    (tmp_path / "list").mkdir()
    (tmp_path / "list/train.txt").write_text("b.png"), (tmp_path / "list/val.txt").write_text("a.png")
    bit.register("TOY", tmp_path)
    args = SimpleNamespace(
        data_name="TOY",
        dataset="CDDataset",
        split="train",
        img_size=80,
        batch_size=4,
        num_workers=4,
        gpu_ids="-1,1",
    )
    loaders = bit.get_loaders(args)
    (batch,), (first,), (second,) = loaders["val"], loaders["train"], loaders["train"]
    expected = np.asarray(Image.open(tmp_path / "A/a.png").resize((80, 80), Image.Resampling.BICUBIC))
    assert np.abs(bit.de_norm(batch["A"])[0].permute(1, 2, 0).numpy() * 255 - expected).mean() < 1
    assert batch["L"].dtype == torch.uint8 and np.array_equal(
        batch["L"][0, 0], np.kron(ONES + 255 * SPECK, np.ones((2, 2)))
    )
    assert (
        batch["name"] == ["a.png"]
        and torch.equal(first["A"], first["B"])
        and not torch.equal(first["A"], second["A"])
    )
    for shape in ((11, 3, 4, 5), (3, 1, 4, 5), (1, 3, 4, 5)):
        images = torch.rand(shape)
        assert np.array_equal(
            bit.make_numpy_grid(images, 1, 2),
            torchvision.utils.make_grid(images, padding=2, pad_value=1).permute(1, 2, 0),
        )
    (tmp_path / "list/val.txt").write_text("a.png\nb.png")
    with pytest.raises(ValueError, match=r"share .*b\.png"):
        bit.get_loaders(args)
    bit.get_device(args)
    assert args.gpu_ids == [1]


def test_real_levir(real_data):
    root = real_data / "change/bit_levir"
    data = ChangeDataset(root, lists="demo")
    assert len(data) == 7 and data.info["scenes"] == 6
    assert np.array_equal(
        masks_of(data), [np.asarray(Image.open(root / f"label/{name}.png")) // 255 for name in data.names]
    )
    with pytest.raises(ValueError, match="test_113_0256"):
        ChangeDataset(root)


@pytest.mark.filterwarnings("ignore:Incomplete pairs")
@pytest.mark.parametrize("folders", [None, ("imgs_1", "imgs_2", "cm/cm.png")])
def test_real_oscd(real_data, folders):
    data = ChangeDataset(real_data / "change/oscd", missing="skip", folders=folders).preprocess(batch_size=1)
    assert data.names == ["norcia", "aguasclaras", "bercy"] and len(data.skipped) == 21
    before, _, mask = next(iter(data.loader("train", training=False)))
    assert before.shape == (1, 13, 471, 525) and mask.sum() == 4056


def test_real_paddlers(real_data):
    for path in sorted((real_data / "change/paddlers_ssmt").glob("*.txt")):
        _, sensor, task = path.stem.split("_")
        if sensor == "mixed":
            with pytest.raises(ValueError, match="differ in their bands"):
                ChangeDataset(path)
            continue
        if sensor != "optical":  # the dates of these samples were cut from unrelated places
            with pytest.raises(unidata.DataError, match="different grids"):
                ChangeDataset(path)
        batch = unidata.load_dataset(path, align=False).get_batch()
        assert batch.before.shape[1] == {"optical": 3, "sar": 1, "multispectral": 10}[sensor]
        assert np.unique(batch.mask).tolist() == ([0, 1, 4] if task == "multiclass" else [0, 1])
        assert len(batch) == (5 if task == "multitask" else 3)


@pytest.mark.parametrize("other", ["dev", "test_hard", "extra"])
def test_no_folder_of_pairs_is_left_out_in_silence(tmp_path, other):
    for folder in ("train", "val", other):
        write_pairs(tmp_path / folder, {folder: WHITE})
    with pytest.raises(ValueError, match=f"pairs in '{other}' too"):
        ChangeDataset(tmp_path)
    assert ChangeDataset(tmp_path, lists="train").names == ["train"]


def test_split_folders_with_longer_names(tmp_path):
    for folder in ("LEVIR_train", "LEVIR_test"):
        write_pairs(tmp_path / folder, {folder: WHITE})
    assert ChangeDataset(tmp_path).split_sizes == {"train": 1, "test": 1}


def test_a_title_ends_at_the_first_pair_with_or_without_its_suffix(tmp_path):
    write_pairs(tmp_path, dict.fromkeys("abc", WHITE))
    (tmp_path / "train.txt").write_text("Training pairs\nb\na\nc.png\n")
    assert ChangeDataset(tmp_path).names == ["b", "a", "c"]


def test_a_few_stray_greys_among_black_and_white(tmp_path):
    mask = WHITE.copy()
    mask[0, :3] = 90, 156, 254
    assert np.array_equal(masks_of(ChangeDataset(write_pairs(tmp_path, {"a": mask})))[0], mask >= 128)
