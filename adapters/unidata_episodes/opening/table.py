"""`TaskTable`: the converted table, and those of its tasks that a dataset holds."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unidata.plugin import Allocate, Array, Cache, Indices, JsonObject, Store, derived, digest
from unidata_episodes.opening import matching
from unidata_episodes.opening.request import Request
from unidata_episodes.opening.schema import Schema
from unidata_episodes.opening.sources import Sources
from unidata_episodes.opening.stored import LABEL_FIELD, MAIN, Facts, array_name


@dataclass(frozen=True, eq=False)
class TaskTable:
    """A frozen view of a store. Arrays with an entry for each task follow the order of `task_numbers`."""

    sources: Sources
    request: Request
    store: Store
    facts: Facts
    schema: Schema
    """The one in force. After `read_with` it is the saved one, while that of `facts` describes these rows."""
    task_numbers: Indices
    """For each task that the dataset holds, its place in the store."""
    stage_rows: Indices
    """`[tasks, stages]`: the number of rows."""
    first_identity: JsonObject | None = None
    """The identity of the table as it was opened, once it has been converted again."""

    @classmethod
    def open(cls, sources: Sources, request: Request, cache: Cache | None) -> "TaskTable":
        """Convert the sources, or find them in the cache."""
        store = _converted(sources, request, None, cache)
        facts = Facts.from_json(store.facts)
        stage_rows = _stage_rows(store, sources)
        return cls(sources, request, store, facts, facts.schema, np.arange(len(stage_rows)), stage_rows)

    def selected(self, indices: Indices) -> "TaskTable":
        """Only these tasks, in the same store."""
        return replace(self, task_numbers=self.task_numbers[indices], stage_rows=self.stage_rows[indices])

    def read_with(self, saved: Schema, cache: Cache | None) -> "TaskTable":
        """The same tasks as `saved` has them read. They are converted again only if that makes a difference."""
        matching.require_same_features(self.facts.schema, saved)
        matching.require_same_widths(dict(self.request.list_widths), saved)
        if matching.reads_alike(self.facts.schema, saved):
            return replace(self, schema=saved)

        self.sources.require_as_opened()
        store = _converted(self.sources, self.request, saved, cache)
        facts = Facts.from_json(store.facts)
        # A task column that is also a feature may have become text, which sorts otherwise.
        number_of = {_as_text(task): number for number, task in enumerate(facts.tasks)}
        numbers = np.array([number_of.get(_as_text(task), -1) for task in self.tasks.tolist()], np.int64)
        stage_rows = _stage_rows(store, self.sources)
        if (numbers < 0).any() or not np.array_equal(stage_rows[numbers], self.stage_rows):
            raise RuntimeError("The table's tasks have changed since the dataset was opened. Open it again.")
        return replace(
            self, store=store, facts=facts, schema=saved, task_numbers=numbers, first_identity=self.identity()
        )

    @property
    def two_stage(self) -> bool:
        """Whether the support and the query come from tables of their own."""
        return self.sources.stage_count == 2

    @derived
    def tasks(self) -> Array:
        """The tasks' ids. Those of several columns are tuples."""
        ids = self.facts.tasks
        if len(self.facts.task) > 1:
            return _read_only(np.fromiter(map(_hashable, ids), object, len(ids))[self.task_numbers])
        return _read_only(np.array(ids)[self.task_numbers])

    @derived
    def rows(self) -> Indices:
        """Each task's number of rows."""
        return _read_only(self.stage_rows.sum(axis=1))

    @property
    def stored_stage_rows(self) -> Indices:
        """As `stage_rows`, for every task of the store."""
        return _stage_rows(self.store, self.sources)

    @property
    def positives(self) -> Indices:
        """Each task's number of rows with a label above 0."""
        by_stage = self.store.arrays["positives"].reshape(-1, self.sources.stage_count)
        return np.asarray(by_stage[self.task_numbers].sum(axis=1))

    def has_one_label(self) -> Array:
        """For each task, whether all its rows have the same label."""
        labels = self.records(MAIN)[LABEL_FIELD]
        starts = self.store.arrays["starts"][: -1 : self.sources.stage_count]
        is_constant = np.minimum.reduceat(labels, starts) == np.maximum.reduceat(labels, starts)
        return np.asarray(is_constant[self.task_numbers])

    def identity(self) -> JsonObject:
        """What tells the whole table, as it was opened, from another."""
        if self.first_identity is not None:
            return self.first_identity
        rows = self.stored_stage_rows.sum(axis=1)
        words = np.array([word for column in self.facts.words.values() for word in column], object)
        sides = [self.store.arrays[array_name(table)] for table in self.facts.side_tables]
        return {
            "rows by task": dict(zip(map(str, self.facts.tasks), rows.tolist(), strict=True)),
            "values": digest(self.store.arrays["records"], words, *sides),
        }

    def records(self, table: int) -> Array:
        """The records of the main table or of a side table, with their fields."""
        return self.facts.records_in(self.store, table)


def _hashable(task: object) -> object:
    return tuple(task) if isinstance(task, list) else task


def _as_text(task: object) -> tuple[str, ...]:
    return tuple(map(str, task)) if isinstance(task, list | tuple) else (str(task),)


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _converted(sources: Sources, request: Request, saved: Schema | None, cache: Cache | None) -> Store:
    if saved is not None:
        saved = replace(saved, embedding_sizes={})  # they change no record, so keep them out of the key
    sides = [(side.key, side.own_key, len(side.tables)) for side in sources.sides]
    key = (request, saved, len(sources.stages[0]), sources.splits, sides)
    return Store(partial(_convert, sources, request, saved), cache, "episodes", sources.members, key)


def _convert(sources: Sources, request: Request, saved: Schema | None, allocate: Allocate) -> JsonObject:
    from unidata_episodes.opening.conversion import convert  # a later open needs neither Arrow nor DuckDB

    return convert(sources, request, saved, allocate).to_json()


def _stage_rows(store: Store, sources: Sources) -> Indices:
    return np.diff(store.arrays["starts"]).reshape(-1, sources.stage_count)
