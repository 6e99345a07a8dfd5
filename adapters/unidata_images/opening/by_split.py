"""A dict by split of arrays or map-style datasets, as one source. It then has one class map and one pixel range."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from unidata.plugin import (
    Array,
    DataError,
    Indices,
    framework_of,
    splits_of_keys,
    to_numpy,
    vision,
)
from unidata_images.labels.parsing import squeezed
from unidata_images.opening.labelling import GivenLabels
from unidata_images.reading.wrapped import MapStyleDataset


class Joined(NamedTuple):
    """The splits end to end."""

    source: "Array | Chain"
    labels: list[object] | None
    split: dict[str, Indices]


class Chain:
    """Map-style datasets end to end. It has `targets` and `classes`, as torchvision's do, if all of them have."""

    def __init__(self, parts: Sequence[MapStyleDataset]) -> None:
        self._parts = parts
        self._starts = [0, *accumulate(map(len, parts))]
        class_lists = [list(part.classes) for part in parts if hasattr(part, "classes")]
        if any(names != class_lists[0] for names in class_lists):
            raise DataError(
                "The datasets of the splits have different classes, so their ids mean different things. Pass "
                "their folders instead."
            )
        self.classes = class_lists[0] if class_lists else None
        targets = [part.targets for part in parts if hasattr(part, "targets")]
        are_final = not any(getattr(part, "target_transform", None) for part in parts)
        if len(targets) == len(parts) and are_final:
            self.targets = [target for own in targets for target in own]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int, /) -> object:
        number = bisect_right(self._starts, index) - 1
        return self._parts[number][index - self._starts[number]]


def is_array(source: object) -> bool:
    """Whether it is an array, or a tensor of any framework."""
    return isinstance(source, np.ndarray) or framework_of(source) != "numpy"


def joined(sources: Mapping[str, MapStyleDataset], labels: GivenLabels) -> Joined:
    """`labels` is a dict with the same keys, which may lack that of test."""
    parts = list(sources.values())
    for key, part in sources.items():
        if isinstance(part, str) or hasattr(part, "columns") or not hasattr(part, "__len__") or not len(part):
            raise ValueError(
                f"source[{key!r}] is empty, or names files beside images in memory. Give one kind."
            )
    starts = [0, *accumulate(map(len, parts))]
    split = {
        name: np.arange(starts[n], starts[n + 1]) for n, name in enumerate(splits_of_keys("source", sources))
    }

    source: Array | Chain = Chain(parts)
    if all(map(is_array, parts)):
        stacks = [vision.colour_channels(to_numpy(part), origin=framework_of(part)) for part in parts]
        if len({(stack.shape[1:], stack.dtype) for stack in stacks}) == 1:
            source = np.concatenate(stacks)
    return Joined(source, None if labels is None else joined_values(sources, labels, "labels"), split)


def joined_values(sources: Mapping[str, MapStyleDataset], labels: GivenLabels, option: str) -> list[object]:
    """What was given by split as `labels=`, or as another `option` of that form, end to end."""
    if not isinstance(labels, Mapping) or not labels.keys() <= sources.keys():
        raise ValueError(f"For a dict of images in memory, give {option}= as a dict with the same keys.")
    values: list[object] = []
    for key, part in sources.items():
        own = labels.get(key, [None] * len(part))
        if not isinstance(own, list | tuple):
            array = to_numpy(own)
            own = list((squeezed(array) if option == "labels" else array).tolist())
        if len(own) != len(part):
            raise ValueError(
                f"{option}[{key!r}] has {len(own)} entries for {len(part)} images. Give one for each."
            )
        values += own
    return values
