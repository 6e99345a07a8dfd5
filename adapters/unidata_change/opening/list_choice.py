"""Which list files stand for which splits."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from unidata.plugin import (
    DataError,
    Location,
    PathLike,
    Reading,
    ambiguity,
    files,
    listed,
    split_named,
    splits_named,
)
from unidata_change.opening.lists import ListFile
from unidata_change.opening.request import Request, by_split

LIST_SUFFIXES = (".txt", ".csv", ".tsv")
LIST_FOLDERS = ("list", "lists", "splits")
_MOST_LISTS_TRIED = 20  # so that a folder of other text files is ruled out quickly


def places_in(folders: Iterable[PathLike]) -> list[Location]:
    """The folders in which the lists of a dataset may lie, the likeliest first."""
    places = []
    for folder in map(files.located, dict.fromkeys(folders)):
        places += [folder / name for name in files.children(folder)[0] if name.lower() in LIST_FOLDERS]
        places.append(folder)
    return places


def splits_of_lists(names: Iterable[str]) -> dict[str, str]:
    """The split of each of these sibling files that is a list named for one."""
    stems = {name: os.path.splitext(name)[0].lower().removesuffix("_list") for name in _lists_among(names)}
    split_of = splits_named(stems.values())
    return {name: split_of[stem] for name, stem in stems.items() if stem in split_of}


def path_lists(folder: Location) -> list[str]:
    """The names of the files in `folder` that list the paths of pairs."""
    names = _lists_among(files.children(folder)[1])[:_MOST_LISTS_TRIED]
    return [name for name in names if ListFile(folder / name, None).lists_pairs()]


def chosen(request: Request, places: Sequence[Location]) -> list[ListFile]:
    """The lists that `lists=` names, or else those that are named for a split."""
    if request.lists is False:
        return []
    if request.lists is None:
        lists = [ListFile(path, split, request.encoding) for split, path in _split_lists(places).items()]
        return [file for file in lists if not file.is_empty()]
    if isinstance(request.lists, Mapping):
        names = by_split("lists", request.lists)
        return [ListFile(_list_file(name, places), split, request.encoding) for split, name in names.items()]
    return [ListFile(_list_file(request.lists, places), None, request.encoding)]


def have_paths(lists: Sequence[ListFile]) -> bool:
    """Whether they are lists of paths. They cannot be mixed with lists of names."""
    of_paths = [file.path.name for file in lists if file.has_paths()]
    if 0 < len(of_paths) < len(lists):
        raise DataError(
            f"Of the lists in {lists[0].path.parent}, only {listed(of_paths)} hold paths. Write all in one form, "
            "or give a dict of them by split as the source."
        )
    return bool(of_paths)


def as_option(lists: Iterable[ListFile]) -> dict[str, object]:
    """The option that asks for just these lists."""
    return {"lists": {file.split: str(file.path) for file in lists}}


def _lists_among(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(LIST_SUFFIXES)]


def _split_lists(places: Sequence[Location]) -> dict[str, Location]:
    """The lists of the first place that has any. Two for one split are a doubt."""
    for place in places:
        split_of = splits_of_lists(files.children(place)[1])
        name_of = {split: name for name, split in split_of.items()}
        for name, split in split_of.items():
            if name != name_of[split]:
                rivals = (name, name_of[split])
                readings = [
                    Reading(f"{split} from {one}", {"lists": name_of | {split: one}}) for one in rivals
                ]
                raise ambiguity(f"{place}, with two lists of {split},", readings)
        if name_of:
            return {split: place / name for split, name in name_of.items()}
    return {}


def _list_file(name: PathLike, places: Sequence[Location]) -> Location:
    """The list that `name` stands for: its file name, its path, or any spelling of its split."""
    candidates = [place / f"{name}{suffix}" for place in places for suffix in (*LIST_SUFFIXES, "")]
    for candidate in (*candidates, files.absolute(name)):
        if files.is_file(candidate):
            return candidate
    split = split_named(str(name))
    if split and (of_split := _split_lists(places).get(split)):
        return of_split
    there = sorted(Path(other).stem for place in places for other in _lists_among(files.children(place)[1]))
    raise FileNotFoundError(
        f"There is no list {str(name)!r} in {places[0]}. Its lists are: {listed(there, 20)}."
    )
