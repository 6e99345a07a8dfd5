"""What can be wrong with images."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from unidata.plugin import (
    Finding,
    Indices,
    duplicates,
    files,
    split_of_each_sample,
    thread_map,
    tracked,
    vision,
)
from unidata_images.labels import Labels
from unidata_images.sources import Source

if TYPE_CHECKING:
    from unidata_images.dataset import ImageDataset

_IMBALANCE = 10
_CHUNK = 32


def pictures(data: "ImageDataset", source: Source, labels: Labels) -> Iterator[Finding]:
    read = source.reader(vision.Resizing((duplicates.SIDE,) * 2), None)
    thumbnails = np.zeros((len(data), duplicates.SIDE**2 * 3), np.uint8)
    faults: dict[int, str] = {}

    def look(chunk: Indices) -> int:
        for index in chunk.tolist():
            try:
                thumbnails[index] = next(iter(read(np.array([index]))[0])).ravel()
            except vision.UnreadableImageError as error:
                faults[index] = error.reason
        return len(chunk)

    chunks = np.split(np.arange(len(data)), range(_CHUNK, len(data), _CHUNK))
    threads = files.requests_at_once(data.dataset_dir or "") or None
    sum(tracked(thread_map(look, chunks, threads), "Reading the images", len(data), int))

    def name(index: int) -> str | int:
        return data.paths.relative(np.array([index]))[0] if data.paths else index

    if faults:
        items = [(name(index), faults[index]) for index in sorted(faults)]
        yield Finding(
            "error",
            "unreadable",
            f"Unreadable images: {len(items)}.",
            items,
            "Replace them, or pass on_error='skip'.",
        )
    if data.skipped:
        yield Finding(
            "warning",
            "skipped",
            f"Images left out as unreadable: {len(data.skipped)}.",
            list(data.skipped),
            "Replace them.",
        )

    sound, splits = np.delete(np.arange(len(data)), list(faults)), split_of_each_sample(data)
    leaks, conflicts, others = [], [], []
    for rows in duplicates.same_pictures(thumbnails[sound]):
        copies = sound[rows].tolist()
        names = [name(index) for index in copies]
        leaking = len({splits[index] for index in copies} - {None}) > 1
        conflicting = len({tuple(ids) for ids in labels.ids[copies].tolist() if max(ids) >= 0}) > 1
        leaks += [names] * leaking
        conflicts += [names] * conflicting
        others += [names] * (not leaking and not conflicting)
    if leaks:
        yield Finding(
            "error",
            "leak",
            f"Pictures that are in two splits: {len(leaks)}.",
            leaks,
            "Keep one copy of each.",
        )
    if conflicts:
        message = f"Pictures that are in two classes: {len(conflicts)}."
        yield Finding("error", "conflict", message, conflicts, "Keep the copy with the right class.")
    if others:
        message = f"Pictures with copies, which a new split could part: {len(others)}."
        yield Finding("warning", "copies", message, others, "Keep one of each, or give them one group.")


def classes(data: "ImageDataset") -> Iterator[Finding]:
    present = {name: count for name, count in data.class_counts().items() if count}
    for split in data.split_sizes:
        counts = data.class_counts(split)
        if any(counts.values()) and (absent := [name for name in present if not counts[name]]):
            message = f"Classes with no image in {split}: {len(absent)}."
            remedy = "Add images, or split with stratify=True."
            yield Finding(
                "error" if split == "train" else "warning", "missing class", message, absent, remedy
            )
    if rare := [name for name, count in present.items() if count * _IMBALANCE <= max(present.values())]:
        message = (
            f"Classes with at most a tenth of the largest one's {max(present.values())} images: {len(rare)}."
        )
        yield Finding("warning", "imbalance", message, rare, "Use class_weights or sample_weights.")
