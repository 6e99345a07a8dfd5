"""Finding and opening a dataset's files, wherever they lie."""

import os
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from unidata.io import mounts
from unidata.support.errors import DataError
from unidata.support.types import PathLike

__all__ = [
    "absolute",
    "as_path",
    "children",
    "existing",
    "exists",
    "is_dir",
    "is_file",
    "open_binary",
    "read_bytes",
    "requests_at_once",
    "size",
    "stamp",
    "walk",
]

MOST_FOLDER_DEPTH = 32
_REQUESTS_AT_ONCE = 16
_LITTER = frozenset({"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"})


def as_path(source: str) -> str:
    """A path or an fsspec URL, spelled as the functions here take it."""
    return mounts.path_of(source)


def absolute(source: PathLike, root: PathLike = "") -> Path:
    """A path or an fsspec URL as an absolute path, so that a later change of directory does no harm."""
    return Path(os.path.abspath(os.path.join(*(mounts.path_of(os.fspath(part)) for part in (root, source)))))


def existing(source: PathLike) -> Path:
    """`absolute`, for a source that is being opened: it must be there, and is listed afresh."""
    mounts.forget()
    if not exists(found := absolute(source)):
        raise FileNotFoundError(
            f"{source if mounts.is_remote(found) else found} does not exist. Check the path."
        )
    return found


def _entry(path: PathLike) -> mounts.Entry | None:
    if mounted := mounts.find(os.fspath(path)):
        return mounted[0].entry(mounted[1])
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return mounts.Entry(stat.S_ISDIR(status.st_mode), status.st_size, "")


def exists(path: PathLike) -> bool:
    return _entry(path) is not None


def is_dir(path: PathLike) -> bool:
    return (entry := _entry(path)) is not None and entry.is_folder


def is_file(path: PathLike) -> bool:
    return (entry := _entry(path)) is not None and not entry.is_folder


def size(path: PathLike) -> int:
    """In bytes; -1 if it is gone."""
    return entry.size if (entry := _entry(path)) else -1


def open_binary(path: PathLike) -> IO[bytes]:
    mounted = mounts.find(os.fspath(path))
    return mounted[0].open(mounted[1]) if mounted else open(path, "rb")


def read_bytes(path: PathLike) -> bytes:
    if mounted := mounts.find(os.fspath(path)):
        return mounted[0].read(mounted[1])
    with open(path, "rb", buffering=0) as file:
        return file.read()


def children(folder: PathLike) -> tuple[list[str], list[str]]:
    """The sorted names of the folders and files in `folder`, without hidden ones and system litter."""
    folders: list[str] = []
    files: list[str] = []
    if mounted := mounts.find(os.fspath(folder)):
        for name, found in mounted[0].listing(mounted[1]).items():
            (folders if found.is_folder else files).append(name)
    else:
        with os.scandir(folder) as entries:
            for entry in entries:
                (folders if entry.is_dir() else files).append(entry.name)
    return _wanted(folders), _wanted(files)


def _wanted(names: list[str]) -> list[str]:
    every = "/".join(["", *names]).lower()
    if "/." in every or any(litter in every for litter in _LITTER):  # seldom, so most folders skip the loop
        names = [name for name in names if name[0] != "." and name.lower() not in _LITTER]
    return sorted(names)


def walk(folder: PathLike, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """(prefix such as "a/b/", file names) for `folder` and each folder below it. Links are followed."""
    real = os.path.realpath(folder)
    if real in above:
        raise DataError(f"{folder} links back to {real}, which holds it. Remove the link.")
    if len(above) > MOST_FOLDER_DEPTH:
        raise DataError(f"{folder} lies more than {MOST_FOLDER_DEPTH} folders deep. Flatten the tree.")
    if not above and (mounted := mounts.find(os.fspath(folder))):
        mounted[0].list_tree(mounted[1])
    folders, files = children(folder)
    yield prefix, files
    for name in folders:
        yield from walk(os.path.join(folder, name), f"{prefix}{name}/", (*above, real))


def stamp(path: str) -> int:
    """A number that changes when the file is rewritten or replaced; 0 if it is gone."""
    if mounted := mounts.find(path):
        entry = mounted[0].entry(mounted[1])
        return hash((entry.size, zlib.crc32(entry.version.encode()))) if entry else 0
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def requests_at_once(path: PathLike) -> int:
    """How many reads of such files are worth having under way in each thread; 0 for one after another."""
    return _REQUESTS_AT_ONCE if mounts.is_remote(path) else 0
