"""Checks of arguments, with errors that name the argument and the remedy."""

from collections.abc import Iterable

import numpy as np

from unidata.support.messages import quoted


def whole_number(name: str, value: object, minimum: int = 1) -> int:
    """Return the argument `name` as a Python int, or raise ValueError."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name}={quoted(value)} is not valid: give a whole number of at least {minimum}.")
    return int(value)


def switch(name: str, value: object) -> bool:
    """Return the argument `name` as a bool, or raise ValueError. `bool()` would take "no" for True."""
    if value is not None:
        one_of(name, value, (True, False))
    return bool(value)


def one_of(name: str, value: object, choices: Iterable[object]) -> None:
    """Raise ValueError unless the argument `name` is among `choices`."""
    choices = list(choices)
    if value not in choices:
        raise ValueError(f"{name}={quoted(value)} is not valid: choose from {', '.join(map(repr, choices))}.")
