"""The files in a tar, read from its headers.

`tarfile` takes several times as long for each, and a set of shards has millions. It also cannot tell a tar that
was cut between two files from a whole one.
"""

import errno
import posixpath
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import IO, NamedTuple

from unidata.support.errors import DataError

__all__ = ["SUFFIXES", "Member", "changed", "content_of", "is_tar", "members"]

SUFFIXES = r"\.(?:tar(?:\.(?:gz|bz2|xz|zst))?|tgz)"
"""A regular expression."""

_BLOCK = 512
_EMPTY_BLOCK = bytes(_BLOCK)
_NAME = slice(0, 100)
_SIZE = slice(124, 136)
_CHECKSUM = slice(148, 156)
_TYPE = slice(156, 157)
_LINK = slice(157, 257)
_MAGIC = slice(257, 263)
_PREFIX = slice(345, 500)
_CHECKSUM_AS_SPACES = 8 * ord(" ")

_FILE_TYPES = (b"0", b"\0", b"7")
_HARD_LINK = b"1"
_SOFT_LINK = b"2"
_SPARSE_FILE = b"S"
_PAX = b"x"
_GNU_FIELD_OF_TYPE = {b"L": b"path", b"K": b"linkpath"}
_PAX_FIELD = re.compile(rb"\d+ (path|linkpath|size|GNU\.sparse)[^=]*=([^\n]*)\n")
_MOST_HEADER_BYTES = 1 << 20


class Member(NamedTuple):
    """A file in a tar. A link has the place of the file that it stands for."""

    name: str
    offset: int
    size: int


def is_tar(name: str) -> bool:
    """Whether a file's name is that of a tar, which may be compressed."""
    return re.search(f"{SUFFIXES}$", name, re.IGNORECASE) is not None


def members(file: IO[bytes], origin: str) -> Generator[Member]:
    """Each file in order, and then the links. The caller may read from `file` in between."""
    member_of: dict[str, Member] = {}
    target_of: dict[str, str] = {}
    for header in _headers(file, origin):
        name = _tidy(header.name)
        if header.type in _FILE_TYPES and not header.name.endswith("/"):
            member_of[name] = Member(name, header.offset, header.size)
            yield member_of[name]
        elif header.type == _HARD_LINK:
            target_of[name] = _tidy(header.link)
        elif header.type == _SOFT_LINK:
            target_of[name] = _tidy(posixpath.join(posixpath.dirname(name), header.link))
    for name, target in target_of.items():
        if target not in member_of:
            raise DataError(
                f"{origin} holds {name!r} only as a link to {target!r}, which is no file in it. Pack it again, "
                "with tar --dereference."
            )
        yield member_of[target]._replace(name=name)


def content_of(fetch: Callable[[int, int], bytes], offset: int, size: int, origin: str) -> bytes:
    """A member's bytes. Its header is fetched too, which shows whether the tar is still the one that was indexed."""
    stored = fetch(offset - _BLOCK, offset + size)
    with suppress(ValueError):
        if len(stored) == _BLOCK + size and _number(stored[_SIZE]) == size:
            return stored[_BLOCK:]
    raise changed(origin)


def changed(origin: str) -> OSError:
    return OSError(errno.ESTALE, f"{origin} has changed since the dataset was opened. Open it again.")


class _Header(NamedTuple):
    type: bytes
    name: str
    link: str
    offset: int
    size: int


def _headers(file: IO[bytes], origin: str) -> Iterator[_Header]:
    """It reads on past the end mark, since tars may have been joined with `cat`."""
    position = 0
    has_ended = False
    longer: dict[bytes, bytes] = {}  # fields that did not fit into the next header, and so came before it
    while True:
        file.seek(position)
        block = file.read(_BLOCK)
        position += _BLOCK
        if len(block) < _BLOCK:
            if has_ended:
                return
            raise DataError(f"{origin} is cut short, or is no tar. Download it again.")
        has_ended = block == _EMPTY_BLOCK
        if has_ended:
            continue
        size = _size_in(block, longer, origin)
        own_type = block[_TYPE]
        if own_type == _SPARSE_FILE or b"GNU.sparse" in longer:
            raise DataError(f"{origin} holds a sparse file. Pack it again, without --sparse.")
        if own_type == _PAX:
            longer.update(_PAX_FIELD.findall(file.read(min(size, _MOST_HEADER_BYTES))))
        elif own_type in _GNU_FIELD_OF_TYPE:
            longer[_GNU_FIELD_OF_TYPE[own_type]] = file.read(min(size, _MOST_HEADER_BYTES))
        else:
            name = _text(longer.get(b"path") or _name_in(block))
            yield _Header(own_type, name, _text(longer.get(b"linkpath") or block[_LINK]), position, size)
            longer = {}
        position += (size + _BLOCK - 1) // _BLOCK * _BLOCK


def _size_in(block: bytes, longer: dict[bytes, bytes], origin: str) -> int:
    """The size of what follows a header, whose checksum must hold."""
    try:
        checksum = sum(block.rstrip(b"\0")) - sum(block[_CHECKSUM]) + _CHECKSUM_AS_SPACES
        size = int(longer[b"size"]) if b"size" in longer else _number(block[_SIZE])
        if checksum == _number(block[_CHECKSUM]) and size >= 0:
            return size
    except ValueError:
        pass
    raise DataError(
        f"{origin} is damaged, or is no tar. Download it again, or add the suffix of its compression."
    )


def _number(field: bytes) -> int:
    is_binary = field[0] == 0x80  # as GNU writes a size of 8 GiB or more
    return int.from_bytes(field[1:]) if is_binary else int(field.strip(b" \0") or b"0", 8)


def _name_in(block: bytes) -> bytes:
    prefix = block[_PREFIX].partition(b"\0")[0] if block[_MAGIC] == b"ustar\0" else b""
    return prefix + b"/" + block[_NAME] if prefix else block[_NAME]


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="backslashreplace")


def _tidy(name: str) -> str:
    """Without "./" or "/" in front."""
    return posixpath.normpath(name).lstrip("/")
