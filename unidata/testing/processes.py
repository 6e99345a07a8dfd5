"""Promises 7 and 8: errors arrive, and everything is light."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

from unidata import frameworks
from unidata.dataset.base import BaseDataset
from unidata.loading.context import Context
from unidata.loading.loader import Loader
from unidata.loading.subset import Subset
from unidata.support.types import Indices
from unidata.testing.tools import BrokenPromise, Content, content, prepared, require, samples

_HEAVY_READERS = ("cv2", "PIL", "numba", "pandas", "pyarrow", "h5py", "matplotlib")


class _PlantedError(Exception):
    pass


def check_errors_arrive(data: BaseDataset, framework: str) -> None:
    """An exception in `read` reaches the loop, and says which samples were being read."""
    data = prepared(data, framework)
    read = data.read
    bad_sample = data.served(data.required_indices("validation"))[-1]

    def failing(indices: Indices, context: Context) -> object:
        if bad_sample in indices:
            raise _PlantedError
        return read(indices, context)

    _ = data.fitted
    data.read = failing  # type: ignore[method-assign]
    data.framework = framework  # this drops the copy that loaders read from, in case `fit` made one
    for threads in (0, 2):
        try:
            list(data.loader("validation", batch_size=1, threads=threads))
        except _PlantedError as error:
            notes = "".join(getattr(error, "__notes__", []))
            require(str(bad_sample) in notes, "An error does not name its sample.")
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


def check_pickles(data: BaseDataset, framework: str) -> None:
    """Dataset, loader and subset pickle after use, and give the same in a forked or spawned process."""
    data = prepared(data, framework)
    batch = next(iter(data.loader("train", framework=frameworks.DEFAULT, with_ids=True)))
    parts = (data, data.loader("train", with_ids=True), data.validation_subset)
    try:
        pickled = pickle.dumps(parts)
        pickle.loads(pickle.dumps(batch))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise BrokenPromise(f"It does not pickle: {error}. Keep handles in `derived` properties.") from error
    expected = _read_all(*parts)
    can_fork = (
        "fork" in multiprocessing.get_all_start_methods() and frameworks.bridge(framework).survives_fork
    )
    for method in ("fork", "spawn") if can_fork else ("spawn",):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            require(
                pool.submit(_read_pickled, pickled).result() == expected, f"Samples change under {method}."
            )


def _read_all(data: BaseDataset, loader: Loader, subset: Subset) -> list[Content]:
    return [*samples(data.loader("validation", with_ids=True)), *samples(loader), content(subset[0])]


def _read_pickled(pickled: bytes) -> list[Content]:
    return _read_all(*pickle.loads(pickled))


_IMPORT_PROBE = """
import importlib, sys
sys.path[:] = {path!r}
for door in ("unidata", "unidata.plugin", *("unidata." + name for name in {frameworks!r})):
    importlib.import_module(door)
loaded = [name for name in {readers!r} if name in sys.modules]
importlib.import_module({module!r})
loaded += [name for name in {frameworks!r} if name in sys.modules]
print(*loaded, end="")
"""


def check_light(data: BaseDataset, framework: str) -> None:
    """`import unidata` loads no heavy reader, and the kind's own module loads no framework."""
    module = next(cls for cls in type(data).__mro__ if "read" in vars(cls)).__module__
    is_script = getattr(sys.modules[module], "__spec__", None) is None
    if is_script or module.rpartition(".")[2].startswith("test_"):
        module = "unidata"  # a script or a test is no library, and may import what it likes
    others = [name for name in frameworks.NAMES if name != frameworks.DEFAULT]
    path = list(map(str, sys.path))
    code = _IMPORT_PROBE.format(path=path, frameworks=others, readers=_HEAVY_READERS, module=module)
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    require(result.returncode == 0, f"{module} cannot be imported on its own: {result.stderr[-300:]}")
    require(not result.stdout, f"Importing {module} loads {result.stdout}. Import that where it is used.")
