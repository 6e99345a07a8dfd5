"""Finding the tables."""

import os
import re
from pathlib import Path
from typing import Any

from unidata.io import files

SUFFIXES = (".pkl", ".pickle", ".parquet", ".pq", ".csv", ".tsv")


def tables_in(folder: Path) -> list[Path]:
    return [folder / name for name in files.children(folder)[1] if name.lower().endswith(SUFFIXES)]


def _expanded(source: Any) -> list[Any]:
    found: list[Any] = []
    for one in source if isinstance(source, list | tuple) else [source]:
        if hasattr(one, "iloc"):
            found.append(one)
        elif isinstance(one, str | os.PathLike):
            path = files.existing(one)
            found += tables_in(path) if files.is_dir(path) else [path]
        else:
            raise TypeError(f"A source must be a DataFrame, a file or a folder, not {type(one).__name__}.")
    if not found:
        raise ValueError(f"{source} holds no table ({' '.join(SUFFIXES)}). Check the path.")
    return found


def stages(source: Any, second_stage: Any) -> list[list[Any]]:
    """The files or frames of each stage: one list, or two."""
    first = _expanded(source)
    if second_stage is None:  # as PaddleRec names them
        names = sorted(one.stem.lower() for one in first if isinstance(one, Path))
        second_stage = bool(re.fullmatch(r"(.*test.*)stage_?1 \1stage_?2", " ".join(names)))
    if second_stage is True:
        if len(first) != 2 or not all(isinstance(one, Path) for one in first):
            raise ValueError(
                f"second_stage=True needs exactly two files, not {len(first)}. Or pass the second table."
            )
        return [[path] for path in sorted(first, key=lambda path: path.name)]
    found = [first] if second_stage is False else [first, _expanded(second_stage)]
    real = [os.path.realpath(one) for one in first if isinstance(one, Path)]
    if len(set(real)) < len(real):
        raise ValueError(
            "source names a file twice, so its rows could be in both support and query. Name it once."
        )
    return found
