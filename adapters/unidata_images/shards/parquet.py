"""Parquet files that hold the images themselves, as Hugging Face publishes them."""

import io
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from unidata.plugin import Array, Cache, DataError, Indices, Inferences, Location, files, quoted, text
from unidata_images.reading.contents import Contents, Fetcher
from unidata_images.shards import features, pages
from unidata_images.shards.groups import Groups
from unidata_images.shards.index import Index, Part, Scan

IMAGE_COLUMN = "image column"
ONLY_PATHS = "images being only paths"
"""The keys of two facts. With the second, the image column holds those paths."""

_MARK = b"PAR1"
_TAIL_BYTES = 8  # the footer's length, and the mark
_MOST_BYTES_IN_A_CELL = 1024  # on average; a wider column, such as an embedding, is read only on request
_MOST_CHUNK_BYTES = 1 << 28  # a larger row group is streamed
_ROWS_AT_A_TIME = 128


def holds_images(file: Location, given_column: str | None) -> bool:
    """Whether a Parquet file has images in it, as opposed to their paths in a column of text."""
    try:
        schema = _footer(file).schema.to_arrow_schema()
    except DataError:  # it is then opened as a table, which says what is wrong
        return False
    found = features.image_columns(schema, features.features_in(schema))
    if given_column in schema.names:
        return given_column in found or features.is_bytes(schema.field(given_column).type)
    return bool(found)


class ParquetContents(Contents):
    """The images of some Parquet files. `wanted` names the further columns that must be read, however wide."""

    names: Index

    def __init__(
        self, shards: Sequence[Location], column: str | None, wanted: Collection[str], cache: Cache | None
    ) -> None:
        wanted = sorted(map(text.folded, wanted))
        self.names = Index(
            shards, partial(_scanner, shards, column, wanted), cache, ("Parquet", column, wanted)
        )
        self.are_remote_shards = bool(self.names.requests_at_once)

    def shards(self) -> Indices:
        """Each row group goes by its first image."""
        return np.asarray(np.arange(len(self.names)) - self.names.places[:, 1])

    def fetcher(self, cache: Cache | None) -> Fetcher:
        reader = _Reader(self.names, cache)
        return Fetcher(reader.read, reader.groups.kept if self.are_remote_shards else None)


class _Reader:
    """Arrow gives only whole row groups. So the first read of one notes where its images lie, for later reads."""

    def __init__(self, index: Index, cache: Cache | None) -> None:
        self._index = index
        self._column = index.facts[IMAGE_COLUMN]
        self._footers: dict[int, pq.FileMetaData] = {}
        self._spans = np.zeros((len(index), len(pages.Span._fields)), np.int64)
        self._surveyed: set[int] = set()
        self.groups = Groups(index, self._unpacked, cache)

    def read(self, image: int) -> bytes:
        group = image - int(self._index.places[image, 1])
        if (content := self.groups.find(image, group)) is not None:
            return content
        if group not in self._surveyed:
            with self.groups.lock(group):
                if group not in self._surveyed and (images := self._survey(group)):
                    return images[image]
            return self.read(image)
        span = pages.Span(*self._spans[image].tolist())
        if not span.length:
            return self.groups.read(image, group)
        return span.image_in(files.read_bytes(self._unchanged_shard(image), span.start, span.stop))

    def _survey(self, group: int) -> dict[int, bytes]:
        """Note the spans of a row group, if it can have any, and give its images. Remote ones go into the cache."""
        chunk = self._chunk(group)
        images = {}
        if chunk.compression in pages.CODECS and chunk.total_compressed_size <= _MOST_CHUNK_BYTES:
            start = _start_of(chunk)
            stored = files.read_bytes(
                self._unchanged_shard(group), start, start + chunk.total_compressed_size
            )
            images = dict(self._images(group, _Chunk(stored, start)))
            for image, span in zip(
                images, pages.spans_of(images.values(), stored, start, chunk.compression), strict=True
            ):
                self._spans[image] = span or 0
            if self._index.requests_at_once:
                self.groups.keep(images)
        self._surveyed.add(group)
        return images

    def _unpacked(self, group: int) -> Iterator[tuple[int, bytes]]:
        with files.open_binary(self._unchanged_shard(group), sparing=True) as file:
            yield from self._images(group, file)

    def _images(self, group: int, file: object) -> Iterator[tuple[int, bytes]]:
        table = pq.ParquetFile(file, metadata=self._footer_of(group), pre_buffer=False)
        row_group = int(self._index.places[group, 0])
        columns = [self._chunk(group).path_in_schema]
        image = group
        for batch in table.iter_batches(_ROWS_AT_A_TIME, [row_group], columns, use_threads=False):
            column = batch.column(0)
            contents = column.flatten()[0] if pa.types.is_struct(column.type) else column
            for content in contents.to_pylist():
                yield image, content or b""
                image += 1

    def _chunk(self, group: int) -> pq.ColumnChunkMetaData:
        row_group = self._footer_of(group).row_group(int(self._index.places[group, 0]))
        return next(chunk for chunk in _chunks(row_group) if _is_of_bytes(chunk, self._column))

    def _footer_of(self, image: int) -> pq.FileMetaData:
        number = int(self._index.shard_of(image))
        if number not in self._footers:
            self._footers[number] = _footer(self._unchanged_shard(image))
        return self._footers[number]

    def _unchanged_shard(self, image: int) -> Location:
        return self._index.unchanged_shard(int(self._index.shard_of(image)))


class _Chunk(io.BytesIO):
    """A piece of a file, under the positions that it has there."""

    def __init__(self, content: bytes, start: int) -> None:
        super().__init__(content)
        self._start = start

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._start + super().seek(
            max(offset - self._start, 0) if whence == io.SEEK_SET else offset, whence
        )

    def tell(self) -> int:
        return self._start + super().tell()


def _chunks(row_group: pq.RowGroupMetaData) -> Iterator[pq.ColumnChunkMetaData]:
    return map(row_group.column, range(row_group.num_columns))


def _is_of_bytes(chunk: pq.ColumnChunkMetaData, column: str) -> bool:
    return chunk.path_in_schema in (column, f"{column}.bytes")


def _start_of(chunk: pq.ColumnChunkMetaData) -> int:
    return int(chunk.dictionary_page_offset or chunk.data_page_offset)


def _footer(file: Location) -> pq.FileMetaData:
    """Arrow would fetch 64 KB for it, however small it is."""
    size = files.size(file)
    with _blaming(file):
        tail = files.read_bytes(file, max(size - _TAIL_BYTES, 0), size)
        length = int.from_bytes(tail[:4], "little") + _TAIL_BYTES
        if not tail.endswith(_MARK) or length > size:
            raise pa.ArrowInvalid("its end is missing")
        return pq.read_metadata(pa.BufferReader(_MARK + files.read_bytes(file, size - length, size)))


@contextmanager
def _blaming(file: Location) -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{file} cannot be read as Parquet ({quoted(error)}). Download it again.") from None


# Indexing


def _scanner(shards: Sequence[Location], column: str | None, wanted: Collection[str]) -> Scan:
    return lambda number: _part(shards[number], column, wanted)


def _part(shard: Location, given_column: str | None, wanted: Collection[str]) -> Part:
    footer = _footer(shard)
    schema = footer.schema.to_arrow_schema()
    described = features.features_in(schema)
    column = features.image_column(shard, schema, described, given_column)
    row_groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    chunks = [chunk for row_group in row_groups for chunk in _chunks(row_group)]

    others = [name for name in schema.names if name != column]
    images = features.image_columns(schema, described)
    narrow = [name for name in others if name not in images and not _is_wide(name, chunks, footer.num_rows)]
    read = [name for name in others if name in narrow or text.folded(name) in wanted]
    has_paths = features.is_struct_with(schema.field(column).type, "path")
    with _blaming(shard), files.open_binary(shard, sparing=True) as file:
        table = _read(
            pq.ParquetFile(file, metadata=footer, pre_buffer=False),
            [f"{column}.path", *read] if has_paths else read,
        )
    paths = table[column].flatten()[0].to_pylist() if has_paths else [None] * footer.num_rows

    inferences = Inferences({"layout": "Parquet", "image column": column})
    inferences.leave_out("wide columns", [f"{shard.name}: {name}" for name in others if name not in read])
    facts = {IMAGE_COLUMN: column, **features.class_names(described)}
    columns = table.select(read)
    if footer.num_rows:
        of_bytes = [chunk for chunk in chunks if _is_of_bytes(chunk, column)]
        facts[ONLY_PATHS] = has_paths and all(map(_is_empty, of_bytes))
        if facts[ONLY_PATHS]:
            columns = pa.table([pa.array(paths, pa.string()), *columns.columns], names=[column, *read])
    names = [f"{row}/{os.path.basename(path)}" if path else str(row) for row, path in enumerate(paths)]
    return Part(names, _places([row_group.num_rows for row_group in row_groups]), columns, facts, inferences)


def _read(file: pq.ParquetFile, columns: list[str]) -> pa.Table:
    """Row group by row group, as their small columns lie side by side and come in one request."""
    if not file.num_row_groups:
        return file.read(columns, use_threads=False)
    return pa.concat_tables(
        file.read_row_group(number, columns, use_threads=False) for number in range(file.num_row_groups)
    )


def _is_wide(name: str, chunks: Sequence[pq.ColumnChunkMetaData], rows: int) -> bool:
    own = (chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(f"{name}."))
    return bool(sum(chunk.total_uncompressed_size for chunk in own) > _MOST_BYTES_IN_A_CELL * max(rows, 1))


def _is_empty(chunk: pq.ColumnChunkMetaData) -> bool:
    statistics = chunk.statistics
    return statistics is not None and statistics.has_null_count and statistics.null_count == chunk.num_values


def _places(row_counts: Sequence[int]) -> Array:
    counts = np.array(row_counts, np.int64)
    rows = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
    return np.stack([np.arange(len(counts)).repeat(counts), rows], axis=1)
