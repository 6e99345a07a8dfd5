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
    indices: Sequence[int] | Sequence[Sequence[int]] = ()
    """The sample of each item, if the items are samples. Where they are sets of copies, each has a list."""
    unsound: Sequence[int] = ()
    """The samples without which this finding would go away, if there are such."""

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
        """Its fields by name."""
        return asdict(self)

    @property
    def copies(self) -> list[Sequence[int]]:
        """Its sets of samples that show the same, if it is about such."""
        return [samples for samples in self.indices if isinstance(samples, Sequence)]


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
            remedy = "Split again with shuffle_split()."
            yield Finding("error", "split overlap", message, samples, remedy, samples, unsound=samples)


class SplitData(Protocol):
    @property
    def split_sizes(self) -> Mapping[str, int]: ...
    def __len__(self) -> int: ...
    def required_indices(self, split: str) -> Indices: ...


def split_of_each_sample(data: SplitData) -> list[str | None]:
    """The name of each sample's split, or None where it is in none."""
    names = np.full(len(data), None, object)
    for name in data.split_sizes:
        names[data.required_indices(name)] = name
    return list(names)
