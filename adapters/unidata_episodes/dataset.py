"""`EpisodeDataset`. `opening` converts the table and holds its tasks, and `reading` makes episodes of them."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    BaseDataset,
    Cache,
    Context,
    DataError,
    Finding,
    Indices,
    Inferences,
    JsonObject,
    Location,
    PathLike,
    TableOptions,
    derived,
    listed,
    split_of_each_sample,
)
from unidata_episodes import sample_data
from unidata_episodes.batch import EpisodeBatch
from unidata_episodes.few_shot.dataset import FewShotDataset
from unidata_episodes.inspection.findings import findings_of
from unidata_episodes.normalizing import Normalize, methods_by_column
from unidata_episodes.opening import matching, recognising
from unidata_episodes.opening.request import Features, Request
from unidata_episodes.opening.schema import Schema
from unidata_episodes.opening.sources import Source, Sources
from unidata_episodes.opening.table import TaskTable
from unidata_episodes.options import WEIGHT_POWERS, EpisodeOptions
from unidata_episodes.reading import fitting, selecting, shortfalls
from unidata_episodes.reading.decoding import vocabularies_in
from unidata_episodes.reading.episodes import EpisodeReader

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_SHOT_OPTIONS = ("source", "ways", "framework", "seed", "dataset_name")

_VALUES_PER_READ = 400_000
_MOST_EPISODES_PER_READ = 512


class EpisodeDataset(BaseDataset[EpisodeBatch]):
    """A table whose rows belong to tasks. A sample is one task's episode: a support set and a query set.

    Args:
        source: a DataFrame; or tables in any format, or their folder; or a dict of those by split.
            A labelled unidata dataset with `ways` gives a `FewShotDataset` instead.
        task, label: those columns; a task may be a list of several. The MetaHeac table needs none of these three.
        features: a list of columns, or a dict of named lists; each list becomes one array.
        join: side tables by the column that holds their keys, each perhaps as `(table, its name for the key)`.
        unmatched: "unknown" reads the side features of a key without a match as empty cells.
        order_by: a column of times or numbers. Each support then comes before its query.
        second_stage: a second table. Each task's rows in the first are then its support, and those in
            the second its query. True takes the two files of `source` in name order.
        categorical: columns of numbers to encode by a vocabulary, as text is.
        dense: columns of whole numbers that are quantities, and so are read as floats.
        list_widths: the width to pad or cut a column's lists to; by default that of the longest.
        header, separator, decimal, encoding, time_format, key: how a table is spelled, where that is in doubt.
    """

    kind = "episodes"
    random_evaluation = True
    options: EpisodeOptions

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        """Episodes of another dataset have options of their own, and so a class of their own."""
        source = arguments[0] if arguments else options.get("source")
        if not isinstance(source, BaseDataset):
            return super().__new__(cls)
        if len(arguments) > 1 or "ways" not in options or options.keys() - _FEW_SHOT_OPTIONS:
            raise ValueError(
                f"Episodes of a dataset need ways=, as in ways=5, and take only {listed(_FEW_SHOT_OPTIONS)}."
            )
        if cls.framework != BaseDataset.framework:
            options.setdefault("framework", cls.framework)
        return FewShotDataset(*arguments, **options)

    def __init__(
        self,
        source: Source,
        task: str | Sequence[str] | None = None,
        label: str | None = None,
        features: Features | None = None,
        *,
        ways: int | None = None,
        join: Mapping[str, Source] | None = None,
        unmatched: Literal["raise", "unknown"] = "raise",
        order_by: str | None = None,
        second_stage: Source = None,
        categorical: Sequence[str] | None = None,
        dense: Sequence[str] | None = None,
        list_widths: Mapping[str, int] | None = None,
        header: bool | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        time_format: str | None = None,
        key: str | None = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        if ways is not None:
            raise ValueError(
                "ways= is for a labelled dataset, as in EpisodeDataset(ImageDataset(folder), ways=5)."
            )
        if unmatched == "unknown" and not join:
            raise ValueError("unmatched= applies only with join=. Leave it out.")
        spelling = TableOptions(header, separator, decimal, encoding, time_format, key)
        request = Request.of(
            task,
            label,
            features,
            spelling,
            categorical=categorical,
            dense=dense,
            list_widths=list_widths,
            order_by=order_by,
            unmatched=unmatched,
        )
        sources = Sources(source, second_stage, join)
        self._table = TaskTable.open(sources, request, self.cache)
        self.dataset_catalog = self._table.facts.preset or "custom"
        if sources.paths:
            self.dataset_dir = sources.paths[0].parent
        if sources.paths and sources.is_one_table:
            self.dataset_name = dataset_name or sources.paths[0].stem
        if sources.splits:
            split_of_task = np.array(SPLIT_NAMES)[self._table.store.arrays["splits"]]
            self.adopt_split({split: split_of_task == split for split in set(sources.splits)})

    def __len__(self) -> int:
        return len(self._table.task_numbers)

    def preprocess(
        self,
        batch_size: int | None = None,
        shots: int = 32,
        queries: int | Literal["all"] | None = None,
        task_weights: Literal["size", "sqrt", "uniform"] = "size",
        episodes_per_epoch: int | None = None,
        layout: Literal["stacked", "nested"] = "stacked",
        *,
        small_tasks: Literal["replace", "drop", "raise"] = "replace",
        positives: int = 0,
        query_width: int | None = None,
        normalize: Normalize = None,
    ) -> Self:
        """Choose what an episode looks like.

        Args:
            batch_size: tasks in a batch; by default 5, and 1 for two stages unless `queries` is "all".
            shots, queries: rows in the support and in the query; `queries` defaults to `shots`. "all" has
                every remaining row once in evaluation, padded, and adds the field `query_mask`.
            task_weights: how often training picks a task, by its rows.
            episodes_per_epoch: by default train's rows over `shots`, rounded up.
            layout: "nested" gives lists by task, as PaddleRec does.
            small_tasks: a task with too few rows is divided into two pools that are sampled with
                replacement, or is left out, or is an error.
            positives: the least number of rows with a label above 0 in each of the two sets.
            query_width: with `queries="all"`, the rows of one query. A longer task takes several episodes.
            normalize: "std", "max01" or "max11" for every column of floats, a list of columns, or a dict by column.
        """
        takes_whole_stages = self.two_stage and queries != "all"
        if batch_size is None:
            batch_size = 1 if takes_whole_stages else 5
        if takes_whole_stages and batch_size != 1:
            raise ValueError(
                f"batch_size={batch_size!r} does not apply to two stages, whose batch is one task. Leave it out, or "
                "pass queries='all'."
            )
        if shots == 0 and (queries is None or takes_whole_stages):
            raise ValueError("shots=0 needs queries=, such as queries='all'.")
        if positives and self._table.request.order_by:
            raise ValueError(
                "positives= picks rows by their labels, and order_by= by their times. Leave one out."
            )
        options = EpisodeOptions(
            batch_size,
            shots=shots,
            queries=shots if queries is None else queries,
            task_weights=task_weights,
            episodes_per_epoch=episodes_per_epoch,
            layout=layout,
            small_tasks=small_tasks,
            positives=positives,
            query_width=query_width,
            normalize=methods_by_column(normalize, self._table.facts),
        )
        return self.configure(options)

    # Tasks and columns

    @property
    def two_stage(self) -> bool:
        """Whether the support and the query come from tables of their own."""
        return self._table.two_stage

    @property
    def tasks(self) -> Array:
        """The tasks' ids: sample i is the task `tasks[i]`. They are sorted, unless `select` reordered them."""
        return self._table.tasks

    @property
    def task_rows(self) -> Indices:
        """Each task's number of rows."""
        return self._table.rows

    @property
    def task_positives(self) -> Indices:
        """Each task's number of rows with a label above 0."""
        return self._table.positives

    @property
    def columns(self) -> dict[str, slice]:
        """Where each column lies on the last axis of its group's array."""
        return {place.column.name: place.span for place in self._table.schema.places()}

    @property
    def vocabularies(self) -> dict[str, list[str]]:
        """Each text column's words in train. Their ids start at 1; 0 is for any other word, and for padding."""
        return {name: list(words) for name, words in vocabularies_in(self.fitted).items()}

    @property
    def vocabulary_sizes(self) -> dict[str, int]:
        """The rows that an embedding needs, for each column of text or of ids."""
        schema = self._table.schema
        sizes = {}
        for name, column in schema.columns.items():
            if column.kind == "text":
                sizes[name] = len(self.fitted[name]) + 1
            elif name in schema.embedding_sizes:
                sizes[name] = schema.embedding_sizes[name]
        return sizes

    def fit(self) -> JsonObject:
        """The vocabularies, and the statistics of dense columns. A table without text can do without a train split."""
        if self.is_split and self.train_indices is None and not self._table.facts.words:
            return {}
        return fitting.fit(self._table, self.fit_indices)

    # Episodes

    def served(self, indices: Indices) -> Indices:
        """The tasks that `small_tasks` keeps."""
        own = shortfalls.shortfalls_of(self._table, self.options)
        return shortfalls.usable_tasks(own, self.options.small_tasks, self.tasks, indices)

    def sample_parts(self, indices: Indices) -> Indices | None:
        """With `queries="all"`, a task takes as many episodes as its remaining rows need."""
        if self.options.queries != "all":
            return None
        remaining = selecting.remaining_rows(self._table.stage_rows[indices], self.options.shots)
        return np.ceil(remaining / selecting.query_width(self._table, self.options)).astype(np.int64)

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        """The tasks' weights, and the number of episodes in an epoch."""
        options = self.options
        rows = self.task_rows[indices]
        rows_at_a_time = options.shots or selecting.query_width(self._table, options)
        usual_length = len(indices) if self.two_stage else math.ceil(rows.sum() / rows_at_a_time)
        return rows ** WEIGHT_POWERS[options.task_weights], options.episodes_per_epoch or usual_length

    @property
    def samples_per_read(self) -> int:
        """Small episodes cost more in calls than in bytes."""
        if self.two_stage:
            return 1
        rows = self.options.shots + selecting.query_width(self._table, self.options)
        row_width = sum(group.width for group in self._table.schema.groups) + 1
        return min(_VALUES_PER_READ // (rows * row_width), _MOST_EPISODES_PER_READ)

    def read(self, indices: Indices, context: Context) -> EpisodeBatch:
        """An episode for each of the tasks at `indices`."""
        return self._reader.read(indices, context)

    @derived
    def _reader(self) -> EpisodeReader:
        reader = EpisodeReader(self._table, self.options, self.fitted)
        self._table.store.expect_random_reads()  # only now, since fitting reads the rows in order
        return reader

    # `select` and `concat`

    def keep_samples(self, indices: Indices) -> None:
        """Hold only these tasks. The converted table is shared."""
        self._table = self._table.selected(indices)

    def append_samples(self, others: Sequence[Self]) -> None:
        """Refuse, as tables must be joined before they are converted."""
        raise TypeError(
            "Episode datasets cannot be concatenated: a task may have rows in several tables, and each table "
            "has its own words and list widths. Open them together, as in EpisodeDataset([first, second], ...)."
        )

    # Saved state

    def identity(self) -> JsonObject:
        """The rows of each task and a digest of their values, as the table was opened."""
        return self._table.identity()

    def extra_state(self) -> JsonObject:
        """The schema: the groups, their columns' kinds and widths, the dtypes, the embedding sizes and the clock."""
        return {**self._table.schema.to_json(), "order by": self._table.request.order_by}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        """Read the table with a saved schema, and warn of values that the saved data did not have."""
        saved = Schema.from_json(extra_state)
        if (order_by := extra_state.get("order by")) and not self._table.request.order_by:
            raise DataError(
                f"The saved episodes followed {order_by!r} in time, and these would put later rows into the support. "
                "Open the table with order_by=.",
                [{"order_by": order_by}],
            )
        self._table = self._table.read_with(saved, self.cache)
        facts = self._table.facts
        for caution in matching.cautions(facts.schema, facts.padded, saved):
            warnings.warn(caution, stacklevel=3)  # at the call of `load_state`

    def schema_from_version_1(
        self, extra_state: JsonObject, identity: JsonObject, fitted: JsonObject
    ) -> JsonObject:
        """Such a file has the columns' order and widths, and text columns' words. The rest is this table's."""
        widths = extra_state.get("widths")
        if not isinstance(widths, dict) or not all(isinstance(width, int) for width in widths.values()):
            raise ValueError("The saved widths of the features are damaged. Save the state again.")
        schema = matching.schema_from_widths(self._table.facts.schema, widths)
        return matching.with_text_columns(schema, set(vocabularies_in(fitted))).to_json()

    # Inspection and the command line

    def describe(self) -> JsonObject:
        """The columns' roles, the groups' shapes, and the tasks that are too small."""
        table = self._table
        facts = table.facts
        return {
            "preset": table.facts.preset,
            "task": facts.task[0] if len(facts.task) == 1 else facts.task,
            "label": table.facts.label,
            "rows": int(table.rows.sum()),
            "two stages": table.two_stage,
            "features": {group.name or "x": f"{group.dtype}[{group.width}]" for group in table.schema.groups},
            "text columns": list(table.facts.words),
            "order by": table.request.order_by,
            "empty cells": facts.empty_cells,
            **({"rows without a match": facts.unmatched} if facts.unmatched else {}),
            **shortfalls.small_tasks_in_info(
                shortfalls.shortfalls_of(table, self.options), table.tasks, table.rows
            ),
        }

    def inferences(self) -> Inferences:
        """How the table is spelled, the features' types, and the columns that are not used."""
        return Inferences.from_json(self._table.facts.inferences)

    def findings(self) -> Iterator[Finding]:
        """Small tasks, tasks with one label, and tables that are given twice."""
        return findings_of(self._table, self.options)

    def draw(self, figure: "Figure", samples: Sequence[EpisodeBatch], ids: Indices) -> None:
        """Draw the tasks' sizes, and what these episodes are made of."""
        from unidata_episodes.inspection import plotting

        plotting.draw(figure, self._table, self.options, split_of_each_sample(self), samples, ids)

    def suggested_options(self) -> JsonObject:
        """Drop small tasks if some could give no episode at all, with few enough shots for half of the others."""
        is_unusable = shortfalls.without_two_sets(self._table).applies
        if not is_unusable.any():
            return {}
        if self.two_stage or is_unusable.all():
            return {"small_tasks": "drop"}
        shots = int(np.median(self.task_rows[~is_unusable])) // 2
        return {"small_tasks": "drop", **({"shots": shots} if shots < self.options.shots else {})}

    @classmethod
    def recognise(cls, path: Location) -> int:
        """How much `path` looks like a table of tasks."""
        return recognising.score(path)

    @classmethod
    def sample(cls, folder: Path) -> Self:
        """Generated ads, with a column of each kind."""
        features = {"user": ["taste", "age"], "ids": ["city", "topics"]}
        data = cls(sample_data.write_ads(folder), "ad", "click", features, cache=folder / ".cache")
        return data.preprocess(batch_size=4, shots=16, episodes_per_epoch=60)
