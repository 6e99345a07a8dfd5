"""The index of a set of shards: each image's name and place, and the columns that come with it.

It is made shard by shard, and each shard's part is cached by that shard's version. The whole is then one store
of flat arrays, which a later opening only maps.
"""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import (
    Allocate,
    Array,
    Cache,
    DataError,
    Indices,
    Inferences,
    JsonObject,
    Location,
    Paths,
    Records,
    Store,
    files,
    quoted,
    tars,
    thread_map,
    tracked,
)


class Part(NamedTuple):
    """What one shard holds. Each of the first four has a row for each image."""

    names: Sequence[str] | pa.Array
    """Within the shard."""
    places: Array
    """`[images, 2]`: in a tar the offset and the size, and in a table the row group and the row in that."""
    columns: pa.Table
    facts: JsonObject
    """What must be the same in all shards that have it, such as the class names of a column."""
    inferences: Inferences


Scan = Callable[[int], Part]
"""Reads the shard with this number."""


class Index(Paths):
    """The images of `shards`, each called by its shard's path and its own name there.

    Args:
        scanner: `scanner()` gives the `Scan`. It must pickle.
        key: whatever else the scan depends on.
    """

    def __init__(
        self, shards: Sequence[Location], scanner: Callable[[], Scan], cache: Cache | None, key: object
    ) -> None:
        self.shards = shards
        self._shard_paths = Paths.of([os.fspath(shard) for shard in shards])
        self.root = self._shard_paths.root
        files.look_up(shards)
        self._shard_stamps = np.array([files.stamp(shard) for shard in shards])
        self._store = Store(
            partial(_build, self._shard_paths, scanner, cache, key), cache, "index", shards, key
        )

    @property
    def places(self) -> Array:
        """As in `Part`."""
        return self._store.arrays["places"]

    @property
    def starts(self) -> Indices:
        """The first image of each shard, and the number of all."""
        return self._store.arrays["starts"]

    @property
    def columns(self) -> pa.Table:
        return pa.ipc.open_stream(pa.py_buffer(self._store.arrays["columns"])).read_all()

    @property
    def facts(self) -> JsonObject:
        return dict(self._store.facts["facts"])

    @property
    def inferences(self) -> Inferences:
        return Inferences.from_json(self._store.facts["inferences"])

    def shard_of(self, indices: Indices | int) -> Indices:
        """The number of each image's shard."""
        return np.asarray(self.starts.searchsorted(indices, "right") - 1)

    def unchanged_shard(self, number: int) -> Location:
        """A shard, which must still be the one that was indexed."""
        shard = self.shards[number]
        if files.stamp(shard) != self._shard_stamps[number]:
            raise tars.changed(str(shard))
        return shard

    def packed(self) -> tuple[Array, Array]:
        arrays = self._store.arrays
        return arrays["names"], arrays["borders"]

    def stamps(self, indices: Indices) -> Array:
        return np.asarray(self._shard_stamps[self.shard_of(indices)])

    def sizes(self, indices: Indices) -> Array:
        """Those of the images' shards."""
        return self._shard_paths.sizes(np.arange(len(self.shards)))[self.shard_of(indices)]

    @property
    def requests_at_once(self) -> int:
        return files.requests_at_once(self.shards[0].parent)


def _build(
    shards: Paths, scanner: Callable[[], Scan], cache: Cache | None, key: object, allocate: Allocate
) -> JsonObject:
    parts = list(_parts(shards, scanner(), cache, key))
    counts = [len(part.places) for part in parts]
    if not sum(counts):
        raise DataError(f"The shards in {shards.root} hold no images. Check the source.")
    starts = allocate("starts", [len(parts) + 1], np.int64)
    starts[1:] = np.cumsum(counts)
    np.concatenate([part.places for part in parts], out=allocate("places", [sum(counts), 2], np.int64))
    _write_names(shards, parts, allocate)
    _write_columns(joined_columns([part.columns for part in parts], counts), allocate)

    facts: JsonObject = {}
    for number, part in enumerate(parts):
        for what, value in part.facts.items():
            if facts.setdefault(what, value) != value:
                raise DataError(
                    f"{shards[number]} differs from the shards before it in the {what}: {quoted(value)}, and "
                    f"{quoted(facts[what])}. Open each set by itself, and join them with unidata.concat."
                )
    return {"facts": facts, "inferences": Inferences.merged(part.inferences for part in parts).to_json()}


def _parts(shards: Paths, scan: Scan, cache: Cache | None, key: object) -> Iterator[Part]:
    records = Records(cache, "shards", key, shards, np.uint8)

    def part_of(number: int) -> Part:
        (record,) = records.fetch(np.array([number]), shards.stamps, lambda number: _as_record(scan(number)))
        return _from_record(record)

    threads = files.requests_at_once(files.parent(shards[0]))
    return tracked(
        thread_map(part_of, range(len(shards)), threads or None), "Indexing the shards", len(shards)
    )


def _as_record(part: Part) -> Array:
    own = [pa.array(part.names, pa.large_string()), *map(pa.array, part.places.T)]
    notes = json.dumps([part.facts, part.inferences.to_json()])
    table = pa.table(
        [*own, *part.columns.columns], names=["", "", "", *part.columns.column_names], metadata={"": notes}
    )
    return np.frombuffer(_serialized(table), np.uint8)


def _from_record(record: Array) -> Part:
    table = pa.ipc.open_stream(pa.py_buffer(record)).read_all()
    facts, inferences = json.loads(table.schema.metadata[b""])
    names, first, second, *columns = table.columns
    places = np.stack([first.to_numpy(), second.to_numpy()], axis=1)
    own_columns = pa.table(columns, names=table.column_names[3:])
    return Part(names.combine_chunks(), places, own_columns, facts, Inferences.from_json(inferences))


def _serialized(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _write_names(shards: Paths, parts: Sequence[Part], allocate: Allocate) -> None:
    """In the form of `Paths`: with a NUL before, between and after them."""
    names = shards.relative(np.arange(len(shards)))
    unsigned = [name.partition("?")[0] for name in names]  # a web address gets a new signature now and then
    prefixes = [f"{name}/" for name in (unsigned if len(set(unsigned)) == len(names) else names)]
    lengths = [
        pc.binary_length(part.names).to_numpy() + len(prefix.encode()) + 1
        for part, prefix in zip(parts, prefixes, strict=True)
    ]
    borders = allocate("borders", [sum(map(len, lengths)) + 1], np.int64)
    np.cumsum(np.concatenate(lengths), out=borders[1:])
    text = allocate("names", [int(borders[-1]) + 1], np.uint8)
    start = 0
    for part, prefix in zip(parts, prefixes, strict=True):
        own = f"\0{prefix}".join(["", *pa.array(part.names).to_pylist()]).encode()
        text[start : start + len(own)] = np.frombuffer(own, np.uint8)
        start += len(own)


def _write_columns(table: pa.Table, allocate: Allocate) -> None:
    content = np.frombuffer(_serialized(table), np.uint8)
    allocate("columns", content.shape, np.uint8)[:] = content


def joined_columns(tables: Sequence[pa.Table], counts: Sequence[int]) -> pa.Table:
    """End to end. A column is empty where a shard lacks it, and is text if the shards differ in its type."""
    joined = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        pieces = [
            table.select([name]) if name in table.column_names else pa.table({name: pa.nulls(count)})
            for table, count in zip(tables, counts, strict=True)
        ]
        try:
            joined[name] = pa.concat_tables(pieces, promote_options="permissive")[name]
        except pa.ArrowException:
            joined[name] = pa.chunked_array([as_text(piece[name].to_pylist()) for piece in pieces])
    return pa.table(joined)


def as_text(values: Sequence[object]) -> pa.Array:
    """A column for values of several types."""
    return pa.array(
        [value if isinstance(value, str | None) else json.dumps(value, default=str) for value in values],
        pa.string(),
    )
