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
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD_AND_NUMBER = re.compile(r"(?P<word>[A-Za-z]+)[-_. ]?\d")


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


def splits_in(name: str) -> set[str]:
    """The splits of which the words of a name speak, as `test_list.mat` does of test."""
    return set(filter(None, map(split_named, _WORD.findall(name))))


def splits_at_starts(names: Iterable[str]) -> list[str] | None:
    """The split of each name such as `train_1` and `test_7`; None unless every name has one, and they differ."""
    splits = []
    for name in names:
        match = _WORD_AND_NUMBER.match(name)
        split = match and split_named(match["word"])
        if not split:
            return None
        splits.append(split)
    return splits if len(set(splits)) > 1 else None


def splits_of_keys(argument: str, keys: Iterable[object]) -> list[str]:
    """The split that each key of a dict by split names. `argument` is the name of that dict, for messages."""
    names = [split_named(str(key)) or str(key) for key in keys]
    for name in names:
        one_of(f"a key of {argument}", name, SPLIT_NAMES)
    if len(set(names)) < len(names):
        raise ValueError(f"{argument}= names a split twice. Name each only once.")
    return names
