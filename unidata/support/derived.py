"""Values that are worked out on first use, and forgotten when the split or the preprocessing changes."""

import os
import threading
from collections.abc import Callable
from typing import Any, Self, overload

_LOCKS: dict[tuple[int, str], "threading.RLock"] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LOCKS.clear)


class derived[Value]:
    """A dataset's `cached_property`: dropped when its state changes, and never copied or pickled."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Value: ...
    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        key = (id(instance), self.name)
        try:
            with _LOCKS.setdefault(key, threading.RLock()):  # a loader's threads all ask at once
                if self.name not in vars(instance):
                    vars(instance)[self.name] = self.compute(instance)
                return vars(instance)[self.name]
        finally:
            _LOCKS.pop(key, None)


def without_derived(instance: object) -> dict[str, object]:
    """The attributes of `instance` that are not derived."""
    cls = type(instance)
    attributes = vars(instance).copy()  # at once, as a reading thread may be adding one
    return {
        name: value for name, value in attributes.items() if not isinstance(getattr(cls, name, None), derived)
    }
