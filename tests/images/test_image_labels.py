"""What a column of labels spells is decided over the whole column."""

import numpy as np
import pandas as pd
import pytest

from helpers import write_images
from unidata import DataError, ImageDataset


def classes_of(data):
    """A name or None for each image, or a list of names."""
    if data.labels.ndim == 2:
        return [[data.class_names[class_id] for class_id in np.flatnonzero(row)] for row in data.labels]
    return [[*data.class_names, None][class_id] for class_id in data.labels]


@pytest.fixture(params=["csv", "frame", "labels"])
def opened(request, tmp_path):
    def open_with(labels, **options):
        frame = pd.DataFrame(
            {"path": [str(tmp_path / f"{n}.png") for n in range(len(labels))], "label": labels}
        )
        write_images(tmp_path, frame.path)
        if request.param == "labels":
            return ImageDataset(frame.path, frame.label, **options)
        frame.to_csv(tmp_path / "m.csv", index=False)
        return ImageDataset(tmp_path / "m.csv" if request.param == "csv" else frame, **options)

    return open_with


@pytest.mark.parametrize(
    "cells",
    [
        ["cat,dog", "cat", "dog"],
        ["cat, dog", "cat", "dog"],
        ["dog; cat", "cat", "dog"],
        ["cat|dog", "cat", "dog"],
        ["['cat', 'dog']", "['cat']", "['dog']"],
        ['["cat","dog"]', '["cat"]', '["dog"]'],
        ["['cat' 'dog']", "['cat']", "['dog']"],
    ],
)
def test_several_labels_where_the_column_shows_it(opened, cells):
    assert classes_of(opened(cells)) == [["cat", "dog"], ["cat"], ["dog"]]


@pytest.mark.parametrize(
    "cells",
    [
        ["tench, Tinca tinca", "goldfish, Carassius auratus", "crane"],
        ["golden retriever", "labrador retriever", "pug"],
        ["NA", "DE", "FR"],
        ["-", "a", "b"],
        ["none", "mild", "severe"],
        ["1.5", "2.5", "large"],
    ],
)
def test_names_stay_names(opened, cells):
    assert classes_of(opened(cells)) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["Black &amp; white", "cat", "dog"],
        ["a;b", "cat", "dog"],
        ["Apple, scab", "Apple, rust", "Pear, rust"],
        ["scab rust", "scab", "rust"],
        ["1,2", "1", "2"],
    ],
)
def test_a_separator_that_is_only_hinted_at_is_a_doubt(opened, cells):
    with pytest.raises(DataError, match="label_separator=") as error:
        opened(cells)
    several, one = error.value.choices
    assert len(classes_of(opened(cells, **several))[0]) == 2
    assert classes_of(opened(cells, **one)) == cells


def test_the_splits_are_weighed_together(tmp_path):
    write_images(tmp_path, ["1.png", "2.png", "3.png"])
    frame = pd.DataFrame({"path": ["1.png", "2.png", "3.png"], "label": ["cat", "dog", "cat,dog"]})
    data = ImageDataset({"train": frame[:2], "val": frame[2:]}, root=tmp_path)
    assert data.labels.tolist() == [[1, 0], [0, 1], [1, 1]]


@pytest.mark.parametrize("mark", ["N/A", "NA", "nan", "?"])
def test_a_mark_for_no_label_is_no_class(opened, mark):
    data = opened(["cat", mark, "dog"])
    assert classes_of(data) == ["cat", None, "dog"] and mark in str(data.info["left out"])
    assert classes_of(opened(["cat", mark, "dog"], classes=["cat", "dog", mark]))[1] == mark


def test_decimals_are_no_classes_unless_they_are_named(opened):
    for cells in ([2.5, 10.5, 3.0], ["1.1", "1.10"]):
        with pytest.raises(DataError, match="targets="):
            opened(cells)
    assert opened(["1.1", "1.10"], classes=["1.10", "1.1"]).labels.tolist() == [1, 0]


def test_sparse_codes_are_names_but_ids_with_gaps_stay(opened, tmp_path):
    codes = opened([930112, 99233])
    assert codes.class_names == ["99233", "930112"] and codes.labels.tolist() == [1, 0]
    assert opened([21840, 3]).labels.tolist() == [21840, 3]
    codes.save_state(tmp_path / "state.json")
    assert opened([930112]).load_state(tmp_path / "state.json", split=False).labels.tolist() == [1]


def test_a_few_samples_of_very_many_classes_keep_their_ids_under_a_class_map(tmp_path):
    images, names = np.zeros((2, 4, 4), np.uint8), [f"person {n}" for n in range(40_000)]
    trained = ImageDataset(images, [39_000, 5], classes=names)
    trained.save_state(tmp_path / "state.json")
    new = ImageDataset(images, [30_000, 7]).load_state(tmp_path / "state.json", split=False)
    assert trained.labels.tolist() == [39_000, 5] and new.labels.tolist() == [30_000, 7]


def test_check_reports_two_spellings_of_a_class(opened):
    (finding,) = opened(["Cat", "cat", "dog"]).check()
    assert (finding.code, finding.items) == ("spelling", [["Cat", "cat"]])


@pytest.mark.parametrize("gap", ["\t", " ", ","])
def test_more_fields_after_the_label_of_a_list(tmp_path, gap):
    file = write_images(tmp_path, ["1.png", "2.png"]) / "list.txt"
    file.write_text("1.png n07 0 32\n2.png n02 5 60\n".replace(" ", gap))
    with pytest.raises(DataError, match="line 1") as error:
        ImageDataset(file)
    assert classes_of(ImageDataset(file, **error.value.choices[0])) == ["n07", "n02"]


def test_a_series_goes_by_its_index_where_that_names_the_files(tmp_path):
    paths = [str(write_images(tmp_path, [name]) / name) for name in ("a.png", "b.png")]
    by_name = pd.Series(["dog", "cat"], index=["b", "a"], dtype="category")
    for source in (tmp_path, paths):
        assert classes_of(ImageDataset(source, by_name)) == ["cat", "dog"]
    by_place = pd.Series([3, pd.NA], index=[9, 4], dtype="Int64")
    for source in (paths, np.zeros((2, 4, 4), np.uint8)):
        assert ImageDataset(source, by_place).labels.tolist() == [3, -1]
    with pytest.raises(ValueError, match="no order"):
        ImageDataset(tmp_path, by_place)
