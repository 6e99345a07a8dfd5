"""Importing what only an optional extra brings."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    """If the imports inside lack the package `name`, say that the extra of that name brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != name:
            raise
        message = f"{name} is not installed. Install unidata's extra [{name}]."
        raise ModuleNotFoundError(message, name=name) from None
