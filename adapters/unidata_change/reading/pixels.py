"""The pixels of tiles as they are stored, from whichever part of the dataset holds them."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from unidata.plugin import Array, Cache, Indices, thread_map, tracked
from unidata_change.opening.encodings import STORED_ZERO
from unidata_change.opening.index import Index, Part
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES
from unidata_change.opening.tiles import Tiles, Window
from unidata_change.reading.decoders import DateDecoder, MaskDecoder
from unidata_change.reading.layers import Layer, all_ignored

ImagesByRole: TypeAlias = dict[str, list[Array]]
"""For each role, a `[height, width, bands]` array for each tile. Masks hold `class + STORED_ZERO`."""

_MASKS_AT_A_TIME = 32
_MASK_PIXELS_AT_A_TIME = 1 << 26


class _PartReader:
    """The layers of one part. They cover its whole source, so a selection shares its parent's cache entries."""

    def __init__(self, part: Part, cache: Cache | None) -> None:
        source, decoding = part
        positions = decoding.bands.chosen
        as_opened = source.decoding.bands.chosen
        self._band_order = None
        if positions != as_opened and sorted(positions) == sorted(as_opened):  # the cache has these already
            self._band_order = [as_opened.index(position) for position in positions]
            positions = as_opened
        decoder = DateDecoder(positions, decoding.bands.dtype)
        self._dates = {role: Layer(source.images[role], decoder, cache) for role in IMAGE_ROLES}
        self._labels = {
            role: Layer(source.images[role], MaskDecoder(encoding), cache)
            for role, encoding in decoding.encodings.items()
        }
        self._marks_only_change = decoding.marks_only_change

    def dates(self, rows: list[int], windows: list[Window]) -> ImagesByRole:
        dates = {role: layer.read(rows, windows) for role, layer in self._dates.items()}
        if self._band_order is None:
            return dates
        return {role: [image.take(self._band_order, axis=2) for image in own] for role, own in dates.items()}

    def labels(self, rows: list[int], windows: list[Window]) -> ImagesByRole:
        labels = {role: layer.read(rows, windows) for role, layer in self._labels.items()}
        if "mask" in labels:
            return labels
        if not labels:
            return {"mask": [all_ignored(window) for window in windows]}
        before, after = (labels[role] for role in LABEL_MAP_ROLES)
        return {"mask": list(map(self._mask_between, before, after)), **labels}

    def everything(self, rows: list[int], windows: list[Window]) -> ImagesByRole:
        return self.dates(rows, windows) | self.labels(rows, windows)

    def _mask_between(self, before: Array, after: Array) -> Array:
        """The stored mask of two stored label maps. What either map ignores, it ignores."""
        has_changed = np.maximum(before, after) > STORED_ZERO if self._marks_only_change else before != after
        mask: Array = has_changed.view(np.uint8) + np.uint8(STORED_ZERO)
        mask[np.minimum(before, after) == 0] = 0
        return mask


class PixelReader:
    """Reads tiles of an index. They may lie anywhere in their pairs."""

    def __init__(self, index: Index, cache: Cache | None) -> None:
        self._tiles = index.tiles
        self._readers = [_PartReader(part, cache) for part in index.parts]
        self._part_of_pair = np.array([pair.part for pair in index.pairs])
        self._row_of_pair = np.array([pair.row for pair in index.pairs])

    def read(self, tiles: Tiles) -> ImagesByRole:
        """Both dates, the mask, and the label maps if there are any."""
        return self._from_parts(_PartReader.everything, tiles)

    def dates(self, indices: Indices) -> Iterator[Array]:
        """Before and after of each sample in turn. They come one by one, since whole scenes can be large."""
        for index in indices:
            found = self._from_parts(_PartReader.dates, self._tiles.take(np.array([index])))
            for role in IMAGE_ROLES:
                yield found[role][0]

    def changed_shares(self) -> Array:
        """The share of each sample's pixels that changed. This reads every mask."""

        def shares(indices: Indices) -> list[float]:
            masks = self._from_parts(_PartReader.labels, self._tiles.take(indices))["mask"]
            return [np.count_nonzero(mask > STORED_ZERO) / mask.size for mask in masks]

        count = len(self._tiles)
        largest = int(self._tiles.sizes.prod(axis=1).max())
        at_a_time = min(max(_MASK_PIXELS_AT_A_TIME // largest, 1), _MASKS_AT_A_TIME)
        chunks = np.split(np.arange(count), range(at_a_time, count, at_a_time))
        return np.concatenate(list(tracked(thread_map(shares, chunks), "Reading the masks", len(chunks))))

    def _from_parts(
        self, read: Callable[[_PartReader, list[int], list[Window]], ImagesByRole], tiles: Tiles
    ) -> ImagesByRole:
        rows = self._row_of_pair[tiles.pairs]
        if len(self._readers) == 1:
            return read(self._readers[0], rows.tolist(), tiles.windows())
        parts = self._part_of_pair[tiles.pairs]
        by_place: dict[str, dict[int, Array]] = {}
        for part in np.unique(parts).tolist():
            places = np.flatnonzero(parts == part)
            found = read(self._readers[part], rows[places].tolist(), tiles.take(places).windows())
            for role, images in found.items():
                by_place.setdefault(role, {}).update(zip(places.tolist(), images, strict=True))
        return {role: [images[place] for place in range(len(tiles))] for role, images in by_place.items()}
