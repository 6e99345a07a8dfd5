"""Promises 2 and 6: loaders are native, and the batch is the caller's."""

from itertools import islice
from typing import Any

import numpy as np

from unidata import frameworks
from unidata.dataset.base import BaseDataset
from unidata.loading.batches import leaves
from unidata.testing.tools import content, epoch, other_batch_size, prepared, require

_BATCHES_KEPT = 8


def check_native(data: BaseDataset, framework: str) -> None:
    """Loaders and subsets are the framework's own, yield its tensors, and subsets suit its stock loader."""
    data = prepared(data, framework)
    bridge = frameworks.bridge(framework)
    loader, subset = data.validation_loader, data.validation_subset
    for given, native in ((loader, bridge.native_loader), (subset, bridge.native_dataset)):
        require(isinstance(given, native), f"A {type(given)} is not a {native}.")
    for leaf in leaves(next(iter(loader))) + leaves(subset[0]):
        is_native = bridge.is_tensor(leaf) or isinstance(leaf, str | bytes)
        require(is_native, f"A batch holds a {type(leaf)}. Return NumPy arrays.")
    ours = next(iter(data.loader("validation", batch_size=1)))
    stock = next(iter(bridge.native_loader(subset, batch_size=1)))
    require(
        _values(stock, framework) == _values(ours, framework),
        "The subset gives other values under the stock loader.",
    )


def _values(batch: object, framework: str) -> list[Any]:
    """The content without the shapes, since stock loaders stack lists in ways of their own."""
    return [entry[-1] if isinstance(entry, tuple) else entry for entry in content(batch, framework)]


def check_batch_is_the_callers(data: BaseDataset, framework: str) -> None:
    """A batch that is kept never changes, and writing into one changes no other."""
    data = prepared(data, framework)
    for split in ("train", "validation"):
        loader = data.loader(split, batch_size=other_batch_size(data), threads=0)
        kept = [(batch, content(batch)) for batch in islice(loader, _BATCHES_KEPT)]
        expected = epoch(data, split)
        require(all(content(batch) == seen for batch, seen in kept), f"A kept {split} batch was overwritten.")
        for batch in data.loader(split, epoch=0, framework=frameworks.DEFAULT):  # tensors share this memory
            _overwrite(batch)
        is_unharmed = epoch(data, split) == expected and all(content(batch) == seen for batch, seen in kept)
        require(is_unharmed, f"Writing into a {split} batch changed the data. Return a copy from read().")


def _overwrite(batch: object) -> None:
    for leaf in leaves(batch):
        if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biuf":
            require(leaf.flags.writeable, "A batch is read-only. Return a copy from read().")
            leaf[...] = leaf == 0
