"""Many `[height, width, channels]` arrays inside one flat one, so that a kernel takes them in one call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from unidata.aliases import Array, Indices
from unidata.context import Context


@dataclass(frozen=True)
class Packed:
    values: Array
    starts: Indices
    shapes: Indices

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Array]:
        for start, (height, width, channels) in zip(self.starts.tolist(), self.shapes.tolist(), strict=True):
            yield self.values[start : start + height * width * channels].reshape(height, width, channels)

    @classmethod
    def rows(cls, stack: Array, rows: Indices) -> "Packed":
        """Rows of a contiguous `[count, height, width, channels]` array, not copied."""
        return cls(stack.reshape(-1), rows * stack[0].size, np.full((len(rows), 3), stack.shape[1:]))

    @classmethod
    def of(cls, arrays: "Arrays", context: Context) -> "Packed":
        if isinstance(arrays, Packed):
            return arrays
        shapes = np.array([array.shape for array in arrays])
        sizes = shapes.prod(axis=1)
        packed = cls(context.empty([int(sizes.sum())], arrays[0].dtype), np.cumsum(sizes) - sizes, shapes)
        for place, array in zip(packed, arrays, strict=True):
            if array.flags.c_contiguous:  # unlike NumPy this keeps the GIL, which costs more to pass on
                place.data.cast("B")[:] = array.data.cast("B")
            else:
                place[...] = array
        return packed


Arrays: TypeAlias = Packed | Sequence[Array]
