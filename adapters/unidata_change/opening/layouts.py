"""The layouts in which the public datasets are downloaded, and finding the pairs in them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from unidata.plugin import SPLIT_NAMES, PathLike, files, listed, one_of, split_named, text
from unidata_change.opening import lists, oscd
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES, Files, Found, by_stem, stem

_MASKS = ("label", "labels", "mask", "masks", "gt", "OUT", "change label")
_MOST_DEPTH = 3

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
_PREFERRED = ("Real/subset",)  # CDD's download holds other trees beside this one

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


def _trees(base: Path, layouts: Sequence[Layout]) -> Iterator[Located]:
    named = {name: split for name in files.children(base)[0] if (split := split_named(name))}
    for layout in layouts:
        by_split: Tree = {
            split: found for name, split in named.items() if (found := layout.folders_in(base / name))
        }
        if by_split:
            yield Located(base, layout, by_split)
        elif top := layout.folders_in(base):
            inner = {split: name for name in files.children(top["before"])[0] if (split := split_named(name))}
            below: Tree = {
                s: {role: p / n for role, p in top.items() if files.is_dir(p / n)} for s, n in inner.items()
            }
            yield Located(base, layout, below or {None: top})


def locate(root: Path, layouts: Sequence[Layout] = LAYOUTS) -> Located | None:
    """The one tree at or a little below `root`, since archives unpack into folders of their own."""
    level = [root]
    for _ in range(_MOST_DEPTH):
        level = [next((base / p for p in _PREFERRED if files.is_dir((base / p))), base) for base in level]
        if len(found := [tree for base in level for tree in _trees(base, layouts)]) > 1:
            raise ValueError(
                f"{root} holds several datasets: {listed(str(base) for base, *_ in found)}. Give one."
            )
        if found:
            return found[0]
        level = [base / name for base in level for name in files.children(base)[0][:20]]
    return None


def split_lists(folder: Path) -> dict[str | None, Path]:
    """The lists in `folder` that are named for a split."""
    names = files.children(folder)[1] if files.is_dir(folder) else []
    stems = {
        name: name.lower().removesuffix(".txt").removesuffix("_list")
        for name in names
        if name.lower().endswith(".txt")
    }
    return {split: folder / name for name, stem in stems.items() if (split := split_named(stem))}


def path_lists(folder: Path) -> list[str]:
    """The names of the files in `folder` that list the paths of pairs."""
    texts = [name for name in files.children(folder)[1] if name.lower().endswith(".txt")][:20]
    with suppress(ValueError):  # a text file in another encoding is no list of ours
        return [name for name in texts if lists.has_paths(folder / name)]
    return []


def find(source: Path, folders: Sequence[str] | None, chosen: Lists) -> Found:
    """The pairs of a folder or a list file. `chosen` is the constructor's `lists`."""
    if files.is_file(source):
        if not lists.has_paths(source):
            return find(
                source.parent.parent if source.parent.name == "list" else source.parent, folders, source
            )
        source, chosen = source.parent, source
    if cities := oscd.locate(source):
        return oscd.find(source, cities, folders, _lists(chosen, [cities]))
    located = locate(source, [_named_layout(folders)] if folders else LAYOUTS)
    base = located.base if located else source
    only = split_named(chosen) if isinstance(chosen, str) else None
    if located and only and only in located.tree:
        return _of_folders(base, located.layout, {None: located.tree[only]}, {})
    named = (
        {}
        if located and None not in located.tree and chosen is None
        else _lists(chosen, [base / "list", base])
    )
    if named and all(map(lists.has_paths, named.values())):
        found = Found(base, "PaddleRS list")
        for split, file in named.items():
            lists.add_paths(found, file, split)
        return found
    if located is None and (there := path_lists(source)):
        raise ValueError(
            f"{source} has the lists {listed(there, 20)}. Give one of them, or name them with lists=."
        )
    if located is None:
        known = [" and ".join(folders[:2])] if folders else [f"{one.before}/{one.after}" for one in LAYOUTS]
        raise ValueError(
            f"{source} has no pair of folders such as {', '.join(known)}, and no list of paths. "
            "Name them with folders=('before', 'after', 'mask'), or give a list file."
        )
    if folders and not any(len(roles) == len(folders) for roles in located.tree.values()):
        raise ValueError(f"{base} lacks one of the folders {list(folders)}. Check folders=.")
    return _of_folders(*located, named)


def _lists(chosen: Lists, places: list[Path]) -> dict[str | None, Path]:
    if chosen is None:
        return next(filter(None, map(split_lists, places)), {})
    if not chosen:
        return {}
    wanted: list[tuple[str | None, PathLike]] = (
        [*chosen.items()] if isinstance(chosen, Mapping) else [(None, chosen)]
    )
    named = {}
    for key, name in wanted:
        split = key and (split_named(key) or key)
        one_of("a key of lists", split, (None, *SPLIT_NAMES))
        candidates = [place / f"{name}{suffix}" for place in places for suffix in (".txt", "")] + [
            files.absolute(name)
        ]
        candidates += [
            file
            for place in places
            for own, file in split_lists(place).items()
            if own == split_named(str(name))
        ]
        if (file := next((path for path in candidates if files.is_file(path)), None)) is None:
            there = sorted(
                name[:-4]
                for place in filter(files.is_dir, places)
                for name in files.children(place)[1]
                if name.endswith(".txt")
            )
            raise FileNotFoundError(
                f"There is no list {str(name)!r} in {places[0]}. Its lists are: {listed(there, 20)}."
            )
        named[split] = file
    return named


def _require_no_stray_masks(folders: Mapping[str, Path], stems: Mapping[str, Files]) -> None:
    parent = folders["before"].parent
    for other in (parent / name for name in files.children(parent)[0] if not split_named(name)):
        if other not in folders.values() and any(stem(name) in stems for name in files.children(other)[1]):
            names = (folders["before"].name, folders["after"].name)
            raise ValueError(
                f"{other} may hold the masks. Pass folders={(*names, other.name)}, or folders={names} for none."
            )


def _of_folders(base: Path, layout: Layout, tree: Tree, named: Mapping[str | None, Path]) -> Found:
    found = Found(base, layout.name)
    wanted = {split: lists.names_in(file) for split, file in named.items()}
    met = set()
    for split, folders in tree.items():
        images = {role: by_stem(folder) for role, folder in folders.items()}
        images = {role: own for role, own in images.items() if own or role in IMAGE_ROLES}
        has_one_file_each = all(len(own) == 1 for own in images.values())
        if has_one_file_each and images["before"].keys().isdisjoint(images["after"]):  # a lone scene
            images = {role: {base.name: next(iter(own.values()))} for role, own in images.items()}
        if len(images) == 2 and layout.masks:
            _require_no_stray_masks(folders, images["before"])
        stems = set().union(*images.values())
        met |= stems
        for own_split, names in wanted.items() or [(split, sorted(stems))]:
            for name in names:
                if name in stems:
                    found.add(
                        name,
                        own_split,
                        {role: own.get(name, str(folders[role])) for role, own in images.items()},
                    )
    for split, names in wanted.items():
        found.problems |= {
            name: f"no files, though {named[split]} lists it" for name in names if name not in met
        }
    return found
