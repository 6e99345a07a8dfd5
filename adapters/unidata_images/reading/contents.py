"""`Contents`: where the bytes of encoded images lie. Here they are files; `shards` has the other places."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Cache, Indices, JsonObject, Paths, Records, evenly_spaced, files, vision

_FILES_TO_ESTIMATE_FROM = 32


def is_image_name(name: str) -> bool:
    """Whether a file is taken for an image."""
    return name.lower().endswith(vision.IMAGE_SUFFIXES)


class Fetcher(NamedTuple):
    """Gets an image's bytes by its index. Several threads use it at once."""

    read: Callable[[int], bytes]
    kept: Records | None = None
    """The cache entry of those bytes, if they are slow to come by. Pixels get the room that it leaves."""


class Contents(ABC):
    """The encoded images of a source. It never changes, and it pickles."""

    names: Paths
    """What each image is called. Their stamps change when the images do."""
    are_files = False
    """Whether `files` can read each image under its name."""
    are_remote_shards = False

    @abstractmethod
    def fetcher(self, cache: Cache | None) -> Fetcher: ...

    def shards(self) -> Indices | None:
        """A number for each image, which is equal for those that are fetched together."""
        return None

    def identity(self) -> JsonObject:
        """For saved state."""
        return dict(self.names.identity())

    def stored_type(self, index: int) -> str | None:
        """The dtype of an image, if that is known without decoding it."""
        return None

    def decoded(self, fetcher: Fetcher, index: int, shrink: Callable[[int, int], int] | None = None) -> Array:
        """An image at its own depth. `shrink` is as in `vision.read_rgb`."""
        try:
            with vision.blaming(""):
                return vision.read_rgb(fetcher.read(index), shrink, keep_depth=True)
        except vision.UnreadableImageError as error:
            remedy = "Replace or remove the file, or open the dataset with on_error='skip'."
            name = str(self.names[index])
            raise vision.UnreadableImageError(
                name, error.reason, "" if error.is_passing else remedy
            ) from error.__cause__


class FileContents(Contents):
    """A file for each image."""

    are_files = True

    def __init__(self, names: Paths) -> None:
        self.names = names

    def fetcher(self, cache: Cache | None) -> Fetcher:
        if cache is None or not self.names.requests_at_once:
            return Fetcher(self._read)
        names = self.names
        probes = evenly_spaced(len(names), _FILES_TO_ESTIMATE_FROM)
        total = max(int(names.sizes(probes).mean() * len(names)), 1)
        kept = Records(cache, "bytes", (), names, np.uint8, source_bytes=total)

        def read(index: int) -> bytes:
            (content,) = kept.fetch(np.array([index]), names.stamps, self._as_array)
            return content.tobytes()

        return Fetcher(read, kept)

    def stored_type(self, index: int) -> str | None:
        from unidata.plugin import rasters

        try:
            return rasters.probe(self.names[index]).dtype
        except vision.UnreadableImageError as error:
            if error.is_passing:
                raise
            return "uint8"  # it is reported when it is read, and until then has no say in the range

    def _read(self, index: int) -> bytes:
        return files.read_bytes(self.names[index])

    def _as_array(self, index: int) -> Array:
        return np.frombuffer(self._read(index), np.uint8)
