"""Short vectors that are close for two windows which show the same, whatever their brightness and contrast."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from unidata.support.types import Array

SIDE = 32
"""The height and the width of a thumbnail."""

ORIENTATIONS = 8
"""Four quarter turns, each also mirrored. Number 0 leaves an image as it is."""

LENGTH = 64
"""How many numbers describe a window."""

_FREQUENCIES = 9  # each way
_POINTS_PER_PIXEL = 16  # to integrate over windows that begin inside a pixel


class Span(NamedTuple):
    """A stretch along one axis, in shares of the side."""

    start: float
    stop: float


class Box(NamedTuple):
    """A window of an image."""

    rows: Span
    columns: Span


# Whichever way a crop keeps 80% or more of a side, it is within a few percent of one of these.
_CROP_SPANS = (
    Span(0.025, 0.975),
    Span(0.1, 0.98),
    Span(0.02, 0.9),
    Span(0.18, 0.985),
    Span(0.095, 0.905),
    Span(0.015, 0.82),
)
_WHOLE_SPAN = Span(0, 1)

WINDOWS = (
    Box(_WHOLE_SPAN, _WHOLE_SPAN),
    *(Box(rows, columns) for rows in _CROP_SPANS for columns in _CROP_SPANS),
)
"""The places at which a copy is looked for. The first is the whole image."""


def thumbnails_of(images: Sequence[Array]) -> Array:
    """Images of `[height, width, channels]` and any range, as small grey uint8 squares that use the whole range."""
    greys = grey(np.stack([resized(image, SIDE) for image in images]))
    greys -= greys.min(axis=(1, 2), keepdims=True)
    highest = greys.max(axis=(1, 2), keepdims=True)
    return np.asarray(np.rint(greys * (255 / np.where(highest > 0, highest, 1))), np.uint8)


def resized(image: Array, side: int) -> Array:
    """A float32 square, `[side, side, channels]`."""
    if image.shape[:2] != (side, side):
        is_shrunk = min(image.shape[:2]) >= side
        image = cv2.resize(
            image, (side, side), interpolation=cv2.INTER_AREA if is_shrunk else cv2.INTER_LINEAR
        )
    return image.reshape(side, side, -1).astype(np.float32)


def grey(image: Array) -> Array:
    """The mean of the channels, as float32. A product is far quicker than `mean` over so short an axis."""
    channels = image.shape[-1]
    return np.asarray(image.astype(np.float32, copy=False) @ np.full(channels, 1 / channels, np.float32))


def oriented(image: Array, orientation: int) -> Array:
    """A view in which the first two axes are turned or mirrored."""
    is_mirrored, quarter_turns = divmod(orientation, 4)
    return np.rot90(image[:, ::-1] if is_mirrored else image, quarter_turns)


def of_windows(thumbnails: Array) -> Array:
    """`[images, WINDOWS, LENGTH]`."""
    whole = _described(thumbnails, (_WHOLE_SPAN,))
    return np.concatenate([whole, _described(thumbnails, _CROP_SPANS)], axis=1)


def of_orientations(thumbnails: Array) -> Array:
    """`[images, ORIENTATIONS, LENGTH]`, of the whole images."""
    images_last = np.moveaxis(thumbnails, 0, 2)
    turned = (np.moveaxis(oriented(images_last, number), 2, 0) for number in range(ORIENTATIONS))
    return np.concatenate([_described(images, (_WHOLE_SPAN,)) for images in turned], axis=1)


def coarse(descriptors: Array, length: int) -> Array:
    """Only the lowest frequencies, which a small shift changes least, with more weight on the very lowest."""
    return _unit_length(descriptors[..., :length] / np.sqrt(_lowest().frequencies[:length]))


def _described(thumbnails: Array, spans: tuple[Span, ...]) -> Array:
    """The cosine transform of each window that the spans make. Two products give it for all of them."""
    cosines = _cosines(spans)
    products = cosines @ np.ascontiguousarray(thumbnails, np.float32) @ cosines.T
    by_span = products.reshape(len(thumbnails), len(spans), _FREQUENCIES, len(spans), _FREQUENCIES)
    by_window = by_span.transpose(0, 1, 3, 2, 4).reshape(len(thumbnails), len(spans) ** 2, -1)
    places, frequencies = _lowest()
    # A photo's amplitudes fall with the frequency, so this gives each about the same say.
    return _unit_length(by_window.take(places, axis=2) * frequencies)


class _Coefficients(NamedTuple):
    places: Array
    frequencies: Array


@cache
def _lowest() -> _Coefficients:
    """The coefficients that are kept. The very first, which is the brightness, is not."""
    down, across = np.mgrid[:_FREQUENCIES, :_FREQUENCIES]
    frequencies = np.hypot(down, across).ravel().astype(np.float32)
    places = np.argsort(frequencies, kind="stable")[1 : LENGTH + 1]
    return _Coefficients(places, frequencies[places])


@cache
def _cosines(spans: tuple[Span, ...]) -> Array:
    """`[spans * frequencies, SIDE]`: each cosine over its span, and zero outside."""
    points = (np.arange(SIDE * _POINTS_PER_PIXEL) + 0.5) / (SIDE * _POINTS_PER_PIXEL)
    rows = []
    for start, stop in spans:
        places = (points - start) / (stop - start)
        is_inside = (places >= 0) & (places < 1)
        for frequency in range(_FREQUENCIES):
            cosine = np.where(is_inside, np.cos(np.pi * frequency * places), 0)
            if frequency:
                cosine[is_inside] -= cosine[is_inside].mean()  # so that no brightness gets in
            by_pixel = cosine.reshape(SIDE, _POINTS_PER_PIXEL).mean(axis=1)
            rows.append(by_pixel / np.linalg.norm(by_pixel))
    return np.array(rows, np.float32)


def _unit_length(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-6)[..., None])
