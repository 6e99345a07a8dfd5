"""The default way from a list of samples to a batch, for the general `DataLoader`."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from unidata.loading.batches import UnevenBatchError, tuple_like
from unidata.support.types import Array


def collate(samples: Sequence[Any]) -> object:
    """Stack numbers and arrays, go through tuples and dicts, and keep anything else as a list."""
    first = samples[0]
    if isinstance(first, str | bytes):
        return list(samples)
    if _is_numeric(first):
        return _stacked(samples)
    if isinstance(first, Mapping):
        if any(sample.keys() != first.keys() for sample in samples):
            raise _uneven("keys", [tuple(sample) for sample in samples])
        return {key: collate([sample[key] for sample in samples]) for key in first}
    is_list_of_fields = isinstance(first, list) and any(map(_is_numeric, first))  # such as [image, label]
    if isinstance(first, tuple) or is_list_of_fields:
        if any(len(sample) != len(first) for sample in samples):
            raise _uneven("lengths", [len(sample) for sample in samples])
        return tuple_like(first, [collate(field) for field in zip(*samples, strict=True)])
    return list(samples)


def _stacked(samples: Sequence[Any]) -> Array:
    try:
        if isinstance(samples[0], Number):
            return np.array(samples)
        return np.array([np.asarray(sample) for sample in samples])
    except ValueError:
        raise _uneven("shapes", [np.shape(sample) for sample in samples]) from None


def _is_numeric(value: object) -> bool:
    """Whether it is a number, an array, or a list of numbers at any depth."""
    if isinstance(value, list):
        return all(isinstance(item, Number | list) and _is_numeric(item) for item in value)
    return isinstance(value, Number) or hasattr(value, "__array__")


def _uneven(what: str, values: Sequence[object]) -> UnevenBatchError:
    other = next((value for value in values if value != values[0]), values[-1])
    return UnevenBatchError(
        f"The samples of a batch have different {what}: {values[0]} and {other}. "
        "Make them alike, or pass a collate_fn (collate_fn=list leaves them as they are)."
    )
