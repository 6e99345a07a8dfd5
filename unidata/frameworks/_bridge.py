"""The protocol that each framework's module fulfils, and what they share."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from unidata.loading.batches import map_leaves
from unidata.loading.joining import Cut, views_of
from unidata.loading.loader import Delivery, Loader, Plan
from unidata.loading.reader import Reader
from unidata.loading.subset import Subset
from unidata.loading.unscaled import Uncut, Unscaled
from unidata.support.types import Array, Tensor

_NUMERIC_KINDS = "biufc"
_NUMPY_NUMBERS = (np.number, np.bool_)


class Bridge(ABC):
    """All that unidata knows of one framework. Its module holds the one instance as `BRIDGE`."""

    name: ClassVar[str]
    native_loader: ClassVar[type]
    """The class that the framework's users expect of a loader."""
    native_dataset: ClassVar[type]
    survives_fork: ClassVar[bool] = True

    # Loaders

    @abstractmethod
    def loader(self, plan: Plan) -> Loader:
        """The framework's loader. Raises ValueError if it cannot deliver to the plan's device."""

    @abstractmethod
    def subset(self, reader: Reader) -> Subset: ...

    def start_worker(self) -> None:  # noqa: B027
        """Run in each new worker process. A fork copies global generators, so they need new seeds."""

    def global_random_state(self) -> bytes:
        """Something that changes when the framework's global generator is used."""
        return b""

    # Tensors

    @abstractmethod
    def is_tensor(self, value: object) -> bool: ...

    @abstractmethod
    def tensor(self, array: Array) -> Tensor:
        """A contiguous, writable, numeric array as a tensor, without a copy where that can be."""

    def dtype_for(self, dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
        """The dtype in which values of `dtype` arrive."""
        return dtype

    @abstractmethod
    def to_numpy(self, value: Tensor) -> Array: ...

    @abstractmethod
    def placement(self, value: Tensor) -> Hashable:
        """All that `constant` uses of a tensor: its device and its precision."""

    @abstractmethod
    def constant(self, array: Array, like: Tensor) -> Tensor:
        """`array` as floats that can be combined with the tensor `like`."""

    def to_tensors(self, batch: object) -> Tensor:
        """The batch with each numeric array as a tensor."""
        return convert_arrays(self.tensor, batch)


def convert_arrays(convert: Callable[[Array], Tensor], batch: object) -> Tensor:
    """The batch with `convert` applied to each numeric array. Arrays of text, dates or objects become lists."""
    return map_leaves(partial(_converted, convert), batch)


def delivery_in_place(convert: Callable[[Array], Tensor], split: Cut | None = None) -> Delivery:
    """For tensors that stay in the CPU's memory. `split` cuts a numeric array, if that beats converting each piece."""
    return Delivery(finish=partial(convert_arrays, convert), cut=partial(_cut, convert, split))


def _cut(
    convert: Callable[[Array], Tensor], split: Cut | None, field: Tensor, runs: Sequence[slice]
) -> Iterable[object]:
    if not isinstance(field, np.ndarray) or field.dtype.kind not in _NUMERIC_KINDS:
        return map(partial(convert_arrays, convert), views_of(field, runs))
    array = _shareable(field)
    return split(array, runs) if split else map(convert, views_of(array, runs))


def _converted(convert: Callable[[Array], Tensor], leaf: object) -> object:
    if isinstance(leaf, np.ndarray):
        return convert(_shareable(leaf)) if leaf.dtype.kind in _NUMERIC_KINDS else leaf.tolist()
    if isinstance(leaf, _NUMPY_NUMBERS):
        return convert(np.asarray(leaf))
    if isinstance(leaf, Unscaled):
        return Unscaled(_converted(convert, leaf.pixels), leaf.scale, leaf.bias)
    if isinstance(leaf, Uncut):
        return Uncut(leaf.whole, _converted(convert, leaf.rows))
    return leaf


def _shareable(array: Array) -> Array:
    """Frameworks share an array's memory, and misread or refuse any but the usual arrangement."""
    flags = array.flags
    # NumPy calls an array contiguous even if an axis of length 1 has a negative stride.
    runs_backwards = 1 in array.shape and min(array.strides) < 0
    if flags.c_contiguous and flags.writeable and array.dtype.isnative and not runs_backwards:
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


class DeviceScaling:
    """Works out `Unscaled` fields on a device. Each scale and bias is sent there once."""

    def __init__(self, constant: Callable[[Array, Tensor], Tensor]) -> None:
        """`constant` is that of the framework's bridge."""
        self._constant = constant
        self._constants: dict[tuple[bytes, bytes], tuple[Tensor, Tensor]] = {}

    def scaled(self, floats: Tensor, field: Unscaled) -> Tensor:
        """`floats` is the field's pixels, on the device and as float32."""
        key = (field.scale.tobytes(), field.bias.tobytes())
        if key not in self._constants:
            self._constants[key] = (self._constant(field.scale, floats), self._constant(field.bias, floats))
        scale, bias = self._constants[key]
        return floats * scale + bias


class _Residents:
    """The arrays that lie on devices. All loaders share each copy, for as long as its array lives."""

    def __init__(self) -> None:
        self._copies: dict[tuple[int, str], Tensor] = {}
        self._lock = threading.Lock()

    def copy_of(self, array: Array, device: object, send: Callable[[Array], Tensor]) -> Tensor:
        """`send` is called the first time, and gets an array that it may keep."""
        key = (id(array), repr(device))
        with self._lock:
            if key not in self._copies:
                self._copies[key] = send(_shareable(array))
                weakref.finalize(array, self._copies.pop, key)
            return self._copies[key]


RESIDENTS = _Residents()


def unusable_device(device: object, reason: object) -> ValueError:
    return ValueError(f"device={device!r} cannot be used ({reason}). Choose another.")
