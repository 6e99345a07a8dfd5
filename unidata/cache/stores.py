"""`Store`: a cache entry that is converted from its source files once, and from then on only mapped.

`drafts` has the entry while it is built, and `seals` has the format of the finished file.
"""

import json
import mmap
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import DTypeLike

from unidata.cache.drafts import MOST_BYTES, Draft, DraftFile
from unidata.cache.folder import Cache, key_digest
from unidata.cache.seals import Contents, map_if_sealed
from unidata.io.files import Location, stamp
from unidata.support.types import Array, JsonObject

__all__ = ["MOST_BYTES", "Allocate", "Store"]

type Allocate = Callable[[str, Sequence[int], DTypeLike], Array]
"""`allocate(name, shape, dtype)` gives a writable array of zeros, which the store then holds under `name`."""

type Build = Callable[[Allocate], JsonObject]

_POLL_SECONDS = 0.05


class Store:
    """Holds named read-only arrays, for data that is converted as a whole, such as a table.

    The arrays lie in the cache, where later runs and other processes find them. Of several processes, one
    builds and the others wait. They lie in memory instead if there are no sources, no cache or no room.

    A copy or a pickle opens the same entry again, and carries the arrays only if they are in memory.

    Args:
        build: `build(allocate)` fills the arrays that it gets from `allocate(name, shape, dtype)`, and returns
            the facts, as JSON values. It must pickle, and give the same result each time.
        cache: the dataset's `cache`, which may be None.
        label: a word that begins the entry's file name, such as the kind.
        sources: the files that `build` reads. A change to one gives a new entry at the next open.
        key: everything else that the result depends on, such as options. Its `repr` is what counts.

    Raises:
        RuntimeError: if a source changes while it is converted, or before a lost entry is built again.
    """

    def __init__(
        self,
        build: Build,
        cache: Cache | None = None,
        label: str = "",
        sources: Sequence[Location] = (),
        key: object = None,
    ) -> None:
        stamps = {os.fspath(path): stamp(path) for path in sources}
        digest = key_digest(([str(path) for path in sources], stamps, key))
        name = f"{label}-{sources[0].name}" if sources else label
        recipe = _Recipe(build, cache if sources else None, name, stamps, digest)
        self._contents: Contents | None = recipe.open()
        # Contents that no cache backs are never built again, so let go of what `build` holds.
        self._recipe = None if recipe.cache is None else recipe

    @property
    def arrays(self) -> dict[str, Array]:
        """The arrays by name. Ask anew for each batch: an entry that was damaged in use is rebuilt here."""
        return self._intact_contents().arrays

    @property
    def facts(self) -> JsonObject:
        """What `build` returned, as JSON gives it back: tuples are lists, and keys are text."""
        return (self._contents or self._intact_contents()).facts

    def expect_random_reads(self) -> None:
        """Have the system read only the pages that are asked for. By default it reads megabytes around each."""
        for array in self.arrays.values():
            if isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_RANDOM"):
                array.base.madvise(mmap.MADV_RANDOM)

    def _intact_contents(self) -> Contents:
        contents = self._contents
        if contents is None or (contents.seal is not None and contents.seal.is_broken()):
            assert self._recipe is not None
            contents = self._contents = self._recipe.open()
        return contents

    def __getstate__(self) -> "_Pickled":
        contents = self._contents
        is_in_memory = contents is not None and contents.seal is None
        return _Pickled(self._recipe, _folder_of(self._recipe), contents if is_in_memory else None)

    def __setstate__(self, pickled: "_Pickled") -> None:
        self._recipe = pickled.recipe
        has_another_cache = _folder_of(pickled.recipe) != pickled.folder
        if pickled.in_memory is not None and not has_another_cache:
            self._contents = _read_only(pickled.in_memory)
            return
        assert pickled.recipe is not None
        self._contents = pickled.recipe.find()
        if self._contents is None:
            # It is built on first use, since `build` may be a method of a dataset that is not yet restored.
            pickled.recipe.require_unchanged_sources()


def built_once(build: Build, cache: Cache, label: str, key: object) -> dict[str, Array]:
    """The arrays of an entry that `key` alone names, for a caller that copies them at once."""
    return _Recipe(build, cache, label, {}, key_digest(key)).open().arrays


@dataclass(frozen=True)
class _Recipe:
    """All that it takes to find the entry, or to build it."""

    build: Build
    cache: Cache | None
    label: str
    stamps: dict[str, int]
    """Those of the sources when the store was first opened, by path."""
    key_digest: str

    def find(self) -> Contents | None:
        """The contents, if the cache has them intact."""
        if self.cache is None:
            return None
        try:
            return map_if_sealed(self.cache, self.cache.path(self.label, self.key_digest))
        except OSError:
            return None

    def open(self) -> Contents:
        """Find the entry, or wait for whoever is building it, or else build it."""
        if self.cache is None:
            return self._build_in(None)
        while (contents := self.find()) is None:
            try:
                file = DraftFile.claim(self.cache, self.cache.path(self.label, self.key_digest))
            except OSError:
                return self._build_in(None)
            if file is not None:
                return self._build_in(file)
            time.sleep(_POLL_SECONDS)
        return contents

    def _build_in(self, file: DraftFile | None) -> Contents:
        with closing(Draft(file)) as draft:
            if (contents := self.find()) is not None:  # another builder finished just before our claim
                return contents
            self.require_unchanged_sources()
            facts = json.loads(json.dumps(self.build(draft.allocate)))
            self.require_unchanged_sources()
            if draft.file is not None:
                with suppress(OSError):
                    draft.file.publish(facts)
            return self.find() or _read_only(Contents(draft.arrays, facts))

    def require_unchanged_sources(self) -> None:
        for path, first_stamp in self.stamps.items():
            if stamp(path) != first_stamp:
                raise RuntimeError(f"{path} has changed since the dataset was opened. Open it again.")


@dataclass(frozen=True)
class _Pickled:
    """What a copy or a pickle of a store carries. It has a recipe, contents or both."""

    recipe: _Recipe | None
    folder: Path | None
    """That of the cache at the time. The memo of `copy.deepcopy` can put another cache into the recipe."""
    in_memory: Contents | None


def _folder_of(recipe: _Recipe | None) -> Path | None:
    if recipe is None or recipe.cache is None:
        return None
    return recipe.cache.folder


def _read_only(contents: Contents) -> Contents:
    for array in contents.arrays.values():
        array.flags.writeable = False
    return contents
