"""The saved-state file: versioned JSON, with one line for each field of `SavedState`."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unidata.splits.groups import Grouping
from unidata.splits.split import Split, checked_indices, checked_parts
from unidata.support.arguments import whole_number
from unidata.support.json_values import to_json
from unidata.support.messages import differences
from unidata.support.types import JsonObject, PathLike

FORMAT = "unidata-state"
VERSION = 2

_NONE = type(None)
_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    "kind": (str,),
    "identity": (dict,),
    "seed": (int,),
    "schema": (dict,),
    "preprocessing": (dict, _NONE),
    "statistics": (dict,),
    "statistics are kept": (bool,),
    "split": (dict,),
    "groups": (list,),
    "given test": (list, _NONE),
}


@dataclass(frozen=True)
class SavedState:
    kind: str
    identity: JsonObject
    """What tells the data from other data. It has the number of `samples`."""
    seed: int
    schema: JsonObject
    preprocessing: JsonObject | None
    statistics: JsonObject
    statistics_are_kept: bool
    split: Split
    version: int = VERSION
    """That of the file. Version 1 had less in its schema, which only the kind can make up for."""

    def require_same_data(self, identity: JsonObject, inferred_anew: Iterable[str], path: PathLike) -> None:
        """Refuse data of another identity. It may differ in the keys that are `inferred_anew`."""
        identity = identity | {key: self.identity.get(key) for key in inferred_anew}
        if changes := differences(self.identity, identity):
            raise ValueError(
                f"The data has changed since {path} was saved: {changes}. Restore the data, or pass "
                "split=False to take only the preprocessing and statistics."
            )


def write(state: SavedState, path: Path) -> None:
    """Replace the file at once, so that a kill leaves either the old one or the new one."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "kind": state.kind,
        "identity": state.identity,
        "seed": state.seed,
        "schema": state.schema,
        "preprocessing": state.preprocessing,
        "statistics": state.statistics,
        "statistics are kept": state.statistics_are_kept,
        "split": state.split.parts,
        "groups": state.split.added_groups,
        "given test": state.split.given_test,
    }
    lines = [f" {json.dumps(key)}: {json.dumps(to_json(value))}" for key, value in content.items()]
    path = path.expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(16).hex()}.tmp")  # unique, since every rank may save at once
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write("{\n" + ",\n".join(lines) + "\n}\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: Path, with_split: bool) -> SavedState:
    """The state in a file of any version. Without `with_split`, its split is left empty."""
    try:
        content = json.loads(path.expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON ({error}). Pass a file that save_state wrote.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved unidata state. Pass a file that save_state wrote.")
    version = content.get("version")
    if not isinstance(version, int) or not 1 <= version <= VERSION:
        raise ValueError(f"{path} has version {version!r}, and this reads up to {VERSION}. Upgrade unidata.")
    try:
        return _parsed(_from_version_1(content) if version == 1 else content, version, with_split)
    except (ValueError, MemoryError) as error:
        raise ValueError(f"{path} is damaged ({str(error).rstrip('.')}). Save the state again.") from error


def _from_version_1(content: JsonObject) -> JsonObject:
    """Version 1 had other names for two fields, and forgot the groups and the given test set."""
    renamed = {"schema": content.get("extra"), "statistics": content.get("fitted")}
    return {**content, **renamed, "statistics are kept": False, "groups": [], "given test": None}


def _parsed(content: JsonObject, version: int, with_split: bool) -> SavedState:
    for name, types in _FIELD_TYPES.items():
        if name not in content or not isinstance(content[name], types):
            raise ValueError(f"its {name!r} is absent or of the wrong type")
    size = whole_number("samples", content["identity"].get("samples"), 0)
    return SavedState(
        kind=content["kind"],
        identity=content["identity"],
        seed=whole_number("seed", content["seed"], 0),
        schema=content["schema"],
        preprocessing=content["preprocessing"],
        statistics=content["statistics"],
        statistics_are_kept=content["statistics are kept"],
        split=_split(content, size) if with_split else Split(),
        version=version,
    )


def _split(content: JsonObject, size: int) -> Split:
    given_test = content["given test"]
    return Split(
        parts=checked_parts(content["split"], size),
        added_groups=tuple(_grouping(saved, size) for saved in content["groups"]),
        given_test=checked_indices("given test", given_test, size) if given_test else None,
    )


def _grouping(saved: Any, size: int) -> Grouping:
    if not isinstance(saved, dict) or saved.keys() != {"codes", "names"}:
        raise ValueError("its groups lack codes or names")
    codes, names = np.array(saved["codes"]), np.array(saved["names"] or np.empty(0, np.int64))
    if codes.shape != (size,) or codes.dtype.kind != "i" or codes.min() < 0 or names.ndim != 1:
        raise ValueError("its groups do not have one code for each sample")
    return Grouping(codes, names)
