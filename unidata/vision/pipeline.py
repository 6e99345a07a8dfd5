"""From fitted pictures to a batch: the augmentations in their order, then `render`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from unidata.loading.context import Context
from unidata.loading.packed import Arrays
from unidata.loading.unscaled import Unscaled
from unidata.parallel.workers import stop_if_abandoned
from unidata.support.types import Array
from unidata.vision.augment import Augmentation, Crop, HFlip, RandomResizedCrop, VFlip
from unidata.vision.render import render
from unidata.vision.resizing import Size


@dataclass(frozen=True)
class Pipeline:
    """A random resized crop goes first, as it needs the original. Flips and padded crops go last, where
    they cost nothing. The others keep their order."""

    augmentations: Sequence[Augmentation]
    size: Size | None
    interpolation: str
    scale: Sequence[float]
    bias: Sequence[float]
    dtype: DTypeLike
    masks: bool = False

    def resizes(self, context: Context) -> bool:
        """Whether it brings the pictures to `size` itself."""
        return context.training and any(isinstance(step, RandomResizedCrop) for step in self.augmentations)

    def __call__(self, pictures: Arrays, context: Context, layer: str = "") -> Any:
        """The layers of a sample share one geometry, and each has colour changes of its own."""
        moves = np.zeros((len(pictures), 4), np.int64)
        stream: Iterable[Array] = pictures
        steps = enumerate(self.augmentations if context.training else ())
        for place, step in sorted(steps, key=lambda pair: not isinstance(pair[1], RandomResizedCrop)):
            if self.masks and not step.moves_pixels:
                continue
            shared = step.moves_pixels or getattr(step, "shared", False)
            numbers = context.random(f"{place} {step.name}{'' if shared else layer}", 1 + step.draws)
            chosen, draws = numbers[:, 0] < step.chance, numbers[:, 1:]
            if isinstance(step, HFlip | VFlip):
                moves[:, int(isinstance(step, VFlip))] ^= chosen
            elif isinstance(step, Crop):
                moves[:, 2:] += ((draws * (2 * step.padding + 1)).astype(np.int64) - step.padding) * chosen[
                    :, None
                ]
            else:
                stream = self._applied(step, stream, chosen.tolist(), draws.tolist())
        done = pictures if stream is pictures else list(stream)
        if context.unscaled and self.dtype == np.dtype(np.float32) and next(iter(done)).dtype == np.uint8:
            pixels = render(done, moves, [1] * len(self.scale), [0] * len(self.scale), np.uint8, context)
            return Unscaled(pixels, *np.array([self.scale, self.bias], np.float32)[..., None, None])
        return render(done, moves, self.scale, self.bias, self.dtype, context)

    def _applied(
        self, step: Augmentation, pictures: Iterable[Array], chosen: list[bool], draws: list[list[float]]
    ) -> Iterable[Array]:
        # A generator, so that a picture goes through every step while it is in the CPU's cache.
        for picture, is_chosen, numbers in zip(pictures, chosen, draws, strict=True):
            stop_if_abandoned()
            if isinstance(step, RandomResizedCrop):
                yield step.cropped(picture, numbers, self.size, self.interpolation)
            else:
                yield (
                    (step.apply_to_mask if self.masks else step.apply)(picture, numbers)
                    if is_chosen
                    else picture
                )
