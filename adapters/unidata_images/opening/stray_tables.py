"""Tables in a folder that name none of its images, and may hold their labels all the same."""

import os
import re

from unidata.plugin import DataError, listed, quoted, tables
from unidata_images.opening import columns
from unidata_images.opening.tree import Tree
from unidata_images.reading.contents import is_image_name

_MEANT_AS_LABELS = re.compile("metadata|label|train", re.IGNORECASE)
_FEWEST_ROWS_TO_BE_ONE_EACH = 20  # fewer may be as many as the images by chance
_FEWEST_FOLDERS_TO_SORT = 4


def is_meant_as_labels(file: str) -> bool:
    """Whether a table has a name such as `labels.csv`."""
    return _MEANT_AS_LABELS.search(os.path.basename(file)) is not None


def require_no_labels(table: tables.Table, file: str, tree: Tree, class_folders: set[str]) -> None:
    """Refuse a table that seems to hold labels. `file` is its path from the root."""
    if not class_folders:
        columns.require_no_pixels(table)
    doubt = _sorts_the_classes(table, class_folders)
    if is_meant_as_labels(file):
        doubt = doubt or _labels_folders(table, tree) or _names_other_images(table, tree)
    if is_meant_as_labels(file) or not class_folders:
        doubt = doubt or _has_a_row_each(table, tree)
    if doubt:
        raise DataError(
            f"{table.source} {doubt}, or leave the table out with exclude=.", tree.excluding([file])
        )


# Each of these returns what the table does and what the user can do, if it applies.


def _sorts_the_classes(table: tables.Table, folders: set[str]) -> str | None:
    """Numbered folders that fall into a few kinds may be patients, not classes."""
    if len(folders) < _FEWEST_FOLDERS_TO_SORT or not all(re.search(r"\d", name) for name in folders):
        return None
    unique_names = [name for name in table.names if table.names.count(name) == 1]
    values_of = {name: set(map(str, table.values(name))) for name in unique_names}
    names_folders = any(2 * len(folders & values) > len(folders) for values in values_of.values())
    kinds = [name for name, values in values_of.items() if 1 < len(values) <= len(folders) / 2]
    if not names_folders or not kinds:
        return None
    return (
        f"gives {listed(kinds)} for the folders {listed(sorted(folders), 3)}, so either could be the labels. Give "
        "labels= as a function of each image's path"
    )


def _labels_folders(table: tables.Table, tree: Tree) -> str | None:
    """Such as a study's. The folders above those are then no classes."""
    first = str(table.columns.columns[0][0]).strip("/")
    if "/" not in first or len(table.names) < 2:
        return None
    if not any(f"/{first}".endswith(f"/{'/'.join(folder.names[-2:])}") for folder in tree.folders):
        return None
    return (
        f"labels folders such as {quoted(first)}, and only labels of images are read. Give them with labels=, as a "
        "function of each image's path"
    )


def _names_other_images(table: tables.Table, tree: Tree) -> str | None:
    named = [str(column[0]) for column in table.columns.columns if is_image_name(str(column[0]))]
    if not named or "://" in named[0]:
        return None
    return (
        f"names images such as {quoted(named[0])}, but none of them is in {tree.root}. Open the table with their "
        "folder as root="
    )


def _has_a_row_each(table: tables.Table, tree: Tree) -> str | None:
    image_count = sum(folder.image_count for folder in tree.folders)
    if not _FEWEST_ROWS_TO_BE_ONE_EACH <= len(table) == image_count:
        return None
    return (
        "has a row for each image, so it may hold their labels, but no column names the files. Load it as a "
        "DataFrame, add a column 'path' and pass that with root="
    )
