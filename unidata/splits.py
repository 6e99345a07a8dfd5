"""Dealing samples into parts: at random, by class, by group or in order."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from unidata import randomness
from unidata.aliases import Array, Indices
from unidata.errors import listed, one_of

NAMES = ("train", "validation", "test")
SHARE_NAMES = ("train_pct", "val_pct", "test_pct")
_ROUNDING = 1e-6
_MOST_DEALS = 20
_NEAR_ENOUGH = 0.03


def canonical_name(name: str) -> str | None:
    """The split that a folder or a table's cell names, if any."""
    spellings = {"training": "train", "val": "validation", "valid": "validation", "dev": "validation"}
    name = name.strip().lower()
    return name if name in NAMES else {**spellings, "testing": "test"}.get(name)


def counts_of_shares(size: int, shares: tuple[float, float, float]) -> list[int]:
    """Round each share of `size`. If they add up to 1, the last share above 0 takes what is left."""
    given = ", ".join(f"{name}={share}" for name, share in zip(SHARE_NAMES, shares, strict=True))
    if not all(0 <= share <= 1 for share in shares) or not 0 < sum(shares) <= 1 + _ROUNDING:
        raise ValueError(f"Shares must lie between 0 and 1 and add up to at most 1, but they are {given}.")
    counts: list[int] = []
    for share in shares:
        counts.append(min(round(share * size), size - sum(counts)))
    if math.isclose(sum(shares), 1, abs_tol=_ROUNDING):
        counts[max(i for i, share in enumerate(shares) if share)] += size - sum(counts)
    for name, share, count in zip(SHARE_NAMES, shares, counts, strict=True):
        if share and not count:
            raise ValueError(f"{name}={share} of {size} samples would be empty. Raise it, or set it to 0.")
    return counts


def codes(name: str, values: Any, size: int) -> Indices:
    """Number the distinct values of a per-sample option such as `groups`. Rows count as one value."""
    values = np.asarray(values)
    if values.ndim == 0 or len(values) != size:
        raise ValueError(f"{name} needs one value for each of the {size} samples, not shape {values.shape}.")
    if values.ndim == 1 and values.dtype.kind in "iu" and size and 0 <= values.min() <= values.max() < size:
        return np.asarray(values, np.int64)
    values = values.astype(str) if values.dtype.hasobject else values
    return np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)[1].reshape(size)


def deal(
    pool: Indices, counts: list[int], key: int | None, classes: Indices | None, groups: Indices | None
) -> list[Indices]:
    """Sorted parts of `pool` with these sizes, or as near as whole groups allow. No key means no shuffle."""
    counts = [*counts, len(pool) - sum(counts)]  # the last part is what no share asked for
    classes = None if classes is None else classes[pool]
    if groups is not None:
        parts = _best_of_deals(groups[pool], counts, key, classes)
    else:
        order, table = _order(len(pool), key), np.array([counts])
        if classes is not None:
            order = order[np.argsort(_narrow(classes)[order], kind="stable")]
            table = _apportion(np.bincount(classes), counts, key)
        parts = np.empty(len(pool), np.min_scalar_type(len(counts)))
        parts[order] = np.tile(np.arange(len(counts), dtype=parts.dtype), len(table)).repeat(table.ravel())
    return [pool[parts == part] for part in range(len(counts) - 1)]


def _order(size: int, key: int | None) -> Indices:
    return np.arange(size) if key is None else randomness.permutation(key, size)


def _narrow(values: Array) -> Array:
    """NumPy sorts 8-bit and 16-bit integers in linear time."""
    return values.astype(np.min_scalar_type(values.max()))


def _apportion(class_sizes: Array, counts: list[int], key: int | None) -> Array:
    """[class, part] sizes that add up to `counts`, each class divided by largest remainders."""
    left = class_sizes.copy()
    table = np.zeros((len(left), len(counts)), np.int64)
    for part, count in enumerate(counts):
        if count:
            share, remainder = np.divmod(left * count, left.sum())
            ties = _order(len(left), None if key is None else randomness.derive(key, part))
            share[np.lexsort((ties, -remainder))[: count - share.sum()]] += 1
            table[:, part] = share
            left -= share
    return table


def _best_of_deals(groups: Indices, counts: list[int], key: int | None, classes: Indices | None) -> Array:
    """One order of very uneven groups can miss the sizes by far, so try others until one is near."""
    best, least = np.empty(0), math.inf
    for attempt in range(1 if key is None else _MOST_DEALS):
        parts = _deal_groups(groups, counts, key and randomness.derive(key, attempt), classes)
        miss = np.abs(np.bincount(parts, minlength=len(counts)) - counts).max() / len(groups)
        if miss < least:
            best, least = parts, miss
        if least <= _NEAR_ENOUGH:
            break
    return best


def _deal_groups(groups: Indices, counts: list[int], key: int | None, classes: Indices | None) -> Array:
    """Line the groups up, and cut the line at the borders nearest to the wanted sizes."""
    sizes = np.bincount(groups)
    if key is None:
        line = groups[np.sort(np.unique(groups, return_index=True)[1])]
    else:
        line = np.flatnonzero(sizes)
        line = line[_order(len(line), key)]
    if classes is not None:
        line = _interleave(line, sizes, _main_classes(groups, classes), key)
    wanted = [part for part, count in enumerate(counts) if count]
    asked = sum(count > 0 for count in counts[:-1])
    if len(line) < asked:
        raise ValueError(
            f"{asked} splits need at least as many groups, but the samples form {len(line)}. "
            "Ask for fewer splits, or pass finer groups=."
        )
    middles = np.cumsum(sizes[line]) - sizes[line] / 2
    part_of_group = np.empty(len(sizes), np.min_scalar_type(len(counts)))
    start = 0
    for done, part in enumerate(wanted, 1):
        nearest = int(middles.searchsorted(sum(counts[: part + 1])))
        stop = min(max(nearest, start + 1), len(line) - max(asked - done, 0))
        part_of_group[line[start:stop]] = part
        start = stop
    return part_of_group[groups]


def _main_classes(groups: Indices, classes: Indices) -> Indices:
    """The most frequent class of each group."""
    width = classes.max() + 1
    pairs, sizes = np.unique(groups * width + classes, return_counts=True)
    pairs = pairs[np.lexsort((sizes, pairs // width))]
    last = np.append(np.diff(pairs // width) > 0, True)
    main = np.zeros(groups.max() + 1, np.int64)
    main[pairs[last] // width] = pairs[last] % width
    return main


def _interleave(line: Indices, sizes: Array, classes: Indices, key: int | None) -> Indices:
    """Reorder groups so that every stretch of the line holds each class in proportion."""
    line = line[np.argsort(classes[line], kind="stable")]
    sizes, classes = sizes[line], classes[line]
    totals = np.bincount(classes, sizes)
    ahead = np.cumsum(sizes) - sizes - (np.cumsum(totals) - totals)[classes]
    offset = 0.5 if key is None else randomness.uniform(randomness.derive(key, "offset"), classes)
    return line[np.argsort((ahead + sizes * offset) / totals[classes], kind="stable")]


def checked(given: Mapping[str, Any], size: int) -> dict[str, Indices]:
    """Explicit splits as int64 copies, without the empty ones. Indices must be in range and used once."""
    split: dict[str, Indices] = {}
    owner = np.full(size, -1, np.int8)
    for name, values in given.items():
        one_of("split", name, NAMES)
        indices = np.asarray(() if values is None else values)
        if indices.dtype == bool and indices.shape == (size,):
            indices = np.flatnonzero(indices)
        if not indices.size:
            continue
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise ValueError(
                f"{name} must be a list of whole numbers or a mask of {size} booleans, "
                f"not {indices.dtype} of shape {indices.shape}."
            )
        if len(outside := indices[(indices < 0) | (indices >= size)]):
            raise ValueError(f"{name} holds {listed(outside)}, but indices run from 0 to {size - 1}.")
        if len(shared := indices[owner[indices] >= 0]):
            raise ValueError(
                f"{NAMES[owner[shared[0]]]} and {name} overlap in samples {listed(shared)}. "
                "Put each sample in one split."
            )
        owner[indices] = NAMES.index(name)
        if np.count_nonzero(owner == NAMES.index(name)) < len(indices):
            repeated = np.flatnonzero(np.bincount(indices.astype(np.int64)) > 1)
            raise ValueError(f"{name} repeats samples {listed(repeated)}. To oversample, use weights=.")
        split[name] = indices.astype(np.int64)
    if not split:
        raise ValueError("Every split is empty. Give indices for train, validation or test.")
    return split


def require_whole_groups(split: Mapping[str, Indices], groups: Any, size: int) -> None:
    """Refuse a split that puts members of one group on two sides."""
    numbers = codes("groups", groups, size)
    owner = np.full(size, -1, np.int8)
    for name, indices in split.items():
        if len(shared := indices[owner[numbers[indices]] >= 0]):
            raise ValueError(
                f"{NAMES[owner[numbers[shared[0]]]]} and {name} share the groups "
                f"{listed(np.unique(np.asarray(groups)[shared].astype(str)))}, which would leak. Put each "
                "group in one split; shuffle_split(resplit=True) does so."
            )
        owner[numbers[indices]] = NAMES.index(name)
