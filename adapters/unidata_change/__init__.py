"""Change detection: pairs of images of one place, and what changed between them."""

from unidata_change.augment import Rot90, ScaleCrop, Swap
from unidata_change.dataset import ChangeDataset
from unidata_change.reading.batches import ChangeBatch

__all__ = ["ChangeBatch", "ChangeDataset", "Rot90", "ScaleCrop", "Swap"]
