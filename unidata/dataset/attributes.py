"""Keeping a kind from overwriting a name that `BaseDataset` uses, which would fail much later."""

from inspect import getattr_static
from types import FunctionType

from unidata.support.derived import derived

_INSTANCE_NAMES = ("_state", "_epoch_ledger", "_given_name")
_REPLACEABLE_METHODS = ("read", "fit")  # tests and the shared checks put spies in their place


def require_free_name(instance: object, base: type, name: str, value: object) -> None:
    """Raise AttributeError if `instance.name = value` would hide something of `base`, or would be lost."""
    cls = type(instance)
    present = getattr(cls, name, None)
    is_method = isinstance(getattr_static(base, name, None), FunctionType | classmethod) and callable(present)
    if is_method and name in _REPLACEABLE_METHODS and callable(value):
        return
    is_read_only = isinstance(present, property) and present.fset is None
    if is_method or is_read_only or isinstance(present, derived) or name in _INSTANCE_NAMES:
        raise AttributeError(
            f"{cls.__name__} cannot set the attribute {name!r}: unidata uses that name. Choose another."
        )
