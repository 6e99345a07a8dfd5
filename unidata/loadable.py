"""The loaders and subsets of a dataset."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from unidata import frameworks
from unidata.aliases import Array, Indices
from unidata.buffers import BufferPool
from unidata.derived import derived
from unidata.errors import whole_number
from unidata.loading import DataLoader
from unidata.sampling import EpochCount, Order, Schedule, cumulative_weights
from unidata.splitting import Splittable
from unidata.subset import Subset


class Loadable(Splittable):
    """The part of `BaseDataset` that turns a split into loaders."""

    framework: str = "numpy"
    if TYPE_CHECKING:
        options: Any

        @property
        def fitted(self) -> dict[str, Any]: ...

    # For new kinds

    def served(self, indices: Indices) -> Indices:
        """Those of a split's samples that loaders deliver, if the options leave some out."""
        return indices

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        """The weights by which a shuffled training epoch draws from `indices`, if any, and its length."""
        return None, len(indices)

    # Loaders

    @cached_property
    def _served(self) -> EpochCount:
        return EpochCount()

    @derived
    def buffers(self) -> BufferPool:
        return BufferPool()

    @derived
    def _snapshot(self) -> Self:
        """The copy that loaders read from, so that later changes do not reach them."""
        _ = self.fitted
        return copy.copy(self)

    def loader(
        self,
        split: str = "all",
        *,
        framework: str | None = None,
        batch_size: int | None = None,
        training: bool | None = None,
        shuffle: bool | None = None,
        drop_last: bool = False,
        seed: int | None = None,
        epoch: int | None = None,
        weights: Any = None,
        threads: int | None = None,
        num_workers: int = 0,
        rank: int = 0,
        world_size: int = 1,
        device: Any = None,
        with_ids: bool = False,
    ) -> Any:
        """A new native loader, which keeps the present split and preprocessing.

        Args:
            split: "all", "train", "validation" (or "val") or "test".
            training: shuffle and augment; by default on for "train" alone.
            shuffle: overrides `training` for the order.
            epoch: that of the first pass; by default the first that this dataset has not served.
            weights: one for each sample of the dataset, or of the split; draws with replacement.
            threads: threads that read ahead; 0 reads in the caller's, and None chooses.
            num_workers: processes that read ahead instead, for callables that hold the GIL.
            rank, world_size: this process's share of each step. Never taken from the environment.
            device: where the tensors are delivered, such as "cuda"; by default the CPU.
            with_ids: adds the samples' indices to each batch, as its last field `ids`.
        """
        bridge = frameworks.bridge(framework or self.framework)
        indices = self.required_indices(split)
        training = self.indices("train") is indices if training is None else training
        seed = self.seed if seed is None else whole_number("seed", seed, 0)
        batch_size = self.options.batch_size if batch_size is None else batch_size
        order = self._order(indices, training, shuffle, weights, seed)
        subset = bridge.Subset(self._snapshot, order.indices, training, seed, with_ids)
        loader = DataLoader(subset, batch_size, drop_last=drop_last, threads=threads, num_workers=num_workers)
        served = self._served if training else None
        loader.schedule = Schedule(
            order, batch_size, drop_last, epoch=epoch, rank=rank, world_size=world_size, served=served
        )
        return bridge.wrap(loader, device)

    def to_ray(self, split: str = "all", *, training: bool | None = None, epoch: int | None = None) -> Any:
        """One epoch as a lazy `ray.data.Dataset`: a column for each field, `ids`, and `position` in the epoch."""
        loader = self.loader(split, framework="numpy", training=training, epoch=epoch)
        return frameworks.extra("ray").to_ray(loader)

    def _order(
        self, indices: Indices, training: bool, shuffle: bool | None, weights: Any, seed: int
    ) -> Order:
        if weights is not None and shuffle is False:
            raise ValueError("weights draw samples at random, so they cannot go with shuffle=False.")
        shuffle = (training or weights is not None) if shuffle is None else bool(shuffle)
        served = self.served(indices)
        drawn, length = self.training_draws(served) if training and shuffle else (None, len(served))
        if weights is not None:
            drawn = np.asarray(weights, np.float64)
            if drawn.shape not in ((len(self),), indices.shape):
                raise ValueError(
                    f"weights needs one number for each of the dataset's {len(self)} samples, or of the "
                    f"split's {len(indices)}, not shape {drawn.shape}."
                )
            drawn = drawn[served] if len(drawn) == len(self) else drawn[np.isin(indices, served)]
        bounds = None if drawn is None else cumulative_weights(drawn)
        return Order(len(served), length, seed, shuffle, bounds, served)

    def _subset(self, split: str) -> Subset | None:
        if (indices := self.indices(split)) is None:
            return None
        subset: Subset = frameworks.bridge(self.framework).Subset(
            self._snapshot, self.served(indices), split == "train", self.seed
        )
        return subset

    @derived
    def dataset(self) -> Any:
        """Every sample, as the framework's own `Dataset`."""
        return self._subset("all")

    @derived
    def train_subset(self) -> Any:
        return self._subset("train")

    @derived
    def validation_subset(self) -> Any:
        return self._subset("validation")

    @derived
    def test_subset(self) -> Any:
        return self._subset("test")

    @derived
    def data_loader(self) -> Any:
        """Every sample in order, not augmented."""
        return self.loader("all")

    @derived
    def train_loader(self) -> Any:
        return None if self.is_split and self.train_indices is None else self.loader("train")

    @derived
    def validation_loader(self) -> Any:
        return None if self.validation_indices is None else self.loader("validation")

    @derived
    def test_loader(self) -> Any:
        return None if self.test_indices is None else self.loader("test")

    def get_batch(self, subset: str = "all") -> Any:
        """The first batch that a new loader would give. No loader and no epoch count changes."""
        served = self._served.next
        try:
            return next(iter(self.loader(subset, threads=0)))
        finally:
            self._served.next = served

    def get_inc_dataloaders(self) -> tuple[Any, Any]:
        """Loaders for quantisation: train to calibrate, and validation, test or else train to evaluate."""
        self.required_indices("train")
        candidates = (self.validation_loader, self.test_loader, self.train_loader)
        return self.train_loader, next(loader for loader in candidates if loader is not None)
