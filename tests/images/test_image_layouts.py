import re
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import torch
import torchvision
from PIL import Image

import unidata
from helpers import noise, pixels, write_images
from unidata import ImageDataset


def named(data):
    return [data.class_names[label] if label >= 0 else None for label in data.labels]


def test_litter_is_no_class(tmp_path):
    write_images(
        tmp_path, ["b/1.JPEG", "a/deep/1.png", ".ipynb_checkpoints/1.png", "__MACOSX/a/1.png", "a/._1.jpg"]
    )
    (tmp_path / "a/Thumbs.db").touch(), (tmp_path / "LICENSE.txt").touch(), (tmp_path / "empty").mkdir()
    data = ImageDataset(tmp_path)
    assert named(data) == data.class_names == ["a", "b"]
    assert data.info["left out"]["files that are no images"]["examples"] == ["LICENSE.txt"]
    assert data.dataset_dir == tmp_path


@pytest.mark.parametrize("validation", ["val", "valid", "Validation"])
@pytest.mark.parametrize("test", ["test", "test/unknown"])
def test_split_folders_share_one_class_map(tmp_path, validation, test):
    names = [
        "train/a/1.png",
        "train/b/1.png",
        "train/c/1.png",
        f"{validation}/a/1.png",
        f"{validation}/c/1.png",
        f"{test}/1.png",
    ]
    data = ImageDataset(write_images(tmp_path / "unpacked", names).parent)
    assert data.class_names == ["a", "b", "c"]
    assert [sorted(data.get_batch(split).labels) for split in ("train", "val", "test")] == [
        [0, 1, 2],
        [0, 2],
        [-1],
    ]
    with pytest.raises(ValueError, match="no label"):
        data.shuffle_split(0.5, 0.5, resplit=True).get_batch()


def test_folder_names_are_names_even_if_they_are_numbers(tmp_path):
    data = ImageDataset(write_images(tmp_path, ["2019/1.png", "10/1.png", "2/1.png"]))
    assert data.class_names == ["2", "10", "2019"]
    assert named(data) == [Path(path).parent.name for path in data.paths]
    assert unidata.concat([data.select([0]), data.select([1, 2])]).class_names == data.class_names


def test_saved_state_keeps_the_earlier_order_of_numbered_folders(tmp_path):
    root = write_images(tmp_path / "data", ["10/1.png", "2/1.png"])
    ImageDataset(root, classes=["10", "2"]).save_state(tmp_path / "state.json")
    assert ImageDataset(root).load_state(tmp_path / "state.json").class_names == ["10", "2"]


@pytest.mark.parametrize(
    "labels",
    [
        {"x/b.png": "dog", "x/a.png": "cat", "y/c.png": "cat"},
        {"b.png": "dog", "c.png": "cat", "a.png": "cat", "absent.png": "yak"},
        {"b": "dog", "c": "cat", "a": "cat"},
        lambda path: "dog" if path.stem == "b" and path.exists() else "cat",
    ],
)
def test_a_folders_labels_go_by_path(tmp_path, labels):
    data = ImageDataset(write_images(tmp_path, ["x/a.png", "x/b.png", "y/c.png"]), labels)
    assert named(data) == ["cat", "dog", "cat"]


@pytest.mark.parametrize(
    ("labels", "message"), [(["cat", "dog"], "no order"), ({"a.png": "cat"}, r"lacks the images 'x/a\.png'")]
)
def test_labels_that_do_not_tell_a_folders_files_apart_are_refused(tmp_path, labels, message):
    with pytest.raises(ValueError, match=message):
        ImageDataset(write_images(tmp_path, ["x/a.png", "y/a.png"]), labels)


def test_a_manifest_of_ids_without_a_suffix(tmp_path):
    write_images(tmp_path, ["007.JPG", "v1.2.png"])
    (tmp_path / "train.csv").write_text("path,label\nv1.2,a\n007,b\n")
    assert [Path(path).name for path in ImageDataset(tmp_path / "train.csv").paths] == ["v1.2.png", "007.JPG"]
    write_images(tmp_path, ["007.png"])
    with pytest.raises(ValueError, match=r"line 3 could name '007\.JPG', '007\.png'"):
        ImageDataset(tmp_path / "train.csv")


def test_a_dict_by_split_takes_frames_and_lists(tmp_path):
    write_images(tmp_path, ["1.png", "2.png", "3.png"])
    frame = pd.DataFrame({"path": ["1.png", "2.png"], "label": ["a", "b"]})
    data = ImageDataset({"train": frame, "test": ["3.png"]}, root=tmp_path)
    assert data.split_sizes == {"train": 2, "test": 1} and named(data) == ["a", "b", None]


def test_a_dict_by_split_takes_arrays_and_datasets(tmp_path):
    bright, dark = np.full((2, 4, 4), 200.0), np.full((1, 4, 4), 1.5)
    for test in (dark, torch.from_numpy(dark)[:, None], [dark[0]]):
        data = ImageDataset({"train": bright, "test": test}, labels={"train": np.array(["b", "a"])})
        assert named(data) == ["b", "a", None] and data.test_indices.tolist() == [2]
        assert np.allclose(data.preprocess(normalize=None).get_batch("test").images, 1.5 / 255)

    write_images(tmp_path, ["x/a/1.png", "x/b/1.png", "y/b/1.png"])
    whole, lacking = (torchvision.datasets.ImageFolder(tmp_path / name) for name in "xy")
    data = ImageDataset({"train": whole, "val": whole})
    assert named(data) == ["a", "b"] * 2 and data.get_batch("val").labels.tolist() == [0, 1]
    with pytest.raises(unidata.DataError, match="different classes"):
        ImageDataset({"train": whole, "val": lacking})


def test_long_values_are_cut_in_messages(tmp_path):
    with pytest.raises(FileNotFoundError) as error:
        ImageDataset(pd.DataFrame({"path": ["x/" * 1500], "label": ["a"]}), root=tmp_path)
    assert len(str(error.value)) < 1000


def test_folders_by_split_follow_the_same_rules(tmp_path):
    write_images(tmp_path, ["tr/cat/1.png", "tr/zebra/1.png", "va/cat/deep/1.png", "te/test_images/1.png"])
    data = ImageDataset({"train": tmp_path / "tr", "val": tmp_path / "va", "test": tmp_path / "te"})
    assert named(data) == ["cat", "zebra", "cat", None]


@pytest.mark.parametrize(
    "form", ["{0}/{0}", "seg_{0}/seg_{0}", "{0}_images", "{0}2017", "Flowers {0} set", "ISIC-{0}/isic-{0}"]
)
def test_split_folders_with_longer_or_doubled_names(tmp_path, form):
    names = [f"{form.format(split)}/{name}/1.png" for split in ("train", "val") for name in ("fig", "yam")]
    data = ImageDataset(write_images(tmp_path, names))
    assert data.class_names == ["fig", "yam"] and data.split_sizes == {"train": 2, "validation": 2}


def test_classes_whose_names_hold_a_split_stay_classes(tmp_path):
    classes = ["bullet_train", "freight_train", "test_tube"]
    data = ImageDataset(write_images(tmp_path, [f"{name}/deep/1.png" for name in classes]))
    assert named(data) == classes and not data.is_split


def test_flat_folders_with_longer_names_go_by_their_words_and_their_neighbours(tmp_path):
    kaggle = ImageDataset(
        write_images(tmp_path / "a", ["train_images/1.png", "test_images/1.png"]), label_column=[]
    )
    assert kaggle.split_sizes == {"train": 1, "test": 1}
    classes = ["road", "test_track", "train_track"]
    assert named(ImageDataset(write_images(tmp_path / "b", [f"{name}/1.png" for name in classes]))) == classes


def test_a_class_may_be_called_train(tmp_path):
    assert named(ImageDataset(write_images(tmp_path, ["car/1.png", "train/1.png"]))) == ["car", "train"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.png", "stray.png"], r"loose images.*stray\.png"),
        (["train/a/1.png", "train/stray.png"], r"loose images.*stray\.png"),
        (["train/a/1.png", "extra/a/1.png"], "in no split: 'extra'"),
        (["seg_train/a/1.png", "seg_test/a/1.png", "seg_pred/1.png"], "in no split: 'seg_pred'"),
        (["train/JPEGImages/1.jpg", "train/masks/1.png"], "their masks"),
        (["train_track/1.png", "test_track/1.png"], "splits, classes or both"),
        (["trainA/x/1.png", "trainB/x/1.png", "testA/x/1.png", "testB/x/1.png"], "splits, classes or both"),
        (["train/cat/1.png", "val/Cat/1.png"], "one spelling"),
        (["train/a/1.png", "val/1.png"], r"no label: 'val/1\.png'"),
        (["train/a/images/1.png", "val/images/1.png"], "no label"),
        ([], "no images"),
    ],
)
def test_doubtful_folders_are_refused(tmp_path, names, message):
    with pytest.raises(ValueError, match=message):
        ImageDataset(write_images(tmp_path, names))


def test_a_link_loop_is_refused(tmp_path):
    (write_images(tmp_path, ["a/1.png"]) / "a/again").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="links back"):
        ImageDataset(tmp_path)


def test_a_flat_folder_is_for_prediction(tmp_path):
    data = ImageDataset(write_images(tmp_path, ["2.png", "1.png"]))
    batch = next(iter(data.loader(with_ids=True)))
    assert batch.labels.tolist() == [-1, -1] and data.class_names == []
    assert [data.paths[index] for index in batch.ids] == [str(tmp_path / "1.png"), str(tmp_path / "2.png")]


@pytest.fixture
def root(tmp_path):
    return write_images(tmp_path, ["my cat.jpg", "é/2.png", "3.png"])


def opened(root, text, name="list.csv", **options):
    (root / name).write_bytes(text.encode())
    return ImageDataset(root / name, **options)


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nmy cat.jpg,NA\né/2.png,007\n3.png,NA\n",
        "\ufeffPath;LABEL\r\nmy cat.jpg;NA\r\n\r\né\\2.png;007\r\n3.png;NA\r\n;\r\n",
        "My pets, 2026\n\npath\tlabel\nmy cat.jpg\tNA\n./é/2.png\t007\n3.png\tNA",
        'My pets,,\n,,\n,path , label\n0,"my cat.jpg", NA\n1,é/2.png,007\n2,3.png,NA \n',
    ],
)
def test_a_manifest_as_people_save_it(root, text):
    data = opened(root, text)
    assert named(data) == ["NA", "007", "NA"] and data.paths[1] == str(root / "é/2.png")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\n4.png,a\n", "no column 'path'.*path_column="),
        ("path,sex,breed\n3.png,f,a\n", "no column 'label'.*'breed'"),
        ("path,label\n3.png,a\n\n4.png,a\n", r"line 4 names '4\.png'"),
        ("path,label\n3.png,a\nmy cat.jpg,\n", "line 3 has no label"),
        ("path,label\n3.png,a\né/2.png,a\nmy cat.jpg,a,b\n", "line 4 has 3 cells"),
        ("path,label,split\n3.png,a,later\n", "line 2: the split is 'later'"),
        ("path,label,split\n3.png,a,train\n3.png,a,test\n", r"3\.png' is listed in two splits"),
        ("path,label,split,group\n3.png,a,train,g\nmy cat.jpg,a,test,g\n", "share the groups 'g'"),
        ("path,label\n3.png,1 2\n", "label_separator="),
        ("path,label\n", "no rows"),
    ],
)
def test_a_faulty_manifest_is_explained(root, text, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        opened(root, text)


def test_parquet_with_named_columns_splits_and_groups(root):
    columns = {
        "file": ["3.png", "é/2.png", "my cat.jpg"],
        "y": [2, 0, None],
        "part": ["Train", "train", "test"],
    }
    pd.DataFrame({**columns, "group": [1, 1, 2]}).to_parquet(root / "m.parquet")
    data = unidata.load_dataset(root / "m.parquet", path_column="file", label_column="y", split_column="part")
    assert data.labels.tolist() == [2, 0, -1] and data.split_sizes == {"train": 2, "test": 1}
    with pytest.raises(ValueError, match="groups"):
        data.shuffle_split(0.5, 0.5)


def test_a_file_listed_twice_stays_in_one_split(root):
    data = opened(root, "path,label\n3.png,a\nmy cat.jpg,a\n3.png,a\né/2.png,a\n")
    for seed in range(8):
        train = data.shuffle_split(0.5, 0.5, seed=seed).train_indices
        assert (0 in train) == (2 in train)


def test_groups_of_one_manifest_survive_beside_another_and_belong_to_the_state(root):
    (root / "test.csv").write_text("path,label,group\n3.png,a,\n")
    plain = opened(root, "path,label\nmy cat.jpg,a\né/2.png,a\n").shuffle_split(0.5, 0.5)
    plain.save_state(root / "state.json")
    with pytest.raises(ValueError, match="'groups' was None"):
        opened(root, "path,label,group\nmy cat.jpg,a,g\né/2.png,a,g\n").load_state(root / "state.json")
    with pytest.raises(ValueError, match="form 1"):
        ImageDataset({"train": root / "list.csv", "test": root / "test.csv"}).shuffle_split(0.5, 0.5)


def test_frames_columns_and_pairs_of_paths(root):
    frame = pd.DataFrame({"path": [str(root / "3.png"), str(root / "my cat.jpg")], "label": ["b", "a"]})
    pairs = list(zip(frame.path, frame.label, strict=True))
    for data in (ImageDataset(frame), ImageDataset(frame.path, frame.label), ImageDataset(pairs)):
        assert data.get_batch().labels.tolist() == [1, 0]


def test_a_missing_mark_among_ids_is_no_class(root):
    with pytest.raises(ValueError, match="no label"):
        opened(root, "path,label\n3.png,10\nmy cat.jpg,NA\né/2.png,2\n").shuffle_split(1, 0).get_batch()


def test_lists(root):
    (root / "bare").write_bytes((root / "3.png").read_bytes())
    assert opened(root, "My list\nbare 1\n# 4.png 1\n3.png 0\n", "odd.txt").labels.tolist() == [1, 0]
    data = opened(root, "my cat.jpg 3\n\né/2.png\t0\n", "train.txt")
    assert data.labels.tolist() == [3, 0]
    (root / "val.txt").write_text("3.png 1\n")
    both = ImageDataset({"train": root / "train.txt", "val": root / "val.txt"}, classes="wxyz")
    assert named(both) == ["z", "w", "x"] and both.validation_indices.tolist() == [2]


def test_several_labels(root):
    pd.DataFrame({"path": ["3.png", "é/2.png"], "label": [["a", "c"], ["b"]]}).to_parquet(root / "m.parquet")
    for data in (
        ImageDataset(root / "m.parquet"),
        opened(root, "path,label\n3.png,c;a\né/2.png,b\n"),
        opened(root, "path,label\n3.png,a c\né/2.png,b\n", label_separator=" "),
        opened(root, "path,z,y,x\n3.png,1,0,1\né/2.png,0,1,0\n", label_column=["z", "y", "x"]),
        opened(root, "3.png\t1,0,1\né/2.png\t0,1,0\n", "list.txt"),
        ImageDataset(np.zeros((2, 4, 4), np.uint8), np.array([[1, 0, 1], [0, 1, 0]])),
    ):
        labels = data.get_batch().labels
        assert labels.tolist() == [[1, 0, 1], [0, 1, 0]] and labels.dtype == np.int64


def test_classes_counts_and_weights():
    data = ImageDataset(np.zeros((5, 4, 4), np.uint8), list("aaabb"), classes=["b", "none", "a"])
    assert data.labels.tolist() == [2, 2, 2, 0, 0] and data.class_counts() == {"b": 2, "none": 0, "a": 3}
    data.set_split(train=[0, 1, 2, 3])
    assert data.class_weights == pytest.approx([2, 0, 2 / 3])
    assert data.sample_weights == pytest.approx([2 / 3] * 3 + [2] * 2)
    with pytest.raises(ValueError, match="'b', which classes= lacks"):
        ImageDataset(np.zeros((2, 4, 4), np.uint8), ["a", "b"], classes=["a"])


def test_state_restores_the_class_map_and_names_a_changed_class(tmp_path):
    root, path = write_images(tmp_path / "data", ["a/1.png", "b/1.png"]), tmp_path / "state.json"
    ImageDataset(root, classes=["b", "a"]).preprocess(normalize="fit").save_state(path)
    assert ImageDataset(root).load_state(path).labels.tolist() == [1, 0]
    new = ImageDataset(np.zeros((1, 4, 4), np.uint8)).load_state(path, split=False)
    assert new.class_names == ["b", "a"] and 0.4 < new.mean[0] < 0.6
    with pytest.raises(ValueError, match="'b' was 1 and is now 2"):
        ImageDataset(write_images(root, ["b/2.png"])).load_state(path)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x,
        lambda x: x / 255,
        lambda x: x.astype(np.int64),
        lambda x: x.astype(np.uint16) * 257,
        lambda x: x.transpose(0, 3, 1, 2),
        lambda x: torch.from_numpy(x).permute(0, 3, 1, 2),
        lambda x: [(Image.fromarray(image), 0) for image in x],
        list,
    ],
)
def test_images_in_memory(convert):
    images = np.stack([noise(seed=seed) for seed in range(3)])
    assert np.array_equal(pixels(ImageDataset(convert(images)).preprocess(dtype="uint8")), images)


@pytest.mark.parametrize("wrap", ["torchvision.datasets.ImageFolder", "paddle.vision.datasets.DatasetFolder"])
def test_other_libraries_datasets_are_wrapped_and_never_cached(tmp_path, cache_folder, wrap):
    root = write_images(tmp_path, ["a/1.png", "b/1.png", "b/2.png"])
    data = ImageDataset(resolve_name(wrap)(str(root))).preprocess(8)
    batch, expected = data.get_batch(), ImageDataset(root, cache=False).preprocess(8).get_batch()
    assert np.array_equal(batch.images, expected.images) and batch.labels.tolist() == [0, 1, 1]
    assert data.class_counts() == {"a": 1, "b": 2} and data.dataset_catalog in ("torchvision", "paddle")
    assert not list(cache_folder.iterdir())


def test_a_wrapped_datasets_own_label_transform_counts(tmp_path):
    root = write_images(tmp_path, ["a/1.png", "b/1.png", "b/2.png"])
    data = ImageDataset(torchvision.datasets.ImageFolder(root, target_transform=lambda label: 1 - label))
    assert data.labels.tolist() == data.get_batch().labels.tolist() == [1, 0, 0]


def test_the_label_of_a_dict_item_is_never_lost():
    items = [{"image": noise(8, 8), "fine": 3 - number, "coarse": number // 2} for number in range(4)]
    assert ImageDataset(items, label_column="fine").get_batch().labels.tolist() == [3, 2, 1, 0]
    assert ImageDataset(items, label_column=[]).get_batch().labels.tolist() == [-1] * 4
    assert ImageDataset(items, labels=[1, 0, 1, 0]).get_batch().labels.tolist() == [1, 0, 1, 0]
    with pytest.raises(unidata.DataError, match=r"'fine', 'coarse'.*label_column="):
        ImageDataset(items).get_batch()


@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_text_labels_are_read_over_all_items(batch_size):
    data = ImageDataset([(noise(8, 8), label) for label in ("7", "7", "cat", "7")])
    labels = np.concatenate([batch.labels for batch in data.loader(batch_size=batch_size)])
    assert labels.tolist() == [0, 0, 1, 0]


def test_one_colour_image_is_not_taken_for_grey_ones():
    with pytest.raises(unidata.DataError, match=r"source\[None\]"):
        ImageDataset(noise(20, 30))


def test_a_mean_and_std_in_pixel_values_are_refused():
    data = ImageDataset(noise(8, 8)[None])
    with pytest.raises(ValueError, match="Divide them by 255"):
        data.preprocess(normalize=((123.7, 116.3, 103.5), (58.4, 57.1, 57.4))).get_batch()


@pytest.mark.parametrize("test", ["test1", "test_stg1"])
def test_a_longer_name_beside_train_is_never_a_class(tmp_path, test):
    with pytest.raises(unidata.DataError, match="could be splits"):
        ImageDataset(write_images(tmp_path / "flat", ["train/cat.0.png", f"{test}/1.png"]))
    data = ImageDataset(write_images(tmp_path / "deep", ["train/a/0.png", "train/b/0.png", f"{test}/1.png"]))
    assert data.split_sizes == {"train": 2, "test": 1} and data.class_names == ["a", "b"]


def test_a_list_whose_paths_come_last_is_not_passed_over(tmp_path):
    write_images(tmp_path, ["a/x.png", "b/y.png"])
    (tmp_path / "Shop_train.txt").write_text("image_id class_id path\n1 7 a/x.png\n2 9 b/y.png\n")
    with pytest.raises(unidata.DataError, match=r"lists 'Shop_train\.txt'"):
        ImageDataset(tmp_path)


@pytest.mark.parametrize("between", ["", "images/"])
def test_the_same_folders_in_every_class_could_be_the_classes(tmp_path, between):
    write_images(
        tmp_path, [f"{form}/{between}{name}/1.png" for form in ("color", "grey") for name in ("rust", "scab")]
    )
    with pytest.raises(unidata.DataError, match="either could be the classes") as caught:
        ImageDataset(tmp_path)
    assert named(ImageDataset(tmp_path, **caught.value.choices[0])) == ["rust", "scab"]
    assert ImageDataset(tmp_path, lambda path: path.relative_to(tmp_path).parts[0]).class_names == [
        "color",
        "grey",
    ]


def test_masks_are_found_after_many_plain_names(tmp_path):
    names = [f"a/{number:03}.png" for number in range(300)]
    with pytest.raises(unidata.DataError, match="looks like the mask of"):
        ImageDataset(write_images(tmp_path, [*names, "a/299_MASK.png", "b/0.png"]))


def test_masks_beside_their_images_are_no_samples(tmp_path):
    write_images(
        tmp_path, [f"{name}/{name} (1){mark}.png" for name in "ab" for mark in ("", "_mask", "_mask_1")]
    )
    with pytest.raises(unidata.DataError, match="looks like the mask of") as caught:
        ImageDataset(tmp_path)
    assert named(ImageDataset(tmp_path, **caught.value.choices[0])) == ["a", "b"]
    assert len(ImageDataset(write_images(tmp_path / "faces", ["with/1_mask.png", "without/1.png"]))) == 2


def test_a_table_that_labels_folders_is_not_passed_over(tmp_path):
    studies = [f"{part}/patient{number}/study1" for number, part in enumerate(["hand", "hand", "wrist"])]
    write_images(tmp_path, [f"{study}/image1.png" for study in studies])
    (tmp_path / "labeled_studies.csv").write_text("".join(f"v1/{study}/,1\n" for study in studies))
    with pytest.raises(unidata.DataError, match="labels folders"):
        ImageDataset(tmp_path)


@pytest.mark.parametrize("column", ["patient_id", "Patient ID", "lesion_id", "video_id"])
def test_a_patient_stays_in_one_split(tmp_path, column):
    names = [f"{number}.png" for number in range(24)]
    patients = np.arange(24) // 3
    frame = pd.DataFrame({"image": names, column: patients, "target": np.arange(24) % 2})
    data = ImageDataset(frame, root=write_images(tmp_path, names)).shuffle_split()
    assert not set(patients[data.train_indices]) & set(patients[data.validation_indices])
    assert ImageDataset(frame, root=tmp_path, group_column="").split_groups() is None
    assert ImageDataset(frame, root=tmp_path, label_column=column).split_groups() is None


def test_class_ids_below_each_patient_could_be_the_classes(tmp_path):
    names = [f"{patient}/{label}/1.png" for patient in (8863, 8864, 8865, 8867) for label in (0, 1)]
    with pytest.raises(unidata.DataError, match="either could be the classes"):
        ImageDataset(write_images(tmp_path / "patients", [*names, "copy/8863/0/1.png"]))
    videos = [f"{name}/{video}/1.png" for name in "abc" for video in (1, 2)]
    assert ImageDataset(write_images(tmp_path / "videos", videos)).class_names == ["a", "b", "c"]


def test_a_list_of_labels_that_the_folders_do_not_follow(tmp_path):
    write_images(tmp_path, ["aligned/x_aligned.png", "original/x.png", "original/y.png"])
    (tmp_path / "list_label.txt").write_text("x.png 5\ny.png 5\nx_aligned.png 2\n")
    assert ImageDataset(tmp_path).class_names == ["aligned", "original"]
    (tmp_path / "list_label.txt").write_text("x.png 5\ny.png 4\n")
    with pytest.raises(unidata.DataError, match="give labels that the folders do not"):
        ImageDataset(tmp_path)


def test_a_table_of_labels_among_many_of_folds(tmp_path):
    write_images(tmp_path, ["images/x.png", "images/y.png"])
    (tmp_path / "labels").mkdir()
    for name in ["labels", *(f"train_subset{number}" for number in range(15))]:
        (tmp_path / f"labels/{name}.csv").write_text("Filename,Label\nx.png,1\ny.png,0\n")
    assert ImageDataset(tmp_path).labels.tolist() == [1, 0]


@pytest.mark.parametrize("folder", ["jpg", "car_ims", "train/images", "cars_train/cars_train"])
def test_labels_in_a_format_that_is_not_read_are_an_error(tmp_path, folder):
    write_images(tmp_path, [f"{folder}/1.png", f"{folder}/2.png"])
    (tmp_path / "imagelabels.mat").touch()
    with pytest.raises(unidata.DataError, match="may hold them") as caught:
        ImageDataset(tmp_path)
    options = {"label_column": []} if folder == "train/images" else {}
    assert len(ImageDataset(tmp_path, **options, **caught.value.choices[0])) == 2
    assert ImageDataset(tmp_path, lambda path: path.stem).labels.tolist() == [1, 2]


def test_labels_may_have_further_axes_of_one():
    images = np.zeros((2, 4, 4, 3), np.uint8)
    assert ImageDataset(images, np.arange(2).reshape(2, 1, 1, 1)).labels.tolist() == [0, 1]


@pytest.mark.parametrize("form", ["ill/person{}_virus_{}.png", "ill/patient{:05}/study1/image{}.png"])
def test_a_person_in_the_paths_stays_in_one_split(tmp_path, form):
    names = [form.format(person, shot) for person in range(1, 13) for shot in range(4)]
    write_images(tmp_path, [*names, *(f"well/IM-{number}.png" for number in range(12))])

    def shared(data):
        train, validation = (
            {Path(data.paths[index]).relative_to(tmp_path).parts[1].partition("_")[0] for index in indices}
            for indices in (data.train_indices, data.validation_indices)
        )
        return train & validation

    assert not shared(ImageDataset(tmp_path).shuffle_split())
    assert shared(ImageDataset(tmp_path, group_column="").shuffle_split())


def test_people_who_are_the_classes_are_no_groups(tmp_path):
    write_images(
        tmp_path, [f"{person}/subject{person}_{shot}.png" for person in range(4) for shot in range(4)]
    )
    data = ImageDataset(tmp_path).shuffle_split(stratify=True)
    assert set(data.class_counts("validation").values()) == {1}


def test_dogs_and_cats_whose_classes_are_in_the_names(tmp_path):
    write_images(tmp_path, ["train/cat.0.jpg", "train/cat.1.jpg", "train/dog.0.jpg", "train/dog.1.jpg"])
    write_images(tmp_path, ["test1/1.jpg", "test1/2.jpg"])
    source = {"train": tmp_path / "train", "test": tmp_path / "test1"}
    with pytest.raises(unidata.DataError, match="names begin with 'cat', 'dog'") as doubt:
        ImageDataset(source)
    advice = re.search(r"labels=(lambda.*or None)", str(doubt.value))[1]
    assert named(ImageDataset(source, eval(advice))) == ["cat", "cat", "dog", "dog", None, None]
    assert named(ImageDataset(source, lambda path: None)) == [None] * 6
    with pytest.raises(unidata.DataError, match="a class of its own"):
        ImageDataset(source, lambda path: path.name.partition(".")[0])


def test_numbered_characters_below_each_alphabet_could_be_the_classes(tmp_path):
    folders = ["Greek/character01", "Greek/character02", "Latin/character01"]
    write_images(tmp_path, [f"{folder}/1.png" for folder in folders])
    with pytest.raises(unidata.DataError, match="look like classes too"):
        ImageDataset(tmp_path)
    assert ImageDataset(tmp_path, lambda path: "/".join(path.parts[-3:-1])).class_names == folders


@pytest.mark.parametrize(
    ("form", "labels"),
    [("{patient}/{label}", lambda path: path.parent.name), ("v1/{label}/slides/S-{patient}AB/40X", None)],
)
def test_numbered_folders_beside_the_classes_stay_whole(tmp_path, form, labels):
    folders = [form.format(patient=patient, label=label) for patient in range(8860, 8868) for label in "ab"]
    data = ImageDataset(
        write_images(tmp_path, [f"{own}/{n}.png" for own in folders for n in range(3)]), labels
    )
    data.shuffle_split(0.5, 0.5)
    patients = np.array(
        [re.search(r"886\d", str(path).removeprefix(str(tmp_path)))[0] for path in data.paths]
    )
    train, validation = set(patients[data.train_indices]), set(patients[data.validation_indices])
    assert len(train) == len(validation) == 4 and not train & validation


@pytest.mark.parametrize("form", ["images_00{n}/{label}", "{label}/{n}a", "{label}/{label}20{half}"])
def test_parts_of_a_download_and_a_few_folders_of_a_class_are_no_groups(tmp_path, form):
    names = [
        f"{form.format(n=n, label=label, half=n // 2)}/{n}{m}.png"
        for n in range(4)
        for label in "xy"
        for m in range(2)
    ]
    data = ImageDataset(write_images(tmp_path, names), lambda path: "x" if "x" in path.parts[-3:-1] else "y")
    assert data.group_codes is None


@pytest.mark.parametrize(
    "forms",
    [
        ["{label}/IM-{id:04}-0001-{shot:04}.png"],
        ["{label}/UID_H{id}_{shot}_1_hem.png", "{label}/UID_H{id}_{shot}_100_hem.png"],
        ["{label}/{id:08}_{shot:03}.png"],
        ["{label}/SOB_B_A-14-225{id}AB-40-{shot:03}.png"],
        ["{label}/90016{id}L.png", "{label}/90016{id}R.png"],
        ["{label}/3d8b{id}cce9edc_{shot}.png"],
        ["{label}/{id}_left.png", "{label}/{id}_right.png"],
        ["{label}/img{id}.png", "{label}/img{id}_flipped.png", "{label}/img{id} - Copy.png"],
        ["{label}/scan{id:03}_jpg.rf.{shot}f3a.png"],
    ],
    ids=str,
)
@pytest.mark.parametrize("beside_people", [False, True])
def test_files_whose_names_begin_with_one_id_stay_in_one_split(tmp_path, forms, beside_people):
    id_of = {
        form.format(label="ab"[id % 2], id=id, shot=shot): id
        for id in range(10, 30)
        for shot in range(3)
        for form in forms
    }
    if beside_people:
        id_of |= {f"c/person{id}_{shot}.png": id for id in range(6) for shot in range(2)}
    data = ImageDataset(write_images(tmp_path, list(id_of)))
    ids = [id_of[Path(path).relative_to(tmp_path).as_posix()] for path in data.paths]
    assert len(set(zip(ids, data.group_codes, strict=True))) == len(set(ids)) == len(set(data.group_codes))


def test_ids_that_start_again_in_each_folder_are_told_apart(tmp_path):
    names = [
        f"{label}/{track:05}_{frame:05}.png" for label in "ab" for track in range(4) for frame in range(3)
    ]
    assert np.bincount(ImageDataset(write_images(tmp_path, names)).group_codes).tolist() == [3] * 8


@pytest.mark.parametrize(
    "form",
    [
        "{label}/n0144076{label}_{n}.png",
        "{label}/{n:03}.png",
        "{label}/202{third}-01-{label}-{n}.png",
        "{label}/{third}_{label}_{n}.png",
        "{label}/holiday 10{label} ({n}).png",
    ],
)
def test_classes_counters_and_years_in_names_are_no_groups(tmp_path, form):
    names = [form.format(label=label, n=n, third=n % 3) for label in range(4) for n in range(12)]
    assert ImageDataset(write_images(tmp_path, names)).group_codes is None


def test_lists_of_numbered_images_are_named_with_those_that_have_the_labels(tmp_path):
    write_images(tmp_path, ["images/0034309.png", "images/1025794.png"])
    for split, image in [("train", "0034309"), ("test", "1025794")]:
        (tmp_path / f"images_{split}.txt").write_text(f"{image}\n")
        (tmp_path / f"images_variant_{split}.txt").write_text(f"{image} 707-320\n")
    with pytest.raises(
        unidata.DataError, match=r"lists 'images_variant_test.txt', 'images_variant_train.txt'"
    ):
        ImageDataset(tmp_path)


@pytest.mark.parametrize(
    "names",
    [["train_list.mat", "test_list.mat"], ["meta/splits.json"], ["setid.mat"], ["list_eval_partition.csv"]],
)
def test_splits_in_a_format_that_is_not_read_are_never_dropped_in_silence(tmp_path, names):
    write_images(tmp_path, ["Images/cat/1.png", "Images/dog/2.png"])
    (tmp_path / "meta").mkdir()
    for name in [*names, "test_results.txt"]:
        (tmp_path / name).write_text("{}")
    with pytest.raises(unidata.DataError, match="may hold the splits") as doubt:
        ImageDataset(tmp_path)
    assert ImageDataset(tmp_path, **doubt.value.choices[0]).class_names == ["cat", "dog"]


def test_a_saved_state_may_lie_beside_its_images(tmp_path):
    data = ImageDataset(write_images(tmp_path, ["cat/1.png", "dog/2.png"])).set_split([0], [1])
    data.save_state(tmp_path / "split.json")
    assert ImageDataset(tmp_path).load_state(tmp_path / "split.json").split_sizes == data.split_sizes


def test_a_lone_folder_that_is_named_for_its_images_is_no_class(tmp_path):
    assert (
        ImageDataset(write_images(tmp_path, ["resized_images/1.png", "resized_images/2.png"])).class_names
        == []
    )


def test_labels_that_extend_each_other_may_be_lists_of_tags(tmp_path):
    def opened_with(labels, **options):
        write_images(tmp_path, [f"{number}.png" for number in range(len(labels))])
        frame = pd.DataFrame({"path": [f"{number}.png" for number in range(len(labels))], "label": labels})
        return ImageDataset(frame, root=tmp_path, **options)

    tags = ["clear forest", "clear forest water", "clear forest road", "farm clear forest", "cloudy"]
    with pytest.raises(unidata.DataError, match="label_separator=' '"):
        opened_with(tags)
    assert len(opened_with(tags, label_separator=" ").class_names) == 6
    breeds = ["poodle", "toy poodle", "giant poodle", "fox terrier"]
    assert opened_with(breeds).class_names == sorted(breeds)


def test_names_give_the_splits_if_all_of_them_do(tmp_path):
    write_images(tmp_path, ["glad/train_01.png", "sad/train_02.png", "sad/test_01.png"])
    assert ImageDataset(tmp_path).split_sizes == {"train": 2, "test": 1}
    assert not ImageDataset(tmp_path, split_column="").is_split
    assert not ImageDataset(write_images(tmp_path, ["sad/z_03.png"])).is_split


def test_crops_stay_with_the_image_that_they_were_cut_from(tmp_path):
    forms = ["{}/{:03}.png", "{}/crops/{:03}_01.png", "{}/crops/{:03}_02.png"]
    names = [form.format(label, number) for label in "ab" for number in range(4) for form in forms]
    assert np.bincount(ImageDataset(write_images(tmp_path, names)).group_codes).tolist() == [3] * 8


def test_a_table_with_a_row_for_each_image_is_never_left_out_in_silence(tmp_path):
    write_images(tmp_path, [f"slide_{number % 4}/patch_x_{number}.png" for number in range(20)])
    pd.DataFrame({"x": range(20), "tumor": [0, 1] * 10}).to_csv(tmp_path / "metadata.csv", index=False)
    with pytest.raises(unidata.DataError, match="has a row for each image") as doubt:
        ImageDataset(tmp_path)
    assert len(ImageDataset(tmp_path, **doubt.value.choices[0]).class_names) == 4


def test_initials_above_the_classes_are_no_classes(tmp_path):
    write_images(tmp_path, ["a/abbey/1.png", "a/alley/2.png", "c/church/indoor/3.png"])
    with pytest.raises(unidata.DataError, match="are the initials"):
        ImageDataset(tmp_path)


def test_the_advice_for_initials_keeps_equal_lowest_folders_apart(tmp_path):
    write_images(tmp_path, ["a/arena/outdoor/1.png", "b/beach/2.png", "c/church/outdoor/3.png"])
    with pytest.raises(unidata.DataError) as caught:
        ImageDataset(tmp_path)
    advised = eval(str(caught.value).partition("labels=")[2].removesuffix("."))
    assert named(ImageDataset(tmp_path, advised)) == ["a/arena/outdoor", "b/beach", "c/church/outdoor"]


def test_kinds_within_the_classes_could_be_the_classes(tmp_path):
    write_images(tmp_path / "a", ["fruit/raw/apple/1.png", "fruit/pear/2.png", "greens/raw/leek/3.png"])
    with pytest.raises(unidata.DataError, match="hold named folders such as 'apple'"):
        ImageDataset(tmp_path / "a")
    write_images(tmp_path / "b", ["cat/web/1.png", "cat/phone/2.png", "dog/web/3.png"])
    assert named(ImageDataset(tmp_path / "b")) == ["cat", "cat", "dog"]


def test_a_folder_of_validation_is_no_class(tmp_path):
    write_images(tmp_path, ["data_256/cat/1.png", "val_256/2.png", "test_256/3.png"])
    with pytest.raises(unidata.DataError, match="images in no split: 'data_256'"):
        ImageDataset(tmp_path)


def test_a_train_split_without_labels_must_be_meant(tmp_path):
    write_images(tmp_path, ["one/1.png", "other/2.png"])
    source = {"train": tmp_path / "one", "test": tmp_path / "other"}
    with pytest.raises(unidata.DataError, match="have no labels") as caught:
        ImageDataset(source)
    assert ImageDataset(source, **caught.value.choices[0]).labels.tolist() == [-1, -1]


@pytest.mark.parametrize("line", ["/a/{}.png", "{}.png"])
def test_a_list_finds_its_images_further_down(tmp_path, line):
    write_images(tmp_path, ["data/a/x.png", "data/a/y.png"])
    (tmp_path / "list.txt").write_text(f"{line.format('y')} 0\n{line.format('x')} 1\n")
    data = ImageDataset(tmp_path / "list.txt", root=tmp_path / "data")
    assert [path[-5:] for path in data.paths] == ["y.png", "x.png"]


def test_a_lone_folder_is_in_doubt_if_the_names_give_classes(tmp_path):
    write_images(tmp_path, [f"coil/obj{thing}__{angle}.png" for thing in (1, 2) for angle in (0, 5)])
    with pytest.raises(unidata.DataError, match=r"begin with 'obj1', 'obj2'.*rpartition\('__'\)") as caught:
        ImageDataset(tmp_path)
    assert ImageDataset(tmp_path, **caught.value.choices[0]).class_names == ["coil"]


def test_a_source_s_class_number_in_some_names_is_no_group(tmp_path):
    names = [
        f"{kind}/{code}_{n:04}.png"
        for kind, code in zip("abc", (156, 253, 105), strict=True)
        for n in range(3)
    ]
    names += [f"{kind}/{kind}pic_{n:03}.png" for kind in "abc" for n in range(12)]
    assert "groups" not in ImageDataset(write_images(tmp_path, names)).info["inferred"]


def test_split_folders_beside_other_flat_folders_are_no_classes(tmp_path):
    write_images(tmp_path, ["box_train/1.png", "box_test/2.png", "query/3.png"])
    with pytest.raises(unidata.DataError, match="images in no split: 'query'"):
        ImageDataset(tmp_path)


def test_a_text_file_with_a_header_and_spaces_is_a_table(tmp_path):
    write_images(tmp_path, ["x/a.png", "x/b.png"])
    (tmp_path / "list.txt").write_text("image_id class_id path\n1 1 x/a.png\n2 0 x/b.png\n")
    assert ImageDataset(tmp_path / "list.txt").labels.tolist() == [1, 0]


@pytest.mark.parametrize("form", ["disk{disk}/{n}.png", "{split}/disk{disk}/{n}.png"])
@pytest.mark.parametrize("agrees", [True, False])
def test_the_labels_in_split_lists_must_be_those_of_the_folders(tmp_path, form, agrees):
    for split, numbers in {"train": range(8), "test": range(8, 16)}.items():
        names = [form.format(split=split, disk="ab"[n % 2], n=n) for n in numbers]
        write_images(tmp_path, names)
        labels = [n % 2 if agrees else n % 3 for n in numbers]
        (tmp_path / f"{split}.txt").write_text("".join(map("{} {}\n".format, names, labels)))
    if agrees:
        assert ImageDataset(tmp_path).split_sizes == {"train": 8, "test": 8}
    else:
        with pytest.raises(unidata.DataError, match="give labels that the folders do not"):
            ImageDataset(tmp_path)


def test_folders_that_only_test_has_are_in_doubt_unless_all_splits_differ(tmp_path):
    train = ["train/cat/1.png", "train/dog/2.png"]
    for number, others in enumerate(
        [["val/cat/3.png", "test/x/4.png"], ["test/trunk01/3.png", "test/trunk02/4.png"]]
    ):
        with pytest.raises(unidata.DataError, match="of test are no classes of train"):
            ImageDataset(write_images(tmp_path / str(number), [*train, *others]))
    few_shot = write_images(tmp_path / "few", [*train, "val/ant/3.png", "test/bee/4.png", "test/elk/5.png"])
    assert len(ImageDataset(few_shot).class_names) == 5


def test_the_name_of_a_whole_source_is_no_group(tmp_path):
    names = [f"{kind}/cifar10-train-{kind}{n}.png" for kind in "ab" for n in range(12)]
    names += [f"{kind}/{kind}{100 + n // 2}_{n}.png" for kind in "ab" for n in range(42)]
    data = ImageDataset(write_images(tmp_path, names))
    assert data.info["inferred"]["groups"].startswith("42 ids")


def test_the_one_folder_of_a_download_with_a_readme_is_no_class(tmp_path):
    write_images(tmp_path, ["faces/KA.AN1.png", "faces/KA.HA2.png"])
    (tmp_path / "README_FIRST.txt").write_text("Cite us.")
    assert ImageDataset(tmp_path).class_names == []


def test_a_list_of_labels_is_held_against_the_classes_and_not_the_lowest_folders(tmp_path):
    names = [f"images/{n % 2}/{n}/{n},x.png" for n in range(12)]
    write_images(tmp_path, names)
    (tmp_path / "clean_label.txt").write_text("".join(f"{name} {n % 3}\n" for n, name in enumerate(names)))
    with pytest.raises(unidata.DataError, match="give labels that the folders do not"):
        ImageDataset(tmp_path)


def test_a_lone_folder_is_in_doubt_if_a_field_of_the_names_recurs(tmp_path):
    write_images(tmp_path, [f"UTKFace/{20 + n % 3}_{n % 2}_2017{n}.jpg.chip.png" for n in range(8)])
    with pytest.raises(unidata.DataError, match="names hold the labels"):
        ImageDataset(tmp_path)


def test_an_id_after_the_class_joins_files_of_several_classes(tmp_path):
    names = [
        f"{ship}__201707{day:02}_{ship}{n}.png" for ship in (0, 1) for day in range(1, 9) for n in range(3)
    ]
    data = ImageDataset(write_images(tmp_path, names), lambda path: path.name[0]).shuffle_split()
    train, validation = (
        {data.paths[index][-15:-7] for index in data.indices(s)} for s in ("train", "validation")
    )
    assert validation and train.isdisjoint(validation) and len(train | validation) == 8


def test_lowest_folders_that_recur_far_down_could_be_the_classes(tmp_path):
    days = ["sunny/2012-09-12", "sunny/2012-09-13", "rainy/2012-10-26"]
    write_images(tmp_path, [f"{day}/{state}/1.png" for day in days for state in ("empty", "occupied")])
    with pytest.raises(unidata.DataError, match="hold named folders such as 'empty', 'occupied'"):
        ImageDataset(tmp_path)


def test_a_label_that_ends_as_a_heading_does_is_no_header(tmp_path):
    write_images(tmp_path, ["x.png", "y.png"])
    (tmp_path / "list.txt").write_text("x,footpath\ny,profile\n")
    assert named(ImageDataset(tmp_path / "list.txt")) == ["footpath", "profile"]
    (tmp_path / "table.txt").write_text("id\timage_path\tspecies\n1\tx.png\tfir\n2\ty.png\toak\n")
    assert named(ImageDataset(tmp_path / "table.txt")) == ["fir", "oak"]
