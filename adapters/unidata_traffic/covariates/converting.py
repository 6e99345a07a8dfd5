"""Writing the covariates into a store, with an array under each one's name."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from unidata.plugin import Allocate, Array, DataError, Inferences, JsonObject, listed, quoted, tables, text
from unidata_traffic.covariates import aligning, rows
from unidata_traffic.covariates.asking import Role
from unidata_traffic.covariates.held import Covariate
from unidata_traffic.covariates.job import Job
from unidata_traffic.covariates.rows import Rows
from unidata_traffic.opening.clock import DAY, WEEK, usual_step
from unidata_traffic.opening.marking import evident_in

_LEAST_COVERED_SHARE = 0.5


class _Cells(NamedTuple):
    """A column's numbers or codes, which are NaN where a cell is empty."""

    values: Array
    categories: list[str] | None


def convert(job: Job, allocate: Allocate) -> JsonObject:
    """Build the store, and return its facts."""
    columns: list[Covariate] = []
    inferences: list[Inferences] = []
    for role, name, parts in _named_columns(job, inferences):
        if any(name == column.name for column in columns):
            raise DataError(
                f"Two covariates are called {quoted(name)}. Rename one, or join their tables with pandas."
            )
        cells = _cells(
            parts, name, role, is_categorical=text.folded(name) in map(text.folded, job.asked.categories)
        )
        if cells.categories is None:
            inferences.append(_blank_markers(job, name, cells.values))
        values = (
            _by_sensor(job, parts, name, cells)
            if role == "static"
            else _by_step(job, parts, name, role, cells)
        )
        if np.array_equal(values, np.broadcast_to(values[:, :1], values.shape), equal_nan=True):
            values = values[:, :1]
        allocate(name, values.shape, np.float32)[:] = values
        columns.append(Covariate(name, role, cells.categories, is_by_sensor=parts[0].sensors is not None))

    names = [text.folded(column.name) for column in columns]
    if idle := [name for name in job.asked.categories if text.folded(name) not in names]:
        raise ValueError(
            f"categories= names {listed(idle)}, but the covariates are {listed(column.name for column in columns)}."
        )
    left_out = Inferences.merged(inferences)
    left_out.chosen.clear()  # or how these tables are spelled would pass for that of the series
    return {"columns": columns, "inferences": left_out.to_json()}


def _named_columns(job: Job, inferences: list[Inferences]) -> Iterator[tuple[Role, str, list[Rows]]]:
    """Each covariate's role, its name, and the tables that hold it."""
    if job.asked.own_columns:
        parts = [
            rows.of_source(source, job.options, job.sensor_column, job.sensors) for source in job.sources
        ]
        for role, name in job.asked.own_columns:
            yield role, parts[0].table.require(name, role), parts
    for other in job.asked.other_tables:
        part = rows.of_other(other, job.options, job.sensor_column, job.sensors)
        inferences.append(part.table.inferences)
        for name in part.names:
            yield other.role, name, [part]


def _cells(parts: Sequence[Rows], name: str, role: Role, is_categorical: bool) -> _Cells:
    columns = [(part.table, part.table.require(name, role)) for part in parts]
    types = {tables.type_of(table, own) for table, own in columns}
    if "list" in types or ("time" in types and not is_categorical):
        raise DataError(
            f"{parts[0].table.source}: the column {quoted(name)} holds lists or times, and a covariate is a number or "
            "a category. Leave it out."
        )
    if not is_categorical and types == {"number"}:
        remedy = ", or name the column in categories="
        return _Cells(np.concatenate([tables.numbers(table, own, remedy) for table, own in columns]), None)
    chunks = [chunk for table, own in columns for chunk in _as_text(table, own).chunks]
    cells = pa.chunked_array(chunks, pa.string())
    categories = sorted(pc.unique(cells).drop_null().to_pylist())
    if not is_categorical:
        _require_one_spelling(parts[0].table.source, name, categories)
    codes = pc.index_in(cells, pa.array(categories, pa.string())).cast(pa.float64())
    return _Cells(codes.to_numpy(), categories)


def _blank_markers(job: Job, name: str, values: Array) -> Inferences:
    """Make NaN of the numbers that stand for no value. A 0 never does, as flags and amounts are often 0."""
    rounded = values.astype(np.float32)
    markers = evident_in(rounded) if job.infers_missing_value else job.stated_markers
    found = [marker for marker in markers if marker != 0 and np.float32(marker) in rounded]
    values[np.isin(rounded, np.array(found, np.float32))] = np.nan
    inferences = Inferences()
    inferences.leave_out("markers of missing covariates", [f"{name}: {marker:g}" for marker in found])
    return inferences


def _require_one_spelling(source: str, name: str, categories: Sequence[str]) -> None:
    first_of: dict[str, str] = {}
    for category in categories:
        first = first_of.setdefault(unicodedata.normalize("NFKC", category).casefold(), category)
        if first != category:
            raise DataError(
                f"{source} has both {first!a} and {category!a} in the column {quoted(name)}. Use one spelling, or "
                "name the column in categories= if they do differ."
            )


def _as_text(table: tables.Table, name: str) -> tables.Column:
    """A number is spelled alike in every format, so that "1.0" and 1 are one category."""
    if tables.type_of(table, name) == "number":
        with suppress(DataError):  # some of its cells may be letters
            return tables.typed(table, name).cast(pa.string())
    return table.columns[name].cast(pa.string())


def _by_sensor(job: Job, parts: Sequence[Rows], name: str, cells: _Cells) -> Array:
    """float32 `[1, sensors]`."""
    source = parts[0].table.source
    if parts[0].sensors is None:
        raise DataError(
            f"static= names {quoted(name)}, but {source} has a column for each sensor. Give a table that has a row "
            "for each sensor."
        )
    sensors = _sensors_of(parts)
    _require_every_sensor(job, source, sensors)
    is_used = (sensors >= 0) & np.isfinite(cells.values)
    sensors, given = sensors[is_used], cells.values[is_used]
    values = np.full(len(job.sensors), np.nan)
    values[sensors] = given
    if (differs := values[sensors] != given).any():
        raise DataError(
            f"{source} has several values of {quoted(name)} for the sensor {job.sensors[sensors[differs][0]]!r}, so it "
            "is not static. Keep one, or give it as past= or known=."
        )
    return values[None].astype(np.float32)


def _by_step(job: Job, parts: Sequence[Rows], name: str, role: Role, cells: _Cells) -> Array:
    """float32 `[steps, sensors or 1]`."""
    row_times, step_times = _comparable_times(job, parts)
    order = np.argsort(row_times, kind="stable")
    source = parts[0].table.source
    are_codes = cells.categories is not None
    steps = aligning.periods_of_steps(step_times, job.clock.pace.step if job.many else usual_step(step_times))
    is_constant = len(np.unique(cells.values)) == 1
    periods = aligning.periods_of_rows(
        row_times[order], steps.length, is_constant=is_constant, are_codes=are_codes
    )
    if periods.are_finer_than(steps) and not job.is_resampled and not np.isin(row_times, step_times).all():
        _require_clear_periods(job, source, steps)
    alignment = aligning.aligned(periods, steps, is_known=role == "known")
    sensors = _sensors_of(parts)[order]
    cell_of_row = np.where(sensors >= 0, alignment.slot_of_row * len(job.sensors) + sensors, -1)
    wanted = _cells_of_array(job, alignment.slot_of_step, is_by_sensor=parts[0].sensors is not None)
    values = aligning.gathered(cells.values[order], cell_of_row, wanted, are_codes=are_codes)

    slots = alignment.slot_of_step[: job.steps]
    covered = np.isin(slots, alignment.slot_of_row[(sensors >= 0) & (alignment.slot_of_row >= 0)]).mean()
    if not covered:
        raise DataError(
            f"{source} has no row for any time and sensor of the series. Check its times and ids."
        )
    if not are_codes and parts[0].sensors is not None:
        _require_every_sensor(job, source, sensors)
    # The steps without a row would all get the mean, which turns a list of holidays into a constant.
    if covered < _LEAST_COVERED_SHARE and not are_codes:
        raise DataError(
            f"{source} has rows for only {covered:.0%} of the steps, so {quoted(name)} would mostly be filled in. Add "
            "the other rows, or name it in categories=, where a step without a row gets the id 0."
        )
    return values


def _require_clear_periods(job: Job, source: str, steps: aligning.Periods) -> None:
    """To gather a finer table, it must be known which rows each step covers."""
    remedy = "Bring it to the series' own dates, as DataFrame.resample does."
    if steps.length == WEEK:
        raise DataError(
            f"{source} is finer than the series' weeks, which may be dated by their first day or their last. {remedy}"
        )
    if job.many and aligning.Periods(steps.starts, usual_step(steps.starts)).are_finer_than(steps):
        raise DataError(f"{source} is finer than the series, whose steps begin at different times. {remedy}")


def _cells_of_array(job: Job, slots: Array, is_by_sensor: bool) -> Array:
    """A cell is a slot and a sensor. Each of many series has its own steps, unless they share the covariate."""
    first_cells = slots * len(job.sensors)
    if not is_by_sensor:
        return first_cells[:, None]
    if job.many is None:
        return np.asarray(first_cells[:, None] + np.arange(len(job.sensors)))
    steps = np.arange(len(job.many.values))
    return np.asarray(first_cells[job.many.ticks_of(steps)] + job.many.member_of(steps))[:, None]


def _require_every_sensor(job: Job, source: str, sensors: Array) -> None:
    if len(absent := np.setdiff1d(np.arange(len(job.sensors)), sensors)):
        names = [job.sensors[sensor] for sensor in absent.tolist()]
        raise DataError(
            f"{source} has no row for the sensors {listed(names)}. Add them, or leave them out with sensors=."
        )


def _sensors_of(parts: Sequence[Rows]) -> Array:
    """Each row's column in the array."""
    return np.concatenate(
        [np.zeros(len(part.table), np.int64) if part.sensors is None else part.sensors for part in parts]
    )


def _comparable_times(job: Job, parts: Sequence[Rows]) -> tuple[Array, Array]:
    """Those of the rows and of the steps. Tables without any go by the order of their rows."""
    source = parts[0].table.source
    clock = job.clock
    times = [part.times for part in parts if part.times is not None]
    if not times:
        row_count = sum(len(part.table) for part in parts)
        if (
            parts[0].sensors is not None
            or job.is_resampled
            or job.has_timestamps
            or job.many is not None
            or row_count != job.source_steps
        ):
            raise DataError(
                f"{source} has no times, so its rows cannot be matched with the steps. Add a column of them."
            )
        return np.arange(row_count), np.arange(job.steps + job.horizon)

    instants = np.concatenate([own.instants for own in times])
    is_dated = times[0].clock is not None
    if clock.instants is None or is_dated != clock.dated:
        raise DataError(
            f"Only one of {source} and the series has dates, so they cannot be matched. Give both a column of "
            "times, or give the series start= and freq=."
        )
    if not is_dated or clock.local is None:
        return instants, clock.instants
    local = np.concatenate([own.clock for own in times if own.clock is not None])
    if not (local % DAY).any():  # whole dates are those of the local calendar
        return local, clock.local
    if np.array_equal(instants, local) != np.array_equal(clock.instants, clock.local):
        raise DataError(
            f"One of {source} and the series has a time zone, and the other has none or UTC, so their times "
            "cannot be matched safely. Convert them to one zone."
        )
    return instants, clock.instants
