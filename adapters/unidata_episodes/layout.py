"""The layout of a stored row, and the way from stored rows to a batch's arrays."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from unidata.plugin import Array


class Slot(NamedTuple):
    """A column's place in its group's array."""

    name: str
    kind: str
    start: int
    stop: int
    low: float
    high: float


def record_type(facts: Mapping[str, Any]) -> np.dtype[np.void]:
    """All of a row side by side, so that fetching it is one cache miss rather than one for each group."""
    fields = [(f"group{n}", group["stored"], (group["width"],)) for n, group in enumerate(facts["groups"])]
    return np.dtype([*fields, ("label", facts["label dtypes"][0], ())], align=True)


def slots(facts: Mapping[str, Any]) -> Iterator[tuple[int, Slot]]:
    """Each column, with the number of its group."""
    for number, group in enumerate(facts["groups"]):
        for column in group["columns"]:
            yield number, Slot(*column)


class Decoder:
    """The store numbers the words of the whole table; a batch has the ids of the fitted vocabularies."""

    def __init__(self, facts: Mapping[str, Any], vocabularies: Mapping[str, list[str]]) -> None:
        self.record = record_type(facts)
        self.dtypes = [group["delivered"] for group in facts["groups"]] + [facts["label dtypes"][1]]
        self.lookups = []
        for number, slot in slots(facts):
            if slot.kind == "text":
                if slot.name not in vocabularies:
                    raise ValueError(
                        f"The loaded state has no vocabulary for {slot.name!r}. Use the same features."
                    )
                ids = {word: place for place, word in enumerate(vocabularies[slot.name], 1)}
                lookup = np.array([0] + [ids.get(word, 0) for word in facts["words"][slot.name]])
                self.lookups.append((number, slice(slot.start, slot.stop), lookup))

    def __call__(self, rows: Array) -> list[Array]:
        """An array for each group, and the labels, from uint8 `[count, record size]`."""
        records = rows.view(self.record)[:, 0]
        arrays = [
            records[name].astype(dtype)
            for name, dtype in zip(self.record.names or (), self.dtypes, strict=True)
        ]
        for number, span, lookup in self.lookups:
            arrays[number][:, span] = lookup[arrays[number][:, span].astype(np.intp)]
        return arrays
