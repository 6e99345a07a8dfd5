"""A miniature of each published download. Its paths are written out here, apart from the declarations."""

import numpy as np
import pytest
from change_trees import changed, flat, pairs_in, refusal, write_form, write_others, write_pair

import unidata
from helpers import noise, save
from unidata import ChangeDataset

WHU = "Building change detection dataset/1. The two-period image data"


def left_out(data):
    return {why: entry["count"] for why, entry in data.info["left out"].items()}


def test_whu_as_first_released(tmp_path):
    root = tmp_path / WHU
    write_pair(root, 3, "before/before.tif", "after/after.tif", "change label/change_label.tif")
    write_others(root, "before/before_label.tif", "after/after_label.tif")
    (root / "before/before.tfw").write_text("0.2\n0\n0\n-0.2\n1560000.1\n5180000.1\n")
    data = unidata.load_dataset(tmp_path)
    assert pairs_in(data) == {"all": [3]}
    assert left_out(data) == {"the buildings of one date": 2}


def test_whu_by_year(tmp_path):
    root = tmp_path / WHU
    for number, split in enumerate(("train", "test")):
        dates = [f"{year}/whole_image/{split}/image/{year}_{split}.tif" for year in (2012, 2016)]
        write_pair(root, number, *dates, f"change_label/{split}/change_label.tif")
        for year in (2012, 2016):
            write_others(root, f"{year}/whole_image/{split}/label/{year}_{split}.tif")
            for kind in ("image", "label"):
                write_others(
                    root, *(f"{year}/splited_images/{split}/{kind}/0_{tile}.tif" for tile in range(3))
                )
    data = unidata.load_dataset(tmp_path)
    assert pairs_in(data) == {"train": [0], "test": [1]}
    assert left_out(data) == {"the buildings of one date": 4, "tiles of the same scenes": 24}


def test_cdd_among_its_other_trees(tmp_path):
    root = tmp_path / "ChangeDetectionDataset"
    for number, split in enumerate(("train", "val", "test")):
        write_form(root / "Real/subset" / split, "A/{}.png, B/{}.png, OUT/{}.png", ["00000"], number)
    write_form(root / "Model/with_shift/train", "A/{}.png, B/{}.png, OUT/{}.png", "x", 9)
    write_others(root, "Real/original/with_add_objects/1_A.bmp", "Real/original/with_add_objects/1_B.bmp")
    assert pairs_in(unidata.load_dataset(tmp_path)) == {"train": [0], "validation": [1], "test": [2]}


def test_s2looking_has_no_label_maps(tmp_path):
    write_form(tmp_path / "train", "Image1/{}.png, Image2/{}.png, label/{}.png", "12")
    write_others(tmp_path / "train", *(f"label{kind}/{name}.png" for kind in "12" for name in "12"))
    data = unidata.load_dataset(tmp_path)
    assert pairs_in(data) == {"train": [0, 1]} and len(data.get_batch()) == 3


def test_gvlm(tmp_path):
    sites = ["A Luoi_Vietnam", "Asakura_Japan", "Big Sur_United States"]
    write_form(tmp_path / "GVLM_CD", "{}/im1.png, {}/im2.png, {}/ref.png", sites)
    data = unidata.load_dataset(tmp_path)
    assert pairs_in(data) == {"all": [0, 1, 2]} and data.names == sites
    assert data.info["inferred"]["layout"] == "GVLM" and data.info["scenes"] == 3


def write_xview2(root, folder, names, first, has_targets=True):
    for number, name in enumerate(names, first):
        dates = [f"images/{name}_{when}_disaster.png" for when in ("pre", "post")]
        mask = f"targets/{name}_post_disaster_target.png" if has_targets else None
        write_pair(root / folder, number, *dates, mask, levels=(0, 1))
        (root / folder / "labels").mkdir(exist_ok=True)
        (root / folder / f"labels/{name}_post_disaster.json").write_text("{}")
        if has_targets:
            write_others(root / folder, f"targets/{name}_pre_disaster_target.png")


def test_xview2_and_its_splits(tmp_path):
    for number, folder in enumerate(("train", "tier3", "hold", "test")):
        write_xview2(tmp_path, folder, [f"palu-tsunami_0000000{number}"], number)
    assert pairs_in(unidata.load_dataset(tmp_path)) == {"train": [0, 1], "validation": [2], "test": [3]}


def test_xview2_keeps_its_grades_of_damage_and_its_disasters_together(tmp_path):
    names = [
        f"{disaster}_{tile:08}" for disaster in ("socal-fire", "palu-tsunami", "nepal") for tile in range(2)
    ]
    write_xview2(tmp_path, "train", names, 0)
    for name in names:  # a few tiles that are all buildings, which alone would pass for "1/2"
        save(tmp_path / f"train/targets/{name}_post_disaster_target.png", changed(5).astype(np.uint8) + 1)
    data = ChangeDataset(tmp_path)
    assert (data.get_batch().mask == changed(5) + 1).all() and data.info["scenes"] == 3


@pytest.mark.filterwarnings("ignore:Incomplete pairs")
def test_a_tier3_without_targets_is_not_trained_on_as_unlabelled(tmp_path):
    write_xview2(tmp_path, "train", ["fire_00000000"], 0)
    write_xview2(tmp_path, "tier3", ["flood_00000000"], 1, has_targets=False)
    error = refusal(tmp_path)
    assert "'flood_00000000': no mask" in str(error)
    assert pairs_in(ChangeDataset(tmp_path, **error.choices[0])) == {"train": [0]}


def test_oscd_prefers_its_exact_files_and_opens_from_its_images_folder(tmp_path):
    images = tmp_path / "Onera - Images"
    for date in (1, 2):
        for band in ("B02", "B03", "B04"):
            save(images / f"paris/imgs_{date}_rect/{band}.tif", flat(100 * date - 93)[..., 0])
            save(images / f"paris/imgs_{date}/S2A_{band}.tif", flat(9)[..., 0])
        write_others(images, f"paris/pair/img{date}.png")
    save(tmp_path / "Onera - Train Labels/paris/cm/paris-cm.tif", changed(7).astype(np.uint8) + 1)
    write_others(tmp_path, "Onera - Train Labels/paris/cm/cm.png")
    for source in (tmp_path, images):
        data = unidata.load_dataset(source)
        assert pairs_in(data) == {"all": [7]} and data.dataset_dir == source
        assert left_out(data) == {"other forms of the same images": 9}


def test_oscd_with_its_labels_unpacked_into_the_cities(tmp_path):
    for date in (1, 2):
        save(tmp_path / f"paris/pair/img{date}.png", flat(date))
    save(tmp_path / "paris/cm/paris-cm.tif", changed(7).astype(np.uint8) + 1)
    assert np.array_equal(ChangeDataset(tmp_path).get_batch().mask[0], changed(7))


def test_hi_ucd_whose_masks_have_ids_in_each_channel(tmp_path):
    unchanged, built = (3, 3, 1), (3, 4, 2)
    mask = np.full((16, 16, 3), unchanged, np.uint8)
    mask[0], mask[1] = 0, built
    for name in ("1.png", "2.png"):
        for year in (2018, 2019):
            save(tmp_path / f"train/image/{year}/{name}", noise(16, 16, year))
        save(tmp_path / "train/mask/2018_2019" / name, mask)
    with pytest.raises(unidata.DataError, match="as if each channel held ids"):
        ChangeDataset(tmp_path)
    data = ChangeDataset(tmp_path, mask_encoding={unchanged: 0, built: 1}, ignore_value=0)
    assert data.get_batch().mask[:, :3, 0].tolist() == [[-100, 1, 0]] * 2


def test_hrscd_from_a_list_as_its_names_differ(tmp_path):
    paths = ["images_2006/14-2005-1.tif", "images_2012/14-2012-1-E.tif", "labels_change/14-2012-1-E.tif"]
    write_pair(tmp_path, 3, *paths)
    (tmp_path / "pairs.txt").write_text(" ".join(paths))
    assert pairs_in(ChangeDataset(tmp_path / "pairs.txt")) == {"all": [3]}


def test_bandon_whose_splits_give_255_different_meanings(tmp_path):
    write_form(tmp_path / "val", "A/{}.png, B/{}.png, label/{}.png", "xyz")
    write_form(tmp_path / "train", "A/{}.png, B/{}.png", "abc")
    for name in "abc":
        save(tmp_path / f"train/label/{name}.png", np.repeat(np.uint8([0, 1, 1, 255]), 16).reshape(8, 8))
    assert "if the folders differ" in str(refusal(tmp_path))


@pytest.mark.parametrize(
    "form", ["{}/im1.bmp, {}/im2.bmp, {}/gt.bmp", "{}/before.png, {}/after.png, {}/mask.png"]
)
def test_sites_may_lie_at_two_depths(tmp_path, form):
    write_form(tmp_path, form, ["rome", "paris/1", "paris/2", "oslo/1", "oslo/2"])
    assert pairs_in(ChangeDataset(tmp_path)) == {"all": [0, 1, 2, 3, 4]}


def test_matlab_files_are_refused_by_their_format(tmp_path):
    paths = [tmp_path / "mat" / f"bay_{year}.mat" for year in (2013, 2014)]
    paths[0].parent.mkdir()
    for path in paths:
        path.write_bytes(b"MATLAB 5.0 MAT-file")
    for source in (tmp_path, tuple(paths)):
        assert "in a format that is not read" in str(refusal(source))


def test_the_mask_beside_a_lone_pair_is_offered_by_its_name(tmp_path):
    write_pair(tmp_path, 0, "river_before.png", "river_after.png", "lake.png")
    assert pairs_in(ChangeDataset(tmp_path, **refusal(tmp_path).choices[0])) == {"all": [0]}


def test_splits_in_a_format_that_is_not_read_are_never_dropped_in_silence(tmp_path):
    write_form(tmp_path, "A/{}.png, B/{}.png, label/{}.png", ["x", "y"])
    (tmp_path / "splits.json").write_text('{"train": ["x"], "test": ["y"]}')
    assert pairs_in(ChangeDataset(tmp_path, **refusal(tmp_path).choices[0])) == {"all": [0, 1]}


def test_a_folder_inside_a_site_is_no_site(tmp_path):
    write_form(tmp_path, "{}/im1.png, {}/im2.png, {}/ref.png", ["rome", "oslo", "oslo/previews"])
    assert "belong to no pair" in str(refusal(tmp_path))
