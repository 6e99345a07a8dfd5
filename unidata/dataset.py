"""`BaseDataset`: the indices, the split and the preprocessing state of any kind of data."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from unidata import frameworks, state
from unidata.aliases import Array, Indices, PathLike
from unidata.buffers import BufferPool
from unidata.cache import Cache
from unidata.context import Context
from unidata.derived import derived, without_derived
from unidata.errors import one_of, whole_number
from unidata.loading import DataLoader
from unidata.sampling import EpochCount, Order, Schedule, cumulative_weights
from unidata.splitting import Splittable
from unidata.subset import Subset


@dataclass(frozen=True)
class Options:
    """The arguments of `preprocess`. A kind with more of them adds fields of the same names."""

    batch_size: int = 32

    def __post_init__(self) -> None:
        self.settle("batch_size", whole_number("batch_size", self.batch_size))

    def settle(self, field: str, value: Any) -> None:
        """Give a field its one spelling in `__post_init__`, so that equal options compare equal."""
        object.__setattr__(self, field, value)


class BaseDataset(Splittable):
    """Describes a dataset once, and makes loaders for any framework.

    A new kind defines `__len__` and `read`. The other methods under "For new kinds" are optional.

    Args:
        framework: "numpy", "torch" or "paddle"; the default follows where the class was imported from.
        seed: fixes splits, order and augmentation. Global random state is not used.
        cache: True for the user's cache folder, False for none, a folder, or a `Cache`.
    """

    kind: ClassVar[str] = "custom"
    framework: str = "numpy"
    dataset_dir: Path | None = None
    dataset_catalog: str = "custom"
    seed: int = 0
    cache: Cache | None = None
    _name: str | None = None
    _options: Options | None = None
    _fitted: dict[str, Any] | None = None

    def __init__(
        self,
        *,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        if framework is not None:
            one_of("framework", framework, frameworks.NAMES)
            self.framework = framework
        self.seed = whole_number("seed", seed, 0)
        self.cache = Cache.of(cache)
        self._name = dataset_name

    # For new kinds

    def read(self, indices: Indices, context: Context) -> Any:
        """The samples at `indices`: new NumPy arrays with a leading batch axis, usually in a NamedTuple.

        Several threads call this at once. Take any randomness from `context`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define read(indices, context).")

    def fit(self) -> dict[str, Any]:
        """Statistics of the samples at `self.fit_indices`, as JSON values. They become `self.fitted`."""
        return {}

    def served(self, indices: Indices) -> Indices:
        """Those of a split's samples that loaders deliver, if the options leave some out."""
        return indices

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        """The weights by which a shuffled training epoch draws from `indices`, if any, and its length."""
        return None, len(indices)

    def describe(self) -> dict[str, Any]:
        """What `info` should add: whatever was inferred from the files."""
        return {}

    def identity(self) -> dict[str, Any]:
        """JSON values that change when the data does. `load_state` compares them."""
        return {}

    def extra_state(self) -> dict[str, Any]:
        """JSON values for `save_state` that are neither options nor statistics, such as a class map."""
        return {}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        """Take back what `extra_state` returned."""

    @classmethod
    def recognise(cls, path: Path) -> int:
        """How well `path` fits this kind, for `load_dataset`: 0 not at all, 1 possibly, 2 surely."""
        return 0

    @classmethod
    def sample(cls, folder: Path) -> Self:
        """A small preprocessed dataset, generated in `folder`, for the demo and the shared tests."""
        raise NotImplementedError(f"{cls.__name__} has no sample data.")

    # Preprocessing

    def preprocess(self, *args: Any, **kwargs: Any) -> Self:
        """Set `batch_size` and the kind's own options. A kind overrides this and calls `configure`."""
        return self.configure(Options(*args, **kwargs))

    def configure(self, options: Options) -> Self:
        if self._options is None:
            self._options = options
            self._changed()
        elif options != self._options:
            changes = state.differences(state.to_json(self._options), state.to_json(options))
            raise ValueError(
                f"The data is already preprocessed with other options ({changes or 'another callable'}). "
                "Call reset_preprocessing() first."
            )
        return self

    def reset_preprocessing(self) -> Self:
        self._options = None
        self._changed()
        return self

    @derived
    def options(self) -> Any:
        """The options that `preprocess` was given, or its defaults."""
        return self._options or copy.copy(self).preprocess()._options

    @derived
    def fit_indices(self) -> Indices:
        """What statistics may be taken from: train, or everything while there is no split."""
        indices = self.indices("train" if self.is_split else "all")
        if indices is None:
            raise ValueError(
                "These options need statistics from train, but there is no train split. "
                "Take those of the training data with load_state(path, split=False)."
            )
        return indices

    @property
    def fitted(self) -> dict[str, Any]:
        """What `fit` found for the present split and options."""
        if self._fitted is None:
            self._fitted = state.to_json(self.fit())
        return self._fitted

    def _changed(self) -> None:
        self.__dict__ = without_derived(self)
        self._fitted = None

    def __getstate__(self) -> dict[str, Any]:
        return {**without_derived(self), "_served": copy.copy(self._served)}

    def save_state(self, path: PathLike) -> None:
        """Write the seed, split, class map, preprocessing and fitted statistics as JSON, atomically."""
        state.save(self, Path(path))

    def load_state(self, path: PathLike, *, split: bool = True) -> Self:
        """Restore what `save_state` wrote, or say how the data has changed and alter nothing.

        `split=False` takes all but the seed and the split, to treat new data as the saved data was.
        """
        self.__dict__ = vars(state.loaded(self, Path(path), split))
        return self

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

    # What this is

    @property
    def dataset_name(self) -> str:
        return self._name or (self.dataset_dir.name if self.dataset_dir else type(self).__name__)

    @property
    def info(self) -> dict[str, Any]:
        """What this is, how it is split and preprocessed, and what was inferred from the files."""
        return {
            "name": self.dataset_name,
            "kind": self.kind,
            "folder": self.dataset_dir and str(self.dataset_dir),
            "samples": len(self),
            "splits": self.split_sizes,
            "framework": self.framework,
            "seed": self.seed,
            "preprocessing": state.to_json(self._options),
            **self.describe(),
        }

    def __repr__(self) -> str:
        sizes = "".join(f", {name}={size}" for name, size in self.split_sizes.items())
        return f"{type(self).__name__}({self.dataset_name!r}, {len(self)} samples{sizes}, {self.framework})"
