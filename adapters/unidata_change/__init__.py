"""Change detection: pairs of images of one place, and what changed between them."""

from unidata_change.augment import PhotometricDistortion, Rot90, ScaleCrop, Swap
from unidata_change.dataset import ChangeDataset
from unidata_change.predictions.scores import ChangeScores
from unidata_change.reading.batches import ChangeBatch

__all__ = [
    "ChangeBatch",
    "ChangeDataset",
    "ChangeScores",
    "PhotometricDistortion",
    "Rot90",
    "ScaleCrop",
    "Swap",
]
