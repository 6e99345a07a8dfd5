"""What can be wrong with a task table."""

from collections.abc import Iterator, Sequence

import numpy as np

from unidata.plugin import Array, Finding
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions
from unidata_episodes.reading.shortfalls import Shortfall, shortfalls_of


def findings_of(table: TaskTable, options: EpisodeOptions) -> Iterator[Finding]:
    """Everything that `check` reports for this kind."""
    yield from small_task_findings(shortfalls_of(table, options), options.small_tasks, table.tasks)
    yield from _tasks_with_one_label(table)
    yield from _repeated_tables(table)


def small_task_findings(shortfalls: Sequence[Shortfall], small_tasks: str, tasks: Array) -> Iterator[Finding]:
    """A finding for each way in which some tasks fall short."""
    remedy = "Lower shots and queries, or pass small_tasks='drop'."
    if small_tasks == "drop":
        remedy = "They are left out. Lower shots and queries to use them."
    for shortfall in shortfalls:
        if shortfall.applies.any():
            yield Finding(
                "error" if shortfall.is_an_error(small_tasks) else "warning",
                "small task",
                f"Tasks with {shortfall.what}: {shortfall.applies.sum()}.",
                tasks[shortfall.applies].tolist(),
                remedy,
                indices=np.flatnonzero(shortfall.applies).tolist(),
            )


def _tasks_with_one_label(table: TaskTable) -> Iterator[Finding]:
    has_one_label = table.has_one_label()
    if has_one_label.any():
        yield Finding(
            "error" if has_one_label.all() else "warning",
            "one label",
            f"Tasks whose rows all have one label: {has_one_label.sum()} of {len(has_one_label)}.",
            table.tasks[has_one_label].tolist(),
            "They teach nothing, and have no AUC. Check label=, or leave them out with set_split().",
            indices=np.flatnonzero(has_one_label).tolist(),
        )


def _repeated_tables(table: TaskTable) -> Iterator[Finding]:
    sources_by_checksum: dict[int, list[str]] = {}
    for source, checksum in table.facts.checksums:
        sources_by_checksum.setdefault(checksum, []).append(source)
    repeated = [sources for sources in sources_by_checksum.values() if len(sources) > 1]
    if repeated:
        message = "The same table is given twice, so query rows are also in the support."
        yield Finding("error", "same table", message, repeated, "Give each table once.")
