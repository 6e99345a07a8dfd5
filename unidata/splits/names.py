"""The names of the splits, and how people spell them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from unidata.support.arguments import one_of

SPLIT_NAMES = ("train", "validation", "test")

_SPELLINGS = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}
_UNREAD_FORMATS = (".mat", ".json", ".npy", ".npz", ".pkl", ".pickle")
_OF_ALL_SPLITS = re.compile("split|setid|partition", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def split_named(text: str) -> str | None:
    """The split that a folder or a table's cell names, if any."""
    return _SPELLINGS.get(text.strip().lower())


def splits_named(names: Iterable[str]) -> dict[str, str]:
    """The split of each of these sibling folders that stands for one.

    A longer name, such as `seg_train`, counts only beside its like for another split, such as `seg_test`.
    So classes like `bullet_train` and `test_tube` are no splits. It also counts beside a plain one, as `test1` does
    beside `train`, if there are only those two.
    """
    names = list(names)
    found = {name: split for name in names if (split := split_named(name))}
    alike: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        words = _WORD.findall(name)
        splits = [split for split in map(split_named, words) if split]
        if len(splits) == 1:
            pattern = tuple("" if split_named(word) else word.lower() for word in words)
            alike[pattern][name] = splits[0]
    of_all = {name: split for split_of in alike.values() for name, split in split_of.items()}
    if found and len(names) == len(set(of_all.values())) == 2:
        return of_all
    for split_of in alike.values():
        if len(set(split_of.values())) > 1:
            found |= split_of
    return {name: found[name] for name in names if name in found}


def unread_split_files(paths: Iterable[str]) -> list[str]:
    """The files that seem to hold splits in a format that is not read, as `splits.json` and `test_list.mat` do.

    One that is named for a split counts only beside one for another, since `test_results.json` holds none.
    """
    names = {path: path.rpartition("/")[2] for path in paths if path.lower().endswith(_UNREAD_FORMATS)}
    words_of = {path: [word.lower() for word in _WORD.findall(name)] for path, name in names.items()}
    splits_of = {
        path: {_SPELLINGS[word] for word in words if word in _SPELLINGS} for path, words in words_of.items()
    }
    are_several = len(set().union(*splits_of.values())) > 1
    return [
        path
        for path, name in names.items()
        if _OF_ALL_SPLITS.search(name) or (are_several and splits_of[path])
    ]


def splits_of_keys(argument: str, keys: Iterable[object]) -> list[str]:
    """The split that each key of a dict by split names. `argument` is the name of that dict, for messages."""
    names = [split_named(str(key)) or str(key) for key in keys]
    for name in names:
        one_of(f"a key of {argument}", name, SPLIT_NAMES)
    if len(set(names)) < len(names):
        raise ValueError(f"{argument}= names a split twice. Name each only once.")
    return names
