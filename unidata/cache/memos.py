"""Keeping listings and the indexes of archives in the cache, where other ranks and later runs find them."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from unidata.cache.folder import Cache
from unidata.cache.stores import Allocate, built_once
from unidata.io.files import Storage
from unidata.parallel.cores import ranks_on_this_machine
from unidata.support.types import JsonObject

_START_TIME_FIELD = 19  # in /proc/<id>/stat, counted from the field after the program's name

_TIMES_LISTED: Counter[str] = Counter()
"""A rank's second listing of a folder is shared with the others' second ones, so that none is ever an old one."""


def storage_with(cache: Cache | None) -> Storage:
    """A new storage, which keeps what is slow to find out in `cache`."""
    return Storage(None if cache is None else _CachedMemos(cache))


@dataclass(frozen=True)
class _CachedMemos:
    cache: Cache

    def for_good(self, url: str, version: str, make: Callable[[], bytes]) -> bytes:
        return self._remembered(f"index-{url.rpartition('/')[2]}", (url, version), make)

    def for_this_job(self, url: str, make: Callable[[], bytes]) -> bytes:
        job = _job()
        if job is None:
            return make()
        _TIMES_LISTED[url] += 1
        return self._remembered("listing", (url, job, _TIMES_LISTED[url]), make)

    def _remembered(self, label: str, key: object, make: Callable[[], bytes]) -> bytes:
        return built_once(partial(_write, make), self.cache, label, key)["content"].tobytes()


def _write(make: Callable[[], bytes], allocate: Allocate) -> JsonObject:
    content = make()
    allocate("content", [len(content)], np.uint8)[:] = np.frombuffer(content, np.uint8)
    return {}


def _job() -> tuple[object, ...] | None:
    """What the ranks that one launcher started on this machine have in common with no other run."""
    if ranks_on_this_machine() == 1:
        return None
    launcher = os.getppid()
    try:
        fields = Path(f"/proc/{launcher}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    run = [os.environ.get(name) for name in ("MASTER_PORT", "TORCHELASTIC_RESTART_COUNT")]
    return os.uname().nodename, launcher, fields[_START_TIME_FIELD], *run
