"""Type aliases."""

import os
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
"""A NumPy array of any dtype."""

Indices: TypeAlias = NDArray[np.int64]
"""Positions of samples or rows."""

Selection: TypeAlias = ArrayLike | range
"""Samples as users name them: their indices, or a boolean mask over all of them."""

PathLike: TypeAlias = str | os.PathLike[str]

JsonObject: TypeAlias = dict[str, Any]
"""Named values that `to_json` can write."""

Tensor: TypeAlias = Any
"""A NumPy array, or a tensor of whichever framework the user chooses at run time."""

MaybeNone: TypeAlias = Any
"""As in typeshed: `X | MaybeNone` is checked as an `X`, and callers need not rule out None first."""

if TYPE_CHECKING:  # the standard TypeVar takes a default only from Python 3.13 on
    import typing_extensions

    Batch = typing_extensions.TypeVar("Batch", covariant=True, default=Any)
else:
    Batch = TypeVar("Batch", covariant=True)
