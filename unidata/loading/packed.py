"""Many `[height, width, channels]` arrays inside one flat one, so that a kernel takes them in one call."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from unidata.loading.context import Context
from unidata.support.types import Array, Indices

_WORTH_RELEASING_THE_GIL = 1 << 16  # bytes; a shorter copy takes less time than passing the GIL on


@dataclass(frozen=True)
class Packed:
    """The array `n` begins at `values[starts[n]]`, and has the shape `shapes[n]`."""

    values: Array
    starts: Indices
    shapes: Indices

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> Array:
        start, shape = self.starts[index], self.shapes[index]
        return self.values[start : start + shape.prod()].reshape(shape)

    def __iter__(self) -> Iterator[Array]:
        for start, (height, width, channels) in zip(self.starts.tolist(), self.shapes.tolist(), strict=True):
            yield self.values[start : start + height * width * channels].reshape(height, width, channels)

    @classmethod
    def rows(cls, stack: Array, rows: Indices) -> "Packed":
        """Rows of a contiguous `[count, height, width, channels]` array, not copied."""
        return cls(stack.reshape(-1), rows * stack[0].size, np.full((len(rows), 3), stack.shape[1:]))

    @classmethod
    def of(cls, arrays: "Arrays", context: Context) -> "Packed":
        """`arrays` as they are if they are packed, and otherwise copied into recycled memory."""
        if isinstance(arrays, Packed):
            return arrays
        shapes = np.array([array.shape for array in arrays])
        sizes = shapes.prod(axis=1)
        values = context.empty([int(sizes.sum())], arrays[0].dtype)
        packed = cls(values, np.cumsum(sizes) - sizes, shapes)
        for place, array in zip(packed, arrays, strict=True):
            _copy(array, place)
        return packed

    @classmethod
    def stacked(cls, arrays: Iterable[Array], count: int, context: Context) -> "Arrays":
        """`count` arrays, each copied as soon as it is made. If they differ in shape or dtype, they are a list."""
        rest = iter(arrays)
        first = next(rest)
        stack = context.empty((count, *first.shape), first.dtype)
        for row, array in enumerate(chain([first], rest)):
            if array.shape != first.shape or array.dtype != first.dtype:
                return [*stack[:row], array, *rest]
            _copy(array, stack[row])
        return cls.rows(stack, np.arange(count))


def _copy(array: Array, place: Array) -> None:
    if array.nbytes < _WORTH_RELEASING_THE_GIL and array.flags.c_contiguous:
        place.data.cast("B")[:] = array.data.cast("B")  # unlike NumPy this keeps it
    else:
        place[...] = array


type Arrays = Packed | Sequence[Array]
