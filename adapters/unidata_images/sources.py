"""Where the pixels come from: files, an array, or another library's dataset."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from unidata.plugin import (
    Array,
    Arrays,
    Cache,
    Indices,
    Packed,
    Paths,
    Records,
    digest,
    files,
    framework_of,
    stop_if_abandoned,
    to_numpy,
    vision,
)
from unidata_images.labels import Labels

# Reads fitted pictures, and the labels that came with them, if any did.
Reader: TypeAlias = Callable[[Indices], tuple[Arrays, Array | None]]


class Source(Protocol):
    def __len__(self) -> int: ...
    def reader(self, fit: vision.Resizing, cache: Cache | None) -> Reader: ...
    def identity(self) -> dict[str, Any]: ...


class Files:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def reader(self, fit: vision.Resizing, cache: Cache | None) -> Reader:
        key = cache and (
            str(self.paths.root),
            self.paths.digest(),
            fit,
            vision.DECODER_VERSIONS,
            vision.RESIZER_VERSION,
        )
        records = Records(cache, "images", key, len(self), np.uint8, files.requests_at_once(self.paths.root))
        return lambda indices: (records.fetch(indices, self.paths.stamps, partial(self._read, fit)), None)

    def _read(self, fit: vision.Resizing, index: int) -> Array:
        try:
            return fit(vision.read_rgb(self.paths[index], fit.shrink))
        except vision.UnreadableImageError as error:
            remedy = "Replace or remove the file, or open the dataset with on_error='skip'."
            raise vision.UnreadableImageError(error.path, error.reason, remedy) from error.__cause__

    def identity(self) -> dict[str, Any]:
        return self.paths.identity()


class InMemory:
    def __init__(self, images: Any) -> None:
        self.images = vision.stack_to_rgb(to_numpy(images), origin=framework_of(images))

    def __len__(self) -> int:
        return len(self.images)

    def reader(self, fit: vision.Resizing, cache: Cache | None) -> Reader:
        if fit.keeps(*self.images.shape[1:3]):
            return lambda indices: (Packed.rows(self.images, indices), None)
        return lambda indices: ([fit(self.images[index]) for index in indices], None)

    def identity(self) -> dict[str, Any]:
        return {"shape": self.images.shape, "pixels": digest(self.images)}


class Wrapped:
    """A map-style dataset of (image, label), or of images alone. It may be random, so it is never cached."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self._locks: dict[int, threading.Lock] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_locks": {}}

    def __len__(self) -> int:
        return len(self.dataset)

    def _item(self, index: int) -> tuple[Any, Any]:
        stop_if_abandoned()
        # One at a time: many such datasets share a file handle. Each process has a lock of its own.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            item = self.dataset[index]
        if isinstance(item, Mapping):
            if "image" not in item:
                raise ValueError(
                    f"Item {index} has the keys {list(item)}. ImageDataset needs 'image' and 'label'."
                )
            return item["image"], item.get("label")
        if not isinstance(item, tuple | list):
            return item, None
        if len(item) not in (1, 2):
            raise ValueError(f"Item {index} has {len(item)} parts, but ImageDataset takes (image, label).")
        return item[0], item[1] if len(item) == 2 else None

    def reader(self, fit: vision.Resizing, cache: Cache | None) -> Reader:
        def read(indices: Indices) -> tuple[Arrays, Array | None]:
            pictures, labels = [], []
            for image, label in map(self._item, indices.tolist()):
                is_file = isinstance(image, str | os.PathLike)
                pictures.append(fit(vision.read_rgb(os.fspath(image)) if is_file else vision.to_rgb(image)))
                labels.append(label)
            own = Labels.of(labels)
            return pictures, own.ids[:, 0] if own.numbered and not own.multi else None

        return read

    @cached_property
    def labels(self) -> Labels:
        """From `targets` if that agrees with the items; otherwise each item is read once."""
        targets: Any = getattr(self.dataset, "targets", None)
        trusted = targets is not None and len(targets) == len(self)
        if trusted and getattr(self.dataset, "target_transform", None) is None:
            probes = np.linspace(0, len(self) - 1, 8).astype(int).tolist()
            trusted = all(np.array_equal(self._item(index)[1], targets[index]) for index in probes)
        else:
            trusted = False
        labels = Labels.of(targets if trusted else [self._item(index)[1] for index in range(len(self))])
        names = getattr(self.dataset, "classes", None)
        if trusted and names is not None and labels.numbered and len(names) >= len(labels.names):
            return Labels([str(name) for name in names], labels.ids, labels.multi)
        return labels

    def identity(self) -> dict[str, Any]:
        return {"source": type(self.dataset).__name__}
