"""Where each image lies in a Parquet column chunk, so that it can be fetched without the rest.

In a chunk that is not compressed, an image lies as it is. Snappy, which most published files have, compresses each
64 KB of a page by itself. So the few blocks under an image are enough to unpack it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from unidata.plugin import Array, kernel

CODECS = ("UNCOMPRESSED", "SNAPPY")

_SNAPPY_BLOCK = 1 << 16
_FIRST_BYTES = 16
# Fields of a page's header. Those below 8 are of version 2, which keeps its levels in front of what is compressed.
_STORED_SIZE = (3,)
_LEVEL_SIZES = ((8, 5), (8, 6))
_IS_COMPRESSED = (8, 7)
_THRIFT_TRUE, _THRIFT_FALSE = 1, 2
_THRIFT_NUMBERS = (4, 5, 6)
_THRIFT_BYTES = 8
_THRIFT_STRUCT = 12


class Span(NamedTuple):
    """A range of the file, and where an image lies in what that unpacks to."""

    start: int
    stop: int
    unpacked_size: int
    """It is 0 if the range is not compressed."""
    offset: int
    length: int

    def image_in(self, stored: bytes) -> bytes:
        """The image, given the bytes of the range."""
        if not self.unpacked_size:
            return stored
        unpacked = pa.decompress(_as_varint(self.unpacked_size) + stored, self.unpacked_size, "snappy")
        return bytes(unpacked[self.offset : self.offset + self.length])


class _Page(NamedTuple):
    content: bytes
    start: int
    """Where it lies in the chunk."""
    block_starts: list[int] | None = None
    """If it is compressed: where each block lies in the chunk, and where the last one ends."""


def spans_of(images: Iterable[bytes], chunk: bytes, first_byte: int, codec: str) -> Iterator[Span | None]:
    """The span of each of a chunk's images, in their order; None for one that cannot be fetched alone."""
    pages = [_Page(chunk, 0)] if codec == "UNCOMPRESSED" else _snappy_pages(chunk)
    number = position = 0
    for image in images:
        if not pages or not image:
            yield None
            continue
        # The next place is nearly always right. But a dictionary holds a repeated image once, further up.
        later_then_earlier = [*range(number + 1, len(pages)), *range(number + 1)]
        places = [(number, position), *((other, 0) for other in later_then_earlier)]
        span = None
        for own_number, own_position in places:
            found = _place_in(pages[own_number].content, image, own_position)
            if found >= 0:
                span = _span(pages[own_number], found, len(image), first_byte)
                number, position = max((number, position), (own_number, found + len(image)))
                break
        yield span


def _place_in(content: bytes, image: bytes, start: int) -> int:
    """As `content.find`, which takes long to prepare a search for so many bytes."""
    likely = content.find(image[:_FIRST_BYTES], start)
    if likely < 0 or content.startswith(image, likely):
        return likely
    return content.find(image, likely)


def _span(page: _Page, offset: int, length: int, first_byte: int) -> Span:
    if page.block_starts is None:
        start = first_byte + page.start + offset
        return Span(start, start + length, 0, 0, length)
    first_block = offset // _SNAPPY_BLOCK
    stop_block = (offset + length - 1) // _SNAPPY_BLOCK + 1
    return Span(
        start=first_byte + page.block_starts[first_block],
        stop=first_byte + page.block_starts[stop_block],
        unpacked_size=min(stop_block * _SNAPPY_BLOCK, len(page.content)) - first_block * _SNAPPY_BLOCK,
        offset=offset - first_block * _SNAPPY_BLOCK,
        length=length,
    )


def _snappy_pages(chunk: bytes) -> list[_Page]:
    """Without any whose blocks do not stand alone."""
    pages = []
    position = 0
    while position < len(chunk):
        header, start = _thrift_struct(chunk, position)
        position = start + header[_STORED_SIZE]
        start += sum(header.get(field, 0) for field in _LEVEL_SIZES)
        if start == position or not header.get(_IS_COMPRESSED, True):
            pages.append(_Page(chunk[start:position], start))
            continue
        size, first_block = _varint(chunk, start)
        content = pa.decompress(memoryview(chunk)[start:position], size, "snappy", asbytes=True)
        block_starts = _block_starts(np.frombuffer(chunk, np.uint8)[:position], first_block, size)
        if len(block_starts):
            pages.append(_Page(content, start, block_starts.tolist()))
    return pages


@kernel
def _block_starts(stream: Array, position: int, size: int) -> Array:
    """Of a stream that is known to be sound. It is empty if some block refers to an earlier one."""
    starts = np.empty((size + _SNAPPY_BLOCK - 1) // _SNAPPY_BLOCK + 1, np.int64)
    done = 0
    while done < size:
        in_block = done % _SNAPPY_BLOCK
        if in_block == 0:
            starts[done // _SNAPPY_BLOCK] = position
        tag = int(np.int64(stream[position]))
        kind, length = tag & 3, (tag >> 2) + 1
        is_literal = kind == 0
        extra_bytes = max(length - 60, 0) if is_literal else 1 << (kind - 1)
        extra = 0
        for place in range(extra_bytes):
            extra |= int(np.int64(stream[position + 1 + place])) << (8 * place)
        position += 1 + extra_bytes
        if is_literal:
            length = extra + 1 if extra_bytes else length
            position += length
        elif kind == 1:  # a short copy keeps a part of its distance in the tag
            length = (tag >> 2 & 7) + 4
            extra |= tag >> 5 << 8
        if in_block + length > _SNAPPY_BLOCK or (not is_literal and extra > in_block):
            return starts[:0]
        done += length
    starts[-1] = position
    return starts


def _thrift_struct(content: bytes, position: int) -> tuple[dict[tuple[int, ...], int], int]:
    """The numbers in a page's header by the path of their field, and where the header ends."""
    numbers: dict[tuple[int, ...], int] = {}
    field = 0
    while content[position]:
        step, own_type = divmod(content[position], 16)
        field += step
        position += 1
        if own_type in _THRIFT_NUMBERS:
            value, position = _varint(content, position)
            numbers[field,] = value >> 1  # the lowest bit is the sign
        elif own_type == _THRIFT_BYTES:
            length, position = _varint(content, position)
            position += length
        elif own_type == _THRIFT_STRUCT:
            inner, position = _thrift_struct(content, position)
            numbers |= {(field, *path): value for path, value in inner.items()}
        elif own_type in (_THRIFT_TRUE, _THRIFT_FALSE):
            numbers[field,] = own_type == _THRIFT_TRUE
        else:
            raise ValueError("a page's header is damaged")
    return numbers, position + 1


def _varint(content: bytes, position: int) -> tuple[int, int]:
    """A number of seven bits a byte, and where it ends."""
    value = shift = 0
    while True:
        value |= (content[position] & 0x7F) << shift
        shift += 7
        position += 1
        if content[position - 1] < 0x80:
            return value, position


def _as_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _as_varint(value >> 7)
