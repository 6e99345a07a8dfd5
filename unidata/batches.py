"""The structure of a batch: tuples, NamedTuples and dicts hold fields; arrays and lists run over samples."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from numbers import Number
from typing import Any

import numpy as np

from unidata.aliases import Array


class UnevenBatchError(ValueError):
    """The samples of a batch differ in shape, so they cannot be stacked."""


@cache
def named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    """A NamedTuple class whose fields are known only at run time, and whose instances still pickle."""
    try:
        make: Any = namedtuple  # a type checker cannot follow these fields
        cls = make(name, fields)
    except ValueError as error:
        raise ValueError(f"{list(fields)} cannot name the fields of a batch. {error}.") from None
    cls.__reduce__ = lambda self: (_rebuild, (name, fields, tuple(self)))
    return cls


def _rebuild(name: str, fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return named_tuple(name, fields)(*values)


def _like(original: tuple[Any, ...], values: list[Any]) -> Any:
    return type(original)(*values) if hasattr(original, "_fields") else tuple(values)


def map_fields(function: Callable[[Any], Any], batch: Any) -> Any:
    """Apply `function` to each field, keeping the structure."""
    if isinstance(batch, tuple):
        return _like(batch, [map_fields(function, field) for field in batch])
    if isinstance(batch, dict):
        return {key: map_fields(function, field) for key, field in batch.items()}
    return function(batch)


def map_leaves(function: Callable[[Any], Any], batch: Any, kind: Any) -> Any:
    """Apply `function` to each value of this `kind`, also inside lists."""
    if isinstance(batch, kind):
        return function(batch)
    if isinstance(batch, tuple):
        return _like(batch, [map_leaves(function, field, kind) for field in batch])
    if isinstance(batch, list):
        return [map_leaves(function, item, kind) for item in batch]
    if isinstance(batch, dict):
        return {key: map_leaves(function, field, kind) for key, field in batch.items()}
    return batch


@dataclass
class Unscaled:
    """Stands for `pixels * scale + bias`, which is worked out after the small pixels have reached a device."""

    pixels: Array
    scale: Array
    bias: Array


_ARRAYS = (np.ndarray, np.number, np.bool_, Unscaled)


def to_tensors(convert: Callable[[Array], Any], batch: Any) -> Any:
    """Convert each numeric array, also inside lists. Arrays of text, dates or objects become lists."""
    return map_leaves(partial(_to_tensor, convert), batch, _ARRAYS)


def _to_tensor(convert: Callable[[Array], Any], value: Any) -> Any:
    if isinstance(value, Unscaled):
        pixels = convert(value.pixels)
        floats = pixels.float() if hasattr(pixels, "float") else pixels.astype("float32")
        return floats * convert(value.scale) + convert(value.bias)
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        return array.tolist()
    flags = array.flags
    # Frameworks share the memory, and misread or refuse any other layout.
    plain = flags.c_contiguous and flags.writeable and array.dtype.isnative
    if not plain or (1 in array.shape and min(array.strides) < 0):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return convert(array)


def sample_of(batch: Any, row: int) -> Any:
    return map_fields(lambda field: field[row], batch)


def with_ids(batch: Any, ids: Array) -> Any:
    """The batch with `ids` as its last field."""
    if isinstance(batch, dict):
        return {**batch, "ids": ids}
    if hasattr(batch, "_fields"):
        return named_tuple(type(batch).__name__, (*batch._fields, "ids"))(*batch, ids)
    return (*batch, ids) if isinstance(batch, tuple) else (batch, ids)


def collate(samples: Sequence[Any]) -> Any:
    """Stack numbers and arrays, go through tuples and dicts, and keep anything else as a list."""
    first = samples[0]
    if isinstance(first, str | bytes):
        return list(samples)
    if _is_numeric(first):
        try:
            return np.array(samples if isinstance(first, Number) else [np.asarray(s) for s in samples])
        except ValueError:
            raise _uneven("shapes", [np.shape(sample) for sample in samples]) from None
    if isinstance(first, Mapping):
        if any(sample.keys() != first.keys() for sample in samples):
            raise _uneven("keys", [tuple(sample) for sample in samples])
        return {key: collate([sample[key] for sample in samples]) for key in first}
    if isinstance(first, tuple) or (isinstance(first, list) and any(map(_is_numeric, first))):
        if any(len(sample) != len(first) for sample in samples):
            raise _uneven("lengths", [len(sample) for sample in samples])
        fields = [collate(field) for field in zip(*samples, strict=True)]
        return _like(first, fields) if isinstance(first, tuple) else tuple(fields)
    return list(samples)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):  # of numbers, at any depth; a list such as [image, label] holds fields
        return all(isinstance(item, Number | list) and _is_numeric(item) for item in value)
    return isinstance(value, Number) or hasattr(value, "__array__")


def _uneven(what: str, values: list[Any]) -> UnevenBatchError:
    other = next((value for value in values if value != values[0]), values[-1])
    return UnevenBatchError(
        f"The samples of a batch have different {what}: {values[0]} and {other}. "
        "Make them alike, or pass a collate_fn (collate_fn=list leaves them as they are)."
    )
