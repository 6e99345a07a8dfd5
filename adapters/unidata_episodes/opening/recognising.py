"""Whether a path looks like a task table, for `load_dataset`, and which columns might have which role."""

import re
from typing import TYPE_CHECKING

from unidata.plugin import JsonObject, Likeness, Location, files, table_files, text
from unidata_episodes.opening import presets, sources
from unidata_episodes.opening.request import Request

if TYPE_CHECKING:
    from unidata.plugin import tables

_LABELS = ("label", "click", "clicked", "is click", "clk", "correct", "target", "y", "rating", "book rating")
_TASK = re.compile(r"(task|user|item|ad|movie|campaign)(id)?(:token)?|aid")
_MOST_LIKELY_TASKS = 3
_MOST_SUBFOLDERS = 3  # enough for train, validation and test; a folder of images may have thousands


def score(path: Location) -> Likeness:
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


def _score_of_file(path: Location) -> Likeness:
    own_format = "Parquet" if files.is_dir(path) else table_files.format_of(path)
    if own_format in (None, "HDF5"):
        return Likeness.NOT_AT_ALL
    if own_format == "pickle":
        return Likeness.POSSIBLY
    from unidata.plugin import tables

    table = tables.peek(path)
    names = [name.lower() for name in table.names]
    if presets.fits_metaheac(names):
        return Likeness.SURELY
    is_telling = table.find(*_LABELS, "task", "task id") is not None
    is_series = table.find("unique id") and table.find("ds")  # whose readings are called y
    return Likeness.POSSIBLY if is_telling and not (is_series or "path" in names) else Likeness.NOT_AT_ALL


def likely_roles(request: Request, header: "tables.Table") -> list[JsonObject]:
    """The `task`, `label` and `features` that the headings suggest. They are offered, and never assumed."""
    from unidata.plugin import tables

    label = request.label or header.find(*_LABELS)
    tasks = [name for name in header.names if _TASK.fullmatch(text.folded(name))]
    if label is None or len(set(header.names)) < len(header.names):
        return []
    usable = [name for name in header.names if name and tables.type_of(header, name) != "time"]
    candidates = [request.task] if request.task else [(name,) for name in tasks[:_MOST_LIKELY_TASKS]]
    choices = []
    for task in candidates:
        choice: JsonObject = {"task": task[0] if len(task) == 1 else list(task), "label": label}
        if not request.groups:
            choice["features"] = [name for name in usable if name not in (*task, label)]
        choices.append(choice)
    return choices
