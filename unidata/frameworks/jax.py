"""JAX has no loader class of its own, so this is our loader, with its reading threads sending the batches on.

Unless `jax_enable_x64` is set, JAX has no 64-bit types and cuts such values down in silence. Here int64
becomes int32 and float64 becomes float32 too, but a whole number that would change is an error.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding

from unidata.frameworks._bridge import RESIDENTS, Bridge, DeviceScaling, convert_arrays, unusable_device
from unidata.frameworks.numpy import DataLoader
from unidata.loading.batches import map_leaves
from unidata.loading.loader import Delivery, Loader, Plan
from unidata.loading.reader import Reader
from unidata.loading.subset import Subset
from unidata.loading.unscaled import Uncut, Unscaled
from unidata.support.types import Array, Tensor

_WHOLE_IN_FLOAT32 = 2**24  # above this, float32 skips whole numbers
_WHOLE_IN_FLOAT64 = 2**53  # above this every float64 is whole, so being whole says nothing


class JaxSubset[Batch = Any](Subset[Batch]):
    def _to_tensors(self, sample: object) -> Any:
        return BRIDGE.to_tensors(sample)


class JaxLoader[Batch = Any](DataLoader[Batch]):
    def __init__(self, plan: Plan) -> None:
        sender = _Sender(_target_of(plan.device, plan.schedule.batch_size))
        prefetch = replace(plan.prefetch, start_method="spawn")  # JAX runs threads, which a fork would lose
        delivery = Delivery(stage=sender.send, to_device=sender.leaves_the_cpu)
        Loader.__init__(self, plan.reader, plan.tracker, prefetch, delivery)
        self._plan = plan
        self.dataset = JaxSubset(plan.reader)
        self.batch_size = plan.schedule.batch_size
        self.drop_last = plan.schedule.drop_last

    def __reduce__(self) -> tuple[object, ...]:
        return JaxLoader, (replace(self._plan, device=_picklable(self._plan.device)),)


class _PickledSharding:
    """Unpickles as the sharding. JAX's devices do not pickle, so it names them."""

    def __init__(self, sharding: NamedSharding) -> None:
        self._sharding = sharding

    def __reduce__(self) -> tuple[object, ...]:
        mesh: Any = self._sharding.mesh
        names = np.vectorize(_picklable)(mesh.devices)
        return _sharding_on, (names, mesh.axis_names, mesh.axis_types, self._sharding.spec)


def _sharding_on(device_names: Array, axis_names: Any, axis_types: Any, spec: PartitionSpec) -> NamedSharding:
    devices = np.vectorize(_device_named, otypes=[object])(device_names)
    return NamedSharding(Mesh(devices, axis_names, axis_types=axis_types), spec)


def _picklable(device: Any) -> object:
    if isinstance(device, NamedSharding):
        return _PickledSharding(device)
    if isinstance(device, jax.Device):
        return f"{device.platform}:{jax.local_devices(backend=device.platform).index(device)}"
    return device


def _device_named(name: str) -> Any:
    platform, _, number = name.partition(":")
    try:
        return jax.local_devices(backend=platform)[int(number or 0)]
    except (RuntimeError, IndexError, ValueError) as error:
        raise unusable_device(name, error) from None


def _target_of(device: object, batch_size: int) -> Any:
    """A device, a sharding, or None for JAX's default, from any of those or a name such as "gpu:1"."""
    if isinstance(device, str):
        return _device_named(device)
    if isinstance(device, NamedSharding):
        if not device.is_fully_addressable:
            remedy = "give each process its rank and world_size, and use make_array_from_process_local_data"
            raise unusable_device(device, f"it spans other processes; {remedy}")
        if batch_size % _pieces_of_batch(device):
            raise ValueError(
                f"batch_size={batch_size} does not divide among the sharding's {_pieces_of_batch(device)} "
                "devices. Choose a multiple of that."
            )
    elif device is not None and not isinstance(device, Sharding | jax.Device):
        raise unusable_device(device, "it is no JAX device or sharding")
    return device


def _pieces_of_batch(sharding: NamedSharding) -> int:
    """Into how many pieces the sharding cuts the first axis."""
    mesh_axes = sharding.spec[0] if len(sharding.spec) else None
    names = (mesh_axes,) if isinstance(mesh_axes, str) else mesh_axes or ()
    return int(np.prod([sharding.mesh.shape[name] for name in names]))


class _Sender:
    def __init__(self, target: Any) -> None:
        self._target = target
        self._x64 = jax.dtypes.canonicalize_dtype(np.int64) == np.int64
        self._scaling = DeviceScaling(BRIDGE.constant)
        devices = jax.device_put(0, self._replicated()).devices()
        self.leaves_the_cpu = any(device.platform != "cpu" for device in devices)

    def send(self, batch: object) -> object:
        with jax.enable_x64(self._x64):  # a thread does not inherit the caller's setting
            if isinstance(self._target, Sharding):  # each of its devices would need the whole
                batch = map_leaves(lambda leaf: leaf.cut() if isinstance(leaf, Uncut) else leaf, batch)
            sent = convert_arrays(self._sent, batch)
            return map_leaves(self._finished, sent) if self.leaves_the_cpu else sent

    def _sent(self, array: Array) -> Tensor:
        target = self._target
        if isinstance(target, NamedSharding) and (not array.ndim or len(array) % _pieces_of_batch(target)):
            target = self._replicated()  # a short last batch cannot be cut evenly
        return jax.device_put(_narrowed(array), target)

    def _replicated(self) -> Any:
        """The same devices, each with the whole array."""
        if isinstance(self._target, NamedSharding):
            return NamedSharding(self._target.mesh, PartitionSpec())
        return self._target

    def _finished(self, leaf: object) -> object:
        if isinstance(leaf, Unscaled):
            return self._scaling.scaled(leaf.pixels.astype(np.float32), leaf)
        if isinstance(leaf, Uncut):
            return RESIDENTS.copy_of(leaf.whole, self._target, lambda whole: self._sent(whole.copy()))[
                leaf.rows
            ]
        return leaf


def _narrowed(array: Array) -> Array:
    """`array` in the dtype that JAX would give it."""
    dtype = BRIDGE.dtype_for(array.dtype)
    if dtype == array.dtype:
        return array
    narrow = array.astype(dtype)
    if array.dtype.kind == "c":
        return narrow
    changed = array[narrow != array]
    if array.dtype.kind == "f":  # fractions are rounded, as JAX's users expect, but ids and times must not be
        changed = changed[(abs(changed) > _WHOLE_IN_FLOAT32) & (abs(changed) < _WHOLE_IN_FLOAT64)]
        changed = changed[changed % 1 == 0]
    if len(changed):
        raise ValueError(
            f"A batch holds {changed[0]}, which would change as JAX's {dtype}. Call "
            "jax.config.update('jax_enable_x64', True) first, or convert the data."
        )
    return narrow


class JaxBridge(Bridge):
    name = "jax"
    native_loader = DataLoader
    native_dataset = Subset
    survives_fork = False

    def loader(self, plan: Plan) -> Loader:
        return JaxLoader(plan)

    def subset(self, reader: Reader) -> Subset:
        return JaxSubset(reader)

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, jax.Array)

    def tensor(self, array: Array) -> Tensor:
        return jax.device_put(_narrowed(array))

    def dtype_for(self, dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
        return np.dtype(jax.dtypes.canonicalize_dtype(dtype))

    def to_numpy(self, value: jax.Array) -> Array:
        return np.asarray(value, np.float32 if value.dtype == jax.dtypes.bfloat16 else None)

    def placement(self, value: jax.Array) -> Hashable:
        return _precision(value)

    def constant(self, array: Array, like: jax.Array) -> jax.Array:
        # It is committed to no device, so JAX moves it to that of `like`. It may be kept beyond a `jit`.
        with jax.ensure_compile_time_eval():
            return jax.numpy.asarray(array, _precision(like))


def _precision(value: jax.Array) -> str:
    return "float64" if value.dtype == np.float64 else "float32"


BRIDGE = JaxBridge()
