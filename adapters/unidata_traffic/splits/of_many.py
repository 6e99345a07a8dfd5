"""Splits of independent series: by time where they share a clock, and otherwise by how far each has come."""

from collections.abc import Sequence

import numpy as np

from unidata.plugin import Array, Indices, evenly_spaced, listed, require_shares
from unidata_traffic.many.series import ManySeries
from unidata_traffic.opening.windows import Windows
from unidata_traffic.splits.by_time import TimeOf, by_borders

MOST_PROBES = 1 << 20  # windows, from which the borders are found


def by_shares(windows: Windows, series: ManySeries, shares: Sequence[float]) -> list[Array]:
    """Masks of train, validation and test, with about these shares of the windows."""
    given = f"train_pct, val_pct and test_pct are {listed(shares)}"
    require_shares(shares)
    time_of = progress(windows, series)
    probes = evenly_spaced(len(windows), MOST_PROBES)
    borders = borders_at(time_of(windows.origins(probes)), np.cumsum(shares))
    masks = by_borders(windows, time_of, borders, keep_all=False)
    if any(share and not mask.any() for share, mask in zip(shares, masks, strict=True)):
        raise ValueError(
            f"A split would have no window whose horizon lies in its period: {given}. Raise its share."
        )
    return masks


def by_series(windows: Windows, series: ManySeries, held_out: dict[str, Sequence[int | str]]) -> list[Array]:
    """Masks of the splits, given the ids of the series of validation and of test."""
    position_of = {name: position for position, name in enumerate(series.facts.sensors or ())}
    split_of_member = np.zeros(len(position_of), np.int8)
    for split, (option, given) in enumerate(held_out.items(), start=1):
        ids = list(map(str, np.array(given, object).reshape(-1)))
        if unknown := [name for name in ids if name not in position_of]:
            raise ValueError(f"{option}= names {listed(unknown)}, but the series are {listed(position_of)}.")
        if twice := [name for name in ids if split_of_member[position_of[name]]]:
            raise ValueError(f"The series {listed(twice)} are in validation and in test. Put each in one.")
        split_of_member[[position_of[name] for name in ids]] = split
    split_of_run = split_of_member[series.member_of(windows.first_origins)]
    split_of_window = split_of_run.repeat(np.diff(windows.windows_before))
    return [split_of_window == split for split in range(3)]


def progress(windows: Windows, series: ManySeries) -> TimeOf:
    """Without a common clock, it runs from 0 at the first origin of a series to 1 at its last."""
    if series.shares_a_clock:
        return series.ticks_of
    first_origins = series.starts[:-1] + windows.back
    spans = (series.stops - windows.horizon - first_origins).clip(1)

    def progress_of(steps: Indices) -> Array:
        members = series.member_of(steps)
        return np.asarray((steps - first_origins[members]) / spans[members])

    return progress_of


def borders_at(times: Array, shares: Array) -> Array:
    """The times before which those shares of `times` lie."""
    places = np.rint(shares.clip(0, 1) * len(times)).astype(np.int64)
    return np.asarray(np.append(np.sort(times), np.inf)[places])
