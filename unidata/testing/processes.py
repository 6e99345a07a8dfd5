"""Promises 7 and 8: errors arrive, and everything is light."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from unidata.aliases import Indices
from unidata.context import Context
from unidata.dataset import BaseDataset
from unidata.testing.tools import BrokenPromise, content, prepared, require, samples


class _PlantedError(Exception):
    pass


def check_errors_arrive(data: BaseDataset, framework: str) -> None:
    """An exception in `read` reaches the loop, and says which samples were being read."""
    data = prepared(data, framework)
    read, bad = data.read, data.served(data.required_indices("validation"))[-1]

    def failing(indices: Indices, context: Context) -> Any:
        if bad in indices:
            raise _PlantedError
        return read(indices, context)

    _ = data.fitted
    data.read = failing  # type: ignore[method-assign]
    for threads in (0, 2):
        try:
            list(data.loader("validation", batch_size=1, threads=threads))
        except _PlantedError as error:
            require(
                str(bad) in "".join(getattr(error, "__notes__", [])), "An error does not name its sample."
            )
        else:
            raise BrokenPromise(f"An error in read() was swallowed, with threads={threads}.")


def check_no_thread_is_left(data: BaseDataset, framework: str) -> None:
    """Leaving a pass early ends its threads."""
    data = prepared(data, framework)
    before = set(threading.enumerate())
    for _ in data.loader("train", batch_size=1, threads=3):
        break
    left = [thread.name for thread in set(threading.enumerate()) - before]
    require(not left, f"Threads outlive a break: {left}.")


def _read_pickled(pickled: bytes) -> list[Any]:
    data, loader, subset = pickle.loads(pickled)
    return [samples(data.loader("validation", with_ids=True)), samples(loader), content(subset[0])]


def check_pickles(data: BaseDataset, framework: str) -> None:
    """Dataset, loader and subset pickle after use, and give the same in a forked or spawned process."""
    data = prepared(data, framework)
    loader = data.loader("train", with_ids=True)
    batch = next(iter(data.loader("train", framework="numpy", with_ids=True)))
    try:
        pickled = pickle.dumps((data, loader, data.validation_subset))
        pickle.loads(pickle.dumps(batch))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise BrokenPromise(f"It does not pickle: {error}. Keep handles in `derived` properties.") from error
    expected = [
        samples(data.loader("validation", with_ids=True)),
        samples(loader),
        content(data.validation_subset[0]),
    ]
    for method in sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            require(
                pool.submit(_read_pickled, pickled).result() == expected, f"Samples change under {method}."
            )


_IMPORTS = """
import importlib, sys
sys.path[:] = sys.argv[2:]
import unidata, unidata.torch, unidata.paddle
heavy = {"torch", "paddle", "cv2", "PIL", "numba", "pandas", "pyarrow", "h5py", "matplotlib"}
heavy &= set(sys.modules)
importlib.import_module(sys.argv[1])
print(*heavy | {"torch", "paddle"} & set(sys.modules), end="")
"""


def check_light(data: BaseDataset, framework: str) -> None:
    """`import unidata` loads no heavy reader, and the kind's own module loads no framework."""
    module = next(cls for cls in type(data).__mro__ if "read" in vars(cls)).__module__
    if not getattr(sys.modules[module], "__spec__", None) or module.rpartition(".")[2].startswith("test_"):
        module = "unidata"  # a script or a test is no library, and may import what it likes
    result = subprocess.run(
        [sys.executable, "-c", _IMPORTS, module, *sys.path], capture_output=True, text=True
    )
    require(result.returncode == 0, f"{module} cannot be imported on its own: {result.stderr[-300:]}")
    require(not result.stdout, f"Importing {module} loads {result.stdout}. Import that where it is used.")
