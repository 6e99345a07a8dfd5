"""Image classification: folders, manifests, arrays and other libraries' datasets."""

from unidata_images.batch import ImageBatch
from unidata_images.dataset import ImageDataset

__all__ = ["ImageBatch", "ImageDataset"]
