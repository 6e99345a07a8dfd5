"""What every dataset of images shares: normalising, undoing that, and loading saved augmentations."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np

from unidata import frameworks
from unidata.dataset.base import BaseDataset
from unidata.parallel.threads import thread_map
from unidata.statistics.summary import Summary
from unidata.support.messages import quoted
from unidata.support.progress import tracked
from unidata.support.types import Array, Indices, JsonObject, Tensor
from unidata.vision.augment.parsing import SavedAugmentation

type MeanAndStd = tuple[tuple[float, ...], tuple[float, ...]]
"""A mean for each channel, and a standard deviation for each."""

IMAGENET: MeanAndStd = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_SAMPLES_AT_A_TIME = 16  # what one thread holds while fitting


def normalize_option(value: Any, channels: int) -> Literal["fit", "imagenet"] | MeanAndStd | None:
    """The one spelling of a `normalize` option, for images with so many channels."""
    if value is None:
        return None
    if isinstance(value, str) and value == "fit":
        return "fit"
    if isinstance(value, str) and value == "imagenet" and channels == 3:
        return "imagenet"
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


class VisionDataset[Batch = Any](BaseDataset[Batch]):
    """A kind whose options have `normalize` from `normalize_option`, and `add_aug` from `parse_augmentations`."""

    channels = 3
    """How many channels each image has."""
    channels_last = False
    """Whether they are the last axis of a batch's images."""
    full_scale = 255.0
    """The stored value that `mean` and `std` count as 1."""

    def fit_images(self, read: Callable[[Indices], Iterable[Array]]) -> JsonObject:
        """What `fit` should return: each channel's statistics over the images that `read` gives."""
        if self.options.normalize != "fit":
            return {}

        def summary_of(chunk: Indices) -> Summary:
            return Summary.merged(map(_channel_summary, read(chunk)))

        indices = self.fit_indices
        chunks = np.split(indices, range(_SAMPLES_AT_A_TIME, len(indices), _SAMPLES_AT_A_TIME))
        summaries = tracked(thread_map(summary_of, chunks), "Fitting mean and std", len(chunks))
        mean, std = Summary.merged(summaries).scaling("std")
        return {"mean": mean / self.full_scale, "std": std / self.full_scale}

    def restore_options(self, saved: JsonObject) -> None:
        """Call `preprocess` with saved options. The user's own augmentations are only needed to train."""
        marked: JsonObject = {
            name: _marked_as_saved(saved[name]) for name in ("add_aug", "views") if name in saved
        }
        super().restore_options({**saved, **marked})

    @property
    def mean(self) -> tuple[float, ...]:
        """What is taken from each channel; for 8-bit images, on a scale of 0 to 1."""
        mean, _ = self._mean_and_std()
        return mean

    @property
    def std(self) -> tuple[float, ...]:
        """What each channel is then divided by, on the same scale."""
        _, std = self._mean_and_std()
        return std

    def scale_and_bias(self) -> tuple[list[float], list[float]]:
        """For each channel, the numbers for which `pixel * scale + bias` is the normalised value."""
        mean, std = np.array(self._mean_and_std())
        scale = 1 / std / self.full_scale
        bias = -mean / std
        return scale.tolist(), bias.tolist()

    def denormalize(self, images: Tensor) -> Tensor:
        """Images or a batch of any framework, back at 0 to 1, or at raw values if not 8-bit."""
        if isinstance(images, tuple):  # the views of a batch
            return tuple(map(self.denormalize, images))
        bridge = frameworks.bridge_of(images)
        if "uint8" in str(images.dtype):
            return images / bridge.constant(np.array(self.full_scale), images)
        by_channel = np.array(self._mean_and_std())
        mean, std = by_channel if self.channels_last else by_channel[..., None, None]
        return images * bridge.constant(std, images) + bridge.constant(mean, images)

    def _mean_and_std(self) -> MeanAndStd:
        normalize = self.options.normalize
        if normalize is None:
            return (0.0,) * self.channels, (1.0,) * self.channels
        if normalize == "fit":
            mean, std = self.fitted.get("mean"), self.fitted.get("std")
        elif normalize == "imagenet":
            mean, std = IMAGENET
        else:
            mean, std = normalize
            if self.full_scale > 1 and min(*mean, *std) > 1:
                raise ValueError(
                    f"normalize={normalize} looks like pixel values, but mean and std count a full pixel as 1. "
                    f"Divide them by {self.full_scale:g}."
                )
        return self._for_each_channel("mean", mean), self._for_each_channel("std", std)

    def _for_each_channel(self, name: str, values: Any) -> tuple[float, ...]:
        """Statistics may come from a state file, and so from other data."""
        has_one_each = isinstance(values, list | tuple) and len(values) == self.channels
        if not has_one_each or not all(isinstance(value, int | float) for value in values):
            raise ValueError(
                f"The {name} to normalise with is {quoted(values)}, but these images need one number for each of "
                f"their {self.channels} channels. Load the state of data with the same channels, or call "
                "reset_preprocessing() and give normalize=(mean, std)."
            )
        return tuple(values)


def _channel_summary(image: Array) -> Summary:
    is_valid = np.isfinite(image) if image.dtype.kind == "f" else None
    by_column = Summary.of(image.astype(np.float32), is_valid, extremes=False)  # NumPy vectorises that
    return by_column.pooled(0)


def _marked_as_saved(entry: object) -> object:
    """Anything but a named entry is damage, which the parser then reports."""
    if isinstance(entry, list):
        return [_marked_as_saved(item) for item in entry]
    if isinstance(entry, dict) and isinstance(entry.get("name"), str):
        return SavedAugmentation(entry)
    return entry
