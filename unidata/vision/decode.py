"""Image files to upright RGB, `[height, width, 3]`, or to an error that names the file."""

import errno
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import imagecodecs
import numpy as np
import PIL
import simplejpeg
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from unidata.io import files
from unidata.support.errors import DataError
from unidata.support.types import Array
from unidata.vision import png
from unidata.vision.orientation import orientation_of, upright
from unidata.vision.rgb import pillow_rgb, to_rgb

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
_JPEG_START = b"\xff\xd8\xff"
_EXIF_MARK = b"Exif\0\0"
_JPEG_START_OF_SCAN = b"\xff\xda"
_JPEG_END = b"\xff\xd9"
_HARMLESS_JPEG_FAULTS = ("extraneous bytes", "bad icc marker")  # libjpeg calls these corrupt too
TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MOST_BANDS = 4  # RGB and alpha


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
        return f"Cannot read the image {self.path!r}: {self.reason}. {self.remedy}".rstrip()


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
    _require_size(image.width, image.height)
    return image


def _require_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise DataError(f"{width} x {height} is above the limit of {MOST_PIXELS:,} pixels")


def read_rgb(
    file: str | bytes, shrink: Callable[[int, int], int] | None = None, keep_depth: bool = False
) -> Array:
    """Decode a path's file or its bytes, by the content and not the name. Alpha and later frames are dropped.

    Args:
        shrink: `shrink(height, width)` allows a JPEG to be decoded so many times smaller, which is much quicker.
        keep_depth: gives the stored values as uint8, uint16 or float32, instead of rounding them to 8 bits.
    """
    with blaming(f"<{len(file)} bytes>" if isinstance(file, bytes) else file):
        content = file if isinstance(file, bytes) else files.read_bytes(file)
        if content.startswith(TIFF_MARKS):
            return _tiff(content, keep_depth)
        if (pixels := _plain_jpeg(content, shrink)) is not None:
            return pixels
        image = header(io.BytesIO(content))
        if image.format in JPEG_FORMATS:
            factor = shrink(image.height, image.width) if shrink else 1
            pixels = jpeg(content, image, factor)
        elif image.format == "PNG":
            pixels = to_rgb(png.decode(content), channels_last=True, keep_depth=keep_depth)
        else:
            pixels = pillow_rgb(image, keep_depth)
        return upright(pixels, orientation_of(image))


def _plain_jpeg(content: bytes, shrink: Callable[[int, int], int] | None) -> Array | None:
    """A sound JPEG with no EXIF tags. It needs no `header`, which holds the GIL for as long as a small image takes."""
    if not content.startswith(_JPEG_START) or _EXIF_MARK in content:
        return None
    with suppress(ValueError):
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        if colours not in ("CMYK", "YCCK") and height * width <= MOST_PIXELS:
            return _shrunk_jpeg(content, height, width, shrink(height, width) if shrink else 1)
    return None


def _shrunk_jpeg(content: bytes, height: int, width: int, factor: int) -> Array:
    least_size = {"min_height": height // factor, "min_width": width // factor} if factor > 1 else {}
    pixels: Array = simplejpeg.decode_jpeg(content, **least_size)
    return pixels


def jpeg(content: bytes, image: Image.Image, factor: int = 1) -> Array:
    """Decode a JPEG whose `header` is `image`, up to `factor` times smaller.

    simplejpeg is quicker and notices missing data. Pillow is better at CMYK and at harmless oddities.
    """
    try:
        pixels = _shrunk_jpeg(content, image.height, image.width, factor)
    except ValueError as error:
        complaint = str(error).lower()
        # A harmless first complaint, such as stray bytes, could hide that the end is missing as well.
        lacks_end = content.rfind(_JPEG_END) < content.rfind(_JPEG_START_OF_SCAN)
        if "premature end" in complaint or lacks_end:
            raise DataError("the JPEG data is cut short") from None
        if "corrupt" in complaint and not any(fault in complaint for fault in _HARMLESS_JPEG_FAULTS):
            raise
    else:
        if image.mode != "CMYK":
            return pixels
    return pillow_rgb(image)


def _tiff(content: bytes, keep_depth: bool) -> Array:
    """Pillow knows palettes and CMYK, but misreads or refuses deep values, and bands that are not called RGB."""
    with suppress(PIL.UnidentifiedImageError):
        image = header(io.BytesIO(content))
        assert isinstance(image, TiffImageFile)
        bits = np.max(image.tag_v2.get(ExifTags.Base.BitsPerSample, 1))
        colours = min(image.tag_v2.get(ExifTags.Base.SamplesPerPixel, 1), 3)
        if image.mode == "CMYK" or (bits <= 8 and len(image.getbands()) >= colours):
            return pillow_rgb(image)
    return to_rgb(_tiff_bands(content), channels_last=True, keep_depth=keep_depth)


def _tiff_bands(content: bytes) -> Array:
    """The first page, upright, as `[height, width, bands]`."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        planes, _, height, width, samples = page.shaped
        _require_size(width, height)
        if planes * samples > _MOST_BANDS:
            raise DataError(f"it has {planes * samples} bands, but an image has up to {_MOST_BANDS}")
        colours = tifffile.PHOTOMETRIC(page.photometric).name
        if colours not in ("MINISBLACK", "MINISWHITE", "RGB"):
            raise DataError(f"its colours are {colours}, not grey or RGB")
        pixels = np.concatenate(page.asarray(squeeze=False, maxworkers=1)[:, 0], axis=2)
        orientation = int(page.tags.valueof("Orientation", 1))
    if pixels.dtype.kind == "u":
        white = np.iinfo(pixels.dtype).max
        stored_white = 2**page.bitspersample - 1
        if stored_white < white:  # as with 12 packed bits
            pixels = np.rint(pixels * (white / stored_white)).astype(pixels.dtype)
        if colours == "MINISWHITE":
            pixels = white - pixels
    elif colours == "MINISWHITE":
        raise DataError(f"it is inverted, but its {pixels.dtype} values do not say which is black")
    return upright(pixels, orientation)
