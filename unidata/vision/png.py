"""Decoding a PNG. The usual kind is inflated by libdeflate and unfiltered here, in half the time that libpng takes.

Any other kind, and any file that seems damaged, is left to libpng, so that it alone decides what is an error.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

import imagecodecs
import numpy as np

from unidata.support.jit import kernel
from unidata.support.types import Array

_SIGNATURE_BYTES = 8
_CHUNK_HEAD = struct.Struct(">I4s")  # the length and the type
_CHECKSUM = struct.Struct(">I")
_HEADER = struct.Struct(">IIBBBBB")
_CHANNELS_BY_COLOUR_TYPE = {0: 1, 2: 3, 4: 2, 6: 4}
_LEAST_BYTES = 4096  # below this, libpng is done before the chunks are walked here
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


def decode(content: bytes) -> Array:
    """As `imagecodecs.png_decode`. The caller has checked that the image is not too large."""
    pixels = None
    if len(content) >= _LEAST_BYTES:
        with suppress(ValueError, struct.error, imagecodecs.DeflateError):
            pixels = _decode_usual(content)
    return imagecodecs.png_decode(content) if pixels is None else pixels


def _chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The type and the data of each chunk before the last."""
    view = memoryview(content)
    start = _SIGNATURE_BYTES
    while True:
        length, kind = _CHUNK_HEAD.unpack_from(content, start)
        if kind == b"IEND":
            return
        data_start = start + _CHUNK_HEAD.size
        stop = data_start + length
        (checksum,) = _CHECKSUM.unpack_from(content, stop)
        if checksum != zlib.crc32(view[data_start - len(kind) : stop]):
            raise ValueError("A chunk is damaged.")
        yield kind, view[data_start:stop]
        start = stop + _CHECKSUM.size


def _decode_usual(content: bytes) -> Array | None:
    """None unless it has 8 bits, no palette, no transparent colour and no interlacing."""
    chunks = _chunks(content)
    _, header = next(chunks, (b"", b""))
    width, height, bits, colour_type, *methods = _HEADER.unpack(header)
    channels = _CHANNELS_BY_COLOUR_TYPE.get(colour_type)
    if bits != 8 or channels is None or any(methods):
        return None
    pieces = []
    for kind, data in chunks:
        if kind == b"tRNS":
            return None
        if kind == b"IDAT":
            pieces.append(data)
    lines = np.empty((height, 1 + width * channels), np.uint8)  # each begins with the number of its filter
    inflated = imagecodecs.deflate_decode(b"".join(pieces), out=lines.reshape(-1).data)
    if len(inflated) != lines.size or lines[:, 0].max() > _PAETH:
        return None
    pixels = _unfiltered(lines, (0,) * channels)
    return pixels.reshape(height, width, channels) if channels > 1 else pixels


@kernel
def _unfiltered(lines: Array, black: tuple[int, ...]) -> Array:
    """Each byte is stored as its difference from a guess, which is made from the pixels to its left and above.

    The length of a tuple is a constant to the compiler, which is why the channels are given as `black`.
    """
    height, length = lines.shape[0], lines.shape[1] - 1
    pixels = np.empty((height, length), np.uint8)
    above = np.zeros(length, np.uint8)
    for y in range(height):
        stored, row = lines[y, 1:], pixels[y]
        if lines[y, 0] == _NONE:
            for x in range(length):
                row[x] = stored[x]
        elif lines[y, 0] == _UP:
            for x in range(length):
                row[x] = stored[x] + above[x]
        else:
            _unfilter_from_the_left(lines[y, 0], stored, above, row, black)
        above = row
    return pixels


@kernel
def _unfilter_from_the_left(
    method: int, stored: Array, above: Array, row: Array, black: tuple[int, ...]
) -> None:
    channels = np.uint64(len(black))
    lefts = np.zeros(len(black), np.int32)
    corners = np.zeros(len(black), np.int32)
    for pixel in range(np.uint64(len(row)) // channels):
        for channel in range(channels):
            x = pixel * channels + channel
            left, up, corner = lefts[channel], int(above[x]), corners[channel]
            if method == _SUB:
                guess = left
            elif method == _AVERAGE:
                guess = (left + up) >> 1
            else:
                guess = _paeth(left, up, corner)
            row[x] = stored[x] + guess
            lefts[channel] = row[x]
            corners[channel] = up


@kernel
def _paeth(left: int, up: int, corner: int) -> int:
    """The neighbour that is nearest to `left + up - corner`, in a form that compiles without branches."""
    threshold = 3 * corner - left - up
    low, high = min(left, up), max(left, up)
    nearest = low if high <= threshold else corner
    return high if threshold <= low else nearest
