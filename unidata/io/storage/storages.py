"""`Storage`: the stores and archives that one dataset reads."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from unidata.io.storage import tars
from unidata.io.storage.archives import Archive, Holder, Tar, Zip
from unidata.io.storage.remotes import Remote
from unidata.io.storage.volumes import DISK, Memos, Volume

ORIGIN = re.compile(r"(?:[a-z][a-z0-9+.-]*::)*[a-z][a-z0-9+.-]+://[^/]*")
"""What a URL has in front of its path, such as `s3://bucket`."""

_ARCHIVE = re.compile(rf"(?P<suffix>\.zip|{tars.SUFFIXES})(\?[^/]*)?(?=/|$)", re.IGNORECASE)


class Place(NamedTuple):
    """A volume, and a path in it."""

    volume: Volume
    path: str


class Storage:
    """Holds the clients, listings and indexes behind a dataset's URLs. Datasets share none of them.

    A pickle carries the listings, so that a worker process asks for nothing again.
    """

    def __init__(self, memos: Memos | None = None) -> None:
        self._memos = memos
        self._remotes: dict[str, Remote] = {}
        self._archives: dict[str, Archive] = {}

    @classmethod
    def joined(cls, storages: Iterable["Storage"]) -> "Storage":
        """One that knows what any of these knows."""
        first, *others = dict.fromkeys(storages)
        if not others:
            return first
        whole = cls(first._memos)
        for storage in (*others, first):
            whole._remotes |= storage._remotes
            whole._archives |= storage._archives
        return whole

    def place_of(self, url: str) -> Place:
        """Where a URL or a local path lies. It may go on inside an archive, as in `s3://bucket/a.zip/cats`."""
        for end in _ARCHIVE.finditer(url):
            if archive := self._archive(url[: end.end()], end["suffix"].lower()):
                return Place(archive, url[end.end() + 1 :])
        return self._outside_archives(url)

    def _outside_archives(self, url: str) -> Place:
        origin = ORIGIN.match(url)
        if origin is None:
            return Place(DISK, url)
        if origin[0] not in self._remotes:
            self._remotes.setdefault(origin[0], Remote(origin[0], self._memos))
        return Place(self._remotes[origin[0]], url[origin.end() + 1 :])

    def _archive(self, url: str, suffix: str) -> Archive | None:
        if url not in self._archives:
            volume, path = self._outside_archives(url)
            entry = volume.entry(path)
            if entry is None or entry.is_folder:
                return None
            holder = Holder(url, volume, path, entry)
            last_suffix = suffix[suffix.rindex(".") :]
            self._archives.setdefault(
                url, Zip(holder) if suffix == ".zip" else Tar(holder, last_suffix, self._memos)
            )
        return self._archives[url]


def may_lie_in_an_archive(path: str) -> bool:
    return _ARCHIVE.search(path) is not None
