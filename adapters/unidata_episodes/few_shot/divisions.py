"""Keeping each group, such as a patient, wholly on the support's side of an episode or on the query's.

The samples of a class stand in a ring, group by group. A division gives an arc of whole groups to the support, and
the rest of the ring to the query. A class that is all one group has nothing to keep apart.
"""

import numpy as np

from unidata.plugin import Array, Context, Indices, kernel
from unidata_episodes.few_shot.members import Members
from unidata_episodes.reading.picking import distinct, support_pool


class Divisions:
    """The divisions of each class for one size of episode.

    Attributes:
        is_divided: for each class, whether it has several groups.
        is_short: whether it has, but no division leaves enough samples on both sides.
    """

    def __init__(self, members: Members, groups: Indices | None, shots: int, queries: int) -> None:
        self._shots = shots
        self._queries = queries
        self._rings: dict[int, Indices] = {}
        self._arcs: dict[int, Indices] = {}
        self.is_divided = np.zeros(len(members.names), bool)
        self.is_short = np.zeros(len(members.names), bool)
        # With a group for each sample, any two samples are apart already.
        if groups is None or not shots or len(np.unique(groups)) == len(groups):
            return
        for number, samples in enumerate(np.split(members.samples, members.starts[1:-1])):
            _, group_sizes = np.unique(groups[samples], return_counts=True)
            if not 1 < len(group_sizes) < len(samples):
                continue
            arcs = self._arcs_with_enough(group_sizes)
            self.is_divided[number] = True
            self.is_short[number] = not len(arcs)
            self._rings[number] = samples[np.argsort(groups[samples], kind="stable")]
            self._arcs[number] = arcs if len(arcs) else _shortest_arcs(group_sizes, 1)

    def pick(self, classes: Indices, context: Context, supports: Indices, queries: Indices) -> None:
        """Overwrite the samples of the divided ones among `[episodes, ways]`, in `[episodes, ways, samples]`."""
        divided = np.argwhere(self.is_divided[classes]).tolist()
        if not divided:
            return
        ways = classes.shape[1]
        choices = context.random("divisions", ways)
        support_numbers = context.random("divided support", ways, self._shots)
        query_numbers = context.random("divided query", ways, self._queries)
        for episode, way in divided:
            ring, arcs = self._rings[classes[episode, way]], self._arcs[classes[episode, way]]
            start, length = arcs[int(choices[episode, way] * len(arcs))]
            in_arc = _places(length, support_numbers[episode, way])
            beyond_arc = length + _places(len(ring) - length, query_numbers[episode, way])
            supports[episode, way] = ring.take(start + in_arc, mode="wrap")
            queries[episode, way] = ring.take(start + beyond_arc, mode="wrap")

    def _arcs_with_enough(self, group_sizes: Indices) -> Indices:
        """Those that give the support its share of the class, or else those that just fill it."""
        size = int(group_sizes.sum())
        share = support_pool(size, self._shots, self._queries, 1)
        arcs = _shortest_arcs(group_sizes, max(share, self._shots))
        leaves_too_few = size - arcs[:, 1] < self._queries
        arcs[leaves_too_few] = _shortest_arcs(group_sizes, self._shots)[leaves_too_few]
        return arcs.compress(size - arcs[:, 1] >= self._queries, axis=0)


def _shortest_arcs(group_sizes: Indices, least: int) -> Indices:
    """For each group, its start in the ring and the length of the shortest arc from there with so many samples."""
    stops = np.cumsum(np.tile(group_sizes, 2))
    starts = stops[: len(group_sizes)] - group_sizes
    own_stops = stops.take(stops.searchsorted(starts + least), mode="clip")
    return np.column_stack([starts, own_stops - starts])


@kernel
def _places(size: int, numbers: Array) -> Indices:
    """A place below `size` for each random number. They differ, if there are enough."""
    if size < len(numbers):
        return (numbers * size).astype(np.int64)
    return distinct(size, 0, 0, numbers)
