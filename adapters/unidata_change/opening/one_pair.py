"""A pair that is named file by file, as in `("before.tif", "after.tif", "mask.tif")`."""

import os
from collections.abc import Sequence

from unidata.plugin import DataError, Inferences, PathLike, files, listed, quoted
from unidata_change.opening.leftovers import require_no_other_rasters
from unidata_change.opening.pairs import (
    IMAGE_ROLES,
    LABEL_MAP_ROLES,
    Files,
    Found,
    band_files,
    band_name,
    is_image,
    stem,
)
from unidata_change.opening.request import Request

_ROLES_BY_COUNT = {
    2: IMAGE_ROLES,
    3: (*IMAGE_ROLES, "mask"),
    4: (*IMAGE_ROLES, *LABEL_MAP_ROLES),
    5: (*IMAGE_ROLES, "mask", *LABEL_MAP_ROLES),
}


def found_in(paths: Sequence[PathLike], request: Request) -> Found:
    """The pair is called after its dates. A date may be a folder with a file for each band."""
    if len(paths) not in _ROLES_BY_COUNT or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError(
            f"source={quoted(paths)} is not valid: give the files of before and after, then of a mask, two label "
            "maps, or all three. For several pairs, give their folder or a list file."
        )
    for name, value in {"folders": request.folders, "lists": request.lists}.items():
        if value is not None:
            raise ValueError(f"{name}= does not apply to a pair that is named file by file. Leave it out.")
    storage = files.Storage()
    located = [os.fspath(files.existing(path, storage)) for path in paths]
    root = files.common_folder(map(files.parent, located))
    require_no_other_rasters(root, map(os.path.basename, located))
    found = Found(root, inferences=Inferences({"layout": "one pair"}), owns_root=False)
    by_role = {
        role: _files_of(path, request, found)
        for role, path in zip(_ROLES_BY_COUNT[len(paths)], located, strict=True)
    }
    date_names = dict.fromkeys(stem(os.path.basename(path)) for path in located[: len(IMAGE_ROLES)])
    found.add("_".join(date_names), None, by_role)
    return found


def _files_of(path: str, request: Request, found: Found) -> Files:
    if not files.is_dir(path):
        return (path,)
    _, names = files.children(path)
    others = [name for name in names if is_image(name) and not band_name(name)]
    bands = band_files(path, [name for name in names if band_name(name)])
    if bands and others and request.bands is None:
        raise DataError(
            f"{path} has {listed(others)} beside its bands. Name the bands to use with bands= to leave those out.",
            [{"bands": list(map(band_name, bands))}],
        )
    found.inferences.leave_out("images that are not named for a band", others)
    if not bands:
        raise DataError(
            f"{path} is a folder, but has no single file for each band whose name ends in it, as B02.tif "
            "does. For folders of many pairs, give the folder that holds them, and name them with folders=."
        )
    return bands
