"""What a `TrafficDataset` adds to saved state, and how state of earlier versions is read."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from unidata.plugin import DataError, JsonObject, differences
from unidata_traffic.opening.schema import Schema
from unidata_traffic.opening.series import Series

WINDOW_OPTIONS = ("lag", "horizon", "single", "history")
"""Those that decide the shape of a batch."""


class ExtraState(NamedTuple):
    """What a model that was trained on a dataset relies on, beside the statistics."""

    schema: Schema
    window: JsonObject | None
    """The values of `WINDOW_OPTIONS`, if they are known."""
    covariates: dict[str, list[str]]
    independent: bool

    @classmethod
    def from_json(cls, saved: Mapping[str, object]) -> "ExtraState":
        """Read what `to_json` wrote. Earlier versions wrote only some of it."""
        of_schema: JsonObject = dict(saved)
        window = of_schema.pop("window", None)
        covariates = of_schema.pop("covariates", {})
        independent = of_schema.pop("independent", False)
        return cls(Schema.from_json(of_schema), window, covariates, independent)

    @classmethod
    def from_version_1(cls, identity: JsonObject) -> "ExtraState":
        """Recover it from the identity, as version 1 saved nothing else."""
        window = {name: identity.get(name) for name in WINDOW_OPTIONS}
        return cls(Schema.from_version_1(identity), window, covariates={}, independent=False)

    def to_json(self) -> JsonObject:
        """The fields as JSON values."""
        return {
            **self.schema.to_json(),
            "window": self.window,
            "covariates": self.covariates,
            "independent": self.independent,
        }

    def compare(self, window: JsonObject, independent: bool) -> None:
        """Refuse data that was opened in the other way, and warn the caller of `load_state` of other windows."""
        if self.independent != independent:
            raise DataError(
                f"The state was saved with independent={not independent}. Open the data in that way."
            )
        # The user chose these, perhaps to try another horizon. But the defaults are easily left by mistake.
        if isinstance(self.window, dict) and (changes := differences(self.window, window)):
            warnings.warn(
                f"The windows differ from those of the saved state: {changes}. If a model relies on them, "
                "open this data with the saved values.",
                stacklevel=4,
            )


def with_weekends_as_gaps(series: Series) -> Series:
    """A series of business days as earlier versions saw it."""
    clock = series.clock
    daily = clock.pace._replace(skips_weekends=False)
    return replace(series, clock=replace(clock, stated_pace=daily))
