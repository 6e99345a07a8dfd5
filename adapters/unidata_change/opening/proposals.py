"""The layouts that the names in a folder suggest, for data that has no published one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from unidata.plugin import files
from unidata_change.opening.layouts import MASK_FOLDERS, Layout
from unidata_change.opening.pairs import is_image, stem
from unidata_change.opening.patterns import BY_DATE, Matcher
from unidata_change.opening.words import DATE_MARK, MASK_MARK, MASK_WORDS, in_order, is_role_word, two_by_date


class _Dates(NamedTuple):
    """The last steps of the patterns of two dates, and that of a mask which is named as they are."""

    before: str
    after: str
    mask: str


def proposed(matcher: Matcher, base: str) -> Iterator[Layout]:
    """Dates as folders, as words in the files' names, or as the files in a folder for each site."""
    here = matcher.glance(base)
    for folders in _dates_among(here.folders, hold_the_name=False):
        yield Layout("a folder for each date", folders.before, folders.after)
        yield from _named_in_date_folders(matcher, base, folders)
    for dates in _dates_among(_stems(here.files), hold_the_name=True):
        yield _by_file_name("dates in one folder", "", dates)
    yield from _in_subfolders(matcher, base)


def _named_in_date_folders(matcher: Matcher, base: str, folders: _Dates) -> Iterator[Layout]:
    """As in `pre/x_pre.png` and `post/x_post.png`."""
    date_folders = (files.join(base, name) for name in (folders.before, folders.after))
    stems = [name for folder in date_folders for name in _stems(matcher.glance(folder).files)]
    for dates in _dates_among(stems, hold_the_name=True):
        yield Layout(
            "a folder for each date",
            before=f"{folders.before}/{dates.before}",
            after=f"{folders.after}/{dates.after}",
            masks=[*MASK_FOLDERS, *_in_mask_folders("", [dates.after, dates.mask])],
        )


def _in_subfolders(matcher: Matcher, base: str) -> Iterator[Layout]:
    subfolders = matcher.glance(base).folders
    holders: defaultdict[_Dates, list[str]] = defaultdict(list)
    dated_sites = []
    for name in subfolders:
        if is_role_word(name):
            continue
        inside = matcher.glance(files.join(base, name))
        of_files = _dates_among(_stems(inside.files), hold_the_name=True)
        of_band_folders = _dates_among(inside.folders, hold_the_name=False)
        for dates in dict.fromkeys([*of_files, *of_band_folders]):
            holders[dates].append(name)
        if two_by_date(_stems(inside.files)):
            dated_sites.append(name)

    has_mask_folder = any(map(MASK_MARK.fullmatch, subfolders))
    for dates, names in holders.items():
        if len(names) == 1 and has_mask_folder:  # without masks, the one folder is searched in its turn
            yield _by_file_name("dates in one folder", f"{names[0]}/", dates)
        if len(names) > 1 or "*" not in dates.before:
            yield _by_file_name("a folder for each site", "*/", dates)
    if len(dated_sites) > 1:  # each site may have dates of its own
        yield _by_file_name("a folder for each site", "*/", _Dates(*BY_DATE, mask="{any}_{mask}"))


def _by_file_name(name: str, place: str, dates: _Dates) -> Layout:
    """Both dates lie in `place`. The masks lie there too, or in a folder of their own."""
    mask_files = [dates.mask, "*_{mask}", "{mask}_*", f"{dates.after}_{{mask}}"]
    if place == "*/":
        mask_files.append("{mask}")
    masks = [place + file for file in mask_files]
    for parent in ("", place):
        masks += _in_mask_folders(parent, ["*", dates.after, *mask_files])
    return Layout(name, place + dates.before, place + dates.after, list(dict.fromkeys(masks)))


def _in_mask_folders(parent: str, file_patterns: Iterable[str]) -> list[str]:
    return [f"{parent}{word}/{file}" for file in file_patterns for word in MASK_WORDS]


def _stems(names: Iterable[str]) -> list[str]:
    return [stem(name) for name in names if is_image(name)]


def _dates_among(names: Iterable[str], hold_the_name: bool) -> Iterator[_Dates]:
    """The patterns of names that differ in a date mark. `hold_the_name` says that the rest names the pair."""
    marks_between: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for name in names:
        for mark in DATE_MARK.finditer(name):
            head, tail = name[: mark.start()], name[mark.end() :]
            is_label = MASK_MARK.search(tail) or (MASK_MARK.search(head) and not hold_the_name)
            if not is_label:
                marks_between[_generalised(head, tail) if hold_the_name else (head, tail)].add(mark[0])
    for (head, tail), marks in marks_between.items():
        for before, after in in_order(sorted(marks)):
            yield _Dates(head + before + tail, head + after + tail, head + "{mask}" + tail)


def _generalised(head: str, tail: str) -> tuple[str, str]:
    """The text round a date mark, with `*` for what names the pair. Words such as `_disaster` stay."""
    tail_names_the_pair = not head or any(letter.isdigit() for letter in tail)
    if tail and tail_names_the_pair:
        tail = "_*"
    return "*_" if head else "", tail
