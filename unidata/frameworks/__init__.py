"""Bridges to the frameworks. Each has the names of `numpy.py`, and is imported on demand."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from unidata.aliases import Array
from unidata.errors import one_of

NAMES = ("numpy", "torch", "paddle")


def bridge(name: str) -> Any:
    one_of("framework", name, NAMES)
    return extra(name)


def extra(name: str) -> Any:
    try:
        return import_module(f"unidata.frameworks.{name}")
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(
            f"{name} is not installed. Install unidata's extra [{name}].", name=name
        ) from None


def installed() -> list[str]:
    """The frameworks that are there, found without importing them."""
    from importlib.util import find_spec

    return [name for name in NAMES if find_spec(name)]


def name_of(value: Any) -> str:
    """The framework whose tensor `value` is; "numpy" for anything else."""
    for name in NAMES[1:]:
        if (module := sys.modules.get(name)) and isinstance(value, module.Tensor):
            return name
    return "numpy"


def to_numpy(value: Any) -> Array:
    return np.asarray(bridge(name_of(value)).to_numpy(value))


@cache
def bound_class(framework: str, name: str) -> type:
    """`unidata.<name>` with another default framework, as `unidata.<framework>` offers it."""
    door = import_module(f"unidata.{framework}")
    if name not in vars(door)["__all__"]:
        raise AttributeError(f"module {door.__name__!r} has no attribute {name!r}")
    cls = getattr(import_module("unidata"), name)
    return type(name, (cls,), {"framework": framework, "__module__": door.__name__, "__doc__": cls.__doc__})
