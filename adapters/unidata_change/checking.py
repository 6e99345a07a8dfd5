"""What can be wrong with pairs."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from unidata.plugin import Array, Finding, duplicates, split_of_each_sample, thread_map, tracked, vision

if TYPE_CHECKING:
    from unidata_change.dataset import ChangeDataset


def pairs(data: "ChangeDataset", dates: Callable[[int], list[Array]]) -> Iterator[Finding]:
    if data.skipped:
        message = f"Pairs left out as incomplete or unequal: {len(data.skipped)}."
        yield Finding(
            "error",
            "incomplete",
            message,
            list(data.skipped.items()),
            "Complete them, or take them off the lists.",
        )
    faults: dict[str, str] = {}

    def look(index: int) -> Array:
        try:
            greys = [
                np.nan_to_num(duplicates.thumbnail(date)).reshape(duplicates.SIDE**2, -1).mean(1)
                for date in dates(index)
            ]
        except vision.UnreadableImageError as error:
            faults[error.path] = error.reason
            return np.zeros(2 * duplicates.SIDE**2, np.float32)
        return np.concatenate(greys, dtype=np.float32)

    thumbnails = np.stack(list(tracked(thread_map(look, range(len(data))), "Reading the pairs", len(data))))
    if faults:
        yield Finding(
            "error",
            "unreadable",
            f"Unreadable images: {len(faults)}.",
            sorted(faults.items()),
            "Replace them.",
        )
    if data.full_scale == 1:
        thumbnails *= 255 / (np.ptp(thumbnails) or 1)
    varied = np.flatnonzero(
        thumbnails.reshape(len(data), 2, -1).std(axis=2).max(axis=1) > 1
    )  # open water repeats
    splits, tiles = split_of_each_sample(data), data.tiles.tolist()
    sets = (varied[rows].tolist() for rows in duplicates.same_pictures(thumbnails[varied]))
    if leaks := [copies for copies in sets if len({splits[index] for index in copies} - {None}) > 1]:
        items = [
            [f"{data.names[tiles[i][0]]} at {tiles[i][1]}, {tiles[i][2]}" for i in copies] for copies in leaks
        ]
        yield Finding(
            "error",
            "leak",
            f"Tiles that are in two splits: {len(leaks)}.",
            items,
            "Keep each scene in one split.",
        )


def masks(data: "ChangeDataset", labelled: Array) -> Iterator[Finding]:
    if not labelled.any():
        return
    info, shares, areas = data.info, data.changed_shares, data.tiles[:, 3:].prod(axis=1)
    encoding = (info.get("mask") or info["label_before"])["encoding"]
    share = np.average(shares[labelled], weights=areas[labelled])
    message = f"The masks are read as {encoding!r}, and {share:.2%} of their pixels changed."
    yield Finding("note", "encoding", message)
    if share > 0.5 and data.num_classes == 2:
        yield Finding(
            "warning",
            "mostly changed",
            "Most pixels changed, as if the masks were inverted.",
            (),
            "Check mask_encoding=.",
        )
    for split in data.split_sizes or ["all"]:
        indices = data.required_indices(split)
        if labelled[indices].any() and not shares[indices].any():
            remedy = "Check the masks and mask_encoding=, or split with stratify=True."
            yield Finding("error", "no change", f"No pixel changed in {split}.", [split], remedy)
