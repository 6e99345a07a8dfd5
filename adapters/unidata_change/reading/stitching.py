"""Putting the predictions for tiles back together into whole pairs."""

from collections.abc import Iterable

import numpy as np

from unidata.plugin import Array, Indices, Predicted, vision
from unidata_change.opening.encodings import IGNORE
from unidata_change.opening.index import Index
from unidata_change.opening.tiles import Window


def stitched(index: Index, batches: Iterable[Predicted]) -> dict[str, Array]:
    """By name, the `[..., height, width]` of each pair in which one of the predicted tiles lies."""
    canvases: dict[int, _Canvas] = {}
    for batch in batches:
        tiles = index.tiles.take(batch.indices)
        for pair, window, values in zip(tiles.pairs.tolist(), tiles.windows(), batch.values, strict=True):
            padded = _at_size(values, index.tile_size or window.size)
            prediction = padded[..., : window.height, : window.width]
            if pair not in canvases:
                source, row = index.locate(pair)
                canvases[pair] = _Canvas(source.sizes[row], prediction)
            canvases[pair].add(prediction, window)
    return {index.names[pair]: canvas.finished() for pair, canvas in canvases.items()}


class _Canvas:
    """One pair's predictions so far. A tile counts the more at a pixel, the deeper inside it that lies."""

    def __init__(self, size: vision.Size, example: Array) -> None:
        self._blends = example.dtype.kind == "f"
        empty = 0 if example.dtype.kind in "fbu" else IGNORE  # only signed integers can hold it
        self._values = np.full((*example.shape[:-2], *size), empty, example.dtype)
        self._weights = np.zeros(size, np.float32)

    def add(self, prediction: Array, window: Window) -> None:
        rows = slice(window.top, window.top + window.height)
        columns = slice(window.left, window.left + window.width)
        values = self._values[..., rows, columns]
        weights = self._weights[rows, columns]
        depths = np.outer(_depths(window.height), _depths(window.width))
        if self._blends:  # a running mean, so that tiles which agree give back exactly their value
            weights += depths
            values += (prediction - values) * (depths / weights)
        else:
            np.copyto(values, prediction, where=depths > weights)
            np.maximum(weights, depths, out=weights)

    def finished(self) -> Array:
        if self._blends:
            np.copyto(self._values, np.nan, where=self._weights == 0)
        return self._values


def _depths(length: int) -> Array:
    """How far each pixel of a row lies from the nearer end, such as 1, 2, 3, 2, 1."""
    rising = np.arange(1, length + 1)
    return np.minimum(rising, rising[::-1])


def _at_size(prediction: Array, size: vision.Size) -> Array:
    """Undo `image_size`: bilinearly for floats, and by the nearest pixel for classes."""
    if prediction.ndim < 2:
        raise ValueError(f"A tile's prediction must end in [height, width], not {list(prediction.shape)}.")
    *leading, height, width = prediction.shape
    if (height, width) == size:
        return prediction
    if prediction.dtype.kind != "f":
        return prediction[..., _nearest(height, size[0])[:, None], _nearest(width, size[1])]
    planes = prediction.reshape(-1, height, width).transpose(1, 2, 0).astype(np.float32)
    return vision.resize(planes, size, "bilinear").transpose(2, 0, 1).reshape(*leading, *size)


def _nearest(old_length: int, new_length: int) -> Indices:
    """The old pixel under the centre of each new one."""
    return (2 * np.arange(new_length) + 1) * old_length // (2 * new_length)
