"""The pixels of tiles as they are stored, from whichever part of the dataset holds them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from unidata.plugin import Array, Cache, rasters, thread_map, tracked
from unidata_change.opening.encodings import STORED_ZERO
from unidata_change.opening.images import Image
from unidata_change.opening.index import Index, Part
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_MAP_ROLES
from unidata_change.opening.tiles import Tiles
from unidata_change.reading.decoders import DateDecoder, MaskDecoder, all_ignored
from unidata_change.reading.gaps import gaps_in, with_nan
from unidata_change.reading.layers import Layer

type ImagesByRole = dict[str, list[Array]]
"""For each role, a `[height, width, bands]` array for each tile. Masks hold `class + STORED_ZERO`."""

_TILES_AT_A_TIME = 32
_VALUES_AT_A_TIME = 1 << 24


class _PartReader:
    """The layers of one part. They cover its whole source, so a selection shares its parent's cache entries."""

    def __init__(self, part: Part, cache: Cache | None, is_read_at_random: bool) -> None:
        source, decoding = part
        positions = decoding.bands.chosen
        as_opened = source.decoding.bands.chosen
        self._band_order = None
        if positions != as_opened and sorted(positions) == sorted(as_opened):  # the cache has these already
            self._band_order = [as_opened.index(position) for position in positions]
            positions = as_opened
        decoder = DateDecoder(positions, decoding.bands.dtype, decoding.nodata)
        self.dates_have_gaps = any(map(decoder.may_find_gaps, source.dates()))
        decoder = replace(decoder, marks_gaps=self.dates_have_gaps)
        self._band_count = len(positions)
        self._dates = {
            role: Layer(source.images[role], decoder, cache, is_read_at_random) for role in IMAGE_ROLES
        }

        self._labels = {
            role: Layer(source.images[role], MaskDecoder(encoding), cache, is_read_at_random)
            for role, encoding in decoding.encodings.items()
        }
        masks = [mask for role in self._labels for mask in source.images_of(role)]
        self.masks_have_gaps = decoding.nodata is not False and any(map(_may_have_gaps, masks))
        self._marks_only_change = decoding.marks_only_change

    def dates(self, rows: list[int], windows: list[rasters.Window]) -> ImagesByRole:
        dates = {role: layer.read(rows, windows) for role, layer in self._dates.items()}
        if self._band_order is None:
            return dates
        marks = range(self._band_count, dates["before"][0].shape[2])
        order = [*self._band_order, *marks]
        return {role: [image.take(order, axis=2) for image in own] for role, own in dates.items()}

    def drawn_labels(self, rows: list[int], windows: list[rasters.Window]) -> ImagesByRole:
        """The labels as their files have them, also where a date has a gap."""
        labels = {role: layer.read(rows, windows) for role, layer in self._labels.items()}
        if "mask" in labels:
            return labels
        if not labels:
            return {"mask": [all_ignored(window) for window in windows]}
        before, after = (labels[role] for role in LABEL_MAP_ROLES)
        return {"mask": list(map(self._mask_between, before, after)), **labels}

    def labels(self, rows: list[int], windows: list[rasters.Window]) -> ImagesByRole:
        if not self.dates_have_gaps:
            return self.drawn_labels(rows, windows)
        return {role: own for role, own in self.everything(rows, windows).items() if role not in IMAGE_ROLES}

    def everything(self, rows: list[int], windows: list[rasters.Window]) -> ImagesByRole:
        """The labels are ignore where either date has a gap."""
        dates, labels = self.dates(rows, windows), self.drawn_labels(rows, windows)
        for place, is_missing in enumerate(self._gaps(dates)):
            if is_missing is not None:
                for of_role in labels.values():
                    of_role[place] = np.where(is_missing[..., None], 0, of_role[place])
        return dates | labels

    def gaps(self, rows: list[int], windows: list[rasters.Window]) -> ImagesByRole:
        found = self._gaps(self.dates(rows, windows)) if self.dates_have_gaps else [None] * len(rows)
        pairs = zip(found, windows, strict=True)
        return {"gaps": [np.zeros(window.size, bool) if own is None else own for own, window in pairs]}

    def _gaps(self, dates: ImagesByRole) -> list[Array | None]:
        """For each tile, where either date has no data."""
        if not self.dates_have_gaps:
            return []
        found = []
        for both in zip(*dates.values(), strict=True):
            own = [gaps for date in both if (gaps := gaps_in(date, self._band_count)) is not None]
            found.append(np.logical_or.reduce(own) if own else None)
        return found

    def _mask_between(self, before: Array, after: Array) -> Array:
        """The stored mask of two stored label maps. What either map ignores, it ignores."""
        has_changed = np.maximum(before, after) > STORED_ZERO if self._marks_only_change else before != after
        mask: Array = has_changed.view(np.uint8) + np.uint8(STORED_ZERO)
        mask[np.minimum(before, after) == 0] = 0
        return mask


def _may_have_gaps(mask: Image) -> bool:
    (header,) = mask.headers
    return header.nodata is not None or "float" in header.dtype or mask.may_have_gaps


class PixelReader:
    """Reads tiles of an index. They may lie anywhere in their pairs."""

    def __init__(self, index: Index, cache: Cache | None, is_read_at_random: bool = False) -> None:
        self._tiles = index.tiles
        self._readers = [_PartReader(part, cache, is_read_at_random) for part in index.parts]
        self._part_of_pair = np.array([pair.part for pair in index.pairs])
        self._row_of_pair = np.array([pair.row for pair in index.pairs])
        self._band_count = len(index.parts[0].decoding.bands.chosen)
        self._is_labelled = index.labelled_pairs()
        self.dates_have_gaps = any(reader.dates_have_gaps for reader in self._readers)
        self.may_have_gaps = self.dates_have_gaps or any(reader.masks_have_gaps for reader in self._readers)

    def read(self, tiles: Tiles) -> ImagesByRole:
        """Both dates, with their gaps as `gaps` describes; the mask; and the label maps if there are any."""
        return self._from_parts(_PartReader.everything, tiles)

    def labels(self, tiles: Tiles) -> ImagesByRole:
        """The mask and any label maps, as `read` gives them."""
        return self._from_parts(_PartReader.labels, tiles)

    def drawn_masks(self, tiles: Tiles) -> list[Array]:
        """The masks without regard to the dates, which is quicker."""
        return self._from_parts(_PartReader.drawn_labels, tiles)["mask"]

    def gaps(self, tiles: Tiles) -> list[Array]:
        """bool `[height, width]` for each tile: where either date has no data."""
        return self._from_parts(_PartReader.gaps, tiles)["gaps"]

    def dates(self, tiles: Tiles) -> Iterator[Array]:
        """Before and after of each tile in turn, with NaN in gaps. They come one by one, as they can be large."""
        for row in range(len(tiles)):
            found = self._from_parts(_PartReader.dates, tiles.take(np.array([row])))
            for role in IMAGE_ROLES:
                yield with_nan(found[role][0], self._band_count)

    def changed_shares(self) -> Array:
        """The share of each sample's pixels that changed. This reads every mask."""

        def shares(tiles: Tiles) -> list[float]:
            return [np.count_nonzero(mask > STORED_ZERO) / mask.size for mask in self.labels(tiles)["mask"]]

        return self._measured(shares, self._tiles, "Reading the masks")

    def labelled_shares(self) -> Array:
        """The share of each sample's pixels that are not ignore."""

        def shares(tiles: Tiles) -> list[float]:
            return [np.count_nonzero(mask) / mask.size for mask in self.labels(tiles)["mask"]]

        return self._measured(shares, self._tiles, "Reading the masks")

    def have_nothing_valid(self, tiles: Tiles) -> Array:
        """Whether each tile is all gaps or, if it has a mask, all ignore."""

        def are_empty(some: Tiles) -> list[bool]:
            return self.are_empty(some, self.read(some))

        return self._measured(are_empty, tiles, "Looking for nodata")

    def are_empty(self, tiles: Tiles, images: ImagesByRole) -> list[bool]:
        """As `have_nothing_valid`, for tiles that were just read."""
        found = []
        for row, is_labelled in enumerate(self._is_labelled[tiles.pairs].tolist()):
            if is_labelled:
                found.append(not images["mask"][row].any())
            else:
                found.append(bool(self.gaps(tiles.take(np.array([row])))[0].all()))
        return found

    def _measured(self, measure: Callable[[Tiles], Sequence[float]], tiles: Tiles, what: str) -> Array:
        largest = int(tiles.sizes.prod(axis=1).max()) * self._band_count
        at_a_time = min(max(_VALUES_AT_A_TIME // largest, 1), _TILES_AT_A_TIME)
        borders = range(at_a_time, len(tiles), at_a_time)
        chunks = [tiles.take(rows) for rows in np.split(np.arange(len(tiles)), borders)]
        return np.concatenate(list(tracked(thread_map(measure, chunks), what, len(chunks))))

    @rasters.kept_open()
    def _from_parts(
        self, read: Callable[[_PartReader, list[int], list[rasters.Window]], ImagesByRole], tiles: Tiles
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
