"""From any source to its series: arrays, a long table, the columns of a wide one, or a `.tsf` file."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise

import numpy as np

from unidata.plugin import Array, DataError, Inferences, Location, Tensor, listed, quoted, to_numpy
from unidata_traffic.many import tsf
from unidata_traffic.many.members import BY_ID, UNNAMED, Collection, Member
from unidata_traffic.opening import headings, sources
from unidata_traffic.opening.joining import joined
from unidata_traffic.opening.parts import LONG_TABLE, FileOptions, Part
from unidata_traffic.opening.sources import Source

type ById = Mapping[str, Source] | Mapping[int, Source]
"""An array, a DataFrame or a file for each series, by its id or by its position."""


def gathered(given: Sequence[Source | ById], options: FileOptions) -> Collection:
    """The series of all the sources. One that several of them have is joined in time order."""
    collections = [_of_source(source, options) for source in given]
    first = collections[0]
    if len(collections) == 1:
        return first
    pieces_of: dict[str, list[Member]] = {}
    for collection in collections:
        if collection.features != first.features:
            raise DataError(
                f"{collection.origin} has other columns of readings than {first.origin}. Give them the same."
            )
        for name, member in collection.members.items():
            pieces_of.setdefault(name, []).append(member)
    members = {name: _in_sequence(name, pieces) for name, pieces in pieces_of.items()}
    return first._replace(
        members=members, inferences=Inferences.merged(own.inferences for own in collections)
    )


def _in_sequence(name: str, pieces: list[Member]) -> Member:
    if len(pieces) == 1:
        return pieces[0]
    instants = np.concatenate(
        [np.empty(0, np.int64), *(own.instants for own in pieces if own.instants is not None)]
    )
    values = np.concatenate([own.values for own in pieces])
    if len(np.unique(instants)) < len(values):
        raise DataError(
            f"Several sources have a series {quoted(name)}, at the same times or without any. If those are different "
            "series, give them as a dict by their ids."
        )
    local = [own.local for own in pieces if own.local is not None]
    if 0 < len(local) < len(pieces):
        raise DataError(
            f"The series {quoted(name)} has dates in one source, and counts its steps in another. Give all the same "
            "kind of times."
        )
    whole = Member(values, instants, np.concatenate(local) if local else None)
    return whole.take(np.argsort(instants))


def _of_source(source: Source | ById, options: FileOptions) -> Collection:
    if isinstance(source, Mapping):
        return _by_id(source, options)
    if isinstance(source, Location) and tsf.is_tsf(source):
        if options.named_columns:
            raise ValueError(f"{source} has no columns to name. Give its covariates as a table.")
        return tsf.read(source, options.table)
    with ExitStack() as closing, sources.blaming(source if isinstance(source, Location) else "The source"):
        if isinstance(source, Location) and (part := sources.open_array_file(source, options, closing)):
            return _of_grid(part)
        if isinstance(source, Location) or sources.is_frame(source):
            return _of_table(source, options)
        return _of_grid(sources.open_part(source, options, None, closing))


def _by_id(given: ById, options: FileOptions) -> Collection:
    """The columns of each are its features."""
    members = {}
    records = []
    features: list[str] | None = None
    for key, source in given.items():
        name = str(key)
        if not (sources.is_frame(source) or isinstance(source, Location)):
            options.require_no_table("an array")
            members[name] = Member(_as_readings(name, source))
            continue
        with ExitStack() as closing:
            part = joined([sources.open_part(source, options, None, closing)])
            values = part.rows(0, part.steps).reshape(part.steps, -1)
        if part.instants is None and sources.is_frame(source):
            _require_plain_index(name, source)
        records.append(part.inferences)
        columns = part.sensors if part.sensor_count > 1 else part.features
        if columns and len(columns) > 1:
            features = features or columns
            if sorted(features) != sorted(columns):
                raise DataError(
                    f"The series {quoted(name)} has other columns than {listed(features)}. Give all the same."
                )
            values = values[:, [columns.index(feature) for feature in features]]
        members[name] = Member(values, part.instants, part.local)
    layout = UNNAMED if isinstance(next(iter(given), None), int) else BY_ID
    return Collection("The source", layout, members, features, Inferences.merged(records))


def _require_plain_index(name: str, frame: Tensor) -> None:
    index = frame.index.to_numpy()
    if index.dtype.kind in "iu" and (np.diff(index) != 1).any():
        raise DataError(
            f"The index of the series {quoted(name)} has whole numbers that skip or fall. If they are times, give a "
            "long table with a column 'ds'. If not, call reset_index(drop=True)."
        )


def _as_readings(name: str, source: Tensor) -> Array:
    values = (
        np.ma.filled(source.astype(np.float32), np.nan) if np.ma.isMaskedArray(source) else to_numpy(source)
    )
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf":
        raise DataError(
            f"The series {quoted(name)} is {values.dtype} of shape {list(values.shape)}. Give numbers, as [steps] or "
            "[steps, features]."
        )
    return np.asarray(values if values.ndim == 2 else values[:, None])


def _of_table(source: Source, options: FileOptions) -> Collection:
    from unidata_traffic.opening import long_tables, tables  # which load Arrow

    table, roles = tables.with_roles(source, options)
    if roles.sensor is None and roles.times is not None:
        ids = filter(headings.is_id, table.names)
        lone_ids = [name for name in ids if len(table.columns[name].unique()) == 1]
        if len(lone_ids) == 1:  # a long table of one series
            table, roles = tables.with_roles(source, options._replace(sensor_columns=(lone_ids[0],)))
    if roles.sensor is None:
        return _of_grid(tables.part_of(table, roles, options, None))
    rows = long_tables.placed(table, roles)
    order = np.lexsort([rows.steps, rows.columns])
    times = rows.times.take(order)
    end_to_end = Member(roles.readings[order], times.instants, times.clock)
    borders = np.append(0, np.cumsum(np.bincount(rows.columns))).tolist()
    members = {
        name: end_to_end.take(slice(start, stop))
        for name, (start, stop) in zip(rows.sensors, pairwise(borders), strict=True)
    }
    return Collection(table.source, LONG_TABLE, members, roles.names, table.inferences)


def _of_grid(part: Part) -> Collection:
    """Each sensor is a series, from its first reading to its last."""
    whole = joined([part])
    grid = whole.rows(0, whole.steps)
    members = {}
    for column, name in enumerate(whole.sensors or map(str, range(whole.sensor_count))):
        observed = np.flatnonzero(np.isfinite(grid[:, column]).any(axis=1))
        own = slice(observed[0], observed[-1] + 1) if len(observed) else slice(0)
        members[name] = Member(grid[:, column], whole.instants, whole.local).take(own)
    return Collection(whole.origin, whole.layout, members, whole.features, whole.inferences)
