"""The options for reading a table, which have the same names in every kind."""

import codecs
from typing import NamedTuple

from unidata.support.arguments import one_of
from unidata.support.errors import DataError
from unidata.support.messages import arguments, listed, quoted


class TableOptions(NamedTuple):
    """How a table is spelled. Whatever is None is inferred, except that the encoding is then UTF-8."""

    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    time_format: str | None = None
    key: str | None = None
    """The sheet of a workbook, or the frame or array of a file that holds several."""

    def checked(self) -> "TableOptions":
        """Return the options, or raise a ValueError that names one of the wrong type."""
        one_of("header", self.header, (None, True, False))
        one_of("decimal", self.decimal, (None, ".", ","))
        for name in ("separator", "encoding", "time_format", "key"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, str) and value):
                raise ValueError(f"{name}={quoted(value)} is not valid: give text, or leave it out.")
        if set(self.separator or "") & set('"\r\n'):
            raise ValueError(f"separator={self.separator!r} is not valid: it holds a quote or a line end.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"encoding={quoted(self.encoding)} is not valid: give one such as 'utf-16' or 'cp1252'."
            ) from None
        return self

    def require_only(self, source: object, *applicable: str) -> None:
        """Raise ValueError if an option was given that is not among those that apply to `source`."""
        given = {name: value for name, value in self._asdict().items() if value is not None}
        strays = {name: value for name, value in given.items() if name not in applicable}
        if strays:
            raise ValueError(f"{arguments(strays)} does not apply to {source}. Leave it out.")


def chosen_key(source: object, key: str | None, keys: list[str]) -> str:
    """Which of a file's sheets, frames or arrays to read: the user's `key`, the only one, or "data"."""
    if key is None and len(keys) == 1:
        return keys[0]
    wanted = (key or "data").lstrip("/")
    if wanted not in keys:
        raise DataError(
            f"{source} holds {listed(keys, 20) or 'nothing'}. Name the one to read with key=.",
            [{"key": name} for name in keys],
        )
    return wanted
