"""Scaling values whose last axis holds features, and undoing that."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from unidata import frameworks
from unidata.support.types import Array, Tensor


class _Constants(NamedTuple):
    offset: Tensor
    scale: Tensor


@dataclass(frozen=True, eq=False)
class Scaler:
    """Computes `(values - offset) / scale` and undoes it, for the tensors of any framework.

    The result keeps the values' device and gradient. Values may hold every feature or one of the
    `selections`, and their shape tells which:

    1. If the last axis is as long as the columns are many, and the axis before it is not, then it runs over
       the columns. The values hold a single feature, whose axis was dropped.
    2. Otherwise they hold a selection with as many features as the last axis is long.
    3. If there is none, they hold a single feature, whose axis was dropped.

    Unless that leaves exactly one selection, the caller must state the features with `features=`.

    Attributes:
        offset, scale: `[features]`, or `[columns, features]` to scale each column by itself. Such a
            column-wise scaler takes only values that hold every column.
        selections: what values may hold, beside every feature.
        columns: the length of the axis before the features, such as the number of sensors, if it is known.
        target_columns: those that a prediction holds, if it holds only some. Values may then hold just these.
    """

    class Selection(NamedTuple):
        """Features that values may hold on their last axis."""

        name: str
        """What messages call it, such as "the targets"."""
        features: tuple[int, ...]
        """For each place on the axis, the position of its feature, or `Scaler.UNSCALED`."""

    UNSCALED: ClassVar[int] = -1
    """Stands for a feature that is left as it is, such as the time of day."""

    offset: Array
    scale: Array
    selections: Sequence[Selection] = ()
    columns: int | None = None
    target_columns: tuple[int, ...] = ()
    _kept_constants: dict[Hashable, _Constants] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles leave out the kept constants, which belong to a framework and a device."""
        return type(self), (self.offset, self.scale, self.selections, self.columns, self.target_columns)

    @property
    def mean(self) -> Array | float:
        """The `offset`, under the name that forecasting code uses. It is train's mean if "std" was fitted."""
        return self.offset

    @property
    def std(self) -> Array | float:
        """The `scale`, so that `scaled * std + mean` gives the raw values whichever method was fitted."""
        return self.scale

    def transform(self, values: Tensor, features: Sequence[int] | None = None) -> Tensor:
        """Scale raw values.

        Args:
            features: the position of each feature on the last axis, with -1 for one to leave as it is.
                By default the shape tells.

        Raises:
            ValueError: if the shape does not tell the features, or does not suit them.
        """
        constants = self._constants_for(values, features)
        return (values - constants.offset) / constants.scale

    def inverse_transform(self, values: Tensor, features: Sequence[int] | None = None) -> Tensor:
        """Turn scaled values, such as a model's predictions, into raw ones. `features` is as in `transform`."""
        constants = self._constants_for(values, features)
        return values * constants.scale + constants.offset

    def for_series(self, series: Tensor) -> "Scaler":
        """The scaler of a batch whose samples are each of one column, given those columns' positions.

        It takes `[batch, steps, 1, features]`.
        """
        if self.offset.ndim == 1:
            return self
        rows = frameworks.to_numpy(series)
        return Scaler(self.offset[rows, None, None], self.scale[rows, None, None], self.selections, columns=1)

    def _constants_for(self, values: Tensor, stated: Sequence[int] | None) -> _Constants:
        shape = tuple(np.shape(values))
        features = self._features_of(shape) if stated is None else self._checked(stated, shape)
        has_feature_axis = shape[-1:] == (len(features),)
        columns = self._columns_of(shape, has_feature_axis)
        bridge = frameworks.bridge_of(values)
        # They are kept, since a copy to the GPU at each step would make the host wait for it.
        key = (columns, features, has_feature_axis, bridge.name, bridge.placement(values))
        if key not in self._kept_constants:
            offset = _of_features(self.offset, features, neutral=0)
            scale = _of_features(self.scale, features, neutral=1)
            if columns:
                offset, scale = offset.take(columns, 0), scale.take(columns, 0)
            if not has_feature_axis:
                offset, scale = offset[..., 0], scale[..., 0]
            constants = _Constants(bridge.constant(offset, values), bridge.constant(scale, values))
            self._kept_constants[key] = constants
        return self._kept_constants[key]

    def _features_of(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The features that values of this shape hold, by the three steps in the class's docstring."""
        known = self._distinct_selections()
        candidates = []
        if not self._ends_with_columns(shape):
            candidates = [one for one in known if shape[-1:] == (len(one.features),)]
        if not candidates:
            candidates = [one for one in known if len(one.features) == 1]
        if len(candidates) != 1:
            choices = " or ".join(f"{one.name} {list(one.features)}" for one in candidates or known)
            raise ValueError(
                f"The shape {list(shape)} does not tell which features the values hold: {choices}. "
                "Say which with features=, or slice them to the targets."
            )
        return candidates[0].features

    def _distinct_selections(self) -> list[Selection]:
        every_feature = Scaler.Selection("every feature", tuple(range(self.offset.shape[-1])))
        by_features = {every_feature.features: every_feature}
        for selection in self.selections:
            by_features.setdefault(selection.features, selection)
        return list(by_features.values())

    def _ends_with_columns(self, shape: tuple[int, ...]) -> bool:
        if len(shape) < 2 or self.columns == 1:  # a last axis of length 1 is that of a single feature
            return False
        return shape[-1] == self.columns and shape[-2] != self.columns

    def _checked(self, stated: Sequence[int], shape: tuple[int, ...]) -> tuple[int, ...]:
        features = tuple(stated)
        count = self.offset.shape[-1]
        if not features or not all(Scaler.UNSCALED <= feature < count for feature in features):
            raise ValueError(
                f"features={list(features)} is not valid: give positions from 0 to {count - 1}, "
                "or -1 for a feature to leave as it is."
            )
        if len(features) > 1 and shape[-1:] != (len(features),):
            raise ValueError(
                f"features= has {len(features)} entries, but the values have the shape {list(shape)}. "
                "Give one for each place on their last axis."
            )
        return features

    def _columns_of(self, shape: tuple[int, ...], has_feature_axis: bool) -> tuple[int, ...]:
        """Empty for all. Others are refused, as one column would be broadcast over the statistics of all."""
        if self.offset.ndim > 2:  # from `for_series`
            if len(shape) != self.offset.ndim or shape[0] != len(self.offset) or not has_feature_axis:
                raise ValueError(
                    f"This scaler takes [{len(self.offset)}, steps, 1, features], but the values have the shape "
                    f"{list(shape)}. Reshape them."
                )
            return ()
        if self.columns == 1 and self.offset.ndim == 2 and len(self.offset) > 1:
            raise ValueError("Each series has its own statistics. Use scaler.for_series(batch.series).")
        if self.offset.ndim == 1 or len(self.offset) == 1:  # every column has the same statistics
            return ()
        shape_without_features = shape[:-1] if has_feature_axis else shape
        if shape_without_features[-1:] == (len(self.target_columns),):
            return self.target_columns
        if shape_without_features[-1:] != (len(self.offset),):
            raise ValueError(
                f"The scaler is column-wise, so it needs all {len(self.offset)} columns (sensors) on the axis "
                f"before the features, but the values have the shape {list(shape)}. Scale them before "
                "slicing, or use mean[column] and std[column] for one column."
            )
        return ()


def _of_features(constants: Array, features: tuple[int, ...], neutral: float) -> Array:
    """The constants of `features` on the last axis, with `neutral` for those that are left as they are."""
    positions = np.array(features)
    return np.where(positions == Scaler.UNSCALED, neutral, constants[..., positions])
