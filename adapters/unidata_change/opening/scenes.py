"""Which pairs show the same scene, so that splits keep them together."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from unidata.plugin import FEWEST_GROUPS, Array, DataError, files, linked, listed
from unidata_change.opening import scene_names, sites
from unidata_change.opening.frames import Frame
from unidata_change.opening.pairs import IMAGE_ROLES, Pair

type Groups = Mapping[str, object] | Callable[[str], object] | Sequence[object] | Array | bool | None
"""The argument `groups`."""

_NUMBERED = re.compile(r"[\d_]+")


class Scenes(NamedTuple):
    """The scenes of a source's pairs."""

    names: list[str]
    """One for each pair."""
    found_how: str
    is_lone: bool
    """Whether there is only one outside test, so that it has to be split into regions."""
    runs_lengthwise: bool = False
    """Whether tiles go along the longer side. Saved splits rely on their order, so only the names decide that."""
    follows_grids: bool = True

    def describe(self) -> str:
        """How the scenes were found, for `info`."""
        return "a lone one, split into regions" if self.is_lone else self.found_how


def _equal(one: str, other: str) -> bool:
    return one == other or (
        files.size(one) == files.size(other) and files.read_bytes(one) == files.read_bytes(other)
    )


def require_apart(pairs: Sequence[Pair], by_name: bool) -> None:
    """Refuse a pair that is in two splits. Bare numbers start again in each split's folder, so there the
    files decide."""
    first: dict[str, Pair] = {}
    twice = []
    for pair in pairs:
        other = first.setdefault(pair.name, pair)
        if other.split != pair.split:
            same = all(_equal(other.files[role][0], pair.files[role][0]) for role in IMAGE_ROLES)
            if same or (by_name and not _NUMBERED.fullmatch(pair.name)):
                twice.append((other, pair, same))
    if not twice:
        return
    other, pair, same = twice[0]
    alternative = "" if same else ", or pass groups=False if equal names mean different places"
    raise DataError(
        f"{listed(one.name for one, *_ in twice)} are in both {other.split} and {pair.split}, which would leak: "
        f"{other.files['before'][0]!r} and {pair.files['before'][0]!r}. Keep each in one split{alternative}.",
        [] if same else [{"groups": False}],
    )


def require_whole_scenes(pairs: Sequence[Pair], scenes: Scenes) -> None:
    """Refuse a scene that the data's own splits cut through."""
    split_of: dict[str, str | None] = {}
    for pair, scene in zip(pairs, scenes.names, strict=True):
        other = split_of.setdefault(scene, pair.split)
        if other != pair.split:
            raise DataError(
                f"{other} and {pair.split} share the groups of pairs that show one scene, such as {scene!r} in "
                f"{pair.name!r}, which would leak. Keep each scene in one split, or pass groups=False to take "
                "the splits as they are.",
                [{"groups": False}],
            )


def unique_names(pairs: Sequence[Pair]) -> list[str]:
    """The pairs' names, with the split or a count where they repeat."""
    repeats = Counter(pair.name for pair in pairs)
    seen: Counter[str] = Counter()
    names = []
    for pair in pairs:
        name = f"{pair.split}/{pair.name}" if pair.split and repeats[pair.name] > 1 else pair.name
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def scenes_of(pairs: Sequence[Pair], groups: Groups) -> Scenes:
    """The scenes that `groups` gives, or else those that the names suggest."""
    if groups is not None and not isinstance(groups, bool):
        return Scenes(_given(pairs, groups), "given", is_lone=False)
    is_test = [pair.split == "test" for pair in pairs]
    named = None if groups is False else scene_names.infer([pair.name for pair in pairs], is_test)
    if named:
        names = _within_splits(pairs, named)
        largest = names.index(Counter(names).most_common(1)[0][0])
        found_how = f"from the names, as {names[largest]!r} in {pairs[largest].name!r}"
    else:
        names = [pair.files["before"][0] for pair in pairs]
        found_how = "one for each pair" if len(set(names)) == len(names) else "one for each earlier image"
    is_lone = _is_lone(pairs, names)
    return Scenes(names, found_how, is_lone, runs_lengthwise=is_lone, follows_grids=groups is not False)


def _is_lone(pairs: Sequence[Pair], names: Sequence[str]) -> bool:
    outside_test = {name for name, pair in zip(names, pairs, strict=True) if pair.split != "test"}
    return len(outside_test) == 1


def joined_on_the_ground(
    pairs: Sequence[Pair], frames: Sequence[Frame], scenes: Scenes, groups: Groups
) -> Scenes:
    """The scenes, with those that overlap by their grids made one. Given scenes stay as they are."""
    overlaps = list(sites.overlapping_frames(frames)) if scenes.follows_grids else []
    for one, other in ((pairs[first], pairs[second]) for first, second in overlaps):
        if one.split != other.split:
            raise DataError(
                f"{one.files['before'][0]!r} of {one.split} and {other.files['before'][0]!r} of {other.split} overlap "
                "on the ground, which would leak. Keep them in one split, or pass groups=False to take the splits as "
                "they are.",
                [{"groups": False}],
            )
    if not overlaps or not isinstance(groups, bool | None):
        return scenes
    names = _joined(scenes.names, overlaps)
    found_how = f"{scenes.found_how}, and joined where they overlap on the ground"
    return scenes._replace(names=names, found_how=found_how, is_lone=_is_lone(pairs, names))


def are_inferred(groups: Groups) -> bool:
    """Whether the option leaves it to us to find the scenes."""
    return groups is None or groups is True


def joined_by_files(pairs: Sequence[Pair], scenes: Scenes, groups: Groups) -> Scenes:
    """The scenes, with those made one whose pairs share a file, as the pairs of three dates do."""
    if not are_inferred(groups):
        return scenes
    first_with_file: dict[tuple[str | None, str], int] = {}
    links = []
    for row, pair in enumerate(pairs):
        for role in IMAGE_ROLES:
            first = first_with_file.setdefault((pair.split, pair.files[role][0]), row)
            if scenes.names[first] != scenes.names[row]:
                links.append((first, row))
    if not links:
        return scenes
    names = _joined(scenes.names, links)
    if len(set(names)) < FEWEST_GROUPS:  # all are compared with one reference
        return scenes
    return scenes._replace(names=names, found_how=f"{scenes.found_how}, and joined where they share a file")


def _joined(names: Sequence[str], links: list[tuple[int, int]]) -> list[str]:
    """Each pair's scene, after those of linked pairs have become one."""
    first_of_scene: dict[str, int] = {}
    by_name = [(first_of_scene.setdefault(name, row), row) for row, name in enumerate(names)]
    return [names[leader] for leader in linked(len(names), by_name + links).tolist()]


def _given(
    pairs: Sequence[Pair], groups: Mapping[str, object] | Callable[[str], object] | Sequence[object] | Array
) -> list[str]:
    if isinstance(groups, Mapping):
        if absent := [pair.name for pair in pairs if pair.name not in groups]:
            raise ValueError(f"groups= lacks the pairs {listed(absent)}. Give a scene for each name.")
        return [str(groups[pair.name]) for pair in pairs]
    if callable(groups):
        return [str(groups(pair.name)) for pair in pairs]
    if len(groups) != len(pairs):
        raise ValueError(f"groups= has {len(groups)} scenes for {len(pairs)} pairs. Give one for each.")
    return list(map(str, groups))


def _within_splits(pairs: Sequence[Pair], named: scene_names.NamedScenes) -> list[str]:
    """The scenes, with the split in front where one name in two splits need not mean one place."""
    splits_of_scene = defaultdict(set)
    for pair, scene in zip(pairs, named.scenes, strict=True):
        splits_of_scene[scene].add(pair.split)
    names = []
    for pair, scene in zip(pairs, named.scenes, strict=True):
        starts_again = _NUMBERED.fullmatch(scene)  # as bare numbers do in each split's folder
        is_contradicted = not named.are_certain and len(splits_of_scene[scene]) > 1
        names.append(f"{pair.split}/{scene}" if pair.split and (starts_again or is_contradicted) else scene)
    return names
