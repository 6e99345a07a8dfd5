"""Many series as they come from their source."""

from typing import NamedTuple

from unidata.plugin import Array, Indices, Inferences
from unidata_traffic.opening.clock import Pace

BY_ID = "series by id"
UNNAMED = "list of series"
TSF = "tsf"
"""The layouts that only independent series have."""


class Member(NamedTuple):
    """One series. Its times are as in `Clock`."""

    values: Array
    """`[steps, features]`."""
    instants: Array | None = None
    local: Array | None = None

    def take(self, steps: slice | Indices) -> "Member":
        """These steps, with their times."""
        instants = None if self.instants is None else self.instants[steps]
        local = None if self.local is None else self.local[steps]
        return Member(self.values[steps], instants, local)


class Collection(NamedTuple):
    """The series of a source, by their ids."""

    origin: str
    layout: str
    members: dict[str, Member]
    features: list[str] | None
    inferences: Inferences
    pace: Pace | None = None
    """It is there if the source states it."""
