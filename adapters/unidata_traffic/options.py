"""The options of `TrafficDataset.preprocess`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from unidata.plugin import Options, one_of, whole_number

Normalizer: TypeAlias = Literal["std", "max01", "max11", "cmax"] | None
Targets: TypeAlias = int | str | Sequence[int | str] | None


@dataclass(frozen=True, kw_only=True)
class TrafficOptions(Options):
    """The arguments of `TrafficDataset.preprocess`, which explains them."""

    normalizer: Normalizer
    column_wise: bool
    input_dim: int | None
    time_features: bool
    future_time_features: bool
    mask: bool
    targets: tuple[int, ...]
    """The positions of the features of `y`."""

    statistics_depend_on = ("normalizer", "column_wise", "input_dim")

    def __post_init__(self) -> None:
        super().__post_init__()
        if str(self.normalizer).lower() == "none":
            self.set_field("normalizer", None)
        one_of("normalizer", self.normalizer, ("std", "max01", "max11", "cmax", None))
        if self.input_dim is not None:
            self.set_field("input_dim", whole_number("input_dim", self.input_dim))

    @property
    def method(self) -> str | None:
        """The normalizer as `Summary.scaling` knows it."""
        return "max01" if self.normalizer == "cmax" else self.normalizer

    @property
    def needs_extremes(self) -> bool:
        """Whether the normalizer goes by the minimum and the maximum, which take two more passes to find."""
        return self.method in ("max01", "max11")

    @property
    def by_sensor(self) -> bool:
        """Whether each sensor has statistics of its own."""
        return self.column_wise or self.normalizer == "cmax"


def target_positions(targets: Targets, feature_count: int, names: list[str] | None) -> tuple[int, ...]:
    """The positions of the features that `targets` gives by position or by name. None stands for all."""
    if targets is None:
        return tuple(range(feature_count))
    names = names or []
    chosen = np.array(targets, object).reshape(-1).tolist()
    if not chosen:
        raise ValueError(f"targets={targets!r} is not valid: give at least one feature, or None for all.")
    for target in chosen:
        one_of("targets", target, [*range(feature_count), *names])
    return tuple(names.index(target) if target in names else int(target) for target in chosen)
