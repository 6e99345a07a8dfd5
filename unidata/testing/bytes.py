"""Promises 1, 2 and 6: same bytes, native, and the batch is the caller's."""

import copy
import pickle
import random
import tempfile
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np

from unidata import DataLoader, frameworks
from unidata.cache import Cache
from unidata.dataset import BaseDataset
from unidata.subset import Subset
from unidata.testing.tools import content, epoch, leaves, other_batch_size, prepared, require


def check_same_bytes(data: BaseDataset, framework: str) -> None:
    """Framework, threads, worker processes and batch size do not change a sample."""
    data = prepared(data, framework)
    for split in ("train", "validation"):
        expected = epoch(data, split, framework="numpy", threads=0)
        for options in ({"threads": 0}, {"threads": 3}, {"batch_size": other_batch_size(data)}):
            require(epoch(data, split, **options) == expected, f"{split} changes with {options}.")
    require(epoch(data, num_workers=2) == epoch(data), "train changes in worker processes.")


def check_cache_changes_nothing(data: BaseDataset, framework: str) -> None:
    """No cache, a filling one and a full one give the same samples."""
    data, passes = prepared(data, framework), []
    with tempfile.TemporaryDirectory() as folder:
        for cache in (None, Cache.of(folder), Cache.of(folder)):
            data = copy.copy(data)
            data.cache = cache
            passes.append(epoch(data) + epoch(data, "validation"))
    require(passes[1] == passes[0], "Samples change while the cache fills.")
    require(passes[2] == passes[0], "Samples change when they come from the cache.")


def _global_states(framework: str) -> list[bytes]:
    states = [pickle.dumps(random.getstate()), pickle.dumps(np.random.get_state())]
    if framework == "torch":
        states.append(import_module("torch").get_rng_state().numpy().tobytes())
    if framework == "paddle":
        states.append(pickle.dumps(import_module("paddle").get_rng_state("cpu")))
    return states


def check_global_random_state(data: BaseDataset, framework: str) -> None:
    """Splitting and loading draw nothing from the global generators."""
    before = _global_states(framework)
    epoch(prepared(data, framework))
    require(_global_states(framework) == before, "A global generator was used. Draw from `context` instead.")


def check_native(data: BaseDataset, framework: str) -> None:
    """Loaders and subsets are the framework's own, yield its tensors, and subsets suit its stock loader."""
    data = prepared(data, framework)
    loader_class: Any = DataLoader
    dataset_class: Any = Subset
    if framework != "numpy":
        module = import_module("torch.utils.data" if framework == "torch" else "paddle.io")
        loader_class, dataset_class = module.DataLoader, module.Dataset
    loader, subset = data.validation_loader, data.validation_subset
    require(isinstance(loader, loader_class), f"The loader is a {type(loader)}, not a {loader_class}.")
    require(isinstance(subset, dataset_class), f"The subset is a {type(subset)}, not a {dataset_class}.")
    batch = next(iter(loader))
    for leaf in leaves(batch) + leaves(subset[0]):
        native = (
            isinstance(leaf, np.ndarray | np.generic)
            if framework == "numpy"
            else frameworks.name_of(leaf) == framework
        )
        require(
            native or isinstance(leaf, str | bytes), f"A batch holds a {type(leaf)}. Return NumPy arrays."
        )
    ours = next(iter(data.loader("validation", batch_size=1)))
    stock = next(iter(loader_class(subset, batch_size=1)))
    values = [[part[-1] for part in content(one)] for one in (ours, stock)]
    require(values[0] == values[1], "The subset gives other values under the stock loader.")


def check_batch_is_the_callers(data: BaseDataset, framework: str) -> None:
    """A batch that is kept never changes, and writing into one changes no other."""
    data = prepared(data, framework)
    for split in ("train", "validation"):
        loader = data.loader(split, batch_size=other_batch_size(data), threads=0)
        kept = [(batch, content(batch)) for batch in islice(loader, 8)]
        expected = epoch(data, split)
        require(all(content(batch) == seen for batch, seen in kept), f"A kept {split} batch was overwritten.")
        for batch in data.loader(split, epoch=0, framework="numpy"):  # the tensors share this memory
            for leaf in leaves(batch):
                if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biuf":
                    require(leaf.flags.writeable, "A batch is read-only. Return a copy from read().")
                    leaf[...] = leaf == 0
        unharmed = epoch(data, split) == expected and all(content(batch) == seen for batch, seen in kept)
        require(unharmed, f"Writing into a {split} batch changed the data. Return a copy from read().")
