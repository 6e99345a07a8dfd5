"""Looking at every file once: sizes, bands and the masks' values. The cache remembers it."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from unidata.plugin import Cache, Paths, notes, rasters, vision
from unidata_change import masks
from unidata_change.pairs import IMAGE_ROLES, Found, Pair


def _note(path: str, is_mask: bool) -> str:
    try:
        raster = rasters.probe(path)
        counts: Counter[int] = Counter()
        rows = max(raster.block[0], (1 << 22) // raster.width // raster.block[0] * raster.block[0])
        with vision.blaming(path):
            for top in range(0, raster.height, rows) if is_mask else ():
                window = (top, 0, min(rows, raster.height - top), raster.width)
                pixels = rasters.read(path, None if raster.block == raster[:2] else window)
                counts.update(masks.counted(masks.keys_in(pixels, raster.lossy)))
                if len(counts) > masks.MOST_VALUES:
                    raise ValueError(f"it has over {masks.MOST_VALUES} values, so it is no mask")
        return json.dumps([raster, list(counts.items())])
    except vision.UnreadableImageError as error:
        if error.is_passing:
            raise
        return json.dumps(f"{path!r} is unreadable ({error.reason})")


class Survey:
    def __init__(self, pairs: Sequence[Pair], cache: Cache | None) -> None:
        self.rasters: dict[str, rasters.Raster] = {}
        self.censuses: dict[str, masks.Census] = {}
        self.faults: dict[str, str] = {}
        for is_mask in (False, True):
            roles = (
                found
                for pair in pairs
                for role, found in pair.files.items()
                if (role in IMAGE_ROLES) != is_mask
            )
            self._take([*dict.fromkeys(path for found in roles for path in found)], is_mask, cache)

    def _take(self, paths: list[str], is_mask: bool, cache: Cache | None) -> None:
        if not paths:
            return
        root = Path(paths[0]).anchor
        listing = Paths(Path(root), (os.path.relpath(path, root) for path in paths))
        found = notes(
            listing,
            lambda path: _note(path, is_mask),
            cache,
            (is_mask, rasters.VERSIONS),
            "Surveying the pairs",
        )
        for path, note in zip(paths, map(json.loads, found), strict=True):
            if isinstance(note, str):
                self.faults[path] = note
                continue
            self.rasters[path] = raster = rasters.Raster._make(note[0])._replace(block=tuple(note[0][4]))
            if is_mask:
                self.censuses[path] = masks.Census(path, raster, dict(note[1]))

    def size(self, paths: Iterable[str]) -> tuple[int, int]:
        """That of the finest band."""
        return max((self.rasters[path].height, self.rasters[path].width) for path in paths)

    def _problem(self, pair: Pair) -> str | None:
        if faults := [
            self.faults[path] for found in pair.files.values() for path in found if path in self.faults
        ]:
            return faults[0]
        first = self.size(pair.files["before"])
        for found in pair.files.values():
            size = self.size(found)
            slack = 2 if len(found) > 1 else 0  # band files are resampled anyway, and OSCD's dates differ so
            if max(abs(size[0] - first[0]), abs(size[1] - first[1])) > slack:
                before = f"{pair.files['before'][0]!r} is {first[0]} x {first[1]}"
                return f"{before}, but {found[0]!r} is {size[0]} x {size[1]}"
        return None

    def sift(self, found: Found) -> None:
        """Move the pairs with an unreadable file or unequal sizes to the problems."""
        problems = [self._problem(pair) for pair in found.pairs]
        found.problems |= {
            pair.name: problem for pair, problem in zip(found.pairs, problems, strict=True) if problem
        }
        found.pairs = [pair for pair, problem in zip(found.pairs, problems, strict=True) if not problem]
