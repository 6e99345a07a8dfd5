"""Finding the folders of a source in which a layout fits."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from unidata.plugin import files, splits_named
from unidata_change.opening import layouts, proposals
from unidata_change.opening.layouts import Layout
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES, LABEL_ROLES, Files, band_files
from unidata_change.opening.patterns import Matcher
from unidata_change.opening.words import DATE_MARK, MASK_WORDS, is_role_word

_MOST_FOLDERS_TRIED = 100  # so that other kinds of data are ruled out quickly; `leftovers` sees all the rest
_MOST_DEPTH = 5  # archives unpack into folders of their own, and splits' folders may be doubled
_HOLDS_LABELS = re.compile("(label|mask|annotation|gt)s?", re.IGNORECASE)  # whose dates are maps, not images

ImagesByRole = Mapping[str, Mapping[str, Files]]
"""For each role, each pair's files by its name."""


@dataclass(frozen=True)
class Fit:
    """One way to read the folder `base`."""

    base: str
    layout: Layout
    patterns: Mapping[str, str]
    """By role, in the order of `folders=`."""
    images: ImagesByRole
    clashes: Mapping[str, str]
    """What is wrong with each name that several files of one role have."""
    used: frozenset[str]
    unused: Mapping[str, Sequence[str]]
    """The other images that the layout knows of, by what they are."""

    @property
    def is_labelled(self) -> bool:
        """Whether it has masks or label maps."""
        return any(role in self.images for role in LABEL_ROLES)

    def has_a_pair(self, roles: Iterable[str] = IMAGE_ROLES) -> bool:
        """Whether some name has all these roles."""
        others = [self.images[role] for role in roles]
        return any(all(name in images for images in others) for name in self.images["before"])

    def explained(self) -> frozenset[str]:
        """The files that it uses, or knows to be something else."""
        return self.used.union(*self.unused.values())


def fits_below(matcher: Matcher, root: str, folders: Sequence[str] | None = None) -> list[Fit]:
    """The fits in the topmost folders that have any. A folder with several is in doubt."""
    found = []
    waiting = deque([(root, 0)])
    for _ in range(_MOST_FOLDERS_TRIED):
        if not waiting:
            break
        base, depth = waiting.popleft()
        fits = _named_fits(matcher, base, folders) if folders else _inferred_fits(matcher, base)
        found += _distinct(fits)
        if not fits and depth < _MOST_DEPTH:
            names = dict.fromkeys(
                [*splits_named(matcher.entries(base).folders), *matcher.glance(base).folders]
            )
            waiting += [
                (files.join(base, name), depth + 1) for name in filterfalse(_HOLDS_LABELS.fullmatch, names)
            ]
    return sorted(found, key=lambda fit: files.located(fit.base).parts)


def _named_fits(matcher: Matcher, base: str, folders: Sequence[str]) -> list[Fit]:
    layout = layouts.named(folders)
    for published in layouts.PUBLISHED:
        takes_them = len(folders) <= len(published.folders_within) and "*" not in layout.before
        if takes_them and _seems_to_fit(matcher, base, published):
            layout = layouts.named_within(published, folders)
    return list(_fits(matcher, base, layout, layout.masks))


def _inferred_fits(matcher: Matcher, base: str) -> list[Fit]:
    """A published layout fits also if no names agree, so that the error can say which files are missing."""
    published = list(_fits_of_likely(matcher, base, layouts.PUBLISHED))
    proposed = _fits_of_likely(matcher, base, proposals.proposed(matcher, base))
    fits = published + [fit for fit in proposed if not _has_roles_in_its_names(fit)]
    return [fit for fit in fits if fit.has_a_pair()] or published


def _has_roles_in_its_names(fit: Fit) -> bool:
    """`2018/A/x` and `2019/A/x` are of two datasets, and no pair that is named `A/x`."""
    folders = {name.rpartition("/")[0] for name in fit.images["before"]}
    return any(is_role_word(part) for folder in folders for part in folder.split("/"))


def _seems_to_fit(matcher: Matcher, base: str, layout: Layout) -> bool:
    return matcher.seems_to_match(base, layout.before) and matcher.seems_to_match(base, layout.after)


def _fits_of_likely(matcher: Matcher, base: str, candidates: Iterable[Layout]) -> Iterator[Fit]:
    for layout in candidates:
        if _seems_to_fit(matcher, base, layout):
            layout = _with_deeper_sites(matcher, base, layout)
            masks = [mask for mask in layout.masks if matcher.seems_to_match(base, mask)]
            longer = [_with_more_words(matcher, base, layout, mask) for mask in masks]
            yield from _fits(matcher, base, layout, [*masks, *filter(None, longer)])


def _with_deeper_sites(matcher: Matcher, base: str, layout: Layout) -> Layout:
    """Some sites may lie a level further down than the others, as `paris/1` and `paris/2` do beside `rome`."""

    def deepened(pattern: str) -> str:
        return f"{pattern}|*/{pattern}" if pattern.startswith("*/") else pattern

    has_sites = layout.before.startswith("*/") and "|" not in layout.before
    if not has_sites or not matcher.seems_to_match(base, f"*/{layout.before}"):
        return layout
    holders = {name.partition("/")[0] for name in matcher.matches(base, f"*/{layout.before}").by_name}
    sites = {name.partition("/")[0] for name in matcher.matches(base, layout.before).by_name}
    if holders & sites:  # a folder inside a site holds previews or other forms of it
        return layout
    masks = list(map(deepened, layout.masks))
    return replace(layout, before=deepened(layout.before), after=deepened(layout.after), masks=masks)


def _with_more_words(matcher: Matcher, base: str, layout: Layout, masks: str) -> str | None:
    """The pattern of masks that have more than the pair's name, as `x_building_damage` and `2018_2019/x` do."""
    masks = masks.removesuffix("/*")
    if masks not in MASK_WORDS:
        return None
    names = matcher.matches(base, layout.before).by_name
    first = next(iter(matcher.matches(base, masks).by_name))
    if first in names:
        return None
    folder, _, name = first.partition("/")
    if name in names and len(DATE_MARK.findall(folder)) == len(IMAGE_ROLES):
        return f"{masks}/{folder}"
    starts = [separator.start() for separator in re.finditer("[_ .-]", first)]
    ending = next((first[start:] for start in reversed(starts) if first[:start] in names), None)
    if ending is None or DATE_MARK.search(ending):  # the labels of one date are no mask
        return None
    return f"{masks}/*{ending}"


def _fits(matcher: Matcher, base: str, layout: Layout, masks: Sequence[str]) -> Iterator[Fit]:
    """A fit for each of the places that holds masks, or else one without a mask."""
    names = matcher.matches(base, layout.before).by_name.keys()
    if not names or not matcher.matches(base, layout.after).by_name:
        return
    present = [mask for mask in masks if matcher.matches(base, mask).by_name]
    agreeing = [mask for mask in present if not names.isdisjoint(matcher.matches(base, mask).by_name)]
    dates = {"before": layout.before, "after": layout.after}
    label_maps = dict(zip(LABEL_MAP_ROLES, layout.label_maps, strict=False))
    for mask in agreeing or present:
        yield _fit(matcher, base, layout, {**dates, "mask": mask, **label_maps})
    if not present:
        yield _fit(matcher, base, layout, dates | label_maps)


def _fit(matcher: Matcher, base: str, layout: Layout, patterns: Mapping[str, str]) -> Fit:
    matches = {role: matcher.matches(base, pattern) for role, pattern in patterns.items()}
    matches = {role: own for role, own in matches.items() if own.by_name}  # an empty folder counts as absent
    images = {role: own.by_name for role, own in matches.items()}
    used = _paths(*images.values())
    clashes = {}
    for role, own in matches.items():
        for name, others in own.clashes.items():
            clashes[name] = f"both {own.by_name[name][0]!r} and {others[0]!r} could be its {role}"
            used += others
    unused = {"other forms of the same images": [path for own in matches.values() for path in own.spare]}
    for what, places in layout.unused.items():
        unused[what] = _paths(*(matcher.matches(base, pattern).by_name for pattern in places))
    return Fit(
        base=base,
        layout=layout,
        patterns={role: patterns[role] for role in matches},
        images=_as_lone_scene(os.path.basename(base), images) or images,
        clashes=clashes,
        used=frozenset(used),
        unused=unused,
    )


def _paths(*images: Mapping[str, Files]) -> list[str]:
    return [path for by_name in images for paths in by_name.values() for path in paths]


def _as_lone_scene(name: str, images: ImagesByRole) -> ImagesByRole | None:
    """The one pair of folders that hold one image each, in one file or in a file for each band."""
    lone: dict[str, Files] = {}
    for role, by_name in images.items():
        paths = _paths(by_name)
        if len(by_name) == 1:
            lone[role] = tuple(paths)
        elif role in IMAGE_ROLES and (bands := band_files("", paths)):
            lone[role] = bands
        else:
            return None
    dates_agree = images["before"].keys() == images["after"].keys()
    all_have_names = all("" not in by_name for by_name in images.values())
    has_its_own_name = len(images["before"]) == 1 and dates_agree and all_have_names
    return None if has_its_own_name else {role: {name: paths} for role, paths in lone.items()}


def _distinct(fits: Sequence[Fit]) -> list[Fit]:
    """Drop each fit whose files another one explains. Of equals, the first stays."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: len(fit.explained()), reverse=True):
        if not any(fit.used <= other.explained() for other in kept):
            kept.append(fit)
    return kept
