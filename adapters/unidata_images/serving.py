"""Validation's preprocessing for single images, without a dataset."""

import os
from dataclasses import dataclass

import numpy as np

from unidata.plugin import Context, DataError, Tensor, files, framework_of, to_numpy, to_tensor, vision
from unidata_images.reading.pixel_range import EIGHT_BITS, UNIT, PixelRange
from unidata_images.reading.rendering import Renderer
from unidata_images.reading.sources import Source
from unidata_images.reading.wrapped import Wrapped


@dataclass(frozen=True)
class ImageTransform:
    """Gives an image the bytes that it would have in a validation batch. It caches nothing, and is thread-safe."""

    class_names: list[str]
    """In the order of the model's outputs."""
    target_names: list[str]
    framework: str
    _resizing: vision.Resizing
    _renderer: Renderer
    _pixel_range: PixelRange | None

    def __call__(self, image: object) -> Tensor:
        """`[channels, height, width]` of a path, a file's bytes, a Pillow image or an array; or a batch of a list."""
        is_batch = isinstance(image, list | tuple)
        images = list(image) if isinstance(image, list | tuple) else [image]
        if not images:
            raise ValueError("transform needs at least one image.")
        source: Source = Wrapped([(self._readable(one),) for one in images], labels=None, label_key=None)
        if self._pixel_range:
            source = source.with_range(self._pixel_range)
        read = source.reader(self._resizing, cache=None)
        batch = self._renderer(read(np.arange(len(images))).pixels, Context.outside_loader())
        return to_tensor(batch if is_batch else batch[0], self.framework)

    def _readable(self, image: object) -> object:
        if isinstance(image, str | os.PathLike):
            return files.absolute(image)
        if hasattr(image, "read"):  # an open file, such as an upload
            return image.read()
        return image if self._pixel_range else _with_a_known_range(image)

    def __repr__(self) -> str:
        return (
            f"ImageTransform(size={self._resizing.size}, {len(self.class_names)} classes, {self.framework})"
        )


def _with_a_known_range(image: object) -> object:
    """One image cannot show its range, as a dark one looks like any. So an array's type alone decides."""
    if not hasattr(image, "dtype"):
        return image
    values = to_numpy(image)
    if values.dtype.kind not in "iuf" or values.dtype in (np.uint8, np.uint16) or not values.size:
        return image
    is_float = values.dtype.kind == "f"
    if not (UNIT if is_float else EIGHT_BITS).holds(values.min(), values.max()):
        raise DataError(
            f"An image of {values.dtype} has values from {values.min():g} to {values.max():g}. Give floats from 0 to "
            "1, or whole numbers from 0 to 255, and leave normalising to the transform."
        )
    return image if is_float else to_tensor(values.astype(np.uint8), framework_of(image))
