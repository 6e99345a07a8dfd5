"""Comparing and saving the attributes of an augmentation, which may be of any type."""

import dataclasses
import math
import os
from collections.abc import Mapping, Set

import numpy as np

from unidata import frameworks
from unidata.support.digests import digest
from unidata.support.json_values import to_json

_MOST_VALUES_SAVED = 64  # a larger array would swamp `info`, so its fingerprint stands for it


def are_equal(one: object, other: object) -> bool:
    """As `==`, but arrays and tensors are compared whole, also inside lists and dicts, and NaN equals NaN."""
    if one is other:
        return True
    if _is_array(one) or _is_array(other):
        return _is_array(one) and _is_array(other) and _arrays_are_equal(one, other)
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(are_equal(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(are_equal, one, other))
    return bool(one == other) or (_is_nan(one) and _is_nan(other))


def as_json(value: object) -> object:
    """`value` as JSON that is the same in every run. Of what JSON cannot hold, only the type's name is kept."""
    if _is_nan(value):
        return "nan"  # the number would be unequal to the saved one
    if _is_array(value):
        return _array_as_json(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike | bytes | complex | range):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, Set):
        return sorted(map(as_json, value), key=repr)
    if dataclasses.is_dataclass(value) and not hasattr(value, "to_json") and not callable(value):
        return {field.name: as_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    try:
        return to_json(value)
    except TypeError:
        return {"object": type(value).__qualname__}


def _is_array(value: object) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.generic | type)


def _is_nan(value: object) -> bool:
    return isinstance(value, float | np.floating) and math.isnan(value)


def _arrays_are_equal(one: object, other: object) -> bool:
    first, second = frameworks.to_numpy(one), frameworks.to_numpy(other)
    if first.dtype != second.dtype:
        return False
    if first.dtype.hasobject:
        return are_equal(first.tolist(), second.tolist())
    return np.array_equal(first, second, equal_nan=first.dtype.kind in "fc")


def _array_as_json(value: object) -> object:
    array = frameworks.to_numpy(value)
    if array.size <= _MOST_VALUES_SAVED:
        return as_json(array.tolist())
    return {"array": f"{array.dtype}{list(array.shape)}", "values": digest(array)}
