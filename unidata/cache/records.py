"""`Records`: a cache entry that fills as it is read, with one array for each numbered slot."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from unidata.cache.folder import Cache, key_digest
from unidata.cache.index import MOST_AXES
from unidata.cache.record_files import Allowance, RecordFile
from unidata.io.paths import Paths
from unidata.loading.packed import Arrays
from unidata.parallel.cores import machines
from unidata.parallel.threads import thread_map
from unidata.support.memory import memory_bytes
from unidata.support.types import Array, Indices

_NUMBER_KINDS = "biufc"
_SHARE_OF_MEMORY = 0.5


@dataclass(frozen=True)
class _Recipe:
    """All that it takes to open the entry again."""

    cache: Cache | None
    label: str
    key_digest: str
    names: int | Paths | Array
    dtype: np.dtype[np.generic]
    at_once: int
    source_bytes: int
    behind: "Records | None"


def _numbers_of(names: int | Paths | Array) -> Array:
    if isinstance(names, Paths):
        from unidata.cache.checksums import hashes  # which loads Numba

        return hashes(*names.packed())
    return np.arange(names) if isinstance(names, int) else np.asarray(names, np.int64)


class Records:
    """Remembers an array for each sample, for work that is done file by file, such as decoding.

    The arrays have one dtype and one to three axes, and may differ in shape. Without a cache, or without room
    in it, they are produced each time. Threads and processes may fetch at once. A copy or a pickle opens the
    same entry again.

    If the key holds options of `preprocess`, make this in a `derived` property, which follows them. Otherwise
    an ordinary attribute will do.

    Args:
        cache: the dataset's `cache`, which may be None.
        label: a word that begins the entry's file name, such as the kind.
        key: everything that the arrays depend on, besides their slots and what `stamps` watches: options, the
            decoder's version. Its `repr` is what counts, so give a large array by its digest.
        slots: `Paths` with a file for each slot, or an int64 for each that names its source. An array is then
            found by that, whichever others the dataset has. Or only their number, and a key that tells what they are.
        dtype: that of every array.
        at_once: how many threads produce the missing arrays of one call. That pays if they wait for a network.
        source_bytes: if the arrays are a remote source's own bytes, how many it has in all. Any other entry takes
            at most half of the memory, as reading it from a disk could be slower than producing it.
        behind: an entry with `source_bytes`. This one leaves it the room that it still needs on this machine.
    """

    def __init__(
        self,
        cache: Cache | None,
        label: str,
        key: object,
        slots: int | Paths | Array,
        dtype: DTypeLike,
        at_once: int = 0,
        *,
        source_bytes: int = 0,
        behind: "Records | None" = None,
    ) -> None:
        dtype = np.dtype(dtype)
        if dtype.kind not in _NUMBER_KINDS:
            raise TypeError(f"Records holds numbers, not {dtype}. Encode text as uint8.")
        if isinstance(slots, Paths):
            label, key = f"{label}-{slots.root.name}", (str(slots.root), key)
        elif not isinstance(slots, np.ndarray):
            slots = int(slots)
            key = (slots, key)
        self._open(
            _Recipe(
                cache, label, key_digest(key) if cache else "", slots, dtype, at_once, source_bytes, behind
            )
        )

    def _open(self, recipe: _Recipe) -> None:
        self._recipe = recipe
        self._file: RecordFile | None = None
        if recipe.cache is None:
            return
        path = recipe.cache.path(recipe.label, recipe.key_digest, recipe.dtype.str)
        allowance = Allowance(
            most_bytes=math.inf if recipe.source_bytes else _SHARE_OF_MEMORY * memory_bytes(),
            to_leave=partial(_bytes_to_come, recipe.behind),
        )
        with suppress(OSError):
            self._file = RecordFile(recipe.cache, path, _numbers_of(recipe.names), recipe.dtype, allowance)

    @property
    def has_room(self) -> bool:
        """Whether it is likely to keep further arrays."""
        return self._file is not None and not self._file.is_full

    def __getstate__(self) -> _Recipe:
        return self._recipe

    def __setstate__(self, recipe: _Recipe) -> None:
        self._open(recipe)

    def fetch(
        self, slots: Indices, stamps: Callable[[Indices], Array], produce: Callable[[int], Array]
    ) -> Arrays:
        """The arrays of `slots`, in order, to iterate over. They are read-only, so copy them into the batch.

        Args:
            slots: the numbers of the wanted arrays, such as the indices that `read` got.
            stamps: gives an int64 for each of some slots that changes when its source does, as `Paths.stamps`.
            produce: makes the array of one slot that the cache lacks. It must use no random numbers.

        Raises:
            TypeError: if `produce` returns no NumPy array, or one whose values the dtype cannot hold.
            ValueError: if that array has no axis or more than three, or if a slot gets no stamp.
        """
        slots = np.asarray(slots, np.int64)
        if self._file is None:
            made = self.produced(slots.tolist(), produce)
            return [made[slot] for slot in slots.tolist()]
        # They are taken before the sources are read, so a source that changes meanwhile is a miss next time.
        present_stamps = np.asarray(stamps(slots), np.int64)
        if present_stamps.shape != slots.shape:
            raise ValueError(
                f"stamps gave shape {present_stamps.shape} for {len(slots)} slots. Return one number for each."
            )
        found = self._file.find(slots, present_stamps)
        if len(found.arrays) == len(slots):
            return found.arrays

        made = self.produced(slots[~found.is_hit].tolist(), produce)
        self.store(made, dict(zip(slots.tolist(), present_stamps.tolist(), strict=True)))
        arrays = made | dict(zip(slots[found.is_hit].tolist(), found.arrays, strict=True))
        return [arrays[slot] for slot in slots.tolist()]

    # The three steps of `fetch`, for a kind that keeps a slot in one entry or in another

    def find(self, stamp_by_slot: Mapping[int, int]) -> dict[int, Array]:
        """The arrays of those slots that the cache holds with these stamps."""
        if self._file is None or not stamp_by_slot:
            return {}
        slots = np.array(list(stamp_by_slot))
        found = self._file.find(slots, np.array(list(stamp_by_slot.values())))
        return dict(zip(slots[found.is_hit].tolist(), found.arrays, strict=True))

    def produced(self, slots: Iterable[int], produce: Callable[[int], Array]) -> dict[int, Array]:
        """What `produce` makes of each slot. One that comes several times is produced once."""
        distinct = list(dict.fromkeys(slots))
        arrays = thread_map(partial(self._produce_one, produce), distinct, self._recipe.at_once)
        return dict(zip(distinct, arrays, strict=True))

    def store(self, arrays: Mapping[int, Array], stamp_by_slot: Mapping[int, int]) -> None:
        """Remember arrays that were `produced`, as far as there is room."""
        if self._file is not None and arrays:
            stamps = np.array([stamp_by_slot[slot] for slot in arrays])
            self._file.append(np.array(list(arrays)), stamps, list(arrays.values()))

    def _produce_one(self, produce: Callable[[int], object], slot: int) -> Array:
        """The array as the cache would give it back, so that the first epoch behaves as later ones do."""
        try:
            array = produce(slot)
        except Exception as error:
            error.add_note(f"While producing slot {slot} of the {self._recipe.label!r} records.")
            raise
        dtype = self._recipe.dtype
        if not isinstance(array, np.ndarray):
            raise TypeError(f"produce({slot}) returned a {type(array).__name__}. Return a NumPy array.")
        if not 1 <= array.ndim <= MOST_AXES:
            raise ValueError(
                f"produce({slot}) returned shape {array.shape}, but Records holds arrays of one to three axes. "
                "Reshape it."
            )
        if array.dtype != dtype:
            only_rounds = array.dtype.kind == dtype.kind == "f"
            if not (only_rounds or np.can_cast(array.dtype, dtype)):
                raise TypeError(
                    f"produce({slot}) returned {array.dtype}, which the {dtype} of these Records cannot hold. "
                    "Convert it, or give Records another dtype."
                )
            array = array.astype(dtype)
        read_only = array.view(np.ndarray)
        read_only.flags.writeable = False
        return read_only


def _bytes_to_come(records: Records | None) -> int:
    """What is missing of this machine's part of a remote source."""
    if records is None or records._file is None:
        return 0
    return max(records._recipe.source_bytes // machines() - records._file.size, 0)
