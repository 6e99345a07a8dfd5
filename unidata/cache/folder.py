"""The cache folder: its entries, their budget, and eviction."""

import hashlib
import math
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from unidata.support.types import PathLike
from unidata.support.version import VERSION

if sys.platform != "win32":
    import fcntl

SUFFIX = ".unidata-cache"
_FORMAT = 6  # raise it when a key, a format or a converter changes within a release
_MOST_ENTRIES = 256  # each one slows the making of room, which looks at them all
_LONGEST_LABEL = 60
_DEFAULT_BUDGET = 20 * 10**9
_LOCK_SECONDS = 5


class Cache:
    """A folder with one file for each entry.

    Args:
        folder: by default `UNIDATA_CACHE`, or else the user's cache folder.
        budget_gb: the most that all entries may hold together. By default `UNIDATA_CACHE_GB`, or else
            the smaller of 20 GB and half the free space.
    """

    def __init__(self, folder: PathLike | None = None, budget_gb: float | None = None) -> None:
        folder = folder or os.environ.get("UNIDATA_CACHE")
        if not folder:
            import platformdirs

            folder = platformdirs.user_cache_dir("unidata")
        self.folder = Path(folder).expanduser().absolute()
        given: float | str | None = budget_gb
        if given is None:
            given = os.environ.get("UNIDATA_CACHE_GB") or None
        self.budget = None if given is None else _bytes_of(given)

    @classmethod
    def of(cls, setting: "bool | PathLike | Cache | None") -> "Cache | None":
        """The cache that a dataset's `cache=` asks for. Windows lacks the file locks that it needs."""
        if setting is None or setting is False or sys.platform == "win32":
            return None
        if isinstance(setting, Cache):
            return setting
        return cls() if setting is True else cls(setting)

    def __repr__(self) -> str:
        return f"Cache({str(self.folder)!r})"

    def entries(self) -> dict[Path, os.stat_result]:
        """Our files, and no others."""
        found = {}
        for path in self.folder.glob(f"*{SUFFIX}"):
            with suppress(FileNotFoundError):
                found[path] = path.stat()
        return found

    def clear(self) -> int:
        """Delete every entry, and return the bytes that they held. Datasets that use one go on."""
        entries = self.entries()
        for path in entries:
            path.unlink(missing_ok=True)
        return sum(entry.st_size for entry in entries.values())

    def path(self, label: str, *key: object) -> Path:
        """Where the entry with this key lies, whether or not it exists. No other release finds it."""
        words = re.sub(r"[^\w.-]+", "_", label, flags=re.ASCII)[:_LONGEST_LABEL].lstrip(".")
        return self.folder / f"{words}-{key_digest((VERSION, _FORMAT, key))}{SUFFIX}"

    def open(self, path: Path) -> FileIO:
        """Open or create an entry. No process evicts it while the file, or a map of it, is open."""
        file = FileIO(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+")
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.utime(file.fileno(), ns=(time.time_ns(), os.fstat(file.fileno()).st_mtime_ns))
        return file

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads and processes from creating, growing or evicting entries."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
        with FileIO(os.open(self.folder / ".unidata-lock", flags, 0o600), "r+") as lock:
            deadline = time.monotonic() + _LOCK_SECONDS
            while not try_lock(lock):
                if time.monotonic() > deadline:
                    raise TimeoutError(f"Another process holds the lock of {self.folder}.")
                time.sleep(0.0005)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # closing is not enough if a fork copied the descriptor

    def make_room(self, wanted: int, least: int = 0) -> int:
        """Evict idle entries, oldest first, until `wanted` bytes fit; return how many do. Hold the lock.

        Nothing is evicted if not even `least` bytes would then fit.
        """
        entries = self.entries()
        used = sum(entry.st_size for entry in entries.values())
        disk = os.statvfs(self.folder)
        free = disk.f_bavail * disk.f_frsize
        budget = min(_DEFAULT_BUDGET, (free + used) // 2) if self.budget is None else self.budget
        room = min(budget - used, free)
        with ExitStack() as locks:
            idle = []
            for path in sorted(entries, key=lambda path: entries[path].st_atime_ns):
                if room >= wanted:
                    break
                if _lock_if_idle(path, locks):
                    idle.append(path)
                    room += entries[path].st_size
            if room < least:
                return 0
            for path in idle:
                path.unlink(missing_ok=True)
        return max(min(room, wanted), 0)

    def limit_entries(self) -> None:
        """Evict the smallest idle entries while there are too many, so that large ones stay. Hold the lock."""
        entries = self.entries()
        surplus = len(entries) - _MOST_ENTRIES
        for path in sorted(entries, key=lambda path: (entries[path].st_size, entries[path].st_atime_ns)):
            if surplus <= 0:
                break
            with ExitStack() as locks:
                if _lock_if_idle(path, locks):
                    path.unlink(missing_ok=True)
                    surplus -= 1


def _lock_if_idle(path: Path, locks: ExitStack) -> bool:
    try:
        return try_lock(locks.enter_context(FileIO(path, "r+")))
    except OSError:
        return False


def key_digest(key: object) -> str:
    """A short text that stands for the `repr` of a key."""
    text = repr(key)
    if changing := re.search(r"<[^<>]* at 0x[0-9a-fA-F]+>", text):
        raise TypeError(
            f"A cache key holds {changing[0]}, which is another in each run, so the entry would never be found "
            "again. Use numbers, text, tuples and dataclasses."
        )
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def try_lock(file: FileIO) -> bool:
    """Lock a file for ourselves, unless someone else has it open through `Cache.open` or has locked it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_open_elsewhere(file: FileIO) -> bool:
    """Whether another dataset has an entry open that `Cache.open` gave us. Hold the cache's lock."""
    is_alone = try_lock(file)
    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # asking gives our own lock up
    return not is_alone


def _bytes_of(gigabytes: float | str) -> int:
    with suppress(ValueError):
        if 0 <= float(gigabytes) < math.inf:
            return int(float(gigabytes) * 1e9)
    raise ValueError(
        f"The cache budget (budget_gb or UNIDATA_CACHE_GB) is {gigabytes!r}. Give a number of GB."
    )
