"""Tables to the store: one record for each row, sorted by task. Two passes, a chunk at a time."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Allocate, Array, cells, listed, pickles, tables, tracked
from unidata_episodes.columns import Column, dtypes
from unidata_episodes.layout import record_type
from unidata_episodes.schema import LENGTH, Schema

_CHUNK_ROWS = 1 << 16


def convert(stages: Sequence[Sequence[Any]], given: Schema, allocate: Allocate) -> dict[str, Any]:
    """Build `records`; `starts` and `positives`, by task and stage; and `by_label`, see `drawing`."""
    opened = [(stage, _Source(source, given)) for stage, sources in enumerate(stages) for source in sources]
    schema = given.completed(opened[0][1].header)
    task, label = str(schema.task), str(schema.label)
    # A list's length is a column of its own, unless the table has one of that name.
    counted = {
        n: n.removesuffix(LENGTH)
        for n in schema.features
        if n.endswith(LENGTH) and not opened[0][1].header.find(n)
    }
    names = list(dict.fromkeys([task, label, *(counted.get(name, name) for name in schema.features)]))
    widths = dict(schema.list_widths)
    if strays := sorted({*schema.categorical, *widths} - set(names)):
        raise ValueError(
            f"categorical= or list_widths= names {listed(strays)}, which features= lacks. Correct it."
        )
    readers = [(stage, source.reader(names, task, schema.categorical)) for stage, source in opened]
    total = sum(source.rows for _, source in opened)

    def chunks(what: str) -> Iterator[tuple[int, int, tables.Table]]:
        every = (
            (number, stage, chunk)
            for number, (stage, reader) in enumerate(readers)
            for chunk in reader()
            if len(chunk)
        )
        return tracked(every, what, total, lambda entry: len(entry[2]))

    columns = {name: Column(name, name in schema.categorical, widths.get(name)) for name in names}
    counts: Counter[tuple[Any, int]] = Counter()
    for _, stage, chunk in chunks("Reading the table"):
        for column in columns.values():
            column.observe(chunk)
        ids, sizes = pc.value_counts(_task_ids(chunk, columns[task])).flatten()
        counts.update(
            {(one, stage): size for one, size in zip(ids.to_pylist(), sizes.to_pylist(), strict=True)}
        )
    if not counts:
        raise ValueError(f"{opened[0][1].header.source} has no rows.")
    if columns[label].kind == "text" or columns[label].is_list:
        raise ValueError(
            f"The label {label!r} must be one number a row. Convert it, or name another with label=."
        )

    tasks = sorted({one for one, _ in counts})
    sizes = np.array([counts[one, stage] for one in tasks for stage in range(len(stages))])
    groups, parts = _groups(schema, columns, counted)
    facts: dict[str, Any] = {
        "task": task,
        "label": label,
        "preset": schema.preset,
        "tasks": tasks,
        "groups": groups,
    }
    facts["label dtypes"] = dtypes("The label", [columns[label]])
    facts["words"] = {
        c.name: sorted(c.words) for c in columns.values() if c.kind == "text" and c.name in schema.features
    }

    record = record_type(facts)
    records = allocate("records", (total, record.itemsize), np.uint8)
    starts = allocate("starts", [len(sizes) + 1], np.int64)
    starts[:] = np.append(0, np.cumsum(sizes))
    free, known = starts[:-1].copy(), pa.array(tasks)
    checksums: Counter[int] = Counter()
    for number, stage, chunk in chunks("Sorting it by task"):
        block = np.zeros(len(chunk), record)
        block["label"] = columns[label].numbers(chunk)[:, 0]
        for group, span, read in parts:
            block[group][:, span] = read(chunk).reshape(len(chunk), -1)
        bins = pc.index_in(_task_ids(chunk, columns[task]), known).to_numpy() * len(stages) + stage
        records[_places(bins, free)] = block.view(np.uint8).reshape(len(chunk), -1)
        checksums[number] = zlib.crc32(
            block.tobytes(), zlib.crc32((bins // len(stages)).tobytes(), checksums[number])
        )
    facts["tables"] = [(opened[number][1].header.source, checksum) for number, checksum in checksums.items()]

    positive = records.view(record)[:, 0]["label"] > 0
    allocate("positives", [len(sizes)], np.int64)[:] = np.diff(np.append(0, np.cumsum(positive))[starts])
    keys = (
        np.repeat(np.arange(0, 2 * len(sizes), 2, dtype=np.min_scalar_type(2 * len(sizes))), sizes)
        + ~positive
    )
    allocate("by_label", [total], np.min_scalar_type(total))[:] = np.argsort(keys, kind="stable")
    return facts


def _task_ids(chunk: tables.Table, column: Column) -> Any:
    ids = chunk.columns[column.name]
    if column.is_list or column.fractional:
        raise ValueError(
            f"The task {column.name!r} must be an id: a whole number or text. Name another with task=."
        )
    return ids.cast(pa.string() if column.kind == "text" or pa.types.is_uint64(ids.type) else pa.int64())


def _places(bins: Array, free: Array) -> Array:
    """The next free record of each row's bin, in the rows' order. Moves `free` on."""
    order = np.argsort(bins, kind="stable")
    used, first, sizes = np.unique(bins[order], return_index=True, return_counts=True)
    places = np.empty(len(bins), np.int64)
    places[order] = np.repeat(free[used] - first, sizes) + np.arange(len(bins))
    free[used] += sizes
    return places


def _groups(
    schema: Schema, columns: dict[str, Column], counted: dict[str, str]
) -> tuple[list[dict[str, Any]], list[tuple[str, slice, Callable[[tables.Table], Array]]]]:
    """Each group's description, and for each of its columns where it goes and how it is read."""
    groups, parts = [], []
    for number, (name, members) in enumerate(schema.groups):
        slots: list[tuple[Column, Callable[[tables.Table], Array]]] = []
        for member in members:
            column = columns[counted.get(member, member)]
            if member not in counted:
                slots.append((column, column.numbers))
            if member in counted or (column.ragged and member + LENGTH not in schema.features):
                slots.append((Column(column.name + LENGTH, high=column.size), column.lengths))
        described, start = [], 0
        for column, read in slots:
            parts.append((f"group{number}", span := slice(start, start + column.size), read))
            described.append([column.name, column.kind, span.start, span.stop, *column.bounds])
            start = span.stop
        stored, delivered = dtypes(f"features {name!r}", [column for column, _ in slots])
        groups.append(
            {"name": name, "stored": stored, "delivered": delivered, "width": start, "columns": described}
        )
    return groups, parts


class _Source:
    """A Parquet file is streamed; anything else is read whole, once."""

    def __init__(self, source: Any, schema: Schema) -> None:
        self.path = source if isinstance(source, Path) else None
        suffix = self.path.suffix.lower() if self.path else ""
        self.frame: Any = None
        if self.path and suffix in tables.PARQUET_SUFFIXES:
            self.header, self.rows = tables.parquet_header(self.path)
        elif self.path and suffix not in pickles.SUFFIXES:
            self.header = tables.read_table(self.path, [schema.task or "aid"])
            self.rows = len(self.header)
        else:
            self.frame = pickles.read_pickle(self.path) if self.path else source
            if not hasattr(self.frame, "columns"):
                raise ValueError(
                    f"{self.path} holds a {type(self.frame).__name__}. Give a pickled DataFrame."
                )
            if any(self.frame.index.names):
                self.frame = self.frame.reset_index(
                    drop=set(self.frame.index.names) <= set(self.frame.columns)
                )
            names = list(map(str, self.frame.columns))
            self.header = tables.Table(
                str(self.path or "the DataFrame"), pa.table([pa.nulls(0)] * len(names), names=names)
            )
            self.rows = len(self.frame)

    def reader(
        self, names: list[str], task: str, categorical: Sequence[str]
    ) -> Callable[[], Iterator[tables.Table]]:
        """A function that gives the chunks of these columns, typed, under these names."""
        table = self.header
        if absent := [name for name in names if table.find(name) is None]:
            raise ValueError(
                f"{table.source} lacks the columns {listed(absent, 30)}; it has {listed(table.names, 100)}."
            )
        own = [table.require(name, "features") for name in names]
        if self.frame is not None:
            table = tables.Table.of_frame(
                self.frame.iloc[:, [table.names.index(name) for name in own]], table.source
            )
            self.frame = None
        elif table.dialect:
            typed = [
                table.columns[found] if name in categorical else cells.typed(table, found, name == task)
                for name, found in zip(names, own, strict=True)
            ]
            table = self.header = replace(table, columns=pa.table(typed, names=own))
        elif self.path:
            return partial(_renamed, partial(tables.parquet_chunks, self.path, own, _CHUNK_ROWS), names)
        return partial(_renamed, partial(table.chunks, _CHUNK_ROWS), names)


def _renamed(chunks: Callable[[], Iterator[tables.Table]], names: list[str]) -> Iterator[tables.Table]:
    return (replace(chunk, columns=chunk.columns.rename_columns(names)) for chunk in chunks())
