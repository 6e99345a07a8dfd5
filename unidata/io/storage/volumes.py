"""`Volume`: something that holds files under paths with slashes."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import IO, NamedTuple, Protocol


class Entry(NamedTuple):
    """A file or a folder."""

    is_folder: bool
    size: int = 0
    version: str = ""
    """It changes when the content does."""


FOLDER = Entry(is_folder=True)

type Listing = dict[str, Entry]
"""What a folder holds, by name."""


class Memos(Protocol):
    """Where a storage leaves what is slow to find out. Each method gives what `make()` gives, or gave."""

    def for_good(self, url: str, version: str, make: Callable[[], bytes]) -> bytes:
        """For something that follows from one version of a file."""

    def for_this_job(self, url: str, make: Callable[[], bytes]) -> bytes:
        """For something that may change at any time, but that the ranks of a machine can share."""


class Volume(ABC):
    """The local disk, a store or an archive. Several threads may use it at once."""

    is_remote = False

    @abstractmethod
    def entry(self, path: str) -> Entry | None:
        """None if there is nothing at `path`."""

    @abstractmethod
    def listing(self, folder: str) -> Listing: ...

    @abstractmethod
    def read(self, path: str, start: int = 0, stop: int | None = None) -> bytes:
        """A whole file, or its bytes from `start` up to `stop`."""

    @abstractmethod
    def open(self, path: str, sparing: bool = False) -> IO[bytes]:
        """A seekable file. `sparing` asks a store to fetch little that is not read."""

    def expect_walk(self, top: str) -> None:  # noqa: B027
        """Hear that every folder below `top` is about to be listed."""

    def knows(self, path: str) -> bool:
        """Whether `entry` answers without a request."""
        return True

    def raise_any_refusal(self, path: str) -> None:  # noqa: B027
        """Raise an error if `path` is out of reach for another reason than its absence."""


class Disk(Volume):
    """The local files, under their own paths."""

    def entry(self, path: str) -> Entry | None:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        version = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        return Entry(stat.S_ISDIR(status.st_mode), status.st_size, version)

    def listing(self, folder: str) -> Listing:
        with os.scandir(folder) as entries:
            return {entry.name: Entry(entry.is_dir()) for entry in entries}

    def read(self, path: str, start: int = 0, stop: int | None = None) -> bytes:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read(None if stop is None else stop - start)

    def open(self, path: str, sparing: bool = False) -> IO[bytes]:
        return open(path, "rb")


DISK = Disk()


def listings_of(files: Iterable[tuple[str, Entry]], top: str = "") -> dict[str, Listing]:
    """The listing of `top` and of each folder below it, from the paths of all their files."""
    listings: dict[str, Listing] = {top: {}}
    for path, entry in files:
        while len(path) > len(top):
            folder, _, name = path.rpartition("/")
            is_known = folder in listings
            listings.setdefault(folder, {})[name] = entry
            if is_known:
                break
            path, entry = folder, FOLDER
    return listings
