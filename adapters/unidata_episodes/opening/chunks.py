"""Reading tables as chunks of typed Arrow columns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from unidata.plugin import DataError, Inferences, Reading, ambiguity, listed, quoted, tables, tracked

_CHUNK_ROWS = 1 << 17
_MOST_CHUNK_BYTES = 1 << 25  # of records; padding wide lists takes several times that
_OR_CATEGORICAL = ", or name the column in categorical="


@dataclass(frozen=True)
class Wanted:
    """The columns to read from one table, and what is known of those that a text file could spell in several ways."""

    names: Mapping[str, str]
    """The name in the table, by the name that we use."""
    ids: Collection[str]
    label: str | None
    time: str | None
    text: Collection[str]
    lists: Collection[str]


class Chunk(NamedTuple):
    """Some rows of one of the tables that are read as one."""

    source_number: int
    stage: int
    rows: slice
    """Their place among the rows of all those tables."""
    table: tables.Table


class Chunks:
    """The chunks of some tables, as often as they are asked for."""

    def __init__(self, stages: Sequence[Sequence[tables.OpenTable]], wanted: Wanted) -> None:
        every = [(stage, table) for stage, stage_tables in enumerate(stages) for table in stage_tables]
        _require_same_positions([table.header for _, table in every])
        self._readers = [(stage, _reader(table, wanted)) for stage, table in every]
        self.sources = [table.header.source for _, table in every]
        self.source_rows = [table.rows for _, table in every]
        self.source_stages = [stage for stage, _ in every]
        self.inferences = Inferences.merged(table.header.inferences for _, table in every)
        self.rows = sum(self.source_rows)
        if not self.rows:
            raise DataError(f"{self.sources[0]} has no rows.")

    def tracked(self, what: str, bytes_per_row: int = 1) -> Iterator[Chunk]:
        most_rows = max(_MOST_CHUNK_BYTES // max(bytes_per_row, 1), 1)
        return tracked(self._all(most_rows), what, self.rows, lambda chunk: len(chunk.table))

    def _all(self, most_rows: int) -> Iterator[Chunk]:
        done = 0
        for number, (stage, read) in enumerate(self._readers):
            for table in read():
                for piece in table.chunks(most_rows):
                    yield Chunk(number, stage, slice(done, done + len(piece)), piece)
                    done += len(piece)


def _require_same_positions(headers: Sequence[tables.Table]) -> None:
    """Without headings, only their number shows that two tables have the same columns."""
    bare = {len(header.names): header.source for header in headers if not header.has_header}
    if len(bare) > 1:
        each = " and ".join(f"{source} has {count}" for count, source in islice(bare.items(), 2))
        raise DataError(
            f"The tables have no headers, and differ in their number of columns: {each}. Give a list of the log's "
            "files alone, or DataFrames with named columns."
        )


def _reader(opened: tables.OpenTable, wanted: Wanted) -> Callable[[], Iterator[tables.Table]]:
    """A function that gives the chunks of the wanted columns, under the wanted names."""
    header = opened.header
    absent = [name for name in wanted.names.values() if header.find(name) is None]
    if absent:
        raise DataError(
            f"{header.source} lacks the columns {listed(absent, 30)}; {header.listed_names()}. The task, the label "
            "and the keys of join= must be in each table of the log."
        )
    own_name_of = {name: header.require(own, "features") for name, own in wanted.names.items()}
    unused = [name for name in header.names if name and name not in own_name_of.values()]
    header.inferences.leave_out("columns not in features=", unused)

    if header.is_spelled:
        typed = {name: _typed(header, own, name, wanted) for name, own in own_name_of.items()}
        return partial(header.with_columns(typed).chunks, _CHUNK_ROWS)

    def renamed() -> Iterator[tables.Table]:
        for chunk in opened.chunks(list(own_name_of.values()), _CHUNK_ROWS):
            columns = dict(zip(wanted.names, chunk.columns.columns, strict=True))
            for name, column in columns.items():
                # JSON often has numbers in quotes, and a DataFrame lists as the text that they were in a file.
                if tables.is_text(column) and (name == wanted.label or name in wanted.lists):
                    spelled = replace(chunk.with_columns(columns), is_spelled=True)
                    columns[name] = _typed(spelled, name, name, wanted)
            yield chunk.with_columns(columns)

    return renamed


def _typed(table: tables.Table, own_name: str, name: str, wanted: Wanted) -> tables.Column:
    """A column of a text file or a sheet as what it spells."""
    if name in wanted.text:
        is_list = name in wanted.lists or tables.type_of(table, own_name) == "list"
        return tables.lists(table, own_name).column if is_list else tables.words(table, own_name)
    if name == wanted.time and (table.options.time_format or tables.type_of(table, own_name) != "number"):
        return table.columns[own_name]
    if name in wanted.ids:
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
