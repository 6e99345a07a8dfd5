"""Looking at every file once: sizes, bands and the masks' values. The cache remembers it."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from unidata.plugin import Cache, DataError, Paths, notes, rasters, vision
from unidata_change.opening.encodings import counted, keys_in
from unidata_change.opening.images import Image
from unidata_change.opening.masks import Census
from unidata_change.opening.pairs import IMAGE_ROLES, LABEL_ROLES, Files, Found, Pair

_MOST_MASK_VALUES = 4096  # a file with more is a photo, and its counts would swell the cache
_PIXELS_AT_A_TIME = 1 << 22
_BAND_FILE_SLACK = 2  # pixels; band files are resampled anyway, and OSCD's dates differ by so much


class Survey:
    """The header of each file of some pairs, the census of each mask, and why any file is unreadable."""

    def __init__(self, pairs: Sequence[Pair], cache: Cache | None) -> None:
        self.headers: dict[str, rasters.Raster] = {}
        self.censuses: dict[str, Census] = {}
        self.faults: dict[str, str] = {}
        self._look_at(_paths_of(pairs, IMAGE_ROLES), cache, are_masks=False)
        self._look_at(_paths_of(pairs, LABEL_ROLES), cache, are_masks=True)

    def size(self, paths: Iterable[str]) -> vision.Size:
        """The size of the finest band."""
        return max((self.headers[path].height, self.headers[path].width) for path in paths)

    def image(self, paths: Files, size: vision.Size) -> Image:
        """What was found of one date or mask, in a pair of this size."""
        census = self.censuses.get(paths[0])
        keys = tuple(census.counts) if census else ()
        return Image.of(paths, tuple(self.headers[path] for path in paths), size, keys)

    def sift(self, found: Found) -> None:
        """Move the pairs with an unreadable file or unequal sizes to the problems."""
        complete = []
        for pair in found.pairs:
            if problem := self._problem(pair):
                found.refuse(pair.name, pair.split, problem)
            else:
                complete.append(pair)
        found.pairs = complete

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
            header = rasters.Raster._make(fields)
            rows, columns = header.block  # JSON has made a list of it
            self.headers[path] = header._replace(block=(rows, columns))
            if are_masks:
                self.censuses[path] = Census(path, self.headers[path], dict(counts))

    def _problem(self, pair: Pair) -> str | None:
        for paths in pair.files.values():
            for path in paths:
                if path in self.faults:
                    return self.faults[path]
        height, width = self.size(pair.files["before"])
        for paths in pair.files.values():
            own_height, own_width = self.size(paths)
            slack = _BAND_FILE_SLACK if len(paths) > 1 else 0
            if abs(own_height - height) > slack or abs(own_width - width) > slack:
                before = f"{pair.files['before'][0]!r} is {height} x {width}"
                return f"{before}, but {paths[0]!r} is {own_height} x {own_width}"
        return None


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
    is_one_block = header.block == (header.height, header.width)
    counts: Counter[int] = Counter()
    for top in range(0, header.height, strip_rows):
        strip = (top, 0, min(strip_rows, header.height - top), header.width)
        pixels = rasters.read(path, None if is_one_block else strip)
        counts.update(counted(keys_in(pixels, header.lossy)))
        if len(counts) > _MOST_MASK_VALUES:
            raise DataError(f"it has over {_MOST_MASK_VALUES} values, so it is no mask")
    return counts
