"""Leaving the last step to a device, so that less travels: pixels as bytes, and windows as indices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unidata.support.types import Array, Tensor

_MARK = "may_return_unscaled"


@dataclass
class Unscaled:
    """A field that stands for float32 `pixels * scale + bias`."""

    pixels: Tensor
    scale: Tensor
    bias: Tensor


@dataclass
class Uncut:
    """A field that stands for `whole[rows]`. A device gets `whole` once, so that must never change."""

    whole: Array
    rows: Tensor

    def cut(self) -> Array:
        """The field, made on the CPU after all."""
        return np.asarray(self.whole.take(self.rows, 0))

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process would otherwise send `whole` with every batch."""
        return np.asarray, (self.cut(),)


def may_return_unscaled[Read: Callable[..., object]](read: Read) -> Read:
    """Mark a `read` method that returns `Unscaled` or `Uncut` fields where `context.unscaled` is set.

    Only a marked method is asked to. So a subclass that overrides it, and calls it, gets ordinary arrays.
    """
    setattr(read, _MARK, True)
    return read


def is_marked(read: Callable[..., object]) -> bool:
    return hasattr(read, _MARK)
