"""`EpisodeReader`: select each task's rows, fetch and decode them, and arrange them as a batch."""

import numpy as np

from unidata.plugin import Array, Context, Indices, JsonObject, Tensor, named_tuple
from unidata_episodes.batch import EpisodeBatch, episode_batch
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import EpisodeOptions
from unidata_episodes.reading.decoding import Decoder
from unidata_episodes.reading.selecting import Selector
from unidata_episodes.reading.shortfalls import shortfalls_of


class EpisodeReader:
    """Reads batches for one table, one set of options and one set of statistics."""

    def __init__(self, table: TaskTable, options: EpisodeOptions, fitted: JsonObject) -> None:
        self._table = table
        self._is_nested = options.layout == "nested"
        self._select = Selector(table, options)
        self._decoder = Decoder(table.facts, fitted, options.normalize or {})
        group_names = tuple(group.name for group in table.schema.groups)
        self._features_type = None if group_names == ("",) else named_tuple("Features", group_names)
        # Loaders never ask for such tasks, but a caller of `read` may.
        self._without_an_episode = [
            shortfall
            for shortfall in shortfalls_of(table, options)
            if not shortfall.allows_an_episode and shortfall.applies.any()
        ]

    def read(self, indices: Indices, context: Context) -> EpisodeBatch:
        """An episode for each of the tasks at `indices`."""
        for shortfall in self._without_an_episode:
            shortfall.refuse(self._table.tasks, np.asarray(indices))
        arrays = self._table.store.arrays
        records, shots, queries, query_mask = self._select(arrays, indices, context)
        fields = self._decoder.decode(arrays, records, context)
        episodes = len(indices)
        border = episodes * shots
        support = [field[:border].reshape(episodes, shots, *field.shape[1:]) for field in fields]
        query = [field[border:].reshape(episodes, queries, *field.shape[1:]) for field in fields]
        if query_mask is None:
            return episode_batch(*self._x_and_y(support), *self._x_and_y(query))
        is_padding = ~query_mask
        for field in query:
            field[is_padding] = 0
        mask = list(query_mask) if self._is_nested else query_mask
        return episode_batch(*self._x_and_y(support), *self._x_and_y(query), query_mask=mask)

    def _x_and_y(self, fields: list[Array]) -> tuple[Tensor, Tensor]:
        *groups, labels = fields
        if self._features_type is None:
            (features,) = groups
            return (list(features), list(labels)) if self._is_nested else (features, labels)
        if self._is_nested:
            groups_by_task = zip(*groups, strict=True)
            return list(map(list, groups_by_task)), list(labels)
        return self._features_type._make(groups), labels
