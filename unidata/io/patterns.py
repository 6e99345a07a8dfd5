"""Files that are named by a pattern: `data/train-*.parquet`, or `train-{000..146}.tar`."""

import math
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product

from unidata.io import files
from unidata.io.files import Location, Storage
from unidata.support.types import PathLike

_MOST_FILES = 1_000_000
_BRACES = re.compile(r"\{([^{}]*(?:\.\.|,)[^{}]*)\}")
_RANGE = re.compile(r"(\d+)\.\.(\d+)")
_WILDCARD = re.compile(r"[*?\[]")


def matching_files(source: PathLike, storage: Storage | None = None) -> list[Location] | None:
    """The files that a pattern names; None if `source` is none, or if something has that very name."""
    storage = source.storage if isinstance(source, files.Url) else storage or Storage()
    text = os.fspath(source)
    if re.match(r"https?://[^?]*\*", text):
        raise ValueError(
            f"A web server does not list its files, so {text} cannot be matched. Use braces, as in {{0..9}}."
        )
    is_pattern = _BRACES.search(text) or _has_wildcard(text)
    if not is_pattern or files.exists(files.absolute(text, storage=storage)):
        return None
    found: list[Location] = []
    spelled_out = [files.absolute(one, storage=storage) for one in _expanded(text)]
    files.look_up([path for path in spelled_out if not _has_wildcard(os.fspath(path))])
    for path in spelled_out:
        if _has_wildcard(os.fspath(path)) and not files.exists(path):
            found += _matches(path)
        else:
            found.append(files.existing(path))
    if not found:
        raise FileNotFoundError(f"No file matches {text}. Check the pattern.")
    return list(dict.fromkeys(found))


def _has_wildcard(text: str) -> bool:
    is_web = re.search("https?://", text) is not None  # where "?" begins a query, and nothing can be listed
    return not is_web and _WILDCARD.search(text) is not None


def _expanded(text: str) -> Iterator[str]:
    pieces = _BRACES.split(text)
    choices = [_choices_in(piece) if place % 2 else [piece] for place, piece in enumerate(pieces)]
    if math.prod(map(len, choices)) > _MOST_FILES:
        raise _too_many()
    return map("".join, product(*choices))


def _choices_in(braces: str) -> list[str]:
    numbers = _RANGE.fullmatch(braces)
    if numbers is None:
        return braces.split(",")
    first, last = map(int, numbers.groups())
    if last - first >= _MOST_FILES:
        raise _too_many()
    return [str(number).zfill(len(numbers[1])) for number in range(first, last + 1)]


def _too_many() -> ValueError:
    return ValueError(f"The pattern names over {_MOST_FILES:,} files. Check its braces.")


def _matches(pattern: Location) -> Iterator[Location]:
    top = pattern.parent
    while _has_wildcard(os.fspath(top)) and not files.is_dir(top) and top != top.parent:
        top = top.parent
    if not files.is_dir(top):
        return
    steps = files.relative(pattern, top).split("/")
    folders = files.walk(top) if len(steps) > 1 else [("", files.children(top)[1])]
    for prefix, names in folders:
        yield from (top / (prefix + name) for name in names if _fits((prefix + name).split("/"), steps))


def _fits(names: list[str], steps: list[str]) -> bool:
    """A step of `**` stands for any number of folders."""
    if not names or not steps:
        return not names and not steps
    if steps[0] == "**":
        return len(steps) == 1 or any(_fits(names[skipped:], steps[1:]) for skipped in range(len(names)))
    return fnmatchcase(names[0], steps[0]) and _fits(names[1:], steps[1:])
