"""What the checks share."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from unidata import batches, frameworks
from unidata.dataset import BaseDataset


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


def leaves(batch: Any) -> list[Any]:
    if isinstance(batch, tuple | list | dict):
        return [
            leaf for part in (batch.values() if isinstance(batch, dict) else batch) for leaf in leaves(part)
        ]
    return [batch]


def frozen(batch: Any) -> Any:
    """A NumPy copy of a batch of any framework."""

    def copied(field: Any) -> Any:
        if isinstance(field, list):
            return [frozen(item) for item in field]
        return np.array(frameworks.to_numpy(field))

    return batches.map_fields(copied, batch)


def content(value: Any) -> list[Any]:
    """Something comparable. Unsigned types count as the wider signed ones that Paddle needs."""
    found: list[Any] = []
    for leaf in leaves(value):
        array = frameworks.to_numpy(leaf)
        if array.dtype.kind not in "biufc":
            found += array.ravel().tolist()
            continue
        if array.dtype.kind == "u" and array.itemsize > 1:
            array = array.astype(np.int32 if array.itemsize == 2 else np.int64)
        found.append((array.dtype.str, array.shape, array.tobytes()))
    return found


def samples_in(batch: Any) -> list[list[Any]]:
    """The content of each sample of a batch that ends in `ids`."""
    batch, sizes = frozen(batch), set()
    batches.map_fields(lambda field: sizes.add(_rows(field)), batch)
    require(len(sizes) == 1, f"The fields of a batch need one row for each sample, but have {sorted(sizes)}.")
    return [content(batches.sample_of(batch, row)) for row in range(sizes.pop()[0])]


def _rows(field: Any) -> tuple[int, ...]:
    return (len(field),) if isinstance(field, list) else field.shape[:1]


def samples(loader: Iterable[Any]) -> list[list[Any]]:
    return [sample for batch in loader for sample in samples_in(batch)]


def epoch(data: BaseDataset, split: str = "train", **options: Any) -> list[list[Any]]:
    """The content of each sample of one pass, by default epoch 0."""
    return samples(data.loader(split, **{"epoch": 0, "with_ids": True, **options}))


def other_batch_size(data: BaseDataset) -> int:
    """Data that is preprocessed for batches of 1 may not fit in larger ones."""
    size: int = data.options.batch_size
    return {1: 1, 3: 2}.get(size, 3)
