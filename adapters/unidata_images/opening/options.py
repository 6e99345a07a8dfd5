"""The constructor's options that say how to read a source."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from unidata.plugin import Location, TableOptions, quoted

COLUMN_OPTIONS = ("path_column", "label_column", "split_column", "group_column", "targets", "fields")
TABLE_OPTIONS = (*COLUMN_OPTIONS, *TableOptions._fields)
"""Those that apply wherever a table is read."""


@dataclass(frozen=True)
class OpeningOptions:
    """They have the constructor's names, and are None where the user left them out."""

    root: Location | None = None
    exclude: Sequence[str] | None = None
    path_column: str | None = None
    label_column: str | Sequence[str] | None = None
    split_column: str | None = None
    group_column: str | None = None
    label_separator: str | None = None
    targets: Sequence[str] | None = None
    """Here these two are only set if they name columns."""
    fields: Sequence[str] | None = None
    table: TableOptions = field(default_factory=TableOptions)

    def __post_init__(self) -> None:
        for name in ("path_column", "split_column", "group_column", "label_separator"):
            if not isinstance(getattr(self, name), str | None):
                raise ValueError(f"{name}={quoted(getattr(self, name))} is not valid: give text.")
        for name in ("exclude", "label_column"):
            value = getattr(self, name)
            is_list = isinstance(value, Collection) and all(isinstance(item, str) for item in value)
            if value is not None and not is_list:
                raise ValueError(f"{name}={quoted(value)} is not valid: give text, or a list of it.")
        if isinstance(self.exclude, str):
            object.__setattr__(self, "exclude", [self.exclude])

    @property
    def given(self) -> dict[str, object]:
        """Those that the user gave, by name."""
        options = {**vars(self), **self.table._asdict(), "table": None}
        return {name: value for name, value in options.items() if value is not None}

    @property
    def label_names(self) -> list[str]:
        """`label_column` as a list, which is empty if it names no column."""
        label = self.label_column
        return [label] if label and isinstance(label, str) else list(label or ())

    def require_only(self, source: str, applicable: Collection[str]) -> None:
        """Raise ValueError if one was given that played no part in reading `source`."""
        for name, value in self.given.items():
            if name not in applicable:
                shown = str(value) if isinstance(value, Location) else value
                raise ValueError(f"{name}={quoted(shown)} does not apply to {source}. Leave it out.")
