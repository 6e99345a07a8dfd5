"""Whether a path looks like a series, for `load_dataset`."""

import re
from pathlib import Path

from unidata.plugin import files
from unidata_traffic.opening import presets

_NUMBER_OR_TIME = re.compile(r"(nan|None|[-+\d.,:/ TZeE])*")


def score(path: Path) -> int:
    """How well `path` fits: 2 for a preset, 1 for an array or a table of readings, and otherwise 0."""
    if presets.matching(path.stem):
        return 2
    if files.is_dir(path) or path.suffix.lower() not in presets.SUFFIXES:
        return 0
    if path.suffix.lower() in presets.ARRAY_SUFFIXES:
        return 1
    from unidata.plugin import tables

    names, row = tables.first_rows(path)
    worded = [
        name.lower() for name, cell in zip(names, row, strict=False) if not _NUMBER_OR_TIME.fullmatch(cell)
    ]
    if row and all(name.startswith(("sensor", "station", "date", "time")) for name in worded):
        return 1
    return 0
