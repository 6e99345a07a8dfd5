"""Labels that lie in files beside the images, and published layouts."""

import json
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unidata
from helpers import write_images
from unidata import DataError, ImageDataset
from unidata_images.opening.layouts import LAYOUTS


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def contents(data, root):
    """{path from root: (split, class)}"""
    split_of = {index: split for split in data.split_sizes for index in data.indices(split).tolist()}
    names = [*data.class_names, None]
    return {
        Path(path).relative_to(root).as_posix(): (split_of.get(index), names[data.labels[index]])
        for index, path in enumerate(data.paths)
    }


def choices(source, match, **options):
    with pytest.raises(DataError, match=match) as error:
        ImageDataset(source, **options)
    return error.value.choices


# Published layouts. Each miniature returns what it should open as.

WNIDS = ["n01", "n02", "n03"]


def tiny_imagenet(root):
    truth = {f"train/{name}/images/{name}_0.JPEG": ("train", name) for name in WNIDS}
    truth |= {f"val/images/val_{n}.JPEG": ("validation", WNIDS[-n % 3]) for n in range(4)}
    write(
        root / "val/val_annotations.txt", *(f"val_{n}.JPEG\t{WNIDS[-n % 3]}\t0\t3\t20\t31" for n in range(4))
    )
    write(root / "train/n01/n01_boxes.txt", "n01_0.JPEG\t0\t1\t20\t30")
    write(root / "wnids.txt", *WNIDS)
    return truth | {"test/images/test_0.JPEG": ("test", None)}


def imagenet_from_kaggle(root):
    data = "ILSVRC/Data/CLS-LOC"
    truth = {f"{data}/train/{name}/{name}_1.JPEG": ("train", name) for name in WNIDS}
    truth |= {f"{data}/val/ILSVRC2012_val_0{n}.JPEG": ("validation", WNIDS[2 - n]) for n in range(3)}
    rows = [f"ILSVRC2012_val_0{n},{WNIDS[2 - n]} 1 2 3 4 {WNIDS[2 - n]} 5 6 7 8 " for n in (1, 0, 2)]
    write(root / "LOC_val_solution.csv", "ImageId,PredictionString", *rows)
    write(root / "ILSVRC/Annotations/CLS-LOC/val/ILSVRC2012_val_00.xml", "<annotation/>")
    return truth | {f"{data}/test/ILSVRC2012_test_01.JPEG": ("test", None)}


def cub(root):
    names = [f"{bird}/{bird[4:]}_{n}.jpg" for bird in ("001.Albatross", "002.Auklet") for n in range(2)]
    write(root / "images.txt", *(f"{number} {name}" for number, name in enumerate(names, 1)))
    write(root / "image_class_labels.txt", "1 1", "2 1", "3 2", "4 2")
    write(root / "train_test_split.txt", "1 0", "2 1", "3 1", "4 0")
    splits = ["test", "train", "train", "test"]
    return {f"images/{name}": (split, name.split("/")[0]) for name, split in zip(names, splits, strict=True)}


def nabirds(root):
    write(root / "images.txt", "0a-1f 0295/0a1f.jpg", "0b-2e 0296/0b2e.jpg")
    write(root / "image_class_labels.txt", "0a-1f 295", "0b-2e 296")
    write(root / "train_test_split.txt", "0b-2e 0", "0a-1f 1")
    write(root / "hierarchy.txt", "295 1", "296 1")
    return {"images/0295/0a1f.jpg": ("train", "0295"), "images/0296/0b2e.jpg": ("test", "0296")}


def gtsrb(root):
    signs = "Final_Training/Images"
    write(root / signs / "00000/GT-00000.csv", "Filename;Width;ClassId", "00000_00000.ppm;29;0")
    write(root / "GT-final_test.csv", "Filename;Width;ClassId", "00000.ppm;53;1", "00001.ppm;42;0")
    truth = {f"{signs}/{name}/00000_00000.ppm": ("train", name) for name in ("00000", "00001")}
    return truth | {f"Final_Test/Images/0000{n}.ppm": ("test", f"0000{1 - n}") for n in (0, 1)}


MINIATURES = {
    "GTSRB": gtsrb,
    "Tiny ImageNet": tiny_imagenet,
    "ImageNet, as Kaggle has it": imagenet_from_kaggle,
    "CUB-200-2011": cub,
    "NABirds": nabirds,
}


@pytest.mark.parametrize("wrapper", ["", "download/unpacked"])
@pytest.mark.parametrize("name", sorted({layout.name for layout in LAYOUTS}))
def test_a_published_layout(tmp_path, name, wrapper):
    root = tmp_path / wrapper
    truth = MINIATURES[name](root)
    write_images(root, truth)
    data = ImageDataset(tmp_path)
    assert contents(data, root) == truth and data.info["inferred"]["layout"] == name


def test_a_published_layout_that_is_not_as_published_is_refused(tmp_path):
    truth = tiny_imagenet(tmp_path)
    write_images(tmp_path, [*truth, "copy/train/n01/1.JPEG", "val/images/new.JPEG"])
    (without_copy,) = choices(tmp_path, "outside its folders: 'copy'")
    (without_both,) = choices(tmp_path, r"val_annotations\.txt does not name", **without_copy)
    assert contents(ImageDataset(tmp_path, **without_both), tmp_path) == truth
    write(tmp_path / "val/val_annotations.txt", "val_0.JPEG")
    choices(tmp_path, "line 1 is not as in Tiny ImageNet", **without_both)


# Tables beside the images


@pytest.mark.parametrize("file", ["metadata.csv", "metadata.jsonl"])
@pytest.mark.parametrize("at_root", [False, True])
def test_the_imagefolder_of_hugging_face(tmp_path, file, at_root):
    truth = {
        f"{split}/{n}.png": (split, "abc"[n + shift])
        for split, shift in [("train", 0), ("test", 1)]
        for n in (0, 1)
    }
    write_images(tmp_path, truth)
    for folder in [""] if at_root else ["train/", "test/"]:
        own = {
            path.removeprefix(folder): label for path, (_, label) in truth.items() if path.startswith(folder)
        }
        rows = [{"file_name": path, "text": f"a photo {path}", "label": label} for path, label in own.items()]
        text = pd.DataFrame(rows).to_csv(index=False) if "csv" in file else "\n".join(map(json.dumps, rows))
        write(tmp_path / folder / file, text.strip())
    data = ImageDataset(tmp_path)
    assert contents(data, tmp_path) == truth and data.info["left out"]["unused columns"]["examples"] == [
        "text"
    ]


def kaggle(root, folder="{}_images", header="id,breed"):
    """The ids start again in test, and the sample submission has a made-up label for each."""
    train, test = folder.format("train"), folder.format("test")
    truth = {f"{train}/{n:04}.jpg": ("train", "ab"[n % 2]) for n in range(4)}
    truth |= {f"{test}/{n:04}.jpg": ("test", None) for n in range(2)}
    write_images(root, truth)
    write(root / "train.csv", header, *(f"{n:04},{'ab'[n % 2]}" for n in range(4)))
    write(root / "sample_submission.csv", header, "0000,b", "0001,b")
    return truth


@pytest.mark.parametrize("folder", ["{}", "{}_images", "{0}/{0}", "images/{}", "{}-jpg", "{}_v2"])
def test_a_competition_opens_from_its_folder_and_from_its_table(tmp_path, folder):
    truth = kaggle(tmp_path, folder)
    assert contents(ImageDataset(tmp_path), tmp_path) == truth
    alone = unidata.load_dataset(tmp_path / "train.csv")
    assert contents(alone, tmp_path) == {path: (None, label) for path, (_, label) in truth.items() if label}
    assert alone.info["inferred"]["label column"] == "breed"


def test_a_test_table_does_not_get_labels_from_another_column(tmp_path):
    truth = kaggle(tmp_path)
    write(tmp_path / "test.csv", "id,sex", "0000,f", "0001,m")
    assert contents(ImageDataset(tmp_path), tmp_path) == truth
    by_split = {"test": tmp_path / "test.csv", "train": tmp_path / "train.csv"}
    assert contents(ImageDataset(by_split), tmp_path) == truth


def test_class_ids_that_name_files_too_are_not_the_paths(tmp_path):
    write_images(tmp_path, [f"train/{n}.png" for n in range(4)])
    write(tmp_path / "train.csv", "digit,id", "1,0", "0,1", "1,2", "2,3")
    assert ImageDataset(tmp_path / "train.csv").labels.tolist() == [1, 0, 1, 2]


def test_several_columns_that_could_be_labels_are_a_doubt(tmp_path):
    write_images(tmp_path, ["images/1.png", "images/2.png"])
    write(tmp_path / "train.csv", "image_id,width,healthy,rust", "1,16,1,0", "2,16,0,1")
    found = [
        ImageDataset(tmp_path, **options).labels.tolist() for options in choices(tmp_path, "label_column=")
    ]
    assert found == [[[1, 0], [0, 1]], [1, 0], [0, 1], [-1, -1]]


def test_several_columns_or_folders_that_could_hold_the_images_are_a_doubt(tmp_path):
    write_images(tmp_path, ["images_64/1.png", "images_64/2.png", "images_512/1.png", "images_512/2.png"])
    file = write(tmp_path / "labels.csv", "id,label", "1,a", "2,b")
    found = [ImageDataset(file, **options).dataset_dir.name for options in choices(file, "root=")]
    assert found == ["images_512", "images_64"]
    found = [ImageDataset(tmp_path, **options).dataset_dir.name for options in choices(tmp_path, "exclude=")]
    assert found == ["images_512", "images_64"]
    write(file, "small,large,label", "images_64/1.png,images_512/1.png,a")
    assert choices(file, "several columns") == [{"path_column": "small"}, {"path_column": "large"}]


def test_numbered_parts_are_no_classes(tmp_path):
    write_images(tmp_path, ["HAM_images_part_1/a.jpg", "HAM_images_part_1/b.jpg", "HAM_images_part_2/c.jpg"])
    choices(tmp_path, "parts of a download")
    write(tmp_path / "HAM_metadata.csv", "lesion_id,image_id,dx", "x,a,nv", "y,b,mel", "y,c,nv")
    assert {"label_column": "dx"} in choices(tmp_path, "no column 'label'")
    assert ImageDataset(tmp_path, label_column="dx").class_counts() == {"mel": 1, "nv": 2}


@pytest.mark.parametrize(
    ("name", "cell"), [("patient_id", "p{half}"), ("PatientID", "{half}"), ("remark", "no. {n}")]
)
def test_ids_and_free_text_are_not_taken_for_labels(tmp_path, name, cell):
    write_images(tmp_path, [f"{n}.png" for n in range(20)])
    write(
        tmp_path / "m.csv", f"file,{name}", *(f"{n}.png,{cell.format(n=n, half=n // 10)}" for n in range(20))
    )
    assert choices(tmp_path / "m.csv", "no column 'label'") == [{"label_column": name}, {"label_column": []}]


def test_a_column_of_splits_is_known_by_its_cells(tmp_path):
    write(
        write_images(tmp_path, ["1.png", "2.png"]) / "m.csv",
        "file,set,bird",
        "1.png,train,a",
        "2.png,valid,a",
    )
    assert contents(ImageDataset(tmp_path), tmp_path) == {
        "1.png": ("train", "a"),
        "2.png": ("validation", "a"),
    }


def test_a_table_of_which_most_images_are_missing_is_an_error(tmp_path):
    write(write_images(tmp_path, ["train/a1.png"]) / "train.csv", "id,label", "a1,x", "a2,y", "a3,x")
    with pytest.raises(FileNotFoundError, match="line 3 names 'a2'"):
        ImageDataset(tmp_path)


def test_class_folders_beside_a_table(tmp_path):
    write_images(tmp_path, ["cat/1.png", "cat/2.png", "dog/3.png"])
    write(tmp_path / "info.csv", "file,target", "1.png,7", "2.png,7", "3.png,4")
    assert ImageDataset(tmp_path).class_names == ["cat", "dog"]
    write(tmp_path / "info.csv", "file,pose", "1.png,up", "2.png,down", "3.png,up")
    found = [ImageDataset(tmp_path, **options).class_names for options in choices(tmp_path, "differ")]
    assert found == [["cat", "dog"], ["down", "up"]]


def test_a_table_for_the_one_split_that_has_no_class_folders(tmp_path):
    truth = {
        "train/a/1.png": ("train", "a"),
        "train/b/2.png": ("train", "b"),
        "val/3.png": ("validation", "b"),
    }
    write(write_images(tmp_path, truth) / "val.csv", "file,label", "3.png,b")
    assert contents(ImageDataset(tmp_path), tmp_path) == truth


def test_images_that_no_table_names_or_that_two_name(tmp_path):
    truth = kaggle(tmp_path)
    write_images(tmp_path, ["extra/9.jpg", "train_images/9999.jpg"])
    (options,) = choices(tmp_path, "does not name: 'extra', 'train_images/9999.jpg'")
    assert contents(ImageDataset(tmp_path, **options), tmp_path) == truth
    write(tmp_path / "train_folds.csv", (tmp_path / "train.csv").read_text().strip())
    for way_out in choices(tmp_path, "both name", **options):
        assert contents(ImageDataset(tmp_path, **way_out), tmp_path) == truth


def test_a_table_of_boxes_gives_no_labels(tmp_path):
    write(
        write_images(tmp_path, ["a.png"]) / "_annotations.csv",
        "filename,class,xmin",
        "a.png,cat,0",
        "a.png,dog,5",
    )
    (options,) = choices(tmp_path, "different labels in several rows")
    assert ImageDataset(tmp_path, **options).class_names == []


def test_the_rows_of_excluded_images_are_left_out(tmp_path):
    truth = kaggle(tmp_path)
    del truth["train_images/0001.jpg"]
    assert contents(ImageDataset(tmp_path, exclude="train_images/0001.jpg"), tmp_path) == truth


@pytest.mark.parametrize("name", ["m.csv.gz", "m.jsonl", "m.xlsx", "m.feather", "m.parquet", "m.pkl"])
def test_a_manifest_in_any_format(tmp_path, name):
    frame = pd.DataFrame({"path": ["2.png", "1.png"], "label": ["b", "a"]})
    writers = {
        "gz": lambda path: frame.to_csv(path, index=False),
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "xlsx": lambda path: frame.to_excel(path, index=False),
        "feather": frame.to_feather,
        "parquet": frame.to_parquet,
        "pkl": frame.to_pickle,
    }
    writers[name.rpartition(".")[2]](write_images(tmp_path, frame.path) / name)
    assert contents(ImageDataset(tmp_path / name), tmp_path) == {"2.png": (None, "b"), "1.png": (None, "a")}


@pytest.mark.parametrize(
    ("name", "text"), [("m.csv", "1.png,été\n2.png,thé\n"), ("m.txt", "1.png été\n2.png thé\n")]
)
def test_an_encoding_and_no_header(tmp_path, name, text):
    (write_images(tmp_path, ["1.png", "2.png"]) / name).write_bytes(text.encode("cp1252"))
    assert {"encoding": "cp1252"} in choices(tmp_path / name, "encoding=")
    assert ImageDataset(tmp_path / name, encoding="cp1252").class_names == ["thé", "été"]


def test_a_first_row_of_words_that_names_an_image_is_not_lost(tmp_path):
    file = write(
        write_images(tmp_path, ["ab.png", "cd.png", "ef.png"]) / "m.csv", "ab,cat", "cd,dog", "ef,dog"
    )
    as_data, _ = choices(file, "names an image too")
    assert ImageDataset(file, **as_data).class_counts() == {"cat": 1, "dog": 2}


def test_image_bytes_are_no_paths():
    with pytest.raises(DataError, match="holds bytes values") as error:
        ImageDataset(pd.DataFrame({"image": [b"\xff" * 50_000], "label": [1]}), path_column="image")
    assert len(str(error.value)) < 500


@pytest.mark.parametrize(("on_disk", "written"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_that_are_composed_in_another_way(tmp_path, on_disk, written):
    write_images(tmp_path, [unicodedata.normalize(on_disk, "été/thé.png")])
    file = write(tmp_path / "m.csv", "path,label", unicodedata.normalize(written, "été/thé.png,a"))
    assert ImageDataset(file).get_batch().labels.tolist() == [0]


# Folders


def test_a_zip_with_backslashes_has_classes(tmp_path):
    image = (write_images(tmp_path, ["1.png"]) / "1.png").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("pets\\cat\\", b"")
        for name in ("pets\\cat\\1.png", "pets\\dog\\1.png"):
            archive.writestr(name, image)
    data = ImageDataset(tmp_path / "a.zip")
    assert data.class_names == ["cat", "dog"] and data.get_batch().labels.tolist() == [0, 1]


@pytest.mark.parametrize("name", ["0.HEIC", "0.npy"])
def test_a_class_of_files_that_are_not_read_does_not_shift_the_ids(tmp_path, name):
    write(write_images(tmp_path, ["a/0.png", "c/0.png"]) / "b" / name, "?")
    write(tmp_path / "docs/README.md", "Notes")
    assert choices(tmp_path, "would shift") == [{"exclude": ["b"]}]
    choices(tmp_path, "would shift", exclude=f"*{name[1:]}")
    assert ImageDataset(tmp_path, exclude="b", classes="abc").labels.tolist() == [0, 2]


def test_images_in_another_format_are_left_out_only_on_request(tmp_path):
    write(write_images(tmp_path, ["a/0.png", "b/0.png"]) / "a/1.HEIC", "?")
    (options,) = choices(tmp_path, "a format that is not read")
    assert ImageDataset(tmp_path, **options).info["left out"]["files in exclude="]["examples"] == ["a/1.HEIC"]


def test_images_to_predict_beside_the_splits(tmp_path):
    truth = {
        f"seg_{split}/seg_{split}/{name}/1.png": (split, name) for split in ("train", "test") for name in "ab"
    }
    write_images(tmp_path, [*truth, "seg_pred/seg_pred/1.png"])
    (options,) = choices(tmp_path, "in no split")
    assert contents(ImageDataset(tmp_path, **options), tmp_path) == truth
    by_split = {split: tmp_path / f"seg_{split}" for split in ("train", "test")}
    assert contents(ImageDataset(by_split), tmp_path) == truth
    assert ImageDataset(tmp_path / "seg_pred").class_names == []


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["train/train/1.png", "val/train/2.png"], ["train", "train"]),
        (["train/car/1.png", "train/test/2.png", "test/test/3.png"], ["test", "car", "test"]),
        (["train/train/1.png", "test/test/2.png"], [None, None]),
    ],
)
def test_a_repeated_folder_is_a_class_if_another_split_has_that_class(tmp_path, names, classes):
    options = {} if any(classes) else {"label_column": []}
    found = contents(ImageDataset(write_images(tmp_path, names), **options), tmp_path)
    assert [label for _, label in found.values()] == classes


@pytest.mark.parametrize(
    "options",
    [
        {"label_column": "y"},
        {"header": False},
        {"root": "."},
        {"label_separator": ";"},
        {"key": "a"},
        {"max_skipped": 1},
    ],
)
def test_an_option_that_does_not_apply_is_an_error(tmp_path, options):
    for source in (write_images(tmp_path, ["a/1.png"]), [(tmp_path / "a/1.png", 0)]):
        with pytest.raises(ValueError, match=f"{next(iter(options))}="):
            ImageDataset(source, **options).get_batch()


def test_an_exclusion_that_leaves_out_nothing_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="'b', which leaves out nothing"):
        ImageDataset(write_images(tmp_path, ["a/1.png", "bb/1.png"]), exclude=["b"])


def test_a_folder_without_tables_loads_no_table_reader(tmp_path):
    write(write_images(tmp_path, ["a/1.png"]) / "README.txt", "Notes")
    code = (
        f"import sys, unidata; unidata.ImageDataset({str(tmp_path)!r}); assert 'pyarrow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_paths_may_begin_with_the_name_of_the_download(tmp_path):
    paths = [f"train/patient{number}/view.jpg" for number in range(4)]
    write_images(tmp_path, paths)
    rows = [f"Scans-v1/{path},{30 + number},{number % 2}" for number, path in enumerate(paths)]
    write(tmp_path / "train.csv", "Path,Age,Edema", *rows)
    assert {"label_column": "Edema"} in choices(tmp_path, "differ from the labels in train.csv")
    assert ImageDataset(tmp_path, label_column="Edema").labels.tolist() == [0, 1, 0, 1]
    write(tmp_path / "train.csv", "Path,Edema", "elsewhere/a.jpg,1")
    assert choices(tmp_path, "none of them is in") == [{"exclude": ["train.csv"]}]


def test_splits_and_masks_inside_class_folders(tmp_path):
    paths = [f"{name}/{split}/0.png" for name in ("cat", "dog") for split in ("train", "test")]
    data = ImageDataset(write_images(tmp_path / "a", paths))
    assert contents(data, tmp_path / "a") == {path: tuple(path.split("/")[1::-1]) for path in paths}
    write_images(tmp_path / "b", [path.replace("0.png", "good/0.png") for path in paths])
    assert choices(tmp_path / "b", "look like datasets") == []
    write_images(tmp_path / "c", [f"{name}/{kind}/0.png" for name in "xy" for kind in ("images", "masks")])
    (choice,) = choices(tmp_path / "c", "look like masks")
    assert set(contents(ImageDataset(tmp_path / "c", **choice), tmp_path / "c")) == {
        "x/images/0.png",
        "y/images/0.png",
    }


def test_a_numbered_folder_and_that_number_in_a_table_are_one_class(tmp_path):
    write_images(tmp_path, ["train/00000/a.png", "train/00012/b.png", "test/c.png"])
    table = write(tmp_path / "test/labels.csv", "Filename,ClassId", "c.png,12")
    data = ImageDataset({"train": tmp_path / "train", "test": table})
    assert data.class_names == ["00000", "00012"] and data.labels.tolist() == [0, 1, 1]


def test_a_list_of_ids_with_several_fields(tmp_path):
    write_images(tmp_path / "images", ["Pug_1.jpg", "Bengal_7.jpg"])
    file = write(tmp_path / "trainval.txt", "Pug_1 2 2 1", "Bengal_7 1 1 1")
    assert ImageDataset(file, root=tmp_path / "images", label_column="1").labels.tolist() == [2, 1]


def test_lists_beside_class_folders_give_the_split(tmp_path):
    write_images(tmp_path, [f"images/{name}/{number}.jpg" for name in ("pie", "soup") for number in (1, 2)])
    lists = {
        split: write(tmp_path / f"meta/{split}.txt", f"pie/{number}", f"soup/{number}")
        for split, number in (("train", 1), ("test", 2))
    }
    data = ImageDataset(tmp_path)
    assert contents(data, tmp_path)["images/soup/2.jpg"] == ("test", "soup") and not data.info["left out"]
    assert choices(lists, "path.parent.name", root=tmp_path / "images") == [{"label_column": []}]
    write(lists["test"], "pie/2")
    (choice,) = choices(tmp_path, "has the lists")
    assert not ImageDataset(tmp_path, **choice).is_split


def test_attributes_of_minus_one_and_one(tmp_path):
    write_images(tmp_path, ["img/1.jpg", "img/2.jpg"])
    file = write(tmp_path / "list_attr.txt", "2", "Young Bald", "1.jpg  1 -1", "2.jpg -1  1")
    assert choices(tmp_path, "has the lists") == [{"exclude": ["list_attr.txt"]}]
    data = ImageDataset(file, root=tmp_path / "img")
    assert data.class_names == ["Young", "Bald"] and data.labels.tolist() == [[1, 0], [0, 1]]
    assert ImageDataset(file, root=tmp_path / "img", label_column="2").labels.tolist() == [0, 1]


def test_a_table_of_boxes_beside_the_labels_is_left_out(tmp_path):
    write_images(tmp_path, ["images/1.png", "images/2.png"])
    write(tmp_path / "Entries.csv", "Image,Findings,Age", "1.png,a,30", "2.png,b,31")
    write(tmp_path / "Boxes.csv", "Image,Finding,x", "1.png,a,7")
    assert ImageDataset(tmp_path, label_column="Findings").labels.tolist() == [0, 1]


def test_a_table_that_agrees_with_the_folders_still_gives_its_groups(tmp_path):
    rows = [(f"p{number % 4}", f"c{number // 12}", f"{number}.png") for number in range(24)]
    write_images(tmp_path, [f"{name}/{file}" for _, name, file in rows])
    pd.DataFrame(rows, columns=["subject", "classname", "img"]).to_csv(tmp_path / "drivers.csv", index=False)
    data = ImageDataset(tmp_path).shuffle_split()

    def drivers(indices):
        return {int(data.paths[index].rpartition("/")[2].removesuffix(".png")) % 4 for index in indices}

    assert data.class_names == ["c0", "c1"]
    assert drivers(data.train_indices).isdisjoint(drivers(data.validation_indices))


def test_tables_that_agree_with_the_folders_still_give_their_splits(tmp_path):
    paths = [f"{name}/{number}.png" for number in range(6) for name in "ab"]
    write_images(tmp_path, paths)
    for split, own in {"train": paths[:8], "test": paths[8:]}.items():
        rows = {"Filename": own, "Label": [int(path[0] == "b") for path in own]}
        pd.DataFrame(rows).to_csv(tmp_path / f"{split}.csv")
    data = ImageDataset(tmp_path)
    assert data.class_names == ["a", "b"]
    assert sorted(data.paths.relative(data.test_indices)) == sorted(paths[8:])


def test_a_faulty_table_beside_images_without_labels_is_an_error(tmp_path):
    write(
        write_images(tmp_path, ["images/1.jpg", "images/2.jpg"]) / "styles.csv", "id,kind\n1,a\n2,b\n3,c,d\n"
    )
    with pytest.raises(unidata.DataError, match="line 4 has 3 cells") as caught:
        ImageDataset(tmp_path)
    assert len(ImageDataset(tmp_path, **caught.value.choices[-1])) == 2


def test_lists_give_the_split_also_beside_given_labels(tmp_path):
    write_images(tmp_path, [f"JPEGImages/{name}_{number}.jpg" for name in "ab" for number in range(3)])
    (tmp_path / "ImageSplits").mkdir()
    for split, numbers in {"train": "01", "test": "2"}.items():
        for prefix, names in {"": "ab", "a_": "a", "b_": "b"}.items():
            lines = [f"{name}_{number}.jpg\n" for name in names for number in numbers]
            write(tmp_path / f"ImageSplits/{prefix}{split}.txt", "".join(lines))
    assert ImageDataset(tmp_path, lambda path: path.name[0]).test_indices.tolist() == [2, 5]


def test_a_table_of_pixels_is_named_for_what_it_is(tmp_path):
    write(write_images(tmp_path, ["figure.png"]) / "signs.csv", "label,pixel1,pixel2\n3,0,255\n4,9,9\n")
    for source in (tmp_path, tmp_path / "signs.csv"):
        with pytest.raises(DataError, match="holds pixels"):
            ImageDataset(source)


def action_of(path):
    return path.stem.rpartition("_")[0]


def actions(root, count):
    """Images as Stanford 40 has them. Returns {name: split}."""
    split_of = {
        f"act{action}_{number}.jpg": split
        for action in range(count)
        for number, split in enumerate(["train", "test", "train"])
    }
    write_images(root / "JPEGImages", list(split_of))
    return split_of


def names_of(split_of, split, start=""):
    return [name for name, own in split_of.items() if own == split and name.startswith(start)]


def splits_by_name(data, root):
    return {Path(path).name: split for path, (split, _) in contents(data, root).items()}


@pytest.mark.parametrize("count", [3, 45])
def test_any_number_of_lists_by_class_do_not_hide_the_split(tmp_path, count):
    split_of = actions(tmp_path, count)
    for split in ("train", "test"):
        for action in range(count):
            write(tmp_path / f"Splits/act{action}_{split}.txt", *names_of(split_of, split, f"act{action}_"))
    choices(tmp_path, "has the lists", labels=action_of)
    for split in ("train", "test"):
        write(tmp_path / f"Splits/{split}.txt", *names_of(split_of, split))
    assert splits_by_name(ImageDataset(tmp_path, labels=action_of), tmp_path) == split_of
    choices(tmp_path, "has the lists 'Splits/test.txt', 'Splits/train.txt'")


def test_a_text_file_for_each_image_is_no_list_and_hides_none(tmp_path):
    names = [f"train_{number}.jpg" for number in range(45)]
    write_images(tmp_path, names)
    for name in names:
        write((tmp_path / name).with_suffix(".txt"), f"{name} 3 4 20 20")
    assert not ImageDataset(tmp_path, labels=action_of).is_split
    write(tmp_path / "train.txt", *names[:40])
    write(tmp_path / "val.txt", *names[40:])
    data = ImageDataset(tmp_path, labels=action_of)
    assert names_of(splits_by_name(data, tmp_path), "validation") == names[40:]


def test_tables_give_the_split_although_the_labels_are_given(tmp_path):
    split_of = actions(tmp_path, 3)
    write(tmp_path / "test.csv", "image", *names_of(split_of, "test"))
    assert choices(tmp_path, "give splits, but not to", labels=action_of) == [{"exclude": ["test.csv"]}]
    write(tmp_path / "train.csv", "image", *names_of(split_of, "train"))
    data = ImageDataset(tmp_path, labels=action_of)
    assert splits_by_name(data, tmp_path) == split_of and not data.info["left out"]
    write(tmp_path / "all.csv", "image,split", *map(",".join, split_of.items()))
    data = ImageDataset(tmp_path, labels=action_of, exclude=["train.csv", "test.csv"])
    assert splits_by_name(data, tmp_path) == split_of


@pytest.mark.parametrize("options", [{}, {"labels": lambda path: path.parent.name}])
def test_a_list_may_not_hold_out_images_of_the_train_folder(tmp_path, options):
    write_images(tmp_path, ["train/a/1.png", "train/a/2.png", "train/b/3.png", "test/a/1.png"])
    write(tmp_path / "test.txt", "a/1.png")
    assert ImageDataset(tmp_path, **options).split_sizes == {"train": 3, "test": 1}
    write(tmp_path / "val.txt", "a/2.png")
    assert choices(tmp_path, "holds out 'a/2.png'", **options) == [{"exclude": ["val.txt"]}]


@pytest.mark.parametrize("folder", ["", "train/"])
def test_a_tables_patients_stay_together_beside_given_labels(tmp_path, folder):
    names = [f"{folder}{'ab'[number % 2]}_{number}.png" for number in range(24)]
    write_images(tmp_path, [*names, *(["test/a_99.png"] if folder else [])])
    pd.DataFrame({"image": names, "patient_id": [f"p{number // 4}" for number in range(24)]}).to_csv(
        tmp_path / "scans.csv", index=False
    )
    data = unidata.ImageDataset(tmp_path, labels=lambda path: path.name[0]).shuffle_split(0.5, 0.5)
    train, validation = (
        {int(Path(data.paths[index]).stem[2:]) // 4 for index in data.indices(split)}
        for split in ("train", "validation")
    )
    assert len(train) == len(validation) == 3


@pytest.mark.parametrize("has_test_labels", [False, True])
def test_gtsrb_keeps_the_frames_of_a_sign_together(tmp_path, has_test_labels):
    root = tmp_path / "GTSRB"
    frames = [
        f"{sign:05}/{track:05}_{frame:05}.ppm"
        for sign in range(2)
        for track in range(4)
        for frame in range(3)
    ]
    write_images(
        root, [*(f"Final_Training/Images/{frame}" for frame in frames), "Final_Test/Images/00000.ppm"]
    )
    (root / "Final_Training/Images/00000/GT-00000.csv").write_text(
        "Filename;Width;ClassId\n00000_00000.ppm;16;0\n"
    )
    if has_test_labels:
        (root / "GT-final_test.csv").write_text("Filename;Width;ClassId\n00000.ppm;16;1\n")
    data = unidata.ImageDataset(tmp_path).shuffle_split(0.5, 0.5)
    train, validation = (
        {data.paths[index].rpartition("_")[0] for index in data.indices(split)} for split in ("train", "val")
    )
    assert len(train) == len(validation) == 4 and data.class_names == ["00000", "00001"]
    assert data.labels[data.test_indices].tolist() == [1 if has_test_labels else -1]


def test_labels_in_one_table_and_lesions_in_another(tmp_path):
    write_images(tmp_path, [f"Training_Input/ISIC_{number}.jpg" for number in range(16)])
    rows = {
        "Training_GroundTruth": ["image,MEL,NV", *(f"ISIC_{n},{n // 8}.0,{1 - n // 8}.0" for n in range(16))],
        "Training_Metadata": ["image,age,lesion_id,sex", *(f"ISIC_{n},55,L{n // 2},male" for n in range(16))],
    }
    for name, lines in rows.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    data = ImageDataset(tmp_path, label_column=["MEL", "NV"]).shuffle_split()
    assert data.class_counts() == {"MEL": 8, "NV": 8}
    assert set(data.train_indices // 2).isdisjoint(data.validation_indices // 2)


def test_signs_beside_an_unlabelled_test_folder(tmp_path):
    write_images(tmp_path, ["train/a.png", "train/b.png", "test/c.png"])
    (tmp_path / "train.csv").write_text("id,label\na,-1\nb,1\n")
    data = ImageDataset(tmp_path)
    assert data.class_names == ["-1", "1"] and data.labels.tolist() == [0, 1, -1]


def test_a_column_of_labels_by_split_is_one_label_each():
    images, labels = np.zeros((4, 8, 8, 3), np.uint8), np.array([[2], [0], [1], [2]])
    data = ImageDataset({"train": images[:3], "test": images[3:]}, {"train": labels[:3], "test": labels[3:]})
    assert data.labels.tolist() == [2, 0, 1, 2]
