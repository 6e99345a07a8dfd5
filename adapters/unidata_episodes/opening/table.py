"""`TaskTable`: the converted table, and those of its tasks that a dataset holds."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unidata.plugin import Allocate, Array, Cache, Indices, JsonObject, Store, digest
from unidata_episodes.opening import matching
from unidata_episodes.opening.request import Request
from unidata_episodes.opening.schema import Schema
from unidata_episodes.opening.sources import Sources
from unidata_episodes.opening.stored import LABEL_FIELD, Facts, group_field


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
        number_of = {str(task): number for number, task in enumerate(facts.tasks)}
        numbers = np.array([number_of.get(str(task), -1) for task in self.tasks.tolist()], np.int64)
        if (numbers < 0).any() or not np.array_equal(
            _stage_rows(store, self.sources)[numbers], self.stage_rows
        ):
            raise RuntimeError("The table's tasks have changed since the dataset was opened. Open it again.")
        return replace(
            self, store=store, facts=facts, schema=saved, task_numbers=numbers, first_identity=self.identity()
        )

    @property
    def two_stage(self) -> bool:
        """Whether the support and the query come from tables of their own."""
        return self.sources.stage_count == 2

    @property
    def tasks(self) -> Array:
        """The tasks' ids."""
        return np.array(self.facts.tasks)[self.task_numbers]

    @property
    def rows(self) -> Indices:
        """Each task's number of rows."""
        return np.asarray(self.stage_rows.sum(axis=1))

    @property
    def positives(self) -> Indices:
        """Each task's number of rows with a label above 0."""
        by_stage = self.store.arrays["positives"].reshape(-1, self.sources.stage_count)
        return np.asarray(by_stage[self.task_numbers].sum(axis=1))

    def has_one_label(self) -> Array:
        """For each task, whether all its rows have the same label."""
        labels = self._records()[LABEL_FIELD]
        starts = self.store.arrays["starts"][: -1 : self.sources.stage_count]
        is_constant = np.minimum.reduceat(labels, starts) == np.maximum.reduceat(labels, starts)
        return np.asarray(is_constant[self.task_numbers])

    def words_in(self, indices: Indices) -> dict[str, list[str]]:
        """Each text column's words in these tasks, sorted. A second stage is held out, so it does not count."""
        all_stage_rows = _stage_rows(self.store, self.sources)
        is_counted = np.zeros(all_stage_rows.shape, bool)
        is_counted[self.task_numbers[indices], 0] = True
        is_chosen = np.repeat(is_counted.ravel(), all_stage_rows.ravel())
        records = self._records()
        found = {}
        for column, group, span in self.schema.places():
            if column.kind != "text":
                continue
            words = self.facts.words[column.name]
            is_seen = np.zeros(len(words) + 1, bool)  # by code, where 0 is padding
            for codes in records[group_field(group)][:, span].T:
                is_seen[codes[is_chosen].astype(np.intp)] = True
            found[column.name] = [words[place] for place in np.flatnonzero(is_seen[1:])]
        return found

    def identity(self) -> JsonObject:
        """What tells the whole table, as it was opened, from another."""
        if self.first_identity is not None:
            return self.first_identity
        rows = _stage_rows(self.store, self.sources).sum(axis=1)
        words = np.array([word for column in self.facts.words.values() for word in column], object)
        return {
            "rows by task": dict(zip(self.facts.tasks, rows.tolist(), strict=True)),
            "values": digest(self.store.arrays["records"], words),
        }

    def _records(self) -> Array:
        return self.store.arrays["records"].view(self.facts.record_dtype)[:, 0]


def _converted(sources: Sources, request: Request, saved: Schema | None, cache: Cache | None) -> Store:
    if saved is not None:
        saved = replace(saved, embedding_sizes={})  # they change no record, so keep them out of the key
    key = (request, saved, len(sources.stages[0]), sources.splits)
    return Store(partial(_convert, sources, request, saved), cache, "episodes", sources.members, key)


def _convert(sources: Sources, request: Request, saved: Schema | None, allocate: Allocate) -> JsonObject:
    from unidata_episodes.opening.conversion import convert  # a later open needs neither pandas nor Arrow

    return convert(sources.stages, sources.splits, request, saved, allocate).to_json()


def _stage_rows(store: Store, sources: Sources) -> Indices:
    return np.diff(store.arrays["starts"]).reshape(-1, sources.stage_count)
