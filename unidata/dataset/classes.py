"""`Classes`: the one class of each sample, for kinds that are built on labelled data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unidata.support.types import Array, Indices


class Classes(NamedTuple):
    """The class of each sample of a dataset."""

    codes: Indices
    """For each sample, the place of its class in `names`, or -1 if it has none."""
    names: Sequence[str]
    field: str | None = None
    """The field of a batch that holds the labels, if the kind says so."""

    @classmethod
    def of(cls, labels: Array | None, field: str | None = None) -> "Classes | None":
        """From a label for each sample, where -1, NaN and "" are none. Others must be text or whole numbers."""
        if labels is None or labels.size != len(labels):
            return None
        labels = labels.ravel()
        if labels.dtype.kind == "f":
            labels = np.nan_to_num(labels, nan=-1)
            if (labels % 1 != 0).any():
                return None
            labels = labels.astype(np.int64)
        has_a_class = labels != ("" if labels.dtype.kind in "UTO" else -1)
        codes = np.full(len(labels), -1)
        names, codes[has_a_class] = np.unique(labels[has_a_class], return_inverse=True)
        return cls(codes, [str(name) for name in names.tolist()], field)
