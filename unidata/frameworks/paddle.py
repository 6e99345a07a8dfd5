"""Paddle: a real `DataLoader` with our iterator. The stock one copies each batch, and hangs on an error."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import paddle

from unidata import batches, subset
from unidata.aliases import Array
from unidata.loading import DataLoader, Resumable

# Paddle reads uint16 as bfloat16, and has next to no operations for the wider unsigned types.
_WIDER = {np.dtype(np.uint16): np.int32, np.dtype(np.uint32): np.int64, np.dtype(np.uint64): np.int64}


def tensor(array: Array) -> Any:
    if wider := _WIDER.get(array.dtype):
        array = array.astype(wider)
        if array.min(initial=0) < 0:
            raise ValueError("Paddle cannot hold uint64 values of 2**63 or more. Convert the array first.")
    return paddle.from_dlpack(array.__dlpack__())


class Subset(subset.Subset, paddle.io.Dataset):  # type: ignore[type-arg]
    # In its worker processes Paddle expects NumPy, whose generator it seeds: a fork cannot use the GPU.

    def _draw_epoch(self) -> int:
        return super()._draw_epoch() if paddle.io.get_worker_info() else int(paddle.randint(0, 2**31 - 1, []))

    def _convert(self, sample: Any) -> Any:
        if paddle.io.get_worker_info():
            return batches.to_tensors(
                lambda array: array.astype(_WIDER.get(array.dtype, array.dtype)), sample
            )
        return batches.to_tensors(tensor, sample)


class Loader(Resumable, paddle.io.DataLoader):
    def __init__(self, source: DataLoader, device: Any) -> None:
        super().__init__(source.dataset, batch_size=source.schedule.batch_size, drop_last=source.drop_last)
        self.source, self.device = source, device
        try:
            self._place = None if device is None else paddle.to_tensor([0], place=device).place
        except (ValueError, RuntimeError) as error:
            raise ValueError(f"device={device!r} cannot be used ({error}). Choose another.") from None
        self.schedule = source.schedule
        self.batch_sampler = source.schedule  # type: ignore[assignment]  # scripts call its set_epoch

    def __reduce__(self) -> tuple[Any, ...]:
        return Loader, (self.source, self.device)

    def __len__(self) -> int:
        return len(self.source)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        remote = self._place is not None and not self._place.is_cpu_place()
        with closing(self.source.batches(unscaled=remote)) as arrays:
            for batch in arrays:
                yield batches.to_tensors(self._moved if remote else tensor, batch)

    def _moved(self, array: Array) -> Any:
        local, place = tensor(array), self._place
        return (local.pin_memory() if place and place.is_gpu_place() else local).to(place, blocking=False)


wrap = Loader


def to_numpy(value: paddle.Tensor) -> Array:
    return np.asarray(value.numpy())


def placement(value: paddle.Tensor) -> Any:
    return str(value.place), value.dtype == paddle.float64


def like(array: Array, value: paddle.Tensor) -> paddle.Tensor:
    return paddle.to_tensor(
        np.asarray(array, np.float64 if placement(value)[1] else np.float32), place=value.place
    )
