"""Finding the scenes in the names of pairs that were cut from them, such as `paris_256_512`.

One name proves nothing, so all of them decide together how many trailing counters number the tiles.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from unidata.plugin import FEWEST_GROUPS, split_named
from unidata_change.opening.words import without_span_of_years

_SEPARATOR = "[_/ .(-]"
_NUMBER = r"(?:[xyrc]|row|col|tile|patch)?\d+(?:[xyc]\d+)?\)?"
_LAST_COUNTER = re.compile(rf"(.*[^_/ .(-]){_SEPARATOR}+{_NUMBER}", re.IGNORECASE)
_ATTACHED_COUNTER = re.compile(r"(.*[^\W\d_])\d+")
_WORDS_AFTER_A_COUNTER = re.compile(rf"(.*\d\)?){_SEPARATOR}+(\D+)")
_ROW_AND_COLUMN = re.compile(r"(?P<scene>.+)_(?P<row>\d+)_(?P<column>\d+)")
_ROBOFLOW_COPY = re.compile(r"(?:_(?:png|jpe?g|tiff?|bmp))?\.rf\.[0-9a-z]+$", re.IGNORECASE)
_WORD_AFTER_A_DIGIT = re.compile(rf"(?<=\d){_SEPARATOR}*[^\W\d_]")
_LEAST_TILE_STEP = 16  # pixels; counters go up in smaller steps than the offsets of tiles do


class NamedScenes(NamedTuple):
    """What the names say."""

    scenes: list[str]
    """One for each name."""
    are_certain: bool
    """Whether the names are a scene, a row and a column, or copies. Other counters may number unrelated images."""


def infer(names: Sequence[str], is_test: Sequence[bool]) -> NamedScenes | None:
    """The coarsest scenes that leave enough to split, or None if each name is a scene of its own."""
    named = _by_counters(names, is_test)
    if named and (named.are_certain or len(set(named.scenes)) <= len(names) / 2):
        return named
    return _by_folders(names, is_test) or named


def _by_folders(names: Sequence[str], is_test: Sequence[bool]) -> NamedScenes | None:
    """Tiles whose own names say nothing, as hashes do, may lie in a folder for each scene."""
    for depth in range(1, min((name.count("/") for name in names), default=0) + 1):
        scenes = ["/".join(name.split("/")[:depth]) for name in names]
        if _joins(scenes, names) and _can_be_split(_outside_test(scenes, is_test)):
            return NamedScenes(scenes, are_certain=False)
    return None


def _outside_test(scenes: Sequence[str], is_test: Sequence[bool]) -> list[str]:
    return [scene for scene, held_out in zip(scenes, is_test, strict=True) if not held_out]


def _by_counters(names: Sequence[str], is_test: Sequence[bool]) -> NamedScenes | None:
    originals = _without_spans(_originals(names))
    counted = _with_counters_last(originals)
    lone_scene = None
    for scenes in reversed(_ever_coarser(counted)):
        outside_test = _outside_test(scenes, is_test)
        if tiles := _as_rows_and_columns(counted, scenes):
            cut_scenes = {tile["scene"] for tile in tiles}.intersection(outside_test)
            if len(cut_scenes) > 1 or _are_offsets(tiles):
                return NamedScenes(scenes, are_certain=True)
            # `levir_7_12` may as well be tile 12 of scene 7, and those scenes can be split.
            lone_scene = NamedScenes(scenes, are_certain=False)
        elif _joins(scenes, originals) and _can_be_split(outside_test):
            return NamedScenes(scenes, are_certain=False)
    if lone_scene is None and _joins(originals, names):
        return NamedScenes(originals, are_certain=True)
    return lone_scene


def _originals(names: Sequence[str]) -> list[str]:
    """For each name, that of which it is an altered copy, as `tile_07rotate90` is of `tile_07`, or else itself."""
    names = [_ROBOFLOW_COPY.sub("", name) for name in names]
    known = set(names)
    originals = []
    for name in names:
        beginnings = (name[: match.start()] for match in _WORD_AFTER_A_DIGIT.finditer(name))
        originals.append(next((beginning for beginning in beginnings if beginning in known), name))
    return originals


def _without_spans(names: list[str]) -> list[str]:
    """`From1990To1993_7` and `From1990To2001_7` show one place."""
    places = [without_span_of_years(name) for name in names]
    have_spans = all(place != name for place, name in zip(places, names, strict=True))
    return places if have_spans and _joins(places, names) else names


def _joins(scenes: Sequence[str], names: Sequence[str]) -> bool:
    return len(set(scenes)) < len(set(names))


def _can_be_split(scenes: Sequence[str]) -> bool:
    """A few stray names beside `img_1` to `img_999` must not make one scene of all those."""
    sizes = Counter(scenes).values()
    return len(sizes) >= FEWEST_GROUPS and max(sizes) <= len(scenes) / 2


def _with_counters_last(names: list[str]) -> list[str]:
    """Words after the counters go to the front if only they can be the scene, as in `tile_0_1_paris`.

    Otherwise they mark a form of the tile, as `_rgb` and `_flipped` do, and are dropped.
    """
    matches = [_WORDS_AFTER_A_COUNTER.fullmatch(name) for name in names]
    tiles = [match[1] if match else name for match, name in zip(matches, names, strict=True)]
    endings = [match[2] for match in matches if match]
    if len(endings) < len(names) or len(set(endings)) == 1:
        return tiles
    have_one_form = len({re.sub(r"\d+", "0", tile) for tile in tiles}) == 1
    has_row_and_column = len(re.findall(r"\d+", tiles[0])) > 1
    if have_one_form and (has_row_and_column or not _joins(tiles, names)):
        counters = ("_".join(re.findall(r"\d+", tile)) for tile in tiles)
        return [f"{ending}_{own}" for ending, own in zip(endings, counters, strict=True)]
    return tiles


def _ever_coarser(names: list[str]) -> list[list[str]]:
    """The names as they are, without one counter, without two, and so on."""
    readings = [names]
    while True:
        coarser_of = {name: _without_a_counter(name) for name in set(names)}
        coarser = [coarser_of[name] for name in names]
        if coarser == names:
            return readings
        readings.append(coarser)
        names = coarser


def _without_a_counter(name: str) -> str:
    """Words after the counter go with it, as they mark a form of what it counts: `run_3_dark`."""
    with_words = _WORDS_AFTER_A_COUNTER.fullmatch(name)
    counted = with_words[1] if with_words else name
    match = _LAST_COUNTER.fullmatch(counted) or _ATTACHED_COUNTER.fullmatch(counted)
    if match is None or split_named(match[1]):  # `train_7` is a scene, and `train` is none
        return name
    return match[1]


def _as_rows_and_columns(names: Sequence[str], scenes: Sequence[str]) -> list[re.Match[str]]:
    """The names that are their scene, a row and a column, if most of them are."""
    matches = zip(map(_ROW_AND_COLUMN.fullmatch, names), scenes, strict=True)
    fitting = [match for match, scene in matches if match and match["scene"] == scene]
    return fitting if len(fitting) > len(names) / 2 else []


def _are_offsets(tiles: Sequence[re.Match[str]]) -> bool:
    """Whether they count pixels, as 0, 256 and 512 do. The last tile of a row may be closer than the others."""
    ordered = sorted({int(number) for tile in tiles for number in tile.group("row", "column")})
    steps = [later - earlier for earlier, later in pairwise(ordered)]
    return ordered[0] == 0 and bool(steps) and median(steps) >= _LEAST_TILE_STEP
