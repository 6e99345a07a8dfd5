"""What `check()` reports."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from unidata.errors import listed, printable

if TYPE_CHECKING:
    from unidata.dataset import BaseDataset

SEVERITIES = ("error", "warning", "note")


@dataclass(frozen=True)
class Finding:
    """An error would make results wrong or stop a run; a warning deserves a look; a note is a fact to know."""

    severity: Literal["error", "warning", "note"]
    code: str
    message: str
    items: Sequence[Any] = ()
    remedy: str = ""

    def __str__(self) -> str:
        lines = [f"{self.severity}: {self.message}", *[f"  {listed(self.items, 3)}"] * bool(len(self.items))]
        return "\n".join(map(printable, lines + [f"  {self.remedy}"] * bool(self.remedy)))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Report(list[Finding]):
    """The findings, gravest first."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self if finding.severity == "error"]

    def __repr__(self) -> str:
        warnings = sum(finding.severity == "warning" for finding in self)
        return "\n".join([*map(str, self), f"errors: {len(self.errors)}, warnings: {warnings}"])


def report(data: "BaseDataset") -> Report:
    findings = [*split_overlaps(data), *data.findings()]
    return Report(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def split_overlaps(data: "BaseDataset") -> Iterator[Finding]:
    groups = data.split_groups()
    for one, other in combinations(data.split_sizes, 2):
        first, second = data.required_indices(one), data.required_indices(other)
        shared = np.isin(first, second) | data.overlapping(first, second)
        if groups is not None:
            shared |= np.isin(groups[first], groups[second])
        if shared.any():
            message = f"{shared.sum()} samples of {one} share a group or data with {other}."
            yield Finding(
                "error", "split overlap", message, first[shared].tolist(), "Split again with shuffle_split()."
            )


def split_names(data: "BaseDataset") -> list[str | None]:
    """Each sample's split."""
    names = np.full(len(data), None, object)
    for name in data.split_sizes:
        names[data.required_indices(name)] = name
    return list(names)
