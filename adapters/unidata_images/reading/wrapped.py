"""Another library's dataset as a source."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from unidata.plugin import (
    Array,
    Cache,
    DataError,
    Indices,
    JsonObject,
    evenly_spaced,
    listed,
    stop_if_abandoned,
    vision,
)
from unidata_images.labels.class_map import Labels
from unidata_images.labels.parsing import parse_labels
from unidata_images.reading.pixel_range import EIGHT_BITS, Extremes, require_within
from unidata_images.reading.sources import Images, Reader, Source, read_only

type LabelKey = str | Sequence[str] | None
"""The argument `label_column`, which for dicts names a key. It is empty if the items' labels are not used."""

_PROBES = 8  # how many items must agree with `targets` before that is believed
_RANGE_PROBES = 64  # how many items the pixel range is inferred from; each other one is checked as it is read


class MapStyleDataset(Protocol):
    """Items of (image, label), dicts with those keys, or images alone."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Any: ...


class _Item(NamedTuple):
    image: object
    label: Any = None


class Wrapped(Source):
    """A map-style dataset. It may be random, so it is never cached.

    Without `labels`, those of the items are gathered when they are first needed, as that may read every image.
    """

    def __init__(self, dataset: MapStyleDataset, labels: Labels | None, label_key: LabelKey) -> None:
        super().__init__()
        self._label_key = label_key if labels is None else ()
        self._dataset = dataset
        self._labels = labels
        self._lock_by_process: dict[int, threading.RLock] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_lock_by_process": {}}

    def __len__(self) -> int:
        return len(self._dataset)

    @property
    def labels(self) -> Labels:
        if self._labels is None:
            with self._lock():
                if self._labels is None:  # unless another thread has just gathered them
                    self._labels = self._gathered_labels()
        return self._labels

    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        def read(indices: Indices) -> Images:
            images, values = [], []
            for index in indices.tolist():
                item = self._item(index)
                images.append(self._resized(item.image, resizing))
                values.append(item.label)
            labels = parse_labels(values)
            # Any but plain ids need the class map of all items. Text is a name if another item's is.
            has_text = any(isinstance(value, str) for value in values)
            are_ids = labels.numbered and not labels.multi and not has_text
            return Images(images, labels.ids[:, 0] if are_ids else None)

        return read

    def identity(self) -> JsonObject:
        return self._identity_with({"source": type(self._dataset).__name__})

    def is_eight_bit(self) -> bool:
        return all(_as_rgb(image).dtype == np.uint8 for image in self._probed_images())

    def _probed_images(self) -> Iterator[object]:
        for index in evenly_spaced(len(self), _RANGE_PROBES).tolist():
            yield self._item(index).image

    def _resized(self, image: object, resizing: vision.Resizing) -> Array:
        rgb = _as_rgb(image, resizing.shrink)
        if rgb.dtype == np.float32 and self.pixel_range is not None:
            require_within(self.pixel_range, rgb.min(), rgb.max(), "the other images")
            if self.pixel_range == EIGHT_BITS and _holds_whole_numbers(image):
                rgb = rgb.astype(np.uint8)
        return self._grey_levels(resizing(rgb))

    def _extremes(self) -> Extremes | None:
        lowest, highest, are_whole = [], [], True
        for image in self._probed_images():
            rgb = _as_rgb(image)
            if rgb.dtype == np.float32:
                lowest.append(rgb.min())
                highest.append(rgb.max())
                are_whole = are_whole and _holds_whole_numbers(image)
        return Extremes(lowest, highest, are_whole) if lowest else None

    def _lock(self) -> "threading.RLock":
        """Each process has a lock of its own, since a fork may copy one that is held."""
        return self._lock_by_process.setdefault(os.getpid(), threading.RLock())

    def _item(self, index: int) -> _Item:
        stop_if_abandoned()
        with self._lock():  # many such datasets share a file handle
            item = self._dataset[index]
        if isinstance(item, Mapping):
            if "image" not in item:
                raise DataError(
                    f"Item {index} has the keys {list(item)}. ImageDataset needs 'image' and 'label'."
                )
            return _Item(item["image"], self._label_in(item, index))
        if self._label_key:
            raise ValueError(f"label_column= names a key of a dict, but item {index} is none. Leave it out.")
        if not isinstance(item, tuple | list):
            return _Item(item)
        if len(item) not in (1, 2):
            raise DataError(f"Item {index} has {len(item)} parts, but ImageDataset takes (image, label).")
        return _Item(*item) if self._label_key is None else _Item(item[0])

    def _label_in(self, item: Mapping[str, object], index: int) -> object:
        key = self._label_key
        if key is None:
            key = next((usual for usual in ("label", "labels") if usual in item), None)
            if key is None and len(item) == 1:
                return None
        elif not key:
            return None
        if not isinstance(key, str) or key not in item:
            raise DataError(
                f"Item {index} has no key {key or 'label'!r}; it has {listed(item, 20)}. Name the right one with "
                "label_column=, or pass label_column=[] if the images have none.",
                [{"label_column": name} for name in item if name != "image"],
            )
        return item[key]

    def _gathered_labels(self) -> Labels:
        targets = self._trusted_targets()
        if targets is None:
            return parse_labels([self._item(index).label for index in range(len(self))])
        labels = parse_labels(targets)
        names = getattr(self._dataset, "classes", None)
        if names is not None and labels.numbered and len(names) >= len(labels.names):
            return Labels([str(name) for name in names], labels.ids, labels.multi)
        return labels

    def _trusted_targets(self) -> Sequence[Any] | None:
        """torchvision's list of labels, if the dataset has one and its items agree with it."""
        targets: Sequence[Any] | None = getattr(self._dataset, "targets", None)
        if targets is None or len(targets) != len(self):
            return None
        if getattr(self._dataset, "target_transform", None) is not None:
            return None
        probes = evenly_spaced(len(self), _PROBES).tolist()
        agree = all(np.array_equal(self._item(index).label, targets[index]) for index in probes)
        return targets if agree else None


def _as_rgb(image: object, shrink: Callable[[int, int], int] | None = None) -> Array:
    if isinstance(image, bytes | bytearray | memoryview):
        return vision.read_rgb(bytes(image), shrink, keep_depth=True)
    if isinstance(image, str | os.PathLike):
        return vision.read_rgb(os.fspath(image), shrink, keep_depth=True)
    return read_only(vision.to_rgb(image, keep_depth=True))


def _holds_whole_numbers(image: object) -> bool:
    return "int" in str(getattr(image, "dtype", ""))
