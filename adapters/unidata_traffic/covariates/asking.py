"""The options `past`, `known`, `static` and `categories`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from unidata.plugin import Location, PathLike, Tensor, files, listed, quoted, table_files, text
from unidata_traffic.opening.sources import is_frame

type Role = Literal["past", "known", "static"]
ROLES: tuple[Role, ...] = ("past", "known", "static")

type Given = PathLike | Tensor | Sequence[PathLike | Tensor] | None
"""A column of the source by its name, another table as a file or a DataFrame, or a list of those."""


class OwnColumn(NamedTuple):
    """A column of the series' own table."""

    role: Role
    name: str


class OtherTable(NamedTuple):
    """A file or a DataFrame, all of whose columns have this role."""

    role: Role
    source: Location | Tensor


class Asked(NamedTuple):
    """The covariates that the user asked for."""

    own_columns: tuple[OwnColumn, ...]
    other_tables: tuple[OtherTable, ...]
    categories: tuple[str, ...]
    """The columns whose numbers are codes."""

    @classmethod
    def of(
        cls,
        past: Given,
        known: Given,
        static: Given,
        categories: str | Sequence[str] | None,
        root: PathLike | None,
    ) -> "Asked":
        """Check the constructor's options."""
        own_columns, other_tables = [], []
        for role, given in zip(ROLES, (past, known, static), strict=True):
            for item in _as_list(given):
                if isinstance(item, str) and table_files.format_of(Path(item)) is None:
                    own_columns.append(OwnColumn(role, item))
                elif isinstance(item, str | os.PathLike):
                    other_tables.append(OtherTable(role, files.existing(files.absolute(item, root or ""))))
                elif is_frame(item):
                    other_tables.append(OtherTable(role, item))
                else:
                    raise ValueError(
                        f"{role}={quoted(item)} is not valid: give a column's name, a table's file, a DataFrame, or "
                        "a list of those."
                    )
        names = [text.folded(column.name) for column in own_columns]
        if twice := {column.name for column in own_columns if names.count(text.folded(column.name)) > 1}:
            raise ValueError(
                f"past=, known= and static= name {listed(sorted(twice))} twice. Give each one role."
            )
        asked = cls(tuple(own_columns), tuple(other_tables), tuple(map(str, _as_list(categories))))
        if asked.categories and asked.is_empty:
            raise ValueError(
                "categories= is for covariates. Name its columns in past=, known= or static= too."
            )
        return asked

    @property
    def is_empty(self) -> bool:
        return not (self.own_columns or self.other_tables)


def _as_list(given: Given) -> list[PathLike | Tensor]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]
