"""`Remote`: a bucket, a web server or any other fsspec file system.

It remembers each listing and each file's version for as long as its dataset lives. So a cached epoch makes no
request, and a changed object is noticed at the next opening.
"""

import errno
import io
import json
import os
import threading
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import IO, TYPE_CHECKING, NamedTuple

from unidata.io.storage.ranges import range_file
from unidata.io.storage.volumes import FOLDER, Entry, Listing, Memos, Volume, listings_of
from unidata.support.derived import derived, without_derived
from unidata.support.errors import DataError
from unidata.support.messages import shortened

if TYPE_CHECKING:
    from aiohttp import ClientRequest, ClientResponse
    from fsspec import AbstractFileSystem

REQUESTS_AT_ONCE = 16
"""For each reading thread."""

_MOST_CONNECTIONS = 16 * REQUESTS_AT_ONCE  # a process has up to 16 such threads
_LOOK_UPS_BEFORE_LISTING = 8
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "Content-MD5"),
    *("mtime", "modify", "LastModified", "Last-Modified", "created"),
)
_WEB = ("http", "https")
_SAFE_FOR_THREADS = ("hf", "memory")  # besides those that are asynchronous
_EXTRA_OF = {"s3": "s3", "hf": "hf", "http": "http", "https": "http"}
_REFUSED = (401, 403)
_BUSY = (429, 500, 502, 503, 504)
_PAUSES_BEFORE_RETRIES = (0.1, 0.5, 2.0)  # seconds
_UNKNOWN_SIZE = -1


class _Client(NamedTuple):
    system: "AbstractFileSystem"
    prefix: str
    """What the file system's own paths have in front of ours."""
    turn: AbstractContextManager[object]
    """A lock, if it takes one request at a time."""


class Remote(Volume):
    """The files below an origin such as `s3://bucket` or `simplecache::https://host`."""

    is_remote = True

    def __init__(self, origin: str, memos: Memos | None) -> None:
        self._origin = origin
        self._protocols = [link.partition("://")[0] for link in origin.split("::")]
        self._is_web = self._protocols[-1] in _WEB
        self._memos = memos
        self._listings: dict[str, Listing] = {}
        self._entries: dict[str, Entry | None] = {}
        self._walked: list[str] = []
        self._look_ups: Counter[str] = Counter()
        self._cannot_list = self._is_web
        self._passing_version = uuid.uuid4().hex  # a file that has none is not cached beyond this dataset

    def __getstate__(self) -> dict[str, object]:
        return without_derived(self)

    # Listing

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        if not self.knows(path):
            self._list_if_worthwhile(folder)
        if path and folder in self._listings:
            return self._listings[folder].get(name)
        if path not in self._entries:
            self._entries[path] = self._looked_up(path)
        return self._entries[path]

    def knows(self, path: str) -> bool:
        return path in self._entries or path.rpartition("/")[0] in self._listings

    def listing(self, folder: str) -> Listing:
        if self._is_web:
            return {}
        if folder not in self._listings:
            self._listings[folder] = {
                path.rpartition("/")[2]: entry for path, entry in self._listed(folder, is_deep=False)
            }
        return self._listings[folder]

    def expect_walk(self, top: str) -> None:
        """One paged listing gives all the folders, which spares a request for each."""
        if not self._is_web and not any(f"{top}/".startswith(walked) for walked in self._walked):
            found = self._listed(top, is_deep=True)
            self._listings.update(listings_of((pair for pair in found if not pair[1].is_folder), top))
            self._walked.append(f"{top}/" if top else "")

    def raise_any_refusal(self, path: str) -> None:
        try:
            with self._asking(path) as client:
                info = client.system.info(client.prefix + path)
        except FileNotFoundError:
            return
        if info.get("mimetype") == "text/html":
            raise DataError(
                f"{self._origin}/{path} is a web page. A web server does not list its files, so give the address "
                "of a table, a manifest or an archive, or name the shards in braces."
            )

    def _looked_up(self, path: str) -> Entry | None:
        try:
            with self._asking(path) as client:
                info = client.system.info(client.prefix + path)
        except FileNotFoundError:
            return None
        except ConnectionRefusedError:  # a store that may not be listed says this of an absent file too
            return None
        return None if info.get("mimetype") == "text/html" else self._entry_of(info)

    def _list_if_worthwhile(self, folder: str) -> None:
        with self._lock:
            self._look_ups[folder] += 1
            if self._look_ups[folder] <= _LOOK_UPS_BEFORE_LISTING or self._cannot_list:
                return
            try:
                self.listing(folder)
            except FileNotFoundError:
                self._listings[folder] = {}
            except ConnectionRefusedError:
                self._cannot_list = True

    def _listed(self, folder: str, is_deep: bool) -> list[tuple[str, Entry]]:
        def ask() -> bytes:
            with self._asking(folder) as client:
                if is_deep:
                    infos = client.system.find(client.prefix + folder, detail=True).values()
                else:
                    infos = client.system.ls(client.prefix + folder, detail=True)
            rows = []
            for info in infos:
                path = info["name"].lstrip("/").removeprefix(client.prefix.lstrip("/"))
                marks_a_folder = path.endswith("/")  # as some programs leave in a bucket
                if len(path.rstrip("/")) > len(folder):
                    rows.append([path.rstrip("/"), *(FOLDER if marks_a_folder else self._entry_of(info))])
            return json.dumps(rows).encode()

        key = f"{self._origin}/{folder}/{'**' if is_deep else '*'}"
        found = self._memos.for_this_job(key, ask) if self._memos else ask()
        return [(path, Entry(*entry)) for path, *entry in json.loads(found)]

    def _entry_of(self, info: Mapping[str, object]) -> Entry:
        if info["type"] == "directory":
            return FOLDER
        version = next((info[key] for key in _VERSION_KEYS if info.get(key)), self._passing_version)
        size = info.get("size")
        return Entry(False, size if isinstance(size, int) else _UNKNOWN_SIZE, str(version))

    # Reading

    def read(self, path: str, start: int = 0, stop: int | None = None) -> bytes:
        if stop is not None and stop <= start:
            return b""
        if whole := self._sent_whole.get(path):
            return whole[start:stop]
        with self._asking(path) as client:
            if stop is None:
                return bytes(client.system.cat_file(client.prefix + path))[start:]
            try:
                return bytes(client.system.cat_file(client.prefix + path, start=start, end=stop))
            except ValueError:  # fsspec's way to say that a web server knows no ranges
                if not self._is_web:
                    raise
                content = bytes(client.system.cat_file(client.prefix + path))
        self._sent_whole.clear()
        self._sent_whole[path] = content
        return content[start:stop]

    @derived
    def _sent_whole(self) -> dict[str, bytes]:
        """The last file that was fetched whole, from a web server that knows no ranges."""
        return {}

    def open(self, path: str, sparing: bool = False) -> IO[bytes]:
        entry = self.entry(path)
        if entry is None or entry.size == _UNKNOWN_SIZE:
            return io.BytesIO(self.read(path))
        return range_file(partial(self.read, path), entry.size, sparing)

    # The client

    @contextmanager
    def _asking(self, path: str) -> Iterator[_Client]:
        """Whatever a client raises becomes FileNotFoundError, or a ConnectionError that is never remembered."""
        client = self._client()
        shown_path = path.partition("?")[0] if self._is_web else path  # a query may hold a secret
        url = f"{self._origin}/{shown_path}"
        try:
            with client.turn:
                yield client
        except MemoryError:
            raise
        except Exception as error:
            # fsspec calls every failure to look at a web address "not found", and keeps the real one as its cause.
            cause = (error.__cause__ or error) if self._is_web else error
            status = getattr(cause, "status", None)
            if isinstance(cause, FileNotFoundError) or status in (404, 410):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), url) from None
            reason = f"HTTP {status}" if status else shortened(str(cause).rstrip(".") or type(cause).__name__)
            if isinstance(cause, PermissionError) or status in _REFUSED:
                raise ConnectionRefusedError(
                    f"{url} was refused ({reason}). Check the credentials."
                ) from error
            raise ConnectionError(f"{url} could not be fetched ({reason}). Check the connection.") from error

    @derived
    def _lock(self) -> "threading.RLock":
        return threading.RLock()

    @derived
    def _client_by_process(self) -> dict[int, _Client]:
        """A fork must not share its parent's connections."""
        return {}

    def _client(self) -> _Client:
        if os.getpid() not in self._client_by_process:
            with self._lock:
                if os.getpid() not in self._client_by_process:
                    self._client_by_process[os.getpid()] = self._connected()
        return self._client_by_process[os.getpid()]

    def _connected(self) -> _Client:
        import fsspec

        options = {protocol: _options_of(protocol) for protocol in self._protocols}
        try:
            system, path = fsspec.url_to_fs(f"{self._origin}/_", **options)
        except ImportError as error:
            extra = _EXTRA_OF.get(self._protocols[-1])
            remedy = f"Install unidata's extra [{extra}]." if extra else str(error)
            raise ModuleNotFoundError(f"Reading {self._origin} needs another package. {remedy}") from None
        except (ValueError, OSError) as error:
            raise ValueError(f"{self._origin} cannot be opened: {error}. Check the source.") from error
        is_safe = len(self._protocols) == 1 and (system.async_impl or self._protocols[0] in _SAFE_FOR_THREADS)
        return _Client(system, path.removesuffix("_"), nullcontext() if is_safe else threading.Lock())


def _options_of(protocol: str) -> dict[str, object]:
    """Ours, joined with those of the user's fsspec configuration."""
    from fsspec.config import conf

    configured = conf.get(protocol, {})
    options: dict[str, object] = {"skip_instance_cache": True, "use_listings_cache": False}
    if protocol in ("s3", "s3a"):
        users_settings = configured.get("config_kwargs", {})
        options["config_kwargs"] = {"max_pool_connections": _MOST_CONNECTIONS} | users_settings
        options["max_concurrency"] = 1  # with more, s3fs first asks for the size of each file
    if protocol in _WEB:
        options["client_kwargs"] = {"middlewares": (_retrying,)} | configured.get("client_kwargs", {})
    return options


async def _retrying(
    request: "ClientRequest", send: Callable[["ClientRequest"], Awaitable["ClientResponse"]]
) -> "ClientResponse":
    """The clients of stores try again by themselves, but that of web servers does not."""
    import asyncio

    for pause in _PAUSES_BEFORE_RETRIES:
        response = await send(request)
        if response.status not in _BUSY:
            return response
        response.release()
        await asyncio.sleep(pause)
    return await send(request)
