"""What saved state remembers of a series, and whether new data suits it."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from unidata.plugin import DataError, JsonObject, listed
from unidata_traffic.opening.missing import MissingValue

type Axis = list[str] | int
"""The names along an axis, or its length where it has none."""

_STEP_TOLERANCE = 0.05  # clocks jitter, and the usual month of a series has 30 or 31 days
_MOST_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Schema:
    """What the statistics, and a model that was trained with them, rely on."""

    sensors: Axis
    features: Axis
    missing_value: MissingValue
    step_seconds: float | None

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        """Read what `to_json` wrote, or raise ValueError."""
        try:
            schema = cls(**saved)
        except TypeError:
            raise _damaged() from None
        has_axes = _is_axis(schema.sensors) and _is_axis(schema.features)
        markers = (
            schema.missing_value.values()
            if isinstance(schema.missing_value, dict)
            else [schema.missing_value]
        )
        numbers = (*markers, schema.step_seconds)
        if not has_axes or not all(isinstance(number, int | float | None) for number in numbers):
            raise _damaged()
        return schema

    @classmethod
    def from_version_1(cls, identity: JsonObject) -> "Schema":
        """Recover the counts and the missing value. Version 1 kept no names and no step."""
        try:
            _, sensor_count, feature_count = identity["shape"]
            missing_value = None if identity["missing_value"] is None else float(identity["missing_value"])
        except (KeyError, TypeError, ValueError):
            raise _damaged() from None
        return cls(sensor_count, feature_count, missing_value, step_seconds=None)

    def to_json(self) -> JsonObject:
        """The schema as JSON values."""
        return asdict(self)

    def require_match(self, new: "Schema") -> None:
        """Raise ValueError unless `new` data can be read with this saved schema, in some order."""
        _require_same_axis("sensors", self.sensors, new.sensors, option="sensors=")
        _require_same_axis("features", self.features, new.features, option="value_columns=")
        _require_same_step(self.step_seconds, new.step_seconds)

    def completed_by(self, saved: "Schema") -> "Schema":
        """Add the names and the step that only `saved` knows, so that saving again does not lose them."""
        return replace(
            self,
            sensors=self.sensors if isinstance(self.sensors, list) else saved.sensors,
            features=self.features if isinstance(self.features, list) else saved.features,
            step_seconds=self.step_seconds or saved.step_seconds,
        )


def _damaged() -> ValueError:
    return ValueError("The saved state's schema of the series is damaged. Save the state again.")


def _is_axis(axis: object) -> bool:
    if isinstance(axis, list):
        return all(isinstance(name, str) for name in axis)
    return isinstance(axis, int)


def _length(axis: Axis) -> int:
    return len(axis) if isinstance(axis, list) else axis


def _require_same_axis(what: str, saved: Axis, new: Axis, option: str) -> None:
    if isinstance(saved, list) and isinstance(new, list):
        _require_same_names(what, saved, new, option)
    elif _length(saved) != _length(new):
        names = f" ({listed(saved, _MOST_NAMES_SHOWN)})" if isinstance(saved, list) else ""
        raise DataError(
            f"The saved state has {_length(saved)} {what}{names}, but this data has {_length(new)}. "
            f"Open data with the same {what}; {option} chooses among those of a source."
        )


def _require_same_names(what: str, saved: list[str], new: list[str], option: str) -> None:
    if saved == new:
        return
    absent = Counter(saved) - Counter(new)
    additional = Counter(new) - Counter(saved)
    problems = []
    if absent:
        problems.append(f"lacks the saved {what} {listed(absent, _MOST_NAMES_SHOWN)}")
    if additional:
        problems.append(f"has the additional {what} {listed(additional, _MOST_NAMES_SHOWN)}")
    if problems:
        raise DataError(
            f"This data {' and '.join(problems)}. Open a source that has all the saved {what}, "
            f"and choose just those with {option}."
        )
    repeated = [name for name, count in Counter(new).items() if count > 1]
    if repeated:
        raise DataError(
            f"This data's {what} are not in the saved order, and {listed(repeated)} each name several of them. "
            "Give each a name of its own."
        )


def _require_same_step(saved: float | None, new: float | None) -> None:
    if saved is None or new is None or math.isclose(saved, new, rel_tol=_STEP_TOLERANCE):
        return
    if new < saved:
        remedy = f"Open it with resample='{saved:.10g}s'."
    else:
        remedy = "Open data with the saved step, or train with resample= at this one."
    raise DataError(
        f"The saved state has steps of {saved:.10g} s, but this data's are {new:.10g} s. {remedy}"
    )
