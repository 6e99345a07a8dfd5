"""From a source to its complete pairs, and how each role of them is decoded."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from unidata.plugin import Cache
from unidata_change import masks
from unidata_change.layers import Bands, Classes, Picture
from unidata_change.pairs import IMAGE_ROLES, LABEL_ROLES, Found
from unidata_change.survey import Survey


@dataclass
class Contents:
    sizes: list[tuple[int, int]]
    pictures: dict[str, list[Picture | None]]
    """By role; only of roles that some pair has."""
    bands: Bands
    classes: dict[str, Classes]
    zero_is_unchanged: bool
    """Whether the label maps mark only what changed, as SECOND's do, rather than all the land."""

    def decoder(self, role: str) -> Bands | Classes:
        return self.bands if role in IMAGE_ROLES else self.classes[role]


def _require_complete(found: Found, skip: bool) -> None:
    shown = "; ".join(f"{name!r}: {problem}" for name, problem in list(found.problems.items())[:5])
    count = f"Incomplete pairs in {found.root}: {len(found.problems)}. {shown}{'; ...' * (len(found.problems) > 5)}."
    if found.problems and not (skip and found.pairs):
        raise ValueError(f"{count} Complete them" + (", or pass missing='skip'." if found.pairs else "."))
    if not found.pairs:
        raise ValueError(f"{found.root} holds no pair. Check the path and the lists.")
    if found.problems:
        warnings.warn(f"{count} They are left out; `skipped` has them all.", stacklevel=4)


def open_pairs(
    found: Found,
    skip: bool,
    bands: Sequence[int | str] | None,
    encoding: Any,
    ignore_value: Any,
    cache: Cache | None,
) -> Contents:
    """Drops the incomplete pairs from `found`."""
    if found.problems and not skip:  # before the long work
        _require_complete(found, skip)
    survey = Survey(found.pairs, cache)
    survey.sift(found)
    _require_complete(found, skip)
    sizes = [survey.size(pair.files["before"]) for pair in found.pairs]
    pictures: dict[str, list[Picture | None]] = {}
    for role in IMAGE_ROLES + LABEL_ROLES:
        if any(own := [pair.files.get(role) for pair in found.pairs]):
            pictures[role] = [
                Picture.of(paths, tuple(survey.rasters[path] for path in paths), size) if paths else None
                for paths, size in zip(own, sizes, strict=True)
            ]
    if len(maps := [role for role in LABEL_ROLES[1:] if role in pictures]) == 1:
        raise ValueError(
            f"{found.root} has the label maps of one date only. Add the other, or name the folders=."
        )

    bare = {pair.split for pair in found.pairs} - {pair.split for pair in found.pairs if len(pair.files) > 2}
    if len(pictures) > 2 and "train" in bare:
        raise ValueError(
            f"{found.root} has masks, but none in train. Complete the download, or name the folders=."
        )

    def censuses(role: str) -> list[masks.Census]:
        return [survey.censuses[picture.paths[0]] for picture in pictures.get(role, []) if picture]

    classes = {}
    if "mask" in pictures:  # beside label maps, a stated encoding is theirs
        stated = (
            None
            if maps
            else encoding
            or ("1/2" if found.layout == "OSCD" and censuses("mask")[0].path.endswith("tif") else None)
        )
        classes["mask"] = Classes(masks.encoding_of(censuses("mask"), stated, ignore_value))
    zero_is_unchanged = False
    if maps:
        before, after = map(censuses, maps)
        own_encoding = masks.encoding_of(before + after, encoding, ignore_value, semantic=True)
        classes |= dict.fromkeys(maps, Classes(own_encoding))
        zeros = [list(map(own_encoding.zeros, date)) for date in (before, after)]
        zero_is_unchanged = own_encoding.name == "SECOND" or (zeros[0] == zeros[1] and any(zeros[0]))
    dates = [picture for role in IMAGE_ROLES for picture in pictures[role] if picture]
    return Contents(sizes, pictures, Bands.of(dates, bands), classes, zero_is_unchanged)
