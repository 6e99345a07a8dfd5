"""The source of a selection or a concatenation."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from unidata.plugin import Cache, Indices, JsonObject, Location, Paths, Picks, derived, digest, files, vision
from unidata_images.labels.class_map import Labels
from unidata_images.reading.pixel_range import PixelRange
from unidata_images.reading.sources import Images, Preview, Reader, Source


class Picked(Source):
    """Images picked from the sources of opened datasets. They are read there, and so from the same cache entries."""

    def __init__(self, sources: Sequence[Source], picks: Picks) -> None:
        super().__init__()
        self._sources = sources
        self._picks = picks
        self._paths: Paths | None = None
        self._labels: Labels | None = None

    @classmethod
    def selection(cls, source: Source, indices: Indices) -> "Picked":
        """The images of `source` at `indices`. Sources of which nothing is left are let go."""
        whole = cls._all_of(source)
        picks = whole._picks.selected(indices)
        used, new_numbers = np.unique(picks.sources, return_inverse=True)
        return cls([whole._sources[number] for number in used], Picks(new_numbers, picks.rows))

    @classmethod
    def concatenation(cls, sources: Sequence[Source]) -> "Picked":
        """The images of `sources`, end to end."""
        parts = [cls._all_of(source) for source in sources]
        picks = Picks.concatenated([part._picks for part in parts], [len(part._sources) for part in parts])
        return cls([source for part in parts for source in part._sources], picks)

    @classmethod
    def _all_of(cls, source: Source) -> "Picked":
        """One `Picked` never holds another, so reading is as quick however often it was selected from."""
        return source if isinstance(source, Picked) else cls([source], Picks.all_of(len(source)))

    def __len__(self) -> int:
        return len(self._picks)

    def reader(self, resizing: vision.Resizing, cache: Cache | None) -> Reader:
        readers = [source.reader(resizing, cache) for source in self._sources]
        if len(readers) == 1:  # its images then stay packed, and are not copied
            return lambda indices: readers[0](self._picks.rows[indices])
        return lambda indices: Images(
            self._gathered(indices, lambda number, rows: readers[number](rows).pixels)
        )

    def previewer(self, least_side: int) -> Callable[[int], Preview]:
        previewers = [source.previewer(least_side) for source in self._sources]
        return lambda index: previewers[self._picks.sources[index]](int(self._picks.rows[index]))

    def identity(self) -> JsonObject:
        sources = {f"source {number}": source.identity() for number, source in enumerate(self._sources)}
        return {**sources, "picks": digest(self._picks.sources, self._picks.rows)}

    @property
    def labels(self) -> Labels:
        if self._labels is None:
            starts = np.cumsum([0, *map(len, self._sources)])
            of_all = Labels.concatenated([source.labels for source in self._sources])
            self._labels = of_all.take(starts[self._picks.sources] + self._picks.rows)
        return self._labels

    @property
    def paths(self) -> Paths | None:
        if self._paths is None:
            parts = [source.paths for source in self._sources if source.paths is not None]
            if len(parts) < len(self._sources):
                return None
            root = files.common_folder(part.root for part in parts)
            root_length = len(files.join(root, ""))
            full = self._gathered(np.arange(len(self)), lambda number, rows: parts[number].full(rows))
            self._paths = Paths(root, (path[root_length:] for path in full))
        return self._paths

    @property
    def folders(self) -> list[Location]:
        return [folder for source in self._sources for folder in source.folders]

    def name_of(self, index: int) -> str | int:
        if self.paths is not None:
            return self.paths.relative(np.array([index]))[0]
        source = self._sources[self._picks.sources[index]]
        row = int(self._picks.rows[index])
        return source.origins(np.array([row]))[0] if source.folders else index

    @property
    def has_remote_shards(self) -> bool:
        return any(source.has_remote_shards for source in self._sources)

    def shards(self) -> Indices:
        by_source = [source.shards() for source in self._sources]
        numbers = np.empty(len(self), np.int64)
        for number, places, rows in self._picks.by_source(np.arange(len(self))):
            own = by_source[number]
            numbers[places] = (rows if own is None else own[rows]) * len(self._sources) + number
        return numbers

    def origins(self, indices: Indices) -> list[str]:
        return self._gathered(indices, lambda number, rows: self._sources[number].origins(rows))

    def with_range(self, known: PixelRange) -> "Picked":
        return Picked([source.with_range(known) for source in self._sources], self._picks)

    @derived
    def pixel_range(self) -> PixelRange | None:
        """Each source keeps its own range, so the whole has one only if they agree."""
        ranges = {source.pixel_range for source in self._sources}
        return ranges.pop() if len(ranges) == 1 else None

    def range_in_words(self) -> str:
        return " + ".join(dict.fromkeys(source.range_in_words() for source in self._sources))

    def _gathered[Item](
        self, indices: Indices, fetch: Callable[[int, Indices], Iterable[Item]]
    ) -> list[Item]:
        """Ask each source once, by `fetch(its number, rows)`, and put the answers in the order of `indices`."""
        item_at: dict[int, Item] = {}
        for number, places, rows in self._picks.by_source(indices):
            item_at.update(zip(places.tolist(), fetch(number, rows), strict=True))
        return [item_at[place] for place in range(len(indices))]
