"""Tables to the arrays that `stored` describes.

A first pass surveys the columns, and hands their keys and words to the database. That ranks, joins and sorts them.
A second pass then writes each row's record to its place.
"""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Allocate,
    Array,
    DataError,
    Indices,
    Inferences,
    Location,
    TableOptions,
    kernel,
    quoted,
    table_files,
    tables,
    temporary_zeros,
)
from unidata_episodes.opening.chunks import Chunk, Chunks
from unidata_episodes.opening.database import ROWS_AT_A_TIME, Database
from unidata_episodes.opening.homes import SideHeader
from unidata_episodes.opening.inference import Inference
from unidata_episodes.opening.presets import METAHEAC
from unidata_episodes.opening.request import Request
from unidata_episodes.opening.rows import Joined, JoinKeys, TaskKeys, Tasks, TimeKeys
from unidata_episodes.opening.schema import Schema
from unidata_episodes.opening.sources import Side, Source, Sources
from unidata_episodes.opening.stored import LABEL_FIELD, MAIN, Facts, SourceChecksum, array_name


def convert(sources: Sources, request: Request, saved: Schema | None, allocate: Allocate) -> Facts:
    """Fill the store's arrays. With a `saved` schema, the columns are read as it says."""
    with Database() as database:
        return _Conversion(sources, request, saved, database).write(allocate)


class _Conversion:
    """Making one surveys the tables, and raises whatever is wrong with them."""

    def __init__(self, sources: Sources, request: Request, saved: Schema | None, database: Database) -> None:
        self._sources = sources
        self._database = database
        self._inference, self._chunks = _opened(sources, request, saved, database)
        request = self._inference.request

        task_keys = TaskKeys(database, request.task)
        timed_rows = self._chunks[self._inference.table_of_times].rows
        self._time_keys = TimeKeys(database, request.order_by, timed_rows) if request.order_by else None
        join_keys = [
            JoinKeys(database, side.key, chunks.sources[0])
            for side, chunks in zip(sources.sides, self._chunks[1:], strict=True)
        ]
        for table, keys in enumerate(join_keys, 1):
            for chunk in self._surveyed(table):
                keys.observe_side(chunk.table)
        for chunk in self._surveyed(MAIN):
            task_keys.observe(chunk.table)
            for keys in join_keys:
                keys.observe_main(chunk.table)

        self._tasks: Tasks = task_keys.finish()
        self._joins: list[Joined] = [keys.finish(request.unmatched == "unknown") for keys in join_keys]
        self._facts = self._found_facts()

    def _surveyed(self, table: int) -> Iterator[Chunk]:
        chunks, surveys = self._chunks[table], self._inference.surveys_of(table)
        for chunk in chunks.tracked("Reading the table"):
            for survey in surveys:
                survey.observe(chunk.table)
            if self._time_keys and table == self._inference.table_of_times:
                self._time_keys.observe(chunk)
            yield chunk
        for survey in surveys:
            survey.finish(chunks.sources[0], chunks.rows)

    def _times(self) -> list[Array]:
        """The keys that put the main table's rows in the order of `order_by`."""
        if self._time_keys is None:
            return []
        keys = self._time_keys.finish()
        table = self._inference.table_of_times
        if table == MAIN:
            return keys
        joined = self._joins[table - 1]
        if joined.unmatched:
            raise DataError(
                f"{joined.unmatched} rows have no match in {self._chunks[table].sources[0]}, so order_by= gives them "
                "no time. Drop those rows, or add theirs to that table."
            )
        return [key[joined.side_rows - 1] for key in keys]

    def _found_facts(self) -> Facts:
        """All but the checksums and the inferences, which `write` adds."""
        inference = self._inference
        for table, joined in enumerate(self._joins, 1):
            if joined.unmatched:
                for survey in inference.surveys_of(table):
                    survey.allow_for_unmatched_rows(self._chunks[table].sources[0])
        inferred = inference.finish()
        features = [survey for survey in inference.surveys.values() if survey.name in inferred.schema.columns]
        return Facts(
            task=list(inference.request.task),
            label=inference.label,
            preset=inference.request.preset,
            tasks=self._tasks.ids,
            schema=inferred.schema,
            stored_dtypes=inferred.stored_dtypes,
            stored_label_dtype=inferred.stored_label_dtype,
            table_of={name: home.table for name, home in inference.homes.items()},
            words={survey.name: survey.words for survey in features if survey.kind == "text"},
            padded=[survey.name for survey in features if survey.shortest < survey.width],
            empty_cells={survey.name: survey.empty_cells for survey in features if survey.empty_cells},
            unmatched={
                side.key: one.unmatched for side, one in zip(self._sources.sides, self._joins, strict=True)
            },
            inferences={},
            checksums=[],
        )

    def write(self, allocate: Allocate) -> Facts:
        facts = self._facts
        if self._sources.splits:
            allocate("splits", [len(facts.tasks)], np.int8)[:] = self._split_of_each_task()
        bins = self._bins()
        starts = allocate("starts", [len(facts.tasks) * self._sources.stage_count + 1], np.int64)
        for first in range(0, len(bins), ROWS_AT_A_TIME):
            np.add.at(starts[1:], bins[first : first + ROWS_AT_A_TIME], 1)
        np.cumsum(starts, out=starts)
        places = self._database.places([bins, *self._times()])

        for table in facts.side_tables:
            self._write_side(table, allocate)
        dtype = facts.record_dtype(MAIN)
        records = allocate("records", (len(bins), dtype.itemsize), np.uint8)
        checksums = self._write_main(records, places)
        positives = allocate("positives", [len(starts) - 1], np.int64)
        by_label = allocate("by_label", [len(bins)], np.min_scalar_type(len(bins)))
        _index_by_label(records.view(dtype)[:, 0][LABEL_FIELD] > 0, starts, positives, by_label)
        return replace(facts, checksums=checksums, inferences=self._inferences().to_json())

    def _rows_by_source(self) -> list[slice]:
        stops = np.cumsum(self._chunks[MAIN].source_rows).tolist()
        return list(map(slice, [0, *stops], stops))

    def _bins(self) -> Array:
        """For each row, a number for its task and stage."""
        bins = temporary_zeros(self._chunks[MAIN].rows, np.int32)
        np.subtract(self._tasks.codes, 1, out=bins)
        bins *= self._sources.stage_count
        for rows, stage in zip(self._rows_by_source(), self._chunks[MAIN].source_stages, strict=True):
            bins[rows] += stage
        return bins

    def _split_of_each_task(self) -> Array:
        unknown = -1
        split_of = np.full(len(self._tasks.ids), unknown)
        each_source = zip(
            self._rows_by_source(), self._sources.splits, self._chunks[MAIN].sources, strict=True
        )
        for rows, split, source in each_source:
            tasks = np.unique(self._tasks.codes[rows]) - 1
            number = SPLIT_NAMES.index(split)
            in_another_split = tasks[~np.isin(split_of[tasks], [unknown, number])]
            if len(in_another_split):
                task = int(in_another_split[0])
                raise DataError(
                    f"The task {quoted(self._tasks.ids[task])} has rows in {SPLIT_NAMES[split_of[task]]} and in "
                    f"{source}, but a split holds whole tasks. To have the later rows as each task's query, give "
                    "them as second_stage=."
                )
            split_of[tasks] = number
        return split_of

    def _write_side(self, table: int, allocate: Allocate) -> None:
        chunks, dtype = self._chunks[table], self._facts.record_dtype(table)
        records = allocate(array_name(table), (1 + chunks.rows, dtype.itemsize), np.uint8).view(dtype)[:, 0]
        for piece in self._facts.pieces():
            if piece.table == table and self._facts.is_dense(piece.column):
                piece.values_in(records)[0] = np.nan
        for chunk in chunks.tracked("Converting a side table", dtype.itemsize):
            records[1:][chunk.rows] = self._records_of(chunk, table)

    def _write_main(self, records: Array, places: Array) -> list[SourceChecksum]:
        chunks = self._chunks[MAIN]
        row_bytes = records.shape[1]
        # NumPy copies these in one piece, with their padding.
        whole_records = records.view(f"V{row_bytes}")[:, 0]
        checksums: Counter[int] = Counter()
        for chunk in chunks.tracked("Sorting it by task", row_bytes):
            block = self._records_of(chunk, MAIN)
            block[LABEL_FIELD] = self._inference.surveys[self._facts.label].numbers(chunk.table)[:, 0]
            for table, joined in enumerate(self._joins, 1):
                block[array_name(table)] = joined.side_rows[chunk.rows]
            whole_records[places[chunk.rows]] = block.view(whole_records.dtype)
            for content in (self._tasks.codes[chunk.rows], block):
                checksums[chunk.source_number] = zlib.crc32(content.tobytes(), checksums[chunk.source_number])
        return [SourceChecksum(chunks.sources[number], checksum) for number, checksum in checksums.items()]

    def _records_of(self, chunk: Chunk, table: int) -> Array:
        """The features of a chunk. A column that is in several groups is converted once."""
        surveys = self._inference.surveys
        block = np.zeros(len(chunk.table), self._facts.record_dtype(table))
        converted: dict[str, Array] = {}
        for piece in self._facts.pieces():
            column = piece.column
            if piece.table != table:
                continue
            if column.length_of:
                converted[column.name] = surveys[column.source].lengths(chunk.table)[:, None]
            elif column.name not in converted:
                converted[column.name] = surveys[column.name].numbers(chunk.table)
            piece.values_in(block)[:] = converted[column.name]
        return block

    def _inferences(self) -> Inferences:
        inferences = Inferences.merged(chunks.inferences for chunks in self._chunks)
        surveys = [
            self._inference.surveys[name]
            for name in self._facts.table_of
            if name in self._facts.schema.columns
        ]
        types = {
            survey.name: f"list of {survey.kind}" if survey.is_list else survey.kind for survey in surveys
        }
        inferences.choose("column types", types)
        return inferences


def _opened(
    sources: Sources, request: Request, saved: Schema | None, database: Database
) -> tuple[Inference, list[Chunks]]:
    """What to read, and the chunks of the main table and of each side table. Other columns are freed on return."""
    hints = tables.Hints(list(request.task or METAHEAC.task))
    stages = [
        [tables.open_table(source, request.table, hints) for source in stage] for stage in sources.stages
    ]
    sides = [_opened_side(side, sources.stages[0][0], request.table) for side in sources.sides]
    headers = [
        SideHeader(side.key, side.own_key, opened[0].header)
        for side, opened in zip(sources.sides, sides, strict=True)
    ]
    for side in headers:
        if not side.header.find(side.own_key):
            raise DataError(
                f"{side.header.source} has no column {side.own_key!r}; {side.header.listed_names()}. If its key has "
                f"another name, pass join={{{side.key!r}: (table, 'that name')}}."
            )
    inference = Inference(request, saved, stages[0][0].header, headers, database)
    each_table = zip([stages, *([opened] for opened in sides)], inference.wanted, strict=True)
    return inference, [Chunks(opened, wanted) for opened, wanted in each_table]


def _opened_side(side: Side, main: Source, spelling: TableOptions) -> list[tables.OpenTable]:
    """The options for spelling hold for a side table that is a file of the main table's format."""

    def format_of(source: Source) -> str | None:
        return (table_files.format_of(source) or "text") if isinstance(source, Location) else None

    hints = tables.Hints([side.own_key])
    opened = []
    for source in side.tables:
        options = spelling._replace(key=None) if format_of(source) == format_of(main) else TableOptions()
        opened.append(tables.open_table(source, options, hints))
    return opened


@kernel
def _index_by_label(is_positive: Array, starts: Indices, positives: Indices, by_label: Array) -> None:
    for number in range(len(positives)):
        start, stop = starts[number], starts[number + 1]
        positives[number] = np.count_nonzero(is_positive[start:stop])
        next_positive, next_other = start, start + positives[number]
        for record in range(start, stop):
            if is_positive[record]:
                by_label[next_positive] = record
                next_positive += 1
            else:
                by_label[next_other] = record
                next_other += 1
