"""Leaving the last multiplication to a device, so that pixels travel as bytes, a quarter of their size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from unidata.support.types import Tensor

Read = TypeVar("Read", bound=Callable[..., object])

_MARK = "may_return_unscaled"


@dataclass
class Unscaled:
    """A field that stands for float32 `pixels * scale + bias`."""

    pixels: Tensor
    scale: Tensor
    bias: Tensor


def may_return_unscaled(read: Read) -> Read:
    """Mark a `read` method that returns `Unscaled` fields where `context.unscaled` is set.

    Only a marked method is asked to. So a subclass that overrides it, and calls it, gets ordinary arrays.
    """
    setattr(read, _MARK, True)
    return read


def is_marked(read: Callable[..., object]) -> bool:
    return hasattr(read, _MARK)
