"""Which columns are the task, the label and the features; and the MetaHeac preset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from unidata.plugin import listed, whole_number

if TYPE_CHECKING:
    from unidata.plugin import tables

LENGTH = "_length"


@dataclass(frozen=True)
class Schema:
    task: str | None
    label: str | None
    groups: tuple[tuple[str, tuple[str, ...]], ...]
    """A plain list of features is one group, whose name is empty."""
    categorical: tuple[str, ...] = ()
    list_widths: tuple[tuple[str, int], ...] = ()
    preset: str | None = None

    @classmethod
    def of(cls, task: Any, label: Any, features: Any, categorical: Any, list_widths: Any) -> "Schema":
        given = features if isinstance(features, Mapping) else {} if features is None else {"": features}
        groups = tuple((name, _names(columns)) for name, columns in given.items())
        if empty := [name for name, columns in groups if not columns]:
            raise ValueError(f"features has no column in {listed(empty)}. Name at least one.")
        widths = tuple(
            (name, whole_number("list_widths", width)) for name, width in (list_widths or {}).items()
        )
        task, label = (None if name is None else str(name) for name in (task, label))
        return cls(task, label, groups, _names(categorical or ()), widths)

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(name for _, columns in self.groups for name in columns))

    def completed(self, table: "tables.Table") -> "Schema":
        """With whatever was left out taken from a preset that the table fits."""
        schema = self
        if not (self.task and self.label and self.groups) and fits_metaheac(table.names):
            given: dict[str, Any] = {"task": self.task, "label": self.label, "groups": self.groups}
            schema = replace(
                self, **{key: own or getattr(METAHEAC, key) for key, own in given.items()}, preset="MetaHeac"
            )
        roles = {"task=": schema.task, "label=": schema.label, "features=": schema.groups}
        if absent := [option for option, value in roles.items() if not value]:
            raise ValueError(
                f"{table.source} fits no preset, so pass {' and '.join(absent)}. "
                f"Its columns are {listed(table.names, 100)}."
            )
        if table.require(str(schema.label), "label") in map(table.find, schema.features):
            raise ValueError(f"features holds the label {schema.label!r}, which would leak it. Leave it out.")
        return schema


def _names(columns: Any) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))


_DYNAMIC = ("interest1", "interest2", "interest3", "kw1", "kw2", "topic1", "topic2")
METAHEAC = Schema(
    task="aid",
    label="label",
    groups=(
        ("static", ("carrier", "consumptionAbility", "LBS", "age", "education", "gender", "house")),
        ("dynamic", _DYNAMIC),
        ("lengths", tuple(name + LENGTH for name in _DYNAMIC)),
        ("ad", ("advertiserId", "campaignId", "creativeSize", "adCategoryId", "productId", "productType")),
    ),
)


def fits_metaheac(names: Sequence[str]) -> bool:
    """Most of its columns are enough, so that a missing one is named rather than the preset lost."""
    own = {name.lower() for name in names}
    return "aid" in own and 2 * sum(name.lower() in own for name in METAHEAC.features) > len(
        METAHEAC.features
    )
