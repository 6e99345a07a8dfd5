"""`EpisodeDataset`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from unidata.plugin import (
    Allocate,
    Array,
    BaseDataset,
    Cache,
    Context,
    Finding,
    Indices,
    PathLike,
    Store,
    UnevenBatchError,
    derived,
    differences,
    digest,
    listed,
    named_tuple,
)
from unidata_episodes import checking, drawing, layout, recognising, samples, sources
from unidata_episodes.options import WEIGHT_POWERS, EpisodeOptions
from unidata_episodes.schema import Schema


class EpisodeBatch(NamedTuple):
    """An x is `[tasks, rows, width]`, or a NamedTuple of those by group; a y is `[tasks, rows]`."""

    support_x: Any
    support_y: Any
    query_x: Any
    query_y: Any


def _convert(stages: list[list[Any]], schema: Schema, allocate: Allocate) -> dict[str, Any]:
    from unidata_episodes.conversion import convert  # a later open needs neither pandas nor Arrow

    return convert(stages, schema, allocate)


class EpisodeDataset(BaseDataset):
    """A table whose rows belong to tasks. A sample is one task's episode: a support set and a query set.

    Args:
        source: a DataFrame; or pickle, Parquet or CSV files, or their folder.
        task, label: those columns. The MetaHeac table needs none of these three.
        features: a list of columns, or a dict of named lists; each list becomes one array.
        second_stage: a second table. Each task's rows in the first are then its support, and those in
            the second its query. True takes the two files of `source` in name order.
        categorical: columns of numbers to encode by a vocabulary, as text is.
        list_widths: the width to pad or cut a column's lists to; by default that of the longest.
    """

    kind = "episodes"
    random_evaluation = True
    options: EpisodeOptions

    def __init__(
        self,
        source: Any,
        task: str | None = None,
        label: str | None = None,
        features: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
        *,
        second_stage: Any = None,
        categorical: Sequence[str] | None = None,
        list_widths: Mapping[str, int] | None = None,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(framework=framework, seed=seed, cache=cache, dataset_name=dataset_name)
        schema, stages = (
            Schema.of(task, label, features, categorical, list_widths),
            sources.stages(source, second_stage),
        )
        if isinstance(features, Mapping):
            named_tuple("Features", tuple(features))  # refuses unusable names before the long work
        given = [one for stage in stages for one in stage]
        paths = given if all(isinstance(one, Path) for one in given) else []
        self._store = Store(
            partial(_convert, stages, schema), self.cache, "episodes", paths, (schema, len(stages[0]))
        )
        self._facts, self.two_stage = self._store.facts, len(stages) == 2
        self._sizes = np.diff(self._store.arrays["starts"]).reshape(-1, len(stages))
        self.dataset_catalog = self._facts["preset"] or "custom"
        if paths:
            self.dataset_dir = paths[0].parent
            if len(paths) == 1:
                self.dataset_name = dataset_name or paths[0].stem

    def __len__(self) -> int:
        return len(self._sizes)

    def preprocess(
        self,
        batch_size: int = 5,
        shots: int = 32,
        queries: int | None = None,
        task_weights: Literal["size", "sqrt", "uniform"] = "size",
        episodes_per_epoch: int | None = None,
        layout: Literal["stacked", "nested"] = "stacked",
        *,
        small_tasks: Literal["replace", "drop", "raise"] = "replace",
        positives: int = 0,
    ) -> Self:
        """Choose what an episode looks like.

        Args:
            batch_size: tasks in a batch; always 1 for two stages.
            shots, queries: rows in the support and in the query; `queries` defaults to `shots`.
            task_weights: how often training draws a task, by its rows.
            episodes_per_epoch: by default train's rows over `shots`, rounded up.
            layout: "nested" gives lists by task, as PaddleRec does.
            small_tasks: a task with too few rows is divided into two pools that are drawn with
                replacement, or is left out, or is an error.
            positives: the least number of rows with a label above 0 in each of the two sets.
        """
        options = EpisodeOptions(
            1 if self.two_stage else batch_size,
            shots=shots,
            queries=shots if queries is None else queries,
            task_weights=task_weights,
            episodes_per_epoch=episodes_per_epoch,
            layout=layout,
            small_tasks=small_tasks,
            positives=positives,
        )
        return self.configure(options)

    # Tasks and columns

    @property
    def tasks(self) -> Array:
        """The tasks' ids, sorted. Sample i is the task `tasks[i]`."""
        return np.array(self._facts["tasks"])

    @property
    def task_rows(self) -> Indices:
        return np.asarray(self._sizes.sum(axis=1))

    @property
    def task_positives(self) -> Indices:
        """Each task's rows with a label above 0."""
        return np.asarray(self._store.arrays["positives"].reshape(self._sizes.shape).sum(axis=1))

    @property
    def columns(self) -> dict[str, slice]:
        """Where each column lies on the last axis of its group's array."""
        return {slot.name: slice(slot.start, slot.stop) for _, slot in layout.slots(self._facts)}

    @property
    def vocabularies(self) -> dict[str, list[str]]:
        """Each text column's words in train. Their ids start at 1; 0 is for any other word, and for padding."""
        return {name: list(words) for name, words in self.fitted.items()}

    @property
    def vocabulary_sizes(self) -> dict[str, int]:
        """The rows that an embedding needs, for each column of text or of ids."""
        return {
            slot.name: len(self.fitted[slot.name]) + 1 if slot.kind == "text" else int(slot.high) + 1
            for _, slot in layout.slots(self._facts)
            if slot.kind != "float" and slot.low >= 0
        }

    def fit(self) -> dict[str, Any]:
        words = self._facts["words"]
        if not words:
            return {}
        in_train = np.zeros(self._sizes.shape, bool)
        in_train[self.fit_indices, 0] = True
        chosen = np.repeat(in_train.ravel(), self._sizes.ravel())
        records = self._store.arrays["records"].view(layout.record_type(self._facts))[:, 0]
        vocabularies = {}
        for number, slot in layout.slots(self._facts):
            if slot.kind == "text":
                seen = np.zeros(len(words[slot.name]) + 1, bool)
                for place in range(slot.start, slot.stop):
                    seen[records[f"group{number}"][:, place][chosen].astype(np.intp)] = True
                vocabularies[slot.name] = [words[slot.name][code] for code in np.flatnonzero(seen[1:])]
        return vocabularies

    # Episodes

    def _shortfalls(self) -> dict[str, Array]:
        """Which tasks lack what."""
        if self.two_stage:
            return {"rows in one stage only": (self._sizes == 0).any(axis=1)}
        options, rows = self.options, self.task_rows
        return {
            "a single row": rows < 2,
            f"fewer than {2 * options.positives} positive rows": self.task_positives < 2 * options.positives,
            f"fewer than {options.shots + options.queries} rows": rows < options.shots + options.queries,
        }

    def served(self, indices: Indices) -> Indices:
        policy, shortfalls = self.options.small_tasks, list(self._shortfalls().items())
        for lack, tasks in shortfalls[: 2 if policy == "replace" else None]:
            if policy != "drop" and len(short := indices[tasks[indices]]):
                raise ValueError(
                    f"The tasks {listed(self.tasks[short], 20)} have {lack}. Pass small_tasks='drop' to "
                    "preprocess() to leave them out, or ask for less."
                )
            indices = indices[~tasks[indices]]
        if not len(indices):
            raise ValueError(
                "small_tasks='drop' leaves this split with no task. Lower shots, queries or positives."
            )
        return indices

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        options, rows = self.options, self.task_rows[indices]
        usual = len(indices) if self.two_stage else math.ceil(rows.sum() / options.shots)
        return rows ** WEIGHT_POWERS[options.task_weights], options.episodes_per_epoch or usual

    @derived
    def _decode(self) -> layout.Decoder:
        return layout.Decoder(self._facts, self.fitted)

    @derived
    def _features_type(self) -> Any:
        names = tuple(group["name"] for group in self._facts["groups"])
        return None if names == ("",) else named_tuple("Features", names)

    @derived
    def _refills(self) -> bool:
        """Whether some episode needs a second set of random numbers."""
        return bool(
            self.options.positives or self.task_rows.min() < self.options.shots + self.options.queries
        )

    def read(self, indices: Indices, context: Context) -> EpisodeBatch:
        arrays, options, count = self._store.arrays, self.options, len(indices)
        if self.two_stage:
            rows, shots = self._stage_rows(indices, context), int(self._sizes[indices[0], 0])
        else:
            shots, numbers = (
                options.shots,
                context.random("rows", 1 + self._refills, options.shots + options.queries),
            )
            index = arrays["starts"], arrays["positives"], arrays["by_label"]
            rows = drawing.draw(indices, *index, shots, options.queries, options.positives, numbers)
        fields, border = self._decode(context.take(arrays["records"], rows)), count * shots
        support = self._arranged([field[:border].reshape(count, -1, *field.shape[1:]) for field in fields])
        query = self._arranged([field[border:].reshape(count, -1, *field.shape[1:]) for field in fields])
        return EpisodeBatch(*support, *query)

    def _stage_rows(self, indices: Indices, context: Context) -> Indices:
        """The whole first stage, shuffled, and the whole second stage in its order."""
        if len(np.unique(self._sizes[indices], axis=0)) > 1:
            raise UnevenBatchError("With two stages, tasks differ in size. Use batch_size=1.")
        starts, (shots, queries) = self._store.arrays["starts"], self._sizes[indices[0]]
        support = starts[2 * indices, None] + context.random("rows", shots).argsort(axis=1)
        return np.append(support, starts[2 * indices + 1, None] + np.arange(queries))

    def _arranged(self, fields: list[Array]) -> tuple[Any, Any]:
        *groups, y = fields
        if self.options.layout == "nested":
            return list(map(list, zip(*groups, strict=True))) if self._features_type else list(
                groups[0]
            ), list(y)
        return self._features_type._make(groups) if self._features_type else groups[0], y

    # Description and saved state

    def _group_shapes(self) -> dict[str, str]:
        return {
            group["name"] or "x": f"{group['delivered']}[{group['width']}]" for group in self._facts["groups"]
        }

    def describe(self) -> dict[str, Any]:
        small = np.any(list(self._shortfalls().values()), axis=0)
        return {
            **{key: self._facts[key] for key in ("preset", "task", "label")},
            "rows": int(self._sizes.sum()),
            "two stages": self.two_stage,
            "features": self._group_shapes(),
            "text columns": list(self._facts["words"]),
            "small tasks": dict(zip(self.tasks[small].tolist(), self.task_rows[small].tolist(), strict=True)),
        }

    def findings(self) -> Iterator[Finding]:
        labels = self._store.arrays["records"].view(layout.record_type(self._facts))[:, 0]["label"]
        return checking.findings(self, self._shortfalls(), labels, self._facts)

    def draw(self, figure: Any, samples: Sequence[Any], ids: Indices) -> None:
        from unidata_episodes import plotting

        plotting.draw(self, figure, samples, ids)

    def suggested_options(self) -> dict[str, Any]:
        return {"small_tasks": "drop"} if next(iter(self._shortfalls().values())).any() else {}

    def identity(self) -> dict[str, Any]:
        words = np.array([word for column in self._facts["words"].values() for word in column], object)
        rows = dict(zip(self._facts["tasks"], self.task_rows.tolist(), strict=True))
        return {"rows by task": rows, "values": digest(self._store.arrays["records"], words)}

    def extra_state(self) -> dict[str, Any]:
        return {"widths": {name: span.stop - span.start for name, span in self.columns.items()}}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        if changes := differences(extra_state, self.extra_state()):
            raise ValueError(
                f"The saved features differ: {changes}. Pass the same features= and list_widths=."
            )

    @classmethod
    def recognise(cls, path: Path) -> int:
        return recognising.score(path)

    @classmethod
    def sample(cls, folder: Path) -> Self:
        features = {"user": ["taste", "age"], "ids": ["city", "topics"]}
        data = cls(samples.write_ads(folder), "ad", "click", features, cache=folder / ".cache")
        return data.preprocess(batch_size=4, shots=16, episodes_per_epoch=60)
