"""Finding and opening a dataset's files, wherever they lie, and holding many paths compactly."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from unidata import state
from unidata.aliases import Array, Indices, PathLike
from unidata.io import mounts

MOST_FOLDER_DEPTH = 32
_REQUESTS_AT_ONCE = 16
_LITTER = frozenset({"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"})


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
        raise ValueError(f"{folder} links back to {real}, which holds it. Remove the link.")
    if len(above) > MOST_FOLDER_DEPTH:
        raise ValueError(f"{folder} lies more than {MOST_FOLDER_DEPTH} folders deep. Flatten the tree.")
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


class Paths:
    """Paths under one root, in two flat arrays: worker processes share those, but would copy a list."""

    def __init__(self, root: Path, relative: Iterable[str]) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        self._text, pieces = bytearray(1), iter(relative)
        while some := list(islice(pieces, 16)):  # a few at a time, so that no second copy of them all is held
            self._text += os.fsencode("\0".join([*some, ""]))
        text, step = np.frombuffer(self._text, np.uint8), 1 << 20
        kind = np.uint32 if len(text) < 1 << 32 else np.int64
        self._borders = np.concatenate(
            [
                (np.flatnonzero(text[at : at + step] == 0) + at).astype(kind)
                for at in range(0, len(text), step)
            ]
        )

    def __len__(self) -> int:
        return len(self._borders) - 1

    def __getitem__(self, index: int) -> str:
        """The full path."""
        index = range(len(self))[index]
        return self._prefix + os.fsdecode(
            bytes(self._text[self._borders[index] + 1 : self._borders[index + 1]])
        )

    def __repr__(self) -> str:
        return f"Paths({len(self)} under {str(self.root)!r})"

    def relative(self, indices: Indices) -> list[str]:
        spans = zip(self._borders[indices].tolist(), self._borders[indices + 1].tolist(), strict=True)
        return os.fsdecode(b"".join([self._text[start:stop] for start, stop in spans])).split("\0")[1:]

    def full(self, indices: Indices) -> list[str]:
        return [self._prefix + path for path in self.relative(indices)]

    def stamps(self, indices: Indices) -> Array:
        return np.array([stamp(path) for path in self.full(indices)], np.int64)

    def digest(self) -> str:
        """A fingerprint of the relative paths."""
        return state.digest(np.frombuffer(self._text, np.uint8))

    def identity(self) -> dict[str, str]:
        """For saved state. It leaves out the root and the times, so a copied dataset is the same."""
        sizes = np.array([size(path) for path in self.full(np.arange(len(self)))], np.int64)
        return {"file names": self.digest(), "file sizes": state.digest(sizes)}
