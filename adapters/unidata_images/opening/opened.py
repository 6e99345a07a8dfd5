"""Opening what the constructor was given."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    Cache,
    DataError,
    Indices,
    Inferences,
    Location,
    Paths,
    Tensor,
    listed,
    storage_with,
)
from unidata_images.labels.class_map import UNLABELLED, Labels
from unidata_images.labels.parsing import parse_labels
from unidata_images.labels.values import Values
from unidata_images.opening import label_doubts
from unidata_images.opening.by_split import is_array, joined, joined_values
from unidata_images.opening.groups import groups_of
from unidata_images.opening.labelling import GivenLabels, Labeller, in_order_of
from unidata_images.opening.listing import Listing
from unidata_images.opening.options import OpeningOptions
from unidata_images.opening.screening import unreadable
from unidata_images.opening.sources import FileSource, Lister
from unidata_images.opening.split_lists import with_splits_of_names
from unidata_images.opening.valuing import Wanted
from unidata_images.reading.contents import FileContents
from unidata_images.reading.encoded import Encoded
from unidata_images.reading.in_memory import InMemory
from unidata_images.reading.picked import Picked
from unidata_images.reading.sources import Source
from unidata_images.reading.wrapped import Wrapped

_CATALOGS = ("torchvision", "paddle")


@dataclass(frozen=True)
class Opened:
    """All that opening finds out."""

    source: Source
    """It keeps the labels as they came, since saved state knows the data by those."""
    labels: Labels | None
    """None for a wrapped dataset, whose labels are only gathered if they are needed."""
    values: Values
    inferences: Inferences
    root: Location | None = None
    catalog: str = "custom"
    split: dict[str, Indices] = field(default_factory=dict)
    groups: Array | None = None
    skipped: dict[str, str] = field(default_factory=dict)


def open_in_memory(
    source: Any,
    labels: GivenLabels,
    wanted: Wanted,
    classes: Sequence[object] | None,
    options: OpeningOptions,
) -> Opened:
    """Open an array, a tensor or a map-style dataset. `source` is whatever the user passed."""
    split: dict[str, Indices] = {}
    by_split = source if isinstance(source, Mapping) and any(isinstance(key, str) for key in source) else None
    if by_split is not None:
        source, labels, split = joined(source, labels)
    if not (hasattr(source, "__len__") and hasattr(source, "__getitem__") and len(source)):
        raise ValueError(
            f"source is an empty or unknown {type(source).__name__}. Give a folder, a manifest, a list of "
            "files, an array, or a dataset of (image, label)."
        )
    if isinstance(labels, Mapping) or callable(labels):
        raise ValueError(
            "labels= goes by path only for files. For images in memory, give one label for each."
        )
    layout = "array" if is_array(source) else f"wrapped {type(source).__name__}"
    if labels is not None:
        options.require_only(f"this source ({layout}, with labels=)", ["label_separator"])
    else:
        options.require_only(f"this source ({layout})", [] if is_array(source) else ["label_column"])

    labeller = Labeller(options.label_separator, classes, Inferences({"layout": layout}))
    given = None if labels is None else labeller.of_values(labels, len(source))
    if wanted.targets is not None:
        given = _unlabelled(len(source))

    def in_order(values: GivenLabels, option: str) -> Tensor:
        return values if by_split is None else joined_values(by_split, values, option)

    values = wanted.values(len(source), {}, in_order)
    images: Source
    if is_array(source):
        if len(source.shape) == 3 and source.shape[2] == 3 and given is None:
            raise DataError(
                f"An array of shape {list(source.shape)} could be one colour image or many grey ones. Pass "
                "source[None] for the first, or source[..., None] for the second."
            )
        if given is None:
            given = _unlabelled(len(source))
        images = InMemory(source, given)
    else:
        images = Wrapped(source, given, options.label_column)

    are_needed_now = given is not None or classes is not None
    settled = labeller.numbers_settled(images.labels, are_folders=False) if are_needed_now else None
    library = type(source).__module__.partition(".")[0]
    catalog = library if library in _CATALOGS else "custom"
    return Opened(images, settled, values, labeller.inferences, catalog=catalog, split=split)


def open_files(
    source: FileSource,
    labels: GivenLabels,
    wanted: Wanted,
    classes: Sequence[object] | None,
    options: OpeningOptions,
    skip: bool,
    max_skipped: int | None,
    cache: Cache | None,
) -> Opened:
    """Open anything that `names_files`. With `skip`, each file is decoded, and unreadable ones are left out."""
    needs_labels = labels is None and (wanted.targets is None or wanted.target_columns is not None)
    listing = Lister(options, not skip, needs_labels, storage_with(cache), cache).listing(source)
    _require_options_apply(options, listing, has_given_labels=labels is not None)
    if options.split_column is None:
        listing = with_splits_of_names(listing)
    paths = listing.paths
    splits = listing.splits
    labeller = Labeller(options.label_separator, classes, listing.inferences)
    parsed = labeller.of_listing(listing, labels) if wanted.targets is None else _unlabelled(len(listing))
    groups = groups_of(listing, parsed, may_infer=options.group_column is None)
    values = wanted.values(len(listing), listing.cells, partial(in_order_of, listing))
    if wanted.target_columns:
        _require_targets(values, listing)

    contents = listing.contents or FileContents(paths)
    images: Source = Encoded(contents, parsed, cache)
    faults = unreadable(contents, cache, max_skipped) if skip else {}
    skipped = {str(paths[index]): reason for index, reason in faults.items()}
    if skipped:
        warnings.warn(
            f"Left out {len(skipped)} unreadable images: {listed(skipped)}. `skipped` has the reasons.",
            stacklevel=3,
        )
        listing.inferences.leave_out("unreadable images", skipped)
        kept = np.delete(np.arange(len(paths)), list(faults))
        parsed = parsed.take(kept)
        if contents.are_files:
            images = Encoded(FileContents(Paths(paths.root, paths.relative(kept))), parsed, cache)
        else:
            images = Picked.selection(images, kept)
        values = values.take(kept)
        splits = None if splits is None else splits[kept]
        groups = None if groups is None else groups[kept]

    are_own = labels is None and wanted.targets is None
    split = {}
    if splits is not None:
        split = {name: np.flatnonzero(splits == number) for number, name in enumerate(SPLIT_NAMES)}
        label_doubts.require_one_spelling(parsed, split["train"])
        if callable(labels):
            label_doubts.require_no_ids_as_classes(parsed, split)
        elif are_own and not parsed.names and len(split["train"]) and options.label_column is None:
            raise label_doubts.no_labels_in_train(paths, split["train"])
        elif are_own and listing.labels_are_names:
            label_doubts.require_classes_in_test(parsed, split)
    elif are_own and listing.labels_are_names and len(parsed.names) == 1 and classes is None:
        label_doubts.require_no_classes_in_a_lone_folder(parsed.names[0], paths)
    settled = labeller.numbers_settled(
        parsed, are_own and listing.labels_are_names, listing.class_names if are_own else None
    )
    root = paths.root if listing.has_folder else None
    return Opened(
        images, settled, values, listing.inferences, root, split=split, groups=groups, skipped=skipped
    )


def _unlabelled(count: int) -> Labels:
    return parse_labels(np.full(count, UNLABELLED))


def _require_targets(values: Values, listing: Listing) -> None:
    """As with labels, only the rows of test may lack them, unless all rows do."""
    is_lacking = values.lacks_target()
    if is_lacking is None or is_lacking.all() or listing.where is None:
        return
    row = listing.first_outside_test(is_lacking)
    if row is not None:
        where = listing.where(row)
        raise DataError(f"{where} has no finite target. Fill it in, or put the row in the test split.")


def _require_options_apply(options: OpeningOptions, listing: Listing, has_given_labels: bool) -> None:
    applicable = set(listing.used_options)
    if options.group_column == "":  # it also stops groups being taken from the files' names
        applicable.add("group_column")
    if options.split_column == "":  # and splits
        applicable.add("split_column")
    if not options.label_names and all(label is None for label in listing.labels):
        applicable.add("label_column")  # an empty one says that there are no labels
    if has_given_labels or listing.where is not None:
        applicable.add("label_separator")
    if has_given_labels and options.label_column:
        raise ValueError("labels= and label_column= both give the labels. Leave one out.")
    options.require_only(f"this source ({listing.inferences.chosen['layout']})", applicable)
    idle = [entry for entry in options.exclude or () if entry not in listing.exclusions]
    if idle:
        raise ValueError(
            f"exclude= names {listed(idle)}, which leaves out nothing. Give paths from the folder."
        )
