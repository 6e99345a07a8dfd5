"""Image files to upright 8-bit RGB, `[height, width, 3]`, or to an error that names the file."""

import errno
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import imagecodecs
import numpy as np
import PIL
import simplejpeg
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from unidata.io import files
from unidata.support.errors import DataError
from unidata.support.types import Array
from unidata.vision.rgb import to_rgb

IMAGE_SUFFIXES: tuple[str, ...] = (
    *(".jpg", ".jpeg", ".jpe", ".jfif"),
    *(".png", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".avif"),
)
"""The endings, in lower case, by which a file is taken for an image."""

DECODER_VERSIONS = (PIL.__version__, simplejpeg.__version__, imagecodecs.__version__)
"""For cache keys, since another decoder may give other pixels."""

MOST_PIXELS = 150_000_000
JPEG_FORMATS = ("JPEG", "MPO")  # MPO is a camera's JPEG with further frames

# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
_LASTING_ERRORS = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.ELOOP)
_JPEG_START_OF_SCAN = b"\xff\xda"
_JPEG_END = b"\xff\xd9"
_TIFF_SEPARATE_PLANES = 2
_TIFF_WHITE_IS_ZERO = 0


class _Turn(NamedTuple):
    """How to bring an image upright: perhaps transpose it, and then go through each axis by its step."""

    transpose: bool
    row_step: int
    column_step: int


_TURN_BY_ORIENTATION = {
    2: _Turn(False, 1, -1),
    3: _Turn(False, -1, -1),
    4: _Turn(False, -1, 1),
    5: _Turn(True, 1, 1),
    6: _Turn(True, 1, -1),
    7: _Turn(True, -1, -1),
    8: _Turn(True, -1, 1),
}

# libpng remarks on every interlaced file and odd colour profile; real faults are raised.
logging.getLogger("imagecodecs").addFilter(lambda record: not record.getMessage().startswith("PNG warning"))


class UnreadableImageError(DataError):
    """A file is missing, damaged or no image."""

    def __init__(self, path: str, reason: str, remedy: str = "Replace or remove the file.") -> None:
        super().__init__(reason)
        self.args = (path, reason, remedy)  # a pickle builds the error again from these
        self.path = path
        self.reason = reason
        self.remedy = remedy

    @property
    def is_passing(self) -> bool:
        """Whether a disk or a network failed. That says nothing of the file, so it must not be remembered."""
        cause = self.__cause__
        if isinstance(cause, ConnectionError | TimeoutError):
            return True
        error_number = getattr(cause, "errno", None)
        return error_number is not None and error_number not in _LASTING_ERRORS

    def __str__(self) -> str:
        return f"Cannot read the image {self.path!r}: {self.reason}. {self.remedy}"


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except (MemoryError, UnreadableImageError):
        raise
    except PIL.UnidentifiedImageError:
        reason = "it is damaged, or not an image of up to four channels in a known format"
        raise UnreadableImageError(path, reason) from None
    except Exception as error:
        reason = str(getattr(error, "strerror", None) or error)
        raise UnreadableImageError(path, reason.rstrip(".")) from error


def header(file: IO[bytes]) -> Image.Image:
    """Open an image without decoding it, and refuse one that is too large."""
    image = Image.open(file, formats=_FORMATS)
    if image.width * image.height > MOST_PIXELS:
        raise DataError(f"{image.width} x {image.height} is above the limit of {MOST_PIXELS:,} pixels")
    return image


def read_rgb(path: str, shrink: Callable[[int, int], int] | None = None) -> Array:
    """Decode a file by its content, whatever its name. Alpha and later frames are dropped.

    `shrink(height, width)` allows a JPEG to be decoded so many times smaller, which is much quicker.
    """
    with blaming(path):
        content = files.read_bytes(path)
        image = header(io.BytesIO(content))
        if isinstance(image, TiffImageFile):
            return _tiff(content, image)
        if image.format in JPEG_FORMATS:
            factor = shrink(image.height, image.width) if shrink else 1
            pixels = jpeg(content, image, factor)
        elif image.format == "PNG":
            pixels = to_rgb(imagecodecs.png_decode(content), channels_last=True)
        else:
            pixels = to_rgb(image)
        return _upright(pixels, image)


def jpeg(content: bytes, image: Image.Image, factor: int = 1) -> Array:
    """Decode a JPEG whose `header` is `image`, up to `factor` times smaller.

    simplejpeg is quicker and notices missing data. Pillow is better at CMYK and at harmless oddities.
    """
    least_size = {}
    if factor > 1:
        least_size = {"min_height": image.height // factor, "min_width": image.width // factor}
    try:
        pixels: Array = simplejpeg.decode_jpeg(content, **least_size)
    except ValueError as error:
        complaint = str(error).lower()
        # A harmless first complaint, such as stray bytes, could hide that the end is missing as well.
        lacks_end = content.rfind(_JPEG_END) < content.rfind(_JPEG_START_OF_SCAN)
        if "premature end" in complaint or lacks_end:
            raise DataError("the JPEG data is cut short") from None
        if "corrupt" in complaint and "extraneous bytes" not in complaint:
            raise
    else:
        if image.mode != "CMYK":
            return pixels
    return to_rgb(image)


def _tiff(content: bytes, image: TiffImageFile) -> Array:
    """Pillow misreads some TIFFs of more than 8 bits, so imagecodecs decodes those."""
    tags = image.tag_v2
    bits = np.max(tags.get(ExifTags.Base.BitsPerSample, 1))
    if bits <= 8 or image.mode == "CMYK":
        return to_rgb(image)  # which Pillow turns upright itself
    pixels = np.atleast_3d(imagecodecs.tiff_decode(content))
    has_planes = tags.get(ExifTags.Base.PlanarConfiguration) == _TIFF_SEPARATE_PLANES
    if has_planes and tags.get(ExifTags.Base.SamplesPerPixel, 1) > 1:
        pixels = np.moveaxis(pixels, 0, 2)
    pixels = to_rgb(pixels, channels_last=True)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _TIFF_WHITE_IS_ZERO:
        pixels = 255 - pixels
    return _upright(pixels, image)


def _upright(pixels: Array, image: Image.Image) -> Array:
    if "exif" not in image.info and image.format != "TIFF":
        return pixels
    try:
        turn = _TURN_BY_ORIENTATION[image.getexif()[ExifTags.Base.Orientation]]
    except Exception:  # upright already, or damaged tags beside sound pixels
        return pixels
    if turn.transpose:
        pixels = pixels.swapaxes(0, 1)
    return np.ascontiguousarray(pixels[:: turn.row_step, :: turn.column_step])
