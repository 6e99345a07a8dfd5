"""From resized images to a batch: the augmentations in their order, and then `render`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import DTypeLike

from unidata.loading.context import Context
from unidata.loading.packed import Arrays, Packed
from unidata.loading.unscaled import Unscaled
from unidata.parallel.workers import stop_if_abandoned
from unidata.support.types import Array, Tensor
from unidata.vision.augment.base import Augmentation, Draws
from unidata.vision.augment.callables import UserCallable
from unidata.vision.augment.geometry import Crop, HFlip, RandomResizedCrop, VFlip
from unidata.vision.augment.parsing import SavedAugmentation
from unidata.vision.render import FLIP_COLUMNS, FLIP_ROWS, SHIFTS, no_moves, render
from unidata.vision.resizing import Size
from unidata.vision.rgb import rounded

_MOST_OPENCV_CHANNELS = 128

if hasattr(os, "register_at_fork"):  # OpenCV's own threads do not survive a fork
    os.register_at_fork(after_in_child=lambda: cv2.setNumThreads(0))


class _Step(NamedTuple):
    """An augmentation with its random numbers for one batch."""

    augmentation: Augmentation
    is_chosen: Array
    """bool `[batch]`: the samples that it is applied to."""
    draws: Array
    """float64 `[batch, augmentation.draws]`."""


@dataclass(frozen=True)
class Pipeline:
    """Augments images while training, and makes a `[batch, channels, height, width]` array of them.

    A random resized crop goes first, as it needs the original. Flips and padded crops go last, where they
    cost nothing. The other augmentations keep their order.

    Args:
        size, interpolation: what a random resized crop resizes to, and how.
        scale, bias: one number for each channel. The batch holds `pixel * scale + bias`, as `dtype`.
        masks: whether the images are masks, which follow only the augmentations that move pixels.
        grey_levels: whether float32 images are on the scale of uint8 ones. They then saturate at 0 and 255 as
            those do, and the two may share a batch.
    """

    augmentations: Sequence[Augmentation]
    size: Size | None
    interpolation: str
    scale: Sequence[float]
    bias: Sequence[float]
    dtype: DTypeLike
    masks: bool = False
    grey_levels: bool = False

    def resizes(self, context: Context) -> bool:
        """Whether it brings the images to `size` itself."""
        return context.training and any(isinstance(step, RandomResizedCrop) for step in self.augmentations)

    def __call__(self, images: Arrays, context: Context, layer: str = "") -> Tensor:
        """The batch. The layers of a sample share one geometry, and each has colour changes of its own."""
        moves = no_moves(len(images))
        if context.training:
            images = self._augmented(images, self._steps(context, layer), moves)
        if self.grey_levels:
            images = self._of_one_dtype(images)
        if context.unscaled and self.dtype == np.dtype(np.float32) and next(iter(images)).dtype == np.uint8:
            return self._unscaled(images, moves, context)
        return render(images, moves, self.scale, self.bias, self.dtype, context)

    def _steps(self, context: Context, layer: str) -> list[_Step]:
        """The augmentations that these images get, in the order in which they run."""
        steps: list[_Step] = []
        for place, augmentation in enumerate(self.augmentations):
            if isinstance(augmentation, SavedAugmentation):
                augmentation.refuse_training()
            if self.masks and not augmentation.moves_pixels:
                continue
            is_shared = augmentation.moves_pixels or getattr(augmentation, "shared", False)
            name = f"{place} {augmentation.name}{'' if is_shared else layer}"
            numbers = context.random(name, 1 + augmentation.draws)
            step = _Step(augmentation, is_chosen=numbers[:, 0] < augmentation.p, draws=numbers[:, 1:])
            if isinstance(augmentation, RandomResizedCrop):
                steps.insert(0, step)
            else:
                steps.append(step)
        return steps

    def _augmented(self, images: Arrays, steps: list[_Step], moves: Array) -> Arrays:
        """The images after the steps. Flips and padded crops are only written into `moves`."""
        # A chain of generators, so that an image goes through every step while it is in the CPU's cache.
        chain: Iterable[Array] = images
        for step in steps:
            augmentation = step.augmentation
            if isinstance(augmentation, HFlip):
                moves[:, FLIP_COLUMNS] ^= step.is_chosen
            elif isinstance(augmentation, VFlip):
                moves[:, FLIP_ROWS] ^= step.is_chosen
            elif isinstance(augmentation, Crop):
                moves[:, SHIFTS] += np.where(step.is_chosen[:, None], augmentation.shifts(step.draws), 0)
            elif isinstance(augmentation, RandomResizedCrop):
                chain = self._cropped(chain, augmentation, step.draws)
            else:
                chain = self._applied(chain, step)
        return images if chain is images else list(chain)

    def _cropped(self, images: Iterable[Array], crop: RandomResizedCrop, draws: Array) -> Iterator[Array]:
        for image, own_draws in zip(images, draws.tolist(), strict=True):
            stop_if_abandoned()
            yield self._saturated(crop.cropped(image, own_draws, self.size, self.interpolation))

    def _applied(self, images: Iterable[Array], step: _Step) -> Iterator[Array]:
        apply = step.augmentation.apply_to_mask if self.masks else step.augmentation.apply
        may_resize = isinstance(step.augmentation, UserCallable)
        for image, is_chosen, draws in zip(images, step.is_chosen.tolist(), step.draws.tolist(), strict=True):
            stop_if_abandoned()
            if not is_chosen:
                yield image
                continue
            if image.shape[2] > _MOST_OPENCV_CHANNELS and step.augmentation.treats_channels_alike:
                result = _applied_in_parts(apply, image, draws)
            else:
                result = apply(image, draws)
            is_alike = (
                isinstance(result, np.ndarray) and result.shape == image.shape and result.dtype == image.dtype
            )
            if not is_alike and not may_resize:
                method = "apply_to_mask" if self.masks else "apply"
                raise ValueError(
                    f"{type(step.augmentation).__name__}.{method} was given {_described(image)} and returned "
                    f"{_described(result)}. Return an array of the same shape and dtype."
                )
            yield self._saturated(result)

    def _saturated(self, image: Array) -> Array:
        return image.clip(0, 255) if self.grey_levels and image.dtype != np.uint8 else image

    def _of_one_dtype(self, images: Arrays) -> Arrays:
        """Each image was resized and augmented at its own depth, so its neighbours in a batch never change it."""
        dtypes = {images.values.dtype} if isinstance(images, Packed) else {image.dtype for image in images}
        if self.dtype == np.dtype(np.uint8) and dtypes != {np.dtype(np.uint8)}:
            return [rounded(image) for image in images]
        if len(dtypes) > 1:
            return [image.astype(np.float32, copy=False) for image in images]
        return images

    def _unscaled(self, images: Arrays, moves: Array, context: Context) -> Unscaled:
        """The batch as bytes, with the scaling left to the device."""
        ones = [1] * len(self.scale)
        zeros = [0] * len(self.bias)
        pixels = render(images, moves, ones, zeros, np.uint8, context)
        scale, bias = np.array([self.scale, self.bias], np.float32)[..., None, None]
        return Unscaled(pixels, scale, bias)


def _applied_in_parts(apply: Callable[[Array, Draws], Array], image: Array, draws: Draws) -> Array:
    borders = range(_MOST_OPENCV_CHANNELS, image.shape[2], _MOST_OPENCV_CHANNELS)
    parts = [np.ascontiguousarray(part) for part in np.split(image, borders, axis=2)]
    return np.concatenate([apply(part, draws) for part in parts], axis=2)


def _described(value: object) -> str:
    return (
        f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    )
