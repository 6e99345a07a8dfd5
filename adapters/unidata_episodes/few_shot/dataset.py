"""`FewShotDataset`, which `EpisodeDataset(dataset, ways=5)` gives."""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from unidata.plugin import (
    SPLIT_NAMES,
    Array,
    BaseDataset,
    Context,
    DataError,
    Finding,
    Indices,
    Inferences,
    JsonObject,
    derived,
    digest,
    listed,
    whole_number,
)
from unidata_episodes.batch import EpisodeBatch
from unidata_episodes.few_shot.divisions import Divisions
from unidata_episodes.few_shot.members import Members
from unidata_episodes.few_shot.reading import FewShotReader
from unidata_episodes.inspection.findings import small_task_findings
from unidata_episodes.options import FewShotOptions
from unidata_episodes.reading.shortfalls import Shortfall, small_tasks_in_info, usable_tasks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type ClassSelection = ArrayLike | range | Sequence[str]


class FewShotDataset(BaseDataset[EpisodeBatch]):
    """N-way K-shot episodes over a labelled dataset. Its samples are the classes, so splits hold out whole ones.

    Args:
        source: a unidata dataset with one class for each sample, preprocessed as its samples should be.
        ways: the classes in an episode.
        seed: by default that of `source`.
    """

    kind = "few-shot"
    random_evaluation = True
    options: FewShotOptions

    def __init__(
        self,
        source: BaseDataset,
        ways: int,
        *,
        framework: str | None = None,
        seed: int | None = None,
        dataset_name: str | None = None,
    ) -> None:
        super().__init__(
            framework=framework or source.framework,
            seed=source.seed if seed is None else seed,
            cache=source.cache or False,
            dataset_name=dataset_name or source.dataset_name,
        )
        self.ways = whole_number("ways", ways, 2)
        self.dataset_dir = source.dataset_dir
        self._source = copy.copy(source)  # so that later changes to it do not reach these episodes
        self._members = Members.of(source)
        given = self._members.given_splits(source)
        self._pools_given_splits = given is None
        if given:
            self.adopt_split(given)

    def __len__(self) -> int:
        return len(self._members.names)

    def preprocess(
        self,
        batch_size: int = 4,
        shots: int = 1,
        queries: int = 15,
        *,
        episodes_per_epoch: int | None = None,
        eval_episodes: int = 600,
        small_tasks: Literal["replace", "drop", "raise"] = "raise",
        with_classes: bool = False,
    ) -> Self:
        """Choose what an episode looks like.

        Args:
            batch_size: episodes in a batch.
            shots, queries: samples of each class in the support and in the query.
            episodes_per_epoch: by default as many as hold train's number of samples.
            eval_episodes: the fixed episodes of each loader outside training.
            small_tasks: a class with too few samples is an error, or is left out, or repeats some.
            with_classes: add the field `classes`, with the place in `class_names` that each label stands for.
        """
        options = FewShotOptions(
            batch_size,
            shots=shots,
            queries=queries,
            episodes_per_epoch=episodes_per_epoch,
            eval_episodes=eval_episodes,
            small_tasks=small_tasks,
            with_classes=with_classes,
        )
        return self.configure(options)

    # Classes

    @property
    def class_names(self) -> list[str]:
        """The name of each class: sample i of this dataset is the class `class_names[i]`."""
        return list(self._members.names.tolist())

    @property
    def class_sizes(self) -> Indices:
        """Each class's number of samples."""
        return self._members.sizes

    def split_groups(self) -> Array | None:
        """Classes that share a group of the labelled dataset, such as a patient, stay in one split."""
        groups = self._source.group_codes
        if groups is None:
            return None
        leaders = self._members.linked_by(groups)
        return self._members.names[leaders] if len(np.unique(leaders)) < len(self) else None

    def set_split(
        self,
        train: ClassSelection | None = None,
        validation: ClassSelection | None = None,
        test: ClassSelection | None = None,
        *,
        resplit: bool = False,
    ) -> Self:
        """As for any kind, and each split may also be a list of the classes' names, as published splits are."""
        by_split = zip(SPLIT_NAMES, (train, validation, test), strict=True)
        return super().set_split(
            *(self._numbered(split, classes) for split, classes in by_split), resplit=resplit
        )

    def _numbered(self, split: str, classes: ClassSelection | None) -> ArrayLike | range | None:
        """The places of classes that are given by name. Anything else is left as it is."""
        given = np.asarray(classes)
        names = [str(name) for name in given.ravel().tolist()]
        place_of = {name: place for place, name in enumerate(self.class_names)}
        unknown = [name for name in names if name not in place_of]
        if classes is not None and given.dtype.kind in "UO":
            if unknown:
                raise ValueError(
                    f"{split} names the classes {listed(unknown)}, but there are only {listed(place_of)}."
                )
            return [place_of[name] for name in dict.fromkeys(names)]
        are_plain_numbers = given.dtype.kind in "iu" and isinstance(classes, list | tuple | range)
        if are_plain_numbers and not unknown and [place_of[name] for name in names] != given.tolist():
            raise ValueError(
                f"{split} holds {listed(given.tolist())}, which could be classes or their places in class_names. Give "
                "classes as text, and places as a NumPy array."
            )
        return classes

    # Episodes

    @derived
    def source(self) -> BaseDataset:
        """The labelled dataset, with the statistics of train's classes. Use it to prepare new inputs."""
        source = copy.copy(self._source)
        source.framework, source.cache = self.framework, self.cache
        source.adopt_statistics(self.fitted)
        return source

    def fit(self) -> JsonObject:
        """What the labelled dataset fits when train's classes are its train."""
        source = copy.copy(self._source)
        source.cache = self.cache
        if self.is_split and self.train_indices is None:
            return source.set_split(test=self._members.samples, resplit=True).fitted
        return source.set_split(train=self._members.samples_of(self.fit_indices), resplit=True).fitted

    def served(self, indices: Indices) -> Indices:
        """The classes that `small_tasks` keeps. Each split must keep enough for an episode."""
        with_samples = indices[self.class_sizes[indices] > 0]
        kept = usable_tasks(self._shortfalls(), self.options.small_tasks, self._members.names, with_samples)
        for name, pool in self._pools.items():
            if len(pool) < self.ways and np.isin(pool, kept).any():
                raise DataError(
                    f"{name} has {len(pool)} usable classes, and an episode needs ways={self.ways}. Give it more, or "
                    "lower ways."
                )
        return kept

    def sample_parts(self, indices: Indices) -> Indices:
        """The episodes of evaluation are shared evenly among the classes. Each has its class among its ways."""
        borders = np.arange(len(indices) + 1) * self.options.eval_episodes // len(indices)
        return np.diff(borders)

    def training_draws(self, indices: Indices) -> tuple[Array | None, int]:
        """Every class is equally likely."""
        options = self.options
        in_an_episode = self.ways * (options.shots + options.queries)
        usual_length = math.ceil(self.class_sizes[indices].sum() / in_an_episode)
        return np.ones(len(indices)), options.episodes_per_epoch or usual_length

    def read(self, indices: Indices, context: Context) -> EpisodeBatch:
        """An episode for each of the classes at `indices`, with other classes of the same split."""
        return self._reader.read(indices, context)

    @derived
    def _reader(self) -> FewShotReader:
        return FewShotReader(
            self.source, self._members, self._divisions, list(self._pools.values()), self.ways, self.options
        )

    @derived
    def _divisions(self) -> Divisions:
        return Divisions(self._members, self._source.group_codes, self.options.shots, self.options.queries)

    @derived
    def _pools(self) -> dict[str, Indices]:
        """The usable classes of each split, and those of none."""
        is_usable = self.class_sizes > 0
        for shortfall in self._shortfalls():
            if self.options.small_tasks != "replace" or not shortfall.allows_an_episode:
                is_usable &= ~shortfall.applies
        pools = {name: self.required_indices(name) for name in self.split_sizes}
        rest = np.setdiff1d(np.arange(len(self)), np.concatenate([np.arange(0), *pools.values()]))
        pools["What is in no split" if self.is_split else "The dataset"] = rest
        return {name: classes[is_usable[classes]] for name, classes in pools.items()}

    def _shortfalls(self) -> list[Shortfall]:
        sizes = self.class_sizes
        needed = self.options.shots + self.options.queries
        too_few = Shortfall(
            f"fewer than {needed} samples", (sizes > 0) & (sizes < needed), allows_an_episode=True
        )
        if not self.options.shots:
            return [too_few]
        undividable = Shortfall(
            "groups that cannot be divided between a support and a query",
            self._divisions.is_short & ~too_few.applies,
            allows_an_episode=True,
        )
        return [Shortfall("a single sample", sizes == 1), too_few, undividable]

    # Saved state

    def identity(self) -> JsonObject:
        """The classes with their samples, and the identity of the labelled dataset."""
        members = self._members
        return {
            "classes": digest(members.names, members.starts, members.samples),
            "source": self._source.identity(),
        }

    def extra_state(self) -> JsonObject:
        """The ways, and how the labelled dataset is preprocessed. New data may have any classes."""
        info = self._source.info
        return {"ways": self.ways, "source kind": info["kind"], "source preprocessing": info["preprocessing"]}

    def restore(self, extra_state: Mapping[str, Any]) -> None:
        """Take the saved ways, and preprocess the labelled dataset as the saved one was."""
        own = self.extra_state()
        if extra_state["source kind"] != own["source kind"]:
            raise DataError(
                f"The saved episodes were of {extra_state['source kind']!r} data, not {own['source kind']!r}."
            )
        self.ways = whole_number("ways", extra_state["ways"], 2)
        if extra_state["source preprocessing"] != own["source preprocessing"]:
            self._source = copy.copy(self._source).reset_preprocessing()
            if extra_state["source preprocessing"] is not None:
                self._source.restore_options(extra_state["source preprocessing"])

    # Inspection

    def describe(self) -> JsonObject:
        """The ways, the labelled samples, and the classes that are too small."""
        return {
            "ways": self.ways,
            "evaluation episodes": self.options.eval_episodes,
            "labelled samples": len(self._members.samples),
            **small_tasks_in_info(self._shortfalls(), self._members.names, self.class_sizes),
        }

    def inferences(self) -> Inferences:
        """What became of the labelled dataset's own splits, and its samples without a class."""
        inferences = Inferences()
        if self._source.is_split:
            how = (
                "pooled, as they share classes"
                if self._pools_given_splits
                else "kept, as they share no class"
            )
            inferences.choose("the source's splits", how)
        if self._members.unlabelled:
            inferences.leave_out("samples without a class", [], self._members.unlabelled)
        return inferences

    def findings(self) -> Iterator[Finding]:
        """Small classes and splits, and what the labelled dataset finds in itself, whatever its own splits are."""
        yield from small_task_findings(self._shortfalls(), self.options.small_tasks, self._members.names)
        small_splits = [name for name in self.split_sizes if len(self._pools[name]) < self.ways]
        if small_splits:
            message = f"Splits with fewer than {self.ways} usable classes: {len(small_splits)}."
            yield Finding("error", "small split", message, small_splits, "Give them more, or lower ways.")
        pooled = copy.copy(self._source).set_split(train=self._members.samples, resplit=True)
        for finding in pooled.findings():
            yield replace(finding, indices=(), unsound=())  # those count its samples, and ours are classes

    def draw(self, figure: "Figure", samples: Sequence[EpisodeBatch], ids: Indices) -> None:
        """Draw the first episode, with a row for each class."""
        from unidata_episodes.few_shot import plotting

        episode = samples[0]
        names = self._members.names[episode.classes].tolist()
        plotting.draw(figure, episode, names, self._as_image if hasattr(self.source, "denormalize") else None)

    def show(self, split: str | None = None, count: int = 1, **options: Any) -> "Figure":
        """A Matplotlib figure of one episode as the model will get it; by default from train, if any."""
        named = copy.copy(self).reset_preprocessing().configure(replace(self.options, with_classes=True))
        return BaseDataset.show(named, split, count, **options)

    def _as_image(self, sample: Array) -> Array:
        source: Any = self.source
        image: Array = source.denormalize(sample)
        return image if source.channels_last else np.moveaxis(image, 0, -1)
