"""Pairs of files, and the files of an image that has one for each band."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from unidata.plugin import DataError, Inferences, Location, files, rasters

type Files = tuple[str, ...]
"""One file, or one for each band."""

IMAGE_ROLES = ("before", "after")
LABEL_MAP_ROLES = ("label_before", "label_after")
LABEL_ROLES = ("mask", *LABEL_MAP_ROLES)
_BAND = re.compile(r"(?:^|[_.-])(B(\d+)(A?))(?:_\d+m)?$", re.IGNORECASE)  # Sentinel-2 adds the resolution


@dataclass
class Pair:
    """The files of one place by role, and the split that they came in, if any."""

    name: str
    files: dict[str, Files]
    split: str | None = None


@dataclass
class Found:
    """What a source holds, before any image is read."""

    root: Location
    pairs: list[Pair] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """Why each incomplete pair is so."""
    faults: list[DataError] = field(default_factory=list)
    """What else is wrong. It is reported together with what the images show."""
    lists: list[Location] = field(default_factory=list)
    """The list files that were read."""
    mask_encodings: dict[str, str] = field(default_factory=dict)
    """Those that the layout declares, by the masks' suffix."""
    inferences: Inferences = field(default_factory=Inferences)
    owns_root: bool = True
    """Whether `root` is the dataset's own folder. That of a pair which was named file by file is not."""

    def add(self, name: str, split: str | None, wanted: Mapping[str, Files | str]) -> None:
        """`wanted` has each role's files, or else where they should have been."""
        if absent := [f"no {role} in {place}" for role, place in wanted.items() if isinstance(place, str)]:
            self.refuse(name, split, " and ".join(absent))
        else:
            self.pairs.append(Pair(name, {role: tuple(found) for role, found in wanted.items()}, split))

    def refuse(self, name: str, split: str | None, problem: str) -> None:
        """Note an incomplete pair."""
        self.problems[f"{split}/{name}" if name in self.problems else name] = problem


def is_image(name: str) -> bool:
    """Whether a file's name has the suffix of an image."""
    return name.lower().endswith(rasters.SUFFIXES)


def stem(name: str) -> str:
    """A name without its image suffix. Other dots stay."""
    return name.rpartition(".")[0] if is_image(name) else name


def band_name(path: str) -> str | None:
    """The band that a file's name ends in, such as "B8A", if any."""
    match = _BAND.search(stem(os.path.basename(path)))
    return match[1].upper() if match else None


def band_files(folder: str, names: Iterable[str]) -> Files:
    """The images of a folder in band order, where B8A follows B08; none unless each is named for a band."""
    name_of_band = {}
    for name in filter(is_image, names):
        match = _BAND.search(stem(os.path.basename(name)))
        band = match and (int(match[2]), match[3])
        if not band or band in name_of_band:
            return ()
        name_of_band[band] = name
    return tuple(files.join(folder, name_of_band[band]) for band in sorted(name_of_band))
