"""List files: of names, as BIT and OSCD have them, or of paths, as PaddleRS has."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from unidata.plugin import DataError, files, text, vision
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_ROLES, Files, Found, stem

_IMAGE = "|".join(map(re.escape, vision.IMAGE_SUFFIXES))
_PATH = re.compile(rf'[\s,;"]*(.+?(?:{_IMAGE}))(?=[\s,;"]|$)', re.IGNORECASE)


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(str.strip, text.lines(file)), 1):
        if line.strip(',;"') and not line.startswith("#"):
            yield number, line.replace("\\", "/")


def has_paths(file: Path) -> bool:
    """Whether its lines name both dates, rather than one name for them."""
    rows = (_PATH.findall(line) for _, line in _lines(file))
    first = next((row for row in rows if row), [])
    return len(set(first)) > 1


def names_in(file: Path, known: Container[str] = ()) -> list[str]:
    """The stem in each line's first column; or all those of a single line, parted by commas.

    Lines above the first image's name are a title, up to one that names a `known` pair.
    """
    lines = [line for _, line in _lines(file)]
    if len(lines) == 1 and not _PATH.match(lines[0]):
        return [name.strip() for name in lines[0].split(",") if name.strip()]
    matches = [_PATH.match(line) for line in lines]
    firsts = [match[1] if match else line.split()[0] for line, match in zip(lines, matches, strict=True)]
    names = [stem(first.strip(',;"')) for first in firsts]
    title_lines = 0
    if any(matches):
        title_lines = next(at for at, name in enumerate(names) if matches[at] or name in known)
    return list(dict.fromkeys(names[title_lines:]))


def add_paths(found: Found, file: Path, split: str | None) -> None:
    """Lines of `before after`, with a mask, and perhaps the two label maps; relative to the list's folder."""
    width = 0
    for number, line in _lines(file):
        paths = _PATH.findall(line)
        if not paths and not width:  # a title
            continue
        width = width or len(paths)
        if len(paths) != width or width not in (2, 3, 5):
            raise DataError(
                f"{file}, line {number} has {len(paths)} image paths. Each line needs the same of: before and "
                "after; those and a mask; or those three and the two label maps."
            )
        wanted: dict[str, Files | str] = {}
        for role, path in zip(IMAGE_ROLES + LABEL_ROLES, paths, strict=False):
            full = str(files.absolute(path, file.parent))
            wanted[role] = (full,) if files.is_file(full) else f"{full} (line {number} of {file.name})"
        # Where the dates lie side by side, as in `paris/t1.png paris/t2.png`, the folder names the pair.
        beside = os.path.dirname(paths[0]) == os.path.dirname(paths[1])
        found.add(stem(os.path.normpath(paths[0]) if beside else os.path.basename(paths[0])), split, wanted)
