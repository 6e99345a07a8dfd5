"""Image classification: folders, manifests, arrays and other libraries' datasets."""

from unidata_images.dataset import ImageBatch, ImageDataset

__all__ = ["ImageBatch", "ImageDataset"]
