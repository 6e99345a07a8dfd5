"""Which sources are shards, and which split each shard is of."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from unidata.plugin import DataError, Inferences, Location, files, listed, tars
from unidata_images.opening.locating import split_in
from unidata_images.opening.tree import Tree

SHARD_COLUMN = "shard"
"""Tars of nothing but images have a column of their own names."""

_OF_A_SET = re.compile(r"(?P<set>.*)-(?P<number>\d+)-of-(?P<count>\d+)[^/]*")
_MOST_FIGURES = 10  # a repository of shards may have so many images for its README
_NUMBERED = re.compile(r"(^|[-_])\d+(-of-\d+.*)?\.")


class Shards(NamedTuple):
    """Files of one format, which hold the images."""

    paths: list[Location]
    inferences: Inferences
    exclusions: frozenset[str] = frozenset()
    """The entries of `exclude` that left something out."""


def may_be_shard(name: str) -> bool:
    """Whether a file's name is that of a tar or of a Parquet file."""
    return tars.is_tar(name) or name.lower().endswith((".parquet", ".pq"))


def among(paths: Sequence[Location], image_column: str | None) -> Shards | None:
    """The files as shards; None if they are other files, a lone tar of folders, or tables of paths."""
    if not all(may_be_shard(path.name) for path in paths):
        return None
    _require_one_format(paths)
    if len(set(map(files.real, paths))) < len(paths):
        raise ValueError("source names a shard twice, so its images could be in two splits. Name it once.")
    if tars.is_tar(paths[0].name):
        from unidata_images.shards.webdataset import has_samples  # which loads Arrow

        are_shards = len(paths) > 1 or has_samples(paths[0])
    else:
        from unidata_images.shards.parquet import holds_images

        are_shards = not files.is_dir(paths[0]) and holds_images(paths[0], image_column)
    return Shards(list(paths), Inferences()) if are_shards else None


def names_in(tree: Tree) -> list[str]:
    """The paths from the root of the files that may be shards. Beside tars, tables only repeat their columns."""
    names = [prefix + name for prefix, own in tree.other_files.items() for name in own if may_be_shard(name)]
    names = [name for name in names if tars.is_tar(name)] or names
    image_count = sum(folder.image_count for folder in tree.folders)
    are_numbered = all(_NUMBERED.search(os.path.basename(name)) for name in names)
    return names if image_count == 0 or (image_count <= _MOST_FIGURES and are_numbered) else []


def in_tree(tree: Tree, image_column: str | None) -> Shards | None:
    """The shards in a folder, if it is one of shards."""
    names = names_in(tree)
    found = among([tree.root / name for name in names], image_column) if names else None
    if found is None:
        return None
    sets = dict.fromkeys(map(_set_of, names))
    if len(sets) > 1:
        raise DataError(
            f"{tree.root} has shards in the folders {listed(sets)}, which look like several datasets or forms of one. "
            f"Open one of them, or all with a pattern such as '{files.join(tree.root, '**')}/*{found.paths[0].suffix}'."
        )
    if not tree.excluded:
        _require_whole_sets(tree.root, names)
    inferences = tree.inferences("shards", set(names))
    inferences.chosen.clear()
    inferences.leave_out("images beside the shards", tree.images())
    return Shards(found.paths, inferences, frozenset(tree.excluded))


def _require_whole_sets(root: Location, names: Sequence[str]) -> None:
    """Names such as `train-00001-of-00003` show a download that is incomplete, or that has older files in it."""
    numbers_of: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for match in filter(None, map(_OF_A_SET.fullmatch, names)):
        numbers_of[match["set"], int(match["count"])].append(int(match["number"]))
    remedy = "Complete the download, leave files out with exclude=, or name those to use with a pattern."
    for (name, count), numbers in numbers_of.items():
        if len(set(numbers)) != count or len(numbers) != count:
            raise DataError(
                f"{root} has {len(numbers)} shards of {name!r}, whose names say that there are {count}. {remedy}"
            )
    splits = [_split_of(name) for name, _ in numbers_of]
    if twice := [
        f"{name}-*-of-{count}"
        for (name, count), split in zip(numbers_of, splits, strict=True)
        if splits.count(split) > 1
    ]:
        raise DataError(f"{root} has several sets of shards for one split: {listed(twice)}. {remedy}")


def _set_of(name: str) -> str:
    """A shard's folder, without those that are named for a split, or are parts of one."""
    folders = [folder for folder in name.split("/")[:-1] if not split_in(folder) and not folder.isdecimal()]
    return "/".join(folders) or "."


def joined(by_split: Mapping[str, Shards]) -> tuple[Shards, list[str]]:
    """The shards of all splits, and the split of each."""
    split_of: dict[str, str] = {}
    for split, shards in by_split.items():
        if splits_of(shards.paths):
            raise ValueError(f"source[{split!r}] has splits of its own. Open it alone.")
        for path in shards.paths:
            if split_of.setdefault(files.real(path), split) != split:
                raise DataError(f"{path} is in two splits, which would leak. Keep it in one.")
    parts = by_split.values()
    paths = [path for shards in parts for path in shards.paths]
    _require_one_format(paths)
    inferences = Inferences.merged(shards.inferences for shards in parts)
    exclusions = frozenset().union(*(shards.exclusions for shards in parts))
    splits = [split for split, shards in by_split.items() for _ in shards.paths]
    return Shards(paths, inferences, exclusions), splits


def _require_one_format(paths: Sequence[Location]) -> None:
    if len({tars.is_tar(path.name) for path in paths}) > 1:
        raise DataError(
            f"The source names both tars and Parquet files: {listed(path.name for path in paths)}. Give one kind."
        )


def splits_of(paths: Sequence[Location]) -> list[str] | None:
    """The split that each shard's name or folder speaks of; None unless they speak of several."""
    root = files.common_folder(path.parent for path in paths)
    splits = [_split_of(f"{files.relative(path.parent, root)}/{path.name}") for path in paths]
    if len(set(splits)) == 1:
        return None
    if strays := [path.name for path, split in zip(paths, splits, strict=True) if split is None]:
        raise DataError(
            f"The shards in {root} are named for splits, but not {listed(strays)}. Leave those out with exclude=, or "
            "name the shards to use, as in ImageDataset({'train': 'train-*', 'test': 'test-*'})."
        )
    return list(map(str, splits))


def _split_of(path: str) -> str | None:
    """That of the file's name, or else of its nearest folder. Some names end in a hash, whose letters are no word."""
    names = reversed(re.sub(r"-of-\d+[^/]*$", "", path).split("/"))
    return next(filter(None, map(split_in, names)), None)
