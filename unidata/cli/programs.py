"""The Python that loads a dataset. Each line is tried before it is printed."""

import copy
from typing import NamedTuple

import unidata
from unidata import frameworks
from unidata.cli.settings import Settings
from unidata.dataset.base import BaseDataset

_SHARES = (0.8, 0.2)
_FEWEST_SAMPLES_TO_SPLIT = 4


class Program(NamedTuple):
    """Lines that work, and the fault that keeps them from reading a batch, if there is one."""

    text: str
    fault: str | None


def program_for(opened: BaseDataset, source: str, kind: str, settings: Settings) -> Program:
    """Lines that open, split and preprocess the data, and read a batch. A doubt on the way is raised."""
    name = type(opened).__name__
    opener, of_kind = (name, {}) if name in unidata.__all__ else ("load_dataset", {"kind": kind})
    module = "unidata.torch" if "torch" in frameworks.installed() else "unidata"
    lines = [
        f"from {module} import {opener}",
        "",
        f"data = {opener}({_arguments(source, **of_kind, **settings.opening)})",
    ]
    data = copy.copy(opened).reset_preprocessing()
    if _was_split(data):
        lines.append(f"data.shuffle_split({_arguments(*_SHARES)})")
    options = data.suggested_options() | settings.preprocessing
    split = "all" if data.train_indices is None else "train"
    try:
        data.preprocess(**options).get_batch(split)
    except (ValueError, OSError) as error:
        if isinstance(error, unidata.DataError) and error.choices:
            raise
        return Program("\n".join(lines), str(error))
    loader = "data_loader" if split == "all" else "train_loader"
    lines += [f"data.preprocess({_arguments(**options)})", f"batch = next(iter(data.{loader}))"]
    return Program("\n".join(lines), None)


def _was_split(data: BaseDataset) -> bool:
    """Split data that has no split yet, if that can be done."""
    if data.is_split or len(data) < _FEWEST_SAMPLES_TO_SPLIT:
        return False
    try:
        data.shuffle_split(*_SHARES)
    except ValueError:  # it is all one group, or too short
        return False
    return True


def _arguments(*values: object, **named: object) -> str:
    return ", ".join([*map(repr, values), *(f"{name}={value!r}" for name, value in named.items())])
