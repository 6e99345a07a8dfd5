"""`Source`, and the two that hold images of their own: files, and an array."""

import itertools
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from unidata.plugin import (
    Array,
    Arrays,
    Cache,
    Indices,
    JsonObject,
    Packed,
    Paths,
    Records,
    SharedArray,
    Tensor,
    digest,
    files,
    framework_of,
    to_numpy,
    vision,
)
from unidata_images.labels.class_map import Labels

_SERIAL_NUMBERS = itertools.count()


class Images(NamedTuple):
    """What a source reads for a batch."""

    pixels: Arrays
    """The resized images, uint8 `[height, width, 3]`."""
    labels: Array | None = None
    """The class ids, if they came with the images."""


Reader: TypeAlias = Callable[[Indices], Images]


class Source(ABC):
    """Where a dataset's images come from. Copies and selections of the dataset share it, so it never changes."""

    def __init__(self) -> None:
        # The serial number makes these sort alike in every run, and the rest keeps two processes' apart.
        self._unique_name = f"{next(_SERIAL_NUMBERS):09} {uuid.uuid4().hex[:12]}"

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        """A function that reads the images at some indices. Several threads call it at once."""

    @abstractmethod
    def identity(self) -> JsonObject:
        """What tells these images and labels from others, for saved state."""

    @property
    @abstractmethod
    def labels(self) -> Labels:
        """The labels as they came, before `classes=` or a saved state renamed them."""

    @property
    def paths(self) -> Paths | None:
        """Each image's file, if all of them are files."""
        return None

    @property
    def folders(self) -> list[os.PathLike[str]]:
        """The folders that its files lie under, if any of the images are files."""
        return [] if self.paths is None else [self.paths.root]

    def name_of(self, index: int) -> str | int:
        """What a message calls an image: its file, or else its index."""
        return index if self.paths is None else self.paths.relative(np.array([index]))[0]

    def origins(self, indices: Indices) -> list[str]:
        """Text for each image that is the same only for that image, in whichever dataset it turns up."""
        return [f"{self._unique_name} {index}" for index in indices.tolist()]

    def _identity_with(self, of_images: JsonObject) -> JsonObject:
        labels = self.labels
        counts = zip(labels.names, labels.counts().tolist(), strict=True)
        classes = {name: count for name, count in counts if count}
        return {"classes": classes, **of_images, "labels": digest(labels.ids)}


class Files(Source):
    """Image files. Each is decoded and resized once, and then read from the cache."""

    def __init__(self, paths: Paths, labels: Labels) -> None:
        super().__init__()
        self._paths = paths
        self._labels = labels

    def __len__(self) -> int:
        return len(self._paths)

    @property
    def labels(self) -> Labels:
        return self._labels

    @property
    def paths(self) -> Paths:
        return self._paths

    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        paths = self._paths
        key = None
        if cache:
            key = (str(paths.root), paths.digest(), resizing, vision.DECODER_VERSIONS, vision.RESIZER_VERSION)
        records = Records(cache, "images", key, len(paths), np.uint8, files.requests_at_once(paths.root))
        decode = partial(self._decode, resizing)
        return lambda indices: Images(records.fetch(indices, paths.stamps, decode))

    def identity(self) -> JsonObject:
        return self._identity_with(self._paths.identity())

    def origins(self, indices: Indices) -> list[str]:
        folder = os.path.join(os.path.realpath(self._paths.root), "")  # the same when opened through a link
        return [folder + path for path in self._paths.relative(indices)]

    def _decode(self, resizing: vision.Resizing, index: int) -> Array:
        try:
            return resizing(vision.read_rgb(self._paths[index], resizing.shrink))
        except vision.UnreadableImageError as error:
            remedy = "Replace or remove the file, or open the dataset with on_error='skip'."
            raise vision.UnreadableImageError(error.path, error.reason, remedy) from error.__cause__


class InMemory(Source):
    """An array or a tensor of images. It is not copied if it is uint8 `[count, height, width, 3]`."""

    def __init__(self, images: Tensor, labels: Labels) -> None:
        super().__init__()
        given = to_numpy(images)
        self._rgb = _read_only_rgb(given, framework_of(images))
        # A memory map travels to other processes as its file's name, even if each must then convert it.
        self._to_pickle = SharedArray(given if _is_mapped(given) else self._rgb)
        self._labels = labels

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rgb"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rgb = _read_only_rgb(self._to_pickle.array, "numpy")

    def __len__(self) -> int:
        return len(self._rgb)

    @property
    def labels(self) -> Labels:
        return self._labels

    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        rgb = self._rgb
        _, height, width, _ = rgb.shape
        if resizing.keeps(height, width):
            return lambda indices: Images(Packed.rows(rgb, indices))
        return lambda indices: Images([resizing(rgb[index]) for index in indices])

    def identity(self) -> JsonObject:
        return self._identity_with({"shape": self._rgb.shape, "pixels": digest(self._rgb)})


def read_only(array: Array) -> Array:
    """A view through which an augmentation cannot change the user's data."""
    view = array.view()
    view.flags.writeable = False
    return view


def _read_only_rgb(images: Array, framework: str) -> Array:
    return read_only(vision.stack_to_rgb(images, origin=framework))


def _is_mapped(array: Array) -> bool:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return isinstance(array, np.memmap)
