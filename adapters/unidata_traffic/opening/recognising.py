"""Whether a path looks like a series, for `load_dataset`."""

import re
from pathlib import Path

from unidata.plugin import Likeness, files
from unidata_traffic.opening import presets

_NUMBER_OR_TIME = re.compile(r"(nan|None|[-+\d.,:/ TZeE])*")


def score(path: Path) -> Likeness:
    """A preset surely fits, and an array or a table of readings possibly does."""
    if presets.matching(path.stem):
        return Likeness.SURELY
    if files.is_dir(path) or path.suffix.lower() not in presets.SUFFIXES:
        return Likeness.NOT_AT_ALL
    if path.suffix.lower() in presets.ARRAY_SUFFIXES:
        return Likeness.POSSIBLY
    from unidata.plugin import tables

    names, row = tables.first_rows(path)
    worded = [
        name.lower() for name, cell in zip(names, row, strict=False) if not _NUMBER_OR_TIME.fullmatch(cell)
    ]
    if row and all(name.startswith(("sensor", "station", "date", "time")) for name in worded):
        return Likeness.POSSIBLY
    return Likeness.NOT_AT_ALL
