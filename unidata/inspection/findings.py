"""What `check()` reports, and the findings that every kind has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Literal, Protocol

import numpy as np

from unidata.splits.splitter import Splitter
from unidata.support.arguments import one_of
from unidata.support.messages import listed, printable
from unidata.support.progress import tracked
from unidata.support.types import Indices, JsonObject

SEVERITIES = ("error", "warning", "note")


@dataclass(frozen=True)
class Finding:
    """An error would make results wrong or stop a run; a warning deserves a look; a note is a fact to know."""

    severity: Literal["error", "warning", "note"]
    code: str
    message: str
    items: Sequence[object] = ()
    remedy: str = ""

    def __post_init__(self) -> None:
        one_of("severity", self.severity, SEVERITIES)

    def __str__(self) -> str:
        lines = [f"{self.severity}: {self.message}"]
        if len(self.items):
            lines.append(f"  {listed(self.items, 3)}")
        if self.remedy:
            lines.append(f"  {self.remedy}")
        return "\n".join(map(printable, lines))

    def to_json(self) -> JsonObject:
        return asdict(self)


class Report(list[Finding]):
    """The findings, gravest first."""

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> "Report":
        return cls(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self if finding.severity == "error"]

    def __repr__(self) -> str:
        warnings = [finding for finding in self if finding.severity == "warning"]
        return "\n".join([*map(str, self), f"errors: {len(self.errors)}, warnings: {len(warnings)}"])


def unreadable(loader: Iterable[object]) -> Iterator[Finding]:
    """The first error in reading every batch, if there is one."""
    try:
        for _ in tracked(loader, "Reading"):
            pass
    except Exception as error:
        yield Finding("error", "unreadable", str(error), getattr(error, "__notes__", ()), "Mend that sample.")


def split_overlaps(splitter: Splitter) -> Iterator[Finding]:
    """Pairs of splits that share a sample, a group or data."""
    split = splitter.present
    for earlier, later in combinations(split.parts, 2):
        first, second = split.parts[earlier], split.parts[later]
        is_shared = np.isin(first, second) | splitter.overlapping(first, second)
        for grouping in (*splitter.own_groups, *split.added_groups):
            is_shared |= np.isin(grouping.codes[first], grouping.codes[second])
        if is_shared.any():
            samples = first[is_shared].tolist()
            message = f"{len(samples)} samples of {earlier} share a group or data with {later}."
            yield Finding("error", "split overlap", message, samples, "Split again with shuffle_split().")


class _SplitData(Protocol):
    @property
    def split_sizes(self) -> Mapping[str, int]: ...
    def __len__(self) -> int: ...
    def required_indices(self, split: str) -> Indices: ...


def split_of_each_sample(data: _SplitData) -> list[str | None]:
    """The name of each sample's split, or None where it is in none."""
    names = np.full(len(data), None, object)
    for name in data.split_sizes:
        names[data.required_indices(name)] = name
    return list(names)
