"""The kinds of dataset that are known, and `load_dataset`."""

import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from unidata import frameworks
from unidata.dataset import saving
from unidata.dataset.base import BaseDataset
from unidata.io import files, table_files
from unidata.io.patterns import matching_files
from unidata.support.arguments import one_of
from unidata.support.errors import DataError
from unidata.support.types import PathLike

ENTRY_POINT_GROUP = "unidata.datasets"


@cache
def _targets() -> dict[str, type[BaseDataset] | str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


def register(kind: str, dataset: type[BaseDataset] | str) -> None:
    """Make a kind known to `load_dataset`. A "module:Class" string is imported on first use."""
    is_class = isinstance(dataset, type) and issubclass(dataset, BaseDataset)
    if not isinstance(kind, str) or not (is_class or isinstance(dataset, str)):
        raise TypeError(f"register takes a name and a BaseDataset class, not {kind!r} and {dataset!r}.")
    _targets()[kind] = dataset


def kinds() -> list[str]:
    """The names of the registered kinds."""
    return sorted(_targets())


def dataset_class(kind: str) -> type[BaseDataset]:
    """The class that is registered as `kind`."""
    one_of("kind", kind, kinds())
    target = _targets()[kind]
    cls = resolve_name(target) if isinstance(target, str) else target
    if not (isinstance(cls, type) and issubclass(cls, BaseDataset)):
        raise TypeError(f"The kind {kind!r} is registered as {target!r}, which is not a BaseDataset class.")
    return cls


def recognise(path: PathLike) -> str:
    """The kind that fits `path` best."""
    matching = matching_files(path)
    path = matching[0] if matching else files.existing(path)
    scores = {}
    fault_by_kind = {}
    for kind in kinds():
        try:
            scores[kind] = dataset_class(kind).recognise(path)
        except DataError as error:  # it might be of this kind, if only it could be read
            fault_by_kind[kind] = error
        except Exception as error:  # one broken plug-in must not hide the other kinds
            warnings.warn(f"The kind {kind!r} could not look at {path}: {error!r}", stacklevel=3)
    highest = max(scores.values(), default=0)
    best = [kind for kind, score in scores.items() if score and score == highest]
    if len(best) == 1:
        return best[0]

    if best:
        found = f"{path} could be {' or '.join(best)} data."
    elif fault_by_kind:
        found = f"{next(iter(fault_by_kind.values()))} That also keeps its kind from being recognised."
    else:
        if files.is_file(path):
            table_files.require_text(path)
        found = f"{path} is not recognised as a dataset."
    choices = [{"kind": kind} for kind in best or fault_by_kind]
    raise DataError(f"{found} Pass kind=, one of {', '.join(best or kinds())}.", choices)


def load_dataset(path: PathLike, kind: str | None = None, **options: Any) -> Any:
    """Open `path` as a dataset of `kind`, which is recognised when left out. `options` go to its class."""
    opener: Callable[..., BaseDataset] = dataset_class(kind or recognise(path))
    return opener(path, **options)


def load_transform(path: PathLike, framework: str = frameworks.DEFAULT) -> Any:
    """Validation's preprocessing from a file that `save_state` wrote, as a callable. It needs no dataset."""
    kind = saving.read(Path(path), with_split=False).kind
    return dataset_class(kind).saved_transform(path, framework)
