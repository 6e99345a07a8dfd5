"""A pair that is named file by file, as in `("before.tif", "after.tif", "mask.tif")`."""

import os
from collections.abc import Sequence

from unidata.plugin import DataError, Inferences, PathLike, files, quoted
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES, Files, Found, band_files, stem
from unidata_change.opening.request import Request

_ROLES_BY_COUNT = {
    2: IMAGE_ROLES,
    3: (*IMAGE_ROLES, "mask"),
    4: (*IMAGE_ROLES, *LABEL_MAP_ROLES),
    5: (*IMAGE_ROLES, "mask", *LABEL_MAP_ROLES),
}


def found_in(paths: Sequence[PathLike], request: Request) -> Found:
    """The pair is called as its first date is. A date may be a folder with a file for each band."""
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
    found = Found(root, inferences=Inferences({"layout": "one pair"}), owns_root=False)
    by_role = {role: _files_of(path) for role, path in zip(_ROLES_BY_COUNT[len(paths)], located, strict=True)}
    found.add(stem(os.path.basename(located[0])), None, by_role)
    return found


def _files_of(path: str) -> Files:
    if not files.is_dir(path):
        return (path,)
    _, names = files.children(path)
    bands = band_files(path, names)
    if not bands:
        raise DataError(
            f"{path} is a folder, but not of one date's bands, such as B02.tif and B03.tif. Give a file. For folders "
            "of many pairs, give the folder that holds them, and name them with folders=."
        )
    return bands
