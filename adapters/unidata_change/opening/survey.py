"""Looking at every file once: sizes, bands and the masks' values. The cache remembers it."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from unidata.plugin import Cache, DataError, Paths, notes, rasters, vision
from unidata_change.opening.encodings import NO_VALUE, counted, keys_in
from unidata_change.opening.frames import Framed
from unidata_change.opening.images import Image
from unidata_change.opening.masks import Census
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_ROLES, Files, Found, Pair
from unidata_change.opening.sidecars import Sidecars

_MOST_MASK_VALUES = 4096  # a file with more is a photo, and its counts would swell the cache
_PIXELS_AT_A_TIME = 1 << 22


class Survey:
    """The header of each file of some pairs, the census of each mask, and why any file is unreadable."""

    def __init__(self, pairs: Sequence[Pair], cache: Cache | None) -> None:
        self.headers: dict[str, rasters.Raster] = {}
        self.censuses: dict[str, Census] = {}
        self.faults: dict[str, str] = {}
        self.sidecars_used: list[str] = []
        self._sidecars = Sidecars()
        self._mask_files: dict[str, str | None] = {}
        self._look_at(_paths_of(pairs, IMAGE_ROLES), cache, are_masks=False)
        self._agree_on_alpha()
        self._look_at(_paths_of(pairs, LABEL_ROLES), cache, are_masks=True)

    def image(self, paths: Files, framed: Framed) -> Image:
        """What was found of one date or mask, in a pair with this frame."""
        census = self.censuses.get(paths[0])
        headers = (census.header,) if census else tuple(self.headers[path] for path in paths)
        mask_files = tuple(self._mask_files[path] for path in paths)
        return Image.of(paths, headers, mask_files, tuple(census.counts) if census else (), framed)

    def sift(self, found: Found) -> None:
        """Move the pairs with an unreadable file to the problems."""
        readable = []
        for pair in found.pairs:
            faults = [
                self.faults[path] for paths in pair.files.values() for path in paths if path in self.faults
            ]
            if faults:
                found.refuse(pair.name, pair.split, faults[0])
            else:
                readable.append(pair)
        found.pairs = readable

    def _look_at(self, paths: list[str], cache: Cache | None, are_masks: bool) -> None:
        if not paths:
            return
        key = (are_masks, rasters.VERSIONS)
        found = notes(
            Paths.of(paths), lambda index: _note(paths[index], are_masks), cache, key, "Surveying the pairs"
        )
        for path, note in zip(paths, map(json.loads, found), strict=True):
            if isinstance(note, str):
                self.faults[path] = note
                continue
            fields, counts = note
            header, self._mask_files[path], used = self._sidecars.completed(
                path, rasters.Raster.from_json(fields)
            )
            self.headers[path] = header
            self.sidecars_used += used
            if are_masks:
                self.censuses[path] = Census(path, header, dict(counts))

    def _agree_on_alpha(self) -> None:
        """If the last band holds measurements in one TIFF, it does so in those where it happens to be flat."""
        scenes = {path: header for path, header in self.headers.items() if header.is_seekable}
        counts_without_alpha = {header.bands for header in scenes.values() if not header.alpha}
        for path, header in scenes.items():
            if header.alpha and header.bands in counts_without_alpha:
                self.headers[path] = header._replace(alpha=False)


def _paths_of(pairs: Sequence[Pair], roles: Sequence[str]) -> list[str]:
    """The files that have one of the roles, each once."""
    paths: list[str] = []
    for pair in pairs:
        for role, own in pair.files.items():
            if role in roles:
                paths += own
    return list(dict.fromkeys(paths))


def _note(path: str, is_mask: bool) -> str:
    """A file's header and a mask's counts as JSON, or else the reason why it is unreadable."""
    try:
        header = rasters.probe(path)
        with vision.blaming(path):
            counts = _count_keys(path, header) if is_mask else {}
    except vision.UnreadableImageError as error:
        if error.is_passing:
            raise
        return json.dumps(f"{path!r} is unreadable ({error.reason})")
    return json.dumps([header, list(counts.items())])


def _count_keys(path: str, header: rasters.Raster) -> dict[int, int]:
    """A large mask is read in strips of whole blocks."""
    block_rows = header.block[0]
    strip_rows = block_rows * max(_PIXELS_AT_A_TIME // (header.width * block_rows), 1)
    counts: Counter[int] = Counter()
    for top in range(0, header.height, strip_rows):
        strip = rasters.Window(top, 0, min(strip_rows, header.height - top), header.width)
        window = None if header.block == header.size else strip
        keys = keys_in(rasters.read(path, window), header.lossy)
        if header.has_mask_band:
            keys = np.where(rasters.read_validity(path, window), keys, np.int64(NO_VALUE))
        counts.update(counted(keys))
        if len(counts) > _MOST_MASK_VALUES:
            raise DataError(f"it has over {_MOST_MASK_VALUES} values, so it is no mask")
    return counts
