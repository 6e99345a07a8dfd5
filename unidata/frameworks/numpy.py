"""NumPy: the general `DataLoader`, and a bridge that converts nothing."""

import pickle
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from unidata import frameworks
from unidata.frameworks._bridge import Bridge
from unidata.loading.collation import collate
from unidata.loading.items import Indexable, ItemReader
from unidata.loading.loader import Delivery, Loader, Plan
from unidata.loading.prefetch import Prefetch
from unidata.loading.reader import Reader
from unidata.loading.subset import Subset
from unidata.sampling.orders import InOrder, Order, Shuffled
from unidata.sampling.samplers import BatchSamplerSchedule, SamplerSchedule
from unidata.sampling.schedule import OrderSchedule, Schedule
from unidata.sampling.tracker import Tracker
from unidata.support.arguments import whole_number
from unidata.support.types import Array, Tensor


class DataLoader[Batch = Any](Loader[Batch]):
    """Batches of NumPy arrays from any object with a length and item access.

    Args:
        batch_size: samples in a batch; None yields each sample as it is.
        shuffle: a new order in each pass, which follows `seed`.
        drop_last: leave out a short last batch.
        sampler: an iterable of keys, which gives the order instead.
        collate_fn: turns a list of samples into a batch; `list` leaves them as they are. The default
            stacks numbers and arrays, keeps strings as lists, and goes through tuples and dicts.
        batch_sampler: an iterable of lists of keys, which gives the batches instead.
        threads: threads that read ahead, if item access is thread-safe; None chooses.
        num_workers: processes that read ahead instead, for work that holds the GIL.
    """

    dataset: Any

    def __init__(
        self,
        dataset: Indexable,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        sampler: Iterable[object] | None = None,
        collate_fn: Callable[[Any], object] | None = None,
        seed: int = 0,
        *,
        batch_sampler: Iterable[Iterable[object]] | None = None,
        threads: int | None = 0,
        num_workers: int = 0,
    ) -> None:
        if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
            hint = " Use its loader() method." if hasattr(dataset, "loader") else ""
            raise TypeError(
                f"dataset needs a length and item access; {type(dataset).__name__} lacks one.{hint}"
            )
        if shuffle and sampler is not None:
            raise ValueError("shuffle=True and a sampler both give the order. Pass only one of them.")
        if batch_sampler is not None and (batch_size != 1 or shuffle or drop_last or sampler is not None):
            raise ValueError(
                "batch_sampler gives the batches. Leave out batch_size, shuffle, drop_last and sampler."
            )
        seed = whole_number("seed", seed, 0)
        keys_a_step = 1 if batch_size is None else whole_number("batch_size", batch_size)

        schedule: Schedule
        order: Order | None = None
        if batch_sampler is not None:
            schedule = BatchSamplerSchedule(batch_sampler, seed)
        elif sampler is not None:
            schedule = SamplerSchedule(sampler, keys_a_step, drop_last, seed)
        else:
            order = Shuffled(len(dataset), seed) if shuffle else InOrder(len(dataset))
            schedule = OrderSchedule(order, seed, keys_a_step, drop_last)

        if batch_size is None:
            reader = ItemReader(dataset, partial(_only_sample, collate_fn), order)
        elif collate_fn is None and not isinstance(dataset, Subset):
            reader = ItemReader(dataset, collate, order)
        else:
            reader = ItemReader(dataset, collate_fn, order)

        prefetch = Prefetch(threads, num_workers, start_worker=frameworks.start_worker)
        super().__init__(reader, Tracker(schedule), prefetch, Delivery())
        self.dataset = dataset
        self.batch_size = batch_size if batch_sampler is None else None
        self.drop_last = drop_last


def _only_sample(convert: Callable[[Any], object] | None, samples: list[object]) -> object:
    return samples[0] if convert is None else convert(samples[0])


class NumpyLoader[Batch = Any](DataLoader[Batch]):
    """The `DataLoader` that a dataset makes."""

    def __init__(self, plan: Plan) -> None:
        if plan.device not in (None, "cpu"):
            raise ValueError(f"device={plan.device!r} needs tensors. Name a framework with framework=.")
        Loader.__init__(self, plan.reader, plan.tracker, plan.prefetch, Delivery())
        self.dataset = Subset(plan.reader)
        self.batch_size = plan.schedule.batch_size
        self.drop_last = plan.schedule.drop_last


class NumpyBridge(Bridge):
    name = "numpy"
    native_loader = DataLoader
    native_dataset = Subset

    def loader(self, plan: Plan) -> Loader:
        return NumpyLoader(plan)

    def subset(self, reader: Reader) -> Subset:
        return Subset(reader)

    def start_worker(self) -> None:
        np.random.seed()

    def global_random_state(self) -> bytes:
        import random

        return pickle.dumps((random.getstate(), np.random.get_state()))

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, np.ndarray | np.generic)

    def tensor(self, array: Array) -> Array:
        return array

    def to_numpy(self, value: Tensor) -> Array:
        if hasattr(value, "filled") and np.ma.is_masked(value):  # a masked value is a missing one
            return np.asarray(value.astype(np.result_type(value.dtype, np.float32)).filled(np.nan))
        if hasattr(value, "iloc") and value.ndim == 2 and all(dtype.kind in "biuf" for dtype in value.dtypes):
            return _of_frame(value)
        return np.asarray(value)

    def placement(self, value: Tensor) -> Hashable:
        return _precision(value)

    def constant(self, array: Array, like: Tensor) -> Array:
        return np.asarray(array, _precision(like))


def _of_frame(frame: Tensor) -> Array:
    """pandas gives Python objects for booleans beside numbers, and for dtypes that have a missing value."""
    array = np.asarray(frame)
    if array.dtype != object:
        return array
    dtype = np.result_type(*(getattr(dtype, "numpy_dtype", dtype) for dtype in frame.dtypes))
    if frame.isna().any(axis=None):
        return np.asarray(frame.to_numpy(np.result_type(dtype, np.float32), na_value=np.nan))
    return np.asarray(frame.to_numpy(dtype))


def _precision(value: object) -> str:
    return "float32" if getattr(value, "dtype", None) == np.float32 else "float64"


BRIDGE = NumpyBridge()
