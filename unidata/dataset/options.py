"""`Options`: the arguments of `preprocess`, as a frozen value."""

from dataclasses import dataclass, fields
from typing import ClassVar

from unidata.support.arguments import switch, whole_number
from unidata.support.json_values import to_json
from unidata.support.types import JsonObject


@dataclass(frozen=True)
class Options:
    """The arguments of `preprocess`. A kind with more of them adds fields of the same names."""

    batch_size: int = 32

    statistics_depend_on: ClassVar[tuple[str, ...] | None] = None
    """The fields whose change makes loaded statistics unusable; by default all but `batch_size`."""

    def __post_init__(self) -> None:
        self.set_field("batch_size", whole_number("batch_size", self.batch_size))
        for field in fields(self):
            if field.type is bool:
                self.set_field(field.name, switch(field.name, getattr(self, field.name)))

    def set_field(self, name: str, value: object) -> None:
        """Give a field its one spelling in `__post_init__`, so that equal options compare equal."""
        object.__setattr__(self, name, value)

    def for_statistics(self) -> JsonObject:
        """The values of the fields that statistics depend on."""
        names = self.statistics_depend_on
        if names is None:
            names = tuple(field.name for field in fields(self) if field.name != "batch_size")
        return {name: to_json(getattr(self, name)) for name in names}
