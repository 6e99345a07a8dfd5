"""Step 5, handing over. Each module here is one framework's `Bridge`, and is imported on demand.

A module's name is that of its framework's package, of unidata's extra, and the value of `framework=`.
"""

import pkgutil
import sys
from functools import cache
from importlib import import_module

import numpy as np

from unidata.frameworks._bridge import Bridge
from unidata.support.arguments import one_of
from unidata.support.extras import needing_extra
from unidata.support.types import Array, Tensor

DEFAULT = "numpy"
_OTHERS = tuple(m.name for m in pkgutil.iter_modules(__path__) if m.name != DEFAULT and m.name[0] != "_")
NAMES = (DEFAULT, *_OTHERS)


def bridge(name: str) -> Bridge:
    """The bridge of the framework `name`."""
    one_of("framework", name, NAMES)
    return _imported_bridge(name)


@cache
def _imported_bridge(name: str) -> Bridge:
    with needing_extra(name):
        found: Bridge = import_module(f"{__name__}.{name}").BRIDGE
    return found


def bridge_of(value: object) -> Bridge:
    """The bridge of the framework whose tensor `value` is, and NumPy's for anything else."""
    if not isinstance(value, np.ndarray):
        for candidate in _in_use():
            if candidate.is_tensor(value):
                return candidate
    return _imported_bridge(DEFAULT)


def framework_of(value: object) -> str:
    """The name of the framework whose tensor `value` is, and "numpy" for anything else."""
    return bridge_of(value).name


def to_numpy(value: object) -> Array:
    """A tensor of any framework, or anything else that NumPy takes, as an array. It may share the memory."""
    return bridge_of(value).to_numpy(value)


def to_tensor(array: Array, framework: str) -> Tensor:
    """An array as a tensor of `framework`. It may share the memory."""
    return bridge(framework).to_tensors(array)


def installed() -> list[str]:
    """The frameworks that are there, found without importing them."""
    from importlib.util import find_spec

    return [name for name in NAMES if find_spec(name)]


def start_worker() -> None:
    """Prepare a new worker process for each framework that users' callables may use in it."""
    for one in (_imported_bridge(DEFAULT), *_in_use()):
        one.start_worker()


def _in_use() -> list[Bridge]:
    """The bridges of the frameworks that the program has imported. Importing one just to look can crash."""
    return [_imported_bridge(name) for name in _OTHERS if sys.modules.get(name)]
