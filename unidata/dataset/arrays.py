"""`ArrayDataset`: rows of arrays that are already in memory, or memory-mapped."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from unidata import frameworks
from unidata.cache.folder import Cache
from unidata.dataset.base import BaseDataset
from unidata.dataset.classes import Classes
from unidata.dataset.options import Options
from unidata.loading.batches import named_tuple
from unidata.loading.context import Context
from unidata.loading.rows import Rows
from unidata.support.digests import digest
from unidata.support.errors import DataError
from unidata.support.messages import listed
from unidata.support.types import Array, Indices, JsonObject, PathLike, Tensor

_BYTES_PER_READ = 1 << 19
_MOST_ROWS_PER_READ = 1 << 12


class ArrayDataset(BaseDataset):
    """A batch holds the same rows of each array, with their dtypes. The arrays are not copied.

    Args:
        arrays: arrays or tensors of one length, or one dict of them, whose keys then name the fields.
            Unnamed, one or two arrays are `x` and `y`; more are `x0`, `x1` and so on.
        groups: a value for each row; rows with the same one stay in one split.
    """

    kind = "arrays"

    def __init__(
        self,
        *arrays: Tensor | Mapping[str, Tensor],
        groups: ArrayLike | None = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        named = {name: frameworks.to_numpy(array) for name, array in _by_name(arrays).items()}
        lengths = {len(array) if array.ndim else 0 for array in named.values()}
        if len(lengths) != 1 or 0 in lengths:
            shapes = listed(array.shape for array in named.values())
            raise ValueError(
                f"ArrayDataset needs arrays with the same number of rows, not shapes [{shapes}]."
            )
        named_tuple("ArrayBatch", tuple(named))  # refuses unusable names now, not at the first batch
        self._fields = {name: Rows.of(array) for name, array in named.items()}
        self._groups = None if groups is None else frameworks.to_numpy(groups)

    def __len__(self) -> int:
        return len(next(iter(self._fields.values())))

    def preprocess(self, batch_size: int = 32) -> Self:
        """Set the number of rows in a batch."""
        return self.configure(Options(batch_size))

    @property
    def samples_per_read(self) -> int:
        """Small rows cost more in calls than in bytes."""
        row_bytes = sum(rows.dtype.itemsize * math.prod(rows.shape[1:]) for rows in self._fields.values())
        return min(_BYTES_PER_READ // max(row_bytes, 1), _MOST_ROWS_PER_READ)

    def read(self, indices: Indices, context: Context) -> NamedTuple:
        fields = [rows.read(indices, context) for rows in self._fields.values()]
        return named_tuple("ArrayBatch", tuple(self._fields))._make(fields)

    def split_classes(self) -> Array | None:
        *inputs, last = self._fields.values()
        return last.whole() if inputs else None

    def sample_classes(self) -> Classes | None:
        return Classes.of(self.split_classes(), field=list(self._fields)[-1])

    def split_groups(self) -> Array | None:
        return self._groups

    def keep_samples(self, indices: Indices) -> None:
        self._fields = {name: rows.selected(indices) for name, rows in self._fields.items()}
        self._groups = None if self._groups is None else self._groups[indices]

    def append_samples(self, others: Sequence[Self]) -> None:
        own = self.extra_state()["arrays"]
        for other in others:
            theirs = other.extra_state()["arrays"]
            if theirs != own:
                raise ValueError(f"The datasets hold different arrays: {own} and {theirs}. Make them alike.")
        self._fields = {
            name: Rows.concatenated([rows, *(other._fields[name] for other in others)])
            for name, rows in self._fields.items()
        }
        self._groups = None

    def describe(self) -> JsonObject:
        return {"arrays": {name: f"{rows.dtype}{list(rows.shape)}" for name, rows in self._fields.items()}}

    def identity(self) -> JsonObject:
        return {
            **self.describe(),
            "values": {name: digest(*rows.arrays) for name, rows in self._fields.items()},
        }

    def extra_state(self) -> JsonObject:
        return {
            "arrays": {name: _row_type(rows.dtype, rows.shape[1:]) for name, rows in self._fields.items()}
        }

    def schema_from_version_1(
        self, extra_state: JsonObject, identity: JsonObject, fitted: JsonObject
    ) -> JsonObject:
        arrays = {}
        for name, description in identity["arrays"].items():
            dtype, _, sizes = description.rpartition("[")
            shape = [int(size) for size in re.findall(r"\d+", sizes)]
            arrays[name] = _row_type(np.dtype(object if dtype.startswith("String") else dtype), shape[1:])
        return {"arrays": arrays}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        """New data may lack arrays, as it lacks labels when it is to be predicted."""
        saved, own = extra_state["arrays"], self.extra_state()["arrays"]
        if list(own) == ["x", "y"][: len(own)] and "x0" in saved:  # fewer unnamed arrays have other names
            saved = dict(zip(own, saved.values(), strict=False))
        for name, row_type in own.items():
            if name not in saved:
                raise DataError(
                    f"The saved state has no array {name!r}, only {listed(saved, 20)}. Use its names."
                )
            if row_type != saved[name]:
                raise DataError(
                    f"A row of {name!r} was saved as {saved[name]}, and is {row_type} here. Convert it."
                )
        self._fields = {name: self._fields[name] for name in saved if name in own}

    @classmethod
    def sample(cls, folder: Path) -> Self:
        features = np.random.default_rng(0).normal(size=(1000, 16)).astype(np.float32)
        return cls(features, (features[:, 0] > 0).astype(np.int64)).preprocess(batch_size=64)


def _by_name(arrays: Sequence[Tensor]) -> Mapping[str, Tensor]:
    if len(arrays) == 1 and isinstance(arrays[0], Mapping):
        return arrays[0]
    if len(arrays) <= 2:
        return dict(zip(("x", "y"), arrays, strict=False))
    return {f"x{number}": array for number, array in enumerate(arrays)}


def _row_type(dtype: np.dtype[np.generic], shape: Sequence[int]) -> str:
    """Such as "float32[3, 8]". Text of any width and objects are one type."""
    name = "object" if dtype.kind in "UTO" else "bytes" if dtype.kind == "S" else dtype.name
    return f"{name}{list(shape)}"
