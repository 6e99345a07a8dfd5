"""`Source`: where a dataset's images come from."""

import itertools
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unidata.plugin import (
    Array,
    Arrays,
    Cache,
    DataError,
    Indices,
    JsonObject,
    Location,
    Paths,
    derived,
    digest,
    vision,
)
from unidata_images.labels.class_map import Labels
from unidata_images.reading.pixel_range import (
    EIGHT_BITS,
    SIXTEEN_BITS,
    Extremes,
    PixelRange,
    inferred,
    require_within,
)

_SERIAL_NUMBERS = itertools.count()


class Images(NamedTuple):
    """What a source reads for a batch."""

    pixels: Arrays
    """The resized images, `[height, width, channels]` from 0 to 255: uint8, or float32 if they are deeper."""
    labels: Array | None = None
    """The class ids, if they came with the images."""


type Reader = Callable[[Indices], Images]


class Preview(NamedTuple):
    """An image to look at, which may have been decoded in a smaller size."""

    pixels: Array
    """As in `Images`."""
    size: vision.Size
    """Its own."""


class Source(ABC):
    """Where a dataset's images come from. Copies and selections of the dataset share it, so it never changes."""

    def __init__(self) -> None:
        # The serial number makes these sort alike in every run, and the rest keeps two processes' apart.
        self._unique_name = f"{next(_SERIAL_NUMBERS):09} {uuid.uuid4().hex[:12]}"
        self._known_range: PixelRange | None = None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        """A function that reads the images at some indices. Several threads call it at once."""

    def previewer(self, least_side: int) -> Callable[[int], Preview]:
        """A function that reads one image past the cache. It may shrink it down to `least_side`."""
        read = self.reader(vision.Resizing(), cache=None)

        def preview(index: int) -> Preview:
            (pixels,) = read(np.array([index])).pixels
            return Preview(pixels, pixels.shape[:2])

        return preview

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
    def folders(self) -> list[Location]:
        """The folders that its files or shards lie under, if it has any."""
        return []

    @property
    def has_remote_shards(self) -> bool:
        return False

    def shards(self) -> Indices | None:
        """A number for each image, which is equal for those that are fetched together."""
        return None

    def name_of(self, index: int) -> str | int:
        """What a message calls an image: its file, or else its index."""
        return index

    def origins(self, indices: Indices) -> list[str]:
        """Text for each image that is the same only for that image, in whichever dataset it turns up."""
        return [f"{self._unique_name} {index}" for index in indices.tolist()]

    # The range of the pixels

    def with_given_range(self, given: PixelRange) -> "Source":
        """As `with_range`, for the option `pixel_range`, which must apply to some image."""
        if given != EIGHT_BITS._replace(is_given=True) and self.is_eight_bit():
            raise ValueError(
                "pixel_range= does not apply to 8-bit images, which run from 0 to 255. Leave it out."
            )
        return self.with_range(given)

    def with_range(self, known: PixelRange) -> "Source":
        """The same images under a range from the user or from saved state. One that was given already stays."""
        if self._given_range is not None:
            return self
        # `copy` would go through the state for pickles, which has no locks.
        source = object.__new__(type(self))
        vars(source).update(vars(self), _known_range=known)
        vars(source).pop("pixel_range", None)
        return source

    @derived
    def pixel_range(self) -> PixelRange | None:
        """None if every image has the range of its type. It may read images, so it is found on first use."""
        extremes = None if self._given_range else self._extremes()
        if extremes is None:
            return self._known_range
        if self._known_range is None:
            return inferred(extremes)
        require_within(
            self._known_range, np.min(extremes.lowest), np.max(extremes.highest), "the saved state"
        )
        return self._known_range

    def range_in_words(self) -> str:
        """For `info`, which shows a doubt instead of raising it."""
        try:
            return str(self.pixel_range or self._range_of_types())
        except DataError as doubt:
            return f"not settled. {doubt}"

    def is_eight_bit(self) -> bool:
        """Whether all the images are known to have 8 bits, so that no range applies to them."""
        return False

    @property
    def _given_range(self) -> PixelRange | None:
        return self._known_range if self._known_range and self._known_range.is_given else None

    def _extremes(self) -> Extremes | None:
        """None if there are only uint8 and uint16 images."""
        return None

    def _range_of_types(self) -> PixelRange | str:
        return f"{EIGHT_BITS} for 8 bits, and {SIXTEEN_BITS} for 16"

    def _grey_levels(self, pixels: Array) -> Array:
        """What `to_rgb` gives with `keep_depth`, on the scale of 0 to 255."""
        if pixels.dtype == np.uint8:
            return pixels
        if pixels.dtype == np.uint16:
            return (self._given_range or SIXTEEN_BITS).grey_levels(pixels)
        if self.pixel_range is None:
            raise DataError(
                "An image holds floats or wide integers, unlike the others, so its range is unknown. Give it "
                "as pixel_range=."
            )
        return self.pixel_range.grey_levels(pixels)

    def _identity_with(self, of_images: JsonObject) -> JsonObject:
        labels = self.labels
        counts = zip(labels.names, labels.counts().tolist(), strict=True)
        classes = {name: count for name, count in counts if count}
        return {"classes": classes, **of_images, "labels": digest(labels.ids)}


def read_only(array: Array) -> Array:
    """A view through which an augmentation cannot change the user's data."""
    view = array.view()
    view.flags.writeable = False
    return view
