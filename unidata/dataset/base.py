"""`BaseDataset`: what every kind of data offers its users.

The class holds the present `State`, and hands the work to the rooms below it: `splits`, `planning`, `saving`
and `inspection`.
"""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from unidata import frameworks
from unidata.cache.folder import Cache
from unidata.dataset import saving
from unidata.dataset.attributes import require_free_name
from unidata.dataset.hooks import Hooks
from unidata.dataset.options import Options
from unidata.dataset.planning import OrderName, Planner
from unidata.dataset.state import KeptStatistics, State
from unidata.inspection import findings, summaries
from unidata.inspection.findings import Finding
from unidata.inspection.report import Report
from unidata.io.files import Location
from unidata.loading.loader import Loader
from unidata.loading.reader import Transform
from unidata.loading.subset import Subset
from unidata.sampling.epochs import EpochLedger
from unidata.sampling.orders import Order, random_order
from unidata.splits.groups import Grouping, merged_codes
from unidata.splits.names import SPLIT_NAMES, split_named
from unidata.splits.split import Split, checked_indices
from unidata.splits.splitter import Request, Splitter
from unidata.support.arguments import one_of, whole_number
from unidata.support.derived import derived, without_derived
from unidata.support.digests import digest
from unidata.support.json_values import to_json
from unidata.support.messages import differences
from unidata.support.types import Array, Indices, JsonObject, MaybeNone, PathLike, Selection

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BaseDataset[Batch = Any](Hooks[Batch]):
    """Describes a dataset once, and makes loaders for any framework.

    A new kind defines `__len__` and `read`. The other methods of `Hooks` are optional.

    Args:
        framework: "numpy", or the name of another; the default follows where the class was imported from.
        seed: fixes splits, order and augmentation. Global random state is not used.
        cache: True for the user's cache folder, False for none, a folder, or a `Cache`.
        dataset_name: by default the name of `dataset_dir`.
    """

    framework: str = frameworks.DEFAULT
    cache: Cache | None = None
    dataset_dir: Location | None = None
    dataset_catalog: str = "custom"

    _state: State
    _epoch_ledger: EpochLedger
    _given_name: str | None

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        data = super().__new__(cls)  # here, so that a kind need not call our __init__
        vars(data).update(_state=State(), _epoch_ledger=EpochLedger(), _given_name=None)
        return data

    def __init__(
        self,
        *,
        framework: str | None = None,
        seed: int = 0,
        cache: bool | PathLike | Cache = True,
        dataset_name: str | None = None,
    ) -> None:
        if framework is not None:
            one_of("framework", framework, frameworks.NAMES)
            self.framework = framework
        self.seed = seed
        self.cache = Cache.of(cache)
        if dataset_name:
            self.dataset_name = dataset_name

    # The four hooks whose defaults need the state. The others are in `Hooks`.

    def preprocess(self, *args: Any, **kwargs: Any) -> Self:
        """Set `batch_size` and the kind's own options. A kind overrides this and calls `configure`."""
        return self.configure(Options(*args, **kwargs))

    def training_order(self, indices: Indices, seed: int, weights: Array | None) -> Order:
        """The order of a shuffled training epoch over `indices`. `weights` are those that the user gave."""
        own_weights, length = self.training_draws(indices)
        weights = own_weights if weights is None else weights
        lineage = self._state.lineage
        if lineage is not None and lineage.mix is not None:
            return lineage.mix.order(indices, seed, length, weights)
        return random_order(len(indices), seed, length, weights)

    def restore_options(self, saved: JsonObject) -> None:
        """Call `preprocess` with options as they were saved."""
        self.preprocess(**saved)

    def findings(self) -> Iterable[Finding]:
        """What `check` should report beside overlaps. By default, whether everything can be read."""
        return findings.unreadable(self.loader(framework=frameworks.DEFAULT))

    # Splits

    def shuffle_split(
        self,
        train_pct: float = 0.75,
        val_pct: float = 0.25,
        test_pct: float = 0.0,
        shuffle_files: bool | None = None,
        seed: int | None = None,
        *,
        stratify: ArrayLike = False,
        groups: ArrayLike | None = None,
        resplit: bool = False,
    ) -> Self:
        """Split by shares. Shares that add up to 1 use every sample.

        Args:
            shuffle_files: False splits in order; None is the kind's default.
            seed: None is the dataset's seed.
            stratify: True keeps the class shares in each split; or give a class for each sample.
            groups: a value for each sample. Samples with the same one stay together, in later splits too.
            resplit: also pool a test split that came with the data, which otherwise stays held out.
        """
        request = Request(shuffle_files, self.seed if seed is None else seed, stratify, groups, resplit)
        return self._set_split(self._splitter().by_shares((train_pct, val_pct, test_pct), request))

    def kfold(
        self,
        n: int = 5,
        shuffle_files: bool | None = None,
        seed: int | None = None,
        *,
        stratify: ArrayLike = False,
        groups: ArrayLike | None = None,
        resplit: bool = False,
    ) -> list[Self]:
        """`n` datasets that share the data, each validating on another fold. A test split stays held out."""
        request = Request(shuffle_files, self.seed if seed is None else seed, stratify, groups, resplit)
        folds = self._splitter().folds(n, request)
        # The groups hold for later splits of this dataset too. Its loaders and statistics stay as they are.
        with_groups = self._state.split.with_groups(*folds[0].added_groups)
        vars(self)["_state"] = replace(self._state, split=with_groups)
        return [copy.copy(self)._set_split(split) for split in folds]

    def set_split(
        self,
        train: Selection | None = None,
        validation: Selection | None = None,
        test: Selection | None = None,
        *,
        resplit: bool = False,
    ) -> Self:
        """Split by indices or boolean masks. Splits that share a sample or a group are refused.

        A test split that came with the data stays held out, unless `resplit` is set.
        """
        given = {"train": train, "validation": validation, "test": test}
        return self._set_split(self._splitter().explicit(given, resplit))

    def adopt_split(self, given: Mapping[str, Selection]) -> None:
        """Take the split that came with the data. Its test part stays held out of later splits."""
        split = self._splitter().explicit(given, resplit=True)
        self._set_split(replace(split, given_test=split.parts.get("test")))

    def select(self, indices: Selection) -> Self:
        """A dataset of only these samples, given as indices or as a mask. They keep their splits and groups."""
        chosen = checked_indices("indices", frameworks.to_numpy(indices), len(self))
        if not len(chosen):
            raise ValueError("select() was given no sample. Pass at least one index, or a mask with a True.")
        state = self._state.take(chosen, len(self))
        if self.is_split and not state.split.parts:
            raise ValueError("None of the selected samples is in a split. Select before splitting.")
        has_lost_its_train = self.train_indices is not None and "train" not in state.split.parts
        if has_lost_its_train and self._kept_statistics() is None:
            lent = KeptStatistics(self.fitted, self.options.for_statistics(), are_lent=True)
            state = replace(state, kept_statistics=lent)
        selected = copy.copy(self)
        selected.keep_samples(chosen)
        return selected._set_state(state)

    def indices(self, split: str) -> Indices | None:
        """The read-only indices of "all", "train", "validation" or "test"; None if that split is absent."""
        name = split_named(str(split)) or split
        one_of("split", name, ("all", *SPLIT_NAMES))
        indices = np.arange(len(self)) if name == "all" else self._state.split.parts.get(name)
        if indices is not None:
            indices.flags.writeable = False  # here, because pickling forgets the flag
        return indices

    def required_indices(self, split: str) -> Indices:
        """As `indices`, but an absent split is an error."""
        indices = self.indices(split)
        if indices is None:
            raise ValueError(
                f"This data has no {split} split. Make one with shuffle_split() or set_split(), "
                "or read everything through data_loader."
            )
        return indices

    @property
    def train_indices(self) -> Indices | MaybeNone:
        """The indices of the train split, or None if there is none."""
        return self.indices("train")

    @property
    def validation_indices(self) -> Indices | MaybeNone:
        """The indices of the validation split, or None if there is none."""
        return self.indices("validation")

    @property
    def test_indices(self) -> Indices | MaybeNone:
        """The indices of the test split, or None if there is none."""
        return self.indices("test")

    @property
    def is_split(self) -> bool:
        """Whether any split has been made, or came with the data."""
        return bool(self._state.split.parts)

    @property
    def split_sizes(self) -> dict[str, int]:
        """The number of samples in each split that there is."""
        return {name: len(indices) for name, indices in self._state.split.parts.items()}

    @property
    def group_codes(self) -> Indices | None:
        """A number for each sample, equal for those that must stay in one split. It is None without groups."""
        return merged_codes([*self._splitter().own_groups, *self._state.split.added_groups])

    def _splitter(self) -> Splitter:
        lineage = self._state.lineage
        own_groups = (self._own_grouping(), lineage.groups if lineage else None)
        return Splitter(
            size=len(self),
            present=self._state.split,
            own_groups=tuple(grouping for grouping in own_groups if grouping is not None),
            split_classes=self.split_classes,
            split_sequence=self.split_sequence,
            overlapping=self.overlapping,
            keep_order_because=self.keep_order_because,
            shuffles_by_default=self.shuffles_by_default,
        )

    def _own_grouping(self) -> Grouping | None:
        groups = self.split_groups()
        return None if groups is None else Grouping.of("groups", groups, len(self))

    # Preprocessing

    def configure(self, options: Options) -> Self:
        """Take the options that `preprocess` has made. Others than the present ones are an error."""
        present = self._state.options
        if present is None:
            self._set_state(self._state.with_options(options))
        elif options != present:
            changes = differences(to_json(present), to_json(options)) or "another callable"
            raise ValueError(
                f"The data is already preprocessed with other options ({changes}). "
                "Call reset_preprocessing() first."
            )
        return self

    def reset_preprocessing(self) -> Self:
        """Forget the options, so that `preprocess` takes others."""
        return self._set_state(self._state.with_options(None))

    @derived
    def options(self) -> Any:
        """The options that `preprocess` was given, or its defaults."""
        if self._state.options is not None:
            return self._state.options
        with_defaults = copy.copy(self)
        with_defaults.preprocess()
        if with_defaults._state.options is None:
            raise TypeError(f"{type(self).__name__}.preprocess must end in `return self.configure(options)`.")
        return with_defaults._state.options

    @derived
    def fit_indices(self) -> Indices:
        """What statistics may be taken from: train, or everything while there is no split."""
        indices = self.indices("train" if self.is_split else "all")
        if indices is None:
            raise ValueError(
                "These options need statistics from train, but there is no train split. "
                "Take those of the training data with load_state(path, split=False)."
            )
        return indices

    @property
    def fitted(self) -> JsonObject:
        """What `fit` found for the present split and options, unless statistics were loaded."""
        statistics = self._state.statistics
        if statistics is None:
            kept = self._kept_statistics()
            statistics = self._fit_as_json() if kept is None else kept.values
            vars(self)["_state"] = replace(self._state, statistics=statistics)  # what is derived stays true
        return statistics

    def adopt_statistics(self, statistics: JsonObject) -> None:
        """Use these in place of what `fit` would find, also after later splits."""
        self._restore_statistics(statistics, outlive_splits=True)

    def _fit_as_json(self) -> JsonObject:
        try:
            return dict(to_json(self.fit()))
        except RecursionError:
            raise RuntimeError(
                f"{type(self).__name__}.fit() needs its own result, perhaps through read(). Fit on the raw values."
            ) from None

    def _kept_statistics(self) -> KeptStatistics | None:
        kept = self._state.kept_statistics
        return kept if kept is not None and kept.suit(self.options) else None

    # Loaders and subsets

    def loader(
        self,
        split: str = "all",
        *,
        framework: str | None = None,
        batch_size: int | None = None,
        training: bool | None = None,
        shuffle: bool | None = None,
        order: OrderName | None = None,
        drop_last: bool = False,
        seed: int | None = None,
        epoch: int | None = None,
        weights: ArrayLike | None = None,
        threads: int | None = None,
        num_workers: int = 0,
        rank: int = 0,
        world_size: int = 1,
        device: object = None,
        with_ids: bool = False,
        transform: Transform | None = None,
    ) -> Loader[Any]:
        """A new native loader, which keeps the present split and preprocessing.

        Args:
            split: "all", "train", "validation" (or "val") or "test".
            training: shuffle and augment; by default on for "train" alone.
            shuffle: overrides `training` for the order.
            order: how to shuffle: "global", or "local" to keep each rank to its own part of the data in every
                epoch. It is "local" by default for remote shards.
            epoch: that of the first pass; by default the first that no loader of this dataset has used.
            weights: one for each sample of the dataset, or of the split; picks with replacement.
            threads: threads that read ahead; 0 reads in the caller's, and None chooses.
            num_workers: processes that read ahead instead, for callables that hold the GIL.
            rank, world_size: this process's share of each step. Never taken from the environment.
            device: where the tensors are delivered, such as "cuda"; by default the framework's choice.
            with_ids: adds the samples' indices to each batch, as its last field `ids`.
            transform: `transform(batch, context)` gets each NumPy batch on a reading thread, and returns one.
        """
        bridge = frameworks.bridge(framework or self.framework)
        plan = self._planner.plan(
            split,
            batch_size=batch_size,
            training=training,
            shuffle=shuffle,
            order=order,
            drop_last=drop_last,
            seed=seed,
            epoch=epoch,
            weights=weights,
            threads=threads,
            num_workers=num_workers,
            rank=rank,
            world_size=world_size,
            device=device,
            with_ids=with_ids,
            transform=transform,
        )
        return bridge.loader(plan)

    @derived
    def data_loader(self) -> Loader[Batch]:
        """Every sample in order, not augmented."""
        return self.loader("all")

    @derived
    def train_loader(self) -> Loader[Batch] | MaybeNone:
        """Shuffled and augmented. It is None if the split has no train, and an error if there is no split."""
        return None if self.is_split and self.train_indices is None else self.loader("train")

    @derived
    def validation_loader(self) -> Loader[Batch] | MaybeNone:
        """Each validation sample once, in order and not augmented. It is None without that split."""
        return None if self.validation_indices is None else self.loader("validation")

    @derived
    def test_loader(self) -> Loader[Batch] | MaybeNone:
        """Each test sample once, in order and not augmented. It is None without that split."""
        return None if self.test_indices is None else self.loader("test")

    @derived
    def dataset(self) -> Subset[Batch]:
        """Every sample, as the framework's own `Dataset`."""
        return self._subset("all")

    @derived
    def train_subset(self) -> Subset[Batch] | MaybeNone:
        """The train split as the framework's own `Dataset`, or None if there is none."""
        return None if self.train_indices is None else self._subset("train")

    @derived
    def validation_subset(self) -> Subset[Batch] | MaybeNone:
        """The validation split as the framework's own `Dataset`, or None if there is none."""
        return None if self.validation_indices is None else self._subset("validation")

    @derived
    def test_subset(self) -> Subset[Batch] | MaybeNone:
        """The test split as the framework's own `Dataset`, or None if there is none."""
        return None if self.test_indices is None else self._subset("test")

    def get_batch(self, subset: str = "all") -> Batch:
        """The first batch that a new loader would give. No loader and no epoch count changes."""
        loader: Loader[Batch] = self.loader(subset, threads=0)
        loader.set_epoch(loader.state_dict()["epoch"])  # a peek at a named epoch does not use it up
        return next(iter(loader))

    def get_inc_dataloaders(self) -> tuple[Loader[Batch], Loader[Batch]]:
        """Loaders for quantisation: train to calibrate, and validation, test or else train to evaluate."""
        self.required_indices("train")
        candidates = (self.validation_loader, self.test_loader, self.train_loader)
        return self.train_loader, next(loader for loader in candidates if loader is not None)

    def to_ray(
        self,
        split: str = "all",
        *,
        training: bool | None = None,
        epoch: int | None = None,
        order: OrderName | None = None,
    ) -> Any:
        """One epoch as a lazy `ray.data.Dataset`: a column for each field, `ids`, and `position` in the epoch."""
        from unidata.loading.ray import to_ray

        return to_ray(self._planner.plan(split, training=training, epoch=epoch, order=order))

    @derived
    def _planner(self) -> Planner:
        _ = self.fitted  # so that the copy has the statistics too
        return Planner(copy.copy(self), self.seed, self.options.batch_size, self._epoch_ledger)

    def _subset(self, split: str) -> Subset[Batch]:
        return frameworks.bridge(self.framework).subset(self._planner.reader(split))

    # Saved state

    def save_state(self, path: PathLike) -> None:
        """Write the seed, split, groups, schema, preprocessing and statistics as JSON, atomically."""
        kept = self._kept_statistics()
        saved = saving.SavedState(
            kind=self.kind,
            identity=self._whole_identity(),
            seed=self.seed,
            schema=self.extra_state(),
            preprocessing=to_json(self._state.options),
            statistics=self.fitted,
            statistics_are_kept=kept is not None and not kept.are_lent,
            split=self._state.split,
        )
        saving.write(saved, Path(path))

    def load_state(self, path: PathLike, *, split: bool = True) -> Self:
        """Restore what `save_state` wrote, or say how the data has changed and alter nothing.

        `split=False` is for new data. It takes the schema, the preprocessing and the statistics, and later
        splits keep those statistics.
        """
        saved = saving.read(Path(path), with_split=split)
        if saved.kind != self.kind:
            raise ValueError(f"{path} holds the state of {saved.kind!r} data, but this is {self.kind!r}.")
        loaded = copy.copy(self)  # so that an error on the way leaves this dataset as it is
        if split:
            inferred_anew = self.inferred_since_version_1 if saved.version == 1 else ()
            saved.require_same_data(self._whole_identity(), inferred_anew, path)
            restored = self._splitter().restored(saved.split, str(path))
            loaded._set_state(replace(self._state.with_split(restored), seed=saved.seed))
        schema = saved.schema
        if saved.version == 1:
            schema = loaded.schema_from_version_1(schema, saved.identity, saved.statistics)
        loaded.restore(schema)
        loaded._drop_derived()
        loaded._restore_preprocessing(saved, path)
        loaded._restore_statistics(saved.statistics, outlive_splits=saved.statistics_are_kept or not split)
        # Become the copy, but go on counting epochs together with the loaders that were made before.
        self.__dict__ = {**vars(loaded), "_epoch_ledger": self._epoch_ledger}
        return self

    def _restore_statistics(self, statistics: JsonObject, outlive_splits: bool) -> None:
        kept = KeptStatistics(statistics, self.options.for_statistics()) if outlive_splits else None
        self._set_state(replace(self._state, statistics=statistics, kept_statistics=kept))

    def _restore_preprocessing(self, saved: saving.SavedState, path: PathLike) -> None:
        # Equal options stay as they are, which is how a user's callable gets back in.
        present = self._state
        if saved.preprocessing == to_json(present.options):
            return
        self.reset_preprocessing()
        if saved.preprocessing is not None:
            try:
                self.restore_options(saved.preprocessing)
            except TypeError as error:
                raise ValueError(
                    f"The options in {path} do not suit {type(self).__name__}: {error}."
                ) from error
        if to_json(self._state.options) == to_json(present.options):  # the file only lacks newer options
            self._set_state(present)

    def _whole_identity(self) -> JsonObject:
        grouping, lineage = self._own_grouping(), self._state.lineage
        identity = {"samples": len(self), **self.identity(), "groups": grouping and digest(grouping.codes)}
        if lineage is not None:
            identity["selection"] = digest(lineage.origins[:, 1])
            identity["shares"] = None if lineage.mix is None else lineage.mix.shares
        return dict(to_json(identity))

    # Inspection

    @property
    def info(self) -> JsonObject:
        """What this is, how it is split and preprocessed, and what was inferred from the files."""
        lineage = self._state.lineage
        return {
            "name": self.dataset_name,
            "kind": self.kind,
            "folder": None if self.dataset_dir is None else str(self.dataset_dir),
            "samples": len(self),
            "splits": self.split_sizes,
            **({"shares": lineage.mix.shares.tolist()} if lineage and lineage.mix else {}),
            "framework": self.framework,
            "seed": self.seed,
            "preprocessing": to_json(self._state.options),
            **self.describe(),
            **self.inferences().to_json(),
        }

    def check(self) -> Report:
        """Read everything, and report what is wrong: findings with a severity, the items and a remedy."""
        return Report([*findings.split_overlaps(self._splitter()), *self.findings()], copy.copy(self))

    def show(self, split: str | None = None, count: int = 12, **options: Any) -> "Figure":
        """A Matplotlib figure of `count` samples as the model will get them; by default from train, if any."""
        from unidata.inspection.figures import figure_of

        training = True if split is None and not self.is_split else None  # any of it may be trained on
        split = split or ("all" if self.train_indices is None else "train")
        data = self if self._state.options else copy.copy(self).preprocess(**self.suggested_options())
        # Shuffled even if the split is not, since the first files of a folder are all of one class.
        count = whole_number("count", count)
        plan = data._planner.plan(split, batch_size=count, training=training, shuffle=True, epoch=0)
        return figure_of(plan, f"{data.dataset_name}: {split}", data.draw, options)

    def _repr_html_(self) -> str:
        return summaries.as_html(self.info)

    def __repr__(self) -> str:
        sizes = "".join(f", {name}={size}" for name, size in self.split_sizes.items())
        return f"{type(self).__name__}({self.dataset_name!r}, {len(self)} samples{sizes}, {self.framework})"

    # The state itself

    @property
    def seed(self) -> int:
        """It fixes splits, order and augmentation."""
        return self._state.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._set_state(replace(self._state, seed=whole_number("seed", seed, 0)))

    @property
    def dataset_name(self) -> str:
        """The name that was given, or else that of the data's folder."""
        return self._given_name or (self.dataset_dir.name if self.dataset_dir else type(self).__name__)

    @dataset_name.setter
    def dataset_name(self, name: str) -> None:
        vars(self)["_given_name"] = name

    def _set_split(self, split: Split) -> Self:
        return self._set_state(self._state.with_split(split))

    def _set_state(self, state: State) -> Self:
        vars(self)["_state"] = state
        self._drop_derived()
        return self

    def _drop_derived(self) -> None:
        self.__dict__ = without_derived(self)

    def __setattr__(self, name: str, value: object) -> None:
        require_free_name(self, BaseDataset, name, value)
        super().__setattr__(name, value)
        if name in ("framework", "cache"):  # loaders and cache entries were made for the old one
            self._drop_derived()

    def __getstate__(self) -> dict[str, object]:
        """For copies and pickles. Each counts its own epochs from here on."""
        return {**without_derived(self), "_epoch_ledger": copy.deepcopy(self._epoch_ledger)}
