"""Finding and opening a dataset's files, wherever they lie.

A local file has a `Path`, or the text of one. Any other has a `Url`, which `absolute` and `existing` make.
"""

import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO

from unidata.io.storage.remotes import REQUESTS_AT_ONCE
from unidata.io.storage.storages import ORIGIN, Place, Storage, may_lie_in_an_archive
from unidata.io.storage.urls import Url
from unidata.io.storage.volumes import DISK, Entry
from unidata.parallel.threads import thread_map
from unidata.support.errors import DataError
from unidata.support.types import PathLike

__all__ = [
    "Location",
    "Storage",
    "Url",
    "absolute",
    "children",
    "common_folder",
    "existing",
    "exists",
    "is_dir",
    "is_file",
    "is_litter",
    "join",
    "located",
    "look_up",
    "normalized",
    "open_binary",
    "parent",
    "read_bytes",
    "real",
    "relative",
    "requests_at_once",
    "resolved",
    "size",
    "stamp",
    "walk",
]

Location = Path | Url  # no `type` statement, as it serves in `isinstance`

MOST_FOLDER_DEPTH = 32
_LITTER = frozenset({"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"})
_IN_AN_ARCHIVE = re.compile(r"(?:zip|tar)://(?P<inner>.*?)::(?P<archive>.+)", re.DOTALL)
_LOCAL = re.compile(r"^(file|local)://")


# From what users write to a location


def absolute(source: PathLike, root: PathLike = "", storage: Storage | None = None) -> Location:
    """A path or an fsspec URL in full, so that a later change of directory does no harm.

    A `Url` keeps the storage of `source` or of `root` if they have one, and otherwise gets `storage` or a new one.
    """
    storage = storage or Storage()
    folder = resolved(root, os.getcwd(), storage) if root else os.getcwd()
    return located(resolved(source, folder, storage))


def resolved(source: PathLike, folder: PathLike, storage: Storage) -> str:
    """`absolute` as text, from a `folder` that is in full already. It is quick enough for each row of a table."""
    if isinstance(source, Url):
        return source
    storage = folder.storage if isinstance(folder, Url) else storage
    text = os.path.expanduser(_LOCAL.sub("", os.fspath(source)))
    if chain := _IN_AN_ARCHIVE.fullmatch(text):
        return normalized(join(resolved(chain["archive"], folder, storage), chain["inner"].strip("/")))
    if ORIGIN.match(text):
        return Url(text, storage).normalized()
    if isinstance(folder, Url) and not os.path.isabs(text):
        return (folder / text.replace(os.sep, "/")).normalized()
    local = os.path.normpath(os.path.join(folder, text))
    if may_lie_in_an_archive(with_slashes := local.replace(os.sep, "/")):
        url = Url(with_slashes, storage)
        return local if url.place.volume is DISK else url
    return local


def existing(source: PathLike, storage: Storage | None = None) -> Location:
    """`absolute`, for a source that is being opened, and so must be there."""
    found = absolute(source, storage=storage)
    if not exists(found):
        volume, path = _place(found)
        volume.raise_any_refusal(path)
        raise FileNotFoundError(f"{found} does not exist. Check the path.")
    return found


# What `os.path` does, for text that may be a `Url`


def located(path: PathLike) -> Location:
    """A full path in the form that has `name`, `parent` and `/`."""
    return path if isinstance(path, Url) else Path(path)


def join(folder: PathLike, name: str) -> str:
    return folder / name if isinstance(folder, Url) else os.path.join(folder, name)


def parent(path: str) -> str:
    return path.parent if isinstance(path, Url) else os.path.dirname(path)


def normalized(path: str) -> str:
    return path.normalized() if isinstance(path, Url) else os.path.normpath(path)


def real(path: PathLike) -> str:
    """The same text for a file, through whichever link it is named."""
    return path if isinstance(path, Url) else os.path.realpath(path)


def relative(path: PathLike, folder: PathLike) -> str:
    """The way from a folder to something below it, with slashes; "." for the folder itself."""
    if isinstance(folder, Url):
        return os.fspath(path).removeprefix(folder).lstrip("/") or "."
    return os.path.relpath(path, folder).replace(os.sep, "/")


def common_folder(folders: Iterable[PathLike]) -> Location:
    """The deepest folder that holds all of these. It is an empty `Url` if they lie in different worlds."""
    folders = list(folders)
    storages = [folder.storage for folder in folders if isinstance(folder, Url)]
    if not storages:
        return Path(os.path.commonpath(folders))
    shared: list[str] = []
    for names in zip(*(os.fspath(folder).split("/") for folder in folders), strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    lacks_host = shared[1:] == [""]
    return Url("/".join([*shared, ""] if lacks_host else shared), Storage.joined(storages))


# Looking at files


def _place(path: PathLike) -> Place:
    return path.place if isinstance(path, Url) else Place(DISK, os.fspath(path))


def _entry(path: PathLike) -> Entry | None:
    volume, inner = _place(path)
    return volume.entry(inner)


def exists(path: PathLike) -> bool:
    return _entry(path) is not None


def is_dir(path: PathLike) -> bool:
    """An archive counts as a folder."""
    return (entry := _entry(path)) is not None and entry.is_folder


def is_file(path: PathLike) -> bool:
    if not isinstance(path, Url):
        return os.path.isfile(path)
    return (entry := _entry(path)) is not None and not entry.is_folder


def size(path: PathLike) -> int:
    """In bytes; -1 if it is gone."""
    return entry.size if (entry := _entry(path)) else -1


def stamp(path: PathLike) -> int:
    """A number that changes when the file is rewritten or replaced; 0 if it is gone."""
    if isinstance(path, Url):
        entry = _entry(path)
        return hash((entry.size, zlib.crc32(entry.version.encode()))) if entry else 0
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def look_up(paths: Collection[PathLike]) -> None:
    """Ask a store about many files at once, so that the functions above need not wait for each."""
    places = [path.place for path in paths if isinstance(path, Url)]
    unknown = [place for place in places if not place.volume.knows(place.path)]
    if unknown:
        list(thread_map(lambda place: place.volume.entry(place.path), unknown, REQUESTS_AT_ONCE))


def requests_at_once(path: PathLike) -> int:
    """How many reads of such files are worth having under way in each thread; 0 for one after another."""
    return REQUESTS_AT_ONCE if _place(path).volume.is_remote else 0


# Reading


def open_binary(path: PathLike, sparing: bool = False) -> IO[bytes]:
    """A seekable file. With `sparing`, a store fetches little that is not read, at the cost of more requests."""
    volume, inner = _place(path)
    return volume.open(inner, sparing)


def read_bytes(path: PathLike, start: int = 0, stop: int | None = None) -> bytes:
    """A whole file, or a range of it."""
    volume, inner = _place(path)
    return volume.read(inner, start, stop)


# Listing


def children(folder: PathLike) -> tuple[list[str], list[str]]:
    """The sorted names of the folders and files in `folder`, without hidden ones and system litter."""
    folders: list[str] = []
    files: list[str] = []
    if isinstance(folder, Url):
        volume, inner = folder.place
        for name, found in volume.listing(inner).items():
            (folders if found.is_folder else files).append(name)
    else:
        with os.scandir(folder) as entries:
            for entry in entries:
                (folders if entry.is_dir() else files).append(entry.name)
    return _wanted(folders), _wanted(files)


def is_litter(path: str) -> bool:
    """Whether `walk` would leave out this relative path."""
    return "/." in f"/{path}" or not _LITTER.isdisjoint(path.lower().split("/"))


def _wanted(names: list[str]) -> list[str]:
    every = "/".join(["", *names]).lower()
    if "/." in every or any(litter in every for litter in _LITTER):  # seldom, so most folders skip the loop
        names = [name for name in names if not is_litter(name)]
    return sorted(names)


def walk(folder: PathLike, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """(prefix such as "a/b/", file names) for `folder` and each folder below it. Links are followed."""
    own = real(folder)
    if own in above:
        raise DataError(f"{folder} links back to {own}, which holds it. Remove the link.")
    if len(above) > MOST_FOLDER_DEPTH:
        raise DataError(f"{folder} lies more than {MOST_FOLDER_DEPTH} folders deep. Flatten the tree.")
    if not above:
        volume, inner = _place(folder)
        volume.expect_walk(inner)
    folders, files = children(folder)
    yield prefix, files
    for name in folders:
        yield from walk(join(folder, name), f"{prefix}{name}/", (*above, own))
