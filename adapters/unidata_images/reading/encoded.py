"""Encoded images as a source."""

from collections.abc import Callable
from functools import partial

import numpy as np

from unidata.plugin import (
    Array,
    Arrays,
    Cache,
    Indices,
    JsonObject,
    Location,
    Packed,
    Paths,
    Records,
    files,
    notes,
    vision,
)
from unidata_images.labels.class_map import Labels
from unidata_images.reading.contents import Contents, Fetcher
from unidata_images.reading.originals import Originals
from unidata_images.reading.pixel_range import EIGHT_BITS, Extremes, PixelRange
from unidata_images.reading.sources import Images, Preview, Reader, Source

_FLOAT_SUFFIXES = (".tif", ".tiff")
_DEEP_SUFFIXES = (*_FLOAT_SUFFIXES, ".png", ".pgm")
_TYPES_WITH_A_RANGE = ("bool", "uint8", "uint16")

# The cache holds each image as bytes, so the length of a pixel tells its type. No header need be read for that,
# and an entry serves every range.
_DTYPE_BY_VALUE_BYTES = {1: np.uint8, 2: np.uint16, 4: np.float32}
_RECORD_FORMAT = "bytes at the file's depth"


class Encoded(Source):
    """Image files, or their bytes in shards. Each is decoded and resized once, and then read from the cache."""

    def __init__(self, contents: Contents, labels: Labels, cache: Cache | None) -> None:
        super().__init__()
        self._contents = contents
        self._names = contents.names
        self._labels = labels
        self._cache = cache

    def __len__(self) -> int:
        return len(self._names)

    @property
    def labels(self) -> Labels:
        return self._labels

    @property
    def paths(self) -> Paths | None:
        return self._names if self._contents.are_files else None

    @property
    def folders(self) -> list[Location]:
        return [self._names.root]

    @property
    def has_remote_shards(self) -> bool:
        return self._contents.are_remote_shards

    def shards(self) -> Indices | None:
        return self._contents.shards()

    def name_of(self, index: int) -> str:
        return self._names.relative(np.array([index]))[0]

    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        channels = 1 if resizing.grey else 3
        fetcher = self._contents.fetcher(self._cache if cache is None else cache)
        decode = partial(self._decode, fetcher, resizing)
        records = self._records(cache, resizing, fetcher)
        fetch: Callable[[Indices], Arrays] = partial(records.fetch, stamps=self._names.stamps, produce=decode)
        if cache and resizing.most_pixels:
            whole = self._records(cache, ("originals", channels), fetcher)
            fetch = Originals(
                self._names, whole, records, resizing, decode, partial(_at_depth, channels)
            ).fetch
        return lambda indices: Images(self._images_of(fetch(indices), channels))

    def previewer(self, least_side: int) -> Callable[[int], Preview]:
        fetcher = self._contents.fetcher(self._cache)

        def preview(index: int) -> Preview:
            full_size = None

            def shrink(height: int, width: int) -> int:
                nonlocal full_size
                full_size = (height, width)
                return max(min(full_size) // least_side, 1)

            pixels = self._grey_levels(self._contents.decoded(fetcher, index, shrink))
            return Preview(pixels, full_size or pixels.shape[:2])

        return preview

    def _records(self, cache: Cache | None, form: object, fetcher: Fetcher) -> Records:
        key = (form, vision.DECODER_VERSIONS, vision.RESIZER_VERSION, _RECORD_FORMAT)
        names = self._names
        return Records(cache, "images", key, names, np.uint8, names.requests_at_once, behind=fetcher.kept)

    def identity(self) -> JsonObject:
        return self._identity_with(self._contents.identity())

    def origins(self, indices: Indices) -> list[str]:
        folder = files.join(files.real(self._names.root), "")  # the same when opened through a link
        return [folder + path for path in self._names.relative(indices)]

    def is_eight_bit(self) -> bool:
        return all(
            self._contents.stored_type(index) in ("bool", "uint8") for index in self._may_be_deep().tolist()
        )

    def _may_be_deep(self) -> Indices:
        """The bytes in a table may have no suffix to tell by."""
        if self._contents.are_files:
            return self._names.ending_in(_DEEP_SUFFIXES)
        shallow = set(vision.IMAGE_SUFFIXES) - set(_DEEP_SUFFIXES)
        return np.delete(np.arange(len(self)), self._names.ending_in(shallow))

    def _decode(self, fetcher: Fetcher, resizing: vision.Resizing, index: int) -> Array:
        return resizing(self._contents.decoded(fetcher, index, resizing.shrink)).view(np.uint8)

    def _images_of(self, records: Arrays, channels: int) -> Arrays:
        if isinstance(records, Packed) and (records.shapes[:, 2] == channels).all():
            return records
        return [self._grey_levels(_at_depth(channels, record)) for record in records]

    def _extremes(self) -> Extremes | None:
        candidates = self._names.ending_in(_FLOAT_SUFFIXES)
        if not len(candidates):
            return None
        note = partial(self._extremes_as_text, self._contents.fetcher(self._cache))
        key = ("extremes", vision.DECODER_VERSIONS)
        found = notes(self._names, note, self._cache, key, "Finding the pixel range", candidates)
        rows = np.array([text.split() for text in found if text], float)
        return Extremes(lowest=rows[:, 0], highest=rows[:, 1]) if len(rows) else None

    def _extremes_as_text(self, fetcher: Fetcher, index: int) -> str:
        """The lowest and the highest value of an image, or nothing if its type has a range or it is damaged."""
        if self._contents.stored_type(index) in _TYPES_WITH_A_RANGE:
            return ""
        try:
            pixels = self._contents.decoded(fetcher, index)
        except vision.UnreadableImageError as error:
            if error.is_passing:
                raise
            return ""
        if pixels.dtype.name in _TYPES_WITH_A_RANGE:
            return ""
        return f"{float(pixels.min())} {float(pixels.max())}"

    def _range_of_types(self) -> PixelRange | str:
        return super()._range_of_types() if len(self._may_be_deep()) else EIGHT_BITS


def _at_depth(channels: int, record: Array) -> Array:
    return record.view(_DTYPE_BY_VALUE_BYTES[record.shape[2] // channels])
