"""What `check` finds in images, and what `show` draws."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from unidata.plugin import (
    Array,
    DataError,
    Finding,
    Indices,
    duplicates,
    files,
    printable,
    text,
    thread_map,
    tracked,
    vision,
)
from unidata_images.labels.class_map import UNLABELLED, Labels
from unidata_images.reading.pixel_range import WHITE
from unidata_images.reading.sources import Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RARE_BY = 10  # a class is rare if the largest has so many times its images
_IMAGES_AT_A_TIME = 32
_MOST_COLUMNS = 6
_LEAST_SHARE_SHOWN = 0.1  # smoothing leaves less than this on the other classes
_DARK_SHARE = 0.25  # of the range, which is as far as 14 bits in 16 reach


class _Survey(NamedTuple):
    """What reading every image shows."""

    thumbnails: Array
    """A row for each image."""
    faults: dict[int, str]
    """Why the unreadable images are so, by their index."""
    share_of_range: float
    """How far the brightest of the deep images reaches; 1 if there is none."""


def image_findings(source: Source, labels: Labels, splits: Sequence[str | None]) -> Iterator[Finding]:
    """Read every image, and report the unreadable ones and the copies. `splits` has each sample's."""
    try:
        thumbnails, faults, share_of_range = _survey(source)
    except DataError as error:
        yield Finding("error", "pixels", str(error), [], "Correct that, and check again.")
        return
    if share_of_range <= _DARK_SHARE:
        message = f"The images of more than 8 bits reach only {share_of_range:.1%} of their range, so they are dark."
        yield Finding(
            "warning", "dark", message, [], "Give their own range, as pixel_range=(0, 4095) for 12 bits."
        )
    if faults:
        items = [(source.name_of(index), faults[index]) for index in sorted(faults)]
        remedy = "Replace them, or pass on_error='skip'."
        yield Finding("error", "unreadable", f"Unreadable images: {len(items)}.", items, remedy)

    readable = np.delete(np.arange(len(source)), list(faults))
    leaks, conflicts, others = [], [], []
    for rows in duplicates.same_images(thumbnails[readable]):
        copies = readable[rows].tolist()
        names = [source.name_of(index) for index in copies]
        their_splits = {splits[index] for index in copies} - {None}
        their_classes = {frozenset(ids) - {UNLABELLED} for ids in labels.ids[copies].tolist()} - {frozenset()}
        if len(their_splits) > 1:
            leaks.append(names)
        if len(their_classes) > 1:
            conflicts.append(names)
        if len(their_splits) <= 1 and len(their_classes) <= 1:
            others.append(names)
    if leaks:
        message = f"Images that are in two splits: {len(leaks)}."
        yield Finding("error", "leak", message, leaks, "Keep one copy of each.")
    if conflicts:
        message = f"Images that are in two classes: {len(conflicts)}."
        yield Finding("error", "conflict", message, conflicts, "Keep the copy with the right class.")
    if others:
        message = f"Images with copies, which a new split could part: {len(others)}."
        yield Finding("warning", "copies", message, others, "Keep one of each, or give them one group.")


def _survey(source: Source) -> _Survey:
    read_whole = source.reader(vision.Resizing(), cache=None)
    read = source.reader(vision.Resizing((duplicates.SIDE, duplicates.SIDE)), cache=None)
    thumbnails = np.zeros((len(source), duplicates.SIDE**2 * 3), np.uint8)
    faults: dict[int, str] = {}
    deep_thumbnails: dict[int, Array] = {}
    brightest_of_deep: list[float] = []

    def fill(chunk: Indices) -> Indices:
        for index in chunk.tolist():  # one by one, so that a bad file does not hide the others
            try:
                (image,) = read(np.array([index])).pixels
                if image.dtype == np.uint8:
                    thumbnails[index] = image.ravel()
                    continue
                (whole,) = read_whole(np.array([index])).pixels
                brightest_of_deep.append(float(whole.max()))
                deep_thumbnails[index] = image.ravel()
            except vision.UnreadableImageError as error:
                faults[index] = error.reason
        return chunk

    chunks = np.split(np.arange(len(source)), range(_IMAGES_AT_A_TIME, len(source), _IMAGES_AT_A_TIME))
    remote_threads = max(map(files.requests_at_once, source.folders), default=0)
    for _ in tracked(
        thread_map(fill, chunks, remote_threads or None), "Reading the images", len(source), len
    ):
        pass
    share_of_range = max(brightest_of_deep, default=WHITE) / WHITE
    # Rounded as they are, dark images would all look like copies of each other.
    gain = 1 / share_of_range if 0 < share_of_range <= _DARK_SHARE else 1
    for index, thumbnail in deep_thumbnails.items():
        thumbnails[index] = np.rint(thumbnail * gain)
    return _Survey(thumbnails, faults, share_of_range)


def skipped_findings(skipped: Mapping[str, str]) -> Iterator[Finding]:
    """Report the files that `on_error="skip"` left out."""
    if skipped:
        message = f"Images left out as unreadable: {len(skipped)}."
        yield Finding("warning", "skipped", message, list(skipped), "Replace them.")


def class_findings(labels: Labels, indices_by_split: Mapping[str, Indices]) -> Iterator[Finding]:
    """Report classes that a split lacks, and rare ones."""
    totals = labels.counts()
    present = np.flatnonzero(totals).tolist()
    for split, indices in indices_by_split.items():
        counts = labels.counts(indices)
        absent = [labels.names[class_id] for class_id in present if not counts[class_id]]
        if absent and counts.any():
            message = f"Classes with no image in {split}: {len(absent)}."
            remedy = "Add images, or split with stratify=True."
            yield Finding(
                "error" if split == "train" else "warning", "missing class", message, absent, remedy
            )
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for class_id in present:
        spellings[text.folded(labels.names[class_id]) or labels.names[class_id]].append(
            labels.names[class_id]
        )
    if alike := [names for names in spellings.values() if len(names) > 1]:
        message = f"Classes whose names differ only in letter case or spacing: {len(alike)}."
        yield Finding("warning", "spelling", message, alike, "If they are one class, use one spelling.")
    largest = totals.max(initial=0)
    rare = [labels.names[class_id] for class_id in present if totals[class_id] * _RARE_BY <= largest]
    if rare:
        message = f"Classes with at most a tenth of the largest one's {largest} images: {len(rare)}."
        yield Finding("warning", "imbalance", message, rare, "Use class_weights or sample_weights.")


def draw_grid(figure: "Figure", images: Sequence[Array], titles: Sequence[str]) -> None:
    """Draw `[height, width, channels]` images of 0 to 1, each under its title."""
    columns = min(len(images), _MOST_COLUMNS)
    rows = math.ceil(len(images) / columns)
    figure.set_size_inches(max(1.5 * columns, 3), 1.7 * rows + 0.3)
    for number, (image, title) in enumerate(zip(images, titles, strict=True), 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(image.clip(0, 1), cmap="gray", vmin=0, vmax=1)
        axes.set_title(textwrap.fill(printable(title), width=22, max_lines=2))
        axes.set_axis_off()


def title_of(label: Array, names: Sequence[str]) -> str:
    """One sample's classes, with their shares if it is smoothed or mixed; or its targets."""
    is_float = label.dtype.kind == "f"
    if is_float and not names:
        return ", ".join(f"{target:.4g}" for target in np.ravel(label))
    if is_float:
        largest_first = [class_id for class_id in np.argsort(-label) if label[class_id] >= _LEAST_SHARE_SHOWN]
        return ", ".join(f"{names[class_id]} {label[class_id]:.0%}" for class_id in largest_first)
    if np.ndim(label):
        return ", ".join(names[class_id] for class_id in np.flatnonzero(label).tolist())
    return "" if label == UNLABELLED else names[int(label)]
