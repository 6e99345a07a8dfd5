"""Checks and wording that error messages share."""

from typing import Any

import numpy as np


def whole_number(name: str, value: Any, minimum: int = 1) -> int:
    """Return the option `name` as a plain int, or say what is wrong with it."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name}={value!r} is not valid: give a whole number of at least {minimum}.")
    return int(value)


def one_of(name: str, value: Any, choices: Any) -> None:
    """Refuse the option `name` unless it is among `choices`."""
    if value not in list(choices):
        raise ValueError(f"{name}={value!r} is not valid: choose from {', '.join(map(repr, choices))}.")


def listed(items: Any, most: int = 5) -> str:
    """The first few items, for a message. They are quoted, so that control characters stay text."""
    items = items.tolist() if isinstance(items, np.ndarray) else list(items)
    shown = ", ".join(repr(item) for item in items[:most])
    return shown + (f" and {len(items) - most} more" if len(items) > most else "")


def printable(text: object) -> str:
    """Text with control characters spelled out, so that a name cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))
