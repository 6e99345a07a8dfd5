"""Files beside the images that no reader takes, and that may say more than the folders do."""

import json
import pickle

import pandas as pd
import pytest

from helpers import write_images
from unidata import DataError, ImageDataset

OWNERS = [f"{40713 + 977 * number}@N0{number}" for number in range(6)]
PHOTOS = {f"{5_000_000 + 1013 * number}": OWNERS[number % 6] for number in range(18)}
ROWS = [{"photo": f"{photo}_o.jpg", "age": "young" if int(photo) % 2 else "old"} for photo in PHOTOS]
FORMS = {
    "people.txt": lambda path: pd.DataFrame(ROWS).to_csv(path, sep="\t"),
    "people.csv.gz": lambda path: pd.DataFrame(ROWS).to_csv(path),
    "people.xlsx": lambda path: pd.DataFrame(ROWS).to_excel(path),
    "people.parquet": lambda path: pd.DataFrame(ROWS).to_parquet(path),
    "docs/people.json": lambda path: path.write_text(json.dumps({"items": ROWS})),
    "pixels.json": lambda path: path.write_text(json.dumps({"data": [7] * 40_000, "ids": list(PHOTOS)})),
    "people.xml": lambda path: path.write_text("".join(f"<p id='{photo}' age='3'/>" for photo in PHOTOS)),
    "people.pkl": lambda path: path.write_bytes(pickle.dumps(ROWS)),
    "people": lambda path: path.write_text("\n".join(f"{photo}: 3" for photo in PHOTOS)),
}


@pytest.fixture
def faces(tmp_path):
    write_images(tmp_path, [f"faces/{owner}/face.{photo}_o.jpg" for photo, owner in PHOTOS.items()])
    (tmp_path / "docs").mkdir()
    return tmp_path


@pytest.mark.parametrize("name", FORMS)
def test_a_file_that_speaks_of_the_images_is_not_passed_over(faces, name):
    FORMS[name](faces / name)
    with pytest.raises(DataError, match=f"'{name}' in .* may hold labels or splits") as error:
        ImageDataset(faces)
    assert error.value.choices == [{"exclude": [name]}]
    assert ImageDataset(faces, exclude=name).class_names == OWNERS
    assert ImageDataset(faces, labels=lambda path: "any").class_names == ["any"]


@pytest.mark.parametrize("name", ["people.json", "fold_0.json"])
def test_beside_given_labels_only_splits_are_missed(faces, name):
    parts = {"a": list(PHOTOS)} if "fold" in name else {"train": list(PHOTOS)[:9], "test": list(PHOTOS)[9:]}
    (faces / name).write_text(json.dumps(parts))
    with pytest.raises(DataError, match="may hold labels or splits"):
        ImageDataset(faces, labels=lambda path: "any")


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("LICENSE.txt", [f"{photo}_o.jpg CC-BY" for photo in PHOTOS]),
        ("files.md5", [f"0f3a  {photo}_o.jpg" for photo in PHOTOS]),
        ("all.txt", list(PHOTOS)),
        ("words.txt", [f"{owner} someone" for owner in OWNERS]),
        ("losses.json", [f"0.{photo}, 1" for photo in PHOTOS]),
        (f"faces/{OWNERS[0]}/boxes.txt", [f"{photo} 1 2 3 4" for photo in PHOTOS]),
    ],
)
def test_files_that_cannot_change_labels_or_splits_are_only_listed(faces, name, lines):
    (faces / name).write_text("\n".join(lines))
    data = ImageDataset(faces)
    assert data.class_names == OWNERS
    assert data.info["left out"]["files that are no images"]["examples"] == [name]


def test_a_table_that_sorts_the_numbered_folders_puts_them_in_doubt(faces):
    pd.DataFrame({"who": OWNERS, "finding": ["ill", "well"] * 3}).to_csv(faces / "people.csv", index=False)
    with pytest.raises(DataError, match="gives 'finding' for the folders"):
        ImageDataset(faces)
    pd.DataFrame({"who": OWNERS, "name": list("abcdef")}).to_csv(faces / "people.csv", index=False)
    assert ImageDataset(faces).class_names == OWNERS


@pytest.mark.parametrize("name", ["subject01.happy", "subject01"])
def test_an_image_without_its_suffix_is_not_passed_over(tmp_path, name):
    write_images(tmp_path, ["a.png", "b.png"])
    (tmp_path / "b.png").rename(tmp_path / name)
    with pytest.raises(DataError, match=f"without an image's suffix, such as '{name}'"):
        ImageDataset(tmp_path)
    assert len(ImageDataset(sorted(tmp_path.iterdir()))) == 2


def test_a_table_with_a_row_for_each_unlabelled_image_is_in_doubt_under_any_name(tmp_path):
    write_images(tmp_path, [f"input_{number}_x.png" for number in range(20)])
    pd.DataFrame({"sample": range(20), "code": [3, 4] * 10}).to_csv(tmp_path / "digits.csv", index=False)
    with pytest.raises(DataError, match="a row for each image"):
        ImageDataset(tmp_path)


def test_a_json_array_is_a_manifest(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    rows = [{"name": "b.png", "label": 1}, {"name": "a.png", "label": 0}]
    (tmp_path / "train.json").write_text(json.dumps(rows, indent=2))
    assert ImageDataset(tmp_path / "train.json").labels.tolist() == [1, 0]
