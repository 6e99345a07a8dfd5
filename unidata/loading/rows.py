"""A selection of the rows of several arrays, which copies none of them until a batch is read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unidata.loading.context import Context
from unidata.support.memory_maps import SharedArray
from unidata.support.types import Array, Indices


@dataclass(frozen=True, eq=False)
class Picks:
    """For each sample of a selection or a concatenation: which of its sources holds it, and in which row."""

    sources: Indices
    rows: Indices

    @classmethod
    def all_of(cls, size: int) -> "Picks":
        """Every row of one source."""
        return cls(np.zeros(size, np.int64), np.arange(size))

    @classmethod
    def concatenated(cls, parts: Sequence["Picks"], source_counts: Sequence[int]) -> "Picks":
        """The parts end to end, over their lists of sources end to end."""
        first_sources = np.cumsum([0, *source_counts[:-1]])
        sources = [part.sources + first for part, first in zip(parts, first_sources, strict=True)]
        return cls(np.concatenate(sources), np.concatenate([part.rows for part in parts]))

    def __len__(self) -> int:
        return len(self.rows)

    def selected(self, indices: Indices) -> "Picks":
        """The picks at these indices."""
        return Picks(self.sources[indices], self.rows[indices])

    def by_source(self, indices: Indices) -> Iterator[tuple[int, Indices, Indices]]:
        """For each source that the samples come from: its number, their places in `indices`, and their rows."""
        sources = self.sources[indices]
        for source in np.unique(sources).tolist():
            places = np.flatnonzero(sources == source)
            yield source, places, self.rows[indices[places]]


class Rows:
    """Rows of one dtype and shape, from one array or picked from several."""

    def __init__(self, arrays: Sequence[SharedArray], picks: Picks | None) -> None:
        self._arrays = arrays
        self._picks = picks
        self.dtype = np.result_type(*self.arrays) if len(arrays) > 1 else self.arrays[0].dtype
        self.shape = (len(self.arrays[0] if picks is None else picks), *self.arrays[0].shape[1:])

    @classmethod
    def of(cls, array: Array) -> "Rows":
        return cls([SharedArray(array)], None)

    @classmethod
    def concatenated(cls, parts: Sequence["Rows"]) -> "Rows":
        picks = Picks.concatenated(
            [part._all_picks() for part in parts], [len(part._arrays) for part in parts]
        )
        return cls([array for part in parts for array in part._arrays], picks)

    @property
    def arrays(self) -> list[Array]:
        return [shared.array for shared in self._arrays]

    def __len__(self) -> int:
        return self.shape[0]

    def selected(self, indices: Indices) -> "Rows":
        return Rows(self._arrays, self._all_picks().selected(indices))

    def read(self, indices: Indices, context: Context) -> Array:
        """The rows at `indices`, as a new array."""
        if len(self._arrays) == 1:
            rows = indices if self._picks is None else self._picks.rows[indices]
            return context.take(self._arrays[0].array, rows)
        out = context.empty((len(indices), *self.shape[1:]), self.dtype)
        for source, places, rows in self._all_picks().by_source(indices):
            out[places] = self._arrays[source].array[rows]
        return out

    def whole(self) -> Array:
        """Every row. This copies unless they are those of one array."""
        if self._picks is None:
            return self._arrays[0].array
        return self.read(np.arange(len(self)), Context.outside_loader())

    def _all_picks(self) -> Picks:
        return Picks.all_of(len(self)) if self._picks is None else self._picks
