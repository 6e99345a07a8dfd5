"""Finding the tables."""

import os
import re
from pathlib import Path
from typing import Any

from unidata.plugin import files, listed, split_named

SUFFIXES = (".pkl", ".pickle", ".parquet", ".pq", ".csv", ".tsv")


def tables_in(folder: Path) -> list[Path]:
    return [folder / name for name in files.children(folder)[1] if name.lower().endswith(SUFFIXES)]


def _one_table(folder: Path) -> list[Path]:
    """The files of a folder, if they are parts of one table."""
    found = tables_in(folder)
    if not found and (inner := [name for name in files.children(folder)[0] if tables_in(folder / name)]):
        raise ValueError(f"{folder} has its tables in the folders {listed(inner)}. Give one of those.")
    words = (word for path in found for word in re.split(r"[^a-z]+", path.stem.lower()))
    several_splits = len(set(filter(None, map(split_named, words)))) > 1
    if several_splits or len({path.stem for path in found}) < len(found):
        raise ValueError(
            f"{folder} holds {'several splits' if several_splits else 'a table in two formats'}: "
            f"{listed(path.name for path in found)}. Pooling them would leak. Give the files to use."
        )
    return found


def _expanded(source: Any) -> list[Any]:
    found: list[Any] = []
    for one in source if isinstance(source, list | tuple) else [source]:
        if hasattr(one, "iloc"):
            found.append(one)
        elif isinstance(one, str | os.PathLike):
            path = files.existing(one)
            found += _one_table(path) if files.is_dir(path) else [path]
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
