"""What a source holds, as far as that can be told when no kind opens it."""

import os
from collections import Counter
from contextlib import suppress

from unidata.io import files, table_files
from unidata.io.patterns import matching_files
from unidata.support.messages import listed
from unidata.support.types import JsonObject

_MOST_NAMES = 20


def contents_of(source: str) -> JsonObject:
    """A folder's subfolders and its files by suffix, or a table's columns with their types."""
    if matching := matching_files(source):
        return {"files": listed([path.name for path in matching], _MOST_NAMES)}
    path = files.existing(source)
    if files.is_dir(path):
        subfolders, _ = files.children(path)
        names = (name for _, names in files.walk(path) for name in names)
        suffixes = Counter(os.path.splitext(name)[1].lower() or "no suffix" for name in names)
        return {"folders": listed(subfolders, _MOST_NAMES), "files": dict(suffixes.most_common(_MOST_NAMES))}

    contents: JsonObject = {"bytes": files.size(path), "format": table_files.format_of(path)}
    if contents["format"]:
        from unidata.io import tables

        with suppress(ValueError, KeyError):  # the faults say why
            table = tables.peek(path)
            contents["columns"] = {name: tables.type_of(table, name) for name in table.names}
    return contents
