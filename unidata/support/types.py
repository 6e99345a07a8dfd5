"""Type aliases."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
"""A NumPy array of any dtype."""

type Indices = NDArray[np.int64]
"""Positions of samples or rows."""

type Selection = ArrayLike | range
"""Samples as users name them: their indices, or a boolean mask over all of them."""

type PathLike = str | os.PathLike[str]

type JsonObject = dict[str, Any]
"""Named values that `to_json` can write."""

type Tensor = Any
"""A NumPy array, or a tensor of whichever framework the user chooses at run time."""

type MaybeNone = Any
"""As in typeshed: `X | MaybeNone` is checked as an `X`, and callers need not rule out None first."""
