from itertools import product

import numpy as np
import pytest

from helpers import save, write_pairs
from unidata import ChangeDataset

MASK = np.eye(8, dtype=np.uint8) * 255
CITIES = ["paris", "new york", "abu_dhabi", "lyon", "beihai"]


def opened(folder, names, **options):
    return ChangeDataset(write_pairs(folder, dict.fromkeys(names, MASK)), **options)


@pytest.mark.parametrize(
    "form",
    [
        "{city}_{row}_{column}",
        "{city}_{tile}",
        "{city}-{row}-{column}",
        "{city}_x{row}_y{column}_rgb",
        "{city}_tile_{tile}",
        "{city}_r{row}c{column}",
        "P000{number}__1024__{row}___{column}",
        "{city}_2019_{row}_{column}",
        "{city}/{tile}",
        "{city}/01/e{tile}f{number}ab",
        "{number}_{tile}",
        "{number}_{row}_{column}",
        "train_{number}_{tile}",
        "train_{number}_{row}_{column}",
        "scene_{number}_{row}_{column}",
        "{city}{tile}",
        "{city}.{row}.{column}",
        "{city} ({tile})",
        "tile_{row}_{column}_{city}",
        "{number}{tile}_{city}",
        "{city}_png.rf.{row}f3a{column}c9e{number}",
        "{city}_{row}_jpg.rf.0a{column}b",
        "levir_{number}_{tile}",
        "{city}_{row}_{copy}",
    ],
)
def test_no_fold_parts_the_tiles_of_a_scene(tmp_path, form):
    scene_of = {}
    for (number, city), row, column in product(enumerate(CITIES), range(2), range(2)):
        place = {"row": row, "column": column, "tile": 2 * row + column, "copy": ["plain", "flipped"][column]}
        scene_of[form.format(city=city, number=number, **place)] = city
    data = opened(tmp_path, scene_of)
    assert data.info["scenes"] == len(CITIES)
    for fold in data.kfold(5):
        held_out = [scene_of[data.names[index]] for index in fold.validation_indices]
        assert held_out == held_out[:1] * 4


@pytest.mark.parametrize("form", ["{}", "train_{}", "img_{}", "2019_{}", "pair-{}_rgb", "town{}", "img ({})"])
def test_one_counter_alone_numbers_the_scenes(tmp_path, form):
    assert opened(tmp_path, map(form.format, range(6))).info["scenes"] == 6


def test_a_run_in_another_light_stays_with_its_plain_form(tmp_path):
    runs = [f"hall_{hall}/run_0{light}" for hall in range(4) for light in ("", "_dark", "_dust")]
    data = opened(tmp_path, [f"{run}/{frame}" for run in runs for frame in range(2)])
    for fold in data.kfold(4):
        assert len({data.names[index].partition("/")[0] for index in fold.validation_indices}) == 1
    assert data.info["scenes"] == 4


def test_stray_names_do_not_make_one_scene_of_the_others(tmp_path):
    assert opened(tmp_path, ["demo", "extra", *map("img_{}".format, range(8))]).info["scenes"] == 10


def test_groups_false_overrules_the_names(tmp_path):
    names = [f"{city}_{tile}" for city in CITIES for tile in range(2)]
    assert opened(tmp_path, names, groups=False).info["scenes"] == 10


def test_the_datas_own_splits_overrule_only_a_doubtful_scene(tmp_path):
    for split, tile in product(("train", "val"), range(2)):
        write_pairs(tmp_path / "doubtful" / split, {f"{city}_{len(split)}{tile}": MASK for city in CITIES})
        write_pairs(tmp_path / "certain" / split, {f"{city}_{len(split)}_{tile}": MASK for city in CITIES})
    data = ChangeDataset(tmp_path / "doubtful")
    assert data.split_sizes == {"train": 10, "validation": 10} and data.info["scenes"] == 10
    with pytest.raises(ValueError, match="share the groups") as caught:
        ChangeDataset(tmp_path / "certain")
    assert ChangeDataset(tmp_path / "certain", **caught.value.choices[0]).split_sizes == data.split_sizes


def test_a_stray_name_does_not_make_a_row_of_the_scene_number(tmp_path):
    names = [f"levir_{scene}_{tile}" for scene, tile in product(range(4), repeat=2)]
    assert opened(tmp_path, ["demo", *names]).info["scenes"] == 5


def test_offsets_in_pixels_are_of_one_scene(tmp_path):
    names = [f"whu_{top}_{left}" for top, left in product((0, 256, 512, 520), repeat=2)]
    assert opened(tmp_path, names).info["inferred"]["scenes"] == "a lone one, split into regions"


def test_copies_stay_together_however_few_the_originals_are(tmp_path):
    names = [f"{city}_png.rf.{copy}" for city in CITIES[:2] for copy in ("0a1f", "b77c", "e9d")]
    assert opened(tmp_path, names).info["scenes"] == 2


@pytest.mark.parametrize("form", ["From{}To{}_{:02}", "{}_{}_tile{}", "{2}_{0}-{1}"])
def test_one_place_over_several_spans_of_years_is_one_scene(tmp_path, form):
    spans = [(1990, 1993), (1990, 2001), (1993, 2001), (2001, 2015)]
    place_of = {form.format(*span, place): place for span in spans for place in range(1, 9)}
    data = opened(tmp_path, place_of).shuffle_split()
    train, validation = (
        {place_of[data.names[index]] for index in part}
        for part in (data.train_indices, data.validation_indices)
    )
    assert train.isdisjoint(validation) and len(validation) == 2


def test_listed_pairs_that_share_a_file_are_one_scene(tmp_path):
    lines = []
    for tile, (before, after) in product(range(8), [(15, 16), (15, 18), (16, 18)]):
        paths = [f"HS{before}_{tile}.png", f"HS{after}_{tile}.png", f"masks/{before}{after}_{tile}.png"]
        for path in paths:
            save(tmp_path / path, MASK)
        lines.append(" ".join(paths))
    (tmp_path / "pairs.txt").write_text("\n".join(["before after mask", *lines]))
    data = ChangeDataset(tmp_path / "pairs.txt").shuffle_split()
    assert set(data.train_indices // 3).isdisjoint(data.validation_indices // 3)
