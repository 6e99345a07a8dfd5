"""From pairs of copies to what `check` says of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from unidata.splits.groups import Link, linked
from unidata.splits.names import SPLIT_NAMES


class Leak(NamedTuple):
    """Copies that lie in several splits."""

    samples: list[int]
    held_out: list[int]
    """Those in the last of their splits. To keep only these leaves a test split as it was."""


def sets_of(links: Sequence[Link]) -> list[list[int]]:
    """The sets that chains of links make."""
    members = sorted({number for link in links for number in link})
    if not members:
        return []
    leaders = linked(members[-1] + 1, links)
    by_leader = defaultdict(list)
    for number in members:
        by_leader[leaders[number]].append(number)
    return list(by_leader.values())


def leaks_among(sets: Iterable[list[int]], splits: Sequence[str | None]) -> list[Leak]:
    """The sets of copies that lie in several splits. `splits` has each sample's."""
    leaks = []
    for samples in sets:
        their_splits = [name for name in SPLIT_NAMES if any(splits[sample] == name for sample in samples)]
        if len(their_splits) > 1:
            leaks.append(Leak(samples, [sample for sample in samples if splits[sample] == their_splits[-1]]))
    return leaks
