"""Finding the tables that a `source` stands for."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from unidata.plugin import (
    DataError,
    Location,
    files,
    listed,
    split_named,
    splits_of_keys,
    table_files,
)

type Source = Any
"""A DataFrame, a file or a folder; a list of those; or a dict by split. Naming pandas's type here would load it."""

_LOOSE_SUFFIXES = (".txt", ".json", ".dat", ".data")  # in a folder, these are as often notes as tables


class Side(NamedTuple):
    """A side table, whose rows are found by a key."""

    key: str
    """The column of the main table."""
    own_key: str
    """That of the side table."""
    tables: list[Source]


class Sources:
    """The files or DataFrames of each stage, kept so that they can be converted again with a saved schema.

    Attributes:
        stages: one list, or two. It is empty in a pickle of DataFrames, which workers have no use for.
        sides: the side tables, which a pickle of DataFrames lacks too.
        paths: all the tables, or none if there is any DataFrame.
        splits: the split of each table, if the source is a dict by split.
        members: their files, of which a partitioned table has several.
    """

    def __init__(self, source: Source, second_stage: Source, join: Mapping[str, Source] | None) -> None:
        self.splits: list[str] = []
        if isinstance(source, Mapping):
            source, self.splits = _by_split(source, second_stage)
            second_stage = False
        self.stages = _stages(source, second_stage)
        self.stage_count = len(self.stages)
        self.sides = _sides(join)
        tables = [table for stage in self.stages for table in stage]
        self.is_one_table = len(tables) == 1
        tables += [table for side in self.sides for table in side.tables]
        members = [
            member for table in tables if isinstance(table, Location) for member in table_files.members(table)
        ]
        self._stamps = {member: files.stamp(member) for member in members}
        self.paths: list[Location] = tables if all(isinstance(table, Location) for table in tables) else []
        self.members = members if self.paths else []

    def require_as_opened(self) -> None:
        """Raise an error if the tables cannot be read again as they were at first."""
        if not self.stages:
            raise ValueError(
                "The saved schema needs the DataFrame to be read again, but a pickled dataset does not carry "
                "it. Call load_state() before pickling."
            )
        for path, stamp in self._stamps.items():
            if files.stamp(path) != stamp:
                raise RuntimeError(f"{path} has changed since the dataset was opened. Open it again.")

    def __getstate__(self) -> dict[str, object]:
        return vars(self) if self.paths else {**vars(self), "stages": [], "sides": []}

    def __deepcopy__(self, memo: object) -> Self:
        return self


def tables_in(folder: Location) -> list[Location]:
    """The files directly in a folder whose suffix is that of a table."""
    _, names = files.children(folder)
    known = [name for name in names if table_files.format_of(Path(name)) and not name.startswith("_")]
    return [folder / name for name in known if not name.lower().endswith(_LOOSE_SUFFIXES)]


def _sides(join: Mapping[str, Source] | None) -> list[Side]:
    if join is not None and not isinstance(join, Mapping):
        raise ValueError("join= must be a dict of side tables by the column that holds their keys.")
    sides = []
    for key, given in (join or {}).items():
        source, own_key = given if isinstance(given, tuple) and len(given) == 2 else (given, key)
        sides.append(Side(str(key), str(own_key), _expanded(source)))
    return sides


def _by_split(sources: Mapping[str, Source], second_stage: Source) -> tuple[list[Source], list[str]]:
    """The tables of a dict by split, and the split of each."""
    if second_stage is not None:
        raise ValueError("second_stage= does not go with a dict by split. Open each split by itself.")
    tables: list[Source] = []
    splits: list[str] = []
    for split, source in zip(splits_of_keys("source", sources), sources.values(), strict=True):
        own = _expanded(source)
        tables += own
        splits += [split] * len(own)
    return tables, splits


def _stages(source: Source, second_stage: Source) -> list[list[Source]]:
    first = _expanded(source)
    paths = [table for table in first if isinstance(table, Location)]
    if second_stage is None:
        second_stage = _are_named_as_stages(paths)
    if second_stage is True:
        if len(first) != 2 or len(paths) != 2:
            raise ValueError(
                f"second_stage=True needs exactly two files, not {len(first)}. Or pass the second table."
            )
        return [[path] for path in sorted(paths, key=lambda path: path.name)]
    if len({files.real(path) for path in paths}) < len(paths):
        raise ValueError(
            "source names a file twice, so its rows could be in both support and query. Name it once."
        )
    return [first] if second_stage is False else [first, _expanded(second_stage)]


def _are_named_as_stages(paths: list[Location]) -> bool:
    """PaddleRec's are `test_stage1` and `test_stage2`."""
    names = sorted(path.stem.lower() for path in paths)
    return re.fullmatch(r"(.*test.*)stage_?1 \1stage_?2", " ".join(names)) is not None


def _expanded(source: Source) -> list[Source]:
    found: list[Source] = []
    for one in source if isinstance(source, list | tuple) else [source]:
        if hasattr(one, "iloc"):
            found.append(one.copy(deep=False))  # shares the values, but not later changes to the columns
        elif isinstance(one, str | os.PathLike):
            path = files.existing(one)
            is_one_table = not files.is_dir(path) or table_files.is_partitioned(path)
            found += [path] if is_one_table else _parts_of_one_table(path)
        else:
            raise TypeError(f"A source must be a DataFrame, a file or a folder, not {type(one).__name__}.")
    if not found:
        raise DataError(
            f"{source} holds no table, such as a CSV or Parquet file. Give a .dat or .txt file by itself."
        )
    return found


def _parts_of_one_table(folder: Location) -> list[Location]:
    found = tables_in(folder)
    if not found:
        subfolders, _ = files.children(folder)
        with_tables = [name for name in subfolders if tables_in(folder / name)]
        if with_tables:
            raise DataError(
                f"{folder} has its tables in the folders {listed(with_tables)}. Give one of those, or a dict by split."
            )
    words = (word for path in found for word in re.split(r"[^a-z]+", path.stem.lower()))
    splits = {split_named(word) for word in words} - {None}
    if len(splits) > 1:
        problem = "several splits"
    elif len({path.stem for path in found}) < len(found):
        problem = "a table in two formats"
    else:
        return found
    raise DataError(
        f"{folder} holds {problem}: {listed(path.name for path in found)}. "
        "Pooling them would leak. Give the files to use, or a dict by split."
    )
