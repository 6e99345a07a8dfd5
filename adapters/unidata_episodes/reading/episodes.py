"""`EpisodeReader`: pick each task's rows, fetch and decode them, and arrange them as a batch."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Context, Indices, Tensor, UnevenBatchError, named_tuple
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions
from unidata_episodes.reading.decoding import Decoder
from unidata_episodes.reading.picking import pick_rows
from unidata_episodes.reading.shortfalls import shortfalls_of


class EpisodeBatch(NamedTuple):
    """An x is `[tasks, rows, width]`, or a NamedTuple of those by group. A y is `[tasks, rows]`."""

    support_x: Tensor
    support_y: Tensor
    query_x: Tensor
    query_y: Tensor


class EpisodeReader:
    """Reads batches for one table, one set of options and one set of vocabularies."""

    def __init__(
        self, table: TaskTable, options: EpisodeOptions, vocabularies: Mapping[str, list[str]]
    ) -> None:
        self._table = table
        self._options = options
        self._decoder = Decoder(table.facts, vocabularies)
        group_names = tuple(group.name for group in table.schema.groups)
        self._features_type = None if group_names == ("",) else named_tuple("Features", group_names)
        # Loaders never ask for such tasks, but a caller of `read` may.
        self._without_an_episode = [
            shortfall
            for shortfall in shortfalls_of(table, options)
            if not shortfall.allows_an_episode and shortfall.applies.any()
        ]
        refills_or_shuffles = options.positives > 0 or table.rows.min() < options.rows_in_an_episode
        self._numbers_shape = (2 if refills_or_shuffles else 1, options.rows_in_an_episode)

    def read(self, indices: Indices, context: Context) -> EpisodeBatch:
        """An episode for each of the tasks at `indices`."""
        for shortfall in self._without_an_episode:
            shortfall.refuse(self._table, np.asarray(indices))
        arrays = self._table.store.arrays
        tasks = self._table.task_numbers[indices]
        if self._table.two_stage:
            shots, queries = self._common_stage_rows(indices)
            rows = _rows_of_both_stages(tasks, arrays["starts"], shots, queries, context)
        else:
            options = self._options
            shots = options.shots
            queries = options.queries
            numbers = context.random("rows", *self._numbers_shape)
            index = (arrays["starts"], arrays["positives"], arrays["by_label"])
            rows = pick_rows(tasks, *index, shots, queries, options.positives, numbers)

        fields = self._decoder.decode(context.take(arrays["records"], rows))
        episodes = len(tasks)
        border = episodes * shots
        support = [field[:border].reshape(episodes, shots, *field.shape[1:]) for field in fields]
        query = [field[border:].reshape(episodes, queries, *field.shape[1:]) for field in fields]
        return EpisodeBatch(*self._x_and_y(support), *self._x_and_y(query))

    def _common_stage_rows(self, indices: Indices) -> list[int]:
        stage_rows = self._table.stage_rows[indices]
        if (stage_rows != stage_rows[0]).any():
            raise UnevenBatchError("With two stages, tasks differ in size. Use batch_size=1.")
        return list(stage_rows[0].tolist())

    def _x_and_y(self, fields: list[Array]) -> tuple[Tensor, Tensor]:
        *groups, labels = fields
        is_nested = self._options.layout == "nested"
        if self._features_type is None:
            (features,) = groups
            return (list(features), list(labels)) if is_nested else (features, labels)
        if is_nested:
            groups_by_task = zip(*groups, strict=True)
            return list(map(list, groups_by_task)), list(labels)
        return self._features_type._make(groups), labels


def _rows_of_both_stages(
    tasks: Indices, starts: Indices, shots: int, queries: int, context: Context
) -> Indices:
    """Each task's whole first stage, shuffled, and then each task's whole second stage, in its order."""
    numbers = context.random("rows", shots)
    if len(numbers) != len(tasks):
        raise ValueError("The random numbers need a row for each episode.")
    support = starts[2 * tasks, None] + numbers.argsort(axis=1)
    query = starts[2 * tasks + 1, None] + np.arange(queries)
    return np.append(support, query)
