"""Finding the scenes in the names of pairs that were cut from them, such as `paris_256_512`.

One name proves nothing, so all of them decide together how many trailing counters number the tiles.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from unidata.plugin import split_named

_LAST_COUNTER = re.compile(r"(.*[^_/ -])[_/ -]+(?:[xyrc]|row|col|tile|patch)?\d+(?:[xyc]\d+)?", re.IGNORECASE)
_LAST_WORD = re.compile(r"_[^\W\d_]+$")
_ROW_AND_COLUMN = re.compile(r"(.+)_\d+_\d+")
_ENOUGH_TO_SPLIT = 3


class NamedScenes(NamedTuple):
    """What the names say."""

    scenes: list[str]
    """One for each name."""
    are_certain: bool
    """Whether the names are a scene, a row and a column. Other counters may number unrelated images."""


def infer(names: Sequence[str], is_test: Sequence[bool]) -> NamedScenes | None:
    """The coarsest scenes that leave enough to split, or None if each name is a scene of its own."""
    names = _without_shared_ending(names)
    for scenes in reversed(_ever_coarser(names)):
        if _are_scene_row_and_column(names, scenes):
            return NamedScenes(scenes, are_certain=True)
        outside_test = [scene for scene, held_out in zip(scenes, is_test, strict=True) if not held_out]
        joins_pairs = len(set(scenes)) < len(set(names))
        if joins_pairs and _can_be_split(outside_test):
            return NamedScenes(scenes, are_certain=False)
    return None


def _can_be_split(scenes: Sequence[str]) -> bool:
    """A few stray names beside `img_1` to `img_999` must not make one scene of all those."""
    sizes = Counter(scenes).values()
    return len(sizes) >= _ENOUGH_TO_SPLIT and max(sizes) <= len(scenes) / 2


def _without_shared_ending(names: Sequence[str]) -> list[str]:
    """Drop the words that end every name, such as `_rgb`."""
    while (ending := _LAST_WORD.search(names[0])) and all(name.endswith(ending[0]) for name in names):
        names = [name.removesuffix(ending[0]) for name in names]
    return list(names)


def _ever_coarser(names: list[str]) -> list[list[str]]:
    """The names without one counter, without two, and so on."""
    readings = []
    while (coarser := [_without_a_counter(name) for name in names]) != names:
        readings.append(coarser)
        names = coarser
    return readings


def _without_a_counter(name: str) -> str:
    match = _LAST_COUNTER.fullmatch(name)
    if match is None or split_named(match[1]):  # `train_7` is a scene, and `train` is none
        return name
    return match[1]


def _are_scene_row_and_column(names: Sequence[str], scenes: Sequence[str]) -> bool:
    matches = zip(map(_ROW_AND_COLUMN.fullmatch, names), scenes, strict=True)
    fitting = [scene for match, scene in matches if match and match[1] == scene]
    return len(fitting) > len(names) / 2
