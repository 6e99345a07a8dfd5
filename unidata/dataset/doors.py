"""The classes behind front doors such as `unidata.torch`: the same kinds, with another default framework."""

from functools import cache
from importlib import import_module

from unidata.dataset.base import BaseDataset


@cache
def class_for(framework: str, name: str) -> type[BaseDataset]:
    """`unidata.<framework>.<name>`. It is made on first use, as a kind may be slow to import."""
    door = import_module(f"unidata.{framework}")
    if name not in vars(door)["__all__"]:
        raise AttributeError(f"module {door.__name__!r} has no attribute {name!r}")
    kind = getattr(import_module("unidata"), name)
    bases = (kind,) if kind is BaseDataset else (kind, class_for(framework, "BaseDataset"))
    return type(name, bases, {"framework": framework, "__module__": door.__name__, "__doc__": kind.__doc__})
