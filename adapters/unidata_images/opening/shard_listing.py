"""From shards, or Hugging Face datasets, to their `Listing`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from unidata.plugin import (
    Array,
    Cache,
    DataError,
    Inferences,
    JsonObject,
    Reading,
    TableOptions,
    ambiguity,
    files,
    listed,
    quoted,
    split_named,
    tables,
    tars,
)
from unidata_images.opening import columns
from unidata_images.opening.annotations import Annotations
from unidata_images.opening.listing import Listing, split_numbers
from unidata_images.opening.options import COLUMN_OPTIONS, OpeningOptions
from unidata_images.opening.shard_sets import SHARD_COLUMN, Shards
from unidata_images.reading.contents import Contents
from unidata_images.shards import hugging_face, parquet, webdataset
from unidata_images.shards.features import CLASS_NAMES_OF
from unidata_images.shards.index import Index, joined_columns

_SPLIT_COLUMN = "split"
_USUAL_LABEL_COLUMNS = ("cls", "label", "labels", "fine_label")


class _Found(NamedTuple):
    """Images, and what came with them."""

    contents: Contents
    source: str
    columns: pa.Table
    facts: JsonObject
    splits: Array | None
    inferences: Inferences


def list_shards(
    shards: Shards, splits: Sequence[str] | None, options: OpeningOptions, cache: Cache | None
) -> Listing:
    """`splits` has that of each shard, if they have any."""
    contents: webdataset.TarContents | parquet.ParquetContents
    are_tars = tars.is_tar(shards.paths[0].name)
    if are_tars:
        contents = webdataset.TarContents(shards.paths, options.path_column, cache)
    else:
        contents = parquet.ParquetContents(shards.paths, options.path_column, _named_columns(options), cache)
    index = contents.names
    table = index.columns
    if are_tars:
        table = _of_tars(index, table, options)
    inferences = Inferences.merged(
        [index.inferences, shards.inferences, Inferences({"shards": len(shards.paths)})]
    )
    of_images = None if splits is None else split_numbers(splits).repeat(np.diff(index.starts))
    listing = _listing(_Found(contents, str(index.root), table, index.facts, of_images, inferences), options)
    if index.facts.get(parquet.ONLY_PATHS):
        listing = _of_paths(listing, index)
    used_options = listing.used_options | ({"exclude"} if shards.exclusions else set())
    return replace(listing, used_options=used_options, exclusions=shards.exclusions)


def list_datasets(parts: Mapping[str, hugging_face.Dataset], options: OpeningOptions) -> Listing:
    """The keys are the splits, or one empty text."""
    counts = [len(part) for part in parts.values()]
    if not sum(counts):
        raise DataError("The dataset has no rows.")
    contents = hugging_face.DatasetContents(parts, options.path_column)
    own_columns = [hugging_face.other_columns(part) or pa.table({}) for part in parts.values()]
    found = _Found(
        contents,
        "the dataset",
        joined_columns(own_columns, counts),
        hugging_face.class_names(list(parts.values())),
        splits=None if "" in parts else split_numbers(parts).repeat(counts),
        inferences=Inferences({"layout": "Hugging Face dataset", "image column": contents.column}),
    )
    return replace(_listing(found, options), has_folder=False)


def _named_columns(options: OpeningOptions) -> list[str]:
    names = [*options.label_names, *(options.targets or ()), *(options.fields or ())]
    return [*names, *filter(None, (options.split_column, options.group_column))]


def _of_tars(index: Index, table: pa.Table, options: OpeningOptions) -> pa.Table:
    """The columns, with what the places of the images may say."""
    if (
        index.facts.get(webdataset.HAS_UNREAD_LABELS)
        and options.label_column is None
        and "cls" not in table.column_names
    ):
        raise DataError(
            f"The labels in {index.root} are in a format that is not read, such as .npy or .pyd. Write them as .cls "
            "or .json, give them with labels=, or pass label_column=[].",
            [{"label_column": []}],
        )
    has_only_images = not table.column_names
    if index.facts.get(webdataset.HAS_FOLDERS):
        has_only_images = len(table.column_names) == 1
        table = _with_class_folders(table)
    return _with_places_as_columns(index, table, options) if has_only_images else table


def _with_class_folders(table: pa.Table) -> pa.Table:
    """As in a folder, the class is the first level that differs and is no split, which gets a column of its own."""
    name = webdataset.FOLDER_COLUMN
    paths, path_of_image = tables.Table("", table).distinct(name)
    levels = [str(path or "").split("/") for path in paths]
    splits = [next(filter(None, map(split_named, own)), None) for own in levels]
    are_split = all(splits)
    if are_split:
        levels = [[level for level in own if not split_named(level)] for own in levels]
    classes = _classes_at_first_difference(levels)
    table = table.set_column(
        table.column_names.index(name), name, pa.array(classes, pa.string()).take(path_of_image)
    )
    if are_split and len(set(splits)) > 1 and _SPLIT_COLUMN not in table.column_names:
        table = table.append_column(_SPLIT_COLUMN, pa.array(splits).take(path_of_image))
    return table


def _classes_at_first_difference(paths: Sequence[list[str]]) -> list[str | None]:
    """Each path's folder at the first level where the paths differ, or its last one if it ends above that."""
    shared_levels = 0
    for names in zip(*paths, strict=False):
        if len(set(names)) > 1:
            break
        shared_levels += 1
    classes = []
    for folders in paths:
        leading = folders[: shared_levels + 1]
        name = leading[-1] if leading else ""
        classes.append(name or None)
    return classes


def _agreed_splits(of_shards: Array | None, annotations: Annotations) -> Array | None:
    """Those of the shards, or of a column. Where they differ, the user must say which."""
    of_rows = annotations.splits()
    if of_shards is None or annotations.options.split_column:
        return of_rows
    if of_rows is not None and (of_rows != of_shards).any():
        where = annotations.table.where(int(np.argmax(of_rows != of_shards)))
        readings = [
            Reading("in the split of its shard", {"split_column": ""}),
            Reading("in that of its column", {"split_column": annotations.split_column}),
        ]
        raise ambiguity(where, readings)
    return of_shards


def _with_places_as_columns(index: Index, table: pa.Table, options: OpeningOptions) -> pa.Table:
    """Tars of nothing but images may hold a class in each folder, or be one for each class, as ImageNet's are."""
    names = [re.sub(f"{tars.SUFFIXES}$", "", shard.name, flags=re.IGNORECASE) for shard in index.shards]
    numbers = sorted(int(digits[-1]) for name in names if (digits := re.findall(r"\d+", name)))
    are_counted = len(numbers) == len(names) and numbers[-1] - numbers[0] < len(numbers)
    if not are_counted or SHARD_COLUMN in _named_columns(options):
        by_shard = pa.array(names).take(index.shard_of(np.arange(len(index))))
        table = pa.table([*table.columns, by_shard], names=[*table.column_names, SHARD_COLUMN])
    telling = [name for name in table.column_names if name != _SPLIT_COLUMN and len(table[name].unique()) > 1]
    if options.label_column is not None or options.targets:
        return table
    if telling:
        readings = [
            Reading(f"labelled as {listed(table[name][:1].to_pylist())}", {"label_column": name})
            for name in telling
        ]
        readings.append(Reading("without labels", {"label_column": []}))
        raise ambiguity(f"{index.root}, whose tars hold only images,", readings)
    return table.select([name for name in table.column_names if name == _SPLIT_COLUMN])


def _listing(found: _Found, options: OpeningOptions) -> Listing:
    names = found.contents.names
    table = replace(
        tables.of_arrow(found.source, found.columns, TableOptions()),
        place_of=lambda row: names.relative(np.array([row]))[0],
    )
    if options.label_column is None and not options.targets:
        options = replace(options, label_column=_usual_label_column(table, found.facts))
    own = [found.facts[parquet.IMAGE_COLUMN]] if found.facts.get(parquet.ONLY_PATHS) else []
    annotations = Annotations(table, own, options)
    label = annotations.label_columns()
    listing = Listing(
        names,
        labels=[None],
        label_of_file=np.broadcast_to(0, len(names)),
        label_column=label,
        splits=_agreed_splits(found.splits, annotations),
        groups=annotations.groups(),
        cells=annotations.cells(),
        where=table.where,
        inferences=Inferences.merged([found.inferences, annotations.inferences(label)]),
        used_options=frozenset(COLUMN_OPTIONS),
        contents=found.contents,
    )
    if isinstance(label, str):
        labels, label_of_file = table.distinct(label)
        class_names = found.facts.get(CLASS_NAMES_OF + label)
        return replace(listing, labels=labels, label_of_file=label_of_file, class_names=class_names)
    if label:
        return replace(
            listing, labels=columns.flagged_classes(table, label), label_of_file=np.arange(len(names))
        )
    return listing


def _usual_label_column(table: tables.Table, facts: JsonObject) -> str | None:
    """One with a usual name, or else the only one that the schema declares as classes."""
    declared = [name for name in table.names if CLASS_NAMES_OF + name in facts]
    if len(declared) > 1 and not table.find(*_USUAL_LABEL_COLUMNS):
        readings = [Reading(f"labelled by {quoted(name)}", {"label_column": name}) for name in declared]
        raise ambiguity(f"{table.source}, which has several columns of classes,", readings)
    return table.find(*_USUAL_LABEL_COLUMNS, *declared)


def _of_paths(listing: Listing, index: Index) -> Listing:
    """`datasets` may write just the path of each image, which makes the table a manifest."""
    storage = files.Storage()
    folders = [os.fspath(shard.parent) for shard in index.shards]
    cells = index.columns[index.facts[parquet.IMAGE_COLUMN]].to_pylist()
    numbers = index.shard_of(np.arange(len(index))).tolist()
    paths = [
        files.resolved(cell or "", folders[number], storage)
        for cell, number in zip(cells, numbers, strict=True)
    ]
    if not files.is_file(paths[0]):
        raise FileNotFoundError(
            f"{index.shards[0]} holds only the paths of its images, and {paths[0]} is not there. Write the table "
            "again with the images' bytes in it, as push_to_hub does."
        )
    of_files = Listing.of_files(paths, [])
    return replace(listing, paths=of_files.paths, has_repeats=of_files.has_repeats, contents=None)
