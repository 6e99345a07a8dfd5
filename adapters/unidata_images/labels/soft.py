"""Labels as float32 shares of the classes, for smoothing and mixing."""

import numpy as np

from unidata.plugin import Array, Indices
from unidata_images.labels.class_map import UNLABELLED


def smoothed(labels: Array, class_count: int, smoothing: float) -> Array:
    """`[batch, classes]` from class ids, or from 0s and 1s. An image with no label gets only zeros."""
    if labels.ndim == 2:  # each class is then a choice between two
        return np.asarray(labels * (1 - smoothing) + smoothing / 2, np.float32)
    shares = np.full((len(labels), class_count), smoothing / class_count, np.float32)
    shares[np.arange(len(labels)), labels] += 1 - smoothing
    shares[labels == UNLABELLED] = 0
    return shares


def mixed(labels: Array, partners: Indices, partner_shares: Array) -> Array:
    """Each sample's labels or targets with a share of its partner's. `labels` also has those outside the batch."""
    own = labels[: len(partners)]
    if labels.dtype.kind != "f":  # the images have no classes
        return own
    shares = partner_shares if labels.ndim == 1 else partner_shares[:, None]
    return np.asarray((1 - shares) * own + shares * labels[partners])
