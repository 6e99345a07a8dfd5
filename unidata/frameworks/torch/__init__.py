"""PyTorch. `loader.py` is our own loop; `parts.py` is what trainers rebuild a stock loader from."""

import random
from collections.abc import Hashable

import torch
from torch.utils import data as stock

from unidata.frameworks._bridge import Bridge
from unidata.frameworks.torch import devices
from unidata.frameworks.torch.loader import TorchLoader
from unidata.frameworks.torch.parts import TorchSubset
from unidata.loading.loader import Loader, Plan
from unidata.loading.reader import Reader
from unidata.loading.subset import Subset
from unidata.support.types import Array


class TorchBridge(Bridge):
    name = "torch"
    native_loader = stock.DataLoader
    native_dataset = stock.Dataset

    def loader(self, plan: Plan) -> Loader:
        return TorchLoader.of(plan)

    def subset(self, reader: Reader) -> Subset:
        return TorchSubset(reader)

    def start_worker(self) -> None:
        torch.default_generator.manual_seed(random.getrandbits(63))
        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork

    def global_random_state(self) -> bytes:
        return torch.get_rng_state().numpy().tobytes()

    def is_tensor(self, value: object) -> bool:
        return isinstance(value, torch.Tensor)

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array)

    def to_numpy(self, value: torch.Tensor) -> Array:
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)

    def placement(self, value: torch.Tensor) -> Hashable:
        return value.device, devices.precision(value)

    def constant(self, array: Array, like: torch.Tensor) -> torch.Tensor:
        return devices.constant(array, like)


BRIDGE = TorchBridge()
