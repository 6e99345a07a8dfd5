"""`concat`. The kind joins the samples; here the splits, groups, options and shares are joined."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from unidata.dataset.base import BaseDataset
from unidata.dataset.lineage import Lineage, Mix
from unidata.dataset.options import Options
from unidata.dataset.state import KeptStatistics
from unidata.splits.groups import Grouping
from unidata.splits.names import SPLIT_NAMES
from unidata.splits.split import Split, shared_groups
from unidata.support.json_values import to_json
from unidata.support.messages import differences, listed
from unidata.support.types import Indices


def concat[Data: BaseDataset](datasets: Iterable[Data], shares: Sequence[float] | None = None) -> Data:
    """One dataset of the samples of several, end to end. They keep their splits and groups.

    The seed, the framework and the cache are those of the first.

    Args:
        datasets: of one kind. Either all of them are split, or none is.
        shares: a number for each. A training epoch then holds them in these proportions, whatever their sizes.

    Raises:
        TypeError: if they differ in kind, or their kind cannot be concatenated.
        ValueError: if their schemas, options or splits do not go together.
    """
    parts = _of_one_kind(datasets)
    whole = copy.copy(parts[0])
    whole.append_samples(parts[1:])

    lineages = [part._state.lineage_of(len(part)) for part in parts]
    origins = np.concatenate([lineage.origins for lineage in lineages])
    split_parts, given_test = _joined_split(parts)
    repeats = _repeated_samples(parts, origins, split_parts)
    groupings = [
        lineage.groups or part._own_grouping() for part, lineage in zip(parts, lineages, strict=True)
    ]
    own_groups = _joined_groups(groupings, parts, split_parts)
    layers = zip_longest(*(part._state.split.added_groups for part in parts))
    added_groups = [_joined_groups(layer, parts, split_parts) for layer in layers]

    split = Split(split_parts, given_test=given_test).with_groups(*filter(None, added_groups), *repeats)
    state = replace(
        whole._state.with_split(split),
        options=_common_options(parts),
        kept_statistics=_common_kept_statistics(parts),
        lineage=Lineage(origins, own_groups, _mix(lineages, shares)),
    )
    whole._set_state(state)
    if split_parts:  # the kind may see groups or overlaps in the whole that no part had
        whole._splitter().explicit(split_parts, resplit=True)
    whole.dataset_name = " + ".join(dict.fromkeys(part.dataset_name for part in parts))
    return whole


def _of_one_kind[Data: BaseDataset](datasets: Iterable[Data]) -> list[Data]:
    parts = list(datasets) if isinstance(datasets, Iterable) else []
    if not parts or not all(isinstance(part, BaseDataset) for part in parts):
        raise TypeError("concat needs a list of unidata datasets, such as concat([first, second]).")
    # Front doors and subclasses make other classes of one kind. One that reads otherwise is another kind.
    if len({(part.kind, type(part).read) for part in parts}) > 1:
        classes = listed(dict.fromkeys(type(part).__name__ for part in parts))
        raise TypeError(f"concat needs datasets of one kind, but these are {classes}.")
    return parts


def _joined_split(parts: Sequence[BaseDataset]) -> tuple[dict[str, Indices], Indices | None]:
    """The indices of each split in the whole, and those of the test sets that came with the data."""
    unsplit = [part.dataset_name for part in parts if not part.is_split]
    if 0 < len(unsplit) < len(parts):
        raise ValueError(
            f"Some of the datasets are split, but not {listed(unsplit)}, whose samples would be in no split. "
            "Split that too; set_split(train=range(len(data))) adds all of it to train."
        )
    starts = np.cumsum([0, *map(len, parts[:-1])])

    def joined(own_indices: list[Indices | None]) -> Indices | None:
        shifted = [own + start for own, start in zip(own_indices, starts, strict=True) if own is not None]
        return np.concatenate(shifted) if shifted else None

    by_name = {name: joined([part.indices(name) for part in parts]) for name in SPLIT_NAMES}
    given_test = joined([part._state.split.given_test for part in parts])
    return {name: indices for name, indices in by_name.items() if indices is not None}, given_test


def _repeated_samples(
    parts: Sequence[BaseDataset], origins: Indices, split_parts: Mapping[str, Indices]
) -> list[Grouping]:
    """Groups that keep a sample together with its copies, if any sample comes twice."""
    size = len(origins)
    origin_numbers = np.unique(origins[:, 0], return_inverse=True)[1]
    candidates = [origin_numbers * (origins[:, 1].max() + 1) + origins[:, 1]]
    sources = [part.sample_sources() for part in parts]
    if any(own is not None for own in sources):
        own_groups = [
            len(part) if own is None else Grouping.of("sample_sources", own, len(part))
            for part, own in zip(parts, sources, strict=True)
        ]
        candidates.append(Grouping.concatenated(own_groups).codes)

    repeats = []
    for keys in candidates:
        _, first_copies, key_numbers = np.unique(keys, return_index=True, return_inverse=True)
        if len(first_copies) == size:
            continue
        # Numbered by position, as the keys differ from one process to the next, and the ranks must split alike.
        grouping = Grouping(first_copies[key_numbers], names=np.empty(0, np.int64))
        for shared in shared_groups(split_parts, grouping):
            raise ValueError(
                f"The samples {listed(shared.samples)} of {shared.later} are in {shared.earlier} too, as two of "
                "the datasets hold them. That would leak. Split after concat(), or keep one copy with select()."
            )
        repeats.append(grouping)
    return repeats


def _joined_groups(
    groupings: Sequence[Grouping | None], parts: Sequence[BaseDataset], split_parts: Mapping[str, Indices]
) -> Grouping | None:
    """Groups of one name become one group. That cannot leak, even where the names only happen to agree."""
    if not any(groupings):
        return None
    joined = Grouping.concatenated([own or len(part) for own, part in zip(groupings, parts, strict=True)])
    for shared in shared_groups(split_parts, joined):
        raise ValueError(
            f"In the concatenation, {shared}, which would leak. Split after concat(). If they are different "
            "groups, such as numbers that start again in each dataset, give them different names."
        )
    return joined


def _common_options(parts: Sequence[BaseDataset]) -> Options | None:
    given = [part._state.options for part in parts if part._state.options is not None]
    for options in given[1:]:
        if options != given[0]:
            changes = differences(to_json(given[0]), to_json(options)) or "another callable"
            raise ValueError(
                f"The datasets are preprocessed with different options ({changes}). Call reset_preprocessing() "
                "on them, and preprocess the concatenation."
            )
    return given[0] if given else None


def _common_kept_statistics(parts: Sequence[BaseDataset]) -> KeptStatistics | None:
    """Loaded statistics stay only if every part has the same ones. Otherwise the whole's train is fitted."""
    first = parts[0]._state.kept_statistics
    return first if all(part._state.kept_statistics == first for part in parts) else None


def _mix(lineages: Sequence[Lineage], shares: Sequence[float] | None) -> Mix | None:
    """A dataset that is a mix already divides its share among its own parts."""
    if shares is None:
        if any(lineage.mix for lineage in lineages):
            raise ValueError(
                "One of the datasets has shares, which would be lost. Pass shares= for these too."
            )
        return None
    given = np.asarray(shares)
    are_numbers = given.dtype.kind in "iuf" and given.shape == (len(lineages),)
    if not are_numbers or not np.isfinite(given).all() or (given < 0).any() or not given.any():
        raise ValueError(
            f"shares={shares!r} is not valid: give {len(lineages)} numbers, one for each dataset, that are not "
            "negative and not all 0."
        )
    part_of_sample = []
    all_shares: list[float] = []
    for lineage, share in zip(lineages, given / given.sum(), strict=True):
        inner = lineage.mix or Mix(np.zeros(len(lineage.origins), np.int64), np.ones(1))
        part_of_sample.append(inner.part_of_sample + len(all_shares))
        all_shares += list(inner.shares * share)
    return Mix(np.concatenate(part_of_sample), np.array(all_shares))
