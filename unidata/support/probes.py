"""Looking at a few of many things."""

import numpy as np

from unidata.support.types import Indices


def evenly_spaced(count: int, most: int) -> Indices:
    """Up to `most` different indices below `count`, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).astype(np.int64))
