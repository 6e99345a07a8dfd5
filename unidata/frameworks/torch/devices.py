"""From NumPy batches to torch tensors, on the CPU or on a device."""

from typing import Any

import torch

from unidata.frameworks._bridge import (
    RESIDENTS,
    DeviceScaling,
    convert_arrays,
    delivery_in_place,
    unusable_device,
)
from unidata.loading.batches import map_leaves
from unidata.loading.loader import Delivery
from unidata.loading.unscaled import Uncut, Unscaled
from unidata.support.types import Array, Tensor


def to_tensors(batch: object) -> Tensor:
    return convert_arrays(torch.from_numpy, batch)


def precision(value: torch.Tensor) -> torch.dtype:
    return torch.float64 if value.dtype == torch.float64 else torch.float32


def constant(array: Array, like: torch.Tensor) -> torch.Tensor:
    with torch.inference_mode(False):  # it may be kept, and used with gradients later
        return torch.tensor(array, dtype=precision(like), device=like.device)


def delivery(device: Any, pin_memory: bool = False) -> Delivery:
    """The way to `device`. With `pin_memory`, batches that stay on the CPU are pinned, as torch does it."""
    if device is not None:
        try:
            device = torch.empty(0, device=device).device  # "cuda" becomes the present card
        except (RuntimeError, AssertionError, TypeError) as error:
            raise unusable_device(device, error) from None
    if device is not None and device.type != "cpu":
        mover = _Mover(device)
        return Delivery(mover.stage, mover.finish, to_device=True)
    if pin_memory and torch.cuda.is_available():
        return Delivery(stage=_Mover(torch.device("cuda", torch.cuda.current_device())).stage)
    return delivery_in_place(torch.from_numpy)


class _Mover:
    """On CUDA, pins a batch on a reading thread. It then copies it on a stream of its own, beside queued work."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._scaling = DeviceScaling(constant)

    def __reduce__(self) -> tuple[object, ...]:
        return _Mover, (self._device,)

    def stage(self, batch: object) -> object:
        tensors = to_tensors(batch)
        if self._stream is None:
            return tensors
        with torch.cuda.device(self._device):  # or this thread would open a context on card 0
            return map_leaves(_pinned, tensors)

    def finish(self, batch: object) -> object:
        return map_leaves(self._arrived, batch)

    def _arrived(self, leaf: object) -> object:
        if isinstance(leaf, Unscaled):
            return self._scaling.scaled(self._moved(leaf.pixels).float(), leaf)
        if isinstance(leaf, Uncut):
            return RESIDENTS.copy_of(leaf.whole, self._device, self._copied)[self._moved(leaf.rows)]
        return self._moved(leaf) if isinstance(leaf, torch.Tensor) else leaf

    def _copied(self, array: Array) -> torch.Tensor:
        with torch.inference_mode(False):  # it is kept, and may be used with gradients later
            return torch.from_numpy(array).to(self._device, copy=True)

    def _moved(self, tensor: torch.Tensor) -> torch.Tensor:
        if self._stream is None:
            return tensor.to(self._device)
        with torch.cuda.stream(self._stream):
            moved = tensor.to(self._device, non_blocking=True)
        current = torch.cuda.current_stream(self._device)
        current.wait_stream(self._stream)
        moved.record_stream(current)
        return moved


def _pinned(leaf: object) -> object:
    if isinstance(leaf, Unscaled):
        return Unscaled(leaf.pixels.pin_memory(), leaf.scale, leaf.bias)
    if isinstance(leaf, Uncut):
        return Uncut(leaf.whole, leaf.rows.pin_memory())
    return leaf.pin_memory() if isinstance(leaf, torch.Tensor) else leaf
