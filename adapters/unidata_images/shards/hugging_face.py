"""A `Dataset` or `DatasetDict` of the library `datasets`, read as encoded bytes. This never imports it."""

import os
import zlib
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Protocol, Self, TypeGuard

import numpy as np
import pyarrow as pa

from unidata.plugin import Array, Cache, DataError, Indices, JsonObject, Paths, digest, evenly_spaced, files
from unidata_images.reading.contents import Contents, Fetcher
from unidata_images.shards import features

_IMAGES_IN_AN_IDENTITY = 256


class _Features(Protocol):
    arrow_schema: pa.Schema

    def to_dict(self) -> JsonObject: ...


class Dataset(Protocol):
    """What is used of a `datasets.Dataset`."""

    features: _Features
    format: JsonObject
    column_names: list[str]
    _fingerprint: str

    def __len__(self) -> int: ...
    def __getitem__(self, rows: int | slice, /) -> pa.Table: ...
    def with_format(self, name: str, /) -> Self: ...
    def select_columns(self, names: list[str], /) -> Self: ...


def holds_encoded_images(source: object) -> TypeGuard[Dataset]:
    """Whether it is such a dataset with a column of images. One with a transform must be asked for its items."""
    if type(source).__module__ != "datasets.arrow_dataset" or not hasattr(source, "features"):
        return False
    dataset: Dataset = source  # type: ignore[assignment]
    schema = dataset.features.arrow_schema
    return dataset.format["type"] != "custom" and bool(
        features.image_columns(schema, dataset.features.to_dict())
    )


class DatasetContents(Contents):
    """The images of some datasets, end to end."""

    def __init__(self, parts: Mapping[str, Dataset], given_column: str | None) -> None:
        first = next(iter(parts.values()))
        schema = first.features.arrow_schema
        self.column = features.image_column("The dataset", schema, first.features.to_dict(), given_column)
        self.names: _Rows = _Rows(parts, self.column)

    def identity(self) -> JsonObject:
        """Reading every image would take too long, so some that are spread evenly stand for all."""
        probes = evenly_spaced(len(self.names), _IMAGES_IN_AN_IDENTITY)
        checksums = [zlib.crc32(self.names.content(index)) for index in probes.tolist()]
        return {"source": "Dataset", "some images": digest(np.array(checksums))}

    def fetcher(self, cache: Cache | None) -> Fetcher:
        return Fetcher(self.names.content)


def other_columns(dataset: Dataset) -> pa.Table | None:
    """All but the images; None if there is nothing else."""
    images = features.image_columns(dataset.features.arrow_schema, dataset.features.to_dict())
    names = [name for name in dataset.column_names if name not in images]
    return dataset.select_columns(names).with_format("arrow")[:] if names else None


def class_names(parts: Sequence[Dataset]) -> JsonObject:
    """As `features.class_names`, for all the parts."""
    facts: JsonObject = {}
    for part in parts:
        for what, names in features.class_names(part.features.to_dict()).items():
            if facts.setdefault(what, names) != names:
                raise DataError(f"The splits differ in the {what}. Cast them to the same features.")
    return facts


class _Rows(Paths):
    """The rows' names. A fingerprint may be stale or made up, so the stamps come from the bytes themselves."""

    def __init__(self, parts: Mapping[str, Dataset], column: str) -> None:
        fingerprints = np.array([part._fingerprint for part in parts.values()])
        root = files.Url(f"Dataset-{digest(fingerprints)}", files.Storage())
        super().__init__(
            root, (f"{name}/{row}".lstrip("/") for name, part in parts.items() for row in range(len(part)))
        )
        self._parts = [part.select_columns([column]).with_format("arrow") for part in parts.values()]
        self._starts = [0, *accumulate(map(len, self._parts))]
        self._storage = root.storage
        self._folder = os.getcwd()
        self._known_stamps = np.zeros(self._starts[-1], np.int64)

    @property
    def requests_at_once(self) -> int:
        return 0

    def content(self, index: int) -> bytes:
        cell = self._cell(index)
        return cell if isinstance(cell, bytes) else files.read_bytes(cell)

    def stamps(self, indices: Indices) -> Array:
        stamps = self._known_stamps[indices]
        for row in np.flatnonzero(stamps == 0).tolist():
            cell = self._cell(int(indices[row]))
            if isinstance(cell, bytes):
                stamps[row] = self._known_stamps[indices[row]] = len(cell) << 32 | zlib.crc32(cell)
            else:
                stamps[row] = hash((files.stamp(cell), zlib.crc32(os.fsencode(cell))))
        return stamps

    def _cell(self, index: int) -> bytes | str:
        """An image's bytes, or else its path."""
        number = bisect_right(self._starts, index) - 1
        cell = self._parts[number][index - self._starts[number]].column(0)[0].as_py()
        if not isinstance(cell, dict):
            return cell or b""
        if cell["bytes"] is None and cell.get("path"):
            return files.resolved(cell["path"], self._folder, self._storage)
        return cell["bytes"] or b""
