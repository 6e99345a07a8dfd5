"""From classes to episodes: choose the other classes and their samples, and have the inner dataset read them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from unidata.plugin import (
    Array,
    BaseDataset,
    Context,
    Indices,
    Tensor,
    fields_by_name,
    kernel,
    map_fields,
    named_tuple,
)
from unidata_episodes.batch import EpisodeBatch, episode_batch
from unidata_episodes.few_shot.divisions import Divisions
from unidata_episodes.few_shot.members import Members
from unidata_episodes.options import FewShotOptions
from unidata_episodes.reading.picking import distinct, pick_rows


class FewShotReader:
    """Reads batches for one split and one set of options. The classes of an episode all come from one of `pools`."""

    def __init__(
        self,
        inner: BaseDataset,
        members: Members,
        divisions: Divisions,
        pools: Sequence[Indices],
        ways: int,
        options: FewShotOptions,
    ) -> None:
        self._inner = inner
        self._members = members
        self._divisions = divisions
        self._ways = ways
        self._options = options
        self._no_positives = np.zeros(len(members.names), np.int64)

        self._pooled = np.concatenate(pools)
        sizes = np.array([len(pool) for pool in pools])
        self._place_of_class = np.full(len(members.names), -1)
        self._place_of_class[self._pooled] = np.arange(len(self._pooled))
        self._pool_sizes = sizes.repeat(sizes)
        self._pool_starts = (np.cumsum(sizes) - sizes).repeat(sizes)

    def read(self, indices: Indices, context: Context) -> EpisodeBatch:
        """An episode that has each of the classes at `indices`, at a random place among its ways."""
        episodes, ways = len(indices), self._ways
        shots, queries = self._options.shots, self._options.queries
        context = context.inner(np.arange(episodes), context.parts)  # so that a class's episodes differ
        classes = self._classes_with(indices, context)

        numbers = context.random("samples", ways, 2, shots + queries).reshape(episodes * ways, 2, -1)
        index = (self._members.starts, self._no_positives, self._members.samples)
        samples = self._members.samples[pick_rows(classes.ravel(), *index, shots, queries, 0, numbers)]

        # The samples are every episode's support, and then every episode's query.
        border = episodes * ways * shots
        supports = samples[:border].reshape(episodes, ways, shots)
        self._divisions.pick(classes, context, supports, samples[border:].reshape(episodes, ways, queries))

        support_slots, query_slots = np.arange(ways * shots), ways * shots + np.arange(ways * queries)
        rows = np.concatenate(
            [np.arange(episodes).repeat(len(slots)) for slots in (support_slots, query_slots)]
        )
        slots = np.concatenate([np.tile(support_slots, episodes), np.tile(query_slots, episodes)])
        inputs = self._inputs_in(self._inner.read(samples, context.inner(rows, slots)))

        labels = np.arange(ways)
        return episode_batch(
            map_fields(partial(_by_episode, slice(border), episodes), inputs),
            np.tile(labels.repeat(shots), (episodes, 1)),
            map_fields(partial(_by_episode, slice(border, None), episodes), inputs),
            np.tile(labels.repeat(queries), (episodes, 1)),
            **({"classes": classes} if self._options.with_classes else {}),
        )

    def _classes_with(self, indices: Indices, context: Context) -> Indices:
        """`[episodes, ways]`."""
        places = self._place_of_class[indices]
        if places.min() < 0 or self._pool_sizes[places].min() < self._ways:
            raise ValueError(
                f"These classes cannot give an episode of {self._ways} ways. Read them through a loader."
            )
        starts = self._pool_starts[places]
        chosen = _with_others(
            places - starts, self._pool_sizes[places], context.random("classes", self._ways)
        )
        return np.asarray(self._pooled[starts[:, None] + chosen])

    def _inputs_in(self, batch: object) -> Tensor:
        """The batch without its labels: the one field that is left, or a NamedTuple of several."""
        fields = dict(fields_by_name(batch))
        if len(fields) > 1:
            del fields[self._members.label_among(list(fields))]
        if len(fields) == 1:
            return fields.popitem()[1]
        return named_tuple("Features", tuple(fields))._make(fields.values())


def _by_episode(rows: slice, episodes: int, field: Tensor) -> Tensor:
    own = field[rows]
    length = len(own) // episodes
    if isinstance(own, list):
        return [own[episode * length : (episode + 1) * length] for episode in range(episodes)]
    return own.reshape(episodes, length, *own.shape[1:])


@kernel
def _with_others(owns: Indices, sizes: Indices, numbers: Array) -> Indices:
    """For each episode, different places below its size. One of them, at random, is its own."""
    ways = numbers.shape[1]
    places = np.empty((len(owns), ways), np.int64)
    for episode, own in enumerate(owns):
        others = distinct(sizes[episode] - 1, 0, 0, numbers[episode, 1:])
        others[others >= own] += 1
        way = int(numbers[episode, 0] * ways)
        places[episode, :way] = others[:way]
        places[episode, way] = own
        places[episode, way + 1 :] = others[way:]
    return places
