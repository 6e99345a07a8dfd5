"""Whether a path looks like a series, for `load_dataset`."""

from unidata.plugin import DataError, Likeness, Location, files, table_files
from unidata_traffic.opening import headings, presets

_TARGETS = ("label", "click", "clicked", "target", "task")


def score(path: Location) -> Likeness:
    """A preset surely fits, and an array or a table of readings possibly does."""
    if path.suffix.lower() == ".tsf":
        return Likeness.SURELY
    is_array = path.suffix.lower() in presets.ARRAY_SUFFIXES
    is_table = table_files.is_partitioned(path) if files.is_dir(path) else table_files.format_of(path)
    if presets.matching(path.stem) and (is_array or not is_table):
        return Likeness.SURELY
    if is_array:
        return Likeness.POSSIBLY
    if not is_table or is_table == "pickle":  # it would have to be read whole
        return Likeness.NOT_AT_ALL
    from unidata.plugin import tables

    table = tables.peek(path)
    type_of = {name: tables.type_of(table, name) for name in table.names if table.names.count(name) == 1}
    sensor = table.find(*headings.SENSOR)
    words = [name for name, own in type_of.items() if own in ("text", "list") and name != sensor]
    if not words:
        return Likeness.POSSIBLY
    has_readings = "number" in type_of.values() and not table.find(*_TARGETS)
    try:
        has_times = has_readings and tables.row_times(table) is not None
    except DataError:  # it has times, but they are in doubt
        has_times = True
    return Likeness.POSSIBLY if has_times else Likeness.NOT_AT_ALL
