"""`Request`: which columns the user named as the task, the label and the features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unidata.plugin import TableOptions, listed, named_tuple, whole_number

type Features = Sequence[str] | Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Request:
    """The options of `EpisodeDataset` that say how a table is read. A preset may fill in what is empty."""

    task: str | None
    label: str | None
    groups: dict[str, tuple[str, ...]]
    """The columns of each group. One list of features is a group whose name is empty."""
    table: TableOptions = TableOptions()  # noqa: RUF009 (a named tuple cannot change)
    categorical: tuple[str, ...] = ()
    list_widths: tuple[tuple[str, int], ...] = ()
    preset: str | None = None

    @classmethod
    def of(
        cls,
        task: str | None,
        label: str | None,
        features: Features | None,
        categorical: Sequence[str] | None,
        list_widths: Mapping[str, int] | None,
        table: TableOptions,
    ) -> "Request":
        """Check the options, and give each its one spelling."""
        for option, column in (("task", task), ("label", label)):
            if isinstance(column, list | tuple):
                raise ValueError(
                    f"{option}= takes one column, not {listed(column)}. If each column is a task, first make one "
                    "long table of them, as DataFrame.melt does."
                )
        widths = {name: whole_number("list_widths", width) for name, width in (list_widths or {}).items()}
        return cls(
            task=None if task is None else str(task),
            label=None if label is None else str(label),
            groups=_groups(features),
            table=table.checked(),
            categorical=_names(categorical or ()),
            list_widths=tuple(widths.items()),
        )

    @property
    def features(self) -> list[str]:
        """The columns of all groups, each once."""
        return list(dict.fromkeys(name for columns in self.groups.values() for name in columns))


def _groups(features: Features | None) -> dict[str, tuple[str, ...]]:
    if features is None:
        return {}
    if isinstance(features, Mapping):
        named_tuple("Features", tuple(features))  # refuses unusable names before the long work
        groups = {name: _names(columns) for name, columns in features.items()}
    else:
        groups = {"": _names(features)}
    empty = [name for name, columns in groups.items() if not columns]
    if empty:
        raise ValueError(f"features has no column in {listed(empty)}. Name at least one.")
    return groups


def _names(columns: Sequence[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))
