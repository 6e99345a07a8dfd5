"""`Schema`: what a model relies on in a batch, by name. Saved state holds it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple, get_args

from unidata.plugin import JsonObject, one_of, whole_number

type Kind = Literal["whole number", "float", "text"]

LENGTH_SUFFIX = "_length"
MOST_LIST_WIDTH = 10_000
"""Every row is padded to the longest list, so one huge list would otherwise fill the disk."""

_DTYPES = ("int64", "float32", "float64")


@dataclass(frozen=True)
class Column:
    """A feature, as it appears in a batch."""

    name: str
    kind: Kind
    width: int = 1
    is_list: bool = False
    length_of: str | None = None
    """The list column whose lengths these are, if we count them and the table does not have them."""

    @property
    def source(self) -> str:
        """The table's column that this is made from."""
        return self.length_of or self.name


@dataclass(frozen=True)
class Group:
    """Columns that are delivered side by side in one array."""

    name: str
    """It is empty if `features` is one list."""
    dtype: str
    columns: tuple[Column, ...]

    @property
    def width(self) -> int:
        """The size of the array's last axis."""
        return sum(column.width for column in self.columns)


class Place(NamedTuple):
    """Where a column lies: the number of its group, and its span on the last axis of that group's array."""

    column: Column
    group: int
    span: slice


@dataclass(frozen=True)
class Schema:
    """The features and the label. The vocabularies are not here, as they are statistics of train."""

    groups: tuple[Group, ...]
    label_dtype: str
    stated_widths: dict[str, int]
    """Those that `list_widths` gave. Only these lists may be cut."""
    embedding_sizes: dict[str, int]
    """One above the largest value, for each column of whole numbers that has no negative one."""

    def places(self) -> Iterator[Place]:
        """Each column in order, with its place."""
        for number, group in enumerate(self.groups):
            start = 0
            for column in group.columns:
                yield Place(column, number, slice(start, start + column.width))
                start += column.width

    @property
    def columns(self) -> dict[str, Column]:
        """The columns of all groups, by name."""
        return {column.name: column for group in self.groups for column in group.columns}

    def to_json(self) -> JsonObject:
        """The schema as saved state holds it."""
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        """The inverse of `to_json`. It raises ValueError for anything else."""
        try:
            one_of("label_dtype", saved["label_dtype"], _DTYPES)
            return cls(
                groups=tuple(map(_group_from_json, saved["groups"])),
                label_dtype=saved["label_dtype"],
                stated_widths=_counts_from_json(saved["stated_widths"]),
                embedding_sizes=_counts_from_json(saved["embedding_sizes"]),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The saved schema is damaged ({error!r}). Save the state again.") from error


def _group_from_json(saved: Mapping[str, Any]) -> Group:
    one_of("dtype", saved["dtype"], _DTYPES)
    columns = tuple(Column(**column) for column in saved["columns"])
    for column in columns:
        one_of("kind", column.kind, get_args(Kind.__value__))
        whole_number("width", column.width)
    return Group(saved["name"], saved["dtype"], columns)


def _counts_from_json(saved: Mapping[str, object]) -> dict[str, int]:
    return {name: whole_number(name, count) for name, count in saved.items()}
