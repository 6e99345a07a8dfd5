"""The field's scores, from one confusion matrix in which each labelled pixel counts once."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from unidata.plugin import Array, BaseScores, listed
from unidata_change.opening.encodings import STORED_ZERO
from unidata_change.predictions.stitching import Block
from unidata_change.reading.pixels import PixelReader

_LIKELY_ABOVE = 0.5


class ChangeScores(BaseScores):
    """`f1`, `iou`, `precision`, `recall`, `accuracy` and `kappa`, as attributes and by key.

    The first four are those of the changed class. With several, they are the mean over the classes from 1 on
    that occur in the truth or in the predictions. A figure that nothing is known of is NaN.
    """

    names = ("f1", "iou", "precision", "recall", "accuracy", "kappa")

    def __init__(self, confusion: Array) -> None:
        self.confusion = confusion
        """int64 `[classes, classes]`: the pixels, with the true class down and the predicted one across."""
        self._hits = np.diag(confusion)
        self._true = confusion.sum(axis=1)
        self._predicted = confusion.sum(axis=0)

    @property
    def count(self) -> int:
        """The number of pixels that were scored."""
        return int(self.confusion.sum())

    @property
    def f1(self) -> float:
        """The harmonic mean of `precision` and `recall`."""
        return self._of_change(2 * self._hits, self._true + self._predicted)

    @property
    def iou(self) -> float:
        """The intersection of the true and the predicted change, over their union."""
        return self._of_change(self._hits, self._true + self._predicted - self._hits)

    @property
    def precision(self) -> float:
        """The share of the predicted change that is true. It is 0 if none was predicted."""
        return self._of_change(self._hits, self._predicted)

    @property
    def recall(self) -> float:
        """The share of the true change that was predicted. It is 0 if there is none."""
        return self._of_change(self._hits, self._true)

    @property
    def accuracy(self) -> float:
        """The share of all pixels whose class is right."""
        return int(self._hits.sum()) / self.count if self.count else math.nan

    @property
    def kappa(self) -> float:
        """Cohen's kappa: how far `accuracy` is above that of chance, as a share of what is possible."""
        if not self.count:
            return math.nan
        by_chance = float((self._true / self.count) @ (self._predicted / self.count))
        return (self.accuracy - by_chance) / (1 - by_chance) if by_chance < 1 else math.nan

    @property
    def by_class(self) -> list["ChangeScores"]:
        """The scores of each class, from 0 on, against all the others."""
        found = []
        for hits, true, predicted in zip(self._hits, self._true, self._predicted, strict=True):
            neither = self.count - true - predicted + hits
            found.append(ChangeScores(np.array([[neither, predicted - hits], [true - hits, hits]])))
        return found

    def __add__(self, other: "ChangeScores") -> "ChangeScores":
        if self.confusion.shape != other.confusion.shape:
            raise ValueError("These scores are of different numbers of classes, so they cannot be added.")
        return ChangeScores(self.confusion + other.confusion)

    def _of_change(self, parts: Array, wholes: Array) -> float:
        occurs = self._true + self._predicted > 0
        occurs[0] = False
        return float((parts / np.maximum(wholes, 1))[occurs].mean()) if occurs.any() else math.nan


def scores_of(
    blocks: Iterable[Block], pixels: PixelReader, role: str, class_count: int, names: Sequence[str]
) -> ChangeScores:
    """The scores against the labels of a role. `names` are the pairs'."""
    counts = np.zeros(class_count**2, np.int64)
    for block in blocks:
        (stored,) = pixels.labels(block.place.as_tiles())[role]
        is_scored = block.is_known & (stored[..., 0] >= STORED_ZERO)
        true = stored[..., 0][is_scored].astype(np.int64) - STORED_ZERO
        values = block.values.reshape(-1, is_scored.size).compress(is_scored.ravel(), axis=1)
        if fault := _fault_in(values, class_count):
            raise ValueError(f"The predictions for {names[block.place.pair]!r} {fault}.")
        counts += np.bincount(true * class_count + classes_in(values), minlength=len(counts))
    return ChangeScores(counts.reshape(class_count, class_count))


def classes_in(maps: Array) -> Array:
    """A model may give `[classes, ...]` of scores, or `[1, ...]` of probabilities or of classes."""
    if len(maps) == 2:  # far quicker than argmax
        return np.asarray(maps[1] > maps[0], np.int64)
    if len(maps) > 1:
        return np.asarray(maps.argmax(axis=0))
    return np.asarray(maps[0] > _LIKELY_ABOVE if maps.dtype.kind == "f" else maps[0], np.int64)


def _fault_in(values: Array, class_count: int) -> str | None:
    """What keeps `[maps, pixels]` from standing for classes."""
    if not values.size:
        return None
    are_floats = values.dtype.kind == "f"
    if are_floats and np.isnan(values).any():
        return "hold NaN at pixels that have a label. Look for the cause in the model"
    if len(values) > 1 or (are_floats and class_count > 2):
        if len(values) == class_count:
            return None
        return f"have {len(values)} maps for {class_count} classes. Give a score for each class, or their ids"
    if are_floats and not 0 <= values.min() <= values.max() <= 1:
        return "are one map of floats outside 0 to 1. Give the probability of change, as a sigmoid does, or booleans"
    if not 0 <= values.min() <= values.max() < class_count:
        strays = np.unique(values[(values < 0) | (values >= class_count)])
        return f"hold {listed(strays)}, but the classes run from 0 to {class_count - 1}. Give those"
    return None
