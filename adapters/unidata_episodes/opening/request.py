"""`Request`: which columns the user named as the task, the label and the features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unidata.plugin import TableOptions, listed, named_tuple, one_of, whole_number

type Features = Sequence[str] | Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Request:
    """The options of `EpisodeDataset` that say how a table is read. A preset may fill in what is empty."""

    task: tuple[str, ...]
    """The columns whose values together name a task."""
    label: str | None
    groups: dict[str, tuple[str, ...]]
    """The columns of each group. One list of features is a group whose name is empty."""
    table: TableOptions = TableOptions()  # noqa: RUF009 (a named tuple cannot change)
    categorical: tuple[str, ...] = ()
    dense: tuple[str, ...] = ()
    list_widths: tuple[tuple[str, int], ...] = ()
    order_by: str | None = None
    unmatched: str = "raise"
    preset: str | None = None

    @classmethod
    def of(
        cls,
        task: str | Sequence[str] | None,
        label: str | None,
        features: Features | None,
        table: TableOptions,
        *,
        categorical: Sequence[str] | None,
        dense: Sequence[str] | None,
        list_widths: Mapping[str, int] | None,
        order_by: str | None,
        unmatched: str,
    ) -> "Request":
        """Check the options, and give each its one spelling."""
        for option, column in (("label", label), ("order_by", order_by)):
            if isinstance(column, list | tuple):
                raise ValueError(
                    f"{option}= takes one column, not {listed(column)}. If each column is a task, first make one "
                    "long table of them, as DataFrame.melt does."
                )
        one_of("unmatched", unmatched, ("raise", "unknown"))
        widths = {name: whole_number("list_widths", width) for name, width in (list_widths or {}).items()}
        request = cls(
            task=_names(task),
            label=None if label is None else str(label),
            groups=_groups(features),
            table=table.checked(),
            categorical=_names(categorical),
            dense=_names(dense),
            list_widths=tuple(widths.items()),
            order_by=None if order_by is None else str(order_by),
            unmatched=unmatched,
        )
        if both := sorted(set(request.categorical) & set(request.dense)):
            raise ValueError(f"categorical= and dense= both name {listed(both)}. Keep each in one.")
        return request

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


def _names(columns: Sequence[str] | None) -> tuple[str, ...]:
    if columns is None:
        return ()
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns))
