"""What the bridges to other projects' training code share."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

type Arguments = Mapping[str, Any] | Namespace | SimpleNamespace
"""That code's settings: a dict, or an object with attributes."""


def settings_in(args: Arguments, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Any]:
    """Those of the named settings that `args` has."""
    names = (*required, *optional)
    if isinstance(args, Mapping):
        given = {name: args[name] for name in names if name in args}
    else:
        given = {name: getattr(args, name) for name in names if hasattr(args, name)}
    if absent := [name for name in required if name not in given]:
        raise ValueError(f"args lacks {', '.join(absent)}. Pass the settings of the data, which have them.")
    return given
