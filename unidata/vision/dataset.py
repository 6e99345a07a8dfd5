"""What every dataset of pictures shares: normalising, undoing that, and a grid for logging."""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from unidata import frameworks
from unidata.dataset.base import BaseDataset
from unidata.parallel.threads import thread_map
from unidata.statistics.summary import Summary
from unidata.support.progress import tracked
from unidata.support.types import Array, Batch, Indices

Moments: TypeAlias = tuple[tuple[float, ...], tuple[float, ...]]

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_CHUNK = 16


def normalize_option(value: Any, channels: int) -> str | Moments | None:
    """ "fit", None, or a mean and a deviation for each channel, from any spelling of `normalize`."""
    if value is None or (isinstance(value, str) and (value == "fit" or (value, channels) == ("imagenet", 3))):
        return value
    try:
        mean, std = (np.broadcast_to(np.asarray(part, float), channels) for part in value)
        if np.isfinite([mean, std]).all() and (std > 0).all():
            return tuple(mean.tolist()), tuple(std.tolist())
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"normalize={value!r} is not valid: choose from 'fit', 'imagenet' (for three channels) and None, or "
        f"give (mean, std), each one number or {channels}, with std above 0."
    )


class VisionDataset(BaseDataset[Batch]):
    """A kind whose options have `normalize`, as `normalize_option` returns it."""

    channels = 3
    full_scale = 255.0
    """The stored value that `mean` and `std` count as 1."""

    def fit_images(self, read: Callable[[Indices], Iterable[Array]]) -> dict[str, Any]:
        """What `fit` should return: each channel's statistics over the pictures that `read` gives."""
        if self.options.normalize != "fit":
            return {}

        def summary(chunk: Indices) -> Summary:  # column by column first, which NumPy vectorises
            weighed = (
                (p.astype(np.float32), np.isfinite(p) if p.dtype.kind == "f" else None) for p in read(chunk)
            )
            return Summary.merged(Summary.of(*pair, extremes=False).pooled(0) for pair in weighed)

        chunks = np.split(self.fit_indices, range(_CHUNK, len(self.fit_indices), _CHUNK))
        total = Summary.merged(
            tracked(thread_map(summary, chunks), "Fitting mean and deviation", len(chunks))
        )
        mean, std = total.scaling("std")
        return {"mean": mean / self.full_scale, "std": std / self.full_scale}

    @property
    def _moments(self) -> Moments:
        if (normalize := self.options.normalize) == "fit":
            return tuple(self.fitted["mean"]), tuple(self.fitted["std"])
        return (
            IMAGENET
            if normalize == "imagenet"
            else normalize or ((0.0,) * self.channels, (1.0,) * self.channels)
        )

    @property
    def mean(self) -> tuple[float, ...]:
        """What is taken from each channel; for 8-bit pictures, on a scale of 0 to 1."""
        return self._moments[0]

    @property
    def std(self) -> tuple[float, ...]:
        return self._moments[1]

    def scale_and_bias(self) -> tuple[list[float], list[float]]:
        """From stored pixels to normalised ones."""
        mean, std = np.array(self._moments)
        return (1 / std / self.full_scale).tolist(), (-mean / std).tolist()

    def denormalize(self, images: Any) -> Any:
        """`[..., channels, height, width]` of any framework, back at 0 to 1, or at raw values if not 8-bit."""
        bridge = frameworks.bridge_of(images)
        mean, std = np.array(self._moments)[..., None, None]
        if "uint8" in str(images.dtype):
            return images / bridge.constant(np.array(self.full_scale), images)
        return images * bridge.constant(std, images) + bridge.constant(mean, images)


def image_grid(images: Any, columns: int = 8, padding: int = 0, pad_value: float = 0) -> Array:
    """One NumPy `[height, width, 3]` picture of `[batch, channels, height, width]`, or of masks, for logging.

    One channel becomes grey, and of more than three the first are shown.
    """
    stack = frameworks.to_numpy(images)
    stack = stack[:, None] if stack.ndim == 3 else stack
    if stack.ndim != 4:
        raise ValueError(f"images must be [batch, channels, height, width], not {list(stack.shape)}.")
    count, channels, height, width = stack.shape
    columns = min(columns, count)
    steps = (height + padding, width + padding)
    grid = np.full(
        (math.ceil(count / columns) * steps[0] + padding, columns * steps[1] + padding, 3),
        pad_value,
        stack.dtype,
    )
    for number, image in enumerate(stack):
        top, left = np.multiply(divmod(number, columns), steps) + padding
        grid[top : top + height, left : left + width] = image[: 3 if channels >= 3 else 1].transpose(1, 2, 0)
    return grid
