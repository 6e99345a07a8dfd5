"""Tasks that are too small for the episodes that were asked for, and what `small_tasks` does about them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, DataError, Indices, JsonObject, listed
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions

_MOST_TASKS_IN_INFO = 10


class Shortfall(NamedTuple):
    """One way in which tasks can be too small."""

    what: str
    """It completes the sentence "The tasks have ..."."""
    applies: Array
    """For each task, whether it falls short in this way."""
    allows_an_episode: bool = False
    """Whether picking with replacement makes up for it."""

    def is_an_error(self, small_tasks: str) -> bool:
        """Whether a loader refuses such a task under this policy."""
        if small_tasks == "replace":
            return not self.allows_an_episode
        return small_tasks == "raise"

    def refuse(self, tasks: Array, indices: Indices) -> None:
        """Raise ValueError if any of the tasks at `indices` falls short in this way."""
        short = indices[self.applies[indices]]
        if len(short):
            raise DataError(
                f"The tasks {listed(tasks[short], 20)} have {self.what}. Pass small_tasks='drop' to "
                "preprocess() to leave them out, or ask for less."
            )


def without_two_sets(table: TaskTable) -> Shortfall:
    """The tasks that cannot give a support and a query at all."""
    if table.two_stage:
        return Shortfall("rows in one stage only", (table.stage_rows == 0).any(axis=1))
    return Shortfall("a single row", table.rows < 2)


def shortfalls_of(table: TaskTable, options: EpisodeOptions) -> list[Shortfall]:
    """Each way in which the table's tasks can fall short of these options, the gravest first."""
    shots, queries = options.shots, options.queries
    if table.two_stage and queries != "all":
        return [without_two_sets(table)]
    if table.two_stage:
        first, second = table.stage_rows.T
        unusable = without_two_sets(table) if shots else Shortfall("no row in the second stage", second == 0)
        return [
            unusable,
            Shortfall(f"fewer than {shots} rows in the first stage", first < shots, allows_an_episode=True),
        ]
    positives = 2 * options.positives
    rows = options.rows_needed
    return [
        *([without_two_sets(table)] if shots else []),
        Shortfall(f"fewer than {positives} positive rows", table.positives < positives),
        Shortfall(f"fewer than {rows} rows", table.rows < rows, allows_an_episode=True),
    ]


def usable_tasks(
    shortfalls: Sequence[Shortfall], small_tasks: str, tasks: Array, indices: Indices
) -> Indices:
    """Those of `indices` that `small_tasks` keeps. It raises ValueError for those that it refuses."""
    for shortfall in shortfalls:
        if shortfall.is_an_error(small_tasks):
            shortfall.refuse(tasks, indices)
        elif small_tasks == "drop":
            indices = indices[~shortfall.applies[indices]]
    if not len(indices):
        raise ValueError(
            "small_tasks='drop' leaves this split with no task. Lower shots, queries or positives."
        )
    return indices


def small_tasks_in_info(shortfalls: Sequence[Shortfall], tasks: Array, sizes: Indices) -> JsonObject:
    """How many tasks are too small, and the sizes of the first few."""
    small = np.flatnonzero(np.any([shortfall.applies for shortfall in shortfalls], axis=0))
    shown = small[:_MOST_TASKS_IN_INFO]
    names = [str(task) if isinstance(task, tuple) else task for task in tasks[shown].tolist()]
    return {
        "small task count": len(small),
        "small tasks": dict(zip(names, sizes[shown].tolist(), strict=True)),
    }
