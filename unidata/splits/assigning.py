"""Assigning samples to parts of given sizes: at random or in order, by class, and by group.

A `key` is that of `randomness`, and None stands for no shuffling.
"""

import math
from collections.abc import Sequence

import numpy as np

from unidata.sampling import randomness
from unidata.support.types import Array, Indices

_SHARE_NAMES = ("train_pct", "val_pct", "test_pct")
_ROUNDING = 1e-6  # shares such as three thirds add up to 1 only within this
_MOST_ATTEMPTS = 20
_NEAR_ENOUGH = 0.03  # of all the samples


def require_shares(shares: Sequence[float]) -> None:
    """Raise ValueError unless these can be the shares of train, validation and test."""
    given = ", ".join(f"{name}={share}" for name, share in zip(_SHARE_NAMES, shares, strict=True))
    if not all(0 <= share <= 1 for share in shares) or not 0 < sum(shares) <= 1 + _ROUNDING:
        raise ValueError(f"Shares must lie between 0 and 1 and add up to at most 1, but they are {given}.")


def counts_of_shares(size: int, shares: Sequence[float]) -> list[int]:
    """Round each share of `size`. If they add up to 1, the last share above 0 takes what is left."""
    require_shares(shares)
    counts: list[int] = []
    for share in shares:
        counts.append(min(round(share * size), size - sum(counts)))
    if math.isclose(sum(shares), 1, abs_tol=_ROUNDING):
        last_wanted = max(part for part, share in enumerate(shares) if share)
        counts[last_wanted] += size - sum(counts)
    for name, share, count in zip(_SHARE_NAMES, shares, counts, strict=True):
        if share and not count:
            raise ValueError(f"{name}={share} of {size} samples would be empty. Raise it, or set it to 0.")
    return counts


def assign(
    pool: Indices, counts: list[int], key: int | None, classes: Indices | None, groups: Indices | None
) -> list[Indices]:
    """Parts of `pool` in its order, with these sizes or as near as whole groups allow.

    `classes` and `groups` have a code for each sample of the dataset.
    """
    with_rest = [*counts, len(pool) - sum(counts)]  # a last part takes what no share asked for
    pool_classes = None if classes is None else classes[pool]
    if groups is None:
        part_of_sample = _assign_samples(len(pool), with_rest, key, pool_classes)
    else:
        part_of_sample = _best_group_assignment(groups[pool], with_rest, key, pool_classes)
    return [pool[part_of_sample == part] for part in range(len(counts))]


def _order(size: int, key: int | None) -> Indices:
    return np.arange(size) if key is None else randomness.permutation(key, size)


def _assign_samples(size: int, counts: list[int], key: int | None, classes: Indices | None) -> Array:
    """Line the samples up, class after class, and cut each class's stretch into the parts."""
    line = _order(size, key)
    sizes = np.array([counts])
    if classes is not None:
        narrow_classes = classes.astype(np.min_scalar_type(classes.max()))  # NumPy sorts those in linear time
        line = line[np.argsort(narrow_classes[line], kind="stable")]
        sizes = _apportion(np.bincount(classes), counts, key)
    parts = np.arange(len(counts), dtype=np.min_scalar_type(len(counts)))
    part_of_sample = np.empty(size, parts.dtype)
    part_of_sample[line] = np.tile(parts, len(sizes)).repeat(sizes.ravel())
    return part_of_sample


def _apportion(class_sizes: Array, counts: list[int], key: int | None) -> Array:
    """`[class, part]` sizes that add up to `counts`, each class divided by largest remainders."""
    left = class_sizes.copy()
    sizes = np.zeros((len(left), len(counts)), np.int64)
    for part, count in enumerate(counts):
        if not count:
            continue
        taken, remainders = np.divmod(left * count, left.sum())
        tie_breaks = _order(len(left), None if key is None else randomness.derive_key(key, part))
        largest_remainders_first = np.lexsort((tie_breaks, -remainders))
        taken[largest_remainders_first[: count - taken.sum()]] += 1
        sizes[:, part] = taken
        left -= taken
    return sizes


def _best_group_assignment(
    groups: Indices, counts: list[int], key: int | None, classes: Indices | None
) -> Array:
    """One order of very uneven groups can miss the sizes by far, so try others until one is near."""
    if key is None:
        return _assign_groups(groups, counts, None, classes)
    best, least_miss = np.empty(0), math.inf
    for attempt in range(_MOST_ATTEMPTS):
        part_of_sample = _assign_groups(groups, counts, randomness.derive_key(key, attempt), classes)
        sizes = np.bincount(part_of_sample, minlength=len(counts))
        miss = np.abs(sizes - counts).max() / len(groups)
        if miss < least_miss:
            best, least_miss = part_of_sample, miss
        if least_miss <= _NEAR_ENOUGH:
            break
    return best


def _assign_groups(groups: Indices, counts: list[int], key: int | None, classes: Indices | None) -> Array:
    """Line the groups up, and cut the line at the borders nearest to the wanted sizes."""
    sizes = np.bincount(groups)
    if key is None:
        first_samples = np.unique(groups, return_index=True)[1]
        line = groups[np.sort(first_samples)]
    else:
        line = np.flatnonzero(sizes)
        line = line[_order(len(line), key)]
    if classes is not None:
        line = _interleave_classes(line, sizes, _main_classes(groups, classes), key)

    splits_left = int(np.count_nonzero(counts[:-1]))
    if len(line) < splits_left:
        raise ValueError(
            f"{splits_left} splits need at least as many groups, but the samples form {len(line)}. Ask for "
            "fewer splits. The data's own groups and every groups= so far stay whole, so finer ones do not help."
        )
    middles = np.cumsum(sizes[line]) - sizes[line] / 2
    part_of_group = np.empty(len(sizes), np.min_scalar_type(len(counts)))
    start = 0
    for part in np.flatnonzero(counts):
        splits_left = max(splits_left - 1, 0)
        nearest = int(middles.searchsorted(sum(counts[: part + 1])))
        # This split and each later one get a group.
        stop = min(max(nearest, start + 1), len(line) - splits_left)
        part_of_group[line[start:stop]] = part
        start = stop
    return part_of_group[groups]


def _main_classes(groups: Indices, classes: Indices) -> Indices:
    """The most frequent class of each group."""
    class_count = classes.max() + 1
    pairs, pair_sizes = np.unique(groups * class_count + classes, return_counts=True)
    pair_groups, pair_classes = np.divmod(pairs, class_count)
    by_group_and_size = np.lexsort((pair_sizes, pair_groups))
    is_last_of_group = np.append(np.diff(pair_groups[by_group_and_size]) > 0, True)
    largest = by_group_and_size[is_last_of_group]
    main = np.zeros(groups.max() + 1, np.int64)
    main[pair_groups[largest]] = pair_classes[largest]
    return main


def _interleave_classes(line: Indices, sizes: Array, classes: Indices, key: int | None) -> Indices:
    """Reorder groups so that every stretch of the line holds each class in proportion."""
    line = line[np.argsort(classes[line], kind="stable")]
    sizes, classes = sizes[line], classes[line]
    class_totals = np.bincount(classes, sizes)
    class_starts = np.cumsum(class_totals) - class_totals
    earlier_in_class = np.cumsum(sizes) - sizes - class_starts[classes]
    offset = 0.5 if key is None else randomness.uniform(randomness.derive_key(key, "offset"), classes)
    way_through_class = (earlier_in_class + sizes * offset) / class_totals[classes]
    return np.asarray(line[np.argsort(way_through_class, kind="stable")])
