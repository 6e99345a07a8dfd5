"""Which pairs show the same scene, so that splits keep them together."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from unidata.plugin import files, listed
from unidata_change.pairs import IMAGE_ROLES, Pair

_CUT = re.compile(r"(.+)_\d+_\d+")
_NUMBERED = re.compile(r"[\d_]+")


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
    if twice:
        other, pair, same = twice[0]
        raise ValueError(
            f"{listed(one.name for one, *_ in twice)} are in both {other.split} and {pair.split}, which would leak: "
            f"{other.files['before'][0]!r} and {pair.files['before'][0]!r}. Keep each in one split"
            + ("." if same else ", or pass groups=False if equal names mean different places.")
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


def scenes_of(
    pairs: Sequence[Pair], groups: Mapping[str, Any] | Callable[[str], Any] | Sequence[Any] | bool
) -> tuple[list[str], str]:
    """Each pair's scene, and how that was found."""
    if isinstance(groups, Mapping):
        if absent := [pair.name for pair in pairs if pair.name not in groups]:
            raise ValueError(f"groups= lacks the pairs {listed(absent)}. Give a scene for each name.")
        return [str(groups[pair.name]) for pair in pairs], "given"
    if callable(groups):
        return [str(groups(pair.name)) for pair in pairs], "given"
    if not isinstance(groups, bool):
        if len(groups) != len(pairs):
            raise ValueError(f"groups= has {len(groups)} scenes for {len(pairs)} pairs. Give one for each.")
        return list(map(str, groups)), "given"
    cuts = [_CUT.fullmatch(pair.name) if groups else None for pair in pairs]
    if 2 * sum(map(bool, cuts)) > len(pairs):
        found = [cut[1] if cut else pair.name for pair, cut in zip(pairs, cuts, strict=True)]
        found = [
            f"{p.split}/{scene}" if p.split and _NUMBERED.fullmatch(scene) else scene
            for p, scene in zip(pairs, found, strict=True)
        ]
        return found, "from names like <scene>_<row>_<column>"
    return [pair.files["before"][0] for pair in pairs], "one for each pair"
