"""Image files as a source."""

from collections.abc import Callable, Iterator
from functools import partial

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
    files,
    notes,
    vision,
)
from unidata_images.labels.class_map import Labels
from unidata_images.reading.originals import Originals
from unidata_images.reading.pixel_range import EIGHT_BITS, Extremes, PixelRange
from unidata_images.reading.sources import Images, Reader, Source

_FLOAT_SUFFIXES = (".tif", ".tiff")
_DEEP_SUFFIXES = (*_FLOAT_SUFFIXES, ".png", ".pgm")
_TYPES_WITH_A_RANGE = ("bool", "uint8", "uint16")
_PATHS_AT_A_TIME = 1 << 14  # unpacking takes several times their memory for a moment

# The cache holds each image as bytes, so the length of a pixel tells its type. No header need be read for that,
# and an entry serves every range.
_DTYPE_BY_VALUE_BYTES = {1: np.uint8, 2: np.uint16, 4: np.float32}
_RECORD_FORMAT = "bytes at the file's depth"


class Files(Source):
    """Image files. Each is decoded and resized once, and then read from the cache."""

    def __init__(self, paths: Paths, labels: Labels, cache: Cache | None) -> None:
        super().__init__()
        self._paths = paths
        self._labels = labels
        self._cache = cache

    def __len__(self) -> int:
        return len(self._paths)

    @property
    def labels(self) -> Labels:
        return self._labels

    @property
    def paths(self) -> Paths:
        return self._paths

    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        channels = 1 if resizing.grey else 3
        decode = partial(self._decode, resizing)
        records = self._records(cache, resizing)
        fetch: Callable[[Indices], Arrays] = partial(records.fetch, stamps=self._paths.stamps, produce=decode)
        if cache and resizing.most_pixels:
            whole = self._records(cache, ("originals", channels))
            fetch = Originals(
                self._paths, whole, records, resizing, decode, partial(_at_depth, channels)
            ).fetch
        return lambda indices: Images(self._images_of(fetch(indices), channels))

    def _records(self, cache: Cache | None, form: object) -> Records:
        key = (form, vision.DECODER_VERSIONS, vision.RESIZER_VERSION, _RECORD_FORMAT)
        return Records(cache, "images", key, self._paths, np.uint8, files.requests_at_once(self._paths.root))

    def identity(self) -> JsonObject:
        return self._identity_with(self._paths.identity())

    def origins(self, indices: Indices) -> list[str]:
        folder = files.join(files.real(self._paths.root), "")  # the same when opened through a link
        return [folder + path for path in self._paths.relative(indices)]

    def is_eight_bit(self) -> bool:
        candidates = (files.join(self._paths.root, path) for path in self._ending_in(_DEEP_SUFFIXES))
        return all(_stored_type(path) in ("bool", "uint8", None) for path in candidates)

    def _decode(self, resizing: vision.Resizing, index: int) -> Array:
        try:
            image = vision.read_rgb(self._paths[index], resizing.shrink, keep_depth=True)
        except vision.UnreadableImageError as error:
            remedy = "Replace or remove the file, or open the dataset with on_error='skip'."
            raise vision.UnreadableImageError(error.path, error.reason, remedy) from error.__cause__
        return resizing(image).view(np.uint8)

    def _images_of(self, records: Arrays, channels: int) -> Arrays:
        if isinstance(records, Packed) and (records.shapes[:, 2] == channels).all():
            return records
        return [self._grey_levels(_at_depth(channels, record)) for record in records]

    def _extremes(self) -> Extremes | None:
        candidates = Paths(self._paths.root, self._ending_in(_FLOAT_SUFFIXES))
        if not len(candidates):
            return None
        key = ("extremes", vision.DECODER_VERSIONS)
        found = notes(
            candidates,
            lambda index: _extremes_as_text(candidates[index]),
            self._cache,
            key,
            "Finding the pixel range",
        )
        rows = np.array([text.split() for text in found if text], float)
        return Extremes(lowest=rows[:, 0], highest=rows[:, 1]) if len(rows) else None

    def _range_of_types(self) -> PixelRange | str:
        return super()._range_of_types() if any(self._ending_in(_DEEP_SUFFIXES)) else EIGHT_BITS

    def _ending_in(self, suffixes: tuple[str, ...]) -> Iterator[str]:
        for first in range(0, len(self), _PATHS_AT_A_TIME):
            some = self._paths.relative(np.arange(first, min(first + _PATHS_AT_A_TIME, len(self))))
            yield from (path for path in some if path.lower().endswith(suffixes))


def _at_depth(channels: int, record: Array) -> Array:
    return record.view(_DTYPE_BY_VALUE_BYTES[record.shape[2] // channels])


def _stored_type(path: str) -> str | None:
    """The dtype that a file's header names. A damaged file has none, and is reported when it is read."""
    from unidata.plugin import rasters

    try:
        return rasters.probe(path).dtype
    except vision.UnreadableImageError as error:
        if error.is_passing:
            raise
        return None


def _extremes_as_text(path: str) -> str:
    """The lowest and the highest value of a file, or nothing if its type has a range or it is damaged."""
    if _stored_type(path) in (*_TYPES_WITH_A_RANGE, None):
        return ""
    try:
        pixels = vision.read_rgb(path, keep_depth=True)
    except vision.UnreadableImageError as error:
        if error.is_passing:
            raise
        return ""
    return f"{float(pixels.min())} {float(pixels.max())}"
