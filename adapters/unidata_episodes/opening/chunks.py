"""Reading one table as chunks of typed Arrow columns."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

from unidata.plugin import DataError, Reading, ambiguity, listed, quoted, tables

_OR_CATEGORICAL = ", or name the column in categorical="


@dataclass(frozen=True)
class Wanted:
    """The columns to read, and what is known of those that a text file could spell in several ways."""

    names: list[str]
    task: str
    label: str
    text: Collection[str]
    lists: Collection[str]


def reader(opened: tables.OpenTable, wanted: Wanted, chunk_rows: int) -> Callable[[], Iterator[tables.Table]]:
    """A function that gives the chunks of the wanted columns, under the wanted names."""
    header = opened.header
    absent = [name for name in wanted.names if header.find(name) is None]
    if absent:
        raise DataError(f"{header.source} lacks the columns {listed(absent, 30)}; {header.listed_names()}.")
    own_name_of = {name: header.require(name, "features") for name in wanted.names}
    unused = [name for name in header.names if name and name not in own_name_of.values()]
    header.inferences.leave_out("columns not in features=", unused)

    if header.is_spelled:
        typed = {name: _typed(header, own, name, wanted) for name, own in own_name_of.items()}
        return partial(header.with_columns(typed).chunks, chunk_rows)

    def renamed() -> Iterator[tables.Table]:
        for chunk in opened.chunks(list(own_name_of.values()), chunk_rows):
            columns = dict(zip(wanted.names, chunk.columns.columns, strict=True))
            if tables.is_text(columns[wanted.label]):  # JSON often has numbers in quotes
                spelled = replace(chunk.with_columns(columns), is_spelled=True)
                columns[wanted.label] = tables.typed(spelled, wanted.label)
            yield chunk.with_columns(columns)

    return renamed


def _typed(table: tables.Table, own_name: str, name: str, wanted: Wanted) -> tables.Column:
    """A column of a text file or a sheet as what it spells."""
    if name in wanted.text:
        is_list = name in wanted.lists or tables.type_of(table, own_name) == "list"
        return tables.lists(table, own_name).column if is_list else table.columns[own_name]
    if name == wanted.task:
        return tables.ids(table, own_name)
    if name not in wanted.lists and tables.could_be_lists(table, own_name):
        raise _lists_or_numbers(table, own_name, name)
    return tables.typed(table, own_name, name in wanted.lists, _OR_CATEGORICAL)


def _lists_or_numbers(table: tables.Table, own_name: str, name: str) -> DataError:
    cells = [str(cell) for cell in table.values(own_name)]
    widths = [len(cell.replace(",", " ").split()) for cell in cells]
    longest = cells[widths.index(max(widths))]
    readings = [Reading("a list", {"list_widths": {name: max(widths)}})]
    if "," in longest:
        readings.append(Reading("a number with decimals", {"decimal": ","}))
    if all(len(group) == 3 for group in longest.replace(",", " ").split()[1:]):
        readings.append(Reading("a number with thousands", {"decimal": "."}))
    return ambiguity(f"{table.source}: {quoted(longest)} in the column {quoted(own_name)}", readings)
