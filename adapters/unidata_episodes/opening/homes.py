"""Which table a feature comes from."""

from collections.abc import Sequence
from typing import NamedTuple

from unidata.plugin import DataError, listed, tables
from unidata_episodes.opening.stored import MAIN


class SideHeader(NamedTuple):
    """The columns of a side table, and those that join it."""

    key: str
    own_key: str
    header: tables.Table


class Home(NamedTuple):
    """Where a feature lies."""

    table: int
    """0 for the main table, and from 1 for the side tables."""
    own_name: str


def home_of(name: str, header: tables.Table, sides: Sequence[SideHeader]) -> Home:
    """A bare name is the main table's if that has it. A side table's may have its key in front, as "user.age"."""
    if header.find(name) or not sides:
        return Home(MAIN, name)
    homes = [
        Home(table, own_name)
        for table, side in enumerate(sides, 1)
        if (own_name := side.header.find(name, name.removeprefix(f"{side.key}.")))
    ]
    if len(homes) > 1:
        full_names = [f"{sides[home.table - 1].key}.{name}" for home in homes]
        raise DataError(f"Several side tables have {name!r}. Write one of {listed(full_names)} instead.")
    if not homes:
        each = "; ".join(
            f"{one.source}: {one.listed_names()}" for one in (header, *(side.header for side in sides))
        )
        raise DataError(f"No table has the column {name!r}. {each}.")
    return homes[0]
