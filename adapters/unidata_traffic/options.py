"""The options of `TrafficDataset.preprocess`."""

from dataclasses import dataclass

from unidata.plugin import Options, one_of, whole_number


@dataclass(frozen=True, kw_only=True)
class TrafficOptions(Options):
    normalizer: str | None
    column_wise: bool
    input_dim: int | None
    time_features: bool
    future_time_features: bool
    mask: bool
    targets: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if str(self.normalizer).lower() == "none":
            self.set_field("normalizer", None)
        one_of("normalizer", self.normalizer, ("std", "max01", "max11", "cmax", None))
        if self.input_dim is not None:
            self.set_field("input_dim", whole_number("input_dim", self.input_dim))

    @property
    def method(self) -> str | None:
        return "max01" if self.normalizer == "cmax" else self.normalizer

    @property
    def by_sensor(self) -> bool:
        return self.column_wise or self.normalizer == "cmax"
