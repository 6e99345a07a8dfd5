"""Whether a path looks like a task table, for `load_dataset`."""

from pathlib import Path

from unidata.plugin import Likeness, files, table_files
from unidata_episodes.opening import presets, sources

_TELLING_COLUMNS = {"label", "click", "clicked", "target", "task", "task_id", "y", "rating"}
_MOST_SUBFOLDERS = 3  # enough for train, validation and test; a folder of images may have thousands


def score(path: Path) -> Likeness:
    """The answer of `EpisodeDataset.recognise`."""
    if not files.is_dir(path) or table_files.is_partitioned(path):
        return _score_of_file(path)
    found = sources.tables_in(path)
    if found:
        return _score_of_file(found[0])
    # MetaHeac's download has train/ and test/ above its pickles. Opening it says which to give.
    subfolders, _ = files.children(path)
    below = (table for name in subfolders[:_MOST_SUBFOLDERS] for table in sources.tables_in(path / name))
    has_stages = any(table.stem.startswith(("train_stage", "test_stage")) for table in below)
    return Likeness.POSSIBLY if has_stages else Likeness.NOT_AT_ALL


def _score_of_file(path: Path) -> Likeness:
    own_format = "Parquet" if files.is_dir(path) else table_files.format_of(path)
    if own_format in (None, "HDF5"):
        return Likeness.NOT_AT_ALL
    if own_format == "pickle":
        return Likeness.POSSIBLY
    from unidata.plugin import tables

    names = [name.lower() for name in tables.peek(path).names]
    if presets.fits_metaheac(names):
        return Likeness.SURELY
    is_manifest_of_images = "path" in names
    return (
        Likeness.POSSIBLY
        if _TELLING_COLUMNS & set(names) and not is_manifest_of_images
        else Likeness.NOT_AT_ALL
    )
