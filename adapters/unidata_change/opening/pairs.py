"""Pairs of files, and matching them by stem."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from unidata.plugin import DataError, files, vision

Files: TypeAlias = tuple[str, ...]
"""One file, or one for each band."""

IMAGE_ROLES = ("before", "after")
LABEL_MAP_ROLES = ("label_before", "label_after")
LABEL_ROLES = ("mask", *LABEL_MAP_ROLES)
_BAND = re.compile(r"(?:^|[_.-])(B(\d+)(A?))$", re.IGNORECASE)


@dataclass
class Pair:
    """The files of one place by role, and the split that they came in, if any."""

    name: str
    files: dict[str, Files]
    split: str | None = None


@dataclass
class Found:
    """What a layout holds. `problems` says why each incomplete pair is so."""

    root: Path
    layout: str
    pairs: list[Pair] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, split: str | None, wanted: Mapping[str, Files | str]) -> None:
        """`wanted` has each role's files, or else where they should have been."""
        if absent := [f"no {role} in {place}" for role, place in wanted.items() if isinstance(place, str)]:
            self.problems[f"{split}/{name}" if name in self.problems else name] = " and ".join(absent)
        else:
            self.pairs.append(Pair(name, {role: tuple(found) for role, found in wanted.items()}, split))


def stem(name: str) -> str:
    """A name without its image suffix. Other dots stay."""
    return os.path.splitext(name)[0] if name.lower().endswith(vision.IMAGE_SUFFIXES) else name


def band_name(path: str) -> str | None:
    """The band that a file's name ends in, such as "B8A", if any."""
    match = _BAND.search(stem(os.path.basename(path)))
    return match[1].upper() if match else None


def band_files(folder: Path, names: Iterable[str]) -> Files:
    """The images of a folder in band order, where B8A follows B08; none unless each is named for a band."""
    matches = {
        name: _BAND.search(stem(name)) for name in names if name.lower().endswith(vision.IMAGE_SUFFIXES)
    }
    places = {name: (int(match[2]), match[3]) for name, match in matches.items() if match}
    if not len(matches) == len(places) == len(set(places.values())):
        return ()
    return tuple(str(folder / name) for name in sorted(places, key=places.__getitem__))


def by_stem(folder: Path) -> dict[str, Files]:
    """The images below `folder`. A sub-folder of band files counts as one."""
    found: dict[str, Files] = {}
    for prefix, names in files.walk(folder):
        if prefix and (bands := band_files(folder / prefix, names)):
            found[prefix[:-1]] = bands
            continue
        for name in names:
            if name.lower().endswith(vision.IMAGE_SUFFIXES):
                path = os.path.join(folder, prefix + name)
                other = found.setdefault(prefix + stem(name), (path,))
                if other != (path,):
                    raise DataError(
                        f"{other[0]!r} and {path!r} have one stem, and pairs match by stem. Keep one."
                    )
    return found
