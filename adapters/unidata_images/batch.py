"""What a loader of `ImageDataset` yields."""

from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple, cast

from unidata.plugin import Tensor
from unidata_images.labels.class_map import UNLABELLED


class _ForHuggingFace:
    """Its `Trainer` takes `vars(sample)` as a model's arguments, if the sample is no dict."""

    __slots__ = ()
    images: Tensor
    labels: Tensor

    @property
    def __dict__(self) -> dict[str, Tensor]:  # type: ignore[override]
        are_ids = "int" in str(self.labels.dtype)
        if are_ids and self.labels.ndim == 0 and self.labels == UNLABELLED:
            return {"pixel_values": self.images}
        are_flags = are_ids and self.labels.ndim > 0  # its loss for several labels wants floats
        return {"pixel_values": self.images, "labels": self.labels * 1.0 if are_flags else self.labels}


class _ImagesAndLabels(NamedTuple):
    images: Tensor
    labels: Tensor


class ImageBatch(_ForHuggingFace, _ImagesAndLabels):
    """Images and labels, and after them any `fields`.

    Attributes:
        images: float32 or uint8 `[batch, channels, height, width]`; in training with `views`, a tuple of those.
        labels: int64 `[batch]`, -1 where there is none; `[batch, classes]` of 0s and 1s for several labels;
            float32 `[batch, classes]` in training with mixing or smoothing; or the float32 `targets`.
    """

    __slots__ = ()


def image_batch(images: Tensor, labels: Tensor, fields: Mapping[str, Tensor]) -> ImageBatch:
    """A batch that has `fields` too, each under its name."""
    return _class_with(tuple(fields))(images, labels, *fields.values())


@cache
def _class_with(fields: tuple[str, ...]) -> Callable[..., ImageBatch]:
    if not fields:
        return ImageBatch

    def reduce(batch: tuple[Tensor, ...]) -> tuple[object, ...]:
        images, labels, *values = batch
        return image_batch, (images, labels, dict(zip(fields, values, strict=True)))

    named = namedtuple("ImageBatch", (*ImageBatch._fields, *fields))  # type: ignore[misc]
    return cast(
        type[ImageBatch],
        type("ImageBatch", (_ForHuggingFace, named), {"__slots__": (), "__reduce__": reduce}),
    )
