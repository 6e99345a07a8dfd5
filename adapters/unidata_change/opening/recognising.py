"""How well a path fits this kind, for `load_dataset`."""

import os

from unidata.plugin import Likeness, Location, files
from unidata_change.opening import layouts, list_choice, search
from unidata_change.opening.lists import ListFile
from unidata_change.opening.pairs import IMAGE_ROLES
from unidata_change.opening.patterns import Matcher


def score(path: Location) -> Likeness:
    """The answer of `ChangeDataset.recognise`."""
    if files.is_file(path):
        return Likeness.SURELY if _is_list(path) else Likeness.NOT_AT_ALL
    if list_choice.path_lists(path):
        return Likeness.SURELY
    matcher = Matcher()
    fits = search.fits_below(matcher, os.fspath(path))
    return max((_likeness(matcher, fit) for fit in fits), default=Likeness.NOT_AT_ALL)


def _is_list(path: Location) -> bool:
    if path.suffix.lower() == ".txt" and path.parent.name.lower() in list_choice.LIST_FOLDERS:
        return True
    return path.suffix.lower() in list_choice.LIST_SUFFIXES and ListFile(path, None).lists_pairs()


def _likeness(matcher: Matcher, fit: search.Fit) -> Likeness:
    if fit.layout not in layouts.PUBLISHED:
        has_a_labelled_pair = fit.is_labelled and fit.has_a_pair(fit.images)
        return Likeness.SURELY if has_a_labelled_pair else Likeness.NOT_AT_ALL
    if fit.is_labelled or "/" in fit.layout.before:
        return Likeness.SURELY
    # Without masks, A and B could be two classes of images. Beside further folders, they surely are.
    has_only_the_dates = len(matcher.entries(fit.base).folders) == len(IMAGE_ROLES)
    return Likeness.POSSIBLY if has_only_the_dates else Likeness.NOT_AT_ALL
