"""Numba, set up the same way for every kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code for later runs."""
    import numba

    try:
        compiled = numba.njit(nogil=True, cache=True)(function)
    except RuntimeError:  # nowhere to write it
        return cast(Function, numba.njit(nogil=True)(function))
    save = compiled._cache.save_overload

    def save_if_possible(*arguments: Any) -> None:  # Numba would raise on a full disk
        with suppress(OSError):
            save(*arguments)

    compiled._cache.save_overload = save_if_possible
    return cast(Function, compiled)
