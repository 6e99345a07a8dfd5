"""Whether a path looks like a task table, for `load_dataset`."""

from pathlib import Path

from unidata.plugin import files
from unidata_episodes import schema, sources

_TELLING = {"label", "click", "clicked", "target", "task", "task_id", "y"}


def score(path: Path) -> int:
    first = next(iter(sources.tables_in(path)), None) if files.is_dir(path) else path
    if first is None:  # train/ and test/ above pickles, for which opening has a message
        below = (table for name in files.children(path)[0][:3] for table in sources.tables_in(path / name))
        return any(table.stem.startswith(("train_stage", "test_stage")) for table in below)
    if first.suffix.lower() not in sources.SUFFIXES:
        return 0
    if first.suffix.lower() in (".pkl", ".pickle"):
        return 1
    from unidata.plugin import tables

    names = [name.lower() for name in tables.first_rows(first)[0]]
    return 2 if schema.fits_metaheac(names) else bool(_TELLING & set(names)) and "path" not in names
