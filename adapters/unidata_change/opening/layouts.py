"""The layouts in which the public datasets are downloaded, and finding the pairs in them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from unidata.plugin import (
    SPLIT_NAMES,
    DataError,
    PathLike,
    files,
    listed,
    one_of,
    split_named,
    splits_named,
    text,
)
from unidata_change.opening import lists, oscd
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES, Files, Found, by_stem, stem

_MASKS = ("label", "labels", "mask", "masks", "gt", "OUT", "change label")
_MOST_DEPTH = 3
_MOST_TRIED = 20  # of the entries in a folder, so that other kinds of data are ruled out quickly

Lists: TypeAlias = PathLike | Mapping[str, PathLike] | Literal[False] | None
"""The argument `lists`."""


@dataclass(frozen=True)
class Layout:
    """The names of the folders that stand side by side, at the top or in each split's folder."""

    name: str
    before: str
    after: str
    masks: Sequence[str] = _MASKS
    label_maps: Sequence[str] = ()

    def folders_in(self, parent: Path) -> dict[str, Path] | None:
        """The folders in `parent` by role, if it has those of both dates."""
        present = {text.folded(name): parent / name for name in files.children(parent)[0]}

        def find(name: str) -> Path | None:
            return parent / name if files.is_dir(parent / name) else present.get(text.folded(name))

        found = {"before": find(self.before), "after": find(self.after)}
        if not all(found.values()):
            return None
        for role, name in zip(LABEL_MAP_ROLES, self.label_maps, strict=False):
            found[role] = find(name)
        found["mask"] = next(filter(None, map(find, self.masks)), None)
        return {role: path for role, path in found.items() if path}


LAYOUTS = (
    Layout("BIT, LEVIR-CD or CDD", "A", "B"),
    Layout("DSIFN", "t1", "t2"),
    Layout("SYSU-CD or CLCD", "time1", "time2"),
    Layout("S2Looking", "Image1", "Image2"),  # its label1 and label2 are not label maps
    Layout("WHU-CD", "before", "after"),
    Layout("SECOND", "im1", "im2", label_maps=("label1", "label2")),
)
_CDD_TREE = "Real/subset"  # CDD's download holds other trees beside this one

Tree = dict[str | None, dict[str, Path]]
"""Each split's folders by role; the key is None if there are no split folders."""


class Located(NamedTuple):
    """The folders of a layout, and the folder that they were found in."""

    base: Path
    layout: Layout
    tree: Tree


def _named_layout(folders: Sequence[str]) -> Layout:
    if isinstance(folders, str) or not 2 <= len(folders) <= 5:
        raise ValueError(
            f"folders={folders!r} must name before and after, then a mask, two label maps, or all three."
        )
    before, after, *labels = folders
    has_mask = len(labels) in (1, 3)
    if has_mask:
        return Layout("as named", before, after, masks=labels[:1], label_maps=labels[1:])
    return Layout("as named", before, after, masks=(), label_maps=labels)


def _split_folders(parent: Path) -> dict[str, str]:
    """The split that each folder in `parent` is named for, by the folder's name."""
    names, _ = files.children(parent)
    return splits_named(names)


def _trees(base: Path, layouts: Sequence[Layout]) -> Iterator[Located]:
    split_folders = _split_folders(base)
    for layout in layouts:
        tree: Tree = {}
        for name, split in split_folders.items():
            if folders := layout.folders_in(base / name):
                tree[split] = folders
        if tree:
            yield Located(base, layout, tree)
        elif folders := layout.folders_in(base):
            yield Located(base, layout, _splits_within(folders) or {None: folders})


def _splits_within(folders: Mapping[str, Path]) -> Tree:
    """The tree of a download that has `A/train` rather than `train/A`."""
    tree: Tree = {}
    for name, split in _split_folders(folders["before"]).items():
        tree[split] = {role: folder / name for role, folder in folders.items() if files.is_dir(folder / name)}
    return tree


def locate(root: Path, layouts: Sequence[Layout] = LAYOUTS) -> Located | None:
    """The one tree at or a little below `root`, since archives unpack into folders of their own."""
    level = [root]
    for _ in range(_MOST_DEPTH):
        level = [base / _CDD_TREE if files.is_dir(base / _CDD_TREE) else base for base in level]
        found = [located for base in level for located in _trees(base, layouts)]
        if len(found) > 1:
            bases = listed(str(located.base) for located in found)
            raise DataError(f"{root} holds several datasets: {bases}. Give one.")
        if found:
            return found[0]
        level = [base / name for base in level for name in files.children(base)[0][:_MOST_TRIED]]
    return None


def _text_files(folder: Path) -> list[str]:
    names = files.children(folder)[1] if files.is_dir(folder) else []
    return [name for name in names if name.lower().endswith(".txt")]


def split_lists(folder: Path) -> dict[str | None, Path]:
    """The lists in `folder` that are named for a split."""
    found: dict[str | None, Path] = {}
    for name in _text_files(folder):
        split = split_named(name.lower().removesuffix(".txt").removesuffix("_list"))
        if split:
            found[split] = folder / name
    return found


def path_lists(folder: Path) -> list[str]:
    """The names of the files in `folder` that list the paths of pairs."""
    with suppress(ValueError):  # a text file in another encoding is no list of ours
        return [name for name in _text_files(folder)[:_MOST_TRIED] if lists.has_paths(folder / name)]
    return []


def find(source: Path, folders: Sequence[str] | None, chosen: Lists) -> Found:
    """The pairs of a folder or a list file. `chosen` is the constructor's `lists`."""
    if files.is_file(source):
        chosen = source
        lies_in_list_folder = source.parent.name == "list" and not lists.has_paths(source)
        source = source.parent.parent if lies_in_list_folder else source.parent
    if cities := oscd.locate(source):
        return oscd.find(source, cities, folders, _lists(chosen, [cities]))

    located = locate(source, [_named_layout(folders)] if folders else LAYOUTS)
    base = located.base if located else source
    only_split = split_named(chosen) if isinstance(chosen, str) else None
    if located and only_split and only_split in located.tree:
        return _of_folders(base, located.layout, {None: located.tree[only_split]}, {})

    has_split_folders = located is not None and None not in located.tree
    if located and has_split_folders:
        _require_no_unused_pairs(located)
    named = {} if has_split_folders and chosen is None else _lists(chosen, [base / "list", base])
    if named and all(map(lists.has_paths, named.values())):
        found = Found(base, "PaddleRS list")
        for split, file in named.items():
            lists.add_paths(found, file, split)
        return found

    if located is None:
        raise _no_layout(source, folders)
    if folders and not any(len(roles) == len(folders) for roles in located.tree.values()):
        raise ValueError(f"{base} lacks one of the folders {list(folders)}. Check folders=.")
    return _of_folders(base, located.layout, located.tree, named)


def _require_no_unused_pairs(located: Located) -> None:
    """Beside the splits' folders there may be one that names no split, or a split for the second time."""
    used = [folders["before"] for folders in located.tree.values()]
    unused = []
    for name in files.children(located.base)[0]:
        folders = located.layout.folders_in(located.base / name)
        if folders and folders["before"] not in used:
            unused.append(name)
    if unused:
        raise DataError(
            f"{located.base} has pairs in {listed(unused)} too, which would be left out: each split takes one "
            "folder. Move those away, or open each folder by itself and join them with unidata.concat()."
        )


def _no_layout(source: Path, folders: Sequence[str] | None) -> DataError:
    if there := path_lists(source):
        return DataError(
            f"{source} has the lists {listed(there, 20)}. Give one of them, or name them with lists=."
        )
    known = [" and ".join(folders[:2])] if folders else [f"{one.before}/{one.after}" for one in LAYOUTS]
    return DataError(
        f"{source} has no pair of folders such as {', '.join(known)}, and no list of paths. "
        "Name them with folders=('before', 'after', 'mask'), or give a list file."
    )


def _lists(chosen: Lists, places: list[Path]) -> dict[str | None, Path]:
    """The list file of each split. The key is None for one list of everything."""
    if chosen is None:
        return next(filter(None, map(split_lists, places)), {})
    if not chosen:
        return {}
    if not isinstance(chosen, Mapping):
        return {None: _list_file(chosen, places)}
    named: dict[str | None, Path] = {}
    for key, name in chosen.items():
        split = key and (split_named(key) or key)
        one_of("a key of lists", split, (None, *SPLIT_NAMES))
        named[split] = _list_file(name, places)
    return named


def _list_file(name: PathLike, places: list[Path]) -> Path:
    """The list that `name` stands for: its file name, its path, or any spelling of its split."""
    candidates = [place / f"{name}{suffix}" for place in places for suffix in (".txt", "")]
    candidates.append(files.absolute(name))
    split = split_named(str(name))
    candidates += [by_split[split] for by_split in map(split_lists, places) if split in by_split]
    for candidate in candidates:
        if files.is_file(candidate):
            return candidate
    there = sorted(Path(other).stem for place in places for other in _text_files(place))
    raise FileNotFoundError(
        f"There is no list {str(name)!r} in {places[0]}. Its lists are: {listed(there, 20)}."
    )


def _require_no_stray_masks(folders: Mapping[str, Path], stems: Mapping[str, Files]) -> None:
    parent = folders["before"].parent
    for other in (parent / name for name in files.children(parent)[0] if not split_named(name)):
        if other not in folders.values() and any(stem(name) in stems for name in files.children(other)[1]):
            names = (folders["before"].name, folders["after"].name)
            raise DataError(
                f"{other} may hold the masks. Pass folders={(*names, other.name)}, or folders={names} for none."
            )


def _images_by_role(base: Path, layout: Layout, folders: Mapping[str, Path]) -> dict[str, dict[str, Files]]:
    """Each role's images by stem. A folder of labels that is empty counts as absent."""
    images = {role: by_stem(folder) for role, folder in folders.items()}
    images = {role: own for role, own in images.items() if own or role in IMAGE_ROLES}
    has_one_file_each = all(len(own) == 1 for own in images.values())
    if has_one_file_each and images["before"].keys().isdisjoint(images["after"]):  # a lone scene
        images = {role: {base.name: next(iter(own.values()))} for role, own in images.items()}
    if len(images) == len(IMAGE_ROLES) and layout.masks:
        _require_no_stray_masks(folders, images["before"])
    return images


def _of_folders(base: Path, layout: Layout, tree: Tree, named: Mapping[str | None, Path]) -> Found:
    found = Found(base, layout.name)
    images_by_split = {split: _images_by_role(base, layout, folders) for split, folders in tree.items()}
    all_stems = {name for images in images_by_split.values() for own in images.values() for name in own}
    listed_names = {split: lists.names_in(file, all_stems) for split, file in named.items()}
    for folder_split, folders in tree.items():
        images = images_by_split[folder_split]
        stems = set().union(*images.values())
        names_by_split = listed_names or {folder_split: sorted(stems)}
        for split, names in names_by_split.items():
            for name in names:
                if name in stems:
                    wanted = {role: own.get(name, str(folders[role])) for role, own in images.items()}
                    found.add(name, split, wanted)
    for split, names in listed_names.items():
        for name in names:
            if name not in all_stems:
                found.problems[name] = f"no files, though {named[split]} lists it"
    return found
