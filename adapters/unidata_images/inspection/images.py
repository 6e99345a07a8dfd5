"""What `check` finds in the images themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unidata.plugin import Array, DataError, Finding, duplicates
from unidata_images.inspection.survey import Survey
from unidata_images.labels.class_map import UNLABELLED, Labels
from unidata_images.reading.pixel_range import WHITE
from unidata_images.reading.sources import Source

_DARK_SHARE = 0.25  # of the range, which is as far as 14 bits in 16 reach
_VERY_DARK_SHARE = 0.1  # of the usual brightest value
_ODD_SCALE = 4  # times larger or smaller each way than the median
_ODD_PROPORTIONS = 3  # times more stretched than the median


def of_images(source: Source, labels: Labels, splits: Sequence[str | None]) -> Iterator[Finding]:
    """Read every image, and report the unreadable ones, the odd ones and the copies. `splits` has each one's."""
    try:
        survey = Survey(source)
    except DataError as error:
        yield Finding("error", "pixels", str(error), [], "Correct that, and check again.")
        return
    if survey.faults:
        unreadable = sorted(survey.faults)
        items = [(source.name_of(index), survey.faults[index]) for index in unreadable]
        message = f"Unreadable images: {len(items)}."
        remedy = (
            "Replace them, leave them out with select(report.sound), or open the data with on_error='skip'."
        )
        yield Finding("error", "unreadable", message, items, remedy, unreadable, unsound=unreadable)
    if len(survey.faults) == len(source):
        return
    yield from _of_pixel_range(survey)
    links = duplicates.copies(survey.thumbnails, lambda index: survey.preview(index).pixels)
    copies = _of_copies(source, duplicates.sets_of(links), labels, splits, survey.sizes.prod(axis=1))
    for finding in (*_of_odd_images(source, survey), *copies):
        # A test split stays whole, as its scores are compared with others', and each image needs its answer.
        yield replace(finding, unsound=[sample for sample in finding.unsound if splits[sample] != "test"])


def of_skipped(skipped: Mapping[str, str]) -> Iterator[Finding]:
    """Report the files that `on_error="skip"` left out."""
    if skipped:
        message = f"Images left out as unreadable: {len(skipped)}."
        yield Finding("warning", "skipped", message, list(skipped), "Replace them.")


def _of_pixel_range(survey: Survey) -> Iterator[Finding]:
    if survey.is_deep.any() and (share := survey.brightest[survey.is_deep].max() / WHITE) <= _DARK_SHARE:
        message = f"The images of more than 8 bits reach only {share:.1%} of their range, so they are dark."
        remedy = "Give their own range, as pixel_range=(0, 4095) for 12 bits."
        yield Finding("warning", "dark", message, [], remedy)


def _of_odd_images(source: Source, survey: Survey) -> Iterator[Finding]:
    """Blank images teach nothing. Dark and odd-sized ones may well be right, so they stay sound."""
    is_readable = survey.sizes.all(axis=1)
    is_very_dark = survey.brightest < _VERY_DARK_SHARE * np.median(survey.brightest[is_readable])
    is_odd_sized = np.zeros(len(source), bool)
    is_odd_sized[is_readable] = _have_odd_sizes(survey.sizes[is_readable])

    if blank := np.flatnonzero(survey.is_blank).tolist():
        names = list(map(source.name_of, blank))
        message = f"Images of one colour: {len(blank)}."
        remedy = "Replace them, or leave them out with select(report.sound)."
        yield Finding("warning", "blank", message, names, remedy, blank, unsound=blank)
    if dark := np.flatnonzero(is_very_dark & is_readable & ~survey.is_blank).tolist():
        names = list(map(source.name_of, dark))
        message = f"Images that are far darker than the others: {len(dark)}."
        yield Finding("warning", "very dark", message, names, "Look whether they show anything.", dark)
    if odd := np.flatnonzero(is_odd_sized).tolist():
        items = [(source.name_of(index), "{} x {}".format(*survey.sizes[index])) for index in odd]
        message = f"Images whose size or proportions are far from the usual: {len(odd)}."
        yield Finding("warning", "odd size", message, items, "Look whether they are icons or banners.", odd)


def _have_odd_sizes(sizes: Array) -> Array:
    scales = np.sqrt(sizes.prod(axis=1))
    relative_scales = scales / np.median(scales)
    proportions = sizes.max(axis=1) / sizes.min(axis=1)
    is_stretched = proportions > _ODD_PROPORTIONS * np.median(proportions)
    return np.asarray((relative_scales > _ODD_SCALE) | (relative_scales < 1 / _ODD_SCALE) | is_stretched)


def _of_copies(
    source: Source, sets: list[list[int]], labels: Labels, splits: Sequence[str | None], areas: Array
) -> Iterator[Finding]:
    """Of each set the largest image stays sound, unless its class is in doubt."""

    def names_of(chosen: list[list[int]]) -> list[list[str | int]]:
        return [list(map(source.name_of, samples)) for samples in chosen]

    def all_but_the_largest(samples: list[int], eligible: list[int]) -> list[int]:
        largest = max(eligible, key=areas.__getitem__)
        return [sample for sample in samples if sample != largest]

    leaks = duplicates.leaks_among(sets, splits)
    leaking = [leak.samples for leak in leaks]
    if leaks:
        message = f"Images that are in two splits: {len(leaks)}."
        remedy = "Keep only the held-out copy of each with select(report.sound)."
        unsound = [sample for leak in leaks for sample in all_but_the_largest(leak.samples, leak.held_out)]
        yield Finding("error", "leak", message, names_of(leaking), remedy, leaking, unsound)

    conflicts = [samples for samples in sets if _count_classes(labels, samples) > 1]
    if conflicts:
        message = f"Images that are in two classes: {len(conflicts)}."
        remedy = "Keep the copy with the right class, or leave all out with select(report.sound)."
        unsound = [sample for samples in conflicts for sample in samples]
        yield Finding("error", "conflict", message, names_of(conflicts), remedy, conflicts, unsound)

    reported = {samples[0] for samples in leaking + conflicts}
    if others := [samples for samples in sets if samples[0] not in reported]:
        message = f"Images with copies, which a new split could part: {len(others)}."
        remedy = "Split with groups=report.groups, or keep one of each with select(report.sound)."
        unsound = []
        for samples in others:
            in_a_split = [sample for sample in samples if splits[sample]]
            unsound += all_but_the_largest(samples, in_a_split or samples)
        yield Finding("warning", "copies", message, names_of(others), remedy, others, unsound)


def _count_classes(labels: Labels, samples: list[int]) -> int:
    """How many different labels the samples have."""
    return len({frozenset(ids) - {UNLABELLED} for ids in labels.ids[samples].tolist()} - {frozenset()})
