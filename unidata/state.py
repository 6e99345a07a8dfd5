"""The saved-state file: versioned JSON of a dataset's split, options and statistics."""

import copy
import dataclasses
import hashlib
import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from unidata import splits
from unidata.aliases import Array
from unidata.errors import whole_number

if TYPE_CHECKING:
    from unidata.dataset import BaseDataset

Data = TypeVar("Data", bound="BaseDataset")

FORMAT = "unidata-state"
VERSION = 1


def to_json(value: Any) -> Any:
    """Plain values for `value`. An object can define `to_json()`; of a callable only the name is kept."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if hasattr(value, "to_json"):
        return to_json(value.to_json())
    if callable(value):
        return {"callable": getattr(value, "__qualname__", type(value).__qualname__)}
    if dataclasses.is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    raise TypeError(f"A {type(value).__name__} cannot be saved. Use numbers, text, arrays, lists and dicts.")


def digest(*arrays: Array) -> str:
    """A short fingerprint of the arrays' values, for `identity`."""
    hasher = hashlib.sha256()
    for array in arrays:
        rows = max(1, (1 << 24) // max(array[:1].nbytes, 1))
        for start in range(0, len(array), rows):
            part = array[start : start + rows]
            hasher.update(repr(part.tolist()).encode() if part.dtype.hasobject else part.tobytes())
    return hasher.hexdigest()[:16]


def differences(old: Mapping[str, Any], new: Mapping[str, Any], most: int = 6) -> str:
    """The keys whose values differ, each with both values."""
    found = []
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict) and before != after:
            found.append(f"in {key!r}, {differences(before, after)}")
        elif before != after:
            found.append(f"{key!r} was {before!r:.200} and is now {after!r:.200}")
    return "; ".join(found[:most]) + ("; and more" if len(found) > most else "")


def _identity(data: "BaseDataset") -> Any:
    groups = data.split_groups()
    grouping = None if groups is None else digest(splits.codes("groups", groups, len(data)))
    return to_json({"samples": len(data), **data.identity(), "groups": grouping})


def save(data: "BaseDataset", path: Path) -> None:
    state = {
        "format": FORMAT,
        "version": VERSION,
        "kind": data.kind,
        "identity": _identity(data),
        "seed": data.seed,
        "extra": data.extra_state(),
        "preprocessing": data._options,
        "fitted": data.fitted,
        "split": {name: data.indices(name) for name in data.split_sizes},
    }
    lines = (f" {json.dumps(key)}: {json.dumps(to_json(value))}" for key, value in state.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    path = path.expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")  # unique, since every rank may save at once
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read(path: Path) -> dict[str, Any]:
    try:
        state = json.loads(path.expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}). Pass a file that save_state wrote.") from None
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved unidata state. Pass a file that save_state wrote.")
    if state.get("version") != VERSION:
        raise ValueError(f"{path} has version {state.get('version')!r}, not {VERSION}. Upgrade unidata.")
    return state


def loaded(original: Data, path: Path, with_split: bool) -> Data:
    """A copy of `original` in the saved state."""
    try:
        return _restored(original, _read(path), path, with_split)
    except (TypeError, KeyError, AttributeError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Save the state again.") from error


def _restored(original: Data, state: dict[str, Any], path: Path, with_split: bool) -> Data:
    data = copy.copy(original)
    if state["kind"] != data.kind:
        raise ValueError(f"{path} holds the state of {state['kind']!r} data, but this is {data.kind!r}.")
    if with_split:
        if changes := differences(state["identity"], _identity(data)):
            raise ValueError(
                f"The data has changed since {path} was saved: {changes}. Restore the data, or pass "
                "split=False to take only the preprocessing and statistics."
            )
        data.seed = whole_number("seed", state["seed"], 0)
        data._set(splits.checked(state["split"], len(data)) if state["split"] else {}, None)
    data.restore(state["extra"])
    # Equal options stay as they are, which is how a user's callable gets back in.
    if state["preprocessing"] != to_json(data._options):
        data.reset_preprocessing()
        if state["preprocessing"] is not None:
            data.preprocess(**state["preprocessing"])
    data._changed()
    data._fitted, data._served = state["fitted"], original._served
    return data
