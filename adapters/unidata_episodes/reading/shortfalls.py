"""Tasks that are too small for the episodes that were asked for, and what `small_tasks` does about them."""

from typing import NamedTuple

from unidata.plugin import Array, DataError, Indices, listed
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions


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

    def refuse(self, table: TaskTable, indices: Indices) -> None:
        """Raise ValueError if any of the tasks at `indices` falls short in this way."""
        short = indices[self.applies[indices]]
        if len(short):
            raise DataError(
                f"The tasks {listed(table.tasks[short], 20)} have {self.what}. Pass small_tasks='drop' to "
                "preprocess() to leave them out, or ask for less."
            )


def unusable_with_any_options(table: TaskTable) -> Shortfall:
    """The tasks that cannot give a support and a query at all."""
    if table.two_stage:
        return Shortfall("rows in one stage only", (table.stage_rows == 0).any(axis=1))
    return Shortfall("a single row", table.rows < 2)


def shortfalls_of(table: TaskTable, options: EpisodeOptions) -> list[Shortfall]:
    """Each way in which the table's tasks can fall short of these options, the gravest first."""
    if table.two_stage:
        return [unusable_with_any_options(table)]
    positives = 2 * options.positives
    rows = options.rows_in_an_episode
    return [
        unusable_with_any_options(table),
        Shortfall(f"fewer than {positives} positive rows", table.positives < positives),
        Shortfall(f"fewer than {rows} rows", table.rows < rows, allows_an_episode=True),
    ]


def usable_tasks(table: TaskTable, options: EpisodeOptions, indices: Indices) -> Indices:
    """Those of `indices` that `small_tasks` keeps. It raises ValueError for those that it refuses."""
    for shortfall in shortfalls_of(table, options):
        if shortfall.is_an_error(options.small_tasks):
            shortfall.refuse(table, indices)
        elif options.small_tasks == "drop":
            indices = indices[~shortfall.applies[indices]]
    if not len(indices):
        raise ValueError(
            "small_tasks='drop' leaves this split with no task. Lower shots, queries or positives."
        )
    return indices
