"""The arguments of `ChangeDataset` that say how to open a source, and their checks."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from unidata.plugin import (
    PathLike,
    TableOptions,
    one_of,
    quoted,
    splits_of_keys,
    vision,
)
from unidata_change.opening.encodings import Value
from unidata_change.opening.masks import StatedEncoding
from unidata_change.opening.scenes import Groups

type Origin = PathLike | Sequence[PathLike]
"""A folder, a list file, or the files of one pair."""
type Lists = PathLike | Mapping[str, PathLike] | Literal[False] | None
"""The argument `lists`."""
type Nodata = float | Literal[False] | None
"""The argument `nodata`: a value, False if every pixel counts, or None for what the files say."""


_COUNTS_OF_FOLDERS = range(2, 6)


class Request(NamedTuple):
    """What the user asked for. The docstring of `ChangeDataset` explains each field."""

    tile_size: vision.Size | None
    stride: vision.Size | None
    folders: Sequence[str] | None
    lists: Lists
    encoding: str | None
    missing: Literal["raise", "skip"]
    bands: Sequence[int | str] | None
    mask_encoding: StatedEncoding
    ignore_value: Value | None
    groups: Groups
    nodata: Nodata
    align: bool | None

    def checked(self) -> "Request":
        """Return the request, or raise a ValueError that names an argument of the wrong type."""
        one_of("missing", self.missing, ("raise", "skip"))
        TableOptions(encoding=self.encoding).checked()
        if self.folders is not None:
            are_paths = _is_list_of(self.folders, str, os.PathLike) and all(self.folders)
            is_valid = are_paths and len(self.folders) in _COUNTS_OF_FOLDERS
            _require(
                "folders",
                self.folders,
                is_valid,
                "before and after, then a mask, two label maps, or all three",
            )
        if self.lists is not None and self.lists is not False and not isinstance(self.lists, Mapping):
            _require(
                "lists", self.lists, _is_path(self.lists), "a list's name or path, a dict of them, or False"
            )
        if self.bands is not None:
            _require("bands", self.bands, _is_list_of(self.bands, int, np.integer, str), "positions or names")
        if self.ignore_value is not None:
            _require(
                "ignore_value", self.ignore_value, _is_value(self.ignore_value), "a level or an (r, g, b)"
            )
        if self.mask_encoding is not None and not isinstance(self.mask_encoding, str):
            is_valid = _is_table(self.mask_encoding)
            _require("mask_encoding", self.mask_encoding, is_valid, "a name, or a dict of classes by value")
        if self.groups is not None and not isinstance(self.groups, bool) and not callable(self.groups):
            is_valid = isinstance(self.groups, Collection) and not isinstance(self.groups, str | bytes | set)
            _require("groups", self.groups, is_valid, "a function or dict of the name, a list, or False")
        _require("align", self.align, isinstance(self.align, bool | None), "True or False")
        folders = None if self.folders is None else tuple(map(os.fspath, self.folders))
        return self._replace(folders=folders, nodata=_checked_nodata(self.nodata))


def _checked_nodata(nodata: Nodata) -> Nodata:
    """NaN is missing anyway, so it needs no saying."""
    if nodata is None or nodata is False:
        return nodata
    _require(
        "nodata", nodata, _is_list_of([nodata], int, float, np.integer, np.floating), "one number, or False"
    )
    return float(nodata) if np.isfinite(nodata) else None


def checked_tiling(tile_size: object, stride: object) -> tuple[vision.Size | None, vision.Size | None]:
    """Both arguments as (height, width). By default tiles do not overlap."""
    size = None if tile_size is None else vision.size_of("tile_size", tile_size)
    if stride is None:
        return size, size
    steps = vision.size_of("stride", stride)
    if size is None or steps[0] > size[0] or steps[1] > size[1]:
        raise ValueError(f"stride={stride} needs a tile_size at least as large, or tiles would leave gaps.")
    return size, steps


def require_path(name: str, value: object) -> None:
    """Raise ValueError unless the argument `name` is a path."""
    _require(name, value, _is_path(value), "a path, a tuple of one pair's files, or a dict of those by split")


def by_split[Given](name: str, paths: Mapping[str, Given]) -> dict[str, Given]:
    """The dict that is the argument `name`, with each split under its usual name."""
    _require(name, paths, len(paths) > 0, "at least one split")
    splits = splits_of_keys(name, paths)
    for key, path in paths.items():
        if name != "source" or not isinstance(path, tuple | list):
            require_path(f"{name}[{key!r}]", path)
    return dict(zip(splits, paths.values(), strict=True))


def _require(name: str, value: object, is_valid: bool, wanted: str) -> None:
    if not is_valid:
        raise ValueError(f"{name}={quoted(value)} is not valid: give {wanted}.")


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and value != ""


def _is_list_of(value: object, *types: type) -> bool:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, Sequence) or isinstance(value, str | bytes):
        return False
    return all(isinstance(item, types) and not isinstance(item, bool) for item in value)


def _is_value(value: object) -> bool:
    """Whether it is a grey level or a colour."""
    is_colour = _is_list_of(value, int, np.integer) and np.shape(np.array(value)) == (3,)
    return is_colour or _is_list_of([value], int, np.integer)


def _is_table(value: object) -> bool:
    if not isinstance(value, Mapping) or not value:
        return False
    has_values_as_keys = all(key is None or _is_value(key) for key in value)
    return has_values_as_keys and _is_list_of(list(value.values()), int, np.integer)
