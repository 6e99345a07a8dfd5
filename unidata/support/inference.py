"""The one way to infer something about a source, and the record of what was inferred.

An inference weighs each reading over the whole source. If one fits, it is taken and recorded in `Inferences`.
If several fit, `ambiguity` makes the error that shows them.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from unidata.support.errors import DataError
from unidata.support.messages import arguments, shortened
from unidata.support.types import JsonObject

_MOST_EXAMPLES = 5


class Reading(NamedTuple):
    """One way to read something that is in doubt."""

    gives: str
    """What it would give, as words that follow "it is", such as "the number 1234"."""
    options: Mapping[str, object]
    """The options of the constructor that choose it."""


def ambiguity(subject: str, readings: Iterable[Reading]) -> DataError:
    """The error to raise when `subject`, such as "t.csv, line 2: '1.234'", has several readings."""
    readings = list(readings)
    sentences = [f"With {arguments(reading.options)} it is {reading.gives}." for reading in readings]
    message = f"{subject} can be read in more than one way. {' '.join(sentences)} Pass the one that is right."
    return DataError(message, [reading.options for reading in readings])


class Inferences:
    """What opening a source chose, and what it left out and why. `info` shows both."""

    def __init__(self, chosen: Mapping[str, object] | None = None) -> None:
        self.chosen: JsonObject = dict(chosen or {})
        self.left_out: dict[str, JsonObject] = {}

    def choose(self, what: str, value: object) -> None:
        """Record a choice, such as that the "separator" is ";". The value must suit JSON."""
        self.chosen[what] = value

    def leave_out(self, why: str, names: Collection[object], count: int | None = None) -> None:
        """Record folders, files, lines or columns that are not used, as "files that are no images".

        Only a few of the `names` are kept. Give their `count` if they are only examples already.
        """
        count = len(names) if count is None else count
        if not count:
            return
        earlier = self.left_out.get(why, {"count": 0, "examples": []})
        added = [shortened(str(name)) for name in islice(names, _MOST_EXAMPLES)]
        examples = list(dict.fromkeys([*earlier["examples"], *added]))
        self.left_out[why] = {"count": earlier["count"] + count, "examples": examples[:_MOST_EXAMPLES]}

    def take_back(self, why: str, names: Collection[str]) -> None:
        """Undo `leave_out` for something that turned out to be used."""
        entry = self.left_out.pop(why)
        self.leave_out(
            why, [name for name in entry["examples"] if name not in names], entry["count"] - len(names)
        )

    @classmethod
    def merged(cls, parts: Iterable["Inferences"]) -> "Inferences":
        """The record of a source that has several parts. Choices that differ between them are all shown."""
        whole = cls()
        values_of: dict[str, list[object]] = {}
        for part in parts:
            for what, value in part.chosen.items():
                if value not in values_of.setdefault(what, []):
                    values_of[what].append(value)
            for why, entry in part.left_out.items():
                whole.leave_out(why, entry["examples"], entry["count"])
        for what, values in values_of.items():
            shown = " + ".join(map(str, values[:_MOST_EXAMPLES]))
            whole.choose(what, values[0] if len(values) == 1 else shown)
        return whole

    def to_json(self) -> JsonObject:
        """The two entries of `info`, which a `Store` can keep too."""
        return {"inferred": dict(self.chosen), "left out": dict(self.left_out)}

    @classmethod
    def from_json(cls, kept: JsonObject) -> "Inferences":
        """The inverse of `to_json`."""
        inferences = cls(kept["inferred"])
        inferences.left_out = dict(kept["left out"])
        return inferences
