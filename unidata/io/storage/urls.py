"""`Url`: a path in a store or in an archive."""

import posixpath
from pathlib import PurePosixPath
from typing import Self

from unidata.io.storage.storages import ORIGIN, Place, Storage

_WEB = ("http://", "https://")


class Url(str):
    """Text such as `s3://bucket/cats` or `/data/a.zip/cats`, which knows the storage that reads it.

    It has those parts of `Path` that need no file system. `os.path` would lose the storage, so use `files`.
    """

    storage: Storage

    def __new__(cls, text: str, storage: Storage) -> Self:
        url = super().__new__(cls, text)
        url.storage = storage
        return url

    def __reduce__(self) -> tuple[object, ...]:
        return Url, (str(self), self.storage)

    def __truediv__(self, name: str) -> "Url":
        is_absolute = name.startswith("/") or ORIGIN.match(name)
        return Url(name if is_absolute or not self else f"{self.removesuffix('/')}/{name}", self.storage)

    @property
    def place(self) -> Place:
        return self.storage.place_of(self.removesuffix("/"))

    @property
    def name(self) -> str:
        """The last part, without the query of a web address."""
        name = self.rstrip("/").rpartition("/")[2]
        return name.partition("?")[0] if self._is_web else name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> "Url":
        origin, path = self._origin_and_path
        folder = posixpath.dirname(path)
        return Url(origin if origin and folder == "/" else origin + folder, self.storage)

    @property
    def parts(self) -> tuple[str, ...]:
        origin, path = self._origin_and_path
        return (origin, *PurePosixPath(path).parts[1:]) if origin else PurePosixPath(path).parts

    def with_suffix(self, suffix: str) -> "Url":
        return self.parent / f"{self.stem}{suffix}"

    def normalized(self) -> "Url":
        """Without "." and "..", and with no slash in a query, so that each slash parts two names."""
        origin, path = self._origin_and_path
        query = ""
        if self._is_web and "?" in path:
            path, _, query = path.partition("?")
            query = f"?{query.replace('/', '%2F')}"
        path = posixpath.normpath(path) if path.strip("/") else ""
        return Url(origin + path + query, self.storage)

    @property
    def _is_web(self) -> bool:
        return self.rpartition("::")[2].startswith(_WEB)

    @property
    def _origin_and_path(self) -> tuple[str, str]:
        origin = ORIGIN.match(self)
        return (origin[0], self[origin.end() :]) if origin else ("", str(self))
