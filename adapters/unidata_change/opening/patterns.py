"""The one matcher, which finds the images of a path pattern such as `images/*_pre`.

Each `*` is a part of the pair's name, and a last step that is only `*` reaches into sub-folders. A pattern
without `*` is a folder of images, or else one image. `{any}` is any text and `{mask}` a word for a mask.
`{earlier}` and `{later}` are the two images of a folder that have dates in their names.
Of `first|second`, a pair takes the first that it has. Letter case, separators and suffixes do not matter.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from unidata.plugin import files, text
from unidata_change.opening.pairs import Files, band_files, is_image, stem
from unidata_change.opening.words import ANY_MASK_WORD, two_by_date

_WILDCARDS = {"*": "(.+)", "{any}": ".*", "{mask}": f"(?:{ANY_MASK_WORD})"}
_WILDCARD = re.compile(r"(\*|\{any\}|\{mask\})")
BY_DATE = ("{earlier}", "{later}")
_SEPARATORS = "[_ .-]+"
_FOLDERS_IN_A_GLANCE = 16
_FILES_IN_A_GLANCE = 64
_RUNS_IN_A_GLANCE = 8  # of neighbours, since names of one kind may alternate or lie far apart


class Entries(NamedTuple):
    """The sorted names in a folder."""

    folders: list[str]
    files: list[str]


class _Match(NamedTuple):
    name: str
    files: Files


@dataclass
class Matches:
    """The images of one pattern."""

    by_name: dict[str, Files] = field(default_factory=dict)
    clashes: dict[str, list[str]] = field(default_factory=dict)
    """The further files of a name that several have."""
    spare: list[str] = field(default_factory=list)
    """The files of a later alternative, where a pair has an earlier one."""


class Matcher:
    """Matches patterns in one source. It remembers each folder that it lists, and each result."""

    def __init__(self) -> None:
        self._entries: dict[str, Entries] = {}
        self._folded_folders: dict[str, dict[str, str]] = {}
        self._matches: dict[tuple[str, str], Matches] = {}

    def entries(self, folder: str) -> Entries:
        """Everything in a folder but hidden files and system litter."""
        if folder not in self._entries:
            self._entries[folder] = Entries(*files.children(folder))
        return self._entries[folder]

    def glance(self, folder: str) -> Entries:
        """A few of the entries. They may suggest a layout, and only `matches` can show that it holds."""
        entries = self.entries(folder)
        return Entries(_some(entries.folders, _FOLDERS_IN_A_GLANCE), _some(entries.files, _FILES_IN_A_GLANCE))

    def subfolder(self, parent: str, name: str) -> str | None:
        """The path of the folder with this name, however it is spelled."""
        if parent not in self._folded_folders:
            folders = self.entries(parent).folders
            exact = {folder: folder for folder in folders}
            self._folded_folders[parent] = {text.folded(folder): folder for folder in folders} | exact
        spellings = self._folded_folders[parent]
        found = spellings.get(name) or spellings.get(text.folded(name))
        return files.join(parent, found) if found else None

    def seems_to_match(self, base: str, pattern: str) -> bool:
        """Whether a glance finds an image of the pattern. It takes little time in a folder of any size."""
        return any(next(self._find(base, one, at_a_glance=True), None) for one in pattern.split("|"))

    def matches(self, base: str, pattern: str) -> Matches:
        """All the images of a pattern that is relative to `base`."""
        if (base, pattern) not in self._matches:
            found = Matches()
            for alternative in pattern.split("|"):
                preferred = set(found.by_name)
                for name, paths in self._find(base, alternative, at_a_glance=False):
                    if name in preferred:
                        found.spare += paths
                    elif found.by_name.setdefault(name, paths) != paths:
                        found.clashes.setdefault(name, []).extend(paths)
            self._matches[base, pattern] = found
        return self._matches[base, pattern]

    def _find(self, base: str, pattern: str, at_a_glance: bool) -> Iterator[_Match]:
        if os.path.isabs(pattern):
            base, pattern = os.path.split(pattern)
        steps = pattern.rstrip("/").split("/")
        if "*" not in pattern and any(self._folders(base, steps, (), at_a_glance)):
            steps.append("*")
        for folder, parts in self._folders(base, steps[:-1], (), at_a_glance):
            entries = self.glance(folder) if at_a_glance else self.entries(folder)
            is_everything = steps[-1] == "*"
            images = _all_below(folder, entries) if is_everything else self._named(folder, entries, steps[-1])
            for image in images:
                yield _Match(_joined(parts, image.name), image.files) if parts else image

    def _folders(
        self, folder: str, steps: Sequence[str], parts: tuple[str, ...], at_a_glance: bool
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Each folder that the steps lead to, with the parts of the name that were met on the way."""
        if not steps:
            yield folder, parts
            return
        step, *rest = steps
        if step in (".", ".."):
            yield from self._folders(files.normalized(files.join(folder, step)), rest, parts, at_a_glance)
        elif _WILDCARD.search(step):
            entries = self.glance(folder) if at_a_glance else self.entries(folder)
            for name in entries.folders:
                if match := _expression(step).fullmatch(name):
                    inner = files.join(folder, name)
                    yield from self._folders(inner, rest, (*parts, *match.groups()), at_a_glance)
        elif named := self.subfolder(folder, step):
            yield from self._folders(named, rest, parts, at_a_glance)

    def _named(self, folder: str, entries: Entries, step: str) -> Iterator[_Match]:
        """The images in a folder whose names fit the step. A sub-folder of band files counts as one."""
        if step in BY_DATE:
            dated = two_by_date(filter(is_image, self.entries(folder).files))
            if dated:
                yield _Match("", (files.join(folder, dated[BY_DATE.index(step)]),))
            return
        expression = _expression(step)
        has_suffix = is_image(step)
        for name in filter(is_image, entries.files):
            if match := expression.fullmatch(name if has_suffix else stem(name)):
                yield _Match("_".join(match.groups()), (files.join(folder, name),))
        for name in entries.folders:
            if match := expression.fullmatch(name):
                inner = files.join(folder, name)
                if bands := band_files(inner, self.entries(inner).files):
                    yield _Match("_".join(match.groups()), bands)


def _all_below(folder: str, entries: Entries) -> Iterator[_Match]:
    """The images in a folder and below it. A sub-folder of band files counts as one."""
    for name in filter(is_image, entries.files):
        yield _Match(stem(name), (files.join(folder, name),))
    for subfolder in entries.folders:
        for prefix, names in files.walk(files.join(folder, subfolder), f"{subfolder}/"):
            if bands := band_files(files.join(folder, prefix), names):
                yield _Match(prefix.removesuffix("/"), bands)
                continue
            for name in filter(is_image, names):
                yield _Match(prefix + stem(name), (files.join(folder, prefix + name),))


def _joined(folder_parts: Sequence[str], file_part: str) -> str:
    """A pair's name. That of `paris/paris_pre.png` is `paris`, so that it goes with `paris/mask.png`."""
    if file_part in ("", folder_parts[-1]):
        return "/".join(folder_parts)
    return "/".join([*folder_parts, file_part])


@lru_cache(maxsize=256)
def _expression(step: str) -> re.Pattern[str]:
    pieces = []
    for piece in _WILDCARD.split(step):
        literal = _SEPARATORS.join(map(re.escape, re.split(_SEPARATORS, piece)))
        pieces.append(_WILDCARDS.get(piece, literal))
    return re.compile("".join(pieces), re.IGNORECASE)


def _some(names: list[str], most: int) -> list[str]:
    if len(names) <= most:
        return names
    length = most // _RUNS_IN_A_GLANCE
    last_start = len(names) - length
    starts = [last_start * run // (_RUNS_IN_A_GLANCE - 1) for run in range(_RUNS_IN_A_GLANCE)]
    return [name for start in starts for name in names[start : start + length]]
