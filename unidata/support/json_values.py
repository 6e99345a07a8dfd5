"""Turning options, statistics and arrays into values that JSON can hold."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np


def to_json(value: object) -> Any:
    """`value` as numbers, text, lists and dicts.

    An object can define `to_json()`. Of a callable only the name is kept.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if hasattr(value, "to_json"):
        return to_json(value.to_json())
    if callable(value):
        return {"callable": getattr(value, "__qualname__", type(value).__qualname__)}
    if dataclasses.is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    raise TypeError(f"A {type(value).__name__} cannot be saved. Use numbers, text, arrays, lists and dicts.")
