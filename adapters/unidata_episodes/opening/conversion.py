"""Tables to the arrays that `stored` describes. Two passes, a chunk at a time: one surveys, one sorts by task."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Allocate, Array, DataError, Inferences, quoted, tables, tracked
from unidata_episodes.opening.chunks import Wanted, reader
from unidata_episodes.opening.inference import Inference
from unidata_episodes.opening.presets import METAHEAC
from unidata_episodes.opening.request import Request
from unidata_episodes.opening.schema import Schema
from unidata_episodes.opening.sources import Source
from unidata_episodes.opening.stored import LABEL_FIELD, Facts, SourceChecksum, group_field
from unidata_episodes.opening.surveys import Survey

_CHUNK_ROWS = 1 << 16
_MOST_CHUNK_BYTES = 1 << 25  # of records; padding wide lists takes several times that


def convert(
    stages: Sequence[Sequence[Source]],
    splits: Sequence[str],
    request: Request,
    saved: Schema | None,
    allocate: Allocate,
) -> Facts:
    """Fill the store's arrays. With a `saved` schema, the columns are read as it says."""
    hints = tables.Hints([request.task or str(METAHEAC.task)])
    opened = [[tables.open_table(source, request.table, hints) for source in stage] for stage in stages]
    inference = Inference(request, saved, opened[0][0].header)
    chunks = _Chunks(opened, inference.wanted)
    del opened  # frees the columns that are not wanted

    counts, split_of = _survey(chunks, inference, splits)
    if not counts:
        raise DataError(f"{chunks.sources[0]} has no rows.")
    tasks = sorted({task for task, _ in counts})
    for survey in inference.surveys.values():
        survey.require_usable(chunks.sources[0], chunks.rows)
    facts = _facts(inference, tasks, chunks.inferences)

    # A bin is the rows of one task in one stage.
    bin_sizes = np.array([counts[task, stage] for task in tasks for stage in range(len(stages))])
    records = allocate("records", (chunks.rows, facts.record_dtype.itemsize), np.uint8)
    starts = allocate("starts", [len(bin_sizes) + 1], np.int64)
    starts[1:] = np.cumsum(bin_sizes)
    checksums = _sort_into(records, starts, chunks, inference.surveys, facts)
    _index_by_label(records.view(facts.record_dtype)[:, 0][LABEL_FIELD], starts, allocate)
    return replace(facts, checksums=checksums, splits=[split_of[task] for task in tasks if splits])


class _Chunk(NamedTuple):
    source_number: int
    stage: int
    table: tables.Table


class _Chunks:
    """The chunks of all tables, as often as they are asked for."""

    def __init__(self, stages: list[list[tables.OpenTable]], wanted: Wanted) -> None:
        every = [(stage, table) for stage, stage_tables in enumerate(stages) for table in stage_tables]
        self._readers = [(stage, reader(table, wanted, _CHUNK_ROWS)) for stage, table in every]
        self.sources = [table.header.source for _, table in every]
        self.inferences = Inferences.merged(table.header.inferences for _, table in every)
        self.rows = sum(table.rows for _, table in every)
        self.stage_count = len(stages)

    def tracked(self, what: str, bytes_per_row: int = 1) -> Iterator[_Chunk]:
        most_rows = max(_MOST_CHUNK_BYTES // bytes_per_row, 1)
        return tracked(self._all(most_rows), what, self.rows, lambda chunk: len(chunk.table))

    def _all(self, most_rows: int) -> Iterator[_Chunk]:
        for number, (stage, read) in enumerate(self._readers):
            for table in read():
                for piece in table.chunks(most_rows):
                    yield _Chunk(number, stage, piece)


def _survey(
    chunks: _Chunks, inference: Inference, splits: Sequence[str]
) -> tuple[Counter[tuple[Any, int]], dict[Any, str]]:
    """Show every chunk to the surveys. The result is the rows of each task and stage, and each task's split."""
    split_of: dict[Any, str] = {}
    counts: Counter[tuple[Any, int]] = Counter()
    for source_number, stage, table in chunks.tracked("Reading the table"):
        inference.surveys[inference.task].require_filled(table)
        for survey in inference.surveys.values():
            survey.observe(table)
        ids, sizes = pc.value_counts(_task_ids(table, inference.surveys[inference.task])).flatten()
        counts.update(
            {(task, stage): size for task, size in zip(ids.to_pylist(), sizes.to_pylist(), strict=True)}
        )
        for task in ids.to_pylist() if splits else ():
            if split_of.setdefault(task, splits[source_number]) != splits[source_number]:
                raise DataError(
                    f"The task {quoted(task)} has rows in {split_of[task]} and in {table.source}, but a split holds "
                    "whole tasks. To have the later rows as each task's query, give them as second_stage=."
                )
    return counts, split_of


def _facts(inference: Inference, tasks: list[Any], inferences: Inferences) -> Facts:
    """All but the checksums and the splits, which `convert` adds."""
    inferred = inference.finish()
    columns = inferred.schema.columns
    features = [survey for survey in inference.surveys.values() if survey.name in columns]
    types = {survey.name: f"list of {survey.kind}" if survey.is_list else survey.kind for survey in features}
    inferences.choose("column types", types)
    return Facts(
        task=inference.task,
        label=inference.label,
        preset=inference.request.preset,
        tasks=tasks,
        schema=inferred.schema,
        stored_dtypes=inferred.stored_dtypes,
        stored_label_dtype=inferred.stored_label_dtype,
        words={survey.name: sorted(survey.words) for survey in features if survey.kind == "text"},
        padded=[survey.name for survey in features if survey.shortest < survey.width],
        inferences=inferences.to_json(),
        checksums=[],
        splits=[],
    )


def _sort_into(
    records: Array, starts: Array, chunks: _Chunks, surveys: dict[str, Survey], facts: Facts
) -> list[SourceChecksum]:
    """Write each row's record into its bin."""
    next_free = starts[:-1].copy()
    known_tasks = pa.array(facts.tasks)
    checksums: Counter[int] = Counter()
    for source_number, stage, table in chunks.tracked("Sorting it by task", facts.record_dtype.itemsize):
        block = _records_of(table, surveys, facts)
        task_numbers = pc.index_in(_task_ids(table, surveys[facts.task]), known_tasks).to_numpy()
        bins = task_numbers * chunks.stage_count + stage
        records[_take_places(bins, next_free)] = block.view(np.uint8).reshape(len(table), -1)
        for content in (task_numbers, block):
            checksums[source_number] = zlib.crc32(content.tobytes(), checksums[source_number])
    return [SourceChecksum(chunks.sources[number], checksum) for number, checksum in checksums.items()]


def _records_of(table: tables.Table, surveys: dict[str, Survey], facts: Facts) -> Array:
    block = np.zeros(len(table), facts.record_dtype)
    block[LABEL_FIELD] = surveys[facts.label].numbers(table)[:, 0]
    for column, group, span in facts.schema.places():
        survey = surveys[column.source]
        values = survey.numbers(table) if column.length_of is None else survey.lengths(table)[:, None]
        block[group_field(group)][:, span] = values
    return block


def _task_ids(table: tables.Table, survey: Survey) -> pa.ChunkedArray:
    if survey.is_list or survey.has_fractions:
        raise DataError(
            f"The task {survey.name!r} must be an id: a whole number or text. Name another with task=."
        )
    ids = table.columns[survey.name]
    as_text = survey.kind == "text" or pa.types.is_uint64(ids.type)
    return ids.cast(pa.string() if as_text else pa.int64())


def _take_places(bins: Array, next_free: Array) -> Array:
    """The next free record of each row's bin, in the rows' order. It moves `next_free` on."""
    order = np.argsort(bins, kind="stable")
    used, first, sizes = np.unique(bins[order], return_index=True, return_counts=True)
    places = np.empty(len(bins), np.int64)
    places[order] = np.repeat(next_free[used] - first, sizes) + np.arange(len(bins))
    next_free[used] += sizes
    return places


def _index_by_label(labels: Array, starts: Array, allocate: Allocate) -> None:
    bin_count = len(starts) - 1
    is_positive = labels > 0
    positives_before = np.append(0, np.cumsum(is_positive))[starts]
    allocate("positives", [bin_count], np.int64)[:] = np.diff(positives_before)

    # Each bin has an even key for its positive rows, and the next odd one for the others.
    even_keys = np.arange(0, 2 * bin_count, 2, dtype=np.min_scalar_type(2 * bin_count))
    keys = np.repeat(even_keys, np.diff(starts))
    keys += (~is_positive).view(np.uint8)
    allocate("by_label", [len(labels)], np.min_scalar_type(len(labels)))[:] = np.argsort(keys, kind="stable")
