"""Finding a dataset's files, and holding many paths compactly."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from unidata import state
from unidata.aliases import Array, Indices, PathLike

MOST_FOLDER_DEPTH = 32
_LITTER = frozenset({"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"})


def existing(path: PathLike) -> Path:
    """`path` made absolute, so that a later change of directory does no harm."""
    found = Path(os.path.abspath(os.path.expanduser(path)))
    if not found.exists():
        raise FileNotFoundError(f"{found} does not exist. Check the path.")
    return found


def children(folder: PathLike) -> tuple[list[str], list[str]]:
    """The sorted names of the folders and files in `folder`, without hidden ones and system litter."""
    folders: list[str] = []
    files: list[str] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if name[0] != "." and name.lower() not in _LITTER:
                (folders if entry.is_dir() else files).append(name)
    return sorted(folders), sorted(files)


def walk(folder: PathLike, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """(prefix such as "a/b/", file names) for `folder` and each folder below it. Links are followed."""
    real = os.path.realpath(folder)
    if real in above:
        raise ValueError(f"{folder} links back to {real}, which holds it. Remove the link.")
    if len(above) > MOST_FOLDER_DEPTH:
        raise ValueError(f"{folder} lies more than {MOST_FOLDER_DEPTH} folders deep. Flatten the tree.")
    folders, files = children(folder)
    yield prefix, files
    for name in folders:
        yield from walk(os.path.join(folder, name), f"{prefix}{name}/", (*above, real))


def stamp(path: str) -> int:
    """A number that changes when the file is rewritten or replaced; 0 if it is gone."""
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


class Paths:
    """Paths under one root, in two flat arrays: worker processes share those, but would copy a list."""

    def __init__(self, root: Path, relative: Iterable[str]) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        self._text = os.fsencode("\0".join(["", *relative, ""]))
        self._borders = np.flatnonzero(np.frombuffer(self._text, np.uint8) == 0)

    def __len__(self) -> int:
        return len(self._borders) - 1

    def __getitem__(self, index: int) -> str:
        """The full path."""
        index = range(len(self))[index]
        return self._prefix + os.fsdecode(self._text[self._borders[index] + 1 : self._borders[index + 1]])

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
        sizes = np.array([os.path.getsize(path) for path in self.full(np.arange(len(self)))], np.int64)
        return {"file names": self.digest(), "file sizes": state.digest(sizes)}
