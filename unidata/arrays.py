"""`ArrayDataset`: rows of arrays that are already in memory, or memory-mapped."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from unidata import frameworks, state
from unidata.aliases import Array, Indices, PathLike
from unidata.batches import named_tuple
from unidata.cache import Cache
from unidata.context import Context
from unidata.dataset import BaseDataset, Options
from unidata.errors import listed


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
        *arrays: Any,
        groups: Any = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            names, arrays = tuple(arrays[0]), tuple(arrays[0].values())
        else:
            names = (
                ("x", "y")[: len(arrays)] if len(arrays) <= 2 else tuple(f"x{i}" for i in range(len(arrays)))
            )
        self.arrays = {name: frameworks.to_numpy(array) for name, array in zip(names, arrays, strict=True)}
        lengths = {array.shape[:1] for array in self.arrays.values()}
        if len(lengths) != 1 or lengths & {(), (0,)}:
            shapes = listed(array.shape for array in self.arrays.values())
            raise ValueError(
                f"ArrayDataset needs arrays with the same number of rows, not shapes [{shapes}]."
            )
        named_tuple("ArrayBatch", names)  # refuses unusable names now, not at the first batch
        self._names = names
        self._groups = None if groups is None else frameworks.to_numpy(groups)

    def __len__(self) -> int:
        return len(self.arrays[self._names[0]])

    def preprocess(self, batch_size: int = 32) -> Self:
        return self.configure(Options(batch_size))

    def read(self, indices: Indices, context: Context) -> Any:
        fields = [context.take(array, indices) for array in self.arrays.values()]
        return named_tuple("ArrayBatch", self._names)._make(fields)

    def split_classes(self) -> Array | None:
        return self.arrays[self._names[-1]] if len(self._names) > 1 else None

    def split_groups(self) -> Array | None:
        return self._groups

    def describe(self) -> dict[str, Any]:
        return {"arrays": {name: f"{a.dtype}{list(a.shape)}" for name, a in self.arrays.items()}}

    def identity(self) -> dict[str, Any]:
        return {**self.describe(), "values": {name: state.digest(a) for name, a in self.arrays.items()}}

    @classmethod
    def sample(cls, folder: Path) -> Self:
        features = np.random.default_rng(0).normal(size=(1000, 16)).astype(np.float32)
        return cls(features, (features[:, 0] > 0).astype(np.int64)).preprocess(batch_size=64)
