"""From a source that names files to their `Listing`: which reader takes what."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Cache,
    DataError,
    Inferences,
    Location,
    PathLike,
    files,
    listed,
    matching_files,
    splits_of_keys,
    table_files,
    tars,
    vision,
)
from unidata_images.opening import mentions, shard_sets
from unidata_images.opening.folders import FolderNames, read_folder_names
from unidata_images.opening.listing import Listing
from unidata_images.opening.options import OpeningOptions
from unidata_images.opening.path_lists import LIST_SUFFIXES, is_list, read_list
from unidata_images.opening.published import list_published
from unidata_images.opening.shard_sets import Shards
from unidata_images.opening.split_lists import require_no_unread_splits, with_split_lists
from unidata_images.opening.tree import Tree
from unidata_images.reading.contents import is_image_name

if TYPE_CHECKING:
    from pandas import DataFrame

    from unidata_images.shards.hugging_face import Dataset

type FileSource = PathLike | DataFrame | Sequence[PathLike] | Mapping[str, FileSource]

type _Located = DataFrame | Location | Tree | list[str]
"""A table, a single file, a folder, or a list of image files."""

_LABEL_TABLE_FORMATS = ("text", "JSON Lines", "Excel", "Parquet", "Feather")
_NO_LABEL_TABLE = (*LIST_SUFFIXES, ".json", ".dat", ".data", ".xml")  # mostly notes, boxes and settings
_UNREAD_LABELS = re.compile(
    r".*(anno|label|truth|gt|instances)[^/]*\.(mat|json|np[yz]|pkl|h5)", re.IGNORECASE
)
_MOST_TABLES_IN_A_FOLDER = 12  # more are one for each image or fold


def names_files(source: object) -> bool:
    """Whether `source` is a path, a DataFrame, a list or column of paths, encoded images, or a dict of those."""
    if _is_hugging_face(source):
        return True
    is_pandas = hasattr(source, "iloc")
    if is_pandas and hasattr(source, "columns"):
        return True
    if is_pandas or (isinstance(source, np.ndarray) and source.ndim == 1):
        source = list(cast(Sequence[object], source))
    if isinstance(source, Mapping):
        return len(source) > 0 and all(map(names_files, source.values()))
    if isinstance(source, list | tuple):
        return len(source) > 0 and all(isinstance(path, str | os.PathLike) for path in source)
    return isinstance(source, str | os.PathLike)


def _is_hugging_face(source: object) -> bool:
    if not type(source).__module__.startswith("datasets."):
        return False
    from unidata_images.shards.hugging_face import holds_encoded_images  # which loads Arrow

    return holds_encoded_images(source)


@dataclass(frozen=True)
class Lister:
    """Lists a source, or one split of a dict of sources."""

    options: OpeningOptions
    must_exist: bool
    """Whether a file that a manifest names, and that is not there, is an error."""
    needs_labels: bool
    """False if the user gave `labels=`, or the values of `targets=`."""
    storage: files.Storage
    cache: Cache | None
    split: str | None = None
    label_of_train: str | list[str] | None = None
    """The column that had the labels in the table of train."""

    def listing(self, source: FileSource) -> Listing:
        """The files of anything that `names_files`."""
        if isinstance(source, Mapping):
            return self._of_splits(source)
        if _is_hugging_face(source):
            return self._of_datasets({"": source})
        found = self._located(source)
        if isinstance(found, Shards):
            are_classes = self.options.label_column == shard_sets.SHARD_COLUMN
            return self._of_shards(found, None if are_classes else shard_sets.splits_of(found.paths))
        return self._of_located(found)

    def _located(self, source: FileSource) -> "_Located | Shards":
        """What a source that is no dict turns out to be."""
        if hasattr(source, "columns"):
            return cast("DataFrame", source)
        column = self.options.path_column
        if not isinstance(source, str | os.PathLike):
            folder = self.options.root or Path.cwd()
            paths = [files.resolved(path, folder, self.storage) for path in source]
            if not shard_sets.may_be_shard(files.located(paths[0]).name):
                return paths
            named: list[Location] = []
            for pattern in paths:
                named += matching_files(pattern, self.storage) or [files.existing(pattern)]
            return shard_sets.among(named, column) or self._lone([os.fspath(path) for path in named])
        if matching := matching_files(source, self.storage):
            return self._located([os.fspath(path) for path in matching])
        path = files.existing(source, self.storage)
        if shards := shard_sets.among([path], column):
            return shards
        if not files.is_dir(path):
            return path
        tree = Tree.of(path, self.options.exclude or ())
        if shards := shard_sets.in_tree(tree, column):
            return shards
        names = shard_sets.names_in(tree)
        is_one_packed_folder = not tree.folders and len(names) == 1 and tars.is_tar(names[0])
        return self._located(os.fspath(path / names[0])) if is_one_packed_folder else tree

    def _lone(self, paths: Sequence[str]) -> "_Located | Shards":
        if len(paths) > 1:
            raise DataError(
                f"{listed(paths)} hold no images. If they are the parts of a manifest, give their folder."
            )
        return self._located(paths[0])

    def _of_located(self, found: "_Located") -> Listing:
        if isinstance(found, Tree):
            return self._folder(found)
        if isinstance(found, list):
            unlabelled = Listing.of_files(found, [None] * len(found))
            return replace(
                unlabelled, inferences=Inferences({"layout": "files"}), used_options=frozenset({"root"})
            )
        if isinstance(found, Location) and is_image_name(found.name):
            return self._of_located([os.fspath(found)])
        if isinstance(found, Location) and is_list(found, self.options):
            rows = read_list(found, self._table_options())
            return rows.listing(rows.files(self.must_exist))
        return self._table(found)

    def _of_shards(self, shards: Shards, splits: Sequence[str] | None) -> Listing:
        from unidata_images.opening.shard_listing import list_shards  # which loads Arrow

        listing = list_shards(shards, splits, self._table_options(), self.cache)
        return replace(listing, used_options=listing.used_options | {"root"})

    def _of_datasets(self, parts: Mapping[str, object]) -> Listing:
        from unidata_images.opening.shard_listing import list_datasets

        return list_datasets(cast("Mapping[str, Dataset]", parts), self._table_options())

    def _of_splits(self, sources: Mapping[str, FileSource]) -> Listing:
        by_split = dict(zip(splits_of_keys("source", sources), sources.values(), strict=True))
        if all(map(_is_hugging_face, by_split.values())):
            return self._of_datasets(by_split)
        if any(_is_hugging_face(source) or isinstance(source, Mapping) for source in by_split.values()):
            raise ValueError(
                "The splits of source are of different kinds. Open each, and join them with unidata.concat."
            )
        located = {split: self._located(source) for split, source in by_split.items()}
        shards = {split: found for split, found in located.items() if isinstance(found, Shards)}
        if not shards:
            return self._of_files_by_split(cast("dict[str, _Located]", located))
        if len(shards) < len(located):
            raise ValueError(
                "Only some splits of source are shards. Open each, and join them with unidata.concat."
            )
        return self._of_shards(*shard_sets.joined(shards))

    def _of_files_by_split(self, sources: "Mapping[str, _Located]") -> Listing:
        part_by_split: dict[str, Listing] = {}
        label_of_train = None
        for split in sorted(sources, key=lambda split: split != "train"):
            part = replace(self, split=split, label_of_train=label_of_train)._of_located(sources[split])
            number = SPLIT_NAMES.index(split)
            if part.splits is not None and (part.splits != number).any():
                raise ValueError(f"source[{split!r}] has splits of its own. Open it alone.")
            part_by_split[split] = replace(part, splits=np.full(len(part), number))
            label_of_train = label_of_train or part.label_column
            if split == "train" and self.needs_labels and self.options.label_column is None:
                _require_labels_of_list(part, sources[split])
        return Listing.joined([part_by_split[split] for split in sources])

    def _table(self, source: "Location | DataFrame") -> Listing:
        from unidata_images.opening.manifests import list_manifest  # which loads Arrow

        return list_manifest(source, self._table_options(), self.must_exist, self.split, self.label_of_train)

    def _table_options(self) -> OpeningOptions:
        if self.needs_labels or self.options.label_column is not None:
            return self.options
        return replace(self.options, label_column=[])

    def _folder(self, tree: Tree) -> Listing:
        root = tree.root
        if not tree.folders:
            others = tree.other_paths()
            if others and all(table_files.format_of(Path(path)) == "Parquet" for path in others):
                return self._table(root)
            if any(path.endswith("dataset_info.json") for path in others):
                raise DataError(
                    f"{root} was saved by `datasets`. Pass what datasets.load_from_disk() makes of it."
                )
            raise DataError(
                f"{root} holds no images ({' '.join(vision.IMAGE_SUFFIXES)}), but {listed(others) or 'nothing'}. "
                "Check the path, or convert the files."
            )
        published = list_published(tree)
        listing = published or self._by_tables_or_names(tree)
        if self.split is None and published is None:
            listing = with_split_lists(listing, tree, self.needs_labels)
        if published is None:
            self._require_all_read(listing, tree)
        used_options = (listing.used_options - {"root"}) | {"exclude"}
        return replace(
            listing, used_options=used_options, exclusions=frozenset(tree.excluded), has_order=False
        )

    def _require_all_read(self, listing: Listing, tree: Tree) -> None:
        """Refuse an unused file that is an image, or may hold what the images lack."""
        mentions.require_no_images_without_a_suffix(tree)
        takes_labels = self.needs_labels and not self.options.targets and self.options.label_column is None
        is_unlabelled = all(label is None for label in listing.labels)
        lacks_labels = takes_labels and is_unlabelled and self.split in (None, "train")
        lacks_splits = self.split is None and listing.splits is None and self.options.split_column != ""
        if lacks_labels:
            _require_no_unread_labels(tree)
        if lacks_splits:
            require_no_unread_splits(listing, tree)
        # Splits that share their class folders confirm them. Without splits, the folders may be anything.
        doubts_folders = takes_labels and lacks_splits and listing.label_column is None
        if lacks_labels or lacks_splits:
            mentions.require_none_unread(listing, tree, needs_labels=lacks_labels or doubts_folders)

    def _by_tables_or_names(self, tree: Tree) -> Listing:
        table_paths = _tables_in(tree)
        if not table_paths or not (self.needs_labels or self.options.fields):
            return self._by_names(tree, table_paths)

        from unidata_images.opening.label_tables import LabelTables  # which loads Arrow

        names: FolderNames | None
        try:
            names = read_folder_names(tree, self.split)
        except DataError:  # it is raised again below, unless the tables make the folders' names needless
            names = None
        label_tables = LabelTables(tree, table_paths, names, self._table_options(), self.split)
        by_tables = label_tables.listing(self.must_exist, self.label_of_train)
        if by_tables:
            return by_tables
        names = names or read_folder_names(tree, self.split)
        return label_tables.beside(names.listing(tree, label_tables.files))

    def _by_names(self, tree: Tree, table_paths: Sequence[str]) -> Listing:
        """No table is needed for its labels. But one may still give the split that the folders lack, and the groups."""
        names = read_folder_names(tree, self.split, self.needs_labels)
        if not table_paths:
            return names.listing(tree)

        from unidata_images.opening.label_tables import LabelTables  # which loads Arrow

        split_tables = LabelTables(tree, table_paths, None, self.options, self.split, needs_labels=False)
        return split_tables.beside(names.listing(tree))


def _require_labels_of_list(train: Listing, source: object) -> None:
    if train.inferences.chosen["layout"] != "list" or any(label is not None for label in train.labels):
        return
    if len(set(map(os.path.dirname, train.path_list(full=False)))) > 1:
        raise DataError(
            f"{source} has no labels, but its images lie in several folders. If those are the classes, pass "
            "labels=lambda path: path.parent.name. Otherwise pass label_column=[].",
            [{"label_column": []}],
        )


def _require_no_unread_labels(tree: Tree) -> None:
    """Images without any label are for prediction, unless a file that nothing reads seems to hold theirs."""
    if unread := list(filter(_UNREAD_LABELS.fullmatch, tree.other_paths())):
        raise DataError(
            f"The images in {tree.root} have no labels, but {listed(unread)} may hold them, in a format that is not "
            "read. Load them yourself and give them as labels=, or leave such files out with exclude= to predict.",
            tree.excluding(unread),
        )


def _tables_in(tree: Tree) -> list[str]:
    """The paths of the files that could be tables of labels. A sample submission has made-up ones."""
    paths = []
    for prefix, names in tree.other_files.items():
        own = [name for name in names if not name.lower().endswith(_NO_LABEL_TABLE)]
        own = [name for name in own if table_files.format_of(Path(name)) in _LABEL_TABLE_FORMATS]
        if len(own) > _MOST_TABLES_IN_A_FOLDER:
            own = [name for name in own if name.lower().startswith(("label", "metadata"))]
        if len(own) <= _MOST_TABLES_IN_A_FOLDER:
            paths += [prefix + name for name in own if "submi" not in name.lower()]
    return paths
