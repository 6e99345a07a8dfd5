"""Users' own trees and lists: what opens, what is a doubt, and what is recorded as left out."""

import numpy as np
import pytest
import tifffile
from change_trees import changed, flat, pairs_in, refusal, write_form, write_others, write_pair
from PIL import Image

import unidata
from helpers import save
from unidata import ChangeDataset

PLAIN = "A/{}.png, B/{}.png, label/{}.png"
NAMES = ["paris", "rio", "lyon"]


@pytest.mark.parametrize(
    "form",
    [
        "2019/{}.png, 2021/{}.png, change/{}.png",
        "2019-12-31/{}.png, 2020-01-02/{}.png, GT/{}.png",
        "pre_event/{}.png, post_event/{}.png, masks/{}_mask.png",
        "pre/{}_pre.png, post/{}_post.png, labels/{}.png",
        "A/{}_A.png, B/{}_B.png, label/{}_label.png",
        "2012/{}_2012.tif, 2016/{}_2016.tif, ground_truth/{}.tif",
        "images/A/{}.png, images/B/{}.png, labels/{}.png",
        "pre-event/{}_pre_disaster.tif, post-event/{}_post_disaster.tif, target/{}_building_damage.tif",
        "{}_before.png, {}_after.png, {}_mask.png",
        "T1-{}.png, T2-{}.png, gt-{}.png",
        "images/{}_pre_fire.png, images/{}_post_fire.png, masks/{}.png",
        "img/{}_2018.png, img/{}_2020.png, labels/{}_2020.png",
        "images/test_pre_{}0.png, images/test_post_{}0.png, targets/test_{}0.png",
        "{}/t1.tif, {}/t2.tif, {}/cm.tif",
        "{}/im1.png, {}/im2.png, {}/mask.png",
        "{}/2017.png, {}/2022.png, masks/{}.png",
        "{}/{}_old.png, {}/{}_new.png, {}/label.png",
        "{}/0_pre.png, {}/0_post.png, {}/0_mask.png",
    ],
)
@pytest.mark.parametrize("top", ["", "download/train/train"])
def test_users_own_forms(tmp_path, form, top):
    write_form(tmp_path / top, form, NAMES)
    data = unidata.load_dataset(tmp_path)
    assert pairs_in(data) == {"train" if top else "all": [0, 1, 2]} and not data.info["left out"]
    named = tuple(data.info["inferred"]["folders"].values())
    assert pairs_in(ChangeDataset(tmp_path, folders=named)) == pairs_in(data)


def test_each_site_has_dates_of_its_own(tmp_path):
    for number, site in enumerate(NAMES):
        write_pair(
            tmp_path / site, number, f"S2B_201{number}1231.tif", f"S2A_202{number}0101.tif", "mask.tif"
        )
    assert pairs_in(unidata.load_dataset(tmp_path)) == {"all": [0, 1, 2]}
    write_others(tmp_path, "rio/S2A_20150101.tif")
    assert "'rio': no before" in str(refusal(tmp_path))


def test_masks_under_another_name_in_one_split(tmp_path):
    (
        write_form(tmp_path / "train", PLAIN, "a"),
        write_form(tmp_path / "val", "A/{}.png, B/{}.png, anno/{}.png", "b", 1),
    )
    assert pairs_in(ChangeDataset(tmp_path, **refusal(tmp_path).choices[0])) == {
        "train": [0],
        "validation": [1],
    }


def test_one_pair_of_band_files_is_not_a_pair_for_each_band(tmp_path):
    for band in ("B02", "B03"):
        save(tmp_path / f"t1/{band}.tif", flat(4)[..., 0])
        save(tmp_path / f"t2/{band}.tif", flat(104)[..., 0])
    data = ChangeDataset(tmp_path)
    assert pairs_in(data, labelled=False) == {"all": [4]} and data.info["inferred"]["bands"] == ["B02", "B03"]


@pytest.mark.parametrize(
    ("form", "others", "count"),
    [
        ("north/{}.png, south/{}.png, label/{}.png", [], 2),
        ("2012/{}.png, 2020/{}.png, label/{}.png", ["2016/{}.png"], 3),
        (PLAIN, ["mask/{}.png"], 2),
        (PLAIN, ["t1/{}.png", "t2/{}.png"], 2),
        ("{}_t1.png, {}_t2.png, {}_gt.png", ["{}_t0.png"], 2),
    ],
)
def test_a_doubt_shows_each_reading_and_one_of_them_is_right(tmp_path, form, others, count):
    write_form(tmp_path, form, NAMES)
    for name in NAMES:
        for path in others:
            save(tmp_path / path.format(name), flat(0))
    error = refusal(tmp_path)
    assert len(error.choices) == count and all(repr(one["folders"]) in str(error) for one in error.choices)
    right = 0
    for choice in error.choices:
        batch = ChangeDataset(tmp_path, **choice).preprocess(normalize=None).get_batch()
        levels = (255 * np.stack([batch.before, batch.after]).mean(axis=(2, 3, 4))).round()
        right += levels.tolist() == [[2, 0, 1], [102, 100, 101]] and bool(batch.mask.any())
    assert right == 1


@pytest.mark.parametrize("folders", [("2018", "2019"), ("x/train", "y/train/train")])
def test_several_datasets_open_one_at_a_time(tmp_path, folders):
    for first, folder in enumerate(folders):
        write_form(tmp_path / folder, PLAIN, "a", first)
    error = refusal(tmp_path)
    opened = [list(pairs_in(ChangeDataset(tmp_path, **choice)).values()) for choice in error.choices]
    assert opened == [[[0]], [[1]], [[0, 1]]][: len(opened)] and len(opened) > 1


@pytest.mark.parametrize("stray", ["C/paris.png", "more/deep/x.png", "label_npy/paris.npy"])
def test_data_beside_the_pairs_is_left_out_only_on_request(tmp_path, stray):
    write_form(tmp_path, PLAIN, NAMES)
    (tmp_path / stray).parent.mkdir(parents=True)
    (tmp_path / stray).write_bytes(b"data")
    error = refusal(tmp_path)
    data = ChangeDataset(tmp_path, **error.choices[0])
    assert stray in str(error) and data.info["left out"] == {
        "images of no pair": {"count": 1, "examples": [stray]}
    }


def test_labels_that_are_no_images_do_not_leave_the_data_unlabelled(tmp_path):
    write_form(tmp_path, "A/{}.png, B/{}.png", NAMES)
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/paris.json").write_text("{}")
    assert "labels/paris.json" in str(refusal(tmp_path))


@pytest.mark.parametrize("options", [{}, {"folders": ("A", "B", "label")}])
def test_a_split_in_another_form_is_never_dropped(tmp_path, options):
    write_form(tmp_path / "train", PLAIN, "a")
    write_form(tmp_path / "test", "one/{}.png, two/{}.png", "b")
    assert "test would be left out" in str(refusal(tmp_path, **options))


def test_splits_inside_the_dates_folders(tmp_path):
    write_form(tmp_path, PLAIN, ["train/a", "train/b", "val/c"])
    assert pairs_in(ChangeDataset(tmp_path)) == {"train": [0, 1], "validation": [2]}
    write_form(tmp_path, PLAIN, ["extra/d"])
    assert "pairs in 'extra' too" in str(refusal(tmp_path))


@pytest.mark.filterwarnings("ignore:Incomplete pairs")
def test_the_record(tmp_path):
    write_form(tmp_path, PLAIN, ["a", "b", "c", "d"])
    write_others(tmp_path, "preview.png", "B/c.jpg")
    (tmp_path / "README.md").write_text("Pairs")
    (tmp_path / "some.txt").write_text("name\n# mine\na\nb\na\nc\n")
    info = ChangeDataset(tmp_path, lists="some", missing="skip", bands=[2, 0]).info
    assert info["inferred"] == {
        "layout": "BIT, LEVIR-CD or CDD",
        "folders": {"before": "A", "after": "B", "mask": "label"},
        "lists": ["some.txt"],
        "bands": [2, 0],
        "scenes": "one for each pair",
        "mask encoding": "0/255",
    }
    examples = {why: entry["examples"] for why, entry in info["left out"].items()}
    assert "c.jpg" in examples.pop("incomplete pairs")[0]
    assert examples == {
        "titles and comments in lists": ["some.txt, line 2: # mine", "some.txt, line 1: name"],
        "lines that repeat a name": ["some.txt, line 5: a"],
        "pairs that are on no chosen list": ["d"],
        "images of no pair": ["preview.png"],
        "files that are no images": ["README.md"],
    }


@pytest.mark.filterwarnings("ignore:Incomplete pairs")
def test_one_error_has_all_the_faults_and_a_choice_that_passes_them(tmp_path):
    write_form(tmp_path, PLAIN, NAMES)
    write_pair(tmp_path, 3, "A/ones.png", "B/ones.png", "label/ones.png", levels=(0, 1))
    write_others(tmp_path, "A/alone.png", "extra/x.png")
    error = refusal(tmp_path)
    assert all(part in str(error) for part in ("3 faults", "extra/x.png", "'alone'", "change or ignore"))
    opened = [ChangeDataset(tmp_path, **choice) for choice in error.choices]
    assert pairs_in(opened[1]) == {"all": [0, 1, 2, 3]}
    assert opened[0].get_batch().mask.min() == -100


def test_masks_of_only_ones_open_by_either_choice(tmp_path):
    write_pair(tmp_path, 0, "A/a.png", "B/a.png", "label/a.png", levels=(1, 1))
    means = [ChangeDataset(tmp_path, **one).get_batch().mask.mean() for one in refusal(tmp_path).choices]
    assert means == [1, 0]


@pytest.mark.filterwarnings("ignore:Incomplete pairs")
def test_the_choices_open_the_real_levir_sample(real_data):
    root = real_data / "change/bit_levir"
    (choice,) = refusal(root).choices
    assert len(ChangeDataset(root, **choice)) == len(list(root.glob("label/*.png")))


# Lists


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffname\r\n1\r\nmy 2\r\n",
        ",filename,cloudy\n0,1,no\n1,my 2,yes\n",
        'id;file name\n7;"1.jpg"\n8;"my 2.jpg"\n',
        "A\\1.png\t0\nA\\my 2.png\t1\n",
        "1,my 2",
        "notes,before,after\nlabel/1.png,A/1.png,B/1.png\nlabel/my 2.png,A/my 2.png,B/my 2.png\n",
        "A/1.png B/1.png label/1.png\nA/my 2.png B/my 2.png label/my 2.png\n",
        "t1\tt2\tlabel\nA\\1.png\tB\\1.png\tlabel\\1.png\nA\\my 2.png\tB\\my 2.png\tlabel\\my 2.png\n",
        'id,mask,post,pre\n0,label/1.png,B/1.png,A/1.png\n1,"label/my 2.png",B/my 2.png,A/my 2.png\n',
    ],
)
@pytest.mark.parametrize("name", ["mine.csv", "list/mine.txt"])
def test_lists_as_people_save_them(tmp_path, content, name):
    write_form(tmp_path, PLAIN, ["0", "1", "my 2"])
    (tmp_path / "list").mkdir()
    (tmp_path / name).write_bytes(content.encode())
    assert pairs_in(ChangeDataset(tmp_path / name)) == {"all": [1, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gone\na.png\n", "'gone': no files"),
        ("B/a.png A/a.png label/a.png\n", "under a header"),
        ("A/a.png label/a.png B/a.png\n", "under a header"),
        ("A/a.png label/a.png\n", "seems to be the mask"),
        ("A/a.png B/a.png\nb\n", "line 2 has 0 image paths"),
        ("a,train\nb,spare\n", "column of splits"),
    ],
)
def test_lists_that_are_refused(tmp_path, content, message):
    (write_form(tmp_path, PLAIN, "ab") / "mine.txt").write_text(content)
    assert message in str(refusal(tmp_path / "mine.txt"))


def test_a_column_of_splits(tmp_path):
    rows = [
        f"{split},A/{name}.png,B/{name}.png,label/{name}.png"
        for split, name in (("val", "a"), ("train", "b"))
    ]
    (write_form(tmp_path, PLAIN, "ab") / "pairs.csv").write_text(
        "\n".join(["split,before,after,mask", *rows])
    )
    assert pairs_in(ChangeDataset(tmp_path / "pairs.csv")) == {"train": [1], "validation": [0]}


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_list_in_another_encoding(tmp_path, encoding):
    (write_form(tmp_path, PLAIN, ["orléans"]) / "train.txt").write_text("orléans.png\n", encoding)
    assert "UTF-8" in str(refusal(tmp_path))
    assert pairs_in(ChangeDataset(tmp_path, encoding=encoding)) == {"train": [0]}


def test_a_list_of_paths_beside_two_datasets(tmp_path):
    write_form(tmp_path / "x", PLAIN, "ab"), write_form(tmp_path / "y", PLAIN, "c", 2)
    lines = [f"{top}/A/{name}.png {top}/B/{name}.png {top}/label/{name}.png\n" for top, name in ("xa", "yc")]
    (tmp_path / "train.txt").write_text("".join(lines))
    assert pairs_in(ChangeDataset(tmp_path / "train.txt")) == {"all": [0, 2]}
    data = unidata.load_dataset(tmp_path)
    assert pairs_in(data) == {"train": [0, 2]} and data.info["left out"]["images of no pair"]["count"] == 3


@pytest.mark.parametrize(
    ("lists", "outcomes"),
    [
        ({"list/train.txt": "a"}, [{"train": [0]}, {"all": [0, 1]}]),
        ({"sets/train.txt": "a", "sets/val.txt": "b"}, [{"train": [0], "validation": [1]}, {"all": [0, 1]}]),
        ({"train.txt": "a", "training.txt": "b"}, [{"train": [0]}, {"train": [1]}]),
    ],
)
def test_no_pair_and_no_list_of_a_split_is_passed_over(tmp_path, lists, outcomes):
    write_form(tmp_path, PLAIN, "ab")
    for name, content in lists.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    assert [pairs_in(ChangeDataset(tmp_path, **one)) for one in refusal(tmp_path).choices] == outcomes


def test_lists_of_paths_and_of_names_are_not_mixed(tmp_path):
    (write_form(tmp_path, PLAIN, "ab") / "train.txt").write_text("A/a.png B/a.png label/a.png")
    (tmp_path / "test.txt").write_text("\n")
    assert pairs_in(ChangeDataset(tmp_path)) == {"train": [0]}
    (tmp_path / "test.txt").write_text("b")
    assert "only 'train.txt' hold paths" in str(refusal(tmp_path))


def test_lists_beside_split_folders_must_agree_with_them(tmp_path):
    write_form(tmp_path / "train", PLAIN, "ab")
    (tmp_path / "train.txt").write_text("b\na\n")
    assert pairs_in(ChangeDataset(tmp_path)) == {"train": [0, 1]}
    (tmp_path / "train.txt").write_text("b\n"), (tmp_path / "val.txt").write_text("a\n")
    opened = [pairs_in(ChangeDataset(tmp_path, **one)) for one in refusal(tmp_path).choices]
    assert opened == [{"train": [0, 1]}, {"train": [1], "validation": [0]}]


# A dict by split


def test_a_dict_of_any_sources_has_one_encoding(tmp_path):
    write_pair(tmp_path / "x", 0, "A/a.png", "B/a.png", "label/a.png", levels=(0, 1))
    write_pair(tmp_path / "y", 63, "b_pre.png", "b_post.png", "b_mask.png", levels=(0, 1))  # all ones
    write_pair(tmp_path, 2, "1.png", "2.png", "3.png", levels=(0, 1))
    (tmp_path / "z.txt").write_text("1.png 2.png 3.png")
    data = ChangeDataset({"train": tmp_path / "x", "val": str(tmp_path / "y"), "test": tmp_path / "z.txt"})
    assert pairs_in(data) == {"train": [0], "validation": [63], "test": [2]} and data.dataset_dir == tmp_path
    write_form(tmp_path / "white", PLAIN, "c")
    assert "change or ignore" in str(refusal({"train": tmp_path / "x", "test": tmp_path / "white"}))


def test_a_dict_cannot_leak(tmp_path):
    write_form(tmp_path / "train", PLAIN, "a"), write_form(tmp_path / "test", PLAIN, "b", 1)
    assert "in both train and test" in str(refusal({"train": tmp_path / "train", "test": tmp_path / "train"}))
    assert "has pairs of 'test'" in str(refusal({"train": tmp_path}))


# Options


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("", {"folders": "AB"}),
        ("", {"folders": ("A", 2)}),
        ("", {"folders": ()}),
        ("", {"lists": True}),
        ("", {"lists": {}}),
        ("", {"lists": {"val": "a", "dev": "b"}}),
        ("", {"lists": {"spare": "a"}}),
        ("", {"encoding": "cp1252"}),
        ("", {"encoding": "klingon"}),
        ("", {"bands": "B04"}),
        ("", {"bands": 1}),
        ("", {"bands": [True]}),
        ("", {"ignore_value": "255"}),
        ("", {"ignore_value": (1, 2)}),
        ("", {"mask_encoding": {"0": 0, "255": 1}}),
        ("", {"mask_encoding": False}),
        ("", {"groups": "xy"}),
        ("", {"groups": 2}),
        ("", {"mask_encoding": "0/1", "folders": ("A", "B")}),
        ("", {"ignore_value": 9, "folders": ("A", "B")}),
        ("pairs.txt", {"folders": ("A", "B")}),
        ("pairs.txt", {"lists": "pairs"}),
    ],
)
def test_a_wrong_option_is_no_fault_of_the_data(tmp_path, source, options):
    (write_form(tmp_path, PLAIN, "ab") / "pairs.txt").write_text("A/a.png B/a.png label/a.png")
    with pytest.raises(ValueError, match=f"{next(iter(options))}=") as caught:
        ChangeDataset(tmp_path / source, **options)
    assert not isinstance(caught.value, unidata.DataError)


@pytest.mark.parametrize("classes", [("old", "new"), ("2018", "2019"), ("cats", "dogs")])
def test_classes_of_images_are_not_taken_for_dates(tmp_path, classes):
    write_others(
        tmp_path, *(f"{name}/{file}.png" for name in classes for file in ("x_a", "x_b", "2018", "2019"))
    )
    assert unidata.load_dataset(tmp_path).kind == "images"


# Large and many-banded files


def write_stacks(root, pixels, **options):
    for date in "AB":
        (root / date).mkdir()
        tifffile.imwrite(root / date / "a.tif", pixels, **options)
    return root


@pytest.mark.parametrize(
    ("shape", "band_axis", "options"),
    [
        ((64, 48, 13), 2, {}),
        ((600, 40, 2), 2, {"compression": "zlib"}),
        ((40, 50, 30), 2, {"metadata": {"axes": "YXC"}}),
        ((13, 64, 48), 0, {}),
        ((60, 20, 20), 0, {}),
    ],
)
def test_a_stack_as_tifffile_writes_it(tmp_path, shape, band_axis, options):
    pixels = np.random.default_rng(0).integers(0, 9999, shape, np.uint16)
    data = ChangeDataset(write_stacks(tmp_path, pixels, **options)).preprocess(normalize=None)
    assert np.array_equal(data.get_batch().before[0], np.moveaxis(pixels, band_axis, 0))


@pytest.mark.parametrize(("first", "last"), [(64, 30), (40, 154)])
def test_a_stack_whose_bands_could_be_at_either_end(tmp_path, first, last):
    error = refusal(write_stacks(tmp_path, np.zeros((first, 48, last), np.uint16)))
    assert f"{first} bands of 48 x {last}, or {last} bands of {first} x 48" in str(error)


def test_check_and_show_refuse_a_huge_untiled_pair_without_reading_it(tmp_path):
    write_stacks(tmp_path, None, shape=(16384, 16384, 3), dtype=np.uint8)  # a sparse file
    data = ChangeDataset(tmp_path)
    for call in (data.check, data.show):
        with pytest.raises(ValueError, match=r"16384 x 16384.*tile_size="):
            call()
    assert ChangeDataset(tmp_path, 64).show(count=2).axes


def test_show_draws_no_more_than_fits(tmp_path, monkeypatch):
    monkeypatch.setattr("unidata_change.inspection.limits._MOST_VALUES", 2 * 3 * changed(0).size)
    figure = ChangeDataset(write_form(tmp_path, PLAIN, NAMES)).show()
    assert len([axes for axes in figure.axes if axes.get_title()]) == 2


def test_masks_that_are_mostly_white_may_be_inverted(tmp_path):
    for number in range(12):
        write_pair(
            tmp_path, number, *(f"{role}/{number}.png" for role in ("A", "B", "label")), levels=(255, 0)
        )
    inverted, as_usual = (ChangeDataset(tmp_path, **choice) for choice in refusal(tmp_path).choices)
    assert pairs_in(inverted) == {"all": list(range(12))}
    assert np.array_equal(as_usual.get_batch().mask, 1 - inverted.get_batch().mask)
    inverted.save_state(tmp_path / "state.json")
    loaded = ChangeDataset(tmp_path, mask_encoding="inverted").load_state(
        tmp_path / "state.json", split=False
    )
    assert pairs_in(loaded) == {"all": list(range(12))}


@pytest.mark.parametrize("words", [["rotate90", "CropResize0"], ["_flip1", "_rot_180"]])
def test_altered_copies_stay_with_their_original(tmp_path, words):
    originals = [f"From1990To{year}_{tile:02}" for year in (1993, 2001) for tile in range(1, 5)]
    data = ChangeDataset(
        write_form(tmp_path, PLAIN, [name + word for name in originals for word in ["", *words]])
    )
    data.shuffle_split(0.5, 0.5)
    train, validation = (
        {data.names[index][:17] for index in data.indices(split)} for split in data.split_sizes
    )
    assert train and validation and not train & validation


def test_a_mask_with_a_band_for_each_class_is_refused(tmp_path):
    write_pair(tmp_path, 0, "A/a.png", "B/a.png")
    save(tmp_path / "label/a.tif", 255 * np.eye(7, dtype=np.uint8)[np.arange(64).reshape(8, 8) % 7])
    assert "7 bands" in str(refusal(tmp_path))


def test_white_or_black_could_be_unchanged_among_colours(tmp_path):
    write_pair(tmp_path, 0, "A/0.png", "B/0.png", "label/0.png")
    mask = np.full_like(np.asarray(Image.open(tmp_path / "A/0.png")), 255)
    mask[0], mask[1] = 0, (237, 28, 36)
    Image.fromarray(mask).save(tmp_path / "label/0.png")
    readings = [
        ChangeDataset(tmp_path, **choice).get_batch().mask[0, :3, 0] for choice in refusal(tmp_path).choices
    ]
    assert np.array_equal(readings, [[-100, 1, 0], [0, 2, 1]])


def test_folders_may_be_an_array(tmp_path):
    write_pair(tmp_path, 0, "x/0.png", "y/0.png", "z/0.png")
    assert pairs_in(ChangeDataset(tmp_path, folders=np.array(["x", "y", "z"]))) == {"all": [0]}


def test_the_dates_in_a_folder_of_labels_are_no_pair(tmp_path):
    write_form(tmp_path, "labels/maps/2018/{}.png, labels/maps/2020/{}.png, imagery/{}.png", NAMES)
    with pytest.raises(unidata.DataError, match="has no pair of folders"):
        ChangeDataset(tmp_path)


@pytest.mark.parametrize("name", ["train.parquet", "pair.mat"])
def test_a_file_in_another_format_is_named_as_such(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff\0")
    for source in (tmp_path, tmp_path / name):
        with pytest.raises(unidata.DataError, match="in a format that is not read"):
            ChangeDataset(source)


def test_a_mask_that_is_named_after_the_label_maps_is_refused(tmp_path):
    write_form(tmp_path, PLAIN, NAMES)
    with pytest.raises(ValueError, match="Put it before the two label maps"):
        ChangeDataset(tmp_path, folders=("A", "B", "A_label", "B_label", "change"))


@pytest.mark.parametrize(
    "maps", [("labelA", "labelB"), ("cover_1", "cover_2"), ("map2016", "map2019"), ("t1_masks", "t2_masks")]
)
def test_a_folder_for_each_date_is_offered_as_label_maps_and_not_as_masks(tmp_path, maps):
    write_form(tmp_path, "A/{}.png, B/{}.png", NAMES)
    for name in NAMES:
        for folder in maps:
            save(tmp_path / folder / f"{name}.png", np.zeros((8, 8), np.uint8))
    with pytest.raises(unidata.DataError, match="label maps of the two dates") as error:
        ChangeDataset(tmp_path)
    assert error.value.choices == [{"folders": ("A", "B", *maps)}, {"folders": ("A", "B")}]


def test_lists_that_would_leave_out_train_are_not_offered(tmp_path):
    write_form(tmp_path, PLAIN, NAMES)
    (tmp_path / "splits/own").mkdir(parents=True)
    (tmp_path / "splits/own/val.txt").write_text("rio.png")
    with pytest.raises(unidata.DataError, match="Add a list for train") as error:
        ChangeDataset(tmp_path)
    assert error.value.choices == [{"lists": False}]


def test_the_names_give_the_splits_of_archives_that_were_unpacked_together(tmp_path):
    write_form(
        tmp_path, "imageA/{}.png, imageB/{}.png, label/{}.png", ["train_1", "train_2", "val_1", "test_1"]
    )
    assert ChangeDataset(tmp_path).split_sizes == {"train": 2, "validation": 1, "test": 1}
    pooled = ChangeDataset(tmp_path, lists=False)
    assert not pooled.split_sizes
    pooled.set_split([0, 1], [2, 3]).save_state(tmp_path.parent / "pooled.json")
    assert ChangeDataset(tmp_path).load_state(tmp_path.parent / "pooled.json").indices("train").tolist() == [
        0,
        1,
    ]
