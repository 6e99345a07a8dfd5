"""A zip or a tar as a volume.

fsspec's own search all members for each listing, and read through one shared file. These look a member up at
once, and fetch just its bytes, on any number of threads.
"""

import errno
import io
import json
import mmap
import os
import posixpath
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, TYPE_CHECKING, NamedTuple

from unidata.io import compression
from unidata.io.storage import tars
from unidata.io.storage.ranges import range_file
from unidata.io.storage.volumes import FOLDER, Entry, Listing, Memos, Volume, listings_of
from unidata.support.derived import derived, without_derived
from unidata.support.errors import DataError

if TYPE_CHECKING:
    from zipfile import ZipInfo

_LOCAL_HEADER_BYTES = 30
_LENGTHS_IN_LOCAL_HEADER = (slice(26, 28), slice(28, 30))  # of the name and of the extra field
_ENCRYPTED = 1
_MOST_INFLATED_AGAIN = 32 << 20  # bytes


class Holder(NamedTuple):
    """Where an archive lies."""

    url: str
    volume: Volume
    path: str
    entry: Entry


class Archive(Volume):
    """The empty path stands for the archive itself: it is a folder, which can also be read as a file."""

    def __init__(self, holder: Holder) -> None:
        self._holder = holder
        self.is_remote = holder.volume.is_remote

    def __getstate__(self) -> dict[str, object]:
        """Workers get the index, so that they need not fetch it again."""
        state = without_derived(self)
        if "_index" in vars(self):
            state["_index"] = vars(self)["_index"]
        return state

    @abstractmethod
    def _files(self) -> Iterator[tuple[str, Entry]]: ...

    @abstractmethod
    def _open_member(self, path: str, sparing: bool) -> IO[bytes]: ...

    @abstractmethod
    def _read_member(self, path: str) -> bytes: ...

    @derived
    def _listings(self) -> dict[str, Listing]:
        return listings_of(self._files())

    def entry(self, path: str) -> Entry | None:
        if not path:
            entry = self._holder.volume.entry(self._holder.path)
            return entry and entry._replace(is_folder=True)
        if path in self._listings:
            return FOLDER
        folder, _, name = path.rpartition("/")
        return self._listings.get(folder, {}).get(name)

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            raise self._absent(folder)
        return self._listings[folder]

    def read(self, path: str, start: int = 0, stop: int | None = None) -> bytes:
        if not path:
            return self._holder.volume.read(self._holder.path, start, stop)
        self._require_file(path)
        return self._read_member(path)[start:stop]

    def open(self, path: str, sparing: bool = False) -> IO[bytes]:
        if not path:
            return self._holder.volume.open(self._holder.path, sparing)
        self._require_file(path)
        return self._open_member(path, sparing)

    def _window(self, offset: int, size: int) -> IO[bytes]:
        return range_file(partial(self._shifted, offset), size)

    def _shifted(self, offset: int, start: int, stop: int) -> bytes:
        return self._bytes(offset + start, offset + stop)

    def _bytes(self, start: int, stop: int) -> bytes:
        return self._holder.volume.read(self._holder.path, start, stop)

    def _require_file(self, path: str) -> None:
        entry = self.entry(path)
        if entry is None or entry.is_folder:
            raise self._absent(path)

    def _absent(self, path: str) -> FileNotFoundError:
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), f"{self._holder.url}/{path}")


class _Zipped(NamedTuple):
    info: "ZipInfo"
    stop: int
    """Where the next member begins."""


class _LargeMember:
    """A compressed member can only be read from its start, so one that is read in pieces is unpacked once."""

    def __init__(self, archive: Archive, path: str) -> None:
        self._open = partial(archive.open, path)

    @derived
    def content(self) -> mmap.mmap | bytes:
        with self._open() as member:
            return _in_a_temporary_file(member)


def _in_a_temporary_file(content: IO[bytes]) -> mmap.mmap | bytes:
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(content, copy)
        copy.flush()
        return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b""


class Zip(Archive):
    @derived
    def _index(self) -> dict[str, _Zipped]:
        from zipfile import BadZipFile, ZipFile

        try:
            with self.open("") as file, ZipFile(file) as archive:
                infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
                stops = [*(info.header_offset for info in infos[1:]), archive.start_dir]
        except (BadZipFile, NotImplementedError, UnicodeError) as error:
            raise DataError(f"{self._holder.url} cannot be opened: {error}. Download it again.") from None
        # Some Windows programs part a member's folders with backslashes.
        names = [info.filename.replace("\\", "/").lstrip("/") for info in infos]
        return {
            posixpath.normpath(name): _Zipped(info, stop)
            for name, info, stop in zip(names, infos, stops, strict=False)
            if not name.endswith("/")
        }

    def _files(self) -> Iterator[tuple[str, Entry]]:
        return (
            (name, Entry(False, info.file_size, str(info.CRC))) for name, (info, _) in self._index.items()
        )

    def _read_member(self, path: str) -> bytes:
        info, stop = self._index[path]
        stored = self._bytes(info.header_offset, stop)
        return self._unzipped(info, io.BytesIO(stored[_header_length(stored) :])).read()

    def _open_member(self, path: str, sparing: bool) -> IO[bytes]:
        from zipfile import ZIP_STORED

        info, _ = self._index[path]
        is_plain = info.compress_type == ZIP_STORED and not info.flag_bits & _ENCRYPTED
        if sparing and not is_plain and info.file_size > _MOST_INFLATED_AGAIN:
            content = self._large_members.setdefault(path, _LargeMember(self, path)).content
            return range_file(lambda start, stop: content[start:stop], len(content))
        header = self._bytes(info.header_offset, info.header_offset + _LOCAL_HEADER_BYTES)
        stored = self._window(info.header_offset + _header_length(header), info.compress_size)
        return stored if is_plain else self._unzipped(info, stored)

    @derived
    def _large_members(self) -> dict[str, _LargeMember]:
        return {}

    def _unzipped(self, info: "ZipInfo", stored: IO[bytes]) -> IO[bytes]:
        from zipfile import ZipExtFile

        if info.flag_bits & _ENCRYPTED:
            raise DataError(f"{self._holder.url} has a password. Unpack it, and open the folder.")
        return ZipExtFile(stored, "r", info)  # type: ignore[return-value]


def _header_length(header: bytes) -> int:
    return _LOCAL_HEADER_BYTES + sum(int.from_bytes(header[at], "little") for at in _LENGTHS_IN_LOCAL_HEADER)


class Tar(Archive):
    """A compressed one cannot be read in pieces, so it is unpacked into a temporary file when that is needed."""

    def __init__(self, holder: Holder, suffix: str, memos: Memos | None) -> None:
        super().__init__(holder)
        self._suffix = suffix
        self._is_compressed = suffix in compression.METHOD_OF
        self._memos = memos
        self.is_remote = self.is_remote and not self._is_compressed

    @derived
    def _index(self) -> dict[str, tars.Member]:
        def scan() -> bytes:
            with self._plain_content() as file:
                return json.dumps(list(tars.members(file, self._holder.url))).encode()

        url, _, _, entry = self._holder
        found = self._memos.for_good(url, f"{entry.size} {entry.version}", scan) if self._memos else scan()
        return {member.name: member for member in map(tars.Member._make, json.loads(found))}

    def _files(self) -> Iterator[tuple[str, Entry]]:
        version = self._holder.entry.version
        return ((name, Entry(False, member.size, version)) for name, member in self._index.items())

    def _read_member(self, path: str) -> bytes:
        member = self._index[path]
        return tars.content_of(self._bytes, member.offset, member.size, self._holder.url)

    def _open_member(self, path: str, sparing: bool) -> IO[bytes]:
        member = self._index[path]
        return self._window(member.offset, member.size)

    def _bytes(self, start: int, stop: int) -> bytes:
        if self._is_compressed:
            return self._unpacked[start:stop]
        self._require_unchanged()
        return super()._bytes(start, stop)

    def _require_unchanged(self) -> None:
        """Unlike a zip, a tar has no checksums that would show it."""
        if self._holder.volume.entry(self._holder.path) != self._holder.entry:
            raise tars.changed(self._holder.url)

    @contextmanager
    def _plain_content(self) -> Iterator[IO[bytes]]:
        with self._window(0, len(self._unpacked)) if self._is_compressed else self.open("") as file:
            yield file

    @derived
    def _unpacked(self) -> mmap.mmap | bytes:
        self._require_unchanged()
        with self.open("") as file, compression.decompressed(file, self._suffix, self._holder.url) as content:
            return _in_a_temporary_file(content)
