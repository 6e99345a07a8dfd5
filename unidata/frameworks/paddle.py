"""Paddle: a real `DataLoader` with our iterator. The stock one copies each batch, and hangs on an error."""

import os
import pickle
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import paddle

from unidata.frameworks._bridge import (
    RESIDENTS,
    Bridge,
    DeviceScaling,
    convert_arrays,
    delivery_in_place,
    unusable_device,
)
from unidata.loading.batches import map_leaves
from unidata.loading.loader import Delivery, Loader, Plan
from unidata.loading.reader import Reader
from unidata.loading.subset import Subset
from unidata.loading.unscaled import Uncut, Unscaled
from unidata.support.types import Array, Tensor

# Paddle reads uint16 as bfloat16, and has next to no operations for the wider unsigned types.
_WIDER: dict[np.dtype[np.generic], np.dtype[np.generic]] = {
    np.dtype(np.uint16): np.dtype(np.int32),
    np.dtype(np.uint32): np.dtype(np.int64),
    np.dtype(np.uint64): np.dtype(np.int64),
}


class PaddleSubset[Batch = Any](Subset[Batch], paddle.io.Dataset):  # type: ignore[type-arg]
    """In the stock loader's worker processes Paddle expects NumPy, and it seeds NumPy's generator there."""

    def _random_epoch(self) -> int:
        if paddle.io.get_worker_info():
            return super()._random_epoch()
        return int(paddle.randint(0, 2**31 - 1, []))

    def _to_tensors(self, sample: object) -> Any:
        if paddle.io.get_worker_info():
            return convert_arrays(_widened, sample)
        return BRIDGE.to_tensors(sample)


class PaddleLoader[Batch = Any](Loader[Batch], paddle.io.DataLoader):  # type: ignore[misc]
    def __init__(self, plan: Plan) -> None:
        subset: PaddleSubset[Batch] = PaddleSubset(plan.reader)
        schedule = plan.schedule
        paddle.io.DataLoader.__init__(
            self, subset, batch_size=schedule.batch_size, drop_last=schedule.drop_last
        )
        Loader.__init__(self, plan.reader, plan.tracker, plan.prefetch, _delivery(plan.device))
        self._plan = plan
        self.batch_sampler = _EpochSetter(plan)  # type: ignore[assignment]

    def __reduce__(self) -> tuple[object, ...]:
        return PaddleLoader, (self._plan,)


class _EpochSetter:
    """Stands where Paddle's scripts expect a `DistributedBatchSampler`, whose `set_epoch` they call."""

    def __init__(self, plan: Plan) -> None:
        self._schedule = plan.schedule
        self.batch_size = plan.schedule.batch_size
        self.set_epoch = plan.tracker.set_epoch

    def __len__(self) -> int:
        return len(self._schedule)


def _delivery(device: object) -> Delivery:
    place = None if device is None else _place_of(device)
    if place is None or place.is_cpu_place():
        return delivery_in_place(BRIDGE.tensor, _split)
    mover = _Mover(place)
    return Delivery(mover.stage, mover.finish, to_device=True)


def _split(array: Array, runs: Sequence[slice]) -> list[Tensor]:
    """Paddle copies a small piece out of a tensor ten times as fast as it makes a tensor of an array."""
    return list(paddle.split(BRIDGE.tensor(array), [run.stop - run.start for run in runs]))


def _place_of(device: Any) -> Any:
    if isinstance(device, str) and device.lower().startswith(("gpu", "cuda")):
        if not paddle.device.is_compiled_with_cuda():
            raise unusable_device(device, "this build of Paddle has no CUDA")
        device = _with_card(device)
    try:
        return paddle.to_tensor([0], place=device).place
    except (ValueError, RuntimeError) as error:
        raise unusable_device(device, error) from None


def _with_card(gpu: str) -> str:
    """For a bare "gpu", Paddle's `to_tensor` takes card 0 on every rank. Its launcher has named the rank's own."""
    selected = os.environ.get("FLAGS_selected_gpus", "0")  # noqa: SIM112
    return gpu if ":" in gpu else f"gpu:{selected.split(',')[0]}"


class _Mover:
    """Sends batches to a place. For a GPU it pins their memory first, on a reading thread."""

    def __init__(self, place: Any) -> None:
        self._place = place
        self._scaling = DeviceScaling(BRIDGE.constant)

    def stage(self, batch: object) -> object:
        return convert_arrays(self._pinned if self._place.is_gpu_place() else BRIDGE.tensor, batch)

    def finish(self, batch: object) -> object:
        return map_leaves(self._moved, batch)

    def _pinned(self, array: Array) -> Tensor:
        return BRIDGE.tensor(array).pin_memory()

    def _moved(self, leaf: Tensor) -> object:
        if isinstance(leaf, Unscaled):
            pixels = leaf.pixels.to(self._place, blocking=False)
            return self._scaling.scaled(pixels.astype("float32"), leaf)
        if isinstance(leaf, Uncut):
            whole = RESIDENTS.copy_of(leaf.whole, self._place, partial(paddle.to_tensor, place=self._place))
            return whole[leaf.rows.to(self._place, blocking=False)]
        return leaf.to(self._place, blocking=False) if BRIDGE.is_tensor(leaf) else leaf


def _widened(array: Array) -> Array:
    wider = _WIDER.get(array.dtype)
    if wider is None:
        return array
    array = array.astype(wider)
    if array.min(initial=0) < 0:
        raise ValueError("Paddle cannot hold uint64 values of 2**63 or more. Convert the array first.")
    return array


class PaddleBridge(Bridge):
    name = "paddle"
    native_loader = paddle.io.DataLoader
    native_dataset = paddle.io.Dataset

    def loader(self, plan: Plan) -> Loader:
        return PaddleLoader(plan)

    def subset(self, reader: Reader) -> Subset:
        return PaddleSubset(reader)

    def global_random_state(self) -> bytes:
        return pickle.dumps(paddle.get_rng_state("cpu"))

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, paddle.Tensor)

    def tensor(self, array: Array) -> Tensor:
        return paddle.from_dlpack(_widened(array).__dlpack__())

    def dtype_for(self, dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
        return _WIDER.get(dtype, dtype)

    def to_numpy(self, value: paddle.Tensor) -> Array:
        return np.asarray(value.numpy())

    def placement(self, value: paddle.Tensor) -> Hashable:
        return str(value.place), _precision(value)

    def constant(self, array: Array, like: paddle.Tensor) -> paddle.Tensor:
        return paddle.to_tensor(np.asarray(array, _precision(like)), place=like.place)


def _precision(value: paddle.Tensor) -> str:
    return "float64" if value.dtype == paddle.float64 else "float32"


BRIDGE = PaddleBridge()
