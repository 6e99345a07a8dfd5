"""WebDataset: tars in which the files that share a name up to its first dot are one sample."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa

from unidata.plugin import (
    Blocks,
    Cache,
    DataError,
    Indices,
    Inferences,
    Location,
    Reading,
    ambiguity,
    decompressed,
    files,
    listed,
    machines,
    quoted,
    table_files,
    tars,
)
from unidata_images.reading.contents import Contents, Fetcher, is_image_name
from unidata_images.shards.groups import Groups
from unidata_images.shards.index import Index, Part, Scan, as_text

FOLDER_COLUMN = "folder"
HAS_FOLDERS = "has folders"
HAS_UNREAD_LABELS = "has unread labels"
"""The keys of two facts. With the first, the column "folder" is ours, and has the whole path of each image's."""

_TEXT_SUFFIXES = (".cls", ".cls2", ".class", ".label", ".id", ".index", ".txt", ".text", ".json")
_UNREAD_LABEL = re.compile(r"\.(cls|class|label|target)s?\.[^/]+$", re.IGNORECASE)
_COUNTED = re.compile(r"[^.]*\.\d+\.[^.]+")
_MOST_TEXT_BYTES = 1 << 20
_MEMBERS_IN_A_GLANCE = 200
_PIECE_BYTES = 1 << 25  # the local order moves pieces of this size, so that a lane holds many classes


class TarContents(Contents):
    """The images of some tars. `image_field` chooses among several in a sample, as "left.png" does."""

    names: Index

    def __init__(self, shards: Sequence[Location], image_field: str | None, cache: Cache | None) -> None:
        self.names = Index(shards, partial(_scanner, shards, image_field, cache), cache, ("tar", image_field))
        self.are_remote_shards = bool(self.names.requests_at_once)

    def shards(self) -> Indices:
        index = self.names
        numbers = index.shard_of(np.arange(len(index)))
        is_plain = np.array([not table_files.is_compressed(shard) for shard in index.shards])
        pieces = np.where(is_plain[numbers], index.places[:, 0] // _PIECE_BYTES, 0)
        return np.asarray(numbers * (pieces.max() + 1) + pieces)

    def fetcher(self, cache: Cache | None) -> Fetcher:
        index = self.names
        is_compressed = list(map(table_files.is_compressed, index.shards))
        blocks = Blocks(cache, index.shards) if self.are_remote_shards and not all(is_compressed) else None
        groups = Groups(index, self._unpacked, cache) if any(is_compressed) else None

        def read(image: int) -> bytes:
            number = int(index.shard_of(image))
            if groups and is_compressed[number]:
                return groups.read(image, number)
            shard = index.unchanged_shard(number)
            fetch = partial(blocks.read, number) if blocks else partial(files.read_bytes, shard)
            offset, size = index.places[image].tolist()
            return tars.content_of(fetch, offset, size, shard.name)

        if groups:
            return Fetcher(read, groups.kept)
        return Fetcher(read, blocks.records if blocks else None)

    def _unpacked(self, number: int) -> Iterator[tuple[int, bytes]]:
        index = self.names
        first, stop = index.starts[number : number + 2].tolist()
        places = index.places[first:stop]
        shard = index.unchanged_shard(number)
        with _content(shard) as file:
            fetch = _Onwards(file)
            for row in np.argsort(places[:, 0], kind="stable").tolist():
                offset, size = places[row].tolist()
                yield first + row, tars.content_of(fetch, offset, size, shard.name)


class _Onwards:
    """Ranges of a stream in rising order. A link asks for the last one again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._last = (-1, b"")

    def __call__(self, start: int, stop: int) -> bytes:
        if start != self._last[0]:
            self._file.seek(start)
            self._last = (start, self._file.read(stop - start))
        return self._last[1]


@contextmanager
def _content(shard: Location, sparing: bool = False) -> Iterator[IO[bytes]]:
    with files.open_binary(shard, sparing) as file, decompressed(file, shard.suffix, shard) as content:
        yield content


def has_samples(tar: Location) -> bool:
    """Whether the first files of a tar show it to be a shard, and not a packed folder."""
    with _content(tar, sparing=True) as file, closing(tars.members(file, str(tar))) as members:
        names = [member.name.lower() for member in islice(members, _MEMBERS_IN_A_GLANCE)]
    names = [name for name in names if not files.is_litter(name)]
    is_flat = not any("/" in name for name in names)
    suffixes = _TEXT_SUFFIXES if is_flat else (".cls", ".json")
    image_keys = {_key_of(name) for name in names if is_image_name(name)}
    text_keys = {_key_of(name) for name in names if name.endswith(suffixes)}
    has_classes = any(name.endswith(".cls") for name in names)
    return has_classes or 4 * len(image_keys & text_keys) > len(image_keys)


# Indexing


def _scanner(shards: Sequence[Location], image_field: str | None, cache: Cache | None) -> Scan:
    """One machine needs all the bytes anyway, and keeps them. Each of several fetches just the headers."""
    is_remote = bool(files.requests_at_once(shards[0].parent))
    blocks = Blocks(cache, shards) if is_remote and machines() == 1 else None

    def scan(number: int) -> Part:
        shard = shards[number]
        is_plain = not table_files.is_compressed(shard)
        content = blocks.open(number) if blocks and is_plain else _content(shard, sparing=is_plain)
        with content as file:
            return _part(shard, file, image_field)

    return scan


def _part(shard: Location, file: IO[bytes], image_field: str | None) -> Part:
    images: list[tars.Member] = []
    text_at: dict[int, bytes] = {}
    texts: dict[str, bytes] = {}
    others: list[str] = []
    for member in tars.members(file, str(shard)):
        name = member.name
        if files.is_litter(name):
            continue
        if is_image_name(name):
            images.append(member)
        elif name.lower().endswith(_TEXT_SUFFIXES) and member.size <= _MOST_TEXT_BYTES:
            if member.offset not in text_at:  # or it is a link
                text_at[member.offset] = file.read(member.size)
            if texts.setdefault(name, text_at[member.offset]) != text_at[member.offset]:
                raise _twice(shard, name)
        else:
            others.append(name)

    key_of = _stem_of if _go_by_stems(images, texts) else _key_of
    inferences = Inferences({"layout": "WebDataset"})
    image_of = _image_of_each_key(shard, images, key_of, image_field, inferences)
    cells = _cells(shard, texts, key_of, image_of, others)
    inferences.leave_out("files that are no images", [f"{shard.name}/{name}" for name in others])

    columns = {name: _column([by_key.get(key) for key in image_of]) for name, by_key in cells.items()}
    names = [member.name for member in image_of.values()]
    facts = {}
    if "cls" not in columns and FOLDER_COLUMN not in columns and any("/" in name for name in names):
        columns[FOLDER_COLUMN] = pa.array([name.rpartition("/")[0] for name in names])
        facts[HAS_FOLDERS] = True
    if any(_UNREAD_LABEL.search(name) for name in others):
        facts[HAS_UNREAD_LABELS] = True
    places = np.array([(member.offset, member.size) for member in image_of.values()], np.int64).reshape(-1, 2)
    return Part(names, places, pa.table(columns), facts, inferences)


def _key_of(name: str) -> str:
    folder, slash, own = name.rpartition("/")
    return folder + slash + own.partition(".")[0]


def _stem_of(name: str) -> str:
    return name.rpartition(".")[0]


def _go_by_stems(images: Sequence[tars.Member], texts: Collection[str]) -> bool:
    """Names such as `cat.1.jpg` and `cat.1.cls` break the convention, but leave no doubt."""
    if not texts:
        return all(_COUNTED.fullmatch(image.name.rpartition("/")[2]) for image in images)
    return {_stem_of(image.name) for image in images} == set(map(_stem_of, texts))


def _image_of_each_key(
    shard: Location,
    images: Sequence[tars.Member],
    key_of: Callable[[str], str],
    image_field: str | None,
    inferences: Inferences,
) -> dict[str, tars.Member]:
    image_of: dict[str, tars.Member] = {}
    unchosen = []
    for image in images:
        key = key_of(image.name)
        field = image.name[len(key) + 1 :]
        if image_field not in (None, field):
            unchosen.append(image.name)
            continue
        other = image_of.setdefault(key, image)
        if other is not image:
            if other.name == image.name:
                raise _twice(shard, image.name)
            fields = (other.name[len(key) + 1 :], field)
            readings = [Reading(f"the image {key}.{one}", {"path_column": one}) for one in fields]
            raise ambiguity(f"{shard}: the sample {quoted(key)}", readings)
    if lacking := [name for name in unchosen if key_of(name) not in image_of]:
        raise DataError(
            f"{shard} has {listed(lacking)}, but no {quoted(image_field)} in those samples. Check path_column=."
        )
    inferences.leave_out("images not in path_column=", [f"{shard.name}/{name}" for name in unchosen])
    return image_of


def _twice(shard: Location, name: str) -> DataError:
    return DataError(
        f"{shard} holds {quoted(name)} twice. Write it again, with a key of its own for each sample."
    )


def _cells(
    shard: Location,
    texts: Mapping[str, bytes],
    key_of: Callable[[str], str],
    keys: Collection[str],
    others: list[str],
) -> dict[str, dict[str, object]]:
    """For each column, its value by key. A text that belongs to no sample is added to `others`."""
    cells: defaultdict[str, dict[str, object]] = defaultdict(dict)
    strays = []
    for name, content in texts.items():
        key = key_of(name)
        if key not in keys:
            strays.append(name)
            continue
        field = name[len(key) + 1 :].lower()
        try:
            text = content.decode("utf-8-sig").strip()
            value = json.loads(text) if field.endswith("json") else text or None
        except (ValueError, RecursionError) as error:
            raise DataError(f"{shard}/{name} cannot be read ({quoted(error)}). Write it again.") from None
        if not isinstance(value, dict):
            cells[field][key] = value
            continue
        for column, cell in _flattened(value, "" if field == "json" else f"{field}."):
            is_taken = f".{column}" in _TEXT_SUFFIXES and f"{key}.{column}" in texts
            cells[f"{field}.{column}" if is_taken else column][key] = cell
    if labelled := [name for name in strays if name[len(key_of(name)) + 1 :].lower() in ("cls", *cells)]:
        raise DataError(
            f"{shard} has {listed(labelled)}, but no image of those samples in a format that is read."
        )
    others += strays
    return cells


def _flattened(fields: Mapping[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _column(values: Sequence[object]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return as_text(values)
