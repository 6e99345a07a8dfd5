"""Object stores and zip archives, as paths that `pathlib` can carry.

    s3://bucket/cats           is   /s3:/bucket/cats
    zip://cats::/data/a.zip    is   /data/a.zip/cats

Listings are remembered until a dataset is next opened, so that a cached epoch makes no request.
"""

import os
import re
import time
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from zipfile import ZipFile

Result = TypeVar("Result")

_REMOTE = re.compile(r"/([a-z][a-z0-9+.-]+):/(.*)", re.DOTALL)
_ARCHIVE = re.compile(r"\.zip(?=/|$)", re.IGNORECASE)
_ATTEMPTS = 3
_LOOK_UPS_BEFORE_LISTING = 8
_READ_AHEAD = 1 << 18


class Entry(NamedTuple):
    is_folder: bool
    size: int
    version: str


def path_of(url: str) -> str:
    if "::" in url and url.startswith("zip://"):
        inner, outer = url.removeprefix("zip://").split("::", 1)
        return f"{os.path.abspath(path_of(outer))}/{inner}"
    protocol, separator, rest = url.partition("://")
    if not separator or "/" in protocol:
        return os.path.expanduser(url)
    return rest if protocol in ("file", "local") else f"/{protocol}:/{rest.lstrip('/')}"


def is_remote(path: object) -> bool:
    return _REMOTE.match(str(path)) is not None


def find(path: str) -> tuple["Mount", str] | None:
    """The mount that holds `path` and the path within it; None for an ordinary local one."""
    if ":/" not in path and ".zip" not in path.lower():
        return None
    remote = _REMOTE.match(path)
    for end in _ARCHIVE.finditer(path):
        if remote or os.path.isfile(path[: end.end()]):
            return _mount("zip", path[: end.end()], os.getpid()), path[end.end() + 1 :]
    return (_mount(remote[1], "", os.getpid()), remote[2]) if remote else None


@lru_cache(maxsize=64)
def _mount(protocol: str, archive: str, process: int) -> "Mount":
    """One for each process, since a fork must not share connections or a place in a file."""
    import fsspec

    try:
        if not archive:
            return Mount(fsspec.filesystem(protocol), f"{protocol}://")
        remote = _REMOTE.match(archive)
        url = f"{remote[1]}://{remote[2]}" if remote else archive
        system = fsspec.filesystem("zip", fo=url, skip_instance_cache=True)
        _use_slashes(system.zip)
        return Mount(system, "")
    except ImportError as error:
        remedy = "Install unidata's extra [s3]." if "s3" in str(error).lower() else str(error)
        raise ModuleNotFoundError(f"Reading {protocol}:// needs another package. {remedy}") from None
    except FileNotFoundError:
        raise
    except Exception as error:
        raise ValueError(
            f"{archive or protocol + '://'} cannot be opened: {error}. Check the source."
        ) from error


def _use_slashes(archive: "ZipFile") -> None:
    """Some Windows programs part a member's folders with backslashes, which would make them one long name."""
    for member in archive.infolist():
        if "\\" in member.filename:
            member.filename = member.filename.replace("\\", "/")
            archive.NameToInfo[member.filename] = member


def forget() -> None:
    _mount.cache_clear()


def _retried(request: Callable[[], Result]) -> Result:
    for attempt in range(1, _ATTEMPTS):
        try:
            return request()
        except (FileNotFoundError, PermissionError, IsADirectoryError):
            raise
        except OSError:
            time.sleep(0.1 * attempt**2)
    return request()


def _entry(info: dict[str, Any]) -> Entry:
    marks = (
        info.get(key) for key in ("ETag", "etag", "CRC", "generation", "mtime", "LastModified", "created")
    )
    return Entry(
        info["type"] == "directory", info.get("size") or 0, str(next((m for m in marks if m is not None), ""))
    )


class Mount:
    def __init__(self, system: Any, prefix: str) -> None:
        self.system, self.prefix = system, prefix
        self._listings: dict[str, dict[str, Entry]] = {}
        self._entries: dict[str, Entry | None] = {}
        self._look_ups: Counter[str] = Counter()
        system.invalidate_cache()

    def _inner(self, name: str) -> str:
        return name.removeprefix(self.prefix).strip("/")

    def listing(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            found = _retried(lambda: self.system.ls(self.prefix + folder, detail=True))
            own = (info for info in found if self._inner(info["name"]) != folder)
            self._listings[folder] = {
                self._inner(info["name"]).rpartition("/")[2]: _entry(info) for info in own
            }
        return self._listings[folder]

    def list_tree(self, top: str) -> None:
        """All the folders below `top` in one paged listing, rather than a request for each."""
        listings: dict[str, dict[str, Entry]] = {top: {}}
        for name, info in _retried(lambda: self.system.find(self.prefix + top, detail=True)).items():
            path, entry = self._inner(name), _entry(info)
            if entry.is_folder or name.endswith("/"):
                continue
            while len(path) > len(top):
                path, _, own = path.rpartition("/")
                listings.setdefault(path, {})[own], entry = entry, Entry(True, 0, "")
        self._listings.update(listings)

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        if not path:
            return Entry(True, 0, "")
        try:
            if folder in self._listings or (folder and self._look_ups[folder] >= _LOOK_UPS_BEFORE_LISTING):
                return self.listing(folder).get(name)
            if path not in self._entries:
                self._look_ups[folder] += 1
                self._entries[path] = _entry(_retried(lambda: self.system.info(self.prefix + path)))
        except FileNotFoundError:
            self._entries[path] = None
        return self._entries[path]

    def read(self, path: str) -> bytes:
        return bytes(_retried(lambda: self.system.cat_file(self.prefix + path)))

    def open(self, path: str) -> IO[bytes]:
        file: IO[bytes] = _retried(lambda: self.system.open(self.prefix + path, "rb", block_size=_READ_AHEAD))
        return file
