"""Which records a batch's episodes consist of, in each of the modes."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Context, Indices, UnevenBatchError
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions
from unidata_episodes.reading import walking
from unidata_episodes.reading.picking import pick_rows

_TASKS_THAT_FIT = 0.9  # by default, this share of the tasks needs only one episode for all its queries
_WIDEST_QUERY = 1024


class Selected(NamedTuple):
    """The records of a batch."""

    records: Indices
    """Those of every episode's support, and then those of every episode's query."""
    shots: int
    queries: int
    query_mask: Array | None = None
    """bool `[episodes, queries]`, if queries are padded. The padding has some record of its task."""


def remaining_rows(stage_rows: Indices, shots: int) -> Indices:
    """For each task, how many rows are not in its support."""
    if stage_rows.shape[1] == 2:
        return stage_rows[:, 1]
    return np.maximum(stage_rows[:, 0] - shots, 1)


def query_width(table: TaskTable, options: EpisodeOptions) -> int:
    """The rows of an episode's query, with any padding. A selection has the width of its parent."""
    if options.queries != "all":
        return options.queries
    if options.query_width:
        return options.query_width
    usual = np.quantile(remaining_rows(table.stored_stage_rows, options.shots), _TASKS_THAT_FIT)
    return min(1 << math.ceil(math.log2(max(usual, 1))), _WIDEST_QUERY)


class Selector:
    """Selects records for one table and one set of options."""

    def __init__(self, table: TaskTable, options: EpisodeOptions) -> None:
        self._table = table
        self._options = options
        self._is_ordered = table.request.order_by is not None
        self._width = query_width(table, options)
        rows_in_an_episode = options.shots + self._width
        refills_or_shuffles = options.positives > 0 or table.rows.min() < rows_in_an_episode
        self._numbers_shape = (2 if refills_or_shuffles else 1, rows_in_an_episode)

    def __call__(self, arrays: Mapping[str, Array], indices: Indices, context: Context) -> Selected:
        table, shots = self._table, self._options.shots
        tasks = table.task_numbers[indices]
        if self._options.queries != "all" and not table.two_stage and not self._is_ordered:
            numbers = context.random("rows", *self._numbers_shape)
            index = (arrays["starts"], arrays["positives"], arrays["by_label"])
            records = pick_rows(tasks, *index, shots, self._width, self._options.positives, numbers)
            return Selected(records, shots, self._width)

        starts = arrays["starts"][tasks * table.sources.stage_count, None]
        if self._options.queries != "all" and table.two_stage:
            return self._whole_stages(starts, table.stage_rows[indices], context)
        numbers = _numbers_for(len(tasks), shots + self._width, context)
        stage_rows = table.stage_rows[indices]
        if self._options.queries != "all":
            rows = walking.in_time(stage_rows[:, 0], shots, self._width, context.training, numbers)
            return _of_rows(starts + rows, shots)
        if (context.parts * self._width >= remaining_rows(stage_rows, shots)).any():
            raise ValueError("A task was asked for more parts than it has.")
        rows = walking.padded(stage_rows, context.parts, shots, self._is_ordered, context.training, numbers)
        return _of_rows(starts + rows.clip(0), shots)._replace(query_mask=rows[:, shots:] != walking.PADDING)

    def _whole_stages(self, starts: Indices, stage_rows: Indices, context: Context) -> Selected:
        """Each task's whole first stage, shuffled unless it is ordered, and then its whole second stage."""
        if (stage_rows != stage_rows[0]).any():
            raise UnevenBatchError(
                "With two stages, tasks differ in size. Use batch_size=1, or queries='all'."
            )
        shots, queries = stage_rows[0].tolist()
        rows = np.tile(np.arange(shots + queries), (len(starts), 1))
        if not self._is_ordered:
            rows[:, :shots] = _numbers_for(len(starts), shots, context).argsort(axis=1)
        return _of_rows(starts + rows, shots)


def _numbers_for(episodes: int, count: int, context: Context) -> Array:
    numbers = context.random("rows", count)
    if len(numbers) != episodes:
        raise ValueError("The random numbers need a row for each episode.")
    return numbers


def _of_rows(records: Indices, shots: int) -> Selected:
    """From `[episodes, shots + queries]`."""
    return Selected(np.append(records[:, :shots], records[:, shots:]), shots, records.shape[1] - shots)
