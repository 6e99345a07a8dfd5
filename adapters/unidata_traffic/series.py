"""Joining sources into the one float32 series that a dataset holds."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unidata.plugin import Allocate, Array, Indices, files, listed, to_numpy, tracked
from unidata_traffic import clock, parts
from unidata_traffic.parts import Part, Reading

_VALUES_AT_A_TIME = 1 << 18


@dataclass(frozen=True)
class Shaping:
    """The constructor's options that decide what the series holds. Times are in nanoseconds."""

    start: int | None
    step: int | None
    steps_per_day: int | None
    stated: bool
    """Whether the user gave those, rather than a preset."""
    missing_value: float | None
    steps: int | None
    sensors: tuple[int | str, ...] | None
    resample: int | None


def unobserved(values: Array, missing_value: float | None) -> Array:
    bad = ~np.isfinite(values)
    if missing_value is not None:
        bad |= values == np.float32(missing_value)
    return bad


def convert(sources: Sequence[Any], reading: Reading, shaping: Shaping, allocate: Allocate) -> dict[str, Any]:
    """Build the arrays `values`, `incomplete` (by step) and, if known, `instants` and `local`."""
    with ExitStack() as closing:
        whole = _in_order(_joined([_open(source, reading, closing) for source in sources]))
        dated = _set_time(whole, shaping)
        columns = _columns(whole, shaping.sensors)
        borders = _borders(whole, shaping.resample)[: None if shaping.steps is None else shaping.steps + 1]
        count, width = len(borders) - 1, whole.shape[1] if columns is None else len(columns)
        values = allocate("values", (count, width, whole.shape[2]), np.float32)
        incomplete = allocate("incomplete", [count], bool)
        stride = max(_VALUES_AT_A_TIME * count // (int(borders[-1]) * whole.shape[1] * whole.shape[2]), 1)
        for at in tracked(range(0, count, stride), "Converting the series", -(-count // stride)):
            edges, block = borders[at : at + stride + 1], values[at : at + stride]
            rows = whole.rows(int(edges[0]), int(edges[-1]))
            rows = rows if columns is None else rows[:, columns]
            block[...] = _averaged(rows, edges, shaping.missing_value) if shaping.resample else rows
            incomplete[at : at + stride] = unobserved(block, shaping.missing_value).any(axis=(1, 2))
    early = (
        whole.clock[borders[:-1]] % shaping.resample if shaping.resample and whole.clock is not None else 0
    )
    for name, times in (("instants", whole.instants), ("local", whole.clock)):
        if times is not None:
            allocate(name, [count], np.int64)[:] = times[borders[:-1]] - early
    return {
        "layout": whole.layout,
        "dated": dated,
        "sensors": whole.sensors,
        "sensor count": whole.shape[1],
        "columns": None if columns is None else columns.tolist(),
        "features": whole.features,
    }


@contextmanager
def _blaming(origin: object) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, ValueError, KeyError, RuntimeError) as error:
        if str(origin) in str(error):
            raise
        raise ValueError(
            f"{origin} cannot be read: {error}. Check the file, or download it again."
        ) from error


def _open(source: Any, reading: Reading, closing: ExitStack) -> Part:
    # Each reader is imported when it is needed, as the first batch should not wait for the others.
    if isinstance(source, Path):
        suffix = source.suffix.lower()
        with _blaming(source):
            if suffix == ".npz":
                return parts.of_npz(source, reading.key, closing)
            if suffix == ".npy":
                return parts.of_npy(
                    source, closing.enter_context(files.open_binary(source)), files.size(source), "npy"
                )
            if suffix in (".h5", ".hdf5", ".hdf"):
                from unidata_traffic.hdf import of_hdf

                return of_hdf(source, reading.key, closing)
            from unidata_traffic.tables import of_file

            return of_file(source, reading)
    if hasattr(source, "iloc"):
        from unidata.plugin import tables
        from unidata_traffic.tables import of_table

        return of_table(
            tables.Table.of_frame(source if source.ndim == 2 else source.to_frame(), index=True), reading
        )
    return parts.of_array(to_numpy(source))


def _joined(sequence: list[Part]) -> Part:
    """The parts end to end, with each one's sensors in the order of the first's."""
    if all(part.instants is not None for part in sequence):
        sequence = sorted(sequence, key=lambda part: int(np.min(part.instants)))  # type: ignore[arg-type]
    first, orders = sequence[0], []
    for part in sequence:
        odd = sorted(set(part.sensors or ()) ^ set(first.sensors or ()))
        timed = [(one.instants is None, one.clock is None) for one in (part, first)]
        if (
            odd
            or part.shape[1:] != first.shape[1:]
            or part.features != first.features
            or timed[0] != timed[1]
        ):
            what = f"the sensors {listed(odd)}" if odd else "their sensors, features or times"
            raise ValueError(f"{first.origin} and {part.origin} differ in {what}. A sequence must agree.")
        place = {sensor: column for column, sensor in enumerate(part.sensors or ())}
        orders.append(
            slice(None) if part.sensors == first.sensors else [place[s] for s in first.sensors or ()]
        )
    ends = np.cumsum([part.shape[0] for part in sequence]).tolist()

    def rows(start: int, stop: int) -> Array:
        pieces = []
        for part, order, end in zip(sequence, orders, ends, strict=True):
            begin = end - part.shape[0]
            if start < end and stop > begin:
                with _blaming(part.origin):
                    piece = part.rows(max(start - begin, 0), min(stop, end) - begin)
                pieces.append(piece.reshape(-1, *first.shape[1:])[:, order])
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    whole = replace(first, shape=(ends[-1], *first.shape[1:]), rows=rows)
    for name in ("instants", "clock"):
        if getattr(first, name) is not None:
            setattr(whole, name, np.concatenate([getattr(part, name) for part in sequence]))
    return whole


def _in_order(whole: Part) -> Part:
    if whole.instants is None or (np.diff(whole.instants) >= 0).all():
        return whole
    order = np.argsort(whole.instants, kind="stable")
    unsorted = whole.rows(0, whole.shape[0])
    local = None if whole.clock is None else whole.clock[order]
    return replace(
        whole,
        rows=lambda start, stop: unsorted[order[start:stop]],
        instants=whole.instants[order],
        clock=local,
    )


def _set_time(whole: Part, shaping: Shaping) -> bool:
    """Give a series without timestamps the time that the options state. Return whether it has real dates."""
    if whole.clock is not None:
        step = shaping.step or (shaping.steps_per_day and clock.DAY // shaping.steps_per_day)
        agrees = shaping.start in (None, whole.clock[0]) and step in (None, clock.usual_step(whole.clock))
        if shaping.stated and not agrees:
            raise ValueError(
                f"{whole.origin} has timestamps, which disagree with start=, freq= or steps_per_day=. "
                "Leave those out; resample= changes the step."
            )
        return True
    ticks = np.arange(whole.shape[0])
    if whole.instants is not None:  # a column that counts steps
        ticks = (whole.instants - whole.instants[0]) // clock.usual_step(whole.instants)
    if shaping.steps_per_day:  # rounded up, so that a step which does not divide the day never falls short
        days, rest = np.divmod(ticks, shaping.steps_per_day)
        whole.clock = days * clock.DAY + rest * -(-clock.DAY // shaping.steps_per_day)
    elif shaping.step:
        whole.clock = ticks * shaping.step
    elif shaping.start is not None:
        raise ValueError("start= needs the length of a step too. Pass freq=, such as '5min'.")
    else:
        return False
    whole.instants = whole.clock = whole.clock + (shaping.start or 0)
    return shaping.start is not None


def _columns(whole: Part, chosen: tuple[int | str, ...] | None) -> Indices | None:
    """Text is an id. Whole numbers are ids if they all are, and positions otherwise."""
    if chosen is None:
        return None
    place = {sensor: column for column, sensor in enumerate(whole.sensors or ())}
    positions = all(isinstance(one, int) and one < whole.shape[1] for one in chosen)
    if positions and not all(str(one) in place for one in chosen):
        place = {str(column): column for column in range(whole.shape[1])}
    unknown = [one for one in chosen if str(one) not in place]
    if unknown or not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(
            f"sensors= must name some of the {whole.shape[1]} sensors, each once, by id or position. "
            f"Unknown: {listed(unknown) or 'none'}."
        )
    return np.array([place[str(one)] for one in chosen])


def _borders(whole: Part, resample: int | None) -> Indices:
    """The first source row of each step of the result, and the end of the last."""
    if resample is None:
        return np.arange(whole.shape[0] + 1)
    local = clock.Clock(whole.instants, whole.clock, dated=False).require("resample")
    if resample < (step := clock.usual_step(local)):
        raise ValueError(f"resample= is finer than the data's step of {step / 1e9:g} s. Give a coarser one.")
    return np.concatenate([[0], np.flatnonzero(np.diff(local // resample)) + 1, [len(local)]])


def _averaged(rows: Array, edges: Indices, missing_value: float | None) -> Array:
    """The mean of each stretch's observed values; missing where it has none."""
    bad, starts = unobserved(rows.astype(np.float32, copy=False), missing_value), edges[:-1] - edges[0]
    sums = np.add.reduceat(np.where(bad, 0, rows), starts, dtype=np.float64)
    counts = np.add.reduceat(~bad, starts, dtype=np.int32)
    return np.where(counts > 0, sums / counts.clip(1), np.nan if missing_value is None else missing_value)
