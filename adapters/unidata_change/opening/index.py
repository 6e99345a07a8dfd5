"""`Index`: a dataset's tiles, the pairs in which they lie, and the sources that hold those."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unidata.plugin import Array, Indices, JsonObject, derived, digest, vision
from unidata_change.opening.frames import Frame
from unidata_change.opening.sites import Sites
from unidata_change.opening.sources import Decoding, Source
from unidata_change.opening.tiles import Region, Tiles


class Part(NamedTuple):
    """A source, and how it is decoded now."""

    source: Source
    decoding: Decoding


class IndexedPair(NamedTuple):
    """Where an index finds a pair."""

    part: int
    row: int
    """Its place in the lists of the part's source."""
    tiles_as_opened: int
    """How many tiles it had before any selection."""


@dataclass(frozen=True, eq=False)
class Index:
    """An opened dataset has one part. Selections and concatenations refer to their parents' parts."""

    parts: Sequence[Part]
    pairs: Sequence[IndexedPair]
    names: list[str]
    """A different one for each pair."""
    grounds: Indices
    """A number for each pair. Pairs of two sources that have the same images have the same one."""
    tiles: Tiles
    is_as_opened: bool = False
    is_concatenated: bool = False

    @classmethod
    def of(cls, source: Source) -> "Index":
        """Every tile of a source."""
        sizes = [frame.size for frame in source.frames]
        if source.tile_size is None or source.stride is None:
            tiles = Tiles.whole(sizes)
        else:
            tiles = Tiles.cut(sizes, source.tile_size, source.stride, source.scenes.runs_lengthwise)
        pairs = [IndexedPair(0, row, count) for row, count in enumerate(np.bincount(tiles.pairs).tolist())]
        parts = [Part(source, source.decoding)]
        return cls(parts, pairs, list(source.names), np.arange(len(pairs)), tiles, is_as_opened=True)

    @classmethod
    def concatenated(cls, indexes: Sequence["Index"], dataset_names: Sequence[str]) -> "Index":
        """The tiles of several, end to end. A part or a pair that two of them have is kept once."""
        parts: list[Part] = []
        number_of_pair: dict[IndexedPair, int] = {}
        names, owners, tiles = [], [], []
        for index, dataset_name in zip(indexes, dataset_names, strict=True):
            parts += [part for part in index.parts if part not in parts]
            part_numbers = [parts.index(part) for part in index.parts]
            pairs = [pair._replace(part=part_numbers[pair.part]) for pair in index.pairs]
            for pair, name in zip(pairs, index.names, strict=True):
                if pair not in number_of_pair:
                    number_of_pair[pair] = len(number_of_pair)
                    names.append(name)
                    owners.append(dataset_name)
            tiles.append(index.tiles.renumbered(np.array([number_of_pair[pair] for pair in pairs])))

        ground_of_files: dict[tuple[str, ...], int] = {}
        grounds = []
        for pair in number_of_pair:
            date_files = parts[pair.part].source.date_files(pair.row)
            grounds.append(ground_of_files.setdefault(date_files, len(ground_of_files)))
        return cls(
            parts=parts,
            pairs=list(number_of_pair),
            names=_without_clashes(names, owners),
            grounds=np.array(grounds),
            tiles=Tiles.concatenated(tiles),
            is_concatenated=True,
        )

    def selected(self, indices: Indices) -> "Index":
        """Only the tiles at `indices`, and only the pairs and parts that those lie in."""
        tiles = self.tiles.take(indices)
        kept_pairs, pair_of_tile = np.unique(tiles.pairs, return_inverse=True)
        pairs = [self.pairs[number] for number in kept_pairs.tolist()]
        kept_parts = sorted({pair.part for pair in pairs})
        return Index(
            parts=[self.parts[number] for number in kept_parts],
            pairs=[pair._replace(part=kept_parts.index(pair.part)) for pair in pairs],
            names=[self.names[number] for number in kept_pairs.tolist()],
            grounds=self.grounds[kept_pairs],
            tiles=replace(tiles, pairs=pair_of_tile),
            is_concatenated=self.is_concatenated,
        )

    def decoded_by(self, decoding_of: Callable[[Part, list[int]], Decoding]) -> "Index":
        """The same tiles, with each part decoded as `decoding_of(part, its rows)` says."""
        parts = [
            Part(part.source, decoding_of(part, self.rows_of(number)))
            for number, part in enumerate(self.parts)
        ]
        return replace(self, parts=parts)

    @property
    def tile_size(self) -> vision.Size | None:
        """It is None where each pair is one tile."""
        return self.parts[0].source.tile_size

    @property
    def has_lone_scene(self) -> bool:
        """Whether some tiles are of a scene that is split into regions."""
        return any(part.source.scenes.is_lone for part in self.parts)

    def rows_of(self, part: int) -> list[int]:
        """The rows of a part's source that are pairs of this index."""
        return [pair.row for pair in self.pairs if pair.part == part]

    def locate(self, pair: int) -> tuple[Source, int]:
        """A pair's source, and its row there."""
        found = self.pairs[pair]
        return self.parts[found.part].source, found.row

    def located_pairs(self) -> list[tuple[Source, int]]:
        """What `locate` gives for each pair."""
        return [self.locate(pair) for pair in range(len(self.pairs))]

    def pair_sizes(self) -> list[vision.Size]:
        """Each pair's height and width."""
        return [source.frames[row].size for source, row in self.located_pairs()]

    def frame(self, pair: int) -> Frame:
        """A pair's size and grid."""
        source, row = self.locate(pair)
        return source.frames[row]

    @derived
    def sites(self) -> Sites:
        """Which pairs show the same ground. `groups=False` says that a source's grids do not tell."""
        located = self.located_pairs()
        trusted_grounds = self.grounds[[source.scenes.follows_grids for source, _ in located]]
        frames = [
            source.frames[row] if is_trusted else source.frames[row]._replace(grid=None)
            for (source, row), is_trusted in zip(located, np.isin(self.grounds, trusted_grounds), strict=True)
        ]
        return Sites(frames, self.grounds)

    def pair_scenes(self) -> list[str]:
        """The name of each pair's scene."""
        return [source.scenes.names[row] for source, row in self.located_pairs()]

    def labelled_pairs(self) -> Array:
        """Whether each pair has a mask or label maps."""
        return np.array([source.is_labelled(row) for source, row in self.located_pairs()])

    def partial_pairs(self) -> Array:
        """Whether each pair has lost tiles to a selection."""
        if self.is_as_opened:
            return np.zeros(len(self.pairs), bool)
        distinct = np.unique(np.column_stack([self.tiles.pairs, self.tiles.corners]), axis=0)
        return np.asarray(np.bincount(distinct[:, 0]) < [pair.tiles_as_opened for pair in self.pairs])

    def on_ground(self, indices: Indices) -> Tiles:
        """The tiles at `indices`, with their pairs' grounds in place of the pairs."""
        return self.tiles.take(indices).renumbered(self.grounds)

    def overlapping(self, indices: Indices, others: Indices) -> Array:
        """Which tiles of `indices` share ground with one of `others`."""
        held = Region(self.sites.on_site(self.tiles.take(others)))
        return held.touches(self.sites.on_site(self.tiles.take(indices)))

    def tile_sources(self) -> Array:
        """Text for each tile, which is equal wherever the same pixels of the same files are opened."""
        of_pair = [digest(np.array(source.date_files(row))) for source, row in self.located_pairs()]
        places = zip(self.tiles.pairs.tolist(), self.tiles.corners.tolist(), strict=True)
        return np.array([f"{of_pair[pair]} {top} {left}" for pair, (top, left) in places])

    def identity(self) -> JsonObject:
        """What tells these tiles from others, however they are decoded now."""
        if self.is_as_opened:
            return self.parts[0].source.identity()
        return {
            **{f"source {number}": part.source.identity() for number, part in enumerate(self.parts)},
            "pairs": digest(np.array(self.pairs)),
            "tiles": digest(self.tiles.table()),
        }


def _without_clashes(names: Sequence[str], owners: Sequence[str]) -> list[str]:
    """A name that several pairs have gets its dataset's name in front, and a count if that is not enough."""
    repeats = Counter(names)
    taken = {name for name in names if repeats[name] == 1}
    unique = []
    for name, owner in zip(names, owners, strict=True):
        candidate = name
        if repeats[name] > 1:
            candidate = f"{owner}/{name}"
            count = 1
            while candidate in taken:
                count += 1
                candidate = f"{owner}/{name} ({count})"
            taken.add(candidate)
        unique.append(candidate)
    return unique
