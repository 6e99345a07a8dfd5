"""Files, Pillow images, arrays and tensors to upright 8-bit RGB, `[height, width, 3]`."""

import errno
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import imagecodecs
import numpy as np
import PIL
import simplejpeg
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from unidata import frameworks
from unidata.io import files
from unidata.support.types import Array

IMAGE_SUFFIXES: tuple[str, ...] = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".webp",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
)
IMAGE_SUFFIXES += (".ppm", ".pgm", ".pbm", ".avif")
DECODER_VERSIONS = (PIL.__version__, simplejpeg.__version__, imagecodecs.__version__)
MOST_PIXELS = 150_000_000

# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
_LASTING = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.ELOOP)
# EXIF orientation: (transpose first, row step, column step)
_UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1)}
_UPRIGHT[8] = (1, -1, 1)

# libpng remarks on every interlaced file and odd colour profile; real faults are raised.
logging.getLogger("imagecodecs").addFilter(lambda record: not record.getMessage().startswith("PNG warning"))


class UnreadableImageError(ValueError):
    """A file that is missing, damaged or no image."""

    def __init__(self, path: str, reason: str, remedy: str = "Replace or remove the file.") -> None:
        super().__init__(path, reason, remedy)
        self.path, self.reason, self.remedy = path, reason, remedy

    @property
    def is_passing(self) -> bool:
        """A failing disk or network says nothing of the file, so it must not be remembered as its fault."""
        cause = self.__cause__
        return isinstance(cause, ConnectionError | TimeoutError) or getattr(cause, "errno", None) not in (
            None,
            *_LASTING,
        )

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
        raise UnreadableImageError(
            path, "it is damaged, or not an image of up to four channels in a known format"
        ) from None
    except Exception as error:
        raise UnreadableImageError(
            path, str(getattr(error, "strerror", None) or error).rstrip(".")
        ) from error


def header(file: IO[bytes]) -> Image.Image:
    image = Image.open(file, formats=_FORMATS)
    if image.width * image.height > MOST_PIXELS:
        raise ValueError(f"{image.width} x {image.height} is above the limit of {MOST_PIXELS:,} pixels")
    return image


def read_rgb(path: str, shrink: Callable[[int, int], int] | None = None) -> Array:
    """Decode a file by its content, whatever its name. Alpha and later frames are dropped.

    `shrink(height, width)` allows a JPEG to be decoded so many times smaller, which is much quicker.
    """
    with blaming(path):
        image = header(io.BytesIO(content := files.read_bytes(path)))
        if image.format in ("JPEG", "MPO"):
            pixels = jpeg(content, image, shrink(image.height, image.width) if shrink else 1)
        elif image.format == "PNG":
            pixels = to_rgb(imagecodecs.png_decode(content), channels_last=True)
        elif isinstance(image, TiffImageFile):
            return _tiff(content, image)
        else:
            pixels = to_rgb(image)
        return _upright(pixels, image)


def jpeg(content: bytes, image: Image.Image, factor: int = 1) -> Array:
    """simplejpeg is quicker and notices missing data; Pillow is better at CMYK and at harmless oddities."""
    try:
        least = (
            {"min_height": image.height // factor, "min_width": image.width // factor} if factor > 1 else {}
        )
        pixels: Array = simplejpeg.decode_jpeg(content, **least)
        if image.mode != "CMYK":
            return pixels
    except ValueError as error:
        # A harmless first complaint, such as stray bytes, could hide that the end is missing as well.
        if "premature end" in str(error).lower() or content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda"):
            raise ValueError("the JPEG data is cut short") from None
        if "corrupt" in str(error).lower() and "extraneous bytes" not in str(error):
            raise
    return to_rgb(image)


def _tiff(content: bytes, image: TiffImageFile) -> Array:
    """Pillow misreads some layouts of more than 8 bits."""
    tags, base = image.tag_v2, ExifTags.Base
    if np.max(tags.get(base.BitsPerSample, 1)) <= 8 or image.mode == "CMYK":
        return to_rgb(image)  # which Pillow turns upright itself
    pixels = np.atleast_3d(imagecodecs.tiff_decode(content))
    planar = tags.get(base.PlanarConfiguration) == 2 and tags.get(base.SamplesPerPixel, 1) > 1
    pixels = to_rgb(np.moveaxis(pixels, 0, 2) if planar else pixels, channels_last=True)
    return _upright(255 - pixels if tags.get(base.PhotometricInterpretation) == 0 else pixels, image)


def _upright(pixels: Array, image: Image.Image) -> Array:
    if "exif" not in image.info and image.format != "TIFF":
        return pixels
    try:
        transpose, row_step, column_step = _UPRIGHT[image.getexif()[ExifTags.Base.Orientation]]
    except Exception:  # upright already, or damaged tags beside sound pixels
        return pixels
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if transpose else pixels)[::row_step, ::column_step])


def to_rgb(image: Any, channels_last: bool = False) -> Array:
    """A Pillow image, an array or a tensor as RGB. Arrays may be grey, channels-last or channels-first."""
    if isinstance(image, Image.Image):
        if not image.mode.startswith(("I", "F")):  # `convert` would clip those to white
            return np.asarray(image if image.mode == "RGB" else _via_alpha(image).convert("RGB"))
        sixteen_bit = image.mode == "I" and image.format == "PPM"
        image = np.asarray(image, np.uint16 if sixteen_bit else None)
    return stack_to_rgb(frameworks.to_numpy(image)[None], channels_last, frameworks.framework_of(image))[0]  # type: ignore[no-any-return]


def _via_alpha(image: Image.Image) -> Image.Image:
    """Pillow warns when a transparent palette goes straight to RGB."""
    return image.convert("RGBA") if image.mode == "P" and "transparency" in image.info else image


def stack_to_rgb(stack: Array, channels_last: bool = False, origin: str = "numpy") -> Array:
    """Images along the first axis as uint8 `[count, height, width, 3]`; no copy if they are that already."""
    if stack.ndim == 3:
        stack = stack[..., None]
    elif stack.ndim == 4 and not channels_last:
        first, last = (size in (1, 3, 4) for size in (stack.shape[1], stack.shape[3]))
        if first and (not last or origin != "numpy"):
            stack = stack.transpose(0, 2, 3, 1)
    if stack.ndim != 4 or stack.shape[3] > 4 or not stack.size:
        raise ValueError(
            f"An image must be [height, width], or have 1 to 4 channels first or last, not {stack.shape[1:]}."
        )
    stack = _eight_bit(stack[..., :3] if stack.shape[3] >= 3 else stack[..., :1])
    return np.ascontiguousarray(stack) if stack.shape[3] == 3 else stack.repeat(3, axis=3)


def _eight_bit(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2:
        return ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind in "bf" and low >= -1e-3 and high <= 1.001:
        return np.asarray(np.rint(pixels * np.float32(255)), np.uint8)
    if low >= 0 and high <= 255:
        return np.asarray(np.rint(pixels), np.uint8)
    raise ValueError(
        f"Pixels of {pixels.dtype} from {low} to {high} have no known range. Give uint8 or uint16, or values "
        "from 0 to 1 or to 255, and leave normalising to preprocess()."
    )
