"""From resized images to a batch: the augmentations in their order, and then `render`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import DTypeLike

from unidata.loading.context import Context, Pairs
from unidata.loading.packed import Arrays, Packed
from unidata.loading.unscaled import Unscaled
from unidata.parallel.workers import stop_if_abandoned
from unidata.support.types import Array, Tensor
from unidata.vision.augment.base import Augmentation, in_parts
from unidata.vision.augment.boxes import HEIGHT, WIDTH
from unidata.vision.augment.callables import UserCallable
from unidata.vision.augment.erasing import Erase
from unidata.vision.augment.geometry import Crop, HFlip, RandomResizedCrop, VFlip
from unidata.vision.augment.mixing import Mix, draw_blends
from unidata.vision.augment.parsing import SavedAugmentation
from unidata.vision.augment.policies import Policy
from unidata.vision.augment.warps import Canvas
from unidata.vision.cropping import resized_crop
from unidata.vision.render import SHIFTS, Holes, no_moves, render
from unidata.vision.render_kernels import FLIP_COLUMNS, FLIP_ROWS
from unidata.vision.resizing import Size, padded
from unidata.vision.rgb import rounded

if hasattr(os, "register_at_fork"):  # OpenCV's own threads do not survive a fork
    os.register_at_fork(after_in_child=lambda: cv2.setNumThreads(0))


@cache
def _stop_opencvs_threads() -> None:
    """Ours use every core already, and lose a quarter to its. It has one setting for the whole process."""
    cv2.setNumThreads(0)


class _Step(NamedTuple):
    """An augmentation with its random numbers for one batch."""

    augmentation: Augmentation
    is_chosen: Array
    """bool `[batch]`: the samples that it is applied to."""
    draws: Array
    """float64 `[batch, augmentation.draws]`."""


class _Augmented(NamedTuple):
    """Images after their steps, and what those have left to `render`."""

    images: Arrays
    moves: Array
    holes: Holes | None


class Mixed(NamedTuple):
    """A batch in which each image is mixed with its partner."""

    images: Array
    partner_shares: Array
    """float32 `[batch]`: how much of each image is its partner's."""


@dataclass(frozen=True)
class Pipeline:
    """Augments images while training, and makes a `[batch, channels, height, width]` array of them.

    A random resized crop goes first, as it needs the original. Flips and padded crops go last, where they
    cost nothing, and only erasing and mixing follow them. The other augmentations keep their order.

    Args:
        size, interpolation: what a random resized crop resizes to, and how.
        scale, bias: one number for each channel. The batch holds `pixel * scale + bias`, as `dtype`.
        masks: whether the images are masks, which follow only the augmentations that move pixels.
        grey_levels: whether float32 images are on the scale of uint8 ones. They then saturate at 0 and 255 as
            those do, and the two may share a batch.
        pads: whether images that are smaller than `size` get a border of the mean colour.
        channels_last: whether the batch is `[batch, height, width, channels]` instead.
    """

    augmentations: Sequence[Augmentation]
    size: Size | None
    interpolation: str
    scale: Sequence[float]
    bias: Sequence[float]
    dtype: DTypeLike
    masks: bool = False
    grey_levels: bool = False
    pads: bool = False
    channels_last: bool = False

    def resizes(self, context: Context) -> bool:
        """Whether it brings the images to `size` itself."""
        return context.training and any(isinstance(step, RandomResizedCrop) for step in self.augmentations)

    def __call__(self, images: Arrays, context: Context, layer: str = "") -> Tensor:
        """The batch. The layers of a sample share one geometry, and each has colour changes of its own."""
        images, moves, holes = self._augmented(images, context, layer)
        may_defer_scaling = context.unscaled and self.dtype == np.dtype(np.float32) and holes is None
        if may_defer_scaling and images[0].dtype == np.uint8:
            return self._unscaled(images, moves, context)
        return render(images, moves, self.scale, self.bias, self.dtype, context, self.channels_last, holes)

    def mixed(self, images: Arrays, context: Context, pairs: Pairs) -> Mixed:
        """As a call, with MixUp and CutMix too. `images` and `context` are for all of `pairs.indices`."""
        images, moves, holes = self._augmented(images, context, layer="")
        height, width = _size_of_first(images)
        mixes = [step for step in self.augmentations if isinstance(step, Mix)]
        blends = draw_blends(mixes, pairs, (height, width))
        batch = render(
            images, moves, self.scale, self.bias, self.dtype, context, self.channels_last, holes, blends
        )
        share_of_area = blends.boxes[:, HEIGHT] * blends.boxes[:, WIDTH] / (height * width)
        return Mixed(batch, (blends.weights * share_of_area).astype(np.float32))

    @property
    def _mean_colour(self) -> tuple[float, ...]:
        """The nearest whole pixel to the one that becomes 0 in the batch."""
        levels = -np.divide(self.bias, self.scale)
        return tuple(np.rint(levels).clip(0, 255).tolist())

    def _steps(self, context: Context, layer: str) -> list[_Step]:
        """The augmentations that these images get, in the order in which they run."""
        steps: list[_Step] = []
        for place, augmentation in enumerate(self.augmentations):
            if isinstance(augmentation, SavedAugmentation):
                augmentation.refuse_training()
            if isinstance(augmentation, Mix) or (self.masks and not augmentation.moves_pixels):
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

    def _augmented(self, images: Arrays, context: Context, layer: str) -> _Augmented:
        if self.pads and self.size and not self.resizes(context):
            colour = self._mean_colour
            images = [padded(image, self.size, colour) for image in images]
        moves = no_moves(len(images))
        erasing = None
        # A chain of generators, so that an image goes through every step while it is in the CPU's cache.
        chain: Iterable[Array] = images
        for step in self._steps(context, layer) if context.training else ():
            augmentation = step.augmentation
            if isinstance(augmentation, HFlip):
                moves[:, FLIP_COLUMNS] ^= step.is_chosen
            elif isinstance(augmentation, VFlip):
                moves[:, FLIP_ROWS] ^= step.is_chosen
            elif isinstance(augmentation, Crop):
                moves[:, SHIFTS] += np.where(step.is_chosen[:, None], augmentation.shifts(step.draws), 0)
            elif isinstance(augmentation, Erase):
                erasing = partial(augmentation.holes, step.is_chosen, step.draws)
            elif isinstance(augmentation, RandomResizedCrop):
                chain = self._cropped(images, augmentation, step.draws)
            elif isinstance(augmentation, Policy):
                chain = self._operated(chain, augmentation, step, moves[:, [FLIP_COLUMNS, FLIP_ROWS]])
            else:
                chain = self._applied(chain, step)
        if chain is not images:
            _stop_opencvs_threads()
            images = Packed.stacked(chain, len(images), context)
        if self.grey_levels:
            images = self._of_one_dtype(images)
        return _Augmented(images, moves, erasing(_size_of_first(images)) if erasing else None)

    def _cropped(self, images: Arrays, crop: RandomResizedCrop, draws: Array) -> Iterator[Array]:
        originals = list(images)
        boxes = crop.boxes(draws, np.array([image.shape[:2] for image in originals]))
        for image, (top, left, height, width) in zip(originals, boxes.tolist(), strict=True):
            stop_if_abandoned()
            size = self.size or image.shape[:2]
            yield self._saturated(resized_crop(image, top, left, height, width, size, self.interpolation))

    def _operated(
        self, images: Iterable[Array], policy: Policy, step: _Step, flips: Array
    ) -> Iterator[Array]:
        fill = self._mean_colour if policy.fills_with_mean else (0,) * len(self.scale)
        rows = zip(images, step.is_chosen.tolist(), step.draws.tolist(), flips.tolist(), strict=True)
        for image, is_chosen, draws, own_flips in rows:
            stop_if_abandoned()
            canvas = Canvas(fill, self.interpolation, *own_flips)
            yield policy.apply_on(canvas, image, draws) if is_chosen else image

    def _applied(self, images: Iterable[Array], step: _Step) -> Iterator[Array]:
        apply = step.augmentation.apply_to_mask if self.masks else step.augmentation.apply
        may_resize = isinstance(step.augmentation, UserCallable)
        for image, is_chosen, draws in zip(images, step.is_chosen.tolist(), step.draws.tolist(), strict=True):
            stop_if_abandoned()
            if not is_chosen:
                yield image
                continue
            if step.augmentation.treats_channels_alike:
                result = in_parts(lambda part: apply(part, draws), image)  # noqa: B023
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
        pixels = render(images, moves, ones, zeros, np.uint8, context, self.channels_last)
        by_channel = np.array([self.scale, self.bias], np.float32)
        scale, bias = by_channel if self.channels_last else by_channel[..., None, None]
        return Unscaled(pixels, scale, bias)


def _size_of_first(images: Arrays) -> Size:
    height, width, _ = images[0].shape
    return height, width


def _described(value: object) -> str:
    return (
        f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    )
