"""Change detection: pairs of pictures of one place, and what changed between them."""

from unidata_change.augment import Rot90, ScaleCrop, Swap
from unidata_change.dataset import ChangeDataset

__all__ = ["ChangeDataset", "Rot90", "ScaleCrop", "Swap"]
