"""Noticing splits that came with the data in a format that is not read."""

import os
import re
from collections.abc import Iterable

from unidata.dataset import saving
from unidata.io import files, table_files
from unidata.splits.names import splits_in
from unidata.support.types import PathLike

_UNREAD_FORMATS = (".mat", ".json", ".npy", ".npz", ".pkl", ".pickle")
_TABLE_FORMATS = (".csv", ".tsv", ".txt")  # which may give the splits as numbers
_OF_ALL_SPLITS = re.compile("split|setid|partition", re.IGNORECASE)
_BYTES_UP_TO_THE_FORMAT = 64


def unread_split_files(root: PathLike, paths: Iterable[str]) -> list[str]:
    """Those of the unused files below `root` that seem to hold splits, as `splits.json` and `test_list.mat` do.

    One that is named for a split counts only beside one for another, since `test_results.json` holds none.
    """
    suffixes = (*_UNREAD_FORMATS, *_TABLE_FORMATS)
    names = {path: os.path.basename(path) for path in paths if path.lower().endswith(suffixes)}
    of_all = dict.fromkeys(path for path, name in names.items() if _OF_ALL_SPLITS.search(name))
    suspects = [path for path in of_all if not _is_saved_state(files.join(root, path))]
    unread = [path for path in names if path.lower().endswith(_UNREAD_FORMATS)]
    splits_of = {path: splits for path in unread if (splits := splits_in(names[path]))}
    if len(set().union(*splits_of.values())) > 1:
        suspects += [path for path in splits_of if path not in of_all]
    return suspects


def _is_saved_state(path: str) -> bool:
    """Users may well keep theirs beside the data, as `split.json`."""
    with table_files.unpacked(files.located(path)) as content:
        return saving.FORMAT.encode() in content.read(_BYTES_UP_TO_THE_FORMAT)
