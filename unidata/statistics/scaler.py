"""Scaling values whose last axis holds features, and undoing that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unidata import frameworks
from unidata.support.types import Array


@dataclass(frozen=True, eq=False)
class Scaler:
    """`(values - offset) / spread` and back, for NumPy, torch and Paddle values, with device and gradient kept.

    `offset` and `spread` are `[features]` or `[columns, features]`. The size of the values' last axis
    tells which features they hold; `features=` states it instead, with -1 for one to leave as it is.
    """

    offset: Array
    spread: Array
    layouts: Sequence[Sequence[int]] = ()
    """The selections of features, beside all of them, that values may hold."""
    columns: int | None = None
    """The size of the axis before the features, if it is known."""
    _tensors: dict[Any, Any] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scaler, (self.offset, self.spread, self.layouts, self.columns)

    def transform(self, values: Any, features: Sequence[int] | None = None) -> Any:
        offset, spread = self._constants(values, features)
        return (values - offset) / spread

    def inverse_transform(self, values: Any, features: Sequence[int] | None = None) -> Any:
        offset, spread = self._constants(values, features)
        return values * spread + offset

    def _constants(self, values: Any, features: Sequence[int] | None) -> Any:
        shape = tuple(np.shape(values))
        chosen = tuple(self._features(shape) if features is None else features)
        squeezed = len(chosen) == 1 and shape[-1:] != (1,)
        bridge = frameworks.bridge_of(values)
        # Kept, since a copy to the GPU at each step would make the host wait for it.
        key = (chosen, squeezed, bridge.name, bridge.placement(values))
        if key not in self._tensors:
            padding = [(0, 0)] * (self.offset.ndim - 1) + [(0, 1)]
            pair = (np.pad(self.offset, padding), np.pad(self.spread, padding, constant_values=1))
            self._tensors[key] = [
                bridge.constant(a[..., chosen[0] if squeezed else list(chosen)], values) for a in pair
            ]
        return self._tensors[key]

    def _features(self, shape: tuple[int, ...]) -> Sequence[int]:
        known = dict.fromkeys(map(tuple, (range(self.offset.shape[-1]), *self.layouts)))
        fitting = [layout for layout in known if shape[-1:] == (len(layout),)]
        if len(shape) > 1 and shape[-1] == self.columns != shape[-2] and shape[-1] > 1:
            fitting = []
        if not fitting and (self.offset.ndim == 1 or shape[-1:] == self.offset.shape[:1]):
            fitting = [layout for layout in known if len(layout) == 1]  # a lone feature, its axis dropped
        if len(fitting) != 1:
            raise ValueError(
                f"Values of shape {list(shape)} could hold the features {[list(one) for one in fitting or known]}"
                " on their last axis. Say which with features=, or slice them to the targets."
            )
        return fitting[0]
