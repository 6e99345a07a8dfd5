"""Holding millions of paths compactly."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import SupportsIndex

import numpy as np

from unidata.io import files
from unidata.io.files import Location
from unidata.support.digests import digest
from unidata.support.types import Array, Indices

_PIECES_AT_A_TIME = 16  # few, so that no second copy of all the paths is held
_BYTES_AT_A_TIME = 1 << 20


class Paths:
    """Paths under one root, in two flat arrays: worker processes share those, but would copy a list.

    `_text` is the relative paths with a NUL before, between and after them, and `_borders` is where the NULs
    are. A piece of `relative` may itself be several paths, joined by NULs.
    """

    def __init__(self, root: Location, relative: Iterable[str]) -> None:
        self.root = root
        self._text = bytearray(b"\0")
        pieces = iter(relative)
        while some := list(islice(pieces, _PIECES_AT_A_TIME)):
            self._text += os.fsencode("\0".join([*some, ""]))
        self._borders = _nul_positions(np.frombuffer(self._text, np.uint8))

    @classmethod
    def of(cls, paths: Sequence[str]) -> "Paths":
        """From full paths. The root is the deepest folder that holds them all."""
        root = files.common_folder(set(map(files.parent, paths)))
        root_length = len(files.join(root, ""))
        return cls(root, (path[root_length:] for path in paths))

    def __len__(self) -> int:
        return len(self.packed()[1]) - 1

    def __getitem__(self, index: SupportsIndex) -> str:
        """The full path."""
        row = range(len(self))[index]  # counts a negative index from the end, and refuses one outside
        return self.full(np.array([row]))[0]

    def __repr__(self) -> str:
        return f"Paths({len(self)} under {str(self.root)!r})"

    def relative(self, indices: Indices) -> list[str]:
        """These files' paths from the root."""
        array, borders = self.packed()
        text = array.data
        starts, stops = borders[indices].tolist(), borders[indices + 1].tolist()
        joined = b"".join([text[start:stop] for start, stop in zip(starts, stops, strict=True)])
        return os.fsdecode(joined).split("\0")[1:]

    def full(self, indices: Indices) -> list[str]:
        """These files' whole paths."""
        prefix = files.join(self.root, "")
        paths = [prefix + path for path in self.relative(indices)]
        return [files.Url(path, prefix.storage) for path in paths] if isinstance(prefix, files.Url) else paths

    def ending_in(self, suffixes: Iterable[str]) -> Indices:
        """The paths that have one of these suffixes, such as ".tif", in any letter case."""
        text, borders = self.packed()
        found = []
        for suffix in suffixes:
            rows = np.flatnonzero(np.diff(borders) > len(suffix))
            for back, letter in enumerate(reversed(suffix), 1):
                either_case = list(f"{letter}{letter.upper()}".encode())
                own_letters = text[borders[rows + 1] - back]
                rows = rows[np.isin(own_letters, either_case)]
            found.append(rows)
        return np.unique(np.concatenate(found))

    def stamps(self, indices: Indices) -> Array:
        """`files.stamp` of each of these files."""
        return self._of_each(files.stamp, indices)

    def sizes(self, indices: Indices) -> Array:
        """`files.size` of each of these files."""
        return self._of_each(files.size, indices)

    def _of_each(self, fact: Callable[[str], int], indices: Indices) -> Array:
        paths = self.full(indices)
        files.look_up(paths)
        return np.array([fact(path) for path in paths], np.int64)

    @property
    def requests_at_once(self) -> int:
        """`files.requests_at_once` of these files."""
        return files.requests_at_once(self[0])

    def packed(self) -> tuple[Array, Array]:
        """The bytes of all the relative paths, and the borders between them."""
        return np.frombuffer(self._text, np.uint8), self._borders

    def digest(self) -> str:
        """A fingerprint of the relative paths."""
        return digest(self.packed()[0])

    def identity(self) -> dict[str, str]:
        """For saved state. It leaves out the root and the times, so a copied dataset is the same."""
        return {"file names": self.digest(), "file sizes": digest(self.sizes(np.arange(len(self))))}


def _nul_positions(text: Array) -> Array:
    dtype = np.uint32 if len(text) < 1 << 32 else np.int64
    positions = []
    for start in range(0, len(text), _BYTES_AT_A_TIME):
        found = np.flatnonzero(text[start : start + _BYTES_AT_A_TIME] == 0)
        positions.append((start + found).astype(dtype))
    return np.concatenate(positions)
