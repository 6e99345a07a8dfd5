"""The structure of a batch. Tuples, NamedTuples and dicts hold fields; a field is an array or a list.

Both run over the batch's samples. The items of a list may hold fields again.
"""

from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any, NamedTuple, cast

from unidata.support.types import Indices, Tensor


class UnevenBatchError(ValueError):
    """The samples of a batch differ in shape, so they cannot be stacked."""


def map_fields(function: Callable[[Tensor], object], batch: object, into_lists: bool = False) -> Any:
    """A batch of the same structure, with `function` applied to each field."""
    if isinstance(batch, tuple):
        return tuple_like(batch, [map_fields(function, field, into_lists) for field in batch])
    if isinstance(batch, dict):
        return {name: map_fields(function, field, into_lists) for name, field in batch.items()}
    if into_lists and isinstance(batch, list):
        return [map_fields(function, item, into_lists) for item in batch]
    return function(batch)


def map_leaves(function: Callable[[Tensor], object], batch: object) -> Any:
    """As `map_fields`, but it goes into lists too."""
    return map_fields(function, batch, into_lists=True)


def leaves(batch: object) -> list[Tensor]:
    """Everything in the batch that is no tuple, dict or list, in order."""
    found: list[Tensor] = []
    map_leaves(found.append, batch)
    return found


def sample_of(batch: object, row: int | slice) -> Any:
    return map_fields(itemgetter(row), batch)


def fields_by_name(batch: object) -> dict[str, object]:
    """The outermost fields. Those of an unnamed tuple are called x0, x1 and so on."""
    if isinstance(batch, dict):
        return batch
    if not isinstance(batch, tuple):
        return {"item": batch}
    names = getattr(batch, "_fields", None) or [f"x{number}" for number in range(len(batch))]
    return dict(zip(names, batch, strict=True))


def with_ids(batch: object, ids: Indices) -> object:
    """The batch with `ids` as its last field."""
    names = tuple(batch) if isinstance(batch, dict) else getattr(batch, "_fields", ())
    if "ids" in names:
        raise ValueError("with_ids=True adds a field 'ids', but the batch has one already. Rename that one.")
    if isinstance(batch, dict):
        return {**batch, "ids": ids}
    if not isinstance(batch, tuple):
        return (batch, ids)
    if not names:
        return (*batch, ids)
    return named_tuple(type(batch).__name__, (*names, "ids"))._make([*batch, ids])


def tuple_like(model: tuple[object, ...], fields: Sequence[object]) -> object:
    """`fields` as a tuple, with the names of `model` if that has any."""
    return maker_like(model)(fields)


def maker_like(model: tuple[object, ...] | dict[str, object]) -> Callable[[Sequence[object]], object]:
    """A function that gives fields the structure and the names of those of `model`."""
    if isinstance(model, dict):
        return lambda fields: dict(zip(model, fields, strict=True))
    return partial(tuple.__new__, type(model)) if hasattr(model, "_make") else tuple


@cache
def named_tuple(name: str, fields: tuple[str, ...]) -> type[NamedTuple]:
    """A NamedTuple class whose fields are known only at run time, and whose instances still pickle."""
    make_class: Callable[..., Any] = namedtuple  # a type checker accepts only literal fields
    try:
        cls = make_class(name, fields)
    except ValueError as error:
        raise ValueError(f"{list(fields)} cannot name the fields of a batch. {error}.") from None
    cls.__reduce__ = lambda self: (_unpickle, (name, fields, tuple(self)))
    return cast(type[NamedTuple], cls)


def _unpickle(name: str, fields: tuple[str, ...], values: tuple[object, ...]) -> NamedTuple:
    return named_tuple(name, fields)._make(values)
