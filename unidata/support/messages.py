"""Putting users' values into messages."""

from collections.abc import Iterable, Mapping

import numpy as np

_MOST_DIFFERENCES = 6
_MOST_CHARACTERS = 200


def quoted(value: object) -> str:
    """A value for a message, `shortened`, and with its control characters spelled out."""
    return shortened(repr(value))


def arguments(options: Mapping[str, object]) -> str:
    """Options as a user would type them, for a message."""
    return ", ".join(f"{name}={quoted(value)}" for name, value in options.items())


def shortened(text: str, most: int = _MOST_CHARACTERS) -> str:
    """Text of a readable length. Long text loses its middle."""
    if len(text) <= most:
        return text
    kept = most // 2
    return f"{text[:kept]}...{text[-kept:]}"


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items, each `quoted`, for a message."""
    values = items.tolist() if isinstance(items, np.ndarray) else list(items)
    shown = ", ".join(map(quoted, values[:most]))
    if len(values) > most:
        return f"{shown} and {len(values) - most} more"
    return shown


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that a name cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def differences(old: Mapping[str, object], new: Mapping[str, object]) -> str:
    """The keys whose values differ, each with both values. It is empty if the two are equal."""
    found = []
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if before == after or repr(before) == repr(after):  # NaN is unequal to itself
            continue
        if isinstance(before, dict) and isinstance(after, dict):
            found.append(f"in {key!r}, {differences(before, after)}")
        else:
            found.append(f"{key!r} was {quoted(before)} and is now {quoted(after)}")
    if len(found) > _MOST_DIFFERENCES:
        found[_MOST_DIFFERENCES:] = ["and more"]
    return "; ".join(found)
