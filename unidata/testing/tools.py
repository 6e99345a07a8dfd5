"""What the checks share."""

import copy
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from unidata import frameworks
from unidata.dataset.base import BaseDataset
from unidata.loading.batches import leaves, map_fields, map_leaves, sample_of
from unidata.support.types import Tensor

type Content = list[Hashable]
"""A batch or a sample as something comparable: an entry for each array, and for each text."""


class BrokenPromise(AssertionError):
    """A dataset does not keep one of the promises."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise BrokenPromise(message)


def prepared(data: BaseDataset, framework: str) -> BaseDataset:
    """A copy for `framework` that has train and validation."""
    data = copy.copy(data)
    data.framework = framework
    if data.train_indices is None or data.validation_indices is None:
        data.shuffle_split(0.7, 0.3)
    return data


def content(value: object, as_in: str | None = None) -> Content:
    """`as_in` names a framework whose dtypes to cast to first, so that NumPy's batches compare with its own."""
    found: Content = []
    for leaf in leaves(value):
        array = frameworks.to_numpy(leaf)
        if array.dtype.kind not in "biufc":
            found += array.ravel().tolist()
            continue
        dtype = array.dtype.newbyteorder("=")
        if as_in is not None:
            dtype = frameworks.bridge(as_in).dtype_for(dtype)
        found.append((dtype.str, array.shape, array.astype(dtype, copy=False).tobytes()))
    return found


def samples_in(batch: object, as_in: str | None = None) -> list[Content]:
    """The content of each sample of a batch."""
    arrays = map_leaves(frameworks.to_numpy, batch)
    sizes: set[int | None] = set()
    map_fields(lambda field: sizes.add(_row_count(field)), arrays)
    size = next(iter(sizes))
    if len(sizes) > 1 or size is None:
        raise BrokenPromise(f"The fields of a batch need one row for each sample, but have {sizes}.")
    return [content(sample_of(arrays, row), as_in) for row in range(size)]


def _row_count(field: Tensor) -> int | None:
    return len(field) if isinstance(field, list) or np.ndim(field) else None


def samples(batches: Iterable[object], as_in: str | None = None) -> list[Content]:
    return [sample for batch in batches for sample in samples_in(batch, as_in)]


def epoch(data: BaseDataset, split: str = "train", as_in: str | None = None, **options: Any) -> list[Content]:
    """The content of each sample of one pass, by default epoch 0. Its last entry is the sample's index."""
    return samples(data.loader(split, **{"epoch": 0, "with_ids": True, **options}), as_in)


def other_batch_size(data: BaseDataset) -> int:
    """A small one. Data that is preprocessed for batches of 1 may not fit in larger ones."""
    usual: int = data.options.batch_size
    if usual == 1:
        return 1
    return 2 if usual == 3 else 3
